/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One measurement, from making the sets to their last counts. */
#ifndef GPMU_READ_RUN_H
#define GPMU_READ_RUN_H

#include "control.h"
#include "follow.h"
#include "plan.h"
#include "sampler.h"
#include "threads.h"

/* Where the counts of every run go. */
struct sink {
	struct results results;
	struct gpmu_save *save; /* or NULL */
	bool save_failed; /* a message has said so */
};

/* For a target that is open-ended. It outlives the runs, so that a cgroup has one key in all. */
struct following {
	struct follower *follower; /* or NULL */
	struct gpmu_set *set; /* the running one, or NULL */
	bool missed; /* a cgroup could not be counted, and a message has said so */
};

struct run {
	const struct config *config;
	const struct plan *plan;
	struct sink *sink;
	struct control *control;
	struct following *following;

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

/* Adds the totals of the last read to the results, which is all that an early report needs. */
void run_summarize(const struct run *run);

/* Saves a run that has stopped, and unless it is @omitted adds it to the results. */
void run_record(const struct run *run, bool omitted);

/* Waits for the command, and returns its status. */
int run_finish(struct run *run);

#endif
