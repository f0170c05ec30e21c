// SPDX-License-Identifier: GPL-2.0-or-later
/* For people, laid out as by perf stat, and with the numbers of their locale. */
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "message.h"
#include "number.h"
#include "report.h"
#include "text.h"

enum {
	TIME_WIDTH = 16,
	COUNT_WIDTH = 18,
	MIN_EVENT_WIDTH = 32,
	MIN_CGROUP_WIDTH = 16,
	MIN_COLUMN_WIDTH = 10,
	FIGURE_WIDTH = 26, /* what follows the number */
	MAX_WIDTH = 64, /* a longer name spoils only its own line */
	INTERVALS_PER_HEADING = 25,
	TEXT_WIDTH = 78,
};

/* Of the columns that depend on what the summary holds. */
static struct {
	int label, unit, event, cgroup;
} widths;

static void widen(int *width, const char *text)
{
	const int length = MIN(text_width(text), MAX_WIDTH);

	if (length > *width)
		*width = length;
}

static void measure(const struct report *report)
{
	const struct gpmu_summary *summary = report->summary;
	const enum scope scope = report->style->scope;

	if (!widths.event) {
		setlocale(LC_NUMERIC, "");
		widths.label = scope == SCOPE_THREAD ? 24 : scope == SCOPE_CORE ? 12 : 6;
		widths.unit = (int)strlen("unit");
		widths.event = MIN_EVENT_WIDTH;
		widths.cgroup = MIN_CGROUP_WIDTH;
		for (size_t i = 0; i < summary->nr_events; i++) {
			const struct gpmu_event *event = gpmu_events_get(summary->events, i);
			char *name = report_event_name(report, event);

			widen(&widths.unit, event->unit);
			widen(&widths.event, name);
			free(name);
		}
	}
	for (size_t i = 0; i < summary->nr_rows; i++) {
		char *label = scope_label(scope, &summary->rows[i]);

		widen(&widths.label, label);
		widen(&widths.cgroup, summary->rows[i].name);
		free(label);
	}
}

static void print_title(const struct report *report)
{
	const uint32_t nr_runs = report->timing->elapsed_ns.nr;

	fputs("\n Performance counter stats for ", report->file);
	text_print(report->file, report->style->title, 0);
	if (report->style->repeated)
		fprintf(report->file, " (%" PRIu32 " run%s)", nr_runs, nr_runs == 1 ? "" : "s");
	fputs(":\n\n", report->file);
}

/* One row of top-down metrics reads better down the page. */
static bool is_tree(const struct report *report)
{
	return report->style->topdown && report->timing && report->style->scope == SCOPE_ALL &&
	       !report->style->cgroups && !report->summary->nr_named;
}

/* Side by side, labels like "%  retiring" would not show where one ends. For free(). */
static char *heading_of(const struct figure *figure)
{
	const struct gpmu_metric *metric = figure->metric;

	if (!metric)
		return xstrdup(figure->heading);
	if (strcasestr(metric->name, metric->unit))
		return xstrdup(metric->name);
	return xasprintf("%s(%s)", metric->name, metric->unit);
}

static int column_width(const char *heading)
{
	int width = MIN_COLUMN_WIDTH;

	widen(&width, heading);
	return width + 2;
}

static void print_headings(const struct report *report)
{
	const struct style *style = report->style;
	FILE *file = report->file;
	struct figures columns;

	if (!report->timing)
		fprintf(file, "#%*s ", TIME_WIDTH - 1, "time");
	if (style->scope != SCOPE_ALL)
		fprintf(file, "%-*s ", widths.label, scope_name(style->scope));
	if (scope_sums_cpus(style->scope))
		fputs("cpus ", file);
	if (!style->metric_only) {
		fprintf(file, "%*s %-*s events\n", COUNT_WIDTH, "counts", widths.unit, "unit");
		return;
	}

	if (style->cgroups)
		fprintf(file, "%-*s", widths.cgroup, "cgroup");
	columns = figures_columns(report->summary, NULL, style->with_elapsed);
	for (size_t i = 0; i < columns.nr; i++) {
		char *heading = heading_of(&columns.items[i]);

		text_print(file, heading, column_width(heading));
		free(heading);
	}
	figures_free(&columns);
	fputc('\n', file);
}

static void begin(struct report *report)
{
	measure(report);
	if (report->timing)
		print_title(report);
	if (report->timing ? report->style->metric_only && !is_tree(report) :
			     report->style->interval_clear ||
				     report->nr_intervals % INTERVALS_PER_HEADING == 0)
		print_headings(report);
}

static void print_prefix(const struct report *report, const struct gpmu_summary_row *row)
{
	const enum scope scope = report->style->scope;

	if (!report->timing)
		fprintf(report->file, "%6" PRIu64 ".%09" PRIu64 " ", report->time_ns / NSEC_PER_SEC,
			report->time_ns % NSEC_PER_SEC);
	if (scope != SCOPE_ALL) {
		char *label = scope_label(scope, row);

		text_print(report->file, label, -widths.label);
		fputc(' ', report->file);
		free(label);
	}
	if (scope_sums_cpus(scope))
		fprintf(report->file, "%4" PRIu32 " ", row->nr_cpus);
}

static void print_flags(FILE *file, uint32_t flags)
{
	for (; flags; flags &= flags - 1)
		fprintf(file, "  [%s]", gpmu_count_flag_name(flags & -flags));
}

static void print_count(const struct report *report, const struct line *line)
{
	const struct gpmu_event *event = line->event;

	if (line->count)
		fprintf(report->file, report->style->no_big_num ? "%*.*Lf " : "%'*.*Lf ",
			COUNT_WIDTH, event->scale == floor(event->scale) ? 0 : 2,
			line->count->value * event->scale);
	else
		fprintf(report->file, "%*s ", COUNT_WIDTH, event ? line_placeholder(line) : "");
	text_print(report->file, event ? event->unit : "", -widths.unit - 1);
}

static void print_figure(FILE *file, const struct figure *figure, bool padded)
{
	if (!figure) {
		fprintf(file, "%*s", padded ? 12 + FIGURE_WIDTH : 0, "");
		return;
	}
	if (isnan(figure->value))
		fprintf(file, " # %8s ", "");
	else if (figure->percent)
		fprintf(file, " # %7.*f%% ", figure->decimals, figure->value);
	else
		fprintf(file, " # %8.*f ", figure->decimals, figure->value);
	text_print(file, figure->label, padded ? -FIGURE_WIDTH : 0);
}

static void print_line(struct report *report, const struct line *line)
{
	const double error = line->count ? line->count->error_percent : 0;
	const double running = line->cell ? line->cell->running_percent : 100;
	/* These flags show in the count's place, or in the percentage. */
	const uint32_t evident = GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_NOT_SUPPORTED |
				 (running < 100 || !line->cell ? GPMU_COUNT_SCALED : 0);
	const uint32_t flags = line->flags & ~evident;
	const bool has_tail = error > 0 || running < 100 || flags;
	const bool goes_on = has_tail || line->figure;
	const char *cgroup = report->style->cgroups ? line->row->name : NULL;
	FILE *file = report->file;

	/* When nobody asked for it, the duration is left to the last line of the report. */
	if (line->event && line->event->kind == GPMU_EVENT_KIND_DURATION && report->timing &&
	    !report->summary->nr_named && !flags)
		return;
	print_prefix(report, line->row);
	print_count(report, line);
	text_print(file, line->name, goes_on || cgroup ? -widths.event : 0);
	if (cgroup) {
		fputc(' ', file);
		text_print(file, cgroup, goes_on ? -widths.cgroup : 0);
	}
	print_figure(file, line->figure, has_tail);
	if (error > 0)
		fprintf(file, "  ( +-%6.2f%% )", error);
	if (running < 100)
		fprintf(file, "  (%.2f%%)", running);
	print_flags(file, flags);
	fputc('\n', file);
}

static void print_number(FILE *file, const struct figure *figure, int width)
{
	if (isnan(figure->value))
		fprintf(file, "%*s", width, "");
	else
		fprintf(file, "%*.*f%s", width - figure->percent, figure->decimals, figure->value,
			figure->percent ? "%" : "");
}

static void print_tree(FILE *file, const struct figures *figures)
{
	int unit_width = 1, name_width = 0;

	for (size_t i = 0; i < figures->nr; i++) {
		widen(&unit_width, figures->items[i].metric->unit);
		widen(&name_width, figures->items[i].metric->name);
	}
	for (size_t i = 0; i < figures->nr; i++) {
		const struct gpmu_metric *metric = figures->items[i].metric;
		const bool inner = gpmu_list_has(metric->groups, "topdownl2") &&
				   !gpmu_list_has(metric->groups, "topdownl1");

		print_number(file, &figures->items[i], MIN_COLUMN_WIDTH);
		fprintf(file, " %-*s %s", unit_width, metric->unit, inner ? "  " : "");
		text_print(file, metric->name, -name_width - (inner ? 2 : 4));
		text_print(file, metric->description, 0);
		print_flags(file, figures->items[i].flags & ~GPMU_COUNT_SCALED);
		fputc('\n', file);
	}
	if (figures->flags & GPMU_COUNT_SCALED)
		fputs("\n The events took turns on the counters, so these are estimates.\n", file);
}

static void print_columns(struct report *report, const struct gpmu_summary_row *row,
			  const struct figures *figures)
{
	FILE *file = report->file;

	if (is_tree(report)) {
		print_tree(file, figures);
		return;
	}
	print_prefix(report, row);
	if (report->style->cgroups)
		text_print(file, row->name, -widths.cgroup);
	for (size_t i = 0; i < figures->nr; i++) {
		char *heading = heading_of(&figures->items[i]);

		print_number(file, &figures->items[i], column_width(heading));
		free(heading);
	}
	print_flags(file, figures->flags);
	fputc('\n', file);
}

static double seconds(const struct timeval *time)
{
	return (double)time->tv_sec + (double)time->tv_usec / 1e6;
}

/* A bar has a mark, and one more for each 5% between its run and the mean. */
static void print_each_run(FILE *file, const struct timing *timing, int decimals)
{
	const double mean = (double)timing->elapsed_ns.value / NSEC_PER_SEC;

	fprintf(file, "\n %*s# Table of individual measurements:\n", 15 - decimals, "");
	for (size_t i = 0; i < timing->elapsed_ns.nr; i++) {
		const double run = (double)timing->each_ns[i] / NSEC_PER_SEC;

		fprintf(file, " %17.*f (%+.*f) #", decimals, run, decimals, run - mean);
		for (int marks = (int)fmin(20 * fabs(run - mean) / run, MAX_WIDTH); marks; marks--)
			fputc('#', file);
		fputc('\n', file);
	}
	fprintf(file, "\n %*s# Final result:", 15 - decimals, "");
}

static void end(struct report *report)
{
	const struct timing *timing = report->timing;
	FILE *file = report->file;
	double elapsed, error;

	if (!timing)
		return;
	elapsed = (double)timing->elapsed_ns.value / NSEC_PER_SEC;
	error = timing->elapsed_ns.error / NSEC_PER_SEC;
	if (error > 0) {
		/* Two digits more than the error makes certain. */
		const int decimals = 2 + (int)fmin(fmax(ceil(-log10(error)), 0), 7);

		if (timing->each_ns)
			print_each_run(file, timing, decimals);
		fprintf(file, "\n %17.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n\n", decimals,
			elapsed, decimals, error, timing->elapsed_ns.error_percent);
	} else {
		fprintf(file, "\n %17.9f seconds time elapsed\n\n", elapsed);
	}
	if (timing->has_usage)
		fprintf(file, " %17.9f seconds user\n %17.9f seconds sys\n\n",
			seconds(&timing->usage.ru_utime), seconds(&timing->usage.ru_stime));
}

static void print_verdict(struct report *report, const char *sentence, const char *next)
{
	FILE *file = report->file;

	if (!report->timing)
		fputc('\n', file);
	text_print_wrapped(file, sentence, 1, TEXT_WIDTH);
	if (!next)
		return;
	fputs(" Next: ", file);
	text_print(file, next, 0);
	fputc('\n', file);
}

const struct format format_text = {
	.begin = begin,
	.line = print_line,
	.columns = print_columns,
	.end = end,
	.verdict = print_verdict,
};
