// SPDX-License-Identifier: LGPL-2.1-or-later
/* Snapshots that are made from kept figures, and not read from a set. */
#include <stdlib.h>

#include "snapshot/snapshot.h"

struct gpmu_snapshot *gpmu_snapshot_new(const struct gpmu_events *events, enum gpmu_backend backend,
					uint64_t time_ns, uint64_t elapsed_ns)
{
	struct gpmu_events *copy = gpmu_events_copy(events);
	struct gpmu_description *description = copy ? gpmu_description_new(copy, backend) : NULL;
	struct gpmu_snapshot *snapshot = description ? gpmu_snapshot_alloc(description, 0) : NULL;

	gpmu_description_put(description);
	gpmu_events_free(copy);
	if (snapshot) {
		snapshot->time_ns = time_ns;
		snapshot->elapsed_ns = elapsed_ns;
	}
	return snapshot;
}

static int fail_order(void)
{
	return gpmu_fail(
		GPMU_ERROR_INVALID, EINVAL,
		"a new snapshot takes its targets in rising order, and then their rows in order of target and CPU");
}

int gpmu_snapshot_add_target(struct gpmu_snapshot *snapshot, int target, enum gpmu_ioc_kind kind,
			     uint64_t id, const char *name)
{
	struct gpmu_description *description = snapshot->description;
	const struct gpmu_target_info info = {
		.number = target, .kind = kind, .id = id, .name = (char *)name
	};
	const size_t count = description->nr_targets;

	if (snapshot->origin || snapshot->nr_rows || description->references > 1 ||
	    target <= (count ? description->targets[count - 1].number : -1))
		return fail_order();
	if (kind < GPMU_KIND_CPUS || kind > GPMU_KIND_CGROUP ||
	    (count && !gpmu_kinds_mix(description->targets[0].kind, kind)))
		return gpmu_fail_mixture();
	if (kind == GPMU_KIND_CGROUP && (!name || *name != '/'))
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "a cgroup's name starts with a slash");
	return gpmu_description_add(description, &info);
}

static int make_room(struct gpmu_snapshot *snapshot)
{
	struct gpmu_row *rows = snapshot->max_rows ? snapshot->rows : NULL;
	struct gpmu_cell *cells = snapshot->max_rows ? snapshot->cells : NULL;
	size_t max_rows = snapshot->max_rows, max_cells = max_rows;

	if (gpmu_grow(&rows, &max_rows, snapshot->nr_rows, sizeof(*rows)))
		return gpmu_failure();
	if (gpmu_grow(&cells, &max_cells, snapshot->nr_rows,
		      (snapshot->nr_events ?: 1) * sizeof(*cells))) {
		if (snapshot->max_rows)
			snapshot->rows = rows;
		else
			free(rows);
		return gpmu_failure();
	}
	snapshot->rows = rows;
	snapshot->cells = cells;
	snapshot->max_rows = max_rows;
	return 0;
}

int gpmu_snapshot_add_row(struct gpmu_snapshot *snapshot, int target,
			  const struct gpmu_place *place, uint32_t nr_cpus, uint32_t flags,
			  const struct gpmu_value *values)
{
	const struct gpmu_target_info *info = gpmu_description_find(snapshot->description, target);
	const size_t index = snapshot->nr_rows;
	struct gpmu_row row = {
		.target = target,
		.place = place ? *place : GPMU_NOWHERE,
		.nr_cpus = nr_cpus,
		.flags = flags & ~GPMU_ROW_NESTED,
		.key = -1,
		.elapsed_ns = snapshot->elapsed_ns,
	};

	/* A difference or a sum has rows that are not its own to add to. */
	if (snapshot->origin || !info || (index && !snapshot->max_rows) ||
	    (index && gpmu_compare_rows(&snapshot->rows[index - 1], &row, GPMU_AS_READ) >= 0))
		return fail_order();
	if ((!index && gpmu_description_link(snapshot->description)) || make_room(snapshot))
		return gpmu_failure();
	if (info->parent)
		row.flags |= GPMU_ROW_NESTED;
	snapshot->rows[index] = row;
	for (size_t i = 0; i < snapshot->nr_events; i++)
		gpmu_row_cells(snapshot, index)[i] = gpmu_cell_from_value(&values[i]);
	return (int)snapshot->nr_rows++;
}
