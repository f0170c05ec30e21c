/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Silence must mean that all is well. These messages say when it does not. */
#ifndef GPMU_WATCH_HEALTH_H
#define GPMU_WATCH_HEALTH_H

#include "target.h"

struct health *health_new(const struct target *target, const struct gpmu_set *set);
void health_free(struct health *health);

/*
 * Says what has changed for the worse or the better in an interval, given by target and as one
 * row. Returns false once every cgroup of the target has been removed.
 */
bool health_check(struct health *health, const struct gpmu_snapshot *by_target,
		  const struct gpmu_snapshot *sum);

#endif
