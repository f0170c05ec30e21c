/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names by address. An address in no symbol, or in two that disagree, has none. */
#ifndef GPMU_SYMBOLS_TABLE_H
#define GPMU_SYMBOLS_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol {
	uint64_t start, end;
	uint64_t reach; /* the highest end of this symbol and those before it */
	char *name;
	int rank; /* of its aliases, the lowest is shown */
	bool decoded; /* @name is as in the source */
};

/* Starts out as zeroes. */
struct symbol_table {
	struct symbol *items;
	size_t nr;
	bool has_aliases; /* two names for one address are both right, as in an ELF file */
};

/* Add them all, sort, and then find. An empty name or range is ignored. */
void symbols_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name,
		 int rank);
void symbols_sort(struct symbol_table *table);
struct symbol *symbols_find(const struct symbol_table *table, uint64_t address);
void symbols_clear(struct symbol_table *table);

#endif
