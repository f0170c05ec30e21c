// SPDX-License-Identifier: LGPL-2.1-or-later
/* What a job's totals and its items both need to add up their members. */
#include <stdarg.h>
#include <stdlib.h>

#include "job/job.h"

void gpmu_spread_add(struct gpmu_spread *spread, double value, size_t member)
{
	if (isnan(value))
		return;
	if (!spread->count || value < spread->minimum) {
		spread->minimum = value;
		spread->lowest = member;
	}
	if (!spread->count || value > spread->maximum) {
		spread->maximum = value;
		spread->highest = member;
	}
	if (!spread->count++)
		spread->mean = value;
	spread->mean += (value - spread->mean) / (double)spread->count;
	spread->imbalance = spread->mean > 0 ? 100 * (spread->maximum / spread->mean - 1) : NAN;
}

void gpmu_job_add_cell(const struct gpmu_event *event, struct gpmu_cell *sum,
		       const struct gpmu_cell *cell)
{
	if (event->kind != GPMU_EVENT_KIND_DURATION || sum->marks & GPMU_COUNT_ABSENT) {
		gpmu_cell_add(sum, cell);
		return;
	}
	if (cell->value.count > sum->value.count)
		sum->value = cell->value;
	sum->marks |= cell->marks;
	gpmu_cell_derive_flags(sum);
}

ssize_t gpmu_job_index(json_t **table, size_t next, const char *format, ...)
{
	ssize_t index = (ssize_t)next;
	const json_t *known;
	va_list args;
	char *key;
	int length;

	va_start(args, format);
	length = vasprintf(&key, format, args);
	va_end(args);
	if (length < 0)
		return gpmu_fail_memory();
	*table = *table ?: json_object();
	known = json_object_get(*table, key);
	if (known)
		index = (ssize_t)json_integer_value(known);
	else if (json_object_set_new_nocheck(*table, key, json_integer(index)))
		index = gpmu_fail_memory();
	free(key);
	return index;
}
