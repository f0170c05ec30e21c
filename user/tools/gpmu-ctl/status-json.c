// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-ctl status -j. gpmu-ctl(1) lists the keys. */
#include <stdlib.h>

#include "output.h"
#include "record.h"
#include "status.h"

static json_t *counters_record(struct counters counters)
{
	json_t *fixed = json_array();

	for (enum gpmu_fixed i = 0; fixed_name(i); i++)
		if (counters.fixed & 1U << i)
			json_array_append_new(fixed, record_text(fixed_name(i)));
	return allocated(json_pack("{s:i,s:o}", "general", counters.general, "fixed", fixed));
}

static json_t *all_counters_record(const struct status *status)
{
	json_t *record;

	if (!status->counters.general && !status->counters.fixed)
		return json_null();
	record = counters_record(status->counters);
	record_set(record, "width", json_integer(status->info.width));
	return record;
}

static json_t *causes_list(const struct status *status)
{
	json_t *list = json_array();

	for (size_t i = 0; i < status->nr_causes; i++)
		json_array_append_new(list,
				      json_pack("{s:s,s:o}", "cause", status->causes[i].name,
						"message", record_text(status->causes[i].message)));
	return list;
}

static json_t *module_record(const struct status *status)
{
	const struct gpmu_status *module = status->module;
	json_t *record = json_object();

	record_set(record, "loaded", json_boolean(module));
	if (!module) {
		record_set(record, "causes", causes_list(status));
		return record;
	}
	record_set(record, "version", record_text(module->version));
	record_set(record, "state", record_text(status->state.name));
	record_set(record, "sets", json_integer(module->nr_sets));
	record_set(record, "alert_rate", json_integer(module->alert_rate));
	record_set(record, "paused_by",
		   module->paused_by ? json_integer(module->paused_by) : json_null());
	record_set(record, "held", counters_record(status->held));
	record_set(record, "left_for_perf", counters_record(status->left_for_perf));
	record_set(record, "perf_unconstrained",
		   json_boolean(module->flags & GPMU_INFO_PERF_UNCONSTRAINED));
	return record;
}

static json_t *event_record(struct gpmu_machine *machine, const struct gpmu_ioc_event *event)
{
	char *name = holder_event_name(machine, event);
	json_t *record = json_object();

	record_set(record, "event", record_text(name));
	record_set(record, "raw", json_sprintf("r%llx", event->config));
	record_set(record, "user", json_boolean(event->flags & GPMU_EVENT_USER));
	record_set(record, "kernel", json_boolean(event->flags & GPMU_EVENT_KERNEL));
	record_set(record, "pinned", json_boolean(event->flags & GPMU_EVENT_PINNED));
	if (event->trigger) {
		record_set(record, "trigger", record_text(trigger_name(event->trigger)));
		record_set(record, "threshold", json_integer((json_int_t)event->threshold));
		record_set(record, "name", record_text(event->name));
	}
	if (event->window_ns)
		record_set(record, "window_ns", json_integer((json_int_t)event->window_ns));
	free(name);
	return record;
}

static json_t *set_record(struct gpmu_machine *machine, const struct gpmu_holder *set)
{
	static const char *const kinds[] = { "none", "cpus", "thread", "process", "cgroup" };
	json_t *record = json_object(), *events = json_array();

	for (size_t i = 0; i < set->nr_events; i++)
		json_array_append_new(events, event_record(machine, &set->events[i]));
	record_set(record, "set", json_integer((json_int_t)set->id));
	record_set(record, "pid", json_integer(set->pid));
	record_set(record, "uid", json_integer(set->uid));
	record_set(record, "user", record_text(holder_user(set)));
	record_set(record, "comm", record_text(set->comm));
	record_set(record, "running", json_boolean(set->running));
	record_set(record, "kind",
		   record_text(set->kind < ARRAY_SIZE(kinds) ? kinds[set->kind] : "unknown"));
	record_set(record, "targets", json_integer(set->nr_targets));
	record_set(record, "tasks", json_integer(set->nr_tasks));
	record_set(record, "cpus", record_text(set->cpus));
	record_set(record, "events", events);
	return record;
}

static json_t *sets_list(const struct status *status)
{
	json_t *list = json_array();

	for (size_t i = 0; i < status->nr_holders; i++)
		json_array_append_new(list, set_record(status->machine,
						       gpmu_holders_get(status->holders, i)));
	return list;
}

static json_t *perf_users_list(const struct status *status)
{
	json_t *list = json_array();

	for (size_t i = 0; i < status->nr_perf_users; i++) {
		const struct perf_user *user = &status->perf_users[i];

		json_array_append_new(list, json_pack("{s:i,s:o,s:i}", "pid", user->pid, "comm",
						      record_text(user->comm), "events",
						      user->nr_events));
	}
	return list;
}

void print_status_json(const struct status *status)
{
	const struct gpmu_machine_info *info = &status->info;
	json_t *record = json_object();

	record_set(record, "host", record_text(host_name()));
	record_set(record, "platform", record_text(info->platform));
	record_set(record, "arch", record_text(info->arch));
	record_set(record, "tier", record_text(gpmu_tier_name(info->tier)));
	record_set(record, "tier_found", record_text(gpmu_tier_name(info->tier_found)));
	record_set(record, "tier_max", record_text(gpmu_tier_name(info->tier_max)));
	record_set(record, "tier_source", record_text(status->tier_source.name));
	record_set(record, "backend", record_text(gpmu_backend_name(info->backend)));
	record_set(record, "problem", record_text(status->problem));
	record_set(record, "counters", all_counters_record(status));
	record_set(record, "user_rdpmc", json_boolean(status->user_rdpmc));
	record_set(record, "nmi_watchdog", json_boolean(status->watchdog));
	record_set(record, "module", module_record(status));
	record_set(record, "holders", sets_list(status));
	record_set(record, "perf_holders", perf_users_list(status));
	record_print_json(stdout, record);
	json_decref(record);
}
