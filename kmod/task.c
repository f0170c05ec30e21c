// SPDX-License-Identifier: GPL-2.0-only
/*
 * Following tasks. A tally is keyed by its task_struct, since an exec from a thread swaps ids, and
 * needs no reference to it: the exit probe unhooks it.
 *
 * The probes cannot take a set's mutex. They pass the tallies that are born and have died through
 * two lock-free lists, and whoever holds the mutex next files them.
 */
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "access.h"
#include "task.h"
#include "watch.h"

#define REAP_BATCH 64 /* dead tallies that may wait for a reader */
#define MAX_PASSES 100 /* over a process that creates threads faster than we can follow them */

static struct gpmu_tally *tally_of(struct gpmu_hook *hook)
{
	return container_of(hook, struct gpmu_tally, hook);
}

bool gpmu_task_followed(const struct task_struct *task, const struct gpmu_set *set)
{
	bool followed = false;

	rcu_read_lock();
	gpmu_for_each_hook(hook, task)
		followed |= tally_of(hook)->set == set;
	rcu_read_unlock();
	return followed;
}

static int hook_locked(struct gpmu_tally *tally, struct gpmu_ioc_refusal *refusal)
{
	struct gpmu_set *set = tally->set;
	u32 nr_events = set->nr_events, nr_rotating = set->nr_groups - set->nr_pinned;
	int err;

	if (tally->target->closing)
		return -ESRCH;
	gpmu_for_each_hook(hook, tally->hook.subject) {
		if (tally_of(hook)->set == set)
			return -EEXIST;
		nr_events += tally_of(hook)->set->nr_events;
	}
	/* This bounds the time that one switch can take. */
	if (nr_events > GPMU_MAX_TASK_EVENTS)
		return gpmu_refuse_limit(refusal, GPMU_REASON_MAX_TASK_EVENTS,
					 GPMU_MAX_TASK_EVENTS);
	err = gpmu_user_charge_task(set->user, set->tally_size, refusal);
	if (err)
		return err;

	/* Tasks too short for a second turn must not all count the same events. */
	if (nr_rotating)
		tally->turn.cursor = set->nr_births++ % nr_rotating;
	tally->turn.stamp = sched_clock();
	set->nr_tasks++;
	llist_add(&tally->born, &set->born);
	hlist_add_head_rcu(&tally->hook.node, gpmu_hook_bucket(tally->hook.subject));
	return 0;
}

static struct gpmu_tally *follow(struct gpmu_target *target, struct task_struct *task,
				 enum gpmu_tally_state state, gfp_t gfp,
				 struct gpmu_ioc_refusal *refusal)
{
	struct gpmu_tally *tally = gpmu_tally_alloc(target, -1, gfp);
	unsigned long flags;
	int err;

	if (!tally)
		return ERR_PTR(-ENOMEM);
	tally->hook.subject = task;
	tally->state = state;
	raw_spin_lock_irqsave(&gpmu_hooks_lock, flags);
	err = hook_locked(tally, refusal);
	raw_spin_unlock_irqrestore(&gpmu_hooks_lock, flags);
	if (err) {
		kfree(tally);
		return ERR_PTR(err);
	}
	return tally;
}

/* Returns false if it was dead already. */
static bool kill_locked(struct gpmu_tally *tally)
{
	if (tally->state == GPMU_TALLY_DEAD)
		return false;
	WRITE_ONCE(tally->state, GPMU_TALLY_DEAD);
	hlist_del_rcu(&tally->hook.node);
	tally->set->nr_tasks--;
	gpmu_user_uncharge_task(tally->set->user);
	return true;
}

/* Hand a tally that is on no CPU to the reaper. */
static void bury(struct gpmu_tally *tally)
{
	struct gpmu_set *set = tally->set;
	unsigned long flags;

	raw_spin_lock_irqsave(&gpmu_hooks_lock, flags);
	if (kill_locked(tally)) {
		llist_add(&tally->died, &set->died);
		if (++set->nr_deaths % REAP_BATCH == 0 || atomic_read(&set->raised))
			queue_work(gpmu_wq, &set->reap);
	}
	raw_spin_unlock_irqrestore(&gpmu_hooks_lock, flags);
}

static void change_state(struct gpmu_tally *tally, enum gpmu_tally_state from,
			 enum gpmu_tally_state to)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&gpmu_hooks_lock, flags);
	if (tally->state == from)
		WRITE_ONCE(tally->state, to);
	raw_spin_unlock_irqrestore(&gpmu_hooks_lock, flags);
}

void gpmu_task_collect(struct gpmu_set *set)
{
	/* In this order, so that each that has died is also among those born. */
	struct llist_node *died = llist_del_all(&set->died);
	struct llist_node *born = llist_del_all(&set->born);
	struct gpmu_tally *tally, *next;

	llist_for_each_entry(tally, born, born)
		list_add_tail(&tally->member, &tally->target->tallies);
	llist_for_each_entry_safe(tally, next, died, died) {
		gpmu_window_clear_all(tally);
		gpmu_row_add_tally(tally->target->ended, tally);
		gpmu_tally_free(tally);
		cond_resched();
	}
}

void gpmu_task_reap_work(struct work_struct *work)
{
	struct gpmu_set *set = container_of(work, struct gpmu_set, reap);

	/* The owner can hold the mutex for ever. If it has it, a read or a later death will reap. */
	if (mutex_trylock(&set->mutex)) {
		gpmu_task_collect(set);
		mutex_unlock(&set->mutex);
	}
}

/* The right to a task is checked with the tally in place, so that no exec can slip in between. */
static int attach_thread(struct gpmu_target *target, struct task_struct *task,
			 struct gpmu_ioc_add *args)
{
	struct gpmu_tally *tally;

	tally = follow(target, task, GPMU_TALLY_UNCHECKED, GFP_KERNEL, &args->refusal);
	if (IS_ERR(tally))
		return PTR_ERR(tally);

	/* Pairs with gpmu_task_exit(): it finds the tally, or we find the flag. */
	smp_mb();
	if (READ_ONCE(task->flags) & PF_EXITING) {
		bury(tally);
		return -ESRCH;
	}
	if (!target->trusted && !gpmu_may_trace(task)) {
		if (READ_ONCE(task->flags) & PF_EXITING)
			return -ESRCH;
		return gpmu_refuse(&args->refusal, GPMU_REASON_PTRACE, -EACCES);
	}
	change_state(tally, GPMU_TALLY_UNCHECKED,
		     args->flags & GPMU_ADD_ON_EXEC ? GPMU_TALLY_BEFORE_EXEC : GPMU_TALLY_LIVE);

	/* Pairs with the barrier in __schedule(): a switch sees the tally, or we see its CPU. */
	smp_mb();
	cpumask_set_cpu(task_cpu(task), target->set->scratch);
	return 0;
}

/* Attach the threads that are not followed yet, and return how many there were. */
static int attach_pass(struct gpmu_target *target, struct task_struct *process,
		       struct gpmu_ioc_add *args)
{
	u32 room = get_nr_threads(process) + 1, nr = 0;
	struct task_struct **threads, *thread;
	int err = 0;

	threads = kvmalloc_array(room, sizeof(*threads), GFP_KERNEL_ACCOUNT);
	if (!threads)
		return -ENOMEM;
	rcu_read_lock();
	for_each_thread(process, thread) {
		if (nr < room && !(READ_ONCE(thread->flags) & PF_EXITING) &&
		    !gpmu_task_followed(thread, target->set))
			threads[nr++] = get_task_struct(thread);
	}
	rcu_read_unlock();

	for (u32 i = 0; i < nr; i++) {
		if (!err)
			err = attach_thread(target, threads[i], args);
		/* It has ended meanwhile, or the thread that created it has passed its tally on. */
		if (err == -ESRCH || err == -EEXIST)
			err = 0;
		put_task_struct(threads[i]);
		cond_resched();
	}
	kvfree(threads);
	return err ?: nr;
}

static int attach_process(struct gpmu_target *target, struct task_struct *process,
			  struct gpmu_ioc_add *args)
{
	int nr;

	if (gpmu_task_followed(process, target->set))
		return -EEXIST;
	nr = attach_pass(target, process, args);
	if (!nr)
		return -ESRCH;
	/* A thread that was not followed yet may have created another. */
	for (u32 pass = 1; nr > 0 && target->follow & GPMU_ADD_NEW_THREADS; pass++) {
		if (pass == MAX_PASSES) {
			atomic_or(GPMU_ROW_MISSED, &target->flags);
			break;
		}
		nr = attach_pass(target, process, args);
	}
	return min(nr, 0);
}

/* After a failure the target may hold some tasks, and has to be detached. */
int gpmu_task_attach(struct gpmu_target *target, struct task_struct *task,
		     struct gpmu_ioc_add *args)
{
	struct gpmu_set *set = target->set;
	int err;

	cpumask_clear(set->scratch);
	if (args->kind == GPMU_KIND_THREAD)
		err = attach_thread(target, task, args);
	else
		err = attach_process(target, task, args);
	if (err)
		return err;
	gpmu_cpu_call(set->scratch, gpmu_hooks_relink, NULL);
	gpmu_task_collect(set);
	return 0;
}

/* Its tallies leave their CPUs at the next gpmu_set_sync(). */
void gpmu_task_detach(struct gpmu_target *target)
{
	struct gpmu_tally *tally;

	raw_spin_lock_irq(&gpmu_hooks_lock);
	target->closing = true;
	raw_spin_unlock_irq(&gpmu_hooks_lock);

	gpmu_task_collect(target->set);
	list_for_each_entry(tally, &target->tallies, member) {
		raw_spin_lock_irq(&gpmu_hooks_lock);
		kill_locked(tally);
		raw_spin_unlock_irq(&gpmu_hooks_lock);
		cond_resched();
	}
}

/* A probe cannot sleep, so a child that finds no memory is missed, and its row says so. */
void gpmu_task_fork(struct task_struct *child, bool thread)
{
	u32 wanted = thread ? GPMU_ADD_NEW_THREADS : GPMU_ADD_NEW_PROCESSES;
	struct gpmu_ioc_refusal ignored;

	rcu_read_lock();
	gpmu_for_each_hook(hook, current) {
		enum gpmu_tally_state state = READ_ONCE(tally_of(hook)->state);
		struct gpmu_target *target = tally_of(hook)->target;
		int err;

		if (!(target->follow & wanted) ||
		    (state != GPMU_TALLY_LIVE && state != GPMU_TALLY_BEFORE_EXEC))
			continue;
		err = PTR_ERR_OR_ZERO(follow(target, child, state, GFP_NOWAIT, &ignored));
		if (err && err != -EEXIST)
			atomic_or(GPMU_ROW_MISSED, &target->flags);
	}
	rcu_read_unlock();
}

static void end_here(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	if (tally->cpu >= 0)
		gpmu_tally_leave(cpu, tally);
	if (tally->page)
		gpmu_page_withdraw(tally->page);
	bury(tally);
}

static void exec_here(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	change_state(tally, GPMU_TALLY_BEFORE_EXEC, GPMU_TALLY_LIVE);
	if (tally->cpu >= 0 && !tally->on)
		gpmu_tally_update(cpu, tally);
}

static void privileged_exec_here(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	if (tally->target->trusted) {
		exec_here(cpu, tally);
		return;
	}
	atomic_or(GPMU_ROW_PRIVILEGED_EXEC, &tally->target->flags);
	end_here(cpu, tally);
}

static void with_own_tallies(void (*func)(struct gpmu_cpu *cpu, struct gpmu_tally *tally))
{
	struct gpmu_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&gpmu_cpus);
	if (gpmu_hook_first(current)) {
		gpmu_cpu_begin(cpu);
		gpmu_for_each_hook(hook, current)
			func(cpu, tally_of(hook));
		gpmu_cpu_end(cpu);
	}
	local_irq_restore(flags);
}

void gpmu_task_exec(bool privileged)
{
	with_own_tallies(privileged ? privileged_exec_here : exec_here);
}

void gpmu_task_exit(void)
{
	/* Pairs with attach_thread(). PF_EXITING is set by now. */
	smp_mb();
	with_own_tallies(end_here);
}
