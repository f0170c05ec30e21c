/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_ADMIT_H
#define GPMU_ADMIT_H

#include "set.h"

/* Under gpmu_lock. */
int gpmu_admit(const struct gpmu_target *target, const struct cpumask *cpus,
	       const struct task_struct *task, struct gpmu_ioc_refusal *refusal);

#endif /* GPMU_ADMIT_H */
