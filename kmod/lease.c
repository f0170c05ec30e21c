// SPDX-License-Identifier: GPL-2.0-only
/*
 * Getting counters from perf, and giving them back. A lease is a disabled perf event that we add to
 * the PMU's driver ourselves. The driver keeps a counter for it and takes its interrupts. perf's
 * core thinks that the event is off, so it never takes it away, and has the other counters to use.
 */
#include <linux/cred.h>
#include <linux/sched/task.h>
#include <linux/smp.h>

#include "lease.h"

#define LEASE_TRIES 8 /* perf's rotation can take a counter back between a shove and our add */

/* For a cross call: the slots whose leases are still to be added or removed. */
struct lease_call {
	struct gpmu_bank *bank;
	u32 slots;
};

static struct cred *lease_cred __ro_after_init;
static struct pmu *lease_driver __ro_after_init;
static bool lease_no_constraints; /* under gpmu_lock */
static DEFINE_PER_CPU(struct perf_event *, lease_anchors); /* likewise */

/* The event counts in no mode. On Arm config1 is 0, which asks for a 32-bit counter. */
static struct perf_event *lease_create(u32 cpu, u32 config, struct gpmu_slot *slot)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.config = config,
		.sample_period = gpmu_pmu.far,
		.disabled = true,
		.pinned = true,
		.exclude_user = true,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
	const struct cred *caller;
	struct perf_event *lease;

	/* perf checks the caller's right to count a CPU. A lease is ours, whoever needs it. */
	caller = override_creds(lease_cred);
	lease = perf_event_create_kernel_counter(&attr, cpu, NULL, gpmu_bank_overflow, slot);
	revert_creds(caller);
	return lease;
}

/*
 * To create a CPU's first event, perf calls that CPU and stops its PMU. It adds a disabled one to
 * others from afar. So each online CPU has an event that never counts, if one can be had.
 */
void gpmu_lease_anchor(u32 cpu, bool online)
{
	struct perf_event **anchor = per_cpu_ptr(&lease_anchors, cpu);

	if (!IS_ERR_OR_NULL(*anchor))
		perf_event_release_kernel(*anchor);
	*anchor = online ? lease_create(cpu, gpmu_pmu.loop_config, NULL) : NULL;
}

static void lease_release(struct gpmu_bank *bank, u32 slots)
{
	gpmu_for_each_slot(n, slots) {
		perf_event_release_kernel(bank->slot[n].lease);
		bank->slot[n].lease = NULL;
	}
}

static void lease_add_each(struct lease_call *call, u32 slots)
{
	gpmu_for_each_slot(n, call->slots & slots) {
		if (!lease_driver->add(call->bank->slot[n].lease, 0))
			call->slots &= ~BIT(n);
	}
}

/* Only a driver that moves its events about has to stop the PMU while they come and go. */
static void lease_halt(bool halt)
{
	if (gpmu_pmu.constrained)
		(halt ? lease_driver->pmu_disable : lease_driver->pmu_enable)(lease_driver);
}

/* Leases are added stopped. If counters are short, a general slot is the better one to lack. */
static void lease_add(void *info)
{
	lease_halt(true);
	lease_add_each(info, ~GPMU_GENERAL_SLOTS);
	lease_add_each(info, GPMU_GENERAL_SLOTS);
	lease_halt(false);
}

static void lease_remove(void *info)
{
	const struct lease_call *call = info;

	lease_halt(true);
	gpmu_for_each_slot(n, call->slots)
		lease_driver->del(call->bank->slot[n].lease, 0);
	lease_halt(false);
}

/*
 * Only perf's core can take its flexible events off the PMU. It does so for a pinned event, and
 * puts them back at its next rotation or switch. Returns false if pinned events leave no counter.
 */
static bool lease_shove(struct gpmu_bank *bank, u32 slots)
{
	bool free = false;

	gpmu_for_each_slot(n, slots) {
		perf_event_enable(bank->slot[n].lease);
		free |= READ_ONCE(bank->slot[n].lease->state) == PERF_EVENT_STATE_ACTIVE;
	}
	gpmu_for_each_slot(n, slots)
		perf_event_disable(bank->slot[n].lease);
	return free;
}

/*
 * A driver that knows no constraints hands out the counters in the order of its list. A new pinned
 * event makes the core add all its events again, which leaves ours first, on the low counters.
 */
static void lease_go_first(struct gpmu_bank *bank, u32 cpu)
{
	struct perf_event *event =
		lease_create(cpu, gpmu_pmu.fixed_config[GPMU_FIXED_CYCLES], &bank->slot[0]);

	if (IS_ERR(event))
		return;
	perf_event_enable(event);
	perf_event_release_kernel(event);
}

/* Adds those of @slots that it gets to *@leased, and returns -EBUSY or -ENOMEM for the rest. */
int gpmu_lease_get(struct gpmu_bank *bank, u32 cpu, u32 slots, u32 *leased)
{
	struct lease_call call = { bank };
	int err = -EBUSY;
	u32 made;

	gpmu_for_each_slot(n, slots) {
		struct perf_event *lease = lease_create(cpu, gpmu_pmu_stand_in(n), &bank->slot[n]);

		if (IS_ERR(lease)) {
			err = PTR_ERR(lease) == -ENOMEM ? -ENOMEM : err;
			continue;
		}
		bank->slot[n].lease = lease;
		call.slots |= BIT(n);
	}
	made = call.slots;
	for (u32 i = 0; call.slots && i < LEASE_TRIES && (!i || lease_shove(bank, call.slots)); i++)
		smp_call_function_single(cpu, lease_add, &call, true);
	lease_release(bank, call.slots);
	made &= ~call.slots;

	if (lease_no_constraints && made & GPMU_GENERAL_SLOTS)
		lease_go_first(bank, cpu);
	*leased |= made;
	return made == slots ? 0 : err;
}

void gpmu_lease_put(struct gpmu_bank *bank, u32 cpu, u32 slots)
{
	struct lease_call call = { bank, slots };

	/* Releasing a lease that the driver still has would leave it a freed event. */
	if (slots && !WARN_ON(smp_call_function_single(cpu, lease_remove, &call, true)))
		lease_release(bank, slots);
}

/*
 * Find out whether the driver knows this processor's constraints. If it does, it gives counter 0 to
 * slot 0 even though another lease came first.
 */
int gpmu_lease_try_driver(struct gpmu_bank *bank, u32 cpu)
{
	u32 last = BIT(__fls(gpmu_pmu.slots & GPMU_GENERAL_SLOTS)), leased = 0;
	int err;

	if (!gpmu_pmu.constrained || last == BIT(0))
		return 0;
	lease_no_constraints = false;
	err = gpmu_lease_get(bank, cpu, last, &leased);
	if (err)
		return err;
	err = gpmu_lease_get(bank, cpu, BIT(0), &leased);
	lease_no_constraints = !err && gpmu_pmu_counter(bank->slot[0].lease) != BIT(0);
	gpmu_lease_put(bank, cpu, leased);
	/* A refusal most likely means that it does know, and that a pinned event has counter 0. */
	return err == -EBUSY ? 0 : err;
}

bool gpmu_lease_unconstrained(void)
{
	return lease_no_constraints;
}

static int __init lease_find_driver(void)
{
	struct perf_event *event =
		lease_create(cpumask_first(cpu_online_mask), gpmu_pmu.loop_config, NULL);
	struct pmu *driver;

	if (PTR_ERR(event) == -ENOMEM)
		return -ENOMEM;
	if (IS_ERR(event)) {
		pr_err("the kernel's perf driver does not offer this PMU (error %ld)\n",
		       PTR_ERR(event));
		return -ENODEV;
	}
	driver = event->pmu;
	perf_event_release_kernel(event);
	if (!driver->add || !driver->del || !driver->start || !driver->stop || !driver->read ||
	    !driver->pmu_disable || !driver->pmu_enable) {
		pr_err("the kernel's perf driver cannot lend its counters\n");
		return -ENODEV;
	}
	lease_driver = driver;
	gpmu_pmu_init_slots();
	return 0;
}

int __init gpmu_lease_init(void)
{
	int err;

	lease_cred = prepare_kernel_cred(&init_task);
	if (!lease_cred)
		return -ENOMEM;
	err = lease_find_driver();
	if (err)
		put_cred(lease_cred);
	return err;
}

void gpmu_lease_exit(void)
{
	put_cred(lease_cred);
}
