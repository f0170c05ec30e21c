// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "number.h"
#include "table.h"
#include "whole.h"

void mean_add(struct mean *mean, long double sample)
{
	const long double distance = sample - mean->value;

	mean->value += distance / ++mean->nr;
	mean->squares += (double)(distance * (sample - mean->value));
}

double mean_error(const struct mean *mean)
{
	return mean->nr > 1 && mean->squares > 0 ? sqrt(mean->squares / (mean->nr - 1) / mean->nr) :
						   0;
}

double mean_error_percent(const struct mean *mean)
{
	return mean->value > 0 ? 100 * mean_error(mean) / (double)mean->value : 0;
}

double cell_running_percent(const struct cell *cell)
{
	if (cell->running_ns >= cell->enabled_ns)
		return 100;
	return fmin(100 * (double)cell->running_ns / (double)cell->enabled_ns, 99.99);
}

bool cell_has_figure(const struct cell *cell)
{
	return cell->scaled.nr && !(cell->flags & GPMU_COUNT_NOT_COUNTED);
}

double cell_value(const struct cell *cell)
{
	return cell_has_figure(cell) ? (double)cell->scaled.value : NAN;
}

/* A run in which the target slept is a true zero in a mean, though alone it is not counted. */
static void count_run(struct cell *cell, uint32_t flags, bool idle)
{
	const bool none_so_far = !cell->runs || cell->flags & GPMU_COUNT_NOT_COUNTED;

	cell->runs++;
	cell->gaps += flags & GPMU_COUNT_NOT_COUNTED && !idle;
	cell->flags |= flags;
	if (none_so_far && flags & GPMU_COUNT_NOT_COUNTED)
		return;
	cell->flags &= ~GPMU_COUNT_NOT_COUNTED;
	/* The runs that have a figure stand in for the gaps. */
	if (cell->gaps)
		cell->flags |= GPMU_COUNT_SCALED;
}

static void add_value(struct cell *cell, const struct gpmu_value *value)
{
	if (!(value->flags & GPMU_COUNT_NOT_COUNTED) || value_is_idle(value)) {
		mean_add(&cell->scaled, value->count);
		mean_add(&cell->raw, value->raw);
	}
	cell->enabled_ns += value->enabled_ns;
	cell->running_ns += value->running_ns;
	count_run(cell, value->flags, value_is_idle(value));
}

static void add_metric(struct cell *cell, const struct plan *plan, size_t index,
		       const struct gpmu_snapshot *sums, size_t row)
{
	const struct gpmu_metric *metric = gpmu_metrics_get(plan->metrics, index);
	uint32_t flags = 0;
	double value = gpmu_metrics_value(plan->metrics, index, sums, row, &flags);
	bool idle = metric->nr_events;

	for (size_t i = 0; idle && i < metric->nr_events; i++)
		idle = value_is_idle(gpmu_snapshot_value(sums, row, metric->events[i]));
	if (idle)
		value = gpmu_metrics_compute(plan->metrics, index, plan->zeroes,
					     (double)gpmu_snapshot_elapsed_ns(sums) / NSEC_PER_SEC,
					     0);
	if (!isnan(value))
		mean_add(&cell->scaled, value);
	count_run(cell, flags, idle);
}

/* Returns false for CPUs that were never seen online, and so belong to no core or socket. */
static bool label_place(struct row *row, enum scope scope)
{
	const struct gpmu_place *place = &row->place;
	const size_t size = sizeof(row->label);
	const int die = place->die < 0 ? 0 : place->die;

	switch (scope) {
	case SCOPE_CPU:
		snprintf(row->label, size, "CPU%d", place->cpu);
		return true;
	case SCOPE_CORE:
		snprintf(row->label, size, "S%d-D%d-C%d", place->socket, die, place->core);
		return place->core >= 0;
	case SCOPE_DIE:
		snprintf(row->label, size, "S%d-D%d", place->socket, die);
		return place->socket >= 0;
	case SCOPE_SOCKET:
		snprintf(row->label, size, "S%d", place->socket);
		return place->socket >= 0;
	case SCOPE_NODE:
		snprintf(row->label, size, "N%d", place->node);
		return place->node >= 0;
	default:
		return true;
	}
}

/* The rows move as the table grows, so the index has its own copy of what tells them apart. */
struct indexed_row {
	struct row key;
	size_t position;
};

static int compare_rows(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	if (left->target != right->target)
		return left->target < right->target ? -1 : 1;
	return strcmp(left->label, right->label);
}

static struct row *find_row(struct table *table, const struct row *key)
{
	struct indexed_row *const *found = tfind(key, &table->index, compare_rows);
	struct row *row;

	if (found)
		return &table->rows[(*found)->position];
	if (table->config->repeat > 1) {
		struct indexed_row *entry = xcalloc(1, sizeof(*entry));

		*entry = (struct indexed_row){ *key, table->nr_rows };
		allocated(tsearch(entry, &table->index, compare_rows));
	}
	table->rows = xgrow(table->rows, table->nr_rows, sizeof(*table->rows));
	row = &table->rows[table->nr_rows++];
	*row = *key;
	row->events =
		xcalloc(table->plan->nr_events + table->plan->nr_metrics, sizeof(struct cell));
	row->metrics = row->events + table->plan->nr_events;
	return row;
}

static struct row *row_for(struct table *table, const struct part *part,
			   const struct gpmu_row *source, const struct threads *threads)
{
	const struct target *target = &table->config->options.target;
	struct row key = { .place = source->place, .nr_cpus = source->nr_cpus };

	if (target->kind == TARGET_CGROUPS) {
		key.target = part->indices ? part->cgroup : source->target;
		key.cgroup = key.target < 0 ? "" : target->cgroups.items[key.target].name;
	}
	if (table->config->scope == SCOPE_THREAD) {
		key.target = threads->items[source->target].tid;
		memcpy(key.label, threads->items[source->target].label, sizeof(key.label));
	}
	if (!label_place(&key, table->config->scope) && source->flags & GPMU_ROW_OFFLINE)
		return NULL;
	return find_row(table, &key);
}

static enum gpmu_level level_of(const struct config *config)
{
	static const enum gpmu_level levels[] = {
		[SCOPE_ALL] = GPMU_BY_ALL,	  [SCOPE_CPU] = GPMU_BY_CPU,
		[SCOPE_CORE] = GPMU_BY_CORE,	  [SCOPE_DIE] = GPMU_BY_DIE,
		[SCOPE_SOCKET] = GPMU_BY_SOCKET,  [SCOPE_NODE] = GPMU_BY_NODE,
		[SCOPE_THREAD] = GPMU_BY_MACHINE,
	};

	if (config->scope == SCOPE_ALL && config->options.target.kind == TARGET_CGROUPS)
		return GPMU_BY_MACHINE;
	return levels[config->scope];
}

/* By event, whether any row has a CPU on which its PMU counts. For free(). */
static bool *find_present(const struct gpmu_snapshot *sums)
{
	bool *present = xcalloc(gpmu_snapshot_nr_events(sums), sizeof(*present));

	for (size_t e = 0; e < gpmu_snapshot_nr_events(sums); e++)
		for (size_t r = 0; r < gpmu_snapshot_nr_rows(sums) && !present[e]; r++)
			present[e] = !(gpmu_snapshot_value(sums, r, e)->flags & GPMU_COUNT_ABSENT);
	return present;
}

void table_add(struct table *table, const struct part *part, const struct gpmu_snapshot *snapshot,
	       const struct threads *threads)
{
	struct gpmu_snapshot *sums = gpmu_snapshot_aggregate(snapshot, level_of(table->config));
	const struct plan *plan = table->plan;
	const struct gpmu_value uncounted = { .flags = GPMU_COUNT_NOT_COUNTED };
	bool *present;

	if (!sums)
		die_gpmu();
	present = find_present(sums);
	for (size_t r = 0; r < gpmu_snapshot_nr_rows(sums); r++) {
		struct row *row = row_for(table, part, gpmu_snapshot_row(sums, r), threads);

		if (!row)
			continue;
		for (size_t e = 0; e < gpmu_snapshot_nr_events(sums); e++) {
			/* An event that belongs to no row must not vanish from the output. */
			const struct gpmu_value *value =
				present[e] ? gpmu_snapshot_value(sums, r, e) : &uncounted;

			if (!(value->flags & GPMU_COUNT_ABSENT))
				add_value(&row->events[part->indices ? part->indices[e] : e],
					  value);
		}
		for (size_t m = 0; m < plan->nr_metrics; m++)
			add_metric(&row->metrics[m], plan, m, sums, r);
	}
	free(present);
	if (part == &plan->parts[plan->nr_parts - 1])
		mean_add(&table->started_ns, gpmu_snapshot_elapsed_ns(snapshot));
	gpmu_snapshot_free(sums);
}

static bool is_input(const struct gpmu_metric *metric, size_t event)
{
	for (size_t i = 0; i < metric->nr_events; i++)
		if (metric->events[i] == event)
			return true;
	return false;
}

void table_flag_event(struct table *table, size_t event, uint32_t flags)
{
	const struct plan *plan = table->plan;

	for (struct row *row = table->rows; row != table->rows + table->nr_rows; row++) {
		row->events[event].flags |= flags;
		for (size_t m = 0; m < plan->nr_metrics; m++)
			if (is_input(gpmu_metrics_get(plan->metrics, m), event))
				row->metrics[m].flags |= flags;
	}
}

void table_clear(struct table *table)
{
	for (size_t i = 0; i < table->nr_rows; i++)
		free(table->rows[i].events);
	free(table->rows);
	tdestroy(table->index, free);
	*table = (struct table){ .plan = table->plan, .config = table->config };
}
