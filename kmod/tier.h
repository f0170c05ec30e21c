/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_TIER_H
#define GPMU_TIER_H

#include "bank.h"

/**
 * struct gpmu_probe - finding the tier on one CPU
 * @leased: the slots to try
 * @working: output: those that count
 * @crawling: output: those that move, but miss events
 * @ref_slots: output: the slots that count reference cycles
 * @silent: output: on a processor with no table of its own, the rules whose events did not move
 * @tier: output: the highest whose event moved
 * @confirmed: output: perf's driver works as we assume
 */
struct gpmu_probe {
	u32 leased;
	u32 working;
	u32 crawling;
	u32 ref_slots;
	u32 silent;
	enum gpmu_tier tier;
	bool confirmed;
};

int gpmu_tier_init(void);

/* In a section, with no slot programmed. */
void gpmu_tier_probe(struct gpmu_bank *bank, struct gpmu_probe *probe);

/* Under gpmu_lock. What was adopted never changes, and the other calls then read it without a lock. */
int gpmu_tier_adopt(const struct gpmu_probe *probe);
bool gpmu_tier_known(void);
void gpmu_tier_describe(struct gpmu_ioc_info *info);

enum gpmu_tier gpmu_tier(void);
u32 gpmu_tier_slots(void);
int gpmu_tier_allow(u32 config, struct gpmu_need *need, u32 *flags,
		    struct gpmu_ioc_refusal *refusal);

#endif /* GPMU_TIER_H */
