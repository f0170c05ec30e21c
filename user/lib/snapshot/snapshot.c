// SPDX-License-Identifier: LGPL-2.1-or-later
/* Snapshots: making them, looking into them, and their differences. */
#include <stdlib.h>
#include <string.h>

#include "snapshot/snapshot.h"

uint64_t gpmu_new_origin(void)
{
	static uint64_t last;

	return __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
}

struct gpmu_snapshot *gpmu_snapshot_alloc(struct gpmu_description *description, size_t nr_rows)
{
	const size_t nr_events = description->events->count;
	const size_t row_size = nr_events * sizeof(struct gpmu_cell) + sizeof(struct gpmu_row);
	struct gpmu_snapshot *snapshot = malloc(sizeof(*snapshot) + nr_rows * row_size);

	if (!snapshot) {
		gpmu_fail_memory();
		return NULL;
	}
	*snapshot = (struct gpmu_snapshot){
		.description = description,
		.level = GPMU_AS_READ,
		.nr_rows = nr_rows,
		.nr_events = nr_events,
		.rows = (struct gpmu_row *)(snapshot + 1),
	};
	snapshot->cells = (struct gpmu_cell *)(snapshot->rows + nr_rows);
	gpmu_hold(&description->references);
	return snapshot;
}

struct gpmu_snapshot *gpmu_snapshot_alloc_like(const struct gpmu_snapshot *model, size_t nr_rows)
{
	struct gpmu_snapshot *snapshot = gpmu_snapshot_alloc(model->description, nr_rows);

	if (!snapshot)
		return NULL;
	snapshot->origin = model->origin;
	snapshot->serial = model->serial;
	snapshot->time_ns = model->time_ns;
	snapshot->elapsed_ns = model->elapsed_ns;
	snapshot->level = model->level;
	return snapshot;
}

void gpmu_snapshot_free(struct gpmu_snapshot *snapshot)
{
	if (!snapshot)
		return;
	if (snapshot->max_rows) {
		free(snapshot->rows);
		free(snapshot->cells);
	}
	gpmu_description_put(snapshot->description);
	free(snapshot);
}

size_t gpmu_snapshot_nr_rows(const struct gpmu_snapshot *snapshot)
{
	return snapshot->nr_rows;
}

size_t gpmu_snapshot_nr_events(const struct gpmu_snapshot *snapshot)
{
	return snapshot->nr_events;
}

const struct gpmu_row *gpmu_snapshot_row(const struct gpmu_snapshot *snapshot, size_t row)
{
	return row < snapshot->nr_rows ? &snapshot->rows[row] : NULL;
}

const struct gpmu_value *gpmu_snapshot_value(const struct gpmu_snapshot *snapshot, size_t row,
					     size_t event)
{
	if (row >= snapshot->nr_rows || event >= snapshot->nr_events)
		return NULL;
	return &gpmu_row_cells(snapshot, row)[event].value;
}

uint32_t gpmu_snapshot_get_flags(const struct gpmu_snapshot *snapshot, size_t row, size_t event)
{
	const struct gpmu_value *value = gpmu_snapshot_value(snapshot, row, event);
	const struct gpmu_description *description = snapshot->description;

	if (!value)
		return GPMU_COUNT_NOT_COUNTED;
	/* A CPU with no enabled time was offline, not asleep. */
	if (value->enabled_ns || (value->flags & (GPMU_COUNT_NOT_SUPPORTED | GPMU_COUNT_ABSENT)) ||
	    !snapshot->elapsed_ns || !description->nr_targets ||
	    description->targets[0].kind == GPMU_KIND_CPUS)
		return value->flags;
	return value->flags & ~GPMU_COUNT_NOT_COUNTED;
}

uint64_t gpmu_snapshot_time_ns(const struct gpmu_snapshot *snapshot)
{
	return snapshot->time_ns;
}

uint64_t gpmu_snapshot_elapsed_ns(const struct gpmu_snapshot *snapshot)
{
	return snapshot->elapsed_ns;
}

void gpmu_snapshot_mark_cut_short(struct gpmu_snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->nr_rows * snapshot->nr_events; i++) {
		snapshot->cells[i].marks |= GPMU_COUNT_CUT_SHORT;
		gpmu_cell_derive_flags(&snapshot->cells[i]);
	}
}

int gpmu_compare_rows(const struct gpmu_row *a, const struct gpmu_row *b, int level)
{
	const struct gpmu_place *p = &a->place, *q = &b->place;
	int order;

	if (level == GPMU_BY_KEY)
		return COMPARE(a->key, b->key);
	order = COMPARE(a->target, b->target) ?: COMPARE(p->cpu, q->cpu);
	/* A CPU is the same one before and after its place becomes known. */
	if (order || p->cpu >= 0)
		return order;
	order = COMPARE(p->node, q->node) ?: COMPARE(p->socket, q->socket);
	return order ?: COMPARE(p->die, q->die) ?: COMPARE(p->core, q->core);
}

static void subtract_rows(const struct gpmu_snapshot *before, struct gpmu_snapshot *diff)
{
	const bool successive = diff->serial == before->serial + 1;

	for (size_t row = 0, old = 0; row < diff->nr_rows; row++) {
		struct gpmu_cell *cells = gpmu_row_cells(diff, row);
		int order = -1;

		while (old < before->nr_rows && order < 0) {
			order = gpmu_compare_rows(&before->rows[old], &diff->rows[row],
						  diff->level);
			old += order < 0;
		}
		if (order) {
			if (diff->rows[row].elapsed_ns > diff->elapsed_ns)
				diff->rows[row].elapsed_ns = diff->elapsed_ns;
			continue;
		}
		diff->rows[row].elapsed_ns -= before->rows[old].elapsed_ns;
		for (size_t i = 0; i < diff->nr_events; i++)
			cells[i] = gpmu_cell_diff(&gpmu_row_cells(before, old)[i], &cells[i],
						  successive);
	}
}

struct gpmu_snapshot *gpmu_snapshot_diff(const struct gpmu_snapshot *before,
					 const struct gpmu_snapshot *after)
{
	struct gpmu_snapshot *diff;

	if (before && (before->origin != after->origin || before->level != after->level ||
		       before->nr_events != after->nr_events || before->serial > after->serial ||
		       before->elapsed_ns > after->elapsed_ns)) {
		gpmu_fail(
			GPMU_ERROR_INVALID, EINVAL,
			"a difference needs two snapshots of one set, summed alike, the earlier one first");
		return NULL;
	}
	diff = gpmu_snapshot_alloc_like(after, after->nr_rows);
	if (!diff)
		return NULL;
	memcpy(diff->rows, after->rows, after->nr_rows * sizeof(*diff->rows));
	memcpy(diff->cells, after->cells, after->nr_rows * after->nr_events * sizeof(*diff->cells));
	if (before) {
		diff->elapsed_ns -= before->elapsed_ns;
		subtract_rows(before, diff);
	}
	return diff;
}
