/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef GPMU_PRIVATE_SNAPSHOT_H
#define GPMU_PRIVATE_SNAPSHOT_H

#include "internal.h"

/* A value, with what it takes to tell the flags of a difference or a sum. */
struct gpmu_cell {
	struct gpmu_value value;
	uint64_t gap_ns; /* enabled time that the count does not stand for */
	/* What the last read added to the count, and took from the gap, for earlier intervals. */
	uint64_t carried;
	uint64_t carried_ns;
	uint32_t disturbances;
	bool wall_clock; /* the same time passes on every CPU, so it is not summed */
};

struct gpmu_snapshot {
	uint64_t set; /* tells sets apart */
	uint64_t serial; /* which of the set's reads */
	uint64_t time_ns;
	uint64_t elapsed_ns;
	int level; /* the enum gpmu_level of a sum, or -1 */
	size_t nr_rows;
	size_t nr_events;
	struct gpmu_row *rows;
	struct gpmu_cell cells[];
};

/* One event's totals on one row, as a back end has them. See struct gpmu_ioc_row for the pace. */
struct gpmu_sample {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t pace;
	uint64_t paced;
	uint64_t pace_ns;
	uint64_t crossings;
	uint32_t flags; /* those GPMU_COUNT_* that do not follow from the figures */
	uint32_t disturbances;
};

struct gpmu_span {
	uint64_t enabled_ns;
	uint64_t pace;
	uint64_t pace_ns;
};

/* Builds a scaled total from one sample after another. It starts as zeros. */
struct gpmu_tally {
	struct gpmu_cell cell;
	uint64_t pace, paced, pace_ns; /* of the last sample */
	struct gpmu_span waiting; /* the intervals since the event last ran */
};

/* scale.c */
void gpmu_tally_update(struct gpmu_tally *tally, const struct gpmu_sample *sample, size_t nr_cpus);
void gpmu_cell_derive_flags(struct gpmu_cell *cell);

/* snapshot.c */
struct gpmu_snapshot *gpmu_snapshot_new(size_t nr_rows, size_t nr_events);
struct gpmu_cell gpmu_cell_diff(const struct gpmu_cell *before, const struct gpmu_cell *after,
				bool adjacent);

#endif
