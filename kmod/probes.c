// SPDX-License-Identifier: GPL-2.0-only
/* The tracepoint probes, which are registered only while some set counts tasks or cgroups. */
#include <linux/binfmts.h>
#include <linux/cgroup.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>
#include <linux/tracepoint.h>

#include <trace/events/cgroup.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "cpu.h"
#include "probes.h"
#include "task.h"

/* Registering and unregistering take milliseconds, which close() and a quick re-run are spared. */
#define LINGER (HZ / 2)

static DEFINE_PER_CPU(call_single_data_t, relink_call);

static void probe_switch(void *data, GPMU_SWITCH_PARAMS)
{
	struct gpmu_hook *first = gpmu_hook_first(next);

	if (first || this_cpu_read(gpmu_cpus.linked[GPMU_SCOPE_TASK].first))
		gpmu_tally_switch(first, next);
	if (atomic_read(&gpmu_nr_cgroups))
		gpmu_hooks_switch_cgroup(next);
}

/* Unlike sched_process_fork, this also sees io_uring's workers. */
static void probe_newtask(void *data, GPMU_NEWTASK_PARAMS)
{
	gpmu_task_fork(task, clone_flags & CLONE_THREAD);
}

static void probe_exec(void *data, struct task_struct *task, pid_t old_pid,
		       struct linux_binprm *bprm)
{
	gpmu_task_exec(bprm->secureexec || bprm->interp_flags & BINPRM_FLAGS_ENFORCE_NONDUMP);
}

static void probe_exit(void *data, GPMU_EXIT_PARAMS)
{
	gpmu_task_exit();
}

static void relink_here(void *unused)
{
	gpmu_hooks_switch_cgroup(current);
}

/* A task that is moved while it runs has no switch to show it. Interrupts are off here. */
static void probe_attach(void *data, struct cgroup *to, const char *path, struct task_struct *task,
			 bool threadgroup)
{
	struct task_struct *thread;

	if (!atomic_read(&gpmu_nr_cgroups))
		return;
	/* Pairs with the barrier in __schedule(): a switch sees the new cgroup, or we see its CPU. */
	smp_mb();
	rcu_read_lock();
	for_each_thread(task, thread) {
		u32 cpu = task_cpu(thread);

		if ((threadgroup || thread == task) && READ_ONCE(thread->on_cpu))
			smp_call_function_single_async(cpu, per_cpu_ptr(&relink_call, cpu));
	}
	rcu_read_unlock();
}

static struct probe {
	const char *name;
	void *func;
	struct tracepoint *tracepoint;
} probes[] __ro_after_init = {
	{ "sched_process_exit", probe_exit },	{ "sched_switch", probe_switch },
	{ "sched_process_exec", probe_exec },	{ "task_newtask", probe_newtask },
	{ "cgroup_attach_task", probe_attach },
};

static void drop_if_unused(struct work_struct *work);

static DECLARE_DELAYED_WORK(linger, drop_if_unused);

/* Covers the next two. Registering takes cpus_read_lock, so gpmu_lock cannot serve. */
static DEFINE_MUTEX(probes_lock);
static u32 nr_users;
static u32 nr_registered;

static void drop_if_unused(struct work_struct *work)
{
	mutex_lock(&probes_lock);
	while (!nr_users && nr_registered) {
		const struct probe *probe = &probes[--nr_registered];

		tracepoint_probe_unregister(probe->tracepoint, probe->func, NULL);
	}
	mutex_unlock(&probes_lock);
}

int gpmu_probes_get(void)
{
	int err = 0;

	mutex_lock(&probes_lock);
	nr_users++;
	while (!err && nr_registered < ARRAY_SIZE(probes)) {
		const struct probe *probe = &probes[nr_registered];

		err = tracepoint_probe_register(probe->tracepoint, probe->func, NULL);
		nr_registered += !err;
	}
	mutex_unlock(&probes_lock);
	if (err)
		gpmu_probes_put();
	return err;
}

void gpmu_probes_put(void)
{
	mutex_lock(&probes_lock);
	if (!--nr_users)
		mod_delayed_work(gpmu_wq, &linger, LINGER);
	mutex_unlock(&probes_lock);
}

static void __init match_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	for (u32 i = 0; i < ARRAY_SIZE(probes); i++) {
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
	}
}

int __init gpmu_probes_init(void)
{
	u32 cpu;

	check_trace_callback_type_sched_process_exit(probe_exit);
	check_trace_callback_type_sched_switch(probe_switch);
	check_trace_callback_type_sched_process_exec(probe_exec);
	check_trace_callback_type_task_newtask(probe_newtask);
	check_trace_callback_type_cgroup_attach_task(probe_attach);

	for_each_possible_cpu(cpu)
		per_cpu(relink_call, cpu).func = relink_here;

	for_each_kernel_tracepoint(match_tracepoint, NULL);
	for (u32 i = 0; i < ARRAY_SIZE(probes); i++) {
		if (!probes[i].tracepoint) {
			pr_err("this kernel has no tracepoint %s\n", probes[i].name);
			return -ENOENT;
		}
	}
	return 0;
}

void gpmu_probes_exit(void)
{
	cancel_delayed_work_sync(&linger);
	drop_if_unused(NULL);
	tracepoint_synchronize_unregister();
	/* This call queues behind any that probe_attach() has sent. */
	kick_all_cpus_sync();
}
