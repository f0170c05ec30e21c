// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "plan.h"
#include "text.h"

static int check(int result)
{
	if (result < 0)
		die_gpmu();
	return result;
}

struct gpmu_events *plan_list(const struct plan *plan, const struct pass *pass)
{
	struct gpmu_events *list = allocated(gpmu_events_new(gpmu_events_machine(plan->events)));

	for (size_t i = 0; i < pass->nr; i++) {
		check(gpmu_events_append(list, plan->events, pass->events[i], 1));
		check(gpmu_events_set_threshold(list, i, GPMU_TRIGGER_EVERY, 1, 0, 0, NULL));
	}
	return list;
}

/* Only the back end knows which events can have counters together. */
static bool fits(const struct plan *plan, const struct pass *pass)
{
	struct gpmu_events *list = plan_list(plan, pass);
	struct gpmu_set *set = gpmu_set_new(list, 0);

	if (!set && (gpmu_error_kind() != GPMU_ERROR_NO_ROOM || pass->nr == 1))
		die_gpmu();
	gpmu_events_free(list);
	gpmu_set_free(set);
	return set;
}

static void add_event(struct pass *pass, size_t event)
{
	pass->events = xgrow(pass->events, pass->nr, sizeof(*pass->events));
	pass->events[pass->nr++] = event;
}

static struct pass *add_pass(struct plan *plan)
{
	plan->passes = xgrow(plan->passes, plan->nr_passes, sizeof(*plan->passes));
	return &plan->passes[plan->nr_passes++];
}

static bool count_the_same(const struct gpmu_event *a, const struct gpmu_event *b)
{
	return a->config == b->config &&
	       !((a->flags ^ b->flags) & (GPMU_EVENT_USER | GPMU_EVENT_KERNEL));
}

/* Leaves one pass with every distinct event. */
static void find_originals(struct plan *plan)
{
	struct pass *pass = add_pass(plan);

	plan->original = xcalloc(plan->nr_events, sizeof(*plan->original));
	for (size_t i = 0; i < plan->nr_events; i++) {
		const struct gpmu_event *event = gpmu_events_get(plan->events, i);

		if (event->source != GPMU_SOURCE_CORE)
			die("%s cannot be sampled, since only the processor's own counters interrupt; count it with gpmu-read",
			    event->name);
		while (!count_the_same(event, gpmu_events_get(plan->events, plan->original[i])))
			plan->original[i]++;
		if (plan->original[i] == i)
			add_event(pass, i);
	}
}

/* Metrics come with cycles, which put the rows in order and give each its share of the time. */
static void build(struct plan *plan, const struct options *options, struct gpmu_machine *machine,
		  const char *topdown)
{
	const uint32_t flags = options->event_flags;
	const bool chosen = options->events.nr || options->metrics.nr || topdown;
	char *metrics = arguments_join(&options->metrics);

	if (topdown && *topdown)
		list_append(&metrics, ",", "%s", topdown);
	*plan = (struct plan){ .events = options_events(options, machine) };
	if ((metrics || !options->events.nr) && gpmu_events_find_cycles(plan->events) < 0)
		check(gpmu_events_add(plan->events, chosen ? "cycles" : "cycles,instructions",
				      flags));
	plan->nr_named = gpmu_events_count(plan->events);
	plan->metrics = allocated(gpmu_metrics_new(plan->events));
	if (metrics || !chosen)
		check(gpmu_metrics_add(plan->metrics, metrics ?: "ipc", flags));
	free(metrics);
	plan->nr_events = gpmu_events_count(plan->events);
	plan->nr_metrics = gpmu_metrics_count(plan->metrics);
	find_originals(plan);
}

/* The library's notes on turns are about counting. */
static void print_notes(const struct gpmu_metrics *metrics)
{
	const char *note;

	for (size_t i = 0; (note = gpmu_metrics_note(metrics, i)); i++)
		if (!strstr(note, "take turns"))
			message("%s", note);
}

/* The top-down metrics that the tier has, the most telling first. For free(). */
static char *list_topdown(struct gpmu_machine *machine, uint32_t flags)
{
	struct gpmu_events *events = allocated(gpmu_events_new(machine));
	struct gpmu_metrics *metrics = allocated(gpmu_metrics_new(events));
	char *names = NULL;

	check(gpmu_metrics_add_topdown(metrics, 1, flags));
	print_notes(metrics);
	if (gpmu_metrics_find(metrics, "backend_bound") >= 0)
		names = xasprintf("ipc,backend_bound,%s,frontend_bound,bad_speculation,retiring",
				  strcmp(gpmu_machine_get_info(machine)->arch, "x86") ?
					  "l2_miss_bound" :
					  "memory_bound,core_bound");
	else
		for (size_t i = 0; i < gpmu_metrics_count(metrics); i++)
			list_append(&names, ",", "%s", gpmu_metrics_get(metrics, i)->name);
	gpmu_metrics_free(metrics);
	gpmu_events_free(events);
	return names;
}

/* Builds the plan with as many of the metrics in @names as one run can have. */
static void build_what_fits(struct plan *plan, const struct options *options,
			    struct gpmu_machine *machine, char *names)
{
	char *kept = NULL, *left_out = NULL;
	const char *name;

	while ((name = text_next_item(&names))) {
		char *trial = kept ? xasprintf("%s,%s", kept, name) : xstrdup(name);

		build(plan, options, machine, trial);
		if (fits(plan, plan->passes))
			list_append(&kept, ",", "%s", name);
		else
			list_append(&left_out, ", ", "%s", name);
		plan_free(plan);
		free(trial);
	}
	build(plan, options, machine, kept ?: "");
	if (left_out)
		message("no counters are left for %s; with --rerun a command runs again for them",
			left_out);
	free(left_out);
	free(kept);
}

/* Puts each event of the only pass in the first that has room for it. */
static void split(struct plan *plan)
{
	const struct pass all = plan->passes[0];

	plan->nr_passes = 0;
	for (size_t i = 0; i < all.nr; i++)
		for (size_t n = 0;; n++) {
			struct pass *pass = n < plan->nr_passes ? &plan->passes[n] : add_pass(plan);

			add_event(pass, all.events[i]);
			if (fits(plan, pass))
				break;
			pass->nr--;
		}
	free(all.events);
}

static _Noreturn void refuse(const struct plan *plan, const struct target *target)
{
	char *names = NULL;

	for (size_t n = 1; n < plan->nr_passes; n++)
		for (size_t i = 0; i < plan->passes[n].nr; i++)
			list_append(&names, ", ", "%s",
				    gpmu_events_get(plan->events, plan->passes[n].events[i])->name);
	if (target->command)
		die("each event needs a counter of its own, and none is left for %s; ask for fewer, or add --rerun to run the command %zu times",
		    names, plan->nr_passes);
	die("each event needs a counter of its own, and none is left for %s; ask for fewer at a time",
	    names);
}

void plan_make(struct plan *plan, const struct settings *settings)
{
	const struct options *options = &settings->options;
	struct gpmu_machine *machine = options_machine(options);
	char *topdown = settings->style.topdown ? list_topdown(machine, options->event_flags) :
						  NULL;

	if (topdown && !settings->rerun)
		build_what_fits(plan, options, machine, topdown);
	else
		build(plan, options, machine, topdown);
	free(topdown);
	gpmu_machine_close(machine);
	print_notes(plan->metrics);
	if (!fits(plan, plan->passes))
		split(plan);
	if (plan->nr_passes > 1 && !settings->rerun)
		refuse(plan, &options->target);
}

void plan_free(struct plan *plan)
{
	for (size_t n = 0; n < plan->nr_passes; n++)
		free(plan->passes[n].events);
	free(plan->passes);
	free(plan->original);
	gpmu_metrics_free(plan->metrics);
	gpmu_events_free(plan->events);
}
