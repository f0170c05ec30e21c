/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef GPMU_SCALE_H
#define GPMU_SCALE_H

#include "snapshot/snapshot.h"

/*
 * One event's totals on one row, as its source has them. Scaling goes by core cycles where the
 * source has those, because time includes steal.
 */
struct gpmu_sample {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t cycles_ns; /* the part of @enabled_ns for which cycles were counted */
	uint64_t enabled_cycles; /* the cycles in that part */
	uint64_t running_cycles; /* those of them during which the event ran */
	uint64_t crossings;
	uint32_t paused_ms; /* as in struct gpmu_ioc_row */
	uint32_t marks; /* these three as in struct gpmu_cell */
	uint32_t disturbances;
	uint32_t outages;
};

struct gpmu_span {
	uint64_t enabled_ns;
	uint64_t cycles_ns;
	uint64_t enabled_cycles;
};

/* Builds a scaled total from one sample after another. It starts as zeros. */
struct gpmu_scaler {
	struct gpmu_cell cell;
	uint64_t cycles_ns, enabled_cycles, running_cycles; /* of the last sample */
	uint32_t paused_ms; /* likewise */
	uint32_t disturbances; /* that the source did not see */
	struct gpmu_span waiting; /* the intervals since the event last ran */
};

void gpmu_scaler_update(struct gpmu_scaler *scaler, const struct gpmu_sample *sample,
			size_t nr_cpus);
void gpmu_scaler_disturb(struct gpmu_scaler *scaler);

#endif
