/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_CLAIM_H
#define GPMU_CLAIM_H

#include <linux/cpumask.h>
#include <linux/gpmu.h>
#include <linux/mutex.h>

struct gpmu_set;

/**
 * struct gpmu_claim - a set's claim on the counters
 * @node: in gpmu_sets
 * @reach: the CPUs on which it may count; changed under both its mutex and gpmu_lock
 * @used: the CPUs on which it has counted; each sets its own bit
 * @shares_task: it was seen to follow a thread that another set follows; under gpmu_lock
 */
struct gpmu_claim {
	struct list_head node;
	cpumask_var_t reach;
	cpumask_var_t used;
	bool shares_task;
};

/* A file's wish that perf have all the counters; under gpmu_lock. */
struct gpmu_pause {
	struct list_head node;
	struct pid *pid; /* NULL while the file does not pause */
};

/**
 * struct gpmu_claim_status - what netlink's status has beyond struct gpmu_ioc_info
 * @nr_sets: the sets that exist
 * @held_general: the general counters that we hold, on the CPU where we hold most
 * @held_fixed: a mask, by enum gpmu_fixed, of those that we hold on any CPU
 * @pauser: a process that pauses, in the caller's pid namespace; or 0
 */
struct gpmu_claim_status {
	u32 nr_sets;
	u32 held_general;
	u32 held_fixed;
	pid_t pauser;
};

/* Covers the list of sets and their reach, the leases, the pauses and the tier. */
extern struct mutex gpmu_lock;
extern struct list_head gpmu_sets; /* in order of id; also read under RCU */

int gpmu_claim_init(void);
void gpmu_claim_exit(void);
int gpmu_claim_alloc(struct gpmu_claim *claim);
void gpmu_claim_free(struct gpmu_claim *claim);

/* These take gpmu_lock. */
int gpmu_claim_find_tier(struct gpmu_ioc_refusal *refusal);
int gpmu_claim_join(struct gpmu_set *set, struct gpmu_ioc_refusal *refusal);
void gpmu_claim_leave(struct gpmu_set *set);
void gpmu_claim_pause(struct gpmu_pause *pause);
void gpmu_claim_resume(struct gpmu_pause *pause);
void gpmu_claim_describe(struct gpmu_ioc_info *info, struct gpmu_claim_status *status);

/* Under gpmu_lock: */
void gpmu_claim_grow(struct gpmu_set *set, const struct cpumask *cpus, bool first);
void gpmu_claim_shrink(struct gpmu_set *set, const struct cpumask *reach);
int gpmu_claim_shortage(u32 cpu, u32 *slots);

static inline void gpmu_claim_note_use(struct gpmu_claim *claim, u32 cpu)
{
	if (!cpumask_test_cpu(cpu, claim->used))
		cpumask_set_cpu(cpu, claim->used);
}

#endif /* GPMU_CLAIM_H */
