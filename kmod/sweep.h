/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_SWEEP_H
#define GPMU_SWEEP_H

#include <linux/irq_work.h>
#include <linux/workqueue.h>

struct gpmu_set;

/**
 * struct gpmu_sweep - the alerts that a set owes, and the work that sends them
 * @epoch: CLOCK_MONOTONIC at the set's first start, where its windows begin; set under its mutex
 * @raised: GPMU_TRIGGER_ABOVE alerts that await their clear
 * @withheld: not 0 if the rate limit may have kept back crossings of some tally
 * @wake: queues @backlog, which a section cannot
 * @backlog: reports those crossings
 * @windows: sends the clears, after each window
 */
struct gpmu_sweep {
	u64 epoch;
	atomic_t raised;
	atomic_t withheld;
	struct irq_work wake;
	struct delayed_work backlog;
	struct delayed_work windows;
};

void gpmu_sweep_init(struct gpmu_set *set);
void gpmu_sweep_exit(struct gpmu_set *set);

/* Under the set's mutex: */
void gpmu_sweep_start(struct gpmu_set *set);
void gpmu_sweep_flush(struct gpmu_set *set);

/* In any context. */
static inline void gpmu_sweep_note_withheld(struct gpmu_sweep *sweep)
{
	if (!atomic_xchg(&sweep->withheld, 1))
		irq_work_queue(&sweep->wake);
}

#endif /* GPMU_SWEEP_H */
