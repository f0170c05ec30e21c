/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What is counted on a given task or cgroup. The tables are keyed by the subject's address. They
 * are read under RCU, which interrupts being off implies, and changed under gpmu_lookup_lock.
 */
#ifndef GPMU_LOOKUP_H
#define GPMU_LOOKUP_H

#include <linux/hashtable.h>
#include <linux/spinlock.h>

#include "tally.h"

/* So many buckets that a switch finds an empty one even with thousands of tasks followed. */
#define GPMU_TASK_BITS 15

extern DECLARE_HASHTABLE(gpmu_task_tallies, GPMU_TASK_BITS);
extern raw_spinlock_t gpmu_lookup_lock;
/* Cgroup targets, each from before its tallies can be linked until all have been unlinked. */
extern atomic_t gpmu_nr_cgroups;

#define gpmu_for_each_tally_of(tally, subject)                                               \
	hash_for_each_possible_rcu(gpmu_task_tallies, tally, node, (unsigned long)(subject)) \
		if ((tally)->task != (subject)) {                                            \
		} else

/* The first tally of @task, or NULL. */
static __always_inline struct gpmu_tally *gpmu_lookup_task(const struct task_struct *task)
{
	struct gpmu_tally *tally;

	gpmu_for_each_tally_of(tally, task)
		return tally;
	return NULL;
}

/* For targets that are CPUs or a cgroup: */
void gpmu_lookup_add(struct gpmu_target *target);
void gpmu_lookup_remove(struct gpmu_target *target);
void gpmu_lookup_forget(struct gpmu_target *target);
bool gpmu_lookup_counts_cgroup(const struct gpmu_set *set, struct cgroup *cgroup, bool or_ancestor);

struct gpmu_tally *gpmu_lookup_tally(const struct gpmu_set *set, const struct task_struct *task);

/* With interrupts off, outside a section: */
void gpmu_lookup_switch(struct gpmu_tally *first, struct task_struct *next);
void gpmu_lookup_switch_cgroup(struct task_struct *next);
/* In a section: */
void gpmu_lookup_relink(struct gpmu_cpu *cpu, void *unused);

#endif /* GPMU_LOOKUP_H */
