/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_TALLY_H
#define GPMU_TALLY_H

#include <linux/seqlock.h>

#include "set.h"

struct gpmu_cpu;

/**
 * struct gpmu_cell - one event of a tally
 * @slot: the counter that it is on, or NULL; in a tally that is off, where it last was
 * @start: the slot's total at the last fold
 * @count: events counted
 * @missed: enabled time for which it had no counter
 * @paced: the tally's pace while it had one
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
 * struct gpmu_pacer - a tally's cycles, which it counts only while it takes turns
 * @slot: as in a cell
 * @start: likewise
 * @count: cycles counted
 * @ns: enabled time for which they were
 */
struct gpmu_pacer {
	struct gpmu_slot *slot;
	u64 start;
	u64 count;
	u64 ns;
};

enum gpmu_tally_state {
	GPMU_TALLY_LIVE,
	GPMU_TALLY_UNCHECKED, /* the right to its task is in doubt; it is never linked */
	GPMU_TALLY_BEFORE_EXEC,
	GPMU_TALLY_DEAD,
};

/**
 * struct gpmu_turn - a tally's place in the rotation
 * @stamp: when all its groups had last had a turn; the oldest chooses first
 * @began: its enabled time when this turn began
 * @cursor: the rotating group that chooses first
 * @placed: how many from there on, without a gap, have counters
 * @served: groups that have had a turn since @stamp
 * @rank: its place among the CPU's tallies when they last chose
 * @waits: it has had to wait for a turn, so it wants a pacer whenever the CPU is crowded
 * @order: links them while they do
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

/*
 * A set's totals for one CPU or one thread. A tally is linked to a CPU while its subject is there,
 * and is on while it is also live and its set runs. That CPU alone writes it, and publishes the
 * totals by @seq. It is freed after RCU.
 */
struct gpmu_tally {
	struct gpmu_hook hook; /* tasks are looked up by it */
	struct gpmu_set *set;
	struct hlist_node link;
	int cpu; /* that it is linked to, or -1 */
	enum gpmu_tally_state state; /* a task's changes under gpmu_hooks_lock */
	bool on;
	bool whole; /* every cell has a counter, and there is no watch */
	bool plain; /* nor a pacer */
	u32 slots; /* of its cells and pacer */
	u64 layout; /* if equal to the CPU's, it is plain and the cells' slots are all still right */
	seqcount_t seq;
	u64 since; /* time of the last fold */
	u64 enabled;
	struct gpmu_page *page;
	struct gpmu_cell *end; /* of the cells */

	struct gpmu_pacer pacer;
	u8 *seats; /* scratch: where each cell is to go, and then the pacer */
	struct gpmu_watch *watches;
	struct gpmu_turn turn;

	struct gpmu_target *target;
	int home; /* the CPU whose row it is, or -1 for a task */
	struct list_head member; /* of the target */
	struct llist_node born;
	struct llist_node died;
	struct rcu_head rcu;
	struct gpmu_cell cells[];
};

#define gpmu_for_each_cell(cell, tally)                                           \
	for (struct gpmu_cell *cell = (tally)->cells, *cell##_end = (tally)->end; \
	     cell != cell##_end; cell++)

size_t gpmu_tally_size(const struct gpmu_set *set);
struct gpmu_tally *gpmu_tally_alloc(struct gpmu_target *target, int home, gfp_t gfp);
void gpmu_tally_free(struct gpmu_tally *tally);

/* In a section of the CPU: */
void gpmu_tally_enter(struct gpmu_cpu *cpu, struct gpmu_tally *tally, enum gpmu_scope scope);
void gpmu_tally_leave(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
void gpmu_tally_update(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
void gpmu_tally_fold(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
void gpmu_tally_seat(struct gpmu_cpu *cpu, struct gpmu_tally *tally);
void gpmu_tally_switch(struct gpmu_hook *first, const struct task_struct *next);

/* page.c */
int gpmu_page_mmap(struct gpmu_set *set, struct vm_area_struct *vma);
void gpmu_page_publish(struct gpmu_tally *tally);
void gpmu_page_withdraw(struct gpmu_page *page);
void gpmu_page_reopen(struct gpmu_tally *tally);

#endif /* GPMU_TALLY_H */
