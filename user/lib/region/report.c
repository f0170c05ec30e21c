// SPDX-License-Identifier: LGPL-2.1-or-later
/* The regions' report. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "region/region.h"

#define NAME_WIDTH 24
#define COUNT_WIDTH 15
#define METRIC_WIDTH 10

static const char *event_name(size_t event)
{
	return gpmu_events_get(gpmu_regions.events, event)->name;
}

static int width_of(const char *name, size_t least)
{
	return (int)MAX(strlen(name), least);
}

/* The metrics may count an event again, in another group. */
static bool is_shown(size_t event)
{
	for (size_t i = 0; i < event; i++)
		if (!strcmp(event_name(i), event_name(event)))
			return false;
	return true;
}

static void write_name(FILE *stream, int indent, int width, const char *name)
{
	char safe[256];

	snprintf(safe, sizeof(safe), "%s", name);
	gpmu_hide_controls(safe);
	fprintf(stream, "%*s%*s", indent, "", width, safe);
}

static void write_heading(FILE *stream, const char *second, const struct gpmu_metrics *metrics)
{
	const struct gpmu_metric *metric;

	fprintf(stream, "%-*s %10s %12s", NAME_WIDTH, "region", second, "seconds");
	for (size_t i = 0; i < gpmu_regions.nr_named; i++)
		if (is_shown(i))
			write_name(stream, 1, width_of(event_name(i), COUNT_WIDTH), event_name(i));
	for (size_t i = 0; metrics && (metric = gpmu_metrics_get(metrics, i)); i++)
		write_name(stream, 1, width_of(metric->name, METRIC_WIDTH), metric->name);
	fputc('\n', stream);
}

/* Returns the flags of the counts. */
static uint32_t write_counts(FILE *stream, const struct gpmu_snapshot *snapshot, size_t row)
{
	uint32_t all = 0;

	for (size_t i = 0; i < gpmu_regions.nr_named; i++) {
		const struct gpmu_value *value = &gpmu_row_cells(snapshot, row)[i].value;
		const int width = width_of(event_name(i), COUNT_WIDTH);
		const uint32_t flags = gpmu_snapshot_get_flags(snapshot, row, i);

		if (!is_shown(i))
			continue;
		if (flags & GPMU_COUNT_NOT_COUNTED)
			fprintf(stream, " %*s", width, "-");
		else
			fprintf(stream, " %*" PRIu64, width, value->count);
		all |= flags;
	}
	return all;
}

/* Returns the flags of the metrics' inputs. */
static uint32_t write_metrics(FILE *stream, const struct gpmu_regions *table, size_t row)
{
	const struct gpmu_metric *metric;
	uint32_t all = 0, flags;

	for (size_t i = 0; (metric = gpmu_metrics_get(table->metrics, i)); i++) {
		const double value =
			gpmu_metrics_value(table->metrics, i, table->snapshot, row, &flags);
		const int width = width_of(metric->name, METRIC_WIDTH);

		if (isnan(value))
			fprintf(stream, " %*s", width, "-");
		else
			fprintf(stream, " %*.*f", width, fabs(value) < 1000 ? 3 : 0, value);
		all |= flags;
	}
	return all;
}

static void write_flags(FILE *stream, uint32_t flags)
{
	for (uint32_t flag = 1; flag <= flags; flag <<= 1)
		if (flags & flag)
			fprintf(stream, " [%s]", gpmu_count_flag_name(flag));
}

static void write_row(FILE *stream, const struct gpmu_regions *table, size_t row)
{
	const struct gpmu_region *region = &table->rows[row];
	const int indent = 2 * (int)region->depth;
	uint32_t flags;

	write_name(stream, indent, MIN(indent - NAME_WIDTH, 0), region->name);
	fprintf(stream, " %10" PRIu64 " %12.6f", region->calls, (double)region->elapsed_ns / 1e9);
	flags = write_counts(stream, table->snapshot, row);
	write_flags(stream, flags | write_metrics(stream, table, row));
	fputs(region->open ? " [not ended]\n" : "\n", stream);
}

static void write_rank(FILE *stream)
{
	struct gpmu_saved_info info;

	gpmu_find_rank(&info);
	if (info.rank >= 0)
		fprintf(stream, " of rank %" PRId64, info.rank);
	fputc('\n', stream);
}

static void write_threads(FILE *stream, const struct gpmu_regions *table)
{
	for (size_t row = table->nr_sums; row < table->nr_rows; row++) {
		const pid_t tid = table->rows[row].thread;

		if (tid != table->rows[row - 1].thread) {
			fprintf(stream, "%sthread %d", row > table->nr_sums ? "\n" : "", tid);
			write_rank(stream);
			write_heading(stream, "calls", table->metrics);
		}
		write_row(stream, table, row);
	}
}

static void write_sums(FILE *stream, const struct gpmu_regions *table)
{
	fputs("\nall threads", stream);
	write_rank(stream);
	write_heading(stream, "calls", table->metrics);
	for (size_t row = 0; row < table->nr_sums; row++)
		write_row(stream, table, row);
	if (!table->outside)
		return;
	fprintf(stream, "%-*s %10s %12s", NAME_WIDTH, "(outside)", "-", "-");
	write_flags(stream, write_counts(stream, table->outside, 0));
	fputc('\n', stream);
}

static void write_percent(FILE *stream, int width, double percent)
{
	if (isnan(percent))
		fprintf(stream, " %*s", width, "-");
	else
		fprintf(stream, " %*.1f%%", width - 1, percent);
}

static void write_imbalances(FILE *stream, const struct gpmu_regions *table)
{
	bool first = true;

	for (size_t row = 0; row < table->nr_sums; row++) {
		const struct gpmu_region *region = &table->rows[row];
		uint32_t flags = 0;

		if (region->nr_threads < 2)
			continue;
		if (first) {
			fputs("\nimbalance: how far the highest thread is above the mean\n",
			      stream);
			write_heading(stream, "threads", NULL);
		}
		first = false;
		write_name(stream, 0, -NAME_WIDTH, region->path);
		fprintf(stream, " %10" PRIu32, region->nr_threads);
		write_percent(stream, 12, region->elapsed_imbalance);
		for (size_t i = 0; i < gpmu_regions.nr_named; i++) {
			flags |= gpmu_snapshot_get_flags(table->snapshot, row, i);
			if (is_shown(i))
				write_percent(stream, width_of(event_name(i), COUNT_WIDTH),
					      region->imbalances[i]);
		}
		write_flags(stream, flags);
		fputc('\n', stream);
	}
}

static void write_report(FILE *stream, const struct gpmu_regions *table)
{
	const char *note;

	write_threads(stream, table);
	if (table->nr_threads > 1) {
		write_sums(stream, table);
		write_imbalances(stream, table);
	}
	for (size_t i = 0; table->metrics && (note = gpmu_metrics_note(table->metrics, i)); i++)
		fprintf(stream, "%snote: %s\n", i ? "" : "\n", note);
	if (table->nr_lost)
		fprintf(stream, "%snot counted: %" PRIu64 " call%s: %s\n",
			table->nr_rows ? "\n" : "", table->nr_lost, table->nr_lost > 1 ? "s" : "",
			table->loss.message);
}

char *gpmu_region_format(const struct gpmu_regions *table)
{
	const locale_t theirs = uselocale(gpmu_c_locale());
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (stream)
		write_report(stream, table);
	uselocale(theirs);
	if (stream && !fclose(stream))
		return text;
	free(text);
	gpmu_fail_memory();
	return NULL;
}

int gpmu_region_report(FILE *stream)
{
	struct gpmu_regions *table = gpmu_regions_read();
	char *text = table ? gpmu_region_format(table) : NULL;
	int err = text ? 0 : gpmu_failure();

	if (text && (fputs(text, stream) < 0 || fflush(stream) || ferror(stream)))
		err = gpmu_fail(GPMU_ERROR_SYSTEM, errno ?: EIO, "cannot write the report: %m");
	free(text);
	gpmu_regions_free(table);
	return err;
}
