/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events and metrics to count, and the sets that they go into. */
#ifndef GPMU_READ_PLAN_H
#define GPMU_READ_PLAN_H

#include "config.h"

/* The events of one set. Where events are paired with cgroups, each cgroup has one. */
struct part {
	struct gpmu_events *events;
	size_t *indices; /* of each in the plan's list; NULL if this is that list */
	int cgroup; /* for a paired part, an index into the target's cgroups or -1 for none */
};

struct plan {
	struct gpmu_machine *machine;
	struct gpmu_events *events;
	char **names; /* by event, to print */
	size_t nr_events;
	size_t nr_named; /* those after these are only there for the metrics */
	struct gpmu_metrics *metrics; /* or NULL */
	size_t nr_metrics;
	double *zeroes; /* a count for each event, for the metrics of a target that slept */
	struct part *parts;
	size_t nr_parts;
};

/* Dies if anything is refused, and otherwise says what is left out. */
void plan_make(struct plan *plan, const struct config *config);
void plan_free(struct plan *plan);

/* Whether every event, apart from duration_time, counts for a whole core or socket. */
bool plan_needs_cpus(const struct plan *plan);

#endif
