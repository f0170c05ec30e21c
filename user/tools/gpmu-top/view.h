/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A running view: those of its columns that this machine can give, and their counters. */
#ifndef GPMU_TOP_VIEW_H
#define GPMU_TOP_VIEW_H

#include "sysfs-columns.h"
#include "members.h"

struct view {
	const struct view_def *def;
	struct table table;
	struct counters core, uncore;
	struct members members;
	struct sysfs_columns sysfs;
	uint64_t start_ns; /* when the first interval began */
	uint64_t read_ns; /* when the last interval ended */
};

/*
 * Starts counting. The table has its rows, with no figures yet. If it has no columns, its notes
 * say why.
 */
void view_open(struct view *view, const struct view_def *view_def, struct gpmu_machine *machine,
	       const struct target *target);

enum view_end {
	VIEW_INTERVAL,
	VIEW_CUT_SHORT, /* the last interval of a command that a signal ended */
	VIEW_EARLY, /* flagged likewise; the interval goes on, and a later read has all of it */
};

/* Ends an interval and fills in the table. Returns 0, or what the library did. */
int view_read(struct view *view, enum view_end end);
void view_close(struct view *view);

#endif
