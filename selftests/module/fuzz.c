// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * fuzz [CALLS [SEED]]: random ioctls and netlink messages, as root and as a user. Most are valid but
 * for a field or two, so that they reach deep into the module.
 *
 * guest: emeraldrapids
 * guest: axion
 * guest-debug: emeraldrapids -- 20000
 * guest-debug: axion -- 20000
 */
#include "common/random.h"
#include "common/test.h"

#define NR_FILES 4
#define ROOM (64 << 10)

static unsigned int nr_calls = 3000, seed = 1;

struct fuzzer {
	int files[NR_FILES], socket, cgroup;
	pid_t worker;
	struct gpmu_ioc_event pool[12];
	char *room; /* for what the module reads and writes; an unmapped page follows */
	unsigned int accepted[16];
};

/* clang-format off */
FIXTURE_VARIANT(fuzz) { uid_t uid; };
SUITE(fuzz);
FIXTURE_VARIANT_ADD(fuzz, root) { 0 };
FIXTURE_VARIANT_ADD(fuzz, user) { USER_UID };
/* clang-format on */

static uint32_t odd_word(void)
{
	const uint32_t edges[] = { 0, 1, 2, 63, 64, 255, 256, 257, 4096, INT32_MAX, 1U << 31, -1 };

	return one_in(2) ? edges[below(ARRAY_SIZE(edges))] : one_in(2) ? 1U << below(32) : random();
}

static void mutate(void *object, size_t size)
{
	while (one_in(4))
		((uint32_t *)object)[below(size / sizeof(uint32_t))] = odd_word();
}

static uintptr_t address(const struct fuzzer *fuzzer)
{
	const uintptr_t room = (uintptr_t)fuzzer->room;
	const uintptr_t bad[] = { 0, 8, room + ROOM - 1 - below(200), room + 1, -4096UL };

	return one_in(12) ? bad[below(ARRAY_SIZE(bad))] : room;
}

static uint32_t make_events(const struct fuzzer *fuzzer)
{
	struct gpmu_ioc_event *events = (void *)fuzzer->room;
	const uint32_t nr = 1 + below(one_in(20) ? GPMU_MAX_EVENTS : 10);

	for (uint32_t i = 0; i < nr; i++) {
		struct gpmu_ioc_event *event = &events[i];

		*event = fuzzer->pool[below(ARRAY_SIZE(fuzzer->pool))];
		event->flags |= (one_in(20) ? GPMU_EVENT_KERNEL : 0) |
				(i && one_in(3) ? GPMU_EVENT_MEMBER : 0) |
				(one_in(10) ? GPMU_EVENT_PINNED : 0) |
				(one_in(5) ? GPMU_EVENT_WEAK : 0);
		event->trigger = one_in(8) ? 1 + below(3) : GPMU_TRIGGER_NONE;
		event->threshold = event->trigger ? 1ULL << below(one_in(2) ? 20 : 63) : 0;
		event->window_ns = event->trigger == GPMU_TRIGGER_ABOVE ? 10 * MSEC << below(4) : 0;
	}
	mutate(events, nr * sizeof(*events));
	return nr;
}

static void make_add(const struct fuzzer *fuzzer, struct gpmu_ioc_add *add)
{
	*add = (struct gpmu_ioc_add){ sizeof(*add), .target = below(6), .kind = 1 + below(4) };
	if (add->kind == GPMU_KIND_THREAD || add->kind == GPMU_KIND_PROCESS) {
		add->object = one_in(2) ? fuzzer->worker : (int)below(3);
		add->flags = below(8);
	} else {
		add->object = add->kind == GPMU_KIND_CGROUP ? fuzzer->cgroup : 0;
		add->nr_cpu_words = below(2);
		*(uint64_t *)fuzzer->room = below(5);
	}
}

static void random_ioctl(struct fuzzer *fuzzer, bool privileged)
{
	const unsigned long request = GPMU_IOC_INFO + below(14);
	const int fd = fuzzer->files[below(NR_FILES)];
	union {
		uint32_t size;
		struct gpmu_ioc_create create;
		struct gpmu_ioc_add add;
		struct gpmu_ioc_read read;
		struct gpmu_ioc_flush flush;
		struct gpmu_ioc_space space;
		struct gpmu_ioc_regs regs;
		char bytes[8192];
	} arg = { .bytes = "" };
	__u64 *pointer = NULL;
	long ret;

	switch (request) {
	case GPMU_IOC_INFO:
		arg.size = sizeof(struct gpmu_ioc_info);
		break;
	case GPMU_IOC_CREATE:
		arg.create = (struct gpmu_ioc_create){ sizeof(arg.create), below(4), 0,
						       make_events(fuzzer) };
		arg.create.alert_fd = arg.create.flags & GPMU_CREATE_ALERT_FD ? fuzzer->socket : 0;
		pointer = &arg.create.events;
		break;
	case GPMU_IOC_ADD:
		make_add(fuzzer, &arg.add);
		pointer = arg.add.nr_cpu_words ? &arg.add.cpus : NULL;
		break;
	case GPMU_IOC_READ:
		arg.read = (struct gpmu_ioc_read){ sizeof(arg.read), below(4), 0, below(8) };
		pointer = &arg.read.rows;
		break;
	case GPMU_IOC_FLUSH:
		arg.size = sizeof(arg.flush);
		pointer = &arg.flush.deliveries;
		break;
	case GPMU_IOC_SPACE:
		arg.space =
			(struct gpmu_ioc_space){ sizeof(arg.space), below(4), 1ULL << below(42) };
		break;
	case GPMU_IOC_REGS:
		arg.regs = (struct gpmu_ioc_regs){ sizeof(arg.regs), below(3), 0, below(100) };
		pointer = &arg.regs.regs;
		break;
	}
	if (arg.size)
		mutate(&arg, arg.size);
	/* Last, so that no address falls in the test's own memory. */
	if (pointer)
		*pointer = address(fuzzer);

	if (arg.size)
		ret = result(ioctl(fd, request, one_in(50) ? NULL : &arg));
	else
		ret = result(
			ioctl(fd, request, request == GPMU_IOC_REMOVE ? below(6) : one_in(20)));
	if (ret < 0) {
		must(ret > -200 && ret != -ENOMEM && ret != -EIO);
		return;
	}
	fuzzer->accepted[request - GPMU_IOC_INFO]++;
	must(privileged || (request != GPMU_IOC_PAUSE && request != GPMU_IOC_REGS));
	must(privileged || request != GPMU_IOC_ADD || arg.add.kind == GPMU_KIND_THREAD ||
	     arg.add.kind == GPMU_KIND_PROCESS);
	/* A pause refuses every CREATE, so most end at once. */
	if (request == GPMU_IOC_PAUSE && !one_in(10))
		must(!ioctl(fd, GPMU_IOC_RESUME, 0));
}

TEST_F(fuzz, ioctls)
{
	struct fuzzer fuzzer = { .pool = { instructions, USER(CYCLES) },
				 .cgroup = cgroup_make("a") };
	struct worker worker;
	struct set set;

	srandom(seed);
	pick(fuzzer.pool + 2, ARRAY_SIZE(fuzzer.pool) - 2, 0);
	if (X86)
		pick_wired(fuzzer.pool + 2, 2, 0, FIRST_COUNTER);
	fuzzer.room = mmap(NULL, 2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_EQ(0, mprotect(fuzzer.room, ROOM, PROT_READ | PROT_WRITE));
	cgroup_enter(fuzzer.cgroup, getpid());
	if (variant->uid)
		become(variant->uid, 0);
	worker = worker_new(WORK_CPU);
	worker_begin_dozing(&worker);
	fuzzer.worker = worker.pid;
	fuzzer.socket = listener();
	shrink(fuzzer.socket);
	for (int i = 0; i < NR_FILES; i++)
		fuzzer.files[i] = device_open();

	for (unsigned int i = 0; i < nr_calls; i++) {
		int *file = &fuzzer.files[below(NR_FILES)];

		random_ioctl(&fuzzer, !variant->uid);
		if (one_in(10))
			syscall(SYS_read, *file, address(&fuzzer), below(ROOM) >> below(12));
		if (one_in(40))
			munmap(mmap(NULL, 1, PROT_READ, MAP_SHARED, *file, 0), 1);
		if (one_in(50)) {
			close(*file);
			*file = device_open();
		}
	}
	for (unsigned long request = GPMU_IOC_ADD; request <= GPMU_IOC_FLUSH; request++) {
		EXPECT_GT(fuzzer.accepted[request - GPMU_IOC_INFO], 0) TH_LOG("%#lx", request);
	}

	worker_kill(&worker);
	for (int i = 0; i < NR_FILES; i++)
		close(fuzzer.files[i]);
	EXPECT_EQ(GPMU_STATE_IDLE, info().state);
	worker = worker_new(WORK_CPU);
	set = set_run(&instructions, 1, ON_THREAD(worker.pid));
	must_count(&set, &worker);
}

TEST_F(fuzz, netlink_messages)
{
	const struct set roots = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	const int family = family_id();
	unsigned int replies = 0, refusals = 0;
	struct message reply;
	struct set own;
	int socket;

	srandom(seed);
	if (variant->uid)
		become(variant->uid, 0);
	own = set_create(&instructions, 1);
	socket = listener();
	for (unsigned int i = 0; i < nr_calls / 2; i++) {
		const uint64_t value[8] = { one_in(4) ? odd_word() :
					    one_in(2) ? roots.id :
							own.id };
		const int flags = (one_in(4) ? NLM_F_DUMP : 0) | (one_in(8) ? random() : 0);
		struct nl_msg *msg = nlmsg_alloc();

		genlmsg_put(msg, 0, i, family, 0, (uint16_t)(NLM_F_REQUEST | flags),
			    one_in(4) ? below(256) : 1 + below(2), below(3));
		while (one_in(2))
			nla_put(msg, one_in(2) ? GPMU_A_SET_ID : below(20) | below(4) << 14,
				one_in(2) ? sizeof(*value) : below(sizeof(value)), value);
		mutate(nlmsg_data(nlmsg_hdr(msg)), nlmsg_datalen(nlmsg_hdr(msg)));
		send_request(socket, msg);
		while (receive(socket, &reply)) {
			replies += reply.type == family;
			refusals += reply.error < 0;
			if (variant->uid && reply.cmd == GPMU_CMD_SET_GET)
				ASSERT_EQ(own.id, attr_u64(reply.attr, GPMU_A_SET_ID));
		}
	}
	EXPECT_GT(replies, nr_calls / 40);
	EXPECT_GT(refusals, nr_calls / 40);
	must_count(&roots, WORKER);
}

int main(int argc, char **argv)
{
	const bool numbers = argc > 1 && isdigit(*argv[1]);

	if (numbers) {
		nr_calls = atoi(argv[1]);
		seed = argc > 2 ? atoi(argv[2]) : 1;
	}
	return test_harness_run(numbers ? 1 : argc, argv);
}
