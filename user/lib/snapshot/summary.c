// SPDX-License-Identifier: LGPL-2.1-or-later
/* Means of counts and metrics over several snapshots. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "snapshot/ratio.h"

void gpmu_mean_add(struct gpmu_mean *mean, long double sample)
{
	const long double distance = sample - mean->value;

	mean->value += distance / ++mean->nr;
	mean->squares += (double)(distance * (sample - mean->value));
	if (mean->nr > 1 && mean->squares > 0)
		mean->error = sqrt(mean->squares / (mean->nr - 1) / mean->nr);
	mean->error_percent = mean->value > 0 ? 100 * mean->error / (double)mean->value : 0;
}

struct gpmu_summary *gpmu_summary_new(const struct gpmu_events *events, size_t nr_named,
				      const struct gpmu_metrics *metrics)
{
	struct gpmu_summary *summary = gpmu_alloc(1, sizeof(*summary) + nr_named);

	if (!summary)
		return NULL;
	*summary = (struct gpmu_summary){
		.events = events,
		.metrics = metrics,
		.nr_events = gpmu_events_count(events),
		.nr_metrics = metrics ? gpmu_metrics_count(metrics) : 0,
		.nr_named = nr_named,
		.roles = (uint8_t *)(summary + 1),
	};
	for (size_t i = 0; i < nr_named; i++)
		summary->roles[i] = gpmu_ratio_role(gpmu_events_get(events, i));
	return summary;
}

void gpmu_summary_free(struct gpmu_summary *summary)
{
	if (!summary)
		return;
	for (size_t i = 0; i < summary->nr_rows; i++) {
		free(summary->rows[i].name);
		free(summary->rows[i].events);
	}
	free(summary->rows);
	free(summary);
}

/* Called after a snapshot's figure, if it had one, has been added to the cell's count. */
static void add_flags(struct gpmu_summary_cell *cell, uint32_t flags)
{
	cell->flags |= flags;
	/* The snapshots that have a figure stand in for those that lack one. */
	if (cell->count.nr && (cell->flags & GPMU_COUNT_NOT_COUNTED))
		cell->flags = (cell->flags & ~GPMU_COUNT_NOT_COUNTED) | GPMU_COUNT_SCALED;
}

static void add_value(struct gpmu_summary_cell *cell, const struct gpmu_value *value,
		      uint32_t flags)
{
	if (!(flags & GPMU_COUNT_NOT_COUNTED)) {
		gpmu_mean_add(&cell->count, value->count);
		gpmu_mean_add(&cell->raw, value->raw);
	}
	add_flags(cell, flags);
	gpmu_mean_add(&cell->enabled_ns, value->enabled_ns);
	gpmu_mean_add(&cell->running_ns, value->running_ns);
	cell->running_percent = 100;
	if (cell->running_ns.value < cell->enabled_ns.value)
		cell->running_percent =
			fmin((double)(100 * cell->running_ns.value / cell->enabled_ns.value),
			     99.99);
}

static bool is_in_any_row(const struct gpmu_snapshot *snapshot, size_t event)
{
	for (size_t row = 0; row < gpmu_snapshot_nr_rows(snapshot); row++)
		if (!(gpmu_snapshot_get_flags(snapshot, row, event) & GPMU_COUNT_ABSENT))
			return true;
	return false;
}

static void add_row(const struct gpmu_summary *summary, struct gpmu_summary_row *to,
		    const struct gpmu_snapshot *snapshot, size_t row, const size_t *columns)
{
	to->nr_cpus = gpmu_snapshot_row(snapshot, row)->nr_cpus;
	gpmu_mean_add(&to->elapsed_ns, gpmu_snapshot_row(snapshot, row)->elapsed_ns);
	for (size_t i = 0; i < gpmu_snapshot_nr_events(snapshot); i++) {
		const uint32_t flags = gpmu_snapshot_get_flags(snapshot, row, i);

		/* An event that belongs to no row is not counted in each, so that it cannot vanish. */
		if (!(flags & GPMU_COUNT_ABSENT) || !is_in_any_row(snapshot, i))
			add_value(&to->events[columns ? columns[i] : i],
				  gpmu_snapshot_value(snapshot, row, i),
				  flags & ~GPMU_COUNT_ABSENT);
	}
	for (size_t i = 0; i < summary->nr_metrics; i++) {
		uint32_t flags;
		const double value = gpmu_metrics_value(summary->metrics, i, snapshot, row, &flags);

		if (!isnan(value))
			gpmu_mean_add(&to->metrics[i].count, value);
		add_flags(&to->metrics[i], flags);
	}
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(((const struct gpmu_summary_row *)a)->key,
		       ((const struct gpmu_summary_row *)b)->key);
}

/* Finds the row with @key among the first @nr_old, or else appends it. The array has room. */
static struct gpmu_summary_row *find_row(struct gpmu_summary *summary, size_t nr_old, int64_t key)
{
	struct gpmu_summary_row wanted = { .key = key };
	struct gpmu_summary_row *row =
		bsearch(&wanted, summary->rows, nr_old, sizeof(*row), compare_rows);

	if (row)
		return row;
	wanted.events = gpmu_alloc(summary->nr_events + summary->nr_metrics, sizeof(*row->events));
	if (!wanted.events)
		return NULL;
	wanted.metrics = wanted.events + summary->nr_events;
	summary->rows[summary->nr_rows] = wanted;
	return &summary->rows[summary->nr_rows++];
}

int gpmu_summary_add(struct gpmu_summary *summary, const struct gpmu_snapshot *snapshot,
		     const char *const *names, const size_t *columns)
{
	const size_t nr_old = summary->nr_rows, nr_new = gpmu_snapshot_nr_rows(snapshot);
	struct gpmu_summary_row *rows =
		reallocarray(summary->rows, nr_old + nr_new + 1, sizeof(*rows));
	size_t i;

	if (!rows)
		return gpmu_fail_memory();
	summary->rows = rows;
	summary->backend = gpmu_snapshot_get_backend(snapshot);
	for (i = 0; i < nr_new; i++) {
		const struct gpmu_row *from = gpmu_snapshot_row(snapshot, i);
		char *name = strdup(from->target < 0 ? "" :
				    names	     ? names[from->target] :
					    gpmu_snapshot_get_target_name(snapshot, from->target));
		struct gpmu_summary_row *to = name ? find_row(summary, nr_old, from->key) : NULL;

		if (!to) {
			free(name);
			break;
		}
		free(to->name);
		to->name = name;
		add_row(summary, to, snapshot, i, columns);
	}
	qsort(rows, summary->nr_rows, sizeof(*rows), compare_rows);
	return i < nr_new ? gpmu_fail_memory() : 0;
}
