/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of a job. */
#ifndef GPMU_PRIVATE_JOB_H
#define GPMU_PRIVATE_JOB_H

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

struct job {
	struct gpmu_job public;
	uint32_t flags;
	struct gpmu_description *description; /* of every sum */
	struct job_sums runs, intervals;
	size_t max_members, max_notes;
	struct gpmu_mean *means; /* by quantity, of the last member */

	/* What the files say of the job. */
	int64_t nr_ranks;
	char *processor; /* of the first */
	bool machines_differ;
	bool has_parts; /* its events have different targets, so no metric can be taken from them */
};

/* check.c. This adds the notes on the sorted members, and says whether the sums lack any. */
int gpmu_job_check(struct job *job, bool *lacking);
/* Refuses a file with other events, and notes the first from another kind of machine. */
int gpmu_job_check_file(struct job *job, const struct gpmu_saved_info *info);

#pragma GCC visibility pop

#endif
