/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The limits on interrupts and alerts: a short burst, and then alert_rate a second; and a rest when
 * interrupts take so long that the rate leaves no time between them.
 */
#ifndef GPMU_RATE_H
#define GPMU_RATE_H

#include <linux/kernel.h>
#include <linux/ptrace.h>
#include <linux/time64.h>

#define GPMU_RATE_BURST 32

/* One allowance. Whoever holds it says what protects it. */
struct gpmu_rate {
	u64 due; /* when all that was spent will have been paid for */
};

/**
 * struct gpmu_livelock - a watch for interrupts between which the interrupted code never runs
 * @since: when the present run of such interrupts began
 * @repeats: how many it has had
 * @regs: the general registers that they have found
 */
struct gpmu_livelock {
	u64 since;
	u32 repeats;
	u8 regs[MAX_REG_OFFSET];
};

extern unsigned int gpmu_alert_rate;

u64 gpmu_livelock_rest(struct gpmu_livelock *livelock, const struct pt_regs *regs, u64 now);

static inline u64 gpmu_rate_interval(void)
{
	return (u32)NSEC_PER_SEC / READ_ONCE(gpmu_alert_rate);
}

/* The time until the allowance has room for one more, or 0 if it has now. */
static inline u64 gpmu_rate_wait(struct gpmu_rate *rate, u64 now)
{
	u64 burst = GPMU_RATE_BURST * gpmu_rate_interval();

	if (rate->due <= now + burst)
		return 0;
	if (rate->due <= now + 2 * burst)
		return rate->due - now - burst;
	/* So large a backlog is from before alert_rate was raised. */
	rate->due = now;
	return 0;
}

static inline void gpmu_rate_spend(struct gpmu_rate *rate, u64 now)
{
	rate->due = max(rate->due, now) + gpmu_rate_interval();
}

/* Spend one if there is room for it. */
static inline bool gpmu_rate_take(struct gpmu_rate *rate, u64 now)
{
	if (gpmu_rate_wait(rate, now))
		return false;
	gpmu_rate_spend(rate, now);
	return true;
}

#endif /* GPMU_RATE_H */
