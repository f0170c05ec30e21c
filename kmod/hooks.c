// SPDX-License-Identifier: GPL-2.0-only
/* Linking to a CPU the tallies of what is there: the CPU itself, its task, and that task's cgroups. */
#include <linux/cgroup.h>

#include "cpu.h"

struct hlist_head gpmu_hooks[1 << GPMU_HOOK_BITS];
DEFINE_RAW_SPINLOCK(gpmu_hooks_lock);
atomic_t gpmu_nr_cgroups __read_mostly;

/* Its address is the subject of every target that counts whole CPUs. */
static char everything;

/* For CPUs and cgroups. The CPUs notice at the next gpmu_hooks_relink(). */
void gpmu_hook_target(struct gpmu_target *target)
{
	target->hook.subject = (void *)target->cgroup ?: &everything;
	if (target->cgroup)
		atomic_inc(&gpmu_nr_cgroups);
	raw_spin_lock_irq(&gpmu_hooks_lock);
	hlist_add_head_rcu(&target->hook.node, gpmu_hook_bucket(target->hook.subject));
	raw_spin_unlock_irq(&gpmu_hooks_lock);
}

/* The CPUs notice at the next gpmu_set_sync(). */
void gpmu_unhook_target(struct gpmu_target *target)
{
	struct gpmu_tally *tally;

	if (!target->hook.subject)
		return;
	raw_spin_lock_irq(&gpmu_hooks_lock);
	hlist_del_rcu(&target->hook.node);
	raw_spin_unlock_irq(&gpmu_hooks_lock);
	list_for_each_entry(tally, &target->tallies, member)
		WRITE_ONCE(tally->state, GPMU_TALLY_DEAD);
	if (target->cgroup)
		atomic_dec(&gpmu_nr_cgroups);
}

static void link_targets(struct gpmu_cpu *cpu, const void *subject, enum gpmu_scope scope)
{
	gpmu_for_each_hook(hook, subject) {
		struct gpmu_tally *tally =
			container_of(hook, struct gpmu_target, hook)->on_cpu[cpu->id];

		if (tally && tally->cpu < 0)
			gpmu_tally_enter(cpu, tally, scope);
	}
}

/*
 * Tasks still run on a CPU that has given up its counters to go offline, and that time must show as
 * not running. Its last switch is to the idle task, which has to leave nothing linked.
 */
static struct cgroup *cgroup_here(const struct gpmu_cpu *cpu, struct task_struct *task)
{
	return unlikely(!cpu->online) && is_idle_task(task) ? NULL : task_dfl_cgroup(task);
}

/* The cost goes by the cgroup's depth, however many others are counted. */
static void link_cgroups(struct gpmu_cpu *cpu, struct cgroup *cgroup)
{
	struct gpmu_tally *tally;
	struct hlist_node *next;

	hlist_for_each_entry_safe(tally, next, &cpu->linked[GPMU_SCOPE_CGROUP], link) {
		if (!cgroup || !cgroup_is_descendant(cgroup, tally->target->cgroup))
			gpmu_tally_leave(cpu, tally);
	}
	cpu->cgroup_id = cgroup ? cgroup_id(cgroup) : 0;
	for (; cgroup; cgroup = cgroup_parent(cgroup))
		link_targets(cpu, cgroup, GPMU_SCOPE_CGROUP);
}

void gpmu_hooks_switch_cgroup(struct task_struct *next)
{
	struct gpmu_cpu *cpu = this_cpu_ptr(&gpmu_cpus);
	struct cgroup *cgroup;

	rcu_read_lock();
	cgroup = cgroup_here(cpu, next);
	if (!cgroup || cgroup_id(cgroup) != cpu->cgroup_id) {
		gpmu_cpu_begin(cpu);
		link_cgroups(cpu, cgroup);
		gpmu_cpu_end(cpu);
	}
	rcu_read_unlock();
}

static void unlink_cpu_targets(struct gpmu_cpu *cpu)
{
	struct gpmu_tally *tally;
	struct hlist_node *next;

	hlist_for_each_entry_safe(tally, next, &cpu->linked[GPMU_SCOPE_CPU], link)
		gpmu_tally_leave(cpu, tally);
}

/* Catch up with what no context switch shows: a new target, a move between cgroups, hotplug. */
void gpmu_hooks_relink(struct gpmu_cpu *cpu, void *unused)
{
	rcu_read_lock();
	gpmu_for_each_hook(hook, current) {
		struct gpmu_tally *tally = container_of(hook, struct gpmu_tally, hook);

		if (tally->cpu < 0)
			gpmu_tally_enter(cpu, tally, GPMU_SCOPE_TASK);
	}
	link_cgroups(cpu, cgroup_here(cpu, current));
	if (cpu->online)
		link_targets(cpu, &everything, GPMU_SCOPE_CPU);
	else
		unlink_cpu_targets(cpu);
	rcu_read_unlock();
}
