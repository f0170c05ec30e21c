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
	bool of_command;
	bool missed; /* a thread of the command could not be counted, and a message has said so */
	struct gpmu_set *set; /* the caller clears this once it has freed the set */
};

/*
 * Adds those of -t, of the processes of -p, or of the whole machine; or dies. A command's threads
 * are added as they appear, for as long as the caller waits for @child.
 */
void threads_add(struct threads *threads, struct gpmu_set *set, const struct target *target,
		 struct child *child);

/* What tells a thread's row from the others, and finds it again in a later run. */
static inline int64_t threads_key(const struct threads *threads, int target)
{
	return threads->of_command ? target : threads->tids[target];
}

void threads_free(struct threads *threads);

#endif
