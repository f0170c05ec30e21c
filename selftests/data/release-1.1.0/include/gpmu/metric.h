/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Metrics: formulas over events. Part of <gpmu.h>; gpmu-metrics(7) has the names and the language.
 *
 *	events = gpmu_events_new(NULL);
 *	metrics = gpmu_metrics_new(events);
 *	ipc = gpmu_metrics_add(metrics, "ipc", 0);
 *	set = gpmu_set_new(events, 0);
 *	...
 *	value = gpmu_metrics_value(metrics, ipc, snapshot, row, NULL);
 *
 * A list of metrics may be shared between threads once nobody changes it.
 */
#ifndef GPMU_METRIC_H
#define GPMU_METRIC_H

#define GPMU_MAX_METRICS 256 /* in one list */
#define GPMU_MAX_METRIC_INPUTS 64 /* different events in one formula */

/* The metrics' inputs are appended to @events, which must last until the last one is added. */
struct gpmu_metrics *gpmu_metrics_new(struct gpmu_events *events);

/* Every built-in metric that some tier of the platform gives, for listing only. */
struct gpmu_metrics *gpmu_metrics_catalog(struct gpmu_machine *machine);
void gpmu_metrics_free(struct gpmu_metrics *metrics);

/*
 * Appends the metrics in @text, all or none, and returns the index of the first that it names. One
 * that the list has already is not repeated. @text has metrics, groups and definitions, like
 *
 *	ipc,cache,misses_per_branch=L2_RQSTS.MISS / branches
 *
 * A formula's events are counted together; if they outnumber the counters, a note says so. The
 * metrics of one call share events as far as they can. An event may still be appended twice.
 *
 * A metric that the tier or the platform cannot give is refused. One that is only named by its
 * group is left out with a note, unless that leaves nothing. @flags are GPMU_EVENTS_*; with
 * GPMU_EVENTS_SKIP_REFUSED a refused metric is kept, with its reason and never a value.
 */
int gpmu_metrics_add(struct gpmu_metrics *metrics, const char *text, uint32_t flags);

/*
 * The same for top-down analysis to @level, 1 or 2; 0 is the deepest that there is. Where the tier
 * or the platform offers less, it adds what can be counted, and a note.
 */
int gpmu_metrics_add_topdown(struct gpmu_metrics *metrics, unsigned int level, uint32_t flags);

/* Lines for the user on what was left out, or is only an estimate. NULL past the last. */
const char *gpmu_metrics_note(const struct gpmu_metrics *metrics, size_t index);

struct gpmu_metric {
	const char *name;
	const char *unit; /* "%", "MPKI", "MB/s", ..., or "" */
	const char *description; /* a user's own has its formula here */
	const char *groups; /* separated by commas; "" for a user's own */
	const char *formula;
	const char *refusal; /* why it has no value on this machine, or NULL */
	const size_t *events; /* its inputs, as indices into the event list */
	size_t nr_events; /* 0 if refused, and in the catalogue */
	enum gpmu_tier tier; /* the lowest that allows all of its inputs */
};

size_t gpmu_metrics_count(const struct gpmu_metrics *metrics);
const struct gpmu_metric *gpmu_metrics_get(const struct gpmu_metrics *metrics, size_t index);

/* The index of a metric of the list, by name in any letter case, or -ENOENT. It sets no error. */
int gpmu_metrics_find(const struct gpmu_metrics *metrics, const char *name);

/*
 * A metric's value for one row of a snapshot, a difference or an aggregate. It is NAN if undefined,
 * as when an input was not counted or a divisor is zero, and is never infinite. Unless NULL, @flags
 * receives the GPMU_COUNT_* flags of all its inputs.
 */
double gpmu_metrics_value(const struct gpmu_metrics *metrics, size_t index,
			  const struct gpmu_snapshot *snapshot, size_t row, uint32_t *flags);

/*
 * The same from the caller's own figures, such as means. @counts has gpmu_value's count for each
 * event of the list, or NAN. They span @seconds, and @cpu_seconds summed over CPUs or tasks.
 */
double gpmu_metrics_compute(const struct gpmu_metrics *metrics, size_t index, const double *counts,
			    double seconds, double cpu_seconds);

/*
 * Names the main bottleneck, from @values: one for each metric of a list that has the top-down
 * ones. Stores a @sentence, and the command to run @next or NULL, both for free(). A command that
 * measures ends with @target, such as "-- ./a.out", which the caller has quoted for the shell.
 */
int gpmu_metrics_verdict(const struct gpmu_metrics *metrics, const double *values,
			 const char *target, char **sentence, char **next);

#endif
