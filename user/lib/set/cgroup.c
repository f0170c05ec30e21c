// SPDX-License-Identifier: LGPL-2.1-or-later
/* Cgroups as targets: finding one, and counting the one that is made in its place. */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "set/set.h"

static bool starts_with_directory(const char *path, const char *directory)
{
	const size_t length = strlen(directory);

	return !strncmp(path, directory, length) && (!path[length] || path[length] == '/');
}

char *gpmu_cgroup_get_path(const char *name)
{
	const char *root = gpmu_cgroup_root();
	char full[2 * PATH_MAX], *path;
	struct statfs fs;

	if (!root)
		return NULL;
	/* The last slash makes a control file fail. */
	snprintf(full, sizeof(full), "%s/%s/", starts_with_directory(name, root) ? "" : root, name);
	path = realpath(full, NULL);
	if (!path && errno != ENOENT && errno != ENOTDIR) {
		gpmu_fail(errno == EACCES ? GPMU_ERROR_PERMISSION : GPMU_ERROR_SYSTEM, errno,
			  "cannot open the cgroup '%.300s': %m", name);
		return NULL;
	}
	if (path && starts_with_directory(path, root) && !statfs(path, &fs) &&
	    fs.f_type == CGROUP2_SUPER_MAGIC)
		return path;
	free(path);
	gpmu_fail(
		GPMU_ERROR_TARGET, ENOENT,
		"there is no cgroup '%.300s' under %s; /proc/PID/cgroup names the one that a process is in",
		name, root);
	return NULL;
}

uint64_t gpmu_cgroup_id(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

/* Sources open the directory only for a moment, so that a thousand cgroups take no file each. */
int gpmu_cgroup_open(const struct gpmu_target *target)
{
	const int fd = open(target->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return gpmu_fail_target(errno, target);
	if (!fstat(fd, &status) && status.st_ino == target->info.id)
		return fd;
	close(fd);
	return gpmu_fail_target(ENOENT, target);
}

bool gpmu_cgroup_has_run(const char *path)
{
	static const char unused[] = "usage_usec 0\n";
	char text[32];

	/* CPU time is booked at ticks and switches, so a task may be running with none yet. */
	gpmu_read_text(text, sizeof(text), "%s/cgroup.events", path);
	if (strncmp(text, "populated 0", strlen("populated 0")) != 0)
		return true;
	gpmu_read_text(text, sizeof(text), "%s/cpu.stat", path);
	return strncmp(text, unused, strlen(unused)) != 0;
}

int gpmu_set_watch(struct gpmu_set *set, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	if (set->epoll_fd < 0)
		set->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (set->epoll_fd < 0 || epoll_ctl(set->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		return -errno;
	return 0;
}

/* Moves what the scalers have to the totals of the target's predecessors. */
static int retire_scalers(const struct gpmu_set *set, struct gpmu_target *target)
{
	const size_t width = set->events->count;

	if (!target->earlier)
		target->earlier = gpmu_alloc(target->nr_rows * width, sizeof(*target->earlier));
	if (!target->earlier)
		return gpmu_failure();
	for (size_t i = 0; i < target->nr_rows * width; i++) {
		struct gpmu_cell *earlier = &target->earlier[i];

		if (!set->source_of[i % width])
			continue;
		gpmu_cell_add(earlier, &target->scalers[i].cell);
		earlier->late_count = earlier->late_ns = 0;
		target->scalers[i] = (struct gpmu_scaler){};
	}
	return 0;
}

/*
 * Returns whether the target now counts a new cgroup at its path. The scalers must be up to date.
 * Unless this is called @promptly, other cgroups may have come and gone at that path unseen.
 */
bool gpmu_cgroup_renew(struct gpmu_set *set, struct gpmu_target *target, bool promptly)
{
	const uint64_t id = gpmu_cgroup_id(target->path);

	if (!id || (id == target->info.id && target->attached))
		return false;
	/* One that was made just now is left to gpmu_cgroups_follow(), which is about to hear of it. */
	if ((target->watched && !gpmu_cgroup_tree_find(set->cgroups, id)) ||
	    retire_scalers(set, target))
		return false;
	gpmu_target_detach(set, target);
	target->info.id = id;
	gpmu_set_forget_description(set);
	if (gpmu_target_attach(set, target))
		return false;
	target->misses += set->running && (!promptly || gpmu_cgroup_has_run(target->path));
	return true;
}

static void note_change(void *data, const char *path, enum gpmu_cgroup_change change)
{
	struct gpmu_set *set = data;

	for (size_t i = 0; change != GPMU_CGROUP_REMOVED && i < set->nr_targets; i++) {
		struct gpmu_target *target = set->targets[i];

		if (strcmp(target->info.name, path) != 0)
			continue;
		target->misses += change == GPMU_CGROUP_MISSED && set->running;
		target->remade = set->any_remade = true;
	}
}

int gpmu_cgroups_follow(struct gpmu_set *set)
{
	const bool promptly = set->cgroups && !gpmu_cgroup_tree_update(set->cgroups);

	if (!set->any_remade)
		return 0;
	if (gpmu_set_collect(set, true))
		return gpmu_failure();
	for (size_t i = 0; i < set->nr_targets; i++) {
		if (set->targets[i]->remade)
			gpmu_cgroup_renew(set, set->targets[i], promptly);
		set->targets[i]->remade = false;
	}
	set->any_remade = false;
	return 0;
}

/* A failure only delays the renewal until the next read, which then flags the gap. */
void gpmu_cgroup_watch(struct gpmu_set *set, struct gpmu_target *target)
{
	target->watched = set->cgroups && !gpmu_cgroup_tree_pin(set->cgroups, target->info.name);
}

int gpmu_set_follow(struct gpmu_set *set)
{
	struct epoll_event ready[64];
	int err = gpmu_set_lock(set);

	if (err)
		return err;
	while (set->epoll_fd >= 0 &&
	       epoll_wait(set->epoll_fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		continue;
	for_each_source(source, set)
		if ((*source)->follow)
			(*source)->follow(set);
	err = gpmu_cgroups_follow(set);
	pthread_mutex_unlock(&set->lock);
	return err;
}

int gpmu_set_get_fd(struct gpmu_set *set)
{
	int fd;

	if (gpmu_set_lock(set))
		return -1;
	if (!set->cgroups && set->nr_targets && set->targets[0]->path) {
		set->cgroups = gpmu_cgroup_tree_new(false, note_change, set);
		if (set->cgroups)
			gpmu_set_watch(set, gpmu_cgroup_tree_get_fd(set->cgroups));
		for (size_t i = 0; i < set->nr_targets; i++)
			gpmu_cgroup_watch(set, set->targets[i]);
	}
	for_each_source(source, set)
		if ((*source)->watch && set->nr_targets)
			(*source)->watch(set);
	fd = set->epoll_fd;
	pthread_mutex_unlock(&set->lock);
	return fd;
}
