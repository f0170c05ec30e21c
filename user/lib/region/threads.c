// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Whose counts go to which thread's regions.
 *
 * A region around a parallel loop must include the pool's threads, which know nothing of it. So one
 * thread leads: its counts are the whole process's, less those of the other threads that have
 * regions. The main thread leads once it has a region. Until then, a thread leads for as long as
 * it is the only one that has ever had one.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "region/region.h"

/* On the module, further threads share sets, since each set takes a descriptor. */
#define MAX_OWN_SETS 64
#define THREADS_PER_SET 32

/* All under the regions' lock. */
static LIST_HEAD(, region_thread) counted;
static size_t nr_own_sets;
static struct gpmu_set **shared_sets;
static size_t nr_shared_sets, max_shared_sets;
static enum gpmu_backend backend; /* of the last set */
static struct region_thread *leader;
static struct gpmu_counter *process; /* the leader's */
static uint64_t *ended; /* the sum of the threads that have ended; then room for two reads */

static struct gpmu_set *find_shared_set(void)
{
	struct gpmu_set *set;

	for (size_t i = nr_shared_sets; i > 0; i--)
		if (shared_sets[i - 1]->nr_targets < THREADS_PER_SET)
			return shared_sets[i - 1];
	if (gpmu_grow(&shared_sets, &max_shared_sets, nr_shared_sets, sizeof(struct gpmu_set *)))
		return NULL;
	set = gpmu_set_new(gpmu_regions.events, GPMU_SET_NO_VERIFY);
	if (set)
		shared_sets[nr_shared_sets++] = set;
	return set;
}

static int open_counter(struct region_thread *thread)
{
	struct gpmu_set *set;
	struct rlimit limit;

	thread->shares_set = backend == GPMU_BACKEND_GPMU && nr_own_sets >= MAX_OWN_SETS;
	if (!thread->shares_set && nr_own_sets >= MAX_OWN_SETS &&
	    !getrlimit(RLIMIT_NOFILE, &limit) &&
	    nr_own_sets * gpmu_regions.nr_events >= limit.rlim_cur / 2)
		return gpmu_fail(
			GPMU_ERROR_LIMIT, EMFILE,
			"the regions have half of the process's file descriptors, since perf_event needs one for each event of each thread; raise `ulimit -n`");
	if (thread->shares_set) {
		set = find_shared_set();
		thread->counter = set ? gpmu_counter_join(set) : NULL;
	} else {
		thread->counter = gpmu_counter_new(gpmu_regions.events);
	}
	if (!thread->counter)
		return gpmu_failure();
	backend = gpmu_counter_set(thread->counter)->backend;
	nr_own_sets += !thread->shares_set;
	LIST_INSERT_HEAD(&counted, thread, link);
	return 0;
}

static bool is_duration(size_t event)
{
	return gpmu_regions.events->items[event]->event.kind == GPMU_EVENT_KIND_DURATION;
}

/* The process is read before and after the other threads, which bounds the error. */
static int read_leader(uint64_t *counts, uint64_t *margins)
{
	const size_t nr = gpmu_regions.nr_events;
	uint64_t *others = ended + nr, *one = others + nr;
	int flags = gpmu_counter_fetch_slow(process, counts, nr), more = 0;
	const struct region_thread *thread;
	bool any = false;

	memcpy(others, ended, nr * sizeof(*others));
	LIST_FOREACH(thread, &counted, link) {
		if (thread == leader || flags < 0)
			continue;
		more = gpmu_counter_fetch_slow(thread->counter, one, nr);
		flags = more < 0 ? more : flags | (more & ~(int)GPMU_COUNT_NOT_COUNTED);
		for (size_t i = 0; i < nr; i++)
			others[i] += one[i];
		any = true;
	}
	if (any && flags >= 0) {
		more = gpmu_counter_fetch_slow(process, one, nr);
		flags = more < 0 ? more : flags | more;
	}
	for (size_t i = 0; i < nr; i++) {
		margins[i] = any && !is_duration(i) ? (one[i] - counts[i]) / 2 : 0;
		counts[i] += is_duration(i) ? 0 : margins[i] - others[i];
	}
	return flags;
}

/* The leader goes on with its own counter, from where it was. */
static void end_lead(void)
{
	const size_t nr = gpmu_regions.nr_events;
	uint64_t *own = ended + 2 * nr;

	if (leader->counter) {
		int flags = read_leader(leader->offsets, own);

		if (flags < 0 || gpmu_counter_fetch_slow(leader->counter, own, nr) < 0)
			leader->flags |= GPMU_COUNT_MISSED;
		for (size_t i = 0; i < nr; i++)
			leader->offsets[i] -= own[i];
	}
	gpmu_counter_close(process);
	process = NULL;
	__atomic_store_n(&leader->leads, false, __ATOMIC_RELEASE);
	leader = NULL;
}

static bool wants_whole_process(void)
{
	const char *choice = secure_getenv("GPMU_THREADS");

	return !choice || !gpmu_same_name(choice, "this");
}

int gpmu_region_thread_start(struct region_thread *thread)
{
	const bool is_main = thread->tid == getpid();
	const bool first = gpmu_regions.threads == thread && !thread->next;
	const bool leads = (is_main || first) && wants_whole_process();

	ended = ended ?: gpmu_alloc(3 * gpmu_regions.nr_events, sizeof(*ended));
	if (!ended)
		return gpmu_failure();
	if (leader && leader->counter)
		end_lead();
	if (leads)
		process = gpmu_counter_new_for_process(gpmu_regions.events);
	if ((!is_main || !leads || !process) && open_counter(thread)) {
		if (leads) {
			gpmu_counter_close(process);
			process = NULL;
		}
		return gpmu_failure();
	}
	if (leads && process) {
		leader = thread;
		thread->leads = true;
	} else if (leads) {
		thread->flags |= GPMU_COUNT_MISSED;
	}
	return 0;
}

void gpmu_region_thread_stop(struct region_thread *thread)
{
	if (thread->leads)
		end_lead();
	if (!thread->counter)
		return;
	if (gpmu_counter_fetch_slow(thread->counter, thread->now, gpmu_regions.nr_events) >= 0)
		for (size_t i = 0; i < gpmu_regions.nr_events; i++)
			ended[i] += thread->now[i];
	LIST_REMOVE(thread, link);
	nr_own_sets -= !thread->shares_set;
	gpmu_counter_close(thread->counter);
	thread->counter = NULL;
}

/* In the child of a fork(). */
void gpmu_region_threads_forget(void)
{
	const struct region_thread *thread;

	LIST_FOREACH(thread, &counted, link)
		gpmu_counter_close(thread->counter);
	LIST_INIT(&counted);
	while (nr_shared_sets)
		gpmu_set_free(shared_sets[--nr_shared_sets]);
	gpmu_counter_close(process);
	free(ended);
	nr_own_sets = 0;
	process = NULL;
	leader = NULL;
	ended = NULL;
}

int gpmu_region_thread_read(struct region_thread *thread, uint64_t *counts)
{
	const size_t nr = gpmu_regions.nr_events;
	bool leads = __atomic_load_n(&thread->leads, __ATOMIC_ACQUIRE);
	int flags = 0;

	if (leads) {
		pthread_mutex_lock(&gpmu_regions.lock);
		leads = thread->leads;
		if (leads)
			flags = read_leader(counts, thread->margins);
		pthread_mutex_unlock(&gpmu_regions.lock);
	}
	if (leads)
		return flags;
	flags = gpmu_counter_read(thread->counter, counts, nr);
	for (size_t i = 0; i < nr; i++) {
		counts[i] += thread->offsets[i];
		thread->margins[i] = 0;
	}
	return flags;
}

int gpmu_region_thread_check(struct region_thread *thread)
{
	return gpmu_counter_check(thread->leads ? process : thread->counter);
}
