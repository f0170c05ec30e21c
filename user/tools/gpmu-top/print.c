// SPDX-License-Identifier: GPL-2.0-or-later
/* A table as plain text, CSV or JSON. gpmu-top stays in the C locale. */
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>

#include "print.h"

#define BAR_WIDTH 40
#define TIME_SIZE 48

/* RFC 3339, in UTC. */
static void format_time(const struct timespec *time, char text[TIME_SIZE])
{
	struct tm tm;
	const size_t length = strftime(text, TIME_SIZE, "%FT%T", gmtime_r(&time->tv_sec, &tm));

	snprintf(text + length, TIME_SIZE - length, ".%03ldZ", time->tv_nsec / 1000000);
}

static void plain_row(FILE *out, const struct table *table, const struct row *row)
{
	char text[TABLE_NAME_SIZE], bar[BAR_WIDTH + 1];
	int owed = 0; /* spaces, which are left off the end of a line */

	table_label(&row->place, text);
	fputs(text, out);
	for (size_t i = 0; i < table->nr_columns; i++) {
		table_format(&table->columns[i], &row->cells[i], text);
		owed += table_column_width(&table->columns[i]);
		if (*text) {
			fprintf(out, " %*s", owed - 1, text);
			owed = 0;
		}
	}
	table_bar(table, row, bar, BAR_WIDTH);
	fprintf(out, "%s%s\n", *bar ? " " : "", bar);
}

/* The one unit that a heading does not give away. */
static void plain_units(FILE *out, const struct table *table)
{
	bool any = false;

	for (size_t i = 0; i < table->nr_columns; i++) {
		if (strcmp(table->columns[i].unit, "MB/s") != 0)
			continue;
		fprintf(out, "%s %s", any ? "" : "In MB/s:", table->columns[i].heading);
		any = true;
	}
	if (any)
		fputs(".\n", out);
}

bool print_plain(FILE *out, const struct table *table, bool first)
{
	const char *caveat = table_caveat(table);
	char time[TIME_SIZE];

	format_time(&table->time, time);
	fprintf(out, "%s%s  %s  %.3f s  %s %s\n", first ? "" : "\n", table->view, time,
		table->seconds, table->platform, table->tier);
	fputs(table_label_heading(table), out);
	for (size_t i = 0; i < table->nr_columns; i++)
		fprintf(out, "%*s", table_column_width(&table->columns[i]),
			table->columns[i].heading);
	fputc('\n', out);
	for (size_t i = 0; i < table->nr_rows; i++)
		plain_row(out, table, &table->rows[i]);
	if (first)
		plain_units(out, table);
	for (size_t i = 0; first && i < table->nr_notes; i++)
		fprintf(out, "%s\n", table->notes[i]);
	if (caveat)
		fprintf(out, "%s\n", caveat);
	if (table->verdict)
		fprintf(out, "%s\n", table->verdict);
	return true;
}

/* No field can hold a comma or a quote: the names are all our own. */
bool print_csv(FILE *out, const struct table *table, bool first)
{
	char time[TIME_SIZE], name[TABLE_NAME_SIZE];

	if (first) {
		fputs("time,seconds,scope,name,socket,scaled,flagged", out);
		for (size_t i = 0; i < table->nr_columns; i++)
			fprintf(out, ",%s", table->columns[i].key);
		fputc('\n', out);
	}
	format_time(&table->time, time);
	for (const struct row *row = table->rows; row < table->rows + table->nr_rows; row++) {
		table_name(&row->place, name);
		fprintf(out, "%s,%.6f,%s,%s,", time, table->seconds,
			table_scope_name(row->place.scope), name);
		if (row->place.socket >= 0)
			fprintf(out, "%d", row->place.socket);
		fprintf(out, ",%d,%d", row->scaled, row->flagged);
		for (size_t i = 0; i < table->nr_columns; i++) {
			fputc(',', out);
			if (row->cells[i].applies && !isnan(row->cells[i].value))
				fprintf(out, "%.15g", table_rounded(row->cells[i].value));
		}
		fputc('\n', out);
	}
	return true;
}

static json_t *json_row(const struct table *table, const struct row *row)
{
	const struct row_place *place = &row->place;
	char name[TABLE_NAME_SIZE];
	json_t *object;

	table_name(place, name);
	object = json_pack("{s:s,s:s,s:o*,s:o*,s:b,s:b}", "scope", table_scope_name(place->scope),
			   "name", name, "cpu",
			   place->scope == SCOPE_CPU ? json_integer(place->number) : NULL, "socket",
			   place->socket >= 0 ? json_integer(place->socket) : NULL, "scaled",
			   row->scaled, "flagged", row->flagged);
	for (size_t i = 0; i < table->nr_columns; i++) {
		const double value = table_rounded(row->cells[i].value);

		if (row->cells[i].applies &&
		    json_object_set_new(object, table->columns[i].key,
					isnan(value) ? json_null() : json_real(value))) {
			json_decref(object);
			return NULL;
		}
	}
	return object;
}

bool print_json(FILE *out, const struct table *table, bool first)
{
	json_t *rows = json_array(), *notes = json_array(), *object;
	struct utsname host = { 0 };
	char time[TIME_SIZE];
	int failed = 0;

	(void)first;
	uname(&host);
	format_time(&table->time, time);
	for (size_t i = 0; i < table->nr_rows; i++)
		failed |= json_array_append_new(rows, json_row(table, &table->rows[i]));
	/* Text that is not UTF-8, in a note or the host's name, becomes null. */
	for (size_t i = 0; i < table->nr_notes; i++)
		failed |= json_array_append_new(notes, json_string(table->notes[i]) ?: json_null());
	object = json_pack("{s:s,s:f,s:o?,s:s,s:s,s:s*,s:s,s:o,s:o,s:s*}", "time", time, "seconds",
			   table->seconds, "host", json_string(host.nodename), "platform",
			   table->platform, "tier", table->tier, "backend", table->backend, "view",
			   table->view, "rows", rows, "notes", notes, "verdict", table->verdict);
	if (object && !failed) {
		json_dumpf(object, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
		fputc('\n', out);
	}
	failed |= !object;
	json_decref(object);
	return !failed;
}
