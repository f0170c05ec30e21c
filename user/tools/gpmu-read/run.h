/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One measurement, from making the sets to their last counts. */
#ifndef GPMU_READ_RUN_H
#define GPMU_READ_RUN_H

#include "control.h"
#include "plan.h"
#include "sampler.h"
#include "threads.h"

struct run {
	const struct config *config;
	const struct plan *plan;
	struct report *report;
	struct control *control;

	struct child child;
	struct threads threads;
	struct sampler *samplers; /* by part */
	bool delayed; /* counting has yet to start, at @start_ns */
	uint64_t start_ns;
	uint64_t tick_ns; /* when the last interval of -I ended */
	uint64_t elapsed_ns; /* at the last read */
	uint64_t nr_intervals;
	bool timed_out; /* --timeout ended it */
	bool cut_short; /* a signal ended it before its work was done */
};

/* Opens the sets and the report. Returns false if the command could not start; a refusal is fatal. */
bool run_start(struct run *run);

/*
 * Counts, and prints the intervals. It returns true, and may be called again, if the command has
 * outlived a SIGTERM by its grace: the counts so far have then been read. Otherwise the run is over.
 */
bool run_wait(struct run *run);

/* Takes the last counts, and gives the counters back. The command may outlast this. */
void run_stop(struct run *run);

/* Adds the totals of the last read to @summary, and their sum to @overall. */
void run_summarize(const struct run *run, struct gpmu_summary *summary,
		   struct gpmu_summary *overall);

/* Waits for the command, and returns its status. */
int run_finish(struct run *run);

#endif
