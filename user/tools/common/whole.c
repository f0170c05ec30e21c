// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>

#include "message.h"
#include "number.h"
#include "whole.h"

static struct gpmu_value sum_event(const struct target *target,
				   const struct gpmu_snapshot *snapshot, size_t event)
{
	struct gpmu_value sum = { 0 };
	const struct gpmu_row *row;
	bool counted = false;

	for (size_t i = 0; (row = gpmu_snapshot_row(snapshot, i)); i++) {
		const struct gpmu_value *value = gpmu_snapshot_value(snapshot, i, event);

		if (target->kind == TARGET_CGROUPS && target->cgroups.items[row->target].nested)
			continue;
		if (value->flags & GPMU_COUNT_ABSENT)
			continue;
		counted |= !(value->flags & GPMU_COUNT_NOT_COUNTED);
		sum.count += value->count;
		sum.enabled_ns += value->enabled_ns;
		sum.flags |= value->flags & ~(value_is_idle(value) ? GPMU_COUNT_NOT_COUNTED : 0);
	}
	if (counted && sum.flags & GPMU_COUNT_NOT_COUNTED)
		sum.flags = (sum.flags & ~GPMU_COUNT_NOT_COUNTED) | GPMU_COUNT_PARTIAL;
	/* CPUs do not sleep in that sense: they are offline. */
	if (!counted && target->kind == TARGET_CPUS)
		sum.flags |= GPMU_COUNT_NOT_COUNTED;
	return sum;
}

double whole_metric(const struct target *target, const struct gpmu_metrics *metrics, size_t index,
		    const struct gpmu_snapshot *snapshot, uint32_t *flags)
{
	const struct gpmu_metric *metric = gpmu_metrics_get(metrics, index);
	double *counts = xcalloc(gpmu_snapshot_nr_events(snapshot), sizeof(*counts));
	uint64_t cpu_ns = 0;
	double value;

	*flags = 0;
	for (size_t i = 0; i < metric->nr_events; i++) {
		const struct gpmu_value sum = sum_event(target, snapshot, metric->events[i]);

		counts[metric->events[i]] = (double)sum.count;
		*flags |= sum.flags;
		if (sum.enabled_ns > cpu_ns)
			cpu_ns = sum.enabled_ns;
	}
	value = gpmu_metrics_compute(metrics, index, counts,
				     (double)gpmu_snapshot_elapsed_ns(snapshot) / NSEC_PER_SEC,
				     (double)cpu_ns / NSEC_PER_SEC);
	free(counts);
	return *flags & GPMU_COUNT_NOT_COUNTED ? NAN : value;
}
