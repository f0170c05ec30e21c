/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Saved runs, whose format is in gpmu-saved(5). Part of <gpmu.h>, for gpmu's own tools: these calls
 * may change in any release, though the format may not. Each object is for one thread at a time.
 */
#ifndef GPMU_SAVED_H
#define GPMU_SAVED_H

#define GPMU_CACHE_LEVELS 4

/* What a CPU shares with others, beyond struct gpmu_place. Each is -1 if unknown. */
struct gpmu_sharing {
	int32_t cluster;
	int32_t caches[GPMU_CACHE_LEVELS]; /* from L1 on; as in perf, the first CPU that shares it */
};

/* Of this machine. It remembers a CPU that has since gone offline, and sets no error. */
struct gpmu_sharing gpmu_cpu_get_sharing(int cpu);

enum gpmu_saved_kind {
	GPMU_SAVED_COUNTS,
	GPMU_SAVED_REGIONS, /* its runs have an item for each region */
	GPMU_SAVED_PROFILE, /* its runs have an item for each function, line, object or thread */
};

/* What a file says before its first count. */
struct gpmu_saved_info {
	enum gpmu_saved_kind kind;
	const struct gpmu_events *events; /* these lead to the machine */
	size_t nr_named; /* the events after these are only the metrics' inputs */
	const char *const *command; /* ends with NULL, and may be empty */
	const char *title; /* what perf would call the target */
	const char *target; /* as for gpmu_metrics_verdict() */
	const char *const *view; /* the tool's words for how it showed the counts; ends with NULL */
	uint64_t interval_ns; /* or 0 */
	uint64_t repeat; /* how many runs were asked for; 0 is for ever */
	bool has_cpus; /* for gpmu_save_open(): the readings may have rows of CPUs */
	int64_t started; /* in seconds since 1970; for gpmu_save_open(), 0 is now */

	/* gpmu_save_open() finds these itself. */
	const char *path, *host, *kernel, *processor;
	int64_t rank, nr_ranks; /* each is -1 if unknown */
	uint32_t nr_cpus; /* online */
};

/* The counts of one set. @labels and @keys are by target. */
struct gpmu_saved_part {
	const struct gpmu_snapshot *snapshot; /* as it was read, or a difference of two such */
	const size_t *columns; /* each event's index in the whole list; NULL if it has them all */
	const char *const *labels; /* to print */
	const int64_t *keys; /* find a target again in another run, and order those of all parts */
};

/* One event's count in an item. */
struct gpmu_saved_value {
	uint64_t count;
	uint64_t samples; /* that a profile's count is estimated from; 0 for a region */
	uint32_t flags; /* GPMU_COUNT_*, as a verdict: with NOT_COUNTED there is no count */
};

/*
 * A region, or a row of a profile. @name, @object and @depth find it again in another rank or run.
 * Each has an item for all threads, and may also have one for each thread, which adds nothing.
 */
struct gpmu_saved_item {
	const char *name; /* a region's is the path to it, as in "solve/sweep" */
	const char *object; /* the file that holds a function; NULL is saved as "" */
	uint32_t depth; /* how many regions lie around it */
	int64_t thread; /* its id, or -1 for all */
	uint64_t calls; /* 0 in a profile */
	/* For the metrics that need them: by the clock, and summed over threads. 0 is unknown. */
	uint64_t elapsed_ns, cpu_ns;
	const struct gpmu_saved_value *values; /* one for each of the file's events */
};

/* The counts of one interval, or of one whole run. */
struct gpmu_saved_reading {
	bool is_run;
	uint64_t elapsed_ns; /* since the run began */
	const struct gpmu_saved_part *parts;
	size_t nr_parts; /* may be 0 in a run of regions or of a profile */

	/* Only for a run. */
	const struct gpmu_saved_item *items; /* an outer region comes before those in it */
	size_t nr_items;
	int status; /* the command's, if it failed */
	bool omitted; /* it did not do its work, and is left out of the means */
	bool has_usage;
	uint64_t user_ns, system_ns;
};

/*
 * Makes sure that the file can be written. @pattern is for gpmu_path_expand(), and @metrics may be
 * NULL. A file that exists stays as it is until the first reading replaces it.
 */
struct gpmu_save *gpmu_save_open(const char *pattern, const struct gpmu_saved_info *info,
				 const struct gpmu_metrics *metrics);

/* Once this returns, the reading survives the process. After a failure nothing more is written. */
int gpmu_save_add(struct gpmu_save *save, const struct gpmu_saved_reading *reading);

/* Marks the file as complete, and frees @save even if that fails. It accepts NULL. */
int gpmu_save_close(struct gpmu_save *save);

/* Reads the first line. This and gpmu_saved_next() name the file and the line in their errors. */
struct gpmu_saved *gpmu_saved_open(const char *path);
void gpmu_saved_close(struct gpmu_saved *saved);
const struct gpmu_saved_info *gpmu_saved_get_info(const struct gpmu_saved *saved);

/*
 * Returns 1 and a reading that lasts until the next call, 0 at the end, or an error. If the file
 * breaks off after some intervals of a run, their sum comes last, as a run that was cut short.
 */
int gpmu_saved_next(struct gpmu_saved *saved, const struct gpmu_saved_reading **reading);

/* At the end: whether the writer got as far as gpmu_save_close(). */
bool gpmu_saved_is_complete(const struct gpmu_saved *saved);

/* As gpmu_cpu_get_sharing(), for a CPU of the last reading. */
struct gpmu_sharing gpmu_saved_get_sharing(const struct gpmu_saved *saved, int cpu);

/*
 * A list of metrics over the file's events: @with_own those that the run had, and otherwise none.
 * gpmu_metrics_add() appends no event to it, and refuses a metric whose inputs were not counted.
 */
struct gpmu_metrics *gpmu_saved_new_metrics(const struct gpmu_saved *saved, bool with_own);

#endif
