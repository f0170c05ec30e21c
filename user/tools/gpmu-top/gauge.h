/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Columns that come from the kernel's files: busy time, idle states and temperature. */
#ifndef GPMU_TOP_GAUGE_H
#define GPMU_TOP_GAUGE_H

#include <gpmu.h>

#include "columns.h"

/* Starts out as zeroes. */
struct gauges {
	struct gauge *items;
	size_t nr;
};

/* Adds the recipe's columns for @cpus. Returns false if the machine has nothing for it. */
bool gauges_plan(struct gauges *gauges, struct sheet *sheet, const struct recipe *recipe,
		 const struct gpmu_cpus *cpus);

/* Needs the sheet's seconds. */
void gauges_read(struct gauges *gauges, struct sheet *sheet);
void gauges_free(struct gauges *gauges);

#endif
