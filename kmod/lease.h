/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_LEASE_H
#define GPMU_LEASE_H

#include "bank.h"

int gpmu_lease_init(void);
void gpmu_lease_exit(void);

/* Under gpmu_lock, for a CPU that is online and does not use those slots. These may sleep. */
int gpmu_lease_get(struct gpmu_bank *bank, u32 cpu, u32 slots, u32 *leased);
void gpmu_lease_anchor(u32 cpu, bool online);
void gpmu_lease_put(struct gpmu_bank *bank, u32 cpu, u32 slots);
int gpmu_lease_try_driver(struct gpmu_bank *bank, u32 cpu);
/* Whether the driver is known to be ignorant of the counters that this processor's events need. */
bool gpmu_lease_unconstrained(void);

#endif /* GPMU_LEASE_H */
