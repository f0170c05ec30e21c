// SPDX-License-Identifier: LGPL-2.1-or-later
/* From a set's scalers to a snapshot. */
#include <string.h>

#include "set/set.h"

int gpmu_set_collect(struct gpmu_set *set, bool verify)
{
	/* The module gives whole row flags, and the other sources only add to them. */
	for (size_t i = 0; !set->module && i < set->nr_targets; i++)
		memset(set->targets[i]->row_flags, 0, set->targets[i]->nr_rows * sizeof(uint32_t));
	for_each_source(source, set)
		if ((*source)->collect(set, verify))
			return gpmu_failure();
	set->serial++;
	return 0;
}

/* Flags the rows of targets that have gone, unless a new cgroup takes the place of one. */
static void find_gone(struct gpmu_set *set)
{
	for (size_t i = 0; i < set->nr_targets; i++) {
		struct gpmu_target *target = set->targets[i];
		bool gone = set->module ? target->row_flags[0] & GPMU_ROW_GONE :
					  gpmu_target_gone(target);

		if (!gone && target->attached)
			continue;
		gone = !target->path || !gpmu_cgroup_renew(set, target, false);
		for (size_t row = 0; row < target->nr_rows; row++)
			target->row_flags[row] = (target->row_flags[row] & ~GPMU_ROW_GONE) |
						 (gone ? GPMU_ROW_GONE : 0);
	}
}

static int describe(struct gpmu_set *set)
{
	int err = 0;

	if (set->description)
		return 0;
	set->description = gpmu_description_new(set->events, set->backend);
	if (!set->description)
		return gpmu_failure();
	for (size_t i = 0; !err && i < set->nr_targets; i++)
		err = gpmu_description_add(set->description, &set->targets[i]->info);
	if (!err)
		err = gpmu_description_link(set->description);
	if (err)
		gpmu_set_forget_description(set);
	return err;
}

static struct gpmu_place place_of(struct gpmu_set *set, const struct gpmu_target *target,
				  size_t row)
{
	struct gpmu_place *place;

	if (!target->nr_cpus || (set->flags & GPMU_SET_SUM_CPUS))
		return GPMU_NOWHERE;
	place = &set->places[target->cpus[row]];
	/* sysfs tells where a CPU is only while it is online. */
	if (place->socket < 0 && !(target->row_flags[row] & GPMU_ROW_OFFLINE))
		gpmu_cpu_place(target->cpus[row], place);
	return *place;
}

/* Adds what the set knows of a target to the cells that its sources gave. */
static void add_history(const struct gpmu_set *set, const struct gpmu_target *target,
			struct gpmu_cell *cells)
{
	const bool removed = target->path && (target->row_flags[0] & GPMU_ROW_GONE);
	const size_t width = set->events->count;

	if (!target->earlier && !target->misses && !removed)
		return;
	for (size_t i = 0; i < target->nr_rows * width; i++) {
		if (target->earlier)
			gpmu_cell_add(&cells[i], &target->earlier[i]);
		if (set->events->items[i % width]->event.kind == GPMU_EVENT_KIND_DURATION)
			continue;
		cells[i].incidents[GPMU_INCIDENT_MISSED] += target->misses;
		cells[i].marks |= removed ? GPMU_COUNT_GONE : 0;
		gpmu_cell_derive_flags(&cells[i]);
	}
}

static void copy_out(struct gpmu_set *set, struct gpmu_snapshot *snapshot)
{
	struct gpmu_cell *cells = snapshot->cells;
	struct gpmu_row *row = snapshot->rows;

	for (size_t i = 0; i < set->nr_targets; i++) {
		const struct gpmu_target *target = set->targets[i];
		const uint32_t nested = set->description->targets[i].parent ? GPMU_ROW_NESTED : 0;
		const size_t nr_cells = target->nr_rows * snapshot->nr_events;

		for (size_t j = 0; j < target->nr_rows; j++)
			*row++ = (struct gpmu_row){
				.target = target->info.number,
				.place = place_of(set, target, j),
				.nr_cpus = gpmu_target_row_cpus(target),
				.flags = target->row_flags[j] | nested,
				.key = -1,
				.elapsed_ns = snapshot->elapsed_ns,
			};
		for (size_t j = 0; j < nr_cells; j++)
			cells[j] = target->scalers[j].cell;
		add_history(set, target, cells);
		cells += nr_cells;
	}
}

static struct gpmu_snapshot *take_snapshot(struct gpmu_set *set)
{
	struct gpmu_snapshot *snapshot;
	uint64_t time_ns;

	if (set->fast_reader)
		__atomic_store_n(set->fast_reader, NULL, __ATOMIC_RELAXED);
	if ((set->cgroups && gpmu_cgroups_follow(set)) ||
	    gpmu_set_collect(set, !(set->flags & GPMU_SET_NO_VERIFY)))
		return NULL;
	time_ns = gpmu_now_ns();
	find_gone(set);
	snapshot = describe(set) ? NULL : gpmu_snapshot_alloc(set->description, set->nr_rows);
	if (!snapshot)
		return NULL;
	snapshot->origin = set->origin;
	snapshot->serial = set->serial;
	snapshot->time_ns = time_ns;
	snapshot->elapsed_ns = set->elapsed_ns + (set->running ? time_ns - set->started_ns : 0);
	copy_out(set, snapshot);
	return snapshot;
}

struct gpmu_snapshot *gpmu_set_read(struct gpmu_set *set)
{
	struct gpmu_snapshot *snapshot;

	if (gpmu_set_lock(set))
		return NULL;
	snapshot = take_snapshot(set);
	pthread_mutex_unlock(&set->lock);
	return snapshot;
}
