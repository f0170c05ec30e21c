/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a set had counted at one moment, or between two. Part of <gpmu.h>. */
#ifndef GPMU_SNAPSHOT_H
#define GPMU_SNAPSHOT_H

#define GPMU_COUNT_NOT_COUNTED (1U << 0) /* it never ran: there is no count, not a count of 0 */
#define GPMU_COUNT_NOT_SUPPORTED (1U << 1) /* a skipped event; comes with NOT_COUNTED */
#define GPMU_COUNT_ABSENT (1U << 2) /* its PMU counts on other CPUs; comes with NOT_COUNTED */
#define GPMU_COUNT_SCALED (1U << 3) /* an estimate: it ran for part of the time */
#define GPMU_COUNT_PARTIAL (1U << 4) /* too low: a span or a CPU is not even estimated */
#define GPMU_COUNT_DISTURBED (1U << 5) /* something else wrote or took the counter */
#define GPMU_COUNT_UNVERIFIED (1U << 6) /* nothing shows that the tier counts the event */
#define GPMU_COUNT_MISSED (1U << 7) /* a task was not followed, or gained privilege */
#define GPMU_COUNT_PAUSED (1U << 8) /* too low: the counters were paused or suspended */
#define GPMU_COUNT_CUT_SHORT (1U << 9) /* the run was ended before its work was done */
#define GPMU_COUNT_GONE (1U << 10) /* the cgroup was removed, and has not been made again */
#define GPMU_COUNT_OFFLINE (1U << 11) /* too low: a CPU that came or went was not counted */

/* The flags of a count that is there, and may be wrong by more than an estimate is. */
#define GPMU_COUNT_DOUBTFUL                                                                      \
	(GPMU_COUNT_PARTIAL | GPMU_COUNT_DISTURBED | GPMU_COUNT_UNVERIFIED | GPMU_COUNT_MISSED | \
	 GPMU_COUNT_PAUSED | GPMU_COUNT_CUT_SHORT | GPMU_COUNT_GONE | GPMU_COUNT_OFFLINE)

/*
 * The name of one flag, such as "scaled", and its meaning, which completes a sentence that starts
 * with an event's name: "is an estimate: ...". Both are NULL for any other value.
 */
const char *gpmu_count_flag_name(uint32_t flag);
const char *gpmu_count_flag_text(uint32_t flag);

/* A count is exact if and only if @flags is 0. */
struct gpmu_value {
	uint64_t count; /* scaled for the time not running; a total never steps back */
	uint64_t raw; /* as counted */
	uint64_t enabled_ns; /* 0, with NOT_COUNTED, for a task that slept or a CPU that is offline */
	uint64_t running_ns;
	uint64_t crossings; /* of its threshold */
	uint32_t flags; /* GPMU_COUNT_* */
};

/* Beside the GPMU_ROW_* of <linux/gpmu.h>: another target's row includes this cgroup's counts. */
#define GPMU_ROW_NESTED (1U << 16)

struct gpmu_row {
	int32_t target; /* as gpmu_set_add_*() returned it; -1 in a sum of targets */
	struct gpmu_place place; /* all -1 for tasks; a sum has what its rows are summed by */
	uint32_t nr_cpus; /* how many CPUs the row covers; 0 for tasks */
	uint32_t flags; /* GPMU_ROW_*; in a sum, GONE and NESTED only if all are */
	int64_t key; /* from gpmu_snapshot_group(); otherwise -1 */
	uint64_t elapsed_ns; /* the snapshot's; in totals, that of the steps which had this row */
};

void gpmu_snapshot_free(struct gpmu_snapshot *snapshot);

/* Rows are in order of target, then place. The getters return NULL out of range. */
size_t gpmu_snapshot_nr_rows(const struct gpmu_snapshot *snapshot);
size_t gpmu_snapshot_nr_events(const struct gpmu_snapshot *snapshot);
const struct gpmu_row *gpmu_snapshot_row(const struct gpmu_snapshot *snapshot, size_t row);
const struct gpmu_value *gpmu_snapshot_value(const struct gpmu_snapshot *snapshot, size_t row,
					     size_t event);

/*
 * A value's flags, as a verdict: a task or cgroup that only slept has a true count of 0, and so
 * lacks GPMU_COUNT_NOT_COUNTED here. With that flag there is no count.
 */
uint32_t gpmu_snapshot_get_flags(const struct gpmu_snapshot *snapshot, size_t row, size_t event);

/* The first row with @key in a grouped snapshot, or -ENOENT. It sets no error. */
int gpmu_snapshot_find_key(const struct gpmu_snapshot *snapshot, int64_t key);

/* What was counted, and how. The events lead to the machine, with its tier and its TSC rate. */
const struct gpmu_events *gpmu_snapshot_get_events(const struct gpmu_snapshot *snapshot);
enum gpmu_backend gpmu_snapshot_get_backend(const struct gpmu_snapshot *snapshot);

/*
 * What a row's target is. The id is a task's, or the cgroup's as in alerts; 0 for CPUs. The name is
 * a cgroup's path from the root, such as "/" or "/a/b", and otherwise "". They give 0 or NULL for a
 * target that the snapshot lacks.
 */
enum gpmu_ioc_kind gpmu_snapshot_get_target_kind(const struct gpmu_snapshot *snapshot, int target);
uint64_t gpmu_snapshot_get_target_id(const struct gpmu_snapshot *snapshot, int target);
const char *gpmu_snapshot_get_target_name(const struct gpmu_snapshot *snapshot, int target);

/* Flags every count as GPMU_COUNT_CUT_SHORT. What is made from the snapshot inherits that. */
void gpmu_snapshot_mark_cut_short(struct gpmu_snapshot *snapshot);

/* When it was read, by CLOCK_MONOTONIC, and for how long the set had been started by then. */
uint64_t gpmu_snapshot_time_ns(const struct gpmu_snapshot *snapshot);
uint64_t gpmu_snapshot_elapsed_ns(const struct gpmu_snapshot *snapshot);

/*
 * What happened between two snapshots of one set, with the flags of that span alone. It has the
 * rows of @after; one that @before lacks starts from zero, as all do if @before is NULL.
 */
struct gpmu_snapshot *gpmu_snapshot_diff(const struct gpmu_snapshot *before,
					 const struct gpmu_snapshot *after);

enum gpmu_level {
	GPMU_BY_CPU, /* the same rows */
	GPMU_BY_CORE,
	GPMU_BY_DIE,
	GPMU_BY_SOCKET,
	GPMU_BY_NODE,
	GPMU_BY_MACHINE, /* a row for each target */
	GPMU_BY_ALL, /* exactly one row, for all the targets together */
};

/*
 * Sums each target's rows by place. No sum adds up duration_time, or counts a cgroup again that
 * lies below another in the same sum. Where targets or CPUs come and go, take the difference first.
 */
struct gpmu_snapshot *gpmu_snapshot_aggregate(const struct gpmu_snapshot *snapshot,
					      enum gpmu_level level);

/*
 * Sums the rows for which @key_of returns the same key, as gpmu_snapshot_aggregate() does, and
 * leaves out those with a negative one. The sums are in order of key. Each keeps the target, and the
 * parts of the place, that all its rows share.
 */
typedef int64_t gpmu_key_function(const struct gpmu_row *row, void *data);
struct gpmu_snapshot *gpmu_snapshot_group(const struct gpmu_snapshot *snapshot,
					  gpmu_key_function *key_of, void *data);

/*
 * Builds a snapshot from figures that were kept, with a copy of @events. Add its targets in rising
 * order, then their rows in order of target and CPU. gpmu_snapshot_add_row() takes one value for
 * each event, and returns the row's index. A NULL @place is all -1.
 */
struct gpmu_snapshot *gpmu_snapshot_new(const struct gpmu_events *events, enum gpmu_backend backend,
					uint64_t time_ns, uint64_t elapsed_ns);
int gpmu_snapshot_add_target(struct gpmu_snapshot *snapshot, int target, enum gpmu_ioc_kind kind,
			     uint64_t id, const char *name);
int gpmu_snapshot_add_row(struct gpmu_snapshot *snapshot, int target,
			  const struct gpmu_place *place, uint32_t nr_cpus, uint32_t flags,
			  const struct gpmu_value *values);

#endif
