// SPDX-License-Identifier: GPL-2.0-or-later
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include <gpmu/cgroup-tree.h>

#include "follow.h"
#include "message.h"
#include "text.h"

/* A cgroup that is back within this time, as when a service restarts, keeps its key. */
#define REMEMBER_NS (600 * NSEC_PER_SEC)
/* Where inotify fails an update walks the tree, so then they are this far apart. */
#define WALK_EVERY_NS NSEC_PER_SEC

struct link {
	int target;
	struct followed *cgroup;
};

struct follower {
	const struct target *target;
	struct gpmu_set *const *set;
	struct cgroup_patterns patterns;
	struct gpmu_cgroup_tree *tree; /* NULL if no cgroup can turn up, and no path is needed */
	uint64_t next_update_ns; /* 0 until inotify has failed */
	struct containers *containers; /* NULL without --containers */

	struct followed **cgroups; /* in order of key */
	size_t nr_cgroups;
	int64_t next_key;
	void *by_path; /* a tsearch() tree of the same */
	struct link *links; /* in order of target; one outlives its target by a read, for alerts */
	size_t nr_links;

	LIST_ENTRY(follower) list;
};

static LIST_HEAD(, follower) followers;
static size_t nr_followers;

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct followed *)a)->path, ((const struct followed *)b)->path);
}

static struct followed *find_path(const struct follower *follower, const char *path)
{
	struct followed **found = tfind(&(struct followed){ .path = (char *)path },
					&follower->by_path, compare_paths);

	return found ? *found : NULL;
}

/* @typed is NULL for one that a pattern selects. */
static struct followed *add_path(struct follower *follower, const char *path, const char *typed)
{
	struct followed *cgroup = xcalloc(1, sizeof(*cgroup));

	cgroup->path = xstrdup(path);
	cgroup->name = typed ?: cgroup->path + !!path[1];
	if (follower->containers)
		cgroup->container = container_get(follower->containers, path);
	cgroup->key = follower->next_key++;
	cgroup->target = -1;
	cgroup->named = typed;
	allocated(tsearch(cgroup, &follower->by_path, compare_paths));
	follower->cgroups =
		xgrow(follower->cgroups, follower->nr_cgroups, sizeof(struct followed *));
	follower->cgroups[follower->nr_cgroups++] = cgroup;
	return cgroup;
}

static void free_cgroup(struct follower *follower, struct followed *cgroup)
{
	tdelete(cgroup, &follower->by_path, compare_paths);
	container_put(follower->containers, cgroup->container);
	free(cgroup->path);
	free(cgroup);
}

/* On failure the cgroup stays wanted, and the library's error says why. */
static bool add_to_set(struct follower *follower, struct gpmu_set *set, struct followed *cgroup)
{
	const struct gpmu_cpus *cpus = follower->target->cpus;
	const struct rlimit files = spare_descriptors();

	cgroup->target = set == *follower->set ? gpmu_set_add_late_cgroup(set, cgroup->path, cpus) :
						 gpmu_set_add_cgroup(set, cgroup->path, cpus);
	setrlimit(RLIMIT_NOFILE, &files);

	cgroup->wanted = cgroup->target < 0;
	if (cgroup->wanted)
		return false;
	cgroup->complained = false;
	follower->links = xgrow(follower->links, follower->nr_links, sizeof(*follower->links));
	follower->links[follower->nr_links++] = (struct link){ cgroup->target, cgroup };
	return true;
}

static void add_late(struct follower *follower, struct followed *cgroup)
{
	if (!*follower->set || add_to_set(follower, *follower->set, cgroup) || cgroup->complained)
		return;
	message("leaving out the cgroup %s for now: %s", cgroup->path, gpmu_error_message());
	cgroup->complained = true;
}

static void on_change(void *data, const char *path, enum gpmu_cgroup_change change)
{
	struct follower *follower = data;
	struct followed *cgroup = find_path(follower, path);

	if (!cgroup && cgroup_patterns_match(&follower->patterns, path + !!path[1], NULL))
		cgroup = add_path(follower, path, NULL);
	if (!cgroup)
		return;
	if (change != GPMU_CGROUP_MISSED)
		cgroup->exists = change == GPMU_CGROUP_MADE;
	if (change != GPMU_CGROUP_REMOVED && cgroup->target < 0)
		add_late(follower, cgroup);
}

/* A list of names may hold some that do not exist yet, and so have no real path. */
static void add_awaited(struct follower *follower, const char *names)
{
	char *copy = xstrdup(names), *rest = copy, *name;
	const char *root = gpmu_cgroup_root();

	while ((name = text_next_item(&rest))) {
		char *path = gpmu_cgroup_get_path(name);

		if (!path) {
			name += strncmp(name, root, strlen(root)) ? 0 : strlen(root);
			for (const char *part; (part = strsep(&name, "/"));)
				if (*part && strcmp(part, ".") != 0)
					list_append(&path, "", "/%s", part);
			if (path && !find_path(follower, path))
				add_path(follower, path, NULL)->named = true;
		}
		free(path);
	}
	free(copy);
}

/* Cgroups come first, so that a link which has gone again still finds its container. */
static void update(struct follower *follower)
{
	if (follower->tree && now_ns() >= follower->next_update_ns &&
	    gpmu_cgroup_tree_update(follower->tree)) {
		if (!follower->next_update_ns)
			message("%s", gpmu_error_message());
		follower->next_update_ns = now_ns() + WALK_EVERY_NS;
	}
	if (follower->containers)
		containers_update(follower->containers);
}

struct follower *follow_new(const struct target *target, struct gpmu_set *const *set, bool paths)
{
	struct follower *follower = xcalloc(1, sizeof(*follower));

	follower->target = target;
	follower->set = set;
	LIST_INSERT_HEAD(&followers, follower, list);
	nr_followers++;
	follower->patterns.containers = target->containers;
	if (target->containers)
		follower->containers = containers_new(CONTAINER_LOGS);
	/* These come first, so that their keys are in the order of their names. */
	for (size_t i = 0; i < target->cgroups.nr; i++) {
		const struct cgroup *found = &target->cgroups.items[i];
		const char *path = found->path + strlen(gpmu_cgroup_root());
		const char *typed = target->open_ended ? NULL : found->name;

		add_path(follower, *path ? path : "/", typed)->exists = typed;
	}
	if (target->cgroup_patterns &&
	    !cgroup_patterns_parse(&follower->patterns, target->cgroup_patterns))
		add_awaited(follower, target->cgroup_patterns);
	if ((paths || target->cgroup_patterns || target->containers) && gpmu_cgroup_root())
		follower->tree = allocated(gpmu_cgroup_tree_new(true, on_change, follower));
	update(follower);
	return follower;
}

void follow_free(struct follower *follower)
{
	if (!follower)
		return;
	LIST_REMOVE(follower, list);
	nr_followers--;
	gpmu_cgroup_tree_free(follower->tree);
	cgroup_patterns_free(&follower->patterns);
	for (size_t i = 0; i < follower->nr_cgroups; i++)
		free_cgroup(follower, follower->cgroups[i]);
	containers_free(follower->containers);
	free(follower->cgroups);
	free(follower->links);
	free(follower);
}

int follow_add_targets(struct follower *follower, struct gpmu_set *set)
{
	update(follower);
	follower->nr_links = 0;
	for (size_t i = 0; i < follower->nr_cgroups; i++)
		follower->cgroups[i]->target = -1;
	for (size_t i = 0; i < follower->nr_cgroups; i++)
		if (follower->cgroups[i]->exists &&
		    !add_to_set(follower, set, follower->cgroups[i]) && !follower->nr_links &&
		    gpmu_error_kind() != GPMU_ERROR_TARGET)
			return -1;
	return 0;
}

/* May return WAKE_FD with none of @fds ready. */
static enum wake wait_once(const struct target *target, struct child *child, struct pollfd *fds,
			   size_t nr_fds, uint64_t deadline_ns)
{
	struct pollfd *all = xcalloc(nr_fds + 2 * nr_followers, sizeof(*all));
	uint64_t until_ns = deadline_ns;
	struct follower *follower;
	enum wake wake;
	size_t nr;

	for (nr = 0; nr < nr_fds; nr++)
		all[nr] = fds[nr];
	LIST_FOREACH(follower, &followers, list) {
		const bool rests = now_ns() < follower->next_update_ns;
		const int cgroups =
			follower->tree && !rests ? gpmu_cgroup_tree_get_fd(follower->tree) : -1;
		const int names = follower->containers ? containers_fd(follower->containers) : -1;

		all[nr++] = (struct pollfd){ .fd = cgroups, .events = POLLIN };
		all[nr++] = (struct pollfd){ .fd = names, .events = POLLIN };
		if (rests)
			until_ns = MIN(until_ns, follower->next_update_ns);
	}
	wake = target_wait(target, child, all, nr, until_ns);
	for (nr = 0; nr < nr_fds; nr++)
		fds[nr].revents = all[nr].revents;
	LIST_FOREACH(follower, &followers, list) {
		if (all[nr].revents || all[nr + 1].revents)
			update(follower);
		nr += 2;
	}
	free(all);
	return wake == WAKE_DEADLINE && until_ns < deadline_ns ? WAKE_FD : wake;
}

enum wake follow_wait(const struct target *target, struct child *child, struct pollfd *fds,
		      size_t nr_fds, uint64_t deadline_ns)
{
	for (;;) {
		const enum wake wake = wait_once(target, child, fds, nr_fds, deadline_ns);

		if (wake != WAKE_FD)
			return wake;
		for (size_t i = 0; i < nr_fds; i++)
			if (fds[i].revents)
				return WAKE_FD;
	}
}

static int compare_target(const void *target, const void *link)
{
	return *(const int *)target - ((const struct link *)link)->target;
}

static struct followed *find_target(const struct follower *follower, int target)
{
	const struct link *link = follower->nr_links ?
					  bsearch(&target, follower->links, follower->nr_links,
						  sizeof(*link), compare_target) :
					  NULL;

	return link ? link->cgroup : NULL;
}

static void forget_old(struct follower *follower, uint64_t now)
{
	size_t kept = 0;

	for (size_t i = 0; i < follower->nr_links; i++)
		if (follower->links[i].target == follower->links[i].cgroup->target)
			follower->links[kept++] = follower->links[i];
	follower->nr_links = kept;

	kept = 0;
	for (size_t i = 0; i < follower->nr_cgroups; i++) {
		struct followed *cgroup = follower->cgroups[i];

		if (cgroup->target >= 0 || cgroup->named || cgroup->wanted || cgroup->exists ||
		    (cgroup->gone_ns && now - cgroup->gone_ns < REMEMBER_NS)) {
			follower->cgroups[kept++] = cgroup;
		} else {
			free_cgroup(follower, cgroup);
		}
	}
	follower->nr_cgroups = kept;
}

void follow_prepare(struct follower *follower)
{
	update(follower);
	/* Without a set no read follows, and cgroups come and go all the same. */
	if (!*follower->set)
		forget_old(follower, now_ns());
	for (size_t i = 0; i < follower->nr_cgroups; i++)
		if (follower->cgroups[i]->wanted)
			add_late(follower, follower->cgroups[i]);
}

void follow_prune(struct follower *follower, const struct gpmu_snapshot *step)
{
	const uint64_t now = now_ns();
	const struct gpmu_row *row;

	forget_old(follower, now);
	for (size_t i = 0; (row = gpmu_snapshot_row(step, i)); i++) {
		struct followed *cgroup = find_target(follower, row->target);

		if (!cgroup || cgroup->target < 0)
			continue;
		cgroup->gone_ns = row->flags & GPMU_ROW_GONE ? cgroup->gone_ns ?: now : 0;
		if (cgroup->gone_ns && !cgroup->named && !cgroup->exists &&
		    !gpmu_set_remove(*follower->set, cgroup->target))
			cgroup->target = -1;
	}
}

size_t follow_nr_left_out(const struct follower *follower)
{
	size_t nr = 0;

	for (size_t i = 0; i < follower->nr_cgroups; i++)
		nr += follower->cgroups[i]->wanted;
	return nr;
}

const struct followed *follow_by_target(const struct follower *follower, int target)
{
	return find_target(follower, target);
}

static int compare_key(const void *key, const void *item)
{
	const int64_t wanted = *(const int64_t *)key,
		      found = (*(struct followed *const *)item)->key;

	return (wanted > found) - (wanted < found);
}

const struct followed *follow_by_key(const struct follower *follower, int64_t key)
{
	struct followed **found = follower->nr_cgroups ?
					  bsearch(&key, follower->cgroups, follower->nr_cgroups,
						  sizeof(struct followed *), compare_key) :
					  NULL;

	return found ? *found : NULL;
}

const char *follow_path_of(struct follower *follower, uint64_t id)
{
	if (!follower->tree)
		return NULL;
	if (!gpmu_cgroup_tree_find(follower->tree, id))
		update(follower);
	return gpmu_cgroup_tree_find(follower->tree, id);
}

int64_t follow_key_of(const struct gpmu_row *row, void *follower)
{
	const struct followed *cgroup = find_target(follower, row->target);

	return cgroup ? cgroup->key : row->target;
}

bool follow_knows(int64_t key, void *follower)
{
	return ((struct follower *)follower)->target->kind != TARGET_CGROUPS ||
	       follow_by_key(follower, key);
}

char *follow_title(const struct followed *cgroup)
{
	return cgroup->container ? container_title(cgroup->container) : xstrdup(cgroup->name);
}

uint64_t follow_settle(struct follower *follower, const struct followed *cgroup, uint64_t now)
{
	return container_settle(follower->containers, cgroup->container, now);
}
