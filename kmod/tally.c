// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tallies coming to a CPU, counting there, and leaving. The counters run free, so all of that is
 * reading them and adding differences. Only schedule.c writes a counter's controls.
 */
#include <linux/slab.h>

#include "access.h"
#include "cpu.h"
#include "watch.h"

size_t gpmu_tally_size(const struct gpmu_set *set)
{
	return sizeof(struct gpmu_tally) + set->nr_events * sizeof(struct gpmu_cell) +
	       set->nr_watches * sizeof(struct gpmu_watch) + (set->nr_events + 1) * sizeof(u8);
}

struct gpmu_tally *gpmu_tally_alloc(struct gpmu_target *target, int home, gfp_t gfp)
{
	struct gpmu_set *set = target->set;
	struct gpmu_tally *tally;

	tally = kzalloc_node(set->tally_size, gfp | __GFP_ACCOUNT | __GFP_NOWARN,
			     home < 0 ? NUMA_NO_NODE : cpu_to_node(home));
	if (!tally)
		return NULL;
	tally->set = set;
	tally->target = target;
	tally->home = home;
	tally->cpu = -1;
	tally->end = tally->cells + set->nr_events;
	tally->watches = (struct gpmu_watch *)tally->end;
	tally->seats = (u8 *)(tally->watches + set->nr_watches);
	tally->turn.waits = set->oversized;
	seqcount_init(&tally->seq);
	gpmu_watch_init_tally(tally);
	return tally;
}

/* Under the set's mutex, for a tally that is charged, in its target, and on no CPU for good. */
void gpmu_tally_free(struct gpmu_tally *tally)
{
	struct gpmu_set *set = tally->set;

	for (u32 i = 0; i < set->nr_watches; i++)
		atomic_sub(!!atomic64_read(&tally->watches[i].raised), &set->raised);
	if (set->only == tally)
		set->only = NULL;
	list_del(&tally->member);
	gpmu_user_uncharge(set->user, set->tally_size);
	kfree_rcu(tally, rcu);
}

static noinline void fold_any(struct gpmu_cpu *cpu, struct gpmu_tally *tally, u64 elapsed)
{
	struct gpmu_pacer *pacer = &tally->pacer;
	u64 pace = 0;

	if (pacer->slot) {
		pace = pacer->slot->total - pacer->start;
		pacer->start += pace;
		pacer->count += pace;
		pacer->ns += elapsed;
	}
	gpmu_for_each_cell(cell, tally) {
		if (cell->slot) {
			cell->count += cell->slot->total - cell->start;
			cell->start = cell->slot->total;
			cell->paced += pace;
		} else {
			cell->missed += elapsed;
		}
	}
	if (tally->set->nr_watches)
		gpmu_watch_check(cpu, tally);
}

/* Add what happened since the last fold. The tally's slots must have been sampled. */
static __always_inline void fold(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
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
		fold_any(cpu, tally, elapsed);
	}
	raw_write_seqcount_end(&tally->seq);
}

void gpmu_tally_fold(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	fold(cpu, tally);
}

/* Put the cells of a tally that is on and folded on the slots in its seats, which are sampled. */
void gpmu_tally_seat(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	struct gpmu_set *set = tally->set;
	const u8 *seat = tally->seats;
	bool all = true;
	u32 slots = 0;

	if (set->nr_watches)
		gpmu_watch_seat(cpu, tally);
	gpmu_for_each_cell(cell, tally) {
		u32 n = *seat++;

		if (n == GPMU_NONE) {
			cell->slot = NULL;
			all = false;
			continue;
		}
		cell->slot = &cpu->bank.slot[n];
		cell->start = cell->slot->total;
		slots |= BIT(n);
	}
	tally->pacer.slot = NULL;
	if (*seat != GPMU_NONE) {
		tally->pacer.slot = &cpu->bank.slot[*seat];
		tally->pacer.start = tally->pacer.slot->total;
		slots |= BIT(*seat);
	}
	tally->slots = slots;
	tally->whole = all && !set->nr_watches;
	tally->plain = tally->whole && !tally->pacer.slot;
	tally->layout = tally->plain ? cpu->layout : 0;
	if (!all)
		cpu->crowded = true;
	if (!cpumask_test_cpu(cpu->id, set->used))
		cpumask_set_cpu(cpu->id, set->used);
	if (tally->page) {
		if (!all)
			WRITE_ONCE(set->page_gap, true);
		gpmu_page_publish(tally);
	}
}

/* Look for every event among the counters as they are programmed now. */
static bool find_seats(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	const struct gpmu_bank *bank = &cpu->bank;
	const struct gpmu_set *set = tally->set;
	u32 open = bank->programmed, slots = 0;

	if (set->nr_watches)
		open &= ~gpmu_watch_slots();
	for (u32 i = 0; i < set->nr_events; i++) {
		u32 found = GPMU_NONE;

		gpmu_for_each_slot(n, open) {
			if (bank->slot[n].key == set->needs[i].key) {
				found = n;
				break;
			}
		}
		if (found == GPMU_NONE)
			return false;
		tally->seats[i] = found;
		slots |= BIT(found);
		open &= ~(bank->armed & BIT(found));
	}
	tally->seats[set->nr_events] = GPMU_NONE;
	return gpmu_cpu_sample(cpu, slots & ~bank->armed);
}

static noinline void start_anew(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	bool found = !cpu->stale && !(cpu->crowded && tally->turn.waits) && find_seats(cpu, tally);

	gpmu_for_each_cell(cell, tally)
		cell->slot = NULL;
	tally->pacer.slot = NULL;
	tally->slots = 0;
	tally->layout = 0;
	tally->whole = false;
	tally->plain = false;
	tally->on = true;
	if (tally->set->nr_watches)
		gpmu_watch_resume(tally);
	if (found)
		gpmu_tally_seat(cpu, tally);
	else
		cpu->stale = true;
}

static __always_inline void start(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	struct gpmu_cell *cell = tally->cells, *end = tally->end;

	tally->since = cpu->now;
	if (unlikely(tally->layout != cpu->layout || !gpmu_cpu_sample(cpu, tally->slots))) {
		start_anew(cpu, tally);
		return;
	}
	do {
		cell->start = cell->slot->total;
	} while (++cell != end);
	tally->on = true;
	if (unlikely(tally->page))
		gpmu_page_publish(tally);
}

/* The counters go on, for whoever wants the same events next. */
static __always_inline void stop(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	gpmu_cpu_sample(cpu, tally->slots);
	fold(cpu, tally);
	tally->on = false;
	if (unlikely(!tally->plain))
		gpmu_watch_vacate(tally->slots);
	cpu->stale |= cpu->crowded;
}

static __always_inline void enter(struct gpmu_cpu *cpu, struct gpmu_tally *tally,
				  enum gpmu_scope scope)
{
	enum gpmu_tally_state state;

	/*
	 * Pairs with gpmu_set_sync(): whoever changes the state, or starts or stops the set, either
	 * is seen here or sees this CPU and calls it.
	 */
	smp_store_mb(tally->cpu, cpu->id);
	state = READ_ONCE(tally->state);
	if (unlikely(state == GPMU_TALLY_DEAD || state == GPMU_TALLY_UNCHECKED)) {
		WRITE_ONCE(tally->cpu, -1);
		return;
	}
	hlist_add_head(&tally->link, &cpu->linked[scope]);
	if (likely(state == GPMU_TALLY_LIVE && READ_ONCE(tally->set->running)))
		start(cpu, tally);
	else if (tally->page)
		gpmu_page_withdraw(tally->page);
}

static __always_inline void leave(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	if (likely(tally->on))
		stop(cpu, tally);
	__hlist_del(&tally->link);
	/* A reader that finds no CPU to call finds the totals. */
	smp_store_release(&tally->cpu, -1);
}

void gpmu_tally_enter(struct gpmu_cpu *cpu, struct gpmu_tally *tally, enum gpmu_scope scope)
{
	enter(cpu, tally, scope);
}

void gpmu_tally_leave(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	leave(cpu, tally);
}

/* A context switch from or to a followed task. @first is the first hook of @next, or NULL. */
void gpmu_tally_switch(struct gpmu_hook *first, const struct task_struct *next)
{
	struct gpmu_cpu *cpu = this_cpu_ptr(&gpmu_cpus);
	struct hlist_head *linked = &cpu->linked[GPMU_SCOPE_TASK];

	gpmu_cpu_begin(cpu);
	while (!hlist_empty(linked))
		leave(cpu, hlist_entry(linked->first, struct gpmu_tally, link));
	for (struct gpmu_hook *hook = first; hook; hook = gpmu_hook_next(hook, next))
		enter(cpu, container_of(hook, struct gpmu_tally, hook), GPMU_SCOPE_TASK);
	gpmu_cpu_end(cpu);
}

static noinline void turn_on_or_off(struct gpmu_cpu *cpu, struct gpmu_tally *tally, bool on)
{
	if (on) {
		start(cpu, tally);
		return;
	}
	if (tally->on)
		stop(cpu, tally);
	if (tally->page)
		gpmu_page_withdraw(tally->page);
	if (READ_ONCE(tally->state) == GPMU_TALLY_DEAD)
		gpmu_tally_leave(cpu, tally);
}

/* Bring a linked tally's totals up to date, and act on its state and its set's. */
__always_inline void gpmu_tally_update(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	bool on = READ_ONCE(tally->state) == GPMU_TALLY_LIVE && READ_ONCE(tally->set->running);

	if (unlikely(!on || !tally->on)) {
		turn_on_or_off(cpu, tally, on);
		return;
	}
	gpmu_cpu_sample(cpu, tally->slots);
	fold(cpu, tally);
}
