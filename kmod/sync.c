// SPDX-License-Identifier: GPL-2.0-only
/* Having the CPUs bring a set's tallies up to date, and act on a change of their state. */
#include <linux/nospec.h>

#include "sync.h"

static void sync_update_if_here(struct gpmu_cpu *cpu, struct gpmu_tally *tally)
{
	if (tally && READ_ONCE(tally->cpu) == cpu->id)
		gpmu_tally_update(cpu, tally);
}

/* A set with one target goes straight to its tally, however many other sets are on the CPU. */
static void sync_update(struct gpmu_cpu *cpu, void *arg)
{
	struct gpmu_set *set = arg;
	struct gpmu_tally *tally;
	struct hlist_node *next;
	unsigned long id = 0;

	if (set->targets.only && set->targets.nr == 1) {
		sync_update_if_here(cpu, set->targets.only);
	} else if (set->targets.scope != GPMU_SCOPE_TASK && set->targets.nr == 1) {
		const struct gpmu_target *target =
			xa_find(&set->targets.by_id, &id, ULONG_MAX, XA_PRESENT);

		sync_update_if_here(cpu, target ? target->on_cpu[cpu->id] : NULL);
	} else {
		hlist_for_each_entry_safe(tally, next, &cpu->linked[set->targets.scope], link) {
			if (tally->set == set)
				sync_update_if_here(cpu, tally);
		}
	}
	if (set->targets.scope == GPMU_SCOPE_TASK)
		gpmu_debt_collect(cpu, set);
}

/* Whether the set has stopped, or has no task left. */
static bool sync_finished(const struct gpmu_set *set)
{
	return !set->running ||
	       (set->targets.scope == GPMU_SCOPE_TASK && !READ_ONCE(set->tasks.nr));
}

static void sync_verify_and_update(struct gpmu_cpu *cpu, void *arg)
{
	struct gpmu_set *set = arg;

	gpmu_cpu_verify(cpu, cpu->bank.programmed);
	gpmu_health_check(cpu, sync_finished(set), set->events.any_user_only);
	sync_update(cpu, set);
}

static void sync_add_cpus_of_tasks(struct gpmu_set *set, struct cpumask *cpus)
{
	struct gpmu_target *target;
	struct gpmu_tally *tally;
	unsigned long id;

	/* Pairs with gpmu_tally_enter(), for a change of set->running or of a tally's state. */
	smp_mb();
	gpmu_task_collect(set);
	xa_for_each(&set->targets.by_id, id, target) {
		list_for_each_entry(tally, &target->tallies, member) {
			/* Pairs with gpmu_tally_leave(). */
			int cpu = smp_load_acquire(&tally->cpu);

			if (cpu >= 0)
				__cpumask_set_cpu(cpu, cpus);
		}
	}
	cpumask_or(cpus, cpus, set->debtors);
	/* Pairs with gpmu_debt_pay(). */
	smp_rmb();
}

/*
 * Have every linked tally brought up to date, with at most one call to each CPU. With @verify,
 * every CPU on which the set has counted checks its counters first.
 */
void gpmu_sync(struct gpmu_set *set, bool verify)
{
	const struct cpumask *cpus = set->claim.reach;

	lockdep_assert_held(&set->mutex);
	if (set->targets.scope == GPMU_SCOPE_TASK) {
		if (verify)
			cpumask_copy(set->sync_cpus, set->claim.used);
		else
			cpumask_clear(set->sync_cpus);
		sync_add_cpus_of_tasks(set, set->sync_cpus);
		cpus = set->sync_cpus;
	}
	gpmu_section_call(cpus, verify ? sync_verify_and_update : sync_update, set);
}

static void sync_look_here(struct gpmu_cpu *cpu, void *still)
{
	*(bool *)still = gpmu_health_witness_still(cpu);
}

/* GPMU_IOC_LOOK */
int gpmu_sync_look(const struct gpmu_set *set, unsigned long cpu)
{
	bool still = false;

	if (!sync_finished(set) && cpu != raw_smp_processor_id())
		return -EBUSY;
	if (cpu >= nr_cpu_ids)
		return -ENXIO;
	cpu = array_index_nospec(cpu, nr_cpu_ids);
	if (cpumask_test_cpu(cpu, set->claim.used))
		gpmu_section_call(cpumask_of(cpu), sync_look_here, &still);
	return still;
}
