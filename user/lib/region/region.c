// SPDX-License-Identifier: LGPL-2.1-or-later
/* Beginning and ending calls of regions, and passing the lead between threads. */
#include <stdlib.h>
#include <string.h>

#include "region/region.h"

#define MAX_DEPTH 256
/* How often a thread checks its counters, or tries again to open them. */
#define INTERVAL_NS 100000000

static void lock_regions(void)
{
	pthread_mutex_lock(&gpmu_regions.lock);
}

static void unlock_regions(void)
{
	pthread_mutex_unlock(&gpmu_regions.lock);
}

static bool is_team(const struct region_name *name)
{
	return __atomic_load_n(&name->team, __ATOMIC_RELAXED);
}

static void flag(struct region *region, uint32_t flags)
{
	for (size_t i = 0; i < gpmu_regions.nr_events; i++)
		region->flags[i] |= flags;
}

/* Books an own call that opens or closes at the last read. A claim lasts while any is open. */
static void count_own_call(struct region_thread *thread, bool opens)
{
	thread->nr_own += opens ? 1 : -1;
	if (thread->nr_own != (opens ? 1 : 0))
		return;
	pthread_mutex_lock(&thread->claim_lock);
	for (size_t i = 0; i <= gpmu_regions.nr_events; i++)
		thread->claimed[i] += opens ? -thread->now[i] : thread->now[i];
	__atomic_store_n(&thread->nr_claims, thread->nr_claims + 1, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&thread->claim_lock);
}

/* After a change of the thread's whole calls, under both locks. */
static void publish_lead(struct region_thread *thread)
{
	const struct region *anchor = thread->top;

	while (anchor && !anchor->whole)
		anchor = anchor->below;
	thread->has_led = true;
	__atomic_store_n(&gpmu_regions.leader, anchor ? thread : NULL, __ATOMIC_RELAXED);
	__atomic_store_n(&gpmu_regions.anchor, anchor, __ATOMIC_RELEASE);
}

/*
 * Moves the begin of the leader's whole calls, down to @last, from the process's counts to its own.
 * The leader runs meanwhile, so its own are read before and after, which bounds the error. A call
 * that should have been an own one all along (@from_begin) becomes exactly that where it can.
 */
static void rebase_calls(struct region_thread *leader, const struct region *last, bool from_begin)
{
	const size_t nr = gpmu_regions.nr_events + 1;
	uint64_t before[nr], whole[nr];
	bool failed = gpmu_region_read(leader, false);

	memcpy(before, leader->now, sizeof(before));
	failed |= gpmu_region_read(leader, true) != 0;
	memcpy(whole, leader->now, sizeof(whole));
	failed |= gpmu_region_read(leader, false) != 0;
	for (struct region *open = leader->top; open != last->below; open = open->below) {
		if (!open->whole)
			continue;
		if (from_begin && open->has_own)
			memcpy(open->entered, open->own_entered, sizeof(before));
		for (size_t i = 0; !(from_begin && open->has_own) && i < nr; i++) {
			const uint64_t margin = (leader->now[i] - before[i]) / 2;

			open->entered[i] += before[i] + margin - whole[i];
			open->margins[i] += leader->margins[i] + margin;
		}
		flag(open, failed ? GPMU_COUNT_MISSED : 0);
		__atomic_store_n(&open->whole, false, __ATOMIC_RELAXED);
		count_own_call(leader, true);
	}
}

/*
 * Under the regions' lock: turns whole calls of the leader into own ones, which go on from where
 * they were. That is @all of them, or those within the outermost that has become a team's.
 */
static void settle(bool all)
{
	struct region_thread *leader = gpmu_regions.leader;
	const struct region *last = NULL;

	if (!leader)
		return;
	pthread_mutex_lock(&leader->lock);
	for (const struct region *open = leader->top; open; open = open->below)
		if (open->whole && (all || is_team(open->name)))
			last = open;
	if (last)
		rebase_calls(leader, last, !all);
	publish_lead(leader);
	pthread_mutex_unlock(&leader->lock);
}

static void make_team(struct region_name *name)
{
	__atomic_store_n(&name->team, true, __ATOMIC_RELAXED);
	settle(false);
}

/* Returns whether the thread now holds the name. If another does, it becomes a team's. */
static bool hold_name(const struct region_thread *thread, struct region_name *name)
{
	const struct region_thread *holder = NULL;

	if (is_team(name))
		return false;
	if (__atomic_compare_exchange_n(&name->holder, &holder, thread, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return true;
	if (holder != thread) {
		lock_regions();
		make_team(name);
		unlock_regions();
	}
	return false;
}

static void release_name(struct region *region)
{
	if (region->holds_name)
		__atomic_store_n(&region->name->holder, NULL, __ATOMIC_RELEASE);
	region->holds_name = false;
}

static struct region *find_or_add(struct region_thread *thread, struct region *parent,
				  const char *text, const struct region *anchor)
{
	struct region *region = gpmu_region_find(parent, &(struct region_key){ text, anchor });
	struct region_name *name = region ? NULL : gpmu_region_name_get(thread, text);

	return name ? gpmu_region_add(thread, parent, name, anchor) : region;
}

static struct region *choose_region(struct region_thread *thread, const char *text)
{
	const struct region *anchor = NULL;
	struct region *region = thread->current;

	if (!thread->top && !thread->is_main)
		anchor = __atomic_load_n(&gpmu_regions.anchor, __ATOMIC_ACQUIRE);
	/* A call that has outlived its parent's may still be open in that place. */
	do {
		if (region->depth == MAX_DEPTH) {
			gpmu_fail(GPMU_ERROR_LIMIT, E2BIG,
				  "regions nest at most %d deep; is the end of '%.200s' missing?",
				  MAX_DEPTH, region->key.text);
			return NULL;
		}
		region = find_or_add(thread, region, text, anchor);
	} while (region && region->open);
	return region;
}

/* A team forms before its new member opens counters, so that the leader does not count that work. */
static int join(struct region_thread *thread, const char *text)
{
	struct region_name *name = gpmu_region_name_find(text);

	if (name && !is_team(name) && __atomic_load_n(&name->holder, __ATOMIC_ACQUIRE) &&
	    !gpmu_region_wake_dormant())
		make_team(name);
	return gpmu_region_thread_start(thread);
}

/* Opens the calling thread's counters. If that fails, the report says that @name was lost. */
static struct region_thread *start_thread(struct region_thread *thread, const char *name)
{
	const uint64_t now_ns = gpmu_now_ns();
	struct gpmu_saved_error error;
	struct region *region;
	bool first;
	int err;

	lock_regions();
	first = !gpmu_regions.threads;
	if (!thread && (gpmu_regions.events || !gpmu_region_configure_default()))
		thread = gpmu_region_thread_new();
	if (thread && now_ns < thread->retry_ns)
		err = gpmu_error_restore(&gpmu_regions.loss);
	else
		err = thread ? join(thread, name) : gpmu_failure();
	if (err) {
		gpmu_regions.nr_lost++;
		gpmu_error_save(&gpmu_regions.loss);
		error = gpmu_regions.loss;
	}
	unlock_regions();
	if (!thread)
		return NULL;
	if (first)
		gpmu_region_keeper_start();
	if (!err) {
		thread->checked_ns = now_ns;
		return thread;
	}
	if (now_ns >= thread->retry_ns)
		thread->retry_ns = now_ns + INTERVAL_NS;
	region = find_or_add(thread, thread->root, name, NULL);
	pthread_mutex_lock(&thread->lock);
	if (region)
		flag(region, GPMU_COUNT_MISSED);
	pthread_mutex_unlock(&thread->lock);
	gpmu_error_restore(&error);
	return NULL;
}

/* The main thread takes the lead from any other. This is only a hint without the regions' lock. */
static bool should_be_whole(const struct region_thread *thread, const struct region *region)
{
	const struct region *top = thread->top;

	if (!gpmu_regions.whole_job || is_team(region->name) || region->anchored)
		return false;
	if (top)
		return __atomic_load_n(&top->whole, __ATOMIC_RELAXED) || top->blind;
	return thread->is_main || !__atomic_load_n(&gpmu_regions.leader, __ATOMIC_RELAXED);
}

/* Only the read of a @whole call has margins, and only if other threads claim. */
static void add_margins(const struct region_thread *thread, struct region *region, bool whole)
{
	if (!whole || !gpmu_regions.has_claimants)
		return;
	for (size_t i = 0; i <= gpmu_regions.nr_events; i++)
		region->margins[i] += thread->margins[i];
}

/* Under the thread's lock, and for a @whole call the regions'. */
static int open_call(struct region_thread *thread, struct region *region, bool whole)
{
	const size_t nr = gpmu_regions.nr_events + 1;

	/* A region may yet prove to be a team's. A lone thread pays for that only in its first call. */
	region->has_own = whole && (!region->calls || gpmu_regions.nr_counted > 1) &&
			  !gpmu_region_is_dormant(thread) && !gpmu_region_read(thread, false);
	if (region->has_own)
		memcpy(region->own_entered, thread->now, nr * sizeof(*thread->now));
	if (gpmu_region_read(thread, whole)) {
		flag(region, GPMU_COUNT_MISSED);
		return gpmu_failure();
	}
	for (size_t i = 0; i < nr; i++)
		region->entered[i] = thread->now[i];
	add_margins(thread, region, whole);
	region->entered_ns = thread->time_ns;
	region->first_ns = region->first_ns ?: region->entered_ns;
	region->open = true;
	region->whole = whole;
	region->nr_laps = 0;
	region->below = thread->top;
	thread->top = thread->current = region;
	thread->nr_changes++;
	if (whole)
		publish_lead(thread);
	else
		count_own_call(thread, true);
	return 0;
}

static int begin(struct region_thread *thread, const char *name)
{
	struct region *region = choose_region(thread, name);
	bool locked, wanted, whole;
	int err;

	if (!region)
		return gpmu_failure();
	region->holds_name = hold_name(thread, region->name);
	locked = should_be_whole(thread, region);
	if (locked)
		lock_regions();
	wanted = locked && should_be_whole(thread, region);
	whole = wanted && gpmu_region_can_count_whole() && !(thread->top && thread->top->blind);
	region->blind = wanted && !whole;
	if (whole && gpmu_regions.leader != thread)
		settle(true);

	pthread_mutex_lock(&thread->lock);
	if (region->blind)
		flag(region, GPMU_COUNT_MISSED);
	err = open_call(thread, region, whole);
	pthread_mutex_unlock(&thread->lock);
	if (locked)
		unlock_regions();
	if (err)
		release_name(region);
	return err;
}

/* The SIGTERM handler does not hold up a thread that may have a lock, so the thread waits here. */
static int leave(struct region_thread *thread, int result)
{
	thread->busy = false;
	if (__atomic_load_n(&gpmu_regions.terminating, __ATOMIC_RELAXED))
		gpmu_region_await_death();
	return result;
}

static struct region_thread *this_thread(void)
{
	if (!__atomic_load_n(&gpmu_regions.prepared, __ATOMIC_ACQUIRE) && gpmu_region_prepare())
		return NULL;
	return pthread_getspecific(gpmu_regions.key);
}

int gpmu_region_begin(const char *name)
{
	struct region_thread *thread = this_thread();

	if (!name)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "a region needs a name");
	if (!thread || !thread->counter)
		thread = gpmu_region_prepare() ? NULL : start_thread(thread, name);
	if (!thread)
		return gpmu_failure();
	thread->busy = true;
	return leave(thread, begin(thread, name));
}

/* Adds what an @open call has counted by the thread's last read to the totals of @region. */
static void add_call(const struct region_thread *thread, struct region *region,
		     const struct region *open)
{
	const size_t nr = gpmu_regions.nr_events + 1;

	for (size_t i = 0; i < nr; i++)
		region->totals[i] += thread->now[i] - open->entered[i];
	add_margins(thread, region, open->whole);
	region->last_ns = thread->time_ns;
	region->total_ns += region->last_ns - open->entered_ns;
	region->check = thread->nr_checks;
}

static void close_call(struct region_thread *thread, struct region *region)
{
	struct region **link = &thread->top;

	add_call(thread, region, region);
	while (*link != region)
		link = &(*link)->below;
	*link = region->below;
	region->open = false;
	/* The next region goes into the innermost call whose own parent is still open. */
	for (struct region *outer = thread->current; outer->parent; outer = outer->parent)
		if (!outer->open)
			thread->current = outer->parent;
	thread->nr_changes++;
	if (region->whole)
		publish_lead(thread);
	else
		count_own_call(thread, false);
	release_name(region);
}

/* Takes the locks for a read of an open call, and returns whether the regions' is among them. */
static bool lock_call(struct region_thread *thread, const struct region *region)
{
	const bool whole = __atomic_load_n(&region->whole, __ATOMIC_RELAXED);

	if (whole)
		lock_regions();
	pthread_mutex_lock(&thread->lock);
	return whole;
}

static void unlock_call(struct region_thread *thread, bool whole)
{
	pthread_mutex_unlock(&thread->lock);
	if (whole)
		unlock_regions();
}

static int end(struct region_thread *thread, struct region *region)
{
	const bool locked = lock_call(thread, region);
	const int err = gpmu_region_read(thread, region->whole);

	if (!err) {
		close_call(thread, region);
		region->calls++;
	}
	unlock_call(thread, locked);
	if (!err && region->last_ns - thread->checked_ns > INTERVAL_NS &&
	    !pthread_mutex_trylock(&gpmu_regions.lock)) {
		gpmu_region_verify(thread);
		thread->checked_ns = gpmu_now_ns();
		unlock_regions();
	}
	return err;
}

/* The thread's open call of that name which began last. Unless @any, no other may have since. */
static struct region *find_open(const struct region_thread *thread, const char *name, bool any)
{
	struct region *top = thread ? thread->top : NULL;

	name = name ?: "";
	for (struct region *open = top; open; open = any ? open->below : NULL)
		if (!strcmp(open->key.text, name))
			return open;
	if (top && !any)
		gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
			  "the region '%.200s' cannot end: the innermost is '%.200s'", name,
			  top->key.text);
	else
		gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "this thread is not in the region '%.200s'",
			  name);
	return NULL;
}

static int end_by_name(const char *name, bool any)
{
	struct region_thread *thread = this_thread();
	struct region *region = find_open(thread, name, any);

	if (!region)
		return gpmu_failure();
	thread->busy = true;
	return leave(thread, end(thread, region));
}

int gpmu_region_end(const char *name)
{
	return end_by_name(name, false);
}

int gpmu_region_end_any(const char *name)
{
	return end_by_name(name, true);
}

static int lap(struct region_thread *thread, struct region *open)
{
	struct region *region;
	char name[32];
	bool locked;
	int err;

	snprintf(name, sizeof(name), "read_%u", ++open->nr_laps);
	region = find_or_add(thread, open, name, NULL);
	if (!region)
		return gpmu_failure();
	locked = lock_call(thread, open);
	err = gpmu_region_read(thread, open->whole);
	if (!err) {
		add_call(thread, region, open);
		region->first_ns = region->first_ns ?: open->entered_ns;
		region->calls++;
	}
	for (size_t i = 0; i < gpmu_regions.nr_events; i++)
		region->flags[i] |= open->flags[i];
	unlock_call(thread, locked);
	return err;
}

int gpmu_region_lap(const char *name)
{
	struct region_thread *thread = this_thread();
	struct region *open = find_open(thread, name, true);

	if (!open)
		return gpmu_failure();
	thread->busy = true;
	return leave(thread, lap(thread, open));
}

/* Returns whether any region had the name. */
static bool reset(struct region *region, const char *name)
{
	const size_t nr = gpmu_regions.nr_events + 1;
	bool found = false;

	for (; region; region = region->sibling) {
		found |= reset(region->child, name);
		if (strcmp(region->key.text, name) != 0)
			continue;
		found = true;
		region->calls = region->total_ns = 0;
		memset(region->totals, 0, nr * sizeof(*region->totals));
		if (region->open)
			continue;
		region->first_ns = 0;
		memset(region->margins, 0, nr * sizeof(*region->margins));
		memset(region->flags, 0, nr * sizeof(*region->flags));
	}
	return found;
}

int gpmu_region_reset(const char *name)
{
	struct region_thread *thread = this_thread();
	bool found = false;

	if (thread && name) {
		pthread_mutex_lock(&thread->lock);
		found = reset(thread->root->child, name);
		thread->nr_changes++;
		pthread_mutex_unlock(&thread->lock);
	}
	return found ? 0 :
		       gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "this thread has had no region '%.200s'", name ?: "");
}

/* The destructor of the regions' key. */
void gpmu_region_end_thread(void *data)
{
	struct region_thread *thread = data;

	lock_regions();
	pthread_mutex_lock(&thread->lock);
	while (thread->top) {
		gpmu_region_read(thread, thread->top->whole);
		thread->top->abandoned = true;
		close_call(thread, thread->top);
	}
	pthread_mutex_unlock(&thread->lock);
	gpmu_region_verify(thread);
	gpmu_region_thread_stop(thread);
	unlock_regions();
	if (thread->is_main) {
		__atomic_store_n(&gpmu_regions.has_main, false, __ATOMIC_RELAXED);
		gpmu_region_keeper_wake();
	}
}
