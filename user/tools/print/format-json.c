// SPDX-License-Identifier: GPL-2.0-or-later
/* -j, with the keys, the types and even the spacing of perf 6.12, which scripts grep for. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "number.h"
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

static void open_object(const struct report *report, const struct gpmu_summary_row *row)
{
	const enum scope scope = report->style->scope;
	char *label = scope_label(scope, row);
	FILE *file = report->file;

	fputc('{', file);
	if (!report->timing)
		fprintf(file, "\"interval\" : %" PRIu64 ".%09" PRIu64 ", ",
			report->time_ns / NSEC_PER_SEC, report->time_ns % NSEC_PER_SEC);
	if (scope != SCOPE_ALL)
		put_text(file, scope_name(scope), label + (scope == SCOPE_CPU ? strlen("CPU") : 0));
	if (scope_sums_cpus(scope))
		fprintf(file, "\"aggregate-number\" : %" PRIu32 ", ", row->nr_cpus);
	free(label);
}

static void close_object(const struct report *report, uint32_t flags)
{
	struct gpmu_machine *machine = gpmu_events_machine(report->summary->events);
	FILE *file = report->file;

	put_text(file, "host", report->style->host);
	put_text(file, "tier", gpmu_tier_name(gpmu_machine_get_info(machine)->tier));
	put_text(file, "backend", gpmu_backend_name(report->summary->backend));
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
			put_text(file, "counter-value", line_placeholder(line));
		put_text(file, "unit", event->unit);
		put_text(file, "event", line->name);
	}
	if (report->style->cgroups)
		put_text(file, "cgroup", line->row->name);
	if (event && report->style->repeated)
		fprintf(file, "\"variance\" : %.2f, ",
			line->count ? line->count->error_percent : 0);
	if (event)
		fprintf(file, "\"event-runtime\" : %" PRIu64 ", \"pcnt-running\" : %.2f, ",
			(uint64_t)line->cell->running_ns.value, line->cell->running_percent);

	/* perf gives a line with no figure a value of 0, and its readers expect a number. */
	fputs("\"metric-value\"", file);
	put_figure(file, figure ? figure->value : 0,
		   figure && figure->decimals > PERF_DECIMALS ? figure->decimals : PERF_DECIMALS);
	put_text(file, "metric-unit", figure ? figure->label : "");
	if (event && event->refusal)
		put_text(file, "reason", event->refusal);
	close_object(report, line->flags);
}

static void print_columns(struct report *report, const struct gpmu_summary_row *row,
			  const struct figures *figures)
{
	open_object(report, row);
	if (report->style->cgroups)
		put_text(report->file, "cgroup", row->name);
	for (size_t i = 0; i < figures->nr; i++) {
		text_print_json(report->file, figures->items[i].heading);
		put_figure(report->file, figures->items[i].value, figures->items[i].decimals);
	}
	close_object(report, figures->flags);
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
