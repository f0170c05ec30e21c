/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A CPU's counters and the tallies linked to it belong to that CPU. It works on them in sections:
 * interrupts off, no lock, one reading of the clock and at most one of each counter. Other CPUs
 * ask by cross call.
 */
#ifndef GPMU_CPU_H
#define GPMU_CPU_H

#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <linux/sched/clock.h>

#include "tally.h"

struct gpmu_cpu {
	struct gpmu_bank bank;
	struct hlist_head linked[GPMU_NR_SCOPES];
	u32 id;
	u32 usable; /* slots that the owner has granted, less those that were lost */
	u64 layout; /* changes with any slot's key; no other CPU has the same value */
	bool crowded; /* a tally that is on lacks a counter */
	bool online; /* changed by the hotplug callbacks, under gpmu_lock */
	u64 cgroup_id; /* for which the cgroups' tallies are linked */

	/* The current section. */
	u64 now;
	u32 sampled;
	u32 broken; /* slots to program afresh */
	u32 rearm; /* slots whose watch has moved */
	bool stale; /* the tallies have to be seated anew */
	bool trim; /* and the slots that none of them takes, switched off */

	struct hrtimer tick; /* rotates, and folds before a counter can wrap */
	u64 checked; /* when it last did the latter */
};

DECLARE_PER_CPU(struct gpmu_cpu, gpmu_cpus);

void gpmu_cpu_init(void);
void gpmu_cpu_exit(void);
void gpmu_cpu_call(const struct cpumask *cpus, void (*func)(struct gpmu_cpu *, void *), void *arg);
void gpmu_cpu_finish(struct gpmu_cpu *cpu);
void gpmu_cpu_distrust(struct gpmu_cpu *cpu, u32 slots);
void gpmu_cpu_verify(struct gpmu_cpu *cpu, u32 slots);
void gpmu_cpu_set_tick(struct gpmu_cpu *cpu, u64 turn_ns);
void gpmu_schedule(struct gpmu_cpu *cpu);

static __always_inline void gpmu_cpu_begin(struct gpmu_cpu *cpu)
{
	lockdep_assert_irqs_disabled();
	WRITE_ONCE(cpu->bank.busy, true);
	barrier();
	cpu->now = sched_clock();
	cpu->sampled = 0;
}

static __always_inline void gpmu_cpu_end(struct gpmu_cpu *cpu)
{
	if (likely(!cpu->stale && !cpu->rearm)) {
		barrier();
		WRITE_ONCE(cpu->bank.busy, false);
		if (likely(!READ_ONCE(cpu->bank.deferred)))
			return;
	}
	gpmu_cpu_finish(cpu);
}

/* Bring the totals of @slots up to date. Returns false if one of them had to be distrusted. */
static __always_inline bool gpmu_cpu_sample(struct gpmu_cpu *cpu, u32 slots)
{
	u32 bad;

	slots &= ~cpu->sampled;
	cpu->sampled |= slots;
	bad = gpmu_pmu_sample(&cpu->bank, slots);
	if (unlikely(bad))
		gpmu_cpu_distrust(cpu, bad);
	return !bad;
}

static inline u32 gpmu_slot_number(const struct gpmu_cpu *cpu, const struct gpmu_slot *slot)
{
	return slot - cpu->bank.slot;
}

static inline void gpmu_cpu_change_layout(struct gpmu_cpu *cpu)
{
	cpu->layout += nr_cpu_ids;
}

#endif /* GPMU_CPU_H */
