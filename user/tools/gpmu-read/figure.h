/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is worked out from the counts: the ratios that perf prints beside them, and the metrics. */
#ifndef GPMU_READ_FIGURE_H
#define GPMU_READ_FIGURE_H

#include "table.h"

struct figure {
	double value; /* NAN if undefined */
	int decimals;
	bool percent;
	const char *label; /* "insn per cycle", "%  retiring" */
	const char *owner; /* for a label such as "of all branches", its event; otherwise NULL */
	const struct gpmu_metric *metric; /* NULL for one of perf's ratios */
	uint32_t flags; /* GPMU_COUNT_* of its inputs */
};

/* What heads its column under --metric-only, for free(). */
char *figure_heading(const struct figure *figure);

struct figures;

struct figures *figures_new(const struct plan *plan);
void figures_free(struct figures *figures);

/*
 * These return an array that lasts until the next call, and store its length in @nr.
 *
 * The figures that go beside an event. The index past the last event stands for the metrics that
 * have none to go beside.
 */
const struct figure *figures_beside(struct figures *figures, const struct table *table,
				    const struct row *row, size_t event, size_t *nr);

/* The columns of --metric-only, which are the same for every row. @row may be NULL. */
const struct figure *figures_columns(struct figures *figures, const struct row *row, size_t *nr);

/* Whether an event is the time that passed, which is the same on every CPU. */
bool figures_is_duration(const struct figures *figures, size_t event);

#endif
