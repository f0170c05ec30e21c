// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "plan.h"
#include "tally.h"

static struct gpmu_events *new_events(struct gpmu_machine *machine)
{
	struct gpmu_events *events = gpmu_events_new(machine);

	if (!events)
		die_gpmu();
	return events;
}

static void add(struct gpmu_events *events, const char *text, uint32_t flags)
{
	if (gpmu_events_add(events, text, flags) < 0)
		die_gpmu();
}

static void add_default(struct gpmu_events *events, unsigned int detail, uint32_t flags)
{
	if (gpmu_events_add_default(events, detail, flags) < 0)
		die_gpmu();
}

/* Beside -e or -M, -d brings its own events and not the default ones. */
static void add_detail(struct plan *plan, unsigned int detail, uint32_t flags)
{
	struct gpmu_events *list = new_events(plan->machine);
	size_t nr_default;

	add_default(list, 0, flags);
	nr_default = gpmu_events_count(list);
	gpmu_events_truncate(list, 0);
	add_default(list, detail, flags);
	for (size_t i = nr_default; i < gpmu_events_count(list); i++)
		add(plan->events, gpmu_events_get(list, i)->name, flags);
	gpmu_events_free(list);
}

static void add_metrics(struct plan *plan, const struct config *config)
{
	const struct options *options = &config->options;
	const uint32_t flags = options->event_flags;
	char *list = arguments_join(&options->metrics);

	plan->metrics = gpmu_metrics_new(plan->events);
	if (!plan->metrics)
		die_gpmu();
	if (config->topdown &&
	    gpmu_metrics_add_topdown(plan->metrics, config->topdown_level, flags) < 0)
		die_gpmu();
	/* The metrics of one call share their events. */
	if (list && gpmu_metrics_add(plan->metrics, list, flags) < 0)
		die_gpmu();
	free(list);
	plan->nr_metrics = gpmu_metrics_count(plan->metrics);

	/* With every metric skipped, there is still a command to run and to time. */
	if (!gpmu_events_count(plan->events))
		add(plan->events, "duration_time", 0);
}

static void say_what_is_left_out(const struct plan *plan)
{
	const char *note, *last = "";

	for (size_t i = 0; i < plan->nr_events; i++) {
		note = gpmu_events_get(plan->events, i)->refusal;
		if (note && strcmp(note, last))
			message("%s", last = note);
	}
	for (size_t i = 0; i < plan->nr_metrics; i++) {
		note = gpmu_metrics_get(plan->metrics, i)->refusal;
		if (note && strcmp(note, last))
			message("%s", last = note);
	}
	for (size_t i = 0; plan->metrics && (note = gpmu_metrics_note(plan->metrics, i)); i++)
		message("%s", note);
}

static struct part *new_part(struct plan *plan, struct gpmu_events *events)
{
	plan->parts = xgrow(plan->parts, plan->nr_parts, sizeof(*plan->parts));
	plan->parts[plan->nr_parts].events = events;
	return &plan->parts[plan->nr_parts++];
}

/* For the plan's event number @event, which comes from the -e with number @list. */
static int paired_cgroup(const struct config *config, size_t list, size_t event)
{
	const struct target *target = &config->options.target;

	if (!target->nr_pairs)
		return list < config->lists_before_cgroup ? 0 : -1;
	return event < target->nr_pairs ? target->pairs[event] : -1;
}

/* Puts an event or a group, which begins at index *@next of the plan, in its cgroup's part. */
static void pair_item(struct plan *plan, const struct config *config, size_t list, const char *item,
		      size_t *next)
{
	const int cgroup = paired_cgroup(config, list, *next);
	struct part *part = NULL;
	size_t i;

	for (i = 0; i < plan->nr_parts; i++)
		if (plan->parts[i].cgroup == cgroup)
			part = &plan->parts[i];
	if (!part) {
		part = new_part(plan, new_events(plan->machine));
		part->cgroup = cgroup;
		part->indices = xcalloc(plan->nr_events, sizeof(*part->indices));
	}

	i = gpmu_events_count(part->events);
	add(part->events, item, config->options.event_flags);
	for (; i < gpmu_events_count(part->events); i++) {
		if (paired_cgroup(config, list, *next) != cgroup)
			die("-G: the events of %s are counted together; give them one cgroup",
			    item);
		part->indices[i] = (*next)++;
	}
}

/* Up to the first comma that is not inside a group or a PMU's terms. */
static size_t item_length(const char *list)
{
	bool in_group = false, in_terms = false;
	size_t length;

	for (length = 0; list[length]; length++) {
		if (list[length] == '/')
			in_terms = !in_terms;
		else if (!in_terms && strchr("{}", list[length]))
			in_group = list[length] == '{';
		else if (!in_terms && !in_group && list[length] == ',')
			break;
	}
	return length;
}

static void pair_with_cgroups(struct plan *plan, const struct config *config)
{
	const struct options *options = &config->options;
	size_t next = 0;

	if (options->target.nr_pairs > plan->nr_events)
		die("-G names more cgroups than there are events; try --for-each-cgroup");
	for (size_t i = 0; i < options->events.nr; i++) {
		for (const char *list = options->events.items[i]; *list; list += *list == ',') {
			char *item = xasprintf("%.*s", (int)item_length(list), list);

			if (item[strspn(item, " \t\r\n")])
				pair_item(plan, config, i, item, &next);
			list += strlen(item);
			free(item);
		}
	}
}

/* As in perf, the events that --no-merge keeps apart show their PMUs. For free(). */
static char *name_of(const struct gpmu_event *event, uint32_t flags)
{
	const char *terms = strchr(event->name, '/');

	if (!(flags & GPMU_EVENTS_NO_MERGE) || !event->pmu)
		return xstrdup(event->name);
	return terms ? xasprintf("%s%s", event->pmu, terms) :
		       xasprintf("%s [%s]", event->name, event->pmu);
}

void plan_make(struct plan *plan, const struct config *config)
{
	const struct options *options = &config->options;
	const bool has_metrics = options->metrics.nr || config->topdown;

	*plan = (struct plan){ .machine = options_machine(options) };
	plan->events = options_events(options, plan->machine);
	if (!options->events.nr && !has_metrics)
		add_default(plan->events, config->detail, options->event_flags);
	else if (config->detail)
		add_detail(plan, config->detail, options->event_flags);
	plan->nr_named = gpmu_events_count(plan->events);
	if (has_metrics)
		add_metrics(plan, config);
	plan->nr_events = gpmu_events_count(plan->events);
	plan->zeroes = xcalloc(plan->nr_events, sizeof(*plan->zeroes));
	plan->names = xcalloc(plan->nr_events, sizeof(*plan->names));
	for (size_t i = 0; i < plan->nr_events; i++)
		plan->names[i] = name_of(gpmu_events_get(plan->events, i), options->event_flags);

	if (config->paired)
		pair_with_cgroups(plan, config);
	else
		new_part(plan, plan->events);
	say_what_is_left_out(plan);
}

static bool has_cpumask(const struct gpmu_event *event)
{
	char *path;
	bool found;

	if (!event->pmu)
		return false;
	path = xasprintf("/sys/bus/event_source/devices/%s/cpumask", event->pmu);
	found = !access(path, F_OK);
	free(path);
	return found;
}

bool plan_needs_cpus(const struct plan *plan)
{
	bool any = false;

	for (size_t i = 0; i < plan->nr_events; i++) {
		const struct gpmu_event *event = gpmu_events_get(plan->events, i);

		if (event_is_duration(event))
			continue;
		if (!has_cpumask(event))
			return false;
		any = true;
	}
	return any;
}

void plan_free(struct plan *plan)
{
	for (size_t i = 0; i < plan->nr_parts; i++) {
		if (plan->parts[i].indices)
			gpmu_events_free(plan->parts[i].events);
		free(plan->parts[i].indices);
	}
	free(plan->parts);
	for (size_t i = 0; i < plan->nr_events; i++)
		free(plan->names[i]);
	free(plan->names);
	free(plan->zeroes);
	gpmu_metrics_free(plan->metrics);
	gpmu_events_free(plan->events);
	gpmu_machine_close(plan->machine);
}
