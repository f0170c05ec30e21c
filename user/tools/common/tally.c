// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "number.h"
#include "tally.h"

/* Two collections in quick succession may both fall between an event's turns on a counter. */
#define STALL_LIMIT_NS (500 * NSEC_PER_MSEC)

struct tally *tally_new(size_t nr_events, size_t nr_metrics)
{
	struct tally *tally = xcalloc(1, sizeof(*tally) + nr_events * sizeof(*tally->totals));

	tally->nr_events = nr_events;
	tally->metrics = xcalloc(nr_metrics, sizeof(*tally->metrics));
	for (size_t i = 0; i < nr_metrics; i++)
		tally->metrics[i] = NAN;
	return tally;
}

void tally_free(struct tally *tally)
{
	if (tally)
		free(tally->metrics);
	free(tally);
}

static void add_value(struct gpmu_value *to, const struct gpmu_value *from)
{
	to->count += from->count;
	to->raw += from->raw;
	to->enabled_ns += from->enabled_ns;
	to->running_ns += from->running_ns;
	to->crossings += from->crossings;
	to->flags |= from->flags;
}

bool event_is_duration(const struct gpmu_event *event)
{
	return event->source == GPMU_SOURCE_CLOCK &&
	       !strncasecmp(event->name, "duration_time", strlen("duration_time"));
}

/* By how much more than the difference shows the total has grown. */
static uint64_t late_count(const struct reading *reading, size_t event)
{
	if (!reading->before)
		return 0;
	return gpmu_snapshot_value(reading->now, reading->row, event)->count -
	       gpmu_snapshot_value(reading->before, reading->old_row, event)->count -
	       gpmu_snapshot_value(reading->step, reading->row, event)->count;
}

static void open_tally(struct tally *tally)
{
	for (size_t i = 0; !tally->open && i < tally->nr_events; i++) {
		tally->totals[i].step = (struct gpmu_value){ 0 };
		tally->totals[i].late = 0;
		tally->totals[i].countable = false;
	}
	tally->open = true;
}

void tally_add(struct tally *tally, const struct reading *reading)
{
	const struct gpmu_row *row = gpmu_snapshot_row(reading->step, reading->row);
	const bool offline = row->place.cpu >= 0 && (row->flags & GPMU_ROW_OFFLINE);

	open_tally(tally);
	for (size_t i = 0; i < tally->nr_events; i++) {
		const struct gpmu_value *value =
			gpmu_snapshot_value(reading->step, reading->row, i);
		struct total *total = &tally->totals[i];

		if (value->flags & (GPMU_COUNT_ABSENT | GPMU_COUNT_NOT_SUPPORTED))
			continue;
		total->countable |= !offline;
		if (total->step.count && event_is_duration(gpmu_events_get(reading->events, i)))
			continue;
		add_value(&total->step, value);
		total->late += late_count(reading, i);
	}
}

void tally_close(struct tally *tally, uint64_t span_ns)
{
	open_tally(tally);
	for (size_t i = 0; i < tally->nr_events; i++) {
		struct total *total = &tally->totals[i];
		const bool stalled = total->step.enabled_ns && !total->step.running_ns;

		total->sum.count += total->late;
		if (total->window.enabled_ns)
			total->window.count += total->late;
		add_value(&total->sum, &total->step);
		add_value(&total->window, &total->step);
		total->stalled_ns = stalled ? total->stalled_ns + span_ns : 0;
	}
	tally->window_ns += span_ns;
	tally->open = false;
}

/* A cgroup or task that has not run at all has a true count of zero. */
static bool is_counted(const struct gpmu_value *value)
{
	return value->running_ns || !value->enabled_ns;
}

/* The longest of its inputs', because an uncore event runs on one CPU of a socket. */
static double cpu_seconds(const struct tally *tally, const struct gpmu_metric *metric)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < metric->nr_events; i++)
		if (tally->totals[metric->events[i]].window.enabled_ns > ns)
			ns = tally->totals[metric->events[i]].window.enabled_ns;
	return (double)ns / NSEC_PER_SEC;
}

uint64_t tally_update_metrics(struct tally *tally, const struct gpmu_metrics *metrics)
{
	double *counts = xcalloc(tally->nr_events, sizeof(*counts));
	const uint64_t span_ns = tally->window_ns;

	for (size_t i = 0; i < tally->nr_events; i++) {
		const struct total *total = &tally->totals[i];
		const bool known = total->countable && is_counted(&total->window) &&
				   !(total->window.flags & GPMU_COUNT_DISTURBED);

		counts[i] = known ? (double)total->window.count : NAN;
	}
	for (size_t i = 0; i < gpmu_metrics_count(metrics); i++)
		tally->metrics[i] =
			gpmu_metrics_compute(metrics, i, counts, (double)span_ns / NSEC_PER_SEC,
					     cpu_seconds(tally, gpmu_metrics_get(metrics, i)));
	for (size_t i = 0; i < tally->nr_events; i++)
		tally->totals[i].window = (struct gpmu_value){ 0 };
	tally->window_ns = 0;
	free(counts);
	return span_ns;
}

bool total_is_current(const struct total *total)
{
	return total->countable && total->stalled_ns < STALL_LIMIT_NS && is_counted(&total->sum);
}
