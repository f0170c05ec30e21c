// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "watch.h"

/* A read interrupts each CPU of the target, so without a metric it is rare. */
#define METRIC_INTERVAL_NS NSEC_PER_SEC
#define CHECK_INTERVAL_NS (5 * NSEC_PER_SEC)

/* `gpmu-ctl status` shows who has paused the counters or holds them. */
#define STATUS_FLAGS (GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_PARTIAL | GPMU_COUNT_PAUSED)

static void log_line(int priority, const char *text)
{
	if (priority != LOG_INFO)
		message("%s", text);
}

static int add_targets(struct gpmu_set *set, void *data)
{
	const struct watch *watch = data;

	if (watch->report->target->kind != TARGET_CGROUPS)
		return target_add(watch->report->target, set, watch->child);
	return follow_add_targets(watch->report->follower, set);
}

/* Silence must mean that all is well, so each doubt gets a message when it starts. */
static void warn_of_threshold(const struct monitor_threshold *threshold, uint32_t flags,
			      uint32_t *warned)
{
	/* A removed cgroup has a message of its own, and a metric's inputs may take turns. */
	flags &= (GPMU_COUNT_DOUBTFUL | GPMU_COUNT_NOT_COUNTED) & ~GPMU_COUNT_GONE;
	/* These two are what a pause or a disturbance leaves behind. */
	if (flags & (GPMU_COUNT_PAUSED | GPMU_COUNT_DISTURBED))
		flags &= ~(GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_PARTIAL);
	for (uint32_t flag = 1; flag <= flags; flag <<= 1)
		if (flags & ~*warned & flag)
			message("%s %s; alerts may be missing%s", threshold->name,
				gpmu_count_flag_text(flag),
				flag & STATUS_FLAGS ? "; see `gpmu-ctl status`" : "");
	if (*warned && !flags)
		message("%s is being counted again", threshold->name);
	*warned = flags ? *warned | flags : 0;
}

static void warn_of_targets(struct watch *watch)
{
	const struct gpmu_snapshot *step = watch->monitor.sampler.step;
	const uint32_t flags = gpmu_snapshot_row(watch->monitor.sum, 0)->flags;
	const uint32_t news = flags & ~watch->warned_rows;
	const struct gpmu_row *row;

	if (news & GPMU_ROW_PRIVILEGED_EXEC)
		message("a task gained privilege and is no longer counted; run as root to follow it");
	/* Nobody misses an offline CPU that they did not name. */
	if (news & GPMU_ROW_OFFLINE && watch->report->target->cpus)
		message("a CPU that -C names is offline; it is watched again when it returns");
	watch->warned_rows = flags | (watch->warned_rows & ~GPMU_ROW_OFFLINE);

	for (size_t i = 0; (row = gpmu_snapshot_row(step, i)); i++) {
		const struct followed *cgroup =
			follow_by_target(watch->report->follower, row->target);

		if (cgroup && cgroup->named && !cgroup->gone_ns && row->flags & GPMU_ROW_GONE)
			message("cgroup %s was removed; it is watched again when it returns",
				cgroup->name);
	}
}

static void collect(struct watch *watch)
{
	follow_prepare(watch->report->follower);
	if (!monitor_collect(&watch->monitor))
		exit(EXIT_REFUSED);
	warn_of_targets(watch);
}

static void report_metrics(const struct watch *watch)
{
	const struct monitor *monitor = &watch->monitor;

	for (size_t t = 0; t < monitor->nr_targets; t++) {
		const struct monitor_target *target = &monitor->targets[t];

		for (size_t i = 0; i < monitor->nr_thresholds; i++)
			if (target->standings[i].changed)
				report_metric(watch->report, &monitor->thresholds[i],
					      &target->standings[i], target->key,
					      gpmu_snapshot_time_ns(monitor->sum));
	}
}

static void sample(struct watch *watch, bool evaluates)
{
	struct monitor *monitor = &watch->monitor;
	const uint32_t gap = follow_nr_left_out(watch->report->follower) ? GPMU_COUNT_MISSED : 0;

	collect(watch);
	if (evaluates) {
		monitor_evaluate(monitor);
		report_metrics(watch);
	}
	for (size_t i = 0; i < monitor->nr_thresholds; i++)
		warn_of_threshold(&monitor->thresholds[i], monitor->thresholds[i].flags | gap,
				  &watch->warned[i]);
	follow_prune(watch->report->follower, monitor->sampler.step);
}

/* An event that may never count is known from the start, and no alert would ever tell of it. */
static void warn_of_unverified(struct watch *watch)
{
	const struct monitor *monitor = &watch->monitor;

	for (size_t i = 0; i < monitor->nr_thresholds; i++) {
		const struct monitor_threshold *threshold = &monitor->thresholds[i];
		uint32_t flags = threshold->flags;

		if (threshold->subject->is_metric)
			gpmu_metrics_value(monitor->metrics, threshold->index, monitor->sum, 0,
					   &flags);
		warn_of_threshold(threshold, flags & GPMU_COUNT_UNVERIFIED, &watch->warned[i]);
	}
}

void watch_start(struct watch *watch, const struct options *options,
		 const struct subjects *subjects, uint64_t interval_ns)
{
	bool has_metric = false;

	for (size_t i = 0; i < subjects->nr; i++)
		has_metric |= subjects->items[i].is_metric;
	watch->plan = (struct monitor_plan){
		.backend = options_backend(options),
		.event_lists = options->event_lists.items,
		.nr_event_lists = options->event_lists.nr,
		.subjects = subjects,
		.event_flags = options->event_flags,
		.set_flags = GPMU_SET_SUM_CPUS,
		.interval_ns = interval_ns	  ?:
				       has_metric ? METRIC_INTERVAL_NS :
						    CHECK_INTERVAL_NS,
		.data = watch,
		.log = log_line,
		.add_targets = add_targets,
		.target_of = follow_key_of,
		.knows_target = follow_knows,
		.targets = watch->report->follower,
	};
	monitor_start(&watch->monitor, &watch->plan);
	if (watch->monitor.state != MONITOR_COUNTING)
		exit(EXIT_REFUSED);
	set_remember(watch->monitor.sampler.set);
	watch->report->alerts = gpmu_set_alerts(watch->monitor.sampler.set);
	watch->report->events = watch->monitor.events;
	watch->warned = xcalloc(watch->monitor.nr_thresholds, sizeof(*watch->warned));
	collect(watch);
	warn_of_unverified(watch);
}

static void summarize(const struct watch *watch, bool cut_short)
{
	const struct monitor *monitor = &watch->monitor;
	struct gpmu_ioc_delivery *deliveries =
		xcalloc(gpmu_events_count(monitor->events), sizeof(*deliveries));
	const uint32_t flags =
		(cut_short ? GPMU_COUNT_CUT_SHORT : 0) |
		(follow_nr_left_out(watch->report->follower) ? GPMU_COUNT_MISSED : 0);

	if (watch->report->alerts && gpmu_set_flush(monitor->sampler.set, deliveries, NULL))
		die_gpmu();
	for (size_t i = 0; i < monitor->nr_thresholds; i++) {
		const struct monitor_threshold *threshold = &monitor->thresholds[i];

		if (threshold->subject->threshold.trigger == GPMU_TRIGGER_EVERY)
			report_summary(watch->report, threshold, &deliveries[threshold->index],
				       flags);
	}
	free(deliveries);
}

void watch_run(struct watch *watch)
{
	const uint64_t start_ns = now_ns(), interval_ns = watch->plan.interval_ns;
	uint64_t deadline_ns = start_ns + interval_ns;
	bool sampled = false;
	enum wake wake;

	while ((wake = report_until(watch->report, watch->child, deadline_ns)) != WAKE_END) {
		if (wake == WAKE_GRACE) {
			sample(watch, false);
			summarize(watch, true);
			continue;
		}
		deadline_ns = sampler_deadline(start_ns, interval_ns, now_ns());
		sample(watch, true);
		sampled = true;
	}
	if (gpmu_set_stop(watch->monitor.sampler.set))
		die_gpmu();
	report_rest(watch->report);
	/* The scrap after the last interval says little about a metric, unless it is all there is. */
	sample(watch, !sampled);
	summarize(watch, child_was_cut_short(watch->child));

	set_forget(watch->monitor.sampler.set);
	monitor_stop(&watch->monitor);
	free(watch->warned);
}
