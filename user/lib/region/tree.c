// SPDX-License-Identifier: LGPL-2.1-or-later
/* Making and finding threads, names and regions. They last as long as the process. */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "region/region.h"

/*
 * A whole call reads every thread. With more threads than this, a name is a team's as soon as a
 * second thread uses it.
 */
#define CROWD 64

/* Room for a structure that ends in up to four arrays of counts and one of flags. */
static void *alloc_with_arrays(size_t size)
{
	const size_t nr = gpmu_regions.nr_events + 1;

	return gpmu_alloc(1, size + nr * (4 * sizeof(uint64_t) + sizeof(uint32_t)));
}

static struct region *region_new(void)
{
	const size_t nr = gpmu_regions.nr_events + 1;
	struct region *region = alloc_with_arrays(sizeof(*region));

	if (!region)
		return NULL;
	region->last_child = &region->child;
	region->entered = region->totals + nr;
	region->own_entered = region->entered + nr;
	region->margins = region->own_entered + nr;
	region->flags = (uint32_t *)(region->margins + nr);
	return region;
}

struct region_thread *gpmu_region_thread_new(void)
{
	const size_t nr = gpmu_regions.nr_events + 1;
	struct region_thread *thread = alloc_with_arrays(sizeof(*thread));

	if (thread)
		thread->root = thread->current = region_new();
	if (!thread || !thread->root) {
		free(thread);
		return NULL;
	}
	thread->tid = gettid();
	thread->is_main = thread->tid == getpid();
	thread->claimed = thread->now + nr;
	thread->margins = thread->claimed + nr;
	thread->flags = (uint32_t *)(thread->margins + nr);
	pthread_mutex_init(&thread->lock, NULL);
	pthread_mutex_init(&thread->claim_lock, NULL);
	pthread_setspecific(gpmu_regions.key, thread);
	if (thread->is_main)
		__atomic_store_n(&gpmu_regions.has_main, true, __ATOMIC_RELAXED);
	if (gpmu_regions.threads)
		gpmu_regions.has_claimants = true;
	else
		gpmu_regions.started_ns = gpmu_now_ns();
	*gpmu_regions.last_thread = thread;
	gpmu_regions.last_thread = &thread->next;
	return thread;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct region_name *name_new(const struct region_thread *thread, const char *text)
{
	struct region_name *name = gpmu_alloc(1, sizeof(*name) + strlen(text) + 1);

	if (!name)
		return NULL;
	name->text = memcpy(name + 1, text, strlen(text));
	name->first_user = thread;
	if (tsearch(name, &gpmu_regions.names, compare_texts))
		return name;
	free(name);
	gpmu_fail_memory();
	return NULL;
}

struct region_name *gpmu_region_name_find(const char *text)
{
	struct region_name **known = tfind(&text, &gpmu_regions.names, compare_texts);

	return known ? *known : NULL;
}

struct region_name *gpmu_region_name_get(const struct region_thread *thread, const char *text)
{
	struct region_name *name;

	pthread_mutex_lock(&gpmu_regions.lock);
	name = gpmu_region_name_find(text) ?: name_new(thread, text);
	if (name && name->first_user != thread && gpmu_regions.nr_counted > CROWD)
		__atomic_store_n(&name->team, true, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&gpmu_regions.lock);
	return name;
}

static int compare_keys(const void *left, const void *right)
{
	const struct region_key *a = left, *b = right;

	return COMPARE((uintptr_t)a->anchor, (uintptr_t)b->anchor) ?: strcmp(a->text, b->text);
}

struct region *gpmu_region_find(const struct region *parent, const struct region_key *key)
{
	struct region **known = tfind(key, &parent->by_key, compare_keys);

	return known ? *known : NULL;
}

struct region *gpmu_region_add(struct region_thread *thread, struct region *parent,
			       struct region_name *name, const struct region *anchor)
{
	struct region *region = region_new();

	if (!region)
		return NULL;
	region->key = (struct region_key){ name->text, anchor };
	region->name = name;
	region->parent = parent;
	region->depth = parent->depth + 1;
	region->anchored = anchor || parent->anchored;
	if (!tsearch(region, &parent->by_key, compare_keys)) {
		free(region);
		gpmu_fail_memory();
		return NULL;
	}
	pthread_mutex_lock(&thread->lock);
	*parent->last_child = region;
	parent->last_child = &region->sibling;
	pthread_mutex_unlock(&thread->lock);
	return region;
}
