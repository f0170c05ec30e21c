/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_TIER_H
#define GPMU_TIER_H

#include "pmu.h"

int gpmu_tier_init(void);

/* Under gpmu_lock. What a probe has found never changes, and is then read without it. */
int gpmu_tier_probe(u32 cpu, u32 slots);
bool gpmu_tier_known(void);
void gpmu_tier_describe(struct gpmu_ioc_info *info);

enum gpmu_tier gpmu_tier(void);
u32 gpmu_tier_slots(void);
int gpmu_tier_allow(u32 config, struct gpmu_need *need, u32 *flags,
		    struct gpmu_ioc_refusal *refusal);

#endif /* GPMU_TIER_H */
