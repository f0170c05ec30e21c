// SPDX-License-Identifier: GPL-2.0-only
/*
 * Trials: counting a loop of known length. A hypervisor that filters an event, or has no counter to
 * spare for it, says nothing and leaves the count at zero. Only a trial tells that from a true zero.
 */
#include "trial.h"

/* The least that a working counter of @config shows for the loop. */
static u64 trial_least(u32 config, u32 rounds)
{
	if (config == gpmu_pmu.loop_config)
		return rounds * gpmu_pmu.loop_events;
	if (config == gpmu_pmu.fixed_config[GPMU_FIXED_INSTRUCTIONS])
		return 2 * rounds;
	/* Cycles of some clock. A core can do two rounds in a cycle, and outrun its reference clock. */
	return rounds / 8;
}

/* Try @slots as they are programmed, which has to include kernel mode. No register is written. */
void gpmu_trial_in_place(struct gpmu_bank *bank, u32 slots, struct gpmu_trial *trial)
{
	u64 start[GPMU_SLOTS];

	gpmu_for_each_slot(n, slots)
		start[n] = bank->slot[n].total;
	if (trial->config)
		gpmu_pmu_provoke();
	gpmu_pmu_loop(trial->rounds);
	trial->bad = gpmu_bank_sample(bank, slots);

	/* A counter that perf has throttled is stopped until interrupts are on again. */
	trial->right = atomic_read(&bank->throttled) & slots;
	trial->moved = 0;
	gpmu_for_each_slot(n, slots) {
		struct gpmu_slot *slot = &bank->slot[n];
		u64 count = trial->bad & BIT(n) ? 0 : slot->total - start[n];

		if (count)
			trial->moved |= BIT(n);
		if (count >= trial_least(slot->key & GPMU_KEY_CONFIG, trial->rounds))
			trial->right |= BIT(n);
		slot->total = start[n];
	}
}

static struct gpmu_need trial_need(u32 n, u32 config)
{
	if (n >= GPMU_FIRST_FIXED)
		config = gpmu_pmu.fixed_config[n - GPMU_FIRST_FIXED];
	return (struct gpmu_need){ (config ?: gpmu_pmu.loop_config) | GPMU_KEY_KERNEL, U32_MAX };
}

/*
 * Program @slots for the trial, all at once, and afterwards as they were. The host makes new events
 * for them, so this also revives any that it had evicted. Those that were armed must be armed again.
 */
void gpmu_trial_run(struct gpmu_bank *bank, u32 slots, struct gpmu_trial *trial)
{
	struct gpmu_need own[GPMU_SLOTS];

	gpmu_for_each_slot(n, slots) {
		struct gpmu_need need = trial_need(n, trial->config);

		own[n] = (struct gpmu_need){ bank->slot[n].key, bank->slot[n].wired };
		gpmu_bank_program(bank, n, &need);
	}
	gpmu_bank_commit(bank);
	/* What the programming of the others has made a slot count is no part of the loop. */
	gpmu_for_each_slot(n, slots) {
		u64 total = bank->slot[n].total;

		gpmu_bank_sample(bank, BIT(n));
		bank->slot[n].total = total;
	}
	gpmu_trial_in_place(bank, slots, trial);
	gpmu_for_each_slot(n, slots) {
		if (!gpmu_bank_program(bank, n, own[n].key ? &own[n] : NULL))
			trial->bad |= BIT(n);
	}
	gpmu_bank_commit(bank);
}

/* Whether perf's driver treats slot @n, which is off, as bank.c assumes. */
bool gpmu_trial_driver(struct gpmu_bank *bank, u32 n)
{
	struct gpmu_need need = trial_need(n, 0);
	bool confirmed;

	gpmu_bank_program(bank, n, &need);
	gpmu_bank_commit(bank);
	confirmed = gpmu_bank_confirm(bank, n);
	gpmu_bank_program(bank, n, NULL);
	gpmu_bank_commit(bank);
	return confirmed;
}
