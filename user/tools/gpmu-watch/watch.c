// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "gauge.h"
#include "health.h"
#include "message.h"
#include "number.h"
#include "watch.h"

/* A read interrupts each CPU of the target, so without a metric it is rare. */
#define METRIC_INTERVAL_NS NSEC_PER_SEC
#define HEALTH_INTERVAL_NS (5 * NSEC_PER_SEC)

struct watch {
	const struct target *target;
	struct gpmu_machine *machine;
	struct gpmu_events *events;
	struct gpmu_set *set;
	struct gauges gauges;
	struct health *health;
	struct gpmu_snapshot *last; /* NULL until the first sample */
	uint64_t interval_ns;
};

struct watch *watch_new(const struct options *options, const struct rules *rules,
			uint64_t interval_ns)
{
	struct watch *watch = xcalloc(1, sizeof(*watch));

	watch->target = &options->target;
	watch->machine = options_machine(options);
	watch->events = gpmu_events_new(watch->machine);
	if (!watch->events)
		die_gpmu();
	for (size_t i = 0; i < rules->nr; i++) {
		const struct rule *rule = &rules->items[i];
		const char *problem = NULL;

		if (rule->is_metric)
			gauges_add(&watch->gauges, rule, watch->events, options->event_flags);
		else
			problem = threshold_add_events(&rule->threshold, watch->events,
						       rule->subject, options->event_flags);
		if (problem)
			die("%s", problem);
	}
	if (!interval_ns)
		interval_ns = watch->gauges.nr ? METRIC_INTERVAL_NS : HEALTH_INTERVAL_NS;
	watch->interval_ns = interval_ns;
	return watch;
}

void watch_start(struct watch *watch, const struct child *child)
{
	watch->set = target_open(watch->target, watch->events, GPMU_SET_SUM_CPUS, child);
	watch->health = health_new(watch->target, watch->set);
}

static struct gpmu_snapshot *or_die(struct gpmu_snapshot *snapshot)
{
	if (!snapshot)
		die_gpmu();
	return snapshot;
}

/* Judges the metrics too, unless @span_ns is 0. Returns false if nothing is left to watch. */
static bool sample(struct watch *watch, const struct report *report, uint64_t span_ns)
{
	struct gpmu_snapshot *now = or_die(gpmu_set_read(watch->set));
	struct gpmu_snapshot *interval = or_die(gpmu_snapshot_diff(watch->last, now));
	struct gpmu_snapshot *sum = or_die(gpmu_snapshot_aggregate(interval, GPMU_BY_ALL));
	const bool alive = health_check(watch->health, interval, sum);

	if (span_ns)
		gauges_judge(&watch->gauges, interval, span_ns, report);
	gpmu_snapshot_free(sum);
	gpmu_snapshot_free(interval);
	gpmu_snapshot_free(watch->last);
	watch->last = now;
	return alive;
}

static void summarize_event(const struct report *report, const struct gpmu_event *event,
			    const struct gpmu_value *value,
			    const struct gpmu_ioc_delivery *delivery)
{
	const uint32_t gaps = GPMU_COUNT_SCALED | GPMU_COUNT_PARTIAL;
	struct record record;

	record_start(&record, "summary");
	record.values[FIELD_NAME] = event->label;
	record.values[FIELD_EVENT] = event->name;
	record_count(&record, FIELD_THRESHOLD, event->threshold);
	record_count(&record, FIELD_COUNT, value->raw);
	record_count(&record, FIELD_CROSSINGS, value->crossings);
	record_count(&record, FIELD_DELIVERED, delivery->delivered);
	record_count(&record, FIELD_LOST, delivery->lost);
	if (value->running_ns < value->enabled_ns)
		record_count(&record, FIELD_UNCOUNTED_NS, value->enabled_ns - value->running_ns);
	/* The count is what the threshold saw, so a gap leaves it short, not estimated. */
	fields_flags(&record,
		     (value->flags & ~gaps) | (value->flags & gaps ? GPMU_COUNT_PARTIAL : 0));
	report_record(report, &record);
}

static void summarize(const struct watch *watch, const struct report *report)
{
	const size_t nr_events = gpmu_events_count(report->events);
	struct gpmu_ioc_delivery *deliveries = xcalloc(nr_events, sizeof(*deliveries));
	struct gpmu_snapshot *sum = or_die(gpmu_snapshot_aggregate(watch->last, GPMU_BY_ALL));

	if (gpmu_set_flush(watch->set, deliveries, NULL))
		die_gpmu();
	for (size_t i = 0; i < nr_events; i++) {
		const struct gpmu_event *event = gpmu_events_get(report->events, i);

		if (event->trigger == GPMU_TRIGGER_EVERY)
			summarize_event(report, event, gpmu_snapshot_value(sum, 0, i),
					&deliveries[i]);
	}
	gpmu_snapshot_free(sum);
	free(deliveries);
}

void watch_run(struct watch *watch, struct report *report, struct child *child)
{
	struct gpmu_alerts *alerts = gpmu_set_alerts(watch->set);
	uint64_t sampled_ns = now_ns();

	report->events = gpmu_set_events(watch->set);
	while (report_until(report, alerts, child, sampled_ns + watch->interval_ns)) {
		/* Whole intervals, so that --for counts samples and not their jitter. */
		const uint64_t late_ns = now_ns() - sampled_ns;
		const uint64_t span_ns = late_ns - late_ns % watch->interval_ns;

		sampled_ns += span_ns;
		if (!sample(watch, report, span_ns))
			break;
	}
	if (gpmu_set_stop(watch->set))
		die_gpmu();
	report_rest(report, alerts);
	/* The scrap after the last interval says little about a metric, unless it is all there is. */
	sample(watch, report, watch->last ? 0 : now_ns() - sampled_ns);
	if (alerts)
		summarize(watch, report);
}

void watch_free(struct watch *watch)
{
	gpmu_snapshot_free(watch->last);
	health_free(watch->health);
	gpmu_set_free(watch->set);
	gauges_free(&watch->gauges);
	gpmu_events_free(watch->events);
	gpmu_machine_close(watch->machine);
	free(watch);
}
