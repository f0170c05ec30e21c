/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Counting for as long as it is wanted, as gpmu-watch, the exporter and the collectd plugin do: a
 * set, its running totals and its thresholds. Nothing here exits.
 */
#ifndef GPMU_TOOLS_MONITOR_H
#define GPMU_TOOLS_MONITOR_H

#include <syslog.h>

#include "message.h"
#include "sampler.h"
#include "threshold.h"

/* What the owner wants. It must outlive the monitor. */
struct monitor_plan {
	enum gpmu_backend backend;
	const char *const *event_lists;
	size_t nr_event_lists;
	const struct subjects *subjects; /* resolved */
	uint32_t event_flags, set_flags;
	uint64_t interval_ns; /* between calls of monitor_evaluate() */
	bool skip_refused; /* log and leave out what is unknown or refused */
	bool like_intel_pmu; /* a subject's events are one group */
	bool waits; /* for a module or for counters that are not there yet, rather than fail */

	void *data;
	void (*log)(int priority, const char *text); /* LOG_ERR to LOG_INFO */
	/* Gives a new set its targets. Negative if the library failed. */
	int (*add_targets)(struct gpmu_set *set, void *data);
	/*
	 * Says which rows make one series. Without it the monitor is only there for its thresholds:
	 * it keeps no totals, and fails if it cannot have one of them.
	 */
	gpmu_key_function *key_of;

	/*
	 * A threshold applies to each target. Where targets come and go, these give a row's target a
	 * lasting key, and say whether a key is still of interest. Otherwise it is the target's number.
	 */
	gpmu_key_function *target_of;
	bool (*knows_target)(int64_t key, void *targets);
	void *targets;

	/* In place of the subjects: one threshold that another monitor had to leave out. */
	const struct monitor *parent;
	size_t adopted;
};

/* The GPMU_COUNT_* flags of a series or a threshold. */
struct verdict {
	uint32_t ever;
	uint32_t recent; /* in the last window that was closed, or since */
};

/* A threshold on one event or one metric. */
struct monitor_threshold {
	const struct subject *subject;
	size_t index; /* among the events or the metrics */
	const char *watched; /* the name of that event or metric */
	const char *name; /* the threshold's own, or else the same */
	char *refusal; /* why it is not in force, or NULL */
	bool crowded_out; /* that reason is that others held the counters, which may pass */

	/* Over every target. */
	uint32_t flags; /* of the last collection, or of a metric's last values */
	uint32_t flags_ever;
	/* On an event. Nested targets are added too, since each has its own alerts. */
	uint64_t crossings, count, uncounted_ns;
};

/* How one target stands with one threshold. */
struct standing {
	uint64_t alerts; /* an event's crossings; how often a metric's alert was raised */
	uint32_t flags; /* of the last collection, or of a metric's last value */
	uint32_t window_flags;
	struct verdict verdict;

	/* On a metric, from the last monitor_evaluate(). */
	struct threshold_state state;
	double value;
	bool changed;
};

struct monitor_target {
	int64_t key;
	uint64_t raised_ns; /* when a metric's alert last was */
	struct standing *standings; /* by threshold */
};

enum monitor_state {
	MONITOR_WAITING, /* for something that may pass; each collection tries again */
	MONITOR_COUNTING,
	MONITOR_EMPTY, /* every event was left out */
	MONITOR_FAILED, /* for good */
};

struct monitor {
	const struct monitor_plan *plan;
	enum monitor_state state;
	struct gpmu_machine_info info; /* .platform is NULL while even that is unknown */
	char problem[1024]; /* why it last could not count */
	void *logged; /* a tsearch() tree of the warnings so far */

	/* These stay as they are once there is a set. */
	struct gpmu_events *events;
	struct gpmu_metrics *metrics;
	size_t nr_asked; /* the first events; the rest are the metrics' inputs */
	size_t *reported; /* those of them that are counted, each name once */
	size_t nr_reported;
	struct monitor_threshold *thresholds;
	size_t nr_thresholds;

	struct sampler sampler;
	struct gpmu_snapshot *sum; /* the last step, as one row */
	struct gpmu_totals *unevaluated; /* by target, since monitor_evaluate() */
	struct monitor_target *targets; /* in order of key; none if there is no threshold */
	size_t nr_targets;
	/* By key: since the start, in the open window, and in the window before that. */
	struct gpmu_totals *totals, *window, *closed;
	uint64_t flagged[32]; /* for each bit of GPMU_COUNT_DOUBTFUL, the collections that had it */
};

/* Makes the first attempt to count. */
void monitor_start(struct monitor *monitor, const struct monitor_plan *plan);
void monitor_stop(struct monitor *monitor);

/* Brings the totals up to date with one read. False if they are not, and must not be reported. */
bool monitor_collect(struct monitor *monitor);

/*
 * Evaluates the thresholds on metrics for each target, over what was collected since the last call.
 * It clears the alerts of a target that has left the set.
 */
void monitor_evaluate(struct monitor *monitor);

/* Ends the window that the series' metrics cover, and returns true, if it has lasted @min_ns. */
bool monitor_close_window(struct monitor *monitor, uint64_t min_ns);

/* Ends the thresholds' window alone, for a monitor that keeps no totals. */
void monitor_close_standings(struct monitor *monitor);

/* These take a row of @totals. The metric is over the closed window, or NAN. */
struct verdict monitor_verdict(const struct monitor *monitor, size_t row, size_t event);
double monitor_metric(const struct monitor *monitor, size_t row, size_t metric, uint32_t *flags);

/* Between the monitor's own files. */

/* Adds the last step to each target's standings. False if memory ran out. */
bool monitor_add_to_standings(struct monitor *monitor);
void monitor_free_standings(struct monitor *monitor);

/* Makes the events, metrics and thresholds of the plan, or returns monitor_give_up(). */
bool monitor_prepare(struct monitor *monitor);
void monitor_unprepare(struct monitor *monitor);

/* After a set has failed: gives up one event or threshold for the next, if the plan allows. */
bool monitor_leave_out_blamed(struct monitor *monitor);

/* Once there is a set: logs what was left out, and fills in @reported. */
void monitor_settle(struct monitor *monitor);

/* Whether a failure of this kind may go away by itself. */
bool monitor_may_pass(const struct monitor *monitor, enum gpmu_error kind);

/* Sets the state and logs the @problem, unless it is the last one again. Returns false. */
bool monitor_give_up(struct monitor *monitor, enum gpmu_error kind, const char *problem);

/* Logs a warning, unless it has before. */
void monitor_warn(struct monitor *monitor, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
