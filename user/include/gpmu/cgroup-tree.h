/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Follows cgroups as they are made and removed. For gpmu's own use: the calls have the symbol
 * version GPMU_PRIVATE. A tree is for one thread at a time. Paths are as in /proc/PID/cgroup.
 */
#ifndef GPMU_CGROUP_TREE_H
#define GPMU_CGROUP_TREE_H

#include <stdbool.h>
#include <stdint.h>

enum gpmu_cgroup_change {
	GPMU_CGROUP_MADE,
	GPMU_CGROUP_REMOVED,
	GPMU_CGROUP_MISSED, /* made and removed again before the tree could look at it */
};

/* This must not change the tree that calls it. */
typedef void gpmu_cgroup_function(void *data, const char *path, enum gpmu_cgroup_change change);

/*
 * With @all the tree follows every cgroup, and its first update reports each one as made, parents
 * first. Otherwise it follows only pinned paths. @on_change may be NULL.
 */
struct gpmu_cgroup_tree *gpmu_cgroup_tree_new(bool all, gpmu_cgroup_function *on_change,
					      void *data);
void gpmu_cgroup_tree_free(struct gpmu_cgroup_tree *tree);

/*
 * Follows @path and the cgroups above it from now on, whether or not they exist, until each pin
 * has been undone. Neither call reports a change. A pin returns 0 or -ENOMEM.
 */
int gpmu_cgroup_tree_pin(struct gpmu_cgroup_tree *tree, const char *path);
void gpmu_cgroup_tree_unpin(struct gpmu_cgroup_tree *tree, const char *path);

/* Readable when an update has work. -1 if the user's inotify instances are all in use. */
int gpmu_cgroup_tree_get_fd(const struct gpmu_cgroup_tree *tree);

/*
 * Reports what has changed, at a cost that does not depend on the number of other cgroups. It fails
 * if the kernel could not tell of every change. It has then looked at every cgroup that it follows
 * instead, and so has missed only those that came and went since the last update.
 */
int gpmu_cgroup_tree_update(struct gpmu_cgroup_tree *tree);

/*
 * The path of the cgroup with @id, as alerts give it, even if it has lately been removed; or NULL.
 * The path lasts until the next call on the tree.
 */
const char *gpmu_cgroup_tree_find(const struct gpmu_cgroup_tree *tree, uint64_t id);

#endif
