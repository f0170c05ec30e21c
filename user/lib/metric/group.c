// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Packs the inputs of metrics into few event groups, each of which fits the counters. A ratio is
 * only sound if both its sides were counted over the same moments, so a metric's inputs share a
 * group. A metric with more inputs than there are counters is split, and noted as an estimate.
 */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "metric/metric.h"

/* For a PMU whose size the kernel does not tell. */
#define FEW_COUNTERS 0xfU

/* An event to append, in the group that it will be in. */
struct member {
	const struct metric_input *input;
	size_t group;
	size_t event;
};

struct plan {
	const struct gpmu_machine_info *info;
	enum gpmu_table_arch arch;
	size_t spare; /* general counters that a group leaves free if it can */
	/* Trying a group adds a metric's inputs before it knows whether they stay. */
	struct member members[GPMU_MAX_EVENTS + GPMU_MAX_METRIC_INPUTS];
	size_t nr_members, nr_groups;
};

/* The bit of the fixed counter that could take the event, or 0. */
static uint32_t fixed_counter(const struct plan *plan, uint64_t config)
{
	const int fixed = gpmu_fixed_counter(plan->arch, config);

	/* The NMI watchdog may have x86's cycle counter, and a full group would then never run. */
	if (fixed < 0 || (plan->arch == GPMU_TABLE_X86 && fixed == GPMU_FIXED_CYCLES &&
			  plan->info->backend == GPMU_BACKEND_PERF))
		return 0;
	return 1U << fixed;
}

/*
 * The sets of counters that events need are nested, so the events fit if no set is wanted by more
 * of them than it has counters.
 */
static bool fits(const struct plan *plan, size_t group, size_t spare)
{
	const uint32_t general = plan->info->general ?: FEW_COUNTERS;
	uint32_t masks[ARRAY_SIZE(plan->members)], fixed = plan->info->fixed;
	size_t count = 0, size = 0;
	bool core = true;

	for (size_t i = 0; i < plan->nr_members; i++) {
		const struct metric_input *input = plan->members[i].input;
		const uint32_t own = fixed & fixed_counter(plan, input->config);

		if (plan->members[i].group != group)
			continue;
		size++;
		core &= input->core;
		fixed &= ~own;
		if (!own)
			masks[count++] = input->counters & general;
	}
	if (size == 1 || !core)
		return size == 1;
	if (count && count + spare > (size_t)__builtin_popcount(general))
		return false;
	for (size_t i = 0; i < count; i++) {
		int wanted = 0;

		for (size_t j = 0; j < count; j++)
			wanted += !(masks[j] & ~masks[i]);
		if (wanted > __builtin_popcount(masks[i]))
			return false;
	}
	return true;
}

static bool same_event(const struct metric_input *a, const struct metric_input *b)
{
	if (a->known && b->known)
		return a->config == b->config && a->modes == b->modes;
	return !strcasecmp(a->text, b->text);
}

static size_t join(struct plan *plan, size_t group, const struct metric_input *input)
{
	size_t i;

	for (i = 0; i < plan->nr_members; i++)
		if (plan->members[i].group == group && same_event(input, plan->members[i].input))
			return i;
	plan->members[plan->nr_members++] = (struct member){ .input = input, .group = group };
	return i;
}

/* Adds the inputs that the bits of @chosen name, and notes their members in metric->events. */
static void join_all(struct plan *plan, size_t group, struct metric *metric, uint64_t chosen)
{
	for (size_t i = 0; i < metric->nr_inputs; i++)
		if (chosen >> i & 1)
			metric->events[i] = join(plan, group, &metric->inputs[i]);
}

/* Puts the @chosen inputs in the group that has most of them. False if not even a new one will do. */
static bool place(struct plan *plan, struct metric *metric, uint64_t chosen)
{
	const size_t before = plan->nr_members;
	size_t best = 0, fewest = SIZE_MAX;

	for (size_t group = 0; group <= plan->nr_groups && before <= GPMU_MAX_EVENTS; group++) {
		join_all(plan, group, metric, chosen);
		/* Only a new group may take the spare counters, for a metric that needs them itself. */
		if (plan->nr_members < fewest &&
		    fits(plan, group, group == plan->nr_groups ? 0 : plan->spare)) {
			fewest = plan->nr_members;
			best = group;
		}
		plan->nr_members = before;
	}
	if (fewest == SIZE_MAX)
		return false;
	join_all(plan, best, metric, chosen);
	plan->nr_groups += best == plan->nr_groups;
	metric->split |= !fits(plan, best, plan->spare);
	return true;
}

static uint64_t core_inputs(const struct metric *metric)
{
	uint64_t chosen = 0;

	for (size_t i = 0; i < metric->nr_inputs; i++)
		chosen |= (uint64_t)metric->inputs[i].core << i;
	return chosen;
}

static void make_plan(struct plan *plan, struct metric *const *list, size_t count)
{
	uint64_t placed[GPMU_MAX_METRICS] = { 0 };

	/* The largest go first, since smaller ones are often part of them. */
	for (int size = GPMU_MAX_METRIC_INPUTS; size > 0; size--)
		for (size_t m = 0; m < count; m++) {
			const uint64_t chosen = core_inputs(list[m]);

			if (!list[m]->refusal && __builtin_popcountll(chosen) == size &&
			    place(plan, list[m], chosen))
				placed[m] = chosen;
		}
	for (size_t m = 0; m < count; m++)
		for (size_t i = 0; !list[m]->refusal && i < list[m]->nr_inputs; i++)
			if (!(placed[m] >> i & 1)) {
				list[m]->split |= list[m]->inputs[i].core;
				place(plan, list[m], 1ULL << i);
			}
}

/* Whether the plan's events and the earlier @events need more general counters than there are. */
static bool takes_turns(const struct plan *plan, const struct gpmu_events *events)
{
	struct plan all = { .info = plan->info, .arch = plan->arch };
	struct metric_input earlier[GPMU_MAX_EVENTS];

	for (size_t i = 0; i < events->count && i < GPMU_MAX_EVENTS; i++) {
		const struct gpmu_event *event = &events->items[i]->event;

		earlier[i] = gpmu_metric_input(event, (char *)event->name);
		if (earlier[i].core && !event->refusal)
			join(&all, 0, &earlier[i]);
	}
	for (size_t i = 0; i < plan->nr_members && all.nr_members <= GPMU_MAX_EVENTS; i++)
		if (plan->members[i].input->core)
			join(&all, 0, plan->members[i].input);
	return all.nr_members && !fits(&all, 0, 0);
}

/* Where the number of counters is a guess, the groups may yet run side by side. */
static int note_splits(const struct plan *plan, struct gpmu_metrics *metrics, size_t first)
{
	int err = 0;

	for (size_t m = first; !err && plan->info->general && m < metrics->count; m++)
		if (metrics->list[m]->split)
			err = gpmu_metric_add_note(
				metrics,
				"%s is an estimate: its events do not fit the counters and take turns, so it needs a steady load",
				metrics->list[m]->public.name);
	return err;
}

/* The group is weak, so that it still counts where the counters are fewer than we think. */
static int append_group(struct plan *plan, size_t group, struct gpmu_events *events, uint32_t flags)
{
	size_t size, members = 0, first = gpmu_events_count(events);
	char *text = NULL;
	FILE *stream = open_memstream(&text, &size);
	int err;

	if (!stream)
		return gpmu_fail_memory();
	for (size_t i = 0; i < plan->nr_members; i++)
		if (plan->members[i].group == group) {
			fprintf(stream, "%c%s", members ? ',' : '{', plan->members[i].input->text);
			plan->members[i].event = first + members++;
		}
	if (members > 1)
		fputs("}:W", stream);
	if (fclose(stream))
		err = gpmu_fail_memory();
	else
		err = gpmu_events_add(events, members > 1 ? text : text + 1, flags);
	free(text);
	return err < 0 ? err : 0;
}

int gpmu_metric_add_inputs(struct gpmu_metrics *metrics, size_t first, uint32_t flags)
{
	const size_t nr_events = gpmu_events_count(metrics->events);
	struct plan plan = { .info = gpmu_machine_get_info(metrics->machine),
			     .arch = metrics->arch };
	int err;

	make_plan(&plan, metrics->list + first, metrics->count - first);
	/* While events take turns the module leaves some counters to perf, and splits larger groups. */
	if (plan.info->backend == GPMU_BACKEND_GPMU && takes_turns(&plan, metrics->events)) {
		plan.nr_members = plan.nr_groups = 0;
		plan.spare = GPMU_LEFT_FOR_PERF;
		make_plan(&plan, metrics->list + first, metrics->count - first);
	}
	if (nr_events + plan.nr_members > GPMU_MAX_EVENTS)
		return gpmu_fail(
			GPMU_ERROR_LIMIT, E2BIG,
			"the metrics need more than the %d events that a set may have; ask for fewer",
			GPMU_MAX_EVENTS);
	err = note_splits(&plan, metrics, first);
	for (size_t group = 0; !err && group < plan.nr_groups; group++)
		err = append_group(&plan, group, metrics->events, flags);
	if (err) {
		gpmu_events_truncate(metrics->events, nr_events);
		return err;
	}
	for (size_t m = first; m < metrics->count; m++) {
		struct metric *metric = metrics->list[m];

		metric->public.nr_events = metric->refusal ? 0 : metric->nr_inputs;
		for (size_t i = 0; i < metric->public.nr_events; i++)
			metric->events[i] = plan.members[metric->events[i]].event;
	}
	return 0;
}
