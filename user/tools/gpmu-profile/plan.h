/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which events are sampled, and in which run. Each keeps a counter for the whole of its run. */
#ifndef GPMU_PROFILE_PLAN_H
#define GPMU_PROFILE_PLAN_H

#include "settings.h"

/* The events of one run, as indices into the plan's. */
struct pass {
	size_t *events;
	size_t nr;
};

struct plan {
	struct gpmu_events *events;
	struct gpmu_metrics *metrics;
	size_t nr_events, nr_metrics;
	size_t nr_named; /* the events after these are only the metrics' inputs */
	size_t *original; /* by event: the first that counts the same, which alone is sampled */
	struct pass *passes;
	size_t nr_passes;
};

/* Dies if the events are refused, or outnumber the counters without --rerun. */
void plan_make(struct plan *plan, const struct settings *settings);

/* A pass's events with their thresholds, for gpmu_events_free(). */
struct gpmu_events *plan_list(const struct plan *plan, const struct pass *pass);

void plan_free(struct plan *plan);

#endif
