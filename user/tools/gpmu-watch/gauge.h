/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Thresholds on metrics. No counter overflows at a ratio, so these are sampled. */
#ifndef GPMU_WATCH_GAUGE_H
#define GPMU_WATCH_GAUGE_H

#include "report.h"
#include "rule.h"

/* Starts out as zeroes. */
struct gauges {
	struct gauge *items;
	size_t nr;
};

/* Adds a gauge for each metric of the rule, and their inputs to @events, or dies. */
void gauges_add(struct gauges *gauges, const struct rule *rule, struct gpmu_events *events,
		uint32_t flags);

/* Judges one interval, which @sample covers. */
void gauges_judge(struct gauges *gauges, const struct gpmu_snapshot *sample, uint64_t span_ns,
		  const struct report *report);

void gauges_free(struct gauges *gauges);

#endif
