// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A thread's own counts.
 *
 * A counter is a mapping. Its first page has the public structure, and fork() wipes it, so that a
 * child, which does not inherit the module's page, never looks there. The rest has the state.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "set/set.h"

/* A read by system call checks the counters each time that the thread has run for this long. */
#define CHECK_INTERVAL_NS 100000000
/* After a span of this length, a second read costs next to nothing. */
#define LONG_SPAN_NS 1000000

struct state {
	struct gpmu_set *set;
	bool shares_set;
	int number; /* of its target, or -1 */
	const void *owner; /* NULL for a whole process, which any of its threads may read */
	void *page; /* the module's, or NULL */
	const void *reader; /* the thread that may read through the page, or NULL */
	/* For gpmu_counter_fetch_each(): the CPU time that it last gave, when, and the page's state. */
	uint64_t cpu_ns, time_ns;
	uint32_t seq;
	uint32_t nr_rdpmcs; /* in a read through the page */
	uint32_t trapped; /* mask of the events to which KVM adds those */
	bool exact; /* at the owner's last read by system call, no total had a flag */
	uint64_t checked_ns; /* the first event's enabled time at the last check */
	uint64_t read_ns; /* likewise, at the owner's last read by system call */
	size_t size; /* of the mapping */
	struct gpmu_cell seen[]; /* at the owner's last read by system call */
};

static struct state *state_of(struct gpmu_counter *counter)
{
	return (struct state *)((char *)counter + getpagesize());
}

static bool is_owner(const struct state *state)
{
	return !state->owner || state->owner == __builtin_thread_pointer();
}

static int add_process(struct gpmu_set *set)
{
	const int number = gpmu_set_add_process(set, 0, GPMU_ADD_NEW_THREADS);

	/* perf_event has told threads from processes since Linux 5.13. */
	return number == -EOPNOTSUPP ? gpmu_set_add_process(set, 0, GPMU_ADD_DESCENDANTS) : number;
}

static int start(struct gpmu_counter *counter, enum gpmu_ioc_kind kind)
{
	struct state *state = state_of(counter);
	struct gpmu_set *set = state->set;
	const struct gpmu_events *events = set->events;

	state->owner = kind == GPMU_KIND_THREAD ? __builtin_thread_pointer() : NULL;
	state->number = kind == GPMU_KIND_THREAD ? gpmu_set_add_thread(set, 0, 0) :
						   add_process(set);
	if (state->number < 0)
		return state->number;
	for (size_t i = 0; i < events->count && i < GPMU_PAGE_COUNTERS; i++) {
		const struct gpmu_event *event = &events->items[i]->event;

		if (gpmu_event_always_advances(events->machine, event))
			counter->advancing |= 1U << i;
		if (event->config == gpmu_basic_config(GPMU_TABLE_X86, GPMU_FIXED_INSTRUCTIONS))
			state->trapped |= 1U << i;
	}
	if (!state->shares_set && !madvise(counter, getpagesize(), MADV_WIPEONFORK))
		state->page = gpmu_module_map_page(set, 0);
	counter->page = state->page;
	if (state->page && events->machine->arch == GPMU_TABLE_X86) {
		state->reader = __builtin_thread_pointer();
		state->nr_rdpmcs = events->count;
		set->fast_reader = &counter->thread;
	}
	return gpmu_set_start(set);
}

/* Takes over the set, unless it is @shared. A NULL set is a failure to pass on. */
static struct gpmu_counter *counter_new(struct gpmu_set *set, bool shared, enum gpmu_ioc_kind kind)
{
	struct gpmu_counter *counter;
	size_t size;

	if (!set)
		return NULL;
	size = getpagesize() + sizeof(struct state) + set->events->count * sizeof(struct gpmu_cell);
	counter = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (counter == MAP_FAILED) {
		gpmu_set_free(shared ? NULL : set);
		gpmu_fail_memory();
		return NULL;
	}
	*state_of(counter) =
		(struct state){ .set = set, .shares_set = shared, .number = -1, .size = size };
	if (!start(counter, kind))
		return counter;
	gpmu_counter_close(counter);
	return NULL;
}

struct gpmu_counter *gpmu_counter_new(const struct gpmu_events *events)
{
	return counter_new(gpmu_set_new(events, GPMU_SET_NO_VERIFY), false, GPMU_KIND_THREAD);
}

/*
 * RDPMC revives a counter of instructions that the host has stopped, so that the loss has no flag.
 * gpmu_counter_fetch_each() leaves it only short spans, and so need not wait for root to allow it to
 * all. A thread's page shows whether root has. A NULL counter is a failure to pass on.
 */
static struct gpmu_counter *with_rdpmc(struct gpmu_counter *counter)
{
	struct state *state = counter ? state_of(counter) : NULL;
	void *page;

	if (!state || !state->reader ||
	    !gpmu_rdpmc_hold(state->owner && !gpmu_set_collect(state->set, false) &&
			     !counter->page->nr))
		return counter;
	page = gpmu_module_map_page(state->set, GPMU_PAGE_RDPMC_HELD);
	if (page) {
		munmap(state->page, getpagesize());
		counter->page = state->page = page;
	}
	return counter;
}

struct gpmu_counter *gpmu_counter_new_for_process(const struct gpmu_events *events)
{
	return with_rdpmc(
		counter_new(gpmu_set_new(events, GPMU_SET_NO_VERIFY), false, GPMU_KIND_PROCESS));
}

struct gpmu_counter *gpmu_counter_join(struct gpmu_set *set, bool shared)
{
	return with_rdpmc(counter_new(set, shared, GPMU_KIND_THREAD));
}

struct gpmu_counter *gpmu_counter_open(const char *events)
{
	struct gpmu_events *list = gpmu_events_new(NULL);
	struct gpmu_counter *counter = NULL;

	if (list && gpmu_events_add(list, events, 0) >= 0)
		counter = gpmu_counter_new(list);
	gpmu_events_free(list);
	return counter;
}

void gpmu_counter_close(struct gpmu_counter *counter)
{
	const size_t page_size = getpagesize();
	const struct state *state;

	if (!counter)
		return;
	state = state_of(counter);
	if (counter->page)
		munmap(state->page, page_size);
	if (!state->shares_set)
		gpmu_set_free(state->set);
	else if (state->number >= 0)
		gpmu_set_remove(state->set, state->number);
	munmap(counter, state->size);
}

struct gpmu_set *gpmu_counter_set(struct gpmu_counter *counter)
{
	return state_of(counter)->set;
}

static struct gpmu_scaler *scalers_of(const struct state *state)
{
	struct gpmu_target *const *target = state->set->targets;

	while (state->shares_set && (*target)->info.number != state->number)
		target++;
	return (*target)->scalers;
}

/* The flags of what an event has gained since the owner's last read by system call. */
static uint32_t new_flags(const struct state *state, const struct gpmu_scaler *scalers,
			  size_t event)
{
	const struct gpmu_cell *cell = &scalers[event].cell;

	/* A total that is exact has been so all along. */
	return cell->value.flags ? gpmu_cell_diff(&state->seen[event], cell, false).value.flags : 0;
}

static void remember(struct gpmu_counter *counter, const struct state *state, size_t event,
		     uint64_t raw)
{
	counter->last[event] = raw + state->nr_rdpmcs;
}

/* Whether the event has gained nothing, or only the RDPMCs of the last read and of a try at this one. */
static bool is_still(const struct gpmu_counter *counter, const struct state *state, size_t event,
		     uint64_t raw)
{
	return state->trapped >> event & 1 ? raw <= counter->last[event] + state->nr_rdpmcs :
					     raw + state->nr_rdpmcs == counter->last[event];
}

/* The owner has run since its last read, so an event that always advances cannot be where it was. */
static bool has_stopped(struct gpmu_counter *counter, const struct gpmu_scaler *scalers,
			size_t event)
{
	const struct state *state = state_of(counter);

	return is_still(counter, state, event, scalers[event].cell.value.raw) &&
	       !new_flags(state, scalers, event);
}

/* Checks the counters if the caller @insists, or if one of them has stopped. */
static int watch_counters(struct gpmu_counter *counter, struct gpmu_scaler *scalers, bool insists)
{
	struct state *state = state_of(counter);
	bool stopped = false;

	for (uint32_t rest = state->set->running ? counter->advancing : 0; rest; rest &= rest - 1) {
		if (!has_stopped(counter, scalers, __builtin_ctz(rest)))
			continue;
		gpmu_scaler_disturb(&scalers[__builtin_ctz(rest)]);
		stopped = true;
	}
	if (!stopped && !insists)
		return 0;
	state->checked_ns = scalers->cell.value.enabled_ns;
	/* The module revives a counter at the check, and perf_event when it is enabled. */
	if (stopped && !state->set->module) {
		gpmu_perf_source.enable(state->set, false);
		gpmu_perf_source.enable(state->set, true);
	}
	return gpmu_set_collect(state->set, true);
}

/* The owner reads again, which shows at once whether an event that always advances has stopped. */
static int read_again(struct gpmu_counter *counter, struct gpmu_scaler *scalers, bool insists)
{
	const struct state *state = state_of(counter);
	struct gpmu_set *set = state->set;

	for (size_t i = 0; i < set->events->count && i < GPMU_PAGE_COUNTERS; i++)
		remember(counter, state, i, scalers[i].cell.value.raw);
	return gpmu_set_collect(set, false) ?: watch_counters(counter, scalers, insists);
}

/*
 * A counter that has stopped must be found before something revives it: a check, another set's coming
 * or going, or on perf_event the thread's next switch. A long span cannot risk that.
 */
static int watch_span(struct gpmu_counter *counter, struct gpmu_scaler *scalers)
{
	struct state *state = state_of(counter);
	const uint64_t span_ns = scalers->cell.value.enabled_ns - state->read_ns;

	state->read_ns += span_ns;
	if (watch_counters(counter, scalers, false))
		return gpmu_failure();
	if (state->read_ns >= state->checked_ns + CHECK_INTERVAL_NS)
		return read_again(counter, scalers, true);
	if (!counter->advancing || span_ns < LONG_SPAN_NS)
		return 0;
	return read_again(counter, scalers, false);
}

/* The inline read cannot report a flag, so it stands aside while there is one. */
static void allow_page(struct gpmu_counter *counter, const struct state *state, uint32_t flags)
{
	const bool allowed = !flags && state->reader == __builtin_thread_pointer();

	__atomic_store_n(&counter->thread, allowed ? state->reader : NULL, __ATOMIC_RELAXED);
}

/* Returns the flags of what the counts have gained, and adds each one's to @each unless NULL. */
static int copy_counts(struct gpmu_counter *counter, struct gpmu_scaler *scalers, uint64_t *counts,
		       uint32_t *each, size_t nr)
{
	struct state *state = state_of(counter);
	const bool owner = is_owner(state);
	bool exact = !state->shares_set && gpmu_module_counts_all(state->set);
	uint32_t flags = 0;

	if (owner && watch_span(counter, scalers))
		return gpmu_failure();
	for (size_t i = 0; i < nr; i++) {
		const struct gpmu_cell *cell = &scalers[i].cell;
		const uint32_t own = new_flags(state, scalers, i);

		counts[i] = cell->value.count;
		flags |= own;
		exact &= !cell->value.flags;
		if (each)
			each[i] |= own;
		if (owner && cell->value.flags)
			state->seen[i] = *cell;
		if (owner && i < GPMU_PAGE_COUNTERS) {
			remember(counter, state, i, cell->value.raw);
			counter->estimated[i] = cell->value.count - cell->value.raw;
		}
	}
	if (owner)
		state->exact = exact;
	allow_page(counter, state, flags);
	return (int)flags;
}

static bool read_exact(struct gpmu_counter *counter, struct state *state, uint64_t *counts,
		       size_t nr, uint64_t *cpu_ns)
{
	if (!gpmu_module_read_exact(state->set, counts, nr, cpu_ns) ||
	    *cpu_ns >= state->checked_ns + CHECK_INTERVAL_NS)
		return false;
	for (size_t i = 0; i < nr; i++) {
		if (counter->advancing >> i & 1 && is_still(counter, state, i, counts[i]))
			return false;
		remember(counter, state, i, counts[i]);
	}
	return true;
}

/*
 * Totals that have been exact all along need no scaling, so like the inline read this one passes the
 * set by. It fails if they are exact no longer, if a counter has stopped, or if a check is due.
 */
static bool fetch_exact(struct gpmu_counter *counter, struct state *state, uint64_t *counts,
			size_t nr, uint64_t *cpu_ns)
{
	if (!is_owner(state) || !state->exact || !read_exact(counter, state, counts, nr, cpu_ns))
		return false;
	/* As in watch_span(). */
	if (counter->advancing && *cpu_ns >= state->read_ns + LONG_SPAN_NS &&
	    !read_exact(counter, state, counts, nr, cpu_ns))
		return false;
	state->read_ns = *cpu_ns;
	allow_page(counter, state, 0);
	return true;
}

int gpmu_counter_fetch_slow(struct gpmu_counter *counter, uint64_t *counts, size_t nr)
{
	struct state *state = state_of(counter);
	struct gpmu_set *set = state->set;
	uint64_t cpu_ns;
	int ret;

	if (fetch_exact(counter, state, counts, nr, &cpu_ns))
		return 0;
	ret = gpmu_set_lock(set);
	if (ret)
		return ret;
	if (nr != set->events->count || (set->nr_targets != 1 && !state->shares_set))
		ret = gpmu_fail(
			GPMU_ERROR_INVALID, EINVAL,
			"a counter of %zu events and %zu targets was asked for %zu counts of one",
			set->events->count, set->nr_targets, nr);
	else
		ret = gpmu_set_collect(set, false) ?:
			      copy_counts(counter, scalers_of(state), counts, NULL, nr);
	pthread_mutex_unlock(&set->lock);
	return ret;
}

static uint64_t cpu_time_of(const struct gpmu_set *set, const struct gpmu_scaler *scalers)
{
	for (size_t i = 0; i < set->events->count; i++) {
		/* The library's own clocks are enabled while the task sleeps, too. */
		if (set->source_of[i] != &gpmu_clock_source)
			return scalers[i].cell.value.enabled_ns;
		if (set->events->items[i]->event.kind == GPMU_EVENT_KIND_CPU_TIME)
			return scalers[i].cell.value.count;
	}
	return 0;
}

static int fetch_each_slow(struct gpmu_counter *counter, uint64_t *counts, uint32_t *flags)
{
	struct state *state = state_of(counter);
	struct gpmu_set *set = state->set;
	const size_t nr = set->events->count;
	struct gpmu_scaler *scalers;
	int ret = gpmu_set_lock(set);

	if (ret)
		return ret;
	scalers = scalers_of(state);
	ret = gpmu_set_collect(set, false);
	if (!ret)
		ret = copy_counts(counter, scalers, counts, flags, nr);
	counts[nr] = cpu_time_of(set, scalers);
	pthread_mutex_unlock(&set->lock);
	return ret;
}

static bool has_stayed_on_cpu(struct gpmu_counter *counter, const struct state *state)
{
	return __atomic_load_n(&counter->page->seq, __ATOMIC_ACQUIRE) == state->seq;
}

/* The page has no clock, but a switch changes it. While it stays the same, all time is CPU time. */
static bool fetch_each_fast(struct gpmu_counter *counter, struct state *state, uint64_t *counts,
			    size_t nr, uint64_t *time_ns)
{
	if (__atomic_load_n(&counter->thread, __ATOMIC_RELAXED) != __builtin_thread_pointer() ||
	    !has_stayed_on_cpu(counter, state))
		return false;
	*time_ns = gpmu_now_ns();
	if (*time_ns - state->time_ns >= LONG_SPAN_NS ||
	    !gpmu_counter_read_page(counter, counts, nr) || !has_stayed_on_cpu(counter, state))
		return false;
	state->cpu_ns += *time_ns - state->time_ns;
	state->time_ns = *time_ns;
	counts[nr] = state->cpu_ns;
	return true;
}

int gpmu_counter_fetch_each(struct gpmu_counter *counter, uint64_t *counts, uint32_t *flags,
			    uint64_t *time_ns)
{
	struct state *state = state_of(counter);
	const size_t nr = state->set->events->count;
	int ret = 0;

	if (fetch_each_fast(counter, state, counts, nr, time_ns))
		return 0;
	if (!fetch_exact(counter, state, counts, nr, &counts[nr]))
		ret = fetch_each_slow(counter, counts, flags);
	if (!state->reader || !counter->page || !is_owner(state)) {
		*time_ns = gpmu_now_ns();
		return ret;
	}
	state->seq = __atomic_load_n(&counter->page->seq, __ATOMIC_ACQUIRE);
	/* The kernel's clock and ours drift apart a little. */
	state->cpu_ns = counts[nr] = MAX(counts[nr], state->cpu_ns);
	state->time_ns = *time_ns = gpmu_now_ns();
	return ret;
}

int gpmu_counter_fetch(struct gpmu_counter *counter, uint64_t *counts, size_t nr)
{
	return gpmu_counter_read(counter, counts, nr);
}

static int check(struct gpmu_counter *counter)
{
	struct state *state = state_of(counter);
	struct gpmu_scaler *scalers = scalers_of(state);
	const size_t nr = state->set->events->count;
	const bool owner = is_owner(state);
	uint32_t flags = 0;

	if (gpmu_set_collect(state->set, !owner) || (owner && read_again(counter, scalers, true)))
		return gpmu_failure();
	for (size_t i = 0; i < nr; i++)
		flags |= new_flags(state, scalers, i);
	/* The next read must not pass the set by, since it would not report them. */
	if (flags && owner)
		state->exact = false;
	if (flags)
		__atomic_store_n(&counter->thread, NULL, __ATOMIC_RELAXED);
	return (int)(flags & GPMU_COUNT_DISTURBED);
}

int gpmu_counter_check(struct gpmu_counter *counter)
{
	const struct state *state = state_of(counter);
	int ret = gpmu_set_lock(state->set);

	if (ret)
		return ret;
	if (state->set->nr_targets != 1 && !state->shares_set)
		ret = gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "a counter must have one target");
	else
		ret = check(counter);
	pthread_mutex_unlock(&state->set->lock);
	return ret;
}
