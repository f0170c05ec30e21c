// SPDX-License-Identifier: GPL-2.0-only
/* Each CPU's state, and what becomes of a counter that cannot be trusted. */
#include "cpu.h"
#include "tally.h"
#include "upcall.h"

struct gpmu_cpu __percpu *gpmu_cpus __ro_after_init;

/* Those of @slots that a tally is counting on. */
u32 gpmu_cpu_in_use(const struct gpmu_cpu *cpu, u32 slots)
{
	const struct gpmu_tally *tally;
	u32 used = 0;

	for (u32 scope = 0; slots & ~used && scope < GPMU_NR_SCOPES; scope++) {
		hlist_for_each_entry(tally, &cpu->linked[scope], link)
			used |= tally->on ? tally->slots : 0;
	}
	return slots & used;
}

static void cpu_unseat(struct gpmu_tally *tally, u32 slots)
{
	raw_write_seqcount_begin(&tally->seq);
	gpmu_for_each_cell(cell, tally) {
		if (cell->slot && slots & BIT(cell->slot->number)) {
			cell->flags |= GPMU_VALUE_DISTURBED;
			cell->disturbances++;
			cell->slot = NULL;
		}
	}
	raw_write_seqcount_end(&tally->seq);
	if (tally->pacer.slot && slots & BIT(tally->pacer.slot->number))
		tally->pacer.slot = NULL;
	tally->slots &= ~slots;
	tally->all_counted = false;
	tally->plain = false;
	gpmu_page_note_gap(&tally->set->mapping);
}

/*
 * Take every tally off @slots, so that its next fold drops what they counted since the last one,
 * and books that time as not running. The section's end programs the slots afresh.
 */
void gpmu_cpu_distrust(struct gpmu_cpu *cpu, u32 slots)
{
	struct gpmu_tally *tally;

	for (u32 scope = 0; scope < GPMU_NR_SCOPES; scope++) {
		hlist_for_each_entry(tally, &cpu->linked[scope], link) {
			if (tally->on && tally->slots & slots)
				cpu_unseat(tally, slots);
		}
	}
	cpu->debt.slots &= ~slots;
	gpmu_armed_vacate(&cpu->armed, slots);
	gpmu_for_each_slot(n, slots)
		cpu->bank.slot[n].key |= GPMU_KEY_BROKEN;
	cpu->broken |= slots;
	cpu->sampled |= slots;
	cpu->stale = true;
	gpmu_cpu_change_layout(cpu);
}

/*
 * The same, for @slots that may have been wrong for some time. Tallies that are now elsewhere or off
 * may have counted on them meanwhile, so their events are flagged in every set that could have.
 */
void gpmu_cpu_distrust_past(struct gpmu_cpu *cpu, u32 slots, bool every_event)
{
	slots &= cpu->bank.programmed & ~cpu->broken;
	if (!slots)
		return;
	if (every_event)
		gpmu_claim_flag_sets(cpu->id, 0);
	gpmu_for_each_slot(n, every_event ? 0 : slots)
		gpmu_claim_flag_sets(cpu->id, cpu->bank.slot[n].key);
	gpmu_cpu_distrust(cpu, slots);
}

/* Check that the controls of @slots hold what we wrote. */
void gpmu_cpu_verify(struct gpmu_cpu *cpu, u32 slots)
{
	if (slots && cpu->bank.programmed)
		gpmu_cpu_distrust_past(cpu, gpmu_bank_verify(&cpu->bank, slots), false);
}

/* The check for writes by others and for counters near a wrap, if it is time for one. */
void gpmu_cpu_recentre(struct gpmu_cpu *cpu)
{
	u32 slots, bad;

	if (cpu->now - cpu->checked < gpmu_pmu.fold_ns / 2)
		return;
	gpmu_cpu_verify(cpu, cpu->bank.programmed);
	slots = cpu->bank.programmed & ~cpu->bank.armed & ~cpu->broken;
	cpu->sampled |= slots;
	bad = gpmu_bank_recentre(&cpu->bank, slots);
	if (bad)
		gpmu_cpu_distrust(cpu, bad);
	cpu->checked = cpu->now;
}

/* Have a tick within @within_ns, or with 0 only as often as the counters that are on need one. */
void gpmu_cpu_set_tick(struct gpmu_cpu *cpu, u64 within_ns)
{
	u64 delay = min_not_zero(within_ns, gpmu_pmu.fold_ns);

	if (!cpu->bank.programmed)
		hrtimer_try_to_cancel(&cpu->tick);
	else if (!hrtimer_is_queued(&cpu->tick) ||
		 (within_ns && hrtimer_expires_remaining(&cpu->tick) > (s64)delay))
		hrtimer_start(&cpu->tick, delay, HRTIMER_MODE_REL_PINNED_HARD);
}

int __init gpmu_cpu_init(void)
{
	u32 id;

	gpmu_cpus = alloc_percpu(struct gpmu_cpu);
	if (!gpmu_cpus)
		return -ENOMEM;
	for_each_possible_cpu(id) {
		struct gpmu_cpu *cpu = per_cpu_ptr(gpmu_cpus, id);

		cpu->id = id;
		cpu->layout = nr_cpu_ids + id;
		gpmu_bank_init(&cpu->bank);
	}
	return 0;
}

void gpmu_cpu_exit(void)
{
	u32 id;

	for_each_possible_cpu(id)
		gpmu_bank_exit(&per_cpu_ptr(gpmu_cpus, id)->bank);
	free_percpu(gpmu_cpus);
}
