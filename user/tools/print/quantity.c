// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "message.h"
#include "quantity.h"
#include "text.h"

enum {
	MINOR_COUNT = 1000
};

struct words words_of_number(double value)
{
	const double size = fabs(value);
	struct words words = { "-" };
	char digits[32], *end = words.text;

	if (isnan(value))
		return words;
	if (size >= 1e20 || (size && size < 1e-6)) {
		snprintf(words.text, sizeof(words.text), "%.4g", value);
	} else if (size < 1000) {
		snprintf(words.text, sizeof(words.text), "%.*f",
			 value == trunc(value) ? 0 : 3 - (int)floor(log10(size)), value);
	} else {
		snprintf(digits, sizeof(digits), "%.0f", size);
		end += value < 0;
		for (const char *digit = digits; *digit; digit++) {
			*end++ = *digit;
			if (digit[1] && strlen(digit + 1) % 3 == 0)
				*end++ = ',';
		}
	}
	return words;
}

struct words words_of_change(double percent)
{
	struct words words = { "-" };

	if (isinf(percent))
		snprintf(words.text, sizeof(words.text), "%s from 0", percent > 0 ? "up" : "down");
	else if (percent && fabs(percent) < 0.005)
		snprintf(words.text, sizeof(words.text), "%+.1g%%", percent);
	else if (!isnan(percent))
		snprintf(words.text, sizeof(words.text), "%+.2f%%", percent);
	return words;
}

struct words words_of_reach(const struct gpmu_estimate *estimate)
{
	const double value = estimate->value;
	const double reach = fmax(estimate->high - value, value - estimate->low);
	struct words words = { "" };

	if (!isnan(reach) && value)
		snprintf(words.text, sizeof(words.text), "+-%.1f%%", 100 * reach / fabs(value));
	else if (!isnan(reach))
		snprintf(words.text, sizeof(words.text), "+-%.32s", words_of_number(reach).text);
	return words;
}

struct words words_of_flags(uint32_t flags)
{
	struct words words = { "" };
	char *end = words.text;

	if (flags & GPMU_COUNT_NOT_SUPPORTED)
		flags &= ~GPMU_COUNT_NOT_COUNTED;
	for (; flags; flags &= flags - 1)
		end = stpcpy(stpcpy(end, end == words.text ? "" : ", "),
			     gpmu_count_flag_name(flags & -flags));
	return words;
}

struct words words_of_member(const struct gpmu_member *member)
{
	struct words words;

	if (member->rank >= 0)
		snprintf(words.text, sizeof(words.text), "rank %" PRId64 " on %s", member->rank,
			 member->host);
	else
		snprintf(words.text, sizeof(words.text), "%s (%s)", member->host,
			 basename(member->path));
	return words;
}

char *quantity_heading(const struct gpmu_quantity *quantity)
{
	return *quantity->unit ? xasprintf("%s (%s)", quantity->name, quantity->unit) :
				 xstrdup(quantity->name);
}

const char *item_object(const struct gpmu_job_item *item)
{
	return strcmp(item->name, item->object) ? basename(item->object) : "";
}

bool quantity_is_minor(const struct gpmu_quantity *quantity, double largest)
{
	if (quantity->kind == GPMU_QUANTITY_METRIC)
		return largest < 1 &&
		       (!strcmp(quantity->unit, "%") || !strcmp(quantity->unit, "MPKI"));
	return quantity->kind == GPMU_QUANTITY_EVENT && !*quantity->unit && largest < MINOR_COUNT;
}

void table_add(struct table *table, const char *format, ...)
{
	va_list args;

	table->cells = xgrow(table->cells, table->nr_cells, sizeof(*table->cells));
	va_start(args, format);
	if (vasprintf(&table->cells[table->nr_cells++], format, args) < 0)
		die("out of memory");
	va_end(args);
}

void table_add_text(struct table *table, const char *text)
{
	table_add(table, "%s", text);
}

void table_add_heading(struct table *table, const struct gpmu_quantity *quantity)
{
	char *heading = quantity_heading(quantity);

	table_add_text(table, heading);
	free(heading);
}

bool table_has_column(const struct table *table, size_t column)
{
	const size_t nr_columns = strlen(table->align);

	for (size_t i = nr_columns + column; i < table->nr_cells; i += nr_columns)
		if (*table->cells[i])
			return true;
	return false;
}

void table_print_text(FILE *file, const struct table *table)
{
	const size_t nr_columns = strlen(table->align);
	int *widths = xcalloc(nr_columns, sizeof(*widths)), owed = 1;

	for (size_t column = 0; column < nr_columns; column++) {
		const bool shown = table_has_column(table, column);

		for (size_t i = column; shown && i < table->nr_cells; i += nr_columns)
			widths[column] = MAX(widths[column], text_width(table->cells[i]));
	}
	/* Spaces are printed only once something follows them. */
	for (size_t i = 0, column = 0; i < table->nr_cells; i++) {
		const int spare = widths[column] - text_width(table->cells[i]);
		const bool right = table->align[column] == 'r';

		if (widths[column] && *table->cells[i]) {
			fprintf(file, "%*s", owed + (right ? spare : 0), "");
			text_print(file, table->cells[i], 0);
			owed = 2 + (right ? 0 : spare);
		} else if (widths[column]) {
			owed += 2 + spare;
		}
		if (++column == nr_columns) {
			fputc('\n', file);
			column = 0;
			owed = 1;
		}
	}
	free(widths);
}

void markdown_print(FILE *file, const char *text)
{
	const size_t size = TEXT_ESCAPED_SIZE(strlen(text));
	char *safe = text_escape(xcalloc(size, 1), size, text);

	for (const char *c = safe; *c; c++) {
		if (strchr("\\`*_[]<>|~&$!", *c))
			fputc('\\', file);
		fputc(*c, file);
		/* No backslash keeps GitHub from linking @name, #12 or an address. A comment does. */
		if (*c == '@' || *c == '#' || (*c == ':' && c[1] == '/'))
			fputs("<!-- -->", file);
	}
	free(safe);
}

void table_print_markdown(FILE *file, const struct table *table)
{
	const size_t nr_columns = strlen(table->align);

	for (size_t row = 0; row < table->nr_cells; row += nr_columns) {
		for (size_t column = 0; column < nr_columns; column++) {
			if (!table_has_column(table, column))
				continue;
			fputs("| ", file);
			markdown_print(file, table->cells[row + column]);
			fputc(' ', file);
		}
		fputs("|\n", file);
		for (size_t column = 0; !row && column < nr_columns; column++)
			if (table_has_column(table, column))
				fputs(table->align[column] == 'r' ? "|--:" : "|---", file);
		fputs(row ? "" : "|\n", file);
	}
}

void table_free(struct table *table)
{
	for (size_t i = 0; i < table->nr_cells; i++)
		free(table->cells[i]);
	free(table->cells);
}
