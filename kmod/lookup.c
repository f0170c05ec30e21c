// SPDX-License-Identifier: GPL-2.0-only
/* Linking to a CPU the tallies of what is there: the CPU itself, its task, and that task's cgroups. */
#include <linux/cgroup.h>

#include "lookup.h"
#include "section.h"

#define LOOKUP_TARGET_BITS 13

DEFINE_HASHTABLE(gpmu_task_tallies, GPMU_TASK_BITS);
DEFINE_RAW_SPINLOCK(gpmu_lookup_lock);
atomic_t gpmu_nr_cgroups __read_mostly;

/* Targets that count whole CPUs are here too, with no cgroup as their subject. */
static DEFINE_HASHTABLE(lookup_targets, LOOKUP_TARGET_BITS);

#define gpmu_for_each_target_of(target, subject)                                           \
	hash_for_each_possible_rcu(lookup_targets, target, node, (unsigned long)(subject)) \
		if ((target)->cgroup != (subject)) {                                       \
		} else

/* The CPUs notice at their next gpmu_lookup_relink(). */
void gpmu_lookup_add(struct gpmu_target *target)
{
	if (target->cgroup)
		atomic_inc(&gpmu_nr_cgroups);
	target->listed = true;
	raw_spin_lock_irq(&gpmu_lookup_lock);
	hash_add_rcu(lookup_targets, &target->node, (unsigned long)target->cgroup);
	raw_spin_unlock_irq(&gpmu_lookup_lock);
}

/* The CPUs notice at the next gpmu_sync(). */
void gpmu_lookup_remove(struct gpmu_target *target)
{
	struct gpmu_tally *tally;

	raw_spin_lock_irq(&gpmu_lookup_lock);
	hash_del_rcu(&target->node);
	raw_spin_unlock_irq(&gpmu_lookup_lock);
	list_for_each_entry(tally, &target->tallies, member)
		WRITE_ONCE(tally->state, GPMU_TALLY_DEAD);
}

/*
 * The target's tallies are on no CPU any more. Until now the switch probe has had to look at
 * cgroups, since only its last switch unlinks them from a CPU that is going offline.
 */
void gpmu_lookup_forget(struct gpmu_target *target)
{
	if (target->listed && target->cgroup)
		atomic_dec(&gpmu_nr_cgroups);
}

/* Whether @set has a target that is @cgroup itself, or with @or_ancestor one that holds it. */
bool gpmu_lookup_counts_cgroup(const struct gpmu_set *set, struct cgroup *cgroup, bool or_ancestor)
{
	const struct gpmu_target *target;
	bool counts = false;

	rcu_read_lock();
	for (; cgroup; cgroup = or_ancestor ? cgroup_parent(cgroup) : NULL) {
		gpmu_for_each_target_of(target, cgroup)
			counts |= target->set == set;
	}
	rcu_read_unlock();
	return counts;
}

/* The set's tally of @task, or NULL. It lasts for as long as the caller holds the set's mutex. */
struct gpmu_tally *gpmu_lookup_tally(const struct gpmu_set *set, const struct task_struct *task)
{
	struct gpmu_tally *tally, *found = NULL;

	rcu_read_lock();
	gpmu_for_each_tally_of(tally, task) {
		if (tally->set == set)
			found = tally;
	}
	rcu_read_unlock();
	return found;
}

/*
 * Tasks still run on a CPU that has given up its counters to go offline, and that time must show as
 * not running. But tracepoints are silent once it is offline, so the last switch that we see is to
 * one of its own kernel threads. Nothing may be linked for those: no call could unlink it again.
 */
static bool lookup_may_be_last(const struct gpmu_cpu *cpu, const struct task_struct *task)
{
	return unlikely(!cpu->online) && task->flags & PF_KTHREAD && task->nr_cpus_allowed == 1;
}

/* Returns the first of @tally and those after it that is still to be linked. */
static noinline struct gpmu_tally *lookup_meet_debt(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	if (tally && gpmu_debt_pass_on(cpu, tally))
		tally = hlist_entry_safe(rcu_dereference_raw(hlist_next_rcu(&tally->node)),
					 struct gpmu_tally, node);
	gpmu_debt_pay(cpu);
	return tally;
}

/*
 * A context switch from or to a followed task, or to a user's task while the CPU has a debt.
 * @first is the first tally of @next, or NULL. This sees to the cgroups too.
 */
void gpmu_lookup_switch(struct gpmu_tally *first, struct task_struct *next)
{
	struct gpmu_cpu *cpu = gpmu_this_cpu();
	struct gpmu_tally *tally = first && !lookup_may_be_last(cpu, next) ? first : NULL;
	struct hlist_node *node;

	gpmu_section_begin(cpu);
	node = cpu->linked[GPMU_SCOPE_TASK].first;
	if (node && (tally || !next->mm) && !node->next)
		gpmu_debt_incur(cpu, hlist_entry(node, struct gpmu_tally, link), tally);
	while (node) {
		struct gpmu_tally *leaving = hlist_entry(node, struct gpmu_tally, link);

		node = node->next;
		gpmu_tally_leave(cpu, leaving);
	}
	if (cpu->debt.target && (tally || next->mm))
		tally = lookup_meet_debt(cpu, tally);
	hlist_for_each_entry_from_rcu(tally, node) {
		if (tally->task == next)
			gpmu_tally_enter(cpu, tally, GPMU_SCOPE_TASK);
	}
	gpmu_section_end(cpu);
	if (atomic_read(&gpmu_nr_cgroups))
		gpmu_lookup_switch_cgroup(next);
}

static void lookup_link_targets(struct gpmu_cpu *cpu, const struct cgroup *cgroup)
{
	const struct gpmu_target *target;

	gpmu_for_each_target_of(target, cgroup) {
		struct gpmu_tally *tally = target->on_cpu[cpu->id];

		if (tally && tally->cpu < 0)
			gpmu_tally_link(cpu, tally, cgroup ? GPMU_SCOPE_CGROUP : GPMU_SCOPE_CPU);
	}
}

static struct cgroup *lookup_cgroup(const struct gpmu_cpu *cpu, struct task_struct *task)
{
	return lookup_may_be_last(cpu, task) ? NULL : task_dfl_cgroup(task);
}

/* The cost goes by the depth of @cgroup, however many others are counted. */
static void lookup_link_cgroups(struct gpmu_cpu *cpu, struct cgroup *cgroup)
{
	struct gpmu_tally *tally;
	struct hlist_node *next;

	hlist_for_each_entry_safe(tally, next, &cpu->linked[GPMU_SCOPE_CGROUP], link) {
		if (!cgroup || !cgroup_is_descendant(cgroup, tally->target->cgroup))
			gpmu_tally_unlink(cpu, tally);
	}
	cpu->cgroup_id = cgroup ? cgroup_id(cgroup) : 0;
	for (; cgroup; cgroup = cgroup_parent(cgroup))
		lookup_link_targets(cpu, cgroup);
}

void gpmu_lookup_switch_cgroup(struct task_struct *next)
{
	struct gpmu_cpu *cpu = gpmu_this_cpu();
	struct cgroup *cgroup;

	rcu_read_lock();
	cgroup = lookup_cgroup(cpu, next);
	if (!cgroup || cgroup_id(cgroup) != cpu->cgroup_id) {
		gpmu_section_begin(cpu);
		lookup_link_cgroups(cpu, cgroup);
		gpmu_section_end(cpu);
	}
	rcu_read_unlock();
}

/* Catch up with what no context switch shows: a new target, a move between cgroups, hotplug. */
void gpmu_lookup_relink(struct gpmu_cpu *cpu, void *unused)
{
	struct gpmu_tally *tally;
	struct hlist_node *next;

	rcu_read_lock();
	gpmu_for_each_tally_of(tally, current) {
		if (tally->cpu < 0 && !lookup_may_be_last(cpu, current))
			gpmu_tally_link(cpu, tally, GPMU_SCOPE_TASK);
	}
	lookup_link_cgroups(cpu, lookup_cgroup(cpu, current));
	if (cpu->online) {
		lookup_link_targets(cpu, NULL);
	} else {
		hlist_for_each_entry_safe(tally, next, &cpu->linked[GPMU_SCOPE_CPU], link)
			gpmu_tally_unlink(cpu, tally);
	}
	rcu_read_unlock();
}
