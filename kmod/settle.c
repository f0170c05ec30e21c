// SPDX-License-Identifier: GPL-2.0-only
/*
 * The alerts of one tally that no CPU sends: the clear of a GPMU_TRIGGER_ABOVE, and the crossings
 * of a GPMU_TRIGGER_EVERY that the rate limit kept back. The tally may be counting meanwhile.
 */
#include "settle.h"

static struct gpmu_alert settle_alert(const struct gpmu_threshold *threshold, u64 now)
{
	const struct gpmu_tally *tally = threshold->tally;

	return (struct gpmu_alert){
		.set = tally->set->id,
		.target = tally->target->id,
		.index = threshold->index,
		.time = now,
		.cpu = tally->home,
		.task = threshold->task,
	};
}

/* Send the clear, unless the threshold has been loud again since @raised was read. */
static void settle_clear(struct gpmu_threshold *threshold, u64 raised, u64 count, u64 now)
{
	struct gpmu_alert alert = settle_alert(threshold, now);
	struct gpmu_set *set = threshold->tally->set;

	alert.count = count;
	if (gpmu_alert_send_if(set, &alert, &threshold->raised, raised, 0))
		atomic_dec(&set->sweep.raised);
}

/* The events in the window before @window. */
static u64 settle_quiet_count(const struct gpmu_threshold *threshold, u64 window)
{
	const struct gpmu_cell *cell = &threshold->tally->cells[threshold->index];
	u64 last = READ_ONCE(threshold->window);

	if (last == window)
		return READ_ONCE(threshold->previous);
	if (last + 1 == window)
		return READ_ONCE(cell->count) - READ_ONCE(threshold->base);
	return 0;
}

/* Clear the tally's alerts that have had a whole quiet window by @now. */
void gpmu_settle_quiet(struct gpmu_tally *tally, u64 now)
{
	gpmu_for_each_threshold(threshold, tally) {
		u64 raised = atomic64_read(&threshold->raised), window;

		if (!raised)
			continue;
		/* Window raised - 1 was loud, so window raised is the first that can be quiet. */
		window = gpmu_threshold_window(threshold, tally->set->sweep.epoch, now);
		if (window > raised)
			settle_clear(threshold, raised, settle_quiet_count(threshold, window), now);
	}
}

/*
 * Report the crossings that the tally has had kept back since time @until or before. Returns how
 * many alerts that took, and sets *@more if younger ones are left.
 */
u32 gpmu_settle_withheld(struct gpmu_tally *tally, u64 until, bool *more)
{
	u32 sent = 0;

	gpmu_for_each_threshold(threshold, tally) {
		struct gpmu_alert alert;
		u64 reported, since;
		u32 seq;

		if (threshold->spec->trigger != GPMU_TRIGGER_EVERY)
			continue;
		do {
			seq = raw_read_seqcount_begin(&tally->seq);
			alert = settle_alert(threshold, 0);
			alert.count = tally->cells[threshold->index].count;
			alert.total = threshold->crossings;
			alert.cpu = threshold->cpu;
			since = threshold->withheld_at;
			reported = atomic64_read(&threshold->reported);
		} while (read_seqcount_retry(&tally->seq, seq));

		alert.crossings = alert.total - reported;
		alert.time = ktime_get_ns();
		if (alert.crossings && since > until)
			*more = true;
		else if (alert.crossings)
			sent += gpmu_alert_send_if(tally->set, &alert, &threshold->reported,
						   reported, alert.total);
	}
	return sent;
}

/* Send all that the tally owes, since its thread has ended or its target is being removed. */
void gpmu_settle_all(struct gpmu_tally *tally)
{
	bool more;

	lockdep_assert_held(&tally->set->mutex);
	gpmu_settle_withheld(tally, U64_MAX, &more);
	gpmu_for_each_threshold(threshold, tally) {
		u64 raised = atomic64_read(&threshold->raised);

		if (raised)
			settle_clear(threshold, raised, 0, ktime_get_ns());
	}
}
