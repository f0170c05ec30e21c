// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The plugin's callbacks, and its series. collectd runs no two of the callbacks at once, so the
 * state needs no lock.
 */
#include "notify.h"

#include "message.h"
#include "number.h"

static struct settings settings;
static struct monitor_plan plan;
static struct monitor monitor;
static struct gpmu_cpus *cpus; /* of all the groups */
static struct tally **tallies; /* one for each group */
static struct notifier *notifier;

static void say(enum monitor_level level, const char *text)
{
	static const int priorities[] = {
		[MONITOR_INFO] = LOG_NOTICE,
		[MONITOR_WARNING] = LOG_WARNING,
		[MONITOR_ERROR] = LOG_ERR,
	};

	plugin_log(priorities[level], "%s plugin: %s", tool_name, text);
}

static int add_targets(void *data, struct gpmu_set *set)
{
	return gpmu_set_add_cpus(set, cpus);
}

static struct tally **tally_of(void *data, const struct gpmu_row *row)
{
	return &tallies[cores_group_of(&settings.cores, row->place.cpu)];
}

/* Whether the event is one of several that its name stands for, on PMUs such as uncore_cha_3. */
static bool is_split(const struct gpmu_event *event)
{
	const char *number = event->pmu ? strrchr(event->pmu, '_') : NULL;

	return settings.split_pmus && number && isdigit((unsigned char)number[1]) &&
	       !strstr(event->name, event->pmu);
}

static void add_number(meta_data_t *meta, const char *name, uint64_t number)
{
	char key[64];

	snprintf(key, sizeof(key), "%s:%s", tool_name, name);
	meta_data_add_unsigned_int(meta, key, number);
}

static void dispatch_count(value_list_t *list, const struct gpmu_event *event,
			   const struct gpmu_value *sum)
{
	char *name = is_split(event) ? xasprintf("%s:type=%u", event->name, event->pmu_type) : NULL;

	list->values->counter = sum->count;
	strcpy(list->type, "counter");
	set_instance(list->type_instance, name ? name : event->name);
	list->meta = sum->running_ns < sum->enabled_ns ? meta_data_create() : NULL;
	if (list->meta) {
		add_number(list->meta, "raw_count", sum->raw);
		add_number(list->meta, "time_enabled", sum->enabled_ns);
		add_number(list->meta, "time_running", sum->running_ns);
	}
	plugin_dispatch_values(list);
	meta_data_destroy(list->meta);
	list->meta = NULL;
	free(name);
}

static void dispatch_group(const char *name, struct tally *tally, cdtime_t time, bool with_metrics)
{
	value_t value;
	value_list_t list = { .values = &value, .values_len = 1, .time = time };

	snprintf(list.plugin, sizeof(list.plugin), "%s", tool_name);
	set_instance(list.plugin_instance, name);
	for (size_t i = 0; i < monitor.nr_reported; i++) {
		const size_t index = monitor.reported[i];

		if (total_is_current(&tally->totals[index]))
			dispatch_count(&list, gpmu_events_get(monitor.events, index),
				       &tally->totals[index].sum);
	}

	tally_update_metrics(tally, monitor.metrics);
	strcpy(list.type, "gauge");
	for (size_t i = 0; with_metrics && i < gpmu_metrics_count(monitor.metrics); i++) {
		value.gauge = tally->metrics[i];
		set_instance(list.type_instance, gpmu_metrics_get(monitor.metrics, i)->name);
		if (!isnan(value.gauge))
			plugin_dispatch_values(&list);
	}
}

/* It never fails, because collectd would then wait ever longer before it tried again. */
static int on_read(user_data_t *data)
{
	cdtime_t time;
	bool whole_interval;

	if (!monitor_collect(&monitor))
		return 0;
	time = cdtime();
	if (!notifier)
		notifier = monitor.set ? notifier_start(&settings, &monitor) : NULL;

	/* The first read comes at once, and would give metrics of collectd's own start. */
	whole_interval = monitor.whole->window_ns >= CDTIME_T_TO_NS(plugin_get_interval()) / 2;
	for (uint32_t i = 0; i < settings.cores.nr_groups; i++)
		if (tallies[i])
			dispatch_group(settings.cores.groups[i].name, tallies[i], time,
				       whole_interval);
	if (whole_interval) {
		monitor_judge(&monitor);
		notify_metrics(&settings, &monitor);
	}
	return 0;
}

/* One configuration may serve machines of several sizes, so a CPU that is missing is no error. */
static bool choose_cpus(void)
{
	struct gpmu_cpus *present = gpmu_cpus_present(), *missing = gpmu_cpus_new();
	const bool all = !settings.cores.nr_groups;
	bool ok;

	cpus = gpmu_cpus_new();
	ok = present && missing && cpus;
	for (int cpu = 0; ok && cpu < CORES_MAX_CPUS; cpu++) {
		const bool here = gpmu_cpus_has(present, cpu);

		if (all && here)
			cores_add_cpu(&settings.cores, cpu);
		if (cores_group_of(&settings.cores, cpu) >= 0)
			gpmu_cpus_add(here ? cpus : missing, cpu);
	}
	if (!ok) {
		say(MONITOR_ERROR, gpmu_error_message());
	} else if (gpmu_cpus_count(missing)) {
		char *list = gpmu_cpus_format(missing);

		WARNING("%s plugin: leaving out the Cores that this machine lacks: %s", tool_name,
			list ? list : "");
		free(list);
	}
	gpmu_cpus_free(present);
	gpmu_cpus_free(missing);
	return ok && gpmu_cpus_count(cpus);
}

/* Nor does this fail, which would stop collectd and all its other plugins. */
static int on_init(void)
{
	settings_finish(&settings);
	if (!choose_cpus())
		return 0;
	tallies = xcalloc(settings.cores.nr_groups, sizeof(struct tally *));
	plan = (struct monitor_plan){
		.backend = settings.backend,
		.event_lists = settings.event_lists,
		.nr_event_lists = settings.nr_event_lists,
		.rules = &settings.rules,
		.event_flags = settings.split_pmus ? GPMU_EVENTS_NO_MERGE : 0,
		.lenient = true,
		.group_lists = true,
		.patient = true,
		.say = say,
		.add_targets = add_targets,
		.tally_of = tally_of,
	};
	monitor_start(&monitor, &plan);
	return plugin_register_complex_read(NULL, tool_name, on_read, 0, NULL);
}

static int on_config(oconfig_item_t *block)
{
	return settings_take(&settings, block) ? 0 : -1;
}

static int on_shutdown(void)
{
	notifier_stop(notifier);
	monitor_stop(&monitor);
	for (uint32_t i = 0; tallies && i < settings.cores.nr_groups; i++)
		tally_free(tallies[i]);
	free(tallies);
	gpmu_cpus_free(cpus);
	settings_free(&settings);
	return 0;
}

__attribute__((visibility("default"))) void module_register(void)
{
	plugin_register_complex_config(tool_name, on_config);
	plugin_register_init(tool_name, on_init);
	plugin_register_shutdown(tool_name, on_shutdown);
}
