/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libgpmu: hardware performance counters for Compute Engine VMs. See libgpmu(3).
 *
 *	machine -> events -> set -> snapshot -> rows of values
 *
 * Errors. A call that fails returns NULL or a negative errno, changes nothing, and leaves a kind
 * and a message for the calling thread (gpmu/error.h). The library never prints or exits; the
 * regions' report is the one exception.
 *
 * Memory. Each *_free() and *_close() accepts NULL. A const pointer that a call returns belongs to
 * the object that it came from, and lasts as long. Such structures may grow at the end, so do not
 * copy them by size or index them as arrays; struct gpmu_place, struct gpmu_value and the module's
 * structures never grow. An object keeps alive what it was made from, so free them in any order.
 *
 * Threads. Machines, sets and snapshots may be shared. An event list or a CPU list may be shared
 * once nobody changes it. After fork() the child may free what it inherited and make new objects,
 * and cannot disturb its parent's sets. Every descriptor is close-on-exec.
 */
#ifndef GPMU_H
#define GPMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include <linux/gpmu.h>

#ifdef __cplusplus
extern "C" {
#endif

struct gpmu_alerts;
struct gpmu_cpus;
struct gpmu_events;
struct gpmu_machine;
struct gpmu_set;
struct gpmu_snapshot;

/* The library's version, such as "1.2.0". */
const char *gpmu_version(void);

#include <gpmu/error.h>
#include <gpmu/cpus.h>
#include <gpmu/machine.h>
#include <gpmu/event.h>
#include <gpmu/snapshot.h>
#include <gpmu/totals.h>
#include <gpmu/set.h>
#include <gpmu/counter.h>
#include <gpmu/region.h>
#include <gpmu/metric.h>
#include <gpmu/alert.h>
#include <gpmu/status.h>
#include <gpmu/tools.h>
#include <gpmu/summary.h>
#include <gpmu/saved.h>
#include <gpmu/statistics.h>
#include <gpmu/job.h>
#include <gpmu/sampled.h>

#ifdef __cplusplus
}

#include <gpmu/region-guard.h>
#endif

#endif
