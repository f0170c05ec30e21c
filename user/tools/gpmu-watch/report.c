// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "action.h"
#include "message.h"
#include "number.h"
#include "output.h"
#include "report.h"

#define BATCH 256

void report_record(const struct report *report, const struct record *record)
{
	if (report->json)
		fields_print_json(record, report->file);
	else
		fields_print_text(record, report->file);
}

void report_change(const struct report *report, const struct record *record, bool raised)
{
	const char *action = raised ? report->on_alert : report->on_clear;

	report_record(report, record);
	if (action)
		actions_add(action, record);
}

static int by_id(const void *a, const void *b)
{
	const struct cgroup *left = a, *right = b;

	return (left->id > right->id) - (left->id < right->id);
}

static const struct cgroup *find_cgroup(const struct cgroups *sorted, uint64_t id)
{
	const struct cgroup key = { .id = id };

	return sorted->nr ? bsearch(&key, sorted->items, sorted->nr, sizeof(key), by_id) : NULL;
}

/* As in /proc/PID/cgroup, or NULL if it has been removed or lies outside our hierarchy. */
static const char *cgroup_path(uint64_t id)
{
	static struct cgroups known;
	/* Ids only grow, so all up to this one are older than the last walk. */
	static uint64_t covered;
	const struct cgroup *found = find_cgroup(&known, id);

	if (!found && id > covered) {
		cgroups_free(&known);
		cgroups_add_all(&known);
		if (known.nr)
			qsort(known.items, known.nr, sizeof(*known.items), by_id);
		covered = id;
		found = find_cgroup(&known, id);
	}
	if (!found)
		return NULL;
	return *found->name == '/' ? found->name : found->path + strlen(gpmu_cgroup_root());
}

/* The name by which its owner knows the encoding, or else the usual one, or NULL. */
static const char *foreign_event_name(const struct gpmu_ioc_event *event)
{
	const size_t length = strcspn(event->name, ":");
	const struct gpmu_catalog_entry *entry;

	for (size_t i = 0; (entry = gpmu_catalog_get(NULL, i)); i++)
		if (entry->config == event->config && entry->tier != GPMU_TIER_OFF &&
		    !strncasecmp(entry->name, event->name, length) && !entry->name[length])
			return entry->name;
	return gpmu_catalog_name(NULL, event->config);
}

/* Alerts carry a label, which is the event as its owner wrote it unless --name gave another. */
static void name_foreign_event(struct record *record, const struct gpmu_alert *alert)
{
	static const char *const suffixes[] = { "", ":u", ":k", "" };
	/* Searching the catalogue costs more than all the rest of an alert. */
	static struct memo {
		struct gpmu_ioc_event event;
		char name[128];
	} memos[256];
	struct memo *memo = &memos[(alert->set * 8 + alert->index) % ARRAY_SIZE(memos)];
	const struct gpmu_ioc_event *event = &alert->event;

	if (memcmp(&memo->event, event, sizeof(*event))) {
		const char *suffix = suffixes[event->flags & (GPMU_EVENT_USER | GPMU_EVENT_KERNEL)];
		const char *known = foreign_event_name(event);

		memo->event = *event;
		if (known)
			snprintf(memo->name, sizeof(memo->name), "%s%s", known, suffix);
		else
			snprintf(memo->name, sizeof(memo->name), "r%" PRIx64 "%s",
				 (uint64_t)event->config, suffix);
	}
	record->values[FIELD_EVENT] = memo->name;
	if (*event->name && strcasecmp(event->name, memo->name))
		record->values[FIELD_NAME] = event->name;
}

static void describe_place(struct record *record, const struct gpmu_alert *alert)
{
	if (alert->cpu >= 0)
		record_count(record, FIELD_CPU, (uint64_t)alert->cpu);
	if (alert->flags & GPMU_ALERT_HAS_TASK) {
		record_count(record, FIELD_PID, (uint64_t)alert->pid);
		record_count(record, FIELD_TID, (uint64_t)alert->tid);
		record->values[FIELD_COMM] = alert->comm;
	}
	if (alert->flags & GPMU_ALERT_HAS_CGROUP)
		record->values[FIELD_CGROUP] = cgroup_path(alert->cgroup);
	if (alert->flags & GPMU_ALERT_HAS_IP)
		record_address(record, alert->ip);
}

static void report_alert(const struct report *report, const struct gpmu_alert *alert)
{
	static const char *const triggers[] = {
		[GPMU_TRIGGER_EVERY] = "every",
		[GPMU_TRIGGER_ONCE] = "once",
		[GPMU_TRIGGER_ABOVE] = "above",
	};
	const struct cgroups *cgroups = &report->target->cgroups;
	const bool raised = alert->type == GPMU_ALERT_CROSSING;
	struct record record;

	record_start(&record, raised ? "alert" : "clear");
	record_count(&record, FIELD_SEQ, alert->seq);
	record_stamp(&record, alert->time_ns);
	describe_place(&record, alert);
	if (report->events) {
		const struct gpmu_event *event = gpmu_events_get(report->events, alert->index);

		record.values[FIELD_EVENT] = event->name;
		record.values[FIELD_NAME] = event->label;
		if (alert->target < cgroups->nr)
			record.values[FIELD_TARGET] = cgroups->items[alert->target].name;
	} else {
		name_foreign_event(&record, alert);
		record_count(&record, FIELD_SET, alert->set);
	}
	if (alert->event.trigger < ARRAY_SIZE(triggers))
		record.values[FIELD_TRIGGER] = triggers[alert->event.trigger];
	record_count(&record, FIELD_THRESHOLD, alert->event.threshold);
	if (alert->event.window_ns)
		record_count(&record, FIELD_WINDOW_NS, alert->event.window_ns);
	record_count(&record, FIELD_COUNT, alert->count);
	if (raised)
		record_count(&record, FIELD_CROSSINGS, alert->crossings);
	report_change(report, &record, raised);
}

static void report_one(const struct report *report, const struct gpmu_alert *alert)
{
	struct record record;

	switch (alert->type) {
	case GPMU_ALERT_CROSSING:
	case GPMU_ALERT_CLEAR:
		report_alert(report, alert);
		break;
	case GPMU_ALERT_LOST:
		record_start(&record, "lost");
		record_count(&record, FIELD_ALERTS, alert->lost);
		report_record(report, &record);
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
static bool report_batch(const struct report *report, struct gpmu_alerts *alerts, uint64_t until_ns)
{
	for (int i = 0; alerts && i < BATCH; i++) {
		const struct gpmu_alert *alert;
		const int result = gpmu_alerts_next(alerts, &alert);

		if (result < 0)
			die_gpmu();
		if (!result || alert->time_ns > until_ns)
			return false;
		report_one(report, alert);
	}
	return alerts;
}

void report_rest(const struct report *report, struct gpmu_alerts *alerts)
{
	uint64_t end_ns;

	if (alerts && gpmu_alerts_sync(alerts))
		die_gpmu();
	/* Other people's sets run on, and may fill a listener's socket as fast as it is read. */
	end_ns = report->events ? NO_DEADLINE : now_ns();
	while (report_batch(report, alerts, end_ns))
		continue;
}

bool report_until(const struct report *report, struct gpmu_alerts *alerts, struct child *child,
		  uint64_t deadline_ns)
{
	struct pollfd stream = { .fd = alerts ? gpmu_alerts_fd(alerts) : -1, .events = POLLIN };

	do {
		const bool more = report_batch(report, alerts, NO_DEADLINE);
		const uint64_t tend_ns = actions_tend();
		const uint64_t until_ns = tend_ns < deadline_ns ? tend_ns : deadline_ns;

		if (!output_flush(report->file) ||
		    target_wait(report->target, child, &stream, 1, more ? 0 : until_ns) == WAKE_END)
			return false;
	} while (now_ns() < deadline_ns);
	return true;
}
