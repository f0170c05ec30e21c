// SPDX-License-Identifier: GPL-2.0-only
/*
 * How many counters to lease on a CPU. If all the sets' events fit at once, that is one for each.
 * If not, perf keeps GPMU_LEFT_FOR_PERF of the general counters. It keeps fewer only if some group
 * would otherwise never run, or if that spares sets of different tasks from taking turns at all.
 */
#include "demand.h"
#include "lease.h"
#include "tier.h"

#define gpmu_for_each_set_on(set, sets, cpu)                      \
	list_for_each_entry(set, sets, claim.node)                \
		if (!cpumask_test_cpu(cpu, (set)->claim.reach)) { \
		} else

/* How many times over the set needs its pinned groups. Only a threshold's counter is not shared. */
static u32 demand_copies(const struct gpmu_set *set)
{
	if (!set->events.nr_thresholds)
		return 1;
	return clamp_t(u32, gpmu_targets_overlap(&set->targets), 1, GPMU_SLOTS);
}

/* Give as many of the set's events a slot as can have one. Returns whether all did. */
static bool demand_plan_set(struct gpmu_plan *plan, const struct gpmu_set *set)
{
	bool all = true;

	for (u32 copies = demand_copies(set); copies; copies--) {
		for (u32 i = 0; i < set->events.nr; i++)
			all &= gpmu_plan_add(plan, &set->events.needs[i], 1, NULL);
	}
	return all;
}

static bool demand_plan_all(struct gpmu_plan *plan, const struct list_head *sets, u32 cpu)
{
	const struct gpmu_set *set;
	bool all = true;

	gpmu_plan_init(plan, gpmu_tier_slots());
	gpmu_for_each_set_on(set, sets, cpu)
		all &= demand_plan_set(plan, set);
	return all;
}

/* Whether the set is on a CPU only while no other set of tasks is, as far as we know. */
static bool demand_apart(const struct gpmu_set *set)
{
	return set->targets.scope == GPMU_SCOPE_TASK && !set->claim.shares_task;
}

/* Whether no set would have to take turns with only @slots. */
static bool demand_spares_turns(u32 slots, const struct list_head *sets, u32 cpu)
{
	const struct gpmu_set *set;
	struct gpmu_plan plan;
	u32 together;

	gpmu_plan_init(&plan, slots);
	gpmu_for_each_set_on(set, sets, cpu) {
		if (!demand_apart(set) && !demand_plan_set(&plan, set))
			return false;
	}
	together = plan.nr;
	gpmu_for_each_set_on(set, sets, cpu) {
		if (demand_apart(set) && !demand_plan_set(&plan, set))
			return false;
		gpmu_plan_truncate(&plan, together);
	}
	return true;
}

/* Give the pinned groups places among @slots. Returns whether all got one. */
static bool demand_plan_pinned(struct gpmu_plan *plan, u32 slots, const struct list_head *sets,
			       u32 cpu)
{
	const struct gpmu_set *set;
	bool all = true;

	gpmu_plan_init(plan, slots);
	gpmu_for_each_set_on(set, sets, cpu) {
		for (u32 copies = demand_copies(set); copies; copies--)
			all &= gpmu_events_plan_pinned(&set->events, plan);
	}
	return all;
}

/* Whether every group would get to run with only @slots. */
static bool demand_suffices(u32 slots, const struct list_head *sets, u32 cpu)
{
	const struct gpmu_set *set;
	struct gpmu_plan plan;

	if (!demand_plan_pinned(&plan, slots, sets, cpu))
		return false;
	gpmu_for_each_set_on(set, sets, cpu) {
		if (gpmu_events_misfit(&set->events, &plan, set->events.nr_pinned) >= 0)
			return false;
	}
	return true;
}

static u32 demand_nr_general(u32 slots)
{
	return hweight32(slots & GPMU_GENERAL_SLOTS);
}

/* The general counters that we use for taking turns. */
static u32 demand_share(void)
{
	return max_t(int, (int)demand_nr_general(gpmu_tier_slots()) - GPMU_LEFT_FOR_PERF, 1);
}

/* @slots, with the lowest @nr general ones in place of its own. These suit the most events. */
static u32 demand_lowest(u32 slots, u32 nr)
{
	return (slots & ~GPMU_GENERAL_SLOTS) | (BIT(nr) - 1);
}

void gpmu_demand_find(struct gpmu_demand *demand, const struct list_head *sets, u32 cpu)
{
	struct gpmu_plan plan;
	u32 slots;

	demand->crowded = !demand_plan_all(&plan, sets, cpu);
	demand->nr_keys = demand->crowded ? 0 : plan.nr;
	for (u32 i = 0; i < demand->nr_keys; i++)
		demand->keys[i] = plan.need[i]->key;

	/* The plan prefers the high slots, which leaves perf the counters that most events can use. */
	slots = plan.usable & ~plan.free;
	if (demand->crowded) {
		bool spared = demand_spares_turns(slots, sets, cpu);

		/* For the pacers. */
		slots |= plan.usable & GPMU_FIXED_SLOT(GPMU_FIXED_CYCLES);
		gpmu_for_each_slot(n, slots & GPMU_GENERAL_SLOTS) {
			if (demand_nr_general(slots) > demand_share() &&
			    demand_suffices(slots & ~BIT(n), sets, cpu) &&
			    (!spared || demand_spares_turns(slots & ~BIT(n), sets, cpu)))
				slots &= ~BIT(n);
		}
	}
	/* A driver that knows no constraints gives our leases the lowest counters, in order. */
	if (gpmu_lease_unconstrained())
		slots = demand_lowest(slots, demand_nr_general(slots));
	demand->slots = slots;
}

/* Whether the same sets may count on both CPUs, so that their demands are the same. */
bool gpmu_demand_same(const struct list_head *sets, u32 cpu, u32 other_cpu)
{
	const struct gpmu_set *set;

	list_for_each_entry(set, sets, claim.node) {
		if (cpumask_test_cpu(cpu, set->claim.reach) !=
		    cpumask_test_cpu(other_cpu, set->claim.reach))
			return false;
	}
	return true;
}

/* Whether @set is sure to add nothing to @demand. */
bool gpmu_demand_covers(const struct gpmu_demand *demand, const struct gpmu_set *set)
{
	for (u32 i = 0; i < set->events.nr; i++) {
		u32 at = 0;

		while (at < demand->nr_keys && demand->keys[at] != set->events.needs[i].key)
			at++;
		if (at == demand->nr_keys)
			return false;
	}
	return !set->events.nr_thresholds;
}

/* If a new @set will take turns on @cpu, split its weak groups that would need perf's counters. */
void gpmu_demand_regroup(struct gpmu_set *set, const struct list_head *sets, u32 cpu)
{
	struct gpmu_plan plan;

	if (set->events.nr_groups == set->events.nr ||
	    demand_spares_turns(gpmu_tier_slots(), sets, cpu))
		return;
	demand_plan_pinned(&plan, demand_lowest(gpmu_tier_slots(), demand_share()), sets, cpu);
	gpmu_events_regroup(&set->events, &plan);
}
