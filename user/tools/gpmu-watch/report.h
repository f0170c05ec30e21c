/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a stream of alerts to the output and the actions. */
#ifndef GPMU_WATCH_REPORT_H
#define GPMU_WATCH_REPORT_H

#include "follow.h"
#include "monitor.h"

struct report {
	FILE *file;
	bool json;
	const char *on_alert, *on_clear; /* actions, or NULL */
	const struct target *target;
	struct follower *follower;
	struct gpmu_alerts *alerts; /* NULL if only metrics are watched */
	const struct gpmu_events *events; /* the set's; NULL for a listener */
};

/* Reports a threshold on a metric that a sample at @time_ns has raised or cleared for a target. */
void report_metric(const struct report *report, const struct monitor_threshold *threshold,
		   const struct standing *standing, int64_t key, uint64_t time_ns);

/* Reports the account of a threshold on an event, with @more_flags beside its own. */
void report_summary(const struct report *report, const struct monitor_threshold *threshold,
		    const struct gpmu_ioc_delivery *delivery, uint32_t more_flags);

/* Reports every alert that has been sent, or its loss. */
void report_rest(const struct report *report);

/*
 * Reports alerts and tends the actions until @deadline_ns. Returns as target_wait() does, and
 * WAKE_END also if the output is lost.
 */
enum wake report_until(const struct report *report, struct child *child, uint64_t deadline_ns);

#endif
