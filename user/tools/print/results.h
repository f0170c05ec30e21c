/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From readings to a report, whether they come from sets or from a saved run. */
#ifndef GPMU_PRINT_RESULTS_H
#define GPMU_PRINT_RESULTS_H

#include "report.h"

/* The caller sets the first five members, and zeroes the rest. */
struct results {
	const struct style *style;
	const struct gpmu_events *events;
	size_t nr_named;
	const struct gpmu_metrics *metrics; /* or NULL */
	struct report *report;

	/* Of the runs since the last results_clear(). */
	struct gpmu_summary *summary; /* NULL while there is nothing to print */
	struct gpmu_summary *overall; /* of the whole target, for --topdown */
	struct timing timing;
};

/* Dies if the style is --metric-only, and there would be no column. */
void results_check_columns(const struct results *results);

void results_print_interval(const struct results *results,
			    const struct gpmu_saved_reading *interval);
void results_add_run(struct results *results, const struct gpmu_saved_reading *run);

/* Prints the means of the runs, if any, and clears them. @target is as for report_verdict(). */
void results_print(struct results *results, const char *target);
void results_clear(struct results *results);

#endif
