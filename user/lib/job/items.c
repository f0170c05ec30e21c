// SPDX-License-Identifier: LGPL-2.1-or-later
/* Sums a job's regions, or the rows of its profile, over the members. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "job/job.h"

/* An item in one run. The first of an item's sums is that of all runs; any may be NULL. */
struct gpmu_item_sum {
	uint64_t calls, elapsed_ns, cpu_ns;
	struct {
		struct gpmu_cell cell;
		uint64_t samples;
	} events[];
};

const char *gpmu_job_item_noun(const struct gpmu_saved_info *info)
{
	static const char *const nouns[] = { "line", "object", "thread" };

	if (info->kind != GPMU_SAVED_PROFILE)
		return info->kind == GPMU_SAVED_REGIONS ? "region" : "";
	for (const char *const *word = info->view; *word; word++)
		for (size_t i = 0; i < ARRAY_SIZE(nouns); i++)
			if (!strcmp(*word, nouns[i]))
				return nouns[i];
	return "function";
}

static struct gpmu_job_item *find_or_add(struct job *job, const struct gpmu_saved_item *saved)
{
	struct gpmu_job *public = &job->public;
	const char *object = saved->object ?: "";
	const ssize_t index = gpmu_job_index(&job->item_index, public->nr_items, "%u %zu %s%s",
					     saved->depth, strlen(object), object, saved->name);
	struct gpmu_job_item *item;

	if (index < 0 || gpmu_grow(&public->items, &job->max_items, (size_t)index, sizeof(*item)))
		return NULL;
	item = &public->items[index];
	if ((size_t)index < public->nr_items)
		return item;
	public->nr_items++;
	*item = (struct gpmu_job_item){
		.name = strdup(saved->name),
		.object = strdup(object),
		.depth = saved->depth,
		.members = calloc(2 * public->nr_quantities, sizeof(struct gpmu_spread)),
	};
	if (!item->name || !item->object || !item->members) {
		gpmu_fail_memory();
		return NULL;
	}
	item->threads = item->members + public->nr_quantities;
	for (size_t i = 0; i < 2 * public->nr_quantities; i++)
		item->members[i] = GPMU_NO_SPREAD;
	return item;
}

static struct gpmu_item_sum *make_sum(struct gpmu_job_item *item, size_t run, size_t nr_events)
{
	struct gpmu_item_sum *sum;

	if (run >= item->nr_sums) {
		size_t count = item->nr_sums;

		if (gpmu_grow(&item->sums, &count, run, sizeof(struct gpmu_item_sum *)))
			return NULL;
		while (item->nr_sums < count)
			item->sums[item->nr_sums++] = NULL;
	}
	if (item->sums[run])
		return item->sums[run];
	sum = item->sums[run] = gpmu_alloc(1, sizeof(*sum) + nr_events * sizeof(*sum->events));
	/* The first cell that is added replaces an absent one. */
	for (size_t i = 0; sum && i < nr_events; i++) {
		sum->events[i].cell.marks = GPMU_COUNT_ABSENT;
		gpmu_cell_derive_flags(&sum->events[i].cell);
	}
	return sum;
}

static const struct gpmu_item_sum *get_sum(const struct gpmu_job_item *item, size_t run)
{
	return item && run < item->nr_sums ? item->sums[run] : NULL;
}

/* An item keeps no times, so these only say whether it was counted. */
static struct gpmu_cell cell_of(const struct gpmu_saved_value *saved)
{
	const bool counted = !(saved->flags & GPMU_COUNT_NOT_COUNTED);
	const struct gpmu_value value = { .count = counted ? saved->count : 0,
					  .raw = counted ? saved->count : 0,
					  .enabled_ns = 1,
					  .running_ns = counted,
					  .flags = saved->flags };

	return gpmu_cell_from_value(&value);
}

static void add_to_spreads(const struct job *job, const struct gpmu_saved_item *saved,
			   struct gpmu_spread *spreads)
{
	if (saved->elapsed_ns)
		gpmu_spread_add(spreads, (double)saved->elapsed_ns / 1e9, job->current);
	for (size_t i = 0; i < job->public.nr_quantities; i++) {
		const struct gpmu_quantity *quantity = &job->public.quantities[i];
		const size_t event = quantity->index;

		if (quantity->kind == GPMU_QUANTITY_EVENT &&
		    !(saved->values[event].flags & GPMU_COUNT_NOT_COUNTED))
			gpmu_spread_add(&spreads[i],
					(double)saved->values[event].count *
						gpmu_events_get(job->public.events, event)->scale,
					job->current);
	}
}

int gpmu_job_add_item(struct job *job, size_t run, const struct gpmu_saved_item *saved)
{
	const struct gpmu_events *events = job->public.events;
	struct gpmu_job_item *item = find_or_add(job, saved);
	struct gpmu_item_sum *sum = item ? make_sum(item, run, events->count) : NULL;

	if (!sum)
		return gpmu_failure();
	add_to_spreads(job, saved, saved->thread < 0 ? item->members : item->threads);
	if (saved->thread >= 0)
		return 0;
	sum->calls += saved->calls;
	sum->elapsed_ns = MAX(sum->elapsed_ns, saved->elapsed_ns);
	sum->cpu_ns += saved->cpu_ns;
	for (size_t i = 0; i < events->count; i++) {
		const struct gpmu_cell cell = cell_of(&saved->values[i]);

		gpmu_job_add_cell(gpmu_events_get(events, i), &sum->events[i].cell, &cell);
		sum->events[i].samples += saved->values[i].samples;
	}
	return 0;
}

static int sum_runs(const struct gpmu_job *job, struct gpmu_job_item *item)
{
	struct gpmu_item_sum *all = make_sum(item, 0, job->events->count);

	if (!all)
		return gpmu_failure();
	for (size_t run = 1; run <= job->nr_runs; run++) {
		const struct gpmu_item_sum *sum = get_sum(item, run);

		if (!sum)
			continue;
		all->calls += sum->calls;
		all->elapsed_ns += sum->elapsed_ns;
		all->cpu_ns += sum->cpu_ns;
		for (size_t i = 0; i < job->events->count; i++) {
			gpmu_cell_add(&all->events[i].cell, &sum->events[i].cell);
			all->events[i].samples += sum->events[i].samples;
		}
	}
	item->calls = (double)all->calls / (double)job->nr_runs;
	item->flags = ((const struct job *)job)->marks;
	for (size_t i = 0; i < job->events->count; i++) {
		item->samples = MAX(item->samples, all->events[i].samples);
		item->flags |= all->events[i].cell.value.flags;
	}
	return 0;
}

static int make_whole(const struct job *job, size_t run, struct job_whole *whole)
{
	const struct gpmu_job *public = &job->public;
	const size_t nr_events = public->events->count;

	whole->events = gpmu_alloc(nr_events, sizeof(*whole->events));
	whole->flags = gpmu_alloc(nr_events, sizeof(*whole->flags));
	if (!whole->events || !whole->flags)
		return gpmu_failure();
	for (size_t r = run ?: 1; r <= (run ?: public->nr_runs); r++) {
		const struct job_sum *sum = &job->runs.items[r - 1];
		const uint64_t cpu_ns =
			sum->row->cells[public->quantities[public->lead].index].value.enabled_ns;

		whole->seconds += (double)sum->elapsed_ns / 1e9;
		whole->cpu_seconds += public->nr_totals > 1 ? (double)cpu_ns / 1e9 : NAN;
	}
	for (size_t item = 0; item < public->nr_items; item++) {
		const struct gpmu_item_sum *sum = get_sum(&public->items[item], run);

		for (size_t i = 0; sum && i < nr_events; i++) {
			const struct gpmu_value *value = &sum->events[i].cell.value;

			whole->events[i].total += value->count;
			whole->events[i].all_count += sum->events[i].samples ? value->count : 0;
			whole->events[i].all_samples += sum->events[i].samples;
			whole->flags[i] |= value->flags;
		}
	}
	return 0;
}

static struct gpmu_sampled sampled_of(const struct job_whole *whole,
				      const struct gpmu_item_sum *sum, size_t event)
{
	struct gpmu_sampled sampled = whole->events[event];

	sampled.count = sum ? sum->events[event].cell.value.count : 0;
	sampled.samples = sum ? sum->events[event].samples : 0;
	return sampled;
}

/* That an item is missing is only as sure as the counts of the others. */
static uint32_t flags_of(const struct job_whole *whole, const struct gpmu_item_sum *sum,
			 size_t event)
{
	return sum ? sum->events[event].cell.value.flags : whole->flags[event];
}

static struct gpmu_estimate without_interval(double value)
{
	return (struct gpmu_estimate){ value, NAN, NAN };
}

static double seconds_or_nan(uint64_t ns)
{
	return ns ? (double)ns / 1e9 : NAN;
}

static struct gpmu_item_figure measure_metric(const struct gpmu_job *job, size_t index,
					      const struct job_whole *whole,
					      const struct gpmu_item_sum *sum)
{
	const struct gpmu_metric *metric = gpmu_metrics_get(job->metrics, index);
	struct gpmu_item_figure figure = { without_interval(NAN), 0, 0 };
	struct gpmu_sampled row[GPMU_MAX_LIST];
	double counts[GPMU_MAX_LIST];

	if (!metric->nr_events)
		figure.flags = GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_NOT_SUPPORTED;
	for (size_t i = 0; i < metric->nr_events; i++)
		figure.flags |= flags_of(whole, sum, metric->events[i]);
	/* As in gpmu_metrics_value(). */
	if (!sum || figure.flags & (GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_DISTURBED))
		return figure;
	for (size_t i = 0; i < job->events->count; i++) {
		row[i] = sampled_of(whole, sum, i);
		counts[i] = (double)row[i].count;
	}
	if (job->kind == GPMU_SAVED_PROFILE)
		figure.estimate = gpmu_sampled_metric(job->metrics, index, row, whole->seconds,
						      whole->cpu_seconds);
	else
		figure.estimate.value = gpmu_metrics_compute(job->metrics, index, counts,
							     seconds_or_nan(sum->elapsed_ns),
							     seconds_or_nan(sum->cpu_ns));
	return figure;
}

static struct gpmu_item_figure measure_event(const struct gpmu_job *job, size_t event,
					     const struct job_whole *whole,
					     const struct gpmu_item_sum *sum, double nr_runs)
{
	const struct gpmu_sampled sampled = sampled_of(whole, sum, event);
	const uint32_t flags = flags_of(whole, sum, event);
	const double scale =
		flags & GPMU_COUNT_NOT_COUNTED ? NAN : gpmu_events_get(job->events, event)->scale;
	const struct gpmu_estimate count = job->kind == GPMU_SAVED_PROFILE ?
						   gpmu_sampled_count(&sampled) :
						   without_interval((double)sampled.count);

	return (struct gpmu_item_figure){ { count.value * scale / nr_runs,
					    count.low * scale / nr_runs,
					    count.high * scale / nr_runs },
					  sampled.samples,
					  flags };
}

struct gpmu_item_figure gpmu_job_measure(const struct gpmu_job *job,
					 const struct gpmu_job_item *item, size_t quantity,
					 size_t run)
{
	const struct job_whole *whole = &((const struct job *)job)->wholes[run];
	const struct gpmu_item_sum *sum = get_sum(item, run);
	const struct gpmu_quantity *what = &job->quantities[quantity];
	const double nr_runs = run ? 1 : (double)job->nr_runs;
	struct gpmu_item_figure figure = { without_interval(NAN), 0, 0 };

	if (what->kind == GPMU_QUANTITY_METRIC) {
		figure = measure_metric(job, what->index, whole, sum);
	} else if (what->kind == GPMU_QUANTITY_EVENT) {
		figure = measure_event(job, what->index, whole, sum, nr_runs);
	} else if (job->kind == GPMU_SAVED_REGIONS) {
		figure.estimate.value = sum ? (double)sum->elapsed_ns / 1e9 / nr_runs : 0;
		figure.flags = flags_of(whole, sum, 0) & GPMU_COUNT_CUT_SHORT;
	}
	figure.flags |= ((const struct job *)job)->marks;
	return figure;
}

static struct gpmu_estimate share_of(const struct job *job, const struct gpmu_job_item *item)
{
	const struct gpmu_job *public = &job->public;
	const struct gpmu_sampled lead =
		sampled_of(job->wholes, item->sums[0], public->quantities[public->lead].index);

	if (public->kind == GPMU_SAVED_PROFILE)
		return gpmu_sampled_share(&lead);
	return without_interval((double)item->sums[0]->elapsed_ns / 1e7 /
				(job->wholes->seconds ?: NAN));
}

static int compare_shares(const void *left, const void *right)
{
	const struct gpmu_job_item *a = left, *b = right;
	const int by_share = COMPARE(b->share.value, a->share.value);

	return by_share ? by_share : strcmp(a->name, b->name) ?: strcmp(a->object, b->object);
}

int gpmu_job_finish_items(struct job *job)
{
	struct gpmu_job *public = &job->public;
	size_t *places;

	if (public->kind == GPMU_SAVED_COUNTS)
		return 0;
	for (size_t i = 0; i < public->nr_items; i++)
		if (sum_runs(public, &public->items[i]))
			return gpmu_failure();
	job->wholes = gpmu_alloc(public->nr_runs + 1, sizeof(*job->wholes));
	for (size_t run = 0; run <= public->nr_runs; run++)
		if (!job->wholes || make_whole(job, run, &job->wholes[run]))
			return gpmu_failure();
	/* The members have been sorted since the spreads named them. */
	places = gpmu_alloc(public->nr_members, sizeof(*places));
	if (!places)
		return gpmu_failure();
	for (size_t i = 0; i < public->nr_members; i++)
		places[public->members[i].order] = i;
	for (size_t i = 0; i < public->nr_items; i++) {
		struct gpmu_job_item *item = &public->items[i];

		item->share = share_of(job, item);
		for (size_t s = 0; s < 2 * public->nr_quantities; s++) {
			item->members[s].lowest = places[item->members[s].lowest];
			item->members[s].highest = places[item->members[s].highest];
		}
	}
	free(places);
	if (public->kind == GPMU_SAVED_PROFILE && public->nr_items)
		qsort(public->items, public->nr_items, sizeof(*public->items), compare_shares);
	return 0;
}

void gpmu_job_free_items(struct job *job)
{
	for (size_t i = 0; i < job->public.nr_items; i++) {
		struct gpmu_job_item *item = &job->public.items[i];

		while (item->nr_sums)
			free(item->sums[--item->nr_sums]);
		free(item->sums);
		free(item->members);
		free(item->object);
		free(item->name);
	}
	for (size_t run = 0; job->wholes && run <= job->public.nr_runs; run++) {
		free(job->wholes[run].events);
		free(job->wholes[run].flags);
	}
	free(job->wholes);
	free(job->public.items);
	json_decref(job->item_index);
}
