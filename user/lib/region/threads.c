// SPDX-License-Identifier: LGPL-2.1-or-later
/* The counters behind the regions: each thread's, and the process's. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "region/region.h"
#include "set/perf.h"

/* On the module, further threads share sets, since each set takes a descriptor. */
#define MAX_OWN_SETS 512
#define THREADS_PER_SET 64
/* The general counters that perf_event can spare twice over, on any platform. */
#define FEW_COUNTERS 2

/* All under the regions' lock. */
static LIST_HEAD(, region_thread) counted;
static size_t nr_own_sets;
static struct gpmu_set **shared_sets;
static size_t nr_shared_sets, max_shared_sets;
static bool uses_perf; /* the last set did */
static struct gpmu_counter *process;
static struct gpmu_set *process_set; /* a leak checker cannot see into a counter */
static size_t nr_process_sites; /* the threads for which @process has descriptors */
/* The first thread, if its set is stopped until there is a second, to spare perf_event's counters. */
static struct region_thread *dormant;
static struct region_thread keeper; /* has no regions, but claims its checkpoints */
static uint64_t *ended; /* the claims of the threads that have ended; then room for two reads */
static uint32_t *doubts; /* the flags of all claims since the leader's last read; atomic */

static size_t descriptor_limit(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) ? SIZE_MAX : limit.rlim_cur;
}

/* perf_event needs a descriptor for each event of each thread, and the regions take at most half. */
static bool has_descriptors_for(size_t nr_threads)
{
	const size_t all = nr_threads + nr_own_sets + nr_process_sites;

	return !uses_perf || all * gpmu_regions.nr_events <= descriptor_limit() / 2;
}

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

	if (!has_descriptors_for(1))
		return gpmu_fail(
			GPMU_ERROR_LIMIT, EMFILE,
			"the regions have half of the process's file descriptors, since perf_event needs one for each event of each thread; raise `ulimit -n`");
	thread->shares_set = !uses_perf && nr_own_sets >= MIN(MAX_OWN_SETS, descriptor_limit() / 4);
	set = thread->shares_set ? find_shared_set() :
				   gpmu_set_new(gpmu_regions.events, GPMU_SET_NO_VERIFY);
	if (!set)
		return gpmu_failure();
	uses_perf = set->perf;
	gpmu_regions.backend = set->backend;
	thread->counter = gpmu_counter_join(set, thread->shares_set);
	if (!thread->counter)
		return gpmu_failure();
	thread->set = set;
	nr_own_sets += !thread->shares_set;
	gpmu_regions.nr_counted += thread != &keeper;
	LIST_INSERT_HEAD(&counted, thread, link);
	return 0;
}

static void close_counter(struct region_thread *thread)
{
	gpmu_counter_close(thread->counter);
	thread->counter = NULL;
	nr_own_sets -= !thread->shares_set;
	gpmu_regions.nr_counted -= thread != &keeper;
	LIST_REMOVE(thread, link);
}

/* If this fails, the calls that should have been whole are flagged. */
static void open_process(struct region_thread *first)
{
	pid_t *tids;
	const int nr_threads = gpmu_list_threads(getpid(), &tids);

	free(tids);
	if (nr_threads < 0 || !has_descriptors_for(nr_threads))
		return;
	process = gpmu_counter_new_for_process(gpmu_regions.events);
	if (!process)
		return;
	process_set = gpmu_counter_set(process);
	nr_process_sites = nr_threads;
	if (!gpmu_regions.threads->next && uses_perf &&
	    first->set->perf->nr_general > FEW_COUNTERS && !gpmu_set_stop(first->set))
		dormant = first;
}

int gpmu_region_wake_dormant(void)
{
	if (dormant && gpmu_set_start(dormant->set))
		return gpmu_failure();
	dormant = NULL;
	return 0;
}

int gpmu_region_thread_start(struct region_thread *thread)
{
	const size_t nr = gpmu_regions.nr_events + 1;

	ended = ended ?: gpmu_alloc(3 * nr, sizeof(*ended));
	doubts = doubts ?: gpmu_alloc(2 * nr, sizeof(*doubts));
	if (!ended || !doubts || gpmu_region_wake_dormant() || open_counter(thread))
		return gpmu_failure();
	if (gpmu_regions.whole_job && !process && gpmu_regions.nr_counted == 1)
		open_process(thread);
	return 0;
}

void gpmu_region_thread_stop(struct region_thread *thread)
{
	if (!thread->counter)
		return;
	for (size_t i = 0; i <= gpmu_regions.nr_events; i++)
		ended[i] += thread->claimed[i];
	if (dormant == thread)
		dormant = NULL;
	close_counter(thread);
}

/* On perf_event, a second counter for each of many events would make them all take turns. */
void gpmu_region_count_keeper(void)
{
	if (!process || (process_set->perf && process_set->perf->nr_general > FEW_COUNTERS))
		return;
	pthread_mutex_init(&keeper.claim_lock, NULL);
	keeper.claimed = gpmu_alloc(gpmu_regions.nr_events + 1, sizeof(*keeper.claimed));
	if (keeper.claimed)
		open_counter(&keeper);
}

static int read_keeper(uint64_t *now)
{
	const size_t nr = gpmu_regions.nr_events;
	uint32_t flags[nr + 1];

	memset(flags, 0, sizeof(flags));
	if (gpmu_counter_fetch_each(keeper.counter, now, flags, &keeper.time_ns) < 0)
		return gpmu_failure();
	for (size_t i = 0; (keeper.nr_claims & 1) && i < nr; i++)
		__atomic_or_fetch(&doubts[i], flags[i], __ATOMIC_RELAXED);
	return 0;
}

/* A claim that cannot be ended stays open, and the leader goes on reading it. */
void gpmu_region_claim_for_keeper(bool begins)
{
	uint64_t now[gpmu_regions.nr_events + 1];

	if (!keeper.counter || begins == (keeper.nr_claims & 1) || read_keeper(now))
		return;
	for (size_t i = 0; i <= gpmu_regions.nr_events; i++)
		keeper.claimed[i] += begins ? -now[i] : now[i];
	keeper.nr_claims++;
	gpmu_regions.has_claimants = true;
}

/* In the child of a fork(). */
void gpmu_region_threads_forget(void)
{
	while (!LIST_EMPTY(&counted))
		close_counter(LIST_FIRST(&counted));
	while (nr_shared_sets)
		gpmu_set_free(shared_sets[--nr_shared_sets]);
	gpmu_counter_close(process);
	free(ended);
	free(doubts);
	free(keeper.claimed);
	keeper.claimed = NULL;
	keeper.nr_claims = 0;
	gpmu_regions.has_claimants = false;
	process = NULL;
	dormant = NULL;
	ended = NULL;
	doubts = NULL;
	nr_process_sites = 0;
}

bool gpmu_region_is_dormant(const struct region_thread *thread)
{
	return thread == dormant;
}

bool gpmu_region_can_count_whole(void)
{
	return process;
}

static bool is_duration(size_t index)
{
	return index < gpmu_regions.nr_events &&
	       gpmu_regions.events->items[index]->event.kind == GPMU_EVENT_KIND_DURATION;
}

/* This leaves the flags of the leader's next read as they would have been. */
struct gpmu_snapshot *gpmu_region_read_process(void)
{
	uint64_t now[gpmu_regions.nr_events + 1];
	struct gpmu_snapshot *snapshot;

	memset(now, 0, sizeof(now));
	if (!process || ((keeper.nr_claims & 1) && read_keeper(now)))
		return NULL;
	snapshot = gpmu_set_read(process_set);
	for (size_t i = 0; snapshot && keeper.nr_claims && i < gpmu_regions.nr_events; i++) {
		struct gpmu_value *value = &snapshot->cells[i].value;
		const uint64_t kept = is_duration(i) ? 0 :
						       MIN(keeper.claimed[i] + now[i], value->raw);

		value->count -= kept;
		value->raw -= kept;
	}
	return snapshot;
}

/* A figure that changes whenever another thread begins or ends a claim; 0 if one lasts now. */
static uint64_t claims_stamp(const struct region_thread *leader)
{
	const struct region_thread *thread;
	uint64_t stamp = 1;

	LIST_FOREACH(thread, &counted, link) {
		const uint64_t nr_claims = __atomic_load_n(&thread->nr_claims, __ATOMIC_ACQUIRE);

		if (thread == leader)
			continue;
		if (nr_claims & 1)
			return 0;
		stamp += nr_claims;
	}
	return stamp;
}

/* Stores in @sum what the other threads have claimed, and returns less than 0 on failure. */
static int sum_claims(struct region_thread *leader, uint64_t *sum, uint64_t *one)
{
	const size_t nr = gpmu_regions.nr_events;
	uint32_t *flags = doubts + nr + 1;
	struct region_thread *thread;
	int ret = 0;

	memcpy(sum, ended, (nr + 1) * sizeof(*sum));
	memset(flags, 0, nr * sizeof(*flags));
	LIST_FOREACH(thread, &counted, link) {
		if (thread == leader || ret < 0)
			continue;
		pthread_mutex_lock(&thread->claim_lock);
		if (thread->nr_claims & 1)
			ret = gpmu_counter_fetch_each(thread->counter, one, flags,
						      &leader->time_ns);
		for (size_t i = 0; i <= nr; i++)
			sum[i] += thread->claimed[i] + (thread->nr_claims & 1 ? one[i] : 0);
		pthread_mutex_unlock(&thread->claim_lock);
	}
	for (size_t i = 0; i < nr; i++) {
		flags[i] |= __atomic_exchange_n(&doubts[i], 0, __ATOMIC_RELAXED);
		/* A thread that has not run since its last read has a true count of 0. */
		leader->flags[i] |= flags[i] & ~GPMU_COUNT_NOT_COUNTED;
	}
	return ret;
}

/* While other threads claim, the process is read before and after them, which bounds the error. */
static int read_less_claims(struct region_thread *leader)
{
	const size_t nr = gpmu_regions.nr_events + 1;
	uint64_t *others = ended + nr, *again = others + nr;
	const uint64_t stamp = claims_stamp(leader);
	bool steady;

	if (gpmu_counter_fetch_each(process, leader->now, leader->flags, &leader->time_ns) < 0)
		return gpmu_failure();
	if (sum_claims(leader, others, again) < 0)
		return gpmu_failure();
	steady = stamp && stamp == claims_stamp(leader);
	if (!steady && gpmu_counter_fetch_each(process, again, leader->flags, &leader->time_ns) < 0)
		return gpmu_failure();
	for (size_t i = 0; i < nr; i++) {
		if (is_duration(i))
			continue;
		leader->margins[i] = steady ? 0 : (again[i] - leader->now[i]) / 2;
		leader->now[i] += leader->margins[i] - others[i];
	}
	return 0;
}

/* A counter may have been disturbed at any time since it was last checked. */
static void flag_unchecked(struct region *region, uint64_t nr_checks)
{
	for (; region; region = region->sibling) {
		for (size_t i = 0; i < gpmu_regions.nr_events; i++)
			if (region->open || (region->calls && region->check == nr_checks))
				region->flags[i] |= GPMU_COUNT_DISTURBED;
		flag_unchecked(region->child, nr_checks);
	}
}

/* What a read says of the time since the last one is true of every call that was open. */
static void spread_flags(struct region_thread *thread, bool whole, uint32_t all)
{
	for (size_t i = 0; i < gpmu_regions.nr_events; i++) {
		for (struct region *open = thread->top; open; open = open->below)
			if (open->whole == whole || (open->whole && open->has_own))
				open->flags[i] |= thread->flags[i];
		if (!whole && thread->nr_own)
			__atomic_or_fetch(&doubts[i], thread->flags[i], __ATOMIC_RELAXED);
		thread->flags[i] = 0;
	}
	if (all & GPMU_COUNT_DISTURBED)
		flag_unchecked(thread->root->child, thread->nr_checks++);
}

int gpmu_region_read(struct region_thread *thread, bool whole)
{
	uint32_t all = 0;
	int ret;

	if (whole && gpmu_regions.has_claimants) {
		ret = read_less_claims(thread);
	} else {
		ret = gpmu_counter_fetch_each(whole ? process : thread->counter, thread->now,
					      thread->flags, &thread->time_ns);
		if (!ret)
			return 0;
	}
	for (size_t i = 0; i < gpmu_regions.nr_events; i++) {
		thread->flags[i] |= ret < 0 ? GPMU_COUNT_MISSED : 0;
		all |= thread->flags[i];
	}
	if (all)
		spread_flags(thread, whole, all);
	return MIN(ret, 0);
}

static bool is_disturbed(struct gpmu_counter *counter)
{
	return gpmu_counter_check(counter) != 0;
}

void gpmu_region_verify(struct region_thread *thread)
{
	bool disturbed;

	if (!thread->counter)
		return;
	disturbed = __atomic_load_n(&thread->nr_claims, __ATOMIC_RELAXED) &&
		    is_disturbed(thread->counter);
	disturbed |= thread->has_led && is_disturbed(process);
	thread->has_led = gpmu_regions.leader == thread;
	pthread_mutex_lock(&thread->lock);
	if (disturbed)
		flag_unchecked(thread->root->child, thread->nr_checks);
	thread->nr_checks++;
	pthread_mutex_unlock(&thread->lock);
}
