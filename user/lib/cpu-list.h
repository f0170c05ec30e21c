/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef GPMU_CPU_LIST_H
#define GPMU_CPU_LIST_H

#include "internal.h"

#define GPMU_SYSFS_CPU "/sys/devices/system/cpu"

/* Laid out as GPMU_IOC_ADD wants it. */
struct gpmu_cpus {
	uint64_t words[GPMU_MAX_CPUS / 64];
};

/* Reads a list from sysfs. Returns 0 or a negative errno. */
int gpmu_cpus_read(struct gpmu_cpus *cpus, const char *directory, const char *file);

/* 0 while the CPU is offline, and a new number each time that it comes online. */
uint64_t gpmu_cpu_epoch(int cpu);

/*
 * A figure that changes whenever the CPU has run, and can be read while it is offline. Calls that
 * share a @table, which starts as NULL and is for free(), look at /proc only once.
 */
uint64_t gpmu_cpu_activity(int cpu, uint64_t **table);

/* The calling thread's trip to other CPUs. It starts as zeros. */
struct gpmu_trip {
	struct gpmu_cpus allowed;
	int home;
	bool begun;
};

bool gpmu_trip_go(struct gpmu_trip *trip, int cpu); /* false if the thread may not run there */
void gpmu_trip_end(const struct gpmu_trip *trip);

uint32_t gpmu_threads_per_core(void);

#endif
