/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef GPMU_PRIVATE_REGION_H
#define GPMU_PRIVATE_REGION_H

#include <pthread.h>
#include <sys/queue.h>

#include "set/set.h"

struct region {
	const char *name; /* first, so that a pointer to a name serves as a key */
	struct region *parent, *child, *sibling; /* children are in the order of their first use */
	struct region **last_child;
	void *by_name; /* the children, for tsearch(); the report does not use it */
	uint32_t depth;
	uint32_t flags; /* GPMU_COUNT_* */
	uint64_t calls;
	uint64_t check; /* its thread's @nr_checks when it last ended */
	uint64_t entered_ns, total_ns;
	/* Each has one figure for each event. */
	uint64_t *entered; /* the counts at the last begin */
	uint64_t *margins; /* by how much the totals may be off, because threads were read in turn */
	uint64_t totals[];
};

struct region_thread {
	struct region_thread *next; /* in the order of their first region */

	LIST_ENTRY(region_thread) link; /* among those that have a @counter */
	pid_t tid;
	struct gpmu_counter *counter; /* its own; NULL for the main thread while that leads */
	bool shares_set;
	bool leads; /* its regions include the threads that have none */
	uint32_t flags; /* GPMU_COUNT_* that hold for all its regions */
	uint64_t checked_ns, nr_checks; /* of its counters */
	uint64_t retry_ns; /* when to try again to open them */
	pthread_mutex_t lock; /* keeps a report from seeing the tree half changed */
	struct region *root, *current;
	/* Each has one figure for each event. */
	uint64_t *offsets; /* what the threads that it once led have added */
	uint64_t *margins; /* of the last read */
	uint64_t now[];
};

/* The lock guards the rest, and comes before a thread's. The events are fixed once there is a thread. */
extern struct gpmu_regions {
	pthread_mutex_t lock;
	struct gpmu_events *events;
	size_t nr_events;
	char *path;
	bool forked;
	struct region_thread *threads, **last_thread;
	uint64_t nr_lost; /* calls that failed to begin */
	struct gpmu_saved_error loss; /* why the last of them did */
} gpmu_regions;

/* threads.c. Only gpmu_region_thread_read() is called without the regions' lock. */
int gpmu_region_thread_start(struct region_thread *thread);
void gpmu_region_thread_stop(struct region_thread *thread);
void gpmu_region_threads_forget(void);
/* These two return GPMU_COUNT_* flags, as gpmu_counter_read() does. */
int gpmu_region_thread_read(struct region_thread *thread, uint64_t *counts);
int gpmu_region_thread_check(struct region_thread *thread);

static inline bool gpmu_region_thread_counts(const struct region_thread *thread)
{
	return thread->counter || thread->leads;
}

/* region.c: checks a thread's counters, and flags its regions if need be. */
void gpmu_region_verify(struct region_thread *thread);

/* report.c */
void gpmu_region_report_at_exit(void);

#endif
