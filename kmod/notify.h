/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_NOTIFY_H
#define GPMU_NOTIFY_H

#include <linux/gpmu.h>
#include <linux/list.h>
#include <linux/sched.h>

struct genl_family;
struct sk_buff;

/* A task as an alert names it. The ids are in the initial pid namespace, and then in the owner's. */
struct gpmu_alert_task {
	pid_t pid;
	pid_t tid;
	pid_t owner_pid;
	pid_t owner_tid;
	u64 cgroup;
	char comm[TASK_COMM_LEN];
};

/* An alert holds ids and no pointer, since its set may be gone before it is sent. */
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

/* The socket on which a set's owner gets its alerts; constant. */
struct gpmu_owner {
	struct socket *socket; /* or NULL */
	u32 portid;
};

void gpmu_notify_init(const struct genl_family *family);
int gpmu_notify_adopt(struct gpmu_owner *owner, int fd);
void gpmu_notify_release(struct gpmu_owner *owner);
bool gpmu_notify_put_event(struct sk_buff *skb, int type, const struct gpmu_ioc_event *spec);

/* None of these waits for a listener. The first returns whether the owner's socket took the alert. */
bool gpmu_notify_owner(const struct gpmu_owner *owner, const struct gpmu_ioc_event *spec,
		       const struct gpmu_alert *alert, u64 seq);
void gpmu_notify_group(const struct gpmu_ioc_event *spec, const struct gpmu_alert *alert, u64 seq);
void gpmu_notify_unload(u64 seq);

#endif /* GPMU_NOTIFY_H */
