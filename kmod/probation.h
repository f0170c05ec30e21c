/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_PROBATION_H
#define GPMU_PROBATION_H

#include "assign.h"

struct gpmu_cpu;

/**
 * struct gpmu_probation - a CPU's counters that may have been frozen; belongs to its sections
 * @slots: those that have had a trial after standing still, and have not moved since
 * @delay_ns: the time from one tick to the next
 * @proofs: the ticks that have shown their code to be running
 * @began: the time of that trial
 * @start: by slot, its total then
 */
struct gpmu_probation {
	u32 slots;
	u32 delay_ns;
	u32 proofs;
	u64 began;
	u64 start[GPMU_SLOTS];
};

/* In a section: */
u32 gpmu_probation_at_work(const struct gpmu_cpu *cpu, u32 slots);
void gpmu_probation_begin(struct gpmu_cpu *cpu, u32 slots);
void gpmu_probation_tick(struct gpmu_cpu *cpu);

#endif /* GPMU_PROBATION_H */
