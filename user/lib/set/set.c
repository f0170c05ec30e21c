// SPDX-License-Identifier: LGPL-2.1-or-later
/* A set's life: choosing its sources, starting and stopping. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "set/set.h"

static const struct gpmu_source_ops *choose_source(struct gpmu_set *set,
						   const struct gpmu_event *event, bool module)
{
	if (event->refusal)
		return NULL;
	/* CPU time comes with each of the module's rows. */
	if (module &&
	    (event->source == GPMU_SOURCE_CORE || event->kind == GPMU_EVENT_KIND_CPU_TIME))
		return &gpmu_module_source;
	if (event->kind == GPMU_EVENT_KIND_COUNT ||
	    (event->kind == GPMU_EVENT_KIND_CPU_TIME && gpmu_events_perf_access(set->events)))
		return &gpmu_perf_source;
	return &gpmu_clock_source;
}

static void close_sources(struct gpmu_set *set)
{
	for_each_source(source, set)
		if ((*source)->close)
			(*source)->close(set);
	memset(set->sources, 0, sizeof(set->sources));
	gpmu_alerts_close(set->alerts);
	set->alerts = NULL;
}

static int open_sources(struct gpmu_set *set, bool module)
{
	static const struct gpmu_source_ops *const all[] = { &gpmu_module_source, &gpmu_perf_source,
							     &gpmu_clock_source };
	size_t count = 0;

	set->backend = module ? GPMU_BACKEND_GPMU : GPMU_BACKEND_PERF;
	for (size_t i = 0; i < set->events->count; i++)
		set->source_of[i] = choose_source(set, &set->events->items[i]->event, module);
	for (size_t s = 0; s < ARRAY_SIZE(all); s++) {
		size_t i = 0;

		while (i < set->events->count && set->source_of[i] != all[s])
			i++;
		if (i == set->events->count)
			continue;
		set->sources[count++] = all[s];
		if (all[s]->open && all[s]->open(set)) {
			close_sources(set);
			return gpmu_failure();
		}
	}
	return 0;
}

/* Falls back on perf_event where that might do better. A refused event is refused by both. */
static int open_either(struct gpmu_set *set)
{
	struct gpmu_saved_error first;

	if (!open_sources(set, true))
		return 0;
	gpmu_error_save(&first);
	if (first.kind != GPMU_ERROR_NO_MODULE && first.kind != GPMU_ERROR_BUSY &&
	    first.kind != GPMU_ERROR_PERMISSION)
		return gpmu_failure();
	/* If both fail, the module's reason is the better one, provided that it is there. */
	if (open_sources(set, false))
		return first.kind == GPMU_ERROR_NO_MODULE ? gpmu_failure() :
							    gpmu_error_restore(&first);
	gpmu_error_restore(&first);
	if (asprintf(&set->note, "%s; counting through perf_event",
		     first.kind == GPMU_ERROR_NO_MODULE ? "the gpmu module is not loaded" :
							  gpmu_error_get_cause()) >= 0)
		return 0;
	set->note = NULL;
	return gpmu_fail_memory();
}

static int choose_backend(struct gpmu_set *set)
{
	const struct gpmu_events *events = set->events;
	const enum gpmu_backend wanted = events->machine->backend;
	bool unlisted = false;
	size_t nr_core = 0;
	int err;

	for (size_t i = 0; i < events->count; i++) {
		const struct gpmu_item *item = events->items[i];

		if (item->event.source != GPMU_SOURCE_CORE || item->event.refusal)
			continue;
		nr_core++;
		unlisted |= item->unlisted;
	}
	if (nr_core > GPMU_MAX_EVENTS)
		return gpmu_fail_refusal(E2BIG,
					 &(struct gpmu_ioc_refusal){
						 .reason = GPMU_REASON_MAX_EVENTS,
						 .limit = GPMU_MAX_EVENTS,
					 },
					 NULL);
	if (!nr_core) {
		err = open_sources(set, false);
		if (wanted == GPMU_BACKEND_GPMU)
			set->backend = wanted;
		return err;
	}
	if (wanted == GPMU_BACKEND_GPMU)
		return open_sources(set, true);
	return unlisted || wanted == GPMU_BACKEND_PERF ? open_sources(set, false) :
							 open_either(set);
}

static int check_new(const struct gpmu_events *events, uint32_t flags)
{
	if (flags & ~(GPMU_SET_SUM_CPUS | GPMU_SET_NO_VERIFY))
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
	struct gpmu_set *set;

	if (check_new(events, flags))
		return NULL;
	set = gpmu_alloc(1, sizeof(*set) + events->count * sizeof(struct gpmu_source_ops *));
	if (!set)
		return NULL;
	set->source_of = (const struct gpmu_source_ops **)(set + 1);
	set->flags = flags;
	set->epoll_fd = -1;
	set->origin = gpmu_new_origin();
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
	/* If another thread was changing the set at the fork, its targets cannot be trusted. */
	if (set->generation != gpmu_generation && pthread_mutex_trylock(&set->lock)) {
		if (set->module)
			gpmu_module_source.close(set);
		return;
	}
	for (size_t i = 0; i < set->nr_targets; i++)
		gpmu_target_free(set, set->targets[i]);
	close_sources(set);
	if (set->epoll_fd >= 0)
		close(set->epoll_fd);
	gpmu_cgroup_tree_free(set->cgroups);
	gpmu_description_put(set->description);
	gpmu_events_free(set->events);
	free(set->targets);
	free(set->places);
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

uint64_t gpmu_set_id(const struct gpmu_set *set)
{
	return set->id;
}

struct gpmu_alerts *gpmu_set_alerts(const struct gpmu_set *set)
{
	return set->alerts;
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

/* Switches every source but the module, which is the only one that can fail to. */
static void enable_others(struct gpmu_set *set, bool on)
{
	for_each_source(source, set)
		if (*source != &gpmu_module_source)
			(*source)->enable(set, on);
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
		enable_others(set, true);
		err = set->module ? gpmu_module_source.enable(set, true) : 0;
		if (err)
			enable_others(set, false);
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
		err = set->module ? gpmu_module_source.enable(set, false) : 0;
		if (!err)
			enable_others(set, false);
	}
	pthread_mutex_unlock(&set->lock);
	return err;
}

int gpmu_set_flush(struct gpmu_set *set, struct gpmu_ioc_delivery *deliveries, uint64_t *seq)
{
	uint64_t last = 0;
	int err = gpmu_set_lock(set);

	if (err)
		return err;
	if (deliveries)
		memset(deliveries, 0, set->events->count * sizeof(*deliveries));
	for_each_source(source, set)
		if (!err && (*source)->flush)
			err = (*source)->flush(set, deliveries, &last);
	pthread_mutex_unlock(&set->lock);
	if (!err && seq)
		*seq = last;
	return err;
}

int gpmu_set_space_alerts(struct gpmu_set *set, size_t index, uint64_t spacing)
{
	const struct gpmu_event *event = gpmu_events_get(set->events, index);
	int err;

	if (!event || !set->source_of[index] || event->trigger != GPMU_TRIGGER_EVERY ||
	    event->threshold != 1 || !spacing || spacing > GPMU_MAX_SPACING)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "only alerts at every event can be spaced, by 1 to 2^40 events");
	err = gpmu_set_lock(set);
	if (err)
		return err;
	err = set->source_of[index]->space(set, index, spacing);
	pthread_mutex_unlock(&set->lock);
	return err;
}
