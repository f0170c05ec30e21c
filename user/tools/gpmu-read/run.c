// SPDX-License-Identifier: GPL-2.0-or-later
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "number.h"
#include "run.h"

/* Far above what a stalled vCPU can add to the moments in which a task is not yet counted. */
#define UNSEEN_SLACK_NS (NSEC_PER_SEC / 4)

static void add_targets(struct run *run, const struct part *part, struct gpmu_set *set)
{
	const struct target *target = &run->config->options.target;
	int result = 0;

	if (run->config->scope == SCOPE_THREAD)
		threads_add(&run->threads, set, target, &run->child);
	else if (!part->indices)
		result = target_add(target, set, &run->child);
	else if (part->cgroup < 0)
		result = gpmu_set_add_cpus(set, target->cpus);
	else
		result = gpmu_set_add_cgroup(set, target->cgroups.items[part->cgroup].path,
					     target->cpus);
	if (result < 0)
		die_gpmu();
}

static void open_sets(struct run *run)
{
	const struct config *config = run->config;
	const struct plan *plan = run->plan;
	/* Each CPU is best scaled alone, but a cgroup may visit one too briefly for every event. */
	const bool sum = config->scope == SCOPE_ALL &&
			 config->options.target.kind == TARGET_CGROUPS;

	run->sets = xcalloc(plan->nr_parts, sizeof(struct gpmu_set *));
	run->totals = xcalloc(plan->nr_parts, sizeof(struct gpmu_snapshot *));
	for (size_t i = 0; i < plan->nr_parts; i++) {
		run->sets[i] = set_new(plan->parts[i].events, sum ? GPMU_SET_SUM_CPUS : 0);
		add_targets(run, &plan->parts[i], run->sets[i]);
	}
}

static void close_sets(struct run *run)
{
	for (size_t i = 0; i < run->plan->nr_parts; i++)
		set_free(run->sets[i]);
	free(run->sets);
}

static void set_counting(struct run *run, bool on)
{
	for (size_t i = 0; i < run->plan->nr_parts; i++)
		if (on ? gpmu_set_start(run->sets[i]) : gpmu_set_stop(run->sets[i]))
			die_gpmu();
}

/* Brings the totals up to date. @changes, unless NULL, receives what is new. */
static void read_sets(struct run *run, struct table *changes)
{
	for (size_t i = 0; i < run->plan->nr_parts; i++) {
		struct gpmu_snapshot *now = gpmu_set_read(run->sets[i]);

		if (!now)
			die_gpmu();
		if (changes) {
			struct gpmu_snapshot *change = gpmu_snapshot_diff(run->totals[i], now);

			if (!change)
				die_gpmu();
			table_add(changes, &run->plan->parts[i], change, &run->threads);
			gpmu_snapshot_free(change);
		}
		gpmu_snapshot_free(run->totals[i]);
		run->totals[i] = now;
	}
}

/* Whether the command has ended, and all that it and its children ran should have been counted. */
static bool counted_throughout(const struct run *run)
{
	const struct config *config = run->config;
	const struct target *target = &config->options.target;

	return target->kind == TARGET_COMMAND && !target->no_inherit && !run->child.running &&
	       !run->timed_out && !config->delay_ns && !config->start_disabled && !config->control;
}

/* The CPU time of the tasks that an event followed, or UINT64_MAX if it cannot tell. */
static uint64_t cpu_time_seen(const struct gpmu_event *event, const struct gpmu_value *value)
{
	if (value->flags & (GPMU_COUNT_NOT_SUPPORTED | GPMU_COUNT_DISTURBED))
		return UINT64_MAX;
	if (event->source != GPMU_SOURCE_CLOCK)
		return value->enabled_ns;
	/* Of the clocks, only task-clock and cpu-clock have that unit. */
	return strcmp(event->unit, "msec") ? UINT64_MAX : value->count;
}

/*
 * perf_event drops a task at an exec that changes its credentials, and says nothing. That shows
 * only in the end, as user time that no counter was enabled for. The kernel may book a short-lived
 * task's exit as user time too, hence the margin.
 */
void run_flag_unseen_tasks(const struct run *run, struct table *table)
{
	const struct timeval *user = &run->child.usage.ru_utime;
	const uint64_t user_ns = user->tv_sec * NSEC_PER_SEC + user->tv_usec * 1000ULL;

	for (size_t e = 0; counted_throughout(run) && e < run->plan->nr_events; e++) {
		const uint64_t seen_ns = cpu_time_seen(gpmu_events_get(run->plan->events, e),
						       gpmu_snapshot_value(run->totals[0], 0, e));

		if (user_ns > UNSEEN_SLACK_NS && (user_ns - UNSEEN_SLACK_NS) / 3 * 2 > seen_ns)
			table_flag_event(table, e, GPMU_COUNT_MISSED);
	}
}

static void print_interval(struct run *run)
{
	struct table table = { .plan = run->plan, .config = run->config };
	const uint64_t time_ns = now_ns() - run->start_ns;

	read_sets(run, &table);
	run_flag_unseen_tasks(run, &table);
	if (!report_interval(run->report, &table, time_ns))
		run->output_lost = true;
	table_clear(&table);
}

static void obey(struct run *run)
{
	const enum request request = control_next(run->control);

	if (request == REQUEST_NONE)
		return;
	if (request != REQUEST_PING)
		set_counting(run, request == REQUEST_ENABLE);
	control_ack(run->control);
	/* As in perf, no interval spans a change. */
	if (request != REQUEST_PING && run->config->interval_ns && run->start_ns)
		print_interval(run);
}

/* Returns false if the target ended first. */
static bool wait_until(struct run *run, uint64_t deadline_ns)
{
	for (;;) {
		struct pollfd control = { .fd = run->control->fd, .events = POLLIN };
		const enum wake wake = target_wait(&run->config->options.target, &run->child,
						   &control, control.fd >= 0, deadline_ns);

		if (wake != WAKE_END && control.revents)
			obey(run);
		if (wake != WAKE_FD)
			return wake == WAKE_DEADLINE;
	}
}

static uint64_t time_limit(const struct run *run)
{
	return run->config->timeout_ns ? run->start_ns + run->config->timeout_ns : NO_DEADLINE;
}

/* Prints every interval but the last, which is read once the sets have stopped. */
static void wait_for_end(struct run *run)
{
	const struct config *config = run->config;
	const uint64_t step = config->interval_ns;
	const uint64_t limit = time_limit(run);

	while (!run->output_lost) {
		/* On a fixed grid, so that time spent printing does not add up. */
		const uint64_t tick =
			step ? run->start_ns + ((now_ns() - run->start_ns) / step + 1) * step :
			       NO_DEADLINE;

		if (!wait_until(run, tick < limit ? tick : limit))
			return;
		if (limit <= tick) {
			run->timed_out = true;
			return;
		}
		if (++run->nr_intervals == config->interval_count)
			return;
		print_interval(run);
	}
}

bool run_count(struct run *run)
{
	const struct config *config = run->config;
	const struct target *target = &config->options.target;
	bool alive = true;

	child_prepare(&run->child, target->command);
	open_sets(run);
	report_open(run->report, gpmu_set_backend(run->sets[0]));
	if (!config->delay_ns && !config->start_disabled)
		set_counting(run, true);
	run->start_ns = config->delay_ns ? 0 : now_ns();
	if (!child_start(&run->child)) {
		close_sets(run);
		return false;
	}

	if (config->delay_ns) {
		alive = wait_until(run, now_ns() + config->delay_ns);
		set_counting(run, alive);
		run->start_ns = now_ns();
	}
	if (alive)
		wait_for_end(run);
	set_counting(run, false);
	run->elapsed_ns = now_ns() - run->start_ns;
	if (config->interval_ns)
		print_interval(run);
	else
		read_sets(run, NULL);
	close_sets(run);

	if (run->timed_out)
		child_terminate(&run->child);
	return true;
}

bool run_ended_as_asked(const struct run *run)
{
	return run->timed_out && run->child.killed_by == SIGTERM && !run->child.stop_signal;
}

int run_finish(struct run *run)
{
	for (size_t i = 0; i < run->plan->nr_parts; i++)
		gpmu_snapshot_free(run->totals[i]);
	free(run->totals);
	free(run->threads.items);

	/* Counting may have stopped before the time was up. */
	if (run->child.running && !run->timed_out &&
	    child_wait(&run->child, NULL, 0, time_limit(run)) == WAKE_DEADLINE) {
		run->timed_out = true;
		child_terminate(&run->child);
	}
	return child_finish(&run->child, 0);
}
