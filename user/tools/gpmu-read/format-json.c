// SPDX-License-Identifier: GPL-2.0-or-later
/* -j, with the keys, the types and even the spacing of perf 6.12, which scripts grep for. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "message.h"
#include "number.h"
#include "output.h"
#include "report.h"
#include "text.h"

enum {
	PERF_DECIMALS = 6
};

static void put_text(FILE *file, const char *key, const char *text)
{
	fprintf(file, "\"%s\" : ", key);
	text_print_json(file, text);
	fputs(", ", file);
}

static void put_figure(FILE *file, double value, int decimals)
{
	if (isnan(value))
		fputs(" : \"\", ", file);
	else
		fprintf(file, " : \"%.*f\", ", decimals, value);
}

static void open_object(const struct report *report, const struct row *row)
{
	const enum scope scope = report->config->scope;
	FILE *file = report->file;

	fputc('{', file);
	if (!report->timing)
		fprintf(file, "\"interval\" : %" PRIu64 ".%09" PRIu64 ", ",
			report->time_ns / NSEC_PER_SEC, report->time_ns % NSEC_PER_SEC);
	if (scope == SCOPE_CPU)
		fprintf(file, "\"cpu\" : \"%" PRId32 "\", ", row->place.cpu);
	else if (scope != SCOPE_ALL)
		put_text(file, scope_name(scope), row->label);
	if (scope_sums_cpus(scope))
		fprintf(file, "\"aggregate-number\" : %" PRIu32 ", ", row->nr_cpus);
}

static void close_object(const struct report *report, uint32_t flags)
{
	FILE *file = report->file;

	put_text(file, "host", host_name());
	put_text(file, "tier", gpmu_tier_name(report->tier));
	put_text(file, "backend", gpmu_backend_name(report->backend));
	fputs("\"flags\" : [", file);
	for (; flags; flags &= flags - 1)
		fprintf(file, "\"%s\"%s", gpmu_count_flag_name(flags & -flags),
			flags & (flags - 1) ? ", " : "");
	fputs("]}\n", file);
}

static void print_line(struct report *report, const struct line *line)
{
	const struct gpmu_event *event = line->event;
	const struct figure *figure = line->figure;
	FILE *file = report->file;

	open_object(report, line->row);
	if (event) {
		if (line->count)
			fprintf(file, "\"counter-value\" : \"%Lf\", ",
				line->count->value * event->scale);
		else
			put_text(file, "counter-value", line_excuse(line));
		put_text(file, "unit", event->unit);
		put_text(file, "event", line->name);
	}
	if (line->row->cgroup)
		put_text(file, "cgroup", line->row->cgroup);
	if (event && report->config->repeat > 1)
		fprintf(file, "\"variance\" : %.2f, ",
			line->count ? mean_error_percent(line->count) : 0);
	if (event)
		fprintf(file, "\"event-runtime\" : %" PRIu64 ", \"pcnt-running\" : %.2f, ",
			line->cell->running_ns / line->cell->runs,
			cell_running_percent(line->cell));

	/* perf gives a line with no figure a value of 0, and its readers expect a number. */
	fputs("\"metric-value\"", file);
	put_figure(file, figure ? figure->value : 0,
		   figure && figure->decimals > PERF_DECIMALS ? figure->decimals : PERF_DECIMALS);
	put_text(file, "metric-unit", figure ? figure->label : "");
	if (event && event->refusal)
		put_text(file, "reason", event->refusal);
	close_object(report, line->flags);
}

static void print_columns(struct report *report, const struct row *row,
			  const struct figure *figures, size_t nr, uint32_t flags)
{
	open_object(report, row);
	if (row->cgroup)
		put_text(report->file, "cgroup", row->cgroup);
	for (size_t i = 0; i < nr; i++) {
		char *heading = figure_heading(&figures[i]);

		text_print_json(report->file, heading);
		put_figure(report->file, figures[i].value, figures[i].decimals);
		free(heading);
	}
	close_object(report, flags);
}

static void print_verdict(struct report *report, const char *sentence, const char *next)
{
	fputc('{', report->file);
	put_text(report->file, "verdict", sentence);
	if (next)
		put_text(report->file, "next", next);
	close_object(report, report->flags);
}

const struct format format_json = {
	.line = print_line,
	.columns = print_columns,
	.verdict = print_verdict,
};
