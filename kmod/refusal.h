/* SPDX-License-Identifier: GPL-2.0-only */
/* Saying why CREATE or ADD fails. Each of these returns the errno. */
#ifndef GPMU_REFUSAL_H
#define GPMU_REFUSAL_H

#include <linux/errno.h>
#include <linux/gpmu.h>

#define GPMU_NO_REFUSAL ((struct gpmu_ioc_refusal){ .event = -1, .cpu = -1 })

static inline int gpmu_refuse(struct gpmu_ioc_refusal *refusal, enum gpmu_reason reason, int err)
{
	refusal->reason = reason;
	return err;
}

static inline int gpmu_refuse_limit(struct gpmu_ioc_refusal *refusal, enum gpmu_reason reason,
				    u64 limit)
{
	refusal->limit = limit;
	return gpmu_refuse(refusal, reason, reason == GPMU_REASON_MAX_EVENTS ? -E2BIG : -EDQUOT);
}

#endif /* GPMU_REFUSAL_H */
