// SPDX-License-Identifier: GPL-2.0-only
/* How much each user may hold. */
#include <linux/cred.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "access.h"
#include "refusal.h"

static unsigned int max_sets = 4096;
module_param(max_sets, uint, 0644);
MODULE_PARM_DESC(max_sets, "Counter sets for each user (4096)");

static unsigned int max_tasks = 262144;
module_param(max_tasks, uint, 0644);
MODULE_PARM_DESC(max_tasks, "Threads that each user's sets follow, summed over the sets (262144)");

static unsigned int max_memory_mib = 1024;
module_param(max_memory_mib, uint, 0644);
MODULE_PARM_DESC(max_memory_mib, "Kernel memory for each user's sets, in MiB (1024)");

/* Covers the list of users. A user's last reference goes in an RCU callback. */
static DEFINE_SPINLOCK(access_lock);
static LIST_HEAD(access_users);

static bool access_charge(atomic_long_t *used, long amount, long limit)
{
	if (atomic_long_add_return(amount, used) <= limit)
		return true;
	atomic_long_sub(amount, used);
	return false;
}

int gpmu_user_charge(struct gpmu_user *user, size_t bytes, struct gpmu_ioc_refusal *refusal)
{
	long limit = READ_ONCE(max_memory_mib);

	if (!access_charge(&user->bytes, bytes, limit * SZ_1M))
		return gpmu_refuse_limit(refusal, GPMU_REASON_MAX_MEMORY, limit);
	return 0;
}

void gpmu_user_uncharge(struct gpmu_user *user, size_t bytes)
{
	atomic_long_sub(bytes, &user->bytes);
}

static int access_charge_one(struct gpmu_user *user, atomic_long_t *used, long limit,
			     enum gpmu_reason reason, size_t bytes,
			     struct gpmu_ioc_refusal *refusal)
{
	int err;

	if (!access_charge(used, 1, limit))
		return gpmu_refuse_limit(refusal, reason, limit);
	err = gpmu_user_charge(user, bytes, refusal);
	if (err)
		atomic_long_dec(used);
	return err;
}

int gpmu_user_charge_task(struct gpmu_user *user, size_t bytes, struct gpmu_ioc_refusal *refusal)
{
	return access_charge_one(user, &user->tasks, READ_ONCE(max_tasks), GPMU_REASON_MAX_TASKS,
				 bytes, refusal);
}

void gpmu_user_uncharge_task(struct gpmu_user *user)
{
	atomic_long_dec(&user->tasks);
}

static struct gpmu_user *access_get_caller(void)
{
	struct gpmu_user *user, *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);

	if (!fresh)
		return NULL;
	spin_lock_bh(&access_lock);
	list_for_each_entry(user, &access_users, node) {
		if (uid_eq(user->uid, current_uid()) && refcount_inc_not_zero(&user->refs)) {
			spin_unlock_bh(&access_lock);
			kfree(fresh);
			return user;
		}
	}
	fresh->uid = current_uid();
	refcount_set(&fresh->refs, 1);
	list_add(&fresh->node, &access_users);
	spin_unlock_bh(&access_lock);
	return fresh;
}

void gpmu_user_put(struct gpmu_user *user)
{
	if (!user || !refcount_dec_and_test(&user->refs))
		return;
	spin_lock_bh(&access_lock);
	list_del(&user->node);
	spin_unlock_bh(&access_lock);
	kfree(user);
}

/* Returns a reference to the caller's account. This may sleep. */
struct gpmu_user *gpmu_user_charge_set(size_t bytes, struct gpmu_ioc_refusal *refusal)
{
	struct gpmu_user *user = access_get_caller();
	int err;

	if (!user)
		return ERR_PTR(-ENOMEM);
	err = access_charge_one(user, &user->sets, READ_ONCE(max_sets), GPMU_REASON_MAX_SETS, bytes,
				refusal);
	if (err) {
		gpmu_user_put(user);
		return ERR_PTR(err);
	}
	return user;
}

void gpmu_user_uncharge_set(struct gpmu_user *user, size_t bytes)
{
	atomic_long_dec(&user->sets);
	gpmu_user_uncharge(user, bytes);
}
