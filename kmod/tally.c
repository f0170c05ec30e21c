// SPDX-License-Identifier: GPL-2.0-only
/* A tally's memory, and the ways of counting that tally.h leaves out of line. */
#include <linux/slab.h>

#include "access.h"
#include "tally.h"

size_t gpmu_tally_size(const struct gpmu_events *events)
{
	return sizeof(struct gpmu_tally) + events->nr * sizeof(struct gpmu_cell) +
	       events->nr_thresholds * sizeof(struct gpmu_threshold) +
	       (events->nr + 1) * sizeof(u8);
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
	tally->end = tally->cells + set->events.nr;
	tally->thresholds = (struct gpmu_threshold *)tally->end;
	tally->seats = (u8 *)(tally->thresholds + set->events.nr_thresholds);
	tally->turn.waits = set->events.oversized;
	seqcount_init(&tally->seq);
	gpmu_threshold_init_tally(tally);
	return tally;
}

/* For a tally that is charged to its user, is in its target's list, and is on no CPU for good. */
void gpmu_tally_free(struct gpmu_tally *tally)
{
	struct gpmu_set *set = tally->set;

	lockdep_assert_held(&set->mutex);
	if (set->targets.only == tally)
		set->targets.only = NULL;
	if (set->shortcut.own == tally)
		gpmu_page_outdate(set);
	list_del(&tally->member);
	gpmu_user_uncharge(set->user, set->tally_size);
	kfree_rcu(tally, rcu);
}

/* The fold of a tally that is not plain, inside its sequence count. */
noinline void gpmu_tally_fold_any(struct gpmu_cpu *cpu, struct gpmu_tally *tally, u64 elapsed)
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
	if (unlikely(cpu->paused)) {
		tally->paused += elapsed;
		tally->paused_ms = DIV_ROUND_UP_ULL(tally->paused, NSEC_PER_MSEC);
	}
	if (tally->set->events.nr_thresholds)
		gpmu_threshold_fold(cpu, tally);
}

/* Put the cells of a tally that is on and folded on the slots in its seats, which are sampled. */
void gpmu_tally_seat(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	struct gpmu_set *set = tally->set;
	const u8 *seat = tally->seats;
	bool all = true;
	u32 slots = 0;

	gpmu_threshold_seat(cpu, tally);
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
	tally->all_counted = all && !set->events.nr_thresholds;
	tally->plain = tally->all_counted && !tally->pacer.slot;
	tally->layout = tally->plain ? cpu->layout : 0;
	if (!all)
		cpu->crowded = true;
	gpmu_claim_note_use(&set->claim, cpu->id);
	if (READ_ONCE(set->mapping.page)) {
		if (!all)
			gpmu_page_note_gap(&set->mapping);
		gpmu_page_publish(cpu, tally);
	}
}

/* Look for every event among the slots as they are programmed now. */
static bool tally_find_seats(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	const struct gpmu_events *events = &tally->set->events;
	const struct gpmu_bank *bank = &cpu->bank;
	u32 open = bank->programmed & ~cpu->armed.taken, slots = 0;

	for (u32 i = 0; i < events->nr; i++) {
		u32 found = GPMU_NONE;

		gpmu_for_each_slot(n, open) {
			if (bank->slot[n].key == events->needs[i].key) {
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
	tally->seats[events->nr] = GPMU_NONE;
	return gpmu_cpu_sample(cpu, slots & ~bank->armed);
}

/* Start a tally that does not know where its events are. If any is nowhere, schedule.c decides. */
noinline void gpmu_tally_start_anew(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	bool found = !cpu->stale && !(cpu->crowded && tally->turn.waits) &&
		     tally_find_seats(cpu, tally);

	gpmu_for_each_cell(cell, tally)
		cell->slot = NULL;
	tally->pacer.slot = NULL;
	tally->slots = 0;
	tally->layout = 0;
	tally->all_counted = false;
	tally->plain = false;
	tally->on = true;
	if (tally->set->events.nr_thresholds)
		gpmu_threshold_resume(tally);
	if (found)
		gpmu_tally_seat(cpu, tally);
	else
		cpu->stale = true;
}

noinline void gpmu_tally_link(struct gpmu_cpu *cpu, struct gpmu_tally *tally, enum gpmu_scope scope)
{
	gpmu_tally_enter(cpu, tally, scope);
}

noinline void gpmu_tally_unlink(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	gpmu_tally_leave(cpu, tally);
}

noinline void gpmu_tally_turn_on_or_off(struct gpmu_cpu *cpu, struct gpmu_tally *tally, bool on)
{
	if (on) {
		gpmu_tally_start(cpu, tally);
		return;
	}
	if (tally->on)
		gpmu_tally_stop(cpu, tally);
	if (tally->page)
		gpmu_page_withdraw(tally->page);
	if (READ_ONCE(tally->state) == GPMU_TALLY_DEAD)
		gpmu_tally_unlink(cpu, tally);
}
