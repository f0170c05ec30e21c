/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A set's events come from up to three places: the module, perf_event, and clocks that the library
 * reads itself. Each feeds its own events' tallies.
 */
#ifndef GPMU_PRIVATE_SET_H
#define GPMU_PRIVATE_SET_H

#include <pthread.h>

#include "cpus.h"
#include "event/events.h"
#include "snapshot/snapshot.h"

/* Where an event's count comes from. */
enum gpmu_feed {
	GPMU_FEED_NONE, /* it was refused */
	GPMU_FEED_MODULE,
	GPMU_FEED_MODULE_TIME, /* CPU time, which comes with each of the module's rows */
	GPMU_FEED_PERF,
	GPMU_FEED_CLOCK,
};

/* Indexed by enum gpmu_clock. */
struct gpmu_times {
	uint64_t ns[GPMU_CLOCK_SYSTEM + 1];
};

/* clock.c */
struct gpmu_clocks {
	struct gpmu_times last, total;
	struct gpmu_times reaped_before; /* the caller's children's, when the target was added */
	bool command; /* the caller will reap the task, and so get its times */
	bool ended; /* @last has all the time that the task ever took */
	bool lost; /* @total lacks a span that /proc could not tell of */
};

struct gpmu_target {
	int id;
	enum gpmu_ioc_kind kind;
	int object; /* as for GPMU_IOC_ADD */
	uint32_t flags; /* GPMU_ADD_* */
	bool listed; /* among the set's tasks */
	int *cpus;
	size_t nr_cpus; /* 0 for tasks */
	size_t nr_rows;
	uint32_t *row_flags;
	struct gpmu_tally *tallies; /* by row, then by event */

	struct gpmu_slot *slots; /* perf.c: one for each CPU or thread */
	size_t nr_slots;
	bool unsettled; /* perf.c: threads kept coming while it was added, and one may be missed */
	struct gpmu_clocks clocks;
	char name[]; /* for messages */
};

struct gpmu_set {
	/* Fixed by gpmu_set_new(). */
	struct gpmu_events *events;
	uint8_t *feeds; /* enum gpmu_feed, by event */
	uint32_t flags;
	uint32_t feeding; /* mask by enum gpmu_feed */
	enum gpmu_backend backend;
	uint64_t identity;
	unsigned int generation;
	char *note;

	int fd; /* the module's set, or -1 */
	uint64_t id;
	struct gpmu_alerts *alerts;
	uint16_t module_events[GPMU_MAX_EVENTS]; /* each one's index in the list */
	size_t nr_module_events;

	struct gpmu_channel *channels; /* perf.c */
	size_t nr_channels;

	pthread_mutex_t lock; /* guards the rest, and the targets' contents */
	struct gpmu_target **targets; /* by id */
	size_t nr_targets, max_targets;
	void *tasks; /* for tsearch(): the task targets of a set that the module does not count */
	size_t nr_rows;
	int next_id;
	bool running;
	uint64_t started_ns;
	uint64_t elapsed_ns; /* up to the last stop */
	uint64_t serial;
	void *module_rows;
	size_t module_capacity;
	/* A struct gpmu_counter's thread. Clearing it makes its next read look at the tallies. */
	const void **fast_reader;
};

static inline bool gpmu_target_is_task(const struct gpmu_target *target)
{
	return target->kind == GPMU_KIND_THREAD || target->kind == GPMU_KIND_PROCESS;
}

static inline struct gpmu_tally *gpmu_target_tallies(const struct gpmu_set *set,
						     const struct gpmu_target *target, size_t row)
{
	return &target->tallies[row * set->events->count];
}

/* How many CPUs each of a target's rows covers. */
static inline size_t gpmu_target_row_cpus(const struct gpmu_target *target)
{
	return target->nr_rows == 1 ? target->nr_cpus : 1;
}

/* set.c */
int gpmu_set_lock(struct gpmu_set *set); /* fails in a child of the set's creator */
int gpmu_set_collect(struct gpmu_set *set); /* brings every tally up to date */
uint64_t gpmu_set_elapsed(const struct gpmu_set *set);

/* target.c */
void gpmu_target_free(struct gpmu_set *set, struct gpmu_target *target);
int gpmu_fail_target(int code, const struct gpmu_target *target);

/* module.c */
int gpmu_module_create(struct gpmu_set *set);
void gpmu_module_destroy(struct gpmu_set *set);
int gpmu_module_add(struct gpmu_set *set, const struct gpmu_target *target,
		    const struct gpmu_cpus *cpus);
int gpmu_module_command(const struct gpmu_set *set, unsigned long request, unsigned long argument);
int gpmu_module_collect(struct gpmu_set *set);

/* perf-plan.c */
int gpmu_perf_plan(struct gpmu_set *set);

/* perf.c */
int gpmu_perf_add(const struct gpmu_set *set, struct gpmu_target *target);
void gpmu_perf_remove(const struct gpmu_set *set, struct gpmu_target *target);

/* perf-read.c */
void gpmu_perf_switch(const struct gpmu_set *set, struct gpmu_target *target, bool on);
void gpmu_perf_collect(const struct gpmu_set *set, struct gpmu_target *target);

/* clock.c */
int gpmu_clock_add(const struct gpmu_set *set, struct gpmu_target *target);
void gpmu_clock_fold(const struct gpmu_set *set, struct gpmu_target *target);
void gpmu_clock_collect(const struct gpmu_set *set, struct gpmu_target *target);
bool gpmu_target_gone(const struct gpmu_target *target);

#endif
