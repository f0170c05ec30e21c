// SPDX-License-Identifier: LGPL-2.1-or-later
/* From an event as it was written to what has to be counted. */
#include <string.h>

#include "event/events.h"

/* An event's name, and the terms that change what it counts. */
struct request {
	const char *text; /* all of it, for messages */
	const char *name;
	struct gpmu_term terms[GPMU_MAX_TERMS];
	size_t nr_terms;
};

/* Synonyms are neighbours in the table, with the usual one first. */
static const char *usual_name(const struct gpmu_table_generic *generic)
{
	while (generic > gpmu_table_generics && generic[-1].perf_type == generic->perf_type &&
	       generic[-1].perf_config == generic->perf_config)
		generic--;
	return generic->name;
}

static int resolve_core(struct gpmu_events *events, const struct gpmu_name *name,
			struct gpmu_item *item)
{
	const struct gpmu_part part = { .type = PERF_TYPE_RAW, .config = { name->entry.config } };

	item->event.generic = name->generic ? usual_name(name->generic) : NULL;
	item->event.config = name->entry.config;
	item->event.counters = name->entry.counters;
	item->event.tier = name->entry.tier;
	return gpmu_item_add_part(item, &part) ?: gpmu_allow(events, name, item);
}

static int resolve_encoding(struct gpmu_events *events, const char *text, uint64_t config,
			    struct gpmu_item *item)
{
	struct gpmu_name name = { .entry = { .name = text, .config = config } };

	gpmu_catalog_classify(events->machine, &name.entry);
	return resolve_core(events, &name, item);
}

static int resolve_core_terms(struct gpmu_events *events, const char *text, const char *pmu,
			      const struct gpmu_term *terms, size_t nr_terms,
			      struct gpmu_item *item)
{
	const struct gpmu_facts *facts;
	uint64_t config;

	if (events->machine->platform)
		return gpmu_encode(events->machine, terms, nr_terms, &config) ?:
			       resolve_encoding(events, text, config, item);
	facts = gpmu_events_facts(events);
	item->unlisted = true;
	return facts->problem.kind ? gpmu_error_restore(&facts->problem) :
				     gpmu_pmu_resolve(pmu, terms, nr_terms, item);
}

/* A core event that is given by its name or its code, and changed by terms. */
static int resolve_changed(struct gpmu_events *events, const struct request *request,
			   uint64_t config, struct gpmu_item *item)
{
	struct gpmu_term terms[1 + GPMU_MAX_TERMS];
	char raw[sizeof("r0123456789abcdef")];

	/* A PMU that only the kernel knows does not know our names. */
	snprintf(raw, sizeof(raw), "r%llx", (unsigned long long)config);
	terms[0].key = events->machine->platform || !config ? request->name : raw;
	terms[0].value = NULL;
	memcpy(&terms[1], request->terms, request->nr_terms * sizeof(*terms));
	return resolve_core_terms(events, request->text, "cpu", terms, 1 + request->nr_terms, item);
}

static int resolve_sysfs(struct gpmu_events *events, const char *pmu, const struct gpmu_term *terms,
			 size_t nr_terms, struct gpmu_item *item)
{
	item->event.source = GPMU_SOURCE_PMU;
	if (gpmu_pmu_resolve(pmu, terms, nr_terms, item))
		return gpmu_failure();
	/* These PMUs cannot leave the kernel out. */
	if (gpmu_events_perf_access(events) != GPMU_ACCESS_KERNEL)
		return gpmu_fail_perf(EACCES, pmu ?: terms->key);
	return 0;
}

static int resolve_software(struct gpmu_events *events, const struct gpmu_name *name,
			    struct gpmu_item *item)
{
	const struct gpmu_part part = { .type = PERF_TYPE_SOFTWARE,
					.config = { name->entry.config } };

	item->event.source = name->source;
	item->event.config = name->entry.config;
	item->event.kind = name->kind;
	if (name->source == GPMU_SOURCE_CLOCK && name->kind != GPMU_EVENT_KIND_CPU_TIME) {
		strcpy(item->unit, "ns");
		return 0;
	}
	if (name->source == GPMU_SOURCE_CLOCK) {
		strcpy(item->unit, "msec");
		item->event.scale = 1e-6;
	} else if (gpmu_events_perf_access(events) == GPMU_ACCESS_NONE) {
		return gpmu_fail_perf(EACCES, name->entry.name);
	}
	return gpmu_item_add_part(item, &part);
}

/* An event from a file that is not the core's, or that needs a register besides its counter. */
static int resolve_loaded(struct gpmu_events *events, const struct gpmu_name *name,
			  const struct request *request, struct gpmu_item *item)
{
	struct gpmu_term terms[2 * GPMU_MAX_TERMS];
	char text[GPMU_MAX_TEXT];
	int nr_terms;

	if (!name->pmu)
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP, "%s needs %s",
				 name->entry.name, name->terms);
	if (strstr(request->name, "::"))
		return gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"%s names one uncore PMU in libpfm's way; write %s, and count each PMU apart",
			request->name, name->entry.name);
	snprintf(text, sizeof(text), "%s", name->terms);
	nr_terms = gpmu_parse_terms(text, terms);
	if (nr_terms < 0)
		return nr_terms;
	memcpy(&terms[nr_terms], request->terms, request->nr_terms * sizeof(*terms));
	return resolve_sysfs(events, name->pmu, terms, nr_terms + request->nr_terms, item);
}

/* An event that is named in sysfs, without its PMU. */
static int resolve_offered(struct gpmu_events *events, const struct request *request,
			   struct gpmu_item *item)
{
	struct gpmu_term terms[1 + GPMU_MAX_TERMS] = { { .key = request->name } };

	memcpy(&terms[1], request->terms, request->nr_terms * sizeof(*terms));
	return resolve_sysfs(events, NULL, terms, 1 + request->nr_terms, item);
}

static int refuse_terms(const struct request *request)
{
	if (!request->nr_terms)
		return 0;
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "%s has no term '%s'; it takes only name",
			 request->name, request->terms->key);
}

/* A name that is neither in the catalogue nor a raw code. */
static int resolve_stranger(struct gpmu_events *events, const struct request *request,
			    struct gpmu_item *item)
{
	struct gpmu_machine *machine = events->machine;
	const char *text = request->name;
	const size_t length = strcspn(text, ":");
	char first[GPMU_MAX_TEXT];
	uint64_t number;

	snprintf(first, sizeof(first), "%.*s", (int)length, text);
	if (text[length] && gpmu_parse_number(first, &number))
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "%.200s gives a PMU by its number; name it, as in cpu/config=0x3c/",
				 text);
	if (gpmu_is_tracepoint(machine, text))
		return refuse_terms(request) ?: gpmu_tracepoint_resolve(events, text, item);
	if (text[length] && !gpmu_is_event_family(first) &&
	    (gpmu_catalog_lookup(machine, first) || gpmu_parse_raw(first, &number)))
		return gpmu_fail_modifier(request->text);
	if (!machine->described && gpmu_pmu_offers(text))
		return resolve_offered(events, request, item);
	return gpmu_fail_unknown(machine, text);
}

static int resolve_name(struct gpmu_events *events, const struct request *request,
			struct gpmu_item *item)
{
	const struct gpmu_name *name = gpmu_spelling_lookup(events->machine, request->name);
	uint64_t config;

	if (!name && !gpmu_parse_raw(request->name, &config))
		return resolve_stranger(events, request, item);
	if (!name)
		return request->nr_terms || events->machine->platform ?
			       resolve_changed(events, request, config, item) :
			       resolve_encoding(events, request->name, config, item);
	if (name->terms)
		return resolve_loaded(events, name, request, item);
	if (name->source != GPMU_SOURCE_CORE)
		return refuse_terms(request) ?: resolve_software(events, name, item);
	return request->nr_terms ? resolve_changed(events, request, name->entry.config, item) :
				   resolve_core(events, name, item);
}

/* Whether an event of the catalogue, such as "cpu/cycles/", is on the PMU that is written. */
static bool is_on_pmu(const struct gpmu_name *name, const char *pmu)
{
	if (name->source == GPMU_SOURCE_CORE)
		return gpmu_is_core_pmu(pmu);
	return name->source != GPMU_SOURCE_PMU && gpmu_list_has("software,tool", pmu);
}

static int resolve_pmu(struct gpmu_events *events, const char *pmu, const struct request *request,
		       struct gpmu_item *item)
{
	const struct gpmu_term *terms = request->terms;
	const struct gpmu_name *name;

	if (!request->nr_terms)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "%s names no event; write one like %s/event=0x24/", request->text,
				 pmu);
	name = request->nr_terms == 1 && !terms->value ?
		       gpmu_spelling_lookup(events->machine, terms->key) :
		       NULL;
	if (name && is_on_pmu(name, pmu))
		return resolve_name(events,
				    &(struct request){ .text = request->text, .name = terms->key },
				    item);
	return gpmu_is_core_pmu(pmu) ? resolve_core_terms(events, request->text, pmu, terms,
							  request->nr_terms, item) :
				       resolve_sysfs(events, pmu, terms, request->nr_terms, item);
}

/* Whether what comes before the slashes is an event, as in "cycles/name=c/", and not a PMU. */
static bool is_event(struct gpmu_machine *machine, const struct request *request)
{
	uint64_t config;

	return !request->nr_terms || strchr(request->name, ':') ||
	       gpmu_spelling_lookup(machine, request->name) ||
	       gpmu_parse_raw(request->name, &config) || gpmu_is_event_family(request->name) ||
	       (!machine->described && gpmu_pmu_offers(request->name));
}

/* Keeps the terms that are the event's own. name= is handled in name_item(). */
static int take_terms(const struct gpmu_syntax *syntax, struct request *request)
{
	for (size_t i = 0; i < syntax->nr_terms; i++) {
		const struct gpmu_term *term = &syntax->terms[i];
		const bool per_core = gpmu_same_name(term->key, "percore");

		if (per_core && (!term->value || strcmp(term->value, "0") != 0))
			return gpmu_fail(
				GPMU_ERROR_INVALID, EINVAL,
				"the term percore is not supported; sum every event by core, as --per-core does");
		if (gpmu_same_name(term->key, "cpu"))
			return gpmu_fail(
				GPMU_ERROR_INVALID, EINVAL,
				"the term cpu is not supported; choose the CPUs for every event, as -C does");
		if (!per_core && !gpmu_list_has("name,period,metric-id", term->key))
			request->terms[request->nr_terms++] = *term;
	}
	return 0;
}

int gpmu_resolve(struct gpmu_events *events, const struct gpmu_syntax *syntax,
		 struct gpmu_item *item)
{
	struct request request = { .text = syntax->text, .name = syntax->name };
	char pmu[GPMU_MAX_TEXT];

	if (take_terms(syntax, &request))
		return gpmu_failure();
	gpmu_lower_case(pmu, sizeof(pmu), syntax->name);
	if (!strcmp(pmu, "default_core"))
		strcpy(pmu, "cpu");
	if (syntax->has_slashes && (gpmu_is_core_pmu(pmu) || !is_event(events->machine, &request)))
		return resolve_pmu(events, pmu, &request, item);
	return resolve_name(events, &request, item);
}
