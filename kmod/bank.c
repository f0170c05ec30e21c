// SPDX-License-Identifier: GPL-2.0-only
/*
 * Programming, reading and arming leased counters behind the back of perf's driver. Only this file
 * and the back ends know struct hw_perf_event, and gpmu_bank_confirm() tests what they assume of it.
 */
#include "bank.h"
#include "upcall.h"

/* The driver leaves the top bits of hw.prev_count all 0 or all 1. */
#define BANK_MARK (0x5aULL << 56)
#define BANK_NO_MARK (BANK_MARK >> 1) /* equal to no hw.prev_count */
#define BANK_THROTTLED (~0ULL) /* perf's MAX_INTERRUPTS, in hw.interrupts */
#define BANK_MIN_PERIOD 2 /* the shortest that the x86 driver loads, in a guest and in its host */
#define BANK_NEAR_WRAP 64 /* see bank_wrapped() */

static bool bank_stopped(const struct gpmu_slot *slot)
{
	return READ_ONCE(slot->lease->hw.state) & PERF_HES_STOPPED;
}

/* Only a driver that knows no constraints puts a lease on a counter that its event cannot use. */
static bool bank_miswired(const struct gpmu_slot *slot)
{
	return gpmu_pmu_counter(slot->lease) & GPMU_GENERAL_SLOTS & ~slot->wired;
}

/* Take the counter to hold @value, as it does when it has just been loaded, and mark the lease. */
static void bank_adopt(struct gpmu_slot *slot, u64 value)
{
	slot->index = gpmu_pmu_index(slot->lease);
	slot->last = value & gpmu_pmu_mask(slot->index);
	slot->mark = BANK_MARK | slot->last;
	local64_set(&slot->lease->hw.prev_count, slot->mark);
	barrier();
	slot->base = local64_read(&slot->lease->count) - slot->last;
}

/*
 * A counter that now reads less than it was loaded with has wrapped, or somebody has zeroed it.
 * Only a wrap shows as an overflow, with one exception. KVM's period is at least 2, so the last
 * event before a threshold can wrap the counter with no overflow. A counter that was about to reach
 * its threshold is therefore believed, at the risk of so few events.
 */
static bool bank_wrapped(const struct gpmu_slot *slot, u64 step)
{
	if (slot->key & GPMU_KEY_ALERT && step <= slot->last + BANK_NEAR_WRAP)
		return true;
	return gpmu_pmu_overflowed(slot->lease);
}

/* Read the lease as the driver would, and mark it. Returns false if the @step is impossible. */
static bool bank_resync(struct gpmu_bank *bank, struct gpmu_slot *slot, u64 *step)
{
	struct hw_perf_event *hw = &slot->lease->hw;
	u64 before = slot->base + slot->last, total;
	bool stopped, possible;

	slot->index = gpmu_pmu_index(slot->lease);
	do {
		u64 mask = gpmu_pmu_mask(slot->index), theirs = local64_read(&hw->prev_count);
		/* The driver keeps only the bits of the width, and the counter may have more. */
		u64 prev = sign_extend64(theirs, gpmu_pmu.width - 1) & mask;

		/* A stopped lease stays without a mark, and its count is complete. */
		stopped = bank_stopped(slot);
		slot->mark = stopped ? BANK_NO_MARK : BANK_MARK | prev;
		if (!stopped)
			local64_cmpxchg(&hw->prev_count, theirs, slot->mark);
		total = local64_read(&slot->lease->count);
		slot->last = stopped ? prev : gpmu_pmu_read(slot->index);
		total += (slot->last - prev) & mask;
		*step = total - before;
		possible = *step < gpmu_pmu.max_step && slot->last <= mask &&
			   (slot->last >= prev || bank_wrapped(slot, *step));
	} while (!stopped && gpmu_slot_touched(slot));

	slot->base = total - slot->last;
	bank->touched = true;
	return possible;
}

/* For a sample that found the mark gone, or a step that the counter alone does not explain. */
u32 gpmu_bank_resample(struct gpmu_bank *bank, struct gpmu_slot *slot)
{
	u64 step;

	if (bank_resync(bank, slot, &step) && !bank_miswired(slot)) {
		slot->total += step;
		return 0;
	}
	/* Every later sample finds the same, until the slot is loaded afresh. */
	slot->base -= gpmu_pmu.max_step * 2;
	slot->mark = BANK_NO_MARK;
	return BIT(slot->number);
}

/* Returns false if the driver's NMI came in between, so that it may disagree with the counter. */
static bool bank_load(struct gpmu_bank *bank, struct gpmu_slot *slot, u64 left)
{
	bank_adopt(slot, -left);
	local64_set(&slot->lease->hw.period_left, left);
	gpmu_pmu_write(slot->lease, -left, bank->halted);
	return !gpmu_slot_touched(slot);
}

static void bank_load_far(struct gpmu_bank *bank, struct gpmu_slot *slot)
{
	slot->lease->hw.sample_period = gpmu_pmu.far;
	while (!bank_load(bank, slot, gpmu_pmu.far))
		cpu_relax();
}

/**
 * gpmu_bank_arm() - have a slot interrupt; also called from the overflow handler
 * @bank: the CPU's
 * @n: an armed slot. What it has counted since its last sample is dropped.
 * @left: the events until the interrupt
 * @period: the events from that interrupt to the next, if they are known; else 0
 *
 * The driver loads @period before it calls our handler, which then has no register to write. But
 * when it moves a lease between an overflow and its interrupt, it loads @period too, and the alert
 * waits for the next fold. Without a @period, such an overflow fires again at once.
 */
void gpmu_bank_arm(struct gpmu_bank *bank, u32 n, u64 left, u64 period)
{
	struct gpmu_slot *slot = &bank->slot[n];
	struct hw_perf_event *hw = &slot->lease->hw;

	hw->sample_period = max_t(u64, period, BANK_MIN_PERIOD);
	if (!bank->busy && slot->last == (-left & gpmu_pmu_mask(slot->index)))
		return;
	if (bank->busy)
		bank->reloaded |= BIT(n);
	if (!bank_load(bank, slot, left)) {
		bank_load_far(bank, slot);
		atomic_or(BIT(n), &bank->deferred);
	}
}

/* For what only the driver can do. It expects the PMU to be stopped, which lasts until the commit. */
static void bank_restart(struct gpmu_bank *bank, struct gpmu_slot *slot)
{
	struct perf_event *lease = slot->lease;

	if (!bank->halted)
		lease->pmu->pmu_disable(lease->pmu);
	bank->halted = lease->pmu;
	lease->pmu->stop(lease, PERF_EF_UPDATE);
	if (!slot->key)
		return;
	lease->hw.interrupts = 0;
	local64_set(&lease->hw.period_left, gpmu_pmu.far);
	lease->pmu->start(lease, PERF_EF_RELOAD);
	bank_adopt(slot, local64_read(&lease->hw.prev_count));
}

/*
 * Make slot @n count what @need asks for from now on, or nothing if that is NULL. A slot whose
 * counter cannot count the event ends up off, and the result is false. Commit afterwards.
 */
bool gpmu_bank_program(struct gpmu_bank *bank, u32 n, const struct gpmu_need *need)
{
	struct gpmu_slot *slot = &bank->slot[n];
	u64 was = slot->key, key, unused;

	slot->wired = need ? need->slots : 0;
	key = need && !bank_miswired(slot) ? need->key : 0;
	slot->key = key;
	bank->changed |= BIT(n);
	bank->programmed = key ? bank->programmed | BIT(n) : bank->programmed & ~BIT(n);
	bank->armed = key & GPMU_KEY_ALERT ? bank->armed | BIT(n) : bank->armed & ~BIT(n);

	slot->lease->hw.sample_period = gpmu_pmu.far;
	gpmu_pmu_mirror(slot->lease, key);
	if (!key || !was || was & GPMU_KEY_BROKEN || bank_stopped(slot) ||
	    !gpmu_pmu_select(slot->lease))
		bank_restart(bank, slot);
	else if (was & GPMU_KEY_ALERT || !bank_resync(bank, slot, &unused))
		bank_load_far(bank, slot);
	return key || !need;
}

/* Let the PMU go on, if gpmu_bank_program() had to stop it. */
void gpmu_bank_commit(struct gpmu_bank *bank)
{
	if (bank->halted)
		bank->halted->pmu_enable(bank->halted);
	bank->halted = NULL;
}

/* Sample @slots, which have no threshold, and load those again that have drifted too far. */
u32 gpmu_bank_recentre(struct gpmu_bank *bank, u32 slots)
{
	u32 bad = 0;

	/* One at a time, so that only our own few instructions fall between read and write. */
	gpmu_for_each_slot(n, slots) {
		struct gpmu_slot *slot = &bank->slot[n];

		if (gpmu_bank_sample(bank, BIT(n)))
			bad |= BIT(n);
		else if (gpmu_pmu.max_drift && ((slot->last + gpmu_pmu.far) &
						gpmu_pmu_mask(slot->index)) >= gpmu_pmu.max_drift)
			bank_load_far(bank, slot);
	}
	return bad;
}

/* Check the controls that all counters share, and those of @slots. Programming mends them. */
u32 gpmu_bank_verify(struct gpmu_bank *bank, u32 slots)
{
	u32 enabled = gpmu_pmu_enabled(), bad = 0;
	struct gpmu_pmu_pass pass = {};

	gpmu_for_each_slot(n, bank->programmed) {
		const struct perf_event *lease = bank->slot[n].lease;
		u32 counter = gpmu_pmu_counter(lease);
		/* On x86 a write for one fixed counter would hide what befell the others. */
		bool asked = slots & BIT(n) ||
			     (slots & ~GPMU_GENERAL_SLOTS && n >= GPMU_FIRST_FIXED);

		if ((asked && !gpmu_pmu_selected(lease, &pass)) || !(enabled & counter))
			bad |= BIT(n);
	}
	/* Last, since perf's NMI may stop a counter at any time. */
	return bad & ~atomic_read(&bank->throttled);
}

/*
 * Whether the driver treats programmed slot @n as this file assumes: its controls are where we
 * mirror them, and reading it removes the mark and agrees with our total.
 */
bool gpmu_bank_confirm(struct gpmu_bank *bank, u32 n)
{
	struct gpmu_slot *slot = &bank->slot[n];
	struct perf_event *lease = slot->lease;
	u64 ours, theirs;

	if (gpmu_bank_verify(bank, BIT(n)) || gpmu_bank_sample(bank, BIT(n)))
		return false;
	ours = slot->base + slot->last;
	lease->pmu->read(lease);
	theirs = local64_read(&lease->count);
	return gpmu_slot_touched(slot) && !gpmu_bank_sample(bank, BIT(n)) && ours <= theirs &&
	       theirs <= slot->base + slot->last;
}

/* perf's throttle would stop the counter. threshold.c limits the rate, and loses no event by it. */
static void bank_unthrottle(struct gpmu_bank *bank, struct gpmu_slot *slot)
{
	if (likely(slot->lease->hw.interrupts != BANK_THROTTLED)) {
		slot->lease->hw.interrupts = 0;
		return;
	}
	atomic_or(BIT(slot->number), &bank->throttled);
	irq_work_queue(&bank->restart);
}

/* The driver has stopped the PMU, brought the lease's count up to date, and loaded a new period. */
void gpmu_bank_overflow(struct perf_event *lease, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct gpmu_slot *slot = lease->overflow_handler_context;
	struct gpmu_bank *bank = container_of(slot - slot->number, struct gpmu_bank, slot[0]);
	u64 step = local64_read(&lease->count) - slot->base - slot->last;
	u32 bit = BIT(slot->number);
	bool good;

	bank_unthrottle(bank, slot);
	if (!(READ_ONCE(bank->armed) & bit))
		return;
	if (unlikely(READ_ONCE(bank->busy))) {
		/* The section owns the slot. Quieten the counter as the driver would: with no mark. */
		local64_set(&lease->hw.prev_count, -gpmu_pmu.far);
		local64_set(&lease->hw.period_left, gpmu_pmu.far);
		gpmu_pmu_write(lease, -gpmu_pmu.far, true);
		atomic_or(bit, &bank->deferred);
		return;
	}

	good = step < gpmu_pmu.max_step && !bank_miswired(slot);
	if (likely(good)) {
		slot->total += step;
		bank_adopt(slot, local64_read(&lease->hw.prev_count));
	} else {
		lease->hw.sample_period = gpmu_pmu.far;
	}
	bank->halted = lease->pmu;
	/* The driver's period must not stand if the threshold has left the slot. */
	if (!gpmu_threshold_overflow(bank, slot->number, good, regs) && good)
		bank_load_far(bank, slot);
	bank->halted = NULL;
}

static void bank_restart_throttled(struct irq_work *work)
{
	struct gpmu_bank *bank = container_of(work, struct gpmu_bank, restart);

	gpmu_for_each_slot(n, atomic_xchg(&bank->throttled, 0) & bank->programmed) {
		struct perf_event *lease = bank->slot[n].lease;

		lease->pmu->pmu_disable(lease->pmu);
		lease->pmu->stop(lease, PERF_EF_UPDATE);
		lease->hw.interrupts = 0;
		lease->pmu->start(lease, PERF_EF_RELOAD);
		lease->pmu->pmu_enable(lease->pmu);
	}
}

void __init gpmu_bank_init(struct gpmu_bank *bank)
{
	for (u32 n = 0; n < GPMU_SLOTS; n++)
		bank->slot[n].number = n;
	init_irq_work(&bank->restart, bank_restart_throttled);
}

void gpmu_bank_exit(struct gpmu_bank *bank)
{
	irq_work_sync(&bank->restart);
}
