/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_CPU_H
#define GPMU_CPU_H

#include <linux/percpu.h>

#include "bank.h"
#include "debt.h"
#include "health.h"
#include "page.h"
#include "probation.h"
#include "target.h"
#include "threshold.h"

/**
 * struct gpmu_cpu - one CPU's counters and tallies; they belong to it, in its sections (section.h)
 * @bank: its leases
 * @linked: by scope, the tallies whose subject is here
 * @id: its number
 * @usable: slots that claim.c has granted, less those that were lost. claim.c reads this.
 * @layout: changes with any slot's key, and differs from every other CPU's
 * @crowded: a tally that is on lacks a counter
 * @paused: the counters are lent out
 * @online: changed by the hotplug callbacks, under gpmu_lock
 * @cgroup_id: the cgroup for which the tallies of cgroups are linked
 * @now: the time of the current section
 * @sampled: slots whose totals are up to date in this section
 * @broken: slots that this section has to program afresh
 * @rearm: slots that it has to arm, because their next threshold has moved
 * @stale: it has to seat the tallies anew
 * @trim: slots that it has to switch off in doing so, if no tally takes them
 * @debt: debt.c's
 * @tick: ends a turn, and has the counters read before they can wrap
 * @checked: the time of the last check for wraps and for writes by others
 * @armed: threshold.c's
 * @health: health.c's
 * @probation: probation.c's
 * @returns: page.c's
 */
struct gpmu_cpu {
	struct gpmu_bank bank;
	struct hlist_head linked[GPMU_NR_SCOPES];
	u32 id;
	u32 usable;
	u64 layout;
	bool crowded;
	bool paused;
	bool online;
	u64 cgroup_id;

	u64 now;
	u32 sampled;
	u32 broken;
	u32 rearm;
	bool stale;
	u32 trim;

	struct gpmu_debt debt;
	struct hrtimer tick;
	u64 checked;
	struct gpmu_armed armed;
	struct gpmu_health health;
	struct gpmu_probation probation;
	struct gpmu_returns returns;
};

/* Allocated, since all modules share only 8 KiB for static per-CPU data. */
extern struct gpmu_cpu __percpu *gpmu_cpus;

int gpmu_cpu_init(void);
void gpmu_cpu_exit(void);

/* In a section: */
u32 gpmu_cpu_in_use(const struct gpmu_cpu *cpu, u32 slots);
void gpmu_cpu_distrust(struct gpmu_cpu *cpu, u32 slots);
void gpmu_cpu_distrust_past(struct gpmu_cpu *cpu, u32 slots, bool every_event);
void gpmu_cpu_verify(struct gpmu_cpu *cpu, u32 slots);
void gpmu_cpu_recentre(struct gpmu_cpu *cpu);
void gpmu_cpu_set_tick(struct gpmu_cpu *cpu, u64 within_ns);

static __always_inline struct gpmu_cpu *gpmu_this_cpu(void)
{
	return this_cpu_ptr(gpmu_cpus);
}

/* Bring the totals of @slots up to date. Returns false if one of them had to be distrusted. */
static __always_inline bool gpmu_cpu_sample(struct gpmu_cpu *cpu, u32 slots)
{
	u32 bad;

	slots &= ~cpu->sampled;
	cpu->sampled |= slots;
	bad = gpmu_bank_sample(&cpu->bank, slots);
	if (unlikely(bad))
		gpmu_cpu_distrust(cpu, bad);
	return !bad;
}

static inline void gpmu_cpu_change_layout(struct gpmu_cpu *cpu)
{
	cpu->layout += nr_cpu_ids;
}

#endif /* GPMU_CPU_H */
