// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's arm_pmu driver owns the interrupt and has no reservation call. So each counter that
 * we use is leased with a pinned placeholder perf event, and then programmed directly.
 *
 * perf may move a lease to another counter, or rewrite its registers, whenever interrupts are on.
 * Hence hw.idx is read at each use, and whatever we write is mirrored in struct hw_perf_event. No
 * other file knows that structure.
 */
#include <linux/cred.h>
#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/sched/task.h>

#include "arm64.h"

#define THROTTLED (~0ULL) /* perf's MAX_INTERRUPTS */
#define NO_COUNTER U32_MAX

/**
 * struct arm_cpu - one CPU's leases
 * @lease: by slot; changed under gpmu_lock, while the CPU does not use that slot
 * @throttled: slots that perf has stopped; belongs to the CPU
 * @restart: starts them again
 */
struct arm_cpu {
	struct perf_event *lease[GPMU_SLOTS];
	u32 throttled;
	struct irq_work restart;
};

static DEFINE_PER_CPU(struct arm_cpu, arm_cpus);
static struct cred *lease_cred __ro_after_init;

/* NO_COUNTER if older pinned events evicted the lease, or drew it to a counter we do not know. */
static __always_inline u32 counter_of(const struct perf_event *lease)
{
	u32 counter = lease->hw.idx - GPMU_ARM_IDX_FIRST;

	if (lease->hw.idx == GPMU_ARM_IDX_CYCLES)
		return ARM_CYCLE_COUNTER;
	return counter < ARM_CYCLE_COUNTER ? counter : NO_COUNTER;
}

static __always_inline u64 lease_total(const struct perf_event *lease, u32 counter)
{
	u64 total = local64_read(&lease->count);

	if (unlikely(lease->hw.state & PERF_HES_STOPPED))
		return total;
	return total + (u32)(gpmu_arm_read_count(counter) - local64_read(&lease->hw.prev_count));
}

static __always_inline void advance_slot(struct gpmu_slot *slot, u64 now)
{
	slot->total += now - slot->last;
	slot->last = now;
}

__always_inline u32 gpmu_pmu_sample(struct gpmu_bank *bank, u32 slots)
{
	const struct arm_cpu *arm = this_cpu_ptr(&arm_cpus);
	u32 bad = 0;

	gpmu_for_each_slot(n, slots) {
		const struct perf_event *lease = arm->lease[n];
		u32 counter = counter_of(lease);

		if (likely(counter != NO_COUNTER))
			advance_slot(&bank->slot[n], lease_total(lease, counter));
		else
			bad |= BIT(n);
	}
	return bad;
}

u32 gpmu_pmu_recentre(struct gpmu_bank *bank, u32 slots)
{
	return gpmu_pmu_sample(bank, slots);
}

/* A lost lease is left to the next sample: it spoils nothing that was counted before. */
u32 gpmu_pmu_verify(struct gpmu_bank *bank, u32 slots)
{
	const struct arm_cpu *arm = this_cpu_ptr(&arm_cpus);
	u32 bad = 0;

	gpmu_for_each_slot(n, slots & bank->programmed) {
		const struct perf_event *lease = arm->lease[n];
		u32 counter = counter_of(lease);

		if (counter != NO_COUNTER && gpmu_arm_read_type(counter) != lease->hw.config_base)
			bad |= BIT(n);
	}
	return bad;
}

/*
 * A lease that we can no longer program counts on until it is released. With a threshold's period
 * it would interrupt at every event, and could starve the work that is to release it.
 */
static void abandon(struct perf_event *lease)
{
	lease->hw.sample_period = gpmu_pmu.max_period;
}

bool gpmu_pmu_program(struct gpmu_bank *bank, u32 n, u64 was)
{
	struct perf_event *lease = this_cpu_read(arm_cpus.lease[n]);
	struct gpmu_slot *slot = &bank->slot[n];
	u64 key = slot->key ?: lease->attr.config;
	u32 counter = counter_of(lease);

	/* perf moves a general lease that counts cycles to the cycle counter, if that is free. */
	if (counter == NO_COUNTER ||
	    (counter == ARM_CYCLE_COUNTER && (key & GPMU_KEY_CONFIG) != ARM_EVENT_CYCLES)) {
		abandon(lease);
		return false;
	}

	/* With a period of 1, an overflow that perf swallows in a stop and start fires again. */
	lease->hw.sample_period = key & GPMU_KEY_ALERT ? 1 : gpmu_pmu.max_period;
	lease->hw.config_base = gpmu_arm_type(key);
	gpmu_arm_write_type(counter, lease->hw.config_base);
	if (slot->key && !(key & GPMU_KEY_ALERT))
		slot->last = lease_total(lease, counter);
	return true;
}

/* An overflow flag from before only makes perf's handler find time left, and return. */
void gpmu_pmu_arm(struct gpmu_bank *bank, u32 n, u64 left)
{
	struct perf_event *lease = this_cpu_read(arm_cpus.lease[n]);
	u32 counter = counter_of(lease);

	if (counter == NO_COUNTER) {
		abandon(lease);
		return;
	}
	local64_set(&lease->hw.period_left, left);
	local64_set(&lease->hw.prev_count, -left);
	bank->slot[n].last = local64_read(&lease->count);
	gpmu_arm_write_count(counter, -left);
}

/* The overflow is an ordinary interrupt, which cannot arrive inside a section. */
void gpmu_pmu_service(struct gpmu_bank *bank)
{
}

/* Called by the driver, which has stopped the PMU and brought the lease's count up to date. */
static void lease_overflow(struct perf_event *lease, struct perf_sample_data *data,
			   struct pt_regs *regs)
{
	u32 n = (unsigned long)lease->overflow_handler_context;
	struct arm_cpu *arm = this_cpu_ptr(&arm_cpus);
	struct gpmu_bank *bank = gpmu_this_bank();

	/* perf's throttle would stop the counter. watch.c limits the rate without losing events. */
	if (unlikely(lease->hw.interrupts == THROTTLED)) {
		arm->throttled |= BIT(n);
		irq_work_queue(&arm->restart);
	} else {
		lease->hw.interrupts = 0;
	}
	if (!(bank->armed & BIT(n)))
		return;

	advance_slot(&bank->slot[n], local64_read(&lease->count));
	/* The driver has armed it for one event. That must not stand if no threshold is on it now. */
	if (!gpmu_watch_overflow(bank, BIT(n), 0, regs))
		gpmu_pmu_arm(bank, n, gpmu_pmu.max_period);
}

static void restart_throttled(struct irq_work *work)
{
	struct arm_cpu *arm = container_of(work, struct arm_cpu, restart);

	gpmu_for_each_slot(n, arm->throttled) {
		struct perf_event *lease = READ_ONCE(arm->lease[n]);

		if (!lease || lease->state != PERF_EVENT_STATE_ACTIVE)
			continue;
		lease->hw.interrupts = 0;
		lease->pmu->stop(lease, PERF_EF_UPDATE);
		lease->pmu->start(lease, PERF_EF_RELOAD);
	}
	arm->throttled = 0;
}

/* It counts in no mode until it is programmed. config1 is 0, for a 32-bit counter. */
static struct perf_event *create_lease(u32 cpu, u32 n, bool disabled)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.config = n < GPMU_FIRST_FIXED ? ARM_EVENT_SW_INCR : ARM_EVENT_CYCLES,
		.sample_period = gpmu_pmu.max_period,
		.disabled = disabled,
		.pinned = true,
		.exclude_user = true,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
	const struct cred *caller;
	struct perf_event *lease;

	/* perf checks the caller's right to count a CPU. A lease is ours, whoever needs it. */
	caller = override_creds(lease_cred);
	lease = perf_event_create_kernel_counter(&attr, cpu, NULL, lease_overflow,
						 (void *)(unsigned long)n);
	revert_creds(caller);
	return lease;
}

static int lease_each(u32 cpu, u32 slots, u32 *leased)
{
	gpmu_for_each_slot(n, slots) {
		struct perf_event *lease = create_lease(cpu, n, false);

		if (IS_ERR(lease))
			return PTR_ERR(lease) == -ENOMEM ? -ENOMEM : -EBUSY;
		/* Creation succeeds even when no counter is free. */
		if (READ_ONCE(lease->state) != PERF_EVENT_STATE_ACTIVE) {
			perf_event_release_kernel(lease);
			return -EBUSY;
		}
		WRITE_ONCE(per_cpu(arm_cpus, cpu).lease[n], lease);
		*leased |= BIT(n);
	}
	return 0;
}

int gpmu_pmu_lease(u32 cpu, u32 slots, u32 *leased)
{
	/* The cycle counter first: perf seats older events first whenever it starts afresh. */
	int err = lease_each(cpu, slots & ~GPMU_GENERAL_SLOTS, leased);

	return lease_each(cpu, slots & GPMU_GENERAL_SLOTS, leased) ?: err;
}

void gpmu_pmu_unlease(u32 cpu, u32 slots)
{
	struct arm_cpu *arm = per_cpu_ptr(&arm_cpus, cpu);

	gpmu_for_each_slot(n, slots) {
		struct perf_event *lease = arm->lease[n];

		/* perf frees it after RCU, which waits for restart_throttled(). */
		WRITE_ONCE(arm->lease[n], NULL);
		perf_event_release_kernel(lease);
	}
}

bool gpmu_pmu_reserve(void)
{
	return true;
}

void gpmu_pmu_unreserve(void)
{
}

/* The count is right for the loop, and perf, reading the counter its own way, agrees with ours. */
bool gpmu_pmu_confirm(struct gpmu_bank *bank, u32 n, u64 instructions)
{
	struct perf_event *lease = this_cpu_read(arm_cpus.lease[n]);
	u64 ours = bank->slot[n].last;

	lease->pmu->read(lease);
	return instructions >= GPMU_EXERCISE && instructions < 10 * GPMU_EXERCISE &&
	       local64_read(&lease->count) - ours < GPMU_EXERCISE;
}

int __init gpmu_lease_init(void)
{
	struct perf_event *probe;
	u32 cpu;

	for_each_possible_cpu(cpu)
		init_irq_work(&per_cpu(arm_cpus, cpu).restart, restart_throttled);

	lease_cred = prepare_kernel_cred(&init_task);
	if (!lease_cred)
		return -ENOMEM;
	probe = create_lease(cpumask_first(cpu_online_mask), 0, true);
	if (IS_ERR(probe)) {
		put_cred(lease_cred);
		return PTR_ERR(probe) == -ENOMEM ? -ENOMEM : -ENODEV;
	}
	perf_event_release_kernel(probe);
	return 0;
}

void gpmu_pmu_exit(void)
{
	u32 cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(arm_cpus, cpu).restart);
	put_cred(lease_cred);
}
