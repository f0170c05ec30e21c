// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A thread's own counts.
 *
 * A counter takes two pages. The first has the public structure, and fork() wipes it, so that a
 * child, which does not inherit the module's page, never looks there. The second has the rest.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "set/set.h"

struct state {
	struct gpmu_set *set;
	const void *owner;
	void *page; /* the module's, or NULL */
	struct gpmu_cell *seen; /* at the owner's last read by system call */
};

static struct state *state_of(struct gpmu_counter *counter)
{
	return (struct state *)((char *)counter + getpagesize());
}

static int count_self(struct gpmu_counter *counter, const struct gpmu_events *events, bool wiped)
{
	struct state *state = state_of(counter);
	struct gpmu_set *set;

	state->owner = __builtin_thread_pointer();
	state->seen = calloc(events->count + 1, sizeof(*state->seen));
	if (!state->seen)
		return gpmu_fail_memory();
	set = state->set = gpmu_set_new(events, GPMU_SET_NO_VERIFY);
	if (!set || gpmu_set_add_thread(set, 0, 0) < 0)
		return gpmu_failure();

	state->page = wiped ? gpmu_module_map_page(set) : NULL;
	if (state->page) {
		counter->page = state->page;
		set->fast_reader = &counter->thread;
	}
	return gpmu_set_start(set);
}

struct gpmu_counter *gpmu_counter_new(const struct gpmu_events *events)
{
	const size_t page_size = getpagesize();
	struct gpmu_counter *counter;

	counter = mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		       0);
	if (counter == MAP_FAILED) {
		gpmu_fail_memory();
		return NULL;
	}
	if (!count_self(counter, events, !madvise(counter, page_size, MADV_WIPEONFORK)))
		return counter;
	gpmu_counter_close(counter);
	return NULL;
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

	if (!counter)
		return;
	if (counter->page)
		munmap(state_of(counter)->page, page_size);
	gpmu_set_free(state_of(counter)->set);
	free(state_of(counter)->seen);
	munmap(counter, 2 * page_size);
}

struct gpmu_set *gpmu_counter_set(struct gpmu_counter *counter)
{
	return state_of(counter)->set;
}

/* Returns the flags of what the counts have gained. */
static int copy_counts(struct gpmu_counter *counter, uint64_t *counts, size_t nr)
{
	struct state *state = state_of(counter);
	const struct gpmu_scaler *scalers = state->set->targets[0]->scalers;
	const bool owner = state->owner == __builtin_thread_pointer();
	uint32_t flags = 0;

	for (size_t i = 0; i < nr; i++) {
		const struct gpmu_cell *cell = &scalers[i].cell;

		counts[i] = cell->value.count;
		/* A total that is exact has been so all along. */
		if (!cell->value.flags)
			continue;
		flags |= gpmu_cell_diff(&state->seen[i], cell, false).value.flags;
		if (!owner)
			continue;
		state->seen[i] = *cell;
		if (state->page)
			counter->estimated[i] = cell->value.count - cell->value.raw;
	}
	/* The inline read cannot report a flag, so it stands aside while there is one. */
	__atomic_store_n(&counter->thread, owner && state->page && !flags ? state->owner : NULL,
			 __ATOMIC_RELAXED);
	return (int)flags;
}

int gpmu_counter_fetch_slow(struct gpmu_counter *counter, uint64_t *counts, size_t nr)
{
	struct gpmu_set *set = state_of(counter)->set;
	int ret = gpmu_set_lock(set);

	if (ret)
		return ret;
	if (nr != set->events->count || set->nr_targets != 1)
		ret = gpmu_fail(
			GPMU_ERROR_INVALID, EINVAL,
			"a counter of %zu events and %zu targets was asked for %zu counts of one",
			set->events->count, set->nr_targets, nr);
	else
		ret = gpmu_set_collect(set, false) ?: copy_counts(counter, counts, nr);
	pthread_mutex_unlock(&set->lock);
	return ret;
}

int gpmu_counter_fetch(struct gpmu_counter *counter, uint64_t *counts, size_t nr)
{
	return gpmu_counter_read(counter, counts, nr);
}
