// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's interface and the library's are fixed: a line here may be added, but never changed. */
#include <gpmu.h>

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

/* The flags are bit 0, bit 1 and so on. */
#define BITS(...)                                                 \
	do {                                                      \
		const size_t values[] = { __VA_ARGS__ };          \
		for (size_t i = 0; i < ARRAY_SIZE(values); i++) { \
			EXPECT_EQ(1UL << i, values[i]);           \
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
	FIELD(gpmu_ioc_row, paused_ms, 12, 4);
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

	SIZE(gpmu_ioc_space, 16);
	FIELD(gpmu_ioc_space, size, 0, 4);
	FIELD(gpmu_ioc_space, event, 4, 4);
	FIELD(gpmu_ioc_space, spacing, 8, 8);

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
	EXPECT_EQ(0xb98b, GPMU_IOC_SPACE);
	EXPECT_EQ(0xb98c, GPMU_IOC_LOOK);
	EXPECT_EQ(0x100000, GPMU_PAGE_RDPMC_HELD);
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
	       GPMU_A_STATUS_VERSION, GPMU_A_STATUS_HELD_GENERAL, GPMU_A_STATUS_HELD_FIXED);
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

/* Those without a SIZE may grow at the end. */
TEST(library_structures)
{
	FIELD(gpmu_alert, type, 0, 4);
	FIELD(gpmu_alert, flags, 4, 4);
	FIELD(gpmu_alert, seq, 8, 8);
	FIELD(gpmu_alert, time_ns, 16, 8);
	FIELD(gpmu_alert, lost, 24, 8);
	FIELD(gpmu_alert, set, 32, 8);
	FIELD(gpmu_alert, target, 40, 4);
	FIELD(gpmu_alert, index, 44, 4);
	FIELD(gpmu_alert, event, 48, 128);
	FIELD(gpmu_alert, count, 176, 8);
	FIELD(gpmu_alert, crossings, 184, 8);
	FIELD(gpmu_alert, total, 192, 8);
	FIELD(gpmu_alert, cgroup, 200, 8);
	FIELD(gpmu_alert, ip, 208, 8);
	FIELD(gpmu_alert, cpu, 216, 4);
	FIELD(gpmu_alert, pid, 220, 4);
	FIELD(gpmu_alert, tid, 224, 4);
	FIELD(gpmu_alert, comm, 228, 64);

	FIELD(gpmu_counter, page, 0, 8);
	FIELD(gpmu_counter, thread, 8, 8);
	FIELD(gpmu_counter, estimated, 16, 256);
	FIELD(gpmu_counter, last, 272, 256);
	FIELD(gpmu_counter, advancing, 528, 4);

	SIZE(gpmu_place, 20);
	FIELD(gpmu_place, cpu, 0, 4);
	FIELD(gpmu_place, core, 4, 4);
	FIELD(gpmu_place, die, 8, 4);
	FIELD(gpmu_place, socket, 12, 4);
	FIELD(gpmu_place, node, 16, 4);

	FIELD(gpmu_event, name, 0, 8);
	FIELD(gpmu_event, unit, 8, 8);
	FIELD(gpmu_event, pmu, 16, 8);
	FIELD(gpmu_event, refusal, 24, 8);
	FIELD(gpmu_event, label, 32, 8);
	FIELD(gpmu_event, scale, 40, 8);
	FIELD(gpmu_event, config, 48, 8);
	FIELD(gpmu_event, threshold, 56, 8);
	FIELD(gpmu_event, window_ns, 64, 8);
	FIELD(gpmu_event, clear_below, 72, 8);
	FIELD(gpmu_event, flags, 80, 4);
	FIELD(gpmu_event, counters, 84, 4);
	FIELD(gpmu_event, pmu_type, 88, 4);
	FIELD(gpmu_event, source, 92, 4);
	FIELD(gpmu_event, tier, 96, 4);
	FIELD(gpmu_event, trigger, 100, 4);
	FIELD(gpmu_event, kind, 104, 4);
	FIELD(gpmu_event, refusal_kind, 108, 4);
	FIELD(gpmu_event, cpus_only, 112, 1);
	FIELD(gpmu_event, generic, 120, 8);

	FIELD(gpmu_machine_info, platform, 0, 8);
	FIELD(gpmu_machine_info, title, 8, 8);
	FIELD(gpmu_machine_info, arch, 16, 8);
	FIELD(gpmu_machine_info, tier, 24, 4);
	FIELD(gpmu_machine_info, tier_found, 28, 4);
	FIELD(gpmu_machine_info, tier_max, 32, 4);
	FIELD(gpmu_machine_info, source, 36, 4);
	FIELD(gpmu_machine_info, backend, 40, 4);
	FIELD(gpmu_machine_info, general, 44, 4);
	FIELD(gpmu_machine_info, fixed, 48, 4);
	FIELD(gpmu_machine_info, width, 52, 4);
	FIELD(gpmu_machine_info, ref_cycles, 56, 1);
	FIELD(gpmu_machine_info, threads_per_core, 60, 4);

	FIELD(gpmu_catalog_entry, name, 0, 8);
	FIELD(gpmu_catalog_entry, description, 8, 8);
	FIELD(gpmu_catalog_entry, instead, 16, 8);
	FIELD(gpmu_catalog_entry, alias_of, 24, 8);
	FIELD(gpmu_catalog_entry, config, 32, 8);
	FIELD(gpmu_catalog_entry, counters, 40, 4);
	FIELD(gpmu_catalog_entry, flags, 44, 4);
	FIELD(gpmu_catalog_entry, kind, 48, 4);
	FIELD(gpmu_catalog_entry, tier, 52, 4);

	FIELD(gpmu_metric, name, 0, 8);
	FIELD(gpmu_metric, unit, 8, 8);
	FIELD(gpmu_metric, description, 16, 8);
	FIELD(gpmu_metric, groups, 24, 8);
	FIELD(gpmu_metric, formula, 32, 8);
	FIELD(gpmu_metric, refusal, 40, 8);
	FIELD(gpmu_metric, events, 48, 8);
	FIELD(gpmu_metric, nr_events, 56, 8);
	FIELD(gpmu_metric, tier, 64, 4);
	FIELD(gpmu_metric, refusal_kind, 68, 4);

	SIZE(gpmu_value, 48);
	FIELD(gpmu_value, count, 0, 8);
	FIELD(gpmu_value, raw, 8, 8);
	FIELD(gpmu_value, enabled_ns, 16, 8);
	FIELD(gpmu_value, running_ns, 24, 8);
	FIELD(gpmu_value, crossings, 32, 8);
	FIELD(gpmu_value, flags, 40, 4);

	FIELD(gpmu_row, target, 0, 4);
	FIELD(gpmu_row, place, 4, 20);
	FIELD(gpmu_row, nr_cpus, 24, 4);
	FIELD(gpmu_row, flags, 28, 4);
	FIELD(gpmu_row, key, 32, 8);
	FIELD(gpmu_row, elapsed_ns, 40, 8);

	FIELD(gpmu_status, version, 0, 64);
	FIELD(gpmu_status, platform, 64, 64);
	FIELD(gpmu_status, flags, 128, 4);
	FIELD(gpmu_status, tier, 132, 4);
	FIELD(gpmu_status, tier_found, 136, 4);
	FIELD(gpmu_status, state, 140, 4);
	FIELD(gpmu_status, general, 144, 4);
	FIELD(gpmu_status, fixed, 148, 4);
	FIELD(gpmu_status, width, 152, 4);
	FIELD(gpmu_status, nr_sets, 156, 4);
	FIELD(gpmu_status, alert_rate, 160, 4);
	FIELD(gpmu_status, paused_by, 164, 4);
	FIELD(gpmu_status, seq, 168, 8);

	FIELD(gpmu_holder, id, 0, 8);
	FIELD(gpmu_holder, pid, 8, 4);
	FIELD(gpmu_holder, uid, 12, 4);
	FIELD(gpmu_holder, comm, 16, 64);
	FIELD(gpmu_holder, running, 80, 1);
	FIELD(gpmu_holder, kind, 84, 4);
	FIELD(gpmu_holder, nr_targets, 88, 4);
	FIELD(gpmu_holder, nr_tasks, 92, 4);
	FIELD(gpmu_holder, cpus, 96, 8);
	FIELD(gpmu_holder, events, 104, 8);
	FIELD(gpmu_holder, nr_events, 112, 8);
}

TEST(library_constants)
{
	EXPECT_EQ(8192, GPMU_MAX_CPUS);
	SERIES(0, GPMU_ALERT_CROSSING, GPMU_ALERT_CLEAR, GPMU_ALERT_LOST, GPMU_ALERT_UNLOAD,
	       GPMU_ALERT_LOAD);
	SERIES(0, GPMU_ERROR_NONE, GPMU_ERROR_SYSTEM, GPMU_ERROR_INVALID, GPMU_ERROR_UNKNOWN,
	       GPMU_ERROR_TIER, GPMU_ERROR_UNSUPPORTED, GPMU_ERROR_NO_PMU, GPMU_ERROR_NO_MODULE,
	       GPMU_ERROR_PERMISSION, GPMU_ERROR_BUSY, GPMU_ERROR_NO_ROOM, GPMU_ERROR_LIMIT,
	       GPMU_ERROR_TARGET);
	SERIES(0, GPMU_SOURCE_CORE, GPMU_SOURCE_SOFTWARE, GPMU_SOURCE_CLOCK, GPMU_SOURCE_PMU);
	SERIES(0, GPMU_BACKEND_AUTO, GPMU_BACKEND_GPMU, GPMU_BACKEND_PERF, GPMU_BACKEND_PERF_FIRST);
	SERIES(0, GPMU_TIER_SOURCE_UNKNOWN, GPMU_TIER_SOURCE_NO_PMU, GPMU_TIER_SOURCE_MODULE,
	       GPMU_TIER_SOURCE_PERF, GPMU_TIER_SOURCE_PARAMETER, GPMU_TIER_SOURCE_GIVEN,
	       GPMU_TIER_SOURCE_UNFILTERED);
	SERIES(0, GPMU_CATALOG_GENERIC, GPMU_CATALOG_SOFTWARE, GPMU_CATALOG_TABLE,
	       GPMU_CATALOG_FILE);
	SERIES(0, GPMU_BY_CPU, GPMU_BY_CORE, GPMU_BY_DIE, GPMU_BY_SOCKET, GPMU_BY_NODE,
	       GPMU_BY_MACHINE, GPMU_BY_ALL);
	BITS(GPMU_ALERT_HAS_TASK, GPMU_ALERT_HAS_CGROUP, GPMU_ALERT_HAS_IP, GPMU_ALERT_MAYBE_LOST);
	BITS(GPMU_EVENTS_SKIP_REFUSED, GPMU_EVENTS_ALL_USER, GPMU_EVENTS_ALL_KERNEL,
	     GPMU_EVENTS_NO_MERGE, GPMU_EVENTS_SKIP_UNKNOWN);
	BITS(GPMU_CATALOG_UNLISTED, GPMU_CATALOG_DEPRECATED, GPMU_CATALOG_PEBS, GPMU_CATALOG_PROBED,
	     GPMU_CATALOG_UNSUPPORTED, GPMU_CATALOG_LOADED);
	BITS(GPMU_SET_SUM_CPUS, GPMU_SET_NO_VERIFY);
	BITS(GPMU_COUNT_NOT_COUNTED, GPMU_COUNT_NOT_SUPPORTED, GPMU_COUNT_ABSENT, GPMU_COUNT_SCALED,
	     GPMU_COUNT_PARTIAL, GPMU_COUNT_DISTURBED, GPMU_COUNT_UNVERIFIED, GPMU_COUNT_MISSED,
	     GPMU_COUNT_PAUSED, GPMU_COUNT_CUT_SHORT, GPMU_COUNT_GONE, GPMU_COUNT_OFFLINE);
	SERIES(0, GPMU_EVENT_KIND_COUNT, GPMU_EVENT_KIND_CPU_TIME, GPMU_EVENT_KIND_DURATION,
	       GPMU_EVENT_KIND_USER_TIME, GPMU_EVENT_KIND_SYSTEM_TIME);
	EXPECT_EQ(1U << 16, GPMU_ROW_NESTED);
}

TEST_HARNESS_MAIN
