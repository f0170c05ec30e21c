// SPDX-License-Identifier: GPL-2.0-only
/*
 * Taking counters and giving them back. claim_update() makes what we hold match what is wanted,
 * after a set, a pause, hotplug, suspend or reboot has changed that. Only the probe for the tier,
 * which runs before any set exists, leases counters for itself.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/reboot.h>
#include <linux/suspend.h>

#include "access.h"
#include "claim.h"
#include "demand.h"
#include "lease.h"
#include "lookup.h"
#include "refusal.h"
#include "section.h"
#include "tier.h"
#include "upcall.h"

/* Nobody tells us when perf lets go. Each try disturbs perf's events, so the wait doubles. */
#define CLAIM_RETRY_MIN (HZ / 10)
#define CLAIM_RETRY_MAX (2 * HZ)
/* An update looks at every set. Among more than these, sets that close in a row share one. */
#define CLAIM_FEW_SETS 8

/**
 * struct claim_holding - our slots of one CPU; under gpmu_lock
 * @demand: those that the sets want
 * @leased: those that we have
 * @granted: those that the CPU was told to use
 * @paused: what the CPU was told of a pause
 * @err: why we have fewer than are wanted, or 0
 */
struct claim_holding {
	struct gpmu_demand demand;
	u32 leased;
	u32 granted;
	bool paused;
	int err;
};

static void claim_retry_work(struct work_struct *work);

DEFINE_MUTEX(gpmu_lock);
LIST_HEAD(gpmu_sets);

static struct claim_holding __percpu *claim_holdings __ro_after_init;
static DECLARE_DELAYED_WORK(claim_retry, claim_retry_work);
static struct irq_work claim_lost;
static int claim_hotplug_state __ro_after_init;

/* Under gpmu_lock: */
static LIST_HEAD(claim_pauses);
static bool claim_suspended, claim_rebooting;
static unsigned long claim_retry_delay; /* 0 unless a lease was refused */
static u32 claim_nr_sets;
static u32 claim_nr_closed; /* sets that have closed since the last update */
static u64 claim_last_id;
static struct cpumask claim_cpus; /* scratch */
static struct cpumask claim_untrimmed; /* CPUs on which those sets had counted */

static bool claim_paused(void)
{
	return claim_suspended || claim_rebooting || !list_empty(&claim_pauses);
}

static void claim_verify_here(struct gpmu_cpu *cpu, void *unused)
{
	gpmu_cpu_verify(cpu, cpu->bank.programmed);
}

static void claim_grant_here(struct gpmu_cpu *cpu, void *unused)
{
	const struct claim_holding *holding = this_cpu_ptr(claim_holdings);

	gpmu_section_grant(cpu, holding->granted, holding->paused);
}

/* Also leaves in claim_cpus those that are counting, and whose leases are about to change. */
static void claim_find_demands(void)
{
	const struct gpmu_demand *last = NULL;
	u32 id, last_id = 0;

	cpumask_clear(&claim_cpus);
	for_each_possible_cpu(id) {
		struct claim_holding *holding = per_cpu_ptr(claim_holdings, id);

		if (claim_paused() || !per_cpu_ptr(gpmu_cpus, id)->online) {
			holding->demand = (struct gpmu_demand){};
			continue;
		}
		if (last && gpmu_demand_same(&gpmu_sets, id, last_id))
			holding->demand = *last;
		else
			gpmu_demand_find(&holding->demand, &gpmu_sets, id);
		last = &holding->demand;
		last_id = id;
		if (holding->leased && holding->demand.slots & ~holding->leased)
			__cpumask_set_cpu(id, &claim_cpus);
		cond_resched();
	}
}

/* Lease what @cpu lacks, and return whether it has to be told of a change. */
static bool claim_lease(struct gpmu_cpu *cpu)
{
	struct claim_holding *holding = per_cpu_ptr(claim_holdings, cpu->id);
	u32 usable = READ_ONCE(cpu->usable), lost = holding->granted & ~usable;
	bool was_paused = holding->paused;

	gpmu_lease_put(&cpu->bank, cpu->id, lost);
	holding->leased &= ~lost;
	holding->err = gpmu_lease_get(&cpu->bank, cpu->id, holding->demand.slots & ~holding->leased,
				      &holding->leased);
	holding->granted = holding->leased & holding->demand.slots;
	holding->paused = claim_paused() && cpu->online && claim_nr_sets;
	return holding->granted != usable || lost || holding->paused != was_paused;
}

static void claim_update(void)
{
	bool refused = false;
	u32 id;

	lockdep_assert_held(&gpmu_lock);
	claim_find_demands();
	/* Adding a lease writes controls, which would hide what somebody else did to them. */
	gpmu_section_call(&claim_cpus, claim_verify_here, NULL);

	cpumask_clear(&claim_cpus);
	for_each_possible_cpu(id) {
		if (claim_lease(per_cpu_ptr(gpmu_cpus, id)))
			__cpumask_set_cpu(id, &claim_cpus);
		cond_resched();
	}
	gpmu_section_call(&claim_cpus, claim_grant_here, NULL);

	for_each_possible_cpu(id) {
		struct claim_holding *holding = per_cpu_ptr(claim_holdings, id);

		gpmu_lease_put(&per_cpu_ptr(gpmu_cpus, id)->bank, id,
			       holding->leased & ~holding->granted);
		holding->leased = holding->granted;
		refused |= !!holding->err;
	}

	/* Where other sets keep the counters, none goes on counting for a set that has closed. */
	if (claim_nr_sets)
		gpmu_section_call(&claim_untrimmed, gpmu_section_trim, NULL);
	cpumask_clear(&claim_untrimmed);
	claim_nr_closed = 0;

	claim_retry_delay = refused ? clamp_t(unsigned long, 2 * claim_retry_delay, CLAIM_RETRY_MIN,
					      CLAIM_RETRY_MAX) :
				      0;
	if (refused)
		queue_delayed_work(gpmu_wq, &claim_retry, claim_retry_delay);
}

static void claim_retry_work(struct work_struct *work)
{
	mutex_lock(&gpmu_lock);
	claim_update();
	mutex_unlock(&gpmu_lock);
}

static void claim_retry_soon(struct irq_work *work)
{
	queue_delayed_work(gpmu_wq, &claim_retry, CLAIM_RETRY_MIN);
}

void gpmu_claim_lease_lost(void)
{
	irq_work_queue(&claim_lost);
}

void gpmu_claim_flag_sets(u32 cpu, u64 key)
{
	struct gpmu_set *set;

	rcu_read_lock();
	list_for_each_entry_rcu(set, &gpmu_sets, claim.node) {
		/* A running set of CPUs is on the counter now, and the caller flags that row alone. */
		bool here = key && READ_ONCE(set->targets.scope) == GPMU_SCOPE_CPU &&
			    READ_ONCE(set->running);

		if (cpumask_test_cpu(cpu, set->claim.used) && !here &&
		    gpmu_events_disturb(&set->events, key))
			gpmu_page_note_gap(&set->mapping);
	}
	rcu_read_unlock();
}

/* The set has a new target on @cpus, perhaps its @first. Lease what it needs there. */
void gpmu_claim_grow(struct gpmu_set *set, const struct cpumask *cpus, bool first)
{
	/* Only with thresholds do two targets on one CPU need more than one does. */
	bool known = cpumask_subset(cpus, set->claim.reach) &&
		     (!set->events.nr_thresholds || gpmu_targets_overlap(&set->targets) == 1);
	bool covered = !claim_retry_delay;
	u32 id;

	lockdep_assert_held(&gpmu_lock);
	if (known)
		return;
	cpumask_or(set->claim.reach, set->claim.reach, cpus);
	for_each_cpu_and(id, cpus, cpu_online_mask)
		covered &= gpmu_demand_covers(&per_cpu_ptr(claim_holdings, id)->demand, set);
	if (covered)
		return;
	if (first)
		gpmu_demand_regroup(set, &gpmu_sets, cpumask_first(cpus));
	claim_update();
}

/* The set has lost a target, and can now count only on @reach. */
void gpmu_claim_shrink(struct gpmu_set *set, const struct cpumask *reach)
{
	lockdep_assert_held(&gpmu_lock);
	if (cpumask_equal(reach, set->claim.reach) &&
	    (!set->events.nr_thresholds || set->targets.nr >= GPMU_SLOTS))
		return;
	cpumask_copy(set->claim.reach, reach);
	claim_update();
}

/* Why a lease on @cpu was refused, or 0; and the @slots that we have there. */
int gpmu_claim_shortage(u32 cpu, u32 *slots)
{
	const struct claim_holding *holding = per_cpu_ptr(claim_holdings, cpu);

	lockdep_assert_held(&gpmu_lock);
	*slots = holding->granted;
	return holding->err;
}

static pid_t claim_pauser(void)
{
	const struct gpmu_pause *pause =
		list_first_entry_or_null(&claim_pauses, struct gpmu_pause, node);

	return pause ? pid_vnr(pause->pid) : 0;
}

static int claim_refuse_paused(struct gpmu_ioc_refusal *refusal)
{
	refusal->holder = gpmu_privileged() ? claim_pauser() : 0;
	return gpmu_refuse(refusal, GPMU_REASON_PAUSED, -EBUSY);
}

static void claim_probe_here(struct gpmu_cpu *cpu, void *probe)
{
	gpmu_tier_probe(&cpu->bank, probe);
}

static int claim_probe(struct gpmu_cpu *cpu)
{
	struct gpmu_probe probe = {};
	int err;

	err = gpmu_lease_try_driver(&cpu->bank, cpu->id);
	if (err)
		return err;
	err = gpmu_lease_get(&cpu->bank, cpu->id, gpmu_pmu.slots, &probe.leased);
	if (err != -ENOMEM && probe.leased & GPMU_GENERAL_SLOTS) {
		gpmu_section_call(cpumask_of(cpu->id), claim_probe_here, &probe);
		err = gpmu_tier_adopt(&probe);
	}
	gpmu_lease_put(&cpu->bank, cpu->id, probe.leased);
	return err;
}

/* Returns 0 if the tier is known now. The probe needs a CPU on which perf leaves it a counter. */
static int claim_find_tier(struct gpmu_ioc_refusal *refusal)
{
	int err = -EBUSY;
	u32 id;

	lockdep_assert_held(&gpmu_lock);
	if (gpmu_tier_known())
		return 0;
	if (claim_paused())
		return claim_refuse_paused(refusal);
	for_each_possible_cpu(id) {
		if (err == -EBUSY && per_cpu_ptr(gpmu_cpus, id)->online)
			err = claim_probe(per_cpu_ptr(gpmu_cpus, id));
	}
	if (err && err != -ENOMEM)
		refusal->reason = err == -EBUSY ? GPMU_REASON_PERF : GPMU_REASON_SILENT;
	return err;
}

int gpmu_claim_find_tier(struct gpmu_ioc_refusal *refusal)
{
	int err;

	mutex_lock(&gpmu_lock);
	err = claim_find_tier(refusal);
	mutex_unlock(&gpmu_lock);
	return err == -EPROTO ? -EIO : err;
}

/* Give a new set its id. It claims no counter until it has a target. */
int gpmu_claim_join(struct gpmu_set *set, struct gpmu_ioc_refusal *refusal)
{
	int err = 0;

	mutex_lock(&gpmu_lock);
	if (claim_paused()) {
		err = claim_refuse_paused(refusal);
	} else {
		set->id = ++claim_last_id;
		list_add_tail_rcu(&set->claim.node, &gpmu_sets);
		claim_nr_sets++;
	}
	mutex_unlock(&gpmu_lock);
	return err;
}

void gpmu_claim_leave(struct gpmu_set *set)
{
	mutex_lock(&gpmu_lock);
	list_del_rcu(&set->claim.node);
	claim_nr_sets--;
	cpumask_or(&claim_untrimmed, &claim_untrimmed, set->claim.used);
	if (++claim_nr_closed >= claim_nr_sets || claim_nr_sets <= CLAIM_FEW_SETS)
		claim_update();
	else
		queue_delayed_work(gpmu_wq, &claim_retry, CLAIM_RETRY_MIN);
	mutex_unlock(&gpmu_lock);
}

void gpmu_claim_pause(struct gpmu_pause *pause)
{
	mutex_lock(&gpmu_lock);
	if (!pause->pid) {
		pause->pid = get_pid(task_tgid(current));
		list_add_tail(&pause->node, &claim_pauses);
		claim_update();
	}
	mutex_unlock(&gpmu_lock);
}

void gpmu_claim_resume(struct gpmu_pause *pause)
{
	mutex_lock(&gpmu_lock);
	if (pause->pid) {
		list_del(&pause->node);
		put_pid(pause->pid);
		pause->pid = NULL;
		claim_update();
	}
	mutex_unlock(&gpmu_lock);
}

/* Fills in all but the size of a zeroed @info. */
void gpmu_claim_describe(struct gpmu_ioc_info *info, struct gpmu_claim_status *status)
{
	struct gpmu_ioc_refusal ignored;
	u32 id;

	mutex_lock(&gpmu_lock);
	claim_find_tier(&ignored);
	gpmu_tier_describe(info);
	if (claim_paused())
		info->state = GPMU_STATE_PAUSED;
	else if (claim_nr_sets)
		info->state = claim_retry_delay ? GPMU_STATE_WAITING : GPMU_STATE_ACTIVE;

	*status = (struct gpmu_claim_status){ .nr_sets = claim_nr_sets, .pauser = claim_pauser() };
	for_each_possible_cpu(id) {
		u32 slots = per_cpu_ptr(claim_holdings, id)->leased;

		status->held_general =
			max_t(u32, status->held_general, hweight32(slots & GPMU_GENERAL_SLOTS));
		status->held_fixed |= slots >> GPMU_FIRST_FIXED;
	}
	mutex_unlock(&gpmu_lock);
}

static int claim_cpu_arrives(unsigned int id)
{
	mutex_lock(&gpmu_lock);
	WRITE_ONCE(per_cpu_ptr(gpmu_cpus, id)->online, true);
	gpmu_lease_anchor(id, true);
	if (claim_nr_sets) {
		claim_update();
		gpmu_section_call(cpumask_of(id), gpmu_lookup_relink, NULL);
	}
	mutex_unlock(&gpmu_lock);
	return 0;
}

/* This runs before perf's own callback, so the driver can still take the leases back. */
static int claim_cpu_departs(unsigned int id)
{
	mutex_lock(&gpmu_lock);
	WRITE_ONCE(per_cpu_ptr(gpmu_cpus, id)->online, false);
	gpmu_lease_anchor(id, false);
	if (claim_nr_sets) {
		gpmu_section_call(cpumask_of(id), gpmu_lookup_relink, NULL);
		claim_update();
	}
	mutex_unlock(&gpmu_lock);
	return 0;
}

static int claim_set_and_update(bool *flag, bool value)
{
	mutex_lock(&gpmu_lock);
	*flag = value;
	claim_update();
	mutex_unlock(&gpmu_lock);
	return NOTIFY_OK;
}

/* Suspend saves no PMU register, and the boot CPU gets no hotplug callback. */
static int claim_pm_event(struct notifier_block *block, unsigned long event, void *unused)
{
	return claim_set_and_update(&claim_suspended, event == PM_SUSPEND_PREPARE ||
							      event == PM_HIBERNATION_PREPARE ||
							      event == PM_RESTORE_PREPARE);
}

/* A kexec would leave the next kernel with counters on, and perhaps armed. */
static int claim_reboot_event(struct notifier_block *block, unsigned long event, void *unused)
{
	return claim_set_and_update(&claim_rebooting, true);
}

static struct notifier_block claim_pm_notifier = { .notifier_call = claim_pm_event };
static struct notifier_block claim_reboot_notifier = { .notifier_call = claim_reboot_event };

int gpmu_claim_alloc(struct gpmu_claim *claim)
{
	if (!zalloc_cpumask_var(&claim->reach, GFP_KERNEL_ACCOUNT) ||
	    !zalloc_cpumask_var(&claim->used, GFP_KERNEL_ACCOUNT))
		return -ENOMEM;
	return 0;
}

void gpmu_claim_free(struct gpmu_claim *claim)
{
	free_cpumask_var(claim->used);
	free_cpumask_var(claim->reach);
}

int __init gpmu_claim_init(void)
{
	struct gpmu_ioc_refusal ignored;
	int err;

	claim_holdings = alloc_percpu(struct claim_holding);
	if (!claim_holdings)
		return -ENOMEM;
	init_irq_work(&claim_lost, claim_retry_soon);
	claim_hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "gpmu:online",
						claim_cpu_arrives, claim_cpu_departs);
	if (claim_hotplug_state < 0) {
		free_percpu(claim_holdings);
		return claim_hotplug_state;
	}
	register_pm_notifier(&claim_pm_notifier);
	register_reboot_notifier(&claim_reboot_notifier);

	mutex_lock(&gpmu_lock);
	err = claim_find_tier(&ignored);
	mutex_unlock(&gpmu_lock);
	if (err == -EPROTO || err == -ENOMEM) {
		gpmu_claim_exit();
		return err == -EPROTO ? -ENODEV : err;
	}
	if (err)
		pr_info("%s; the tier will be found at first use\n",
			err == -EBUSY ? "pinned perf events have the counters" :
					"no counter moves");
	return 0;
}

void gpmu_claim_exit(void)
{
	unregister_reboot_notifier(&claim_reboot_notifier);
	unregister_pm_notifier(&claim_pm_notifier);
	cpuhp_remove_state(claim_hotplug_state);
	irq_work_sync(&claim_lost);
	cancel_delayed_work_sync(&claim_retry);
	free_percpu(claim_holdings);
}
