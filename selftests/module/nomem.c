// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each allocation and user copy on the set-up paths fails once. kmemleak and KASAN judge what is
 * left behind; these tests, that the call fails cleanly and the set still counts.
 *
 * suite: debug
 */
#include "common/page.h"
#include "common/test.h"

#define DEBUGFS "/sys/kernel/debug/"

/* Where modules are loaded, with no KASLR. */
#define MODULES_START (X86 ? "0xffffffffa0000000" : "0xffff800000000000")
#define MODULES_END (X86 ? "0xffffffffff000000" : "0xffff800080000000")

static int fail_nth;

static void configure(const char *kind, const char *name, const char *value)
{
	char path[96];

	snprintf(path, sizeof(path), DEBUGFS "%s/%s", kind, name);
	must(!try_write(path, value));
}

/* Only what is called from the module fails. */
static void prepare_faults(void)
{
	const char *const kinds[] = { "failslab", "fail_page_alloc", "fail_usercopy" };

	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	need(fail_nth >= 0);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		configure(kinds[i], "verbose", "0");
		configure(kinds[i], "require-start", MODULES_START);
		configure(kinds[i], "require-end", MODULES_END);
	}
	configure("failslab", "ignore-gfp-wait", "N");
	configure("fail_page_alloc", "ignore-gfp-wait", "N");
	configure("fail_page_alloc", "ignore-gfp-highmem", "N");
	configure("fail_page_alloc", "min-order", "0");
}

/* A call is made with its first, second, ... fault, and last with none. */
struct fault {
	unsigned int nth;
	bool done;
};

static bool arm(struct fault *fault)
{
	char text[16];

	if (!fault->done)
		must(pwrite(fail_nth, text, sprintf(text, "%u", ++fault->nth), 0) > 0);
	return !fault->done;
}

static void must_be_clean(long ret)
{
	if (ret < 0 && ret != -EFAULT && ret != -ENOBUFS)
		must_equal(-ENOMEM, ret);
}

/* Checks and returns the call's result. */
static long disarm(struct fault *fault, long ret)
{
	char text[16] = "";

	must(pread(fail_nth, text, sizeof(text) - 1, 0) > 0 && pwrite(fail_nth, "0", 1, 0) == 1);
	fault->done = atoi(text) > 0;
	must_be_clean(ret);
	return ret;
}

SUITE_FOR_EACH_KIND(nomem);

static struct gpmu_ioc_event events[3];

static void prepare_events(void)
{
	events[0] = instructions;
	events[1] = EVERY(100003);
	events[2] = EVERY(100003);
	events[2].trigger = GPMU_TRIGGER_ABOVE;
	events[2].window_ns = 10 * MSEC;
}

/* Goes on from *@step, and leaves it at the call that failed. */
static long use_a_set(struct set *set, struct target target, int socket, unsigned int *step)
{
	struct gpmu_ioc_create create = { sizeof(create), GPMU_CREATE_ALERT_FD, (uintptr_t)events,
					  ARRAY_SIZE(events), socket };
	struct gpmu_ioc_delivery deliveries[ARRAY_SIZE(events)];
	struct gpmu_ioc_flush flush = { sizeof(flush), 0, (uintptr_t)deliveries };
	struct row row;
	struct gpmu_ioc_read read = { sizeof(read), GPMU_READ_SUM_CPUS, (uintptr_t)&row, 1 };
	long ret = 0;

	for (; ret >= 0; *step += ret >= 0) {
		switch (*step) {
		case 0:
			set->fd = ret = result(open(GPMU_DEVICE, O_RDWR));
			break;
		case 1:
			ret = result(ioctl(set->fd, GPMU_IOC_CREATE, &create));
			break;
		case 2:
			ret = set_try_add(set, target);
			break;
		case 3:
			ret = result(ioctl(set->fd, GPMU_IOC_START, 0));
			break;
		case 4:
			ret = result(ioctl(set->fd, GPMU_IOC_READ, &read));
			break;
		case 5:
			ret = result(ioctl(set->fd, GPMU_IOC_FLUSH, &flush));
			break;
		default:
			return 0;
		}
	}
	return ret;
}

TEST_F(nomem, setting_up_a_set)
{
	const struct target target = AROUND_WORKER;
	const int socket = listener();
	struct set set = { .nr_events = ARRAY_SIZE(events) };
	unsigned int step = 0, failures = 0;

	prepare_faults();
	prepare_events();
	for (struct fault fault = { 0 }; arm(&fault);) {
		failures += disarm(&fault, use_a_set(&set, target, socket, &step)) < 0;
		must_equal(0, use_a_set(&set, target, socket, &step));
		/* A counter that could not be had at once is tried for again. */
		eventually((worker_run(WORKER, 1), set_count(&set, 0)));
		must_count(&set, WORKER);
		set_close(&set);
		await_idle();
		set.nr_targets = 0;
		step = 0;
	}
	TH_LOG("%u failures", failures);
	EXPECT_GT(failures, 5);
}

SUITE(other);

static long map_and_unmap(int fd)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);

	return page == MAP_FAILED ? -errno : (munmap(page, 1), 0);
}

TEST_F(other, mapping_registers_and_pause)
{
	struct set set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	struct gpmu_ioc_reg reg[GPMU_MAX_REGS] = { 0 };
	struct gpmu_ioc_regs regs = { sizeof(regs), 0, (uintptr_t)reg, GPMU_MAX_REGS };

	prepare_faults();
	for (struct fault fault = { 0 }; arm(&fault);) {
		disarm(&fault, map_and_unmap(set.fd));
		set_close(&set);
		set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	}
	for (struct fault fault = { 0 }; arm(&fault);)
		disarm(&fault, result(ioctl(set.fd, GPMU_IOC_REGS, &regs)));
	for (struct fault fault = { 0 }; arm(&fault);) {
		ioctl(set.fd, GPMU_IOC_PAUSE, 0);
		disarm(&fault, result(ioctl(set.fd, GPMU_IOC_RESUME, 0)));
		must_count(&set, WORKER);
	}
}

TEST_F(other, netlink_replies)
{
	const struct set set = set_run(&instructions, 1, ON_ALL_CPUS);
	struct nl_msg *msgs[] = { request(GPMU_CMD_STATUS_GET, 0), request(GPMU_CMD_SET_GET, 0),
				  request(GPMU_CMD_SET_GET, NLM_F_DUMP) };
	const int socket = listener();
	struct message reply;

	prepare_faults();
	nla_put_u64(msgs[1], GPMU_A_SET_ID, set.id);
	for (size_t i = 0; i < ARRAY_SIZE(msgs); i++) {
		const struct nlmsghdr *header = nlmsg_hdr(msgs[i]);

		for (struct fault fault = { 0 }; arm(&fault);) {
			disarm(&fault, result(send(socket, header, header->nlmsg_len, 0)));
			while (receive(socket, &reply))
				must_be_clean(reply.error);
		}
	}
}

TEST_F(other, the_first_process_with_a_high_target_number)
{
	unsigned int failures = 0;

	prepare_faults();
	for (struct fault fault = { 0 }; !fault.done;) {
		struct set set = set_create(&instructions, 1);

		/* Long enough for the probes to leave, so that they are registered again. */
		sleep_ms(700);
		set.nr_targets = 1000;
		arm(&fault);
		if (disarm(&fault, set_try_add(&set, ON_FAMILY(WORKER->pid))) < 0) {
			failures++;
			set_add(&set, ON_FAMILY(WORKER->pid));
		}
		set_start(&set);
		eventually((worker_run(WORKER, 1), set_sum(&set).value[0].count));
		set_close(&set);
	}
	EXPECT_GT(failures, 8);
}

TEST_F(other, an_alert_with_no_buffer_is_lost_and_accounted_for)
{
	const int socket = listener();
	const struct set set = set_watch(&EVERY(100003), 1, ON_THREAD(WORKER->pid), socket);
	struct account account = { 0 };

	prepare_faults();
	set_knob(DEBUGFS "failslab/times", -1);
	set_knob(DEBUGFS "failslab/probability", 50);
	worker_begin_spinning(WORKER);
	eventually((drain(socket, &account), account.missed && account.alerts > 10));
	worker_halt(WORKER);
	set_knob(DEBUGFS "failslab/probability", 0);
	EXPECT_GT(settle(&set, socket, &account), 0);
}

TEST_F(other, loading)
{
	const int file = open("gpmu.ko", O_RDONLY);
	unsigned int failures = 0;

	prepare_faults();
	ASSERT_EQ(0, module_try_unload());
	for (struct fault fault = { 0 }; arm(&fault);) {
		const long ret = syscall(SYS_finit_module, file, "", 0);
		struct set set;

		disarm(&fault, 0);
		ASSERT_EQ(ret, access(GPMU_DEVICE, F_OK));
		failures += ret < 0;
		if (ret < 0)
			continue;
		set = set_run(&instructions, 1, ON_CPU(WORK_CPU));
		must_count(&set, WORKER);
		set_close(&set);
		ASSERT_EQ(0, module_try_unload());
	}
	TH_LOG("%u failures", failures);
	EXPECT_GT(failures, 10);
}

static long fork_into(struct op *op)
{
	const long pid = result(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));

	if (!pid)
		run_ops(op);
	return pid;
}

TEST_F(other, a_child_that_cannot_be_followed_is_flagged)
{
	struct set set = set_run(&instructions, 1, ON_FAMILY(0));
	unsigned int missed = 0;
	struct op *child = op_exit(1000);

	prepare_faults();
	for (struct fault fault = { 0 }; arm(&fault);) {
		const long pid = disarm(&fault, fork_into(child));
		struct row row;

		ASSERT_GT(pid, 0);
		reap(pid);
		row = set_sum(&set);
		missed += row.head.flags == GPMU_ROW_MISSED;
		EXPECT_EQ(row.head.flags == GPMU_ROW_MISSED, row.value[0].count < 1000 * LAP);
		set_close(&set);
		set = set_run(&instructions, 1, ON_FAMILY(0));
	}
	EXPECT_GT(missed, 0);
}

TEST_HARNESS_MAIN
