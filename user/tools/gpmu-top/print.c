// SPDX-License-Identifier: GPL-2.0-or-later
/* A sheet as plain text, CSV or JSON. gpmu-top stays in the C locale. */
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

static void plain_row(FILE *out, const struct sheet *sheet, const struct row *row)
{
	char text[SHEET_NAME_SIZE], bar[BAR_WIDTH + 1];
	int owed = 0; /* spaces, which are left off the end of a line */

	sheet_label(&row->place, text);
	fputs(text, out);
	for (size_t i = 0; i < sheet->nr_columns; i++) {
		sheet_format(&sheet->columns[i], &row->cells[i], text);
		owed += sheet_column_width(&sheet->columns[i]);
		if (*text) {
			fprintf(out, " %*s", owed - 1, text);
			owed = 0;
		}
	}
	sheet_bar(sheet, row, bar, BAR_WIDTH);
	fprintf(out, "%s%s\n", *bar ? " " : "", bar);
}

/* The one unit that a heading does not give away. */
static void plain_units(FILE *out, const struct sheet *sheet)
{
	bool any = false;

	for (size_t i = 0; i < sheet->nr_columns; i++) {
		if (strcmp(sheet->columns[i].unit, "MB/s") != 0)
			continue;
		fprintf(out, "%s %s", any ? "" : "In MB/s:", sheet->columns[i].heading);
		any = true;
	}
	if (any)
		fputs(".\n", out);
}

bool print_plain(FILE *out, const struct sheet *sheet, bool first)
{
	const char *caveat = sheet_caveat(sheet);
	char time[TIME_SIZE];

	format_time(&sheet->time, time);
	fprintf(out, "%s%s  %s  %.3f s  %s %s\n", first ? "" : "\n", sheet->view, time,
		sheet->seconds, sheet->platform, sheet->tier);
	fputs(sheet_label_heading(sheet), out);
	for (size_t i = 0; i < sheet->nr_columns; i++)
		fprintf(out, "%*s", sheet_column_width(&sheet->columns[i]),
			sheet->columns[i].heading);
	fputc('\n', out);
	for (size_t i = 0; i < sheet->nr_rows; i++)
		plain_row(out, sheet, &sheet->rows[i]);
	if (first)
		plain_units(out, sheet);
	for (size_t i = 0; first && i < sheet->nr_notes; i++)
		fprintf(out, "%s\n", sheet->notes[i]);
	if (caveat)
		fprintf(out, "%s\n", caveat);
	if (sheet->verdict)
		fprintf(out, "%s\n", sheet->verdict);
	return true;
}

/* No field can hold a comma or a quote: the names are all our own. */
bool print_csv(FILE *out, const struct sheet *sheet, bool first)
{
	char time[TIME_SIZE], name[SHEET_NAME_SIZE];

	if (first) {
		fputs("time,seconds,scope,name,socket,scaled,flagged", out);
		for (size_t i = 0; i < sheet->nr_columns; i++)
			fprintf(out, ",%s", sheet->columns[i].key);
		fputc('\n', out);
	}
	format_time(&sheet->time, time);
	for (const struct row *row = sheet->rows; row < sheet->rows + sheet->nr_rows; row++) {
		sheet_name(&row->place, name);
		fprintf(out, "%s,%.6f,%s,%s,", time, sheet->seconds,
			sheet_scope_name(row->place.scope), name);
		if (row->place.socket >= 0)
			fprintf(out, "%d", row->place.socket);
		fprintf(out, ",%d,%d", row->scaled, row->flagged);
		for (size_t i = 0; i < sheet->nr_columns; i++) {
			fputc(',', out);
			if (row->cells[i].applies && !isnan(row->cells[i].value))
				fprintf(out, "%.15g", sheet_rounded(row->cells[i].value));
		}
		fputc('\n', out);
	}
	return true;
}

static json_t *json_row(const struct sheet *sheet, const struct row *row)
{
	const struct place *place = &row->place;
	char name[SHEET_NAME_SIZE];
	json_t *object;

	sheet_name(place, name);
	object = json_pack("{s:s,s:s,s:o*,s:o*,s:b,s:b}", "scope", sheet_scope_name(place->scope),
			   "name", name, "cpu",
			   place->scope == SCOPE_CPU ? json_integer(place->number) : NULL, "socket",
			   place->socket >= 0 ? json_integer(place->socket) : NULL, "scaled",
			   row->scaled, "flagged", row->flagged);
	for (size_t i = 0; i < sheet->nr_columns; i++) {
		const double value = sheet_rounded(row->cells[i].value);

		if (row->cells[i].applies &&
		    json_object_set_new(object, sheet->columns[i].key,
					isnan(value) ? json_null() : json_real(value))) {
			json_decref(object);
			return NULL;
		}
	}
	return object;
}

bool print_json(FILE *out, const struct sheet *sheet, bool first)
{
	json_t *rows = json_array(), *notes = json_array(), *object;
	struct utsname host = { 0 };
	char time[TIME_SIZE];
	int failed = 0;

	(void)first;
	uname(&host);
	format_time(&sheet->time, time);
	for (size_t i = 0; i < sheet->nr_rows; i++)
		failed |= json_array_append_new(rows, json_row(sheet, &sheet->rows[i]));
	/* Text that is not UTF-8, in a note or the host's name, becomes null. */
	for (size_t i = 0; i < sheet->nr_notes; i++)
		failed |= json_array_append_new(notes, json_string(sheet->notes[i]) ?: json_null());
	object = json_pack("{s:s,s:f,s:o?,s:s,s:s,s:s*,s:s,s:o,s:o,s:s*}", "time", time, "seconds",
			   sheet->seconds, "host", json_string(host.nodename), "platform",
			   sheet->platform, "tier", sheet->tier, "backend", sheet->backend, "view",
			   sheet->view, "rows", rows, "notes", notes, "verdict", sheet->verdict);
	if (object && !failed) {
		json_dumpf(object, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
		fputc('\n', out);
	}
	failed |= !object;
	json_decref(object);
	return !failed;
}
