// SPDX-License-Identifier: GPL-2.0-only
/*
 * From a crossing to its audiences. Each CPU records alerts in a ring of its own, without a lock
 * or an allocation. One consumer numbers them in order of time, sends them, and keeps the account.
 */
#include <linux/cgroup.h>
#include <linux/kthread.h>
#include <linux/list_sort.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "netlink.h"
#include "watch.h"

#define RING_SIZE 256 /* a quarter of a second of one counter at the default rate */

/**
 * struct ring - one CPU's alerts
 * @alerts: exist while any set has a threshold
 * @head: written by the CPU
 * @wake: wakes the consumer, which an NMI or the scheduler cannot
 * @tail: written by the consumer
 * @batch_end: the consumer's next tail
 */
struct ring {
	struct gpmu_alert *alerts;
	u32 head;
	struct irq_work wake;
	u32 tail ____cacheline_aligned;
	u32 batch_end;
};

static DEFINE_PER_CPU_ALIGNED(struct ring, rings);
static struct task_struct *consumer __ro_after_init;
static atomic_t group_dropped;

/* The alert lock makes its holder the consumer, and covers the next two and each set's account. */
static DEFINE_MUTEX(alert_lock);
static DEFINE_XARRAY(sets);
static u64 group_seq;

/* At a switch, a task's tally is linked before the task is current. */
static struct task_struct *task_of(const struct gpmu_tally *tally)
{
	return tally->home < 0 ? tally->hook.subject : current;
}

void gpmu_alert_describe(struct gpmu_alert_task *about, const struct gpmu_tally *tally)
{
	struct task_struct *task = task_of(tally);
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

static u64 address(const struct gpmu_watch *watch, struct pt_regs *regs)
{
	const struct task_struct *task = task_of(watch->tally);
	u32 flags = gpmu_watch_spec(watch)->flags;

	if (regs && user_mode(regs))
		return instruction_pointer(regs);
	if (regs && flags & GPMU_EVENT_KERNEL)
		return watch->tally->set->kernel_addresses ? instruction_pointer(regs) : 0;
	/*
	 * The interrupt came late or not at all: give the place where the task left user mode. In an
	 * exec that may already be in a program that the owner has no right to see.
	 */
	if (flags & GPMU_EVENT_USER && task->mm && !(task->flags & PF_KTHREAD) && !task->in_execve)
		return instruction_pointer(task_pt_regs(task));
	return 0;
}

void gpmu_alert_record(const struct gpmu_watch *watch, u64 count, u64 crossings, u64 now,
		       struct pt_regs *regs)
{
	const struct gpmu_tally *tally = watch->tally;
	struct ring *ring = this_cpu_ptr(&rings);
	struct gpmu_set *set = tally->set;
	struct gpmu_alert *alert;
	u32 head = ring->head;

	/* Pairs with the release in drain(): the consumer is done with the record. */
	if (head - smp_load_acquire(&ring->tail) == RING_SIZE) {
		atomic64_add(crossings, &set->events[watch->index].lost);
		atomic_inc(&set->dropped);
		atomic_inc(&group_dropped);
		return;
	}
	alert = &ring->alerts[head % RING_SIZE];
	alert->set = set->id;
	alert->target = tally->target->id;
	alert->index = watch->index;
	alert->time = now;
	alert->count = count;
	alert->crossings = crossings;
	alert->total = watch->crossings;
	alert->ip = address(watch, regs);
	alert->cpu = smp_processor_id();
	gpmu_alert_describe(&alert->task, tally);
	/* Pairs with the acquire in drain(). */
	smp_store_release(&ring->head, head + 1);

	/* Pairs with pending(): either the consumer sees this record, or we see that it has finished. */
	smp_mb();
	if (READ_ONCE(ring->tail) != head)
		return;
	/* An ordinary overflow interrupt holds no lock, and is spared a second interrupt. */
	if (in_nmi() || gpmu_this_bank()->busy)
		irq_work_queue(&ring->wake);
	else
		wake_up_process(consumer);
}

/* Alerts that found a ring full use up sequence numbers too, so that listeners see the loss. */
static u64 catch_up(u64 *seq, atomic_t *dropped)
{
	if (atomic_read(dropped))
		*seq += (u32)atomic_xchg(dropped, 0);
	return *seq;
}

static void send(struct gpmu_set *set, const struct gpmu_alert *alert)
{
	struct gpmu_event *event = &set->events[alert->index];

	lockdep_assert_held(&alert_lock);
	set->seq = catch_up(&set->seq, &set->dropped) + 1;
	if (gpmu_netlink_send_owner(set, alert, set->seq))
		event->delivered += alert->crossings;
	else
		atomic64_add(alert->crossings, &event->lost);

	group_seq = catch_up(&group_seq, &group_dropped) + 1;
	gpmu_netlink_send_group(set, alert, group_seq);
}

static int by_time(void *priv, const struct list_head *a, const struct list_head *b)
{
	return list_entry(a, struct gpmu_alert, order)->time >
	       list_entry(b, struct gpmu_alert, order)->time;
}

/* Needs a barrier after the last write of a tail: nobody is woken while a ring holds something. */
static bool pending(void)
{
	u32 cpu;

	for_each_possible_cpu(cpu) {
		if (READ_ONCE(per_cpu(rings, cpu).head) != READ_ONCE(per_cpu(rings, cpu).tail))
			return true;
	}
	return false;
}

/*
 * Send what was recorded up to time @until. With a limit that is taken before the rings are looked
 * at, the alerts of a thread that migrates stay in order.
 */
static void drain(u64 until)
{
	struct gpmu_alert *alert;
	LIST_HEAD(batch);
	u32 cpu;

	for_each_possible_cpu(cpu) {
		struct ring *ring = per_cpu_ptr(&rings, cpu);
		/* Pairs with the release in gpmu_alert_record(). */
		u32 head = smp_load_acquire(&ring->head), at;

		for (at = ring->tail; at != head && ring->alerts[at % RING_SIZE].time <= until;
		     at++)
			list_add_tail(&ring->alerts[at % RING_SIZE].order, &batch);
		ring->batch_end = at;
	}
	list_sort(NULL, &batch, by_time);
	list_for_each_entry(alert, &batch, order) {
		struct gpmu_set *set = xa_load(&sets, alert->set);

		if (set)
			send(set, alert);
		cond_resched();
	}
	for_each_possible_cpu(cpu) {
		struct ring *ring = per_cpu_ptr(&rings, cpu);

		/* Pairs with the acquire in gpmu_alert_record(). */
		smp_store_release(&ring->tail, ring->batch_end);
	}
}

/* Stand in for the consumer's thread, and leave it what arrives meanwhile. */
static void drain_all(void)
{
	drain(U64_MAX);
	/* Pairs with gpmu_alert_record(). */
	smp_mb();
	if (pending())
		wake_up_process(consumer);
}

/* A thread and not a work item, because that is the cheapest thing for a measured CPU to wake. */
static int consume(void *unused)
{
	set_user_nice(current, MIN_NICE);
	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		if (!pending())
			schedule();
		__set_current_state(TASK_RUNNING);
		mutex_lock(&alert_lock);
		drain(ktime_get_mono_fast_ns());
		mutex_unlock(&alert_lock);
		cond_resched();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

static void wake_consumer(struct irq_work *work)
{
	wake_up_process(consumer);
}

/*
 * Clear @watch unless it has been loud again since @raised was read. This is done as the consumer,
 * so that it comes after the alert that it clears and before the next.
 */
bool gpmu_alert_clear(struct gpmu_watch *watch, u64 raised, u64 count, u64 now)
{
	const struct gpmu_tally *tally = watch->tally;
	struct gpmu_alert alert = {
		.set = tally->set->id,
		.target = tally->target->id,
		.index = watch->index,
		.time = now,
		.count = count,
		.cpu = tally->home,
		.task = watch->task,
	};
	bool cleared;

	mutex_lock(&alert_lock);
	drain_all();
	cleared = atomic64_cmpxchg(&watch->raised, raised, 0) == raised;
	if (cleared)
		send(tally->set, &alert);
	mutex_unlock(&alert_lock);
	return cleared;
}

/* Send everything, fill in the account of each event, and return the owner's last number. */
u64 gpmu_alert_flush(struct gpmu_set *set, struct gpmu_ioc_delivery *deliveries)
{
	u64 seq;

	mutex_lock(&alert_lock);
	drain_all();
	for (u32 i = 0; i < set->nr_events; i++) {
		deliveries[i].delivered = set->events[i].delivered;
		deliveries[i].lost = atomic64_read(&set->events[i].lost);
	}
	seq = catch_up(&set->seq, &set->dropped);
	mutex_unlock(&alert_lock);
	return seq;
}

/* Every alert up to this number has been offered to the group. */
u64 gpmu_alert_group_seq(void)
{
	u64 seq;

	mutex_lock(&alert_lock);
	seq = catch_up(&group_seq, &group_dropped);
	mutex_unlock(&alert_lock);
	return seq;
}

static void free_rings_if_unused(void)
{
	u32 cpu;

	if (!xa_empty(&sets))
		return;
	for_each_possible_cpu(cpu) {
		kvfree(per_cpu(rings, cpu).alerts);
		per_cpu(rings, cpu).alerts = NULL;
	}
}

static int alloc_rings(void)
{
	u32 cpu;

	for_each_possible_cpu(cpu) {
		struct ring *ring = per_cpu_ptr(&rings, cpu);

		if (!ring->alerts)
			ring->alerts = kvmalloc_node(RING_SIZE * sizeof(*ring->alerts), GFP_KERNEL,
						     cpu_to_node(cpu));
		if (!ring->alerts)
			return -ENOMEM;
	}
	return 0;
}

/* Before a set with a threshold gets a target. */
int gpmu_alert_attach(struct gpmu_set *set)
{
	int err;

	mutex_lock(&alert_lock);
	err = alloc_rings() ?: xa_insert(&sets, set->id, set, GFP_KERNEL);
	free_rings_if_unused();
	mutex_unlock(&alert_lock);
	return err;
}

/* After its last target is gone. Its remaining alerts still go out. */
void gpmu_alert_detach(struct gpmu_set *set)
{
	mutex_lock(&alert_lock);
	drain_all();
	xa_erase(&sets, set->id);
	free_rings_if_unused();
	mutex_unlock(&alert_lock);
}

int __init gpmu_alert_init(void)
{
	u32 cpu;

	for_each_possible_cpu(cpu)
		init_irq_work(&per_cpu(rings, cpu).wake, wake_consumer);
	consumer = kthread_run(consume, NULL, "gpmu-alerts");
	return PTR_ERR_OR_ZERO(consumer);
}

void gpmu_alert_exit(void)
{
	u32 cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(rings, cpu).wake);
	kthread_stop(consumer);
}
