/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_ACCESS_H
#define GPMU_ACCESS_H

#include <linux/capability.h>
#include <linux/gpmu.h>
#include <linux/refcount.h>
#include <linux/sched.h>

#include "rate.h"

/* What one user's sets hold. Each of those sets has a reference to it. */
struct gpmu_user {
	struct list_head node;
	refcount_t refs;
	kuid_t uid;
	atomic_long_t sets;
	atomic_long_t tasks;
	atomic_long_t bytes;
	struct gpmu_rate observed; /* its alerts to the multicast group; under the alert lock */
};

/* Whether the caller may count kernel mode, CPUs and cgroups, and pause. */
static inline bool gpmu_privileged(void)
{
	return perfmon_capable();
}

struct gpmu_user *gpmu_user_charge_set(size_t bytes, struct gpmu_ioc_refusal *refusal);
void gpmu_user_uncharge_set(struct gpmu_user *user, size_t bytes);
void gpmu_user_put(struct gpmu_user *user);
int gpmu_user_charge(struct gpmu_user *user, size_t bytes, struct gpmu_ioc_refusal *refusal);
void gpmu_user_uncharge(struct gpmu_user *user, size_t bytes);
/* A task's bytes outlast it, and go back by gpmu_user_uncharge(). */
int gpmu_user_charge_task(struct gpmu_user *user, size_t bytes, struct gpmu_ioc_refusal *refusal);
void gpmu_user_uncharge_task(struct gpmu_user *user);

#endif /* GPMU_ACCESS_H */
