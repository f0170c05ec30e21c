/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tallies coming to a CPU, counting there, and leaving. The counters run free, so all of that is
 * reading them and adding differences. What a context switch does is inline here; tally.c has the
 * rarer cases.
 */
#ifndef GPMU_TALLY_H
#define GPMU_TALLY_H

#include <linux/seqlock.h>

#include "cpu.h"
#include "set.h"

/**
 * struct gpmu_cell - one event of a tally
 * @slot: the slot that it is on, or NULL; in a tally that is off, the one that it was last on
 * @start: the slot's total at the last fold
 * @count: events counted
 * @missed: enabled time for which it had no counter
 * @paced: the cycles that the tally's pacer counted while it had one
 * @flags: GPMU_VALUE_*
 * @disturbances: times that its counter could not be trusted
 */
struct gpmu_cell {
	struct gpmu_slot *slot;
	u64 start;
	u64 count;
	u64 missed;
	u64 paced;
	u32 flags;
	u32 disturbances;
};

/**
 * struct gpmu_pacer - counts a tally's cycles while its events take turns, to scale them by
 * @slot: the slot that it is on, or NULL
 * @start: that slot's total at the last fold
 * @count: cycles counted
 * @ns: the enabled time for which it has counted
 */
struct gpmu_pacer {
	struct gpmu_slot *slot;
	u64 start;
	u64 count;
	u64 ns;
};

enum gpmu_tally_state {
	GPMU_TALLY_LIVE,
	GPMU_TALLY_UNCHECKED, /* the right to its task is in doubt, so it is never linked */
	GPMU_TALLY_BEFORE_EXEC,
	GPMU_TALLY_DEAD,
};

/**
 * struct gpmu_turn - a tally's place in the rotation; schedule.c has an example
 * @stamp: when all its groups had last had a turn. The tally with the oldest stamp chooses first.
 * @began: the tally's enabled time when the current turn began
 * @cursor: which of its rotating groups chooses first
 * @placed: how many groups from @cursor on, without a gap, have counters
 * @served: how many groups have had a turn since @stamp
 * @rank: the tally's place in the order of choosing, the last time; 0 is first
 * @waits: the tally has had to wait for a turn, so it wants a pacer whenever the CPU is crowded
 * @order: links the CPU's tallies while they choose
 */
struct gpmu_turn {
	u64 stamp;
	u64 began;
	u32 cursor;
	u32 placed;
	u32 served;
	u32 rank;
	bool waits;
	struct list_head order;
};

/**
 * struct gpmu_tally - a set's totals for one CPU or one thread; freed after RCU
 * @node: a thread's is in lookup.c's table
 * @task: that thread, of which it holds no reference; or NULL
 * @set: whose it is
 * @link: in a CPU's list, while its subject is on that CPU. That CPU alone then writes it.
 * @cpu: that CPU, or -1
 * @state: a thread's changes under gpmu_lookup_lock
 * @on: it is linked and live, and its set runs
 * @all_counted: every cell has a counter, and none has a threshold
 * @plain: @all_counted, and there is no pacer either: the short way of folding applies
 * @slots: those of its cells and its pacer
 * @layout: if equal to the CPU's, the tally is plain and its cells' slots are all still right
 * @seq: publishes the totals
 * @since: the time of the last fold
 * @enabled: the time for which it has been on
 * @page: the set's mapped page if that serves this thread, from its first read on
 * @end: the end of @cells
 * @paused: the part of @enabled that fell in a pause
 * @paused_ms: @paused, as a row gives it
 * @pacer: see there
 * @seats: scratch: the slot that each cell is to go to, and then the pacer's
 * @thresholds: one for each event with a trigger
 * @turn: see there
 * @target: the target that it is part of
 * @home: the CPU whose row it is, or -1 for a thread
 * @member: in the target's list; under the set's mutex
 * @born: in the set's list of new threads
 * @died: in the set's list of threads that have ended
 * @rcu: frees it
 * @cells: one for each event
 */
struct gpmu_tally {
	struct hlist_node node;
	struct task_struct *task;
	struct gpmu_set *set;
	struct hlist_node link;
	int cpu;
	enum gpmu_tally_state state;
	bool on;
	bool all_counted;
	bool plain;
	u32 slots;
	u64 layout;
	seqcount_t seq;
	u64 since;
	u64 enabled;
	struct gpmu_page *page;
	struct gpmu_cell *end;

	u64 paused;
	u32 paused_ms;
	struct gpmu_pacer pacer;
	u8 *seats;
	struct gpmu_threshold *thresholds;
	struct gpmu_turn turn;

	struct gpmu_target *target;
	int home;
	struct list_head member;
	struct llist_node born;
	struct llist_node died;
	struct rcu_head rcu;
	struct gpmu_cell cells[];
};

/* Unlike list_for_each_entry(), these two declare their variable. */
#define gpmu_for_each_cell(cell, tally)                                           \
	for (struct gpmu_cell *cell = (tally)->cells, *cell##_end = (tally)->end; \
	     cell != cell##_end; cell++)

#define gpmu_for_each_threshold(threshold, tally)                    \
	for (struct gpmu_threshold *threshold = (tally)->thresholds; \
	     threshold != (struct gpmu_threshold *)(tally)->seats; threshold++)

size_t gpmu_tally_size(const struct gpmu_events *events);
struct gpmu_tally *gpmu_tally_alloc(struct gpmu_target *target, int home, gfp_t gfp);
void gpmu_tally_free(struct gpmu_tally *tally);

/* The rest run in a section of the CPU. These are the ways out of line of the inline ones. */
void gpmu_tally_fold_any(struct gpmu_cpu *cpu, struct gpmu_tally *tally, u64 elapsed);
void gpmu_tally_start_anew(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
void gpmu_tally_turn_on_or_off(struct gpmu_cpu *cpu, struct gpmu_tally *tally, bool on);

void gpmu_tally_seat(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
/* gpmu_tally_enter() and gpmu_tally_leave(), for where speed does not matter. */
void gpmu_tally_link(struct gpmu_cpu *cpu, struct gpmu_tally *tally, enum gpmu_scope scope);
void gpmu_tally_unlink(struct gpmu_cpu *cpu, struct gpmu_tally *tally);

/* Add what has happened since the last fold. The tally's slots must have been sampled. */
static __always_inline void gpmu_tally_fold(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	u64 elapsed = cpu->now - tally->since;

	raw_write_seqcount_begin(&tally->seq);
	tally->since = cpu->now;
	tally->enabled += elapsed;
	if (likely(tally->plain)) {
		struct gpmu_cell *cell = tally->cells, *end = tally->end;

		do {
			u64 total = cell->slot->total;

			cell->count += total - cell->start;
			cell->start = total;
		} while (++cell != end);
	} else {
		gpmu_tally_fold_any(cpu, tally, elapsed);
	}
	raw_write_seqcount_end(&tally->seq);
}

static __always_inline void gpmu_tally_start(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	struct gpmu_cell *cell = tally->cells, *end = tally->end;

	tally->since = cpu->now;
	if (unlikely(tally->layout != cpu->layout || !gpmu_cpu_sample(cpu, tally->slots))) {
		gpmu_tally_start_anew(cpu, tally);
		return;
	}
	do {
		cell->start = cell->slot->total;
	} while (++cell != end);
	tally->on = true;
	if (unlikely(READ_ONCE(tally->set->mapping.page)))
		gpmu_page_publish(cpu, tally);
}

/* The counters go on, for whoever wants the same events next. */
static __always_inline void gpmu_tally_stop(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	gpmu_cpu_sample(cpu, tally->slots);
	gpmu_tally_fold(cpu, tally);
	tally->on = false;
	if (unlikely(!tally->plain))
		gpmu_armed_vacate(&cpu->armed, tally->slots);
	cpu->stale |= cpu->crowded;
}

/* Link a tally whose subject has come to this CPU. Returns whether it is to count. */
static __always_inline bool gpmu_tally_arrive(struct gpmu_cpu *cpu, struct gpmu_tally *tally,
					      enum gpmu_scope scope)
{
	enum gpmu_tally_state state;

	/*
	 * Pairs with gpmu_sync(): whoever changes the state, or starts or stops the set, either is
	 * seen here or sees this CPU and calls it. Likewise with read_open_shortcut().
	 */
	smp_store_mb(tally->cpu, cpu->id);
	state = READ_ONCE(tally->state);
	if (likely(state == GPMU_TALLY_LIVE)) {
		hlist_add_head(&tally->link, &cpu->linked[scope]);
		if (likely(READ_ONCE(tally->set->running)))
			return true;
	} else if (state == GPMU_TALLY_BEFORE_EXEC) {
		hlist_add_head(&tally->link, &cpu->linked[scope]);
	} else {
		WRITE_ONCE(tally->cpu, -1);
		return false;
	}
	if (tally->page)
		gpmu_page_withdraw(tally->page);
	return false;
}

static __always_inline void gpmu_tally_enter(struct gpmu_cpu *cpu, struct gpmu_tally *tally,
					     enum gpmu_scope scope)
{
	if (gpmu_tally_arrive(cpu, tally, scope))
		gpmu_tally_start(cpu, tally);
}

static __always_inline void gpmu_tally_leave(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	if (likely(tally->on))
		gpmu_tally_stop(cpu, tally);
	__hlist_del(&tally->link);
	/* Pairs with gpmu_sync(): a reader that finds no CPU to call finds the totals. */
	smp_store_release(&tally->cpu, -1);
}

/* Bring a linked tally's totals up to date, and act on its state and its set's. */
static __always_inline void gpmu_tally_update(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	bool on = READ_ONCE(tally->state) == GPMU_TALLY_LIVE && READ_ONCE(tally->set->running);

	if (unlikely(!on || !tally->on)) {
		gpmu_tally_turn_on_or_off(cpu, tally, on);
		return;
	}
	gpmu_cpu_sample(cpu, tally->slots);
	gpmu_tally_fold(cpu, tally);
}

#endif /* GPMU_TALLY_H */
