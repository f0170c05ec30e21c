/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_ALERT_H
#define GPMU_ALERT_H

#include "notify.h"

struct gpmu_set;
struct gpmu_tally;
struct gpmu_threshold;
struct pt_regs;

/**
 * struct gpmu_account - what became of one event's crossings
 * @delivered: those that reached the owner; under the alert lock
 * @lost: those that did not
 * @spacing: from GPMU_IOC_SPACE, or 0; the CPUs read it at any time
 */
struct gpmu_account {
	u64 delivered;
	atomic64_t lost;
	u64 spacing;
};

/**
 * struct gpmu_alerts - a set's side of its alerts
 * @owner: where they go
 * @accounts: by event
 * @seq: the owner's last sequence number; under the alert lock
 * @dropped: alerts that found a ring full, and have not used up their numbers yet
 * @kernel_addresses: the owner may see them; constant
 */
struct gpmu_alerts {
	struct gpmu_owner owner;
	struct gpmu_account *accounts;
	u64 seq;
	atomic_t dropped;
	bool kernel_addresses;
};

int gpmu_alert_init(void);
void gpmu_alert_exit(void);
int gpmu_alert_attach(struct gpmu_set *set);
void gpmu_alert_detach(struct gpmu_set *set);
u64 gpmu_alert_flush(struct gpmu_set *set, struct gpmu_ioc_delivery *deliveries);
u64 gpmu_alert_group_seq(void);
bool gpmu_alert_send_if(struct gpmu_set *set, const struct gpmu_alert *alert, atomic64_t *state,
			u64 from, u64 to);

/* In a section, or in an overflow interrupt outside one: */
void gpmu_alert_describe(struct gpmu_alert_task *about, const struct gpmu_tally *tally);
void gpmu_alert_record(const struct gpmu_threshold *threshold, u64 count, u64 crossings, u64 now,
		       struct pt_regs *regs);

#endif /* GPMU_ALERT_H */
