// SPDX-License-Identifier: LGPL-2.1-or-later
/* Whether the counters that perf_event hands out count all that they should. */
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "machine/machine.h"

#define MAX_COUNTERS 16
#define ITERATIONS 1000

/* Retires two instructions in each iteration. */
static void run_loop(void)
{
	unsigned long left = ITERATIONS;

#ifdef __x86_64__
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#else
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(left) : : "cc");
#endif
}

static int open_counter(const struct gpmu_machine *machine, bool cycles, int leader)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_INSTRUCTIONS,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = leader < 0,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	/* The kernel may not offer the generic names, as when a hypervisor hides them. */
	if (machine->platform) {
		attr.type = PERF_TYPE_RAW;
		attr.config = gpmu_basic_config(machine->arch, cycles ? GPMU_FIXED_CYCLES :
									GPMU_FIXED_INSTRUCTIONS);
	}
	return gpmu_perf_open(&attr, 0, -1, leader, 0);
}

/* The first @nr_loops counters of the group count instructions, and any other counts cycles. */
static enum gpmu_health measure(int leader, size_t nr_loops)
{
	struct {
		uint64_t nr, enabled_ns, running_ns, counts[MAX_COUNTERS + 1];
	} before, group;
	enum gpmu_health health = GPMU_HEALTH_GOOD;

	ioctl(leader, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
	if (read(leader, &before, sizeof(before)) <= 0)
		return GPMU_HEALTH_UNKNOWN;
	ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
	run_loop();
	ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);
	if (read(leader, &group, sizeof(group)) <= 0 || group.running_ns == before.running_ns ||
	    group.running_ns - before.running_ns != group.enabled_ns - before.enabled_ns)
		return GPMU_HEALTH_UNKNOWN;
	for (size_t i = 0; i < group.nr; i++) {
		if (!group.counts[i])
			health = GPMU_HEALTH_FROZEN;
		else if (i < nr_loops && group.counts[i] < 2 * ITERATIONS * 9 / 10)
			return GPMU_HEALTH_SLOW;
	}
	return health;
}

enum gpmu_health gpmu_perf_check(const struct gpmu_machine *machine, size_t nr_general, bool cycles)
{
	/* On x86 the first takes the fixed counter. */
	const size_t wanted =
		MIN(nr_general + (machine->arch == GPMU_TABLE_X86 || !nr_general), MAX_COUNTERS);
	enum gpmu_health health = GPMU_HEALTH_UNKNOWN;
	int fds[MAX_COUNTERS + 1];
	size_t count = 0, nr_loops;

	/* The kernel refuses the first member that the PMU has no counter for. */
	for (; count < wanted; count++) {
		fds[count] = open_counter(machine, false, count ? fds[0] : -1);
		if (fds[count] < 0)
			break;
	}
	nr_loops = count;
	if (count && cycles) {
		fds[count] = open_counter(machine, true, fds[0]);
		count += fds[count] >= 0;
	}
	/* Others may hold some of the counters, so ask for fewer until the group gets to run. */
	while (count) {
		if (health == GPMU_HEALTH_UNKNOWN)
			health = measure(fds[0], nr_loops);
		close(fds[--count]);
	}
	return health;
}
