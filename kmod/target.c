// SPDX-License-Identifier: GPL-2.0-only
/* Adding targets to a set and removing them. */
#include <linux/cgroup.h>
#include <linux/cpu.h>
#include <linux/pid.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "access.h"
#include "cpu.h"
#include "owner.h"
#include "probes.h"
#include "task.h"

static enum gpmu_scope scope_of(enum gpmu_ioc_kind kind)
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

static struct gpmu_target *alloc_target(struct gpmu_set *set, struct gpmu_ioc_add *args)
{
	bool task = scope_of(args->kind) == GPMU_SCOPE_TASK;
	struct gpmu_target *target;
	size_t size = task ? sizeof(*target) + set->row_size :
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
	target->ended = task ? (struct gpmu_ioc_row *)(target + 1) : NULL;
	INIT_LIST_HEAD(&target->tallies);
	return target;
}

/* None of its tallies may be on a CPU, or able to get there. */
static void free_target(struct gpmu_target *target)
{
	struct gpmu_tally *tally, *next;

	list_for_each_entry_safe(tally, next, &target->tallies, member) {
		gpmu_tally_free(tally);
		cond_resched();
	}
	if (target->cgroup)
		cgroup_put(target->cgroup);
	gpmu_user_uncharge(target->set->user, target->size);
	kfree_rcu(target, rcu);
}

static int alloc_tallies(struct gpmu_target *target, const struct cpumask *cpus,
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

static void update_reach(struct gpmu_set *set)
{
	struct gpmu_target *target;
	struct gpmu_tally *tally;
	unsigned long id;

	if (set->nr_targets && set->scope == GPMU_SCOPE_TASK)
		return;
	cpumask_clear(set->reach);
	xa_for_each(&set->targets, id, target) {
		list_for_each_entry(tally, &target->tallies, member)
			cpumask_set_cpu(tally->home, set->reach);
		if (cpumask_equal(set->reach, cpu_possible_mask))
			break;
	}
}

static void withdraw(struct gpmu_set *set, struct gpmu_target *target)
{
	lockdep_assert_held(&gpmu_lock);
	xa_erase(&set->targets, target->id);
	set->nr_targets--;
	update_reach(set);
	gpmu_owner_update();
}

/* Enter the target in its set, provided that its CPUs have counters for it. */
static int enrol(struct gpmu_target *target, struct gpmu_ioc_add *args, const struct cpumask *cpus,
		 const struct task_struct *task)
{
	struct gpmu_set *set = target->set;
	int err;

	mutex_lock(&gpmu_lock);
	err = xa_insert(&set->targets, target->id, target, GFP_KERNEL_ACCOUNT);
	if (err)
		goto unlock;
	if (!set->nr_targets++) {
		set->kind = args->kind;
		WRITE_ONCE(set->scope, scope_of(args->kind));
	}
	if (!cpumask_subset(cpus, set->reach) || (set->nr_watches && !task)) {
		cpumask_or(set->reach, set->reach, cpus);
		gpmu_owner_update();
	}
	err = gpmu_room_check(set, cpus, task, &args->refusal);
	if (err)
		withdraw(set, target);
unlock:
	mutex_unlock(&gpmu_lock);
	return err;
}

static int add_cpus(struct gpmu_target *target, struct gpmu_ioc_add *args,
		    const struct cpumask *cpus)
{
	int err;

	if (args->kind == GPMU_KIND_CGROUP) {
		struct cgroup *cgroup = cgroup_get_from_fd(args->object);

		if (IS_ERR(cgroup))
			return PTR_ERR(cgroup);
		target->cgroup = cgroup;
	}
	err = alloc_tallies(target, cpus, &args->refusal) ?: enrol(target, args, cpus, NULL);
	if (err)
		return err;
	gpmu_hook_target(target);
	gpmu_cpu_call(cpus, gpmu_hooks_relink, NULL);
	return 0;
}

static struct task_struct *find_task(pid_t nr)
{
	struct task_struct *task;

	rcu_read_lock();
	task = get_pid_task(nr ? find_vpid(nr) : task_pid(current), PIDTYPE_PID);
	rcu_read_unlock();
	return task;
}

static void unhook(struct gpmu_target *target)
{
	if (target->set->scope == GPMU_SCOPE_TASK)
		gpmu_task_detach(target);
	else
		gpmu_unhook_target(target);
}

/* Have the CPUs drop the tallies that were unhooked. One half-way offline would miss the call. */
static void unlink_dead(struct gpmu_set *set)
{
	cpus_read_lock();
	gpmu_set_sync(set, false);
	cpus_read_unlock();
}

static void retire(struct gpmu_target *target)
{
	unhook(target);
	unlink_dead(target->set);
	mutex_lock(&gpmu_lock);
	withdraw(target->set, target);
	mutex_unlock(&gpmu_lock);
}

static int add_task(struct gpmu_target *target, struct gpmu_ioc_add *args)
{
	struct task_struct *task = find_task(args->object);
	struct gpmu_set *set = target->set;
	int err;

	if (!task)
		return -ESRCH;
	/* A switch cannot lease a counter, so every CPU needs its own beforehand. */
	err = enrol(target, args, cpu_possible_mask, task);
	if (!err) {
		err = gpmu_task_attach(target, task, args);
		if (err)
			retire(target);
	}
	put_task_struct(task);
	if (!err && set->nr_targets == 1 && args->kind == GPMU_KIND_THREAD && !args->flags)
		set->only = list_first_entry_or_null(&target->tallies, struct gpmu_tally, member);
	else if (!err)
		set->only = NULL;
	return err;
}

int gpmu_target_add(struct gpmu_set *set, struct gpmu_ioc_add *args, const struct cpumask *cpus)
{
	enum gpmu_scope scope = scope_of(args->kind);
	bool trusted = gpmu_privileged();
	struct gpmu_target *target;
	int err;

	if (set->nr_targets && scope != set->scope)
		return -EINVAL;
	if (scope != GPMU_SCOPE_TASK && !trusted)
		return gpmu_refuse(&args->refusal, GPMU_REASON_PRIVILEGE, -EACCES);
	if (xa_load(&set->targets, args->target))
		return -EEXIST;
	if (scope != GPMU_SCOPE_CPU && !set->probing) {
		err = gpmu_probes_get();
		if (err)
			return err;
		set->probing = true;
	}

	target = alloc_target(set, args);
	if (IS_ERR(target))
		return PTR_ERR(target);
	target->trusted = trusted;
	err = scope == GPMU_SCOPE_TASK ? add_task(target, args) : add_cpus(target, args, cpus);
	if (err)
		free_target(target);
	return err;
}

int gpmu_target_remove(struct gpmu_set *set, unsigned long id)
{
	struct gpmu_target *target = xa_load(&set->targets, id);

	if (!target)
		return -ENOENT;
	retire(target);
	free_target(target);
	return 0;
}

/* For a set that is closing: one round of cross calls serves all its targets. */
void gpmu_target_remove_all(struct gpmu_set *set)
{
	struct gpmu_target *target;
	unsigned long id;

	xa_for_each(&set->targets, id, target)
		unhook(target);
	unlink_dead(set);
	gpmu_owner_leave(set);
	xa_for_each(&set->targets, id, target)
		free_target(target);
	xa_destroy(&set->targets);
	if (set->probing)
		gpmu_probes_put();
}
