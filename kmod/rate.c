// SPDX-License-Identifier: GPL-2.0-only
/* The alert_rate parameter, and noticing interrupts that leave a CPU no time for its work. */
#include <linux/cache.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/moduleparam.h>
#include <linux/string.h>

#include "rate.h"

#define RATE_MAX 1000000
#define LIVELOCK_REPEATS 16
/* An idle CPU has the same registers each time too, however far apart its interrupts are. */
#define LIVELOCK_MAX_REST_NS (50 * NSEC_PER_MSEC)

unsigned int gpmu_alert_rate __read_mostly = 1000;

static int rate_set(const char *text, const struct kernel_param *param)
{
	unsigned int rate;
	int err = kstrtouint(text, 0, &rate);

	if (err || !rate || rate > RATE_MAX)
		return err ?: -EINVAL;
	WRITE_ONCE(gpmu_alert_rate, rate);
	return 0;
}

static const struct kernel_param_ops rate_ops = {
	.set = rate_set,
	.get = param_get_uint,
};
module_param_cb(alert_rate, &rate_ops, &gpmu_alert_rate, 0644);
MODULE_PARM_DESC(alert_rate,
		 "Interrupts and alerts a second for each counter, 1 to 1000000 (1000)");

/*
 * For each interrupt of a counter that may overflow again on the way out of it. If a run of them all
 * find the same @regs, the code has got nowhere. Returns the time that it is then owed, or else 0.
 */
u64 gpmu_livelock_rest(struct gpmu_livelock *livelock, const struct pt_regs *regs, u64 now)
{
	if (memcmp(livelock->regs, regs, sizeof(livelock->regs))) {
		memcpy(livelock->regs, regs, sizeof(livelock->regs));
		livelock->repeats = 0;
	}
	if (!livelock->repeats++)
		livelock->since = now;
	if (livelock->repeats < LIVELOCK_REPEATS)
		return 0;
	livelock->repeats = 0;
	return min_t(u64, now - livelock->since, LIVELOCK_MAX_REST_NS);
}
