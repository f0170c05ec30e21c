/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps a running set on the cgroups that a target selects, as they come and go. The library counts
 * a cgroup again that is remade while it is in the set. This adds new ones and drops old ones.
 */
#ifndef GPMU_TOOLS_FOLLOW_H
#define GPMU_TOOLS_FOLLOW_H

#include "container.h"
#include "target.h"

/* A cgroup's path, whichever cgroup is there. */
struct followed {
	char *path; /* as in /proc/PID/cgroup */
	const char *name; /* as typed; from a pattern, relative to the root */
	struct container *container; /* NULL without --containers */
	int64_t key; /* stays the same if it is removed and made again within ten minutes */
	uint64_t gone_ns; /* when a read first found it removed; 0 while it is there */
	int target; /* its number in the set, or -1 */
	bool named; /* by itself and not by a pattern, so it is never dropped */
	bool exists;
	bool wanted; /* it is not in the set, and should be */
	bool complained;
};

/*
 * @set points to the running set, or to NULL while there is none. With @paths the follower also
 * keeps the path of every cgroup, for follow_path_of(). @target may be of any kind.
 */
struct follower *follow_new(const struct target *target, struct gpmu_set *const *set, bool paths);
void follow_free(struct follower *follower);

/* Gives a new set the cgroups that there are. Fails with the library's error if it takes none. */
int follow_add_targets(struct follower *follower, struct gpmu_set *set);

/* target_wait(), during which every follower takes in each new cgroup and name. */
enum wake follow_wait(const struct target *target, struct child *child, struct pollfd *fds,
		      size_t nr_fds, uint64_t deadline_ns);

/* Before a read: updates, and tries those again that the set had no room for. */
void follow_prepare(struct follower *follower);

/* After a read: notes which have gone, and drops what has had its last @step. */
void follow_prune(struct follower *follower, const struct gpmu_snapshot *step);

/* How many cgroups are selected and cannot be counted. */
size_t follow_nr_left_out(const struct follower *follower);

/* These return NULL for what is not known, or no longer. */
const struct followed *follow_by_target(const struct follower *follower, int target);
const struct followed *follow_by_key(const struct follower *follower, int64_t key);
const char *follow_path_of(struct follower *follower, uint64_t id);

/* What stands for a row's target for as long as it is known: a cgroup's key, or else its number. */
int64_t follow_key_of(const struct gpmu_row *row, void *follower);
bool follow_knows(int64_t key, void *follower);

/* What to call it: a container's title, or else its name. For free(). */
char *follow_title(const struct followed *cgroup);

/* container_settle() for a cgroup that is a container. */
uint64_t follow_settle(struct follower *follower, const struct followed *cgroup, uint64_t now);

#endif
