// SPDX-License-Identifier: GPL-2.0-only
/* One CPU's counters: the end of a section, the tick, and counters that cannot be trusted. */
#include <linux/rculist.h>
#include <linux/smp.h>

#include "cpu.h"
#include "owner.h"
#include "watch.h"

DEFINE_PER_CPU(struct gpmu_cpu, gpmu_cpus);

struct gpmu_bank *gpmu_this_bank(void)
{
	return &this_cpu_ptr(&gpmu_cpus)->bank;
}

/* The end of a section that left work, or that an NMI ran into. */
void gpmu_cpu_finish(struct gpmu_cpu *cpu)
{
	struct gpmu_bank *bank = &cpu->bank;

	do {
		WRITE_ONCE(bank->busy, true);
		barrier();
		while (cpu->stale)
			gpmu_schedule(cpu);
		if (cpu->rearm)
			gpmu_watch_rearm(cpu);
		if (READ_ONCE(bank->deferred)) {
			WRITE_ONCE(bank->deferred, false);
			gpmu_pmu_service(bank);
		}
		barrier();
		WRITE_ONCE(bank->busy, false);
	} while (READ_ONCE(bank->deferred));
}

struct call {
	void (*func)(struct gpmu_cpu *cpu, void *arg);
	void *arg;
};

static void call_in_section(void *info)
{
	struct gpmu_cpu *cpu = this_cpu_ptr(&gpmu_cpus);
	const struct call *call = info;

	gpmu_cpu_begin(cpu);
	call->func(cpu, call->arg);
	gpmu_cpu_end(cpu);
}

/* Run @func in a section on each of @cpus that is online, and wait. */
void gpmu_cpu_call(const struct cpumask *cpus, void (*func)(struct gpmu_cpu *, void *), void *arg)
{
	struct call call = { func, arg };

	on_each_cpu_mask(cpus, call_in_section, &call, true);
}

static void unseat(struct gpmu_cpu *cpu, struct gpmu_tally *tally, u32 slots)
{
	raw_write_seqcount_begin(&tally->seq);
	gpmu_for_each_cell(cell, tally) {
		if (cell->slot && slots & BIT(gpmu_slot_number(cpu, cell->slot))) {
			cell->flags |= GPMU_VALUE_DISTURBED;
			cell->disturbances++;
			cell->slot = NULL;
		}
	}
	raw_write_seqcount_end(&tally->seq);
	if (tally->pacer.slot && slots & BIT(gpmu_slot_number(cpu, tally->pacer.slot)))
		tally->pacer.slot = NULL;
	tally->slots &= ~slots;
	tally->whole = false;
	tally->plain = false;
	WRITE_ONCE(tally->set->page_gap, true);
}

/*
 * Take everybody off @slots, so that the next fold drops what they counted since the last one and
 * books that time as not running. The section's end programs them afresh.
 */
void gpmu_cpu_distrust(struct gpmu_cpu *cpu, u32 slots)
{
	struct gpmu_tally *tally;

	for (u32 scope = 0; scope < GPMU_NR_SCOPES; scope++) {
		hlist_for_each_entry(tally, &cpu->linked[scope], link) {
			if (tally->on && tally->slots & slots)
				unseat(cpu, tally, slots);
		}
	}
	gpmu_watch_vacate(slots);
	gpmu_for_each_slot(n, slots)
		cpu->bank.slot[n].key |= GPMU_KEY_BROKEN;
	cpu->broken |= slots;
	cpu->sampled |= slots;
	cpu->stale = true;
	gpmu_cpu_change_layout(cpu);
}

/*
 * A control register may have been wrong since it was last verified, and tallies that are now
 * elsewhere or off may have counted on it meanwhile. Flag the event in every set that could have.
 */
static void flag_past_users(struct gpmu_cpu *cpu, u64 key)
{
	struct gpmu_set *set;

	rcu_read_lock();
	list_for_each_entry_rcu(set, &gpmu_sets, node) {
		if (!cpumask_test_cpu(cpu->id, set->used) ||
		    (READ_ONCE(set->scope) == GPMU_SCOPE_CPU && READ_ONCE(set->running)))
			continue;
		for (u32 i = 0; i < set->nr_events; i++) {
			if (set->needs[i].key == key) {
				atomic_inc(&set->events[i].disturbances);
				WRITE_ONCE(set->flagged, true);
				WRITE_ONCE(set->page_gap, true);
			}
		}
	}
	rcu_read_unlock();
}

/* Check that the controls of @slots hold what we wrote. */
void gpmu_cpu_verify(struct gpmu_cpu *cpu, u32 slots)
{
	u32 bad;

	if (!slots || !cpu->bank.programmed)
		return;
	bad = gpmu_pmu_verify(&cpu->bank, slots) & ~cpu->broken;
	if (likely(!bad))
		return;
	gpmu_for_each_slot(n, bad)
		flag_past_users(cpu, cpu->bank.slot[n].key);
	gpmu_cpu_distrust(cpu, bad);
}

static void check_counters(struct gpmu_cpu *cpu)
{
	u32 slots, bad;

	gpmu_cpu_verify(cpu, cpu->bank.programmed);
	slots = cpu->bank.programmed & ~cpu->bank.armed & ~cpu->broken;
	cpu->sampled |= slots;
	bad = gpmu_pmu_recentre(&cpu->bank, slots);
	if (bad)
		gpmu_cpu_distrust(cpu, bad);
	cpu->checked = cpu->now;
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct gpmu_cpu *cpu = this_cpu_ptr(&gpmu_cpus);

	gpmu_cpu_begin(cpu);
	if (cpu->now - cpu->checked >= gpmu_pmu.fold_ns / 2)
		check_counters(cpu);
	/* Scheduling folds every tally, and sets the next tick. */
	cpu->stale = true;
	gpmu_cpu_end(cpu);
	return HRTIMER_NORESTART;
}

/* Have a tick within @turn_ns, or with 0 only as often as the counters that are on need one. */
void gpmu_cpu_set_tick(struct gpmu_cpu *cpu, u64 turn_ns)
{
	u64 delay = min_not_zero(turn_ns, gpmu_pmu.fold_ns);

	if (!cpu->bank.programmed)
		hrtimer_try_to_cancel(&cpu->tick);
	else if (!hrtimer_is_queued(&cpu->tick) ||
		 (turn_ns && hrtimer_expires_remaining(&cpu->tick) > (s64)delay))
		hrtimer_start(&cpu->tick, delay, HRTIMER_MODE_REL_PINNED_HARD);
}

void __init gpmu_cpu_init(void)
{
	u32 id;

	for_each_possible_cpu(id) {
		struct gpmu_cpu *cpu = per_cpu_ptr(&gpmu_cpus, id);

		cpu->id = id;
		cpu->layout = nr_cpu_ids + id;
		hrtimer_setup(&cpu->tick, tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	}
}

void gpmu_cpu_exit(void)
{
	u32 id;

	for_each_possible_cpu(id)
		hrtimer_cancel(&per_cpu(gpmu_cpus, id).tick);
}
