/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Summaries: each count and metric of one snapshot, or its mean over several, such as repeated
 * runs. Part of <gpmu.h>, for gpmu's own tools: it may change in any release.
 */
#ifndef GPMU_SUMMARY_H
#define GPMU_SUMMARY_H

/* A running mean, which starts out as zeroes. The mean of one 64-bit count is that count, exactly. */
struct gpmu_mean {
	long double value;
	double squares; /* of the samples' distances from the mean */
	double error; /* the standard error of the mean */
	double error_percent; /* that as a percentage of the mean, which perf calls variance */
	uint32_t nr;
};

void gpmu_mean_add(struct gpmu_mean *mean, long double sample);

/* An event or a metric in one row. A metric has only @count and @flags. */
struct gpmu_summary_cell {
	struct gpmu_mean count, raw; /* over the snapshots that had a figure */
	struct gpmu_mean enabled_ns,
		running_ns; /* over all; none if the event is not of this row */
	double running_percent; /* to two decimals, it is 100.00 only if that is exact */
	uint32_t flags; /* GPMU_COUNT_*; NOT_COUNTED only if no snapshot had a figure */
};

struct gpmu_summary_row {
	int64_t key;
	uint32_t nr_cpus;
	char *name; /* its target's */
	struct gpmu_mean elapsed_ns;
	struct gpmu_summary_cell *events, *metrics;
};

/* Callers only read it. */
struct gpmu_summary {
	const struct gpmu_events *events;
	const struct gpmu_metrics *metrics;
	size_t nr_events, nr_metrics;
	size_t nr_named; /* the events after these are only the metrics' inputs, and have no ratios */
	enum gpmu_backend backend; /* of the last snapshot */
	struct gpmu_summary_row *rows; /* in order of key */
	size_t nr_rows;
	uint8_t *roles; /* by event, the part that it plays in ratios */
};

/* @events and @metrics, which may be NULL, must outlive the summary. */
struct gpmu_summary *gpmu_summary_new(const struct gpmu_events *events, size_t nr_named,
				      const struct gpmu_metrics *metrics);
void gpmu_summary_free(struct gpmu_summary *summary);

/*
 * Adds the rows of a snapshot that is grouped by key, or has one row. Unless NULL, @names replaces
 * the names of its targets, by number. If it has only some of the summary's events, @columns says
 * which each one is, and the summary can have no metrics.
 */
int gpmu_summary_add(struct gpmu_summary *summary, const struct gpmu_snapshot *snapshot,
		     const char *const *names, const size_t *columns);

/* What perf stat prints beside a count. */
struct gpmu_ratio {
	double value; /* NAN if undefined, by the rules of gpmu_metrics_value() */
	const char *label; /* "insn per cycle", "M/sec" */
	int decimals;
	bool percent;
	bool rate; /* it is over time, so its label may differ from row to row */
	uint32_t flags; /* GPMU_COUNT_* of its inputs */
};

#define GPMU_MAX_RATIOS 2

/* Stores an event's ratios, and returns how many. With no @row, it says which ones there are. */
size_t gpmu_summary_get_ratios(const struct gpmu_summary *summary,
			       const struct gpmu_summary_row *row, size_t event,
			       struct gpmu_ratio ratios[GPMU_MAX_RATIOS]);

#endif
