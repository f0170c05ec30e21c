/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps a set on the machine's processes, each with its threads, as /proc lists them. */
#ifndef GPMU_TOP_PROCESSES_H
#define GPMU_TOP_PROCESSES_H

#include "target.h"

struct process {
	pid_t pid;
	int target;
	char comm[64]; /* as it last was */
};

/* Starts out as zeroes. */
struct processes {
	struct process *items; /* in order of target, as the set's rows are */
	size_t nr;
	char *problem; /* why the last processes_add() left one out, or NULL */
};

/* Adds those that the set lacks: all, or those of -p. */
void processes_add(struct processes *all, struct gpmu_set *set, const struct target *target);

/* Removes those whose row in the set's last @step says that they have ended. */
void processes_prune(struct processes *all, struct gpmu_set *set, const struct gpmu_snapshot *step);

/* Brings its name up to date, if it still runs. */
void process_rename(struct process *process);

void processes_free(struct processes *all);

#endif
