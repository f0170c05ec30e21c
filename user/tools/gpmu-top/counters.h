/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Columns that are metrics of one counter set. */
#ifndef GPMU_TOP_COUNTERS_H
#define GPMU_TOP_COUNTERS_H

#include "columns.h"
#include "follow.h"
#include "sampler.h"

/* Starts out as zeroes. */
struct counters {
	struct metric_def *defs; /* in the order of the metrics */
	size_t nr_defs;
	struct gpmu_metrics *metrics;
	struct sampler sampler;
	const struct gpmu_cpus *cpus; /* those that get a row, or NULL for all */
	const struct target *target; /* NULL for the whole machine */
	struct follower *follower; /* NULL unless new cgroups or their names are wanted */
	struct gpmu_set *followed; /* the set, once the follower may add to it */
	bool total_only; /* CPUs and sockets get no row */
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

/* Whether a second set like this one has room beside it. On the module, they share counters. */
bool counters_fit_twice(const struct counters *counters);

/* The parts of starting and reading, for members.c. This makes a stopped set with no target. */
int counters_open(struct counters *counters, struct gpmu_machine *machine, uint32_t set_flags);
/* Gives that set the target's cgroups, now and as they come. */
int counters_follow(struct counters *counters, const struct target *target);
/* The interval's counts, or NULL. Unless it is @early, the sampler owns them. */
struct gpmu_snapshot *counters_step(struct counters *counters, bool early);
/* Gives the table's row at @place the figures of a @row of the @snapshot, and returns it. */
struct row *counters_put(const struct counters *counters, struct table *table,
			 const struct gpmu_snapshot *snapshot, size_t row, struct row_place place);

void counters_free(struct counters *counters);

#endif
