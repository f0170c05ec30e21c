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

#include "lookup.h"
#include "task.h"
#include "tracepoints.h"

/* Registering and unregistering take milliseconds, which close() and a quick re-run are spared. */
#define PROBE_LINGER (HZ / 2)

static DEFINE_PER_CPU(call_single_data_t, probe_relink_call);

static void probe_switch(void *data, GPMU_SWITCH_PARAMS)
{
	struct gpmu_tally *first = gpmu_lookup_task(next);
	const struct gpmu_cpu *cpu = gpmu_this_cpu();

	if (first || cpu->linked[GPMU_SCOPE_TASK].first || (cpu->debt.target && next->mm))
		gpmu_lookup_switch(first, next);
	else if (atomic_read(&gpmu_nr_cgroups))
		gpmu_lookup_switch_cgroup(next);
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

static void probe_relink_here(void *unused)
{
	gpmu_lookup_switch_cgroup(current);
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
			smp_call_function_single_async(cpu, per_cpu_ptr(&probe_relink_call, cpu));
	}
	rcu_read_unlock();
}

static struct probe_site {
	const char *name;
	void *func;
	struct tracepoint *tracepoint;
} probe_sites[] __ro_after_init = {
	{ "sched_process_exit", probe_exit },	{ "sched_switch", probe_switch },
	{ "sched_process_exec", probe_exec },	{ "task_newtask", probe_newtask },
	{ "cgroup_attach_task", probe_attach },
};

static void probe_drop_if_unused(struct work_struct *work);

static DECLARE_DELAYED_WORK(probe_linger, probe_drop_if_unused);

/* Covers the next two. Registering takes cpus_read_lock, so gpmu_lock cannot serve. */
static DEFINE_MUTEX(probe_lock);
static u32 probe_nr_users;
static u32 probe_nr_registered;

static void probe_drop_if_unused(struct work_struct *work)
{
	mutex_lock(&probe_lock);
	while (!probe_nr_users && probe_nr_registered) {
		const struct probe_site *probe = &probe_sites[--probe_nr_registered];

		tracepoint_probe_unregister(probe->tracepoint, probe->func, NULL);
	}
	mutex_unlock(&probe_lock);
}

int gpmu_tracepoints_get(void)
{
	int err = 0;

	mutex_lock(&probe_lock);
	probe_nr_users++;
	while (!err && probe_nr_registered < ARRAY_SIZE(probe_sites)) {
		const struct probe_site *probe = &probe_sites[probe_nr_registered];

		err = tracepoint_probe_register(probe->tracepoint, probe->func, NULL);
		probe_nr_registered += !err;
	}
	mutex_unlock(&probe_lock);
	if (err)
		gpmu_tracepoints_put();
	return err;
}

void gpmu_tracepoints_put(void)
{
	mutex_lock(&probe_lock);
	if (!--probe_nr_users)
		mod_delayed_work(gpmu_wq, &probe_linger, PROBE_LINGER);
	mutex_unlock(&probe_lock);
}

static void __init probe_match(struct tracepoint *tracepoint, void *unused)
{
	for (u32 i = 0; i < ARRAY_SIZE(probe_sites); i++) {
		if (!strcmp(tracepoint->name, probe_sites[i].name))
			probe_sites[i].tracepoint = tracepoint;
	}
}

int __init gpmu_tracepoints_init(void)
{
	u32 cpu;

	check_trace_callback_type_sched_process_exit(probe_exit);
	check_trace_callback_type_sched_switch(probe_switch);
	check_trace_callback_type_sched_process_exec(probe_exec);
	check_trace_callback_type_task_newtask(probe_newtask);
	check_trace_callback_type_cgroup_attach_task(probe_attach);

	for_each_possible_cpu(cpu)
		per_cpu(probe_relink_call, cpu).func = probe_relink_here;

	for_each_kernel_tracepoint(probe_match, NULL);
	for (u32 i = 0; i < ARRAY_SIZE(probe_sites); i++) {
		if (!probe_sites[i].tracepoint) {
			pr_err("this kernel has no tracepoint %s\n", probe_sites[i].name);
			return -ENOENT;
		}
	}
	return 0;
}

void gpmu_tracepoints_exit(void)
{
	cancel_delayed_work_sync(&probe_linger);
	probe_drop_if_unused(NULL);
	tracepoint_synchronize_unregister();
	/* This call queues behind any that probe_attach() has sent. */
	kick_all_cpus_sync();
}
