// SPDX-License-Identifier: LGPL-2.1-or-later
/* Adding a set's targets and removing them. */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "set/set.h"

struct request {
	enum gpmu_ioc_kind kind;
	int object; /* a cgroup's descriptor passes to the target */
	uint32_t flags;
	const struct gpmu_cpus *cpus;
	const char *name;
};

int gpmu_fail_target(int code, const struct gpmu_target *target)
{
	switch (code) {
	case ESRCH:
		return gpmu_fail(GPMU_ERROR_TARGET, code, "there is no %s", target->name);
	case ENOENT:
		return gpmu_fail(GPMU_ERROR_TARGET, code, "%s has been removed", target->name);
	case EEXIST:
		return gpmu_fail(GPMU_ERROR_TARGET, code, "%s is counted already", target->name);
	default:
		return gpmu_fail(GPMU_ERROR_SYSTEM, code, "cannot count %s: %m", target->name);
	}
}

static int compare_tasks(const void *a, const void *b)
{
	return ((const struct gpmu_target *)a)->object - ((const struct gpmu_target *)b)->object;
}

void gpmu_target_free(struct gpmu_set *set, struct gpmu_target *target)
{
	if (target->listed)
		tdelete(target, &set->tasks, compare_tasks);
	gpmu_perf_remove(set, target);
	if (target->kind == GPMU_KIND_CGROUP && target->object >= 0)
		close(target->object);
	free(target->cpus);
	free(target->row_flags);
	free(target->tallies);
	free(target);
}

static int lay_out(const struct gpmu_set *set, struct gpmu_target *target,
		   const struct gpmu_cpus *cpus)
{
	const size_t width = set->events->count;
	int cpu = -1;

	target->nr_cpus = cpus ? gpmu_cpus_count(cpus) : 0;
	target->nr_rows = cpus && !(set->flags & GPMU_SET_SUM_CPUS) ? target->nr_cpus : 1;
	target->cpus = calloc(target->nr_cpus + 1, sizeof(*target->cpus));
	target->row_flags = calloc(target->nr_rows, sizeof(*target->row_flags));
	target->tallies = calloc(target->nr_rows * width, sizeof(*target->tallies));
	if (!target->cpus || !target->row_flags || !target->tallies)
		return gpmu_fail_memory();

	for (size_t i = 0; i < target->nr_cpus; i++) {
		cpu = gpmu_cpus_next(cpus, cpu);
		target->cpus[i] = cpu;
	}
	for (size_t i = 0; i < width; i++)
		for (size_t row = 0; set->feeds[i] == GPMU_FEED_NONE && row < target->nr_rows;
		     row++)
			target->tallies[row * width + i].cell.value.flags =
				GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_NOT_SUPPORTED;
	return 0;
}

static int join_others(struct gpmu_set *set, struct gpmu_target *target)
{
	const struct gpmu_target *first = set->nr_targets ? set->targets[0] : target;
	struct gpmu_target **known;

	if (gpmu_target_is_task(target) ? !gpmu_target_is_task(first) : first->kind != target->kind)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "a set counts CPUs, tasks or cgroups, but no mixture of them");
	/* The module knows better, since it sees each thread. */
	if (set->fd >= 0 || !gpmu_target_is_task(target))
		return 0;
	known = tsearch(target, &set->tasks, compare_tasks);
	if (!known)
		return gpmu_fail_memory();
	target->listed = *known == target;
	return target->listed ? 0 : gpmu_fail_target(EEXIST, target);
}

static int make_room(struct gpmu_set *set)
{
	const size_t max = 2 * set->max_targets + 1;
	struct gpmu_target **targets;

	if (set->next_id == INT_MAX)
		return gpmu_fail(GPMU_ERROR_LIMIT, E2BIG, "the set has used up its target numbers");
	if (set->nr_targets < set->max_targets)
		return 0;
	targets = reallocarray(set->targets, max, sizeof(struct gpmu_target *));
	if (!targets)
		return gpmu_fail_memory();
	set->targets = targets;
	set->max_targets = max;
	return 0;
}

static int attach(struct gpmu_set *set, struct gpmu_target *target, const struct gpmu_cpus *cpus)
{
	if (join_others(set, target) || lay_out(set, target, cpus) || make_room(set))
		return gpmu_failure();
	target->id = set->next_id;
	if (gpmu_module_add(set, target, cpus))
		return gpmu_failure();
	if (gpmu_perf_add(set, target) || gpmu_clock_add(set, target)) {
		gpmu_module_command(set, GPMU_IOC_REMOVE, target->id);
		return gpmu_failure();
	}
	/* The module has its own reference, and a thousand cgroups should not take a file each. */
	if (target->kind == GPMU_KIND_CGROUP && set->fd >= 0 && !set->nr_channels) {
		close(target->object);
		target->object = -1;
	}
	return 0;
}

static int add(struct gpmu_set *set, const struct request *request)
{
	struct gpmu_target *target = calloc(1, sizeof(*target) + strlen(request->name) + 1);
	int ret;

	if (!target) {
		if (request->kind == GPMU_KIND_CGROUP)
			close(request->object);
		return gpmu_fail_memory();
	}
	target->kind = request->kind;
	target->object = request->object;
	target->flags = request->flags;
	memcpy(target->name, request->name, strlen(request->name));
	ret = gpmu_set_lock(set);
	if (ret) {
		gpmu_target_free(set, target);
		return ret;
	}
	ret = attach(set, target, request->cpus);
	if (ret) {
		gpmu_target_free(set, target);
	} else {
		set->targets[set->nr_targets++] = target;
		set->nr_rows += target->nr_rows;
		ret = set->next_id++;
	}
	pthread_mutex_unlock(&set->lock);
	return ret;
}

/* Gives the CPUs to count: those asked for, or all that are @present. */
static const struct gpmu_cpus *choose_cpus(const struct gpmu_cpus *cpus, struct gpmu_cpus *present)
{
	if (gpmu_cpus_read(present, GPMU_SYSFS_CPU, "present"))
		return NULL;
	if (!cpus)
		return present;
	if (gpmu_cpus_next(cpus, -1) < 0) {
		gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "the list of CPUs is empty");
		return NULL;
	}
	for (int cpu = gpmu_cpus_next(cpus, -1); cpu >= 0; cpu = gpmu_cpus_next(cpus, cpu)) {
		if (!gpmu_cpus_has(present, cpu)) {
			char *list = gpmu_cpus_format(present);

			gpmu_fail(GPMU_ERROR_TARGET, ENXIO,
				  "there is no CPU %d; this machine has %s", cpu, list ?: "others");
			free(list);
			return NULL;
		}
	}
	return cpus;
}

int gpmu_set_add_cpus(struct gpmu_set *set, const struct gpmu_cpus *cpus)
{
	struct gpmu_cpus present;
	const struct request request = {
		.kind = GPMU_KIND_CPUS,
		.cpus = choose_cpus(cpus, &present),
		.name = "whole CPUs",
	};

	return request.cpus ? add(set, &request) : gpmu_failure();
}

static int add_task(struct gpmu_set *set, enum gpmu_ioc_kind kind, pid_t id, uint32_t flags)
{
	char name[32];
	const struct request request = { .kind = kind, .object = id, .flags = flags, .name = name };

	if (flags & ~GPMU_ADD_COMMAND)
		return gpmu_fail_flags(flags);
	snprintf(name, sizeof(name), "%s %d", kind == GPMU_KIND_THREAD ? "thread" : "process", id);
	if (id < 0)
		return gpmu_fail(GPMU_ERROR_TARGET, ESRCH, "there is no %s", name);
	return add(set, &request);
}

int gpmu_set_add_thread(struct gpmu_set *set, pid_t tid, uint32_t flags)
{
	return add_task(set, GPMU_KIND_THREAD, tid ? tid : gettid(), flags);
}

int gpmu_set_add_process(struct gpmu_set *set, pid_t pid, uint32_t flags)
{
	return add_task(set, GPMU_KIND_PROCESS, pid ? pid : getpid(), flags);
}

static int open_cgroup(const char *path)
{
	const char *root = gpmu_cgroup_root(), *below = path;
	char full[2 * PATH_MAX];
	struct statfs fs;
	size_t length;
	int fd;

	if (!root)
		return gpmu_failure();
	length = strlen(root);
	if (!strncmp(path, root, length) && (!path[length] || path[length] == '/'))
		below += length;
	snprintf(full, sizeof(full), "%s/%s", root, below);
	fd = open(full, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && errno != ENOENT && errno != ENOTDIR)
		return gpmu_fail(errno == EACCES ? GPMU_ERROR_PERMISSION :
				 errno == EMFILE ? GPMU_ERROR_LIMIT :
						   GPMU_ERROR_SYSTEM,
				 errno, "cannot open the cgroup '%.300s': %m", path);
	if (fd >= 0 && !fstatfs(fd, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC)
		return fd;
	if (fd >= 0)
		close(fd);
	return gpmu_fail(GPMU_ERROR_TARGET, ENOENT, "there is no cgroup '%.300s' under %s", path,
			 root);
}

int gpmu_set_add_cgroup(struct gpmu_set *set, const char *path, const struct gpmu_cpus *cpus)
{
	struct gpmu_cpus present;
	char name[320];
	struct request request = {
		.kind = GPMU_KIND_CGROUP,
		.cpus = choose_cpus(cpus, &present),
		.name = name,
	};

	if (!request.cpus)
		return gpmu_failure();
	snprintf(name, sizeof(name), "the cgroup '%.300s'", path);
	request.object = open_cgroup(path);
	return request.object < 0 ? request.object : add(set, &request);
}

static int compare_id(const void *id, const void *place)
{
	const int wanted = *(const int *)id, found = (*(struct gpmu_target *const *)place)->id;

	return (wanted > found) - (wanted < found);
}

static int detach(struct gpmu_set *set, int id)
{
	const size_t size = sizeof(struct gpmu_target *);
	struct gpmu_target **place =
		set->nr_targets ? bsearch(&id, set->targets, set->nr_targets, size, compare_id) :
				  NULL;

	if (!place)
		return gpmu_fail(GPMU_ERROR_TARGET, ENOENT, "the set has no target %d", id);
	if (gpmu_module_command(set, GPMU_IOC_REMOVE, id))
		return gpmu_failure();
	set->nr_rows -= (*place)->nr_rows;
	set->nr_targets--;
	gpmu_target_free(set, *place);
	memmove(place, place + 1, (set->targets + set->nr_targets - place) * size);
	return 0;
}

int gpmu_set_remove(struct gpmu_set *set, int target)
{
	int err = gpmu_set_lock(set);

	if (err)
		return err;
	err = detach(set, target);
	pthread_mutex_unlock(&set->lock);
	return err;
}
