// SPDX-License-Identifier: GPL-2.0-or-later
#include "settings.h"

#include <float.h>

#include "all.h"
#include "message.h"

/* intel_pmu's three sets. The names are those of its series. */
static const char *const cache_events[] = {
	"L1-dcache-loads",
	"L1-dcache-load-misses",
	"L1-dcache-stores",
	"L1-dcache-store-misses",
	"L1-dcache-prefetches",
	"L1-dcache-prefetch-misses",
	"L1-icache-loads",
	"L1-icache-load-misses",
	"L1-icache-prefetches",
	"L1-icache-prefetch-misses",
	"LLC-loads",
	"LLC-load-misses",
	"LLC-stores",
	"LLC-store-misses",
	"LLC-prefetches",
	"LLC-prefetch-misses",
	"dTLB-loads",
	"dTLB-load-misses",
	"dTLB-stores",
	"dTLB-store-misses",
	"dTLB-prefetches",
	"dTLB-prefetch-misses",
	"iTLB-loads",
	"iTLB-load-misses",
	"branch-loads",
	"branch-load-misses",
};

static const char *const kernel_events[] = {
	"cpu-cycles", "instructions",  "cache-references", "cache-misses",
	"branches",   "branch-misses", "bus-cycles",
};

static const char *const software_events[] = {
	"cpu-clock",	"task-clock",	"context-switches", "cpu-migrations",	"page-faults",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults",
};

static bool is_key(const oconfig_item_t *item, const char *key)
{
	return !strcasecmp(item->key, key);
}

static bool refuse(const oconfig_item_t *item, const char *why)
{
	ERROR("%s plugin: %s: %s", tool_name, item->key, why);
	return false;
}

/* Makes room in an array for element @nr. On failure the array stays as it is. */
static bool grow(struct settings *settings, void *array, size_t nr, size_t size)
{
	void *larger = reallocarray(*(void **)array, nr + 1, size);

	if (larger)
		*(void **)array = larger;
	settings->out_of_memory |= !larger;
	return larger;
}

/* A value as text that lasts. A number needs no quotes. */
static const char *text_of(struct settings *settings, const oconfig_value_t *value)
{
	char number[32], *text;

	if (value->type == OCONFIG_TYPE_NUMBER) /* 0.3, as it was typed */
		snprintf(number, sizeof(number), "%.*g", DBL_DIG, value->value.number);
	if (!grow(settings, &settings->strings, settings->nr_strings, sizeof(text)))
		return "";
	text = strdup(value->type == OCONFIG_TYPE_STRING ? value->value.string :
		      value->type == OCONFIG_TYPE_NUMBER ? number :
		      value->value.boolean		 ? "true" :
							   "false");
	settings->strings[settings->nr_strings++] = text;
	settings->out_of_memory |= !text;
	return text ?: "";
}

static const char *only_text_of(struct settings *settings, const oconfig_item_t *item)
{
	if (item->values_num == 1)
		return text_of(settings, item->values);
	refuse(item, "it takes exactly one value");
	return NULL;
}

static bool add_section(struct settings *settings)
{
	if (!grow(settings, &settings->sections, settings->nr_sections, sizeof(struct section)))
		return false;
	memset(&settings->sections[settings->nr_sections++], 0, sizeof(struct section));
	return true;
}

static struct section *last_section(const struct settings *settings)
{
	return &settings->sections[settings->nr_sections - 1];
}

static bool take_metrics(struct settings *settings, const oconfig_item_t *item)
{
	for (int i = 0; i < item->values_num; i++)
		subjects_take(&last_section(settings)->subjects, 'M',
			      text_of(settings, &item->values[i]));
	return true;
}

/* In intel_pmu after 5.12, Cores follows a HardwareEvents, and applies to that one alone. */
static bool has_parts(const oconfig_item_t *block)
{
	int nr_cores = 0, nr_events = 0;
	bool cores_first = false;

	for (int i = 0; i < block->children_num; i++) {
		nr_events += is_key(&block->children[i], "HardwareEvents");
		nr_cores += is_key(&block->children[i], "Cores");
		cores_first |= nr_cores && !nr_events;
	}
	return nr_cores > 1 || (nr_cores && !cores_first && !strcmp(tool_name, "intel_pmu"));
}

static bool take_hardware_events(struct settings *settings, const oconfig_item_t *item,
				 const oconfig_item_t *block)
{
	struct section *section;

	if (has_parts(block) && last_section(settings)->has_hardware_events)
		add_section(settings);
	section = last_section(settings);
	section->has_hardware_events = true;
	for (int i = 0; i < item->values_num; i++) {
		const char *text = text_of(settings, &item->values[i]);

		if (!strcasecmp(text, "All"))
			section->wants_all = true;
		else
			subjects_take(&section->subjects, 'e', text);
	}
	return true;
}

static bool take_event_lists(struct settings *settings, const oconfig_item_t *item)
{
	for (int i = 0; i < item->values_num; i++)
		if (grow(settings, &settings->event_lists, settings->nr_event_lists,
			 sizeof(char *)))
			settings->event_lists[settings->nr_event_lists++] =
				text_of(settings, &item->values[i]);
	return true;
}

static bool take_cores(struct settings *settings, const oconfig_item_t *item)
{
	struct cores *cores = &last_section(settings)->cores;

	if (cores->nr_groups)
		WARNING("%s plugin: only the last Cores counts; put every group on one line",
			tool_name);
	cores_clear(cores);
	for (int i = 0; i < item->values_num; i++) {
		const char *text = text_of(settings, &item->values[i]);

		if (!*text && item->values_num == 1)
			break;
		if (!cores_add(cores, text)) {
			ERROR("%s plugin: Cores \"%.200s\": %s", tool_name, text, cores->error);
			return false;
		}
	}
	return true;
}

static bool take_aggregate(struct settings *settings, const oconfig_item_t *item)
{
	bool aggregate;

	if (cf_util_get_boolean(item, &aggregate))
		return false;
	settings->split_pmus = !aggregate;
	return true;
}

static bool take_backend(struct settings *settings, const oconfig_item_t *item)
{
	const char *text = only_text_of(settings, item);
	const int backend = text ? gpmu_backend_parse(text) : -1;

	if (backend < 0)
		return text && refuse(item, gpmu_error_message());
	settings->backend = backend;
	return true;
}

/* gpmu-watch's option for a key of a Threshold block, or 0. */
static int threshold_option(const oconfig_item_t *item)
{
	static const struct {
		const char *key;
		int option;
	} keys[] = {
		{ "Every", OPTION_EVERY }, { "Once", OPTION_ONCE },
		{ "Above", OPTION_ABOVE }, { "ClearBelow", OPTION_CLEAR_BELOW },
		{ "Below", OPTION_BELOW }, { "For", OPTION_FOR },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (is_key(item, keys[i].key))
			return keys[i].option;
	return 0;
}

/* Adds the block's Event or Metric, and checks the other keys. */
static bool take_threshold_subject(struct settings *settings, const oconfig_item_t *block)
{
	int option = 0, severity = NOTIF_WARNING, nr_subjects = 0, nr_levels = 0;
	struct subjects *subjects = &last_section(settings)->subjects;
	const char *subject = NULL;

	for (int i = 0; i < block->children_num; i++) {
		const oconfig_item_t *item = &block->children[i];
		const char *text = only_text_of(settings, item);

		if (!text)
			return false;
		if (is_key(item, "Event") || is_key(item, "Metric")) {
			option = is_key(item, "Event") ? 'e' : 'M';
			subject = text;
			nr_subjects++;
		} else if (is_key(item, "Severity")) {
			if (strcasecmp(text, "warning") != 0 && strcasecmp(text, "failure") != 0)
				return refuse(item, "choose \"warning\" or \"failure\"");
			severity = strcasecmp(text, "failure") ? NOTIF_WARNING : NOTIF_FAILURE;
		} else if (threshold_option(item)) {
			nr_levels++;
		} else {
			return refuse(item, "a Threshold has no such option; see collectd-gpmu(5)");
		}
	}
	if (nr_subjects != 1 || !nr_levels)
		return refuse(
			block,
			"it needs one Event or Metric, and one of Every, Once, Above and Below");
	subjects_take(subjects, option, subject);
	if (subjects->nr)
		subjects->items[subjects->nr - 1].severity = severity;
	return true;
}

static bool take_threshold(struct settings *settings, const oconfig_item_t *block)
{
	struct subjects *subjects = &last_section(settings)->subjects;
	const char *name = block->values_num ? only_text_of(settings, block) : NULL;

	if ((block->values_num && !name) || !take_threshold_subject(settings, block))
		return false;
	if (name)
		subjects_take(subjects, OPTION_NAME, name);
	for (int i = 0; i < block->children_num; i++) {
		const oconfig_item_t *item = &block->children[i];

		if (threshold_option(item))
			subjects_take(subjects, threshold_option(item),
				      text_of(settings, item->values));
	}

	if (subjects_resolve(subjects, false))
		return true;
	ERROR("%s plugin: a Threshold, in gpmu-watch's terms: %s", tool_name, subjects->problem);
	return false;
}

static bool take_option(struct settings *settings, const oconfig_item_t *item,
			const oconfig_item_t *block)
{
	if (is_key(item, "ReportHardwareCacheEvents") || is_key(item, "HWCacheEvents"))
		return !cf_util_get_boolean(item, &settings->cache_events);
	if (is_key(item, "ReportKernelPMUEvents") || is_key(item, "KernelPMUEvents"))
		return !cf_util_get_boolean(item, &settings->kernel_events);
	if (is_key(item, "ReportSoftwareEvents") || is_key(item, "SWEvents"))
		return !cf_util_get_boolean(item, &settings->software_events);
	if (is_key(item, "DispatchMultiPmu"))
		return !cf_util_get_boolean(item, &settings->split_pmus);
	if (is_key(item, "AggregateUncorePMUs"))
		return take_aggregate(settings, item);
	if (is_key(item, "HardwareEvents") || is_key(item, "HWSpecificEvents"))
		return take_hardware_events(settings, item, block);
	if (is_key(item, "Metrics"))
		return take_metrics(settings, item);
	if (is_key(item, "EventList"))
		return take_event_lists(settings, item);
	if (is_key(item, "Cores"))
		return take_cores(settings, item);
	if (is_key(item, "Backend"))
		return take_backend(settings, item);
	if (is_key(item, "Threshold"))
		return take_threshold(settings, item);
	if (is_key(item, "Interval"))
		return refuse(item, "it belongs in the LoadPlugin block");
	return refuse(item, "there is no such option; see collectd-gpmu(5)");
}

static bool has_memory(struct settings *settings)
{
	if (!settings->nr_sections)
		add_section(settings);
	/* A section's other problems have been reported by now. */
	for (size_t i = 0; i < settings->nr_sections; i++)
		settings->out_of_memory |= *settings->sections[i].subjects.problem != '\0';
	if (settings->out_of_memory)
		ERROR("%s plugin: out of memory", tool_name);
	return !settings->out_of_memory;
}

bool settings_take(struct settings *settings, const oconfig_item_t *block)
{
	for (int i = 0; i < block->children_num; i++)
		if (!has_memory(settings) || !take_option(settings, &block->children[i], block))
			return false;
	return true;
}

static void add_set(struct settings *settings, bool wanted, const char *const *names, size_t nr)
{
	for (size_t i = 0; wanted && i < nr; i++)
		subjects_take(&settings->sections[0].subjects, 'e', names[i]);
}

bool settings_finish(struct settings *settings)
{
	if (!has_memory(settings))
		return false;
	add_set(settings, settings->cache_events, cache_events, ARRAY_SIZE(cache_events));
	add_set(settings, settings->kernel_events, kernel_events, ARRAY_SIZE(kernel_events));
	add_set(settings, settings->software_events, software_events, ARRAY_SIZE(software_events));
	for (size_t i = 0; i < settings->nr_sections; i++)
		if (settings->sections[i].wants_all)
			settings->out_of_memory |= !all_expand(settings, &settings->sections[i]);
	return has_memory(settings);
}

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->nr_strings; i++)
		free(settings->strings[i]);
	for (size_t i = 0; i < settings->nr_sections; i++) {
		struct section *section = &settings->sections[i];

		while (section->nr_batches)
			subjects_free(&section->batches[--section->nr_batches]);
		free(section->batches);
		subjects_free(&section->subjects);
		cores_clear(&section->cores);
		gpmu_cpus_free(section->cpus);
	}
	gpmu_machine_close(settings->machine);
	free(settings->strings);
	free(settings->sections);
	free(settings->event_lists);
	memset(settings, 0, sizeof(*settings));
}
