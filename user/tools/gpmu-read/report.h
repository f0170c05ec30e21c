/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prints tables in perf's order, as text, CSV or JSON. */
#ifndef GPMU_READ_REPORT_H
#define GPMU_READ_REPORT_H

#include "figure.h"

/* What the runs of a report took. */
struct timing {
	struct mean elapsed_ns;
	bool has_usage;
	struct rusage usage;
};

struct report {
	const struct config *config;
	const struct plan *plan;
	const struct format *format;
	struct figures *figures;
	FILE *file; /* NULL until report_open() */
	bool needs_header; /* the names of CSV's columns are yet to be printed */
	enum gpmu_tier tier;
	enum gpmu_backend backend;
	uint64_t nr_intervals;

	/* While a table is printed. It is an interval's if there is no @timing. */
	const struct table *table;
	const struct timing *timing;
	uint64_t time_ns;

	/* The GPMU_COUNT_* flags of all that was printed, and by bit the first name to have each. */
	uint32_t flags;
	const char *flagged[32];
};

/* One line of output. It has no @event if it only carries a figure. */
struct line {
	const struct row *row;
	const struct gpmu_event *event;
	const char *name; /* the event's, or "" */
	const struct cell *cell;
	const struct mean *count; /* scaled or raw, as was asked; NULL if there is none */
	const struct figure *figure; /* or NULL */
	uint32_t flags;
};

struct format {
	void (*begin)(struct report *report);
	void (*line)(struct report *report, const struct line *line);
	/* One row of --metric-only. */
	void (*columns)(struct report *report, const struct row *row, const struct figure *figures,
			size_t nr, uint32_t flags);
	void (*end)(struct report *report);
	void (*verdict)(struct report *report, const char *sentence, const char *next);
};

extern const struct format format_text, format_csv, format_json;

/* What stands in the place of a count that does not exist. */
const char *line_excuse(const struct line *line);

void report_init(struct report *report, const struct config *config, const struct plan *plan);

/* Call it once nothing more can be refused, so that a refusal leaves an old file as it was. */
void report_open(struct report *report, enum gpmu_backend backend);

/* These return false if the output could not be written. */
bool report_interval(struct report *report, const struct table *table, uint64_t time_ns);
bool report_totals(struct report *report, const struct table *table, const struct timing *timing);

/* Names the bottleneck, from each metric's mean over the whole target. */
bool report_verdict(struct report *report, const struct mean *metrics);

/* Returns false, after saying why, if what was printed was lost or fails --strict. */
bool report_close(struct report *report);

#endif
