// SPDX-License-Identifier: LGPL-2.1-or-later
/* A set's life: choosing its back end, starting, stopping and reading. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "set/set.h"

static bool is_counted_core(const struct gpmu_item *item)
{
	return item->event.source == GPMU_SOURCE_CORE && !item->event.refusal;
}

static enum gpmu_feed choose_feed(struct gpmu_set *set, const struct gpmu_item *item, bool module)
{
	if (item->event.refusal)
		return GPMU_FEED_NONE;
	if (item->event.source == GPMU_SOURCE_CORE && module)
		return GPMU_FEED_MODULE;
	if (item->event.source != GPMU_SOURCE_CLOCK)
		return GPMU_FEED_PERF;
	if (item->clock != GPMU_CLOCK_CPU)
		return GPMU_FEED_CLOCK;
	if (module)
		return GPMU_FEED_MODULE_TIME;
	return gpmu_events_perf_access(set->events) ? GPMU_FEED_PERF : GPMU_FEED_CLOCK;
}

static int take(struct gpmu_set *set, bool module)
{
	int err;

	set->backend = module ? GPMU_BACKEND_GPMU : GPMU_BACKEND_PERF;
	set->feeding = 0;
	for (size_t i = 0; i < set->events->count; i++) {
		set->feeds[i] = choose_feed(set, set->events->items[i], module);
		set->feeding |= 1U << set->feeds[i];
	}
	err = module ? gpmu_module_create(set) : 0;
	if (!err)
		err = gpmu_perf_plan(set);
	if (err)
		gpmu_module_destroy(set);
	return err;
}

/* Whether the other back end might do better. A refused event is refused by both. */
static bool is_obstacle(const struct gpmu_saved_error *error, bool module)
{
	return error->kind == GPMU_ERROR_NO_MODULE || error->kind == GPMU_ERROR_BUSY ||
	       error->kind == GPMU_ERROR_PERMISSION ||
	       (!module && error->kind == GPMU_ERROR_UNSUPPORTED);
}

static int take_either(struct gpmu_set *set, bool module)
{
	struct gpmu_saved_error first;
	const char *cause = first.message;

	if (!take(set, module))
		return 0;
	gpmu_error_save(&first);
	if (!is_obstacle(&first, module))
		return gpmu_failure();
	/* If both fail, the module's reason is the better one, provided that it is there. */
	if (take(set, !module))
		return (module ? first.kind != GPMU_ERROR_NO_MODULE :
				 gpmu_error_kind() == GPMU_ERROR_NO_MODULE) ?
			       gpmu_error_restore(&first) :
			       gpmu_failure();

	if (first.kind == GPMU_ERROR_NO_MODULE)
		cause = "the gpmu module is not loaded";
	if (asprintf(&set->note, "%.*s; counting through %s", (int)strcspn(cause, ";"), cause,
		     module ? "perf_event" : "the gpmu module") >= 0)
		return 0;
	set->note = NULL;
	return gpmu_fail_memory();
}

static int choose_backend(struct gpmu_set *set)
{
	const struct gpmu_events *events = set->events;
	enum gpmu_backend wanted = events->machine->backend;
	bool threshold = false, unjudged = false;
	size_t nr_core = 0;
	int err;

	for (size_t i = 0; i < events->count; i++) {
		if (!is_counted_core(events->items[i]))
			continue;
		nr_core++;
		threshold |= events->items[i]->event.trigger != GPMU_TRIGGER_NONE;
		unjudged |= events->items[i]->unjudged;
	}
	if (nr_core > GPMU_MAX_EVENTS)
		return gpmu_fail_refusal(E2BIG,
					 &(struct gpmu_ioc_refusal){
						 .reason = GPMU_REASON_MAX_EVENTS,
						 .limit = GPMU_MAX_EVENTS,
					 },
					 NULL);
	if (threshold && (wanted == GPMU_BACKEND_PERF || unjudged))
		return gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"thresholds need the gpmu module, and the perf back end has none; %s",
			unjudged ? "the module cannot count these events on this processor" :
				   "load the module and use --backend gpmu");
	if (!nr_core) {
		err = take(set, false);
		if (wanted == GPMU_BACKEND_GPMU)
			set->backend = wanted;
		return err;
	}
	if (threshold || wanted == GPMU_BACKEND_GPMU)
		return take(set, true);
	if (unjudged || wanted == GPMU_BACKEND_PERF)
		return take(set, false);
	return take_either(set, wanted == GPMU_BACKEND_AUTO);
}

static int check_new(const struct gpmu_events *events, uint32_t flags)
{
	if (flags & ~(GPMU_SET_SUM_CPUS | GPMU_SET_NO_VERIFY | GPMU_SET_YIELD))
		return gpmu_fail_flags(flags);
	if (!events->count)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "there is no event to count");
	if (events->machine->described)
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "a machine that is only described cannot count");
	return 0;
}

struct gpmu_set *gpmu_set_new(const struct gpmu_events *events, uint32_t flags)
{
	static uint64_t identities;
	struct gpmu_set *set;

	if (check_new(events, flags))
		return NULL;
	set = calloc(1, sizeof(*set) + events->count);
	if (!set) {
		gpmu_fail_memory();
		return NULL;
	}
	set->feeds = (uint8_t *)(set + 1);
	set->flags = flags;
	set->fd = -1;
	set->identity = __atomic_add_fetch(&identities, 1, __ATOMIC_RELAXED);
	set->generation = gpmu_generation;
	pthread_mutex_init(&set->lock, NULL);
	set->events = gpmu_events_copy(events);
	if (set->events && !choose_backend(set))
		return set;
	gpmu_set_free(set);
	return NULL;
}

struct gpmu_set *gpmu_set_open_cpus(const char *events, const char *cpus)
{
	struct gpmu_events *list = gpmu_events_new(NULL);
	struct gpmu_cpus *chosen = cpus ? gpmu_cpus_parse(cpus) : NULL;
	struct gpmu_set *set = NULL;

	if (list && (chosen || !cpus) && gpmu_events_add(list, events, 0) >= 0)
		set = gpmu_set_new(list, 0);
	if (set && (gpmu_set_add_cpus(set, chosen) < 0 || gpmu_set_start(set))) {
		gpmu_set_free(set);
		set = NULL;
	}
	gpmu_cpus_free(chosen);
	gpmu_events_free(list);
	return set;
}

/* This only closes descriptors, so a child that does it leaves its parent's set as it was. */
void gpmu_set_free(struct gpmu_set *set)
{
	if (!set)
		return;
	/* If another thread was changing the set at the fork, its memory cannot be trusted. */
	if (set->generation != gpmu_generation && pthread_mutex_trylock(&set->lock)) {
		if (set->fd >= 0)
			close(set->fd);
		return;
	}
	for (size_t i = 0; i < set->nr_targets; i++)
		gpmu_target_free(set, set->targets[i]);
	gpmu_module_destroy(set);
	gpmu_events_free(set->events);
	free(set->targets);
	free(set->channels);
	free(set->note);
	free(set);
}

const struct gpmu_events *gpmu_set_events(const struct gpmu_set *set)
{
	return set->events;
}

enum gpmu_backend gpmu_set_backend(const struct gpmu_set *set)
{
	return set->backend;
}

const char *gpmu_set_note(const struct gpmu_set *set)
{
	return set->note;
}

int gpmu_set_lock(struct gpmu_set *set)
{
	if (set->generation != gpmu_generation)
		return gpmu_fail(
			GPMU_ERROR_INVALID, EINVAL,
			"these counters belong to the parent process; open new ones after fork()");
	pthread_mutex_lock(&set->lock);
	return 0;
}

uint64_t gpmu_set_elapsed(const struct gpmu_set *set)
{
	return set->elapsed_ns + (set->running ? gpmu_now_ns() - set->started_ns : 0);
}

static void switch_others(struct gpmu_set *set, bool on)
{
	for (size_t i = 0; i < set->nr_targets; i++) {
		if (set->feeding & 1U << GPMU_FEED_CLOCK)
			gpmu_clock_fold(set, set->targets[i]);
		gpmu_perf_switch(set, set->targets[i], on);
	}
	if (on)
		set->started_ns = gpmu_now_ns();
	else
		set->elapsed_ns = gpmu_set_elapsed(set);
	set->running = on;
}

/* The module starts last and stops first, so that it counts the least of the library's work. */
int gpmu_set_start(struct gpmu_set *set)
{
	int err = gpmu_set_lock(set);

	if (err)
		return err;
	if (!set->running) {
		switch_others(set, true);
		err = gpmu_module_command(set, GPMU_IOC_START, 0);
		if (err)
			switch_others(set, false);
	}
	pthread_mutex_unlock(&set->lock);
	return err;
}

int gpmu_set_stop(struct gpmu_set *set)
{
	int err = gpmu_set_lock(set);

	if (err)
		return err;
	if (set->running) {
		err = gpmu_module_command(set, GPMU_IOC_STOP, 0);
		if (!err)
			switch_others(set, false);
	}
	pthread_mutex_unlock(&set->lock);
	return err;
}

static void collect_others(const struct gpmu_set *set, struct gpmu_target *target)
{
	if (set->fd < 0)
		memset(target->row_flags, 0, target->nr_rows * sizeof(*target->row_flags));
	if (set->feeding & 1U << GPMU_FEED_PERF)
		gpmu_perf_collect(set, target);
	if (set->feeding & 1U << GPMU_FEED_CLOCK)
		gpmu_clock_collect(set, target);
}

int gpmu_set_collect(struct gpmu_set *set)
{
	if (set->fd >= 0 && gpmu_module_collect(set))
		return gpmu_failure();
	set->serial++;
	if (set->feeding & (1U << GPMU_FEED_PERF | 1U << GPMU_FEED_CLOCK))
		for (size_t i = 0; i < set->nr_targets; i++)
			collect_others(set, set->targets[i]);
	return 0;
}

static void copy_out(const struct gpmu_set *set, struct gpmu_snapshot *snapshot)
{
	struct gpmu_cell *cell = snapshot->cells;
	struct gpmu_row *row = snapshot->rows;

	for (size_t i = 0; i < set->nr_targets; i++) {
		const struct gpmu_target *target = set->targets[i];
		const bool by_cpu = target->nr_cpus && !(set->flags & GPMU_SET_SUM_CPUS);
		const uint32_t gone = set->fd < 0 && gpmu_target_gone(target) ? GPMU_ROW_GONE : 0;

		for (size_t j = 0; j < target->nr_rows; j++)
			*row++ = (struct gpmu_row){
				.target = target->id,
				.place = { by_cpu ? target->cpus[j] : -1, -1, -1, -1, -1 },
				.nr_cpus = gpmu_target_row_cpus(target),
				.flags = target->row_flags[j] | gone,
			};
		for (size_t j = 0; j < target->nr_rows * snapshot->nr_events; j++)
			*cell++ = target->tallies[j].cell;
	}
}

struct gpmu_snapshot *gpmu_set_read(struct gpmu_set *set)
{
	struct gpmu_snapshot *snapshot;

	if (gpmu_set_lock(set))
		return NULL;
	if (set->fast_reader)
		__atomic_store_n(set->fast_reader, NULL, __ATOMIC_RELAXED);
	snapshot = gpmu_snapshot_new(set->nr_rows, set->events->count);
	if (snapshot && gpmu_set_collect(set)) {
		gpmu_snapshot_free(snapshot);
		snapshot = NULL;
	}
	if (snapshot) {
		snapshot->set = set->identity;
		snapshot->serial = set->serial;
		snapshot->time_ns = gpmu_now_ns();
		snapshot->elapsed_ns =
			set->elapsed_ns + (set->running ? snapshot->time_ns - set->started_ns : 0);
		copy_out(set, snapshot);
	}
	pthread_mutex_unlock(&set->lock);
	return snapshot;
}
