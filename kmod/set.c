// SPDX-License-Identifier: GPL-2.0-only
/* A set's life: creating it, starting and stopping it, and closing it. */
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "access.h"
#include "set.h"
#include "sync.h"

static void set_free(struct rcu_head *rcu)
{
	struct gpmu_set *set = container_of(rcu, struct gpmu_set, rcu);

	gpmu_page_free(&set->mapping);
	gpmu_claim_free(&set->claim);
	free_cpumask_var(set->debtors);
	free_cpumask_var(set->sync_cpus);
	gpmu_user_put(set->user);
	kvfree(set->events.specs);
	kvfree(set);
}

static void *set_carve(void **from, size_t size)
{
	*from += size;
	return *from - size;
}

/* One allocation holds the set and its arrays, in falling order of alignment. */
static struct gpmu_set *set_alloc(u32 nr)
{
	size_t needs = nr * sizeof(struct gpmu_need), accounts = nr * sizeof(struct gpmu_account);
	size_t doubts = nr * sizeof(struct gpmu_doubt), groups = nr * sizeof(struct gpmu_group);
	size_t row = GPMU_ROW_SIZE(nr);
	size_t size = sizeof(struct gpmu_set) + needs + accounts + 3 * row + doubts + groups;
	struct gpmu_set *set = kvzalloc(size, GFP_KERNEL_ACCOUNT);
	void *rest;

	if (!set)
		return NULL;
	rest = set + 1;
	set->events.needs = set_carve(&rest, needs);
	set->alerts.accounts = set_carve(&rest, accounts);
	set->rows.one = set_carve(&rest, row);
	set->rows.sum = set_carve(&rest, row);
	set->shortcut.rest = set_carve(&rest, row);
	set->events.doubts = set_carve(&rest, doubts);
	set->events.groups = set_carve(&rest, groups);
	set->events.nr = nr;
	set->rows.size = row;
	set->size = size + nr * sizeof(struct gpmu_ioc_event) + PAGE_SIZE;

	mutex_init(&set->mutex);
	gpmu_targets_init(&set->targets);
	gpmu_tasks_init(&set->tasks);
	gpmu_sweep_init(set);
	set->privileged = gpmu_privileged();
	set->creator = get_pid(task_tgid(current));
	set->pid_ns = get_pid_ns(task_active_pid_ns(current));
	get_task_comm(set->comm, current);
	return set;
}

/* Give back at once what users can notice, and the memory once no CPU can be looking at it. */
static void set_release(struct gpmu_set *set)
{
	gpmu_notify_release(&set->alerts.owner);
	if (set->user)
		gpmu_user_uncharge_set(set->user, set->size);
	put_pid_ns(set->pid_ns);
	put_pid(set->creator);
	call_rcu(&set->rcu, set_free);
}

static int set_prepare(struct gpmu_set *set, struct gpmu_ioc_create *args)
{
	struct gpmu_ioc_refusal *refusal = &args->refusal;
	struct gpmu_user *user;
	int err;

	if (gpmu_claim_alloc(&set->claim) ||
	    !zalloc_cpumask_var(&set->debtors, GFP_KERNEL_ACCOUNT) ||
	    !zalloc_cpumask_var(&set->sync_cpus, GFP_KERNEL_ACCOUNT))
		return -ENOMEM;
	user = gpmu_user_charge_set(set->size, refusal);
	if (IS_ERR(user))
		return PTR_ERR(user);
	set->user = user;

	err = gpmu_events_check(&set->events, refusal);
	if (!err && args->flags & GPMU_CREATE_ALERT_FD)
		err = gpmu_notify_adopt(&set->alerts.owner, args->alert_fd);
	if (err)
		return err;
	set->tally_size = gpmu_tally_size(&set->events);
	return gpmu_claim_find_tier(refusal) ?: gpmu_events_prepare(&set->events, refusal);
}

/* Takes over @specs, whether it succeeds or not. */
struct gpmu_set *gpmu_set_create(struct gpmu_ioc_create *args, struct gpmu_ioc_event *specs)
{
	struct gpmu_set *set = set_alloc(args->nr_events);
	int err;

	if (!set) {
		kvfree(specs);
		return ERR_PTR(-ENOMEM);
	}
	set->events.specs = specs;
	err = set_prepare(set, args) ?: gpmu_claim_join(set, &args->refusal);
	if (err)
		goto release;
	err = set->events.nr_thresholds ? gpmu_alert_attach(set) : 0;
	if (!err)
		return set;

	gpmu_claim_leave(set);
release:
	set_release(set);
	return ERR_PTR(err);
}

void gpmu_set_destroy(struct gpmu_set *set)
{
	mutex_lock(&set->mutex);
	gpmu_target_remove_all(set);
	mutex_unlock(&set->mutex);
	gpmu_sweep_exit(set);
	gpmu_tasks_exit(&set->tasks);
	if (set->events.nr_thresholds)
		gpmu_alert_detach(set);
	set_release(set);
}

void gpmu_set_run(struct gpmu_set *set, bool running)
{
	lockdep_assert_held(&set->mutex);
	if (set->running == running)
		return;
	if (running && set->events.nr_thresholds) {
		gpmu_sweep_start(set);
		/* Pairs with gpmu_threshold_resume(): a CPU that sees the set run sees its epoch. */
		smp_wmb();
	}
	WRITE_ONCE(set->running, running);
	if (!set->targets.only || !gpmu_sync_self(set->targets.only, false))
		gpmu_sync(set, false);
}
