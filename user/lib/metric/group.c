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
struct slot {
	const struct metric_input *input;
	size_t group;
	size_t event;
};

struct plan {
	const struct gpmu_machine_info *info;
	enum gpmu_table_arch arch;
	/* Trying a group adds a metric's inputs before it knows whether they stay. */
	struct slot slots[GPMU_MAX_EVENTS + GPMU_MAX_METRIC_INPUTS];
	size_t nr_slots, nr_groups;
};

/* The bit of the fixed counter that could take the event, or 0. */
static uint32_t fixed_counter(const struct plan *plan, uint64_t config)
{
	if (plan->arch == GPMU_TABLE_ARM64)
		return config == 0x11 ? 1U << GPMU_FIXED_CYCLES : 0;
	switch (config) {
	case 0xc0:
		return 1U << GPMU_FIXED_INSTRUCTIONS;
	case 0x3c:
		/* Under perf the NMI watchdog may have it, and a full group would never run. */
		return plan->info->backend == GPMU_BACKEND_PERF ? 0 : 1U << GPMU_FIXED_CYCLES;
	case 0x300:
		return 1U << GPMU_FIXED_REF_CYCLES;
	default:
		return 0;
	}
}

/*
 * The sets of counters that events need are nested, so the events fit if no set is wanted by more
 * of them than it has counters.
 */
static bool fits(const struct plan *plan, size_t group)
{
	const uint32_t general = plan->info->general ?: FEW_COUNTERS;
	uint32_t masks[ARRAY_SIZE(plan->slots)], fixed = plan->info->fixed;
	size_t count = 0, members = 0;
	bool core = true;

	for (size_t i = 0; i < plan->nr_slots; i++) {
		const struct metric_input *input = plan->slots[i].input;
		const uint32_t own = fixed & fixed_counter(plan, input->config);

		if (plan->slots[i].group != group)
			continue;
		members++;
		core &= input->core;
		fixed &= ~own;
		if (!own)
			masks[count++] = input->counters & general;
	}
	if (members == 1 || !core)
		return members == 1;
	if (count > (size_t)__builtin_popcount(general))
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

	for (i = 0; i < plan->nr_slots; i++)
		if (plan->slots[i].group == group && same_event(input, plan->slots[i].input))
			return i;
	plan->slots[plan->nr_slots++] = (struct slot){ .input = input, .group = group };
	return i;
}

/* Adds the inputs that the bits of @chosen name, and notes their slots in metric->events. */
static void join_all(struct plan *plan, size_t group, struct metric *metric, uint64_t chosen)
{
	for (size_t i = 0; i < metric->nr_inputs; i++)
		if (chosen >> i & 1)
			metric->events[i] = join(plan, group, &metric->inputs[i]);
}

/* Puts them in the group that has most of them already. False if not even a new one has room. */
static bool place(struct plan *plan, struct metric *metric, uint64_t chosen)
{
	const size_t before = plan->nr_slots;
	size_t best = 0, fewest = SIZE_MAX;

	for (size_t group = 0; group <= plan->nr_groups && before <= GPMU_MAX_EVENTS; group++) {
		join_all(plan, group, metric, chosen);
		if (plan->nr_slots < fewest && fits(plan, group)) {
			fewest = plan->nr_slots;
			best = group;
		}
		plan->nr_slots = before;
	}
	if (fewest == SIZE_MAX)
		return false;
	join_all(plan, best, metric, chosen);
	plan->nr_groups += best == plan->nr_groups;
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
	for (size_t i = 0; i < plan->nr_slots; i++)
		if (plan->slots[i].group == group) {
			fprintf(stream, "%c%s", members ? ',' : '{', plan->slots[i].input->text);
			plan->slots[i].event = first + members++;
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
	if (nr_events + plan.nr_slots > GPMU_MAX_EVENTS)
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
			metric->events[i] = plan.slots[metric->events[i]].event;
	}
	return 0;
}
