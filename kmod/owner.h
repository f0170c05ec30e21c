/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_OWNER_H
#define GPMU_OWNER_H

#include "set.h"

/* A file's claim that perf may have the counters; under gpmu_lock. */
struct gpmu_pause {
	struct list_head node;
	struct pid *pid; /* NULL while it claims nothing */
};

/* Covers the list of sets and their reach, the reservation, leases, pauses and the tier. */
extern struct mutex gpmu_lock;
extern struct list_head gpmu_sets; /* by id; also read under RCU */

int gpmu_owner_init(void);
void gpmu_owner_exit(void);
int gpmu_owner_find_tier(struct gpmu_ioc_refusal *refusal);
int gpmu_owner_join(struct gpmu_set *set, struct gpmu_ioc_refusal *refusal);
void gpmu_owner_leave(struct gpmu_set *set);
void gpmu_owner_pause(struct gpmu_pause *pause);
void gpmu_owner_resume(struct gpmu_pause *pause);
pid_t gpmu_owner_describe(struct gpmu_ioc_info *info, u32 *nr_sets);
/* In any context but an NMI: a CPU has lost a lease. */
void gpmu_owner_kick(void);

/* Under gpmu_lock: */
void gpmu_owner_update(void);
int gpmu_owner_shortage(u32 cpu, u32 *slots);

/* room.c; under gpmu_lock */
u32 gpmu_room_demand(u32 cpu);
int gpmu_room_check(const struct gpmu_set *set, const struct cpumask *cpus,
		    const struct task_struct *task, struct gpmu_ioc_refusal *refusal);

#endif /* GPMU_OWNER_H */
