// SPDX-License-Identifier: GPL-2.0-or-later
/* A table as plain text, CSV or JSON. gpmu-top stays in the C locale. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <gpmu.h>

#include "message.h"
#include "output.h"
#include "print.h"
#include "record.h"
#include "text.h"

#define BAR_WIDTH 40
#define TIME_DECIMALS 3

static void plain_row(FILE *out, const struct table *table, const struct row *row, int label_width)
{
	char text[TABLE_NAME_SIZE], bar[BAR_WIDTH + 1];
	int owed = 0; /* spaces, which are left off the end of a line */

	table_label(&row->place, text);
	text_print(out, row->title ?: text, -label_width);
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

void print_plain(FILE *out, const struct table *table, bool first)
{
	json_t *time = record_time(table->time_ns, TIME_DECIMALS);
	char *flags = table_explain(table_flags(table));
	const int label_width = table_label_width(table);

	fprintf(out, "%s%s  %s  %.3f s  %s %s\n", first ? "" : "\n", table->view,
		json_string_value(time), table->seconds, table->platform, table->tier);
	text_print(out, table_label_heading(table), -label_width);
	for (size_t i = 0; i < table->nr_columns; i++)
		fprintf(out, "%*s", table_column_width(&table->columns[i]),
			table->columns[i].heading);
	fputc('\n', out);
	for (size_t i = 0; i < table->nr_rows; i++)
		plain_row(out, table, &table->rows[i], label_width);
	if (first)
		plain_units(out, table);
	for (size_t i = 0; first && i < table->nr_notes; i++)
		fprintf(out, "%s\n", table->notes[i]);
	if (flags)
		fprintf(out, "%s\n", flags);
	if (table->verdict)
		fprintf(out, "%s\n", table->verdict);
	free(flags);
	json_decref(time);
}

static json_t *interval_record(const struct table *table)
{
	return allocated(json_pack("{s:o,s:o}", "time", record_time(table->time_ns, TIME_DECIMALS),
				   "seconds", record_number(table_rounded(table->seconds))));
}

/* Adds a row's fields to @record. In CSV every row has the same ones; JSON omits what does not apply. */
static json_t *add_row(json_t *record, const struct table *table, const struct row *row, bool csv)
{
	const struct row_place *place = &row->place;
	char name[TABLE_NAME_SIZE];

	table_name(place, name);
	record_set(record, "scope", record_text(table_scope_name(place->scope)));
	record_set(record, "name", record_text(row->title ?: name));
	for (const char *const *key = table->field_keys; key && *key; key++) {
		json_t *value = json_object_get(row->fields, *key);

		if (value || csv)
			record_set(record, *key, value ? json_incref(value) : json_null());
	}
	if (!csv && place->scope == SCOPE_CPU)
		record_set(record, "cpu", record_number(place->number));
	if (csv || place->socket >= 0)
		record_set(record, "socket",
			   record_number(place->socket < 0 ? NAN : (double)place->socket));
	record_set(record, "scaled", json_boolean(row->flags & GPMU_COUNT_SCALED));
	record_set(record, "flagged", json_boolean(row->flags & GPMU_COUNT_DOUBTFUL));
	if (!csv)
		record_set(record, "flags", record_flags(row->flags));
	for (size_t i = 0; i < table->nr_columns; i++) {
		const struct cell *cell = &row->cells[i];

		if (csv || cell->applies)
			record_set(record, table->columns[i].key,
				   record_number(cell->applies ? table_rounded(cell->value) : NAN));
	}
	return record;
}

void print_csv(FILE *out, const struct table *table, bool first)
{
	json_t *record = interval_record(table);

	for (size_t i = 0; i < table->nr_rows; i++) {
		add_row(record, table, &table->rows[i], true);
		if (first && !i)
			record_print_csv_keys(out, record, ",");
		record_print_csv(out, record, ",");
	}
	json_decref(record);
}

static void append(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item))
		die("out of memory");
}

void print_json(FILE *out, const struct table *table, bool first)
{
	json_t *record = interval_record(table), *rows = json_array(), *notes = json_array();

	for (size_t i = 0; i < table->nr_rows; i++)
		append(rows, add_row(json_object(), table, &table->rows[i], false));
	for (size_t i = 0; i < table->nr_notes; i++)
		append(notes, record_text(table->notes[i]));
	record_set(record, "host", record_text(host_name()));
	record_set(record, "platform", record_text(table->platform));
	record_set(record, "tier", record_text(table->tier));
	if (table->backend)
		record_set(record, "backend", record_text(table->backend));
	record_set(record, "view", record_text(table->view));
	record_set(record, "rows", rows);
	record_set(record, "notes", notes);
	if (table->verdict)
		record_set(record, "verdict", record_text(table->verdict));
	record_print_json(out, record);
	json_decref(record);
}
