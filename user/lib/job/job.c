// SPDX-License-Identifier: LGPL-2.1-or-later
/* Sums the files of a job, and keeps of each only the means of its figures. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "job/job.h"

static uint32_t modes_of(const struct gpmu_events *events, size_t index)
{
	const struct gpmu_event *event = gpmu_events_get(events, index);

	return event->source == GPMU_SOURCE_CLOCK ? 0 : event->flags & GPMU_EVENT_MODES;
}

/* The metrics may count an event again, in another group. */
static bool is_repeated(const struct gpmu_events *events, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (!strcmp(events->items[i]->event.name, events->items[index]->event.name))
			return true;
	return false;
}

static void list_quantities(struct gpmu_job *job, size_t nr_named)
{
	struct gpmu_quantity *next = job->quantities;
	const struct gpmu_metric *metric;
	const struct gpmu_event *event;

	*next++ = (struct gpmu_quantity){ .name = "elapsed", .unit = "s" };
	for (size_t i = 0; (event = gpmu_events_get(job->events, i)); i++)
		if (i < nr_named ||
		    (event->kind != GPMU_EVENT_KIND_DURATION && !is_repeated(job->events, i)))
			*next++ = (struct gpmu_quantity){ .name = event->name,
							  .unit = event->unit,
							  .kind = GPMU_QUANTITY_EVENT,
							  .index = i,
							  .modes = modes_of(job->events, i) };
	for (size_t i = 0; (metric = gpmu_metrics_get(job->metrics, i)); i++, next++) {
		*next = (struct gpmu_quantity){ .name = metric->name,
						.unit = metric->unit,
						.kind = GPMU_QUANTITY_METRIC,
						.index = i };
		for (size_t input = 0; input < metric->nr_events; input++)
			next->modes |= modes_of(job->events, metric->events[input]);
	}
	job->nr_quantities = (size_t)(next - job->quantities);
}

static size_t find_lead(const struct gpmu_job *job)
{
	const int cycles = gpmu_events_find_cycles(job->events);
	size_t lead = 0;

	for (size_t i = 0; i < job->nr_quantities; i++) {
		const struct gpmu_quantity *quantity = &job->quantities[i];

		if (quantity->kind == GPMU_QUANTITY_EVENT &&
		    !gpmu_events_get(job->events, quantity->index)->refusal &&
		    (!lead || (int)quantity->index == cycles))
			lead = i;
	}
	return lead;
}

struct gpmu_job *gpmu_job_new(const struct gpmu_saved_info *info,
			      const struct gpmu_metrics *metrics, uint32_t flags)
{
	const size_t most = 1 + info->events->count + gpmu_metrics_count(metrics);
	struct job *job = gpmu_alloc(1, sizeof(*job));

	if (!job)
		return NULL;
	job->flags = flags;
	job->interval_ns = info->interval_ns;
	job->public.kind = info->kind;
	job->public.item_noun = gpmu_job_item_noun(info);
	job->public.events = info->events;
	job->public.metrics = metrics;
	job->public.quantities = gpmu_alloc(most, sizeof(struct gpmu_quantity));
	if (!job->public.quantities) {
		gpmu_job_free(&job->public);
		return NULL;
	}
	list_quantities(&job->public, info->nr_named);
	job->public.nr_totals = 1;
	job->public.lead = find_lead(&job->public);
	return &job->public;
}

static void free_sums(struct job_sums *sums)
{
	for (size_t i = 0; i < sums->count; i++) {
		gpmu_snapshot_free(sums->items[i].row);
		free(sums->items[i].rates);
	}
	free(sums->items);
}

static void free_spans(struct gpmu_job_span *spans, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(spans[i].figures);
	free(spans);
}

void gpmu_job_free(struct gpmu_job *job)
{
	struct job *own = (struct job *)job;

	if (!own)
		return;
	for (size_t i = 0; i < job->nr_members; i++) {
		free(job->members[i].path);
		free(job->members[i].host);
		free(job->members[i].figures);
	}
	for (size_t i = 0; i < job->nr_notes; i++)
		free(job->notes[i]);
	gpmu_job_free_items(own);
	free_spans(job->runs, job->nr_runs);
	free_spans(job->intervals, job->nr_intervals);
	free_sums(&own->runs);
	free_sums(&own->intervals);
	gpmu_description_put(own->description);
	free(job->notes);
	free(job->members);
	free(job->quantities);
	json_decref(own->member_index);
	free(own->processor);
	free(own);
}

/* The sums have one target, whose kind says whether no time enabled means asleep or offline. */
static int describe(struct job *job, const struct gpmu_saved_reading *reading)
{
	struct gpmu_target_info target = { .kind = GPMU_KIND_CPUS };

	if (reading->nr_parts) {
		const struct gpmu_description *first = reading->parts->snapshot->description;

		job->public.backend = first->backend;
		target.kind = first->nr_targets ? first->targets->kind : target.kind;
	}
	job->description =
		gpmu_description_new((struct gpmu_events *)job->public.events, job->public.backend);
	return job->description ? gpmu_description_add(job->description, &target) : gpmu_failure();
}

/* A run that has only items counted nothing as a whole, but was cut short if they were. */
static struct gpmu_cell cell_without_parts(const struct gpmu_saved_reading *run)
{
	struct gpmu_value value = { .enabled_ns = 1, .flags = GPMU_COUNT_NOT_COUNTED };

	for (size_t i = 0; i < run->nr_items; i++)
		value.flags |= run->items[i].values->flags & GPMU_COUNT_CUT_SHORT;
	return gpmu_cell_from_value(&value);
}

/* One row with all that a reading has, of every event. */
static struct gpmu_snapshot *sum_reading(struct job *job, const struct gpmu_saved_reading *reading)
{
	struct gpmu_snapshot *sum = NULL;

	if (job->description || !describe(job, reading))
		sum = gpmu_snapshot_alloc(job->description, 1);
	if (!sum)
		return NULL;
	if (reading->nr_parts) {
		job->is_paired |= reading->nr_parts > 1;
		job->public.nr_totals = job->public.nr_quantities;
		sum->elapsed_ns = reading->parts->snapshot->elapsed_ns;
	}
	sum->rows[0] = (struct gpmu_row){ .place = GPMU_NOWHERE, .elapsed_ns = sum->elapsed_ns };
	for (size_t i = 0; !reading->nr_parts && i < sum->nr_events; i++)
		sum->cells[i] = cell_without_parts(reading);
	for (size_t p = 0; p < reading->nr_parts; p++) {
		const struct gpmu_saved_part *part = &reading->parts[p];
		struct gpmu_snapshot *all = gpmu_snapshot_aggregate(part->snapshot, GPMU_BY_ALL);

		if (!all) {
			gpmu_snapshot_free(sum);
			return NULL;
		}
		for (size_t i = 0; i < all->nr_events; i++)
			sum->cells[part->columns ? part->columns[i] : i] = all->cells[i];
		gpmu_snapshot_free(all);
	}
	return sum;
}

static struct gpmu_figure figure_of(const struct gpmu_job *job,
				    const struct gpmu_quantity *quantity, const struct job_sum *sum)
{
	struct gpmu_figure figure = { .value = (double)sum->elapsed_ns / 1e9,
				      .flags = sum->row->cells->value.flags &
					       GPMU_COUNT_CUT_SHORT };
	const size_t index = quantity->index;

	if (quantity->kind == GPMU_QUANTITY_METRIC && ((const struct job *)job)->is_paired)
		return (struct gpmu_figure){ .value = NAN, .flags = GPMU_COUNT_NOT_COUNTED };
	if (quantity->kind == GPMU_QUANTITY_METRIC)
		figure.value = gpmu_metrics_value(job->metrics, index, sum->row, 0, &figure.flags);
	if (quantity->kind != GPMU_QUANTITY_EVENT)
		return figure;
	figure.flags = gpmu_snapshot_get_flags(sum->row, 0, index);
	figure.value = sum->rates ? sum->rates[index] : (double)sum->row->cells[index].value.count;
	figure.value *= figure.flags & GPMU_COUNT_NOT_COUNTED ?
				NAN :
				gpmu_events_get(job->events, index)->scale;
	return figure;
}

/* Adds one member's @own figures to the sum at @index, which is at most one past the last. */
static int add_to_sum(struct job_sums *sums, size_t index, const struct job_sum *own)
{
	const struct gpmu_events *events = own->row->description->events;
	struct job_sum *sum;

	if (index == sums->count) {
		struct gpmu_snapshot *copy = gpmu_snapshot_diff(NULL, own->row);

		if (!copy || gpmu_grow(&sums->items, &sums->capacity, index, sizeof(*sum))) {
			gpmu_snapshot_free(copy);
			return gpmu_failure();
		}
		sums->items[sums->count++] = (struct job_sum){ copy, own->elapsed_ns, NULL };
		return 0;
	}
	sum = &sums->items[index];
	sum->elapsed_ns = MAX(sum->elapsed_ns, own->elapsed_ns);
	sum->row->elapsed_ns = MAX(sum->row->elapsed_ns, own->row->elapsed_ns);
	sum->row->rows->elapsed_ns = sum->row->elapsed_ns;
	for (size_t i = 0; i < events->count; i++)
		gpmu_job_add_cell(gpmu_events_get(events, i), &sum->row->cells[i],
				  &own->row->cells[i]);
	return 0;
}

static int add_interval(struct job *job, size_t index, const struct gpmu_saved_reading *reading)
{
	const struct job_sum own = { sum_reading(job, reading), reading->elapsed_ns, NULL };
	double *rates = NULL;

	if (own.row && !add_to_sum(&job->intervals, index, &own)) {
		struct job_sum *sum = &job->intervals.items[index];

		rates = sum->rates = sum->rates ?: gpmu_alloc(own.row->nr_events, sizeof(*rates));
	}
	for (size_t i = 0; rates && own.row->elapsed_ns && i < own.row->nr_events; i++)
		rates[i] +=
			1e9 * (double)own.row->cells[i].value.count / (double)own.row->elapsed_ns;
	gpmu_snapshot_free(own.row);
	return rates ? 0 : gpmu_failure();
}

/* As in a summary, the runs that have a figure stand in for those that lack one. */
static void add_to_mean(struct gpmu_figure *mean, struct gpmu_figure figure)
{
	if (!mean->nr_runs)
		mean->value = figure.value;
	if (!isnan(figure.value))
		mean->value += (figure.value - mean->value) / ++mean->nr_runs;
	mean->flags |= figure.flags;
	if (mean->nr_runs && mean->flags & GPMU_COUNT_NOT_COUNTED)
		mean->flags = (mean->flags & ~GPMU_COUNT_NOT_COUNTED) | GPMU_COUNT_SCALED;
}

/* Of a member's files, the notes name the first that is incomplete or failed. */
static int name_file(struct gpmu_member *member, const char *path)
{
	if (member->incomplete || member->status)
		return 0;
	free(member->path);
	member->path = strdup(path);
	return member->path ? 0 : gpmu_fail_memory();
}

/* Makes a file's member the current one. */
static int enter_member(struct job *job, const struct gpmu_saved_info *info)
{
	struct gpmu_job *public = &job->public;
	ssize_t index = (ssize_t) public->nr_members;
	struct gpmu_member *member;

	if (job->flags & GPMU_JOB_AS_RUNS)
		index = gpmu_job_index(&job->member_index, public->nr_members, "%lld %s",
				       (long long)info->rank, info->rank < 0 ? info->host : "");
	if (index < 0 ||
	    gpmu_grow(&public->members, &job->max_members, (size_t)index, sizeof(*member)))
		return gpmu_failure();
	job->current = (size_t)index;
	member = &public->members[index];
	if (job->current < public->nr_members)
		return name_file(member, info->path);
	public->nr_members++;
	*member = (struct gpmu_member){
		.path = strdup(info->path),
		.host = strdup(info->host),
		.order = job->current,
		.rank = info->rank,
		.started = info->started,
		.ended = info->started,
		.figures = calloc(public->nr_quantities, sizeof(*member->figures)),
	};
	if (!member->path || !member->host || !member->figures)
		return gpmu_fail_memory();
	for (size_t i = 0; i < public->nr_quantities; i++)
		member->figures[i].value = NAN;
	return 0;
}

int gpmu_job_add_run(struct gpmu_job *job, const struct gpmu_saved_reading *run)
{
	const struct gpmu_saved_info here = { .path = "", .host = "", .rank = -1 };
	struct job *own = (struct job *)job;
	struct job_sum sum = { .elapsed_ns = run->elapsed_ns };
	struct gpmu_member *member;
	int err;

	if (!job->nr_members && enter_member(own, &here))
		return gpmu_failure();
	member = &job->members[own->current];
	member->status = run->status ?: member->status;
	member->ended += (int64_t)(run->elapsed_ns / 1000000000);
	if (run->omitted)
		return 0;
	sum.row = sum_reading(own, run);
	if (!sum.row)
		return gpmu_failure();
	for (size_t i = 0; i < job->nr_quantities; i++)
		add_to_mean(&member->figures[i], figure_of(job, &job->quantities[i], &sum));
	err = add_to_sum(&own->runs, member->nr_runs++, &sum);
	gpmu_snapshot_free(sum.row);
	for (size_t i = 0; !err && job->kind != GPMU_SAVED_COUNTS && i < run->nr_items; i++)
		err = gpmu_job_add_item(own, member->nr_runs, &run->items[i]);
	return err;
}

int gpmu_job_add_file(struct gpmu_job *job, struct gpmu_saved *saved)
{
	const struct gpmu_saved_info *info = gpmu_saved_get_info(saved);
	struct job *own = (struct job *)job;
	const struct gpmu_saved_reading *reading;
	size_t nr_intervals = 0;
	bool wants_intervals;
	int result;

	if (gpmu_job_check_file(own, info) || enter_member(own, info))
		return gpmu_failure();
	wants_intervals = own->flags & GPMU_JOB_INTERVALS && info->interval_ns;
	while ((result = gpmu_saved_next(saved, &reading)) > 0) {
		wants_intervals &= !reading->is_run;
		if ((reading->is_run && gpmu_job_add_run(job, reading)) ||
		    (wants_intervals && add_interval(own, nr_intervals++, reading)))
			return gpmu_failure();
	}
	job->members[own->current].incomplete |= !gpmu_saved_is_complete(saved);
	return result;
}

/* Turns the first @count sums into figures. */
static int make_spans(const struct job *own, const struct job_sums *sums, size_t count,
		      struct gpmu_job_span **spans, size_t *nr_spans)
{
	const struct gpmu_job *job = &own->public;

	*spans = gpmu_alloc(count, sizeof(**spans));
	if (!*spans)
		return gpmu_failure();
	*nr_spans = count;
	for (size_t s = 0; s < count; s++) {
		struct gpmu_figure *figures = gpmu_alloc(job->nr_quantities, sizeof(*figures));

		if (!figures)
			return gpmu_failure();
		(*spans)[s] =
			(struct gpmu_job_span){ (double)sums->items[s].elapsed_ns / 1e9, figures };
		for (size_t i = 0; i < job->nr_quantities; i++) {
			figures[i] = figure_of(job, &job->quantities[i], &sums->items[s]);
			figures[i].flags |= own->marks;
		}
	}
	return 0;
}

static void summarize(const struct gpmu_job *job, size_t index)
{
	struct gpmu_quantity *quantity = &job->quantities[index];

	for (size_t i = 0; i < job->nr_runs; i++)
		add_to_mean(&quantity->total, job->runs[i].figures[index]);
	quantity->members = GPMU_NO_SPREAD;
	for (size_t i = 0; i < job->nr_members; i++)
		gpmu_spread_add(&quantity->members, job->members[i].figures[index].value, i);
}

static int compare_members(const void *left, const void *right)
{
	const struct gpmu_member *a = left, *b = right;

	return COMPARE(a->rank, b->rank)	    ?:
		       strverscmp(a->host, b->host) ?:
						      strverscmp(a->path, b->path);
}

int gpmu_job_finish(struct gpmu_job *job)
{
	struct job *own = (struct job *)job;
	size_t nr_runs = own->runs.count;

	if (!nr_runs)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "%.400s is incomplete: it was ended before it had any counts",
				 job->nr_members == 1 ? job->members->path : "every file");
	qsort(job->members, job->nr_members, sizeof(*job->members), compare_members);
	/* A run that only some members made is not a run of the job. */
	for (size_t i = 0; i < job->nr_members; i++)
		nr_runs = MIN(nr_runs, job->members[i].nr_runs ?: nr_runs);
	if (gpmu_job_check(own) ||
	    make_spans(own, &own->runs, nr_runs, &job->runs, &job->nr_runs) ||
	    make_spans(own, &own->intervals,
		       own->flags & GPMU_JOB_INTERVALS ? own->intervals.count : 0, &job->intervals,
		       &job->nr_intervals))
		return gpmu_failure();
	for (size_t i = 0; i < job->nr_quantities; i++)
		summarize(job, i);
	return gpmu_job_finish_items(own);
}
