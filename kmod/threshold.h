/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_THRESHOLD_H
#define GPMU_THRESHOLD_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>

#include "assign.h"
#include "notify.h"
#include "rate.h"

struct gpmu_cpu;
struct gpmu_tally;

/**
 * struct gpmu_threshold - one threshold of one tally; written like the tally, but also by the NMI
 * @tally: whose it is
 * @spec: its event
 * @index: that event's place in the set
 * @cpu: where it was last crossed
 * @next: the count at which it is next crossed
 * @gap: for GPMU_TRIGGER_EVERY, the events from @next to the alert after it; else 0
 * @crossings: so far. The tally's sequence count publishes this, @cpu, @withheld_at and @task.
 * @reported: for GPMU_TRIGGER_EVERY, the crossings that alerts have stood for; settle.c adds too
 * @withheld_at: when the rate limit first kept back a crossing that is not reported yet
 * @window: for GPMU_TRIGGER_ABOVE, the number of the current window
 * @base: the count when that window began
 * @previous: the events in the window before it
 * @raised: 0, or one more than the last window that was not quiet; settle.c zeroes it
 * @task: who raised it, or last made a crossing that was kept back
 */
struct gpmu_threshold {
	struct gpmu_tally *tally;
	const struct gpmu_ioc_event *spec;
	u32 index;
	int cpu;
	u64 next;
	u64 gap;
	u64 crossings;
	atomic64_t reported;
	u64 withheld_at;
	u64 window;
	u64 base;
	u64 previous;
	atomic64_t raised;
	struct gpmu_alert_task task;
};

/**
 * struct gpmu_armed - a CPU's armed slots; they belong to its sections, and to an NMI outside one
 * @threshold: by slot, for those in @taken
 * @rate: by slot and then by privilege, so that no user spends a privileged set's allowance
 * @taken: armed slots that have a threshold
 * @held: slots that are armed far ahead until the timer rings
 * @timer_at: when the timer is to ring
 * @timer: ends a hold or a window. section.c gives it its function.
 * @start_timer: starts it, which an NMI cannot
 * @rest_until: thresholds that their own interrupts can cross are held until then
 * @overflows: watches the overflow interrupts for a livelock, which sets @rest_until
 * @rings: the same for @timer's interrupts. They are watched apart because on x86 an overflow
 *	   can come inside one, where it finds other registers.
 */
struct gpmu_armed {
	struct gpmu_threshold *threshold[GPMU_SLOTS];
	struct gpmu_rate rate[GPMU_SLOTS][2];
	u32 taken;
	u32 held;
	u64 timer_at;
	struct hrtimer timer;
	struct irq_work start_timer;
	u64 rest_until;
	struct gpmu_livelock overflows;
	struct gpmu_livelock rings;
};

void gpmu_armed_init(struct gpmu_armed *armed);
void gpmu_armed_exit(struct gpmu_armed *armed);
void gpmu_threshold_init_tally(struct gpmu_tally *tally);

/* In a section of the CPU: */
void gpmu_threshold_resume(struct gpmu_tally *tally);
void gpmu_threshold_seat(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
void gpmu_threshold_fold(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
void gpmu_threshold_rearm(struct gpmu_cpu *cpu);
void gpmu_threshold_defer(struct gpmu_cpu *cpu, u32 slots);
void gpmu_threshold_poll(struct gpmu_cpu *cpu, bool timer);
void gpmu_armed_rest(struct gpmu_armed *armed);

/* The counters stay armed, which costs at most one interrupt for nobody and saves a write. */
static inline void gpmu_armed_vacate(struct gpmu_armed *armed, u32 slots)
{
	armed->taken &= ~slots;
}

/* The number of the window that holds @now, where windows lie end to end from @epoch. */
static inline u64 gpmu_threshold_window(const struct gpmu_threshold *threshold, u64 epoch, u64 now)
{
	return now > epoch ? (now - epoch) / threshold->spec->window_ns : 0;
}

#endif /* GPMU_THRESHOLD_H */
