// SPDX-License-Identifier: GPL-2.0-or-later
/* The rows and columns of a sheet, and how its figures read. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "sheet.h"

void sheet_free(struct sheet *sheet)
{
	free(sheet->rows);
	free(sheet->verdict);
	memset(sheet, 0, sizeof(*sheet));
}

static int compare_places(const struct place *a, const struct place *b)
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
static size_t position(const struct sheet *sheet, const struct place *place)
{
	size_t low = 0, high = sheet->nr_rows;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (compare_places(&sheet->rows[middle].place, place) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct row *sheet_add_row(struct sheet *sheet, const struct place *place)
{
	const size_t i = position(sheet, place);

	if (i == sheet->nr_rows || compare_places(&sheet->rows[i].place, place)) {
		sheet->rows = xgrow(sheet->rows, sheet->nr_rows, sizeof(*sheet->rows));
		memmove(&sheet->rows[i + 1], &sheet->rows[i],
			(sheet->nr_rows++ - i) * sizeof(*sheet->rows));
		sheet->rows[i] = (struct row){ .place = *place };
	}
	return &sheet->rows[i];
}

struct row *sheet_add(struct sheet *sheet, const struct place *place, int column, double value)
{
	struct row *row = sheet_add_row(sheet, place);

	row->cells[column].applies = true;
	row->cells[column].value += value;
	return row;
}

struct place place_of_cpu(int cpu, int socket)
{
	return (struct place){ SCOPE_CPU, NULL, cpu, socket };
}

struct place place_of_socket(int socket)
{
	return (struct place){ SCOPE_SOCKET, NULL, -1, socket };
}

struct place place_of_total(void)
{
	return (struct place){ SCOPE_TOTAL, NULL, -1, -1 };
}

int sheet_find_column(const struct sheet *sheet, const char *key)
{
	for (size_t i = 0; i < sheet->nr_columns; i++)
		if (!strcmp(sheet->columns[i].key, key))
			return (int)i;
	return -1;
}

int sheet_add_column(struct sheet *sheet, const struct column *column)
{
	const int found = sheet_find_column(sheet, column->key);

	if (found >= 0 || sheet->nr_columns == SHEET_MAX_COLUMNS)
		return found;
	sheet->columns[sheet->nr_columns] = *column;
	return (int)sheet->nr_columns++;
}

void sheet_note(struct sheet *sheet, const char *format, ...)
{
	char *note = sheet->notes[sheet->nr_notes];
	va_list args;

	if (sheet->nr_notes == SHEET_MAX_NOTES)
		return;
	va_start(args, format);
	vsnprintf(note, SHEET_NOTE_SIZE, format, args);
	va_end(args);
	for (size_t i = 0; i < sheet->nr_notes; i++)
		if (!strcmp(sheet->notes[i], note))
			return;
	sheet->nr_notes++;
}

size_t sheet_first_summary(const struct sheet *sheet)
{
	return position(sheet, &(struct place){ SCOPE_SOCKET, NULL, -1, INT32_MIN });
}

const char *sheet_scope_name(enum scope scope)
{
	static const char *const names[] = { "device", "cpu", "socket", "total" };

	return names[scope];
}

void sheet_name(const struct place *place, char name[SHEET_NAME_SIZE])
{
	switch (place->scope) {
	case SCOPE_DEVICE:
		snprintf(name, SHEET_NAME_SIZE, "socket%d/%s%d", place->socket, place->kind,
			 place->number);
		break;
	case SCOPE_CPU:
		snprintf(name, SHEET_NAME_SIZE, "cpu%d", place->number);
		break;
	case SCOPE_SOCKET:
		snprintf(name, SHEET_NAME_SIZE, "socket%d", place->socket);
		break;
	default:
		snprintf(name, SHEET_NAME_SIZE, "total");
	}
}

double sheet_rounded(double value)
{
	return round(value * 1e6) / 1e6;
}

void sheet_label(const struct place *place, char text[SHEET_NAME_SIZE])
{
	switch (place->scope) {
	case SCOPE_DEVICE:
		snprintf(text, SHEET_NAME_SIZE, "%s%-2d%2d", place->kind, place->number,
			 place->socket);
		break;
	case SCOPE_CPU:
		if (place->socket < 0)
			snprintf(text, SHEET_NAME_SIZE, "%-6d-", place->number);
		else
			snprintf(text, SHEET_NAME_SIZE, "%-4d%3d", place->number, place->socket);
		break;
	case SCOPE_SOCKET:
		snprintf(text, SHEET_NAME_SIZE, "SKT %3d", place->socket);
		break;
	default:
		snprintf(text, SHEET_NAME_SIZE, "TOTAL  ");
	}
}

const char *sheet_label_heading(const struct sheet *sheet)
{
	const size_t nr_details = sheet_first_summary(sheet);

	if (!nr_details)
		return "       ";
	return sheet->rows[nr_details - 1].place.scope == SCOPE_CPU ? "CPU SKT" : "DEV SKT";
}

/* With the space before it. */
int sheet_column_width(const struct column *column)
{
	const int figure = column->format == FORMAT_AMOUNT ? 5 : 4;
	const int heading = (int)strlen(column->heading);

	return 1 + (heading > figure ? heading : figure);
}

static void format_amount(double value, char text[SHEET_NAME_SIZE])
{
	const char *prefix = "KMGTPE";

	if (value < 99999.5) {
		snprintf(text, SHEET_NAME_SIZE, "%.*f", value < 99.95 && value != floor(value),
			 value);
		return;
	}
	for (value /= 1000; value >= 999.5 && prefix[1]; prefix++)
		value /= 1000;
	snprintf(text, SHEET_NAME_SIZE, "%.*f%c", value < 99.95, value, *prefix);
}

void sheet_format(const struct column *column, const struct cell *cell, char text[SHEET_NAME_SIZE])
{
	const double value = cell->value;

	if (!cell->applies || isnan(value))
		snprintf(text, SHEET_NAME_SIZE, "%s", cell->applies ? "-" : "");
	else if (column->format == FORMAT_AMOUNT)
		format_amount(value, text);
	else if (column->format == FORMAT_RATIO && value < 9.995)
		snprintf(text, SHEET_NAME_SIZE, "%.2f", value);
	else
		snprintf(text, SHEET_NAME_SIZE, "%.*f", value < 99.95, value);
}

void sheet_bar(const struct sheet *sheet, const struct row *row, char *bar, int width)
{
	double whole = 0, so_far = 0;
	int length = 0;

	for (size_t i = 0; i < sheet->nr_columns; i++)
		if (sheet->columns[i].bar)
			whole += row->cells[i].applies ? row->cells[i].value : NAN;
	/* Rounding the ends, and not the lengths, makes every bar as long. */
	for (size_t i = 0; whole > 0 && i < sheet->nr_columns; i++) {
		if (!sheet->columns[i].bar)
			continue;
		so_far += row->cells[i].value;
		while (length < width && length < lround(width * so_far / whole))
			bar[length++] = sheet->columns[i].bar;
	}
	bar[length] = '\0';
}

const char *sheet_caveat(const struct sheet *sheet)
{
	const char *caveat = NULL;

	for (size_t i = 0; i < sheet->nr_rows; i++) {
		if (sheet->rows[i].flagged)
			return "Some counts are in doubt: gpmu-ctl status may say why.";
		if (sheet->rows[i].scaled)
			caveat = "Scaled: some counters ran for only part of the interval.";
	}
	return caveat;
}
