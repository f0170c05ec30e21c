// SPDX-License-Identifier: GPL-2.0-only
/*
 * Thresholds: arming a counter to overflow at the next one, and recording what was crossed.
 *
 * Crossings are worked out from the count, at every interrupt and every fold, and never from the
 * number of interrupts. So an interrupt that is late, merged or withheld loses none. Above the rate
 * limit a counter is armed far ahead and a timer looks at it instead, and a crossing that a fold
 * finds waits to be part of a later alert.
 */
#include <linux/hash.h>
#include <linux/math64.h>

#include <asm/irq_regs.h>

#include "tally.h"
#include "threshold.h"
#include "upcall.h"

#define THRESHOLD_NEVER U64_MAX
/* The wait after an overflow inside a section, in which the interrupted code can get on. */
#define THRESHOLD_DEFER_NS (10 * NSEC_PER_USEC)
#define THRESHOLD_OWN_EVENTS 250000 /* no interrupt causes this many of any event */

/* A number below @range. No random generator may run in an NMI, and none is needed to miss a loop. */
static u64 threshold_draw(u64 range, u64 seed)
{
	return mul_u64_u32_shr(range, hash_64(seed * GOLDEN_RATIO_64 >> 24, 32), 32);
}

static u64 threshold_spacing(const struct gpmu_threshold *threshold)
{
	return READ_ONCE(threshold->tally->set->alerts.accounts[threshold->index].spacing);
}

/* With a narrower range, samples would come in runs at one part of a loop as long as @spacing. */
static u64 threshold_draw_gap(u64 spacing, u64 seed)
{
	return spacing - spacing / 2 + threshold_draw(spacing, seed);
}

/* A gap is drawn one alert ahead, so that the driver can load it: see gpmu_bank_arm(). */
static void threshold_advance(struct gpmu_threshold *threshold, u64 count, u64 now)
{
	u64 spacing = threshold_spacing(threshold);

	if (!spacing) {
		threshold->next = (threshold->crossings + 1) * threshold->gap;
		return;
	}
	threshold->next += threshold->gap;
	if (threshold->next <= count)
		threshold->next = count + threshold_draw_gap(spacing, now);
	threshold->gap = threshold_draw_gap(spacing, now + count);
}

static void threshold_init_every(struct gpmu_threshold *threshold)
{
	u64 spacing = threshold_spacing(threshold), now = spacing ? ktime_get_mono_fast_ns() : 0;

	threshold->next += threshold_draw(spacing, now);
	threshold->gap = threshold_draw_gap(spacing, ~now) ?: threshold->spec->threshold;
}

void gpmu_threshold_init_tally(struct gpmu_tally *tally)
{
	const struct gpmu_events *events = &tally->set->events;
	struct gpmu_threshold *threshold = tally->thresholds;

	for (u32 i = 0; threshold < tally->thresholds + events->nr_thresholds; i++) {
		if (!events->specs[i].trigger)
			continue;
		threshold->tally = tally;
		threshold->spec = &events->specs[i];
		threshold->index = i;
		threshold->next = events->specs[i].threshold;
		if (events->specs[i].trigger == GPMU_TRIGGER_EVERY)
			threshold_init_every(threshold);
		threshold++;
	}
}

static struct gpmu_cell *threshold_cell(const struct gpmu_threshold *threshold)
{
	return &threshold->tally->cells[threshold->index];
}

static u64 threshold_window(const struct gpmu_threshold *threshold, u64 now)
{
	return gpmu_threshold_window(threshold, threshold->tally->set->sweep.epoch, now);
}

/* Move on to the window that holds @now. Returns whether that is a new one. */
static bool threshold_roll(struct gpmu_threshold *threshold, u64 now)
{
	u64 window = threshold_window(threshold, now), count = threshold_cell(threshold)->count;

	if (window <= threshold->window)
		return false;
	WRITE_ONCE(threshold->previous,
		   window == threshold->window + 1 ? count - threshold->base : 0);
	WRITE_ONCE(threshold->window, window);
	WRITE_ONCE(threshold->base, count);
	threshold->next = count + threshold->spec->threshold;
	return true;
}

/* What was counted since the last check belongs to the window that was open then. */
static bool threshold_check_above(struct gpmu_threshold *threshold, u64 now, struct pt_regs *regs)
{
	const struct gpmu_cell *cell = threshold_cell(threshold);
	bool crossed = cell->count >= threshold->next;
	u64 seen = cell->count - threshold->base;
	s64 raised = atomic64_read(&threshold->raised);

	if (crossed) {
		threshold->next = THRESHOLD_NEVER;
		if (!atomic64_xchg(&threshold->raised, threshold->window + 1)) {
			atomic_inc(&threshold->tally->set->sweep.raised);
			threshold->crossings++;
			gpmu_alert_describe(&threshold->task, threshold->tally);
			gpmu_alert_record(threshold, seen, 1, now, regs);
		}
	} else if (raised && !cell->slot) {
		/* A window without a counter is not known to be quiet. */
		atomic64_cmpxchg(&threshold->raised, raised, threshold_window(threshold, now) + 1);
	} else if (raised && seen >= threshold->spec->clear_below) {
		atomic64_cmpxchg(&threshold->raised, raised, threshold->window + 1);
	}
	return threshold_roll(threshold, now) || crossed;
}

static bool threshold_check_every(struct gpmu_threshold *threshold, struct gpmu_rate *rate, u64 now,
				  struct pt_regs *regs)
{
	u64 count = threshold_cell(threshold)->count, before = threshold->crossings, reported;

	if (count < threshold->next)
		return false;
	threshold->crossings = count / threshold->spec->threshold;
	threshold_advance(threshold, count, now);

	if (!rate || gpmu_rate_take(rate, now)) {
		reported = atomic64_xchg(&threshold->reported, threshold->crossings);
		gpmu_alert_record(threshold, count, threshold->crossings - reported, now, regs);
		return true;
	}
	if (atomic64_read(&threshold->reported) == before)
		threshold->withheld_at = now;
	threshold->cpu = smp_processor_id();
	gpmu_alert_describe(&threshold->task, threshold->tally);
	gpmu_sweep_note_withheld(&threshold->tally->set->sweep);
	return true;
}

/*
 * Record what the count has crossed, inside the tally's sequence count. A repeating alert is charged
 * to @rate, unless that is NULL. Returns whether the next threshold has moved.
 */
static bool threshold_check(struct gpmu_threshold *threshold, struct gpmu_rate *rate, u64 now,
			    struct pt_regs *regs)
{
	u64 count = threshold_cell(threshold)->count;

	if (threshold->spec->trigger == GPMU_TRIGGER_EVERY)
		return threshold_check_every(threshold, rate, now, regs);
	if (threshold->spec->trigger == GPMU_TRIGGER_ABOVE)
		return threshold_check_above(threshold, now, regs);
	if (count < threshold->next)
		return false;
	threshold->crossings = 1;
	threshold->next = THRESHOLD_NEVER;
	gpmu_alert_record(threshold, count, 1, now, regs);
	return true;
}

static struct gpmu_rate *threshold_rate(struct gpmu_armed *armed,
					const struct gpmu_threshold *threshold, u32 n)
{
	return &armed->rate[n][threshold->tally->set->privileged];
}

static void threshold_want_timer(struct gpmu_armed *armed, u64 when)
{
	if (when < armed->timer_at) {
		armed->timer_at = when;
		irq_work_queue(&armed->start_timer);
	}
}

static void threshold_want_window_end(struct gpmu_armed *armed,
				      const struct gpmu_threshold *threshold)
{
	if (threshold->spec->trigger == GPMU_TRIGGER_ABOVE)
		threshold_want_timer(armed,
				     threshold->tally->set->sweep.epoch +
					     (threshold->window + 1) * threshold->spec->window_ns);
}

/* Whether the events of its own interrupt can be enough to cross it again. */
static bool threshold_feeds_itself(const struct gpmu_threshold *threshold)
{
	return threshold->spec->flags & GPMU_EVENT_KERNEL && threshold->gap &&
	       threshold->gap < THRESHOLD_OWN_EVENTS;
}

static void threshold_watch(struct gpmu_armed *armed, struct gpmu_livelock *livelock,
			    const struct pt_regs *regs, u64 now)
{
	u64 rest = gpmu_livelock_rest(livelock, regs, now);

	if (rest)
		armed->rest_until = max(armed->rest_until, now + rest);
}

static void threshold_arm(struct gpmu_cpu *cpu, u32 n, u64 now)
{
	struct gpmu_armed *armed = &cpu->armed;
	const struct gpmu_threshold *threshold = armed->threshold[n];
	u64 wait = gpmu_rate_wait(threshold_rate(armed, threshold, n), now);
	u64 left = threshold->next - threshold_cell(threshold)->count;

	if (threshold_feeds_itself(threshold) && now + wait < armed->rest_until)
		wait = armed->rest_until - now;
	armed->held &= ~BIT(n);
	if (wait) {
		armed->held |= BIT(n);
		threshold_want_timer(armed, now + wait);
		gpmu_bank_arm(&cpu->bank, n, gpmu_pmu.max_period, 0);
	} else {
		gpmu_bank_arm(&cpu->bank, n, min(left, gpmu_pmu.max_period),
			      threshold->gap <= gpmu_pmu.max_period ? threshold->gap : 0);
	}
	threshold_want_window_end(armed, threshold);
}

/* Fold the one cell that is on the threshold's slot, which has been sampled, and check it. */
static bool threshold_look(struct gpmu_threshold *threshold, struct gpmu_rate *rate, u64 now,
			   struct pt_regs *regs)
{
	struct gpmu_cell *cell = threshold_cell(threshold);
	bool moved;

	raw_write_seqcount_begin(&threshold->tally->seq);
	cell->count += cell->slot->total - cell->start;
	cell->start = cell->slot->total;
	moved = threshold_check(threshold, rate, now, regs);
	raw_write_seqcount_end(&threshold->tally->seq);
	return moved;
}

/* On x86 this runs in an NMI, which leaves a slot that is not @good for the timer to find again. */
bool gpmu_threshold_overflow(struct gpmu_bank *bank, u32 n, bool good, struct pt_regs *regs)
{
	struct gpmu_cpu *cpu = container_of(bank, struct gpmu_cpu, bank);
	struct gpmu_armed *armed = &cpu->armed;
	u64 now;

	if (!(armed->taken & BIT(n)))
		return false;
	now = ktime_get_mono_fast_ns();
	if (!good) {
		threshold_want_timer(armed, now);
		return false;
	}
	if (threshold_feeds_itself(armed->threshold[n]))
		threshold_watch(armed, &armed->overflows, regs, now);
	/* The interrupt is what is charged here, whether or not it finds a crossing. */
	threshold_look(armed->threshold[n], NULL, now, regs);
	gpmu_rate_spend(threshold_rate(armed, armed->threshold[n], n), now);
	threshold_arm(cpu, n, now);
	return true;
}

/* @slots overflowed inside this section, and were armed far ahead. The timer is to look at them. */
void gpmu_threshold_defer(struct gpmu_cpu *cpu, u32 slots)
{
	struct gpmu_armed *armed = &cpu->armed;
	u64 now = ktime_get_mono_fast_ns();

	gpmu_for_each_slot(n, slots & armed->taken) {
		struct gpmu_rate *rate = threshold_rate(armed, armed->threshold[n], n);

		gpmu_rate_spend(rate, now);
		armed->held |= BIT(n);
		threshold_want_timer(armed, now + THRESHOLD_DEFER_NS + gpmu_rate_wait(rate, now));
	}
}

/* Look at every threshold that has a counter, because the @timer has rung or just in case. */
void gpmu_threshold_poll(struct gpmu_cpu *cpu, bool timer)
{
	struct pt_regs *regs = timer ? get_irq_regs() : NULL;
	struct gpmu_armed *armed = &cpu->armed;
	u64 now = ktime_get_mono_fast_ns();

	if (timer)
		armed->timer_at = THRESHOLD_NEVER;
	gpmu_cpu_sample(cpu, armed->taken);
	gpmu_for_each_slot(n, armed->taken) {
		struct gpmu_threshold *threshold = armed->threshold[n];
		struct gpmu_rate *rate = threshold_rate(armed, threshold, n);

		if (regs && threshold_feeds_itself(threshold))
			threshold_watch(armed, &armed->rings, regs, now);
		if (threshold_look(threshold, rate, now, regs) || (timer && armed->held & BIT(n)))
			cpu->rearm |= BIT(n);
		else
			threshold_want_window_end(armed, threshold);
	}
}

static void threshold_start_timer(struct irq_work *work)
{
	struct gpmu_armed *armed = container_of(work, struct gpmu_armed, start_timer);
	u64 when = READ_ONCE(armed->timer_at);

	/* An NMI that wants the timer sooner meanwhile queues this work again. */
	if (when != THRESHOLD_NEVER)
		hrtimer_start(&armed->timer, when, HRTIMER_MODE_ABS_PINNED_HARD);
}

/* No counter is armed any more. */
void gpmu_armed_rest(struct gpmu_armed *armed)
{
	armed->timer_at = THRESHOLD_NEVER;
	hrtimer_try_to_cancel(&armed->timer);
}

/* The tally is on again, perhaps some windows later. */
void gpmu_threshold_resume(struct gpmu_tally *tally)
{
	/* Pairs with gpmu_set_run(), for the epoch. */
	smp_rmb();
	gpmu_for_each_threshold(threshold, tally) {
		if (threshold->spec->trigger == GPMU_TRIGGER_ABOVE)
			threshold_roll(threshold, ktime_get_mono_fast_ns());
	}
}

/* Called before the cells move to their seats. A threshold that stays where it is stays armed. */
void gpmu_threshold_seat(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	gpmu_for_each_threshold(threshold, tally) {
		u32 n = tally->seats[threshold->index];

		if (n == GPMU_NONE)
			continue;
		cpu->armed.threshold[n] = threshold;
		cpu->armed.taken |= BIT(n);
		cpu->sampled |= BIT(n);
		if (threshold_cell(threshold)->slot != &cpu->bank.slot[n])
			cpu->rearm |= BIT(n);
	}
}

/* The thresholds' part of a fold, inside the tally's sequence count. */
void gpmu_threshold_fold(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	u64 now = ktime_get_mono_fast_ns();

	gpmu_for_each_threshold(threshold, tally) {
		const struct gpmu_slot *slot = threshold_cell(threshold)->slot;

		/* Without a counter the count has not moved, but a window may have. */
		if (!slot)
			threshold_check(threshold, NULL, now, NULL);
		else if (threshold_check(threshold,
					 threshold_rate(&cpu->armed, threshold, slot->number), now,
					 NULL))
			cpu->rearm |= BIT(slot->number);
	}
}

void gpmu_threshold_rearm(struct gpmu_cpu *cpu)
{
	u64 now = ktime_get_mono_fast_ns();

	gpmu_for_each_slot(n, cpu->rearm & cpu->armed.taken)
		threshold_arm(cpu, n, now);
	cpu->rearm = 0;
}

void __init gpmu_armed_init(struct gpmu_armed *armed)
{
	armed->timer_at = THRESHOLD_NEVER;
	init_irq_work(&armed->start_timer, threshold_start_timer);
}

void gpmu_armed_exit(struct gpmu_armed *armed)
{
	irq_work_sync(&armed->start_timer);
	hrtimer_cancel(&armed->timer);
}
