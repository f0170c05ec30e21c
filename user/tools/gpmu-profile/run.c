// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "message.h"
#include "run.h"

/* Samples are taken in batches, which spares a wake-up for each. */
#define BATCH_NS (10 * NSEC_PER_MSEC)
#define UNSETTLED_NS NSEC_PER_MSEC
#define REVIEW_NS (250 * NSEC_PER_MSEC)
/* Few enough for signals and periods to have their turn. */
#define MAX_BATCH 1024

static void check(int result)
{
	if (result < 0)
		die_gpmu();
}

static struct gpmu_snapshot *read_set(struct gpmu_set *set)
{
	struct gpmu_snapshot *snapshot = gpmu_set_read(set);

	if (!snapshot)
		die_gpmu();
	return snapshot;
}

static struct gpmu_snapshot *read_sum(struct gpmu_set *set, bool cut_short)
{
	struct gpmu_snapshot *rows = read_set(set), *sum;

	if (cut_short)
		gpmu_snapshot_mark_cut_short(rows);
	sum = allocated(gpmu_snapshot_aggregate(rows, GPMU_BY_ALL));
	gpmu_snapshot_free(rows);
	return sum;
}

/* A cgroup inside another of the targets would have each of its samples twice. */
static void drop_nested(struct gpmu_set *set)
{
	struct gpmu_snapshot *snapshot = read_set(set);
	const struct gpmu_row *row;

	for (size_t i = 0; (row = gpmu_snapshot_row(snapshot, i)); i++)
		if (row->flags & GPMU_ROW_NESTED)
			check(gpmu_set_remove(set, row->target));
	gpmu_snapshot_free(snapshot);
}

static void take_placed(void *profile, const struct hit *hit, struct object *object, uint64_t place)
{
	profile_add(profile, hit, object, place);
}

void run_open(struct run *run)
{
	const struct target *target = &run->settings->options.target;
	struct gpmu_events *events = plan_list(run->profile->plan, run->pass);

	child_prepare(&run->child, target->command);
	run->set = set_new(events, GPMU_SET_SUM_CPUS);
	run->paces = xcalloc(run->pass->nr, sizeof(*run->paces));
	for (size_t i = 0; i < run->pass->nr; i++) {
		pace_init(&run->paces[i], events, i, gpmu_set_backend(run->set),
			  run->settings->period);
		check(gpmu_set_space_alerts(run->set, i, run->paces[i].period));
	}
	gpmu_events_free(events);
	check(target_add(target, run->set, &run->child));
	if (target->kind == TARGET_CGROUPS)
		drop_nested(run->set);
	run->placer = placer_new(take_placed, run->profile);
	run->kernel = object_new(OBJECT_SPECIAL, "[kernel]");
	check(gpmu_set_start(run->set));
	for (size_t i = 0; i < run->pass->nr; i++)
		run->paces[i].since_ns = now_ns();
}

/* An alert that the module had to hold back does not tell where its events happened. */
static void take(struct run *run, const struct gpmu_alert *alert)
{
	const struct gpmu_event *event = gpmu_events_get(gpmu_set_events(run->set), alert->index);
	const bool is_sample = pace_take(&run->paces[alert->index], alert);
	struct hit hit = hit_of_alert(alert);

	hit.index = (uint32_t)run->pass->events[alert->index];
	if (is_sample && run->settings->by == BY_THREAD && !run->settings->pprof)
		profile_add(run->profile, &hit, NULL, 0);
	else if (is_sample && alert->flags & GPMU_ALERT_HAS_IP)
		placer_add(run->placer, &hit);
	else if (is_sample && event->flags & GPMU_EVENT_KERNEL)
		profile_add(run->profile, &hit, run->kernel, 0);
	else
		run->profile->lost[hit.index].count += alert->crossings;
}

static size_t take_batch(struct run *run)
{
	const struct gpmu_alert *alert;
	size_t taken = 0;

	for (; taken < MAX_BATCH; taken++) {
		const int result = gpmu_alerts_next(gpmu_set_alerts(run->set), &alert);

		check(result);
		if (!result)
			break;
		if (alert->type == GPMU_ALERT_CROSSING)
			take(run, alert);
	}
	return taken;
}

/* Returns whether a period had to rise, and so may have to again. */
static bool adjust(struct run *run)
{
	const uint64_t time_ns = now_ns();
	const bool due = !run->settings->period && time_ns >= run->paces->since_ns + run->review_ns;
	struct gpmu_snapshot *sum = due ? read_sum(run->set, false) : NULL;
	bool rose = false;

	for (size_t i = 0; i < run->pass->nr; i++) {
		struct pace *pace = &run->paces[i];
		const uint64_t old = pace->period;

		if (sum)
			pace_review(pace, gpmu_snapshot_value(sum, 0, i), time_ns);
		else
			pace_react(pace, time_ns);
		if (pace->period != old)
			check(gpmu_set_space_alerts(run->set, i, pace->period));
		rose |= pace->period > old;
	}
	if (due)
		run->review_ns = MIN(2 * run->review_ns, REVIEW_NS);
	gpmu_snapshot_free(sum);
	return rose;
}

/* In a lull, alerts wake the tool as well, since they may be the start of a burst. */
static void follow(struct run *run)
{
	const struct settings *settings = run->settings;
	const uint64_t end_ns = settings->timeout_ns ? now_ns() + settings->timeout_ns :
						       NO_DEADLINE;
	struct gpmu_alerts *alerts = gpmu_set_alerts(run->set);
	struct pollfd fd = { .fd = gpmu_alerts_fd(alerts), .events = POLLIN };
	uint64_t pause_ns = UNSETTLED_NS;
	size_t taken = 0;

	run->review_ns = BATCH_NS;
	for (;;) {
		const uint64_t next_ns = taken == MAX_BATCH ? 0 : now_ns() + pause_ns;
		const enum wake wake = target_wait(&settings->options.target, &run->child, &fd,
						   !taken, MIN(next_ns, end_ns));

		if (wake == WAKE_END || wake == WAKE_GRACE)
			return;
		run->timed_out = now_ns() >= end_ns;
		if (run->timed_out)
			return;
		if (gpmu_set_backend(run->set) == GPMU_BACKEND_GPMU)
			check(gpmu_alerts_sync(alerts));
		taken = take_batch(run);
		pause_ns = adjust(run) ? UNSETTLED_NS : MIN(2 * pause_ns, BATCH_NS);
		placer_update(run->placer);
	}
}

static void take_totals(struct run *run, bool cut_short)
{
	struct gpmu_ioc_delivery *deliveries = xcalloc(run->pass->nr, sizeof(*deliveries));
	struct gpmu_snapshot *sum = read_sum(run->set, cut_short);
	struct profile *profile = run->profile;

	check(gpmu_set_flush(run->set, deliveries, NULL));
	for (size_t i = 0; i < run->pass->nr; i++) {
		const size_t event = run->pass->events[i];

		profile->totals[event] = *gpmu_snapshot_value(sum, 0, i);
		profile->totals[event].flags = gpmu_snapshot_get_flags(sum, 0, i);
		profile->lost[event].count += deliveries[i].lost;
	}
	if (!profile->elapsed_ns) {
		profile->elapsed_ns = gpmu_snapshot_elapsed_ns(sum);
		profile->cpu_ns = gpmu_snapshot_value(sum, 0, 0)->enabled_ns;
		profile->nr_cpus = gpmu_snapshot_row(sum, 0)->nr_cpus;
		profile->backend = gpmu_set_backend(run->set);
	}
	gpmu_snapshot_free(sum);
	free(deliveries);
}

void run_sample(struct run *run)
{
	const struct child *child = &run->child;

	follow(run);
	check(gpmu_set_stop(run->set));
	check(gpmu_alerts_sync(gpmu_set_alerts(run->set)));
	while (take_batch(run))
		continue;
	placer_free(run->placer);
	/* A signal is the usual end of a run that has no command and no set length. */
	take_totals(run, child_was_cut_short(child) ||
				 (child->stop_signal && !child->pid && run->settings->timeout_ns));
	set_free(run->set);
	object_release(run->kernel);
	for (size_t i = 0; i < run->pass->nr; i++)
		pace_free(&run->paces[i]);
	free(run->paces);
	if (run->timed_out)
		child_terminate(&run->child);
}
