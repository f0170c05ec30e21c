/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_CLAIM_H
#define GPMU_CLAIM_H

#include "set.h"

/* A file's claim that perf may have the counters; under gpmu_lock. */
struct gpmu_pause {
	struct list_head node;
	struct pid *pid; /* NULL while it claims nothing */
};

/* Covers the list of sets and their reach, the reservation, leases, pauses and the tier. */
extern struct mutex gpmu_lock;
extern struct list_head gpmu_sets; /* by id; also read under RCU */

int gpmu_claim_init(void);
void gpmu_claim_exit(void);
int gpmu_claim_find_tier(struct gpmu_ioc_refusal *refusal);
int gpmu_claim_join(struct gpmu_set *set, struct gpmu_ioc_refusal *refusal);
void gpmu_claim_leave(struct gpmu_set *set);
void gpmu_claim_pause(struct gpmu_pause *pause);
void gpmu_claim_resume(struct gpmu_pause *pause);
pid_t gpmu_claim_describe(struct gpmu_ioc_info *info, u32 *nr_sets);
/* In any context but an NMI: a CPU has lost a lease. */
void gpmu_claim_kick(void);

/* Under gpmu_lock: */
void gpmu_claim_update(void);
int gpmu_claim_shortage(u32 cpu, u32 *slots);

/* admit.c; under gpmu_lock */
u32 gpmu_room_demand(u32 cpu);
int gpmu_admit(const struct gpmu_set *set, const struct cpumask *cpus,
		    const struct task_struct *task, struct gpmu_ioc_refusal *refusal);

#endif /* GPMU_CLAIM_H */
