/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Columns that come from the kernel's files: busy time, idle states and temperature. */
#ifndef GPMU_TOP_SYSFS_COLUMNS_H
#define GPMU_TOP_SYSFS_COLUMNS_H

#include <gpmu.h>

#include "columns.h"

/* Starts out as zeroes. */
struct sysfs_columns {
	struct reading *items;
	size_t nr;
};

/* Adds the columns of @def for @cpus. Returns false if the machine has nothing for it. */
bool sysfs_columns_plan(struct sysfs_columns *sysfs, struct table *table,
			const struct column_def *def, const struct gpmu_cpus *cpus);

/* Needs the table's seconds. With @early, the interval goes on after the read. */
void sysfs_columns_read(struct sysfs_columns *sysfs, struct table *table, bool early);
void sysfs_columns_free(struct sysfs_columns *sysfs);

#endif
