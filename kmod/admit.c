// SPDX-License-Identifier: GPL-2.0-only
/* Whether a new target would ever get counters, beside what others have pinned. */
#include <linux/cred.h>

#include "access.h"
#include "admit.h"
#include "lookup.h"
#include "refusal.h"
#include "tier.h"

/* Whether the pinned events of @other are sure to be on @cpu with the target's, and to go first. */
static bool admit_meets(const struct gpmu_set *other, const struct gpmu_target *target, u32 cpu,
			const struct task_struct *task)
{
	if (!other->events.nr_pinned || other == target->set ||
	    (target->set->privileged && !other->privileged) ||
	    !cpumask_test_cpu(cpu, other->claim.reach))
		return false;
	switch (other->targets.scope) {
	case GPMU_SCOPE_CPU:
		return true;
	case GPMU_SCOPE_CGROUP:
		return gpmu_lookup_counts_cgroup(other, target->cgroup, true);
	default:
		return task && gpmu_lookup_tally(other, task);
	}
}

/* Returns the event that @slots have no room for or -1, and the last set that takes one of them. */
static int admit_misfit(const struct gpmu_target *target, u32 cpu, u32 slots,
			const struct task_struct *task, const struct gpmu_set **holder)
{
	const struct gpmu_set *other;
	struct gpmu_plan plan;

	gpmu_plan_init(&plan, slots);
	list_for_each_entry(other, &gpmu_sets, claim.node) {
		u32 before = plan.nr;

		if (!admit_meets(other, target, cpu, task))
			continue;
		gpmu_events_plan_pinned(&other->events, &plan);
		if (plan.nr != before)
			*holder = other;
	}
	/* With all the counters to itself, the set was found to fit when it was created. */
	if (!plan.nr && slots == gpmu_tier_slots())
		return -1;
	return gpmu_events_misfit(&target->set->events, &plan, 0);
}

static int admit_on_cpu(const struct gpmu_target *target, u32 cpu, const struct task_struct *task,
			struct gpmu_ioc_refusal *refusal)
{
	const struct gpmu_set *holder = NULL;
	u32 granted;
	int err;

	refusal->cpu = cpu;
	refusal->event = admit_misfit(target, cpu, gpmu_tier_slots(), task, &holder);
	if (refusal->event >= 0) {
		if (gpmu_privileged() || uid_eq(holder->user->uid, current_uid()))
			refusal->holder = pid_vnr(holder->creator);
		return gpmu_refuse(refusal, GPMU_REASON_NO_ROOM, -EBUSY);
	}
	err = gpmu_claim_shortage(cpu, &granted);
	if (err)
		refusal->event = admit_misfit(target, cpu, granted, task, &holder);
	if (refusal->event >= 0)
		return gpmu_refuse(refusal, err == -EBUSY ? GPMU_REASON_PERF : GPMU_REASON_NONE,
				   err);
	*refusal = GPMU_NO_REFUSAL;
	return 0;
}

/* A @task needs room on some CPU, since it may move. Any other target needs it on all its @cpus. */
int gpmu_admit(const struct gpmu_target *target, const struct cpumask *cpus,
	       const struct task_struct *task, struct gpmu_ioc_refusal *refusal)
{
	int err = 0;
	u32 cpu;

	lockdep_assert_held(&gpmu_lock);
	for_each_cpu_and(cpu, cpus, task ? cpu_online_mask : cpus) {
		err = admit_on_cpu(target, cpu, task, refusal);
		if (task ? !err : err)
			break;
		cond_resched();
	}
	return err;
}
