// SPDX-License-Identifier: LGPL-2.1-or-later
/* Lists of events. */
#include <stdlib.h>
#include <string.h>

#include "event/events.h"

#define ALL_FLAGS                                                                   \
	(GPMU_EVENTS_SKIP_REFUSED | GPMU_EVENTS_ALL_USER | GPMU_EVENTS_ALL_KERNEL | \
	 GPMU_EVENTS_NO_MERGE | GPMU_EVENTS_SKIP_UNKNOWN)

struct gpmu_events *gpmu_events_new(struct gpmu_machine *machine)
{
	struct gpmu_events *events;

	machine = gpmu_machine_or_shared(machine);
	if (!machine)
		return NULL;
	events = gpmu_alloc(1, sizeof(*events));
	if (!events)
		return NULL;
	events->references = 1;
	events->machine = machine;
	gpmu_hold(&machine->references);
	return events;
}

static void item_free(struct gpmu_item *item)
{
	free((char *)item->event.name);
	free((char *)item->event.refusal);
	free((char *)item->event.label);
	free(item->parts);
	free(item);
}

void gpmu_events_truncate(struct gpmu_events *events, size_t count)
{
	while (events->count > count)
		item_free(events->items[--events->count]);
}

void gpmu_events_free(struct gpmu_events *events)
{
	if (!events || !gpmu_release(&events->references))
		return;
	gpmu_events_truncate(events, 0);
	gpmu_machine_close(events->machine);
	free(events->items);
	free(events);
}

int gpmu_item_add_part(struct gpmu_item *item, const struct gpmu_part *part)
{
	struct gpmu_part *parts = reallocarray(item->parts, item->nr_parts + 1, sizeof(*parts));

	if (!parts)
		return gpmu_fail_memory();
	item->parts = parts;
	parts[item->nr_parts++] = *part;
	return 0;
}

static bool copy_string(const char **string)
{
	if (!*string)
		return true;
	*string = strdup(*string);
	return *string;
}

/* Appends a deep copy. */
static int append(struct gpmu_events *events, const struct gpmu_item *model)
{
	struct gpmu_item *item;
	struct gpmu_event *event;
	bool copied;

	if (events->count == GPMU_MAX_LIST)
		return gpmu_fail(GPMU_ERROR_LIMIT, E2BIG,
				 "a list holds at most %d events; split the run", GPMU_MAX_LIST);
	if (gpmu_grow(&events->items, &events->capacity, events->count, sizeof(struct gpmu_item *)))
		return gpmu_failure();
	item = malloc(sizeof(*item));
	if (!item)
		return gpmu_fail_memory();

	*item = *model;
	item->parts = NULL;
	item->nr_parts = 0;
	event = &item->event;
	copied = copy_string(&event->name);
	copied &= copy_string(&event->refusal);
	copied &= copy_string(&event->label);
	for (size_t i = 0; copied && i < model->nr_parts; i++)
		copied = !gpmu_item_add_part(item, &model->parts[i]);
	if (!copied) {
		item_free(item);
		return gpmu_fail_memory();
	}
	event->unit = item->unit;
	if (event->source == GPMU_SOURCE_PMU && item->parts) {
		event->pmu = item->parts[0].pmu;
		event->pmu_type = item->parts[0].type;
	}
	events->items[events->count++] = item;
	return 0;
}

static int check_range(const struct gpmu_events *events, size_t first, size_t nr)
{
	if (first <= events->count && nr <= events->count - first)
		return 0;
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "the list has no event %zu",
			 first > events->count ? first : events->count);
}

int gpmu_events_append(struct gpmu_events *events, const struct gpmu_events *from, size_t first,
		       size_t nr)
{
	const size_t start = events->count;

	if (events->machine != from->machine)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "the lists are for different machines");
	if (check_range(from, first, nr))
		return gpmu_failure();
	for (size_t i = 0; i < nr; i++) {
		if (append(events, from->items[first + i])) {
			gpmu_events_truncate(events, start);
			return gpmu_failure();
		}
	}
	if (nr)
		events->items[start]->event.flags &= ~GPMU_EVENT_MEMBER;
	return (int)start;
}

struct gpmu_events *gpmu_events_copy(const struct gpmu_events *events)
{
	struct gpmu_events *copy = gpmu_events_new(events->machine);

	if (copy && gpmu_events_append(copy, events, 0, events->count) < 0) {
		gpmu_events_free(copy);
		return NULL;
	}
	return copy;
}

int gpmu_events_restore(struct gpmu_events *events, const struct gpmu_event *event)
{
	struct gpmu_part part = { .type = event->pmu_type };
	struct gpmu_item item = { .event = *event, .parts = &part, .nr_parts = !!event->pmu };

	if (!events->machine->described)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "a saved event needs a machine that cannot count");
	snprintf(part.pmu, sizeof(part.pmu), "%s", event->pmu ?: "");
	snprintf(item.unit, sizeof(item.unit), "%s", event->unit);
	item.event.pmu = item.event.generic = NULL;
	for (size_t i = 0; event->generic && i < gpmu_table_nr_generics; i++)
		if (!strcmp(event->generic, gpmu_table_generics[i].name))
			item.event.generic = gpmu_table_generics[i].name;
	return append(events, &item) ?: (int)events->count - 1;
}

int gpmu_events_group(struct gpmu_events *events, size_t first, size_t nr, uint32_t flags)
{
	if (flags & ~GPMU_EVENT_WEAK)
		return gpmu_fail_flags(flags);
	if (check_range(events, first, nr))
		return gpmu_failure();
	for (size_t i = first; i < first + nr; i++) {
		struct gpmu_event *event = &events->items[i]->event;

		event->flags &= ~(GPMU_EVENT_MEMBER | GPMU_EVENT_WEAK);
		event->flags |= flags | (i > first ? GPMU_EVENT_MEMBER : 0);
	}
	if (nr && first + nr < events->count)
		events->items[first + nr]->event.flags &= ~GPMU_EVENT_MEMBER;
	return 0;
}

int gpmu_events_remove(struct gpmu_events *events, size_t index)
{
	struct gpmu_item **place;

	if (check_range(events, index, 1))
		return gpmu_failure();
	place = &events->items[index];
	if (--events->count > index && !(place[0]->event.flags & GPMU_EVENT_MEMBER))
		place[1]->event.flags &= ~GPMU_EVENT_MEMBER;
	item_free(*place);
	memmove(place, place + 1, (events->count - index) * sizeof(struct gpmu_item *));
	return 0;
}

int gpmu_events_refuse(struct gpmu_events *events, size_t index)
{
	const char *reason = gpmu_error_message();
	struct gpmu_event *event;

	if (check_range(events, index, 1))
		return gpmu_failure();
	if (!copy_string(&reason))
		return gpmu_fail_memory();
	event = &events->items[index]->event;
	free((char *)event->refusal);
	event->refusal = reason;
	event->refusal_kind = gpmu_error_kind();
	return 0;
}

static bool may_count_kernel(struct gpmu_events *events, const struct gpmu_item *item)
{
	enum gpmu_source source = item->event.source;

	if (events->machine->described || source == GPMU_SOURCE_PMU ||
	    (source == GPMU_SOURCE_CLOCK && item->event.kind != GPMU_EVENT_KIND_CPU_TIME))
		return true;
	if (source == GPMU_SOURCE_CORE && gpmu_events_facts(events)->module)
		return gpmu_privileged();
	if (source == GPMU_SOURCE_CLOCK && gpmu_privileged())
		return true;
	return gpmu_events_perf_access(events) == GPMU_ACCESS_KERNEL;
}

struct addition {
	struct gpmu_events *events;
	uint32_t flags;
};

/* Gives the item its flags, and its name in @name. */
static void name_item(const struct addition *addition, const struct gpmu_syntax *syntax,
		      struct gpmu_item *item, char *name, size_t size)
{
	const char *text = syntax->text, *suffix = "";
	uint32_t modes = syntax->flags & GPMU_EVENT_MODES;

	for (size_t i = 0; i < syntax->nr_terms; i++)
		if (syntax->terms[i].value && gpmu_same_name(syntax->terms[i].key, "name"))
			text = syntax->terms[i].value;
	if (!modes && item->event.source != GPMU_SOURCE_PMU)
		modes = (addition->flags & GPMU_EVENTS_ALL_USER ? GPMU_EVENT_USER : 0) |
			(addition->flags & GPMU_EVENTS_ALL_KERNEL ? GPMU_EVENT_KERNEL : 0);
	if (!modes && !syntax->malformed && !may_count_kernel(addition->events, item)) {
		modes = GPMU_EVENT_USER;
		suffix = text == syntax->text && syntax->ends_in_modifiers ? "u" : ":u";
	}
	snprintf(name, size, "%s%s", text, suffix);
	item->event.name = name;
	item->event.flags = syntax->flags | (modes ? modes : GPMU_EVENT_MODES);
}

/* Whether @flags excuse the thread's last error. */
static bool is_excused(const struct gpmu_item *item, uint32_t flags)
{
	const enum gpmu_error kind = gpmu_error_kind();

	if (kind == GPMU_ERROR_UNKNOWN || kind == GPMU_ERROR_INVALID)
		return flags & GPMU_EVENTS_SKIP_UNKNOWN;
	return (flags & GPMU_EVENTS_SKIP_REFUSED) &&
	       (kind == GPMU_ERROR_TIER || kind == GPMU_ERROR_UNSUPPORTED ||
		kind == GPMU_ERROR_NO_PMU ||
		(kind == GPMU_ERROR_PERMISSION && item->event.source != GPMU_SOURCE_CORE));
}

static int append_each_part(struct gpmu_events *events, const struct gpmu_item *item)
{
	struct gpmu_item single = *item;
	int err = 0;

	single.nr_parts = 1;
	for (size_t i = 0; !err && i < item->nr_parts; i++) {
		single.parts = &item->parts[i];
		err = append(events, &single);
	}
	return err;
}

static int add_one(void *context, const struct gpmu_syntax *syntax)
{
	const struct addition *addition = context;
	struct gpmu_item item = { .event.scale = 1 };
	char name[GPMU_MAX_TEXT + sizeof(":u")];
	struct gpmu_saved_error refusal;
	int err = syntax->malformed ? gpmu_failure() :
				      gpmu_resolve(addition->events, syntax, &item);

	if (err && is_excused(&item, addition->flags)) {
		if (!*syntax->text)
			return 0;
		gpmu_error_save(&refusal);
		item.event.refusal_kind = refusal.kind;
		item.event.refusal = refusal.message;
		item.nr_parts = 0;
		err = 0;
	}
	if (!err) {
		name_item(addition, syntax, &item, name, sizeof(name));
		if ((addition->flags & GPMU_EVENTS_NO_MERGE) && item.nr_parts > 1)
			err = append_each_part(addition->events, &item);
		else
			err = append(addition->events, &item);
	}
	free(item.parts);
	return err;
}

static int add_each(void *context, const struct gpmu_syntax *syntax)
{
	const struct addition *addition = context;

	return gpmu_tracepoints_expand(addition->events->machine, syntax, add_one, context);
}

int gpmu_events_add(struct gpmu_events *events, const char *text, uint32_t flags)
{
	struct addition addition = { events, flags };
	size_t first = events->count;
	int err;

	if (flags & ~ALL_FLAGS)
		return gpmu_fail_flags(flags);
	err = gpmu_parse_events(text, add_each, &addition);
	if (err)
		gpmu_events_truncate(events, first);
	return err ? err : (int)first;
}

int gpmu_events_check(struct gpmu_machine *machine, const char *text)
{
	struct gpmu_events *events = gpmu_events_new(machine);
	int err = events ? gpmu_events_add(events, text, 0) : gpmu_failure();

	gpmu_events_free(events);
	return err;
}

static int check_threshold(const struct gpmu_event *event, enum gpmu_trigger trigger,
			   uint64_t threshold, uint64_t window_ns, uint64_t clear_below)
{
	const char *problem = NULL;

	if (event->source != GPMU_SOURCE_CORE)
		return gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"%s cannot have a threshold; only the processor's own counters interrupt",
			event->name);
	if (trigger < GPMU_TRIGGER_EVERY || trigger > GPMU_TRIGGER_ABOVE)
		problem = "has no known trigger";
	else if (!threshold || threshold > GPMU_MAX_THRESHOLD)
		problem = "must be between 1 and 2^62";
	else if (trigger != GPMU_TRIGGER_ABOVE && (window_ns || clear_below))
		problem = "takes neither a period nor a level to clear at";
	else if (trigger == GPMU_TRIGGER_ABOVE &&
		 (window_ns < GPMU_MIN_WINDOW_NS || window_ns > GPMU_MAX_WINDOW_NS))
		problem = "needs a period between 10 ms and a day";
	else if (clear_below > threshold)
		problem = "must not be below the level that clears it";
	if (problem)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "the threshold of %s %s", event->name,
				 problem);
	return 0;
}

int gpmu_events_set_threshold(struct gpmu_events *events, size_t index, enum gpmu_trigger trigger,
			      uint64_t threshold, uint64_t window_ns, uint64_t clear_below,
			      const char *label)
{
	struct gpmu_event *event;

	if (check_range(events, index, 1))
		return gpmu_failure();
	event = &events->items[index]->event;
	if ((trigger || threshold || window_ns || clear_below) &&
	    check_threshold(event, trigger, threshold, window_ns, clear_below))
		return gpmu_failure();
	if (label && strlen(label) >= GPMU_NAME_SIZE)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "the name '%.200s' is longer than %d bytes", label,
				 GPMU_NAME_SIZE - 1);
	if (!copy_string(&label))
		return gpmu_fail_memory();
	free((char *)event->label);
	event->label = label;
	event->trigger = trigger;
	event->threshold = threshold;
	event->window_ns = window_ns;
	event->clear_below = clear_below;
	return 0;
}

bool gpmu_event_always_advances(const struct gpmu_machine *machine, const struct gpmu_event *event)
{
	const bool x86_branches = machine->arch == GPMU_TABLE_X86 && event->config == 0x00c4;

	return machine->platform && event->source == GPMU_SOURCE_CORE && !event->refusal &&
	       (event->flags & GPMU_EVENT_USER) &&
	       (event->config == gpmu_basic_config(machine->arch, GPMU_FIXED_INSTRUCTIONS) ||
		event->config == gpmu_basic_config(machine->arch, GPMU_FIXED_CYCLES) ||
		x86_branches);
}

struct gpmu_ioc_event gpmu_event_to_ioc(const struct gpmu_event *event)
{
	struct gpmu_ioc_event out = {
		.config = event->config,
		.flags = event->flags,
		.trigger = event->trigger,
		.threshold = event->threshold,
		.window_ns = event->window_ns,
		.clear_below = event->clear_below,
	};

	if (event->trigger)
		strncpy(out.name, event->label ?: event->name, sizeof(out.name) - 1);
	return out;
}

size_t gpmu_events_count(const struct gpmu_events *events)
{
	return events->count;
}

const struct gpmu_event *gpmu_events_get(const struct gpmu_events *events, size_t index)
{
	return index < events->count ? &events->items[index]->event : NULL;
}

struct gpmu_machine *gpmu_events_machine(const struct gpmu_events *events)
{
	return events->machine;
}
