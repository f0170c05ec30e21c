/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_WATCH_H
#define GPMU_WATCH_H

#include "alert.h"
#include "cpu.h"

/**
 * struct gpmu_watch - one threshold of one tally; written like the tally, but also by the NMI
 * @tally: whose it is
 * @index: its event
 * @next: the count at which it is next crossed
 * @crossings: so far; published by the tally's sequence count
 * @window: for GPMU_TRIGGER_ABOVE, the number of the current window
 * @base: the count when that began
 * @previous: events in the window before it
 * @raised: 0, or one more than the last window that was not quiet; window.c zeroes it
 * @task: who raised it
 */
struct gpmu_watch {
	struct gpmu_tally *tally;
	u32 index;
	u64 next;
	u64 crossings;
	u64 window;
	u64 base;
	u64 previous;
	atomic64_t raised;
	struct gpmu_alert_task task;
};

extern unsigned int gpmu_alert_rate;

void gpmu_watch_init(void);
void gpmu_watch_exit(void);
void gpmu_watch_init_tally(struct gpmu_tally *tally);

/* In a section of the CPU: */
void gpmu_watch_resume(struct gpmu_tally *tally);
void gpmu_watch_seat(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
void gpmu_watch_check(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
void gpmu_watch_vacate(u32 slots);
void gpmu_watch_rearm(struct gpmu_cpu *cpu);
void gpmu_watch_rest(void);
u32 gpmu_watch_slots(void);

/* window.c; the last two under the set's mutex */
void gpmu_window_work(struct work_struct *work);
void gpmu_window_start(struct gpmu_set *set);
void gpmu_window_clear_all(struct gpmu_tally *tally);

static inline const struct gpmu_ioc_event *gpmu_watch_spec(const struct gpmu_watch *watch)
{
	return &watch->tally->set->specs[watch->index];
}

/* The number of the window that holds @now. */
static inline u64 gpmu_window_at(const struct gpmu_set *set, const struct gpmu_ioc_event *spec,
				 u64 now)
{
	return now > set->epoch ? (now - set->epoch) / spec->window_ns : 0;
}

#endif /* GPMU_WATCH_H */
