/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_DEBT_H
#define GPMU_DEBT_H

#include "assign.h"

struct gpmu_cpu;
struct gpmu_set;
struct gpmu_tally;

/**
 * struct gpmu_debt - what a thread that has left a CPU counted there; belongs to that CPU's sections
 * @target: the thread's target, or NULL if there is no debt
 * @slots: the slots of @cells that can still be trusted
 * @ns: the thread's time on the CPU that no tally has yet
 * @cells: by event, its slot, and that slot's total when this time began
 */
struct gpmu_debt {
	struct gpmu_target *target;
	u32 slots;
	u64 ns;
	struct gpmu_debt_cell {
		struct gpmu_slot *slot;
		u64 start;
	} cells[GPMU_SLOTS];
};

/* In a section: */
void gpmu_debt_incur(struct gpmu_cpu *cpu, struct gpmu_tally *tally, const struct gpmu_tally *next);
bool gpmu_debt_pass_on(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
void gpmu_debt_pay(struct gpmu_cpu *cpu);
void gpmu_debt_collect(struct gpmu_cpu *cpu, struct gpmu_set *set);

#endif /* GPMU_DEBT_H */
