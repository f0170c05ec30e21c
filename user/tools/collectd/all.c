// SPDX-License-Identifier: GPL-2.0-or-later
#include "all.h"

#define KEEP_ALL (GPMU_EVENTS_SKIP_REFUSED | GPMU_EVENTS_SKIP_UNKNOWN)

/* The names need no module. Each monitor loads the lists again, and says what is wrong with them. */
static bool open_machine(struct settings *settings)
{
	if (settings->machine)
		return true;
	settings->machine = gpmu_machine_open(GPMU_BACKEND_AUTO);
	for (size_t i = 0; settings->machine && i < settings->nr_event_lists; i++)
		gpmu_machine_load_events(settings->machine, settings->event_lists[i]);
	return settings->machine;
}

static bool is_wanted(const struct settings *settings, const struct gpmu_catalog_entry *entry)
{
	return settings->nr_event_lists ? entry->flags & GPMU_CATALOG_LOADED :
					  entry->kind == GPMU_CATALOG_TABLE;
}

static bool is_among(const struct gpmu_events *events, const char *name)
{
	const struct gpmu_event *event;

	for (size_t i = 0; (event = gpmu_events_get(events, i)); i++)
		if (!strcmp(event->name, name))
			return true;
	return false;
}

/* Whether the event may take one of a set's places, at whatever tier the module comes to find. */
static bool takes_a_place(struct gpmu_events *scratch, const struct gpmu_catalog_entry *entry)
{
	int index;
	bool core;

	if (entry->tier != GPMU_TIER_OFF)
		return true;
	index = gpmu_events_add(scratch, entry->name, KEEP_ALL);
	if (index < 0)
		return false;
	core = gpmu_events_get(scratch, index)->source == GPMU_SOURCE_CORE &&
	       !gpmu_events_get(scratch, index)->refusal;
	gpmu_events_truncate(scratch, index);
	return core;
}

static bool add_batch(struct section *section)
{
	struct subjects *batches =
		reallocarray(section->batches, section->nr_batches + 1, sizeof(*batches));

	if (!batches)
		return false;
	section->batches = batches;
	memset(&batches[section->nr_batches++], 0, sizeof(*batches));
	return true;
}

static bool fill_batches(const struct settings *settings, struct section *section,
			 struct gpmu_events *named)
{
	const struct gpmu_catalog_entry *entry;
	size_t nr_places = 0;

	for (size_t i = 0; (entry = gpmu_catalog_get(settings->machine, i)); i++) {
		struct subjects *batch;

		if (!is_wanted(settings, entry) || is_among(named, entry->name))
			continue;
		nr_places += takes_a_place(named, entry);
		if ((!section->nr_batches || nr_places > section->nr_batches * GPMU_MAX_EVENTS) &&
		    !add_batch(section))
			return false;
		batch = &section->batches[section->nr_batches - 1];
		subjects_take(batch, 'e', entry->name);
		if (*batch->problem)
			return false;
	}
	return true;
}

bool all_expand(struct settings *settings, struct section *section)
{
	struct gpmu_events *named = open_machine(settings) ? gpmu_events_new(settings->machine) :
							     NULL;
	bool ok;

	if (!named)
		return false;
	for (size_t i = 0; i < section->subjects.nr; i++)
		if (!section->subjects.items[i].is_metric)
			gpmu_events_add(named, section->subjects.items[i].text, KEEP_ALL);
	ok = fill_batches(settings, section, named);
	gpmu_events_free(named);
	return ok;
}
