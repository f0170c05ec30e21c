// SPDX-License-Identifier: GPL-2.0-only
/*
 * Noticing counters that the host has frozen or slowed. Under KVM a counter is an event in the host.
 * If the host needs its own counter, the event stops without a sign, and stays stopped until we
 * change its controls. Three things give that away:
 *
 * - An event that any code causes, such as instructions, has stood still although code has run.
 * - A trial (trial.c) comes out short. That slot is left out until a later trial comes out right.
 * - Another event has stood still for long, and moves as soon as a trial has revived its counter
 *   (probation.c).
 *
 * Most trials have to change the counter's controls, and so revive it, and with a fixed counter all
 * the others. That would wipe out the evidence. So a busy CPU spares two kinds of counter until it has
 * just seen them move: witnesses, whose event any user code causes, and lively ones, whose event has
 * occurred of late. A lively counter that has stalled is tried when its probation can follow.
 *
 * A rare event that stands still, passes its trial and goes on standing still is a true zero.
 * docs/hardware.md says what cannot be known.
 */
#include <linux/kernel_stat.h>
#include <linux/sched/stat.h>

#include "cpu.h"
#include "health.h"
#include "trial.h"

#define HEALTH_LOOK (HZ / 20)
#define HEALTH_ROUNDS 5000 /* of a trial: a few microseconds */
/* So many ticks in user mode, or in the kernel if a counter counts that, show that its code has run. */
#define HEALTH_STALL_NS (3 * TICK_NSEC)
/* After so much of that code, a lively counter that no look has found at work is tried anyway. */
#define HEALTH_OVERDUE_NS (500 * NSEC_PER_MSEC)
/* A counter of kernel instructions that has moved less between looks may have seen only VM exits. */
#define HEALTH_FEW_EVENTS 1000000
#define HEALTH_FOLLOW_UP_NS (200 * NSEC_PER_USEC) /* after a look */
/* A follow-up is likely to miss an event that is rarer between two looks, or that comes in bursts. */
#define HEALTH_FREQUENT_EVENTS 1000
#define HEALTH_MAX_SUMMONS 16

/* A trial has the host make new events, so these are the least times between two of them. */
#define HEALTH_GAP_TIMER NSEC_PER_SEC
#define HEALTH_GAP_READ (100 * NSEC_PER_MSEC)
#define HEALTH_GAP_STILL (10 * NSEC_PER_MSEC) /* for a read that finds a counter standing still */
#define HEALTH_GAP_LAST NSEC_PER_MSEC /* for the read of a set that has stopped counting */

/**
 * struct health_findings - what a look found, as masks of slots
 * @still: those that have not moved since the last look
 * @stalled: those that have not moved although their code has run
 * @at_work: those of @stalled that count the code which the look has interrupted
 * @seldom: those that have moved too little for a follow-up to see them move
 * @kernel: those whose event the loop of a trial causes as they are programmed
 * @feeble: those of @kernel that have hardly moved
 * @witnesses: those whose event any code causes, and that count in user mode alone
 * @lively: those that are lively, and that a trial should still spare
 */
struct health_findings {
	u32 still;
	u32 stalled;
	u32 at_work;
	u32 seldom;
	u32 kernel;
	u32 feeble;
	u32 witnesses;
	u32 lively;
};

static u32 health_sound(const struct gpmu_cpu *cpu)
{
	return cpu->bank.programmed & ~cpu->broken;
}

/* Read the counters, and distrust those that cannot have stood still as they have. */
static struct health_findings health_compare(struct gpmu_cpu *cpu)
{
	struct gpmu_health *health = &cpu->health;
	u32 changed = cpu->bank.changed | cpu->bank.reloaded, overdue = 0, others, frozen;
	u32 mixed = health->mixed ? cpu->bank.changed : 0;
	const u64 *stat = kcpustat_this_cpu->cpustat;
	u64 user_ns = stat[CPUTIME_USER] + stat[CPUTIME_NICE];
	u64 busy_ns = user_ns + stat[CPUTIME_SYSTEM] + stat[CPUTIME_SOFTIRQ];
	struct health_findings found = {};

	health->untried |= cpu->bank.changed;
	cpu->bank.changed = 0;
	cpu->bank.reloaded = 0;
	gpmu_cpu_sample(cpu, cpu->bank.programmed);
	gpmu_for_each_slot(n, health_sound(cpu)) {
		const struct gpmu_slot *slot = &cpu->bank.slot[n];
		bool inevitable = gpmu_pmu_inevitable(slot->key & GPMU_KEY_CONFIG);
		u64 step = slot->total - health->total[n], code_ns;

		health->total[n] = slot->total;
		if (inevitable && slot->key & GPMU_KEY_KERNEL) {
			found.kernel |= BIT(n);
			found.feeble |= step < HEALTH_FEW_EVENTS ? BIT(n) : 0;
			continue;
		}
		found.witnesses |= inevitable ? BIT(n) : 0;
		code_ns = slot->key & GPMU_KEY_KERNEL ? busy_ns : user_ns;
		if (step || changed & BIT(n))
			health->moved_at[n] = code_ns;
		if (step >= HEALTH_FREQUENT_EVENTS)
			continue;
		found.seldom |= BIT(n);
		found.still |= step ? 0 : BIT(n);
		found.stalled |= code_ns - health->moved_at[n] >= HEALTH_STALL_NS ? BIT(n) : 0;
		overdue |= code_ns - health->moved_at[n] >= HEALTH_OVERDUE_NS ? BIT(n) : 0;
	}
	others = health_sound(cpu) & ~found.kernel & ~found.witnesses;
	health->lively = others & ((health->lively & ~changed) | ~(found.still | mixed));
	if (found.stalled & others)
		found.at_work = gpmu_probation_at_work(cpu, found.stalled & others);
	found.lively = health->lively & ~found.at_work & ~overdue;

	frozen = found.stalled & found.witnesses;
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
	if (!health->waiting)
		health->summons = 0;
	failed = slots & ~trial.right;
	health->dead = (health->dead & ~slots) | (failed & ~trial.bad);
	health_conclude(cpu, slots, failed, 0);
	if (trial.bad & ~cpu->broken)
		gpmu_cpu_distrust(cpu, trial.bad);
	if (!(health->untried & health_sound(cpu)))
		health->mixed = false;
}

/* The same after a look. Those that it found stalled and at work are then on probation. */
static void health_try_now(struct gpmu_cpu *cpu, const struct health_findings *found, u32 slots)
{
	struct gpmu_health *health = &cpu->health;

	health_try_anew(cpu, slots);
	gpmu_probation_begin(cpu, slots & found->at_work & ~health->stalled & health_sound(cpu));
	health->stalled |= slots & found->stalled;
	health->lively &= ~(slots & found->still);
}

/*
 * Try the @suspects, the dead and the untried, and always one slot, in case all of them are slow.
 * Those that are @spared wait for a follow-up.
 */
static void health_try(struct gpmu_cpu *cpu, const struct health_findings *found, u32 suspects,
		       u32 spared)
{
	struct gpmu_health *health = &cpu->health;
	u32 sound, slots;

	health->tried_at = cpu->now;
	health_try_in_place(cpu, found->kernel, found->stalled);
	sound = health_sound(cpu);
	slots = (suspects | health->untried | health->waiting) & sound & ~found->kernel;
	if (!slots && !found->kernel && sound)
		slots = BIT(__ffs(sound & ~found->witnesses ?: sound));
	health->waiting = slots & spared & ~health->frozen;
	slots = (slots & ~health->waiting) | (health->dead & ~cpu->bank.programmed);
	if (slots)
		health_try_now(cpu, found, slots);
}

/* The waiting slots that may be tried, if those of the @summoned that are @alive have just moved. */
static u32 health_ready(const struct gpmu_cpu *cpu, u32 summoned, u32 alive)
{
	const struct gpmu_health *health = &cpu->health;

	/* A lively slot is a general counter, whose trial revives no other. */
	return health->waiting & health_sound(cpu) &
	       (summoned & ~alive ? alive & health->lively : alive);
}

/* If a trial waits, and the code seems to be running, have a tick come and see the counters move. */
static void health_summon(struct gpmu_cpu *cpu, const struct health_findings *found)
{
	struct gpmu_health *health = &cpu->health;
	u32 spared = found->witnesses | health->lively;

	health->waiting &= spared;
	if (!health_ready(cpu, spared, spared & ~found->still))
		return;
	health->summoned = spared;
	health->excused = health->lively & ~found->still;
	if (health->summons++ < HEALTH_MAX_SUMMONS)
		health->excused &= found->seldom;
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
	if (!(stalled & ~found.lively & ~health->stalled) &&
	    cpu->now - health->tried_at < HEALTH_GAP_TIMER) {
		health_try_in_place(cpu, found.feeble, stalled);
	} else {
		gpmu_cpu_verify(cpu, cpu->bank.programmed);
		health->stalled = 0;
		health_try(cpu, &found, found.still & ~found.witnesses,
			   found.witnesses | found.lively);
	}
	health_summon(cpu, &found);
}

/* From the tick: make the trials that were waiting for counters to move, if they have. */
void gpmu_health_follow_up(struct gpmu_cpu *cpu)
{
	struct gpmu_health *health = &cpu->health;
	u32 summoned = health->summoned & health_sound(cpu);
	u32 alive = health->excused & summoned & ~cpu->bank.changed;

	health->summoned = 0;
	if (!(health->waiting & summoned))
		return;
	gpmu_cpu_sample(cpu, summoned);
	gpmu_for_each_slot(n, summoned & ~cpu->bank.changed)
		alive |= cpu->bank.slot[n].total != health->total[n] ? BIT(n) : 0;
	if (!health_ready(cpu, summoned, alive))
		return;
	/* The trial may write every control. */
	gpmu_cpu_verify(cpu, cpu->bank.programmed);
	if (health_ready(cpu, summoned, alive))
		health_try_anew(cpu, health_ready(cpu, summoned, alive));
}

/* Whether this CPU has a program to go on with. A reader that is counted itself cannot wait for that. */
static bool health_busy(const struct gpmu_cpu *cpu)
{
	if (in_task() && !hlist_empty(&cpu->linked[GPMU_SCOPE_TASK]))
		return false;
	if (!in_task() && current->mm)
		return true;
	return !is_idle_task(current) && !single_task_running();
}

/*
 * For a read that asks for a check. With @last, the set has stopped counting. With @user_only, it
 * has an event of user mode alone, and so may depend on a witness.
 */
void gpmu_health_check(struct gpmu_cpu *cpu, bool last, bool user_only)
{
	struct health_findings found;
	u64 gap = HEALTH_GAP_READ;
	u32 spared, waiting;
	bool due, patient;

	if (!cpu->usable)
		return;
	found = health_compare(cpu);
	if (last)
		gap = HEALTH_GAP_LAST;
	else if (found.still)
		gap = HEALTH_GAP_STILL;
	due = cpu->now - cpu->health.tried_at >= gap;
	waiting = cpu->health.waiting & health_sound(cpu);
	if (!due && !waiting)
		return;

	/* A set that goes on can hear of a verdict later, but an idle CPU would never reach one. */
	patient = !last && health_busy(cpu);
	spared = patient ? found.lively : 0;
	/* The library has just looked at the witnesses of the reader's own CPU. */
	if (!user_only || (patient && !in_task()))
		spared |= found.witnesses;
	if (due)
		health_try(cpu, &found, last ? U32_MAX : found.still, spared);
	else if (waiting & ~spared)
		health_try_now(cpu, &found, waiting & ~spared);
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
