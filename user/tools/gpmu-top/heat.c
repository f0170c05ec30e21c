// SPDX-License-Identifier: GPL-2.0-or-later
/* The heat map: for each CPU, a digit from 0 to 9 on a matching colour. */
#include <curses.h>
#include <math.h>
#include <string.h>

#include "heat.h"

#define LABEL_WIDTH 4
#define BLOCK 8

void heat_init_shades(void)
{
	if (!has_colors() || start_color() == ERR)
		return;
	use_default_colors();
	init_pair(SHADE_BLUE, COLOR_WHITE, COLOR_BLUE);
	init_pair(SHADE_CYAN, COLOR_BLACK, COLOR_CYAN);
	init_pair(SHADE_GREEN, COLOR_BLACK, COLOR_GREEN);
	init_pair(SHADE_YELLOW, COLOR_BLACK, COLOR_YELLOW);
	init_pair(SHADE_RED, COLOR_WHITE, COLOR_RED);
}

/* CPUs on a line: whole blocks, each after a space. */
static int line_length(void)
{
	const int blocks = (COLS - LABEL_WIDTH) / (BLOCK + 1);

	return BLOCK * (blocks > 0 ? blocks : 1);
}

int heat_height(const struct table *table, size_t column)
{
	bool applies = false;
	int nr_cpus = 0;

	for (const struct row *row = table->rows; row < table->rows + table->nr_rows; row++) {
		if (row->place.scope != SCOPE_CPU)
			continue;
		nr_cpus++;
		applies |= row->cells[column].applies;
	}
	return applies ? 1 + (nr_cpus + line_length() - 1) / line_length() : 0;
}

/* The value at the top of the scale. Starting at zero keeps noise from looking hot. */
static double full_scale(const struct table *table, size_t column)
{
	double top = table->columns[column].format == FORMAT_PERCENT ? 100 : 0;

	for (size_t i = 0; i < table->nr_rows; i++) {
		const struct row *row = &table->rows[i];

		if (row->place.scope == SCOPE_CPU && row->cells[column].applies)
			top = fmax(top, row->cells[column].value);
	}
	return top;
}

static chtype glyph(int level)
{
	return (chtype)('0' + level) | COLOR_PAIR(SHADE_BLUE + level / 2);
}

void heat_draw(const struct table *table, size_t column, int top)
{
	const struct cell full = { .applies = true, .value = full_scale(table, column) };
	char text[TABLE_NAME_SIZE];
	int n = 0;

	table_format(&table->columns[column], &full, text);
	mvprintw(top, 0, "%s by CPU, 0 to %s: ", table->columns[column].heading, text);
	for (int level = 0; level < 10; level++)
		addch(glyph(level));
	if (getcury(stdscr) == top &&
	    COLS - getcurx(stdscr) > (int)strlen(table->columns[column].description) + 2)
		printw("  %s", table->columns[column].description);

	for (size_t i = 0; i < table->nr_rows; i++) {
		const struct row *row = &table->rows[i];
		const struct cell *cell = &row->cells[column];

		if (row->place.scope != SCOPE_CPU)
			continue;
		if (n % line_length() == 0)
			mvprintw(++top, 0, "%*d", LABEL_WIDTH, row->place.number);
		if (n++ % BLOCK == 0)
			addch(' ');
		if (!cell->applies || isnan(cell->value))
			addch('-');
		else
			addch(glyph(cell->value > 0 ? (int)fmin(9, 10 * cell->value / full.value) :
						      0));
	}
}
