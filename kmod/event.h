/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_EVENT_H
#define GPMU_EVENT_H

#include <linux/atomic.h>
#include <linux/gpmu.h>

#include "assign.h"

/* Consecutive events that are on the PMU together or not at all. */
struct gpmu_group {
	u16 first;
	u16 nr;
};

/**
 * struct gpmu_doubt - reasons to doubt an event's count in every row of a set
 * @flags: GPMU_VALUE_*; constant
 * @disturbances: those that befell a counter which any of the set's tallies may have used
 */
struct gpmu_doubt {
	u32 flags;
	atomic_t disturbances;
};

/**
 * struct gpmu_events - a set's events; constant from the set's first target on, but for the doubts
 * @nr: how many there are
 * @nr_thresholds: how many of them have a trigger
 * @needs: by event, what it asks of a counter
 * @specs: by event, as the owner gave it
 * @doubts: by event
 * @groups: the pinned ones first, and then those that may take turns
 * @nr_groups: their number
 * @nr_pinned: the number of pinned ones
 * @pace: cycles, by which to scale while the groups take turns; without slots if there are none
 * @oversized: the groups take turns even when the set is alone
 * @any_kernel: some event counts in kernel mode
 * @any_user_only: some event does not
 * @doubted: some doubt is not zero. Any CPU may set this, and nobody clears it.
 */
struct gpmu_events {
	u32 nr;
	u32 nr_thresholds;
	struct gpmu_need *needs;
	struct gpmu_ioc_event *specs;
	struct gpmu_doubt *doubts;
	struct gpmu_group *groups;
	u32 nr_groups;
	u32 nr_pinned;
	struct gpmu_need pace;
	bool oversized;
	bool any_kernel;
	bool any_user_only;
	bool doubted;
};

int gpmu_events_check(struct gpmu_events *events, struct gpmu_ioc_refusal *refusal);
int gpmu_events_prepare(struct gpmu_events *events, struct gpmu_ioc_refusal *refusal);
void gpmu_events_regroup(struct gpmu_events *events, struct gpmu_plan *plan);
bool gpmu_events_plan_pinned(const struct gpmu_events *events, struct gpmu_plan *plan);
int gpmu_events_misfit(const struct gpmu_events *events, struct gpmu_plan *plan, u32 first_group);
/* In any context. */
bool gpmu_events_disturb(struct gpmu_events *events, u64 key);

static inline u32 gpmu_events_nr_rotating(const struct gpmu_events *events)
{
	return events->nr_groups - events->nr_pinned;
}

#endif /* GPMU_EVENT_H */
