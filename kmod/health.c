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
 * A trial of a counter of user mode has to change its controls, and so revives it, and with a fixed
 * counter all the others. The counters of the first kind are therefore witnesses. On a CPU that runs
 * user code, they are tried only when they have all just been seen to move.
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
/* The time from a look to its follow-up. A revived counter was frozen if it then has these events. */
#define HEALTH_FOLLOW_UP_NS (200 * NSEC_PER_USEC)
#define HEALTH_REVIVED_EVENTS 4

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
 * @witnesses: those whose event any code causes, and that count in user mode alone
 */
struct health_findings {
	u32 still;
	u32 stalled;
	u32 kernel;
	u32 feeble;
	u32 witnesses;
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
			continue;
		}
		found.witnesses |= inevitable ? BIT(n) : 0;
		if (step || changed & BIT(n)) {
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
	health->frozen = (health->frozen & found.still) | frozen;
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

/* Try @slots by programming them for the loop. */
static void health_try_anew(struct gpmu_cpu *cpu, u32 slots)
{
	struct gpmu_trial trial = { .rounds = HEALTH_ROUNDS };
	struct gpmu_health *health = &cpu->health;
	u32 failed;

	gpmu_trial_run(&cpu->bank, slots, &trial);
	/* Its own programming does not make a slot untried. */
	cpu->bank.changed &= ~slots;
	health->untried &= ~slots;
	health->waiting &= ~slots;
	health->frozen &= ~slots;
	failed = slots & ~trial.right;
	health->dead = (health->dead & ~slots) | (failed & ~trial.bad);
	health_conclude(cpu, slots, failed, 0);
	if (trial.bad & ~cpu->broken)
		gpmu_cpu_distrust(cpu, trial.bad);
	if (!(health->untried & health_sound(cpu)))
		health->mixed = false;
}

/*
 * Try the @suspects, the dead and the untried, and always one slot, in case all of them are slow.
 * With @patient, the witnesses among them wait for a follow-up.
 */
static void health_try(struct gpmu_cpu *cpu, const struct health_findings *found, u32 suspects,
		       bool patient)
{
	struct gpmu_health *health = &cpu->health;
	u32 sound, slots;

	health->tried_at = cpu->now;
	health_try_in_place(cpu, found->kernel, found->stalled);
	sound = health_sound(cpu);
	slots = (suspects | health->untried | health->waiting) & sound & ~found->kernel;
	if (!slots && !found->kernel && sound)
		slots = BIT(__ffs(sound & ~found->witnesses ?: sound));
	health->waiting = patient ? slots & found->witnesses & ~health->frozen : 0;
	slots = (slots & ~health->waiting) | (health->dead & ~cpu->bank.programmed);
	if (slots)
		health_try_anew(cpu, slots);
}

/* If a trial waits, and user code seems to be running, have a tick come and see the witnesses move. */
static void health_summon(struct gpmu_cpu *cpu, const struct health_findings *found)
{
	struct gpmu_health *health = &cpu->health;

	health->waiting &= found->witnesses;
	if (!health->waiting || found->witnesses & found->still)
		return;
	health->summoned = found->witnesses;
	gpmu_cpu_set_tick(cpu, HEALTH_FOLLOW_UP_NS);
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
	} else {
		gpmu_cpu_verify(cpu, cpu->bank.programmed);
		health_try(cpu, &found, found.still & ~found.witnesses, true);
		health->stalled = stalled;
		health->revived = stalled & health_sound(cpu);
		if (health->revived)
			gpmu_cpu_set_tick(cpu, HEALTH_FOLLOW_UP_NS);
	}
	health_summon(cpu, &found);
}

/* Those of @slots that have counted @least events since the last look, as they were programmed then. */
static u32 health_moved(struct gpmu_cpu *cpu, u32 slots, u64 least)
{
	u32 moved = 0;

	slots &= health_sound(cpu) & ~cpu->bank.changed;
	gpmu_cpu_sample(cpu, slots);
	gpmu_for_each_slot(n, slots) {
		if (cpu->bank.slot[n].total - cpu->health.total[n] >= least)
			moved |= BIT(n);
	}
	return moved;
}

/* From the tick: see whether revived counters have come to life, and try the witnesses that may be. */
void gpmu_health_follow_up(struct gpmu_cpu *cpu)
{
	struct gpmu_health *health = &cpu->health;
	u32 witnesses = health->summoned & health_sound(cpu);

	gpmu_cpu_distrust_past(cpu, health_moved(cpu, health->revived, HEALTH_REVIVED_EVENTS),
			       false);
	health->revived = 0;
	health->summoned = 0;
	if (!(health->waiting & witnesses) || health_moved(cpu, witnesses, 1) != witnesses)
		return;
	/* The trial may write every control. */
	gpmu_cpu_verify(cpu, cpu->bank.programmed);
	if (health->waiting & witnesses & health_sound(cpu))
		health_try_anew(cpu, health->waiting & witnesses & health_sound(cpu));
}

/*
 * For a read that asks for a check. With @last, the set has stopped counting. With @user_only, it
 * has an event of user mode alone, and so may depend on a witness.
 */
void gpmu_health_check(struct gpmu_cpu *cpu, bool last, bool user_only)
{
	bool interrupts_user = !in_task() && current->mm;
	struct health_findings found;
	u64 gap = HEALTH_GAP_READ;
	bool patient;

	if (!cpu->usable)
		return;
	found = health_compare(cpu);
	/* A set that goes on can hear of a verdict later, but an idle CPU would never reach one. */
	patient = !user_only || (!last && interrupts_user);
	if (last)
		gap = HEALTH_GAP_LAST;
	else if (found.still)
		gap = HEALTH_GAP_STILL;
	if (cpu->now - cpu->health.tried_at >= gap)
		health_try(cpu, &found, last ? U32_MAX : found.still, patient);
	else if (!patient && cpu->health.waiting & health_sound(cpu))
		health_try_anew(cpu, cpu->health.waiting & health_sound(cpu));
	else
		return;
	if (user_only)
		health_summon(cpu, &found);
}

/* Whether a witness has not moved since the last look, for a caller that knows if user code has run. */
bool gpmu_health_witness_still(struct gpmu_cpu *cpu)
{
	u32 changed = cpu->bank.changed | cpu->bank.reloaded;
	struct health_findings found = health_compare(cpu);

	return found.witnesses & found.still & ~changed & health_sound(cpu);
}

/* After a look: @slots, which count in kernel mode, are about to be switched off. */
void gpmu_health_dismiss(struct gpmu_cpu *cpu, u32 slots)
{
	health_try_in_place(cpu, slots, 0);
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
		health->waiting = 0;
		timer_delete(&health->timer);
	} else if (!timer_pending(&health->timer)) {
		mod_timer(&health->timer, jiffies + HEALTH_LOOK);
	}
}
