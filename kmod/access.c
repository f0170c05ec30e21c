// SPDX-License-Identifier: GPL-2.0-only
/* Which tasks a user may count, and how much each user may hold. */
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/moduleparam.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "access.h"
#include "set.h"

static unsigned int max_sets = 4096;
module_param(max_sets, uint, 0644);
MODULE_PARM_DESC(max_sets, "Counter sets for each user (4096)");

static unsigned int max_tasks = 262144;
module_param(max_tasks, uint, 0644);
MODULE_PARM_DESC(max_tasks, "Threads that each user's sets follow, summed over the sets (262144)");

static unsigned int max_memory_mib = 1024;
module_param(max_memory_mib, uint, 0644);
MODULE_PARM_DESC(max_memory_mib, "Kernel memory for each user's sets, in MiB (1024)");

/* The last reference goes in an RCU callback. */
static DEFINE_SPINLOCK(users_lock);
static LIST_HEAD(users);

/*
 * ptrace_may_access() is not exported, but opening a task's auxv runs it, security modules and all.
 * The caller may control what is mounted on /proc, so the open counts only if it pinned @task's mm.
 */
bool gpmu_may_trace(struct task_struct *task)
{
	char path[sizeof("/proc/-2147483648/auxv")];
	struct mm_struct *mm;
	struct file *file;
	bool allowed;

	if (same_thread_group(task, current))
		return true;
	snprintf(path, sizeof(path), "/proc/%d/auxv", task_pid_vnr(task));
	file = filp_open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY, 0);
	if (IS_ERR(file))
		return false;
	mm = get_task_mm(task);
	allowed = mm && file_inode(file)->i_sb->s_magic == PROC_SUPER_MAGIC &&
		  file->private_data == mm;
	if (mm)
		mmput(mm);
	filp_close(file, NULL);
	return allowed;
}

static bool charge(atomic_long_t *used, long amount, long limit)
{
	if (atomic_long_add_return(amount, used) <= limit)
		return true;
	atomic_long_sub(amount, used);
	return false;
}

int gpmu_user_charge(struct gpmu_user *user, size_t bytes, struct gpmu_ioc_refusal *refusal)
{
	long limit = READ_ONCE(max_memory_mib);

	if (!charge(&user->bytes, bytes, limit * SZ_1M))
		return gpmu_refuse_limit(refusal, GPMU_REASON_MAX_MEMORY, limit);
	return 0;
}

void gpmu_user_uncharge(struct gpmu_user *user, size_t bytes)
{
	atomic_long_sub(bytes, &user->bytes);
}

static int charge_one(struct gpmu_user *user, atomic_long_t *used, long limit,
		      enum gpmu_reason reason, size_t bytes, struct gpmu_ioc_refusal *refusal)
{
	int err;

	if (!charge(used, 1, limit))
		return gpmu_refuse_limit(refusal, reason, limit);
	err = gpmu_user_charge(user, bytes, refusal);
	if (err)
		atomic_long_dec(used);
	return err;
}

int gpmu_user_charge_task(struct gpmu_user *user, size_t bytes, struct gpmu_ioc_refusal *refusal)
{
	return charge_one(user, &user->tasks, READ_ONCE(max_tasks), GPMU_REASON_MAX_TASKS, bytes,
			  refusal);
}

void gpmu_user_uncharge_task(struct gpmu_user *user)
{
	atomic_long_dec(&user->tasks);
}

static struct gpmu_user *get_caller(void)
{
	struct gpmu_user *user, *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);

	if (!fresh)
		return NULL;
	spin_lock_bh(&users_lock);
	list_for_each_entry(user, &users, node) {
		if (uid_eq(user->uid, current_uid()) && refcount_inc_not_zero(&user->refs)) {
			spin_unlock_bh(&users_lock);
			kfree(fresh);
			return user;
		}
	}
	fresh->uid = current_uid();
	refcount_set(&fresh->refs, 1);
	list_add(&fresh->node, &users);
	spin_unlock_bh(&users_lock);
	return fresh;
}

void gpmu_user_put(struct gpmu_user *user)
{
	if (!user || !refcount_dec_and_test(&user->refs))
		return;
	spin_lock_bh(&users_lock);
	list_del(&user->node);
	spin_unlock_bh(&users_lock);
	kfree(user);
}

/* Returns a reference to the caller's account. */
struct gpmu_user *gpmu_user_charge_set(size_t bytes, struct gpmu_ioc_refusal *refusal)
{
	struct gpmu_user *user = get_caller();
	int err;

	if (!user)
		return ERR_PTR(-ENOMEM);
	err = charge_one(user, &user->sets, READ_ONCE(max_sets), GPMU_REASON_MAX_SETS, bytes,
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
