// SPDX-License-Identifier: GPL-2.0-only
/* Adding targets to a set and removing them. */
#include <linux/cgroup.h>
#include <linux/cpu.h>
#include <linux/pid.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "access.h"
#include "admit.h"
#include "lookup.h"
#include "refusal.h"
#include "settle.h"
#include "sync.h"
#include "target.h"
#include "tracepoints.h"

static enum gpmu_scope target_scope(enum gpmu_ioc_kind kind)
{
	switch (kind) {
	case GPMU_KIND_CPUS:
		return GPMU_SCOPE_CPU;
	case GPMU_KIND_CGROUP:
		return GPMU_SCOPE_CGROUP;
	default:
		return GPMU_SCOPE_TASK;
	}
}

static struct gpmu_target *target_alloc(struct gpmu_set *set, struct gpmu_ioc_add *args)
{
	bool task = target_scope(args->kind) == GPMU_SCOPE_TASK;
	struct gpmu_target *target;
	size_t size = task ? sizeof(*target) + set->rows.size :
			     struct_size(target, on_cpu, nr_cpu_ids);
	int err;

	err = gpmu_user_charge(set->user, size, &args->refusal);
	if (err)
		return ERR_PTR(err);
	target = kzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!target) {
		gpmu_user_uncharge(set->user, size);
		return ERR_PTR(-ENOMEM);
	}
	target->set = set;
	target->id = args->target;
	target->follow = args->flags;
	target->size = size;
	target->unowned = task ? (struct gpmu_ioc_row *)(target + 1) : NULL;
	raw_spin_lock_init(&target->lock);
	INIT_LIST_HEAD(&target->tallies);
	return target;
}

/* None of the target's tallies may be on a CPU, or able to get there. */
static void target_free(struct gpmu_target *target)
{
	struct gpmu_tally *tally, *next;

	list_for_each_entry_safe(tally, next, &target->tallies, member) {
		gpmu_settle_all(tally);
		gpmu_tally_free(tally);
		cond_resched();
	}
	gpmu_lookup_forget(target);
	if (target->cgroup)
		cgroup_put(target->cgroup);
	gpmu_user_uncharge(target->set->user, target->size);
	kfree_rcu(target, rcu);
}

static int target_alloc_tallies(struct gpmu_target *target, const struct cpumask *cpus,
				struct gpmu_ioc_refusal *refusal)
{
	struct gpmu_set *set = target->set;
	size_t unspent = cpumask_weight(cpus) * set->tally_size;
	int err = gpmu_user_charge(set->user, unspent, refusal);
	u32 cpu;

	if (err)
		return err;
	for_each_cpu(cpu, cpus) {
		struct gpmu_tally *tally = gpmu_tally_alloc(target, cpu, GFP_KERNEL);

		if (!tally) {
			gpmu_user_uncharge(set->user, unspent);
			return -ENOMEM;
		}
		unspent -= set->tally_size;
		target->on_cpu[cpu] = tally;
		list_add_tail(&tally->member, &target->tallies);
	}
	return 0;
}

/* Put into @cpus those on which the set's targets may count. That is never more than its reach. */
static void target_find_reach(struct gpmu_set *set, struct cpumask *cpus)
{
	struct gpmu_target *target;
	struct gpmu_tally *tally;
	unsigned long id;

	if (set->targets.nr && set->targets.scope == GPMU_SCOPE_TASK) {
		cpumask_copy(cpus, set->claim.reach);
		return;
	}
	cpumask_clear(cpus);
	xa_for_each(&set->targets.by_id, id, target) {
		list_for_each_entry(tally, &target->tallies, member)
			__cpumask_set_cpu(tally->home, cpus);
		if (cpumask_equal(cpus, set->claim.reach))
			break;
	}
}

static void target_withdraw(struct gpmu_set *set, struct gpmu_target *target)
{
	static struct cpumask reach; /* under gpmu_lock */

	lockdep_assert_held(&gpmu_lock);
	xa_erase(&set->targets.by_id, target->id);
	set->targets.nr--;
	target_find_reach(set, &reach);
	gpmu_claim_shrink(set, &reach);
}

/* Note what else is on a CPU together with the new target, for the sake of the demand. */
static void target_note_overlap(struct gpmu_target *target, const struct cpumask *cpus,
				const struct task_struct *task)
{
	struct gpmu_set *set = target->set;
	struct gpmu_targets *targets = &set->targets;

	if (task) {
		struct gpmu_tally *other;

		/* If the thread has more than one tally, their sets know of each other already. */
		rcu_read_lock();
		other = gpmu_lookup_task(task);
		if (other && other->set != set) {
			other->set->claim.shares_task = true;
			set->claim.shares_task = true;
		}
		rcu_read_unlock();
	} else if (target->cgroup) {
		targets->shallowest = min(targets->shallowest, target->cgroup->level);
		targets->deepest = max(targets->deepest, target->cgroup->level);
		targets->repeats += gpmu_lookup_counts_cgroup(set, target->cgroup, false);
	} else {
		targets->repeats += cpumask_intersects(cpus, set->claim.reach);
	}
}

/* Enter the target in its set, provided that its CPUs have counters for it. */
static int target_enrol(struct gpmu_target *target, struct gpmu_ioc_add *args,
			const struct cpumask *cpus, const struct task_struct *task)
{
	struct gpmu_set *set = target->set;
	bool first;
	int err;

	mutex_lock(&gpmu_lock);
	err = xa_insert(&set->targets.by_id, target->id, target, GFP_KERNEL_ACCOUNT);
	if (err)
		goto unlock;
	first = !set->targets.kind;
	if (!set->targets.nr++) {
		set->targets.kind = args->kind;
		WRITE_ONCE(set->targets.scope, target_scope(args->kind));
	}
	target_note_overlap(target, cpus, task);
	gpmu_claim_grow(set, cpus, first);
	err = gpmu_admit(target, cpus, task, &args->refusal);
	if (err)
		target_withdraw(set, target);
unlock:
	mutex_unlock(&gpmu_lock);
	return err;
}

static int target_add_cpus(struct gpmu_target *target, struct gpmu_ioc_add *args,
			   const struct cpumask *cpus)
{
	int err;

	if (args->kind == GPMU_KIND_CGROUP) {
		struct cgroup *cgroup = cgroup_get_from_fd(args->object);

		if (IS_ERR(cgroup))
			return PTR_ERR(cgroup);
		target->cgroup = cgroup;
	}
	err = target_alloc_tallies(target, cpus, &args->refusal) ?:
		      target_enrol(target, args, cpus, NULL);
	if (err)
		return err;
	gpmu_lookup_add(target);
	gpmu_section_call(cpus, gpmu_lookup_relink, NULL);
	return 0;
}

static struct task_struct *target_find_task(pid_t nr)
{
	struct task_struct *task;

	rcu_read_lock();
	task = get_pid_task(nr ? find_vpid(nr) : task_pid(current), PIDTYPE_PID);
	rcu_read_unlock();
	return task;
}

static void target_kill_tallies(struct gpmu_target *target)
{
	if (target->set->targets.scope == GPMU_SCOPE_TASK)
		gpmu_task_detach(target);
	else
		gpmu_lookup_remove(target);
}

/* Have the CPUs drop the tallies that are dead. One half-way offline would miss the call. */
static void target_unlink_dead(struct gpmu_set *set)
{
	cpus_read_lock();
	gpmu_sync(set, false);
	cpus_read_unlock();
}

static void target_retire(struct gpmu_target *target)
{
	target_kill_tallies(target);
	target_unlink_dead(target->set);
	mutex_lock(&gpmu_lock);
	target_withdraw(target->set, target);
	mutex_unlock(&gpmu_lock);
}

static int target_add_task(struct gpmu_target *target, struct gpmu_ioc_add *args)
{
	struct task_struct *task = target_find_task(args->object);
	struct gpmu_set *set = target->set;
	int err;

	if (!task)
		return -ESRCH;
	/* A switch cannot lease a counter, so every CPU needs its own beforehand. */
	err = target_enrol(target, args, cpu_possible_mask, task);
	if (!err) {
		err = gpmu_task_attach(target, task, args);
		if (err)
			target_retire(target);
	}
	put_task_struct(task);
	if (!err && set->targets.nr == 1 && args->kind == GPMU_KIND_THREAD && !args->flags)
		set->targets.only =
			list_first_entry_or_null(&target->tallies, struct gpmu_tally, member);
	else if (!err)
		set->targets.only = NULL;
	return err;
}

int gpmu_target_add(struct gpmu_set *set, struct gpmu_ioc_add *args, const struct cpumask *cpus)
{
	enum gpmu_scope scope = target_scope(args->kind);
	bool trusted = gpmu_privileged();
	struct gpmu_target *target;
	int err;

	lockdep_assert_held(&set->mutex);
	if (set->targets.nr && scope != set->targets.scope)
		return -EINVAL;
	if (scope != GPMU_SCOPE_TASK && !trusted)
		return gpmu_refuse(&args->refusal, GPMU_REASON_PRIVILEGE, -EACCES);
	if (xa_load(&set->targets.by_id, args->target))
		return -EEXIST;
	if (scope != GPMU_SCOPE_CPU && !set->targets.probing) {
		err = gpmu_tracepoints_get();
		if (err)
			return err;
		set->targets.probing = true;
	}

	target = target_alloc(set, args);
	if (IS_ERR(target))
		return PTR_ERR(target);
	target->trusted = trusted;
	gpmu_page_outdate(set);
	err = scope == GPMU_SCOPE_TASK ? target_add_task(target, args) :
					 target_add_cpus(target, args, cpus);
	if (err)
		target_free(target);
	return err;
}

int gpmu_target_remove(struct gpmu_set *set, unsigned long id)
{
	struct gpmu_target *target = xa_load(&set->targets.by_id, id);

	lockdep_assert_held(&set->mutex);
	if (!target)
		return -ENOENT;
	target_retire(target);
	target_free(target);
	return 0;
}

/* For a set that is closing: one round of cross calls serves all its targets. */
void gpmu_target_remove_all(struct gpmu_set *set)
{
	struct gpmu_target *target;
	unsigned long id;

	xa_for_each(&set->targets.by_id, id, target)
		target_kill_tallies(target);
	target_unlink_dead(set);
	gpmu_claim_leave(set);
	xa_for_each(&set->targets.by_id, id, target)
		target_free(target);
	xa_destroy(&set->targets.by_id);
	if (set->targets.probing)
		gpmu_tracepoints_put();
}

void gpmu_targets_init(struct gpmu_targets *targets)
{
	xa_init_flags(&targets->by_id, XA_FLAGS_ACCOUNT);
	targets->shallowest = INT_MAX;
}
