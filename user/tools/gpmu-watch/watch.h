/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A watch on thresholds of one's own: its set, its samples and its summary. */
#ifndef GPMU_WATCH_WATCH_H
#define GPMU_WATCH_WATCH_H

#include "options.h"
#include "report.h"
#include "rule.h"

/* A watch that has not started, or death. An @interval_ns of 0 is the default. */
struct watch *watch_new(const struct options *options, const struct rules *rules,
			uint64_t interval_ns);

/* Starts to count on the target, which for a command comes before child_start(); or dies. */
void watch_start(struct watch *watch, const struct child *child);

/* Reports until the watch is over, and then the summaries. */
void watch_run(struct watch *watch, struct report *report, struct child *child);

void watch_free(struct watch *watch);

#endif
