/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef GPMU_PRIVATE_SNAPSHOT_H
#define GPMU_PRIVATE_SNAPSHOT_H

#include "event/events.h"

/* Faults that spoil one span. They are counted, so that a difference can tell whether it had one. */
enum gpmu_incident {
	GPMU_INCIDENT_DISTURBED,
	GPMU_INCIDENT_MISSED,
	GPMU_INCIDENT_OFFLINE,
	GPMU_INCIDENT_PAUSED,
	GPMU_NR_INCIDENTS,
};

/* A value, with all that its flags follow from. Only gpmu_cell_derive_flags() sets those. */
struct gpmu_cell {
	struct gpmu_value value;
	uint64_t gap_ns; /* enabled time that the count does not stand for */
	/* What the last read estimated for earlier intervals, and the gap that this filled. */
	uint64_t late_count;
	uint64_t late_ns;
	uint64_t stalled_ns; /* in totals: how long the event has had no counter */
	uint32_t incidents[GPMU_NR_INCIDENTS];
	uint32_t marks; /* GPMU_COUNT_* that hold for every span until they are taken off */
};

struct gpmu_target_info {
	int number;
	enum gpmu_ioc_kind kind;
	uint64_t id;
	uint64_t cpus_digest; /* equal for targets on the same CPUs */
	char *name;
	const struct gpmu_target_info *parent; /* the nearest cgroup that includes this one */
};

/* What the rows of a snapshot mean. Snapshots share it, so it does not change once it has rows. */
struct gpmu_description {
	uint32_t references;
	struct gpmu_events *events;
	enum gpmu_backend backend;
	struct gpmu_target_info *targets; /* by number */
	size_t nr_targets, max_targets;
};

/* In place of an enum gpmu_level. */
#define GPMU_AS_READ (-1)
#define GPMU_BY_KEY (GPMU_BY_ALL + 1)

#define GPMU_NOWHERE ((struct gpmu_place){ -1, -1, -1, -1, -1 })

struct gpmu_snapshot {
	struct gpmu_description *description;
	uint64_t origin; /* tells sets and totals apart; 0 for gpmu_snapshot_new() */
	uint64_t serial; /* which of the set's reads */
	uint64_t time_ns;
	uint64_t elapsed_ns;
	int level; /* what the rows are summed by */
	size_t nr_rows;
	size_t nr_events;
	size_t nr_removed; /* in totals: rows that are still to be dropped */
	size_t max_rows; /* not 0 once gpmu_snapshot_add_row() has allocated @rows and @cells */
	struct gpmu_row *rows;
	struct gpmu_cell *cells; /* by row, then by event */
};

static inline struct gpmu_cell *gpmu_row_cells(const struct gpmu_snapshot *snapshot, size_t row)
{
	return &snapshot->cells[row * snapshot->nr_events];
}

/* cell.c */
void gpmu_cell_derive_flags(struct gpmu_cell *cell);
void gpmu_cell_add(struct gpmu_cell *sum, const struct gpmu_cell *cell);
struct gpmu_cell gpmu_cell_diff(const struct gpmu_cell *before, const struct gpmu_cell *after,
				bool successive);
struct gpmu_cell gpmu_cell_from_value(const struct gpmu_value *value);

/* description.c. gpmu_description_link() finds the parents, after the last target is added. */
struct gpmu_description *gpmu_description_new(struct gpmu_events *events,
					      enum gpmu_backend backend);
int gpmu_description_add(struct gpmu_description *description, const struct gpmu_target_info *info);
int gpmu_description_link(struct gpmu_description *description);
const struct gpmu_target_info *gpmu_description_find(const struct gpmu_description *description,
						     int target);
void gpmu_description_put(struct gpmu_description *description);

/* snapshot.c. The rows and cells of a new snapshot are for the caller to fill in. */
struct gpmu_snapshot *gpmu_snapshot_alloc(struct gpmu_description *description, size_t nr_rows);
struct gpmu_snapshot *gpmu_snapshot_alloc_like(const struct gpmu_snapshot *model, size_t nr_rows);
int gpmu_compare_rows(const struct gpmu_row *a, const struct gpmu_row *b, int level);
uint64_t gpmu_new_origin(void);

#endif
