/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each view would show on a machine that had everything. */
#ifndef GPMU_TOP_COLUMNS_H
#define GPMU_TOP_COLUMNS_H

#include "table.h"

enum origin {
	ORIGIN_METRIC, /* a formula over the core's counters */
	ORIGIN_PMU, /* events of the kernel's other PMUs */
	ORIGIN_BUSY, /* /proc/stat */
	ORIGIN_IDLE_STATES, /* cpuidle: a column for each state */
	ORIGIN_TEMPERATURE, /* hwmon */
	ORIGIN_HEADROOM,
};

/* How the figures of a PMU's several counters make up a socket's and the total. */
enum spread {
	SPREAD_SUM,
	SPREAD_SOCKET_MEAN,
	SPREAD_CPU_MEAN, /* as for a metric: each CPU has its own, too */
};

/*
 * One way to count something on the kernel's other PMUs. Ways come in lists that end with a NULL
 * pmu, and the first whose sign the machine has is taken.
 */
struct pmu_source {
	const char *pmu; /* a pattern for its name */
	const char *events[4]; /* to be summed: patterns for their names, or their terms */
	/* It follows the sum, and cpu_time is the time for which that very counter was enabled. */
	const char *formula;
	/* A pattern for a path among the PMUs, and what that file says. NULL matches any. */
	const char *sign, *sign_text;
};

struct column_def {
	struct column column;
	enum origin origin;

	/* For a metric. */
	const char *formula; /* NULL for the built-in one that the key names */
	const char *share_of; /* if set, what it counts; a row shows its share of the total */
	bool whole_cores; /* it holds only for whole cores, so sockets and the total alone have it */

	/* For PMUs. */
	const struct pmu_source *sources;
	const struct pmu_source *divisors; /* if set, a row has the one sum over the other */
	enum spread spread;
	const char *device; /* if set, each PMU that matches is a row of this kind */

	/* Keys of earlier columns, which must be absent or present for this one to be wanted. */
	const char *unless, *with;
	/* Notes. A metric with no note for its absence is named in a common one. */
	const char *if_absent, *if_present;
};

enum members_kind {
	MEMBERS_NONE,
	MEMBERS_CONTAINERS,
	MEMBERS_PROCESSES,
};

struct view_def {
	const char *name;
	const struct column_def *const *columns; /* ends with NULL */
	bool needs_counters; /* without them, the other columns are not worth showing */
	bool verdict;
	bool devices; /* have rows */
	enum members_kind members; /* have the rows, in place of CPUs and sockets */
};

/* Ends with a NULL name. */
extern const struct view_def view_defs[];

/* Everything but top-down at once, for --sensor. */
extern const struct view_def sensor_view_def;

#endif
