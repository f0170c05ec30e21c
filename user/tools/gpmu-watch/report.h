/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a stream of alerts to the output and the actions. */
#ifndef GPMU_WATCH_REPORT_H
#define GPMU_WATCH_REPORT_H

#include "fields.h"
#include "target.h"

struct report {
	FILE *file;
	bool json;
	const char *on_alert, *on_clear; /* actions, or NULL */
	const struct target *target;
	const struct gpmu_events *events; /* the set's; NULL for a listener */
};

void report_record(const struct report *report, const struct record *record);

/* Prints a record of the type "alert" or "clear", and runs its action. */
void report_change(const struct report *report, const struct record *record, bool raised);

/* Reports all that has been sent, or its loss. Here and below, @alerts may be NULL. */
void report_rest(const struct report *report, struct gpmu_alerts *alerts);

/*
 * Reports alerts and tends the actions until @deadline_ns. Returns false when the watch is over:
 * as for target_wait(), or because the output is lost.
 */
bool report_until(const struct report *report, struct gpmu_alerts *alerts, struct child *child,
		  uint64_t deadline_ns);

#endif
