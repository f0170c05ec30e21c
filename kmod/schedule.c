// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who gets a CPU's counters, when a tally wants an event that is not on the PMU. Pinned groups
 * choose first, oldest set first. If the rest do not all fit they take turns, and count cycles
 * throughout to be scaled by.
 *
 * Turns are round robin over groups. The tally that has waited longest takes as many groups as fit,
 * from where it left off, and goes to the back once all have had a turn. A turn is measured in the
 * tally's own enabled time, so a task that only ever runs briefly still rotates.
 */
#include <linux/list_sort.h>

#include "cpu.h"
#include "owner.h"
#include "watch.h"

#define TURN_NS (4 * NSEC_PER_MSEC)
/* Turns lengthen with this many groups, which bounds the share of a CPU that scheduling takes. */
#define GROUPS_PER_TURN 1024

static const struct gpmu_tally *ordered(const struct list_head *node)
{
	return list_entry(node, struct gpmu_tally, turn.order);
}

static int by_age(void *priv, const struct list_head *a, const struct list_head *b)
{
	return ordered(a)->set->id > ordered(b)->set->id;
}

static int by_stamp(void *priv, const struct list_head *a, const struct list_head *b)
{
	return ordered(a)->turn.stamp > ordered(b)->turn.stamp;
}

static u32 nr_rotating(const struct gpmu_tally *tally)
{
	return tally->set->nr_groups - tally->set->nr_pinned;
}

static void end_turn_if_due(const struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	u32 nr = nr_rotating(tally);
	u64 enabled = tally->enabled + cpu->now - tally->since;
	struct gpmu_turn *turn = &tally->turn;
	u32 step;

	/* Not a whole turn, or the tick's jitter would often make it two. */
	if (!nr || enabled - turn->began < TURN_NS * 3 / 4)
		return;
	/* A group that does not fit even when it chooses first must not hold up the others. */
	step = turn->placed ?: !turn->rank;
	turn->began = enabled;
	turn->cursor = (turn->cursor + step) % nr;
	turn->served += step;
	if (turn->served >= nr) {
		turn->served = 0;
		turn->stamp = cpu->now + turn->rank;
	}
}

static bool seat_group(struct gpmu_plan *plan, struct gpmu_tally *tally, u32 group)
{
	const struct gpmu_set *set = tally->set;
	u32 first = set->groups[group].first;

	return gpmu_plan_add(plan, &set->needs[first], set->groups[group].nr, &tally->seats[first]);
}

/* Returns false at the first rotating group that does not fit. */
static bool plan_all(struct gpmu_plan *plan, struct list_head *tallies)
{
	struct gpmu_tally *tally;

	list_for_each_entry(tally, tallies, turn.order) {
		for (u32 i = tally->set->nr_pinned; i < tally->set->nr_groups; i++) {
			if (!seat_group(plan, tally, i))
				return false;
		}
		tally->turn.placed = nr_rotating(tally);
	}
	return true;
}

/* The group whose turn it is comes before the pacers, which might otherwise keep it off for ever. */
static void plan_pacers(struct gpmu_plan *plan, struct list_head *tallies)
{
	struct gpmu_tally *tally;

	list_for_each_entry(tally, tallies, turn.order) {
		const struct gpmu_set *set = tally->set;

		if (nr_rotating(tally) && !tally->turn.rank)
			seat_group(plan, tally, set->nr_pinned + tally->turn.cursor);
		if (tally->turn.waits && plan->usable & GPMU_FIXED_SLOT(GPMU_FIXED_CYCLES))
			gpmu_plan_add(plan, &set->pace, 1, &tally->seats[set->nr_events]);
	}
}

static void plan_turn(struct gpmu_plan *plan, struct gpmu_tally *tally)
{
	struct gpmu_turn *turn = &tally->turn;
	u32 nr = nr_rotating(tally);

	turn->placed = 0;
	for (u32 i = 0; i < nr; i++) {
		if (seat_group(plan, tally, tally->set->nr_pinned + (turn->cursor + i) % nr) &&
		    turn->placed == i)
			turn->placed++;
	}
	turn->waits |= turn->placed < nr;
}

/* Leaves an entry of the plan in each seat. Returns the time to the next turn, or 0 for none. */
static u64 make_plan(struct gpmu_plan *plan, struct list_head *tallies)
{
	u32 nr_groups = 0, rank = 0, pinned;
	struct gpmu_tally *tally;

	list_sort(NULL, tallies, by_age);
	list_for_each_entry(tally, tallies, turn.order) {
		for (u32 i = 0; i < tally->set->nr_pinned; i++)
			seat_group(plan, tally, i);
		tally->seats[tally->set->nr_events] = GPMU_NONE;
		nr_groups += tally->set->nr_groups;
	}
	pinned = plan->nr;

	list_sort(NULL, tallies, by_stamp);
	list_for_each_entry(tally, tallies, turn.order)
		tally->turn.rank = nr_rotating(tally) ? rank++ : 0;
	if (plan_all(plan, tallies))
		return 0;

	gpmu_plan_truncate(plan, pinned);
	plan_pacers(plan, tallies);
	list_for_each_entry(tally, tallies, turn.order)
		plan_turn(plan, tally);
	return TURN_NS * (1 + nr_groups / GROUPS_PER_TURN);
}

/* Turn the plan into the @keys that the slots are to have, and return those that change. */
static u32 choose_keys(const struct gpmu_cpu *cpu, struct gpmu_plan *plan, u64 *keys)
{
	const struct gpmu_bank *bank = &cpu->bank;
	u32 slots = bank->programmed | cpu->usable, change = 0;
	u32 idle = cpu->trim ? 0 : cpu->usable & ~cpu->broken;

	gpmu_for_each_slot(n, slots)
		keys[n] = bank->slot[n].key;
	gpmu_plan_settle(plan, keys);
	gpmu_for_each_slot(n, slots) {
		if (cpu->usable & ~plan->free & BIT(n))
			keys[n] = plan->need[plan->entry[n]]->key;
		else if (!(idle & BIT(n)))
			keys[n] = 0;
		if (keys[n] != bank->slot[n].key)
			change |= BIT(n);
	}
	return change;
}

/* Returns the slots whose lease turned out to be lost. */
static u32 program(struct gpmu_cpu *cpu, const u64 *keys, u32 change)
{
	u32 lost = 0;

	gpmu_for_each_slot(n, change) {
		if (!gpmu_bank_program(&cpu->bank, n, keys[n]))
			lost |= BIT(n);
	}
	cpu->broken = 0;
	cpu->sampled |= change;
	cpu->rearm |= change & cpu->bank.armed;
	if (change)
		gpmu_cpu_change_layout(cpu);
	if (lost & cpu->usable) {
		WRITE_ONCE(cpu->usable, cpu->usable & ~lost);
		cpu->stale = true;
		gpmu_owner_kick();
	}
	return lost;
}

/* Seat every tally that is on. Called again for as long as it leaves the CPU stale. */
void gpmu_schedule(struct gpmu_cpu *cpu)
{
	u32 used = 0, change, lost;
	struct gpmu_tally *tally;
	u64 keys[GPMU_SLOTS];
	struct gpmu_plan plan;
	LIST_HEAD(tallies);
	u64 turn_ns;

	cpu->stale = false;
	for (u32 scope = 0; scope < GPMU_NR_SCOPES; scope++) {
		hlist_for_each_entry(tally, &cpu->linked[scope], link) {
			if (!tally->on)
				continue;
			end_turn_if_due(cpu, tally);
			list_add_tail(&tally->turn.order, &tallies);
			used |= tally->slots;
		}
	}
	gpmu_plan_init(&plan, cpu->usable);
	turn_ns = make_plan(&plan, &tallies);
	change = choose_keys(cpu, &plan, keys);

	/*
	 * Writing a control would hide what somebody else did to it, so verify first. Nothing slow
	 * comes between the sample and the writes, since no event is counted there.
	 */
	gpmu_cpu_verify(cpu, change & ~cpu->broken);
	gpmu_cpu_sample(cpu, used | (cpu->usable & ~plan.free & ~change & ~cpu->bank.armed));
	if (cpu->stale)
		return;
	lost = program(cpu, keys, change);

	list_for_each_entry(tally, &tallies, turn.order)
		gpmu_tally_fold(cpu, tally);
	gpmu_watch_vacate(U32_MAX);
	cpu->crowded = false;
	cpu->trim = false;
	list_for_each_entry(tally, &tallies, turn.order) {
		for (u8 *seat = tally->seats; seat <= tally->seats + tally->set->nr_events;
		     seat++) {
			if (*seat != GPMU_NONE)
				*seat = lost & BIT(plan.slot[*seat]) ? GPMU_NONE : plan.slot[*seat];
		}
		gpmu_tally_seat(cpu, tally);
	}
	if (change && !cpu->bank.armed)
		gpmu_watch_rest();
	gpmu_cpu_set_tick(cpu, turn_ns);
}
