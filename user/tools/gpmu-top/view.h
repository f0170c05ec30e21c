/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A layout on this machine: the columns that it can give, counting. */
#ifndef GPMU_TOP_VIEW_H
#define GPMU_TOP_VIEW_H

#include "gauge.h"
#include "meter.h"

struct view {
	const struct layout *layout;
	struct sheet sheet;
	struct meter core, uncore;
	struct gauges gauges;
	uint64_t read_ns; /* when the last interval ended */
};

/*
 * Starts counting. The sheet has its rows, with no figures yet. If it has no columns, its notes
 * say why.
 */
void view_open(struct view *view, const struct layout *layout, struct gpmu_machine *machine,
	       const struct target *target);

/* Ends an interval and fills in the sheet. Returns 0, or what the library did. */
int view_read(struct view *view);
void view_close(struct view *view);

#endif
