/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events and metrics to count, and the sets that they go into. */
#ifndef GPMU_READ_PLAN_H
#define GPMU_READ_PLAN_H

#include "config.h"

/* The events of one set. Where events are paired with cgroups, each cgroup has a part. */
struct part {
	struct gpmu_events *events;
	size_t *columns; /* each event's index in the plan's list; NULL if @events is that list */
	int cgroup; /* for a paired part, an index into the target's cgroups or -1 for none */
};

struct plan {
	struct gpmu_events *events;
	size_t nr_named; /* the events after these are only there for the metrics */
	struct gpmu_metrics *metrics; /* or NULL */
	struct part *parts;
	size_t nr_parts;
};

/* Dies if anything is refused, and otherwise says what is left out. */
void plan_make(struct plan *plan, const struct config *config);
void plan_free(struct plan *plan);

/* Whether every event, apart from duration_time, counts for a whole core or socket. */
bool plan_needs_cpus(const struct plan *plan);

#endif
