/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A set's counts come from up to three sources: the module, perf_event, and clocks that the library
 * reads itself. Each source updates the scalers of its own events.
 */
#ifndef GPMU_PRIVATE_SET_H
#define GPMU_PRIVATE_SET_H

#include <pthread.h>

#include "cpu-list.h"
#include "set/scale.h"

struct gpmu_target {
	struct gpmu_target_info info;
	uint32_t flags; /* GPMU_ADD_* */
	bool attached; /* the sources count it; false only for a cgroup that could not be renewed */
	bool watched; /* pinned in the set's tree of cgroups */
	bool remade; /* that tree has told of a new cgroup at its path */
	bool listed; /* among the set's tasks */
	pid_t process; /* a listed task's */
	int *cpus;
	size_t nr_cpus; /* 0 for tasks */
	size_t nr_rows;
	uint32_t *row_flags;
	struct gpmu_scaler *scalers; /* by row, then by event */
	struct gpmu_cell *earlier; /* likewise: the totals of a cgroup's predecessors, or NULL */
	uint32_t misses; /* how often the target ran before the set could count it */

	/* Each source's own. */
	struct gpmu_perf_target *perf;
	struct gpmu_clocks *clocks;
	char *path; /* a cgroup's directory */
	char title[]; /* for messages */
};

/* The set is locked for every call but open() and close(). Calls with nothing to do are NULL. */
struct gpmu_source_ops {
	/* Takes what the source's events need. close() is called even if this fails. */
	int (*open)(struct gpmu_set *set);
	void (*close)(struct gpmu_set *set);
	int (*add)(struct gpmu_set *set, struct gpmu_target *target);
	/* Stops counting a target that was added. */
	void (*remove)(struct gpmu_set *set, struct gpmu_target *target);
	/* Frees what add() made, even if that failed. It must be harmless in a child after fork(). */
	void (*release)(struct gpmu_set *set, struct gpmu_target *target);
	/* Called before @set->running changes. */
	int (*enable)(struct gpmu_set *set, bool on);
	/* Brings the scalers and the row flags up to date. @verify asks for the costlier checks. */
	int (*collect)(struct gpmu_set *set, bool verify);
	/* The caller is going to poll the set, which has a target. This may be called again. */
	void (*watch)(struct gpmu_set *set);
	/* Serves the descriptors that the source gave to gpmu_set_watch(). */
	void (*follow)(struct gpmu_set *set);
	/* As gpmu_set_flush(), for the events of this source. @seq is not NULL. */
	int (*flush)(struct gpmu_set *set, struct gpmu_ioc_delivery *deliveries, uint64_t *seq);
	/* As gpmu_set_space_alerts(), for an event of this source. */
	int (*space)(struct gpmu_set *set, size_t event, uint64_t spacing);
};

extern const struct gpmu_source_ops gpmu_module_source, gpmu_perf_source, gpmu_clock_source;

struct gpmu_set {
	/* Fixed by gpmu_set_new(). */
	struct gpmu_events *events;
	const struct gpmu_source_ops **source_of; /* by event; NULL for one that was refused */
	const struct gpmu_source_ops *sources[4]; /* those in use, the module first, then NULL */
	uint32_t flags;
	enum gpmu_backend backend;
	uint64_t origin;
	uint64_t id; /* the module's for it */
	unsigned int generation;
	char *note;
	struct gpmu_alerts *alerts;
	struct gpmu_module_set *module; /* the module's own, or NULL if it is not a source */
	struct gpmu_perf_set *perf; /* likewise */

	pthread_mutex_t lock; /* guards the rest, and the contents of the targets and the sources */
	struct gpmu_target **targets; /* by number */
	size_t nr_targets, max_targets;
	void *tasks; /* for tsearch(): the task targets of a set that the module does not count */
	size_t nr_rows;
	int next_number;
	pid_t timed_command; /* see gpmu_set_time_command() */
	struct gpmu_description *description; /* NULL from a change of targets to the next read */
	struct gpmu_place *places; /* by CPU */
	size_t nr_places;
	int epoll_fd; /* -1 until it is needed */
	struct gpmu_cgroup_tree *cgroups; /* NULL until gpmu_set_get_fd() */
	bool any_remade;
	bool running;
	uint64_t started_ns;
	uint64_t elapsed_ns; /* up to the last stop */
	uint64_t serial;
	/* A struct gpmu_counter's thread. Clearing it makes its next read look at the scalers. */
	const void **fast_reader;
};

/* This declares @source. NOLINTBEGIN(bugprone-macro-parentheses) */
#define for_each_source(source, set) \
	for (const struct gpmu_source_ops *const *source = (set)->sources; *source; source++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool gpmu_target_is_task(const struct gpmu_target *target)
{
	return gpmu_kind_is_task(target->info.kind);
}

static inline struct gpmu_scaler *gpmu_target_scalers(const struct gpmu_set *set,
						      const struct gpmu_target *target, size_t row)
{
	return &target->scalers[row * set->events->count];
}

/* How many CPUs each of a target's rows covers. */
static inline size_t gpmu_target_row_cpus(const struct gpmu_target *target)
{
	return target->nr_rows == 1 ? target->nr_cpus : 1;
}

/* set.c */
int gpmu_set_lock(struct gpmu_set *set); /* fails in a child of the set's creator */
uint64_t gpmu_set_elapsed(const struct gpmu_set *set);

/* read.c */
int gpmu_set_collect(struct gpmu_set *set, bool verify);

/* target.c */
int gpmu_target_attach(struct gpmu_set *set, struct gpmu_target *target);
void gpmu_target_detach(struct gpmu_set *set, struct gpmu_target *target);
void gpmu_target_free(struct gpmu_set *set, struct gpmu_target *target);
void gpmu_set_forget_description(struct gpmu_set *set);
bool gpmu_target_gone(const struct gpmu_target *target);
int gpmu_fail_target(int code, const struct gpmu_target *target);

/* cgroup.c */
int gpmu_cgroup_open(const struct gpmu_target *target);
uint64_t gpmu_cgroup_id(const char *path); /* 0 if there is no such directory */
bool gpmu_cgroup_has_run(const char *path);
int gpmu_cgroups_follow(struct gpmu_set *set);
void gpmu_cgroup_watch(struct gpmu_set *set, struct gpmu_target *target);
bool gpmu_cgroup_renew(struct gpmu_set *set, struct gpmu_target *target, bool promptly);
int gpmu_set_watch(struct gpmu_set *set, int fd); /* makes @fd part of gpmu_set_get_fd() */

/*
 * counter.c, for gpmu_counter_fetch_each(): a counter of all the caller's threads, and one of its own.
 * That takes the set over, even if it fails, unless others have it @shared.
 */
struct gpmu_counter *gpmu_counter_new_for_process(const struct gpmu_events *events);
struct gpmu_counter *gpmu_counter_join(struct gpmu_set *set, bool shared);
/*
 * gpmu_counter_read(), which also adds each event's flags to @flags. After the counts it
 * stores the target's CPU time, or 0 if no event tells that. @time_ns gets the time of the read.
 * Calls for a counter of the process must not overlap.
 */
int gpmu_counter_fetch_each(struct gpmu_counter *counter, uint64_t *counts, uint32_t *flags,
			    uint64_t *time_ns);

/* rdpmc.c: whether the process has perf_event's leave to use RDPMC for good. With @ask, it asks once. */
bool gpmu_rdpmc_hold(bool ask);

/* module-verify.c: before a checked read. It keeps *@due_ns, which is to be zeroed when counting starts. */
void gpmu_module_verify(const struct gpmu_set *set, int fd, uint64_t *due_ns);

/* source-module.c */
bool gpmu_module_counts_all(const struct gpmu_set *set); /* and no more than fit in its page */
/* Reads such a set's one row, with no lock. Returns false unless it has had no fault of any kind. */
bool gpmu_module_read_exact(const struct gpmu_set *set, uint64_t *counts, size_t nr,
			    uint64_t *enabled_ns);
void *gpmu_module_map_page(const struct gpmu_set *set,
			   off_t offset); /* NULL if the set cannot have one */

#endif
