/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One look at the code that a process has mapped. */
#ifndef GPMU_SYMBOLS_MAPS_H
#define GPMU_SYMBOLS_MAPS_H

#include "object.h"

#define COMM_SIZE 16

struct mapping {
	uint64_t start, end, offset, device, inode;
	char *path; /* "" for generated code */
	bool lasting; /* it is the program itself, or no file: no library can take its place */

	/* The rest is the caller's, and starts out as zeroes. */
	struct object *object;
	uint64_t first_ns, last_ns; /* every look between these times has found it */
	uint32_t looks_owed; /* until it is believed to have been there between looks too */
	bool suspect; /* other libraries came and went at its address */
	struct hit *held; /* until then */
	size_t nr_held;
};

struct maps {
	struct mapping **items; /* by address */
	size_t nr;
	char comm[COMM_SIZE]; /* the process's name */
	pid_t task; /* whose /proc showed them */
};

/* Leaves none if the process has ended, or is not the caller's to see. @tid is one of its threads. */
void maps_read(struct maps *maps, pid_t pid, pid_t tid);

/* The mapping that has @address, or NULL. */
struct mapping *maps_find(const struct maps *maps, uint64_t address);

bool mappings_match(const struct mapping *a, const struct mapping *b);
void mapping_free(struct mapping *mapping);

#endif
