// SPDX-License-Identifier: LGPL-2.1-or-later
/* Sums of a snapshot's rows, by place or by the caller's key. */
#include <stdlib.h>
#include <string.h>

#include "snapshot/snapshot.h"

/* Row flags that a sum has only if all its rows do. */
#define UNANIMOUS (GPMU_ROW_GONE | GPMU_ROW_NESTED)

struct member {
	struct gpmu_row sum; /* has only what tells this row's sum from the others */
	const struct gpmu_row *row;
};

static int compare_members(const void *left, const void *right, void *level)
{
	const struct member *a = left, *b = right;

	return gpmu_compare_rows(&a->sum, &b->sum, *(int *)level) ?:
		       gpmu_compare_rows(a->row, b->row, GPMU_AS_READ);
}

static int compare_with_member(const void *row, const void *member)
{
	return gpmu_compare_rows(row, ((const struct member *)member)->row, GPMU_AS_READ);
}

/* Whether one of a sum's @members is a cgroup above that of @row, on the same CPUs. */
static bool is_covered(const struct gpmu_snapshot *snapshot, const struct gpmu_row *row,
		       const struct member *members, size_t count)
{
	const struct gpmu_target_info *own =
		row->flags & GPMU_ROW_NESTED ?
			gpmu_description_find(snapshot->description, row->target) :
			NULL;
	struct gpmu_row wanted = *row;

	for (const struct gpmu_target_info *above = own ? own->parent : NULL; above;
	     above = above->parent) {
		wanted.target = above->number;
		if ((row->place.cpu >= 0 || above->cpus_digest == own->cpus_digest) &&
		    bsearch(&wanted, members, count, sizeof(*members), compare_with_member))
			return true;
	}
	return false;
}

static void keep_if_shared(int32_t *kept, int32_t other)
{
	if (*kept != other)
		*kept = -1;
}

static void add_row(struct gpmu_row *sum, const struct gpmu_row *row)
{
	keep_if_shared(&sum->target, row->target);
	keep_if_shared(&sum->place.cpu, row->place.cpu);
	keep_if_shared(&sum->place.core, row->place.core);
	keep_if_shared(&sum->place.die, row->place.die);
	keep_if_shared(&sum->place.socket, row->place.socket);
	keep_if_shared(&sum->place.node, row->place.node);
	sum->nr_cpus += row->nr_cpus;
	sum->flags = ((sum->flags | row->flags) & ~UNANIMOUS) | (sum->flags & row->flags);
	if (row->elapsed_ns > sum->elapsed_ns)
		sum->elapsed_ns = row->elapsed_ns;
}

/* Appends to @sums the sum of @count members, of which at least one is not covered by another. */
static void add_sum(struct gpmu_snapshot *sums, const struct gpmu_snapshot *snapshot,
		    const struct member *members, size_t count)
{
	struct gpmu_item *const *items = snapshot->description->events->items;
	struct gpmu_cell *to = gpmu_row_cells(sums, sums->nr_rows);
	struct gpmu_row *sum = &sums->rows[sums->nr_rows++];
	bool first = true;

	for (const struct member *member = members; member < members + count; member++) {
		const struct gpmu_cell *from =
			gpmu_row_cells(snapshot, member->row - snapshot->rows);

		if (is_covered(snapshot, member->row, members, count))
			continue;
		if (first) {
			*sum = *member->row;
			memcpy(to, from, sums->nr_events * sizeof(*to));
			first = false;
			continue;
		}
		add_row(sum, member->row);
		for (size_t i = 0; i < sums->nr_events; i++) {
			if (items[i]->event.kind != GPMU_EVENT_KIND_DURATION)
				gpmu_cell_add(&to[i], &from[i]);
			else if (from[i].value.count > to[i].value.count)
				to[i] = from[i];
		}
	}
	sum->key = members->sum.key;
	if (sums->level != GPMU_BY_KEY) {
		sum->target = members->sum.target;
		sum->place = members->sum.place;
	}
}

/* The sum of everything has its one row even if there is nothing to sum. */
static void add_empty_sum(struct gpmu_snapshot *sums)
{
	sums->rows[sums->nr_rows++] = (struct gpmu_row){
		.target = -1, .place = GPMU_NOWHERE, .key = -1, .elapsed_ns = sums->elapsed_ns
	};
	for (size_t i = 0; i < sums->nr_events; i++)
		sums->cells[i] = gpmu_cell_from_value(&(struct gpmu_value){});
}

/* Frees @members. */
static struct gpmu_snapshot *sum_members(const struct gpmu_snapshot *snapshot,
					 struct member *members, size_t count, int level)
{
	struct gpmu_snapshot *sums;
	size_t nr_sums = 1, sorted = 1;

	while (sorted < count &&
	       compare_members(&members[sorted - 1], &members[sorted], &level) <= 0)
		sorted++;
	if (sorted < count)
		qsort_r(members, count, sizeof(*members), compare_members, &level);
	for (size_t i = 1; i < count; i++)
		nr_sums += !!gpmu_compare_rows(&members[i - 1].sum, &members[i].sum, level);

	sums = gpmu_snapshot_alloc_like(snapshot, nr_sums);
	if (sums) {
		sums->level = level;
		sums->nr_rows = 0;
		for (size_t start = 0, end = 0; start < count; start = end) {
			while (end < count &&
			       !gpmu_compare_rows(&members[start].sum, &members[end].sum, level))
				end++;
			add_sum(sums, snapshot, &members[start], end - start);
		}
		if (!count && level == GPMU_BY_ALL)
			add_empty_sum(sums);
	}
	free(members);
	return sums;
}

struct gpmu_snapshot *gpmu_snapshot_group(const struct gpmu_snapshot *snapshot,
					  gpmu_key_function *key_of, void *data)
{
	struct member *members = gpmu_alloc(snapshot->nr_rows, sizeof(*members));
	size_t count = 0;

	if (!members)
		return NULL;
	for (size_t i = 0; i < snapshot->nr_rows; i++) {
		members[count].row = &snapshot->rows[i];
		members[count].sum.key = key_of(&snapshot->rows[i], data);
		count += members[count].sum.key >= 0;
	}
	return sum_members(snapshot, members, count, GPMU_BY_KEY);
}

/* Whether rows that are summed by @from still say where they are at level @to. */
static bool can_sum(int from, enum gpmu_level to)
{
	if (to == GPMU_BY_NODE)
		return from <= GPMU_BY_CPU || from == GPMU_BY_NODE;
	return to == GPMU_BY_ALL || ((unsigned int)to < GPMU_BY_ALL && (int)to >= from);
}

struct gpmu_snapshot *gpmu_snapshot_aggregate(const struct gpmu_snapshot *snapshot,
					      enum gpmu_level level)
{
	struct member *members;

	if (!can_sum(snapshot->level, level)) {
		gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "these rows cannot be summed to level %d",
			  level);
		return NULL;
	}
	members = gpmu_alloc(snapshot->nr_rows, sizeof(*members));
	if (!members)
		return NULL;
	for (size_t i = 0; i < snapshot->nr_rows; i++) {
		const struct gpmu_row *row = &snapshot->rows[i];
		const bool has_node = level == GPMU_BY_CPU || level == GPMU_BY_NODE;

		members[i].row = row;
		members[i].sum.key = -1;
		members[i].sum.target = level == GPMU_BY_ALL ? -1 : row->target;
		members[i].sum.place = (struct gpmu_place){
			.cpu = level <= GPMU_BY_CPU ? row->place.cpu : -1,
			.core = level <= GPMU_BY_CORE ? row->place.core : -1,
			.die = level <= GPMU_BY_DIE ? row->place.die : -1,
			.socket = level <= GPMU_BY_SOCKET ? row->place.socket : -1,
			.node = has_node ? row->place.node : -1,
		};
	}
	return sum_members(snapshot, members, snapshot->nr_rows, (int)level);
}

static int compare_key(const void *key, const void *row)
{
	return COMPARE(*(const int64_t *)key, ((const struct gpmu_row *)row)->key);
}

int gpmu_snapshot_find_key(const struct gpmu_snapshot *snapshot, int64_t key)
{
	const struct gpmu_row *row = key < 0 ? NULL :
					       bsearch(&key, snapshot->rows, snapshot->nr_rows,
						       sizeof(*row), compare_key);

	return row ? (int)(row - snapshot->rows) : -ENOENT;
}
