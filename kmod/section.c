// SPDX-License-Identifier: GPL-2.0-only
/* The end of a section, and the sections that a CPU enters by itself or is called to. */
#include <linux/smp.h>

#include "schedule.h"
#include "section.h"
#include "tally.h"

struct section_call {
	void (*func)(struct gpmu_cpu *cpu, void *arg);
	void *arg;
};

/* The end of a section that left work, or that an NMI ran into. */
void gpmu_section_finish(struct gpmu_cpu *cpu)
{
	struct gpmu_bank *bank = &cpu->bank;

	do {
		WRITE_ONCE(bank->busy, true);
		barrier();
		while (cpu->stale)
			gpmu_schedule(cpu);
		if (cpu->rearm)
			gpmu_threshold_rearm(cpu);
		if (atomic_read(&bank->deferred))
			gpmu_threshold_defer(cpu, atomic_xchg(&bank->deferred, 0));
		barrier();
		WRITE_ONCE(bank->busy, false);
	} while (atomic_read(&bank->deferred));
}

static void section_called(void *info)
{
	const struct section_call *call = info;
	struct gpmu_cpu *cpu = gpmu_this_cpu();

	gpmu_section_begin(cpu);
	call->func(cpu, call->arg);
	gpmu_section_end(cpu);
}

/* Run @func in a section on each of @cpus that is online, and wait. */
void gpmu_section_call(const struct cpumask *cpus, void (*func)(struct gpmu_cpu *, void *),
		       void *arg)
{
	struct section_call call = { func, arg };

	on_each_cpu_mask(cpus, section_called, &call, true);
}

/* From now on the CPU is to use @slots and no others. With @paused, it has none for that reason. */
void gpmu_section_grant(struct gpmu_cpu *cpu, u32 slots, bool paused)
{
	gpmu_cpu_verify(cpu, cpu->bank.programmed);
	gpmu_health_grant(cpu, slots);
	WRITE_ONCE(cpu->usable, slots);
	/* This folds the tallies, whose time so far belongs to the old state. */
	do {
		gpmu_schedule(cpu);
	} while (cpu->stale);
	cpu->paused = paused;
	if (!slots)
		gpmu_page_ignore_returns(cpu);
}

/* Switch off the slots that no tally is on. */
void gpmu_section_trim(struct gpmu_cpu *cpu, void *unused)
{
	cpu->trim = U32_MAX;
	cpu->stale = true;
}

static enum hrtimer_restart section_tick(struct hrtimer *timer)
{
	struct gpmu_cpu *cpu = gpmu_this_cpu();

	gpmu_section_begin(cpu);
	gpmu_probation_tick(cpu);
	gpmu_cpu_recentre(cpu);
	gpmu_health_follow_up(cpu);
	/* Scheduling folds every tally, and sets the next tick. */
	cpu->stale = true;
	gpmu_section_end(cpu);
	return HRTIMER_NORESTART;
}

static enum hrtimer_restart section_threshold_timer(struct hrtimer *timer)
{
	struct gpmu_cpu *cpu = gpmu_this_cpu();

	gpmu_section_begin(cpu);
	gpmu_threshold_poll(cpu, true);
	gpmu_section_end(cpu);
	return HRTIMER_NORESTART;
}

/* Every task pays for a burdensome counter that is on, so switch off those that none is using. */
static void section_trim_burdens(struct gpmu_cpu *cpu)
{
	u32 slots = 0;

	gpmu_for_each_slot(n, cpu->bank.programmed) {
		if (gpmu_pmu_burdensome(cpu->bank.slot[n].key))
			slots |= BIT(n);
	}
	slots &= ~gpmu_cpu_in_use(cpu, slots);
	if (!slots)
		return;
	gpmu_health_dismiss(cpu, slots);
	cpu->trim |= slots;
	cpu->stale = true;
}

static void section_health_timer(struct timer_list *timer)
{
	struct gpmu_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = gpmu_this_cpu();
	gpmu_section_begin(cpu);
	/* This bounds the delay of an alert whose overflow perf or the host has swallowed. */
	gpmu_threshold_poll(cpu, false);
	gpmu_health_look(cpu);
	section_trim_burdens(cpu);
	gpmu_section_end(cpu);
	local_irq_restore(flags);
}

/* On the way to user mode, with interrupts off. */
static void section_user_return(struct user_return_notifier *notifier)
{
	struct gpmu_cpu *cpu = container_of(notifier, struct gpmu_cpu, returns.notifier);
	struct gpmu_tally *tally;

	if (likely(!gpmu_page_outdated(cpu)))
		return;
	gpmu_section_begin(cpu);
	hlist_for_each_entry(tally, &cpu->linked[GPMU_SCOPE_TASK], link) {
		if (!tally->page || !tally->on)
			continue;
		gpmu_cpu_sample(cpu, tally->slots);
		gpmu_tally_fold(cpu, tally);
		gpmu_page_publish(cpu, tally);
	}
	gpmu_section_end(cpu);
}

void __init gpmu_section_init(void)
{
	u32 id;

	for_each_possible_cpu(id) {
		struct gpmu_cpu *cpu = per_cpu_ptr(gpmu_cpus, id);

		gpmu_armed_init(&cpu->armed);
		hrtimer_setup(&cpu->armed.timer, section_threshold_timer, CLOCK_MONOTONIC,
			      HRTIMER_MODE_ABS_PINNED_HARD);
		hrtimer_setup(&cpu->tick, section_tick, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_HARD);
		/* It rides on the scheduler's tick, so it costs no interrupt and wakes no idle CPU. */
		timer_setup(&cpu->health.timer, section_health_timer,
			    TIMER_DEFERRABLE | TIMER_PINNED);
		gpmu_return_notifier_init(&cpu->returns.notifier, section_user_return);
	}
}

void gpmu_section_exit(void)
{
	u32 id;

	for_each_possible_cpu(id) {
		struct gpmu_cpu *cpu = per_cpu_ptr(gpmu_cpus, id);

		timer_delete_sync(&cpu->health.timer);
		hrtimer_cancel(&cpu->tick);
		gpmu_armed_exit(&cpu->armed);
	}
}
