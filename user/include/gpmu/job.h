/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Jobs: the sum of several ranks or hosts, and how they differ. Part of <gpmu.h>, for gpmu's own
 * tools: it may change in any release. Callers only read the structures.
 */
#ifndef GPMU_JOB_H
#define GPMU_JOB_H

struct gpmu_figure {
	double value; /* in its quantity's unit; NAN if there is none */
	uint32_t flags; /* GPMU_COUNT_* */
	uint32_t nr_runs; /* in a mean: how many had a figure */
};

/* How some members, or threads, differ. The figures are NAN if @count is 0. */
struct gpmu_spread {
	double minimum, mean, maximum;
	double imbalance; /* the percentage by which the maximum exceeds the mean; or NAN */
	size_t lowest, highest; /* the members with the minimum and the maximum */
	size_t count;
};

enum gpmu_quantity_kind {
	GPMU_QUANTITY_ELAPSED,
	GPMU_QUANTITY_EVENT,
	GPMU_QUANTITY_METRIC,
};

/* Something that a job measured. The first is the elapsed time, in seconds. */
struct gpmu_quantity {
	const char *name, *unit;
	enum gpmu_quantity_kind kind;
	size_t index; /* in the list of events or of metrics */
	uint32_t modes; /* GPMU_EVENT_USER and GPMU_EVENT_KERNEL, of all but the clocks */

	/*
	 * The mean over the runs. In each run, counts are summed over the members, a metric comes from
	 * those sums, and the elapsed time is the longest.
	 */
	struct gpmu_figure total;
	struct gpmu_spread members; /* of those that have a figure */
};

/* One file of a job, or with GPMU_JOB_AS_RUNS all those of one rank. */
struct gpmu_member {
	char *path, *host;
	size_t order; /* how many members were added before it */
	int64_t rank; /* or -1 */
	int64_t started, ended; /* in seconds since 1970 */
	size_t nr_runs;
	int status; /* of a run that failed, or 0 */
	bool incomplete;
	struct gpmu_figure *figures; /* by quantity, the means over its runs */
};

/* One run of the job, or one interval of its first run. */
struct gpmu_job_span {
	double seconds; /* from the start of the run to the end of the span */
	struct gpmu_figure *figures; /* by quantity; an interval's events are for each second */
};

/* A region or a row of a profile, summed over the members. gpmu_job_measure() has its figures. */
struct gpmu_job_item {
	char *name, *object;
	uint32_t depth;
	double calls; /* the mean over the runs */
	uint64_t samples; /* of the event that has the most */
	uint32_t flags; /* GPMU_COUNT_* of all its events */
	struct gpmu_estimate
		share; /* in percent: a region's of the time, and otherwise of the lead */
	/* By quantity, of those that have the item, in each of their runs. Metrics have none. */
	struct gpmu_spread *members, *threads;

	struct gpmu_item_sum **sums; /* the library's own */
	size_t nr_sums;
};

struct gpmu_job {
	enum gpmu_saved_kind kind;
	const char *item_noun; /* "region", "function", "line", "object" or "thread"; or "" */
	const struct gpmu_events *events;
	const struct gpmu_metrics *metrics;
	struct gpmu_quantity *quantities;
	size_t nr_quantities;
	size_t nr_totals; /* how many of them the job as a whole has: all, or only the time */
	size_t lead; /* the one that ranks a profile's items: cycles, or else the first event */
	struct gpmu_member *members; /* in order of rank, once the job is finished */
	size_t nr_members;

	/* These come from gpmu_job_finish(). */
	struct gpmu_job_span *runs, *intervals;
	size_t nr_runs, nr_intervals;
	struct gpmu_job_item *items; /* regions as they were first met, and others largest first */
	size_t nr_items;
	enum gpmu_backend backend;
	char **notes; /* for the user: what is missing, repeated, incomplete or unlike the rest */
	size_t nr_notes;
	bool doubtful; /* by one of the notes, the sums are not those of one whole job */
};

#define GPMU_JOB_INTERVALS (1U << 0) /* keep the intervals too */
#define GPMU_JOB_WHOLE (1U << 1) /* even a single file is meant to be the whole job */
#define GPMU_JOB_AS_RUNS (1U << 2) /* the files of one rank, or else of one host, are its runs */

/* The events of @info, and @metrics, must outlive the job. */
struct gpmu_job *gpmu_job_new(const struct gpmu_saved_info *info,
			      const struct gpmu_metrics *metrics, uint32_t flags);
void gpmu_job_free(struct gpmu_job *job);

/* Reads a file to its end, as a new member. After a failure the job can only be freed. */
int gpmu_job_add_file(struct gpmu_job *job, struct gpmu_saved *saved);

/* In place of files: adds a run to the job's only member. */
int gpmu_job_add_run(struct gpmu_job *job, const struct gpmu_saved_reading *run);

/* Call this once, after the last addition. It fails if there was no run at all. */
int gpmu_job_finish(struct gpmu_job *job);

struct gpmu_item_figure {
	struct gpmu_estimate estimate; /* only a profile's has an interval */
	uint64_t samples; /* of an event */
	uint32_t flags; /* GPMU_COUNT_* */
};

/*
 * A quantity of an item of a finished job, in one @run from 1, or for 0 in the mean run. A NULL
 * @item stands for any that the job lacks, whose counts are 0.
 */
struct gpmu_item_figure gpmu_job_measure(const struct gpmu_job *job,
					 const struct gpmu_job_item *item, size_t quantity,
					 size_t run);

#endif
