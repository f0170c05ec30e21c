/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One CPU's leased counters, as running totals. perf's driver may move a lease to another counter
 * whenever interrupts are on, and on x86 may load it again in an NMI at any time. So all that we
 * write is mirrored in struct hw_perf_event, from which the driver restores it. To learn when the
 * driver has been at a lease, we set a mark in the top bits of hw.prev_count: the driver ignores
 * those bits, and overwrites them whenever it reads or loads the counter.
 */
#ifndef GPMU_BANK_H
#define GPMU_BANK_H

#include <linux/irq_work.h>

#include "pmu.h"

/**
 * struct gpmu_slot - one lease of one CPU, on whichever counter it is at the moment
 * @total: the sum of all sampled differences; only its own differences mean anything
 * @last: the counter's value at the last sample
 * @mark: what hw.prev_count holds for as long as the driver has left the lease alone
 * @lease: changed under gpmu_lock, while the CPU does not use the slot
 * @index: the counter, for gpmu_pmu_read()
 * @wired: the general counters on which its event counts
 * @key: what it is programmed with
 * @base: added to @last, this gives the lease's total as the driver would count it
 * @number: its place in the bank
 */
struct gpmu_slot {
	u64 total;
	u64 last;
	u64 mark;
	struct perf_event *lease;
	u32 index;
	u32 wired;
	u64 key;
	u64 base;
	u32 number;
};

/**
 * struct gpmu_bank - one CPU's slots; they belong to that CPU, with interrupts off
 * @slot: the slots
 * @programmed: slots with a key
 * @armed: slots with GPMU_KEY_ALERT
 * @changed: slots that were programmed since health.c last cleared this
 * @reloaded: likewise, slots that a section has armed, which drops what they had counted
 * @busy: the CPU is in a section (section.h), so an NMI must keep out
 * @touched: a sample found that the driver had been at a lease. page.c clears this.
 * @deferred: armed slots whose overflow found @busy set, and awaits the section's end
 * @halted: the driver, while it has the whole PMU stopped for us or for its interrupt
 * @throttled: slots that perf has stopped for interrupting too often
 * @restart: starts those again
 */
struct gpmu_bank {
	struct gpmu_slot slot[GPMU_SLOTS];
	u32 programmed;
	u32 armed;
	u32 changed;
	u32 reloaded;
	bool busy;
	bool touched;
	atomic_t deferred;
	struct pmu *halted;
	atomic_t throttled;
	struct irq_work restart;
};

void gpmu_bank_init(struct gpmu_bank *bank);
void gpmu_bank_exit(struct gpmu_bank *bank);
/* Each lease's overflow handler, with the slot as its context. */
void gpmu_bank_overflow(struct perf_event *lease, struct perf_sample_data *data,
			struct pt_regs *regs);

/*
 * The rest run in a section of the bank's CPU, on leased slots. Those that return slots return the
 * ones that cannot be trusted, whose totals they leave alone.
 */
bool gpmu_bank_program(struct gpmu_bank *bank, u32 n, const struct gpmu_need *need);
void gpmu_bank_commit(struct gpmu_bank *bank);
void gpmu_bank_arm(struct gpmu_bank *bank, u32 n, u64 left, u64 period);
u32 gpmu_bank_resample(struct gpmu_bank *bank, struct gpmu_slot *slot);
u32 gpmu_bank_recentre(struct gpmu_bank *bank, u32 slots);
u32 gpmu_bank_verify(struct gpmu_bank *bank, u32 slots);
bool gpmu_bank_confirm(struct gpmu_bank *bank, u32 n);

static __always_inline bool gpmu_slot_touched(const struct gpmu_slot *slot)
{
	return local64_read(&slot->lease->hw.prev_count) != slot->mark;
}

/* Bring the totals of @slots up to date, with one access each. */
static __always_inline u32 gpmu_bank_sample(struct gpmu_bank *bank, u32 slots)
{
	u32 bad = 0;

	gpmu_for_each_slot(n, slots) {
		struct gpmu_slot *slot = &bank->slot[n];
		u64 now = gpmu_pmu_read(slot->index), step = now - slot->last;

		/* The mark is looked at after the counter, so that it covers an NMI as well. */
		if (likely(step < gpmu_pmu.max_step && !gpmu_slot_touched(slot))) {
			slot->total += step;
			slot->last = now;
		} else {
			bad |= gpmu_bank_resample(bank, slot);
		}
	}
	return bad;
}

#endif /* GPMU_BANK_H */
