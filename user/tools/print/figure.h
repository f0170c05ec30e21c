/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which ratios and metrics go on which line, and under what names. */
#ifndef GPMU_PRINT_FIGURE_H
#define GPMU_PRINT_FIGURE_H

#include <gpmu.h>

struct figure {
	double value; /* NAN if undefined */
	int decimals;
	bool percent;
	char *label; /* beside a count: "of all branches", "%  retiring" */
	char *heading; /* of its column: "branch-misses of all branches" */
	const struct gpmu_metric *metric; /* or NULL */
	uint32_t flags; /* GPMU_COUNT_* of its inputs */
};

struct figures {
	struct figure *items;
	size_t nr;
	uint32_t flags; /* of them all */
};

/* Those beside an event. The index past the last event has the metrics that go beside none. */
struct figures figures_beside(const struct gpmu_summary *summary,
			      const struct gpmu_summary_row *row, size_t event);

/* The columns of --metric-only, which are the same for every row. @row may be NULL. */
struct figures figures_columns(const struct gpmu_summary *summary,
			       const struct gpmu_summary_row *row, bool with_elapsed);

void figures_free(struct figures *figures);

#endif
