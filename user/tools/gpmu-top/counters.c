// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes columns as formulas for the library, and brings their values to the table. */
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "message.h"
#include "counters.h"
#include "text.h"

#define PMUS "/sys/bus/event_source/devices/"
#define DOUBTFUL \
	(GPMU_COUNT_PARTIAL | GPMU_COUNT_DISTURBED | GPMU_COUNT_UNVERIFIED | GPMU_COUNT_MISSED)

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
	if (!def->formula)
		return xstrdup(def->column.key);
	if (def->whole_cores)
		return xasprintf("column%zu=(%s) * %f", index, def->formula,
				 host_threads_per_core());
	return xasprintf("column%zu=%s", index, def->formula);
}

bool counters_can_count(struct gpmu_machine *machine, const struct column_def *def,
			enum gpmu_tier *tier)
{
	struct gpmu_events *events = gpmu_events_new(machine);
	struct gpmu_metrics *metrics = events ? gpmu_metrics_new(events) : NULL;
	char *text = metric_text(def, 0);
	const bool can = metrics && gpmu_metrics_add(metrics, text, 0) >= 0;

	*tier = GPMU_TIER_OFF;
	if (!can && gpmu_error_kind() == GPMU_ERROR_TIER &&
	    gpmu_metrics_add(metrics, text, GPMU_EVENTS_SKIP_REFUSED) >= 0)
		*tier = gpmu_metrics_get(metrics, 0)->tier;
	free(text);
	gpmu_metrics_free(metrics);
	gpmu_events_free(events);
	return can;
}

static void append(char **text, const char *separator, const char *more)
{
	char *joined = *text ? xasprintf("%s%s%s", *text, separator, more) : xstrdup(more);

	free(*text);
	*text = joined;
}

static void add_event(char **sum, const char *pmu, const char *event)
{
	char *term = xasprintf("%s@%s@", pmu, event);

	append(sum, " + ", term);
	free(term);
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
			add_event(&sum, pmu, source->events[e]);
			continue;
		}
		pattern = xasprintf("%s/events/%s", pmu, source->events[e]);
		found = find_among_pmus(pattern);
		/* NAME.scale and NAME.unit are not events. */
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (!strchr(basename(found.gl_pathv[i]), '.'))
				add_event(&sum, pmu, basename(found.gl_pathv[i]));
		globfree(&found);
		free(pattern);
	}
	return sum;
}

static bool has_sign(const struct pmu_source *source)
{
	glob_t found = find_among_pmus(source->sign);
	char line[HOST_LINE_SIZE];
	const bool has = found.gl_pathc &&
			 (!source->sign_text ||
			  !strcmp(host_line(found.gl_pathv[0], line), source->sign_text));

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

int counters_start(struct counters *counters, struct gpmu_machine *machine,
		   const struct target *target)
{
	char *text = NULL;
	int err;

	if (!counters->nr_defs)
		return 0;
	counters->events = gpmu_events_new(machine);
	counters->metrics = counters->events ? gpmu_metrics_new(counters->events) : NULL;
	if (!counters->metrics)
		return -1;
	/* One call, so that the columns share their events. */
	for (size_t i = 0; i < counters->nr_defs; i++)
		append(&text, ",", counters->defs[i].text);
	err = gpmu_metrics_add(counters->metrics, text, 0);
	free(text);
	if (err < 0)
		return err;

	counters->target = target;
	counters->by_cpu = !target || target->kind == TARGET_CPUS ||
			   (target->kind == TARGET_CGROUPS && target->cgroups.nr == 1);
	counters->set = gpmu_set_new(counters->events, 0);
	if (!counters->set)
		return -1;
	err = target ? target_add(target, counters->set, NULL) :
		       gpmu_set_add_cpus(counters->set, NULL);
	return err < 0 ? err : gpmu_set_start(counters->set);
}

static void put(struct table *table, struct row_place place, const struct metric_def *metric,
		double value, uint32_t flags)
{
	struct row *row = table_add(table, &place, metric->column, metric->divisor ? 0 : value);

	if (metric->divisor)
		row->cells[metric->column].divisor += value;
	row->scaled |= !!(flags & GPMU_COUNT_SCALED);
	row->flagged |= !!(flags & DOUBTFUL);
}

/* What one CPU read of a device belongs to the device, its socket and the total. */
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
		    const struct gpmu_snapshot *snapshot, size_t row, enum gpmu_level level)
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
			if (level == GPMU_BY_CPU)
				put_part(table, metric, at->socket, value, flags);
		} else if (level == GPMU_BY_ALL) {
			put(table, place_of_total(), metric, value, flags);
		} else if (level == GPMU_BY_SOCKET) {
			/* A CPU that has never been online is in no socket. */
			if (at->socket >= 0)
				put(table, place_of_socket(at->socket), metric, value, flags);
		} else if (metric->spread == SPREAD_CPU_MEAN &&
			   (!counters->cpus || gpmu_cpus_has(counters->cpus, at->cpu))) {
			put(table, place_of_cpu(at->cpu, at->socket), metric, value, flags);
		}
	}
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

static int put_level(const struct counters *counters, struct table *table,
		     const struct gpmu_snapshot *span, enum gpmu_level level, bool verdict)
{
	struct gpmu_snapshot *sums = gpmu_snapshot_aggregate(span, level);
	int err;

	if (!sums)
		return -1;
	for (size_t row = 0; row < gpmu_snapshot_nr_rows(sums); row++)
		put_row(counters, table, sums, row, level);
	err = verdict ? put_verdict(counters, table, sums) : 0;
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

int counters_read(struct counters *counters, struct table *table, bool verdict)
{
	struct gpmu_snapshot *now, *span;
	int err = 0;

	if (!counters->set)
		return 0;
	now = gpmu_set_read(counters->set);
	span = now ? gpmu_snapshot_diff(counters->last, now) : NULL;
	gpmu_snapshot_free(counters->last);
	counters->last = now;
	if (!span)
		return -1;
	if (counters->by_cpu)
		err = put_level(counters, table, span, GPMU_BY_CPU, false) ?:
			      put_level(counters, table, span, GPMU_BY_SOCKET, false);
	if (!err)
		err = put_level(counters, table, span, GPMU_BY_ALL, verdict);
	divide(counters, table);
	gpmu_snapshot_free(span);
	return err;
}

void counters_free(struct counters *counters)
{
	for (size_t i = 0; i < counters->nr_defs; i++)
		free(counters->defs[i].text);
	free(counters->defs);
	gpmu_snapshot_free(counters->last);
	gpmu_set_free(counters->set);
	gpmu_metrics_free(counters->metrics);
	gpmu_events_free(counters->events);
	memset(counters, 0, sizeof(*counters));
}
