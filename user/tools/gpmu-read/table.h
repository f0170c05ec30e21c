/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The figures of one report: those of an interval or a run, or their means over several runs. */
#ifndef GPMU_READ_TABLE_H
#define GPMU_READ_TABLE_H

#include "plan.h"
#include "threads.h"

/* A running mean and variance. The mean of one 64-bit count is that count, exactly. */
struct mean {
	long double value;
	double squares;
	uint32_t nr;
};

void mean_add(struct mean *mean, long double sample);

/* The standard error of the mean, and that as a percentage of it, which perf calls variance. */
double mean_error(const struct mean *mean);
double mean_error_percent(const struct mean *mean);

/* An event or a metric in one row. */
struct cell {
	struct mean scaled, raw;
	uint64_t enabled_ns, running_ns; /* summed over the runs */
	uint32_t runs; /* 0 if the event does not belong to this row */
	uint32_t gaps; /* runs that had something to count, and no figure */
	uint32_t flags; /* GPMU_COUNT_*; NOT_COUNTED only if no run has a figure */
};

struct row {
	const char *cgroup; /* NULL if no cgroup is counted; "" for an event paired with none */
	int32_t target; /* tells apart the rows of one place */
	struct gpmu_place place;
	char label[THREAD_LABEL_SIZE]; /* "CPU3", "S0-D0-C1", "make-4321", ..., or "" */
	uint32_t nr_cpus;
	struct cell *events, *metrics;
};

struct table {
	const struct plan *plan;
	const struct config *config;
	struct row *rows;
	size_t nr_rows;
	void *index; /* a tsearch() tree, by which later runs find their rows */
	struct mean started_ns; /* for how long the sets ran */
};

/* Adds one part's figures for an interval or a run. @threads is for SCOPE_THREAD. */
void table_add(struct table *table, const struct part *part, const struct gpmu_snapshot *snapshot,
	       const struct threads *threads);

/* Adds GPMU_COUNT_* @flags to an event in every row, and to the metrics that it is an input of. */
void table_flag_event(struct table *table, size_t event, uint32_t flags);

/* Leaves it empty. */
void table_clear(struct table *table);

/* The part of the time for which a cell's event ran. It shows as 100.00 only if that is exact. */
double cell_running_percent(const struct cell *cell);

bool cell_has_figure(const struct cell *cell);

/* NAN if the cell has no figure. */
double cell_value(const struct cell *cell);

#endif
