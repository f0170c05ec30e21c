// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "label.h"
#include "message.h"
#include "number.h"
#include "page.h"

struct page {
	FILE *file;
	const struct monitor *monitor;
	const struct place **places; /* those that are counted now */
	size_t nr_places;
	char **events; /* a label for each reported event */
};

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

static void print_seconds(FILE *file, uint64_t ns)
{
	fprintf(file, "%" PRIu64 ".%09" PRIu64 "\n", ns / NSEC_PER_SEC, ns % NSEC_PER_SEC);
}

enum column {
	COLUMN_COUNT,
	COLUMN_ENABLED,
	COLUMN_RUNNING,
};

static void print_total(FILE *file, const struct gpmu_event *event, const struct gpmu_value *sum,
			enum column column)
{
	if (column != COLUMN_COUNT)
		print_seconds(file, column == COLUMN_ENABLED ? sum->enabled_ns : sum->running_ns);
	else if (event->source == GPMU_SOURCE_PMU && event->scale != 1)
		fprintf(file, "%.17g\n", (double)sum->count * event->scale);
	else
		fprintf(file, "%" PRIu64 "\n", sum->count);
}

static void print_totals(const struct page *page, enum column column, const char *name,
			 const char *help)
{
	const struct monitor *monitor = page->monitor;

	start_family(page->file, name, "counter", help);
	for (size_t p = 0; p < page->nr_places; p++) {
		const struct place *place = page->places[p];

		for (size_t i = 0; i < monitor->nr_reported; i++) {
			const size_t index = monitor->reported[i];
			const struct total *total = &place->tally->totals[index];

			/* The times go on when the count is absent, and so tell why it is. */
			if (column == COLUMN_COUNT ? !total_is_current(total) : !total->countable)
				continue;
			start_series(page->file, name, place->labels, page->events[i]);
			print_total(page->file, gpmu_events_get(monitor->events, index),
				    &total->sum, column);
		}
	}
}

static void print_metrics(const struct page *page, uint64_t min_window_ns)
{
	const struct gpmu_metrics *metrics = page->monitor->metrics;

	if (!gpmu_metrics_count(metrics))
		return;
	for (size_t p = 0; p < page->nr_places; p++)
		if (page->places[p]->tally->window_ns > min_window_ns)
			tally_update_metrics(page->places[p]->tally, metrics);

	start_family(page->file, "gpmu_metric", "gauge",
		     "A metric of gpmu-metrics(7), over the time since the previous scrape.");
	for (size_t i = 0; i < gpmu_metrics_count(metrics); i++) {
		char *label = label_new("metric", gpmu_metrics_get(metrics, i)->name);

		for (size_t p = 0; p < page->nr_places; p++) {
			const struct place *place = page->places[p];

			if (isnan(place->tally->metrics[i]))
				continue;
			start_series(page->file, "gpmu_metric", place->labels, label);
			fprintf(page->file, "%.9g\n", place->tally->metrics[i]);
		}
		free(label);
	}
}

static void print_alerts(const struct page *page)
{
	const struct monitor *monitor = page->monitor;

	if (monitor->nr_alarms)
		start_family(page->file, "gpmu_alerts_total", "counter",
			     "Times that a threshold was crossed.");
	for (size_t i = 0; i < monitor->nr_alarms; i++) {
		const struct alarm *alarm = &monitor->alarms[i];
		char *name = label_new("name", alarm->name);
		char *event = label_new("event", alarm->subject);

		fprintf(page->file, "gpmu_alerts_total{%s,%s} %" PRIu64 "\n", name, event,
			monitor_alerts(monitor, alarm));
		free(name);
		free(event);
	}
}

static void print_doubts(const struct page *page)
{
	const struct monitor *monitor = page->monitor;

	start_family(page->file, "gpmu_flagged_collections_total", "counter",
		     "Collections in which some count could not be trusted, by cause.");
	for (size_t i = 0; i < MONITOR_NR_DOUBTS; i++)
		fprintf(page->file, "gpmu_flagged_collections_total{flag=\"%s\"} %" PRIu64 "\n",
			gpmu_count_flag_name(monitor_doubts[i].flag), monitor->doubted[i]);
}

static void print_state(FILE *file, const struct monitor *monitor, bool current)
{
	const struct gpmu_machine_info *info = &monitor->info;

	start_family(file, "gpmu_info", "gauge", "The processor, its PMU type and the back end.");
	fprintf(file, "gpmu_info{platform=\"%s\",tier=\"%s\",backend=\"%s\"} 1\n",
		info->platform ? info->platform : "unknown",
		info->source == GPMU_TIER_SOURCE_UNKNOWN ? "unknown" : gpmu_tier_name(info->tier),
		monitor->set ? gpmu_backend_name(info->backend) : "none");
	start_family(file, "gpmu_up", "gauge", "Whether the exporter could read its counters.");
	fprintf(file, "gpmu_up %d\n", current);
}

static void list_places(struct page *page, const struct sources *sources)
{
	for (size_t s = 0; s < sources->nr; s++) {
		const struct source *source = sources->items[s];

		for (size_t p = 0; source->target >= 0 && p < source->nr_places; p++) {
			if (!source->places[p].tally)
				continue;
			page->places = xgrow(page->places, page->nr_places, sizeof(struct place *));
			page->places[page->nr_places++] = &source->places[p];
		}
	}
}

void page_print(FILE *file, const struct monitor *monitor, const struct sources *sources,
		bool current, uint64_t min_window_ns)
{
	struct page page = { .file = file, .monitor = monitor };

	print_state(file, monitor, current);
	if (!current)
		return;
	list_places(&page, sources);
	page.events = xcalloc(monitor->nr_reported, sizeof(char *));
	for (size_t i = 0; i < monitor->nr_reported; i++)
		page.events[i] =
			label_new("event",
				  gpmu_events_get(monitor->events, monitor->reported[i])->name);

	print_totals(&page, COLUMN_COUNT, "gpmu_events_total",
		     "Events counted, scaled up for time without a counter.");
	print_totals(&page, COLUMN_ENABLED, "gpmu_enabled_seconds_total",
		     "CPU time for which the event was to be counted.");
	print_totals(&page, COLUMN_RUNNING, "gpmu_running_seconds_total",
		     "CPU time for which the event had a counter.");
	print_metrics(&page, min_window_ns);
	print_alerts(&page);
	print_doubts(&page);

	for (size_t i = 0; i < monitor->nr_reported; i++)
		free(page.events[i]);
	free(page.events);
	free(page.places);
}
