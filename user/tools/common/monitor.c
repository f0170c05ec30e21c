// SPDX-License-Identifier: GPL-2.0-or-later
/* A monitor's set: getting one, and reading it into tallies. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "monitor.h"
#include "text.h"

PRINTF_LIKE(3, 4)
static void say(const struct monitor *monitor, enum monitor_level level, const char *format, ...)
{
	char text[sizeof(monitor->problem) + 64], safe[sizeof(text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	monitor->plan->say(level, text_escape(safe, sizeof(safe), text));
}

/* Says why there are no counts, unless that is what it said last. */
static void complain(struct monitor *monitor, enum monitor_state state, const char *problem)
{
	monitor->state = state == MONITOR_WAITING && !monitor->plan->patient ? MONITOR_FAILED :
									       state;
	if (!strncmp(monitor->problem, problem, sizeof(monitor->problem) - 1))
		return;
	snprintf(monitor->problem, sizeof(monitor->problem), "%s", problem);
	if (monitor->state == MONITOR_FAILED)
		say(monitor, MONITOR_ERROR, "%s", problem);
	else
		say(monitor, MONITOR_WARNING, "waiting to count: %s", problem);
}

static void close_set(struct monitor *monitor)
{
	gpmu_snapshot_free(monitor->last);
	gpmu_set_free(monitor->set);
	monitor->last = NULL;
	monitor->set = NULL;
}

/* On failure the library's error says why. */
static bool open_set(struct monitor *monitor)
{
	const struct monitor_plan *plan = monitor->plan;

	monitor->set = gpmu_set_new(monitor->events, plan->set_flags);
	if (!monitor->set || plan->add_targets(plan->data, monitor->set) < 0 ||
	    gpmu_set_start(monitor->set)) {
		close_set(monitor);
		return false;
	}
	monitor->info.backend = gpmu_set_backend(monitor->set);
	return true;
}

static void announce(struct monitor *monitor)
{
	monitor->state = MONITOR_COUNTING;
	*monitor->problem = '\0';
	say(monitor, MONITOR_INFO, "counting with %s",
	    monitor->info.backend == GPMU_BACKEND_GPMU ? "the gpmu module" : "perf_event");
	if (gpmu_set_note(monitor->set))
		say(monitor, MONITOR_INFO, "%s", gpmu_set_note(monitor->set));
}

static void start_set(struct monitor *monitor)
{
	if (monitor->set || open_set(monitor))
		announce(monitor);
	else if (monitor->whole || !monitor_add_refusal(monitor))
		complain(monitor,
			 monitor->whole || monitor_may_pass(monitor) ? MONITOR_WAITING :
								       MONITOR_FAILED,
			 gpmu_error_message());
}

static void try_first_set(struct monitor *monitor)
{
	char *problem = NULL;
	const enum monitor_state state = monitor_prepare(monitor, monitor->plan->backend, &problem);

	if (problem) {
		complain(monitor, state, problem);
		free(problem);
		return;
	}
	if (state == MONITOR_COUNTING) {
		start_set(monitor);
		if (!monitor->set) {
			/* What can be counted may change, as when a module comes with a tier. */
			monitor_unprepare(monitor);
			return;
		}
	}
	for (size_t i = 0; i < monitor->nr_notes; i++)
		say(monitor, MONITOR_WARNING, "%s", monitor->notes[i]);
	if (state == MONITOR_EMPTY) {
		monitor->state = MONITOR_EMPTY;
		say(monitor, MONITOR_WARNING, "there is nothing to count");
		return;
	}
	monitor->whole =
		tally_new(gpmu_events_count(monitor->events), gpmu_metrics_count(monitor->metrics));
}

/* Some events are refused only by a set or its targets, and then one at a time. */
static void start_first_set(struct monitor *monitor)
{
	size_t nr_refusals;

	do {
		nr_refusals = monitor->nr_refusals;
		try_first_set(monitor);
	} while (monitor->nr_refusals > nr_refusals);
	monitor_forget_refusals(monitor);
}

void monitor_start(struct monitor *monitor, const struct monitor_plan *plan)
{
	*monitor = (struct monitor){ .plan = plan };
	start_first_set(monitor);
}

/* Moves on through the earlier snapshot to the reading's row. Both are in the same order. */
static void find_old_row(struct reading *reading, const struct gpmu_snapshot *last)
{
	const struct gpmu_row *row = gpmu_snapshot_row(reading->now, reading->row), *old = NULL;

	while (last && (old = gpmu_snapshot_row(last, reading->old_row)) &&
	       (old->target != row->target ? old->target < row->target :
					     old->place.cpu < row->place.cpu))
		reading->old_row++;
	reading->before =
		old && old->target == row->target && old->place.cpu == row->place.cpu ? last : NULL;
}

static void distribute(struct monitor *monitor, const struct gpmu_snapshot *now,
		       const struct gpmu_snapshot *step)
{
	struct reading reading = { .events = monitor->events, .now = now, .step = step };
	const struct monitor_plan *plan = monitor->plan;
	const uint64_t span_ns = gpmu_snapshot_elapsed_ns(step);
	struct tally *open = NULL;

	for (; reading.row < gpmu_snapshot_nr_rows(now); reading.row++) {
		struct tally **slot =
			plan->tally_of(plan->data, gpmu_snapshot_row(now, reading.row));

		find_old_row(&reading, monitor->last);
		tally_add(monitor->whole, &reading);
		if (!slot)
			continue;
		if (!*slot)
			*slot = tally_new(monitor->whole->nr_events,
					  gpmu_metrics_count(monitor->metrics));
		if (!(*slot)->open) {
			(*slot)->next = open;
			open = *slot;
		}
		tally_add(*slot, &reading);
	}
	for (; open; open = open->next)
		tally_close(open, span_ns);
	tally_close(monitor->whole, span_ns);
}

const struct monitor_doubt monitor_doubts[MONITOR_NR_DOUBTS] = {
	{ GPMU_COUNT_DISTURBED,
	  "something else wrote or took its counter, and that span was not counted" },
	{ GPMU_COUNT_UNVERIFIED,
	  "only the module's tier= parameter allows it, so it may read as zero" },
	{ GPMU_COUNT_MISSED, "a task was not followed, so its count is too low" },
};

static void count_doubts(struct monitor *monitor)
{
	const struct tally *whole = monitor->whole;

	for (size_t d = 0; d < MONITOR_NR_DOUBTS; d++) {
		size_t i = 0;

		while (i < whole->nr_events &&
		       !(whole->totals[i].step.flags & monitor_doubts[d].flag))
			i++;
		if (i < whole->nr_events && !monitor->doubted[d]++)
			say(monitor, MONITOR_WARNING, "%s: %s",
			    gpmu_events_get(monitor->events, i)->name, monitor_doubts[d].text);
	}
}

bool monitor_collect(struct monitor *monitor)
{
	struct gpmu_snapshot *now, *step;

	if (monitor->state == MONITOR_WAITING && !monitor->set) {
		if (monitor->whole)
			start_set(monitor);
		else
			start_first_set(monitor);
	}
	if (!monitor->set)
		return false;

	now = gpmu_set_read(monitor->set);
	step = now ? gpmu_snapshot_diff(monitor->last, now) : NULL;
	if (!step) {
		complain(monitor, MONITOR_WAITING, gpmu_error_message());
		gpmu_snapshot_free(now);
		return false;
	}
	if (monitor->state != MONITOR_COUNTING)
		announce(monitor);
	distribute(monitor, now, step);
	count_doubts(monitor);
	gpmu_snapshot_free(step);
	gpmu_snapshot_free(monitor->last);
	monitor->last = now;
	return true;
}

void monitor_judge(struct monitor *monitor)
{
	const uint64_t span_ns = tally_update_metrics(monitor->whole, monitor->metrics);

	for (size_t i = 0; i < monitor->nr_alarms; i++) {
		struct alarm *alarm = &monitor->alarms[i];

		if (!alarm->rule->is_metric)
			continue;
		alarm->changed = bound_judge(&alarm->rule->bound, &alarm->state,
					     monitor->whole->metrics[alarm->index], span_ns);
		alarm->raises += alarm->changed && alarm->state.raised;
	}
}

uint64_t monitor_alerts(const struct monitor *monitor, const struct alarm *alarm)
{
	return alarm->rule->is_metric ? alarm->raises :
					monitor->whole->totals[alarm->index].sum.crossings;
}

void monitor_stop(struct monitor *monitor)
{
	close_set(monitor);
	tally_free(monitor->whole);
	monitor->whole = NULL;
	monitor_unprepare(monitor);
}
