/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Symbols that come as lines of text. Each call leaves the table sorted. */
#ifndef GPMU_SYMBOLS_LISTS_H
#define GPMU_SYMBOLS_LISTS_H

#include "table.h"

/* From /proc/kallsyms, which hides its addresses from those without privilege. */
void list_kernel(struct symbol_table *table);

/* From a perf-PID.map, whose lines are "START SIZE NAME" in hexadecimal. */
void list_perf_map(struct symbol_table *table, int fd);

#endif
