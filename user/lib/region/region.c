// SPDX-License-Identifier: LGPL-2.1-or-later
/* Named regions: a tree of totals for each thread. */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "region/region.h"

#define MAX_DEPTH 256
/* How often a thread checks its counters, or tries again to open them. */
#define INTERVAL_NS 100000000

struct gpmu_regions gpmu_regions = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.last_thread = &gpmu_regions.threads,
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static int key_error;

static void lock_regions(void)
{
	pthread_mutex_lock(&gpmu_regions.lock);
}

static void unlock_regions(void)
{
	pthread_mutex_unlock(&gpmu_regions.lock);
}

static void flag_unchecked(struct region *region, uint64_t nr_checks)
{
	for (; region; region = region->sibling) {
		if (region->calls && region->check == nr_checks)
			region->flags |= GPMU_COUNT_DISTURBED;
		flag_unchecked(region->child, nr_checks);
	}
}

/*
 * What a read says of the time since the last one is true of every region that was @open. A counter
 * may have been disturbed at any time since it was last checked.
 */
static void add_flags(struct region_thread *thread, struct region *open, uint32_t flags)
{
	pthread_mutex_lock(&thread->lock);
	for (; open; open = open->parent)
		open->flags |= flags;
	if (flags & GPMU_COUNT_DISTURBED) {
		flag_unchecked(thread->root, thread->nr_checks);
		thread->nr_checks++;
	}
	pthread_mutex_unlock(&thread->lock);
}

void gpmu_region_verify(struct region_thread *thread)
{
	if (!gpmu_region_thread_counts(thread))
		return;
	if (gpmu_region_thread_check(thread) & GPMU_COUNT_DISTURBED)
		add_flags(thread, NULL, GPMU_COUNT_DISTURBED);
	pthread_mutex_lock(&thread->lock);
	thread->nr_checks++;
	pthread_mutex_unlock(&thread->lock);
}

static void end_thread(void *thread)
{
	lock_regions();
	gpmu_region_verify(thread);
	gpmu_region_thread_stop(thread);
	unlock_regions();
}

/* A child starts afresh, and reports only its own regions. */
static void forget_parent(void)
{
	gpmu_region_threads_forget();
	gpmu_regions.threads = NULL;
	gpmu_regions.last_thread = &gpmu_regions.threads;
	gpmu_regions.nr_lost = 0;
	gpmu_regions.forked = true;
	pthread_setspecific(key, NULL);
	unlock_regions();
}

static void initialize(void)
{
	key_error = pthread_key_create(&key, end_thread);
	if (key_error)
		return;
	pthread_atfork(lock_regions, unlock_regions, forget_parent);
	atexit(gpmu_region_report_at_exit);
}

static int prepare(void)
{
	pthread_once(&once, initialize);
	return key_error ? gpmu_fail(GPMU_ERROR_SYSTEM, key_error, "cannot keep regions: %m") : 0;
}

static const char *from_environment(const char *name, const char *otherwise)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : otherwise;
}

/* The path is taken even if the events are not, so that the report can say why it is empty. */
static int configure(const char *text, const char *path)
{
	struct gpmu_events *events;
	char *copy;

	path = from_environment("GPMU_REPORT", path);
	copy = path ? strdup(path) : NULL;
	if (path && !copy)
		return gpmu_fail_memory();
	free(gpmu_regions.path);
	gpmu_regions.path = copy;

	events = gpmu_events_new(NULL);
	text = from_environment("GPMU_EVENTS", text ?: "instructions,cycles");
	if (!events || gpmu_events_add(events, text, 0)) {
		gpmu_events_free(events);
		return gpmu_failure();
	}
	gpmu_events_free(gpmu_regions.events);
	gpmu_regions.events = events;
	gpmu_regions.nr_events = events->count;
	return 0;
}

int gpmu_region_setup(const char *events, const char *path)
{
	int err = prepare();

	if (err)
		return err;
	lock_regions();
	if (gpmu_regions.threads)
		err = gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				"the regions' events must be chosen before the first region");
	else
		err = configure(events, path);
	unlock_regions();
	return err;
}

static struct region *region_new(struct region *parent, const char *name)
{
	const size_t size = sizeof(struct region) + 3 * gpmu_regions.nr_events * sizeof(uint64_t);
	struct region *region = gpmu_alloc(1, size + strlen(name) + 1);

	if (!region)
		return NULL;
	region->parent = parent;
	region->last_child = &region->child;
	region->depth = parent ? parent->depth + 1 : 0;
	region->entered = region->totals + gpmu_regions.nr_events;
	region->margins = region->entered + gpmu_regions.nr_events;
	region->name = memcpy((char *)region + size, name, strlen(name) + 1);
	return region;
}

static struct region_thread *thread_new(void)
{
	const size_t nr = gpmu_regions.nr_events;
	struct region_thread *thread = gpmu_alloc(1, sizeof(*thread) + 3 * nr * sizeof(uint64_t));

	if (thread)
		thread->root = thread->current = region_new(NULL, "");
	if (!thread || !thread->root) {
		free(thread);
		return NULL;
	}
	thread->tid = gettid();
	thread->offsets = thread->now + nr;
	thread->margins = thread->offsets + nr;
	pthread_mutex_init(&thread->lock, NULL);
	pthread_setspecific(key, thread);
	*gpmu_regions.last_thread = thread;
	gpmu_regions.last_thread = &thread->next;
	return thread;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct region *find_or_add(struct region_thread *thread, const char *name)
{
	struct region *parent = thread->current, *region;
	struct region **known = tfind(&name, &parent->by_name, compare_names);

	if (known)
		return *known;
	region = region_new(parent, name);
	if (!region || !tsearch(region, &parent->by_name, compare_names)) {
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

/* Opens the calling thread's counters. If that fails, the report says that @name was lost. */
static struct region_thread *start_thread(struct region_thread *thread, const char *name)
{
	const uint64_t now_ns = gpmu_now_ns();
	struct region *region;
	int err;

	lock_regions();
	if (!thread && (gpmu_regions.events || !configure(NULL, gpmu_regions.path)))
		thread = thread_new();
	if (thread && now_ns < thread->retry_ns)
		err = gpmu_error_restore(&gpmu_regions.loss);
	else
		err = thread ? gpmu_region_thread_start(thread) : gpmu_failure();
	if (err) {
		gpmu_regions.nr_lost++;
		gpmu_error_save(&gpmu_regions.loss);
	}
	unlock_regions();
	if (!thread)
		return NULL;
	if (!err) {
		thread->checked_ns = now_ns;
		return thread;
	}
	if (now_ns >= thread->retry_ns)
		thread->retry_ns = now_ns + INTERVAL_NS;
	region = find_or_add(thread, name);
	if (region)
		add_flags(thread, region, GPMU_COUNT_MISSED);
	return NULL;
}

static int read_counts(struct region_thread *thread, struct region *open, uint64_t *counts)
{
	const int flags = gpmu_region_thread_read(thread, counts);

	if (flags > 0)
		add_flags(thread, open, flags);
	return flags < 0 ? flags : 0;
}

int gpmu_region_begin(const char *name)
{
	struct region_thread *thread;
	struct region *region;
	int err = prepare();

	if (err)
		return err;
	thread = pthread_getspecific(key);
	if (!thread || !gpmu_region_thread_counts(thread))
		thread = start_thread(thread, name);
	if (!thread)
		return gpmu_failure();
	if (thread->current->depth == MAX_DEPTH)
		return gpmu_fail(GPMU_ERROR_LIMIT, E2BIG,
				 "regions nest at most %d deep; is the end of '%.200s' missing?",
				 MAX_DEPTH, thread->current->name);
	region = find_or_add(thread, name);
	if (!region)
		return gpmu_failure();

	region->entered_ns = gpmu_now_ns();
	err = read_counts(thread, region->parent, region->entered);
	if (err) {
		add_flags(thread, region, GPMU_COUNT_MISSED);
		return err;
	}
	pthread_mutex_lock(&thread->lock);
	for (size_t i = 0; i < gpmu_regions.nr_events; i++)
		region->margins[i] += thread->margins[i];
	thread->current = region;
	pthread_mutex_unlock(&thread->lock);
	return 0;
}

int gpmu_region_end(const char *name)
{
	struct region_thread *thread = prepare() ? NULL : pthread_getspecific(key);
	struct region *region = thread ? thread->current : NULL;
	uint64_t now_ns;

	if (!region || !region->parent)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "the region '%.200s' cannot end: this thread is in none", name);
	if (read_counts(thread, region, thread->now))
		return gpmu_failure();
	now_ns = gpmu_now_ns();
	if (strcmp(region->name, name) != 0)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "the region '%.200s' cannot end: the innermost is '%.200s'", name,
				 region->name);

	pthread_mutex_lock(&thread->lock);
	for (size_t i = 0; i < gpmu_regions.nr_events; i++) {
		region->totals[i] += thread->now[i] - region->entered[i];
		region->margins[i] += thread->margins[i];
	}
	region->total_ns += now_ns - region->entered_ns;
	region->calls++;
	region->check = thread->nr_checks;
	thread->current = region->parent;
	pthread_mutex_unlock(&thread->lock);

	if (now_ns - thread->checked_ns > INTERVAL_NS &&
	    !pthread_mutex_trylock(&gpmu_regions.lock)) {
		thread->checked_ns = now_ns;
		gpmu_region_verify(thread);
		unlock_regions();
	}
	return 0;
}
