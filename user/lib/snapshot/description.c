// SPDX-License-Identifier: LGPL-2.1-or-later
/* What a snapshot's rows mean: their events, and their targets. */
#include <stdlib.h>
#include <string.h>

#include "snapshot/snapshot.h"

struct gpmu_description *gpmu_description_new(struct gpmu_events *events, enum gpmu_backend backend)
{
	struct gpmu_description *description = gpmu_alloc(1, sizeof(*description));

	if (!description)
		return NULL;
	description->references = 1;
	description->events = events;
	description->backend = backend;
	gpmu_hold(&events->references);
	return description;
}

void gpmu_description_put(struct gpmu_description *description)
{
	if (!description || !gpmu_release(&description->references))
		return;
	for (size_t i = 0; i < description->nr_targets; i++)
		free(description->targets[i].name);
	free(description->targets);
	gpmu_events_free(description->events);
	free(description);
}

int gpmu_description_add(struct gpmu_description *description, const struct gpmu_target_info *info)
{
	struct gpmu_target_info *copy;

	if (gpmu_grow(&description->targets, &description->max_targets, description->nr_targets,
		      sizeof(*copy)))
		return gpmu_failure();
	copy = &description->targets[description->nr_targets];
	*copy = *info;
	copy->name = strdup(info->name ?: "");
	if (!copy->name)
		return gpmu_fail_memory();
	description->nr_targets++;
	return 0;
}

/* Sorts each cgroup just before those below it, by putting a slash before any other byte. */
static int compare_paths(const void *left, const void *right)
{
	const struct gpmu_target_info *a = *(struct gpmu_target_info *const *)left;
	const struct gpmu_target_info *b = *(struct gpmu_target_info *const *)right;
	const unsigned char *p = (unsigned char *)a->name, *q = (unsigned char *)b->name;

	for (; *p == *q; p++, q++)
		if (!*p)
			return a->number - b->number;
	return (*p == '/' ? 1 : 2 * *p) - (*q == '/' ? 1 : 2 * *q);
}

static bool includes(const char *outer, const char *inner)
{
	const size_t length = strcmp(outer, "/") ? strlen(outer) : 0;

	return !strncmp(outer, inner, length) && (inner[length] == '/' || !inner[length]);
}

int gpmu_description_link(struct gpmu_description *description)
{
	const size_t count = description->nr_targets;
	struct gpmu_target_info **sorted;

	if (count < 2 || description->targets[0].kind != GPMU_KIND_CGROUP)
		return 0;
	sorted = gpmu_alloc(count, sizeof(struct gpmu_target_info *));
	if (!sorted)
		return gpmu_failure();
	for (size_t i = 0; i < count; i++)
		sorted[i] = &description->targets[i];
	qsort(sorted, count, sizeof(struct gpmu_target_info *), compare_paths);
	for (size_t i = 1; i < count; i++) {
		const struct gpmu_target_info *parent = sorted[i - 1];

		while (parent && !includes(parent->name, sorted[i]->name))
			parent = parent->parent;
		sorted[i]->parent = parent;
	}
	free(sorted);
	return 0;
}

static int compare_number(const void *number, const void *info)
{
	return COMPARE(*(const int *)number, ((const struct gpmu_target_info *)info)->number);
}

const struct gpmu_target_info *gpmu_description_find(const struct gpmu_description *description,
						     int target)
{
	if (!description->nr_targets)
		return NULL;
	return bsearch(&target, description->targets, description->nr_targets,
		       sizeof(*description->targets), compare_number);
}

const struct gpmu_events *gpmu_snapshot_get_events(const struct gpmu_snapshot *snapshot)
{
	return snapshot->description->events;
}

enum gpmu_backend gpmu_snapshot_get_backend(const struct gpmu_snapshot *snapshot)
{
	return snapshot->description->backend;
}

enum gpmu_ioc_kind gpmu_snapshot_get_target_kind(const struct gpmu_snapshot *snapshot, int target)
{
	const struct gpmu_target_info *info = gpmu_description_find(snapshot->description, target);

	return info ? info->kind : 0;
}

uint64_t gpmu_snapshot_get_target_id(const struct gpmu_snapshot *snapshot, int target)
{
	const struct gpmu_target_info *info = gpmu_description_find(snapshot->description, target);

	return info ? info->id : 0;
}

const char *gpmu_snapshot_get_target_name(const struct gpmu_snapshot *snapshot, int target)
{
	const struct gpmu_target_info *info = gpmu_description_find(snapshot->description, target);

	return info ? info->name : NULL;
}
