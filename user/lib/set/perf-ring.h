/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * perf events that write records. A writer is one such event. Writers that are bound to a CPU share
 * that CPU's ring, and any other has a ring of its own. The set's lock guards all of it.
 */
#ifndef GPMU_PERF_RING_H
#define GPMU_PERF_RING_H

#include <sys/queue.h>

#include "set/set.h"

struct gpmu_ring {
	int fd;
	struct perf_event_mmap_page *page; /* NULL until the ring is needed */
	size_t size; /* of its data */
};

struct gpmu_writer {
	uint64_t id; /* perf_event's */
	struct gpmu_ring own; /* @own.fd is the event, whichever ring it writes to */
	struct gpmu_writer *next; /* in its owner's list */
	void *owner;

	LIST_ENTRY(gpmu_writer) link; /* among those with a ring of their own */
};

struct gpmu_record {
	uint64_t id; /* its writer's */
	uint64_t time_ns;
	uint64_t ip, cgroup; /* of a sample; @cgroup is 0 if unknown */
	uint32_t type; /* PERF_RECORD_* */
	bool exec; /* a PERF_RECORD_COMM comes from an exec */
	pid_t pid, tid; /* for PERF_RECORD_FORK, the new task's */
	int cpu;
	char comm[16];
};

/* Starts as zeros. */
struct gpmu_rings {
	struct gpmu_ring *by_cpu;
	size_t nr_cpus;
	void *writers; /* for tsearch(), by id */
	size_t nr_writers;

	LIST_HEAD(, gpmu_writer) with_own;
	struct gpmu_record *records; /* taken from the rings, and not yet handled */
	size_t nr_records, max_records;
	bool lost; /* a ring has overflowed; the caller clears this */
};

/*
 * Adds to @list the writers that cover one of a target's threads or CPUs: one for each CPU if the
 * event is inherited, since the kernel then has no ring for it otherwise. Returns 0 or a negative
 * errno, and sets no error.
 */
int gpmu_writers_open(struct gpmu_set *set, struct gpmu_rings *rings, struct perf_event_attr *attr,
		      const struct gpmu_target *target, pid_t tid, int cpu, void *owner,
		      struct gpmu_writer **list);
void gpmu_writers_enable(const struct gpmu_writer *list, bool on);
void gpmu_writers_close(const struct gpmu_set *set, struct gpmu_rings *rings,
			struct gpmu_writer **list);

/* Handles, in order of time, every record that was written before the call. Returns that time. */
uint64_t gpmu_rings_drain(struct gpmu_set *set, struct gpmu_rings *rings,
			  void (*handle)(struct gpmu_set *set, void *owner,
					 const struct gpmu_record *record));
void gpmu_rings_free(const struct gpmu_set *set, struct gpmu_rings *rings);

#endif
