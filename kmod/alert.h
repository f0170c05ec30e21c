/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_ALERT_H
#define GPMU_ALERT_H

#include "set.h"

struct gpmu_watch;

/* The ids are in the initial pid namespace, and then in that of the set's owner. */
struct gpmu_alert_task {
	pid_t pid;
	pid_t tid;
	pid_t owner_pid;
	pid_t owner_tid;
	u64 cgroup;
	char comm[TASK_COMM_LEN];
};

/* It holds ids and no pointer, since its set may be gone before it is sent. */
struct gpmu_alert {
	struct list_head order; /* the consumer's */
	u64 set;
	u32 target;
	u32 index;
	u64 time;
	u64 count;
	u64 crossings; /* 0 in a clear */
	u64 total;
	u64 ip; /* or 0 */
	int cpu; /* -1 in a thread's clear; a CPU's clear has no task */
	struct gpmu_alert_task task;
};

int gpmu_alert_init(void);
void gpmu_alert_exit(void);
int gpmu_alert_attach(struct gpmu_set *set);
void gpmu_alert_detach(struct gpmu_set *set);
u64 gpmu_alert_flush(struct gpmu_set *set, struct gpmu_ioc_delivery *deliveries);
u64 gpmu_alert_group_seq(void);
bool gpmu_alert_clear(struct gpmu_watch *watch, u64 raised, u64 count, u64 now);

/* In a section, or an overflow interrupt outside one: */
void gpmu_alert_describe(struct gpmu_alert_task *about, const struct gpmu_tally *tally);
void gpmu_alert_record(const struct gpmu_watch *watch, u64 count, u64 crossings, u64 now,
		       struct pt_regs *regs);

#endif /* GPMU_ALERT_H */
