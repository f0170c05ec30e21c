// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lists.h"
#include "message.h"

/* A longer way to the next symbol leads through code that has none. */
#define MAX_KERNEL_FUNCTION (256 << 10)

struct kernel_symbol {
	uint64_t address;
	bool is_code;
	char *name; /* a module's goes on with a tab and "[module]" */
};

static int compare_addresses(const void *a, const void *b)
{
	const struct kernel_symbol *x = a, *y = b;

	return (x->address > y->address) - (x->address < y->address);
}

static size_t read_kallsyms(struct kernel_symbol **all)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	char *line = NULL, *rest;
	size_t size, nr = 0;

	while (file && getline(&line, &size, file) > 0) {
		const uint64_t address = strtoull(line, &rest, 16);

		*strchrnul(rest, '\n') = '\0';
		if (!address || strlen(rest) <= strlen(" T "))
			continue;
		*all = xgrow(*all, nr, sizeof(**all));
		(*all)[nr++] = (struct kernel_symbol){ address, strchr("tTwW", rest[1]),
						       xstrdup(rest + strlen(" T ")) };
	}
	free(line);
	if (file)
		fclose(file);
	return nr;
}

/* The list has no sizes. A function ends at the next symbol, if that is of the same module. */
void list_kernel(struct symbol_table *table)
{
	struct kernel_symbol *all = NULL;
	const size_t nr = read_kallsyms(&all);

	if (nr)
		qsort(all, nr, sizeof(*all), compare_addresses);
	for (size_t i = 0, next = 0; i < nr; i++) {
		char *name = all[i].name, *module = strchrnul(name, '\t');

		while (next < nr && all[next].address <= all[i].address)
			next++;
		/* Programs come and go between those of BPF. */
		if (all[i].is_code && next < nr && strcmp(module, "\t[bpf]") != 0 &&
		    !strcmp(module, strchrnul(all[next].name, '\t')) &&
		    all[next].address - all[i].address <= MAX_KERNEL_FUNCTION) {
			*module = '\0';
			symbols_add(table, all[i].address, all[next].address - all[i].address, name,
				    (int)strspn(name, "_"));
		}
		free(name);
	}
	free(all);
	table->has_aliases = true;
	symbols_sort(table);
}

void list_perf_map(struct symbol_table *table, int fd)
{
	const int copy = lseek(fd, 0, SEEK_SET) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	FILE *file = copy < 0 ? NULL : allocated(fdopen(copy, "r"));
	char *line = NULL, *rest;
	size_t size;

	/* A last line without its end is still being written. */
	while (file && getline(&line, &size, file) > 0 && !feof(file)) {
		const uint64_t start = strtoull(line, &rest, 16);
		const uint64_t length = strtoull(rest, &rest, 16);
		const size_t blanks = strspn(rest, " \t");

		rest[strcspn(rest, "\r\n")] = '\0';
		if (blanks)
			symbols_add(table, start, length, rest + blanks, 0);
	}
	free(line);
	if (file)
		fclose(file);
	symbols_sort(table);
}
