/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Words for a job's quantities and members, and tables of them. */
#ifndef GPMU_PRINT_QUANTITY_H
#define GPMU_PRINT_QUANTITY_H

#include <gpmu.h>

/* A short text that is passed by value. Its @text lasts to the end of the expression. */
struct words {
	char text[160];
};

/* Four digits or more, as in 0.01234, 12.34 and 1,234,567; "-" for NAN. */
struct words words_of_number(double value);
/* A signed percentage, as in +2.31%. */
struct words words_of_change(double percent);
/* How far the longer side of an interval reaches, as in +-2.3%; "" if there is none. */
struct words words_of_reach(const struct gpmu_estimate *estimate);
/* "scaled, partial", or "". */
struct words words_of_flags(uint32_t flags);
/* "rank 2 on node7", or for a member with no rank its host and its file. */
struct words words_of_member(const struct gpmu_member *member);
/* The name, and the unit in brackets if there is one. For free(). */
char *quantity_heading(const struct gpmu_quantity *quantity);

/* The last part of an item's object, unless the name says it already. */
const char *item_object(const struct gpmu_job_item *item);

/* Whether its figures are so small that a large percentage of them means little. */
bool quantity_is_minor(const struct gpmu_quantity *quantity, double largest);

/* Starts out as zeroes and @align: a letter for each column, 'l' for left or 'r' for right. */
struct table {
	const char *align;
	char **cells; /* row by row, the headings first */
	size_t nr_cells;
};

void table_add(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
void table_add_text(struct table *table, const char *text);
void table_add_heading(struct table *table, const struct gpmu_quantity *quantity);

/* A column that has only a heading is left out of all three. */
bool table_has_column(const struct table *table, size_t column);
void table_print_text(FILE *file, const struct table *table);
void table_print_markdown(FILE *file, const struct table *table);
void table_free(struct table *table);

/* Text that Markdown, GitHub's included, shows as it is. */
void markdown_print(FILE *file, const char *text);

#endif
