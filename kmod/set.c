// SPDX-License-Identifier: GPL-2.0-only
/* A set's life: creating it, starting and stopping it, and closing it. */
#include <linux/net.h>
#include <linux/pid_namespace.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "access.h"
#include "netlink.h"
#include "owner.h"
#include "task.h"
#include "watch.h"

static void free_set(struct rcu_head *rcu)
{
	struct gpmu_set *set = container_of(rcu, struct gpmu_set, rcu);

	if (set->page)
		put_page(virt_to_page(set->page));
	free_cpumask_var(set->scratch);
	free_cpumask_var(set->used);
	free_cpumask_var(set->reach);
	gpmu_user_put(set->user);
	kvfree(set->specs);
	kvfree(set);
}

static void *carve(void **from, size_t size)
{
	*from += size;
	return *from - size;
}

/* One allocation holds the set and its arrays, in falling order of alignment. */
static struct gpmu_set *alloc_set(u32 nr)
{
	size_t needs = nr * sizeof(struct gpmu_need), events = nr * sizeof(struct gpmu_event);
	size_t row = GPMU_ROW_SIZE(nr), groups = nr * sizeof(struct gpmu_group);
	size_t size = sizeof(struct gpmu_set) + needs + events + 2 * row + groups;
	struct gpmu_set *set = kvzalloc(size, GFP_KERNEL_ACCOUNT);
	void *rest;

	if (!set)
		return NULL;
	rest = set + 1;
	set->needs = carve(&rest, needs);
	set->events = carve(&rest, events);
	set->row = carve(&rest, row);
	set->sum = carve(&rest, row);
	set->groups = carve(&rest, groups);
	set->nr_events = nr;
	set->row_size = row;
	set->size = size + nr * sizeof(struct gpmu_ioc_event) + PAGE_SIZE;

	mutex_init(&set->mutex);
	xa_init_flags(&set->targets, XA_FLAGS_ACCOUNT);
	INIT_WORK(&set->reap, gpmu_task_reap_work);
	INIT_DELAYED_WORK(&set->windows, gpmu_window_work);
	set->creator = get_pid(task_tgid(current));
	set->pid_ns = get_pid_ns(task_active_pid_ns(current));
	get_task_comm(set->comm, current);
	return set;
}

/* Give back what users can notice at once, and the memory once no probe can be looking at it. */
static void release_set(struct gpmu_set *set)
{
	if (set->socket)
		sockfd_put(set->socket);
	if (set->user)
		gpmu_user_uncharge_set(set->user, set->size);
	put_pid_ns(set->pid_ns);
	put_pid(set->creator);
	call_rcu(&set->rcu, free_set);
}

static int prepare(struct gpmu_set *set, struct gpmu_ioc_create *args)
{
	struct gpmu_ioc_refusal *refusal = &args->refusal;
	struct gpmu_user *user;
	int err;

	if (!zalloc_cpumask_var(&set->reach, GFP_KERNEL_ACCOUNT) ||
	    !zalloc_cpumask_var(&set->used, GFP_KERNEL_ACCOUNT) ||
	    !zalloc_cpumask_var(&set->scratch, GFP_KERNEL_ACCOUNT))
		return -ENOMEM;
	user = gpmu_user_charge_set(set->size, refusal);
	if (IS_ERR(user))
		return PTR_ERR(user);
	set->user = user;

	err = gpmu_events_check(set, refusal);
	if (!err && args->flags & GPMU_CREATE_ALERT_FD)
		err = gpmu_netlink_adopt(set, args->alert_fd);
	if (err)
		return err;
	for (u32 i = 0; i < set->nr_events && !set->kernel_addresses; i++) {
		if (set->specs[i].trigger && set->specs[i].flags & GPMU_EVENT_KERNEL)
			set->kernel_addresses = !security_locked_down(LOCKDOWN_PERF);
	}

	err = gpmu_owner_find_tier(refusal) ?: gpmu_events_prepare(set, refusal);
	set->tally_size = gpmu_tally_size(set);
	return err;
}

/* Takes over @specs, whether it succeeds or not. */
struct gpmu_set *gpmu_set_create(struct gpmu_ioc_create *args, struct gpmu_ioc_event *specs)
{
	struct gpmu_set *set = alloc_set(args->nr_events);
	int err;

	if (!set) {
		kvfree(specs);
		return ERR_PTR(-ENOMEM);
	}
	set->specs = specs;
	set->yields = args->flags & GPMU_CREATE_YIELD;
	err = prepare(set, args) ?: gpmu_owner_join(set, &args->refusal);
	if (err)
		goto release;
	err = set->nr_watches ? gpmu_alert_attach(set) : 0;
	if (!err)
		return set;

	gpmu_owner_leave(set);
release:
	release_set(set);
	return ERR_PTR(err);
}

void gpmu_set_destroy(struct gpmu_set *set)
{
	cancel_delayed_work_sync(&set->windows);
	mutex_lock(&set->mutex);
	gpmu_target_remove_all(set);
	mutex_unlock(&set->mutex);
	cancel_work_sync(&set->reap);
	if (set->nr_watches)
		gpmu_alert_detach(set);
	release_set(set);
}

/* The short way, for a thread that counts itself alone. Returns false if that is not the caller. */
__always_inline bool gpmu_set_sync_self(struct gpmu_set *set, bool reading)
{
	struct gpmu_tally *tally = set->only;
	struct gpmu_cpu *cpu;

	if (!tally)
		return false;
	local_irq_disable();
	cpu = this_cpu_ptr(&gpmu_cpus);
	if (unlikely(READ_ONCE(tally->cpu) != cpu->id)) {
		local_irq_enable();
		return false;
	}
	gpmu_cpu_begin(cpu);
	gpmu_tally_update(cpu, tally);
	if (reading && unlikely(READ_ONCE(set->page)))
		gpmu_page_reopen(tally);
	gpmu_cpu_end(cpu);
	local_irq_enable();
	return true;
}

static void update_tallies(struct gpmu_cpu *cpu, void *arg)
{
	struct gpmu_set *set = arg;
	struct gpmu_tally *tally;
	struct hlist_node *next;

	hlist_for_each_entry_safe(tally, next, &cpu->linked[set->scope], link) {
		if (tally->set == set)
			gpmu_tally_update(cpu, tally);
	}
}

static void verify_and_update(struct gpmu_cpu *cpu, void *set)
{
	gpmu_cpu_verify(cpu, cpu->bank.programmed);
	update_tallies(cpu, set);
}

static void add_cpus_of_tasks(struct gpmu_set *set, struct cpumask *cpus)
{
	struct gpmu_target *target;
	struct gpmu_tally *tally;
	unsigned long id;

	/* Pairs with gpmu_tally_enter(), for a change of set->running or of a tally's state. */
	smp_mb();
	gpmu_task_collect(set);
	xa_for_each(&set->targets, id, target) {
		list_for_each_entry(tally, &target->tallies, member) {
			/* Pairs with gpmu_tally_leave(). */
			int cpu = smp_load_acquire(&tally->cpu);

			if (cpu >= 0)
				__cpumask_set_cpu(cpu, cpus);
		}
	}
}

/* Have every linked tally brought up to date, with at most one call to each CPU. */
void gpmu_set_sync(struct gpmu_set *set, bool verify)
{
	const struct cpumask *cpus = set->reach;

	lockdep_assert_held(&set->mutex);
	if (set->scope == GPMU_SCOPE_TASK) {
		if (verify)
			cpumask_copy(set->scratch, set->used);
		else
			cpumask_clear(set->scratch);
		add_cpus_of_tasks(set, set->scratch);
		cpus = set->scratch;
	}
	gpmu_cpu_call(cpus, verify ? verify_and_update : update_tallies, set);
}

void gpmu_set_run(struct gpmu_set *set, bool running)
{
	if (set->running == running)
		return;
	if (running && set->nr_watches) {
		set->epoch = set->epoch ?: ktime_get_ns();
		gpmu_window_start(set);
		/* A CPU that sees the set run must see the epoch. */
		smp_wmb();
	}
	WRITE_ONCE(set->running, running);
	if (!gpmu_set_sync_self(set, false))
		gpmu_set_sync(set, false);
}
