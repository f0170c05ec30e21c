// SPDX-License-Identifier: GPL-2.0-only
/*
 * Clearing GPMU_TRIGGER_ABOVE alerts. A thread that sleeps is quiet but has no CPU to say so, so
 * the set's work looks at every raised watch after each window.
 */
#include "watch.h"

static u64 quiet_count(const struct gpmu_watch *watch, u64 window)
{
	u64 last = READ_ONCE(watch->window);

	if (last == window)
		return READ_ONCE(watch->previous);
	if (last + 1 == window)
		return READ_ONCE(watch->tally->cells[watch->index].count) - READ_ONCE(watch->base);
	return 0;
}

static void clear(struct gpmu_tally *tally, u64 now, bool all)
{
	struct gpmu_set *set = tally->set;

	for (u32 i = 0; i < set->nr_watches; i++) {
		struct gpmu_watch *watch = &tally->watches[i];
		u64 raised = atomic64_read(&watch->raised), window;

		if (!raised)
			continue;
		/* Window raised - 1 was loud, so window raised is the first that can be quiet. */
		window = gpmu_window_at(set, gpmu_watch_spec(watch), now);
		if ((all || window > raised) &&
		    gpmu_alert_clear(watch, raised, all ? 0 : quiet_count(watch, window), now))
			atomic_dec(&set->raised);
	}
}

/* The tally's thread has ended, or its target is being removed. */
void gpmu_window_clear_all(struct gpmu_tally *tally)
{
	if (atomic_read(&tally->set->raised))
		clear(tally, ktime_get_ns(), true);
}

/* Have the work run when the first of the set's current windows has ended, if it has any. */
void gpmu_window_start(struct gpmu_set *set)
{
	u64 now = ktime_get_ns(), delay = 0;

	for (u32 i = 0; i < set->nr_events; i++) {
		u64 length = set->specs[i].window_ns;

		if (length)
			delay = min_not_zero(delay, length - (now - set->epoch) % length);
	}
	if (delay)
		queue_delayed_work(gpmu_wq, &set->windows, nsecs_to_jiffies(delay) + 1);
}

void gpmu_window_work(struct work_struct *work)
{
	struct gpmu_set *set = container_of(work, struct gpmu_set, windows.work);
	u64 now = ktime_get_ns();
	struct gpmu_target *target;
	struct gpmu_tally *tally;
	unsigned long id;

	/* The owner can hold the mutex for as long as it likes, by stalling a page fault. */
	if (!mutex_trylock(&set->mutex)) {
		queue_delayed_work(gpmu_wq, &set->windows, 1);
		return;
	}
	if (set->running && atomic_read(&set->raised)) {
		gpmu_set_sync(set, false);
		xa_for_each(&set->targets, id, target) {
			list_for_each_entry(tally, &target->tallies, member)
				clear(tally, now, false);
			cond_resched();
		}
	}
	if (set->running)
		gpmu_window_start(set);
	mutex_unlock(&set->mutex);
}
