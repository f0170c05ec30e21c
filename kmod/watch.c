// SPDX-License-Identifier: GPL-2.0-only
/*
 * Thresholds: arming a counter to overflow at the next one, and recording what was crossed.
 *
 * Crossings are worked out from the count, at every interrupt and every fold, and never from the
 * number of interrupts. So an interrupt that is late, merged or withheld loses none. Above the rate
 * limit a counter is armed far ahead, and an alarm looks at it instead.
 */
#include <linux/moduleparam.h>

#include <asm/irq_regs.h>

#include "watch.h"

#define BURST 32 /* interrupts that may come at once before the rate applies */
#define NEVER U64_MAX

unsigned int gpmu_alert_rate __read_mostly = 1000;

static int set_alert_rate(const char *text, const struct kernel_param *param)
{
	unsigned int rate;
	int err = kstrtouint(text, 0, &rate);

	if (err || !rate || rate > 1000000)
		return err ?: -EINVAL;
	WRITE_ONCE(gpmu_alert_rate, rate);
	return 0;
}

static const struct kernel_param_ops alert_rate_ops = {
	.set = set_alert_rate,
	.get = param_get_uint,
};
module_param_cb(alert_rate, &alert_rate_ops, &gpmu_alert_rate, 0644);
MODULE_PARM_DESC(alert_rate, "Overflow interrupts a second for each counter, 1 to 1000000 (1000)");

/**
 * struct watch_cpu - belongs to its CPU: a section, or an NMI outside one
 * @watch: by slot, for those in @taken
 * @due: by slot, when its interrupts so far will have been paid for at the rate limit
 * @taken: armed slots that have a watch
 * @held: slots that the rate limit has armed far ahead
 * @alarm_at: when the alarm is to ring
 * @alarm: ends a hold or a window
 * @set_alarm: starts it, which an NMI cannot
 */
struct watch_cpu {
	struct gpmu_watch *watch[GPMU_SLOTS];
	u64 due[GPMU_SLOTS];
	u32 taken;
	u32 held;
	u64 alarm_at;
	struct hrtimer alarm;
	struct irq_work set_alarm;
};

static DEFINE_PER_CPU(struct watch_cpu, watch_cpus);

void gpmu_watch_init_tally(struct gpmu_tally *tally)
{
	const struct gpmu_set *set = tally->set;
	struct gpmu_watch *watch = tally->watches;

	for (u32 i = 0; watch < tally->watches + set->nr_watches; i++) {
		if (!set->specs[i].trigger)
			continue;
		watch->tally = tally;
		watch->index = i;
		watch->next = set->specs[i].threshold;
		watch++;
	}
}

static struct gpmu_cell *cell_of(const struct gpmu_watch *watch)
{
	return &watch->tally->cells[watch->index];
}

/* Returns whether a new window has begun. */
static bool roll(struct gpmu_watch *watch, u64 now)
{
	const struct gpmu_ioc_event *spec = gpmu_watch_spec(watch);
	u64 window = gpmu_window_at(watch->tally->set, spec, now), count = cell_of(watch)->count;

	if (window <= watch->window)
		return false;
	WRITE_ONCE(watch->previous, window == watch->window + 1 ? count - watch->base : 0);
	WRITE_ONCE(watch->window, window);
	WRITE_ONCE(watch->base, count);
	watch->next = count + spec->threshold;
	return true;
}

/* What was counted since the last check belongs to the window that was open then. */
static bool check_above(struct gpmu_watch *watch, u64 now, struct pt_regs *regs)
{
	const struct gpmu_cell *cell = cell_of(watch);
	bool crossed = cell->count >= watch->next;
	u64 seen = cell->count - watch->base;
	s64 raised = atomic64_read(&watch->raised);

	if (crossed) {
		watch->next = NEVER;
		if (!atomic64_xchg(&watch->raised, watch->window + 1)) {
			atomic_inc(&watch->tally->set->raised);
			watch->crossings++;
			gpmu_alert_describe(&watch->task, watch->tally);
			gpmu_alert_record(watch, seen, 1, now, regs);
		}
	} else if (raised && !cell->slot) {
		/* A window without a counter is not known to be quiet. */
		atomic64_cmpxchg(&watch->raised, raised,
				 gpmu_window_at(watch->tally->set, gpmu_watch_spec(watch), now) +
					 1);
	} else if (raised && seen >= gpmu_watch_spec(watch)->clear_below) {
		atomic64_cmpxchg(&watch->raised, raised, watch->window + 1);
	}
	return roll(watch, now) || crossed;
}

/* Record what the count has crossed. Returns whether the next threshold has moved. */
static bool check_watch(struct gpmu_watch *watch, u64 now, struct pt_regs *regs)
{
	const struct gpmu_ioc_event *spec = gpmu_watch_spec(watch);
	u64 count = cell_of(watch)->count, before = watch->crossings;

	if (spec->trigger == GPMU_TRIGGER_ABOVE)
		return check_above(watch, now, regs);
	if (count < watch->next)
		return false;
	if (spec->trigger == GPMU_TRIGGER_EVERY) {
		watch->crossings = count / spec->threshold;
		watch->next = (watch->crossings + 1) * spec->threshold;
	} else {
		watch->crossings = 1;
		watch->next = NEVER;
	}
	gpmu_alert_record(watch, count, watch->crossings - before, now, regs);
	return true;
}

static void want_alarm(struct watch_cpu *here, u64 when)
{
	if (when < here->alarm_at) {
		here->alarm_at = when;
		irq_work_queue(&here->set_alarm);
	}
}

static u64 interval_ns(void)
{
	return NSEC_PER_SEC / READ_ONCE(gpmu_alert_rate);
}

static void want_window_end(struct watch_cpu *here, const struct gpmu_watch *watch)
{
	const struct gpmu_ioc_event *spec = gpmu_watch_spec(watch);

	if (spec->trigger == GPMU_TRIGGER_ABOVE)
		want_alarm(here, watch->tally->set->epoch + (watch->window + 1) * spec->window_ns);
}

static void arm(struct gpmu_bank *bank, struct watch_cpu *here, u32 n, u64 now)
{
	const struct gpmu_watch *watch = here->watch[n];
	u64 left = min(watch->next - cell_of(watch)->count, gpmu_pmu.max_period);
	u64 allowance = BURST * interval_ns();

	here->held &= ~BIT(n);
	if (here->due[n] > now + 2 * allowance) {
		/* Such a debt was run up before the rate was raised. */
		here->due[n] = now;
	} else if (here->due[n] > now + allowance) {
		here->held |= BIT(n);
		left = gpmu_pmu.max_period;
		want_alarm(here, here->due[n] - allowance);
	}
	gpmu_pmu_arm(bank, n, left);
	want_window_end(here, watch);
}

static void spend(struct watch_cpu *here, u32 n, u64 now)
{
	here->due[n] = max(here->due[n], now) + interval_ns();
}

/* Fold the one cell that is on sampled slot @n, and check it. */
static bool look(struct watch_cpu *here, u32 n, u64 now, struct pt_regs *regs)
{
	struct gpmu_watch *watch = here->watch[n];
	struct gpmu_cell *cell = cell_of(watch);
	bool moved;

	raw_write_seqcount_begin(&watch->tally->seq);
	cell->count += cell->slot->total - cell->start;
	cell->start = cell->slot->total;
	moved = check_watch(watch, now, regs);
	raw_write_seqcount_end(&watch->tally->seq);
	return moved;
}

/* May run in an NMI, which leaves a bad slot for the alarm to find again. */
u32 gpmu_watch_overflow(struct gpmu_bank *bank, u32 slots, u32 bad, struct pt_regs *regs)
{
	struct watch_cpu *here = this_cpu_ptr(&watch_cpus);
	u64 now = ktime_get_mono_fast_ns();

	if (bad & here->taken)
		want_alarm(here, now);
	slots &= here->taken & ~bad;
	gpmu_for_each_slot(n, slots) {
		look(here, n, now, regs);
		spend(here, n, now);
		arm(bank, here, n, now);
	}
	return slots;
}

static enum hrtimer_restart ring_alarm(struct hrtimer *timer)
{
	struct watch_cpu *here = this_cpu_ptr(&watch_cpus);
	struct gpmu_cpu *cpu = this_cpu_ptr(&gpmu_cpus);
	u64 now;

	gpmu_cpu_begin(cpu);
	now = ktime_get_mono_fast_ns();
	here->alarm_at = NEVER;
	gpmu_cpu_sample(cpu, here->taken);
	gpmu_for_each_slot(n, here->taken) {
		bool moved = look(here, n, now, get_irq_regs()), held = here->held & BIT(n);

		/* While crossings keep coming, the alarm spends the allowance and the hold goes on. */
		if (moved && held && here->due[n] <= now + BURST * interval_ns())
			spend(here, n, now);
		if (moved || held)
			arm(&cpu->bank, here, n, now);
		else
			want_window_end(here, here->watch[n]);
	}
	gpmu_cpu_end(cpu);
	return HRTIMER_NORESTART;
}

static void set_alarm(struct irq_work *work)
{
	struct watch_cpu *here = container_of(work, struct watch_cpu, set_alarm);
	u64 when = READ_ONCE(here->alarm_at);

	/* An NMI that wants it sooner meanwhile queues this work again. */
	if (when != NEVER)
		hrtimer_start(&here->alarm, when, HRTIMER_MODE_ABS_PINNED_HARD);
}

/* No counter is armed any more. */
void gpmu_watch_rest(void)
{
	struct watch_cpu *here = this_cpu_ptr(&watch_cpus);

	here->alarm_at = NEVER;
	hrtimer_try_to_cancel(&here->alarm);
}

/* The tally is on again, perhaps some windows later. */
void gpmu_watch_resume(struct gpmu_tally *tally)
{
	/* Pairs with gpmu_set_run(), for the epoch. */
	smp_rmb();
	for (u32 i = 0; i < tally->set->nr_watches; i++) {
		if (gpmu_watch_spec(&tally->watches[i])->trigger == GPMU_TRIGGER_ABOVE)
			roll(&tally->watches[i], ktime_get_mono_fast_ns());
	}
}

/* Called before the cells move to their seats. A watch that stays where it is stays armed. */
void gpmu_watch_seat(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	struct watch_cpu *here = this_cpu_ptr(&watch_cpus);

	for (u32 i = 0; i < tally->set->nr_watches; i++) {
		struct gpmu_watch *watch = &tally->watches[i];
		u32 n = tally->seats[watch->index];

		if (n == GPMU_NONE)
			continue;
		here->watch[n] = watch;
		here->taken |= BIT(n);
		cpu->sampled |= BIT(n);
		if (cell_of(watch)->slot != &cpu->bank.slot[n])
			cpu->rearm |= BIT(n);
	}
}

/* Part of a fold, inside the tally's sequence count. */
void gpmu_watch_check(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	u64 now = ktime_get_mono_fast_ns();

	for (u32 i = 0; i < tally->set->nr_watches; i++) {
		struct gpmu_watch *watch = &tally->watches[i];

		if (check_watch(watch, now, NULL) && cell_of(watch)->slot)
			cpu->rearm |= BIT(gpmu_slot_number(cpu, cell_of(watch)->slot));
	}
}

/* The counter is left as it is, which costs at most one interrupt for nobody and saves a write. */
void gpmu_watch_vacate(u32 slots)
{
	this_cpu_and(watch_cpus.taken, ~slots);
}

u32 gpmu_watch_slots(void)
{
	return this_cpu_read(watch_cpus.taken);
}

void gpmu_watch_rearm(struct gpmu_cpu *cpu)
{
	struct watch_cpu *here = this_cpu_ptr(&watch_cpus);
	u64 now = ktime_get_mono_fast_ns();

	gpmu_for_each_slot(n, cpu->rearm & here->taken)
		arm(&cpu->bank, here, n, now);
	cpu->rearm = 0;
}

void __init gpmu_watch_init(void)
{
	u32 cpu;

	for_each_possible_cpu(cpu) {
		struct watch_cpu *here = per_cpu_ptr(&watch_cpus, cpu);

		here->alarm_at = NEVER;
		hrtimer_setup(&here->alarm, ring_alarm, CLOCK_MONOTONIC,
			      HRTIMER_MODE_ABS_PINNED_HARD);
		init_irq_work(&here->set_alarm, set_alarm);
	}
}

void gpmu_watch_exit(void)
{
	u32 cpu;

	for_each_possible_cpu(cpu) {
		irq_work_sync(&per_cpu(watch_cpus, cpu).set_alarm);
		hrtimer_cancel(&per_cpu(watch_cpus, cpu).alarm);
	}
}
