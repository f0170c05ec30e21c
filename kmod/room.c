// SPDX-License-Identifier: GPL-2.0-only
/* How many counters the sets want of a CPU, and whether one more target would ever get any. */
#include <linux/cred.h>

#include "access.h"
#include "owner.h"
#include "task.h"
#include "tier.h"

struct demand {
	u64 keys[GPMU_SLOTS];
	u32 nr_keys;
	u32 slots;
	u32 left;
};

/* Returns false if no slot is left for it. */
static bool want(struct demand *demand, const struct gpmu_need *need)
{
	u32 slots = need->slots & demand->left, slot;

	for (u32 i = 0; i < demand->nr_keys && !(need->key & GPMU_KEY_ALERT); i++) {
		if (demand->keys[i] == need->key)
			return true;
	}
	if (!slots)
		return false;
	slot = BIT(slots & ~GPMU_GENERAL_SLOTS ? __fls(slots) : __ffs(slots));
	demand->keys[demand->nr_keys++] = need->key;
	demand->slots |= slot;
	demand->left &= ~slot;
	return true;
}

/* The slots to lease on @cpu. Where perf can use the rest, no more than could all be on at once. */
u32 gpmu_room_demand(u32 cpu)
{
	struct demand demand = { .left = gpmu_tier_slots() };
	const struct gpmu_set *set;

	list_for_each_entry(set, &gpmu_sets, node) {
		/* Nested cgroups or overlapping lists of CPUs each need a counter for a threshold. */
		u32 layers = set->nr_watches && set->scope != GPMU_SCOPE_TASK ? set->nr_targets : 1;

		if (!cpumask_test_cpu(cpu, set->reach))
			continue;
		if (!gpmu_pmu.shared || !demand.left)
			return gpmu_tier_slots();
		for (layers = min_t(u32, layers, GPMU_SLOTS); layers; layers--) {
			for (u32 i = 0; i < set->nr_events; i++) {
				/* Then events may take turns, and want the cycle counter too. */
				if (!want(&demand, &set->needs[i]))
					return gpmu_tier_slots();
			}
		}
	}
	return demand.slots;
}

/* Whether the pinned events of @other are sure to be on @cpu together with a target's. */
static bool meets(const struct gpmu_set *other, u32 cpu, const struct task_struct *task)
{
	if (other->scope == GPMU_SCOPE_CPU)
		return cpumask_test_cpu(cpu, other->reach);
	return task && gpmu_task_followed(task, other);
}

/* Returns the event at fault or -1, and the last set that takes a counter from it. */
static int misfit(const struct gpmu_set *set, u32 cpu, u32 slots, const struct task_struct *task,
		  const struct gpmu_set **holder)
{
	const struct gpmu_set *other;
	struct gpmu_plan plan;

	gpmu_plan_init(&plan, slots);
	list_for_each_entry(other, &gpmu_sets, node) {
		if (other != set && other->nr_pinned && meets(other, cpu, task) &&
		    gpmu_events_plan_pinned(other, &plan))
			*holder = other;
	}
	/* With all the counters to itself, it was found to fit when it was created. */
	return !plan.nr && slots == gpmu_tier_slots() ? -1 : gpmu_events_misfit(set, &plan);
}

static int check_cpu(const struct gpmu_set *set, u32 cpu, const struct task_struct *task,
		     struct gpmu_ioc_refusal *refusal)
{
	const struct gpmu_set *holder = NULL;
	u32 granted;
	int err;

	refusal->cpu = cpu;
	refusal->event = misfit(set, cpu, gpmu_tier_slots(), task, &holder);
	if (refusal->event >= 0) {
		if (gpmu_privileged() || uid_eq(holder->user->uid, current_uid()))
			refusal->holder = pid_vnr(holder->creator);
		return gpmu_refuse(refusal, GPMU_REASON_NO_ROOM, -EBUSY);
	}
	err = gpmu_owner_shortage(cpu, &granted);
	if (err)
		refusal->event = misfit(set, cpu, granted, task, &holder);
	if (refusal->event >= 0)
		return gpmu_refuse(refusal, err == -EBUSY ? GPMU_REASON_PERF : GPMU_REASON_NONE,
				   err);
	*refusal = (struct gpmu_ioc_refusal){ .event = -1, .cpu = -1 };
	return 0;
}

/* A @task needs room on some CPU, since it may move. Any other target needs it on all its @cpus. */
int gpmu_room_check(const struct gpmu_set *set, const struct cpumask *cpus,
		    const struct task_struct *task, struct gpmu_ioc_refusal *refusal)
{
	int err = 0;
	u32 cpu;

	for_each_cpu_and(cpu, cpus, task ? cpu_online_mask : cpus) {
		err = check_cpu(set, cpu, task, refusal);
		if (task ? !err : err)
			break;
		cond_resched();
	}
	return err;
}
