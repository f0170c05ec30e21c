// SPDX-License-Identifier: GPL-2.0-only
/* A workaround: the kernel exports no call that says whether the caller may ptrace a task. */
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "ptrace.h"

/*
 * Opening a task's auxv runs ptrace_may_access(), security modules and all. Any doubt is a refusal.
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
