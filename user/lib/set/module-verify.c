// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The one check that the module cannot make alone. A counter that the host has stopped stays so, and
 * one of user mode shows that only while user code runs. So before the last read of a set, the caller
 * goes to each CPU that the set has used and where no user code is running. Before other reads it
 * looks at the CPU that it is on.
 */
#include <limits.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "set/set.h"

/* Somebody else's look may come just before ours, and leave the counters no time to move. */
#define TRIES 4
/* While a set counts, the checks of its reads revive counters no more often than this. */
#define INTERVAL_NS 10000000

static bool is_user_only(const struct gpmu_set *set, size_t index)
{
	const struct gpmu_event *event = &set->events->items[index]->event;

	return set->source_of[index] == &gpmu_module_source && event->source == GPMU_SOURCE_CORE &&
	       !(event->flags & GPMU_EVENT_KERNEL);
}

static bool has_witness(const struct gpmu_set *set)
{
	for (size_t i = 0; i < set->events->count; i++)
		if (is_user_only(set, i) &&
		    gpmu_event_always_advances(set->events->machine, &set->events->items[i]->event))
			return true;
	return false;
}

static void flag_row(const struct gpmu_set *set, struct gpmu_scaler *scalers)
{
	/* A host that has stopped one counter has probably stopped the others too. */
	for (size_t i = 0; i < set->events->count; i++)
		if (is_user_only(set, i))
			gpmu_scaler_disturb(&scalers[i]);
}

static void flag_cpu(const struct gpmu_set *set, int cpu)
{
	for (size_t i = 0; i < set->nr_targets; i++) {
		const struct gpmu_target *target = set->targets[i];

		for (size_t row = 0; row < target->nr_rows; row++)
			if (target->nr_rows != target->nr_cpus || target->cpus[row] == cpu)
				flag_row(set, gpmu_target_scalers(set, target, row));
	}
}

static bool stands_still(int fd, int cpu, int tries)
{
	while (tries--)
		if (ioctl(fd, GPMU_IOC_LOOK, (unsigned long)cpu) != 1)
			return false;
	return true;
}

static bool has_finished(int fd)
{
	return ioctl(fd, GPMU_IOC_LOOK, ULONG_MAX) < 0 && errno != EBUSY;
}

/* Only what a counter does after a first look proves anything. */
static void visit_all(const struct gpmu_set *set, int fd)
{
	struct gpmu_trip trip = {};

	for (int cpu = 0; ioctl(fd, GPMU_IOC_LOOK, (unsigned long)cpu) >= 0; cpu++)
		if (stands_still(fd, cpu, 1) && gpmu_trip_go(&trip, cpu) &&
		    stands_still(fd, cpu, TRIES))
			flag_cpu(set, cpu);
	gpmu_trip_end(&trip);
}

void gpmu_module_verify(const struct gpmu_set *set, int fd, uint64_t *due_ns)
{
	uint64_t now_ns;
	int cpu;

	if (*due_ns == UINT64_MAX || !has_witness(set))
		return;
	if (has_finished(fd)) {
		visit_all(set, fd);
		*due_ns = UINT64_MAX;
		return;
	}
	now_ns = gpmu_now_ns();
	if (now_ns < *due_ns)
		return;
	*due_ns = now_ns + INTERVAL_NS;
	cpu = sched_getcpu();
	if (ioctl(fd, GPMU_IOC_LOOK, (unsigned long)cpu) >= 0 && stands_still(fd, cpu, TRIES))
		flag_cpu(set, cpu);
}
