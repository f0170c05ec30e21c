// SPDX-License-Identifier: LGPL-2.1-or-later
/* The first line of a saved run: what was counted, where and when. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "metric/metric.h"
#include "saved/format.h"

#define TIME_FORMAT "%Y-%m-%dT%H:%M:%SZ"

static const char *const file_kinds[] = { "counts", "regions", "profile", NULL };

/* By enum gpmu_source, enum gpmu_event_kind, GPMU_EVENT_* bit and enum gpmu_tier_source. */
static const char *const sources[] = { "core", "software", "clock", "pmu", NULL };
static const char *const kinds[] = { "count",	  "cpu-time",	 "duration",
				     "user-time", "system-time", NULL };
static const char *const event_flags[] = { "user", "kernel", "member", "pinned", "weak", NULL };
static const char *const tier_sources[] = { "unknown",	 "no-pmu", "module",	 "perf",
					    "parameter", "given",  "unfiltered", NULL };

static json_t *encode_machine(const struct gpmu_saved_info *info)
{
	struct gpmu_machine *machine = info->events->machine;
	const struct gpmu_machine_info *own = gpmu_machine_get_info(machine);

	return json_pack("{ss, ss, ss, ss, ss, sI, sI, sI, sI, so}", "platform", own->platform,
			 "processor", own->title, "arch", own->arch, "tier",
			 gpmu_tier_name(own->tier), "tier_source", tier_sources[own->source],
			 "counters", (json_int_t)own->general, "cpus", (json_int_t)info->nr_cpus,
			 "threads_per_core", (json_int_t)own->threads_per_core, "tsc_hz",
			 (json_int_t)gpmu_machine_get_tsc_hz(machine), "kernel",
			 gpmu_json_from_text(info->kernel));
}

static json_t *encode_event(const struct gpmu_event *event)
{
	return json_pack("{so, so, sf, ss, ss, so, so, ss, ss*, so*, so*}", "name",
			 gpmu_json_from_text(event->name), "unit", gpmu_json_from_text(event->unit),
			 "scale", event->scale, "source", sources[event->source], "kind",
			 kinds[event->kind], "config", gpmu_json_from_u64(event->config), "flags",
			 gpmu_json_from_flags(event->flags, event_flags), "tier",
			 gpmu_tier_name(event->tier), "generic", event->generic, "pmu",
			 gpmu_json_from_text(event->pmu), "refusal",
			 gpmu_json_from_text(event->refusal));
}

static json_t *encode_metric(const struct metric *metric)
{
	const struct gpmu_metric *public = &metric->public;

	return json_pack("{so, so, sb, so}", "name", gpmu_json_from_text(public->name), "formula",
			 gpmu_json_from_text(public->formula), "built_in", !metric->definition,
			 "events", gpmu_json_from_indices(public->events, public->nr_events));
}

json_t *gpmu_header_encode(const struct gpmu_saved_info *info, const struct gpmu_metrics *metrics)
{
	json_t *events = json_array(), *formulas = json_array();
	const time_t started = info->started;
	char date[32];
	struct tm parts;

	for (size_t i = 0; i < info->events->count; i++)
		events = gpmu_json_append(events, encode_event(gpmu_events_get(info->events, i)));
	for (size_t i = 0; metrics && i < metrics->count; i++)
		formulas = gpmu_json_append(formulas, encode_metric(metrics->list[i]));
	strftime(date, sizeof(date), TIME_FORMAT, gmtime_r(&started, &parts));
	return json_pack(
		"{ss, si, ss, ss, ss, so, so*, so*, so, so, so, so, so, so, so, so, so, so}",
		"format", "gpmu", "version", GPMU_SAVED_VERSION, "kind", file_kinds[info->kind],
		"release", GPMU_VERSION, "started", date, "host", gpmu_json_from_text(info->host),
		"rank", info->rank < 0 ? NULL : json_integer(info->rank), "ranks",
		info->nr_ranks < 0 ? NULL : json_integer(info->nr_ranks), "command",
		gpmu_json_from_texts(info->command), "title", gpmu_json_from_text(info->title),
		"target", gpmu_json_from_text(info->target), "view",
		gpmu_json_from_texts(info->view), "interval_ns",
		gpmu_json_from_u64(info->interval_ns), "repeat", gpmu_json_from_u64(info->repeat),
		"machine", encode_machine(info), "events", events, "named",
		gpmu_json_from_u64(info->nr_named), "metrics", formulas);
}

/* A tier that a later release adds has at least the events of those that this one knows. */
static enum gpmu_tier decode_tier(const char *name)
{
	const int tier = gpmu_tier_parse(name);

	return tier < 0 ? GPMU_TIER_ENHANCED : tier;
}

static struct gpmu_machine *decode_machine(json_t *json, struct gpmu_saved_info *info)
{
	struct gpmu_machine_info own = { .backend = GPMU_BACKEND_PERF };
	uint64_t counters, cpus, threads, tsc_hz;
	const char *tier, *source;

	if (gpmu_json_unpack(json, "the machine", "{ss, ss, ss, ss, ss, ss}", "platform",
			     &own.platform, "processor", &info->processor, "arch", &own.arch,
			     "tier", &tier, "tier_source", &source, "kernel", &info->kernel) ||
	    gpmu_json_get_u64(json, "counters", &counters) ||
	    gpmu_json_get_u64(json, "cpus", &cpus) ||
	    gpmu_json_get_u64(json, "threads_per_core", &threads) ||
	    gpmu_json_get_u64(json, "tsc_hz", &tsc_hz))
		return NULL;
	own.tier = own.tier_found = own.tier_max = decode_tier(tier);
	own.source = gpmu_word_index(source, tier_sources, GPMU_TIER_SOURCE_GIVEN);
	own.general = (uint32_t)counters;
	own.threads_per_core = (uint32_t)threads;
	/* Whether they were there to count shows in the events. */
	own.ref_cycles = true;
	info->nr_cpus = (uint32_t)cpus;
	return gpmu_machine_restore(&own, (double)tsc_hz);
}

static int decode_event(json_t *json, struct gpmu_events *events)
{
	struct gpmu_event event = {};
	const char *source, *kind, *tier;

	if (gpmu_json_unpack(json, "an event", "{ss, ss, sF, ss, ss, ss, s?s, s?s, s?s}", "name",
			     &event.name, "unit", &event.unit, "scale", &event.scale, "source",
			     &source, "kind", &kind, "tier", &tier, "generic", &event.generic,
			     "pmu", &event.pmu, "refusal", &event.refusal) ||
	    gpmu_json_get_u64(json, "config", &event.config) ||
	    gpmu_json_get_flags(json, "flags", event_flags, 0, &event.flags))
		return gpmu_failure();
	if (event.scale <= 0 || event.scale > 1e30)
		return gpmu_fail_format("the scale of %.100s is out of range", event.name);
	event.source = gpmu_word_index(source, sources, GPMU_SOURCE_PMU);
	event.kind = gpmu_word_index(kind, kinds, GPMU_EVENT_KIND_COUNT);
	event.tier = decode_tier(tier);
	event.refusal_kind = event.refusal ? GPMU_ERROR_UNSUPPORTED : GPMU_ERROR_NONE;
	return gpmu_events_restore(events, &event) < 0 ? gpmu_failure() : 0;
}

static int decode_events(json_t *json, struct gpmu_saved_info *info)
{
	struct gpmu_machine *machine = decode_machine(json_object_get(json, "machine"), info);
	struct gpmu_events *events = machine ? gpmu_events_new(machine) : NULL;
	uint64_t nr_named;
	json_t *array;

	gpmu_machine_close(machine);
	info->events = events;
	if (!events || gpmu_json_get_array(json, "events", false, &array) ||
	    gpmu_json_get_u64(json, "named", &nr_named))
		return gpmu_failure();
	for (size_t i = 0; i < json_array_size(array); i++)
		if (decode_event(json_array_get(array, i), events))
			return gpmu_failure();
	if (!events->count || nr_named > events->count)
		return gpmu_fail_format("\"events\" is empty, or shorter than \"named\" says");
	info->nr_named = nr_named;
	return 0;
}

static int decode_texts(const json_t *json, const char *key, const char *const **result)
{
	const char **texts;
	json_t *array;

	if (gpmu_json_get_array(json, key, true, &array))
		return gpmu_failure();
	*result = texts = gpmu_alloc(json_array_size(array) + 1, sizeof(*texts));
	for (size_t i = 0; texts && i < json_array_size(array); i++)
		if (gpmu_json_unpack(json_array_get(array, i), key, "s", &texts[i]))
			return gpmu_failure();
	return texts ? 0 : gpmu_failure();
}

static int decode_kind(json_t *json, struct gpmu_saved_info *info)
{
	const char *kind;
	uint64_t version;

	if (gpmu_json_get_u64(json, "version", &version))
		return gpmu_failure();
	if (!version)
		return gpmu_fail_format("there is no version 0");
	if (version > GPMU_SAVED_VERSION)
		return gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"the file has version %llu of the format, which is newer than gpmu %s reads; upgrade gpmu",
			(unsigned long long)version, GPMU_VERSION);
	if (gpmu_json_unpack(json, "the header", "{ss}", "kind", &kind))
		return gpmu_failure();
	info->kind = gpmu_word_index(kind, file_kinds, GPMU_SAVED_COUNTS);
	if (strcmp(kind, file_kinds[info->kind]) != 0)
		return gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"the file is of the kind '%.40s', which is newer than gpmu %s reads; upgrade gpmu",
			kind, GPMU_VERSION);
	return 0;
}

int gpmu_header_decode(json_t *json, struct gpmu_saved_info *info)
{
	int32_t rank, nr_ranks;
	struct tm parts = {};
	const char *date;

	if (decode_kind(json, info) ||
	    gpmu_json_unpack(json, "the header", "{ss, ss, ss, ss}", "started", &date, "host",
			     &info->host, "title", &info->title, "target", &info->target) ||
	    gpmu_json_get_id(json, "rank", INT32_MAX, &rank) ||
	    gpmu_json_get_id(json, "ranks", INT32_MAX, &nr_ranks) ||
	    gpmu_json_get_u64(json, "interval_ns", &info->interval_ns) ||
	    gpmu_json_get_u64(json, "repeat", &info->repeat) ||
	    decode_texts(json, "command", &info->command) ||
	    decode_texts(json, "view", &info->view))
		return gpmu_failure();
	if (!strptime(date, TIME_FORMAT, &parts))
		return gpmu_fail_format("\"started\" is not a time like 2030-01-31T23:59:59Z");
	info->started = timegm(&parts);
	info->rank = rank;
	info->nr_ranks = nr_ranks;
	return decode_events(json, info);
}

void gpmu_header_free(struct gpmu_saved_info *info)
{
	gpmu_events_free((struct gpmu_events *)info->events);
	free((void *)info->command);
	free((void *)info->view);
}

static int add_metric(json_t *json, struct gpmu_metrics *metrics)
{
	const size_t count = metrics->count;
	const char *name, *formula;
	json_t *events;
	int built_in, index;
	char *text;

	if (gpmu_json_unpack(json, "a metric", "{ss, ss, sb}", "name", &name, "formula", &formula,
			     "built_in", &built_in) ||
	    gpmu_json_get_array(json, "events", false, &events))
		return gpmu_failure();
	/* A built-in metric of another release still has its formula. */
	if ((built_in && gpmu_metric_table_find(name) ?
		     asprintf(&text, "%s", name) :
		     asprintf(&text, "%s=%s", name, formula)) < 0)
		return gpmu_fail_memory();
	index = gpmu_metrics_add(metrics, text,
				 GPMU_EVENTS_SKIP_REFUSED | GPMU_EVENTS_SKIP_UNKNOWN);
	free(text);
	for (size_t i = 0; metrics->count > count && i < json_array_size(events); i++)
		gpmu_metric_rebind(metrics, metrics->list[count], i,
				   (size_t)json_integer_value(json_array_get(events, i)));
	return index < 0 ? index : 0;
}

int gpmu_header_add_metrics(const json_t *json, struct gpmu_metrics *metrics)
{
	json_t *array;
	int err = gpmu_json_get_array(json, "metrics", true, &array);

	for (size_t i = 0; !err && i < json_array_size(array); i++)
		err = add_metric(json_array_get(array, i), metrics);
	return err;
}
