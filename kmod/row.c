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

void gpmu_row_add(struct gpmu_ioc_row *sum, const struct gpmu_tally *tally)
{
	struct gpmu_ioc_row *row = gpmu_row_of(tally);

	sum->paused_ms += row->paused_ms;
	sum->enabled_ns += row->enabled_ns;
	sum->pace += row->pace;
	sum->pace_ns += row->pace_ns;
	for (u32 i = 0; i < tally->set->events.nr; i++) {
		const struct gpmu_ioc_value *value = &gpmu_row_values(row)[i];
		struct gpmu_ioc_value *total = &gpmu_row_values(sum)[i];

		total->count += value->count;
		total->running_ns += value->running_ns;
		total->paced += value->paced;
		total->crossings += value->crossings;
		total->flags |= value->flags;
		total->disturbances += value->disturbances;
	}
}
