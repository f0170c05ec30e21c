// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "output.h"
#include "report.h"
#include "text.h"

/* Most reports then go out in one write, and do not mix with those of other MPI ranks. */
enum {
	BUFFER_SIZE = 65536
};

void report_open(struct report *report, const struct style *style, FILE *file, bool continued)
{
	static char buffer[BUFFER_SIZE];

	*report = (struct report){
		.style = style,
		.format = style->json	   ? &format_json :
			  style->separator ? &format_csv :
					     &format_text,
		.file = file,
		.needs_header = style->header ? !continued : style->metric_only,
		.early_start = -1,
	};
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
}

const char *line_placeholder(const struct line *line)
{
	return line->flags & GPMU_COUNT_NOT_SUPPORTED ? "<not supported>" : "<not counted>";
}

/* As in perf, the events that --no-merge keeps apart show their PMUs. */
char *report_event_name(const struct report *report, const struct gpmu_event *event)
{
	const char *terms = strchr(event->name, '/');

	if (!report->style->no_merge || !event->pmu)
		return xstrdup(event->name);
	return terms ? xasprintf("%s%s", event->pmu, terms) :
		       xasprintf("%s [%s]", event->name, event->pmu);
}

static void note_flags(struct report *report, uint32_t flags, const char *name)
{
	for (uint32_t fresh = flags & ~report->flags; fresh; fresh &= fresh - 1) {
		free(report->flagged[__builtin_ctz(fresh)]);
		report->flagged[__builtin_ctz(fresh)] = xstrdup(name);
	}
	report->flags |= flags;
}

static void explain_flags(const struct report *report, uint32_t flags, const char *prefix)
{
	for (; flags; flags &= flags - 1)
		message("%s%s %s%s", prefix, report->flagged[__builtin_ctz(flags)],
			gpmu_count_flag_text(flags & -flags),
			(flags & -flags) == GPMU_COUNT_SCALED ?
				"; count fewer events at once, or see what else counts with `gpmu-ctl status`" :
				"");
}

static bool is_duration(const struct report *report, size_t event)
{
	return gpmu_events_get(report->summary->events, event)->kind == GPMU_EVENT_KIND_DURATION;
}

static bool is_hidden_zero(const struct report *report, const struct gpmu_summary_cell *cell)
{
	return report->style->hide_zeroes && !cell->count.value &&
	       (cell->count.nr || !cell->enabled_ns.value);
}

static bool is_hidden_row(const struct report *report, const struct gpmu_summary_row *row)
{
	for (size_t i = 0; i < report->summary->nr_events; i++)
		if (!is_duration(report, i) && !is_hidden_zero(report, &row->events[i]))
			return false;
	return report->style->hide_zeroes;
}

static bool starts_cgroup(const struct report *report, const struct gpmu_summary_row *row)
{
	return row == report->summary->rows ||
	       (report->style->cgroups && strcmp(row[-1].name, row->name) != 0);
}

static void print_count(struct report *report, const struct gpmu_summary_row *row, size_t event,
			const struct figure *figure, bool shown)
{
	const struct gpmu_summary_cell *cell = &row->events[event];
	struct line line = {
		.row = row,
		.event = gpmu_events_get(report->summary->events, event),
		.cell = cell,
		.figure = figure,
		.flags = cell->flags,
	};
	char *name = report_event_name(report, line.event);

	line.name = name;
	if (cell->count.nr)
		line.count = report->style->no_scale ? &cell->raw : &cell->count;
	if (report->style->no_scale && line.flags & GPMU_COUNT_SCALED)
		line.flags = (line.flags & ~GPMU_COUNT_SCALED) | GPMU_COUNT_PARTIAL;
	/* A zero that is left out may still be in doubt. */
	note_flags(report, line.flags, name);
	if (shown)
		report->format->line(report, &line);
	free(name);
}

/* Prints an event and its figures, or for the index past the last the remaining metrics. */
static void print_event(struct report *report, const struct gpmu_summary_row *row, size_t event)
{
	const bool has_count = event < report->summary->nr_events;
	struct figures figures = { 0 };
	bool shown;

	if (!has_count)
		shown = !is_hidden_row(report, row);
	else if (is_duration(report, event) && !starts_cgroup(report, row))
		shown = false;
	else
		shown = row->events[event].enabled_ns.nr &&
			!is_hidden_zero(report, &row->events[event]);

	if (shown)
		figures = figures_beside(report->summary, row, event);
	if (has_count)
		print_count(report, row, event, figures.items, shown);
	for (size_t i = has_count; i < figures.nr; i++) {
		const struct figure *figure = &figures.items[i];

		note_flags(report, figure->flags, figure->label);
		report->format->line(report, &(struct line){ .row = row,
							     .name = "",
							     .figure = figure,
							     .flags = figure->flags });
	}
	figures_free(&figures);
}

static void print_block(struct report *report, const struct gpmu_summary_row *rows, size_t nr_rows)
{
	const size_t nr_events = report->summary->nr_events + 1;
	const bool by_row = scope_sums_cpus(report->style->scope);

	for (size_t i = 0; i < nr_rows * nr_events; i++) {
		if (by_row)
			print_event(report, &rows[i / nr_events], i % nr_events);
		else
			print_event(report, &rows[i % nr_rows], i / nr_rows);
	}
}

/* A run that was saved from plain text has no duration_time among its events. */
static void print_elapsed(struct report *report)
{
	static const struct gpmu_event event = { .name = "duration_time",
						 .unit = "ns",
						 .scale = 1 };
	const struct gpmu_summary_row *row = report->summary->rows;
	const struct gpmu_summary_cell cell = { .running_ns = row->elapsed_ns,
						.running_percent = 100 };

	for (size_t i = 0; i < report->summary->nr_events; i++)
		if (is_duration(report, i))
			return;
	report->format->line(report,
			     &(struct line){ .row = row,
					     .event = &event,
					     .name = event.name,
					     .cell = &cell,
					     .count = &row->elapsed_ns,
					     .flags = row->events->flags & GPMU_COUNT_CUT_SHORT });
}

static void print_columns(struct report *report, const struct gpmu_summary_row *row)
{
	struct figures figures = figures_columns(report->summary, row, report->style->with_elapsed);

	for (size_t i = 0; i < figures.nr; i++)
		note_flags(report, figures.items[i].flags, figures.items[i].heading);
	if (!is_hidden_row(report, row))
		report->format->columns(report, row, &figures);
	figures_free(&figures);
}

/* For -v. As in perf, a line has the raw count and the times enabled and running. */
static void print_raw(const struct report *report, const struct gpmu_summary_row *row)
{
	for (size_t i = 0; i < report->summary->nr_events; i++) {
		const struct gpmu_summary_cell *cell = &row->events[i];
		char *line = xasprintf("%s: %.0Lf %.0Lf %.0Lf",
				       gpmu_events_get(report->summary->events, i)->name,
				       cell->raw.value, cell->enabled_ns.value,
				       cell->running_ns.value);

		/* Such a line would spoil CSV and JSON. */
		if (cell->enabled_ns.nr && report->format != &format_text) {
			message("%s", line);
		} else if (cell->enabled_ns.nr) {
			text_print(report->file, line, 0);
			fputc('\n', report->file);
		}
		free(line);
	}
}

/* The flags that CSV has no column for, which are therefore explained as soon as they are met. */
static uint32_t hidden_flags(const struct style *style)
{
	/* Whoever asks for raw counts knows that they are partial. */
	return (GPMU_COUNT_DOUBTFUL & ~(style->no_scale ? GPMU_COUNT_PARTIAL : 0)) |
	       (style->separator && style->metric_only ? GPMU_COUNT_SCALED : 0);
}

static void drop_early_report(struct report *report)
{
	if (report->early_start >= 0 && !ftruncate(fileno(report->file), report->early_start)) {
		fseeko(report->file, report->early_start, SEEK_SET);
		report->needs_header = report->style->header || report->style->metric_only;
	}
	report->early_start = -1;
}

/* Returns the hidden flags that no earlier summary had. */
static uint32_t print_summary(struct report *report, const struct gpmu_summary *summary,
			      const struct timing *timing)
{
	const struct style *style = report->style;
	const uint32_t known = report->flags;

	drop_early_report(report);
	report->summary = summary;
	report->timing = timing;
	if (style->interval_clear && !timing)
		fputs("\033[H\033[2J", report->file);
	for (size_t i = 0; style->verbose && i < summary->nr_rows; i++)
		print_raw(report, &summary->rows[i]);
	if (report->format->begin)
		report->format->begin(report);
	for (size_t first = 0, end = 1; first < summary->nr_rows; first = end++) {
		if (style->metric_only) {
			print_columns(report, &summary->rows[first]);
			continue;
		}
		while (end < summary->nr_rows &&
		       !(style->cgroup_blocks && starts_cgroup(report, &summary->rows[end])))
			end++;
		print_block(report, &summary->rows[first], end - first);
	}
	if (style->with_elapsed && !style->metric_only && summary->nr_rows)
		print_elapsed(report);
	if (report->format->end)
		report->format->end(report);
	report->lost |= !output_flush(report->file);
	return style->quiet ? 0 : report->flags & hidden_flags(style) & ~known;
}

void report_totals(struct report *report, const struct gpmu_summary *summary,
		   const struct timing *timing)
{
	const uint32_t fresh = print_summary(report, summary, timing);

	/* --strict explains every flag at the end. */
	if (!report->style->strict)
		explain_flags(report, fresh, "");
}

void report_interval(struct report *report, const struct gpmu_summary *summary, uint64_t time_ns)
{
	report->time_ns = time_ns;
	report_totals(report, summary, NULL);
	report->nr_intervals++;
}

void report_early(struct report *report, const struct gpmu_summary *summary,
		  const struct timing *timing, bool replace)
{
	const off_t start = replace ? ftello(report->file) : -1;
	const uint32_t known = report->flags;

	explain_flags(report, print_summary(report, summary, timing), "");
	report->flags = known;
	report->early_start = start;
}

void report_verdict(struct report *report, const struct gpmu_summary *overall, const char *target)
{
	double values[GPMU_MAX_METRICS];
	char *sentence, *next;

	for (size_t i = 0; i < overall->nr_metrics; i++) {
		const struct gpmu_mean *mean = &overall->rows->metrics[i].count;

		values[i] = mean->nr ? (double)mean->value : NAN;
	}
	if (gpmu_metrics_verdict(overall->metrics, values, target, &sentence, &next) < 0)
		die_gpmu();
	report->summary = overall;
	if (!report->style->quiet)
		report->format->verdict(report, sentence, next);
	report->lost |= !output_flush(report->file);
	free(sentence);
	free(next);
}

bool report_close(struct report *report)
{
	uint32_t faults;

	if (!report->file)
		return true;
	report->lost |= !output_close(report->file);
	faults = report->style->strict ? report->flags : 0;
	/* An event that is not supported is not counted either, which goes without saying. */
	explain_flags(report,
		      faults & GPMU_COUNT_NOT_SUPPORTED ? faults & ~GPMU_COUNT_NOT_COUNTED : faults,
		      "--strict: ");
	for (size_t i = 0; i < ARRAY_SIZE(report->flagged); i++)
		free(report->flagged[i]);
	return !report->lost && !faults;
}
