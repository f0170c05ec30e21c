// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "series.h"

/* In intervals. */
#define MAX_RETRY_GAP 32

static int add_targets(struct gpmu_set *set, void *data)
{
	const struct series *series = data;

	if (series->target->kind == TARGET_CGROUPS)
		return follow_add_targets(series->follower, set);
	return target_add(series->target, set, series->child);
}

static int64_t key_of(const struct gpmu_row *row, void *data)
{
	const struct series *series = data;
	const int place = series->by == GPMU_BY_CPU    ? row->place.cpu :
			  series->by == GPMU_BY_SOCKET ? row->place.socket :
							 0;

	/* A CPU that has never been seen online has no socket. */
	return place < 0 ? -1 : follow_key_of(row, series->follower) * NR_PLACES + place;
}

void series_start(struct series *series)
{
	struct monitor_plan *plan = &series->plan;

	series->follower = follow_new(series->target, &series->monitor.sampler.set, false);
	plan->data = series;
	plan->add_targets = add_targets;
	plan->key_of = plan->parent ? NULL : key_of;
	plan->target_of = follow_key_of;
	plan->knows_target = follow_knows;
	plan->targets = series->follower;
	monitor_start(&series->monitor, plan);
	set_remember(series->monitor.sampler.set);
}

void series_stop(struct series *series)
{
	for (size_t i = 0; series->late && i < series->monitor.nr_thresholds; i++) {
		if (series->late[i])
			series_stop(series->late[i]);
		free(series->late[i]);
	}
	free(series->late);
	set_forget(series->monitor.sampler.set);
	monitor_stop(&series->monitor);
	follow_free(series->follower);
}

static void expire(const struct series *series, struct gpmu_totals *totals)
{
	const struct gpmu_snapshot *sum = gpmu_totals_get_snapshot(totals);
	const struct gpmu_row *row;

	for (size_t i = 0; sum && (row = gpmu_snapshot_row(sum, i)); i++)
		if (!follow_knows(row->key / NR_PLACES, series->follower))
			gpmu_totals_remove(totals, row->key);
}

void series_collect(struct series *series)
{
	struct monitor *monitor = &series->monitor;

	for (size_t i = 0; series->late && i < monitor->nr_thresholds; i++)
		if (series->late[i])
			series_collect(series->late[i]);
	follow_prepare(series->follower);
	series->current = monitor_collect(monitor);
	if (!series->current)
		return;
	set_remember(monitor->sampler.set);
	follow_prune(series->follower, monitor->sampler.step);
	expire(series, monitor->totals);
	/* The window stays open for as long as nobody scrapes. */
	expire(series, monitor->window);
}

void series_close_window(struct series *series, uint64_t min_ns)
{
	if (!monitor_close_window(&series->monitor, min_ns))
		return;
	for (size_t i = 0; series->late && i < series->monitor.nr_thresholds; i++)
		if (series->late[i])
			monitor_close_standings(&series->late[i]->monitor);
}

static void say_nothing(int priority, const char *text)
{
}

/* The threshold gets a set of its own, because a new set for all would start the others afresh. */
static struct series *try_threshold(const struct series *series, size_t index)
{
	struct series *late = xcalloc(1, sizeof(*late));

	*late = (struct series){ .target = series->target, .plan = series->plan };
	late->plan.parent = &series->monitor;
	late->plan.adopted = index;
	late->plan.waits = late->plan.skip_refused = false;
	late->plan.log = say_nothing;
	series_start(late);
	if (late->monitor.state == MONITOR_COUNTING) {
		message("the threshold %s has a counter now",
			series->monitor.thresholds[index].name);
		return late;
	}
	series_stop(late);
	free(late);
	return NULL;
}

void series_retry(struct series *series)
{
	const struct monitor *monitor = &series->monitor;
	uint64_t nr;

	/* What a command has started by now cannot be found any more. */
	if (monitor->state != MONITOR_COUNTING || !monitor->nr_thresholds ||
	    series->target->kind == TARGET_COMMAND)
		return;
	nr = ++series->nr_retries;
	if (nr & (nr - 1) && nr % MAX_RETRY_GAP)
		return;
	if (!series->late)
		series->late = xcalloc(monitor->nr_thresholds, sizeof(struct series *));
	for (size_t i = 0; i < monitor->nr_thresholds; i++)
		if (monitor->thresholds[i].crowded_out && !series->late[i])
			series->late[i] = try_threshold(series, i);
}
