/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to count on: -a, -C, -p, -t, -G, --for-each-cgroup, --containers, or a command. */
#ifndef GPMU_TOOLS_TARGET_H
#define GPMU_TOOLS_TARGET_H

#include <gpmu.h>

#include "cgroup.h"
#include "child.h"

enum target_kind {
	TARGET_CPUS,
	TARGET_COMMAND,
	TARGET_PROCESSES,
	TARGET_THREADS,
	TARGET_CGROUPS,
};

struct target {
	/* From the options; a list that is given twice is joined. */
	bool all_cpus;
	bool no_inherit;
	bool containers;
	char *cpu_list, *pid_list, *tid_list, *cgroup_list, *cgroup_patterns;
	/* Set by a tool that follows cgroups as they come: a pattern may match nothing yet. */
	bool cgroups_may_appear;

	/* From target_resolve(). */
	enum target_kind kind;
	bool by_default; /* nothing was named, so it is every CPU */
	bool open_ended; /* it also selects cgroups that are yet to be made: see follow.h */
	char **command; /* or NULL. Beside another target it only sets the duration. */
	struct gpmu_cpus *cpus; /* NULL for all */
	pid_t *ids;
	size_t nr_ids;
	struct cgroups cgroups;
	/* With several names after -G: by event, an index into @cgroups or -1 for no cgroup. */
	int *pairs;
	size_t nr_pairs;
};

/* Checks the options against each other and the machine, or dies. @command may be empty. */
void target_resolve(struct target *target, char **command);

/*
 * Adds it to a set that has had no target, in which number i is then @ids[i] or
 * @cgroups.items[i]. Returns 0, or what the library did.
 */
int target_add(const struct target *target, struct gpmu_set *set, const struct child *child);

/* Returns a running set on the target, or dies. For a command, call child_start() next. */
struct gpmu_set *target_open(const struct target *target, const struct gpmu_events *events,
			     uint32_t set_flags, const struct child *child);

/* Returns a new set that is remembered, or dies. Says once if it lacks its first back end. */
struct gpmu_set *set_new(const struct gpmu_events *events, uint32_t flags);

/*
 * target_wait() lets the library keep up with the targets of each set that is remembered. Forget a
 * set before it is freed, as set_free() does. These take NULL, and may be repeated.
 */
void set_remember(struct gpmu_set *set);
void set_forget(const struct gpmu_set *set);
void set_free(struct gpmu_set *set);

/*
 * perf_event takes descriptors for each target. This lowers the limit, so that adding targets
 * leaves some for clients, files and actions. Returns the limit to restore with setrlimit().
 */
struct rlimit spare_descriptors(void);

/* The GPMU_ADD_* flags for its tasks. */
uint32_t target_task_flags(const struct target *target);

/* child_wait(), which without a command also ends when every task of -p or -t has. */
enum wake target_wait(const struct target *target, struct child *child, struct pollfd *fds,
		      size_t nr_fds, uint64_t deadline_ns);

/* The target as it would be typed for gpmu-read, such as "-p 7 --timeout 10s"; for free(). */
char *target_retype(const struct target *target);

/* What perf would call the target, for free(). */
char *target_title(const struct target *target);

void target_free(struct target *target);

#endif
