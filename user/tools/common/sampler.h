/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a set again and again. Nothing here exits. */
#ifndef GPMU_TOOLS_SAMPLER_H
#define GPMU_TOOLS_SAMPLER_H

#include <gpmu.h>

#include "number.h"

/* Starts out as zeroes and a set, which the sampler then owns. */
struct sampler {
	struct gpmu_set *set;
	/* Both are NULL before the first read, and last until the next. */
	struct gpmu_snapshot *total; /* since the start */
	struct gpmu_snapshot *step; /* since the read before */
};

/* On failure nothing has changed, and the library's error says why. */
bool sampler_read(struct sampler *sampler);

/* Frees the set and the snapshots, and leaves zeroes. */
void sampler_close(struct sampler *sampler);

/*
 * When the sample after one at @last_ns is due; NO_DEADLINE if @interval_ns is 0. Samples lie on a
 * grid from @start_ns, so that delays do not add up. A tool that was held up skips points, so that
 * no sample covers less than half an interval.
 */
uint64_t sampler_deadline(uint64_t start_ns, uint64_t interval_ns, uint64_t last_ns);

#endif
