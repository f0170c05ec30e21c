/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of a job. */
#ifndef GPMU_PRIVATE_JOB_H
#define GPMU_PRIVATE_JOB_H

#include <jansson.h>
#include <math.h>

#include "snapshot/snapshot.h"

#pragma GCC visibility push(hidden)

/* A run or an interval, summed over the members so far. */
struct job_sum {
	struct gpmu_snapshot *row; /* the only one */
	uint64_t elapsed_ns; /* the longest */
	double *rates; /* of an interval: by event, the sum of the members' counts for each second */
};

struct job_sums {
	struct job_sum *items;
	size_t count, capacity;
};

/* What all the items of a run, or of all runs, add up to. */
struct job_whole {
	double seconds, cpu_seconds;
	struct gpmu_sampled *events; /* with no count or samples of a row */
	uint32_t *flags; /* by event */
};

struct job {
	struct gpmu_job public;
	uint32_t flags;
	struct gpmu_description *description; /* of every sum */
	struct job_sums runs, intervals;
	size_t max_members, max_notes, max_items;
	size_t current; /* the member that runs are added to */
	json_t *member_index, *item_index; /* hash tables, from a key to an index */
	struct job_whole *wholes; /* of all runs, and then of each */
	uint32_t marks; /* GPMU_COUNT_* of every sum */

	/* What the files say of the job. */
	int64_t nr_ranks;
	uint64_t interval_ns; /* of the first */
	char *processor; /* of the first */
	bool machines_differ;
	bool is_paired; /* its events have different targets, so no metric can be taken from them */
};

#define GPMU_NO_SPREAD ((struct gpmu_spread){ NAN, NAN, NAN, NAN, 0, 0, 0 })

/* sum.c */
void gpmu_spread_add(struct gpmu_spread *spread, double value, size_t member);
/* Adds what another member counted meanwhile, so a duration is the longer one. */
void gpmu_job_add_cell(const struct gpmu_event *event, struct gpmu_cell *sum,
		       const struct gpmu_cell *cell);
/* Returns the index that a key has, after giving it @next if it had none; or an error. */
ssize_t gpmu_job_index(json_t **table, size_t next, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* items.c. A @run counts from 1. */
const char *gpmu_job_item_noun(const struct gpmu_saved_info *info);
int gpmu_job_add_item(struct job *job, size_t run, const struct gpmu_saved_item *saved);
int gpmu_job_finish_items(struct job *job);
void gpmu_job_free_items(struct job *job);

/* check.c. This adds the notes on the sorted members, and marks the sums if they lack any. */
int gpmu_job_check(struct job *job);
/* Refuses a file with other events, and notes the first from another kind of machine. */
int gpmu_job_check_file(struct job *job, const struct gpmu_saved_info *info);

#pragma GCC visibility pop

#endif
