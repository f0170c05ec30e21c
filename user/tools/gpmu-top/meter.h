/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Columns that are metrics of one counter set. */
#ifndef GPMU_TOP_METER_H
#define GPMU_TOP_METER_H

#include "columns.h"
#include "target.h"

/* Starts out as zeroes. */
struct meter {
	struct feed *feeds; /* in the order of the metrics */
	size_t nr_feeds;
	struct gpmu_events *events;
	struct gpmu_metrics *metrics;
	struct gpmu_set *set;
	struct gpmu_snapshot *last;
	const struct gpmu_cpus *cpus; /* those that get a row, or NULL for all */
	const struct target *target; /* NULL for the whole machine */
	bool by_cpu;
};

/*
 * Whether the machine can give a recipe of ORIGIN_METRIC. If it cannot, @tier is the one that
 * would, or off.
 */
bool meter_can_count(struct gpmu_machine *machine, const struct recipe *recipe,
		     enum gpmu_tier *tier);
bool meter_has_pmu(const struct recipe *recipe);

/* Takes a recipe of either kind. With @devices, each PMU that it sums has a row too. */
void meter_plan(struct meter *meter, const struct recipe *recipe, int column, bool devices);

/* These return 0, or what the library did. A NULL @target is the whole machine. */
int meter_start(struct meter *meter, struct gpmu_machine *machine, const struct target *target);
int meter_read(struct meter *meter, struct sheet *sheet, bool verdict);

void meter_free(struct meter *meter);

#endif
