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

/* The name of one flag, such as "not-counted" or "scaled"; NULL for any other value. */
const char *gpmu_count_flag_name(uint32_t flag);

/* A count is exact if and only if @flags is 0. */
struct gpmu_value {
	uint64_t count; /* scaled for the time not running; a total never steps back */
	uint64_t raw; /* as counted */
	uint64_t enabled_ns; /* 0, with NOT_COUNTED, for a task that slept or a CPU that is offline */
	uint64_t running_ns;
	uint64_t crossings; /* of its threshold */
	uint32_t flags; /* GPMU_COUNT_* */
};

struct gpmu_row {
	int32_t target; /* as gpmu_set_add_*() returned it; -1 in a sum of targets */
	/* .cpu is -1 for tasks and sums. The rest is set by gpmu_snapshot_aggregate() alone. */
	struct gpmu_place place;
	uint32_t nr_cpus; /* how many CPUs the row covers; 0 for tasks */
	uint32_t flags; /* GPMU_ROW_* of <linux/gpmu.h>; in a sum, GONE only if all are */
};

void gpmu_snapshot_free(struct gpmu_snapshot *snapshot);

/* Rows are in order of target, then place. The getters return NULL out of range. */
size_t gpmu_snapshot_nr_rows(const struct gpmu_snapshot *snapshot);
size_t gpmu_snapshot_nr_events(const struct gpmu_snapshot *snapshot);
const struct gpmu_row *gpmu_snapshot_row(const struct gpmu_snapshot *snapshot, size_t row);
const struct gpmu_value *gpmu_snapshot_value(const struct gpmu_snapshot *snapshot, size_t row,
					     size_t event);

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
	GPMU_BY_CPU, /* the same rows, with their places filled in */
	GPMU_BY_CORE,
	GPMU_BY_DIE,
	GPMU_BY_SOCKET,
	GPMU_BY_NODE,
	GPMU_BY_MACHINE, /* a row for each target */
	GPMU_BY_ALL, /* exactly one row, for all the targets together */
};

/*
 * Sums each target's rows by place; duration_time is not summed. Where targets or CPUs come and
 * go, take the difference first.
 */
struct gpmu_snapshot *gpmu_snapshot_aggregate(const struct gpmu_snapshot *snapshot,
					      enum gpmu_level level);

#endif
