// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "message.h"
#include "table.h"

void symbols_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name,
		 int rank)
{
	if (!*name || start + size <= start)
		return;
	table->items = xgrow(table->items, table->nr, sizeof(*table->items));
	table->items[table->nr++] = (struct symbol){
		.start = start, .end = start + size, .name = xstrdup(name), .rank = rank
	};
}

/* A search goes backwards, so the best of those that start together comes last. */
static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	if (x->start != y->start)
		return x->start < y->start ? -1 : 1;
	if (x->end != y->end)
		return x->end > y->end ? -1 : 1;
	return y->rank - x->rank ?: strcmp(y->name, x->name);
}

void symbols_sort(struct symbol_table *table)
{
	uint64_t reach = 0;

	if (table->nr)
		qsort(table->items, table->nr, sizeof(*table->items), compare_symbols);
	for (size_t i = 0; i < table->nr; i++)
		table->items[i].reach = reach = MAX(reach, table->items[i].end);
}

struct symbol *symbols_find(const struct symbol_table *table, uint64_t address)
{
	size_t low = 0, high = table->nr;
	struct symbol *found = NULL;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (table->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && table->items[low].reach > address) {
		struct symbol *symbol = &table->items[low];

		if (symbol->end <= address)
			continue;
		if (table->has_aliases)
			return symbol;
		if (found && strcmp(found->name, symbol->name) != 0)
			return NULL;
		found = symbol;
	}
	return found;
}

void symbols_clear(struct symbol_table *table)
{
	for (size_t i = 0; i < table->nr; i++)
		free(table->items[i].name);
	free(table->items);
	*table = (struct symbol_table){ 0 };
}
