// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whether a counter that stood still was frozen, or its event did not occur. A trial has just revived
 * it, in the middle of the code that it counts. If that same code now moves it, it was frozen.
 *
 * The probation has to be short, because a program that enters a new phase in it is flagged falsely.
 * But it is measured in the running of that code, which a system call, another task or the host may
 * put off.
 */
#include <asm/syscall.h>

#include "cpu.h"
#include "probation.h"

#define PROBATION_EVENTS 4 /* show that a counter was frozen */
/* The delay doubles with each tick that interrupts the code, so two proofs span 0.3 ms of it. */
#define PROBATION_DELAY_NS (100 * NSEC_PER_USEC)
#define PROBATION_PROOFS 2
#define PROBATION_LIMIT_NS (50 * NSEC_PER_MSEC)

/* Those of @slots with which a tally counts the code that this section has interrupted. */
u32 gpmu_probation_at_work(const struct gpmu_cpu *cpu, u32 slots)
{
	u64 mode = GPMU_KEY_KERNEL;
	u32 at_work = 0;

	if (in_task() || is_idle_task(current))
		return 0;
	if (current->mm && syscall_get_nr(current, task_pt_regs(current)) < 0)
		mode = GPMU_KEY_USER;
	gpmu_for_each_slot(n, gpmu_cpu_in_use(cpu, slots))
		at_work |= cpu->bank.slot[n].key & mode ? BIT(n) : 0;
	return at_work;
}

/* @slots are at work, and have just had their trial. */
void gpmu_probation_begin(struct gpmu_cpu *cpu, u32 slots)
{
	struct gpmu_probation *probation = &cpu->probation;

	if (!slots)
		return;
	gpmu_for_each_slot(n, slots)
		probation->start[n] = cpu->bank.slot[n].total;
	probation->slots |= slots;
	probation->delay_ns = PROBATION_DELAY_NS;
	probation->proofs = 0;
	probation->began = cpu->now;
	gpmu_cpu_set_tick(cpu, probation->delay_ns);
}

/* From the tick, before anything sets the next one. */
void gpmu_probation_tick(struct gpmu_cpu *cpu)
{
	struct gpmu_probation *probation = &cpu->probation;
	u32 moved = 0;
	s64 late_ns;

	if (!probation->slots)
		return;
	late_ns = -hrtimer_expires_remaining(&cpu->tick);
	gpmu_cpu_sample(cpu, probation->slots);
	gpmu_for_each_slot(n, probation->slots) {
		if (cpu->bank.slot[n].total - probation->start[n] >= PROBATION_EVENTS)
			moved |= BIT(n);
	}
	gpmu_cpu_distrust_past(cpu, moved, false);
	probation->slots &= ~cpu->broken;

	if (!in_serving_softirq() && gpmu_probation_at_work(cpu, probation->slots)) {
		/* A late tick has waited for the host or for interrupts, and so has the code. */
		probation->proofs += late_ns < probation->delay_ns / 2;
		probation->delay_ns *= 2;
	}
	/* On a CPU that has gone idle, the code has run for as long as it wanted to. */
	if (probation->proofs == PROBATION_PROOFS || is_idle_task(current) ||
	    cpu->now - probation->began > PROBATION_LIMIT_NS)
		probation->slots = 0;
	if (probation->slots)
		gpmu_cpu_set_tick(cpu, probation->delay_ns);
}
