/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A set has events and targets. A target has tallies, one for each of its CPUs or threads, and a
 * tally has a cell for each event. docs/architecture.md has the glossary and the order of the locks.
 */
#ifndef GPMU_SET_H
#define GPMU_SET_H

#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/workqueue.h>

#include "alert.h"
#include "claim.h"
#include "event.h"
#include "page.h"
#include "read.h"
#include "row.h"
#include "sweep.h"
#include "target.h"
#include "task.h"

/**
 * struct gpmu_set - what one open file counts; freed after RCU. Each part is in its file's header.
 * @events: event.c's
 * @tally_size: the size of each of its tallies; constant
 * @running: changed under @mutex. The CPUs read it: see gpmu_tally_enter().
 * @mutex: serialises the file's ioctls and reads
 * @rows: row.c's
 * @shortcut: read.c's
 * @mapping: page.c's
 * @targets: target.c's
 * @tasks: task.c's
 * @claim: claim.c's
 * @alerts: alert.c's
 * @sweep: sweep.c's
 * @debtors: debt.c's; each CPU changes its own bit
 * @sync_cpus: sync.c's scratch; under @mutex
 * @privileged: its creator was. This member and those after it are constant.
 * @id: its number in netlink messages
 * @user: the creator's account
 * @creator: the creating process
 * @pid_ns: that process's pid namespace
 * @comm: that process's name
 * @size: the bytes that are charged to @user
 * @rcu: frees it
 */
struct gpmu_set {
	struct gpmu_events events;
	size_t tally_size;
	bool running;
	struct mutex mutex;
	struct gpmu_rows rows;
	struct gpmu_shortcut shortcut;
	struct gpmu_mapping mapping;
	struct gpmu_targets targets;
	struct gpmu_tasks tasks;
	struct gpmu_claim claim;
	struct gpmu_alerts alerts;
	struct gpmu_sweep sweep;
	cpumask_var_t debtors;
	cpumask_var_t sync_cpus;

	bool privileged;
	u64 id;
	struct gpmu_user *user;
	struct pid *creator;
	struct pid_namespace *pid_ns;
	char comm[TASK_COMM_LEN];
	size_t size;
	struct rcu_head rcu;
};

extern struct workqueue_struct *gpmu_wq;

struct gpmu_set *gpmu_set_create(struct gpmu_ioc_create *args, struct gpmu_ioc_event *specs);
void gpmu_set_destroy(struct gpmu_set *set);
/* Under the set's mutex. */
void gpmu_set_run(struct gpmu_set *set, bool running);

#endif /* GPMU_SET_H */
