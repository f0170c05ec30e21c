/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_DEMAND_H
#define GPMU_DEMAND_H

#include "set.h"

/**
 * struct gpmu_demand - what the sets want of one CPU
 * @slots: the slots to lease
 * @crowded: the sets' events do not all fit at once
 * @nr_keys: unless @crowded, the number of @keys
 * @keys: unless @crowded, the events that @slots have room for
 */
struct gpmu_demand {
	u32 slots;
	bool crowded;
	u32 nr_keys;
	u64 keys[GPMU_SLOTS];
};

/* Under gpmu_lock, which covers the list of @sets: */
void gpmu_demand_find(struct gpmu_demand *demand, const struct list_head *sets, u32 cpu);
bool gpmu_demand_same(const struct list_head *sets, u32 cpu, u32 other_cpu);
bool gpmu_demand_covers(const struct gpmu_demand *demand, const struct gpmu_set *set);
void gpmu_demand_regroup(struct gpmu_set *set, const struct list_head *sets, u32 cpu);

#endif /* GPMU_DEMAND_H */
