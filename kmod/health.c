// SPDX-License-Identifier: GPL-2.0-only
/*
 * Noticing counters that the host has frozen or slowed. Under KVM a counter is an event in the host.
 * If the host needs its own counter, the event stops without a sign, and stays stopped until we
 * change its controls. Three things give that away:
 *
 * - An event that any code causes, such as instructions, has stood still although code has run.
 * - A trial (trial.c) comes out short. That slot is left out until a later trial comes out right.
 * - Another event has stood still for long, and moves as soon as a trial has revived its counter.
 *
 * A rare event that stands still, passes its trial and goes on standing still is a true zero.
 * docs/hardware.md says what cannot be known.
 */
#include <linux/kernel_stat.h>

#include "cpu.h"
#include "health.h"
#include "trial.h"

#define HEALTH_LOOK (HZ / 20)
#define HEALTH_ROUNDS 5000 /* of a trial: a few microseconds */
/* So many ticks that found user mode show that user code has run. */
#define HEALTH_USER_NS (3 * TICK_NSEC)
/* A counter of kernel instructions that has moved less between looks may have seen only VM exits. */
#define HEALTH_FEW_EVENTS 1000000
/* A revived counter was frozen if it counts this many events in this time. */
#define HEALTH_REVIVED_EVENTS 4
#define HEALTH_REVIVED_NS (200 * NSEC_PER_USEC)

/* A trial has the host make new events, so these are the least times between two of them. */
#define HEALTH_GAP_TIMER NSEC_PER_SEC
#define HEALTH_GAP_READ (100 * NSEC_PER_MSEC)
#define HEALTH_GAP_STILL (10 * NSEC_PER_MSEC) /* for a read that finds a counter standing still */
#define HEALTH_GAP_LAST NSEC_PER_MSEC /* for the read of a set that has stopped counting */

/**
 * struct health_findings - what a look found, as masks of slots
 * @still: those that have not moved since the last look
 * @stalled: those that have not moved although user code has run
 * @kernel: those whose event the loop of a trial causes as they are programmed
 * @feeble: those of @kernel that have hardly moved
 */
struct health_findings {
	u32 still;
	u32 stalled;
	u32 kernel;
	u32 feeble;
};

static u64 health_user_ns(void)
{
	return kcpustat_this_cpu->cpustat[CPUTIME_USER] + kcpustat_this_cpu->cpustat[CPUTIME_NICE];
}

static u32 health_sound(const struct gpmu_cpu *cpu)
{
	return cpu->bank.programmed & ~cpu->broken;
}

/* Read the counters, and distrust those that cannot have stood still as they have. */
static struct health_findings health_compare(struct gpmu_cpu *cpu)
{
	struct gpmu_health *health = &cpu->health;
	struct health_findings found = {};
	u64 user_ns = health_user_ns();
	u32 changed = cpu->bank.changed | cpu->bank.reloaded, frozen = 0;

	health->untried |= cpu->bank.changed;
	cpu->bank.changed = 0;
	cpu->bank.reloaded = 0;
	gpmu_cpu_sample(cpu, cpu->bank.programmed);
	gpmu_for_each_slot(n, health_sound(cpu)) {
		const struct gpmu_slot *slot = &cpu->bank.slot[n];
		bool inevitable = gpmu_pmu_inevitable(slot->key & GPMU_KEY_CONFIG);
		u64 step = slot->total - health->total[n];

		health->total[n] = slot->total;
		if (inevitable && slot->key & GPMU_KEY_KERNEL) {
			found.kernel |= BIT(n);
			found.feeble |= step < HEALTH_FEW_EVENTS ? BIT(n) : 0;
		} else if (step || changed & BIT(n)) {
			health->moved_at[n] = user_ns;
			found.still |= step ? 0 : BIT(n);
		} else {
			found.still |= BIT(n);
			if (user_ns - health->moved_at[n] < HEALTH_USER_NS)
				continue;
			found.stalled |= BIT(n);
			frozen |= inevitable ? BIT(n) : 0;
		}
	}
	health->stalled &= found.stalled;
	/* A host that has evicted one counter has probably evicted the others that stand still. */
	if (frozen)
		gpmu_cpu_distrust_past(cpu, found.stalled, false);
	return found;
}

/* Act on a trial of @slots. Those that were armed have run on in it, or were programmed anew. */
static void health_conclude(struct gpmu_cpu *cpu, u32 slots, u32 failed, u32 still)
{
	struct gpmu_health *health = &cpu->health;

	cpu->rearm |= slots & cpu->bank.armed;
	/* The mapped pages have to be published again, and a slot may have come back. */
	cpu->stale = true;
	if (failed & health_sound(cpu))
		gpmu_cpu_distrust_past(cpu, failed | still, health->mixed);
}

/* Try @slots as they are. Writing no register, this also finds an eviction that is long over. */
static void health_try_in_place(struct gpmu_cpu *cpu, u32 slots, u32 stalled)
{
	struct gpmu_trial trial = { .rounds = HEALTH_ROUNDS };

	slots &= health_sound(cpu);
	if (!slots)
		return;
	gpmu_trial_in_place(&cpu->bank, slots, &trial);
	cpu->health.untried &= ~slots;
	health_conclude(cpu, slots, slots & ~trial.right, stalled);
}

/* Try the @suspects, the dead and the untried, and always one slot, in case all of them are slow. */
static void health_try(struct gpmu_cpu *cpu, const struct health_findings *found, u32 suspects)
{
	struct gpmu_trial trial = { .rounds = HEALTH_ROUNDS };
	struct gpmu_health *health = &cpu->health;
	u32 slots, failed;

	health->tried_at = cpu->now;
	health_try_in_place(cpu, found->kernel, found->stalled);
	slots = (suspects | health->untried) & health_sound(cpu) & ~found->kernel;
	if (!slots && !found->kernel && health_sound(cpu))
		slots = BIT(__ffs(health_sound(cpu)));
	slots |= health->dead & ~cpu->bank.programmed;
	if (!slots)
		return;

	gpmu_trial_run(&cpu->bank, slots, &trial);
	/* Its own programming does not make a slot untried. */
	cpu->bank.changed &= ~slots;
	health->untried &= ~slots;
	failed = slots & ~trial.right;
	health->dead = (health->dead & ~slots) | (failed & ~trial.bad);
	health_conclude(cpu, slots, failed, 0);
	if (trial.bad & ~cpu->broken)
		gpmu_cpu_distrust(cpu, trial.bad);
	health->mixed = false;
}

/* From the timer. */
void gpmu_health_look(struct gpmu_cpu *cpu)
{
	struct gpmu_health *health = &cpu->health;
	struct health_findings found;
	u32 stalled;

	if (!cpu->usable)
		return;
	mod_timer(&health->timer, jiffies + HEALTH_LOOK);
	found = health_compare(cpu);
	stalled = found.stalled & health_sound(cpu);
	if (!(stalled & ~health->stalled) && cpu->now - health->tried_at < HEALTH_GAP_TIMER) {
		health_try_in_place(cpu, found.feeble, stalled);
		return;
	}

	gpmu_cpu_verify(cpu, cpu->bank.programmed);
	health_try(cpu, &found, found.still);
	health->stalled = stalled;
	health->revived = stalled & health_sound(cpu);
	if (health->revived)
		gpmu_cpu_set_tick(cpu, HEALTH_REVIVED_NS);
}

/* From the tick: see whether the counters that a trial has just revived have come to life. */
void gpmu_health_follow_up(struct gpmu_cpu *cpu)
{
	struct gpmu_health *health = &cpu->health;
	u32 slots = health->revived & health_sound(cpu) & ~cpu->bank.changed, alive = 0;

	health->revived = 0;
	gpmu_cpu_sample(cpu, slots);
	gpmu_for_each_slot(n, slots) {
		if (cpu->bank.slot[n].total - health->total[n] >= HEALTH_REVIVED_EVENTS)
			alive |= BIT(n);
	}
	gpmu_cpu_distrust_past(cpu, alive, false);
}

/* For a read that asks for a check. With @last, the set has stopped counting. */
void gpmu_health_check(struct gpmu_cpu *cpu, bool last)
{
	struct health_findings found;
	u64 gap = HEALTH_GAP_READ;

	if (!cpu->usable)
		return;
	found = health_compare(cpu);
	if (last)
		gap = HEALTH_GAP_LAST;
	else if (found.still)
		gap = HEALTH_GAP_STILL;
	if (cpu->now - cpu->health.tried_at >= gap)
		health_try(cpu, &found, last ? U32_MAX : found.still);
}

/* The CPU is about to be granted @slots in place of those that it has. */
void gpmu_health_grant(struct gpmu_cpu *cpu, u32 slots)
{
	struct gpmu_health *health = &cpu->health;

	health->dead &= slots;
	if (slots & ~cpu->usable)
		health->tried_at = cpu->now - HEALTH_GAP_TIMER;
	if (!slots) {
		health->mixed = false;
		timer_delete(&health->timer);
	} else if (!timer_pending(&health->timer)) {
		mod_timer(&health->timer, jiffies + HEALTH_LOOK);
	}
}
