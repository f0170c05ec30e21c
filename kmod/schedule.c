// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who gets a CPU's counters, when a tally wants an event that is not on the PMU.
 *
 * Pinned groups choose first: those of privileged sets before the others', and then the oldest
 * set's. If the other groups do not all fit beside them, they take turns, and their tallies count
 * cycles throughout to be scaled by. The tally that has waited longest takes as many groups as fit,
 * from where it left off, and goes to the back once all its groups have had a turn.
 *
 * For example, two counters are left for tally A, with events a1 to a3, and B, with b1 and b2:
 *
 *	turn	order	on the PMU	afterwards
 *	1	A, B	a1 a2		A's cursor moves to a3
 *	2	A, B	a3 a1		A has served all three, so it gets a new stamp
 *	3	B, A	b1 b2		B gets a new stamp
 *	4	A, B	a2 a3		A goes on from its cursor
 *
 * A turn is measured in the tally's own enabled time, so a task that only ever runs briefly still
 * rotates.
 */
#include <linux/list_sort.h>

#include "schedule.h"
#include "tally.h"
#include "upcall.h"

#define SCHEDULE_TURN_NS (4 * NSEC_PER_MSEC)
/* Turns lengthen with this many groups, which bounds the share of a CPU that scheduling takes. */
#define SCHEDULE_GROUPS_PER_TURN 1024

static const struct gpmu_tally *schedule_tally(const struct list_head *node)
{
	return list_entry(node, struct gpmu_tally, turn.order);
}

static int schedule_by_age(void *priv, const struct list_head *a, const struct list_head *b)
{
	return schedule_tally(a)->set->id > schedule_tally(b)->set->id;
}

static int schedule_by_stamp(void *priv, const struct list_head *a, const struct list_head *b)
{
	return schedule_tally(a)->turn.stamp > schedule_tally(b)->turn.stamp;
}

static u32 schedule_nr_rotating(const struct gpmu_tally *tally)
{
	return gpmu_events_nr_rotating(&tally->set->events);
}

static void schedule_end_turn_if_due(const struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	u32 nr = schedule_nr_rotating(tally);
	u64 enabled = tally->enabled + cpu->now - tally->since;
	struct gpmu_turn *turn = &tally->turn;
	u32 step;

	/* Less than a whole turn will do, or the tick's jitter would often make it two. */
	if (!nr || enabled - turn->began < SCHEDULE_TURN_NS * 3 / 4)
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

static bool schedule_group(struct gpmu_plan *plan, struct gpmu_tally *tally, u32 number)
{
	const struct gpmu_events *events = &tally->set->events;
	const struct gpmu_group *group = &events->groups[number];

	return gpmu_plan_add(plan, &events->needs[group->first], group->nr,
			     &tally->seats[group->first]);
}

/* The @nth of the tally's rotating groups, counted from its cursor. */
static bool schedule_rotating_group(struct gpmu_plan *plan, struct gpmu_tally *tally, u32 nth)
{
	return schedule_group(plan, tally,
			      tally->set->events.nr_pinned +
				      (tally->turn.cursor + nth) % schedule_nr_rotating(tally));
}

/* @tallies are in order of age. */
static void schedule_pinned(struct gpmu_plan *plan, struct list_head *tallies)
{
	struct gpmu_tally *tally, *waiting = NULL;
	bool users_pin = false;

	list_for_each_entry(tally, tallies, turn.order) {
		if (!tally->set->privileged) {
			users_pin |= !!tally->set->events.nr_pinned;
			continue;
		}
		for (u32 i = 0; i < tally->set->events.nr_pinned; i++)
			schedule_group(plan, tally, i);
		if (schedule_nr_rotating(tally) &&
		    (!waiting || tally->turn.stamp < waiting->turn.stamp))
			waiting = tally;
	}
	if (!users_pin)
		return;

	/* However much a user pins, a privileged set always gets its turn. */
	if (waiting)
		schedule_rotating_group(plan, waiting, 0);
	list_for_each_entry(tally, tallies, turn.order) {
		for (u32 i = 0; !tally->set->privileged && i < tally->set->events.nr_pinned; i++)
			schedule_group(plan, tally, i);
	}
}

/* Returns false at the first rotating group that does not fit. */
static bool schedule_all(struct gpmu_plan *plan, struct list_head *tallies)
{
	struct gpmu_tally *tally;

	list_for_each_entry(tally, tallies, turn.order) {
		const struct gpmu_events *events = &tally->set->events;

		for (u32 i = events->nr_pinned; i < events->nr_groups; i++) {
			if (!schedule_group(plan, tally, i))
				return false;
		}
		tally->turn.placed = schedule_nr_rotating(tally);
	}
	return true;
}

/* The group whose turn it is comes before the pacers, which might otherwise keep it off for ever. */
static void schedule_pacers(struct gpmu_plan *plan, struct list_head *tallies)
{
	struct gpmu_tally *tally;

	list_for_each_entry(tally, tallies, turn.order) {
		const struct gpmu_events *events = &tally->set->events;

		if (schedule_nr_rotating(tally) && !tally->turn.rank)
			schedule_rotating_group(plan, tally, 0);
		if (tally->turn.waits && plan->usable & GPMU_FIXED_SLOT(GPMU_FIXED_CYCLES))
			gpmu_plan_add(plan, &events->pace, 1, &tally->seats[events->nr]);
	}
}

static void schedule_turn(struct gpmu_plan *plan, struct gpmu_tally *tally)
{
	struct gpmu_turn *turn = &tally->turn;
	u32 nr = schedule_nr_rotating(tally);

	turn->placed = 0;
	for (u32 i = 0; i < nr; i++) {
		if (schedule_rotating_group(plan, tally, i) && turn->placed == i)
			turn->placed++;
	}
	turn->waits |= turn->placed < nr;
}

/* Leaves an entry of the plan in each seat. Returns the time to the next turn, or 0 for none. */
static u64 schedule_plan(struct gpmu_plan *plan, struct list_head *tallies)
{
	u32 nr_groups = 0, rank = 0, pinned;
	struct gpmu_tally *tally;

	list_sort(NULL, tallies, schedule_by_age);
	schedule_pinned(plan, tallies);
	pinned = plan->nr;

	list_sort(NULL, tallies, schedule_by_stamp);
	list_for_each_entry(tally, tallies, turn.order) {
		tally->turn.rank = schedule_nr_rotating(tally) ? rank++ : 0;
		tally->seats[tally->set->events.nr] = GPMU_NONE;
		nr_groups += tally->set->events.nr_groups;
	}
	if (schedule_all(plan, tallies))
		return 0;

	gpmu_plan_truncate(plan, pinned);
	schedule_pacers(plan, tallies);
	list_for_each_entry(tally, tallies, turn.order)
		schedule_turn(plan, tally);
	return plan->usable ? SCHEDULE_TURN_NS * (1 + nr_groups / SCHEDULE_GROUPS_PER_TURN) : 0;
}

/* What the plan has for slot @n, or NULL. */
static const struct gpmu_need *schedule_need(const struct gpmu_plan *plan, u32 n)
{
	return plan->usable & ~plan->free & BIT(n) ? plan->need[plan->entry[n]] : NULL;
}

/* Settle the plan on the slots, and return those whose key has to change. */
static u32 schedule_changes(const struct gpmu_cpu *cpu, struct gpmu_plan *plan)
{
	const struct gpmu_bank *bank = &cpu->bank;
	u32 slots = bank->programmed | cpu->broken | plan->usable, change = 0;
	/* A slot that nobody takes may keep its event, which is likely to be wanted again. */
	u32 may_idle = plan->usable & ~cpu->broken & ~cpu->trim;
	u64 keys[GPMU_SLOTS];

	gpmu_for_each_slot(n, slots)
		keys[n] = bank->slot[n].key;
	gpmu_plan_settle(plan, keys);
	gpmu_for_each_slot(n, slots) {
		const struct gpmu_need *need = schedule_need(plan, n);

		if (need ? need->key != keys[n] : keys[n] && !(may_idle & BIT(n)))
			change |= BIT(n);
	}
	return change;
}

/* Returns the slots whose lease turned out to be on a counter that cannot count their event. */
static u32 schedule_program(struct gpmu_cpu *cpu, const struct gpmu_plan *plan, u32 change)
{
	u32 before = cpu->bank.programmed & ~cpu->broken, lost = 0;

	gpmu_for_each_slot(n, change) {
		if (!gpmu_bank_program(&cpu->bank, n, schedule_need(plan, n)))
			lost |= BIT(n);
	}
	gpmu_bank_commit(&cpu->bank);
	cpu->health.mixed |= !!(change & before & cpu->bank.programmed);
	cpu->probation.slots &= ~change;
	cpu->broken = 0;
	cpu->sampled |= change;
	cpu->rearm |= change & cpu->bank.armed;
	if (change)
		gpmu_cpu_change_layout(cpu);
	if (lost) {
		WRITE_ONCE(cpu->usable, cpu->usable & ~lost);
		cpu->stale = true;
		gpmu_claim_lease_lost();
	}
	return lost;
}

/* Seat every tally that is on. */
void gpmu_schedule(struct gpmu_cpu *cpu)
{
	u32 used = 0, change, lost;
	struct gpmu_tally *tally;
	struct gpmu_plan plan;
	LIST_HEAD(tallies);
	u64 turn_ns;

	gpmu_debt_pay(cpu);
	cpu->stale = false;
	for (u32 scope = 0; scope < GPMU_NR_SCOPES; scope++) {
		hlist_for_each_entry(tally, &cpu->linked[scope], link) {
			if (!tally->on)
				continue;
			schedule_end_turn_if_due(cpu, tally);
			list_add_tail(&tally->turn.order, &tallies);
			used |= tally->slots;
		}
	}
	gpmu_plan_init(&plan, cpu->usable & ~cpu->health.dead);
	turn_ns = schedule_plan(&plan, &tallies);
	change = schedule_changes(cpu, &plan);

	/*
	 * Writing a control would hide what somebody else did to it, so verify first. Nothing slow
	 * comes between the sample and the writes, since no event is counted there.
	 */
	gpmu_cpu_verify(cpu, change);
	gpmu_cpu_sample(cpu, used | (plan.usable & ~plan.free & ~change & ~cpu->bank.armed));
	if (cpu->stale)
		return;
	lost = schedule_program(cpu, &plan, change);

	list_for_each_entry(tally, &tallies, turn.order)
		gpmu_tally_fold(cpu, tally);
	gpmu_armed_vacate(&cpu->armed, U32_MAX);
	cpu->crowded = false;
	cpu->trim = 0;
	list_for_each_entry(tally, &tallies, turn.order) {
		for (u8 *seat = tally->seats; seat <= tally->seats + tally->set->events.nr;
		     seat++) {
			if (*seat != GPMU_NONE)
				*seat = lost & BIT(plan.slot[*seat]) ? GPMU_NONE : plan.slot[*seat];
		}
		gpmu_tally_seat(cpu, tally);
	}
	if (change && !cpu->bank.armed)
		gpmu_armed_rest(&cpu->armed);
	gpmu_cpu_set_tick(cpu, turn_ns);
}
