// SPDX-License-Identifier: GPL-2.0-or-later
/* -x, with perf's columns in perf's positions. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "message.h"
#include "number.h"
#include "report.h"
#include "text.h"

/* Our own words and numbers go out as they are, like perf's, whatever the separator. */
static void put(const struct report *report, const char *word)
{
	fprintf(report->file, "%s%s", word, report->config->separator);
}

static void put_text(const struct report *report, const char *text)
{
	text_print_csv(report->file, text, report->config->separator);
	put(report, "");
}

static void put_figure(const struct report *report, const struct figure *figure)
{
	if (figure && !isnan(figure->value))
		fprintf(report->file, "%.*f", figure->decimals, figure->value);
	put(report, "");
}

static bool has_summary_column(const struct config *config)
{
	return config->summary && !config->no_csv_summary;
}

static void print_column_names(struct report *report)
{
	size_t nr;
	const struct figure *figures = figures_columns(report->figures, NULL, &nr);

	for (size_t i = 0; i < nr; i++) {
		char *heading = figure_heading(&figures[i]);

		put_text(report, heading);
		free(heading);
	}
}

static void begin(struct report *report)
{
	const struct config *config = report->config;

	if (!report->needs_header)
		return;
	report->needs_header = false;

	if (config->interval_ns || has_summary_column(config))
		put(report, "time");
	if (config->scope != SCOPE_ALL)
		put(report, config->scope == SCOPE_THREAD ? "comm-tid" : scope_name(config->scope));
	if (scope_sums_cpus(config->scope))
		put(report, "cpus");
	if (!config->metric_only) {
		put(report, "value");
		put(report, "unit");
		put(report, "event");
	}
	if (config->options.target.kind == TARGET_CGROUPS)
		put(report, "cgroup");

	if (config->metric_only) {
		print_column_names(report);
	} else {
		if (config->repeat > 1)
			put(report, "variance");
		put(report, "running_ns");
		put(report, "percent");
		put(report, "metric");
		fputs("metric_unit", report->file);
	}
	fputc('\n', report->file);
}

static void print_prefix(const struct report *report, const struct row *row)
{
	const struct config *config = report->config;

	if (!report->timing)
		fprintf(report->file, "%" PRIu64 ".%09" PRIu64 "%s", report->time_ns / NSEC_PER_SEC,
			report->time_ns % NSEC_PER_SEC, config->separator);
	else if (has_summary_column(config))
		put(report, "summary");

	if (config->scope == SCOPE_THREAD)
		put_text(report, row->label);
	else if (config->scope != SCOPE_ALL)
		put(report, row->label);
	if (scope_sums_cpus(config->scope))
		fprintf(report->file, "%" PRIu32 "%s", row->nr_cpus, config->separator);
}

static void print_line(struct report *report, const struct line *line)
{
	const struct gpmu_event *event = line->event;
	const char *separator = report->config->separator;
	FILE *file = report->file;

	print_prefix(report, line->row);
	if (line->count)
		fprintf(file, "%.*Lf%s", event->scale == floor(event->scale) ? 0 : 2,
			line->count->value * event->scale, separator);
	else
		put(report, event ? line_excuse(line) : "");
	put_text(report, event ? event->unit : "");
	put_text(report, line->name);
	if (line->row->cgroup)
		put_text(report, line->row->cgroup);

	if (report->config->repeat > 1) {
		if (event)
			fprintf(file, "%.2f%%", line->count ? mean_error_percent(line->count) : 0);
		put(report, "");
	}
	if (event)
		fprintf(file, "%" PRIu64 "%s%.2f%s", line->cell->running_ns / line->cell->runs,
			separator, cell_running_percent(line->cell), separator);
	else
		fprintf(file, "%s%s", separator, separator);

	put_figure(report, line->figure);
	if (line->figure)
		text_print_csv(file, line->figure->label, separator);
	fputc('\n', file);
}

static void print_columns(struct report *report, const struct row *row,
			  const struct figure *figures, size_t nr, uint32_t flags)
{
	print_prefix(report, row);
	if (row->cgroup)
		put_text(report, row->cgroup);
	for (size_t i = 0; i < nr; i++)
		put_figure(report, &figures[i]);
	fputc('\n', report->file);
}

/* A sentence has no place among the records. */
static void print_verdict(struct report *report, const char *sentence, const char *next)
{
	message("%s%s%s", sentence, next ? " Next: " : "", next ? next : "");
}

const struct format format_csv = {
	.begin = begin,
	.line = print_line,
	.columns = print_columns,
	.verdict = print_verdict,
};
