/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_TASK_H
#define GPMU_TASK_H

#include "set.h"

/* Under the set's mutex: */
int gpmu_task_attach(struct gpmu_target *target, struct task_struct *task,
		     struct gpmu_ioc_add *args);
void gpmu_task_detach(struct gpmu_target *target);
void gpmu_task_collect(struct gpmu_set *set);

void gpmu_task_reap_work(struct work_struct *work);
bool gpmu_task_followed(const struct task_struct *task, const struct gpmu_set *set);

/* From the probes, about the current task: */
void gpmu_task_fork(struct task_struct *child, bool thread);
void gpmu_task_exec(bool privileged);
void gpmu_task_exit(void);

#endif /* GPMU_TASK_H */
