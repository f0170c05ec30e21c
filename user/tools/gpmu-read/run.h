/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One measurement, from making the sets to their last counts. */
#ifndef GPMU_READ_RUN_H
#define GPMU_READ_RUN_H

#include "control.h"
#include "report.h"

struct run {
	const struct config *config;
	const struct plan *plan;
	struct report *report;
	struct control *control;

	struct child child;
	struct threads threads;
	struct gpmu_set **sets; /* by part, like the next */
	struct gpmu_snapshot **totals;
	uint64_t start_ns, elapsed_ns;
	uint64_t nr_intervals;
	bool timed_out; /* the command was ended by --timeout */
	bool output_lost;
};

/*
 * Counts until the end, printing any intervals, and leaves the @totals. The command may outlast
 * it. Returns false if the command could not start; a refusal is fatal.
 */
bool run_count(struct run *run);

/* Flags the events in @table whose @totals cannot cover all the time that the command took. */
void run_flag_unseen_tasks(const struct run *run, struct table *table);

/* Whether the command died of the signal that --timeout sent. */
bool run_ended_as_asked(const struct run *run);

/* Waits for the command, and returns its status. */
int run_finish(struct run *run);

#endif
