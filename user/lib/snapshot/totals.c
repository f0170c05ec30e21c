// SPDX-License-Identifier: LGPL-2.1-or-later
/* Running totals. Each step is merged with the last sum into a new snapshot. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "snapshot/snapshot.h"

/* Two steps in quick succession may both fall between an event's turns on a counter. */
#define STALL_LIMIT_NS 500000000ULL
/* In place of a stall's length: the last step had nowhere to count the event. */
#define UNCOUNTABLE UINT64_MAX
/* A row flag. Such rows are dropped all at once, so that removing many takes linear time. */
#define REMOVED (1U << 31)

struct gpmu_totals {
	struct gpmu_snapshot *sum;
};

struct gpmu_totals *gpmu_totals_new(void)
{
	return gpmu_alloc(1, sizeof(struct gpmu_totals));
}

void gpmu_totals_clear(struct gpmu_totals *totals)
{
	gpmu_snapshot_free(totals->sum);
	totals->sum = NULL;
}

void gpmu_totals_free(struct gpmu_totals *totals)
{
	if (totals)
		gpmu_totals_clear(totals);
	free(totals);
}

static void copy_row(struct gpmu_snapshot *to, size_t index, const struct gpmu_snapshot *from,
		     size_t row)
{
	to->rows[index] = from->rows[row];
	memmove(gpmu_row_cells(to, index), gpmu_row_cells(from, row),
		to->nr_events * sizeof(*to->cells));
}

const struct gpmu_snapshot *gpmu_totals_get_snapshot(const struct gpmu_totals *totals)
{
	struct gpmu_snapshot *sum = totals->sum;
	size_t kept = 0;

	if (!sum || !sum->nr_removed)
		return sum;
	for (size_t row = 0; row < sum->nr_rows; row++)
		if (!(sum->rows[row].flags & REMOVED))
			copy_row(sum, kept++, sum, row);
	sum->nr_rows = kept;
	sum->nr_removed = 0;
	return sum;
}

void gpmu_totals_remove(struct gpmu_totals *totals, int64_t key)
{
	const int row = totals->sum ? gpmu_snapshot_find_key(totals->sum, key) : -1;

	if (row < 0)
		return;
	totals->sum->rows[row].flags |= REMOVED;
	totals->sum->nr_removed++;
}

/* Turns a step's @cell into the new total, given the @old one. */
static void add_cell(struct gpmu_cell *cell, const struct gpmu_cell *old)
{
	/* A late estimate counts only as far as these totals have the gap that it fills. */
	const uint64_t filled_ns = MIN(cell->late_ns, old->gap_ns);
	struct gpmu_cell total = *old;

	if (filled_ns) {
		total.value.count += (__uint128_t)cell->late_count * filled_ns / cell->late_ns;
		total.gap_ns -= filled_ns;
	}
	total.marks &= ~(GPMU_COUNT_GONE | GPMU_COUNT_NOT_SUPPORTED);
	gpmu_cell_add(&total, cell);
	*cell = total;
}

/* Makes row @index of @sum from a @row of the step, and the @old cells of that row unless NULL. */
static void add_row(struct gpmu_snapshot *sum, size_t index, const struct gpmu_snapshot *step,
		    size_t row, const struct gpmu_cell *old)
{
	copy_row(sum, index, step, row);
	for (size_t i = 0; i < sum->nr_events; i++) {
		struct gpmu_cell *cell = &gpmu_row_cells(sum, index)[i];
		uint64_t stalled_ns = old && old[i].stalled_ns != UNCOUNTABLE ? old[i].stalled_ns :
										0;

		if (!(gpmu_snapshot_get_flags(step, row, i) & GPMU_COUNT_NOT_COUNTED))
			stalled_ns = 0;
		else
			stalled_ns = cell->value.enabled_ns ? stalled_ns + step->elapsed_ns :
							      UNCOUNTABLE;
		if (old)
			add_cell(cell, &old[i]);
		cell->late_count = cell->late_ns = 0;
		cell->stalled_ns = stalled_ns;
	}
}

int gpmu_totals_add(struct gpmu_totals *totals, const struct gpmu_snapshot *step)
{
	const struct gpmu_snapshot *last = gpmu_totals_get_snapshot(totals);
	const size_t nr_old = last ? last->nr_rows : 0;
	struct gpmu_snapshot *sum;
	size_t count = 0;

	if (last && (last->level != step->level || last->nr_events != step->nr_events))
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "the steps of a total need the same events, summed alike");
	sum = gpmu_snapshot_alloc_like(last && !step->description->nr_targets ? last : step,
				       nr_old + step->nr_rows);
	if (!sum)
		return gpmu_failure();
	for (size_t old = 0, row = 0; old < nr_old || row < step->nr_rows; count++) {
		int order = old == nr_old ? 1 : -1;

		if (old < nr_old && row < step->nr_rows)
			order = gpmu_compare_rows(&last->rows[old], &step->rows[row], step->level);
		if (order < 0)
			copy_row(sum, count, last, old);
		else
			add_row(sum, count, step, row, order ? NULL : gpmu_row_cells(last, old));
		if (!order)
			sum->rows[count].elapsed_ns += last->rows[old].elapsed_ns;
		old += order <= 0;
		row += order >= 0;
	}
	sum->nr_rows = count;
	sum->origin = last ? last->origin : gpmu_new_origin();
	sum->serial = last ? last->serial + 1 : 0;
	sum->time_ns = step->time_ns;
	sum->elapsed_ns = step->elapsed_ns + (last ? last->elapsed_ns : 0);
	gpmu_totals_clear(totals);
	totals->sum = sum;
	return 0;
}

bool gpmu_totals_is_current(const struct gpmu_totals *totals, size_t row, size_t event)
{
	const struct gpmu_snapshot *sum = gpmu_totals_get_snapshot(totals);

	return sum && !(gpmu_snapshot_get_flags(sum, row, event) & GPMU_COUNT_NOT_COUNTED) &&
	       gpmu_row_cells(sum, row)[event].stalled_ns < STALL_LIMIT_NS;
}
