// SPDX-License-Identifier: LGPL-2.1-or-later
/* Snapshots, their differences and their sums. */
#include <stdlib.h>
#include <string.h>

#include "snapshot/snapshot.h"

struct gpmu_snapshot *gpmu_snapshot_new(size_t nr_rows, size_t nr_events)
{
	size_t row_size = nr_events * sizeof(struct gpmu_cell) + sizeof(struct gpmu_row);
	struct gpmu_snapshot *snapshot = malloc(sizeof(*snapshot) + nr_rows * row_size);

	if (!snapshot) {
		gpmu_fail_memory();
		return NULL;
	}
	*snapshot = (struct gpmu_snapshot){
		.level = -1,
		.nr_rows = nr_rows,
		.nr_events = nr_events,
		.rows = (struct gpmu_row *)&snapshot->cells[nr_rows * nr_events],
	};
	return snapshot;
}

static struct gpmu_snapshot *new_like(const struct gpmu_snapshot *model, size_t nr_rows)
{
	struct gpmu_snapshot *snapshot = gpmu_snapshot_new(nr_rows, model->nr_events);

	if (!snapshot)
		return NULL;
	snapshot->set = model->set;
	snapshot->serial = model->serial;
	snapshot->time_ns = model->time_ns;
	snapshot->elapsed_ns = model->elapsed_ns;
	snapshot->level = model->level;
	return snapshot;
}

void gpmu_snapshot_free(struct gpmu_snapshot *snapshot)
{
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
	return &snapshot->cells[row * snapshot->nr_events + event].value;
}

uint64_t gpmu_snapshot_time_ns(const struct gpmu_snapshot *snapshot)
{
	return snapshot->time_ns;
}

uint64_t gpmu_snapshot_elapsed_ns(const struct gpmu_snapshot *snapshot)
{
	return snapshot->elapsed_ns;
}

const char *gpmu_count_flag_name(uint32_t flag)
{
	static const char *const names[] = {
		"not-counted", "not-supported", "absent",     "scaled",
		"partial",     "disturbed",	"unverified", "missed"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (flag == 1U << i)
			return names[i];
	return NULL;
}

static int compare_rows(const struct gpmu_row *a, const struct gpmu_row *b, int level)
{
	/* Rows by CPU keep the order of the CPUs' numbers, wherever those are. */
	const bool by_place = level > GPMU_BY_CPU;
	const int32_t keys[][2] = {
		{ a->target, b->target },	  { a->place.cpu, b->place.cpu },
		{ a->place.node, b->place.node }, { a->place.socket, b->place.socket },
		{ a->place.die, b->place.die },	  { a->place.core, b->place.core },
	};

	for (size_t i = 0; i < (by_place ? ARRAY_SIZE(keys) : 2); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1] ? -1 : 1;
	return 0;
}

/* A sum shrinks when a target is removed from it. */
static uint64_t gain(uint64_t before, uint64_t after)
{
	return after > before ? after - before : 0;
}

/* Between @adjacent reads, what was made up for earlier intervals does not belong to this one. */
struct gpmu_cell gpmu_cell_diff(const struct gpmu_cell *before, const struct gpmu_cell *after,
				bool adjacent)
{
	struct gpmu_cell diff = {
		.value = {
			.count = gain(before->value.count + (adjacent ? after->carried : 0),
				      after->value.count),
			.raw = gain(before->value.raw, after->value.raw),
			.enabled_ns = gain(before->value.enabled_ns, after->value.enabled_ns),
			.running_ns = gain(before->value.running_ns, after->value.running_ns),
			.crossings = gain(before->value.crossings, after->value.crossings),
			/* What was missing at the start may have been added since. */
			.flags = after->value.flags | (before->value.flags & GPMU_COUNT_MISSED),
		},
		.gap_ns = gain(before->gap_ns, after->gap_ns + (adjacent ? after->carried_ns : 0)),
		.disturbances = after->disturbances - before->disturbances,
		.wall_clock = after->wall_clock,
	};

	gpmu_cell_derive_flags(&diff);
	return diff;
}

static void diff_rows(const struct gpmu_snapshot *before, const struct gpmu_snapshot *after,
		      struct gpmu_snapshot *diff)
{
	const bool adjacent = after->serial == before->serial + 1;
	const size_t width = after->nr_events;

	for (size_t row = 0, old = 0; row < after->nr_rows && old < before->nr_rows;) {
		int order = compare_rows(&before->rows[old], &after->rows[row], after->level);

		for (size_t i = 0; !order && i < width; i++)
			diff->cells[row * width + i] =
				gpmu_cell_diff(&before->cells[old * width + i],
					       &after->cells[row * width + i], adjacent);
		old += order <= 0;
		row += order >= 0;
	}
}

struct gpmu_snapshot *gpmu_snapshot_diff(const struct gpmu_snapshot *before,
					 const struct gpmu_snapshot *after)
{
	struct gpmu_snapshot *diff;

	if (before && (before->set != after->set || before->level != after->level ||
		       before->serial > after->serial)) {
		gpmu_fail(
			GPMU_ERROR_INVALID, EINVAL,
			"a difference needs two snapshots of one set, summed alike, the earlier one first");
		return NULL;
	}
	diff = new_like(after, after->nr_rows);
	if (!diff)
		return NULL;
	memcpy(diff->rows, after->rows, after->nr_rows * sizeof(*diff->rows));
	memcpy(diff->cells, after->cells, after->nr_rows * after->nr_events * sizeof(*diff->cells));
	if (before) {
		diff->elapsed_ns -= before->elapsed_ns;
		diff_rows(before, after, diff);
	}
	return diff;
}

/* Leaves in the row's target and place only what tells it from others at @level. */
static int place_row(struct gpmu_row *row, enum gpmu_level level)
{
	struct gpmu_place *place = &row->place;

	if (level <= GPMU_BY_NODE && place->cpu >= 0 && gpmu_cpu_place(place->cpu, place) &&
	    gpmu_error_kind() != GPMU_ERROR_TARGET)
		return gpmu_failure();
	if (level > GPMU_BY_CPU)
		place->cpu = -1;
	if (level > GPMU_BY_CORE)
		place->core = -1;
	if (level > GPMU_BY_DIE)
		place->die = -1;
	if (level > GPMU_BY_SOCKET)
		place->socket = -1;
	if (level != GPMU_BY_CPU && level != GPMU_BY_NODE)
		place->node = -1;
	if (level == GPMU_BY_ALL)
		row->target = -1;
	return 0;
}

static void add_cell(struct gpmu_cell *sum, const struct gpmu_cell *cell)
{
	if (cell->wall_clock || (sum->value.flags & GPMU_COUNT_ABSENT)) {
		if (cell->value.count >= sum->value.count)
			*sum = *cell;
		return;
	}
	if (cell->value.flags & GPMU_COUNT_ABSENT)
		return;
	sum->value.count += cell->value.count;
	sum->value.raw += cell->value.raw;
	sum->value.enabled_ns += cell->value.enabled_ns;
	sum->value.running_ns += cell->value.running_ns;
	sum->value.crossings += cell->value.crossings;
	sum->value.flags |= cell->value.flags;
	sum->gap_ns += cell->gap_ns;
	sum->carried += cell->carried;
	sum->carried_ns += cell->carried_ns;
	sum->disturbances += cell->disturbances;
	gpmu_cell_derive_flags(sum);
}

struct keyed_row {
	struct gpmu_row row;
	const struct gpmu_cell *cells;
};

static int compare_keyed(const void *a, const void *b, void *level)
{
	return compare_rows(&((const struct keyed_row *)a)->row,
			    &((const struct keyed_row *)b)->row, *(enum gpmu_level *)level);
}

static struct gpmu_snapshot *sum_rows(const struct gpmu_snapshot *snapshot,
				      const struct keyed_row *keyed, enum gpmu_level level)
{
	const size_t width = snapshot->nr_events;
	struct gpmu_snapshot *sum;
	size_t nr_rows = 0;

	for (size_t i = 0; i < snapshot->nr_rows; i++)
		nr_rows += !i || compare_rows(&keyed[i - 1].row, &keyed[i].row, level);
	sum = new_like(snapshot, level == GPMU_BY_ALL ? 1 : nr_rows);
	if (!sum)
		return NULL;
	sum->level = level;
	if (!nr_rows && level == GPMU_BY_ALL) {
		sum->rows[0] = (struct gpmu_row){ .target = -1, .place = { -1, -1, -1, -1, -1 } };
		for (size_t j = 0; j < width; j++)
			sum->cells[j] = (struct gpmu_cell){ .value.flags = GPMU_COUNT_NOT_COUNTED };
	}

	for (size_t i = 0, at = 0; i < snapshot->nr_rows; i++) {
		const struct gpmu_row *from = &keyed[i].row;
		struct gpmu_row *to = &sum->rows[at];

		if (!i || compare_rows(to, from, level)) {
			at += i > 0;
			sum->rows[at] = *from;
			memcpy(&sum->cells[at * width], keyed[i].cells,
			       width * sizeof(*sum->cells));
			continue;
		}
		to->nr_cpus += from->nr_cpus;
		to->flags = ((to->flags | from->flags) & ~GPMU_ROW_GONE) |
			    (to->flags & from->flags);
		for (size_t j = 0; j < width; j++)
			add_cell(&sum->cells[at * width + j], &keyed[i].cells[j]);
	}
	return sum;
}

struct gpmu_snapshot *gpmu_snapshot_aggregate(const struct gpmu_snapshot *snapshot,
					      enum gpmu_level level)
{
	struct gpmu_snapshot *sum = NULL;
	struct keyed_row *keyed;
	int err = 0;

	if ((unsigned int)level > GPMU_BY_ALL || (int)level < snapshot->level ||
	    (level == GPMU_BY_NODE && snapshot->level > GPMU_BY_CPU &&
	     snapshot->level != (int)level)) {
		gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "these rows cannot be summed to level %d",
			  level);
		return NULL;
	}
	keyed = calloc(snapshot->nr_rows + 1, sizeof(*keyed));
	if (!keyed) {
		gpmu_fail_memory();
		return NULL;
	}
	for (size_t i = 0; !err && i < snapshot->nr_rows; i++) {
		keyed[i].row = snapshot->rows[i];
		keyed[i].cells = &snapshot->cells[i * snapshot->nr_events];
		err = place_row(&keyed[i].row, level);
	}
	if (!err) {
		if (level > GPMU_BY_CPU && level < GPMU_BY_MACHINE)
			qsort_r(keyed, snapshot->nr_rows, sizeof(*keyed), compare_keyed, &level);
		sum = sum_rows(snapshot, keyed, level);
	}
	free(keyed);
	return sum;
}
