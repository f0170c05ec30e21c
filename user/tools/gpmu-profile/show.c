// SPDX-License-Identifier: GPL-2.0-or-later
/* A profile as a table, as JSON or as CSV. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "print/quantity.h"
#include "profile.h"
#include "text.h"
#include "words.h"

static bool is_counted(const struct profile *profile, size_t event)
{
	return !(profile->totals[event].flags & GPMU_COUNT_NOT_COUNTED);
}

static bool is_sampled(const struct profile *profile, size_t row)
{
	return row + NR_UNSAMPLED_ROWS < profile->nr_rows;
}

/* Of the rows that have no samples, those that have no events either are left out. */
static bool is_shown(const struct profile *profile, size_t row)
{
	for (size_t event = 0; event < profile->plan->nr_events; event++)
		if (profile->rows[row].cells[event].count)
			return true;
	return row == profile->nr_rows - 1;
}

static json_t *id_or_null(const struct row *row, pid_t id)
{
	return row->is_place ? json_integer(id) : json_null();
}

static json_t *new_record(const struct profile *profile, const struct row *row)
{
	json_t *record = allocated(json_object());

	if (profile->by == BY_THREAD) {
		record_set(record, "thread", record_text(row->name));
		record_set(record, "pid", id_or_null(row, row->pid));
		record_set(record, "tid", id_or_null(row, row->tid));
		return record;
	}
	if (row->function)
		record_set(record, "function", record_text(row->function));
	record_set(record, "object", record_text(row->function ? row->object : row->name));
	if (profile->by == BY_LINE) {
		record_set(record, "file", record_text(row->file));
		record_set(record, "line", row->file ? json_integer(row->line) : json_null());
	}
	return record;
}

/* JSON has keys for events and others for metrics. CSV has the same columns for both. */
static json_t *event_record(const struct profile *profile, const struct row *row, size_t event)
{
	const struct gpmu_sampled *cell = &row->cells[event];
	const struct gpmu_estimate count = gpmu_sampled_count(cell);
	const bool counted = is_counted(profile, event);
	json_t *record = new_record(profile, row);

	record_set(record, "event",
		   record_text(gpmu_events_get(profile->plan->events, event)->name));
	record_set(record, "count", counted ? json_integer((json_int_t)cell->count) : json_null());
	record_set(record, "low", record_number(counted ? floor(count.low) : NAN));
	record_set(record, "high", record_number(counted ? ceil(count.high) : NAN));
	record_set(record, "samples", json_integer((json_int_t)cell->samples));
	record_set(record, "flags", record_flags(profile->totals[event].flags));
	return record;
}

static json_t *metric_record(const struct profile *profile, const struct row *row, size_t metric,
			     bool json)
{
	uint32_t flags;
	const struct gpmu_estimate value = profile_metric(profile, metric, row->cells, &flags);
	json_t *record = new_record(profile, row);

	record_set(record, "metric",
		   record_text(gpmu_metrics_get(profile->plan->metrics, metric)->name));
	record_set(record, "value", record_number(value.value));
	record_set(record, "low", record_number(value.low));
	record_set(record, "high", record_number(value.high));
	if (!json)
		record_set(record, "samples", json_null());
	record_set(record, "flags", record_flags(flags));
	return record;
}

static void print_header(const struct profile *profile, const struct style *style, FILE *file)
{
	static const char *const keys[] = { "name", "value", "low", "high", "samples", "flags" };
	json_t *record = new_record(profile, profile->rows);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		record_set(record, keys[i], json_null());
	record_print_csv_keys(file, record, style->separator);
	json_decref(record);
}

static void print_records(const struct profile *profile, const struct style *style, FILE *file)
{
	const struct plan *plan = profile->plan;

	if (style->header)
		print_header(profile, style, file);
	for (size_t i = 0; i < profile->nr_rows; i++) {
		const struct row *row = &profile->rows[i];

		if (!is_shown(profile, i))
			continue;
		for (size_t event = 0; event < plan->nr_events; event++)
			if (plan->original[event] == event)
				style_print_record(file, style, false,
						   event_record(profile, row, event));
		for (size_t metric = 0; is_sampled(profile, i) && metric < plan->nr_metrics;
		     metric++)
			style_print_record(file, style, false,
					   metric_record(profile, row, metric, style->json));
	}
}

static void add_headings(struct table *table, const struct profile *profile)
{
	const struct plan *plan = profile->plan;

	for (size_t event = 0; event < plan->nr_named; event++)
		table_add(table, "%s", gpmu_events_get(plan->events, event)->name);
	for (size_t i = 0; i < plan->nr_metrics; i++) {
		const struct gpmu_metric *metric = gpmu_metrics_get(plan->metrics, i);

		table_add(table, *metric->unit ? "%s (%s)" : "%s%s", metric->name, metric->unit);
	}
	table_add(table, "%s", by_names[profile->by]);
	table_add(table, "%s", profile->by == BY_THREAD ? "pid" : "function");
	table_add(table, "%s", profile->by == BY_THREAD ? "tid" : "object");
}

static void add_row(struct table *table, const struct profile *profile, const struct row *row)
{
	const struct plan *plan = profile->plan;

	for (size_t event = 0; event < plan->nr_named; event++)
		table_add(table, "%s", words_of_share(gpmu_sampled_share(&row->cells[event])).text);
	for (size_t metric = 0; metric < plan->nr_metrics; metric++)
		table_add(table, "%s",
			  words_of_estimate(profile_metric(profile, metric, row->cells, NULL)).text);
	table_add(table, "%s", row->name);
	if (profile->by == BY_THREAD && row->is_place) {
		table_add(table, "%d", row->pid);
		table_add(table, "%d", row->tid);
		return;
	}
	table_add(table, "%s", row->file ? row->function : "");
	table_add(table, "%s", row->function ? basename(row->object) : "");
}

/* The rows from @first on that have samples, as one. */
static void add_rest(struct table *table, const struct profile *profile, size_t first)
{
	const size_t nr_events = profile->plan->nr_events;
	const size_t end = profile->nr_rows - NR_UNSAMPLED_ROWS;
	struct row rest = { .name = xasprintf("[%zu more]", end - first),
			    .cells = xcalloc(nr_events, sizeof(*rest.cells)) };

	for (size_t i = first; i < end; i++)
		for (size_t event = 0; event < nr_events; event++)
			gpmu_sampled_add(&rest.cells[event], &profile->rows[i].cells[event]);
	add_row(table, profile, &rest);
	free(rest.cells);
	free(rest.name);
}

static void add_totals(struct table *table, const struct profile *profile)
{
	const struct plan *plan = profile->plan;

	for (size_t event = 0; event < plan->nr_named; event++)
		table_add(table, "%s",
			  is_counted(profile, event) ?
				  words_of_number((double)profile->totals[event].count).text :
				  "<not counted>");
	for (size_t i = 0; i < plan->nr_metrics + 3; i++)
		table_add(table, "%s", i == plan->nr_metrics ? "[total]" : "");
}

static void print_table(const struct profile *profile, uint64_t max_rows, FILE *file)
{
	const size_t nr_figures = profile->plan->nr_named + profile->plan->nr_metrics;
	char *align = xcalloc(nr_figures + sizeof("lll"), 1);
	struct table table = { .align = align };

	memset(align, 'r', nr_figures);
	memset(align + nr_figures, 'l', strlen("lll"));
	add_headings(&table, profile);
	for (size_t i = 0; i < profile->nr_rows; i++)
		if (!max_rows || i < max_rows || !is_sampled(profile, i) ||
		    !is_sampled(profile, max_rows + 1)) {
			if (is_shown(profile, i))
				add_row(&table, profile, &profile->rows[i]);
		} else if (i == max_rows) {
			add_rest(&table, profile, i);
		}
	add_totals(&table, profile);
	fprintf(file, "\n %.2f seconds; each figure has its 95%% interval\n\n",
		(double)profile->elapsed_ns / NSEC_PER_SEC);
	table_print_text(file, &table);
	table_free(&table);
	free(align);
}

void profile_show(const struct profile *profile, const struct settings *settings, FILE *file)
{
	const struct style *style = &settings->style;
	char *finding = profile_finding(profile);

	if (style->json || style->separator) {
		print_records(profile, style, file);
		/* Beside CSV the finding is a message, which must not land in a line. */
		fflush(file);
		style_print_verdict(file, style, finding, NULL, 0);
	} else {
		print_table(profile, settings->max_rows, file);
		fputs("\n ", file);
		text_print(file, finding, 0);
		fputc('\n', file);
	}
	free(finding);
}
