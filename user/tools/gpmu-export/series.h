/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the series are about: the machine, each task or each cgroup, and the places within it. */
#ifndef GPMU_EXPORT_SERIES_H
#define GPMU_EXPORT_SERIES_H

#include "follow.h"
#include "monitor.h"

/* A series' key is its target's key, and then a CPU or a socket. */
#define NR_PLACES GPMU_MAX_CPUS

/* The caller fills in the first four, and of the plan what is not about targets. */
struct series {
	const struct target *target;
	const struct child *child;
	enum gpmu_level by; /* CPU, SOCKET or MACHINE */
	struct monitor_plan plan;

	struct monitor monitor;
	struct follower *follower;
	bool current; /* the last collection worked */
	uint64_t printed_ns; /* when the last page was */

	/* By threshold: what counts it apart from the rest, because it was left out at first. */
	struct series **late;
	uint64_t nr_retries;
};

/* The monitor's state tells how it went. */
void series_start(struct series *series);
void series_stop(struct series *series);

/* As in monitor.h, for the late thresholds too. A collection also forgets old cgroups. */
void series_collect(struct series *series);
void series_close_window(struct series *series, uint64_t min_ns);

/* Call it each interval. Ever more rarely, it tries the thresholds that others had crowded out. */
void series_retry(struct series *series);

#endif
