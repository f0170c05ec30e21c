// SPDX-License-Identifier: GPL-2.0-only
/*
 * Events to counters, as bipartite matching: if an assignment exists, it is found. This file is
 * pure, so that host tests can build it and compare it with brute force.
 */
#include "assign.h"

void gpmu_plan_init(struct gpmu_plan *plan, u32 usable)
{
	plan->free = usable;
	plan->usable = usable;
	plan->nr = 0;
}

static void plan_take(struct gpmu_plan *plan, u32 entry, u32 slot)
{
	plan->slot[entry] = slot;
	plan->entry[slot] = entry;
	plan->free &= ~(1U << slot);
}

/*
 * Find @first a slot by the shortest chain of moves that ends in a free one. Of the free slots it
 * takes a @preferred one, and the highest: fixed counters suit nothing else, and the low general
 * ones are those that constrained events need.
 */
static bool plan_seat(struct gpmu_plan *plan, u32 first, u32 preferred)
{
	u8 queue[GPMU_SLOTS + 1], wanted_by[GPMU_SLOTS];
	u32 unseen = plan->usable, tail = 1;

	queue[0] = first;
	for (u32 head = 0; head < tail; head++) {
		u32 entry = queue[head], slots = plan->need[entry]->slots & unseen;
		u32 free = slots & plan->free;

		if (free) {
			u32 slot = __fls(free & preferred ? free & preferred : free);

			while (entry != first) {
				u32 vacated = plan->slot[entry];

				plan_take(plan, entry, slot);
				slot = vacated;
				entry = wanted_by[vacated];
			}
			plan_take(plan, first, slot);
			return true;
		}
		unseen &= ~slots;
		gpmu_for_each_slot(n, slots) {
			wanted_by[n] = entry;
			queue[tail++] = plan->entry[n];
		}
	}
	return false;
}

static u32 plan_add_one(struct gpmu_plan *plan, const struct gpmu_need *need)
{
	if (!(need->key & GPMU_KEY_ALERT)) {
		for (u32 entry = 0; entry < plan->nr; entry++) {
			if (plan->need[entry]->key == need->key)
				return entry;
		}
	}
	if (!plan->free)
		return GPMU_NONE;
	plan->need[plan->nr] = need;
	return plan_seat(plan, plan->nr, 0) ? plan->nr++ : GPMU_NONE;
}

/* Forget all but the first @nr entries. */
void gpmu_plan_truncate(struct gpmu_plan *plan, u32 nr)
{
	while (plan->nr > nr)
		plan->free |= 1U << plan->slot[--plan->nr];
}

/*
 * Add all of a group or none of it. Needs with equal keys share an entry. Unless @entries is NULL
 * it receives the entry of each need, or GPMU_NONE for all.
 */
bool gpmu_plan_add(struct gpmu_plan *plan, const struct gpmu_need *needs, u32 nr, u8 *entries)
{
	u32 before = plan->nr;

	for (u32 i = 0; i < nr; i++) {
		u32 entry = plan_add_one(plan, &needs[i]);

		if (entry == GPMU_NONE) {
			gpmu_plan_truncate(plan, before);
			for (i = 0; entries && i < nr; i++)
				entries[i] = GPMU_NONE;
			return false;
		}
		if (entries)
			entries[i] = entry;
	}
	return true;
}

/*
 * Seat the entries anew so that few counters have to be written, given the @keys that the slots
 * hold now. Slots that are off go first, since an idle one may be wanted again at the next switch.
 */
void gpmu_plan_settle(struct gpmu_plan *plan, const u64 *keys)
{
	u32 off = 0;

	plan->free = plan->usable;
	gpmu_for_each_slot(n, plan->usable)
		off |= keys[n] ? 0 : 1U << n;

	for (u32 entry = 0; entry < plan->nr; entry++) {
		const struct gpmu_need *need = plan->need[entry];

		plan->slot[entry] = GPMU_NONE;
		gpmu_for_each_slot(n, plan->free & need->slots & ~off) {
			if (keys[n] == need->key) {
				plan_take(plan, entry, n);
				break;
			}
		}
	}
	/* This cannot fail: the same entries were all seated before. */
	for (u32 entry = 0; entry < plan->nr; entry++) {
		if (plan->slot[entry] == GPMU_NONE)
			plan_seat(plan, entry, off);
	}
}
