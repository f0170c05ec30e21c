/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Columns that are metrics of one counter set. */
#ifndef GPMU_TOP_COUNTERS_H
#define GPMU_TOP_COUNTERS_H

#include "columns.h"
#include "sampler.h"
#include "target.h"

/* Starts out as zeroes. */
struct counters {
	struct metric_def *defs; /* in the order of the metrics */
	size_t nr_defs;
	struct gpmu_metrics *metrics;
	struct sampler sampler;
	const struct gpmu_cpus *cpus; /* those that get a row, or NULL for all */
	const struct target *target; /* NULL for the whole machine */
};

/*
 * Whether the machine can give a column of ORIGIN_METRIC. If it cannot, @tier is the one that
 * would, or off.
 */
bool counters_can_count(struct gpmu_machine *machine, const struct column_def *def,
			enum gpmu_tier *tier);
bool counters_has_pmu(const struct column_def *def);

/* Takes a column of either kind. With @devices, each PMU that it sums has a row too. */
void counters_plan(struct counters *counters, const struct column_def *def, int column,
		   bool devices);

/* These return 0, or what the library did. A NULL @target is the whole machine. */
int counters_start(struct counters *counters, struct gpmu_machine *machine,
		   const struct target *target);
/* With @early, the interval goes on after the read. */
int counters_read(struct counters *counters, struct table *table, bool verdict, bool early);

void counters_free(struct counters *counters);

#endif
