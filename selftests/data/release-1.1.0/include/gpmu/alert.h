/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Streams of threshold alerts. Part of <gpmu.h>.
 *
 * A set with thresholds has a stream of its own, gpmu_set_alerts(). Any stream is read like this,
 * by one thread at a time:
 *
 *	poll() gpmu_alerts_fd(alerts) for POLLIN;
 *	while (gpmu_alerts_next(alerts, &alert) > 0)
 *		...
 */
#ifndef GPMU_ALERT_H
#define GPMU_ALERT_H

/* Ignore a type that you do not know. */
enum gpmu_alert_type {
	GPMU_ALERT_CROSSING, /* a threshold was reached */
	GPMU_ALERT_CLEAR, /* a GPMU_TRIGGER_ABOVE alert is over */
	GPMU_ALERT_LOST, /* this reader missed @lost crossing or clear messages here */
	GPMU_ALERT_UNLOAD, /* for listeners: the module has gone, and the stream waits for it */
	GPMU_ALERT_LOAD, /* for listeners: it is back, and @seq starts again */
};

#define GPMU_ALERT_HAS_TASK (1U << 0) /* @pid, @tid and @comm */
#define GPMU_ALERT_HAS_CGROUP (1U << 1)
#define GPMU_ALERT_HAS_IP (1U << 2) /* never for a listener */
#define GPMU_ALERT_MAYBE_LOST (1U << 3) /* with UNLOAD: its last messages were missed, uncounted */

/* What does not apply to the type is zero. */
struct gpmu_alert {
	enum gpmu_alert_type type;
	uint32_t flags; /* GPMU_ALERT_* */
	uint64_t seq; /* from 1, in this stream's series */
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t lost;
	uint64_t set; /* as gpmu_set_id() */
	uint32_t target; /* as gpmu_set_add_*() returned it */
	uint32_t index; /* the event's place in the set */
	struct gpmu_ioc_event event; /* .name is its label, or else its name; any bytes */
	uint64_t count; /* this CPU's or thread's; for GPMU_TRIGGER_ABOVE, in the window */
	uint64_t crossings; /* how many this alert stands for */
	uint64_t total; /* this CPU's or thread's crossings so far */
	uint64_t cgroup; /* the inode number of the task's cgroup v2 directory */
	uint64_t ip;
	int32_t cpu; /* -1 in a thread's CLEAR */
	int32_t pid; /* 0, like @tid, for the idle task or one outside the pid namespace */
	int32_t tid;
	char comm[GPMU_NAME_SIZE]; /* any bytes, ending in NUL */
};

/*
 * Listens to everybody's alerts, which needs the module, CAP_SYS_ADMIN and the initial network
 * namespace. The stream holds no counter, and lasts across an unload of the module.
 */
struct gpmu_alerts *gpmu_alerts_listen(void);

/* For a listener only: a set closes its own stream. */
void gpmu_alerts_close(struct gpmu_alerts *alerts);

/* To poll, and to give a larger SO_RCVBUF. Do not read or close it. */
int gpmu_alerts_fd(const struct gpmu_alerts *alerts);

/*
 * Returns 1 and an alert that lasts until the next call, or 0 if there is none now. It never
 * waits. Poll again only after a 0: the descriptor does not show what the stream has already read.
 */
int gpmu_alerts_next(struct gpmu_alerts *alerts, const struct gpmu_alert **alert);

/*
 * Asks the module how far the series has got. From then until its next 0, gpmu_alerts_next()
 * returns, or reports as lost, every alert up to there. Use it before you stop reading.
 */
int gpmu_alerts_sync(struct gpmu_alerts *alerts);

#endif
