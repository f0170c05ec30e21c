// SPDX-License-Identifier: GPL-2.0-only
/* A tally's totals as a row, while the tally's CPU may be adding to them. */
#include "row.h"
#include "tally.h"

static __always_inline void row_copy(struct gpmu_ioc_row *row, const struct gpmu_tally *tally)
{
	const struct gpmu_cell *end = tally->end;
	struct gpmu_ioc_value *value = gpmu_row_values(row);
	u64 enabled = tally->enabled;

	row->paused_ms = tally->paused_ms;
	row->enabled_ns = enabled;
	row->pace = tally->pacer.count;
	row->pace_ns = tally->pacer.ns;
	for (const struct gpmu_cell *cell = tally->cells; cell != end; cell++, value++) {
		value->count = cell->count;
		value->running_ns = enabled - cell->missed;
		value->paced = cell->paced;
		value->flags = cell->flags;
		value->disturbances = cell->disturbances;
	}
	/* The other events' crossings are zero in the set's row from the start. */
	gpmu_for_each_threshold(threshold, tally)
		gpmu_row_values(row)[threshold->index].crossings = threshold->crossings;
}

/* Returns the set's own row, which lasts until the next call. */
struct gpmu_ioc_row *gpmu_row_of(const struct gpmu_tally *tally)
{
	struct gpmu_ioc_row *row = tally->set->rows.one;
	u32 seq;

	lockdep_assert_held(&tally->set->mutex);
	do {
		seq = raw_read_seqcount_begin(&tally->seq);
		row_copy(row, tally);
	} while (read_seqcount_retry(&tally->seq, seq));
	return row;
}

void gpmu_row_add(struct gpmu_ioc_row *restrict sum, struct gpmu_ioc_row *restrict row,
		  u32 nr_events)
{
	const struct gpmu_ioc_value *value = gpmu_row_values(row), *end = value + nr_events;
	struct gpmu_ioc_value *total = gpmu_row_values(sum);

	sum->paused_ms += row->paused_ms;
	sum->enabled_ns += row->enabled_ns;
	sum->pace += row->pace;
	sum->pace_ns += row->pace_ns;
	for (; value != end; value++, total++) {
		total->count += value->count;
		total->running_ns += value->running_ns;
		total->paced += value->paced;
		total->crossings += value->crossings;
		total->flags |= value->flags;
		total->disturbances += value->disturbances;
	}
}

/* Keep the totals of a thread's tally that is about to be freed. */
void gpmu_row_disown(const struct gpmu_tally *tally)
{
	struct gpmu_ioc_row *row = gpmu_row_of(tally);
	struct gpmu_target *target = tally->target;

	raw_spin_lock_irq(&target->lock);
	gpmu_row_add(target->unowned, row, tally->set->events.nr);
	raw_spin_unlock_irq(&target->lock);
}

/* Put into @sum all that the target has counted, but for the tally @except unless that is NULL. */
void gpmu_row_sum(struct gpmu_ioc_row *sum, struct gpmu_target *target,
		  const struct gpmu_tally *except)
{
	const struct gpmu_set *set = target->set;
	const struct gpmu_tally *tally;

	if (target->unowned) {
		raw_spin_lock_irq(&target->lock);
		memcpy(sum, target->unowned, set->rows.size);
		raw_spin_unlock_irq(&target->lock);
	} else {
		memset(sum, 0, set->rows.size);
	}
	list_for_each_entry(tally, &target->tallies, member) {
		if (tally != except)
			gpmu_row_add(sum, gpmu_row_of(tally), set->events.nr);
		cond_resched();
	}
}
