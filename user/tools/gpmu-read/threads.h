/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For --per-thread: a target for each thread. */
#ifndef GPMU_READ_THREADS_H
#define GPMU_READ_THREADS_H

#include "target.h"

/* Item i of each array is of the set's target i. */
struct threads {
	pid_t *tids;
	char **names; /* comm-tid */
	size_t nr;
};

/* Adds those of -t, of the processes of -p, or of the whole machine; or dies. */
void threads_add(struct threads *threads, struct gpmu_set *set, const struct target *target,
		 const struct child *child);

void threads_free(struct threads *threads);

#endif
