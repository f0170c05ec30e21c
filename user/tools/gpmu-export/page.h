/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The series, in version 0.0.4 of Prometheus's text format. */
#ifndef GPMU_EXPORT_PAGE_H
#define GPMU_EXPORT_PAGE_H

#include "follow.h"
#include "monitor.h"

/* What the series are about: the machine, each task or each cgroup, and the places within it. */
struct series {
	const struct target *target;
	enum gpmu_level by; /* CPU, SOCKET or MACHINE */
	struct follower *follower;
	uint64_t printed_ns; /* when the last page was */
};

/* The series that a row of the set belongs to. */
int64_t series_key(const struct series *series, const struct gpmu_row *row);

/* Forgets the totals of the cgroups that the follower has forgotten. */
void series_expire(const struct series *series, struct gpmu_totals *totals);

/*
 * Without @current, which is what monitor_collect() returned, it prints only the exporter's state.
 * Everything has @more_flags beside its own.
 */
void page_print(FILE *file, const struct monitor *monitor, struct series *series, bool current,
		uint32_t more_flags);

#endif
