// SPDX-License-Identifier: LGPL-2.1-or-later
/* Lists of events. */
#include <stdlib.h>
#include <string.h>

#include "event/events.h"

#define ALL_FLAGS                                                                   \
	(GPMU_EVENTS_SKIP_REFUSED | GPMU_EVENTS_ALL_USER | GPMU_EVENTS_ALL_KERNEL | \
	 GPMU_EVENTS_NO_MERGE)

struct gpmu_events *gpmu_events_new(struct gpmu_machine *machine)
{
	struct gpmu_events *events;

	machine = gpmu_machine_or_shared(machine);
	if (!machine)
		return NULL;
	events = calloc(1, sizeof(*events));
	if (!events) {
		gpmu_fail_memory();
		return NULL;
	}
	events->machine = machine;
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
	if (!events)
		return;
	gpmu_events_truncate(events, 0);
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
	struct gpmu_item **items, *item;
	struct gpmu_event *event;
	bool copied;

	if (events->count == GPMU_MAX_LIST)
		return gpmu_fail(GPMU_ERROR_LIMIT, E2BIG,
				 "a list holds at most %d events; split the run", GPMU_MAX_LIST);
	items = reallocarray(events->items, events->count + 1, sizeof(struct gpmu_item *));
	if (!items)
		return gpmu_fail_memory();
	events->items = items;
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
	items[events->count++] = item;
	return 0;
}

struct gpmu_events *gpmu_events_copy(const struct gpmu_events *events)
{
	struct gpmu_events *copy = gpmu_events_new(events->machine);

	for (size_t i = 0; copy && i < events->count; i++) {
		if (append(copy, events->items[i])) {
			gpmu_events_free(copy);
			return NULL;
		}
	}
	return copy;
}

static bool may_count_kernel(struct gpmu_events *events, const struct gpmu_item *item)
{
	enum gpmu_source source = item->event.source;

	if (events->machine->described || source == GPMU_SOURCE_PMU ||
	    (source == GPMU_SOURCE_CLOCK && item->clock != GPMU_CLOCK_CPU))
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
static void label_item(const struct addition *addition, const struct gpmu_syntax *syntax,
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
	if (!modes && !may_count_kernel(addition->events, item)) {
		modes = GPMU_EVENT_USER;
		suffix = strpbrk(text, ":/") ? "u" : ":u";
	}
	snprintf(name, size, "%s%s", text, suffix);
	item->event.name = name;
	item->event.flags = syntax->flags | (modes ? modes : GPMU_EVENT_MODES);
}

static bool is_refusal(const struct gpmu_item *item)
{
	enum gpmu_error kind = gpmu_error_kind();

	return kind == GPMU_ERROR_TIER || kind == GPMU_ERROR_UNSUPPORTED ||
	       kind == GPMU_ERROR_NO_PMU ||
	       (kind == GPMU_ERROR_PERMISSION && item->event.source != GPMU_SOURCE_CORE);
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
	int err = gpmu_resolve(addition->events, syntax, &item);

	if (err && (addition->flags & GPMU_EVENTS_SKIP_REFUSED) && is_refusal(&item)) {
		gpmu_error_save(&refusal);
		item.event.refusal = refusal.message;
		item.nr_parts = 0;
		err = 0;
	}
	if (!err) {
		label_item(addition, syntax, &item, name, sizeof(name));
		if ((addition->flags & GPMU_EVENTS_NO_MERGE) && item.nr_parts > 1)
			err = append_each_part(addition->events, &item);
		else
			err = append(addition->events, &item);
	}
	free(item.parts);
	return err;
}

int gpmu_events_add(struct gpmu_events *events, const char *text, uint32_t flags)
{
	struct addition addition = { events, flags };
	size_t first = events->count;
	int err;

	if (flags & ~ALL_FLAGS)
		return gpmu_fail_flags(flags);
	err = gpmu_parse_events(text, add_one, &addition);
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

	if (index >= events->count)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "the list has no event %zu", index);
	event = &events->items[index]->event;
	if (check_threshold(event, trigger, threshold, window_ns, clear_below))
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
