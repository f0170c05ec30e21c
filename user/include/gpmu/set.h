/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Counter sets: events, and the targets to count them on. Part of <gpmu.h>. */
#ifndef GPMU_SET_H
#define GPMU_SET_H

#define GPMU_SET_SUM_CPUS (1U << 0) /* snapshots have one row for each target */
#define GPMU_SET_NO_VERIFY (1U << 1) /* reads do not check the control registers, and cost less */

/*
 * Makes a stopped set with no target, from a copy of @events. This chooses the back end, and takes
 * the counters. A set's targets are all CPUs, all tasks or all cgroups.
 */
struct gpmu_set *gpmu_set_new(const struct gpmu_events *events, uint32_t flags);

/* In one call, a running set on the shared machine that counts @cpus, or every CPU if NULL. */
struct gpmu_set *gpmu_set_open_cpus(const char *events, const char *cpus);
void gpmu_set_free(struct gpmu_set *set);

const struct gpmu_events *gpmu_set_events(const struct gpmu_set *set);

/* GPMU_BACKEND_GPMU or GPMU_BACKEND_PERF. */
enum gpmu_backend gpmu_set_backend(const struct gpmu_set *set);

/* One line for the user if the set did not get the back end that it tried first, or NULL. */
const char *gpmu_set_note(const struct gpmu_set *set);

/*
 * Each adds a target, whether or not the set runs, and returns its number. Numbers count up from 0
 * and are not reused. A NULL @cpus is every CPU that is present; an id of 0 is the caller.
 *
 * @flags are GPMU_ADD_NEW_THREADS, GPMU_ADD_NEW_PROCESSES and GPMU_ADD_ON_EXEC. For a command,
 * fork, hold the child back, add it as a process with GPMU_ADD_COMMAND, start the set and let the
 * child exec. Its totals can still be read after it has been reaped.
 *
 * A cgroup's @path is relative to gpmu_cgroup_root(), with or without a leading slash, or includes
 * it. The cgroups below it are counted too. The target is the path: if the cgroup is removed and
 * made again, its row goes on counting the new one. See gpmu_set_follow().
 */
#define GPMU_ADD_DESCENDANTS (GPMU_ADD_NEW_THREADS | GPMU_ADD_NEW_PROCESSES)
#define GPMU_ADD_COMMAND (GPMU_ADD_DESCENDANTS | GPMU_ADD_ON_EXEC)

int gpmu_set_add_cpus(struct gpmu_set *set, const struct gpmu_cpus *cpus);
int gpmu_set_add_thread(struct gpmu_set *set, pid_t tid, uint32_t flags);
int gpmu_set_add_process(struct gpmu_set *set, pid_t pid, uint32_t flags);
int gpmu_set_add_cgroup(struct gpmu_set *set, const char *path, const struct gpmu_cpus *cpus);
int gpmu_set_remove(struct gpmu_set *set, int target);

/*
 * Keeps up with the targets: counts cgroups that were made again, takes in what perf_event has
 * reported of tasks, and checks perf_event's counters between reads that are far apart. Each read does
 * this too, and flags what it came too late for. To miss nothing, poll gpmu_set_get_fd() for POLLIN
 * once the first target is added, and call this when it is ready. The descriptor is -1 if the set
 * needs no such care.
 */
int gpmu_set_follow(struct gpmu_set *set);
int gpmu_set_get_fd(struct gpmu_set *set);

/* Totals stay across a stop, and a start adds to them. Repeating either does nothing. */
int gpmu_set_start(struct gpmu_set *set);
int gpmu_set_stop(struct gpmu_set *set);

/* The totals so far: a row for each task target, and for each CPU of the other targets. */
struct gpmu_snapshot *gpmu_set_read(struct gpmu_set *set);

/* The set's id in the module's netlink messages; 0 with the perf back end. */
uint64_t gpmu_set_id(const struct gpmu_set *set);

/* Where the alerts of a set with thresholds arrive (gpmu/alert.h), or NULL. The set closes it. */
struct gpmu_alerts *gpmu_set_alerts(const struct gpmu_set *set);

/*
 * Sends every alert that has been recorded. Unless they are NULL, stores one account for each of
 * the set's events in @deliveries, and the last sequence number that was used in @seq.
 */
int gpmu_set_flush(struct gpmu_set *set, struct gpmu_ioc_delivery *deliveries, uint64_t *seq);

#endif
