// SPDX-License-Identifier: GPL-2.0-only
/*
 * Taking the counters and giving them back. gpmu_owner_update() is the one path for both: it makes
 * what we hold match what is wanted, after a set, a pause, hotplug, suspend or reboot changed that.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/reboot.h>
#include <linux/suspend.h>

#include "access.h"
#include "cpu.h"
#include "owner.h"
#include "tier.h"

/* Nobody tells us when perf lets go. */
#define RETRY (HZ / 10)

/**
 * struct holding - our slots of one CPU; under gpmu_lock
 * @leased: those that we have
 * @granted: those that the CPU was told to use
 * @wanted: those that the sets want
 * @err: why we have fewer, or 0
 */
struct holding {
	u32 leased;
	u32 granted;
	u32 wanted;
	int err;
};

static void retry_work(struct work_struct *work);

DEFINE_MUTEX(gpmu_lock);
LIST_HEAD(gpmu_sets);

static DEFINE_PER_CPU(struct holding, holdings);
static DECLARE_DELAYED_WORK(retry, retry_work);
static struct irq_work kick;
static int hotplug_state __ro_after_init;

/* Under gpmu_lock: */
static LIST_HEAD(pauses);
static bool suspended, rebooting;
static bool reserved;
static bool waiting;
static u32 nr_sets;
static u32 nr_keepers; /* those that do not yield */
static u64 last_id;
static struct cpumask changed;

static bool paused(void)
{
	return suspended || rebooting || !list_empty(&pauses);
}

static void use_grant(struct gpmu_cpu *cpu, void *unused)
{
	WRITE_ONCE(cpu->usable, this_cpu_read(holdings.granted));
	cpu->stale = true;
}

/* Lease what @cpu lacks, and return whether it has to be told of a change. */
static bool grow(const struct gpmu_cpu *cpu, bool active)
{
	struct holding *holding = per_cpu_ptr(&holdings, cpu->id);
	u32 usable = READ_ONCE(cpu->usable), lost = holding->granted & ~usable;

	gpmu_pmu_unlease(cpu->id, lost);
	holding->leased &= ~lost;
	holding->wanted = active && cpu->online ? gpmu_room_demand(cpu->id) : 0;
	holding->err =
		gpmu_pmu_lease(cpu->id, holding->wanted & ~holding->leased, &holding->leased);
	holding->granted = holding->leased & holding->wanted;
	waiting |= !!holding->err;
	return holding->granted != usable;
}

void gpmu_owner_update(void)
{
	bool wanted = nr_keepers && !paused();
	u32 cpu;

	lockdep_assert_held(&gpmu_lock);
	if (wanted && !reserved)
		reserved = gpmu_pmu_reserve();
	waiting = wanted && !reserved;

	cpumask_clear(&changed);
	for_each_possible_cpu(cpu) {
		if (grow(per_cpu_ptr(&gpmu_cpus, cpu), wanted && reserved))
			__cpumask_set_cpu(cpu, &changed);
		cond_resched();
	}
	gpmu_cpu_call(&changed, use_grant, NULL);
	for_each_possible_cpu(cpu) {
		struct holding *holding = per_cpu_ptr(&holdings, cpu);

		gpmu_pmu_unlease(cpu, holding->leased & ~holding->granted);
		holding->leased = holding->granted;
	}

	if (!wanted && reserved) {
		gpmu_pmu_unreserve();
		reserved = false;
	}
	if (waiting)
		queue_delayed_work(gpmu_wq, &retry, RETRY);
}

/* Why a lease on @cpu was refused, or 0, and the @slots that we have there. */
int gpmu_owner_shortage(u32 cpu, u32 *slots)
{
	const struct holding *holding = per_cpu_ptr(&holdings, cpu);

	*slots = holding->granted;
	return holding->err;
}

static void retry_work(struct work_struct *work)
{
	mutex_lock(&gpmu_lock);
	gpmu_owner_update();
	mutex_unlock(&gpmu_lock);
}

static void retry_now(struct irq_work *work)
{
	mod_delayed_work(gpmu_wq, &retry, 0);
}

void gpmu_owner_kick(void)
{
	irq_work_queue(&kick);
}

static pid_t pauser(void)
{
	const struct gpmu_pause *pause = list_first_entry_or_null(&pauses, struct gpmu_pause, node);

	return pause ? pid_vnr(pause->pid) : 0;
}

static int reserve(struct gpmu_ioc_refusal *refusal)
{
	if (paused()) {
		refusal->holder = gpmu_privileged() ? pauser() : 0;
		return gpmu_refuse(refusal, GPMU_REASON_PAUSED, -EBUSY);
	}
	reserved = reserved || gpmu_pmu_reserve();
	return reserved ? 0 : gpmu_refuse(refusal, GPMU_REASON_PERF, -EBUSY);
}

static int probe_on(u32 cpu)
{
	u32 slots = 0;
	int err = gpmu_pmu_lease(cpu, gpmu_pmu.slots, &slots) ?: -EBUSY;

	if (slots & GPMU_GENERAL_SLOTS)
		err = gpmu_tier_probe(cpu, slots);
	gpmu_pmu_unlease(cpu, slots);
	return err;
}

/* No set exists before the tier is known, so the probe has the counters to itself. */
static int find_tier(struct gpmu_ioc_refusal *refusal)
{
	int err = reserve(refusal);
	u32 cpu;

	if (err)
		return err;
	err = -EBUSY;
	for_each_online_cpu(cpu) {
		if (err == -EBUSY && per_cpu(gpmu_cpus, cpu).online)
			err = probe_on(cpu);
	}
	gpmu_owner_update();
	if (err && err != -ENOMEM)
		refusal->reason = err == -EBUSY ? GPMU_REASON_PERF : GPMU_REASON_SILENT;
	return err;
}

int gpmu_owner_find_tier(struct gpmu_ioc_refusal *refusal)
{
	int err;

	mutex_lock(&gpmu_lock);
	err = gpmu_tier_known() ? 0 : find_tier(refusal);
	mutex_unlock(&gpmu_lock);
	return err == -EPROTO ? -EIO : err;
}

int gpmu_owner_join(struct gpmu_set *set, struct gpmu_ioc_refusal *refusal)
{
	bool regained;
	int err;

	mutex_lock(&gpmu_lock);
	regained = nr_sets && !reserved;
	err = reserve(refusal);
	if (!err) {
		set->id = ++last_id;
		list_add_tail_rcu(&set->node, &gpmu_sets);
		nr_sets++;
		nr_keepers += !set->yields;
		if (regained || !nr_keepers)
			gpmu_owner_update();
	}
	mutex_unlock(&gpmu_lock);
	return err;
}

static void trim(struct gpmu_cpu *cpu, void *unused)
{
	cpu->trim = true;
	cpu->stale = true;
}

void gpmu_owner_leave(struct gpmu_set *set)
{
	mutex_lock(&gpmu_lock);
	list_del_rcu(&set->node);
	nr_sets--;
	nr_keepers -= !set->yields;
	gpmu_owner_update();
	/* Where other sets keep the counters, none goes on counting for this one. */
	if (nr_keepers)
		gpmu_cpu_call(set->used, trim, NULL);
	mutex_unlock(&gpmu_lock);
}

void gpmu_owner_pause(struct gpmu_pause *pause)
{
	mutex_lock(&gpmu_lock);
	if (!pause->pid) {
		pause->pid = get_pid(task_tgid(current));
		list_add_tail(&pause->node, &pauses);
		gpmu_owner_update();
	}
	mutex_unlock(&gpmu_lock);
}

void gpmu_owner_resume(struct gpmu_pause *pause)
{
	mutex_lock(&gpmu_lock);
	if (pause->pid) {
		list_del(&pause->node);
		put_pid(pause->pid);
		pause->pid = NULL;
		gpmu_owner_update();
	}
	mutex_unlock(&gpmu_lock);
}

/* Fills in all but the size of a zeroed @info. Returns a process that pauses, or 0. */
pid_t gpmu_owner_describe(struct gpmu_ioc_info *info, u32 *sets)
{
	struct gpmu_ioc_refusal ignored;
	pid_t pid;

	mutex_lock(&gpmu_lock);
	if (!gpmu_tier_known())
		find_tier(&ignored);
	gpmu_tier_describe(info);
	if (paused())
		info->state = GPMU_STATE_PAUSED;
	else if (nr_keepers)
		info->state = waiting ? GPMU_STATE_WAITING : GPMU_STATE_ACTIVE;
	*sets = nr_sets;
	pid = pauser();
	mutex_unlock(&gpmu_lock);
	return pid;
}

/* Whatever a CPU's registers held before it went offline, each is written before its next use. */
static int cpu_arrives(unsigned int cpu)
{
	mutex_lock(&gpmu_lock);
	WRITE_ONCE(per_cpu(gpmu_cpus, cpu).online, true);
	if (nr_sets) {
		gpmu_owner_update();
		gpmu_cpu_call(cpumask_of(cpu), gpmu_hooks_relink, NULL);
	}
	mutex_unlock(&gpmu_lock);
	return 0;
}

static int cpu_departs(unsigned int cpu)
{
	mutex_lock(&gpmu_lock);
	WRITE_ONCE(per_cpu(gpmu_cpus, cpu).online, false);
	if (nr_sets) {
		gpmu_cpu_call(cpumask_of(cpu), gpmu_hooks_relink, NULL);
		gpmu_owner_update();
	}
	mutex_unlock(&gpmu_lock);
	return 0;
}

static int set_and_update(bool *flag, bool value)
{
	mutex_lock(&gpmu_lock);
	*flag = value;
	gpmu_owner_update();
	mutex_unlock(&gpmu_lock);
	return NOTIFY_OK;
}

/* Suspend saves no PMU register, and the boot CPU gets no hotplug callback. */
static int pm_event(struct notifier_block *block, unsigned long event, void *unused)
{
	return set_and_update(&suspended, event == PM_SUSPEND_PREPARE ||
						  event == PM_HIBERNATION_PREPARE ||
						  event == PM_RESTORE_PREPARE);
}

/* A kexec would leave the next kernel with counters on, and perhaps armed. */
static int reboot_event(struct notifier_block *block, unsigned long event, void *unused)
{
	return set_and_update(&rebooting, true);
}

static struct notifier_block pm_notifier = { .notifier_call = pm_event };
static struct notifier_block reboot_notifier = { .notifier_call = reboot_event };

int __init gpmu_owner_init(void)
{
	struct gpmu_ioc_refusal ignored;
	int err;

	init_irq_work(&kick, retry_now);
	hotplug_state =
		cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "gpmu:online", cpu_arrives, cpu_departs);
	if (hotplug_state < 0)
		return hotplug_state;
	register_pm_notifier(&pm_notifier);
	register_reboot_notifier(&reboot_notifier);

	mutex_lock(&gpmu_lock);
	err = find_tier(&ignored);
	mutex_unlock(&gpmu_lock);
	if (err == -EPROTO || err == -ENOMEM) {
		gpmu_owner_exit();
		return err == -EPROTO ? -ENODEV : err;
	}
	if (err)
		pr_info("%s; the tier will be found at first use\n",
			err == -EBUSY ? "perf or the NMI watchdog has the counters" :
					"no counter moves");
	return 0;
}

void gpmu_owner_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	unregister_pm_notifier(&pm_notifier);
	cpuhp_remove_state_nocalls(hotplug_state);
	irq_work_sync(&kick);
	cancel_delayed_work_sync(&retry);
}
