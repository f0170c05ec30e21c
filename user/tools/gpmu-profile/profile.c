// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "profile.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

void profile_init(struct profile *profile, const struct plan *plan, enum by by)
{
	*profile = (struct profile){
		.plan = plan,
		.by = by,
		.lost = xcalloc(plan->nr_events, sizeof(*profile->lost)),
		.totals = xcalloc(plan->nr_events, sizeof(*profile->totals)),
	};
	for (size_t i = 0; i < plan->nr_events; i++)
		profile->totals[i].flags = GPMU_COUNT_NOT_COUNTED;
}

static int compare_spots(const void *a, const void *b)
{
	const struct spot *x = a, *y = b;

	return ORDER(x->place, y->place)				 ?:
		       ORDER((uintptr_t)x->object, (uintptr_t)y->object) ?:
									   ORDER(x->tid, y->tid);
}

void profile_add(struct profile *profile, const struct hit *hit, struct object *object,
		 uint64_t place)
{
	const bool threads = profile->by == BY_THREAD;
	const struct spot key = { .object = object,
				  .place = object ? place : 0,
				  .pid = threads ? hit->pid : 0,
				  .tid = threads ? hit->tid : 0 };
	struct spot **found = tfind(&key, &profile->index, compare_spots);
	struct spot *spot =
		found ? *found :
			xcalloc(1, sizeof(key) + profile->plan->nr_events * sizeof(*key.samples));

	if (!found) {
		*spot = key;
		if (object)
			object_hold(object);
		allocated(tsearch(spot, &profile->index, compare_spots));
		profile->spots = xgrow(profile->spots, profile->nr_spots, sizeof(struct spot *));
		profile->spots[profile->nr_spots++] = spot;
	}
	if (*hit->comm && hit->time_ns > spot->named_ns) {
		memcpy(spot->comm, hit->comm, sizeof(spot->comm));
		spot->named_ns = hit->time_ns;
	}
	gpmu_samples_add_one(&spot->samples[hit->index], hit->crossings);
}

struct source spot_describe(const struct spot *spot, bool with_line)
{
	return spot->object ? object_describe(spot->object, spot->place, with_line) :
			      (struct source){ 0 };
}

char *spot_name(const struct spot *spot, const struct source *source)
{
	if (source->function)
		return xstrdup(source->function);
	if (spot->object && spot->object->kind == OBJECT_ELF)
		return xasprintf("%s+0x%" PRIx64, basename(spot->object->path), source->address);
	return xstrdup(spot->object ? spot->object->path : "[unknown]");
}

/* A spot, and the row that it belongs in. */
struct member {
	struct row row;
	const struct spot *spot;
};

static struct row row_of(const struct spot *spot, enum by by)
{
	struct row row = { .object = "", .pid = spot->pid, .tid = spot->tid, .is_place = true };
	struct source source;

	if (by == BY_THREAD) {
		row.name = xstrdup(spot->comm);
		return row;
	}
	row.is_place = spot->object;
	row.object = spot->object ? spot->object->path : "";
	if (by == BY_OBJECT) {
		row.name = xstrdup(spot->object ? row.object : "[unknown]");
		return row;
	}
	source = spot_describe(spot, by == BY_LINE);
	row.function = spot_name(spot, &source);
	row.file = source.file;
	row.line = source.file ? source.line : 0;
	row.name = row.file ? xasprintf("%s:%d", basename(row.file), row.line) :
			      xstrdup(row.function);
	return row;
}

static int compare_places(const struct row *a, const struct row *b)
{
	return ORDER(a->tid, b->tid) ?:
		       strcmp(a->function ?: "", b->function ?: "") ?:
		       strcmp(a->object, b->object) ?:
		       strcmp(a->file ?: "", b->file ?: "") ?:
		       ORDER(a->line, b->line);
}

/* A thread's latest name comes first. */
static int compare_members(const void *a, const void *b)
{
	const struct member *x = a, *y = b;

	return compare_places(&x->row, &y->row) ?: ORDER(y->spot->named_ns, x->spot->named_ns);
}

static int compare_sizes(const void *a, const void *b, void *nr_events)
{
	const struct row *x = a, *y = b;

	for (size_t i = 0; i < *(const size_t *)nr_events; i++)
		if (x->cells[i].count != y->cells[i].count)
			return ORDER(y->cells[i].count, x->cells[i].count);
	return compare_places(x, y);
}

static void free_row(const struct row *row)
{
	free(row->name);
	free(row->function);
}

/* Makes the rows that have samples, and returns those by row and event. */
static struct gpmu_samples *gather(struct profile *profile)
{
	const size_t nr_events = profile->plan->nr_events;
	struct member *members = xcalloc(profile->nr_spots + 1, sizeof(*members));
	struct gpmu_samples *sums = xcalloc((profile->nr_spots + 1) * nr_events, sizeof(*sums));

	profile->rows = xcalloc(profile->nr_spots + NR_UNSAMPLED_ROWS, sizeof(*profile->rows));
	for (size_t i = 0; i < profile->nr_spots; i++)
		members[i] = (struct member){ row_of(profile->spots[i], profile->by),
					      profile->spots[i] };
	qsort(members, profile->nr_spots, sizeof(*members), compare_members);
	for (size_t i = 0; i < profile->nr_spots; i++) {
		if (i && !compare_places(&profile->rows[profile->nr_rows - 1], &members[i].row))
			free_row(&members[i].row);
		else
			profile->rows[profile->nr_rows++] = members[i].row;
		for (size_t event = 0; event < nr_events; event++)
			gpmu_samples_add(&sums[(profile->nr_rows - 1) * nr_events + event],
					 &members[i].spot->samples[event]);
	}
	free(members);
	return sums;
}

static void add_unsampled_row(struct profile *profile, const char *name)
{
	profile->rows[profile->nr_rows++] = (struct row){
		.name = xstrdup(name),
		.function = profile->by <= BY_LINE ? xstrdup(name) : NULL,
		.object = "",
	};
}

void profile_settle(struct profile *profile)
{
	const size_t *original = profile->plan->original;
	size_t nr_events = profile->plan->nr_events;
	struct gpmu_samples *sums = gather(profile);
	const size_t nr_sampled = profile->nr_rows;

	/* Like [lost], [unknown] may be any row's, so their intervals must allow for it. */
	for (size_t i = 0; i < nr_sampled * nr_events; i++)
		if (!profile->rows[i / nr_events].is_place)
			sums[i].squares = 0;
	memcpy(&sums[nr_sampled * nr_events], profile->lost, nr_events * sizeof(*sums));
	add_unsampled_row(profile, "[lost]");
	add_unsampled_row(profile, "[remainder]");
	profile->cells = xcalloc(profile->nr_rows * nr_events, sizeof(*profile->cells));
	for (size_t event = 0; event < nr_events; event++) {
		profile->totals[event] = profile->totals[original[event]];
		gpmu_samples_settle(&sums[original[event]], nr_sampled + 1, nr_events,
				    profile->totals[event].count, &profile->cells[event]);
	}
	for (size_t i = 0; i < profile->nr_rows; i++)
		profile->rows[i].cells = &profile->cells[i * nr_events];
	qsort_r(profile->rows, nr_sampled, sizeof(*profile->rows), compare_sizes, &nr_events);
	free(sums);
}

struct gpmu_estimate profile_metric(const struct profile *profile, size_t metric,
				    const struct gpmu_sampled *cells, uint32_t *flags)
{
	const struct gpmu_metric *about = gpmu_metrics_get(profile->plan->metrics, metric);
	uint32_t seen = 0;

	for (size_t i = 0; i < about->nr_events; i++)
		seen |= profile->totals[about->events[i]].flags;
	if (flags)
		*flags = seen;
	if (seen & (GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_DISTURBED))
		return (struct gpmu_estimate){ NAN, NAN, NAN };
	return gpmu_sampled_metric(profile->plan->metrics, metric, cells,
				   (double)profile->elapsed_ns / NSEC_PER_SEC,
				   (double)profile->cpu_ns / NSEC_PER_SEC);
}

static void free_spot(void *spot)
{
	object_release(((struct spot *)spot)->object);
	free(spot);
}

void profile_free(struct profile *profile)
{
	for (size_t i = 0; i < profile->nr_rows; i++)
		free_row(&profile->rows[i]);
	tdestroy(profile->index, free_spot);
	free(profile->rows);
	free(profile->cells);
	free(profile->spots);
	free(profile->totals);
	free(profile->lost);
}
