// SPDX-License-Identifier: GPL-2.0-or-later
/* What a monitor counts: of all that was asked for, what this machine can give. */
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "monitor.h"

struct work {
	struct monitor *monitor;
	enum monitor_state state;
	char *problem;
};

bool monitor_may_pass(const struct monitor *monitor)
{
	switch (gpmu_error_kind()) {
	case GPMU_ERROR_NO_MODULE:
	case GPMU_ERROR_BUSY:
		return true;
	case GPMU_ERROR_NO_PMU:
		/* Unless there is none at all, its host may have had no counter to spare. */
		return monitor->info.source != GPMU_TIER_SOURCE_NO_PMU;
	case GPMU_ERROR_PERMISSION:
		/* udev gives the device its group a moment after the module that we waited for. */
		return *monitor->problem;
	default:
		return false;
	}
}

/* Why a set has refused one of @events, from @first on; or NULL. */
static const char *find_refusal(const struct monitor *monitor, const struct gpmu_events *events,
				size_t first)
{
	for (size_t i = first; i < gpmu_events_count(events); i++)
		for (size_t r = 0; r < monitor->nr_refusals; r++)
			if (!strcmp(monitor->refusals[r].name, gpmu_events_get(events, i)->name))
				return monitor->refusals[r].reason;
	return NULL;
}

bool monitor_add_refusal(struct monitor *monitor)
{
	const enum gpmu_error kind = gpmu_error_kind();
	struct refusal refusal;

	if (!monitor->plan->lenient || gpmu_error_event() < 0 ||
	    (kind != GPMU_ERROR_UNSUPPORTED && kind != GPMU_ERROR_NO_ROOM &&
	     kind != GPMU_ERROR_TIER) ||
	    find_refusal(monitor, monitor->events, 0))
		return false;
	refusal.reason = xstrdup(gpmu_error_message());
	refusal.name = xstrdup(gpmu_events_get(monitor->events, gpmu_error_event())->name);
	monitor->refusals = xgrow(monitor->refusals, monitor->nr_refusals, sizeof(refusal));
	monitor->refusals[monitor->nr_refusals++] = refusal;
	return true;
}

void monitor_forget_refusals(struct monitor *monitor)
{
	for (size_t i = 0; i < monitor->nr_refusals; i++) {
		free(monitor->refusals[i].name);
		free(monitor->refusals[i].reason);
	}
	free(monitor->refusals);
	monitor->refusals = NULL;
	monitor->nr_refusals = 0;
}

static void note(struct monitor *monitor, char *text)
{
	for (size_t i = 0; i < monitor->nr_notes; i++) {
		if (!strcmp(monitor->notes[i], text)) {
			free(text);
			return;
		}
	}
	monitor->notes = xgrow(monitor->notes, monitor->nr_notes, sizeof(*monitor->notes));
	monitor->notes[monitor->nr_notes++] = text;
}

static bool give_up(struct work *work, enum monitor_state state, char *problem)
{
	work->state = state;
	work->problem = problem;
	return false;
}

static bool fail(struct work *work)
{
	return give_up(work, monitor_may_pass(work->monitor) ? MONITOR_WAITING : MONITOR_FAILED,
		       xstrdup(gpmu_error_message()));
}

static void note_left_out(struct monitor *monitor, const char *what, const char *reason)
{
	note(monitor, xasprintf("leaving out %s: %s", what, reason));
}

/* The library has refused @what. Returns whether to go on without it. */
static bool leave_out(struct work *work, const char *what)
{
	if (!work->monitor->plan->lenient || monitor_may_pass(work->monitor) ||
	    gpmu_error_kind() == GPMU_ERROR_PERMISSION)
		return fail(work);
	if (gpmu_error_kind() == GPMU_ERROR_NO_PMU)
		what = "every hardware event";
	note_left_out(work->monitor, what, gpmu_error_message());
	return true;
}

static void append_item(char **list, const char *item)
{
	char *longer = *list ? xasprintf("%s,%s", *list, item) : xstrdup(item);

	free(*list);
	*list = longer;
}

/* strsep() at the commas that are not within pmu/terms/ or a {group}. */
static char *next_event(char **list)
{
	bool terms = false, group = false;
	char *item = *list, *at;

	if (!item)
		return NULL;
	for (at = item; *at && (*at != ',' || terms || group); at++) {
		terms ^= *at == '/';
		group = *at == '{' || (group && *at != '}');
	}
	*list = *at ? at + 1 : NULL;
	*at = '\0';
	return item + strspn(item, " \t\r\n");
}

/* Leaves in @kept the rule's events that can be counted, or NULL. */
static bool sift_events(struct work *work, const struct rule *rule, char **kept)
{
	struct monitor *monitor = work->monitor;
	const size_t first = gpmu_events_count(monitor->events);
	char *copy = xstrdup(rule->subject), *rest = copy;
	bool ok = true, groupable = monitor->plan->group_lists;
	size_t nr_kept = 0;
	const char *item, *refusal;

	while (ok && (item = next_event(&rest))) {
		if (!*item)
			continue;
		if (gpmu_events_add(monitor->events, item, monitor->plan->event_flags) < 0) {
			ok = leave_out(work, item);
			continue;
		}
		refusal = find_refusal(monitor, monitor->events, first);
		if (refusal) {
			note_left_out(monitor, item, refusal);
		} else {
			groupable &= *item != '{' &&
				     gpmu_events_get(monitor->events, first)->source !=
					     GPMU_SOURCE_PMU;
			append_item(kept, item);
			nr_kept++;
		}
		gpmu_events_truncate(monitor->events, first);
	}
	free(copy);
	if (groupable && nr_kept > 1) {
		/* Weak, so that a group with more events than counters takes turns. */
		copy = *kept;
		*kept = xasprintf("{%s}:W", copy);
		free(copy);
	}
	return ok;
}

static bool add_alarm(struct work *work, const struct rule *rule, const char *subject, size_t index)
{
	struct monitor *monitor = work->monitor;
	const char *name = *rule->threshold.name ? rule->threshold.name : subject;

	for (size_t i = 0; i < monitor->nr_alarms; i++)
		if (!strcmp(monitor->alarms[i].subject, subject) &&
		    !strcmp(monitor->alarms[i].name, name))
			return give_up(
				work, MONITOR_FAILED,
				xasprintf(
					"two thresholds on %s are called %s; give each its own name",
					subject, name));
	monitor->alarms = xgrow(monitor->alarms, monitor->nr_alarms, sizeof(*monitor->alarms));
	monitor->alarms[monitor->nr_alarms++] =
		(struct alarm){ .rule = rule, .subject = subject, .name = name, .index = index };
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

		if (strcmp(other->name, event->name) ||
		    (split && event->pmu && other->pmu && other->pmu_type != event->pmu_type))
			continue;
		if (other->config != event->config || other->source != event->source ||
		    other->pmu_type != event->pmu_type ||
		    (other->flags ^ event->flags) & (GPMU_EVENT_USER | GPMU_EVENT_KERNEL))
			note(monitor,
			     xasprintf("two events are called %s; only the first is reported",
				       event->name));
		return;
	}
	monitor->reported =
		xgrow(monitor->reported, monitor->nr_reported, sizeof(*monitor->reported));
	monitor->reported[monitor->nr_reported++] = index;
}

static bool add_event_list(struct work *work, const struct rule *rule, const char *list)
{
	struct monitor *monitor = work->monitor;
	const size_t first = gpmu_events_count(monitor->events);
	char *problem = threshold_add_events(&rule->threshold, monitor->events, list,
					     monitor->plan->event_flags);

	if (problem) {
		/* Not every such problem is the library's, so its last error may be an old one. */
		const bool ours = strcmp(problem, gpmu_error_message()) != 0;

		if (ours)
			return give_up(work, MONITOR_FAILED, problem);
		free(problem);
		return leave_out(work, list);
	}
	for (size_t i = first; i < gpmu_events_count(monitor->events); i++) {
		report_event(monitor, i);
		if (rule->threshold.trigger &&
		    !add_alarm(work, rule, gpmu_events_get(monitor->events, i)->name, i))
			return false;
	}
	return true;
}

static bool add_events(struct work *work, const struct rule *rule)
{
	char *kept = NULL;
	bool ok;

	if (!work->monitor->plan->lenient)
		return add_event_list(work, rule, rule->subject);
	ok = sift_events(work, rule, &kept) && (!kept || add_event_list(work, rule, kept));
	free(kept);
	return ok;
}

/*
 * The metrics that @text names, in a list of their own. NULL if the library refuses them, or if a
 * set has refused one of their inputs: then @refusal says why.
 */
static struct gpmu_metrics *try_metrics(const struct monitor *monitor, const char *text,
					const char **refusal)
{
	struct gpmu_events *events = gpmu_events_new(monitor->machine);
	struct gpmu_metrics *metrics = events ? gpmu_metrics_new(events) : NULL;
	const bool taken = metrics &&
			   gpmu_metrics_add(metrics, text, monitor->plan->event_flags) >= 0;

	*refusal = taken ? find_refusal(monitor, events, 0) : NULL;
	if (!taken || *refusal) {
		gpmu_metrics_free(metrics);
		metrics = NULL;
	}
	gpmu_events_free(events);
	return metrics;
}

static bool add_metric_alarms(struct work *work, const struct rule *rule)
{
	const struct gpmu_metrics *all = work->monitor->metrics;
	const char *refusal;
	struct gpmu_metrics *own = try_metrics(work->monitor, rule->subject, &refusal);
	bool ok = true;

	for (size_t i = 0; ok && own && i < gpmu_metrics_count(own); i++) {
		const int index = gpmu_metrics_find(all, gpmu_metrics_get(own, i)->name);

		if (index >= 0)
			ok = add_alarm(work, rule, gpmu_metrics_get(all, index)->name, index);
	}
	gpmu_metrics_free(own);
	return ok;
}

/* All in one call to the library, in which they share counters. */
static bool add_metrics(struct work *work)
{
	struct monitor *monitor = work->monitor;
	const struct rules *rules = monitor->plan->rules;
	const char *remark;
	char *kept = NULL;
	bool ok = true;

	for (size_t i = 0; ok && i < rules->nr; i++) {
		const struct rule *rule = &rules->items[i];
		struct gpmu_metrics *own;
		const char *refusal;

		if (!rule->is_metric)
			continue;
		own = try_metrics(monitor, rule->subject, &refusal);
		if (own)
			append_item(&kept, rule->subject);
		else if (refusal)
			note_left_out(monitor, rule->subject, refusal);
		else
			ok = leave_out(work, rule->subject);
		gpmu_metrics_free(own);
	}
	if (ok && kept && gpmu_metrics_add(monitor->metrics, kept, monitor->plan->event_flags) < 0)
		ok = fail(work);
	free(kept);

	for (size_t i = 0; ok && (remark = gpmu_metrics_note(monitor->metrics, i)); i++)
		note(monitor, xstrdup(remark));
	for (size_t i = 0; ok && i < rules->nr; i++)
		if (rules->items[i].is_metric && rules->items[i].nr_settings)
			ok = add_metric_alarms(work, &rules->items[i]);
	return ok;
}

static bool prepare(struct work *work, enum gpmu_backend backend)
{
	struct monitor *monitor = work->monitor;
	const struct monitor_plan *plan = monitor->plan;

	monitor->machine = gpmu_machine_open(backend);
	if (!monitor->machine)
		return fail(work);
	monitor->info = *gpmu_machine_get_info(monitor->machine);
	for (size_t i = 0; i < plan->nr_event_lists; i++)
		if (gpmu_machine_load_events(monitor->machine, plan->event_lists[i]) < 0 &&
		    !leave_out(work, "an event list"))
			return false;

	monitor->events = gpmu_events_new(monitor->machine);
	monitor->metrics = monitor->events ? gpmu_metrics_new(monitor->events) : NULL;
	if (!monitor->metrics)
		return fail(work);
	for (size_t i = 0; i < plan->rules->nr; i++)
		if (!plan->rules->items[i].is_metric && !add_events(work, &plan->rules->items[i]))
			return false;
	return add_metrics(work);
}

enum monitor_state monitor_prepare(struct monitor *monitor, enum gpmu_backend backend,
				   char **problem)
{
	struct work work = { .monitor = monitor };

	if (prepare(&work, backend))
		return gpmu_events_count(monitor->events) ? MONITOR_COUNTING : MONITOR_EMPTY;
	monitor_unprepare(monitor);
	*problem = work.problem;
	return work.state;
}

void monitor_unprepare(struct monitor *monitor)
{
	while (monitor->nr_notes)
		free(monitor->notes[--monitor->nr_notes]);
	free(monitor->notes);
	free(monitor->alarms);
	free(monitor->reported);
	gpmu_metrics_free(monitor->metrics);
	gpmu_events_free(monitor->events);
	gpmu_machine_close(monitor->machine);
	monitor->nr_alarms = monitor->nr_reported = 0;
	monitor->notes = NULL;
	monitor->alarms = NULL;
	monitor->reported = NULL;
	monitor->metrics = NULL;
	monitor->events = NULL;
	monitor->machine = NULL;
}
