/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What is counted on a given task or cgroup: one hash table, keyed by the subject's address. It is
 * read under RCU, which interrupts being off implies, and changed under gpmu_hooks_lock.
 */
#ifndef GPMU_HOOKS_H
#define GPMU_HOOKS_H

#include <linux/hash.h>
#include <linux/rculist.h>
#include <linux/spinlock.h>

/* So many buckets that a switch finds an empty one even with thousands of tasks followed. */
#define GPMU_HOOK_BITS 15

struct gpmu_cpu;
struct gpmu_target;
struct task_struct;

/* Part of a task's tally, or of a target that is a cgroup or CPUs. */
struct gpmu_hook {
	struct hlist_node node;
	void *subject;
};

extern struct hlist_head gpmu_hooks[1 << GPMU_HOOK_BITS];
extern raw_spinlock_t gpmu_hooks_lock;
extern atomic_t gpmu_nr_cgroups;

static __always_inline struct hlist_head *gpmu_hook_bucket(const void *subject)
{
	return &gpmu_hooks[hash_ptr(subject, GPMU_HOOK_BITS)];
}

static __always_inline struct gpmu_hook *gpmu_hook_from(struct hlist_node *node,
							const void *subject)
{
	for (; node; node = rcu_dereference_raw(hlist_next_rcu(node))) {
		struct gpmu_hook *hook = hlist_entry(node, struct gpmu_hook, node);

		if (hook->subject == subject)
			return hook;
	}
	return NULL;
}

static __always_inline struct gpmu_hook *gpmu_hook_first(const void *subject)
{
	struct hlist_head *bucket = gpmu_hook_bucket(subject);

	return gpmu_hook_from(rcu_dereference_raw(hlist_first_rcu(bucket)), subject);
}

static __always_inline struct gpmu_hook *gpmu_hook_next(struct gpmu_hook *hook, const void *subject)
{
	return gpmu_hook_from(rcu_dereference_raw(hlist_next_rcu(&hook->node)), subject);
}

#define gpmu_for_each_hook(hook, subject)                             \
	for (struct gpmu_hook *hook = gpmu_hook_first(subject); hook; \
	     hook = gpmu_hook_next(hook, subject))

void gpmu_hook_target(struct gpmu_target *target);
void gpmu_unhook_target(struct gpmu_target *target);
void gpmu_hooks_switch_cgroup(struct task_struct *next);
void gpmu_hooks_relink(struct gpmu_cpu *cpu, void *unused);

#endif /* GPMU_HOOKS_H */
