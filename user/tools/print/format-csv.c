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
	fprintf(report->file, "%s%s", word, report->style->separator);
}

static void put_text(const struct report *report, const char *text)
{
	text_print_csv(report->file, text, report->style->separator);
	put(report, "");
}

static void put_figure(const struct report *report, const struct figure *figure)
{
	if (figure && !isnan(figure->value))
		fprintf(report->file, "%.*f", figure->decimals, figure->value);
	put(report, "");
}

static bool has_summary_column(const struct style *style)
{
	return style->summary && !style->no_csv_summary;
}

static void print_column_names(struct report *report)
{
	struct figures columns =
		figures_columns(report->summary, NULL, report->style->with_elapsed);

	for (size_t i = 0; i < columns.nr; i++)
		put_text(report, columns.items[i].heading);
	figures_free(&columns);
}

static void begin(struct report *report)
{
	const struct style *style = report->style;

	if (!report->needs_header)
		return;
	report->needs_header = false;

	if (style->intervals || has_summary_column(style))
		put(report, "time");
	if (style->scope != SCOPE_ALL)
		put(report, style->scope == SCOPE_THREAD ? "comm-tid" : scope_name(style->scope));
	if (scope_sums_cpus(style->scope))
		put(report, "cpus");
	if (!style->metric_only) {
		put(report, "value");
		put(report, "unit");
		put(report, "event");
	}
	if (style->cgroups)
		put(report, "cgroup");

	if (style->metric_only) {
		print_column_names(report);
	} else {
		if (style->repeated)
			put(report, "variance");
		put(report, "running_ns");
		put(report, "percent");
		put(report, "metric");
		fputs("metric_unit", report->file);
	}
	fputc('\n', report->file);
}

static void print_prefix(const struct report *report, const struct gpmu_summary_row *row)
{
	const struct style *style = report->style;
	char *label = scope_label(style->scope, row);

	if (!report->timing)
		fprintf(report->file, "%" PRIu64 ".%09" PRIu64 "%s", report->time_ns / NSEC_PER_SEC,
			report->time_ns % NSEC_PER_SEC, style->separator);
	else if (has_summary_column(style))
		put(report, "summary");

	if (style->scope == SCOPE_THREAD)
		put_text(report, label);
	else if (style->scope != SCOPE_ALL)
		put(report, label);
	if (scope_sums_cpus(style->scope))
		fprintf(report->file, "%" PRIu32 "%s", row->nr_cpus, style->separator);
	free(label);
}

static void print_line(struct report *report, const struct line *line)
{
	const struct gpmu_event *event = line->event;
	const char *separator = report->style->separator;
	FILE *file = report->file;

	print_prefix(report, line->row);
	if (line->count)
		fprintf(file, "%.*Lf%s", event->scale == floor(event->scale) ? 0 : 2,
			line->count->value * event->scale, separator);
	else
		put(report, event ? line_placeholder(line) : "");
	put_text(report, event ? event->unit : "");
	put_text(report, line->name);
	if (report->style->cgroups)
		put_text(report, line->row->name);

	if (report->style->repeated) {
		if (event)
			fprintf(file, "%.2f%%", line->count ? line->count->error_percent : 0);
		put(report, "");
	}
	if (event)
		fprintf(file, "%" PRIu64 "%s%.2f%s", (uint64_t)line->cell->running_ns.value,
			separator, line->cell->running_percent, separator);
	else
		fprintf(file, "%s%s", separator, separator);

	put_figure(report, line->figure);
	if (line->figure)
		text_print_csv(file, line->figure->label, separator);
	fputc('\n', file);
}

static void print_columns(struct report *report, const struct gpmu_summary_row *row,
			  const struct figures *figures)
{
	print_prefix(report, row);
	if (report->style->cgroups)
		put_text(report, row->name);
	for (size_t i = 0; i < figures->nr; i++)
		put_figure(report, &figures->items[i]);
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
