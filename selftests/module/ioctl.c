// SPDX-License-Identifier: GPL-2.0-or-later
/* Hand-made ioctls: each mistake is refused with its errno, and changes nothing. */
#include <stddef.h>

#include "common/test.h"

#define BAD_ADDRESS 8

/* Each makes a valid call, with the given fields changed. */
#define CREATE(fd, ...)                                                         \
	call(fd, GPMU_IOC_CREATE,                                               \
	     &(struct gpmu_ioc_create){ .size = sizeof(struct gpmu_ioc_create), \
					.events = (uintptr_t)&instructions,     \
					.nr_events = 1,                         \
					__VA_ARGS__ })
#define ADD(fd, ...)                 \
	call(fd, GPMU_IOC_ADD,       \
	     &(struct gpmu_ioc_add){ \
		     .size = sizeof(struct gpmu_ioc_add), .kind = GPMU_KIND_CPUS, __VA_ARGS__ })
#define READ(fd, ...)           \
	call(fd, GPMU_IOC_READ, \
	     &(struct gpmu_ioc_read){ sizeof(struct gpmu_ioc_read), __VA_ARGS__ })
#define FLUSH(fd, ...)           \
	call(fd, GPMU_IOC_FLUSH, \
	     &(struct gpmu_ioc_flush){ sizeof(struct gpmu_ioc_flush), __VA_ARGS__ })
#define REGS(fd, ...)           \
	call(fd, GPMU_IOC_REGS, \
	     &(struct gpmu_ioc_regs){ sizeof(struct gpmu_ioc_regs), __VA_ARGS__ })

#pragma GCC diagnostic ignored "-Woverride-init"

SUITE(ioctl);

static long call(int fd, unsigned long request, void *arg)
{
	return result(ioctl(fd, request, arg));
}

TEST_F(ioctl, a_structure_may_grow_by_zeros)
{
	union {
		uint32_t size;
		struct gpmu_ioc_create create;
		struct gpmu_ioc_add add;
		char bytes[256];
	} arg;
	const struct {
		unsigned long request;
		uint32_t size;
	} calls[] = {
		{ GPMU_IOC_INFO, sizeof(struct gpmu_ioc_info) },
		{ GPMU_IOC_REGS, sizeof(struct gpmu_ioc_regs) },
		{ GPMU_IOC_CREATE, sizeof(struct gpmu_ioc_create) },
		{ GPMU_IOC_ADD, sizeof(struct gpmu_ioc_add) },
		{ GPMU_IOC_READ, sizeof(struct gpmu_ioc_read) },
		{ GPMU_IOC_FLUSH, sizeof(struct gpmu_ioc_flush) },
	};
	const int fd = device_open();

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		const unsigned long request = calls[i].request;

		memset(&arg, 0, sizeof(arg));
		if (request == GPMU_IOC_CREATE)
			arg.create = (struct gpmu_ioc_create){ 0, 0, (uintptr_t)&instructions, 1 };
		if (request == GPMU_IOC_ADD)
			arg.add.kind = GPMU_KIND_CPUS;
		EXPECT_EQ(-EFAULT, call(fd, request, NULL));
		EXPECT_EQ(-EINVAL, call(fd, request, &arg));
		arg.size = calls[i].size - 1;
		EXPECT_EQ(-EINVAL, call(fd, request, &arg));
		arg.size = UINT32_MAX;
		EXPECT_EQ(-E2BIG, call(fd, request, &arg));
		arg.size = calls[i].size + 24;
		arg.bytes[arg.size - 1] = 1;
		EXPECT_EQ(-E2BIG, call(fd, request, &arg));
		arg.bytes[arg.size - 1] = 0;
		arg.bytes[arg.size] = 1;
		EXPECT_LE(0, call(fd, request, &arg)) TH_LOG("%#lx", request);
		EXPECT_EQ(1, arg.bytes[calls[i].size + 24]);
	}
}

TEST_F(ioctl, unknown_numbers_and_calls_out_of_order)
{
	const int fd = device_open();

	EXPECT_EQ(-ENOTTY, call(fd, GPMU_IOC_INFO - 1, NULL));
	EXPECT_EQ(-ENOTTY, call(fd, GPMU_IOC_LOOK + 1, NULL));
	EXPECT_EQ(-EBADFD, ADD(fd));
	EXPECT_EQ(-EBADFD, READ(fd));
	EXPECT_EQ(-EBADFD, FLUSH(fd));
	EXPECT_EQ(-EBADFD, call(fd, GPMU_IOC_REMOVE, NULL));
	EXPECT_EQ(-EBADFD, call(fd, GPMU_IOC_START, NULL));
	EXPECT_EQ(-EBADFD, call(fd, GPMU_IOC_STOP, NULL));
	ASSERT_EQ(0, CREATE(fd));
	EXPECT_EQ(-EEXIST, CREATE(fd));
	EXPECT_EQ(-ENOTTY, call(fd, GPMU_IOC_LOOK + 1, NULL));
	EXPECT_EQ(-EINVAL, call(fd, GPMU_IOC_START, (void *)1));
	EXPECT_EQ(-EINVAL, call(fd, GPMU_IOC_STOP, (void *)1));
	EXPECT_EQ(-EINVAL, call(fd, GPMU_IOC_PAUSE, (void *)1));
	EXPECT_EQ(-EINVAL, call(fd, GPMU_IOC_RESUME, (void *)1));
}

TEST_F(ioctl, create_can_be_tried_again)
{
	const int fd = device_open();

	EXPECT_EQ(-EINVAL, CREATE(fd, .flags = GPMU_CREATE_ALERT_FD << 1));
	EXPECT_EQ(-EINVAL, CREATE(fd, .reserved[0] = 1));
	EXPECT_EQ(-EINVAL, CREATE(fd, .reserved[1] = 1));
	EXPECT_EQ(-EINVAL, CREATE(fd, .nr_events = 0));
	EXPECT_EQ(-E2BIG, CREATE(fd, .nr_events = UINT32_MAX));
	EXPECT_EQ(-EFAULT, CREATE(fd, .events = BAD_ADDRESS));
	EXPECT_EQ(GPMU_STATE_IDLE, info().state);
	EXPECT_EQ(0, CREATE(fd));
}

TEST_F(ioctl, ids_are_not_reused)
{
	const struct set first = set_create(&instructions, 1);

	set_close(&first);
	EXPECT_GT(set_create(&instructions, 1).id, first.id);
}

#define EVENT(...)                                                            \
	{                                                                     \
		.config = INSTRUCTIONS, .flags = GPMU_EVENT_USER, __VA_ARGS__ \
	}
#define ABOVE(...) \
	EVENT(.trigger = GPMU_TRIGGER_ABOVE, .threshold = 100, .window_ns = SEC, __VA_ARGS__)

TEST_F(ioctl, an_event_that_makes_no_sense_is_named)
{
	struct gpmu_ioc_event bad[] = {
		EVENT(/* a name with no end */),
		EVENT(.flags = 0),
		EVENT(.flags = GPMU_EVENT_USER | GPMU_EVENT_WEAK << 1),
		EVENT(.reserved[0] = 1),
		EVENT(.reserved[2] = 1),
		EVENT(.threshold = 1),
		EVENT(.window_ns = SEC),
		EVENT(.clear_below = 1),
		EVENT(.trigger = GPMU_TRIGGER_EVERY),
		EVENT(.trigger = GPMU_TRIGGER_ONCE, .threshold = GPMU_MAX_THRESHOLD + 1),
		EVENT(.trigger = GPMU_TRIGGER_EVERY, .threshold = 1, .window_ns = SEC),
		EVENT(.trigger = GPMU_TRIGGER_EVERY, .threshold = 1, .clear_below = 1),
		EVENT(.trigger = GPMU_TRIGGER_ABOVE + 1, .threshold = 1),
		ABOVE(.window_ns = GPMU_MIN_WINDOW_NS - 1),
		ABOVE(.window_ns = GPMU_MAX_WINDOW_NS + 1),
		ABOVE(.clear_below = 101),
	};
	const struct gpmu_ioc_event good[] = {
		ABOVE(.window_ns = GPMU_MIN_WINDOW_NS, .clear_below = 100),
		ABOVE(.window_ns = GPMU_MAX_WINDOW_NS, .threshold = GPMU_MAX_THRESHOLD),
	};
	struct gpmu_ioc_event events[2] = { instructions };
	struct set set;

	memset(bad[0].name, 'x', GPMU_NAME_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		events[1] = bad[i];
		EXPECT_EQ(-EINVAL, set_try_create(&set, events, 2, NO_SOCKET)) TH_LOG("%zu", i);
		EXPECT_EQ(GPMU_REASON_EVENT, set.refusal.reason);
		EXPECT_EQ(1, set.refusal.event);
		EXPECT_EQ(-1, set.refusal.cpu);
	}
	events[0].flags |= GPMU_EVENT_MEMBER;
	EXPECT_EQ(-EINVAL, set_try_create(&set, events, 1, NO_SOCKET));
	EXPECT_EQ(0, set_try_create(&set, good, 2, NO_SOCKET));
}

TEST_F(ioctl, a_bad_target_is_not_added)
{
	static uint64_t cpus[256];
	const int fd = set_create(&instructions, 1).fd;

	EXPECT_EQ(-EINVAL, ADD(fd, .kind = 0));
	EXPECT_EQ(-EINVAL, ADD(fd, .kind = GPMU_KIND_CGROUP + 1));
	EXPECT_EQ(-EINVAL, ADD(fd, .reserved[1] = 1));
	EXPECT_EQ(-EINVAL, ADD(fd, .object = 1));
	EXPECT_EQ(-EINVAL, ADD(fd, .flags = GPMU_ADD_ON_EXEC));
	EXPECT_EQ(-EINVAL, ADD(fd, .kind = GPMU_KIND_THREAD, .flags = GPMU_ADD_ON_EXEC << 1));
	EXPECT_GT(0, ADD(fd, .kind = GPMU_KIND_THREAD, .object = -1));
	EXPECT_EQ(-EFAULT, ADD(fd, .nr_cpu_words = 1, .cpus = BAD_ADDRESS));
	EXPECT_EQ(-EINVAL, ADD(fd, .nr_cpu_words = 1, .cpus = (uintptr_t)cpus));
	EXPECT_GT(0, ADD(fd, .nr_cpu_words = UINT32_MAX, .cpus = (uintptr_t)cpus));
	cpus[0] = 1;
	EXPECT_EQ(-EINVAL,
		  ADD(fd, .kind = GPMU_KIND_THREAD, .nr_cpu_words = 1, .cpus = (uintptr_t)cpus));
	cpus[127] = 1ULL << 63;
	EXPECT_EQ(-ENXIO, ADD(fd, .nr_cpu_words = 128, .cpus = (uintptr_t)cpus));
	EXPECT_EQ(0, READ(fd));

	/* A mask may be longer than the kernel's. */
	ASSERT_EQ(0, ADD(fd, .nr_cpu_words = 127, .cpus = (uintptr_t)cpus));
	EXPECT_EQ(-EEXIST, ADD(fd));
	EXPECT_EQ(-EINVAL, ADD(fd, .target = 1, .kind = GPMU_KIND_THREAD));
	EXPECT_EQ(-EINVAL, ADD(fd, .target = 1, .kind = GPMU_KIND_CGROUP, .object = cgroup_root()));
	EXPECT_EQ(1, READ(fd));
	EXPECT_EQ(0, ADD(fd, .target = UINT32_MAX));
	EXPECT_EQ(-ENOENT, call(fd, GPMU_IOC_REMOVE, (void *)(1UL << 32)));
	EXPECT_EQ(0, call(fd, GPMU_IOC_REMOVE, (void *)(uintptr_t)UINT32_MAX));
}

TEST_F(ioctl, output_stays_inside_its_room)
{
	const struct set set = set_run(&instructions, 1, ON_ALL_CPUS);
	unsigned char room[2 * GPMU_ROW_SIZE(1)];
	const uintptr_t at = (uintptr_t)room;

	memset(room, 0xee, sizeof(room));
	EXPECT_EQ(nr_cpus(), READ(set.fd, .rows = at, .max_rows = 1));
	EXPECT_EQ(0, ((struct gpmu_ioc_row *)room)->paused_ms);
	EXPECT_EQ(0xee, room[GPMU_ROW_SIZE(1)]);
	EXPECT_EQ(-EFAULT, READ(set.fd, .rows = BAD_ADDRESS, .max_rows = 1));
	EXPECT_EQ(-EINVAL, READ(set.fd, .flags = GPMU_READ_VERIFY << 1));
	EXPECT_EQ(-EINVAL, READ(set.fd, .reserved = 1));
	EXPECT_EQ(1, READ(set.fd, .flags = GPMU_READ_SUM_CPUS, .rows = at, .max_rows = UINT32_MAX));

	EXPECT_EQ(-EINVAL, FLUSH(set.fd, .flags = 1));
	EXPECT_EQ(-EFAULT, FLUSH(set.fd, .deliveries = BAD_ADDRESS));

	memset(room, 0xee, sizeof(room));
	EXPECT_GT(REGS(set.fd, .regs = at, .max_regs = 1), 10);
	EXPECT_EQ(0xee, room[sizeof(struct gpmu_ioc_reg)]);
	EXPECT_EQ(-EFAULT, REGS(set.fd, .regs = BAD_ADDRESS, .max_regs = 1));
	EXPECT_EQ(-EINVAL, REGS(set.fd, .reserved = 1));
	EXPECT_EQ(-ENXIO, REGS(set.fd, .cpu = UINT32_MAX));
	cpu_set_online(WORK_CPU, false);
	EXPECT_EQ(-ENXIO, REGS(set.fd, .cpu = WORK_CPU));
}

TEST_F(ioctl, read_gives_the_same_rows_or_none)
{
	const struct target targets[] = { ON_THREAD(0), ON_ALL_CPUS };
	static unsigned char by_ioctl[128 * GPMU_ROW_SIZE(1)], by_read[sizeof(by_ioctl)];

	EXPECT_EQ(-EBADFD, result(read(device_open(), by_read, sizeof(by_read))));
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		const struct set set = set_run(&instructions, 1, targets[i]);
		const long size = set_nr_rows(&set, 0) * GPMU_ROW_SIZE(1);
		const struct row *first = (const struct row *)by_read;
		uint64_t before;

		ASSERT_EQ(size, result(read(set.fd, by_read, size)));
		before = first->value[0].count;
		ASSERT_EQ(size, result(read(set.fd, by_read, size)));
		EXPECT_GT(first->value[0].count, before);

		set_stop(&set);
		READ(set.fd, .rows = (uintptr_t)by_ioctl, .max_rows = 128);
		EXPECT_EQ(size, result(read(set.fd, by_read, sizeof(by_read))));
		EXPECT_EQ(0, memcmp(by_ioctl, by_read, size));
		by_read[size - 1] = 0xee;
		EXPECT_EQ(-ENOSPC, result(read(set.fd, by_read, size - 1)));
		EXPECT_EQ(0xee, by_read[size - 1]);
		EXPECT_EQ(-EFAULT, result(syscall(SYS_read, set.fd, BAD_ADDRESS, size)));
	}
}

TEST_HARNESS_MAIN
