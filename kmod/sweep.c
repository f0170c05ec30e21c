// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread that sleeps has no CPU to send its alerts. So a set's work goes over all its tallies:
 * after each window for the clears, and a little after the rate limit has kept crossings back.
 *
 * The owner can hold the set's mutex for as long as it likes, by stalling a page fault. The work
 * therefore only tries to take it.
 */
#include "settle.h"
#include "sweep.h"
#include "sync.h"

/* A crossing that was kept back has this many of the rate's intervals to join an ordinary alert. */
#define SWEEP_PATIENCE 8

/* Have the work run when the first of the set's current windows has ended, if it has any. */
static void sweep_await_window(struct gpmu_set *set)
{
	u64 now = ktime_get_ns(), delay = 0;

	for (u32 i = 0; i < set->events.nr; i++) {
		u64 length = set->events.specs[i].window_ns;

		if (length)
			delay = min_not_zero(delay, length - (now - set->sweep.epoch) % length);
	}
	if (delay)
		queue_delayed_work(gpmu_wq, &set->sweep.windows, nsecs_to_jiffies(delay) + 1);
}

static void sweep_windows(struct work_struct *work)
{
	struct gpmu_set *set = container_of(work, struct gpmu_set, sweep.windows.work);
	u64 now = ktime_get_ns();
	struct gpmu_target *target;
	struct gpmu_tally *tally;
	unsigned long id;

	if (!mutex_trylock(&set->mutex)) {
		queue_delayed_work(gpmu_wq, &set->sweep.windows, 1);
		return;
	}
	if (set->running && atomic_read(&set->sweep.raised)) {
		gpmu_sync(set, false);
		xa_for_each(&set->targets.by_id, id, target) {
			list_for_each_entry(tally, &target->tallies, member)
				gpmu_settle_quiet(tally, now);
			cond_resched();
		}
	}
	if (set->running)
		sweep_await_window(set);
	mutex_unlock(&set->mutex);
}

/* Report the crossings that were kept back by time @until, and return how many alerts that took. */
static u32 sweep_withheld(struct gpmu_set *set, u64 until, bool *more)
{
	struct gpmu_target *target;
	struct gpmu_tally *tally;
	unsigned long id;
	u32 sent = 0;

	gpmu_task_collect(set);
	xa_for_each(&set->targets.by_id, id, target) {
		list_for_each_entry(tally, &target->tallies, member) {
			sent += gpmu_settle_withheld(tally, until, more);
			cond_resched();
		}
	}
	return sent;
}

static void sweep_backlog(struct work_struct *work)
{
	struct gpmu_set *set = container_of(work, struct gpmu_set, sweep.backlog.work);
	u64 now = ktime_get_ns(), patience = SWEEP_PATIENCE * gpmu_rate_interval();
	bool more = false;
	u32 sent;

	if (!mutex_trylock(&set->mutex)) {
		queue_delayed_work(gpmu_wq, &set->sweep.backlog, 1);
		return;
	}
	/* Fully ordered: a CPU that finds the flag still set has its crossings seen below. */
	atomic_xchg(&set->sweep.withheld, 0);
	sent = sweep_withheld(set, now - min(now, patience), &more);
	/* An interval for each alert before the next sweep keeps these to the rate as well. */
	if (sent || more) {
		atomic_set(&set->sweep.withheld, 1);
		mod_delayed_work(gpmu_wq, &set->sweep.backlog,
				 nsecs_to_jiffies(max(patience, sent * gpmu_rate_interval())) + 1);
	}
	mutex_unlock(&set->mutex);
}

static void sweep_wake(struct irq_work *work)
{
	struct gpmu_sweep *sweep = container_of(work, struct gpmu_sweep, wake);

	queue_delayed_work(gpmu_wq, &sweep->backlog,
			   nsecs_to_jiffies(SWEEP_PATIENCE * gpmu_rate_interval()) + 1);
}

/* Report every crossing that was kept back, and the last alerts of the threads that have ended. */
void gpmu_sweep_flush(struct gpmu_set *set)
{
	bool more;

	lockdep_assert_held(&set->mutex);
	if (atomic_read(&set->sweep.withheld))
		sweep_withheld(set, U64_MAX, &more);
	else
		gpmu_task_collect(set);
}

/* For a set with thresholds that is about to run. */
void gpmu_sweep_start(struct gpmu_set *set)
{
	lockdep_assert_held(&set->mutex);
	set->sweep.epoch = set->sweep.epoch ?: ktime_get_ns();
	sweep_await_window(set);
}

void gpmu_sweep_init(struct gpmu_set *set)
{
	init_irq_work(&set->sweep.wake, sweep_wake);
	INIT_DELAYED_WORK(&set->sweep.backlog, sweep_backlog);
	INIT_DELAYED_WORK(&set->sweep.windows, sweep_windows);
}

/* After the set's last target has gone. */
void gpmu_sweep_exit(struct gpmu_set *set)
{
	if (!set->events.nr_thresholds)
		return;
	irq_work_sync(&set->sweep.wake);
	cancel_delayed_work_sync(&set->sweep.backlog);
	cancel_delayed_work_sync(&set->sweep.windows);
}
