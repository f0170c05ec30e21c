// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "action.h"
#include "output.h"
#include "record.h"
#include "report.h"
#include "symbols/placer.h"

#define BATCH 256

/* It is linked only where there is libdw. */
#pragma weak placer_name

/* An action gets names byte for byte, so a record holds them so until it is printed. */
static void set_text(json_t *record, const char *key, const char *text)
{
	if (text)
		record_set(record, key, json_string_nocheck(text));
}

static void set_count(json_t *record, const char *key, uint64_t count)
{
	record_set(record, key, json_integer((json_int_t)count));
}

static void set_flags(json_t *record, uint32_t flags)
{
	if (flags)
		record_set(record, "flags", record_flags(flags));
}

static json_t *new_record(const char *type)
{
	return allocated(json_pack("{s:s}", "type", type));
}

static void set_time(json_t *record, uint64_t time_ns)
{
	record_set(record, "time", record_time(time_ns, 6));
	set_count(record, "time_ns", time_ns);
	set_text(record, "host", host_name());
}

/* As text, the time and the type lead the line, and what only a program needs is left out. */
static void print_text(FILE *file, json_t *record)
{
	static const char *const keys[] = { "time", "type", "seq", "time_ns", "host" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (i < 2 && json_object_get(record, keys[i]))
			fprintf(file, "%s ", json_string_value(json_object_get(record, keys[i])));
		json_object_del(record, keys[i]);
	}
	record_print_text(file, record);
}

/* Prints the record, runs @action on it unless that is NULL, and releases it. */
static void emit(const struct report *report, json_t *record, const char *action)
{
	json_t *printable = allocated(json_object()), *value;
	const char *key;

	json_object_foreach(record, key, value)
		record_set(printable, key,
			   json_is_string(value) ? record_text(json_string_value(value)) :
						   json_incref(value));
	if (report->json)
		record_print_json(report->file, printable);
	else
		print_text(report->file, printable);
	if (action)
		actions_add(action, record);
	json_decref(printable);
	json_decref(record);
}

static void set_target(json_t *record, const struct followed *cgroup)
{
	if (!cgroup)
		return;
	set_text(record, "target", cgroup->name);
	for (enum container_field i = 0; cgroup->container && i < NR_CONTAINER_FIELDS; i++)
		set_text(record, container_keys[i], container_field(cgroup->container, i));
}

void report_metric(const struct report *report, const struct monitor_threshold *threshold,
		   const struct standing *standing, int64_t key, uint64_t time_ns)
{
	const struct threshold *given = &threshold->subject->threshold;
	const bool raised = standing->state.raised;
	json_t *record = new_record(raised ? "alert" : "clear");

	set_time(record, time_ns);
	set_text(record, "name", given->name);
	if (report->target->nr_ids)
		set_count(record, report->target->kind == TARGET_THREADS ? "tid" : "pid",
			  (uint64_t)report->target->ids[key]);
	set_target(record, follow_by_key(report->follower, key));
	set_text(record, "metric", threshold->watched);
	set_text(record, "trigger", given->option == OPTION_BELOW ? "below" : "above");
	record_set(record, "threshold", record_number(given->level));
	record_set(record, "value", record_number(standing->value));
	set_flags(record, standing->flags);
	emit(report, record, raised ? report->on_alert : report->on_clear);
}

void report_summary(const struct report *report, const struct monitor_threshold *threshold,
		    const struct gpmu_ioc_delivery *delivery, uint32_t more_flags)
{
	json_t *record = new_record("summary");

	set_text(record, "name", threshold->subject->threshold.name);
	set_text(record, "event", threshold->watched);
	set_count(record, "threshold", threshold->subject->threshold.count);
	set_count(record, "count", threshold->count);
	set_count(record, "crossings", threshold->crossings);
	set_count(record, "delivered", delivery->delivered);
	set_count(record, "lost", delivery->lost);
	if (threshold->uncounted_ns)
		set_count(record, "uncounted_ns", threshold->uncounted_ns);
	set_flags(record, threshold->flags_ever | more_flags);
	emit(report, record, NULL);
}

/* The name by which its owner knows the encoding, or else the usual one, or NULL. */
static const char *find_event_name(const struct gpmu_ioc_event *event)
{
	const size_t length = strcspn(event->name, ":");
	const struct gpmu_catalog_entry *entry;

	for (size_t i = 0; (entry = gpmu_catalog_get(NULL, i)); i++)
		if (entry->config == event->config && entry->tier != GPMU_TIER_OFF &&
		    !strncasecmp(entry->name, event->name, length) && !entry->name[length])
			return entry->name;
	return gpmu_catalog_name(NULL, event->config);
}

/* The event of somebody else's alert. A search of the catalogue costs more than all the rest. */
static const char *foreign_event_name(const struct gpmu_alert *alert)
{
	static const char *const suffixes[] = { "", ":u", ":k", "" };
	static struct cached {
		struct gpmu_ioc_event event;
		char name[128];
	} cache[256];
	struct cached *cached = &cache[(alert->set * 8 + alert->index) % ARRAY_SIZE(cache)];
	const struct gpmu_ioc_event *event = &alert->event;

	if (memcmp(&cached->event, event, sizeof(*event))) {
		const char *suffix = suffixes[event->flags & (GPMU_EVENT_USER | GPMU_EVENT_KERNEL)];
		const char *known = find_event_name(event);

		cached->event = *event;
		if (known)
			snprintf(cached->name, sizeof(cached->name), "%s%s", known, suffix);
		else
			snprintf(cached->name, sizeof(cached->name), "r%" PRIx64 "%s",
				 (uint64_t)event->config, suffix);
	}
	return cached->name;
}

static void set_place(const struct report *report, json_t *record, const struct gpmu_alert *alert)
{
	if (alert->cpu >= 0)
		set_count(record, "cpu", (uint64_t)alert->cpu);
	if (alert->flags & GPMU_ALERT_HAS_TASK) {
		set_count(record, "pid", (uint64_t)alert->pid);
		set_count(record, "tid", (uint64_t)alert->tid);
		set_text(record, "comm", alert->comm);
	}
	if (alert->flags & GPMU_ALERT_HAS_CGROUP)
		set_text(record, "cgroup", follow_path_of(report->follower, alert->cgroup));
	set_target(record, follow_by_target(report->follower, (int)alert->target));
}

static void set_address(json_t *record, const struct gpmu_alert *alert)
{
	char *symbol = placer_name ? placer_name(alert) : NULL;

	record_set(record, "ip", json_sprintf("0x%" PRIx64, alert->ip));
	set_text(record, "symbol", symbol);
	free(symbol);
}

static void report_alert(const struct report *report, const struct gpmu_alert *alert)
{
	static const char *const triggers[] = {
		[GPMU_TRIGGER_EVERY] = "every",
		[GPMU_TRIGGER_ONCE] = "once",
		[GPMU_TRIGGER_ABOVE] = "above",
	};
	const struct gpmu_event *own =
		report->events ? gpmu_events_get(report->events, alert->index) : NULL;
	const char *event = own ? own->name : foreign_event_name(alert);
	const bool raised = alert->type == GPMU_ALERT_CROSSING;
	json_t *record = new_record(raised ? "alert" : "clear");

	set_count(record, "seq", alert->seq);
	set_time(record, alert->time_ns);
	/* An alert carries the event as its owner wrote it, unless --name gave a label. */
	if (own)
		set_text(record, "name", own->label);
	else if (*alert->event.name && strcasecmp(alert->event.name, event) != 0)
		set_text(record, "name", alert->event.name);
	set_place(report, record, alert);
	set_text(record, "event", event);
	if (alert->event.trigger < ARRAY_SIZE(triggers))
		set_text(record, "trigger", triggers[alert->event.trigger]);
	set_count(record, "threshold", alert->event.threshold);
	if (alert->event.window_ns)
		set_count(record, "window_ns", alert->event.window_ns);
	set_count(record, "count", alert->count);
	if (raised)
		set_count(record, "crossings", alert->crossings);
	if (alert->flags & GPMU_ALERT_HAS_IP)
		set_address(record, alert);
	if (!own)
		set_count(record, "set", alert->set);
	emit(report, record, raised ? report->on_alert : report->on_clear);
}

static void report_one(const struct report *report, const struct gpmu_alert *alert)
{
	json_t *record;

	switch (alert->type) {
	case GPMU_ALERT_CROSSING:
	case GPMU_ALERT_CLEAR:
		report_alert(report, alert);
		break;
	case GPMU_ALERT_LOST:
		record = new_record("lost");
		set_count(record, "alerts", alert->lost);
		emit(report, record, NULL);
		break;
	case GPMU_ALERT_UNLOAD:
		message("the gpmu module was unloaded%s; waiting for it to be loaded again",
			alert->flags & GPMU_ALERT_MAYBE_LOST ?
				", and an unknown number of its last alerts were lost" :
				"");
		break;
	case GPMU_ALERT_LOAD:
		message("the gpmu module is loaded again; listening");
		break;
	}
}

/* Few enough for signals and timers to have their turn. Returns whether there may be more. */
static bool report_batch(const struct report *report, uint64_t until_ns)
{
	for (int i = 0; report->alerts && i < BATCH; i++) {
		const struct gpmu_alert *alert;
		const int result = gpmu_alerts_next(report->alerts, &alert);

		if (result < 0)
			die_gpmu();
		if (!result || alert->time_ns > until_ns)
			return false;
		report_one(report, alert);
	}
	return report->alerts;
}

void report_rest(const struct report *report)
{
	uint64_t end_ns;

	if (report->alerts && gpmu_alerts_sync(report->alerts))
		die_gpmu();
	/* Other people's sets run on, and may fill a listener's socket as fast as it is read. */
	end_ns = report->events ? NO_DEADLINE : now_ns();
	while (report_batch(report, end_ns))
		continue;
}

enum wake report_until(const struct report *report, struct child *child, uint64_t deadline_ns)
{
	do {
		struct pollfd alerts = { .fd = report->alerts ? gpmu_alerts_fd(report->alerts) : -1,
					 .events = POLLIN };
		const bool more = report_batch(report, NO_DEADLINE);
		const uint64_t tend_ns = actions_tend();
		enum wake wake = WAKE_END;

		if (output_flush(report->file))
			wake = follow_wait(report->target, child, &alerts, 1,
					   more ? 0 : MIN(tend_ns, deadline_ns));
		if (wake == WAKE_END || wake == WAKE_GRACE)
			return wake;
	} while (now_ns() < deadline_ns);
	return WAKE_DEADLINE;
}
