// SPDX-License-Identifier: GPL-2.0-only
/*
 * From a crossing to its audiences. Each CPU records alerts in a ring of its own, without a lock
 * or an allocation. One consumer numbers them in order of time, sends them, and keeps the account.
 */
#include <linux/cgroup.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/list_sort.h>
#include <linux/sched/task_stack.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "access.h"
#include "alert.h"
#include "tally.h"

#define ALERT_RING_SIZE 256 /* a quarter of a second of one counter at the default rate */
#define ALERT_RING_RESERVE 64 /* the last records of a ring, which only privileged sets get */
#define ALERT_BATCH 16 /* spaced alerts that may wait in a ring for a flush */
/* While alerts come closer together than this, the consumer polls at this interval. */
#define ALERT_STORM_US 100

/**
 * struct alert_ring - one CPU's alerts
 * @alerts: exist while any set has a threshold
 * @head: written by the CPU
 * @unannounced: the consumer has not been woken for the last records; the CPU's own
 * @wake: wakes the consumer, which an NMI or the scheduler cannot
 * @tail: written by the consumer
 * @batch_end: the consumer's next tail
 */
struct alert_ring {
	struct gpmu_alert *alerts;
	u32 head;
	bool unannounced;
	struct irq_work wake;
	u32 tail ____cacheline_aligned;
	u32 batch_end;
};

static DEFINE_PER_CPU_ALIGNED(struct alert_ring, alert_rings);
static struct task_struct *alert_consumer __ro_after_init;
static atomic_t alert_group_dropped;
/* CPUs whose rings may hold something. Each sets its own bit, and the consumer clears it. */
static struct cpumask alert_cpus;
static bool alert_polling; /* the consumer will come by itself */

/* The alert lock makes its holder the consumer, and covers the next two and each set's account. */
static DEFINE_MUTEX(alert_lock);
static DEFINE_XARRAY(alert_sets);
static u64 alert_group_seq;

/* At a switch, a task's tally is linked before the task is current. */
static struct task_struct *alert_task_of(const struct gpmu_tally *tally)
{
	return tally->home < 0 ? tally->task : current;
}

void gpmu_alert_describe(struct gpmu_alert_task *about, const struct gpmu_tally *tally)
{
	struct task_struct *task = alert_task_of(tally);
	struct pid_namespace *ns = tally->set->pid_ns;

	about->pid = task_tgid_nr(task);
	about->tid = task_pid_nr(task);
	about->owner_pid = ns->level ? task_tgid_nr_ns(task, ns) : about->pid;
	about->owner_tid = ns->level ? task_pid_nr_ns(task, ns) : about->tid;
	memcpy(about->comm, task->comm, sizeof(about->comm));
	rcu_read_lock();
	about->cgroup = cgroup_id(task_dfl_cgroup(task));
	rcu_read_unlock();
}

static u64 alert_address(const struct gpmu_threshold *threshold, struct pt_regs *regs)
{
	const struct task_struct *task = alert_task_of(threshold->tally);
	u32 flags = threshold->spec->flags;

	if (regs && user_mode(regs))
		return instruction_pointer(regs);
	if (regs && flags & GPMU_EVENT_KERNEL)
		return threshold->tally->set->alerts.kernel_addresses ? instruction_pointer(regs) :
									0;
	/*
	 * The interrupt came late or not at all: give the place where the task left user mode. In an
	 * exec that may already be in a program that the owner has no right to see.
	 */
	if (flags & GPMU_EVENT_USER && task->mm && !(task->flags & PF_KTHREAD) && !task->in_execve)
		return instruction_pointer(task_pt_regs(task));
	return 0;
}

void gpmu_alert_record(const struct gpmu_threshold *threshold, u64 count, u64 crossings, u64 now,
		       struct pt_regs *regs)
{
	const struct gpmu_tally *tally = threshold->tally;
	struct alert_ring *ring = this_cpu_ptr(&alert_rings);
	struct gpmu_set *set = tally->set;
	struct gpmu_alert *alert;
	u32 head = ring->head, earlier;

	/* Pairs with the release in alert_drain(): the consumer is done with the record. */
	if (head - smp_load_acquire(&ring->tail) >=
	    ALERT_RING_SIZE - (set->privileged ? 0 : ALERT_RING_RESERVE)) {
		atomic64_add(crossings, &set->alerts.accounts[threshold->index].lost);
		atomic_inc(&set->alerts.dropped);
		atomic_inc(&alert_group_dropped);
		return;
	}
	alert = &ring->alerts[head % ALERT_RING_SIZE];
	alert->set = set->id;
	alert->target = tally->target->id;
	alert->index = threshold->index;
	alert->time = now;
	alert->count = count;
	alert->crossings = crossings;
	alert->total = threshold->crossings;
	alert->ip = alert_address(threshold, regs);
	alert->cpu = smp_processor_id();
	gpmu_alert_describe(&alert->task, tally);
	/* Pairs with the acquire in alert_drain(). */
	smp_store_release(&ring->head, head + 1);

	/* Pairs with alert_release(): either the consumer sees this record, or we see that it has finished. */
	smp_mb();
	if (!cpumask_test_cpu(smp_processor_id(), &alert_cpus))
		cpumask_set_cpu(smp_processor_id(), &alert_cpus);
	earlier = head - READ_ONCE(ring->tail);
	if (earlier && !ring->unannounced)
		return;
	/* Waking costs an exit, which a sample is spared. */
	ring->unannounced = earlier < ALERT_BATCH &&
			    READ_ONCE(set->alerts.accounts[threshold->index].spacing);
	/* Pairs with alert_consume(): it finds our bit, or we find that it has stopped polling. */
	smp_mb__after_atomic();
	if (ring->unannounced || READ_ONCE(alert_polling))
		return;
	/* An ordinary overflow interrupt holds no lock, and is spared a second interrupt. */
	if (in_nmi() || gpmu_this_cpu()->bank.busy)
		irq_work_queue(&ring->wake);
	else
		wake_up_process(alert_consumer);
}

/* Alerts that found a ring full use up sequence numbers too, so that listeners see the loss. */
static u64 alert_catch_up(u64 *seq, atomic_t *dropped)
{
	if (atomic_read(dropped))
		*seq += (u32)atomic_xchg(dropped, 0);
	return *seq;
}

static void alert_send(struct gpmu_set *set, const struct gpmu_alert *alert)
{
	const struct gpmu_ioc_event *spec = &set->events.specs[alert->index];
	struct gpmu_alerts *alerts = &set->alerts;
	struct gpmu_account *account = &alerts->accounts[alert->index];

	lockdep_assert_held(&alert_lock);
	alerts->seq = alert_catch_up(&alerts->seq, &alerts->dropped) + 1;
	if (gpmu_notify_owner(&alerts->owner, spec, alert, alerts->seq))
		account->delivered += alert->crossings;
	else
		atomic64_add(alert->crossings, &account->lost);

	/* No user can fill the observers' sockets. They see the alerts left out as a gap. */
	alert_group_seq = alert_catch_up(&alert_group_seq, &alert_group_dropped) + 1;
	if (set->privileged || gpmu_rate_take(&set->user->observed, alert->time))
		gpmu_notify_group(spec, alert, alert_group_seq);
}

static int alert_by_time(void *priv, const struct list_head *a, const struct list_head *b)
{
	return list_entry(a, struct gpmu_alert, order)->time >
	       list_entry(b, struct gpmu_alert, order)->time;
}

/* Nobody is woken while a ring holds something, so whoever has drained them has to ask this. */
static bool alert_pending(void)
{
	return !cpumask_empty(&alert_cpus);
}

/* Give a CPU back the records that were sent. */
static void alert_release(u32 cpu)
{
	struct alert_ring *ring = per_cpu_ptr(&alert_rings, cpu);

	/* Pairs with the acquire in gpmu_alert_record(). */
	smp_store_release(&ring->tail, ring->batch_end);
	cpumask_clear_cpu(cpu, &alert_cpus);
	/* Pairs with the barrier there. */
	smp_mb__after_atomic();
	if (READ_ONCE(ring->head) != ring->tail)
		cpumask_set_cpu(cpu, &alert_cpus);
}

/*
 * Send what was recorded up to time @until. With a limit that is taken before the rings are looked
 * at, the alerts of a thread that migrates stay in order.
 */
static void alert_drain(u64 until)
{
	struct gpmu_alert *alert;
	LIST_HEAD(batch);
	u32 cpu;

	lockdep_assert_held(&alert_lock);
	for_each_cpu(cpu, &alert_cpus) {
		struct alert_ring *ring = per_cpu_ptr(&alert_rings, cpu);
		/* Pairs with the release in gpmu_alert_record(). */
		u32 head = smp_load_acquire(&ring->head), at;

		for (at = ring->tail;
		     at != head && ring->alerts[at % ALERT_RING_SIZE].time <= until; at++)
			list_add_tail(&ring->alerts[at % ALERT_RING_SIZE].order, &batch);
		ring->batch_end = at;
	}
	list_sort(NULL, &batch, alert_by_time);
	list_for_each_entry(alert, &batch, order) {
		struct gpmu_set *set = xa_load(&alert_sets, alert->set);

		if (set)
			alert_send(set, alert);
		cond_resched();
	}
	for_each_cpu(cpu, &alert_cpus)
		alert_release(cpu);
}

/* Stand in for the consumer's thread, and leave it what arrives meanwhile. */
static void alert_drain_all(void)
{
	alert_drain(U64_MAX);
	if (alert_pending())
		wake_up_process(alert_consumer);
}

/* Being woken for each alert of a storm would cost more than sending it, and the CPUs an exit each. */
static void alert_wait_out_storm(void)
{
	WRITE_ONCE(alert_polling, true);
	usleep_range(ALERT_STORM_US, ALERT_STORM_US + 1);
	WRITE_ONCE(alert_polling, false);
}

/* A thread and not a work item, because that is the cheapest thing for a measured CPU to wake. */
static int alert_consume(void *unused)
{
	u64 last = 0, now;

	set_user_nice(current, MIN_NICE);
	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		if (!alert_pending())
			schedule();
		__set_current_state(TASK_RUNNING);
		now = ktime_get_mono_fast_ns();
		mutex_lock(&alert_lock);
		alert_drain(now);
		mutex_unlock(&alert_lock);
		if (now - last < ALERT_STORM_US * NSEC_PER_USEC)
			alert_wait_out_storm();
		else
			cond_resched();
		last = ktime_get_mono_fast_ns();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

static void alert_wake_consumer(struct irq_work *work)
{
	wake_up_process(alert_consumer);
}

/*
 * Send an alert that no CPU has recorded, provided that *@state can be changed @from @to. This is
 * done as the consumer, so that it comes after the alerts that were recorded before that change.
 */
bool gpmu_alert_send_if(struct gpmu_set *set, const struct gpmu_alert *alert, atomic64_t *state,
			u64 from, u64 to)
{
	bool changed;

	mutex_lock(&alert_lock);
	alert_drain_all();
	changed = atomic64_cmpxchg(state, from, to) == from;
	if (changed)
		alert_send(set, alert);
	mutex_unlock(&alert_lock);
	return changed;
}

/* Send everything, fill in the account of each event, and return the owner's last number. */
u64 gpmu_alert_flush(struct gpmu_set *set, struct gpmu_ioc_delivery *deliveries)
{
	u64 seq;

	mutex_lock(&alert_lock);
	alert_drain_all();
	for (u32 i = 0; i < set->events.nr; i++) {
		deliveries[i].delivered = set->alerts.accounts[i].delivered;
		deliveries[i].lost = atomic64_read(&set->alerts.accounts[i].lost);
	}
	seq = alert_catch_up(&set->alerts.seq, &set->alerts.dropped);
	mutex_unlock(&alert_lock);
	return seq;
}

/* Every alert up to this number has been offered to the group. */
u64 gpmu_alert_group_seq(void)
{
	u64 seq;

	mutex_lock(&alert_lock);
	seq = alert_catch_up(&alert_group_seq, &alert_group_dropped);
	mutex_unlock(&alert_lock);
	return seq;
}

static void alert_free_rings_if_unused(void)
{
	u32 cpu;

	if (!xa_empty(&alert_sets))
		return;
	for_each_possible_cpu(cpu) {
		kvfree(per_cpu(alert_rings, cpu).alerts);
		per_cpu(alert_rings, cpu).alerts = NULL;
	}
}

static int alert_alloc_rings(void)
{
	u32 cpu;

	for_each_possible_cpu(cpu) {
		struct alert_ring *ring = per_cpu_ptr(&alert_rings, cpu);

		if (!ring->alerts)
			ring->alerts = kvmalloc_node(ALERT_RING_SIZE * sizeof(*ring->alerts),
						     GFP_KERNEL, cpu_to_node(cpu));
		if (!ring->alerts)
			return -ENOMEM;
	}
	return 0;
}

/* Before a set with a threshold gets a target. */
int gpmu_alert_attach(struct gpmu_set *set)
{
	const struct gpmu_ioc_event *specs = set->events.specs;
	bool kernel = false;
	int err;

	for (u32 i = 0; i < set->events.nr; i++)
		kernel |= specs[i].trigger && specs[i].flags & GPMU_EVENT_KERNEL;
	set->alerts.kernel_addresses = kernel && !security_locked_down(LOCKDOWN_PERF);

	mutex_lock(&alert_lock);
	err = alert_alloc_rings() ?: xa_insert(&alert_sets, set->id, set, GFP_KERNEL);
	alert_free_rings_if_unused();
	mutex_unlock(&alert_lock);
	return err;
}

/* After its last target is gone. Its remaining alerts still go out. */
void gpmu_alert_detach(struct gpmu_set *set)
{
	mutex_lock(&alert_lock);
	alert_drain_all();
	xa_erase(&alert_sets, set->id);
	alert_free_rings_if_unused();
	mutex_unlock(&alert_lock);
}

int __init gpmu_alert_init(void)
{
	u32 cpu;

	for_each_possible_cpu(cpu)
		init_irq_work(&per_cpu(alert_rings, cpu).wake, alert_wake_consumer);
	alert_consumer = kthread_run(alert_consume, NULL, "gpmu-alerts");
	return PTR_ERR_OR_ZERO(alert_consumer);
}

void gpmu_alert_exit(void)
{
	u32 cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(alert_rings, cpu).wake);
	kthread_stop(alert_consumer);
}
