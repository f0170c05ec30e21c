/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_PTRACE_H
#define GPMU_PTRACE_H

#include <linux/sched.h>

/* Whether the caller could ptrace @task. This may sleep. */
bool gpmu_may_trace(struct task_struct *task);

#endif /* GPMU_PTRACE_H */
