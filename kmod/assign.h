/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_ASSIGN_H
#define GPMU_ASSIGN_H

#include <linux/bitops.h>
#include <linux/types.h>

/*
 * A slot stands for one counter that we may lease: the general ones from 0, and the fixed ones at
 * the top. General slot n suits every event that general counter n can count.
 */
#define GPMU_SLOTS 32
#define GPMU_FIRST_FIXED 28
#define GPMU_GENERAL_SLOTS ((1U << GPMU_FIRST_FIXED) - 1)
#define GPMU_FIXED_SLOT(fixed) (1U << (GPMU_FIRST_FIXED + (fixed)))
#define GPMU_NONE 0xff

/* Unlike for_each_set_bit(), this declares @n. */
#define gpmu_for_each_slot(n, mask)                                                         \
	for (unsigned long n, n##_rest = (u32)(mask); n##_rest && (n = __ffs(n##_rest), 1); \
	     n##_rest &= n##_rest - 1)

/* A key is everything that a counter is programmed with. 0 is a counter that is off. */
#define GPMU_KEY_CONFIG 0xffffffffULL
#define GPMU_KEY_USER (1ULL << 32)
#define GPMU_KEY_KERNEL (1ULL << 33)
#define GPMU_KEY_ALERT (1ULL << 34) /* interrupts on overflow, and is never shared */
#define GPMU_KEY_BROKEN (1ULL << 35) /* was disturbed: equal to no event's key */

/* What an event asks for: a key, on one of these slots. */
struct gpmu_need {
	u64 key;
	u32 slots;
};

/**
 * struct gpmu_plan - a matching of needs to slots
 * @free: usable slots that no entry has
 * @usable: slots that the plan may use
 * @nr: number of entries
 * @need: each entry's need, which the caller keeps alive
 * @slot: each entry's slot
 * @entry: each slot's entry, unless it is free
 */
struct gpmu_plan {
	u32 free;
	u32 usable;
	u32 nr;
	const struct gpmu_need *need[GPMU_SLOTS];
	u8 slot[GPMU_SLOTS];
	u8 entry[GPMU_SLOTS];
};

void gpmu_plan_init(struct gpmu_plan *plan, u32 usable);
bool gpmu_plan_add(struct gpmu_plan *plan, const struct gpmu_need *needs, u32 nr, u8 *entries);
void gpmu_plan_truncate(struct gpmu_plan *plan, u32 nr);
void gpmu_plan_settle(struct gpmu_plan *plan, const u64 *keys);

#endif /* GPMU_ASSIGN_H */
