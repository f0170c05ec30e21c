/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_TARGET_H
#define GPMU_TARGET_H

#include <linux/cpumask.h>
#include <linux/gpmu.h>
#include <linux/spinlock.h>
#include <linux/xarray.h>

struct gpmu_set;

/* What a set's tallies follow. */
enum gpmu_scope {
	GPMU_SCOPE_TASK,
	GPMU_SCOPE_CGROUP,
	GPMU_SCOPE_CPU,
	GPMU_NR_SCOPES,
};

/**
 * struct gpmu_target - one thing that a set counts; freed after RCU
 * @node: in lookup.c's table, for CPUs and cgroups
 * @cgroup: the cgroup, or NULL; constant, like the next four
 * @set: whose it is
 * @id: the owner's number for it
 * @follow: GPMU_ADD_*
 * @trusted: it was added with privilege, so it may follow a task that gains some
 * @listed: it has been in lookup.c's table; under the set's mutex
 * @closing: it takes no new task; under gpmu_lookup_lock
 * @flags: GPMU_ROW_* that stay set
 * @tallies: under the set's mutex
 * @unowned: for tasks, what no tally has: the sum of those that were reaped, and of paid debts
 * @lock: covers that row
 * @size: the bytes that are charged to the set's user
 * @rcu: frees it
 * @on_cpu: for CPUs and cgroups, each CPU's tally or NULL; constant once @listed
 */
struct gpmu_target {
	struct hlist_node node;
	struct cgroup *cgroup;
	struct gpmu_set *set;
	u32 id;
	u32 follow;
	bool trusted;
	bool listed;
	bool closing;
	atomic_t flags;
	struct list_head tallies;
	struct gpmu_ioc_row *unowned;
	raw_spinlock_t lock;
	size_t size;
	struct rcu_head rcu;
	struct gpmu_tally *on_cpu[];
};

/**
 * struct gpmu_targets - a set's targets; changed under both its mutex and gpmu_lock
 * @only: if the one target is one thread, its tally; changed under the mutex alone
 * @by_id: the targets
 * @nr: their number
 * @kind: that of the first target, or 0 before there was one
 * @scope: that of all the targets
 * @shallowest: the least depth in the hierarchy that any cgroup among them has had
 * @deepest: the greatest
 * @repeats: the targets that were added although the set counted their cgroup or a CPU already
 * @probing: the set holds the tracepoint probes; under the mutex alone
 */
struct gpmu_targets {
	struct gpmu_tally *only;
	struct xarray by_id;
	u32 nr;
	enum gpmu_ioc_kind kind;
	enum gpmu_scope scope;
	int shallowest;
	int deepest;
	u32 repeats;
	bool probing;
};

void gpmu_targets_init(struct gpmu_targets *targets);

/* Under the set's mutex: */
int gpmu_target_add(struct gpmu_set *set, struct gpmu_ioc_add *args, const struct cpumask *cpus);
int gpmu_target_remove(struct gpmu_set *set, unsigned long id);
void gpmu_target_remove_all(struct gpmu_set *set);

/* At most so many of the targets are on one CPU at once. Each needs counters for its thresholds. */
static inline u32 gpmu_targets_overlap(const struct gpmu_targets *targets)
{
	return min(1 + targets->repeats + (u32)max(targets->deepest - targets->shallowest, 0),
		   targets->nr);
}

#endif /* GPMU_TARGET_H */
