/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ioctls. A call with "try" in its name returns 0 or -errno; the others have to succeed. */
#ifndef COMMON_SET_H
#define COMMON_SET_H

#include <linux/gpmu.h>
#include <sys/ioctl.h>

#include "worker.h"

#define NO_SOCKET (-1)

struct set {
	int fd;
	uint32_t nr_events;
	uint32_t nr_targets;
	uint64_t id;
	bool clears; /* it has a GPMU_TRIGGER_ABOVE */
	struct gpmu_ioc_refusal refusal; /* of the last CREATE or ADD */
};

struct target {
	enum gpmu_ioc_kind kind;
	int object;
	uint32_t flags;
	uint64_t cpus; /* 0 for all */
};

#define ON_CPU(cpu) ((struct target){ .kind = GPMU_KIND_CPUS, .cpus = 1ULL << (cpu) })
#define ON_ALL_CPUS ((struct target){ .kind = GPMU_KIND_CPUS })
#define ON_CGROUP(fd) ((struct target){ .kind = GPMU_KIND_CGROUP, .object = (fd) })
#define ON_TASK(what, pid, how) ((struct target){ .kind = (what), .object = (pid), .flags = (how) })
#define ON_THREAD(tid) ON_TASK(GPMU_KIND_THREAD, tid, 0)
#define ON_FAMILY(pid) \
	ON_TASK(GPMU_KIND_PROCESS, pid, GPMU_ADD_NEW_THREADS | GPMU_ADD_NEW_PROCESSES)

struct row {
	struct gpmu_ioc_row head;
	struct gpmu_ioc_value value[GPMU_MAX_EVENTS];
};

int device_open(void);
struct gpmu_ioc_info info(void);
unsigned int nr_general(void);
/* Returns a file that holds a pause until it is closed. */
int pause_counters(void);
/* The register of that name, which has to exist. */
uint64_t read_register(int cpu, const char *name);
unsigned int enabled_counters(int cpu);
/* Waits until no set exists and no counter is enabled. */
void await_idle(void);

/* A target of the given kind that covers the process, which has to stay on WORK_CPU. */
struct target target_around(enum gpmu_ioc_kind kind, pid_t pid);

/* Opens the device too, and closes it again after a failure. */
int set_try_create(struct set *set, const struct gpmu_ioc_event *events, uint32_t nr, int socket);
struct set set_create(const struct gpmu_ioc_event *events, uint32_t nr);
/* Targets are numbered from 0 in the order in which they are added. */
int set_try_add(struct set *set, struct target target);
void set_add(struct set *set, struct target target);
void set_start(const struct set *set);
void set_stop(const struct set *set);
void set_close(const struct set *set);
/* CREATE, ADD and START. */
struct set set_run(const struct gpmu_ioc_event *events, uint32_t nr, struct target target);
struct set set_watch(const struct gpmu_ioc_event *events, uint32_t nr, struct target target,
		     int socket);

int set_nr_rows(const struct set *set, uint32_t flags);
struct row set_row(const struct set *set, uint32_t flags, unsigned int index);
/* The first target's sum after a check of the counters. */
struct row set_verified(const struct set *set);
/* The first target's sum over its CPUs, and the first event's count in a target's sum. */
struct row set_sum(const struct set *set);
uint64_t set_count(const struct set *set, unsigned int target);
/* Returns the last sequence number. */
uint64_t set_flush(const struct set *set, struct gpmu_ioc_delivery *deliveries);

/* Waits until the sets have the counters, and checks that @set counts a run of the worker. */
void must_count(const struct set *set, struct worker *worker);

/* The estimate for an event that took turns. */
uint64_t scaled(const struct row *row, unsigned int event);

#endif
