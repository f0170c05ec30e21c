/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A watch on thresholds of one's own: its samples, its warnings and its summary. */
#ifndef GPMU_WATCH_WATCH_H
#define GPMU_WATCH_WATCH_H

#include "options.h"
#include "report.h"

/* Starts out as zeroes. */
struct watch {
	struct monitor_plan plan;
	struct monitor monitor;
	struct report *report;
	struct child *child;
	uint32_t *warned; /* by threshold: the GPMU_COUNT_* flags that the last warning was about */
	uint32_t warned_rows; /* GPMU_ROW_* */
};

/*
 * Starts to count on the target, or dies. For a command it comes before child_start(). An
 * @interval_ns of 0 is the default.
 */
void watch_start(struct watch *watch, const struct options *options,
		 const struct subjects *subjects, uint64_t interval_ns);

/* Reports until the watch is over, and then the summaries. Frees what watch_start() made. */
void watch_run(struct watch *watch);

#endif
