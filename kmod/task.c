// SPDX-License-Identifier: GPL-2.0-only
/*
 * Following tasks. A tally is keyed by its task_struct, since an exec from a thread swaps ids, and
 * needs no reference to it: the exit probe takes it out of the table.
 *
 * The probes cannot take a set's mutex. They pass the tallies that are born and have died through
 * two lock-free lists, and whoever holds the mutex next files them.
 */
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "access.h"
#include "lookup.h"
#include "ptrace.h"
#include "refusal.h"
#include "section.h"
#include "settle.h"
#include "task.h"

#define TASK_REAP_BATCH 64 /* dead tallies that may wait for a reader */
#define TASK_MAX_PASSES 100 /* over a process that creates threads faster than we can follow them */

static int task_list_locked(struct gpmu_tally *tally, struct gpmu_ioc_refusal *refusal)
{
	struct gpmu_set *set = tally->set;
	u32 nr_events = set->events.nr, nr_rotating = gpmu_events_nr_rotating(&set->events);
	const struct gpmu_tally *other;
	int err;

	lockdep_assert_held(&gpmu_lookup_lock);
	if (tally->target->closing)
		return -ESRCH;
	gpmu_for_each_tally_of(other, tally->task) {
		if (other->set == set)
			return -EEXIST;
		if (other->set->user == set->user)
			nr_events += other->set->events.nr;
	}
	/* This bounds the time of a switch. It is for each user, so that none can keep root out. */
	if (nr_events > GPMU_MAX_TASK_EVENTS)
		return gpmu_refuse_limit(refusal, GPMU_REASON_MAX_TASK_EVENTS,
					 GPMU_MAX_TASK_EVENTS);
	err = gpmu_user_charge_task(set->user, set->tally_size, refusal);
	if (err)
		return err;

	/* Tasks too short for a second turn must not all count the same events. */
	if (nr_rotating)
		tally->turn.cursor = set->tasks.nr_births++ % nr_rotating;
	tally->turn.stamp = sched_clock();
	set->tasks.nr++;
	llist_add(&tally->born, &set->tasks.born);
	hash_add_rcu(gpmu_task_tallies, &tally->node, (unsigned long)tally->task);
	return 0;
}

static struct gpmu_tally *task_follow(struct gpmu_target *target, struct task_struct *task,
				      enum gpmu_tally_state state, gfp_t gfp,
				      struct gpmu_ioc_refusal *refusal)
{
	struct gpmu_tally *tally = gpmu_tally_alloc(target, -1, gfp);
	unsigned long flags;
	int err;

	if (!tally)
		return ERR_PTR(-ENOMEM);
	tally->task = task;
	tally->state = state;
	raw_spin_lock_irqsave(&gpmu_lookup_lock, flags);
	err = task_list_locked(tally, refusal);
	raw_spin_unlock_irqrestore(&gpmu_lookup_lock, flags);
	if (err) {
		kfree(tally);
		return ERR_PTR(err);
	}
	return tally;
}

/* Mark the tally dead, and take it out of the table. Returns false if it was dead already. */
static bool task_unlist_locked(struct gpmu_tally *tally)
{
	lockdep_assert_held(&gpmu_lookup_lock);
	if (tally->state == GPMU_TALLY_DEAD)
		return false;
	WRITE_ONCE(tally->state, GPMU_TALLY_DEAD);
	hash_del_rcu(&tally->node);
	tally->set->tasks.nr--;
	gpmu_user_uncharge_task(tally->set->user);
	return true;
}

/* For a tally that is on no CPU, and whose thread has ended. */
static void task_hand_to_reaper(struct gpmu_tally *tally)
{
	struct gpmu_set *set = tally->set;
	unsigned long flags;

	raw_spin_lock_irqsave(&gpmu_lookup_lock, flags);
	if (task_unlist_locked(tally)) {
		llist_add(&tally->died, &set->tasks.died);
		if (++set->tasks.nr_deaths % TASK_REAP_BATCH == 0 ||
		    atomic_read(&set->sweep.raised))
			queue_work(gpmu_wq, &set->tasks.reap);
	}
	raw_spin_unlock_irqrestore(&gpmu_lookup_lock, flags);
}

static void task_change_state(struct gpmu_tally *tally, enum gpmu_tally_state from,
			      enum gpmu_tally_state to)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&gpmu_lookup_lock, flags);
	if (tally->state == from)
		WRITE_ONCE(tally->state, to);
	raw_spin_unlock_irqrestore(&gpmu_lookup_lock, flags);
}

void gpmu_task_collect(struct gpmu_set *set)
{
	/* In this order, so that each that has died is also among those born. */
	struct llist_node *died = llist_del_all(&set->tasks.died);
	struct llist_node *born = llist_del_all(&set->tasks.born);
	struct gpmu_tally *tally, *next;

	lockdep_assert_held(&set->mutex);
	llist_for_each_entry(tally, born, born)
		list_add_tail(&tally->member, &tally->target->tallies);
	llist_for_each_entry_safe(tally, next, died, died) {
		gpmu_settle_all(tally);
		gpmu_row_disown(tally);
		gpmu_tally_free(tally);
		cond_resched();
	}
}

static void task_reap(struct work_struct *work)
{
	struct gpmu_set *set = container_of(work, struct gpmu_set, tasks.reap);

	/* The owner can hold the mutex for ever. If it has it, a read or a later death will reap. */
	if (mutex_trylock(&set->mutex)) {
		gpmu_task_collect(set);
		mutex_unlock(&set->mutex);
	}
}

/*
 * Follow one thread, and add to @cpus the CPU that has to be told. The right to the thread is checked
 * with the tally in place, so that no exec can slip in between.
 */
static int task_attach_thread(struct gpmu_target *target, struct task_struct *task,
			      struct gpmu_ioc_add *args, struct cpumask *cpus)
{
	struct gpmu_tally *tally;

	tally = task_follow(target, task, GPMU_TALLY_UNCHECKED, GFP_KERNEL, &args->refusal);
	if (IS_ERR(tally))
		return PTR_ERR(tally);

	/* Pairs with gpmu_task_exit(): it finds the tally, or we find the flag. */
	smp_mb();
	if (READ_ONCE(task->flags) & PF_EXITING) {
		task_hand_to_reaper(tally);
		return -ESRCH;
	}
	if (!target->trusted && !gpmu_may_trace(task)) {
		if (READ_ONCE(task->flags) & PF_EXITING)
			return -ESRCH;
		return gpmu_refuse(&args->refusal, GPMU_REASON_PTRACE, -EACCES);
	}
	task_change_state(tally, GPMU_TALLY_UNCHECKED,
			  args->flags & GPMU_ADD_ON_EXEC ? GPMU_TALLY_BEFORE_EXEC :
							   GPMU_TALLY_LIVE);

	/* Pairs with the barrier in __schedule(): a switch sees the tally, or we see its CPU. */
	smp_mb();
	cpumask_set_cpu(task_cpu(task), cpus);
	return 0;
}

/* Attach the threads that are not followed yet, and return how many there were. */
static int task_attach_pass(struct gpmu_target *target, struct task_struct *process,
			    struct gpmu_ioc_add *args, struct cpumask *cpus)
{
	u32 capacity = get_nr_threads(process) + 1, nr = 0;
	struct task_struct **threads, *thread;
	int err = 0;

	threads = kvmalloc_array(capacity, sizeof(*threads), GFP_KERNEL_ACCOUNT);
	if (!threads)
		return -ENOMEM;
	rcu_read_lock();
	for_each_thread(process, thread) {
		if (nr < capacity && !(READ_ONCE(thread->flags) & PF_EXITING) &&
		    !gpmu_lookup_tally(target->set, thread))
			threads[nr++] = get_task_struct(thread);
	}
	rcu_read_unlock();

	for (u32 i = 0; i < nr; i++) {
		if (!err)
			err = task_attach_thread(target, threads[i], args, cpus);
		/* It has ended meanwhile, or the thread that created it has passed its tally on. */
		if (err == -ESRCH || err == -EEXIST)
			err = 0;
		put_task_struct(threads[i]);
		cond_resched();
	}
	kvfree(threads);
	return err ?: nr;
}

static int task_attach_process(struct gpmu_target *target, struct task_struct *process,
			       struct gpmu_ioc_add *args, struct cpumask *cpus)
{
	int nr;

	if (gpmu_lookup_tally(target->set, process))
		return -EEXIST;
	nr = task_attach_pass(target, process, args, cpus);
	if (!nr)
		return -ESRCH;
	/* A thread that was not followed yet may have created another. */
	for (u32 pass = 1; nr > 0 && target->follow & GPMU_ADD_NEW_THREADS; pass++) {
		if (pass == TASK_MAX_PASSES) {
			atomic_or(GPMU_ROW_MISSED, &target->flags);
			break;
		}
		nr = task_attach_pass(target, process, args, cpus);
	}
	return min(nr, 0);
}

/* After a failure the target may hold some tasks, and has to be detached. */
int gpmu_task_attach(struct gpmu_target *target, struct task_struct *task,
		     struct gpmu_ioc_add *args)
{
	cpumask_var_t cpus;
	int err;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	if (args->kind == GPMU_KIND_THREAD)
		err = task_attach_thread(target, task, args, cpus);
	else
		err = task_attach_process(target, task, args, cpus);
	if (!err) {
		gpmu_section_call(cpus, gpmu_lookup_relink, NULL);
		gpmu_task_collect(target->set);
	}
	free_cpumask_var(cpus);
	return err;
}

/* The target's tallies leave their CPUs at the next gpmu_sync(). */
void gpmu_task_detach(struct gpmu_target *target)
{
	struct gpmu_tally *tally;

	raw_spin_lock_irq(&gpmu_lookup_lock);
	target->closing = true;
	raw_spin_unlock_irq(&gpmu_lookup_lock);

	gpmu_task_collect(target->set);
	list_for_each_entry(tally, &target->tallies, member) {
		raw_spin_lock_irq(&gpmu_lookup_lock);
		task_unlist_locked(tally);
		raw_spin_unlock_irq(&gpmu_lookup_lock);
		cond_resched();
	}
}

/* A probe cannot sleep, so a child that finds no memory is missed, and its row says so. */
void gpmu_task_fork(struct task_struct *child, bool thread)
{
	u32 wanted = thread ? GPMU_ADD_NEW_THREADS : GPMU_ADD_NEW_PROCESSES;
	struct gpmu_ioc_refusal ignored;
	struct gpmu_tally *tally;

	rcu_read_lock();
	gpmu_for_each_tally_of(tally, current) {
		enum gpmu_tally_state state = READ_ONCE(tally->state);
		struct gpmu_target *target = tally->target;
		int err;

		if (!(target->follow & wanted) ||
		    (state != GPMU_TALLY_LIVE && state != GPMU_TALLY_BEFORE_EXEC))
			continue;
		err = PTR_ERR_OR_ZERO(task_follow(target, child, state, GFP_NOWAIT, &ignored));
		if (err && err != -EEXIST) {
			atomic_or(GPMU_ROW_MISSED, &target->flags);
			gpmu_page_outdate(tally->set);
		}
	}
	rcu_read_unlock();
}

static void task_end_here(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	if (tally->cpu >= 0)
		gpmu_tally_unlink(cpu, tally);
	if (tally->page)
		gpmu_page_withdraw(tally->page);
	task_hand_to_reaper(tally);
}

static void task_exec_here(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	task_change_state(tally, GPMU_TALLY_BEFORE_EXEC, GPMU_TALLY_LIVE);
	if (tally->cpu >= 0 && !tally->on)
		gpmu_tally_update(cpu, tally);
}

static void task_privileged_exec_here(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	if (tally->target->trusted) {
		task_exec_here(cpu, tally);
		return;
	}
	atomic_or(GPMU_ROW_PRIVILEGED_EXEC, &tally->target->flags);
	task_end_here(cpu, tally);
}

static void task_with_own_tallies(void (*func)(struct gpmu_cpu *cpu, struct gpmu_tally *tally))
{
	struct gpmu_tally *tally;
	struct gpmu_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = gpmu_this_cpu();
	if (gpmu_lookup_task(current) || cpu->debt.target) {
		gpmu_section_begin(cpu);
		/* An exec can turn a kernel thread into a user's with no switch. */
		gpmu_debt_pay(cpu);
		gpmu_for_each_tally_of(tally, current)
			func(cpu, tally);
		gpmu_section_end(cpu);
	}
	local_irq_restore(flags);
}

void gpmu_task_exec(bool privileged)
{
	task_with_own_tallies(privileged ? task_privileged_exec_here : task_exec_here);
}

void gpmu_task_exit(void)
{
	/* Pairs with task_attach_thread(). PF_EXITING is set by now. */
	smp_mb();
	task_with_own_tallies(task_end_here);
}

void gpmu_tasks_init(struct gpmu_tasks *tasks)
{
	INIT_WORK(&tasks->reap, task_reap);
}

/* After the set's last target has gone. */
void gpmu_tasks_exit(struct gpmu_tasks *tasks)
{
	/* A dead tally is on the list before its work is queued. Wait for a CPU between the two. */
	raw_spin_lock_irq(&gpmu_lookup_lock);
	raw_spin_unlock_irq(&gpmu_lookup_lock);
	cancel_work_sync(&tasks->reap);
}
