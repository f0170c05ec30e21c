/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A metric over the whole of a target. */
#ifndef GPMU_TOOLS_WHOLE_H
#define GPMU_TOOLS_WHOLE_H

#include "target.h"

/* Whether there was nothing to count, as when a task slept throughout. */
static inline bool value_is_idle(const struct gpmu_value *value)
{
	const uint32_t reasons = GPMU_COUNT_NOT_SUPPORTED | GPMU_COUNT_ABSENT;

	return !value->enabled_ns && value->flags & GPMU_COUNT_NOT_COUNTED &&
	       !(value->flags & reasons);
}

/*
 * gpmu_metrics_value() for all the rows of a set on @target, but with each task counted once where
 * cgroups are nested. Tasks that slept caused no event: a rate is then 0, and a ratio is NAN.
 */
double whole_metric(const struct target *target, const struct gpmu_metrics *metrics, size_t index,
		    const struct gpmu_snapshot *snapshot, uint32_t *flags);

#endif
