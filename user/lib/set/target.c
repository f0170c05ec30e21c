// SPDX-License-Identifier: LGPL-2.1-or-later
/* Adding a set's targets and removing them. */
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "set/set.h"

int gpmu_fail_target(int code, const struct gpmu_target *target)
{
	switch (code) {
	case ESRCH:
		return gpmu_fail(GPMU_ERROR_TARGET, code, "there is no %s", target->title);
	case ENOENT:
		return gpmu_fail(GPMU_ERROR_TARGET, code, "%s has been removed", target->title);
	case EEXIST:
		return gpmu_fail(GPMU_ERROR_TARGET, code, "%s is counted already", target->title);
	case EACCES:
		return gpmu_fail(GPMU_ERROR_PERMISSION, code, "no permission to count %s",
				 target->title);
	case EMFILE:
	case ENFILE:
		return gpmu_fail(GPMU_ERROR_LIMIT, EMFILE,
				 "out of file descriptors for %s; raise `ulimit -n`",
				 target->title);
	default:
		return gpmu_fail(GPMU_ERROR_SYSTEM, code, "cannot count %s: %m", target->title);
	}
}

bool gpmu_target_gone(const struct gpmu_target *target)
{
	if (target->path)
		return !target->info.id || gpmu_cgroup_id(target->path) != target->info.id;
	return gpmu_target_is_task(target) &&
	       gpmu_task_has_ended(target->info.kind, (pid_t)target->info.id);
}

/* Two tasks are equal if they overlap, as a process does with each of its threads. */
static int compare_tasks(const void *left, const void *right)
{
	const struct gpmu_target *a = left, *b = right;

	if (a->process != b->process)
		return COMPARE(a->process, b->process);
	if (a->info.kind == GPMU_KIND_PROCESS || b->info.kind == GPMU_KIND_PROCESS)
		return 0;
	return COMPARE(a->info.id, b->info.id);
}

static void release(struct gpmu_set *set, struct gpmu_target *target)
{
	for_each_source(source, set)
		if ((*source)->release)
			(*source)->release(set, target);
	target->attached = false;
}

int gpmu_target_attach(struct gpmu_set *set, struct gpmu_target *target)
{
	for_each_source(source, set) {
		if (!(*source)->add(set, target))
			continue;
		while (source-- > set->sources)
			if ((*source)->remove)
				(*source)->remove(set, target);
		release(set, target);
		return gpmu_failure();
	}
	target->attached = true;
	return 0;
}

void gpmu_target_detach(struct gpmu_set *set, struct gpmu_target *target)
{
	for_each_source(source, set)
		if (target->attached && (*source)->remove)
			(*source)->remove(set, target);
	release(set, target);
}

void gpmu_target_free(struct gpmu_set *set, struct gpmu_target *target)
{
	if (target->listed)
		tdelete(target, &set->tasks, compare_tasks);
	release(set, target);
	free(target->path);
	free(target->cpus);
	free(target->row_flags);
	free(target->scalers);
	free(target->earlier);
	free(target);
}

void gpmu_set_forget_description(struct gpmu_set *set)
{
	gpmu_description_put(set->description);
	set->description = NULL;
}

/* Looks up each CPU's place now, while it is likely to be online. */
static int add_places(struct gpmu_set *set, const struct gpmu_target *target)
{
	while (set->nr_places <= (size_t)target->cpus[target->nr_cpus - 1]) {
		struct gpmu_place *places =
			reallocarray(set->places, set->nr_places + 1, sizeof(*places));

		if (!places)
			return gpmu_fail_memory();
		set->places = places;
		if (gpmu_cpu_place((int)set->nr_places, &places[set->nr_places]) &&
		    gpmu_error_kind() != GPMU_ERROR_TARGET)
			return gpmu_failure();
		set->nr_places++;
	}
	return 0;
}

static int lay_out(struct gpmu_set *set, struct gpmu_target *target, const struct gpmu_cpus *cpus)
{
	const bool by_cpu = cpus && !(set->flags & GPMU_SET_SUM_CPUS);
	const size_t width = set->events->count;
	int cpu = -1;

	target->nr_cpus = cpus ? gpmu_cpus_count(cpus) : 0;
	target->nr_rows = by_cpu ? target->nr_cpus : 1;
	target->cpus = gpmu_alloc(target->nr_cpus, sizeof(*target->cpus));
	target->row_flags = gpmu_alloc(target->nr_rows, sizeof(*target->row_flags));
	target->scalers = gpmu_alloc(target->nr_rows * width, sizeof(*target->scalers));
	if (!target->cpus || !target->row_flags || !target->scalers)
		return gpmu_fail_memory();

	for (size_t i = 0; i < target->nr_cpus; i++) {
		cpu = gpmu_cpus_next(cpus, cpu);
		target->cpus[i] = cpu;
		target->info.cpus_digest = target->info.cpus_digest * 1000003 + cpu + 1;
	}
	for (size_t i = 0; i < target->nr_rows * width; i++) {
		if (set->source_of[i % width])
			continue;
		target->scalers[i].cell.marks = GPMU_COUNT_NOT_SUPPORTED;
		gpmu_cell_derive_flags(&target->scalers[i].cell);
	}
	return by_cpu ? add_places(set, target) : 0;
}

/* Refuses a task that is counted already. The module does that itself, since it sees each thread. */
static int list_task(struct gpmu_set *set, struct gpmu_target *target)
{
	struct gpmu_target **known;

	if (set->module || !gpmu_target_is_task(target))
		return 0;
	target->process = gpmu_process_of((pid_t)target->info.id);
	known = tsearch(target, &set->tasks, compare_tasks);
	if (!known)
		return gpmu_fail_memory();
	target->listed = *known == target;
	return target->listed ? 0 : gpmu_fail_target(EEXIST, target);
}

static int join(struct gpmu_set *set, struct gpmu_target *target, const struct gpmu_cpus *cpus)
{
	if (set->nr_targets && !gpmu_kinds_mix(set->targets[0]->info.kind, target->info.kind))
		return gpmu_fail_mixture();
	if (set->next_number == INT_MAX)
		return gpmu_fail(GPMU_ERROR_LIMIT, E2BIG, "the set has used up its target numbers");
	target->info.number = set->next_number;
	if (gpmu_grow(&set->targets, &set->max_targets, set->nr_targets,
		      sizeof(struct gpmu_target *)) ||
	    list_task(set, target) || lay_out(set, target, cpus))
		return gpmu_failure();
	/* A late cgroup starts with a miss, and stays a target if it has gone already. */
	if (gpmu_target_attach(set, target) && !(target->misses && gpmu_target_gone(target)))
		return gpmu_failure();
	if (target->misses && target->attached)
		target->misses = gpmu_cgroup_has_run(target->path);
	if (target->path)
		gpmu_cgroup_watch(set, target);
	set->targets[set->nr_targets++] = target;
	set->nr_rows += target->nr_rows;
	gpmu_set_forget_description(set);
	return set->next_number++;
}

/* Adds a target like @model, and takes over the model's path. */
static int add(struct gpmu_set *set, const struct gpmu_target *model, const char *title,
	       const struct gpmu_cpus *cpus)
{
	struct gpmu_target *target = gpmu_alloc(1, sizeof(*target) + strlen(title) + 1);
	int ret;

	if (!target || gpmu_set_lock(set)) {
		free(model->path);
		free(target);
		return gpmu_failure();
	}
	*target = *model;
	memcpy(target->title, title, strlen(title));
	ret = join(set, target, cpus);
	if (ret < 0)
		gpmu_target_free(set, target);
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
	const struct gpmu_target model = { .info.kind = GPMU_KIND_CPUS };
	struct gpmu_cpus present;

	cpus = choose_cpus(cpus, &present);
	return cpus ? add(set, &model, "whole CPUs", cpus) : gpmu_failure();
}

static int add_task(struct gpmu_set *set, enum gpmu_ioc_kind kind, pid_t id, uint32_t flags)
{
	const struct gpmu_target model = { .info = { .kind = kind, .id = id }, .flags = flags };
	char title[32];

	if (flags & ~GPMU_ADD_COMMAND)
		return gpmu_fail_flags(flags);
	snprintf(title, sizeof(title), "%s %d", kind == GPMU_KIND_THREAD ? "thread" : "process",
		 id);
	if (id < 0)
		return gpmu_fail(GPMU_ERROR_TARGET, ESRCH, "there is no %s", title);
	return add(set, &model, title, NULL);
}

int gpmu_set_add_thread(struct gpmu_set *set, pid_t tid, uint32_t flags)
{
	return add_task(set, GPMU_KIND_THREAD, tid ? tid : gettid(), flags);
}

int gpmu_set_add_process(struct gpmu_set *set, pid_t pid, uint32_t flags)
{
	return add_task(set, GPMU_KIND_PROCESS, pid ? pid : getpid(), flags);
}

static int add_cgroup(struct gpmu_set *set, const char *path, const struct gpmu_cpus *cpus,
		      bool late)
{
	struct gpmu_target model = { .info.kind = GPMU_KIND_CGROUP, .misses = late };
	const char *root = gpmu_cgroup_root();
	struct gpmu_cpus present;
	char title[320];

	cpus = root ? choose_cpus(cpus, &present) : NULL;
	if (!cpus)
		return gpmu_failure();
	model.path = gpmu_cgroup_get_path(path);
	if (!model.path && (!late || gpmu_error_kind() != GPMU_ERROR_TARGET))
		return gpmu_failure();
	if (!model.path && asprintf(&model.path, "%s/%s", root, path + strspn(path, "/")) < 0)
		return gpmu_fail_memory();
	model.info.id = gpmu_cgroup_id(model.path);
	model.info.name = model.path[strlen(root)] ? model.path + strlen(root) : "/";
	snprintf(title, sizeof(title), "the cgroup '%.300s'", path);
	return add(set, &model, title, cpus);
}

int gpmu_set_add_cgroup(struct gpmu_set *set, const char *path, const struct gpmu_cpus *cpus)
{
	return add_cgroup(set, path, cpus, false);
}

int gpmu_set_add_late_cgroup(struct gpmu_set *set, const char *path, const struct gpmu_cpus *cpus)
{
	return add_cgroup(set, path, cpus, true);
}

static int compare_number(const void *number, const void *place)
{
	return COMPARE(*(const int *)number, (*(struct gpmu_target *const *)place)->info.number);
}

static int remove_target(struct gpmu_set *set, int number)
{
	const size_t size = sizeof(struct gpmu_target *);
	struct gpmu_target **place = NULL;

	if (set->nr_targets)
		place = bsearch(&number, set->targets, set->nr_targets, size, compare_number);
	if (!place)
		return gpmu_fail(GPMU_ERROR_TARGET, ENOENT, "the set has no target %d", number);
	if ((*place)->watched)
		gpmu_cgroup_tree_unpin(set->cgroups, (*place)->info.name);
	gpmu_target_detach(set, *place);
	set->nr_rows -= (*place)->nr_rows;
	set->nr_targets--;
	gpmu_target_free(set, *place);
	memmove(place, place + 1, (set->targets + set->nr_targets - place) * size);
	gpmu_set_forget_description(set);
	return 0;
}

int gpmu_set_remove(struct gpmu_set *set, int target)
{
	int err = gpmu_set_lock(set);

	if (err)
		return err;
	err = remove_target(set, target);
	pthread_mutex_unlock(&set->lock);
	return err;
}
