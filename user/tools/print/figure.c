// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "figure.h"
#include "message.h"
#include "number.h"

enum {
	MAX_DECIMALS = 9
};

static void add(struct figures *figures, struct figure figure)
{
	figure.heading = figure.heading ?: xstrdup(figure.label);
	figures->items = xgrow(figures->items, figures->nr, sizeof(figure));
	figures->items[figures->nr++] = figure;
	figures->flags |= figure.flags;
}

static void add_ratios(struct figures *figures, const struct gpmu_summary *summary,
		       const struct gpmu_summary_row *row, size_t event, bool as_columns)
{
	const char *name = gpmu_events_get(summary->events, event)->name;
	struct gpmu_ratio ratios[GPMU_MAX_RATIOS];
	const size_t nr = gpmu_summary_get_ratios(summary, row, event, ratios);

	for (const struct gpmu_ratio *ratio = ratios; ratio < ratios + nr; ratio++) {
		const bool needs_name = !strncmp(ratio->label, "of all", 6);

		if (as_columns ? ratio->rate : isnan(ratio->value))
			continue;
		add(figures,
		    (struct figure){
			    .value = ratio->value,
			    .decimals = ratio->decimals,
			    .percent = ratio->percent,
			    .label = xstrdup(ratio->label),
			    .heading = needs_name ? xasprintf("%s %s", name, ratio->label) : NULL,
			    .flags = ratio->flags,
		    });
	}
}

static void add_metric(struct figures *figures, const struct gpmu_summary *summary,
		       const struct gpmu_summary_row *row, size_t index)
{
	const struct gpmu_metric *metric = gpmu_metrics_get(summary->metrics, index);
	const struct gpmu_summary_cell *cell = row ? &row->metrics[index] : NULL;
	struct figure figure = {
		.value = cell && cell->count.nr ? (double)cell->count.value : NAN,
		.decimals = *metric->unit == '%' ? 1 : 2,
		.label = xasprintf("%s%s%s", metric->unit, *metric->unit ? "  " : "", metric->name),
		.metric = metric,
		.flags = cell ? cell->flags : 0,
	};

	/* A small miss ratio must not print as zero. */
	if (figure.value != 0 && fabs(figure.value) < 1 && *metric->unit != '%')
		figure.decimals = (int)fmin(2 - floor(log10(fabs(figure.value))), MAX_DECIMALS);
	add(figures, figure);
}

/* A metric goes beside the first of its events that the row has, and that is not a clock. */
static size_t home_of(const struct gpmu_summary *summary, const struct gpmu_summary_row *row,
		      size_t index)
{
	const struct gpmu_metric *metric = gpmu_metrics_get(summary->metrics, index);
	size_t home = summary->nr_events;

	for (size_t i = 0; i < metric->nr_events; i++) {
		const size_t event = metric->events[i];

		if (event < home && row->events[event].enabled_ns.nr &&
		    gpmu_events_get(summary->events, event)->kind == GPMU_EVENT_KIND_COUNT)
			home = event;
	}
	return home;
}

struct figures figures_beside(const struct gpmu_summary *summary,
			      const struct gpmu_summary_row *row, size_t event)
{
	struct figures figures = { 0 };

	if (event < summary->nr_events)
		add_ratios(&figures, summary, row, event, false);
	for (size_t i = 0; i < summary->nr_metrics; i++)
		if (home_of(summary, row, i) == event)
			add_metric(&figures, summary, row, i);
	return figures;
}

struct figures figures_columns(const struct gpmu_summary *summary,
			       const struct gpmu_summary_row *row, bool with_elapsed)
{
	struct figures figures = { 0 };

	for (size_t i = 0; i < summary->nr_events; i++)
		add_ratios(&figures, summary, row, i, true);
	for (size_t i = 0; i < summary->nr_metrics; i++)
		add_metric(&figures, summary, row, i);
	if (with_elapsed)
		add(&figures,
		    (struct figure){
			    .value = row ? (double)row->elapsed_ns.value / NSEC_PER_SEC : NAN,
			    .decimals = MAX_DECIMALS,
			    .label = xstrdup("seconds time elapsed"),
		    });
	return figures;
}

void figures_free(struct figures *figures)
{
	for (size_t i = 0; i < figures->nr; i++) {
		free(figures->items[i].label);
		free(figures->items[i].heading);
	}
	free(figures->items);
}
