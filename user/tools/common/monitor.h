/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Counting for ever, as the exporter and the collectd plugin do. A monitor waits for a module or
 * for counters that are not there yet.
 */
#ifndef GPMU_TOOLS_MONITOR_H
#define GPMU_TOOLS_MONITOR_H

#include "rule.h"
#include "tally.h"

enum monitor_level {
	MONITOR_INFO,
	MONITOR_WARNING,
	MONITOR_ERROR,
};

enum monitor_state {
	MONITOR_WAITING, /* for something that may pass; each collection tries again */
	MONITOR_COUNTING,
	MONITOR_EMPTY, /* every event was left out */
	MONITOR_FAILED, /* for good */
};

/* What the owner wants. It must outlive the monitor. */
struct monitor_plan {
	enum gpmu_backend backend;
	const char *const *event_lists;
	size_t nr_event_lists;
	const struct rules *rules; /* resolved */
	uint32_t event_flags, set_flags;
	bool lenient; /* leave out, with a warning, what is unknown or refused */
	bool group_lists; /* with @lenient: the events of one rule are scheduled together */
	bool patient; /* wait rather than fail */

	void *data;
	void (*say)(enum monitor_level level, const char *text);
	/* Gives a new set its targets. Negative if the library failed. */
	int (*add_targets)(void *data, struct gpmu_set *set);
	/* Where the owner keeps a row's tally, which the monitor makes at need; NULL for none. */
	struct tally **(*tally_of)(void *data, const struct gpmu_row *row);
};

/* A threshold on one event or one metric. */
struct alarm {
	const struct rule *rule;
	const char *subject, *name;
	size_t index; /* among the events or the metrics */
	/* The rest is for a metric. */
	struct bound_state state;
	uint64_t raises;
	bool changed; /* by the last monitor_judge() */
};

/* An event that the library took, and a set then refused. */
struct refusal {
	char *name, *reason;
};

#define MONITOR_NR_DOUBTS 3

/* The flags that make a count wrong, rather than an estimate. */
extern const struct monitor_doubt {
	uint32_t flag;
	const char *text;
} monitor_doubts[MONITOR_NR_DOUBTS];

struct monitor {
	const struct monitor_plan *plan;
	enum monitor_state state;
	struct gpmu_machine_info info; /* .platform is NULL while even that is unknown */

	/* These stay as they are once @whole exists. */
	struct gpmu_machine *machine;
	struct gpmu_events *events;
	struct gpmu_metrics *metrics;
	size_t *reported; /* the events that were asked for, each name once */
	size_t nr_reported;
	struct alarm *alarms;
	size_t nr_alarms;
	char **notes; /* on what was left out */
	size_t nr_notes;
	struct tally *whole; /* of every row there has been */

	struct refusal *refusals; /* only while it looks for its first set */
	size_t nr_refusals;

	struct gpmu_set *set;
	struct gpmu_snapshot *last;
	uint64_t doubted[MONITOR_NR_DOUBTS]; /* collections that had each */
	char problem[1024]; /* the last that was reported */
};

/* Makes the first attempt to count. */
void monitor_start(struct monitor *monitor, const struct monitor_plan *plan);

/* Brings the tallies up to date with one read. False if they are not, and must not be reported. */
bool monitor_collect(struct monitor *monitor);

/* Judges the thresholds on metrics by what was collected since the last call. */
void monitor_judge(struct monitor *monitor);

/* How often it has gone off. */
uint64_t monitor_alerts(const struct monitor *monitor, const struct alarm *alarm);

/* Frees all but the owner's tallies. */
void monitor_stop(struct monitor *monitor);

/* Between monitor.c and monitor-events.c. */

/*
 * From the plan to the events, metrics and alarms, or to nothing. Returns the state that this
 * allows, and unless that is MONITOR_COUNTING or MONITOR_EMPTY, a @problem to free().
 */
enum monitor_state monitor_prepare(struct monitor *monitor, enum gpmu_backend backend,
				   char **problem);
void monitor_unprepare(struct monitor *monitor);

/* After a set has failed: whether it blames an event that monitor_prepare() will now leave out. */
bool monitor_add_refusal(struct monitor *monitor);
void monitor_forget_refusals(struct monitor *monitor);

/* Whether the library's last failure may go away by itself. */
bool monitor_may_pass(const struct monitor *monitor);

#endif
