// SPDX-License-Identifier: GPL-2.0-only
/*
 * Context switches that read no counter. A target's row is the sum of its threads, so it does not
 * matter which of them is credited. And a counter of user mode stands still while a CPU is idle or
 * runs kernel threads. In both cases the thread leaves its starting values with the CPU, as a debt.
 *
 * If the next thread to be counted there is of the same target, it takes the debt over. If anything
 * else could move the counters first, the CPU reads them, and pays the debt into the target's row.
 *
 * A set's mask of debtors has each CPU that may hold counts of a thread which is not there. A reader
 * that looks at the tallies first and at the mask second misses none.
 */
#include "debt.h"
#include "tally.h"

/* The CPU's only thread's @tally is about to leave, for the thread with tally @next or for none. */
void gpmu_debt_incur(struct gpmu_cpu *cpu, struct gpmu_tally *tally, const struct gpmu_tally *next)
{
	struct gpmu_debt *debt = &cpu->debt;
	struct gpmu_debt_cell *owed = debt->cells;
	struct gpmu_set *set = tally->set;

	if (!tally->on || !tally->plain || cpu->crowded || debt->target ||
	    (next ? next->target != tally->target : set->events.any_kernel) ||
	    set->events.nr > ARRAY_SIZE(debt->cells) || READ_ONCE(set->mapping.page))
		return;
	if (!cpumask_test_cpu(cpu->id, set->debtors)) {
		cpumask_set_cpu(cpu->id, set->debtors);
		/* Pairs with read_open_shortcut(): it finds the bit, or we find the flag clear. */
		smp_mb__after_atomic();
		gpmu_shortcut_close(&set->shortcut);
	}
	debt->target = tally->target;
	debt->slots = tally->slots;
	debt->ns = cpu->now - tally->since;
	gpmu_for_each_cell(cell, tally)
		*owed++ = (struct gpmu_debt_cell){ cell->slot, cell->start };
	tally->on = false;
}

/* Returns whether the thread's @tally could be linked in the place of the one that left the debt. */
bool gpmu_debt_pass_on(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	struct gpmu_debt *debt = &cpu->debt;
	const struct gpmu_debt_cell *owed = debt->cells;

	if (tally->target != debt->target || READ_ONCE(tally->set->mapping.page))
		return false;
	if (!gpmu_tally_arrive(cpu, tally, GPMU_SCOPE_TASK))
		return true;
	gpmu_for_each_cell(cell, tally) {
		cell->slot = owed->slot;
		cell->start = owed++->start;
	}
	tally->since = cpu->now - debt->ns;
	tally->pacer.slot = NULL;
	tally->slots = debt->slots;
	tally->layout = cpu->layout;
	tally->all_counted = true;
	tally->plain = true;
	tally->on = true;
	debt->target = NULL;
	return true;
}

/* This has to come before the slots change, and before another task's user code runs. */
void gpmu_debt_pay(struct gpmu_cpu *cpu)
{
	struct gpmu_debt *debt = &cpu->debt;
	struct gpmu_target *target = debt->target;
	struct gpmu_ioc_value *value;

	if (!target)
		return;
	gpmu_cpu_sample(cpu, debt->slots);
	value = gpmu_row_values(target->unowned);
	raw_spin_lock(&target->lock);
	target->unowned->enabled_ns += debt->ns;
	for (u32 i = 0; i < target->set->events.nr; i++, value++) {
		const struct gpmu_debt_cell *owed = &debt->cells[i];

		if (debt->slots & BIT(owed->slot->number)) {
			value->count += owed->slot->total - owed->start;
			value->running_ns += debt->ns;
		} else {
			value->flags |= GPMU_VALUE_DISTURBED;
			value->disturbances++;
		}
	}
	raw_spin_unlock(&target->lock);
	debt->target = NULL;
	/* A reader that finds the bit clear must find the row paid. The target may go from here on. */
	smp_mb__before_atomic();
	cpumask_clear_cpu(cpu->id, target->set->debtors);
}

/* The set's tallies on this CPU have been folded. Leave nothing else of the set's here. */
void gpmu_debt_collect(struct gpmu_cpu *cpu, struct gpmu_set *set)
{
	if (cpu->debt.target && cpu->debt.target->set == set)
		gpmu_debt_pay(cpu);
	else if (cpumask_test_cpu(cpu->id, set->debtors))
		cpumask_clear_cpu(cpu->id, set->debtors);
}
