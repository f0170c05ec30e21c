/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A CPU works on its counters and tallies in sections: with interrupts off and no lock, one reading
 * of the clock, and at most one of each counter. Other CPUs ask for a section by cross call.
 */
#ifndef GPMU_SECTION_H
#define GPMU_SECTION_H

#include <linux/sched/clock.h>

#include "cpu.h"

void gpmu_section_init(void);
void gpmu_section_exit(void);
void gpmu_section_call(const struct cpumask *cpus, void (*func)(struct gpmu_cpu *, void *),
		       void *arg);
void gpmu_section_finish(struct gpmu_cpu *cpu);

/* In a section, for claim.c: */
void gpmu_section_grant(struct gpmu_cpu *cpu, u32 slots, bool paused);
void gpmu_section_trim(struct gpmu_cpu *cpu, void *unused);

static __always_inline void gpmu_section_begin(struct gpmu_cpu *cpu)
{
	lockdep_assert_irqs_disabled();
	WRITE_ONCE(cpu->bank.busy, true);
	barrier();
	cpu->now = sched_clock();
	cpu->sampled = 0;
}

static __always_inline void gpmu_section_end(struct gpmu_cpu *cpu)
{
	if (likely(!(cpu->stale | cpu->rearm))) {
		barrier();
		WRITE_ONCE(cpu->bank.busy, false);
		if (likely(!atomic_read(&cpu->bank.deferred)))
			return;
	}
	gpmu_section_finish(cpu);
}

#endif /* GPMU_SECTION_H */
