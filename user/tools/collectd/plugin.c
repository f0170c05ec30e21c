// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The plugin's callbacks, and its series. collectd runs no two of the callbacks at once, so the
 * state needs no lock.
 */
#include "notify.h"

#include <sys/eventfd.h>

#include "text.h"

/* Descriptors that a set leaves to the rest of collectd, which aborts if it has none at its end. */
#define SPARE_DESCRIPTORS 16

/* What counts the subjects of one section of the settings, or one of its batches. */
struct counting {
	struct section *section;
	struct monitor_plan plan;
	struct monitor monitor;
	struct notifier *notifier;
	bool started; /* it has had its first collection */
};

static struct settings settings;
static struct counting *countings;
static size_t nr_countings;
/* This collectd's own intel_pmu would dispatch four values of the type pmu_counter. */
static bool has_pmu_counter;

static void log_line(int priority, const char *text)
{
	char safe[1024];

	/* collectd hides LOG_INFO by default. */
	plugin_log(priority == LOG_INFO ? LOG_NOTICE : priority, "%s plugin: %s", tool_name,
		   text_escape(safe, sizeof(safe), text));
}

static int add_targets(struct gpmu_set *set, void *counting)
{
	int spare[SPARE_DESCRIPTORS], result;

	for (size_t i = 0; i < ARRAY_SIZE(spare); i++)
		spare[i] = eventfd(0, EFD_CLOEXEC);
	result = gpmu_set_add_cpus(set, ((struct counting *)counting)->section->cpus);
	for (size_t i = 0; i < ARRAY_SIZE(spare); i++)
		if (spare[i] >= 0)
			close(spare[i]);
	return result;
}

static int64_t key_of(const struct gpmu_row *row, void *counting)
{
	return cores_group_of(&((struct counting *)counting)->section->cores, row->place.cpu);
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

/* @list has all but the type and the values. */
static void dispatch(value_list_t list, const char *type, value_t *values, size_t nr)
{
	snprintf(list.type, sizeof(list.type), "%s", type);
	list.values = values;
	list.values_len = nr;
	plugin_dispatch_values(&list);
}

/* Most writers drop meta data, so each flag is a series beside the one that @list names. */
static void dispatch_verdict(const value_list_t *list, struct verdict verdict)
{
	for (uint32_t flag = 1; flag <= verdict.ever; flag <<= 1) {
		value_list_t own = *list;

		if (!(verdict.ever & flag))
			continue;
		snprintf(own.type_instance, sizeof(own.type_instance), "%.100s:flag=%s",
			 list->type_instance, gpmu_count_flag_name(flag));
		dispatch(own, "gauge", &(value_t){ .gauge = !!(verdict.recent & flag) }, 1);
	}
}

static void dispatch_event(value_list_t list, const struct monitor *monitor, size_t row,
			   size_t index)
{
	const struct gpmu_event *event = gpmu_events_get(monitor->events, index);
	const struct gpmu_value *total =
		gpmu_snapshot_value(gpmu_totals_get_snapshot(monitor->totals), row, index);
	value_t values[] = {
		{ .counter = total->count },
		{ .counter = total->raw },
		{ .counter = total->enabled_ns },
		{ .counter = total->running_ns },
	};
	const size_t length = strlen(list.plugin_instance);
	char name[DATA_MAX_NAME_LEN];

	snprintf(name, sizeof(name), is_split(event) && !has_pmu_counter ? "%s:type=%u" : "%s",
		 event->name, event->pmu_type);
	set_instance(list.type_instance, name);
	if (has_pmu_counter)
		snprintf(list.plugin_instance + length, sizeof(list.plugin_instance) - length,
			 ":%s", event->pmu ?: "cpu");
	dispatch_verdict(&list, monitor_verdict(monitor, row, index));
	if (!gpmu_totals_is_current(monitor->totals, row, index))
		return;
	list.meta = total->running_ns < total->enabled_ns ? meta_data_create() : NULL;
	if (list.meta) {
		add_number(list.meta, "raw_count", total->raw);
		add_number(list.meta, "time_enabled", total->enabled_ns);
		add_number(list.meta, "time_running", total->running_ns);
	}
	dispatch(list, has_pmu_counter ? "pmu_counter" : "counter", values,
		 has_pmu_counter ? ARRAY_SIZE(values) : 1);
	meta_data_destroy(list.meta);
}

static void dispatch_metric(value_list_t list, const struct monitor *monitor, size_t row,
			    size_t index)
{
	uint32_t flags;
	value_t value = { .gauge = monitor_metric(monitor, row, index, &flags) };

	set_instance(list.type_instance, gpmu_metrics_get(monitor->metrics, index)->name);
	dispatch_verdict(&list, (struct verdict){ flags, flags });
	if (!isnan(value.gauge))
		dispatch(list, "gauge", &value, 1);
}

static void collect(struct counting *counting)
{
	const struct section *section = counting->section;
	struct monitor *monitor = &counting->monitor;
	value_list_t list = { 0 };
	const struct gpmu_row *row;
	bool has_metrics;

	if (!monitor_collect(monitor))
		return;
	if (!counting->started)
		counting->notifier = notifier_start(&section->cores, monitor);
	counting->started = true;

	/* The first read comes at once, and would give metrics of collectd's own start. */
	has_metrics = monitor_close_window(monitor, counting->plan.interval_ns / 2);
	list.time = cdtime();
	snprintf(list.plugin, sizeof(list.plugin), "%s", tool_name);
	for (size_t r = 0; (row = gpmu_snapshot_row(gpmu_totals_get_snapshot(monitor->totals), r));
	     r++) {
		set_instance(list.plugin_instance, section->cores.groups[row->key].name);
		for (size_t i = 0; i < monitor->nr_reported; i++)
			dispatch_event(list, monitor, r, monitor->reported[i]);
		for (size_t i = 0; has_metrics && i < gpmu_metrics_count(monitor->metrics); i++)
			dispatch_metric(list, monitor, r, i);
	}
	if (has_metrics) {
		monitor_evaluate(monitor);
		notify_metrics(monitor);
	}
}

/* This never fails, because collectd would then wait ever longer before it tried again. */
static int on_read(user_data_t *data)
{
	for (size_t i = 0; i < nr_countings; i++)
		collect(&countings[i]);
	return 0;
}

/* One configuration may serve machines of several sizes, so a CPU that is missing is no error. */
static struct gpmu_cpus *choose_cpus(struct cores *cores)
{
	struct gpmu_cpus *present = gpmu_cpus_present(), *missing = gpmu_cpus_new();
	struct gpmu_cpus *chosen = gpmu_cpus_new();
	const bool all = !cores->nr_groups, ok = present && missing && chosen;

	for (int cpu = 0; ok && cpu < CORES_MAX_CPUS; cpu++) {
		const bool here = gpmu_cpus_has(present, cpu);

		if (all && here)
			cores_add_cpu(cores, cpu);
		if (cores_group_of(cores, cpu) >= 0)
			gpmu_cpus_add(here ? chosen : missing, cpu);
	}
	if (!ok) {
		log_line(LOG_ERR, gpmu_error_message());
	} else if (gpmu_cpus_count(missing)) {
		char *list = gpmu_cpus_format(missing);

		WARNING("%s plugin: leaving out the Cores that this machine lacks: %s", tool_name,
			list ? list : "");
		free(list);
	}
	gpmu_cpus_free(present);
	gpmu_cpus_free(missing);
	if (ok && gpmu_cpus_count(chosen))
		return chosen;
	gpmu_cpus_free(chosen);
	return NULL;
}

static void start(struct section *section, const struct subjects *subjects)
{
	struct counting *counting = &countings[nr_countings++];

	counting->section = section;
	counting->plan = (struct monitor_plan){
		.backend = settings.backend,
		.event_lists = settings.event_lists,
		.nr_event_lists = settings.nr_event_lists,
		.subjects = subjects,
		.event_flags = settings.split_pmus ? GPMU_EVENTS_NO_MERGE : 0,
		.interval_ns = CDTIME_T_TO_NS(plugin_get_interval()),
		.skip_refused = true,
		.like_intel_pmu = true,
		.waits = true,
		.data = counting,
		.log = log_line,
		.add_targets = add_targets,
		.key_of = key_of,
	};
	monitor_start(&counting->monitor, &counting->plan);
}

static void start_section(struct section *section)
{
	section->cpus = choose_cpus(&section->cores);
	if (!section->cpus)
		return;
	if (section->subjects.nr || !section->nr_batches)
		start(section, &section->subjects);
	for (size_t i = 0; i < section->nr_batches; i++)
		start(section, &section->batches[i]);
}

/* This fails only for lack of memory, because that stops collectd and all its other plugins. */
static int on_init(void)
{
	size_t most;

	if (!settings_finish(&settings))
		return -1;
	most = settings.nr_sections;
	for (size_t i = 0; i < settings.nr_sections; i++)
		most += settings.sections[i].nr_batches;
	countings = calloc(most ?: 1, sizeof(*countings));
	if (!countings)
		return -1;
	has_pmu_counter = !strcmp(tool_name, "intel_pmu") && plugin_get_ds("pmu_counter");
	for (size_t i = 0; i < settings.nr_sections; i++)
		start_section(&settings.sections[i]);
	return plugin_register_complex_read(NULL, tool_name, on_read, 0, NULL);
}

static int on_config(oconfig_item_t *block)
{
	return settings_take(&settings, block) ? 0 : -1;
}

static int on_shutdown(void)
{
	for (size_t i = 0; i < nr_countings; i++) {
		notifier_stop(countings[i].notifier);
		monitor_stop(&countings[i].monitor);
	}
	free(countings);
	settings_free(&settings);
	return 0;
}

__attribute__((visibility("default"))) void module_register(void)
{
	gpmu_remedy_set_text(GPMU_REMEDY_USE_PERF, "set Backend \"perf\"");
	gpmu_remedy_set_text(GPMU_REMEDY_USE_MODULE, "set Backend \"gpmu\"");
	gpmu_remedy_set_text(GPMU_REMEDY_LIST, "see `gpmu-read --list`");
	gpmu_remedy_set_text(GPMU_REMEDY_STATUS, "see `gpmu-ctl status`");
	gpmu_remedy_set_text(GPMU_REMEDY_TIER_STANDARD, "see `gpmu-ctl enable --tier standard`");
	gpmu_remedy_set_text(GPMU_REMEDY_TIER_ENHANCED, "see `gpmu-ctl enable --tier enhanced`");
	plugin_register_complex_config(tool_name, on_config);
	plugin_register_init(tool_name, on_init);
	plugin_register_shutdown(tool_name, on_shutdown);
}
