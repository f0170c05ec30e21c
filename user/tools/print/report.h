/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Prints the library's summaries in perf's order, as text, CSV or JSON. It needs no set, no target
 * and no PMU: only a summary whose rows have the keys of scope.h, and a style.
 */
#ifndef GPMU_PRINT_REPORT_H
#define GPMU_PRINT_REPORT_H

#include <stdio.h>
#include <sys/resource.h>

#include "figure.h"
#include "scope.h"

struct style {
	/* From the options of the same names. */
	enum scope scope;
	int cache_level; /* for --per-cache; 0 is the last */
	const char *separator; /* NULL unless it is CSV */
	bool json, header, metric_only, summary, no_csv_summary, no_scale, no_big_num, no_merge;
	bool strict, topdown, interval_clear, verbose, quiet, table;

	/* What was measured. */
	char *title; /* "'system wide'", "process id '7'" */
	const char *host;
	bool intervals;
	bool repeated; /* the figures are means, and have a variance */
	bool with_elapsed; /* the elapsed time is among the figures */
	bool cgroups; /* each line names its cgroup */
	bool cgroup_blocks; /* the lines of one cgroup stay together */
	bool hide_zeroes; /* on request, and as in perf for the threads of a whole machine */
};

/* What the runs of a report took. */
struct timing {
	struct gpmu_mean elapsed_ns;
	uint64_t *each_ns; /* by run, for --table; or NULL */
	bool has_usage;
	struct rusage usage;
};

struct report {
	const struct style *style;
	const struct format *format;
	FILE *file; /* NULL until report_open() */
	bool lost; /* some output could not be written */
	bool needs_header; /* the names of CSV's columns are yet to be printed */
	uint64_t nr_intervals;

	/* While a summary is printed. It is an interval's if there is no @timing. */
	const struct gpmu_summary *summary;
	const struct timing *timing;
	uint64_t time_ns;

	/* The GPMU_COUNT_* flags of all that was printed, and by bit the first name to have each. */
	uint32_t flags;
	char *flagged[32];

	off_t early_start; /* where the report of report_early() begins in the file, or -1 */
};

/* One line of output. It has no @event if it only carries a figure. */
struct line {
	const struct gpmu_summary_row *row;
	const struct gpmu_event *event;
	const char *name; /* the event's, or "" */
	const struct gpmu_summary_cell *cell;
	const struct gpmu_mean *count; /* scaled or raw, as was asked; NULL if there is none */
	const struct figure *figure; /* or NULL */
	uint32_t flags;
};

struct format {
	void (*begin)(struct report *report);
	void (*line)(struct report *report, const struct line *line);
	/* One row of --metric-only. */
	void (*columns)(struct report *report, const struct gpmu_summary_row *row,
			const struct figures *figures);
	void (*end)(struct report *report);
	void (*verdict)(struct report *report, const char *sentence, const char *next);
};

extern const struct format format_text, format_csv, format_json;

/* What stands in the place of a count that does not exist. */
const char *line_placeholder(const struct line *line);

/* The name to print for an event, for free(). */
char *report_event_name(const struct report *report, const struct gpmu_event *event);

/* The report takes over @file. With @continued, it has the names of CSV's columns already. */
void report_open(struct report *report, const struct style *style, FILE *file, bool continued);

void report_interval(struct report *report, const struct gpmu_summary *summary, uint64_t time_ns);
void report_totals(struct report *report, const struct gpmu_summary *summary,
		   const struct timing *timing);

/*
 * Prints totals that later ones will supersede, so that their flags do not fail --strict. With
 * @replace, the next report takes their place if the file is a regular one.
 */
void report_early(struct report *report, const struct gpmu_summary *summary,
		  const struct timing *timing, bool replace);

/* Names the bottleneck from a summary with one row. @target is as for gpmu_metrics_verdict(). */
void report_verdict(struct report *report, const struct gpmu_summary *overall, const char *target);

/* Returns false, after saying why, if what was printed was lost or fails --strict. */
bool report_close(struct report *report);

#endif
