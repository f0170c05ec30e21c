// SPDX-License-Identifier: GPL-2.0-or-later
/* What a monitor counts: of all that was asked for, what this machine can give. */
#include <stdlib.h>
#include <string.h>

#include "monitor.h"

static bool fail(struct monitor *monitor)
{
	return monitor_give_up(monitor, gpmu_error_kind(), gpmu_error_message());
}

static bool fail_memory(struct monitor *monitor)
{
	return monitor_give_up(monitor, GPMU_ERROR_SYSTEM, "out of memory");
}

/* Returns whether to go on without something that was refused, or else gives up. */
static bool may_skip(struct monitor *monitor, enum gpmu_error kind, const char *reason)
{
	if (monitor->plan->skip_refused && !monitor_may_pass(monitor, kind) &&
	    kind != GPMU_ERROR_PERMISSION)
		return true;
	return monitor_give_up(monitor, kind, reason);
}

/* The same for @what, which the library's last call has refused as a whole. */
static bool skip(struct monitor *monitor, const char *what)
{
	if (!may_skip(monitor, gpmu_error_kind(), gpmu_error_message()))
		return false;
	monitor_warn(monitor, "leaving out %s: %s", what, gpmu_error_message());
	return true;
}

static uint32_t event_flags(const struct monitor *monitor)
{
	const uint32_t skips = GPMU_EVENTS_SKIP_REFUSED | GPMU_EVENTS_SKIP_UNKNOWN;

	return monitor->plan->event_flags | (monitor->plan->skip_refused ? skips : 0);
}

static bool add_threshold(struct monitor *monitor, const struct subject *subject, size_t index,
			  const char *watched)
{
	const char *name = subject->threshold.name ?: watched;
	struct monitor_threshold *all = monitor->thresholds;
	char problem[512];

	/* The two names tell a threshold's series from the others. */
	for (size_t i = 0; monitor->plan->key_of && i < monitor->nr_thresholds; i++) {
		if (strcmp(all[i].watched, watched) != 0 || strcmp(all[i].name, name) != 0)
			continue;
		snprintf(problem, sizeof(problem),
			 "two thresholds on %s are called %s; give each its own name", watched,
			 name);
		return monitor_give_up(monitor, GPMU_ERROR_INVALID, problem);
	}
	all = reallocarray(all, monitor->nr_thresholds + 1, sizeof(*all));
	if (!all)
		return fail_memory(monitor);
	monitor->thresholds = all;
	all[monitor->nr_thresholds++] = (struct monitor_threshold){
		.subject = subject, .index = index, .watched = watched, .name = name
	};
	return true;
}

static int set_threshold(const struct monitor *monitor, const struct monitor_threshold *threshold)
{
	const struct threshold *wanted = &threshold->subject->threshold;

	return gpmu_events_set_threshold(monitor->events, threshold->index, wanted->trigger,
					 wanted->count, wanted->window_ns, wanted->clear_below,
					 wanted->name);
}

static bool add_event_threshold(struct monitor *monitor, const struct subject *subject,
				size_t index)
{
	struct monitor_threshold *threshold;

	if (!add_threshold(monitor, subject, index, gpmu_events_get(monitor->events, index)->name))
		return false;
	threshold = &monitor->thresholds[monitor->nr_thresholds - 1];
	if (!set_threshold(monitor, threshold))
		return true;
	if (!may_skip(monitor, gpmu_error_kind(), gpmu_error_message()))
		return false;
	threshold->refusal = strdup(gpmu_error_message());
	return threshold->refusal || fail_memory(monitor);
}

static bool add_events(struct monitor *monitor, const struct subject *subject)
{
	struct gpmu_events *events = monitor->events;
	const size_t first = gpmu_events_count(events);
	bool groupable = monitor->plan->like_intel_pmu;

	if (gpmu_events_add(events, subject->text, event_flags(monitor)) < 0)
		return skip(monitor, subject->text);
	for (size_t i = first; i < gpmu_events_count(events); i++) {
		const struct gpmu_event *event = gpmu_events_get(events, i);

		groupable &= event->source != GPMU_SOURCE_PMU &&
			     !(event->flags & GPMU_EVENT_MEMBER);
		if (event->refusal && !may_skip(monitor, event->refusal_kind, event->refusal))
			return false;
		if (subject->threshold.option && !add_event_threshold(monitor, subject, i))
			return false;
	}
	/* Weak, so that a group with more events than counters takes turns. */
	if (groupable && !subject->threshold.option && gpmu_events_count(events) > first + 1 &&
	    gpmu_events_group(events, first, gpmu_events_count(events) - first, GPMU_EVENT_WEAK))
		return fail(monitor);
	return true;
}

/* The metrics that a subject names, in a list of their own; NULL if the library refuses them. */
static struct gpmu_metrics *metrics_of(const struct monitor *monitor, const struct subject *subject)
{
	struct gpmu_events *events = gpmu_events_new(gpmu_events_machine(monitor->events));
	struct gpmu_metrics *metrics = events ? gpmu_metrics_new(events) : NULL;

	gpmu_events_free(events);
	if (metrics && gpmu_metrics_add(metrics, subject->text, event_flags(monitor)) >= 0)
		return metrics;
	gpmu_metrics_free(metrics);
	return NULL;
}

static bool add_metric_thresholds(struct monitor *monitor, const struct subject *subject)
{
	struct gpmu_metrics *own = metrics_of(monitor, subject);
	bool ok = true;

	for (size_t i = 0; ok && own && i < gpmu_metrics_count(own); i++) {
		const int index =
			gpmu_metrics_find(monitor->metrics, gpmu_metrics_get(own, i)->name);

		if (index >= 0)
			ok = add_threshold(monitor, subject, index,
					   gpmu_metrics_get(monitor->metrics, index)->name);
	}
	gpmu_metrics_free(own);
	return ok;
}

/* Writes the subjects that the library takes to @list, with commas between. */
static bool list_metrics(struct monitor *monitor, FILE *list)
{
	const struct subjects *subjects = monitor->plan->subjects;

	for (size_t i = 0; i < subjects->nr; i++) {
		const struct subject *subject = &subjects->items[i];
		struct gpmu_metrics *own = subject->is_metric ? metrics_of(monitor, subject) : NULL;

		if (own)
			fprintf(list, "%s%s", ftell(list) ? "," : "", subject->text);
		else if (subject->is_metric && !skip(monitor, subject->text))
			return false;
		gpmu_metrics_free(own);
	}
	return !fflush(list) || fail_memory(monitor);
}

/* All in one call to the library, in which they share counters. */
static bool add_metrics(struct monitor *monitor)
{
	const struct subjects *subjects = monitor->plan->subjects;
	const struct gpmu_metric *metric;
	char *text = NULL;
	size_t size = 0;
	FILE *list = open_memstream(&text, &size);
	bool ok = list ? list_metrics(monitor, list) : fail_memory(monitor);

	if (ok && size && gpmu_metrics_add(monitor->metrics, text, event_flags(monitor)) < 0)
		ok = fail(monitor);
	if (list)
		fclose(list);
	free(text);
	for (size_t i = 0; ok && (metric = gpmu_metrics_get(monitor->metrics, i)); i++)
		ok = !metric->refusal || may_skip(monitor, metric->refusal_kind, metric->refusal);
	for (size_t i = 0; ok && i < subjects->nr; i++)
		if (subjects->items[i].is_metric && subjects->items[i].threshold.option)
			ok = add_metric_thresholds(monitor, &subjects->items[i]);
	return ok;
}

/*
 * The parent's events without a threshold come along. They share its counters, and they make the
 * module refuse the threshold if that would take the last counter which they can use.
 */
static bool adopt(struct monitor *monitor, const struct monitor *parent,
		  const struct monitor_threshold *threshold)
{
	const size_t nr = gpmu_events_count(parent->events);
	int index;

	monitor->events = gpmu_events_new(gpmu_events_machine(parent->events));
	monitor->metrics = monitor->events ? gpmu_metrics_new(monitor->events) : NULL;
	if (!monitor->metrics)
		return fail(monitor);
	for (size_t first = 0, end = 0; first < nr; first = ++end) {
		while (end < nr && !gpmu_events_get(parent->events, end)->trigger)
			end++;
		if (end > first &&
		    gpmu_events_append(monitor->events, parent->events, first, end - first) < 0)
			return fail(monitor);
	}
	index = gpmu_events_append(monitor->events, parent->events, threshold->index, 1);
	return index < 0 ? fail(monitor) :
			   add_event_threshold(monitor, threshold->subject, (size_t)index);
}

bool monitor_prepare(struct monitor *monitor)
{
	const struct monitor_plan *plan = monitor->plan;
	struct gpmu_machine *machine;

	if (plan->parent)
		return adopt(monitor, plan->parent, &plan->parent->thresholds[plan->adopted]);
	machine = gpmu_machine_open(plan->backend);
	monitor->events = machine ? gpmu_events_new(machine) : NULL;
	monitor->metrics = monitor->events ? gpmu_metrics_new(monitor->events) : NULL;
	gpmu_machine_close(machine);
	if (!monitor->metrics)
		return fail(monitor);
	machine = gpmu_events_machine(monitor->events);
	monitor->info = *gpmu_machine_get_info(machine);
	for (size_t i = 0; i < plan->nr_event_lists; i++)
		if (gpmu_machine_load_events(machine, plan->event_lists[i]) < 0 &&
		    !skip(monitor, "an event list"))
			return false;
	for (size_t i = 0; i < plan->subjects->nr; i++)
		if (!plan->subjects->items[i].is_metric &&
		    !add_events(monitor, &plan->subjects->items[i]))
			return false;
	monitor->nr_asked = gpmu_events_count(monitor->events);
	monitor->reported = calloc(monitor->nr_asked + 1, sizeof(*monitor->reported));
	return monitor->reported ? add_metrics(monitor) : fail_memory(monitor);
}

void monitor_unprepare(struct monitor *monitor)
{
	while (monitor->nr_thresholds)
		free(monitor->thresholds[--monitor->nr_thresholds].refusal);
	free(monitor->thresholds);
	free(monitor->reported);
	gpmu_metrics_free(monitor->metrics);
	gpmu_events_free(monitor->events);
	monitor->thresholds = NULL;
	monitor->reported = NULL;
	monitor->metrics = NULL;
	monitor->events = NULL;
}

/* Takes the threshold off event @blamed, or if that is negative, off the last that has one. */
static bool leave_out_threshold(struct monitor *monitor, int blamed)
{
	for (size_t i = monitor->nr_thresholds; i--;) {
		struct monitor_threshold *threshold = &monitor->thresholds[i];

		if (threshold->subject->is_metric || threshold->refusal ||
		    (blamed >= 0 && threshold->index != (size_t)blamed))
			continue;
		threshold->crowded_out = gpmu_error_kind() == GPMU_ERROR_BUSY;
		/* The library's advice is about groups and pinned events, which nobody asked for. */
		threshold->refusal =
			strdup(gpmu_error_kind() == GPMU_ERROR_NO_ROOM ?
				       "no counter is left for it; set fewer thresholds" :
				       gpmu_error_message());
		return threshold->refusal &&
		       !gpmu_events_set_threshold(monitor->events, threshold->index,
						  GPMU_TRIGGER_NONE, 0, 0, 0, NULL);
	}
	return false;
}

/* Thresholds may have been taken off in vain, for an event that is now left out. */
static void restore_thresholds(struct monitor *monitor)
{
	for (size_t i = 0; i < monitor->nr_thresholds; i++) {
		struct monitor_threshold *threshold = &monitor->thresholds[i];

		if (threshold->refusal && !set_threshold(monitor, threshold)) {
			free(threshold->refusal);
			threshold->refusal = NULL;
			threshold->crowded_out = false;
		}
	}
}

bool monitor_leave_out_blamed(struct monitor *monitor)
{
	const enum gpmu_error kind = gpmu_error_kind();
	const bool crowded = kind == GPMU_ERROR_NO_ROOM || kind == GPMU_ERROR_BUSY;
	const bool never = kind == GPMU_ERROR_UNSUPPORTED || kind == GPMU_ERROR_NO_ROOM ||
			   kind == GPMU_ERROR_TIER;
	const int blamed = gpmu_error_event();

	/* Thresholds keep their counters, so they may be why an event without one has no room. */
	if (monitor->plan->key_of && (never || crowded) &&
	    (leave_out_threshold(monitor, blamed) || (crowded && leave_out_threshold(monitor, -1))))
		return true;
	if (!monitor->plan->skip_refused || !never || blamed < 0 ||
	    gpmu_events_get(monitor->events, blamed)->refusal ||
	    gpmu_events_refuse(monitor->events, blamed))
		return false;
	restore_thresholds(monitor);
	return true;
}

/* A name makes one series. Only one event that is split by PMU may have it more than once. */
static void report_event(struct monitor *monitor, size_t index)
{
	const struct gpmu_event *event = gpmu_events_get(monitor->events, index);
	const bool split = monitor->plan->event_flags & GPMU_EVENTS_NO_MERGE;

	for (size_t i = 0; i < monitor->nr_reported; i++) {
		const struct gpmu_event *other =
			gpmu_events_get(monitor->events, monitor->reported[i]);

		if (strcmp(other->name, event->name) != 0 ||
		    (split && event->pmu && other->pmu && other->pmu_type != event->pmu_type))
			continue;
		if (other->config != event->config || other->source != event->source ||
		    other->pmu_type != event->pmu_type ||
		    (other->flags ^ event->flags) & (GPMU_EVENT_USER | GPMU_EVENT_KERNEL))
			monitor_warn(monitor,
				     "two events are called %s; only the first is reported",
				     event->name);
		return;
	}
	monitor->reported[monitor->nr_reported++] = index;
}

static void warn_refused(struct monitor *monitor, const char *name, enum gpmu_error kind,
			 const char *reason)
{
	monitor_warn(monitor, "leaving out %s: %s",
		     kind == GPMU_ERROR_NO_PMU ? "every hardware event" : name, reason);
}

/* Why a metric has no value: its own reason, or that of an input which only a set refused. */
static const char *metric_refusal(const struct monitor *monitor, const struct gpmu_metric *metric)
{
	const char *reason = metric->refusal;

	for (size_t i = 0; !reason && i < metric->nr_events; i++)
		reason = gpmu_events_get(monitor->events, metric->events[i])->refusal;
	return reason;
}

void monitor_settle(struct monitor *monitor)
{
	const struct gpmu_metric *metric;
	const char *text;

	for (size_t i = 0; i < monitor->nr_asked; i++) {
		const struct gpmu_event *event = gpmu_events_get(monitor->events, i);

		if (event->refusal)
			warn_refused(monitor, event->name, event->refusal_kind, event->refusal);
		else if (monitor->plan->key_of)
			report_event(monitor, i);
	}
	for (size_t i = 0; (metric = gpmu_metrics_get(monitor->metrics, i)); i++)
		if (metric_refusal(monitor, metric))
			warn_refused(monitor, metric->name, metric->refusal_kind,
				     metric_refusal(monitor, metric));
	for (size_t i = 0; (text = gpmu_metrics_note(monitor->metrics, i)); i++)
		monitor_warn(monitor, "%s", text);
	for (size_t i = 0; i < monitor->nr_thresholds; i++) {
		struct monitor_threshold *threshold = &monitor->thresholds[i];

		text = threshold->subject->is_metric ?
			       metric_refusal(monitor, gpmu_metrics_get(monitor->metrics,
									threshold->index)) :
			       gpmu_events_get(monitor->events, threshold->index)->refusal;
		if (text && !threshold->refusal)
			threshold->refusal = strdup(text);
		else if (!text && threshold->refusal)
			monitor_warn(monitor, "leaving out the threshold %s: %s", threshold->name,
				     threshold->refusal);
	}
}
