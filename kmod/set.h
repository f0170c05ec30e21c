/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A set has events and targets. A target has tallies, one for each of its CPUs or threads, and a
 * tally (tally.h) has a cell for each event. docs/architecture.md gives the order of the locks.
 */
#ifndef GPMU_SET_H
#define GPMU_SET_H

#include <linux/cpumask.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "hooks.h"
#include "pmu.h"

enum gpmu_scope {
	GPMU_SCOPE_TASK,
	GPMU_SCOPE_CGROUP,
	GPMU_SCOPE_CPU,
	GPMU_NR_SCOPES,
};

/* Consecutive events that are on the PMU together or not at all. */
struct gpmu_group {
	u16 first;
	u16 nr;
};

/**
 * struct gpmu_event - what a set knows of an event, besides its need
 * @flags: GPMU_VALUE_* that hold in every row
 * @disturbances: those that befell a counter which any of the set's tallies may have used
 * @delivered: crossings that reached the owner; under the alert lock
 * @lost: crossings that did not
 */
struct gpmu_event {
	u32 flags;
	atomic_t disturbances;
	u64 delivered;
	atomic64_t lost;
};

/* A set is freed after RCU. Members without a note are constant once it is created. */
struct gpmu_set {
	u32 nr_events;
	struct gpmu_need *needs;
	struct gpmu_event *events;
	struct gpmu_ioc_event *specs;
	struct gpmu_group *groups; /* the pinned ones first */
	u32 nr_groups;
	u32 nr_pinned;
	u32 nr_watches; /* events with a trigger */
	struct gpmu_need pace; /* cycles, to scale by in turns; without slots if there are none */
	bool oversized; /* it takes turns even when it is alone */
	bool yields; /* GPMU_CREATE_YIELD */
	size_t row_size;
	size_t tally_size;

	/* Serialises the file's ioctls, and covers these. */
	struct mutex mutex;
	bool running; /* the CPUs read it: see gpmu_tally_enter() */
	u64 epoch; /* CLOCK_MONOTONIC at the first start */
	struct gpmu_tally *only; /* if the one target is one thread */
	struct gpmu_ioc_row *row, *sum; /* scratch for reads */
	cpumask_var_t scratch;
	bool probing; /* it holds the tracepoint probes */

	/* Changed under both the mutex and gpmu_lock. */
	struct list_head node; /* in gpmu_sets; RCU */
	struct xarray targets;
	u32 nr_targets;
	enum gpmu_ioc_kind kind; /* of the first target, or 0 */
	enum gpmu_scope scope;
	cpumask_var_t reach; /* CPUs on which it may count */
	cpumask_var_t used; /* and on which it has; they set their own bits */

	/* Tallies of tasks, passed by the probes to whoever holds the mutex next. */
	struct llist_head born;
	struct llist_head died;
	struct work_struct reap;
	u32 nr_tasks; /* under gpmu_hooks_lock, like the next two */
	u32 nr_births;
	u32 nr_deaths;

	struct gpmu_page *page; /* set once, by mmap */
	bool flagged; /* one of its events has a flag or a disturbance */
	bool page_gap; /* something was not counted since the thread's last read */

	struct socket *socket; /* the owner's, for alerts; or NULL */
	u32 portid;
	u64 seq; /* under the alert lock */
	atomic_t dropped; /* alerts that found the ring full, and have no number yet */
	atomic_t raised; /* GPMU_TRIGGER_ABOVE alerts that await their clear */
	struct delayed_work windows;
	bool kernel_addresses;

	u64 id;
	struct gpmu_user *user;
	struct pid *creator;
	struct pid_namespace *pid_ns;
	char comm[TASK_COMM_LEN];
	size_t size; /* charged to the user */
	struct rcu_head rcu;
};

/* A target is freed after RCU. */
struct gpmu_target {
	struct gpmu_hook hook; /* CPUs and cgroups are looked up by it */
	struct gpmu_set *set;
	u32 id;
	u32 follow; /* GPMU_ADD_* */
	bool trusted; /* added with privilege, so it may follow a task that gains some */
	bool closing; /* takes no new task; under gpmu_hooks_lock */
	atomic_t flags; /* GPMU_ROW_* that stay set */
	struct cgroup *cgroup;
	struct list_head tallies; /* under the set's mutex */
	struct gpmu_ioc_row *ended; /* the sum of its reaped tasks; likewise */
	size_t size; /* charged to the user */
	struct rcu_head rcu;
	struct gpmu_tally *on_cpu[]; /* for CPUs and cgroups; constant once hooked */
};

extern struct workqueue_struct *gpmu_wq;

static inline int gpmu_refuse(struct gpmu_ioc_refusal *refusal, enum gpmu_reason reason, int err)
{
	refusal->reason = reason;
	return err;
}

static inline int gpmu_refuse_limit(struct gpmu_ioc_refusal *refusal, enum gpmu_reason reason,
				    u64 limit)
{
	refusal->limit = limit;
	return gpmu_refuse(refusal, reason, reason == GPMU_REASON_MAX_EVENTS ? -E2BIG : -EDQUOT);
}

/* set.c */
struct gpmu_set *gpmu_set_create(struct gpmu_ioc_create *args, struct gpmu_ioc_event *specs);
void gpmu_set_destroy(struct gpmu_set *set);
void gpmu_set_run(struct gpmu_set *set, bool running);
void gpmu_set_sync(struct gpmu_set *set, bool verify);
bool gpmu_set_sync_self(struct gpmu_set *set, bool reading);

/* event.c */
int gpmu_events_check(struct gpmu_set *set, struct gpmu_ioc_refusal *refusal);
int gpmu_events_prepare(struct gpmu_set *set, struct gpmu_ioc_refusal *refusal);
bool gpmu_events_plan_pinned(const struct gpmu_set *set, struct gpmu_plan *plan);
int gpmu_events_misfit(const struct gpmu_set *set, struct gpmu_plan *plan);

/* target.c; under the set's mutex */
int gpmu_target_add(struct gpmu_set *set, struct gpmu_ioc_add *args, const struct cpumask *cpus);
int gpmu_target_remove(struct gpmu_set *set, unsigned long id);
void gpmu_target_remove_all(struct gpmu_set *set);

/* read.c; under the set's mutex */
long gpmu_read(struct gpmu_set *set, void __user *to, u32 room, u32 flags);
void gpmu_row_add_tally(struct gpmu_ioc_row *sum, const struct gpmu_tally *tally);

#endif /* GPMU_SET_H */
