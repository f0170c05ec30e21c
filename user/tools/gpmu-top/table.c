// SPDX-License-Identifier: GPL-2.0-or-later
/* The rows and columns of a table, and how its figures read. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <gpmu.h>

#include "message.h"
#include "table.h"
#include "text.h"

void table_clear_rows(struct table *table)
{
	for (size_t i = 0; i < table->nr_rows; i++) {
		free(table->rows[i].title);
		json_decref(table->rows[i].fields);
	}
	free(table->rows);
	table->rows = NULL;
	table->nr_rows = 0;
}

void table_free(struct table *table)
{
	table_clear_rows(table);
	free(table->verdict);
	memset(table, 0, sizeof(*table));
}

static int compare_places(const struct row_place *a, const struct row_place *b)
{
	if (a->scope != b->scope)
		return a->scope < b->scope ? -1 : 1;
	/* A CPU's number is enough, and orders them as people expect. */
	if (a->scope != SCOPE_CPU && a->socket != b->socket)
		return a->socket < b->socket ? -1 : 1;
	if (a->scope == SCOPE_DEVICE && strcmp(a->kind, b->kind) != 0)
		return strcmp(a->kind, b->kind);
	return (a->number > b->number) - (a->number < b->number);
}

/* Where the row is, or would go. */
static size_t position(const struct table *table, const struct row_place *place)
{
	size_t low = 0, high = table->nr_rows;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (compare_places(&table->rows[middle].place, place) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct row *table_add_row(struct table *table, const struct row_place *place)
{
	const size_t i = position(table, place);

	if (i == table->nr_rows || compare_places(&table->rows[i].place, place)) {
		table->rows = xgrow(table->rows, table->nr_rows, sizeof(*table->rows));
		memmove(&table->rows[i + 1], &table->rows[i],
			(table->nr_rows++ - i) * sizeof(*table->rows));
		table->rows[i] = (struct row){ .place = *place };
	}
	return &table->rows[i];
}

struct row *table_add(struct table *table, const struct row_place *place, int column, double value)
{
	struct row *row = table_add_row(table, place);

	row->cells[column].applies = true;
	row->cells[column].value += value;
	return row;
}

struct row_place place_of_cpu(int cpu, int socket)
{
	return (struct row_place){ SCOPE_CPU, NULL, cpu, socket };
}

struct row_place place_of_socket(int socket)
{
	return (struct row_place){ SCOPE_SOCKET, NULL, -1, socket };
}

struct row_place place_of_total(void)
{
	return (struct row_place){ SCOPE_TOTAL, NULL, -1, -1 };
}

int table_find_column(const struct table *table, const char *key)
{
	for (size_t i = 0; i < table->nr_columns; i++)
		if (!strcmp(table->columns[i].key, key))
			return (int)i;
	return -1;
}

int table_add_column(struct table *table, const struct column *column)
{
	const int found = table_find_column(table, column->key);

	if (found >= 0 || table->nr_columns == TABLE_MAX_COLUMNS)
		return found;
	table->columns[table->nr_columns] = *column;
	return (int)table->nr_columns++;
}

void table_note(struct table *table, const char *format, ...)
{
	char *note = table->notes[table->nr_notes];
	va_list args;

	if (table->nr_notes == TABLE_MAX_NOTES)
		return;
	va_start(args, format);
	vsnprintf(note, TABLE_NOTE_SIZE, format, args);
	va_end(args);
	for (size_t i = 0; i < table->nr_notes; i++)
		if (!strcmp(table->notes[i], note))
			return;
	table->nr_notes++;
}

size_t table_first_summary(const struct table *table)
{
	return position(table, &(struct row_place){ SCOPE_SOCKET, NULL, -1, INT32_MIN });
}

const char *table_scope_name(enum scope scope)
{
	static const char *const names[] = { "container", "process", "device",
					     "cpu",	  "socket",  "total" };

	return names[scope];
}

void table_name(const struct row_place *place, char name[TABLE_NAME_SIZE])
{
	switch (place->scope) {
	case SCOPE_DEVICE:
		snprintf(name, TABLE_NAME_SIZE, "socket%d/%s%d", place->socket, place->kind,
			 place->number);
		break;
	case SCOPE_CPU:
		snprintf(name, TABLE_NAME_SIZE, "cpu%d", place->number);
		break;
	case SCOPE_SOCKET:
		snprintf(name, TABLE_NAME_SIZE, "socket%d", place->socket);
		break;
	default:
		snprintf(name, TABLE_NAME_SIZE, "total");
	}
}

double table_rounded(double value)
{
	return round(value * 1e6) / 1e6;
}

void table_label(const struct row_place *place, char text[TABLE_NAME_SIZE])
{
	switch (place->scope) {
	case SCOPE_DEVICE:
		snprintf(text, TABLE_NAME_SIZE, "%s%-2d%2d", place->kind, place->number,
			 place->socket);
		break;
	case SCOPE_CPU:
		if (place->socket < 0)
			snprintf(text, TABLE_NAME_SIZE, "%-6d-", place->number);
		else
			snprintf(text, TABLE_NAME_SIZE, "%-4d%3d", place->number, place->socket);
		break;
	case SCOPE_SOCKET:
		snprintf(text, TABLE_NAME_SIZE, "SKT %3d", place->socket);
		break;
	default:
		snprintf(text, TABLE_NAME_SIZE, "TOTAL  ");
	}
}

const char *table_label_heading(const struct table *table)
{
	const size_t nr_details = table_first_summary(table);

	if (table->title_heading)
		return table->title_heading;
	if (!nr_details)
		return "       ";
	return table->rows[nr_details - 1].place.scope == SCOPE_CPU ? "CPU SKT" : "DEV SKT";
}

int table_label_width(const struct table *table)
{
	int width = MAX(TABLE_LABEL_WIDTH, (int)strlen(table_label_heading(table)));

	for (size_t i = 0; i < table->nr_rows && table->rows[i].title; i++)
		width = MAX(width, text_width(table->rows[i].title));
	return width;
}

/* With the space before it. */
int table_column_width(const struct column *column)
{
	const int figure = column->format == FORMAT_AMOUNT ? 5 : 4;
	const int heading = (int)strlen(column->heading);

	return 1 + (heading > figure ? heading : figure);
}

static void format_amount(double value, char text[TABLE_NAME_SIZE])
{
	const char *prefix = "KMGTPE";

	if (value < 99999.5) {
		snprintf(text, TABLE_NAME_SIZE, "%.*f", value < 99.95 && value != floor(value),
			 value);
		return;
	}
	for (value /= 1000; value >= 999.5 && prefix[1]; prefix++)
		value /= 1000;
	snprintf(text, TABLE_NAME_SIZE, "%.*f%c", value < 99.95, value, *prefix);
}

void table_format(const struct column *column, const struct cell *cell, char text[TABLE_NAME_SIZE])
{
	const double value = cell->value;

	if (!cell->applies || isnan(value))
		snprintf(text, TABLE_NAME_SIZE, "%s", cell->applies ? "-" : "");
	else if (column->format == FORMAT_AMOUNT)
		format_amount(value, text);
	else if (column->format == FORMAT_RATIO && value < 9.995)
		snprintf(text, TABLE_NAME_SIZE, "%.2f", value);
	else
		snprintf(text, TABLE_NAME_SIZE, "%.*f", value < 99.95, value);
}

void table_bar(const struct table *table, const struct row *row, char *bar, int width)
{
	double whole = 0, so_far = 0;
	int length = 0;

	for (size_t i = 0; i < table->nr_columns; i++)
		if (table->columns[i].bar)
			whole += row->cells[i].applies ? row->cells[i].value : NAN;
	/* Rounding the ends, and not the lengths, makes every bar as long. */
	for (size_t i = 0; whole > 0 && i < table->nr_columns; i++) {
		if (!table->columns[i].bar)
			continue;
		so_far += row->cells[i].value;
		while (length < width && length < lround(width * so_far / whole))
			bar[length++] = table->columns[i].bar;
	}
	bar[length] = '\0';
}

int table_compare(const struct row *a, const struct row *b, size_t column, bool ascending)
{
	const struct cell *x = &a->cells[column], *y = &b->cells[column];
	const bool has_x = x->applies && !isnan(x->value), has_y = y->applies && !isnan(y->value);

	if (has_x != has_y)
		return has_x ? -1 : 1;
	if (has_x && x->value != y->value)
		return (x->value < y->value) == ascending ? -1 : 1;
	return 0;
}

uint32_t table_flags(const struct table *table)
{
	uint32_t flags = 0;

	for (size_t i = 0; i < table->nr_rows; i++)
		flags |= table->rows[i].flags;
	return flags & (GPMU_COUNT_SCALED | GPMU_COUNT_DOUBTFUL);
}

char *table_explain(uint32_t flags)
{
	char *text = NULL;

	for (; flags; flags &= flags - 1)
		list_append(&text, " ", "A count %s.", gpmu_count_flag_text(flags & -flags));
	return text;
}
