// SPDX-License-Identifier: GPL-2.0-or-later
/* The main finding. It claims only what the intervals support. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "profile.h"
#include "words.h"

/* Percentages. A smaller loss is no bottleneck, and no sound share is larger. */
#define NOTABLE 20
#define IMPOSSIBLE 110
#define MUCH_UNPLACED 10

struct bound {
	const char *metric, *words;
};

static const struct bound bounds[] = {
	{ "backend_bound", "is back-end bound" },
	{ "backend_stalled_cycles", "is back-end bound" },
	{ "frontend_bound", "is front-end bound" },
	{ "frontend_stalled_cycles", "is front-end bound" },
	{ "bad_speculation", "is bound by bad speculation" },
	{ 0 },
};

static const struct bound backend_bounds[] = {
	{ "memory_bound", "is memory bound" },
	{ "l2_miss_bound", "is memory bound" },
	{ "core_bound", "is core bound" },
	{ 0 },
};

/* A user's own formula may have any name. */
static struct gpmu_estimate built_in(const struct profile *profile, const struct row *row,
				     const char *name)
{
	const int index = gpmu_metrics_find(profile->plan->metrics, name);

	if (index < 0 || !*gpmu_metrics_get(profile->plan->metrics, index)->groups)
		return (struct gpmu_estimate){ NAN, NAN, NAN };
	return profile_metric(profile, index, row->cells, NULL);
}

/* The largest of @list that is surely above @floor, or NULL. It sets *@value to that one's. */
static const struct bound *largest(const struct profile *profile, const struct row *row,
				   const struct bound *list, double floor, double *value)
{
	const struct bound *best = NULL;

	for (; list->metric; list++) {
		const struct gpmu_estimate share = built_in(profile, row, list->metric);

		if (share.low >= floor && share.low <= IMPOSSIBLE &&
		    (!best || share.value > *value)) {
			*value = share.value;
			best = list;
		}
	}
	return best;
}

static const char *bottleneck(const struct profile *profile, const struct row *row)
{
	double share = 0, unused = 0;
	const struct bound *top = largest(profile, row, bounds, NOTABLE, &share), *part = NULL;

	if (!top || !strcmp(top->words, bounds[0].words))
		part = largest(profile, row, backend_bounds, fmax(share / 2, NOTABLE), &unused);
	return part ? part->words : top ? top->words : NULL;
}

/* The IPC, or else the first metric. */
static void add_metric(char **sentence, const struct profile *profile, const struct row *row)
{
	const struct gpmu_metric *first = gpmu_metrics_get(profile->plan->metrics, 0);
	struct gpmu_estimate value = built_in(profile, row, "ipc");

	if (!isnan(value.value)) {
		list_append(sentence, ", ", "at an IPC of %s", words_of_estimate(value).text);
	} else if (first) {
		value = profile_metric(profile, 0, row->cells, NULL);
		if (!isnan(value.value))
			list_append(sentence, ", ", "with %s at %s", first->name,
				    words_of_estimate(value).text);
	}
}

static void add_name(char **sentence, const char *before, const struct profile *profile,
		     const struct row *row)
{
	if (profile->by == BY_THREAD)
		list_append(sentence, before, "thread %d (%s)", row->tid, row->name);
	else if (row->file)
		list_append(sentence, before, "%s, in %s,", row->name, row->function);
	else
		list_append(sentence, before, "%s", row->name);
}

static const struct row *next_place(const struct profile *profile, const struct row *from)
{
	for (; from < profile->rows + profile->nr_rows; from++)
		if (from->is_place)
			return from;
	return NULL;
}

static void add_unplaced(char **sentence, const struct profile *profile)
{
	struct gpmu_sampled unplaced = { 0 };
	double percent;

	for (size_t i = 0; i < profile->nr_rows; i++)
		if (!profile->rows[i].is_place)
			gpmu_sampled_add(&unplaced, profile->rows[i].cells);
	percent = gpmu_sampled_share(&unplaced).value;
	if (percent >= MUCH_UNPLACED)
		list_append(sentence, "; ", "%.0f%% of the count could not be placed", percent);
}

static void describe(char **sentence, const struct profile *profile, const struct row *top,
		     const char *event)
{
	const struct row *second = next_place(profile, top + 1);
	const struct gpmu_estimate share = gpmu_sampled_share(top->cells);
	const char *bound = bottleneck(profile, top);

	add_name(sentence, "", profile, top);
	list_append(sentence, " ", "has %.*f%% of %s", share.value < 10, share.value, event);
	add_metric(sentence, profile, top);
	if (bound)
		list_append(sentence, ", and ", "%s", bound);
	if (second && gpmu_sampled_share(second->cells).high > share.low) {
		add_name(sentence, "; ", profile, second);
		list_append(sentence, " ", "may have as much");
	}
}

char *profile_finding(const struct profile *profile)
{
	const struct gpmu_events *events = profile->plan->events;
	const char *event = gpmu_events_find_cycles(events) ? gpmu_events_get(events, 0)->name :
							      "the cycles";
	const struct row *top = next_place(profile, profile->rows);
	const uint32_t doubts = profile->totals->flags & GPMU_COUNT_DOUBTFUL;
	char *sentence = NULL;

	if (profile->totals->flags & GPMU_COUNT_NOT_COUNTED)
		return xasprintf("No finding: %s was not counted.",
				 gpmu_events_get(events, 0)->name);
	if (top && top->cells->samples >= GPMU_MIN_SAMPLES)
		describe(&sentence, profile, top, event);
	else
		sentence = xasprintf(
			"No finding: no %s has %d samples of %s; profile a longer run, or give a shorter period with -c",
			by_names[profile->by], GPMU_MIN_SAMPLES, event);
	add_unplaced(&sentence, profile);
	if (doubts)
		list_append(&sentence, "; ", "the count is doubtful (%s)",
			    words_of_flags(doubts).text);
	list_append(&sentence, "", ".");
	return sentence;
}
