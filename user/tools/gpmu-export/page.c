// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "label.h"
#include "page.h"

struct page {
	FILE *file;
	const struct series *series;
	const struct monitor *monitor;
	const struct gpmu_snapshot *totals;
	uint32_t more_flags;
	bool last;
	struct place {
		size_t row; /* in @totals */
		char *labels; /* all but the event's, each with a comma after it */
		bool gone;
	} * places;
	size_t nr_places;
	char **events; /* a label for each reported event */
};

static void add_label(char **labels, const char *key, const char *value)
{
	char *label = value ? label_new(key, value) : NULL;

	if (label)
		list_append(labels, "", "%s,", label);
	free(label);
}

/*
 * A target's labels, each with a comma after it, for free(); NULL if it is not on this page. A
 * container is held back until its labels are final. A cgroup that has gone is on one more page,
 * with its last totals, and again if there is @news_ns of it.
 */
static char *target_labels(const struct page *page, const struct series *series, int64_t key,
			   uint64_t news_ns)
{
	const struct followed *cgroup = follow_by_key(series->follower, key);
	const struct target *target = series->target;
	char *labels;

	if (target->nr_ids)
		return xasprintf("%s=\"%d\",", target->kind == TARGET_THREADS ? "tid" : "pid",
				 target->ids[key]);
	if (target->kind != TARGET_CGROUPS)
		return xstrdup("");
	if (!cgroup)
		return NULL;
	if (cgroup->container) {
		const uint64_t settled_ns = follow_settle(series->follower, cgroup,
							  page->last ? NO_DEADLINE : now_ns());

		if (!settled_ns)
			return NULL;
		news_ns = MAX(news_ns, settled_ns);
	}
	if (cgroup->gone_ns && MAX(cgroup->gone_ns, news_ns) < page->series->printed_ns)
		return NULL;

	labels = xstrdup("");
	if (!cgroup->container)
		add_label(&labels, "cgroup", cgroup->path);
	for (enum container_field i = 0; cgroup->container && i < NR_CONTAINER_FIELDS; i++)
		add_label(&labels, container_keys[i], container_field(cgroup->container, i));
	return labels;
}

static void list_places(struct page *page, const struct series *series)
{
	const struct gpmu_row *row;

	for (size_t i = 0; (row = gpmu_snapshot_row(page->totals, i)); i++) {
		const int64_t key = row->key / NR_PLACES;
		const struct followed *cgroup = follow_by_key(series->follower, key);
		char *labels = target_labels(page, series, key, 0);

		if (!labels)
			continue;
		if (series->by != GPMU_BY_MACHINE)
			list_append(&labels, "", "%s=\"%d\",",
				    series->by == GPMU_BY_CPU ? "cpu" : "socket",
				    (int)(row->key % NR_PLACES));
		page->places = xgrow(page->places, page->nr_places, sizeof(*page->places));
		page->places[page->nr_places++] =
			(struct place){ i, labels, cgroup && cgroup->gone_ns };
	}
}

/* A family's series must stand together, after its name. */
static void start_family(FILE *file, const char *name, const char *type, const char *help)
{
	fprintf(file, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void start_series(FILE *file, const char *name, const char *place, const char *subject)
{
	fputs_unlocked(name, file);
	fputc_unlocked('{', file);
	fputs_unlocked(place, file);
	fputs_unlocked(subject, file);
	fputs_unlocked("} ", file);
}

static void print_verdict(const struct page *page, const char *name, const char *place,
			  const char *subject, struct verdict verdict)
{
	const uint32_t flags = verdict.ever | page->more_flags;

	for (uint32_t flag = 1; flag <= flags; flag <<= 1)
		if (flags & flag)
			fprintf(page->file, "%s{%s%s,flag=\"%s\"} %d\n", name, place, subject,
				gpmu_count_flag_name(flag),
				!!((verdict.recent | page->more_flags) & flag));
}

enum column {
	COLUMN_COUNT,
	COLUMN_ENABLED,
	COLUMN_RUNNING,
	COLUMN_FLAGS,
};

static void print_total(const struct page *page, enum column column, const char *name,
			const struct place *place, size_t reported)
{
	const struct monitor *monitor = page->monitor;
	const size_t index = monitor->reported[reported];
	const struct gpmu_event *event = gpmu_events_get(monitor->events, index);
	const struct gpmu_value *total = gpmu_snapshot_value(page->totals, place->row, index);
	const uint64_t ns = column == COLUMN_ENABLED ? total->enabled_ns : total->running_ns;
	const struct gpmu_row *row = gpmu_snapshot_row(page->totals, place->row);

	if (total->flags & GPMU_COUNT_ABSENT ||
	    (row->place.cpu >= 0 && row->flags & GPMU_ROW_OFFLINE &&
	     !gpmu_totals_is_current(monitor->totals, place->row, index)))
		return;
	if (column == COLUMN_FLAGS) {
		struct verdict verdict = monitor_verdict(monitor, place->row, index);

		/* A container that was held back may have gone several scrapes ago. */
		verdict.recent |= place->gone ? GPMU_COUNT_GONE : 0;
		print_verdict(page, name, place->labels, page->events[reported], verdict);
		return;
	}
	/* All that a cgroup ran may have come before it was seen. */
	if (column == COLUMN_COUNT && total->flags & GPMU_COUNT_MISSED && !total->count)
		return;
	/* The times go on when the count is absent, and so tell why it is. */
	if (column == COLUMN_COUNT && !gpmu_totals_is_current(monitor->totals, place->row, index) &&
	    !(place->gone && total->running_ns))
		return;
	start_series(page->file, name, place->labels, page->events[reported]);
	if (column != COLUMN_COUNT)
		fprintf(page->file, "%" PRIu64 ".%09" PRIu64 "\n", ns / NSEC_PER_SEC,
			ns % NSEC_PER_SEC);
	else if (event->source == GPMU_SOURCE_PMU && event->scale != 1)
		fprintf(page->file, "%.17g\n", (double)total->count * event->scale);
	else
		fprintf(page->file, "%" PRIu64 "\n", total->count);
}

static void print_totals(const struct page *page, enum column column, const char *name,
			 const char *help)
{
	start_family(page->file, name, column == COLUMN_FLAGS ? "gauge" : "counter", help);
	for (size_t p = 0; p < page->nr_places; p++)
		for (size_t i = 0; i < page->monitor->nr_reported; i++)
			print_total(page, column, name, &page->places[p], i);
}

static void print_metrics(const struct page *page, bool as_flags, const char *name,
			  const char *help)
{
	const struct gpmu_metric *metric;

	for (size_t i = 0; (metric = gpmu_metrics_get(page->monitor->metrics, i)); i++) {
		char *label = label_new("metric", metric->name);

		if (!i)
			start_family(page->file, name, "gauge", help);
		for (size_t p = 0; p < page->nr_places; p++) {
			const struct place *place = &page->places[p];
			uint32_t flags;
			const double value = monitor_metric(page->monitor, place->row, i, &flags);

			if (as_flags) {
				print_verdict(page, name, place->labels, label,
					      (struct verdict){ flags, flags });
			} else if (!isnan(value)) {
				start_series(page->file, name, place->labels, label);
				fprintf(page->file, "%.9g\n", value);
			}
		}
		free(label);
	}
}

enum threshold_column {
	THRESHOLD_ALERTS,
	THRESHOLD_FLAGS,
	THRESHOLD_UP,
};

static void print_standings(const struct page *page, enum threshold_column column, const char *name,
			    const char *subject, const struct series *series, size_t index)
{
	for (size_t i = 0; i < series->monitor.nr_targets; i++) {
		const struct monitor_target *target = &series->monitor.targets[i];
		const struct standing *standing = &target->standings[index];
		char *labels = target_labels(page, series, target->key, target->raised_ns);
		struct verdict verdict = standing->verdict;

		/* A late threshold lacks the time for which it was left out. */
		if (series != page->series)
			verdict.ever |= GPMU_COUNT_PARTIAL;
		if (labels && column == THRESHOLD_FLAGS)
			print_verdict(page, name, labels, subject, verdict);
		else if (labels)
			fprintf(page->file, "%s{%s%s} %" PRIu64 "\n", name, labels, subject,
				standing->alerts);
		free(labels);
	}
}

static void print_thresholds(const struct page *page, enum threshold_column column,
			     const char *name, const char *help)
{
	for (size_t i = 0; i < page->monitor->nr_thresholds; i++) {
		const struct monitor_threshold *threshold = &page->monitor->thresholds[i];
		const struct series *late = page->series->late ? page->series->late[i] : NULL;
		const bool up = late ? late->current : !threshold->refusal;
		char *own = label_new("name", threshold->name);
		char *event = label_new("event", threshold->watched);

		if (!i)
			start_family(page->file, name,
				     column == THRESHOLD_ALERTS ? "counter" : "gauge", help);
		list_append(&own, ",", "%s", event);
		if (column == THRESHOLD_UP)
			fprintf(page->file, "%s{%s} %d\n", name, own,
				up && !(late && follow_nr_left_out(late->follower)));
		else if (up)
			print_standings(page, column, name, own, late ?: page->series,
					late ? 0 : i);
		free(own);
		free(event);
	}
}

static void print_doubts(const struct page *page)
{
	start_family(page->file, "gpmu_flagged_collections_total", "counter",
		     "Collections in which some count could not be trusted, by cause.");
	for (int bit = 0; gpmu_count_flag_name(1U << bit); bit++)
		if (GPMU_COUNT_DOUBTFUL & 1U << bit)
			fprintf(page->file,
				"gpmu_flagged_collections_total{flag=\"%s\"} %" PRIu64 "\n",
				gpmu_count_flag_name(1U << bit),
				page->monitor->flagged[bit] + !!(page->more_flags & 1U << bit));
}

static void print_gauge(FILE *file, const char *name, uint64_t value, const char *help)
{
	start_family(file, name, "gauge", help);
	fprintf(file, "%s %" PRIu64 "\n", name, value);
}

static void print_state(FILE *file, const struct monitor *monitor, bool current)
{
	const struct gpmu_machine_info *info = &monitor->info;

	start_family(file, "gpmu_info", "gauge", "The processor, its PMU type and the back end.");
	fprintf(file, "gpmu_info{platform=\"%s\",tier=\"%s\",backend=\"%s\"} 1\n",
		info->platform ? info->platform : "unknown",
		info->source == GPMU_TIER_SOURCE_UNKNOWN ? "unknown" : gpmu_tier_name(info->tier),
		monitor->sampler.set ? gpmu_backend_name(info->backend) : "none");
	print_gauge(file, "gpmu_up", current, "Whether the exporter could read its counters.");
	print_gauge(file, "gpmu_page_timestamp_seconds", (uint64_t)time(NULL),
		    "When this page was made.");
}

void page_print(FILE *file, struct series *series, bool last, uint32_t more_flags)
{
	const struct monitor *monitor = &series->monitor;
	struct page page = {
		.file = file,
		.series = series,
		.monitor = monitor,
		.more_flags = more_flags,
		.last = last,
	};

	print_state(file, monitor, series->current);
	if (!series->current)
		return;
	if (series->target->kind == TARGET_CGROUPS)
		print_gauge(file, "gpmu_cgroups_left_out", follow_nr_left_out(series->follower),
			    "Cgroups that are selected and cannot be counted.");
	page.totals = gpmu_totals_get_snapshot(monitor->totals);
	list_places(&page, series);
	page.events = xcalloc(monitor->nr_reported, sizeof(char *));
	for (size_t i = 0; i < monitor->nr_reported; i++)
		page.events[i] =
			label_new("event",
				  gpmu_events_get(monitor->events, monitor->reported[i])->name);

	print_totals(&page, COLUMN_COUNT, "gpmu_events_total",
		     "Events counted, scaled up for multiplexing.");
	print_totals(&page, COLUMN_ENABLED, "gpmu_enabled_seconds_total",
		     "CPU time for which the event was to be counted.");
	print_totals(&page, COLUMN_RUNNING, "gpmu_running_seconds_total",
		     "CPU time for which the event had a counter.");
	print_totals(&page, COLUMN_FLAGS, "gpmu_event_flag",
		     "Why a total may be wrong: 1 if since the previous scrape, 0 if only earlier.");
	print_metrics(&page, false, "gpmu_metric",
		      "A metric of gpmu-metrics(7), over the time since the previous scrape.");
	print_metrics(&page, true, "gpmu_metric_flag", "Why a metric is inexact or absent.");
	print_thresholds(&page, THRESHOLD_ALERTS, "gpmu_alerts_total",
			 "Times that a threshold was crossed.");
	print_thresholds(
		&page, THRESHOLD_FLAGS, "gpmu_threshold_flag",
		"Why alerts may be wrong: 1 if since the previous scrape, 0 if only earlier.");
	print_thresholds(&page, THRESHOLD_UP, "gpmu_threshold_up",
			 "Whether a threshold is in force.");
	print_doubts(&page);
	series->printed_ns = now_ns();

	for (size_t i = 0; i < monitor->nr_reported; i++)
		free(page.events[i]);
	while (page.nr_places)
		free(page.places[--page.nr_places].labels);
	free(page.events);
	free(page.places);
}
