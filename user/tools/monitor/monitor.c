// SPDX-License-Identifier: GPL-2.0-or-later
/* A monitor's set: getting one, and reading it into totals. */
#include <math.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "monitor.h"

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

void monitor_warn(struct monitor *monitor, const char *format, ...)
{
	char text[sizeof(monitor->problem)], *copy;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (tfind(text, &monitor->logged, compare_texts))
		return;
	monitor->plan->log(LOG_WARNING, text);
	copy = strdup(text);
	if (copy && !tsearch(copy, &monitor->logged, compare_texts))
		free(copy);
}

bool monitor_may_pass(const struct monitor *monitor, enum gpmu_error kind)
{
	switch (kind) {
	case GPMU_ERROR_NO_MODULE:
	case GPMU_ERROR_BUSY:
		return true;
	case GPMU_ERROR_NO_PMU:
		/* Unless there is no PMU at all, the host may have had no counter to spare. */
		return monitor->info.source != GPMU_TIER_SOURCE_NO_PMU;
	case GPMU_ERROR_PERMISSION:
		/* udev gives the device its group a moment after the module that we waited for. */
		return *monitor->problem;
	default:
		return false;
	}
}

bool monitor_give_up(struct monitor *monitor, enum gpmu_error kind, const char *problem)
{
	/* A read that fails may work the next time. */
	const bool waits = monitor->plan->waits &&
			   (monitor->sampler.set || monitor_may_pass(monitor, kind));
	char text[sizeof(monitor->problem)];

	snprintf(text, sizeof(text), "%s%s", waits ? "waiting to count: " : "", problem);
	monitor->state = waits ? MONITOR_WAITING : MONITOR_FAILED;
	if (strcmp(text, monitor->problem) != 0)
		monitor->plan->log(waits ? LOG_WARNING : LOG_ERR, text);
	memcpy(monitor->problem, text, sizeof(text));
	return false;
}

static void announce(struct monitor *monitor)
{
	const struct gpmu_set *set = monitor->sampler.set;

	monitor->state = MONITOR_COUNTING;
	monitor->info.backend = gpmu_set_backend(set);
	*monitor->problem = '\0';
	monitor->plan->log(LOG_INFO, monitor->info.backend == GPMU_BACKEND_GPMU ?
					     "counting with the gpmu module" :
					     "counting with perf_event");
	if (gpmu_set_note(set))
		monitor->plan->log(LOG_NOTICE, gpmu_set_note(set));
}

static bool has_something_to_count(const struct monitor *monitor)
{
	for (size_t i = 0; i < gpmu_events_count(monitor->events); i++)
		if (!gpmu_events_get(monitor->events, i)->refusal)
			return true;
	return false;
}

/* Some events and thresholds are refused only by a set or its targets, and then one at a time. */
static bool open_set(struct monitor *monitor)
{
	const struct monitor_plan *plan = monitor->plan;

	while (has_something_to_count(monitor)) {
		struct gpmu_set *set = gpmu_set_new(monitor->events, plan->set_flags);

		if (set && plan->add_targets(set, plan->data) >= 0 && !gpmu_set_start(set)) {
			monitor->sampler.set = set;
			announce(monitor);
			return true;
		}
		gpmu_set_free(set);
		if (!monitor_leave_out_blamed(monitor))
			return monitor_give_up(monitor, gpmu_error_kind(), gpmu_error_message());
	}
	monitor->state = MONITOR_EMPTY;
	return true;
}

static void try_to_count(struct monitor *monitor)
{
	if (monitor_prepare(monitor) && open_set(monitor))
		monitor_settle(monitor);
	else /* What can be counted may change, as when a module comes with a tier. */
		monitor_unprepare(monitor);
	if (monitor->state == MONITOR_EMPTY)
		monitor_warn(monitor, "there is nothing to count");
}

void monitor_start(struct monitor *monitor, const struct monitor_plan *plan)
{
	*monitor = (struct monitor){
		.plan = plan,
		.unevaluated = gpmu_totals_new(),
		.totals = gpmu_totals_new(),
		.window = gpmu_totals_new(),
		.closed = gpmu_totals_new(),
	};
	if (monitor->unevaluated && monitor->totals && monitor->window && monitor->closed)
		try_to_count(monitor);
	else
		monitor_give_up(monitor, gpmu_error_kind(), gpmu_error_message());
}

void monitor_stop(struct monitor *monitor)
{
	sampler_close(&monitor->sampler);
	monitor_unprepare(monitor);
	monitor_free_standings(monitor);
	gpmu_snapshot_free(monitor->sum);
	gpmu_totals_free(monitor->unevaluated);
	gpmu_totals_free(monitor->totals);
	gpmu_totals_free(monitor->window);
	gpmu_totals_free(monitor->closed);
	tdestroy(monitor->logged, free);
}

/* Counts the collection once for each doubt in it, and explains the first of each. */
static void count_doubts(struct monitor *monitor)
{
	uint32_t seen = 0;

	for (size_t i = 0; i < gpmu_events_count(monitor->events); i++) {
		const uint32_t flags = gpmu_snapshot_get_flags(monitor->sum, 0, i);

		for (int bit = 0; flags >> bit; bit++)
			if (flags & GPMU_COUNT_DOUBTFUL & ~seen & 1U << bit &&
			    !monitor->flagged[bit]++)
				monitor_warn(monitor, "%s %s",
					     gpmu_events_get(monitor->events, i)->name,
					     gpmu_count_flag_text(1U << bit));
		seen |= flags;
	}
}

static bool add_to_series(struct monitor *monitor)
{
	const struct monitor_plan *plan = monitor->plan;
	struct gpmu_snapshot *step =
		gpmu_snapshot_group(monitor->sampler.step, plan->key_of, plan->data);
	const bool added = step && !gpmu_totals_add(monitor->totals, step) &&
			   !gpmu_totals_add(monitor->window, step);

	gpmu_snapshot_free(step);
	count_doubts(monitor);
	return added;
}

bool monitor_collect(struct monitor *monitor)
{
	if (monitor->state == MONITOR_WAITING && !monitor->sampler.set)
		try_to_count(monitor);
	if (!monitor->sampler.set || monitor->state == MONITOR_FAILED)
		return false;
	if (!sampler_read(&monitor->sampler))
		return monitor_give_up(monitor, gpmu_error_kind(), gpmu_error_message());

	gpmu_snapshot_free(monitor->sum);
	monitor->sum = gpmu_snapshot_aggregate(monitor->sampler.step, GPMU_BY_ALL);
	if (!monitor->sum || !monitor_add_to_standings(monitor) ||
	    (monitor->plan->key_of && !add_to_series(monitor))) {
		/* Memory ran out and a step is lost, so the totals could only be wrong from now on. */
		monitor->state = MONITOR_FAILED;
		monitor->plan->log(LOG_ERR, "out of memory");
		return false;
	}
	if (monitor->state != MONITOR_COUNTING)
		announce(monitor);
	return true;
}

bool monitor_close_window(struct monitor *monitor, uint64_t min_ns)
{
	const struct gpmu_snapshot *window = gpmu_totals_get_snapshot(monitor->window);
	struct gpmu_totals *oldest = monitor->closed;

	if (!window || gpmu_snapshot_elapsed_ns(window) < min_ns)
		return false;
	monitor->closed = monitor->window;
	monitor->window = oldest;
	gpmu_totals_clear(oldest);
	monitor_close_standings(monitor);
	return true;
}

/* Where a row of the totals is in a window, or a negative number. */
static int row_in(const struct gpmu_snapshot *window, const struct monitor *monitor, size_t row)
{
	const struct gpmu_snapshot *totals = gpmu_totals_get_snapshot(monitor->totals);

	return window ? gpmu_snapshot_find_key(window, gpmu_snapshot_row(totals, row)->key) : -1;
}

static uint32_t flags_in(const struct gpmu_totals *totals, const struct monitor *monitor,
			 size_t row, size_t event)
{
	const struct gpmu_snapshot *window = gpmu_totals_get_snapshot(totals);
	const int found = row_in(window, monitor, row);

	return found < 0 ? 0 : gpmu_snapshot_get_flags(window, found, event);
}

struct verdict monitor_verdict(const struct monitor *monitor, size_t row, size_t event)
{
	const struct gpmu_snapshot *totals = gpmu_totals_get_snapshot(monitor->totals);
	struct verdict verdict = {
		.ever = gpmu_snapshot_get_flags(totals, row, event) & GPMU_COUNT_DOUBTFUL,
	};

	if (!verdict.ever)
		return verdict;
	verdict.recent = flags_in(monitor->closed, monitor, row, event) |
			 flags_in(monitor->window, monitor, row, event);
	/* A window in which nothing was counted is a gap in the total. */
	if (verdict.recent & GPMU_COUNT_NOT_COUNTED)
		verdict.recent |= GPMU_COUNT_PARTIAL;
	return verdict;
}

double monitor_metric(const struct monitor *monitor, size_t row, size_t metric, uint32_t *flags)
{
	const struct gpmu_snapshot *window = gpmu_totals_get_snapshot(monitor->closed);
	const int found = row_in(window, monitor, row);
	double value = NAN;

	*flags = 0;
	if (found >= 0)
		value = gpmu_metrics_value(monitor->metrics, metric, window, found, flags);
	*flags &= GPMU_COUNT_DOUBTFUL | GPMU_COUNT_SCALED;
	return value;
}
