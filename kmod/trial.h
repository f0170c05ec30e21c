/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_TRIAL_H
#define GPMU_TRIAL_H

#include "bank.h"

/**
 * struct gpmu_trial - one run of the known loop on some slots
 * @rounds: its length
 * @config: for the general slots, an event in place of the loop's own; or 0
 * @moved: output: the slots that counted anything
 * @right: output: the slots that counted all of the loop
 * @bad: output: the slots that could not be read, or not be given their own event back
 */
struct gpmu_trial {
	u32 rounds;
	u32 config;
	u32 moved;
	u32 right;
	u32 bad;
};

/* In a section. Slots that are programmed must have been sampled in it; their totals stay. */
void gpmu_trial_in_place(struct gpmu_bank *bank, u32 slots, struct gpmu_trial *trial);
void gpmu_trial_run(struct gpmu_bank *bank, u32 slots, struct gpmu_trial *trial);
bool gpmu_trial_driver(struct gpmu_bank *bank, u32 n);

#endif /* GPMU_TRIAL_H */
