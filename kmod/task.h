/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_TASK_H
#define GPMU_TASK_H

#include <linux/gpmu.h>
#include <linux/llist.h>
#include <linux/workqueue.h>

struct gpmu_set;
struct gpmu_target;

/**
 * struct gpmu_tasks - the threads that a set follows
 * @born: tallies of new threads, passed by the probes to whoever holds the set's mutex next
 * @died: likewise, tallies of threads that have ended
 * @reap: collects both, if no reader does
 * @nr: the threads that are followed now; under gpmu_lookup_lock, like the next two
 * @nr_births: those that ever were
 * @nr_deaths: those that have ended
 */
struct gpmu_tasks {
	struct llist_head born;
	struct llist_head died;
	struct work_struct reap;
	u32 nr;
	u32 nr_births;
	u32 nr_deaths;
};

void gpmu_tasks_init(struct gpmu_tasks *tasks);
void gpmu_tasks_exit(struct gpmu_tasks *tasks);

/* Under the set's mutex: */
int gpmu_task_attach(struct gpmu_target *target, struct task_struct *task,
		     struct gpmu_ioc_add *args);
void gpmu_task_detach(struct gpmu_target *target);
void gpmu_task_collect(struct gpmu_set *set);

/* From the probes, about the current task: */
void gpmu_task_fork(struct task_struct *child, bool thread);
void gpmu_task_exec(bool privileged);
void gpmu_task_exit(void);

#endif /* GPMU_TASK_H */
