// SPDX-License-Identifier: GPL-2.0-only
/* The alert_rate parameter. */
#include <linux/cache.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/moduleparam.h>

#include "rate.h"

#define RATE_MAX 1000000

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
