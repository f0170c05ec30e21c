// SPDX-License-Identifier: LGPL-2.1-or-later
/* Named regions: a tree of totals for each thread, and the report. */
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

#define MAX_DEPTH 256
#define MIN_NAME_WIDTH 24
#define COUNT_WIDTH 15

struct region {
	const char *name; /* first, so that a pointer to a name serves as a key */
	struct region *parent, *child, *sibling; /* children are in the order of their first use */
	struct region **last_child;
	void *by_name; /* the children, for tsearch(); the report does not use it */
	uint32_t depth;
	uint32_t flags; /* GPMU_COUNT_* */
	uint64_t calls;
	uint64_t entered_ns, total_ns;
	uint64_t *entered; /* the counts at the last begin */
	uint64_t totals[];
};

struct thread {
	struct thread *next;
	pid_t tid;
	struct gpmu_counter *counter;
	pthread_mutex_t lock; /* keeps a report from seeing the tree half changed */
	struct region *root, *current;
	uint64_t now[];
};

/* The lock guards the rest. The events do not change once there is a thread. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpmu_events *counted;
static size_t nr_events;
static char *report_path;
static struct thread *threads, **last_thread = &threads;
static bool forked;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static int key_error;

static void lock_regions(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_regions(void)
{
	pthread_mutex_unlock(&lock);
}

static void end_thread(void *data)
{
	struct thread *thread = data;

	lock_regions();
	gpmu_counter_close(thread->counter);
	thread->counter = NULL;
	unlock_regions();
}

/* A child starts afresh, and reports only its own regions. */
static void forget_parent(void)
{
	for (struct thread *thread = threads; thread; thread = thread->next)
		gpmu_counter_close(thread->counter);
	threads = NULL;
	last_thread = &threads;
	forked = true;
	pthread_setspecific(key, NULL);
	unlock_regions();
}

/* Writes the path with each %p as the process id. Returns whether there was one. */
static bool expand_path(char *path, size_t size)
{
	const char *rest = report_path, *mark;
	size_t used = 0;

	for (; used < size && (mark = strstr(rest, "%p")); rest = mark + 2)
		used += snprintf(path + used, size - used, "%.*s%d", (int)(mark - rest), rest,
				 getpid());
	if (used < size)
		snprintf(path + used, size - used, "%s", rest);
	return rest != report_path;
}

static void report_at_exit(void)
{
	char path[PATH_MAX + 16] = "";
	FILE *stream = NULL;
	bool wanted;

	lock_regions();
	wanted = threads;
	if (wanted && report_path && !expand_path(path, PATH_MAX) && forked)
		sprintf(path + strlen(path), ".%d", getpid());
	unlock_regions();
	if (!wanted)
		return;
	if (*path)
		stream = fopen(path, "we");
	if (stream) {
		int err = gpmu_region_report(stream);

		if (!fclose(stream) && !err)
			return;
	}
	if (*path)
		fprintf(stderr, "libgpmu: cannot write the report to %s: %m\n", path);
	gpmu_region_report(stderr);
}

static void initialize(void)
{
	key_error = pthread_key_create(&key, end_thread);
	if (key_error)
		return;
	pthread_atfork(lock_regions, unlock_regions, forget_parent);
	atexit(report_at_exit);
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

static int configure(const char *text, const char *path)
{
	struct gpmu_events *list = gpmu_events_new(NULL);
	char *copy = NULL;
	int err;

	if (!list)
		return gpmu_failure();
	err = gpmu_events_add(list, from_environment("GPMU_EVENTS", text ?: "instructions,cycles"),
			      0);
	path = from_environment("GPMU_REPORT", path);
	if (!err && path) {
		copy = strdup(path);
		err = copy ? 0 : gpmu_fail_memory();
	}
	if (err) {
		gpmu_events_free(list);
		return err;
	}
	gpmu_events_free(counted);
	free(report_path);
	counted = list;
	nr_events = gpmu_events_count(list);
	report_path = copy;
	return 0;
}

int gpmu_region_setup(const char *events, const char *path)
{
	int err = prepare();

	if (err)
		return err;
	lock_regions();
	if (threads)
		err = gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				"the regions' events must be chosen before the first region");
	else
		err = configure(events, path);
	unlock_regions();
	return err;
}

static struct region *region_new(struct region *parent, const char *name)
{
	size_t size = sizeof(struct region) + 2 * nr_events * sizeof(uint64_t);
	struct region *region = calloc(1, size + strlen(name) + 1);

	if (!region) {
		gpmu_fail_memory();
		return NULL;
	}
	region->parent = parent;
	region->last_child = &region->child;
	region->depth = parent ? parent->depth + 1 : 0;
	region->entered = region->totals + nr_events;
	region->name = memcpy((char *)region + size, name, strlen(name) + 1);
	return region;
}

static struct thread *thread_new(void)
{
	struct thread *thread = calloc(1, sizeof(*thread) + nr_events * sizeof(uint64_t));

	if (!thread) {
		gpmu_fail_memory();
		return NULL;
	}
	thread->root = thread->current = region_new(NULL, "");
	thread->counter = thread->root ? gpmu_counter_new(counted) : NULL;
	if (!thread->counter) {
		free(thread->root);
		free(thread);
		return NULL;
	}
	thread->tid = gettid();
	pthread_mutex_init(&thread->lock, NULL);
	pthread_setspecific(key, thread);
	*last_thread = thread;
	last_thread = &thread->next;
	return thread;
}

static struct thread *this_thread(void)
{
	struct thread *thread;

	if (prepare())
		return NULL;
	thread = pthread_getspecific(key);
	if (thread)
		return thread;
	lock_regions();
	if (counted || !configure(NULL, NULL))
		thread = thread_new();
	unlock_regions();
	return thread;
}

/* What a read says of the time since the last one is true of every region that was open. */
static int read_counts(struct thread *thread, struct region *open, uint64_t *counts)
{
	int flags = gpmu_counter_read(thread->counter, counts, nr_events);

	if (flags <= 0)
		return flags;
	pthread_mutex_lock(&thread->lock);
	for (; open; open = open->parent)
		open->flags |= flags;
	pthread_mutex_unlock(&thread->lock);
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct region *find_or_add(struct thread *thread, const char *name)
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

int gpmu_region_begin(const char *name)
{
	struct thread *thread = this_thread();
	struct region *region;

	if (!thread)
		return gpmu_failure();
	if (thread->current->depth == MAX_DEPTH)
		return gpmu_fail(GPMU_ERROR_LIMIT, E2BIG,
				 "regions nest at most %d deep; is the end of '%.200s' missing?",
				 MAX_DEPTH, thread->current->name);
	region = find_or_add(thread, name);
	if (!region)
		return gpmu_failure();
	pthread_mutex_lock(&thread->lock);
	thread->current = region;
	pthread_mutex_unlock(&thread->lock);

	region->entered_ns = gpmu_now_ns();
	if (!read_counts(thread, region->parent, region->entered))
		return 0;
	pthread_mutex_lock(&thread->lock);
	thread->current = region->parent;
	pthread_mutex_unlock(&thread->lock);
	return gpmu_failure();
}

int gpmu_region_end(const char *name)
{
	struct thread *thread = this_thread();
	struct region *region;
	uint64_t now_ns;

	if (!thread || read_counts(thread, thread->current, thread->now))
		return gpmu_failure();
	now_ns = gpmu_now_ns();
	region = thread->current;
	if (!region->parent)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "the region '%.200s' cannot end: this thread is in none", name);
	if (strcmp(region->name, name) != 0)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "the region '%.200s' cannot end: the innermost is '%.200s'", name,
				 region->name);

	pthread_mutex_lock(&thread->lock);
	for (size_t i = 0; i < nr_events; i++)
		region->totals[i] += thread->now[i] - region->entered[i];
	region->total_ns += now_ns - region->entered_ns;
	region->calls++;
	thread->current = region->parent;
	pthread_mutex_unlock(&thread->lock);
	return 0;
}

static int column_width(size_t event)
{
	size_t length = strlen(gpmu_events_get(counted, event)->name);

	return length > COUNT_WIDTH ? (int)length : COUNT_WIDTH;
}

static void write_name(FILE *stream, int indent, int width, const char *name)
{
	char safe[256];

	snprintf(safe, sizeof(safe), "%s", name);
	gpmu_hide_controls(safe);
	fprintf(stream, "%*s%*s", indent, "", width, safe);
}

static bool is_open(const struct thread *thread, const struct region *region)
{
	const struct region *open = thread->current;

	while (open && open != region)
		open = open->parent;
	return open;
}

static void write_region(FILE *stream, const struct thread *thread, const struct region *region)
{
	const int indent = 2 * ((int)region->depth - 1);

	write_name(stream, indent, indent < MIN_NAME_WIDTH ? indent - MIN_NAME_WIDTH : 0,
		   region->name);
	fprintf(stream, " %10" PRIu64 " %5" PRIu64 ".%06" PRIu64, region->calls,
		region->total_ns / 1000000000, region->total_ns % 1000000000 / 1000);
	for (size_t i = 0; i < nr_events; i++)
		fprintf(stream, " %*" PRIu64, column_width(i), region->totals[i]);
	for (uint32_t flag = 1; flag <= region->flags; flag <<= 1)
		if (region->flags & flag)
			fprintf(stream, " [%s]", gpmu_count_flag_name(flag));
	fputs(is_open(thread, region) ? " [not ended]\n" : "\n", stream);
	for (region = region->child; region; region = region->sibling)
		write_region(stream, thread, region);
}

int gpmu_region_report(FILE *stream)
{
	lock_regions();
	for (struct thread *thread = threads; thread; thread = thread->next) {
		fprintf(stream, "%sthread %d\n%-*s %10s %12s", thread == threads ? "" : "\n",
			thread->tid, MIN_NAME_WIDTH, "region", "calls", "seconds");
		for (size_t i = 0; i < nr_events; i++)
			write_name(stream, 1, column_width(i), gpmu_events_get(counted, i)->name);
		fputc('\n', stream);
		pthread_mutex_lock(&thread->lock);
		for (struct region *region = thread->root->child; region; region = region->sibling)
			write_region(stream, thread, region);
		pthread_mutex_unlock(&thread->lock);
	}
	unlock_regions();
	if (fflush(stream) || ferror(stream))
		return gpmu_fail(GPMU_ERROR_SYSTEM, errno ?: EIO, "cannot write the report: %m");
	return 0;
}
