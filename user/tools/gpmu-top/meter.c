// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes columns as formulas for the library, and brings their values to the sheet. */
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "message.h"
#include "meter.h"
#include "text.h"

#define PMUS "/sys/bus/event_source/devices/"
#define DOUBTFUL \
	(GPMU_COUNT_PARTIAL | GPMU_COUNT_DISTURBED | GPMU_COUNT_UNVERIFIED | GPMU_COUNT_MISSED)

/* One metric, and where its values go. */
struct feed {
	char *text; /* for gpmu_metrics_add() */
	int column;
	const char *device; /* the kind of its own row, or NULL */
	int32_t number;
	enum spread spread;
	bool divisor; /* of its column */
};

static char *metric_text(const struct recipe *recipe, size_t index)
{
	if (!recipe->formula)
		return xstrdup(recipe->column.key);
	if (recipe->whole_cores)
		return xasprintf("column%zu=(%s) * %f", index, recipe->formula,
				 host_threads_per_core());
	return xasprintf("column%zu=%s", index, recipe->formula);
}

bool meter_can_count(struct gpmu_machine *machine, const struct recipe *recipe,
		     enum gpmu_tier *tier)
{
	struct gpmu_events *events = gpmu_events_new(machine);
	struct gpmu_metrics *metrics = events ? gpmu_metrics_new(events) : NULL;
	char *text = metric_text(recipe, 0);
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
static char *sum_events(const struct source *source, const char *pmu)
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

static bool has_sign(const struct source *source)
{
	glob_t found = find_among_pmus(source->sign);
	char line[HOST_LINE_SIZE];
	const bool has = found.gl_pathc &&
			 (!source->sign_text ||
			  !strcmp(host_line(found.gl_pathv[0], line), source->sign_text));

	globfree(&found);
	return has;
}

static void add_feed(struct meter *meter, struct feed feed)
{
	meter->feeds = xgrow(meter->feeds, meter->nr_feeds, sizeof(*meter->feeds));
	meter->feeds[meter->nr_feeds++] = feed;
}

/* Adds a feed like @model for each PMU of the source that suits. False if there is none. */
static bool plan_source(struct meter *meter, const struct source *source, struct feed model)
{
	const size_t before = meter->nr_feeds;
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
		model.text = xasprintf("column%zu=(%s) %s", meter->nr_feeds, sum, source->formula);
		if (model.device)
			model.number = (int32_t)strtol(strrchr(pmu, '_') + 1, NULL, 10);
		add_feed(meter, model);
		free(sum);
	}
	globfree(&found);
	return meter->nr_feeds > before;
}

static bool plan_pmus(struct meter *meter, const struct recipe *recipe, int column, bool devices)
{
	struct feed model = { .column = column,
			      .device = devices ? recipe->device : NULL,
			      .spread = recipe->spread };

	if (!plan_source(meter, recipe->sources, model))
		return false;
	model.divisor = true;
	return !recipe->divisors || plan_source(meter, recipe->divisors, model);
}

bool meter_has_pmu(const struct recipe *recipe)
{
	struct meter trial = { 0 };
	const bool has = plan_pmus(&trial, recipe, 0, false);

	meter_free(&trial);
	return has;
}

void meter_plan(struct meter *meter, const struct recipe *recipe, int column, bool devices)
{
	if (recipe->origin == ORIGIN_PMU)
		plan_pmus(meter, recipe, column, devices);
	else
		add_feed(meter, (struct feed){
					.text = metric_text(recipe, meter->nr_feeds),
					.column = column,
					.spread = recipe->whole_cores ? SPREAD_SOCKET_MEAN :
									SPREAD_CPU_MEAN,
				});
}

int meter_start(struct meter *meter, struct gpmu_machine *machine, const struct target *target)
{
	char *text = NULL;
	int err;

	if (!meter->nr_feeds)
		return 0;
	meter->events = gpmu_events_new(machine);
	meter->metrics = meter->events ? gpmu_metrics_new(meter->events) : NULL;
	if (!meter->metrics)
		return -1;
	/* One call, so that the columns share their events. */
	for (size_t i = 0; i < meter->nr_feeds; i++)
		append(&text, ",", meter->feeds[i].text);
	err = gpmu_metrics_add(meter->metrics, text, 0);
	free(text);
	if (err < 0)
		return err;

	meter->target = target;
	meter->by_cpu = !target || target->kind == TARGET_CPUS ||
			(target->kind == TARGET_CGROUPS && target->cgroups.nr == 1);
	meter->set = gpmu_set_new(meter->events, 0);
	if (!meter->set)
		return -1;
	err = target ? target_add(target, meter->set, NULL) : gpmu_set_add_cpus(meter->set, NULL);
	return err < 0 ? err : gpmu_set_start(meter->set);
}

static void put(struct sheet *sheet, struct place place, const struct feed *feed, double value,
		uint32_t flags)
{
	struct row *row = sheet_add(sheet, &place, feed->column, feed->divisor ? 0 : value);

	if (feed->divisor)
		row->cells[feed->column].divisor += value;
	row->scaled |= !!(flags & GPMU_COUNT_SCALED);
	row->flagged |= !!(flags & DOUBTFUL);
}

/* What one CPU read of a device belongs to the device, its socket and the total. */
static void put_part(struct sheet *sheet, const struct feed *feed, int socket, double value,
		     uint32_t flags)
{
	if (feed->device)
		put(sheet, (struct place){ SCOPE_DEVICE, feed->device, feed->number, socket }, feed,
		    value, flags);
	put(sheet, place_of_socket(socket), feed, value, flags);
	put(sheet, place_of_total(), feed, value, flags);
}

static void put_row(const struct meter *meter, struct sheet *sheet,
		    const struct gpmu_snapshot *snapshot, size_t row, enum gpmu_level level)
{
	const struct gpmu_place *at = &gpmu_snapshot_row(snapshot, row)->place;

	for (size_t i = 0; i < meter->nr_feeds; i++) {
		const struct feed *feed = &meter->feeds[i];
		uint32_t flags;
		const double value = gpmu_metrics_value(meter->metrics, i, snapshot, row, &flags);

		if (flags & GPMU_COUNT_ABSENT)
			continue;
		if (feed->spread == SPREAD_SUM) {
			if (level == GPMU_BY_CPU)
				put_part(sheet, feed, at->socket, value, flags);
		} else if (level == GPMU_BY_ALL) {
			put(sheet, place_of_total(), feed, value, flags);
		} else if (level == GPMU_BY_SOCKET) {
			/* A CPU that has never been online is in no socket. */
			if (at->socket >= 0)
				put(sheet, place_of_socket(at->socket), feed, value, flags);
		} else if (feed->spread == SPREAD_CPU_MEAN &&
			   (!meter->cpus || gpmu_cpus_has(meter->cpus, at->cpu))) {
			put(sheet, place_of_cpu(at->cpu, at->socket), feed, value, flags);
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

static int put_verdict(const struct meter *meter, struct sheet *sheet,
		       const struct gpmu_snapshot *total)
{
	double values[GPMU_MAX_METRICS];
	char *target = printable_target(meter->target), *sentence, *next;
	int err;

	for (size_t i = 0; i < meter->nr_feeds; i++)
		values[i] = gpmu_metrics_value(meter->metrics, i, total, 0, NULL);
	err = gpmu_metrics_verdict(meter->metrics, values, target, &sentence, &next);
	free(target);
	if (err)
		return err;
	free(sheet->verdict);
	sheet->verdict = xasprintf("%s%s%s", sentence, next ? " Next: " : "", next ?: "");
	free(sentence);
	free(next);
	return 0;
}

static int put_level(const struct meter *meter, struct sheet *sheet,
		     const struct gpmu_snapshot *span, enum gpmu_level level, bool verdict)
{
	struct gpmu_snapshot *sums = gpmu_snapshot_aggregate(span, level);
	int err;

	if (!sums)
		return -1;
	for (size_t row = 0; row < gpmu_snapshot_nr_rows(sums); row++)
		put_row(meter, sheet, sums, row, level);
	err = verdict ? put_verdict(meter, sheet, sums) : 0;
	gpmu_snapshot_free(sums);
	return err;
}

/* A socket's ratio is that of its sums, so dividing has to wait for every part. */
static void divide(const struct meter *meter, struct sheet *sheet)
{
	bool is_ratio[SHEET_MAX_COLUMNS] = { 0 };

	for (size_t i = 0; i < meter->nr_feeds; i++)
		is_ratio[meter->feeds[i].column] |= meter->feeds[i].divisor;
	for (struct row *row = sheet->rows; row < sheet->rows + sheet->nr_rows; row++)
		for (size_t i = 0; i < sheet->nr_columns; i++) {
			struct cell *cell = &row->cells[i];

			if (is_ratio[i])
				cell->value = cell->divisor > 0 ? cell->value / cell->divisor : NAN;
		}
}

int meter_read(struct meter *meter, struct sheet *sheet, bool verdict)
{
	struct gpmu_snapshot *now, *span;
	int err = 0;

	if (!meter->set)
		return 0;
	now = gpmu_set_read(meter->set);
	span = now ? gpmu_snapshot_diff(meter->last, now) : NULL;
	gpmu_snapshot_free(meter->last);
	meter->last = now;
	if (!span)
		return -1;
	if (meter->by_cpu)
		err = put_level(meter, sheet, span, GPMU_BY_CPU, false) ?:
			      put_level(meter, sheet, span, GPMU_BY_SOCKET, false);
	if (!err)
		err = put_level(meter, sheet, span, GPMU_BY_ALL, verdict);
	divide(meter, sheet);
	gpmu_snapshot_free(span);
	return err;
}

void meter_free(struct meter *meter)
{
	for (size_t i = 0; i < meter->nr_feeds; i++)
		free(meter->feeds[i].text);
	free(meter->feeds);
	gpmu_snapshot_free(meter->last);
	gpmu_set_free(meter->set);
	gpmu_metrics_free(meter->metrics);
	gpmu_events_free(meter->events);
	memset(meter, 0, sizeof(*meter));
}
