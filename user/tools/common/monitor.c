// SPDX-License-Identifier: GPL-2.0-or-later
/* A monitor's set: getting one, leaving counters for perf, and reading it into tallies. */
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

static bool is_x86(const struct monitor *monitor)
{
	return !strcmp(monitor->info.arch, "x86");
}

static size_t nr_core_events(const struct monitor *monitor)
{
	size_t nr = 0;

	for (size_t i = 0; i < gpmu_events_count(monitor->events); i++)
		nr += gpmu_events_get(monitor->events, i)->source == GPMU_SOURCE_CORE;
	return nr;
}

/* Whether it is for us to choose the back end: thresholds on events need the module. */
static bool free_to_choose(const struct monitor *monitor)
{
	for (size_t i = 0; i < monitor->nr_alarms; i++)
		if (!monitor->alarms[i].rule->is_metric)
			return false;
	return monitor->plan->backend == GPMU_BACKEND_PERF_FIRST;
}

/* On x86 the module takes every counter; on Arm, one for each event while they last. */
static bool module_starves_perf(const struct monitor *monitor)
{
	const size_t nr = nr_core_events(monitor);

	return nr && (is_x86(monitor) || nr >= (size_t)__builtin_popcount(monitor->info.general));
}

static const char *describe_backend(const struct monitor *monitor)
{
	if (!nr_core_events(monitor))
		return "perf_event; no core counter is used, so nobody is shut out";
	if (monitor->info.backend == GPMU_BACKEND_PERF)
		return is_x86(monitor) ?
			       "perf_event; perf works meanwhile, but the gpmu module and its thresholds are shut out" :
			       "perf_event; nobody is shut out";
	if (module_starves_perf(monitor))
		return "the gpmu module; perf is shut out meanwhile, except under `gpmu-ctl pause`";
	return "the gpmu module; nobody is shut out, and perf has the counters that are left";
}

static void close_set(struct monitor *monitor)
{
	gpmu_snapshot_free(monitor->last);
	gpmu_set_free(monitor->set);
	monitor->last = NULL;
	monitor->set = NULL;
}

/* Whether the module has at least @nr_sets, and one of them keeps the counters or wants them. */
static bool module_is_kept(uint32_t nr_sets)
{
	struct gpmu_status *status = gpmu_status_read();
	const bool kept = status && status->nr_sets >= nr_sets && status->state != GPMU_STATE_IDLE;

	gpmu_status_free(status);
	return kept;
}

/* On failure the library's error says why. */
static bool open_set(struct monitor *monitor)
{
	const struct monitor_plan *plan = monitor->plan;
	/* Were it not to yield, two monitors that had to join others would keep each other there. */
	const bool yield = is_x86(monitor) && free_to_choose(monitor) && plan->targets_repeatable &&
			   module_is_kept(1);

	monitor->set =
		gpmu_set_new(monitor->events, plan->set_flags | (yield ? GPMU_SET_YIELD : 0));
	if (!monitor->set || plan->add_targets(plan->data, monitor->set) < 0 ||
	    gpmu_set_start(monitor->set)) {
		close_set(monitor);
		return false;
	}
	monitor->info.backend = gpmu_set_backend(monitor->set);
	monitor->in_company = yield && monitor->info.backend == GPMU_BACKEND_GPMU;
	return true;
}

static void announce(struct monitor *monitor)
{
	monitor->state = MONITOR_COUNTING;
	*monitor->problem = '\0';
	say(monitor, MONITOR_INFO, "counting with %s", describe_backend(monitor));
	if (gpmu_set_note(monitor->set))
		say(monitor, MONITOR_INFO, "%s", gpmu_set_note(monitor->set));
}

/* On x86, to take perf_event during a pause would keep the module's sets waiting for ever. */
static bool would_outstay_pause(const struct monitor *monitor)
{
	struct gpmu_status *status;
	bool lent;

	if (!monitor->plan->patient || !is_x86(monitor) || !free_to_choose(monitor) ||
	    !nr_core_events(monitor))
		return false;
	status = gpmu_status_read();
	lent = status && status->nr_sets &&
	       (status->state == GPMU_STATE_PAUSED || status->state == GPMU_STATE_WAITING);
	gpmu_status_free(status);
	return lent;
}

static void start_set(struct monitor *monitor)
{
	if (would_outstay_pause(monitor))
		complain(monitor, MONITOR_WAITING,
			 "the module has lent out the counters, and its users want them back");
	else if (monitor->set || open_set(monitor))
		announce(monitor);
	else if (monitor->whole || !monitor_add_refusal(monitor))
		complain(monitor,
			 monitor->whole || monitor_may_pass(monitor) ? MONITOR_WAITING :
								       MONITOR_FAILED,
			 gpmu_error_message());
}

/* On Arm the library prefers the module, but too many events on it would leave perf no counter. */
static enum monitor_state prepare_politely(struct monitor *monitor, char **problem)
{
	const enum monitor_state state = monitor_prepare(monitor, monitor->plan->backend, problem);

	if (state != MONITOR_COUNTING || is_x86(monitor) || !free_to_choose(monitor) ||
	    monitor->info.backend != GPMU_BACKEND_GPMU || !module_starves_perf(monitor))
		return state;

	monitor_unprepare(monitor);
	if (monitor_prepare(monitor, GPMU_BACKEND_PERF, problem) == MONITOR_COUNTING &&
	    open_set(monitor))
		return MONITOR_COUNTING;
	free(*problem);
	*problem = NULL;
	monitor_unprepare(monitor);
	return monitor_prepare(monitor, monitor->plan->backend, problem);
}

static void try_first_set(struct monitor *monitor)
{
	char *problem = NULL;
	const enum monitor_state state = prepare_politely(monitor, &problem);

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

	/* Those who drove us to the module have gone. */
	if (monitor->in_company && !module_is_kept(2)) {
		close_set(monitor);
		start_set(monitor);
	}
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
