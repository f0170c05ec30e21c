// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's interface is fixed: a line here may be added, but never changed. */
#include <linux/gpmu.h>
#include <stddef.h>

#include "harness.h"

#define SIZE(type, size) EXPECT_EQ(size, sizeof(struct type))
#define FIELD(type, field, offset, size)                            \
	do {                                                        \
		EXPECT_EQ(offset, offsetof(struct type, field));    \
		EXPECT_EQ(size, sizeof(((struct type *)0)->field)); \
	} while (0)

/* The values count up from @first. */
#define SERIES(first, ...)                                        \
	do {                                                      \
		const size_t values[] = { __VA_ARGS__ };          \
		for (size_t i = 0; i < ARRAY_SIZE(values); i++) { \
			EXPECT_EQ((first) + i, values[i]);        \
		}                                                 \
	} while (0)

TEST(structures)
{
	SIZE(gpmu_ioc_info, 80);
	FIELD(gpmu_ioc_info, size, 0, 4);
	FIELD(gpmu_ioc_info, flags, 4, 4);
	FIELD(gpmu_ioc_info, platform, 8, 32);
	FIELD(gpmu_ioc_info, tier, 40, 4);
	FIELD(gpmu_ioc_info, tier_found, 44, 4);
	FIELD(gpmu_ioc_info, state, 48, 4);
	FIELD(gpmu_ioc_info, general, 52, 4);
	FIELD(gpmu_ioc_info, fixed, 56, 4);
	FIELD(gpmu_ioc_info, width, 60, 4);
	FIELD(gpmu_ioc_info, reserved, 64, 16);

	SIZE(gpmu_ioc_refusal, 32);
	FIELD(gpmu_ioc_refusal, reason, 0, 4);
	FIELD(gpmu_ioc_refusal, event, 4, 4);
	FIELD(gpmu_ioc_refusal, tier_needed, 8, 4);
	FIELD(gpmu_ioc_refusal, tier, 12, 4);
	FIELD(gpmu_ioc_refusal, cpu, 16, 4);
	FIELD(gpmu_ioc_refusal, holder, 20, 4);
	FIELD(gpmu_ioc_refusal, limit, 24, 8);

	SIZE(gpmu_ioc_event, 128);
	FIELD(gpmu_ioc_event, config, 0, 8);
	FIELD(gpmu_ioc_event, flags, 8, 4);
	FIELD(gpmu_ioc_event, trigger, 12, 4);
	FIELD(gpmu_ioc_event, threshold, 16, 8);
	FIELD(gpmu_ioc_event, window_ns, 24, 8);
	FIELD(gpmu_ioc_event, clear_below, 32, 8);
	FIELD(gpmu_ioc_event, name, 40, 64);
	FIELD(gpmu_ioc_event, reserved, 104, 24);

	SIZE(gpmu_ioc_create, 80);
	FIELD(gpmu_ioc_create, size, 0, 4);
	FIELD(gpmu_ioc_create, flags, 4, 4);
	FIELD(gpmu_ioc_create, events, 8, 8);
	FIELD(gpmu_ioc_create, nr_events, 16, 4);
	FIELD(gpmu_ioc_create, alert_fd, 20, 4);
	FIELD(gpmu_ioc_create, id, 24, 8);
	FIELD(gpmu_ioc_create, reserved, 32, 16);
	FIELD(gpmu_ioc_create, refusal, 48, 32);

	SIZE(gpmu_ioc_add, 80);
	FIELD(gpmu_ioc_add, size, 0, 4);
	FIELD(gpmu_ioc_add, flags, 4, 4);
	FIELD(gpmu_ioc_add, target, 8, 4);
	FIELD(gpmu_ioc_add, kind, 12, 4);
	FIELD(gpmu_ioc_add, object, 16, 4);
	FIELD(gpmu_ioc_add, nr_cpu_words, 20, 4);
	FIELD(gpmu_ioc_add, cpus, 24, 8);
	FIELD(gpmu_ioc_add, reserved, 32, 16);
	FIELD(gpmu_ioc_add, refusal, 48, 32);

	SIZE(gpmu_ioc_value, 40);
	FIELD(gpmu_ioc_value, count, 0, 8);
	FIELD(gpmu_ioc_value, running_ns, 8, 8);
	FIELD(gpmu_ioc_value, paced, 16, 8);
	FIELD(gpmu_ioc_value, crossings, 24, 8);
	FIELD(gpmu_ioc_value, flags, 32, 4);
	FIELD(gpmu_ioc_value, disturbances, 36, 4);

	SIZE(gpmu_ioc_row, 40);
	FIELD(gpmu_ioc_row, target, 0, 4);
	FIELD(gpmu_ioc_row, cpu, 4, 4);
	FIELD(gpmu_ioc_row, flags, 8, 4);
	FIELD(gpmu_ioc_row, reserved, 12, 4);
	FIELD(gpmu_ioc_row, enabled_ns, 16, 8);
	FIELD(gpmu_ioc_row, pace, 24, 8);
	FIELD(gpmu_ioc_row, pace_ns, 32, 8);

	SIZE(gpmu_ioc_read, 24);
	FIELD(gpmu_ioc_read, size, 0, 4);
	FIELD(gpmu_ioc_read, flags, 4, 4);
	FIELD(gpmu_ioc_read, rows, 8, 8);
	FIELD(gpmu_ioc_read, max_rows, 16, 4);
	FIELD(gpmu_ioc_read, reserved, 20, 4);

	SIZE(gpmu_ioc_delivery, 16);
	FIELD(gpmu_ioc_delivery, delivered, 0, 8);
	FIELD(gpmu_ioc_delivery, lost, 8, 8);

	SIZE(gpmu_ioc_flush, 24);
	FIELD(gpmu_ioc_flush, size, 0, 4);
	FIELD(gpmu_ioc_flush, flags, 4, 4);
	FIELD(gpmu_ioc_flush, deliveries, 8, 8);
	FIELD(gpmu_ioc_flush, seq, 16, 8);

	SIZE(gpmu_ioc_reg, 40);
	FIELD(gpmu_ioc_reg, name, 0, 32);
	FIELD(gpmu_ioc_reg, value, 32, 8);

	SIZE(gpmu_ioc_regs, 24);
	FIELD(gpmu_ioc_regs, size, 0, 4);
	FIELD(gpmu_ioc_regs, cpu, 4, 4);
	FIELD(gpmu_ioc_regs, regs, 8, 8);
	FIELD(gpmu_ioc_regs, max_regs, 16, 4);
	FIELD(gpmu_ioc_regs, reserved, 20, 4);

	SIZE(gpmu_page_counter, 24);
	FIELD(gpmu_page_counter, index, 0, 4);
	FIELD(gpmu_page_counter, reserved, 4, 4);
	FIELD(gpmu_page_counter, start, 8, 8);
	FIELD(gpmu_page_counter, count, 16, 8);

	SIZE(gpmu_page, 784);
	FIELD(gpmu_page, seq, 0, 4);
	FIELD(gpmu_page, nr, 4, 4);
	FIELD(gpmu_page, limit, 8, 8);
	FIELD(gpmu_page, counter, 16, 768);
}

TEST(ioctls_flags_and_limits)
{
	EXPECT_STREQ("/dev/gpmu", GPMU_DEVICE);
	EXPECT_EQ(256, GPMU_MAX_EVENTS);
	EXPECT_EQ(4096, GPMU_MAX_TASK_EVENTS);
	EXPECT_EQ(0x4000000000000000, GPMU_MAX_THRESHOLD);
	EXPECT_EQ(10000000, GPMU_MIN_WINDOW_NS);
	EXPECT_EQ(86400000000000, GPMU_MAX_WINDOW_NS);
	EXPECT_EQ(64, GPMU_NAME_SIZE);
	EXPECT_EQ(1, GPMU_INFO_REF_CYCLES);
	EXPECT_EQ(2, GPMU_INFO_TIER_FORCED);
	EXPECT_EQ(1, GPMU_EVENT_USER);
	EXPECT_EQ(2, GPMU_EVENT_KERNEL);
	EXPECT_EQ(4, GPMU_EVENT_MEMBER);
	EXPECT_EQ(8, GPMU_EVENT_PINNED);
	EXPECT_EQ(16, GPMU_EVENT_WEAK);
	EXPECT_EQ(1, GPMU_CREATE_ALERT_FD);
	EXPECT_EQ(1, GPMU_ADD_NEW_THREADS);
	EXPECT_EQ(2, GPMU_ADD_NEW_PROCESSES);
	EXPECT_EQ(4, GPMU_ADD_ON_EXEC);
	EXPECT_EQ(1, GPMU_VALUE_DISTURBED);
	EXPECT_EQ(2, GPMU_VALUE_UNVERIFIED);
	EXPECT_EQ(1, GPMU_ROW_OFFLINE);
	EXPECT_EQ(2, GPMU_ROW_GONE);
	EXPECT_EQ(4, GPMU_ROW_MISSED);
	EXPECT_EQ(8, GPMU_ROW_PRIVILEGED_EXEC);
	EXPECT_EQ(1, GPMU_READ_SUM_CPUS);
	EXPECT_EQ(2, GPMU_READ_VERIFY);
	EXPECT_EQ(80, GPMU_MAX_REGS);
	EXPECT_EQ(0xb9, GPMU_IOC_TYPE);
	EXPECT_EQ(0xb980, GPMU_IOC_INFO);
	EXPECT_EQ(0xb981, GPMU_IOC_CREATE);
	EXPECT_EQ(0xb982, GPMU_IOC_REGS);
	EXPECT_EQ(0xb983, GPMU_IOC_PAUSE);
	EXPECT_EQ(0xb984, GPMU_IOC_RESUME);
	EXPECT_EQ(0xb985, GPMU_IOC_ADD);
	EXPECT_EQ(0xb986, GPMU_IOC_REMOVE);
	EXPECT_EQ(0xb987, GPMU_IOC_START);
	EXPECT_EQ(0xb988, GPMU_IOC_STOP);
	EXPECT_EQ(0xb989, GPMU_IOC_READ);
	EXPECT_EQ(0xb98a, GPMU_IOC_FLUSH);
	EXPECT_EQ(32, GPMU_PAGE_COUNTERS);
	EXPECT_EQ(1, GPMU_FAMILY_VERSION);
}

TEST(enumerations_and_netlink)
{
	EXPECT_STREQ("gpmu", GPMU_FAMILY_NAME);
	EXPECT_STREQ("alerts", GPMU_MCGRP_ALERTS);
	SERIES(0, GPMU_TIER_OFF, GPMU_TIER_ARCHITECTURAL, GPMU_TIER_STANDARD, GPMU_TIER_ENHANCED);
	SERIES(0, GPMU_STATE_IDLE, GPMU_STATE_ACTIVE, GPMU_STATE_PAUSED, GPMU_STATE_WAITING);
	SERIES(0, GPMU_FIXED_INSTRUCTIONS, GPMU_FIXED_CYCLES, GPMU_FIXED_REF_CYCLES,
	       GPMU_FIXED_SLOTS);
	SERIES(0, GPMU_REASON_NONE, GPMU_REASON_EVENT, GPMU_REASON_ENCODING, GPMU_REASON_UNLISTED,
	       GPMU_REASON_TIER, GPMU_REASON_TOO_BIG, GPMU_REASON_NO_ROOM, GPMU_REASON_PERF,
	       GPMU_REASON_PAUSED, GPMU_REASON_SILENT, GPMU_REASON_PRIVILEGE, GPMU_REASON_PTRACE,
	       GPMU_REASON_MAX_EVENTS, GPMU_REASON_MAX_TASK_EVENTS, GPMU_REASON_MAX_SETS,
	       GPMU_REASON_MAX_TASKS, GPMU_REASON_MAX_MEMORY);
	SERIES(0, GPMU_TRIGGER_NONE, GPMU_TRIGGER_EVERY, GPMU_TRIGGER_ONCE, GPMU_TRIGGER_ABOVE);
	SERIES(1, GPMU_KIND_CPUS, GPMU_KIND_THREAD, GPMU_KIND_PROCESS, GPMU_KIND_CGROUP);
	SERIES(1, GPMU_CMD_STATUS_GET, GPMU_CMD_SET_GET, GPMU_CMD_ALERT, GPMU_CMD_CLEAR,
	       GPMU_CMD_UNLOAD);
	SERIES(1, GPMU_A_STATUS_PAD, GPMU_A_STATUS_PLATFORM, GPMU_A_STATUS_FLAGS,
	       GPMU_A_STATUS_TIER, GPMU_A_STATUS_TIER_FOUND, GPMU_A_STATUS_STATE,
	       GPMU_A_STATUS_GENERAL, GPMU_A_STATUS_FIXED, GPMU_A_STATUS_WIDTH, GPMU_A_STATUS_SETS,
	       GPMU_A_STATUS_SEQ, GPMU_A_STATUS_ALERT_RATE, GPMU_A_STATUS_PAUSED_BY,
	       GPMU_A_STATUS_VERSION);
	SERIES(1, GPMU_A_SET_PAD, GPMU_A_SET_ID, GPMU_A_SET_PID, GPMU_A_SET_UID, GPMU_A_SET_COMM,
	       GPMU_A_SET_RUNNING, GPMU_A_SET_KIND, GPMU_A_SET_TARGETS, GPMU_A_SET_TASKS,
	       GPMU_A_SET_CPUS, GPMU_A_SET_EVENT);
	SERIES(1, GPMU_A_EVENT_PAD, GPMU_A_EVENT_CONFIG, GPMU_A_EVENT_FLAGS, GPMU_A_EVENT_TRIGGER,
	       GPMU_A_EVENT_THRESHOLD, GPMU_A_EVENT_WINDOW_NS, GPMU_A_EVENT_CLEAR_BELOW,
	       GPMU_A_EVENT_NAME);
	SERIES(1, GPMU_A_ALERT_PAD, GPMU_A_ALERT_SEQ, GPMU_A_ALERT_TIME_NS, GPMU_A_ALERT_SET,
	       GPMU_A_ALERT_TARGET, GPMU_A_ALERT_INDEX, GPMU_A_ALERT_EVENT, GPMU_A_ALERT_COUNT,
	       GPMU_A_ALERT_CROSSINGS, GPMU_A_ALERT_TOTAL, GPMU_A_ALERT_CPU, GPMU_A_ALERT_PID,
	       GPMU_A_ALERT_TID, GPMU_A_ALERT_COMM, GPMU_A_ALERT_CGROUP, GPMU_A_ALERT_IP);
}

TEST_HARNESS_MAIN
