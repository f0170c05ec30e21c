// SPDX-License-Identifier: LGPL-2.1-or-later
/* From an event as it was written to what has to be counted. */
#include <string.h>

#include "event/events.h"

/* The core PMU's terms are built in, because they have to work without the kernel's driver. */
static const struct field {
	enum gpmu_table_arch arch;
	const char *key;
	uint8_t shift, bits;
} fields[] = {
	{ GPMU_TABLE_X86, "event", 0, 8 },    { GPMU_TABLE_X86, "umask", 8, 8 },
	{ GPMU_TABLE_X86, "edge", 18, 1 },    { GPMU_TABLE_X86, "inv", 23, 1 },
	{ GPMU_TABLE_X86, "cmask", 24, 8 },   { GPMU_TABLE_X86, "config", 0, 32 },
	{ GPMU_TABLE_ARM64, "event", 0, 16 }, { GPMU_TABLE_ARM64, "config", 0, 16 },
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

/* A field replaces that part of a named event, whichever of the two is written first. */
struct encoding {
	uint64_t config;
	uint64_t given; /* the bits of the fields so far */
};

static int apply_core_term(struct gpmu_machine *machine, const struct gpmu_term *term,
			   struct encoding *encoding)
{
	const struct gpmu_name *name;
	uint64_t value;

	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		uint64_t max = (1ULL << field->bits) - 1;

		if (field->arch != machine->arch || !gpmu_same_name(field->key, term->key))
			continue;
		if (gpmu_term_number(term, &value))
			return gpmu_failure();
		if (value > max)
			return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
					 "%s=%s is too large; the most is %#llx", term->key,
					 term->value, (unsigned long long)max);
		encoding->config &= ~(max << field->shift);
		encoding->config |= value << field->shift;
		encoding->given |= max << field->shift;
		return 0;
	}
	if (term->value && gpmu_list_has("offcore_rsp,ldlat,frontend", term->key))
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "the term %s needs a filter register, which guests do not have",
				 term->key);
	if (term->value)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "there is no term '%s' here; use %s",
				 term->key,
				 machine->arch == GPMU_TABLE_X86 ?
					 "event, umask, cmask, inv, edge, config or name" :
					 "event, config or name");

	name = gpmu_catalog_lookup(machine, term->key);
	if (name && name->entry.tier != GPMU_TIER_OFF)
		value = name->entry.config;
	else if (name)
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "%s is not an event that this processor's own PMU counts",
				 term->key);
	else if (!gpmu_parse_raw(term->key, &value))
		return gpmu_fail_unknown(machine, term->key);
	encoding->config |= value & ~encoding->given;
	return 0;
}

static int resolve_sysfs(struct gpmu_events *events, const char *pmu, const struct gpmu_term *terms,
			 size_t nr_terms, struct gpmu_item *item)
{
	item->event.source = GPMU_SOURCE_PMU;
	if (gpmu_pmu_resolve(pmu, terms, nr_terms, item))
		return gpmu_failure();
	/* These PMUs cannot leave the kernel out. */
	return gpmu_events_perf_access(events) == GPMU_ACCESS_KERNEL ? 0 :
								       gpmu_fail_perf(EACCES, pmu);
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
			  struct gpmu_item *item)
{
	struct gpmu_term terms[GPMU_MAX_TERMS];
	char text[GPMU_MAX_TEXT];
	int nr_terms;

	if (!name->pmu)
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "%s needs %s, which guests do not have", name->entry.name,
				 name->terms);
	snprintf(text, sizeof(text), "%s", name->terms);
	nr_terms = gpmu_parse_terms(text, terms);
	return nr_terms < 0 ? nr_terms : resolve_sysfs(events, name->pmu, terms, nr_terms, item);
}

/* @text is "subsystem:name". A tracepoint fires only in the kernel. */
static int resolve_tracepoint(struct gpmu_events *events, const char *text, struct gpmu_item *item)
{
	static const char *const roots[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	struct gpmu_part part = { .type = PERF_TYPE_TRACEPOINT };
	const char *colon = strchr(text, ':');
	char id[32] = "";

	item->event.source = GPMU_SOURCE_SOFTWARE;
	if (gpmu_events_perf_access(events) != GPMU_ACCESS_KERNEL)
		return gpmu_fail_perf(EACCES, "a tracepoint");
	for (size_t i = 0; !*id && !events->machine->described && i < ARRAY_SIZE(roots); i++)
		gpmu_read_text(id, sizeof(id), "%s/events/%.*s/%s/id", roots[i],
			       (int)(colon - text), text, colon + 1);
	if (!gpmu_parse_number(id, &part.config[0]))
		return gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"cannot find the tracepoint %s; mount tracefs on %s, as root, and look under events/",
			text, roots[0]);
	item->event.config = part.config[0];
	return gpmu_item_add_part(item, &part);
}

static int resolve_name(struct gpmu_events *events, const char *text, struct gpmu_item *item)
{
	const struct gpmu_name *name = gpmu_catalog_lookup(events->machine, text);
	uint64_t config;

	if (!name && strchr(text, ':'))
		return resolve_tracepoint(events, text, item);
	if (!name)
		return gpmu_parse_raw(text, &config) ?
			       resolve_encoding(events, text, config, item) :
			       gpmu_fail_unknown(events->machine, text);
	if (name->terms)
		return resolve_loaded(events, name, item);
	return name->source == GPMU_SOURCE_CORE ? resolve_core(events, name, item) :
						  resolve_software(events, name, item);
}

static int resolve_terms(struct gpmu_events *events, const struct gpmu_syntax *syntax,
			 struct gpmu_item *item)
{
	struct gpmu_term terms[GPMU_MAX_TERMS];
	char pmu[GPMU_MAX_TEXT];
	struct encoding encoding = {};
	size_t nr_terms = 0;

	gpmu_lower_case(pmu, sizeof(pmu), syntax->name);
	/* name= is handled in name_item(), and period= only matters to sampling. */
	for (size_t i = 0; i < syntax->nr_terms; i++)
		if (!gpmu_same_name(syntax->terms[i].key, "name") &&
		    !gpmu_same_name(syntax->terms[i].key, "period"))
			terms[nr_terms++] = syntax->terms[i];
	/* As in "cycles/name=c/". */
	if (!nr_terms && gpmu_catalog_lookup(events->machine, syntax->name))
		return resolve_name(events, syntax->name, item);
	if (!nr_terms)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "%s names no event; write one like %s/event=0x24/", syntax->text,
				 pmu);
	if (!gpmu_is_core_pmu(pmu))
		return resolve_sysfs(events, pmu, terms, nr_terms, item);

	if (!events->machine->platform) {
		const struct gpmu_facts *facts = gpmu_events_facts(events);

		item->unlisted = true;
		return facts->problem.kind ? gpmu_error_restore(&facts->problem) :
					     gpmu_pmu_resolve(pmu, terms, nr_terms, item);
	}
	for (size_t i = 0; i < nr_terms; i++)
		if (apply_core_term(events->machine, &terms[i], &encoding))
			return gpmu_failure();
	return resolve_encoding(events, syntax->text, encoding.config, item);
}

int gpmu_resolve(struct gpmu_events *events, const struct gpmu_syntax *syntax,
		 struct gpmu_item *item)
{
	return syntax->has_terms ? resolve_terms(events, syntax, item) :
				   resolve_name(events, syntax->name, item);
}
