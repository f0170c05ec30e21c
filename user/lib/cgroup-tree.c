// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A copy of the cgroup hierarchy, kept up to date by inotify. An event is only a reason to look at
 * one path again, because the cgroup that it tells of may have been replaced since.
 */
#include <dirent.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"

/* An alert may be read after its cgroup was removed, so this many removed ones keep their names. */
#define NR_REMOVED 1024

LIST_HEAD(node_list, node);

struct node {
	char *path;
	uint64_t id; /* 0 while there is no such cgroup */
	int watch; /* inotify's descriptor, or -1 */
	unsigned int pins; /* on this path and on those below it */
	struct node_list children;

	LIST_ENTRY(node) sibling;
};

struct gpmu_cgroup_tree {
	bool all;
	gpmu_cgroup_function *on_change;
	void *data;
	const char *mount;
	int fd;
	int error; /* an errno, if inotify may not tell of every change */
	struct node *root;
	void *by_path, *by_id, *by_watch; /* tsearch() trees of the nodes */
	struct removed {
		uint64_t id;
		char *path;
	} removed[NR_REMOVED];
	size_t nr_removed; /* ever; the array is a ring */
};

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct node *)a)->path, ((const struct node *)b)->path);
}

static int compare_ids(const void *a, const void *b)
{
	const struct node *left = a, *right = b;

	return (left->id > right->id) - (left->id < right->id);
}

static int compare_watches(const void *a, const void *b)
{
	return ((const struct node *)a)->watch - ((const struct node *)b)->watch;
}

static struct node *find(void *const *index, struct node key, __compar_fn_t compare)
{
	struct node **found = tfind(&key, index, compare);

	return found ? *found : NULL;
}

static struct node *find_path(const struct gpmu_cgroup_tree *tree, const char *path)
{
	return find(&tree->by_path, (struct node){ .path = (char *)path }, compare_paths);
}

static void report(const struct gpmu_cgroup_tree *tree, const char *path,
		   enum gpmu_cgroup_change change)
{
	if (tree->on_change)
		tree->on_change(tree->data, path, change);
}

static const char *directory_of(const struct gpmu_cgroup_tree *tree, const char *path,
				char directory[PATH_MAX])
{
	return snprintf(directory, PATH_MAX, "%s%s", tree->mount, path) < PATH_MAX ? directory : "";
}

static uint64_t read_id(const struct gpmu_cgroup_tree *tree, const char *path)
{
	char directory[PATH_MAX];
	struct stat status;

	if (stat(directory_of(tree, path, directory), &status) || !S_ISDIR(status.st_mode))
		return 0;
	return status.st_ino;
}

static struct node *add_node(struct gpmu_cgroup_tree *tree, struct node *parent, const char *path)
{
	struct node *node = calloc(1, sizeof(*node) + strlen(path) + 1);

	if (node) {
		node->path = memcpy(node + 1, path, strlen(path) + 1);
		node->watch = -1;
	}
	if (!node || !tsearch(node, &tree->by_path, compare_paths)) {
		free(node);
		tree->error = ENOMEM;
		return NULL;
	}
	if (parent)
		LIST_INSERT_HEAD(&parent->children, node, sibling);
	return node;
}

static void set_id(struct gpmu_cgroup_tree *tree, struct node *node, uint64_t id)
{
	if (node->id)
		tdelete(node, &tree->by_id, compare_ids);
	node->id = id;
	if (id && !tsearch(node, &tree->by_id, compare_ids))
		tree->error = ENOMEM;
}

static void start_watch(struct gpmu_cgroup_tree *tree, struct node *node)
{
	char directory[PATH_MAX];

	if (node->watch >= 0 || !node->id)
		return;
	node->watch = inotify_add_watch(tree->fd, directory_of(tree, node->path, directory),
					IN_CREATE | IN_DELETE | IN_ONLYDIR);
	if (node->watch >= 0 && !tsearch(node, &tree->by_watch, compare_watches))
		node->watch = -1;
	/* The parent tells of a removal, and a cgroup that we may not read hides those below it. */
	if (node->watch < 0 && errno != ENOENT && errno != EACCES)
		tree->error = tree->fd < 0 ? EMFILE : errno;
}

/* The kernel keeps the watch on a removed cgroup, so this must end it. */
static void stop_watch(struct gpmu_cgroup_tree *tree, struct node *node)
{
	if (node->watch < 0)
		return;
	tdelete(node, &tree->by_watch, compare_watches);
	inotify_rm_watch(tree->fd, node->watch);
	node->watch = -1;
}

static void free_node(struct gpmu_cgroup_tree *tree, struct node *node)
{
	stop_watch(tree, node);
	set_id(tree, node, 0);
	tdelete(node, &tree->by_path, compare_paths);
	LIST_REMOVE(node, sibling);
	free(node);
}

/* The node's cgroup has been removed, and so have those below it. Only pinned nodes stay. */
static void retire(struct gpmu_cgroup_tree *tree, struct node *node)
{
	for (struct node *child = LIST_FIRST(&node->children), *next; child; child = next) {
		next = LIST_NEXT(child, sibling);
		retire(tree, child);
	}
	if (node->id) {
		struct removed *removed = &tree->removed[tree->nr_removed++ % NR_REMOVED];

		free(removed->path);
		*removed = (struct removed){ node->id, strdup(node->path) };
		stop_watch(tree, node);
		set_id(tree, node, 0);
		report(tree, node->path, GPMU_CGROUP_REMOVED);
	}
	if (!node->pins)
		free_node(tree, node);
}

static void scan(struct gpmu_cgroup_tree *tree, struct node *node);

/* Looks at one path again, and below it if its cgroup is new. Returns whether it had changed. */
static bool refresh(struct gpmu_cgroup_tree *tree, struct node *parent, const char *path)
{
	struct node *node = find_path(tree, path);
	const uint64_t id = read_id(tree, path);

	if (id == (node ? node->id : 0))
		return false;
	if (node)
		retire(tree, node);
	node = id ? find_path(tree, path) ?: add_node(tree, parent, path) : NULL;
	if (node) {
		set_id(tree, node, id);
		report(tree, node->path, GPMU_CGROUP_MADE);
		scan(tree, node);
	}
	return true;
}

static char *path_below(const struct node *parent, const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%s", parent->path[1] ? parent->path : "", name);
	return path;
}

static void add_children(struct gpmu_cgroup_tree *tree, struct node *node)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	struct stat status;
	DIR *directory;

	/* With two links it has no cgroup below it, only control files. */
	if (stat(directory_of(tree, node->path, path), &status) || status.st_nlink == 2)
		return;
	directory = opendir(path);
	if (!directory) {
		if (errno != ENOENT && errno != EACCES)
			tree->error = errno;
		return;
	}
	while ((entry = readdir(directory)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			refresh(tree, node, path_below(node, entry->d_name, path));
	closedir(directory);
}

/* Looks at everything below a cgroup. The watch comes first, so that nothing falls between. */
static void scan(struct gpmu_cgroup_tree *tree, struct node *node)
{
	char path[PATH_MAX];

	if (tree->all || !LIST_EMPTY(&node->children))
		start_watch(tree, node);
	for (struct node *child = LIST_FIRST(&node->children), *next; child; child = next) {
		next = LIST_NEXT(child, sibling);
		snprintf(path, sizeof(path), "%s", child->path);
		if (!refresh(tree, node, path) && child->id)
			scan(tree, child);
	}
	if (tree->all)
		add_children(tree, node);
}

struct gpmu_cgroup_tree *gpmu_cgroup_tree_new(bool all, gpmu_cgroup_function *on_change, void *data)
{
	const char *mount = gpmu_cgroup_root();
	struct gpmu_cgroup_tree *tree;

	if (!mount)
		return NULL;
	tree = calloc(1, sizeof(*tree));
	if (tree)
		tree->root = add_node(tree, NULL, "/");
	if (!tree || !tree->root) {
		free(tree);
		gpmu_fail_memory();
		return NULL;
	}
	tree->all = all;
	tree->on_change = on_change;
	tree->data = data;
	tree->mount = mount;
	tree->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (!all)
		set_id(tree, tree->root, read_id(tree, "/"));
	return tree;
}

static void keep(void *node)
{
}

/* No watch is removed one by one, so a child of fork() leaves its parent's tree working. */
void gpmu_cgroup_tree_free(struct gpmu_cgroup_tree *tree)
{
	if (!tree)
		return;
	if (tree->fd >= 0)
		close(tree->fd);
	tdestroy(tree->by_id, keep);
	tdestroy(tree->by_watch, keep);
	tdestroy(tree->by_path, free);
	for (size_t i = 0; i < NR_REMOVED; i++)
		free(tree->removed[i].path);
	free(tree);
}

/* Cuts the last name off a path that is not the root's. */
static char *cut_to_parent(char *path)
{
	char *slash = strrchr(path, '/');

	slash[slash == path] = '\0';
	return path;
}

static struct node *pin(struct gpmu_cgroup_tree *tree, const char *path)
{
	struct node *parent, *node;
	char above[PATH_MAX];

	if (!path[1])
		return tree->root;
	snprintf(above, sizeof(above), "%s", path);
	parent = pin(tree, cut_to_parent(above));
	if (!parent)
		return NULL;
	start_watch(tree, parent);
	node = find_path(tree, path);
	if (!node) {
		node = add_node(tree, parent, path);
		if (node)
			set_id(tree, node, read_id(tree, path));
	}
	if (node)
		node->pins++;
	else
		gpmu_cgroup_tree_unpin(tree, above);
	return node;
}

int gpmu_cgroup_tree_pin(struct gpmu_cgroup_tree *tree, const char *path)
{
	return pin(tree, path) ? 0 : gpmu_fail_memory();
}

void gpmu_cgroup_tree_unpin(struct gpmu_cgroup_tree *tree, const char *path)
{
	char rest[PATH_MAX];

	for (snprintf(rest, sizeof(rest), "%s", path); rest[1]; cut_to_parent(rest)) {
		struct node *node = find_path(tree, rest);

		if (!--node->pins && (!tree->all || !node->id))
			free_node(tree, node);
	}
}

int gpmu_cgroup_tree_get_fd(const struct gpmu_cgroup_tree *tree)
{
	return tree->fd;
}

static void take_event(struct gpmu_cgroup_tree *tree, const struct inotify_event *event)
{
	struct node *parent =
		find(&tree->by_watch, (struct node){ .watch = event->wd }, compare_watches);
	const struct node *node;
	char path[PATH_MAX];
	bool known;

	if (event->mask & IN_Q_OVERFLOW)
		tree->error = ENOBUFS;
	if (!parent || !(event->mask & IN_ISDIR))
		return;
	node = find_path(tree, path_below(parent, event->name, path));
	if (!node && !tree->all)
		return;
	known = node && node->id;
	/* Each removal must end a cgroup that the tree knew, or else there was another. */
	if (!(refresh(tree, parent, path) && known) && event->mask & IN_DELETE)
		report(tree, path, GPMU_CGROUP_MISSED);
}

static int fail_to_watch(int error)
{
	return gpmu_fail(
		error == ENOMEM ? GPMU_ERROR_SYSTEM : GPMU_ERROR_LIMIT, error,
		"new cgroups may be noticed late: %s",
		error == ENOSPC ?
			"no inotify watch is left; raise fs.inotify.max_user_watches" :
		error == ENOBUFS ?
			"they came too fast; raise fs.inotify.max_queued_events" :
		error == EMFILE ?
			"no descriptor or inotify instance is left; raise `ulimit -n` or fs.inotify.max_user_instances" :
			strerror(error));
}

int gpmu_cgroup_tree_update(struct gpmu_cgroup_tree *tree)
{
	char events[16384] __attribute__((aligned(__alignof__(struct inotify_event))));
	const struct inotify_event *event;
	ssize_t size;
	int error;

	if (!tree->root->id) {
		set_id(tree, tree->root, read_id(tree, "/"));
		report(tree, "/", GPMU_CGROUP_MADE);
		scan(tree, tree->root);
		return tree->error ? fail_to_watch(tree->error) : 0;
	}
	while (tree->fd >= 0 && (size = read(tree->fd, events, sizeof(events))) > 0) {
		for (ssize_t at = 0; at < size; at += (ssize_t)(sizeof(*event) + event->len)) {
			event = (const struct inotify_event *)&events[at];
			take_event(tree, event);
		}
	}
	error = tree->error;
	if (!error)
		return 0;
	tree->error = 0;
	scan(tree, tree->root);
	return fail_to_watch(error);
}

const char *gpmu_cgroup_tree_find(const struct gpmu_cgroup_tree *tree, uint64_t id)
{
	const struct node *node = find(&tree->by_id, (struct node){ .id = id }, compare_ids);

	for (size_t i = 0; !node && i < NR_REMOVED; i++)
		if (tree->removed[i].id == id)
			return tree->removed[i].path;
	return node ? node->path : NULL;
}
