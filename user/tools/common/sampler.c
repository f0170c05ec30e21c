// SPDX-License-Identifier: GPL-2.0-or-later
#include "sampler.h"

bool sampler_read(struct sampler *sampler)
{
	struct gpmu_snapshot *total = gpmu_set_read(sampler->set);
	struct gpmu_snapshot *step = total ? gpmu_snapshot_diff(sampler->total, total) : NULL;

	if (!step) {
		gpmu_snapshot_free(total);
		return false;
	}
	gpmu_snapshot_free(sampler->total);
	gpmu_snapshot_free(sampler->step);
	sampler->total = total;
	sampler->step = step;
	return true;
}

void sampler_close(struct sampler *sampler)
{
	gpmu_snapshot_free(sampler->total);
	gpmu_snapshot_free(sampler->step);
	gpmu_set_free(sampler->set);
	*sampler = (struct sampler){ 0 };
}

uint64_t sampler_deadline(uint64_t start_ns, uint64_t interval_ns, uint64_t last_ns)
{
	if (!interval_ns)
		return NO_DEADLINE;
	return start_ns + ((last_ns - start_ns + interval_ns / 2) / interval_ns + 1) * interval_ns;
}
