// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes columns as formulas for the library, and brings their values to the table. */
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "counters.h"
#include "message.h"
#include "sysfs.h"
#include "text.h"

#define PMUS "/sys/bus/event_source/devices/"

/* One metric, and where its values go. */
struct metric_def {
	char *text; /* for gpmu_metrics_add() */
	int column;
	const char *device; /* the kind of its own row, or NULL */
	int32_t number;
	enum spread spread;
	bool divisor; /* of its column */
};

static char *metric_text(const struct column_def *def, size_t index)
{
	return def->formula ? xasprintf("column%zu=%s", index, def->formula) :
			      xstrdup(def->column.key);
}

static struct gpmu_metrics *new_metrics(struct gpmu_events **events, struct gpmu_machine *machine)
{
	*events = allocated(gpmu_events_new(machine));
	return allocated(gpmu_metrics_new(*events));
}

bool counters_can_count(struct gpmu_machine *machine, const struct column_def *def,
			enum gpmu_tier *tier)
{
	struct gpmu_events *events;
	struct gpmu_metrics *metrics = new_metrics(&events, machine);
	char *text = metric_text(def, 0);
	const int index = gpmu_metrics_add(metrics, text,
					   GPMU_EVENTS_SKIP_REFUSED | GPMU_EVENTS_SKIP_UNKNOWN);
	const struct gpmu_metric *metric = index < 0 ? NULL : gpmu_metrics_get(metrics, 0);
	const bool can = metric && !metric->refusal;

	*tier = metric && metric->refusal_kind == GPMU_ERROR_TIER ? metric->tier : GPMU_TIER_OFF;
	free(text);
	gpmu_metrics_free(metrics);
	gpmu_events_free(events);
	return can;
}

/* For globfree(). */
static glob_t find_among_pmus(const char *pattern)
{
	char *path = xasprintf(PMUS "%s", pattern);
	glob_t found = { 0 };

	glob(path, 0, NULL, &found);
	free(path);
	return found;
}

/* The sum of the source's events that one PMU has, or NULL. */
static char *sum_events(const struct pmu_source *source, const char *pmu)
{
	char *sum = NULL;

	for (size_t e = 0; e < ARRAY_SIZE(source->events) && source->events[e]; e++) {
		char *pattern;
		glob_t found;

		if (strchr(source->events[e], '=')) {
			list_append(&sum, " + ", "%s@%s@", pmu, source->events[e]);
			continue;
		}
		pattern = xasprintf("%s/events/%s", pmu, source->events[e]);
		found = find_among_pmus(pattern);
		/* NAME.scale and NAME.unit are not events. */
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (!strchr(basename(found.gl_pathv[i]), '.'))
				list_append(&sum, " + ", "%s@%s@", pmu,
					    basename(found.gl_pathv[i]));
		globfree(&found);
		free(pattern);
	}
	return sum;
}

static bool has_sign(const struct pmu_source *source)
{
	glob_t found = find_among_pmus(source->sign);
	char *line = found.gl_pathc ? sysfs_line("%s", found.gl_pathv[0]) : NULL;
	const bool has = source->sign_text ? line && !strcmp(line, source->sign_text) :
					     found.gl_pathc;

	free(line);
	globfree(&found);
	return has;
}

static void add_metric(struct counters *counters, struct metric_def metric)
{
	counters->defs = xgrow(counters->defs, counters->nr_defs, sizeof(*counters->defs));
	counters->defs[counters->nr_defs++] = metric;
}

/* Adds a metric like @model for each PMU of the source that suits. False if there is none. */
static bool plan_source(struct counters *counters, const struct pmu_source *source,
			struct metric_def model)
{
	const size_t before = counters->nr_defs;
	glob_t found;

	while (source->sign && !has_sign(source))
		source++;
	if (!source->pmu)
		return false;
	found = find_among_pmus(source->pmu);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *pmu = basename(found.gl_pathv[i]);
		char *sum = sum_events(source, pmu);

		if (!sum)
			continue;
		model.text =
			xasprintf("column%zu=(%s) %s", counters->nr_defs, sum, source->formula);
		if (model.device)
			model.number = (int32_t)strtol(strrchr(pmu, '_') + 1, NULL, 10);
		add_metric(counters, model);
		free(sum);
	}
	globfree(&found);
	return counters->nr_defs > before;
}

static bool plan_pmus(struct counters *counters, const struct column_def *def, int column,
		      bool devices)
{
	struct metric_def model = { .column = column,
				    .device = devices ? def->device : NULL,
				    .spread = def->spread };

	if (!plan_source(counters, def->sources, model))
		return false;
	model.divisor = true;
	return !def->divisors || plan_source(counters, def->divisors, model);
}

bool counters_has_pmu(const struct column_def *def)
{
	struct counters trial = { 0 };
	const bool has = plan_pmus(&trial, def, 0, false);

	counters_free(&trial);
	return has;
}

void counters_plan(struct counters *counters, const struct column_def *def, int column,
		   bool devices)
{
	if (def->origin == ORIGIN_PMU)
		plan_pmus(counters, def, column, devices);
	else
		add_metric(counters, (struct metric_def){
					     .text = metric_text(def, counters->nr_defs),
					     .column = column,
					     .spread = def->whole_cores ? SPREAD_SOCKET_MEAN :
									  SPREAD_CPU_MEAN,
				     });
}

int counters_open(struct counters *counters, struct gpmu_machine *machine, uint32_t set_flags)
{
	struct gpmu_events *events;
	char *text = NULL;

	counters->metrics = new_metrics(&events, machine);
	/* One call, so that the columns share their events. */
	for (size_t i = 0; i < counters->nr_defs; i++)
		list_append(&text, ",", "%s", counters->defs[i].text);
	if (gpmu_metrics_add(counters->metrics, text, 0) >= 0)
		counters->sampler.set = gpmu_set_new(events, set_flags);
	free(text);
	gpmu_events_free(events);
	set_remember(counters->sampler.set);
	return counters->sampler.set ? 0 : -1;
}

int counters_follow(struct counters *counters, const struct target *target)
{
	int err;

	counters->follower = follow_new(target, &counters->followed, false);
	err = follow_add_targets(counters->follower, counters->sampler.set);
	counters->followed = counters->sampler.set;
	return err;
}

int counters_start(struct counters *counters, struct gpmu_machine *machine,
		   const struct target *target)
{
	int result;

	if (!counters->nr_defs)
		return 0;
	counters->target = target;
	if (counters_open(counters, machine, 0))
		return -1;
	if (!target)
		result = gpmu_set_add_cpus(counters->sampler.set, NULL);
	else if (target->open_ended)
		result = counters_follow(counters, target);
	else
		result = target_add(target, counters->sampler.set, NULL);
	return result < 0 ? -1 : gpmu_set_start(counters->sampler.set);
}

/* The kernel refuses a group that does not fit. The extra cycles stand for the NMI watchdog's. */
bool counters_fit_twice(const struct counters *counters)
{
	const struct gpmu_set *set = counters->sampler.set;
	const struct gpmu_events *own;
	struct gpmu_set *trial = NULL;
	struct gpmu_events *both;
	bool fit;

	if (!set || gpmu_set_backend(set) != GPMU_BACKEND_PERF)
		return true;
	own = gpmu_set_events(set);
	both = allocated(gpmu_events_new(gpmu_events_machine(own)));
	fit = gpmu_events_add(both, "cycles", 0) >= 0;
	for (int copy = 0; fit && copy < 2; copy++)
		fit = gpmu_events_append(both, own, 0, gpmu_events_count(own)) >= 0;
	if (fit && gpmu_events_group(both, 0, gpmu_events_count(both), 0) >= 0)
		trial = gpmu_set_new(both, 0);
	fit = trial;
	gpmu_set_free(trial);
	gpmu_events_free(both);
	return fit;
}

static void put(struct table *table, struct row_place place, const struct metric_def *metric,
		double value, uint32_t flags)
{
	struct row *row = table_add(table, &place, metric->column, metric->divisor ? 0 : value);

	if (metric->divisor)
		row->cells[metric->column].divisor += value;
	row->cells[metric->column].flags |= flags;
	row->flags |= flags;
}

/*
 * What one CPU read of a device belongs to the device, its socket and the total. Each part is a rate
 * over its own counter's time, since they are read one after another, so it is rates that are summed.
 */
static void put_part(struct table *table, const struct metric_def *metric, int socket, double value,
		     uint32_t flags)
{
	if (metric->device)
		put(table,
		    (struct row_place){ SCOPE_DEVICE, metric->device, metric->number, socket },
		    metric, value, flags);
	put(table, place_of_socket(socket), metric, value, flags);
	put(table, place_of_total(), metric, value, flags);
}

static void put_row(const struct counters *counters, struct table *table,
		    const struct gpmu_snapshot *snapshot, size_t row, enum scope scope)
{
	const struct gpmu_place *at = &gpmu_snapshot_row(snapshot, row)->place;

	for (size_t i = 0; i < counters->nr_defs; i++) {
		const struct metric_def *metric = &counters->defs[i];
		uint32_t flags;
		const double value =
			gpmu_metrics_value(counters->metrics, i, snapshot, row, &flags);

		if (flags & GPMU_COUNT_ABSENT)
			continue;
		if (metric->spread == SPREAD_SUM) {
			if (scope == SCOPE_CPU)
				put_part(table, metric, at->socket, value, flags);
		} else if (scope == SCOPE_TOTAL) {
			put(table, place_of_total(), metric, value, flags);
		} else if (scope == SCOPE_SOCKET) {
			put(table, place_of_socket(at->socket), metric, value, flags);
		} else if (metric->spread == SPREAD_CPU_MEAN &&
			   (!counters->cpus || gpmu_cpus_has(counters->cpus, at->cpu))) {
			put(table, place_of_cpu(at->cpu, at->socket), metric, value, flags);
		}
	}
}

struct row *counters_put(const struct counters *counters, struct table *table,
			 const struct gpmu_snapshot *snapshot, size_t row, struct row_place place)
{
	for (size_t i = 0; i < counters->nr_defs; i++) {
		uint32_t flags;
		const double value =
			gpmu_metrics_value(counters->metrics, i, snapshot, row, &flags);

		put(table, place, &counters->defs[i], value, flags);
	}
	return table_add_row(table, &place);
}

/* For free(). */
static char *printable_target(const struct target *target)
{
	char *typed = target_retype(target);
	const size_t size = TEXT_ESCAPED_SIZE(strlen(typed));
	char *text = text_escape(xcalloc(size, 1), size, typed);

	free(typed);
	return text;
}

static int put_verdict(const struct counters *counters, struct table *table,
		       const struct gpmu_snapshot *total)
{
	double values[GPMU_MAX_METRICS];
	char *target = printable_target(counters->target), *sentence, *next;
	int err;

	for (size_t i = 0; i < counters->nr_defs; i++)
		values[i] = gpmu_metrics_value(counters->metrics, i, total, 0, NULL);
	err = gpmu_metrics_verdict(counters->metrics, values, target, &sentence, &next);
	free(target);
	if (err)
		return err;
	free(table->verdict);
	table->verdict = xasprintf("%s%s%s", sentence, next ? " Next: " : "", next ?: "");
	free(sentence);
	free(next);
	return 0;
}

/* A task is on no CPU, and a CPU that has never been online is in no socket: both keys are -1. */
static int64_t key_of(const struct gpmu_row *row, void *scope)
{
	return *(enum scope *)scope == SCOPE_CPU ? row->place.cpu : row->place.socket;
}

static int put_scope(const struct counters *counters, struct table *table,
		     const struct gpmu_snapshot *step, enum scope scope, bool verdict)
{
	struct gpmu_snapshot *sums = scope == SCOPE_TOTAL ?
					     gpmu_snapshot_aggregate(step, GPMU_BY_ALL) :
					     gpmu_snapshot_group(step, key_of, &scope);
	int err;

	if (!sums)
		return -1;
	for (size_t row = 0; row < gpmu_snapshot_nr_rows(sums); row++)
		put_row(counters, table, sums, row, scope);
	err = verdict && scope == SCOPE_TOTAL ? put_verdict(counters, table, sums) : 0;
	gpmu_snapshot_free(sums);
	return err;
}

/* A socket's ratio is that of its sums, so dividing has to wait for every part. */
static void divide(const struct counters *counters, struct table *table)
{
	bool is_ratio[TABLE_MAX_COLUMNS] = { 0 };

	for (size_t i = 0; i < counters->nr_defs; i++)
		is_ratio[counters->defs[i].column] |= counters->defs[i].divisor;
	for (struct row *row = table->rows; row < table->rows + table->nr_rows; row++)
		for (size_t i = 0; i < table->nr_columns; i++) {
			struct cell *cell = &row->cells[i];

			if (is_ratio[i])
				cell->value = cell->divisor > 0 ? cell->value / cell->divisor : NAN;
		}
}

/* The step that sampler_read() would give, for gpmu_snapshot_free(); the sampler stays as it is. */
static struct gpmu_snapshot *read_early(const struct sampler *sampler)
{
	struct gpmu_snapshot *total = gpmu_set_read(sampler->set);
	struct gpmu_snapshot *step = total ? gpmu_snapshot_diff(sampler->total, total) : NULL;

	gpmu_snapshot_free(total);
	return step;
}

struct gpmu_snapshot *counters_step(struct counters *counters, bool early)
{
	struct sampler *sampler = &counters->sampler;

	if (counters->follower)
		follow_prepare(counters->follower);
	if (early)
		return read_early(sampler);
	if (!sampler_read(sampler))
		return NULL;
	if (counters->follower)
		follow_prune(counters->follower, sampler->step);
	return sampler->step;
}

int counters_read(struct counters *counters, struct table *table, bool verdict, bool early)
{
	struct gpmu_snapshot *step;
	int err = 0;

	if (!counters->sampler.set)
		return 0;
	step = counters_step(counters, early);
	if (!step)
		return -1;
	for (enum scope scope = counters->total_only ? SCOPE_TOTAL : SCOPE_CPU;
	     !err && scope <= SCOPE_TOTAL; scope++)
		err = put_scope(counters, table, step, scope, verdict);
	divide(counters, table);
	if (counters->follower && follow_nr_left_out(counters->follower))
		for (size_t i = 0; i < table->nr_rows; i++)
			table->rows[i].flags |= GPMU_COUNT_MISSED;
	/* The counters' own time, so that a count divided by the seconds is its rate. */
	table->time_ns = gpmu_snapshot_time_ns(step);
	if (early)
		gpmu_snapshot_free(step);
	return err;
}

void counters_free(struct counters *counters)
{
	for (size_t i = 0; i < counters->nr_defs; i++)
		free(counters->defs[i].text);
	free(counters->defs);
	follow_free(counters->follower);
	set_forget(counters->sampler.set);
	sampler_close(&counters->sampler);
	gpmu_metrics_free(counters->metrics);
	memset(counters, 0, sizeof(*counters));
}
