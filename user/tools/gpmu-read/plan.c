// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "plan.h"

static void check(int result)
{
	if (result < 0)
		die_gpmu();
}

static void add_metrics(struct plan *plan, const struct config *config)
{
	const uint32_t flags = config->options.event_flags;
	char *list = arguments_join(&config->options.metrics);

	plan->metrics = allocated(gpmu_metrics_new(plan->events));
	if (config->style.topdown)
		check(gpmu_metrics_add_topdown(plan->metrics, config->topdown_level, flags));
	/* The metrics of one call share their events. */
	if (list)
		check(gpmu_metrics_add(plan->metrics, list, flags));
	free(list);
}

static bool has_duration(const struct plan *plan)
{
	const struct gpmu_event *event;

	for (size_t i = 0; (event = gpmu_events_get(plan->events, i)); i++)
		if (event->kind == GPMU_EVENT_KIND_DURATION)
			return true;
	return false;
}

static void say_what_is_left_out(const struct plan *plan)
{
	const char *note, *last = "";

	for (size_t i = 0; i < gpmu_events_count(plan->events); i++) {
		note = gpmu_events_get(plan->events, i)->refusal;
		if (note && strcmp(note, last))
			message("%s", last = note);
	}
	for (size_t i = 0; plan->metrics && i < gpmu_metrics_count(plan->metrics); i++) {
		note = gpmu_metrics_get(plan->metrics, i)->refusal;
		if (note && strcmp(note, last))
			message("%s", last = note);
	}
	for (size_t i = 0; plan->metrics && (note = gpmu_metrics_note(plan->metrics, i)); i++)
		message("%s", note);
}

static struct part *add_part(struct plan *plan, struct part part)
{
	plan->parts = xgrow(plan->parts, plan->nr_parts, sizeof(part));
	plan->parts[plan->nr_parts] = part;
	return &plan->parts[plan->nr_parts++];
}

static struct part *part_for(struct plan *plan, int cgroup)
{
	for (size_t i = 0; i < plan->nr_parts; i++)
		if (plan->parts[i].cgroup == cgroup)
			return &plan->parts[i];
	return add_part(plan, (struct part){
				      allocated(gpmu_events_new(gpmu_events_machine(plan->events))),
				      xcalloc(plan->nr_named, sizeof(size_t)), cgroup });
}

/* By event, an index into the target's cgroups or -1 for none. For free(). */
static int *find_cgroups(const struct plan *plan, const struct config *config)
{
	const struct target *target = &config->options.target;
	int *cgroups = xcalloc(plan->nr_named, sizeof(*cgroups));
	struct options earlier = config->options;
	struct gpmu_events *before;

	if (target->nr_pairs > plan->nr_named)
		die("-G names more cgroups than there are events; try --for-each-cgroup");
	earlier.events.nr = target->nr_pairs ? 0 : config->lists_before_cgroup;
	before = options_events(&earlier, gpmu_events_machine(plan->events));
	for (size_t i = 0; i < plan->nr_named; i++)
		cgroups[i] = i < target->nr_pairs	   ? target->pairs[i] :
			     i < gpmu_events_count(before) ? 0 :
							     -1;
	gpmu_events_free(before);
	return cgroups;
}

static void pair_with_cgroups(struct plan *plan, const struct config *config)
{
	int *cgroups = find_cgroups(plan, config);

	/* Each turn takes one event, or one group. */
	for (size_t first = 0, end; first < plan->nr_named; first = end) {
		struct part *part = part_for(plan, cgroups[first]);
		size_t *column = &part->columns[gpmu_events_count(part->events)];

		end = first;
		do {
			if (cgroups[end] != cgroups[first])
				die("-G: %s and %s are counted together; give them one cgroup",
				    gpmu_events_get(plan->events, first)->name,
				    gpmu_events_get(plan->events, end)->name);
			*column++ = end++;
		} while (end < plan->nr_named &&
			 gpmu_events_get(plan->events, end)->flags & GPMU_EVENT_MEMBER);
		check(gpmu_events_append(part->events, plan->events, first, end - first));
	}
	free(cgroups);
}

void plan_make(struct plan *plan, const struct config *config)
{
	const struct options *options = &config->options;
	const bool has_metrics = options->metrics.nr || config->style.topdown;
	const bool chosen = options->events.nr || has_metrics || config->null;
	struct gpmu_machine *machine = options_machine(options);

	*plan = (struct plan){ .events = options_events(options, machine) };
	gpmu_machine_close(machine);
	/* Beside -e, -M or -n, -d brings its own events and not the default ones. */
	if (!chosen || config->detail)
		check(gpmu_events_add_default(plan->events, config->detail,
					      options->event_flags |
						      (chosen ? GPMU_EVENTS_DETAIL_ONLY : 0)));
	plan->nr_named = gpmu_events_count(plan->events);
	if (has_metrics)
		add_metrics(plan, config);
	/* With -n, or with every metric skipped, there is still a command to run and to time. */
	if (!gpmu_events_count(plan->events) || (config->style.with_elapsed && !has_duration(plan)))
		check(gpmu_events_add(plan->events, "duration_time", 0));

	if (config->paired)
		pair_with_cgroups(plan, config);
	else
		add_part(plan, (struct part){ .events = plan->events });
	if (!config->style.quiet)
		say_what_is_left_out(plan);
}

bool plan_needs_cpus(const struct plan *plan)
{
	const struct gpmu_event *event;
	bool any = false;

	for (size_t i = 0; (event = gpmu_events_get(plan->events, i)); i++) {
		if (!event->cpus_only && event->kind != GPMU_EVENT_KIND_DURATION)
			return false;
		any |= event->cpus_only;
	}
	return any;
}

void plan_free(struct plan *plan)
{
	for (size_t i = 0; i < plan->nr_parts; i++) {
		if (plan->parts[i].columns)
			gpmu_events_free(plan->parts[i].events);
		free(plan->parts[i].columns);
	}
	free(plan->parts);
	gpmu_metrics_free(plan->metrics);
	gpmu_events_free(plan->events);
}
