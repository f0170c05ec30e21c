/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's own perf events, as a reference and as a neighbour. */
#ifndef COMMON_PERF_H
#define COMMON_PERF_H

#include <linux/perf_event.h>

#include "worker.h"

#define SAMPLE_RATE "/proc/sys/kernel/perf_event_max_sample_rate"

#define WATCHDOG "/proc/sys/kernel/nmi_watchdog"

/* For a raw event in user mode. */
struct perf_event_attr perf_attr(uint64_t config);
int perf_try_open(struct perf_event_attr attr, pid_t pid, int cpu);
int perf_open(struct perf_event_attr attr, pid_t pid, int cpu);
/* A pinned event on one CPU. */
int perf_pin(uint64_t config, int cpu, bool disabled);
/* Samples of a task, one for each @period instructions. Nobody reads them. */
int perf_sample(pid_t pid, uint64_t period);
/* Until the case ends, slow interrupts do not have perf lower its rate and throttle its samples. */
void perf_keep_rate(void);
/* Has perf's core add all its events of @cpu again, so that the x86 driver packs the counters. */
void perf_reschedule(int cpu);
uint64_t perf_read(int fd);
/* Whether the event had a counter for all the time that it wanted one. */
bool perf_always_ran(int fd);
/* How many instructions perf counts for a run of the worker, which really takes *@ran. */
uint64_t perf_count_run(struct worker *worker, uint64_t *ran);
/* Checks that perf can count a run of the worker. */
void perf_must_count(struct worker *worker);

#endif
