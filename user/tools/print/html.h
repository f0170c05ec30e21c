/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of a page that has no script, and loads nothing. */
#ifndef GPMU_PRINT_HTML_H
#define GPMU_PRINT_HTML_H

#include "quantity.h"

/* Escaped for an element or a quoted attribute, and as for a terminal. */
void html_print(FILE *file, const char *text);

/* Prints @text, escaped, between two pieces of markup. */
void html_wrap(FILE *file, const char *before, const char *text, const char *after);

/* Begins a page with its verdict. */
void html_begin(FILE *file, const char *title, const char *verdict);
void html_notes(FILE *file, char *const *notes, size_t nr_notes);
void html_flags(FILE *file, uint32_t flags);

/*
 * The table's last column has its flags. Unless NULL, @draw prints one more cell for each row after
 * the headings, counted from 0.
 */
void html_table(FILE *file, const struct table *table,
		void (*draw)(FILE *file, size_t row, const void *data), const void *data);

/* A bar of a job's top-down shares with its legend, if it has them all. */
bool html_has_topdown(const struct gpmu_job *job);
void html_topdown(FILE *file, const struct gpmu_job *job);

/* Ends a page with the meaning of each of @flags. */
void html_end(FILE *file, uint32_t flags);

#endif
