/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of a list of metrics. */
#ifndef GPMU_METRIC_INTERNAL_H
#define GPMU_METRIC_INTERNAL_H

#include "snapshot/snapshot.h"

/* A formula's inputs: these, then its events. */
enum metric_clock {
	METRIC_DURATION,
	METRIC_CPU_TIME,
	METRIC_TSC,
	METRIC_THREADS_PER_CORE,
	METRIC_NR_CLOCKS,
};

/* One event that a formula names. */
struct metric_input {
	char *text; /* for gpmu_events_add() */
	double scale;
	uint64_t config; /* tells core events apart only if they are 'known' */
	uint32_t modes; /* GPMU_EVENT_USER and GPMU_EVENT_KERNEL */
	uint32_t counters;
	enum gpmu_source source;
	enum gpmu_event_kind kind;
	bool core;
	bool known; /* to the platform's table; the kernel judges any other */
};

struct metric {
	struct gpmu_metric public;
	char *definition; /* a user's own: holds the name and the formula */
	struct gpmu_saved_error *refusal;
	struct gpmu_formula *formula;
	bool split; /* its core events take turns with each other */
	bool needs_tsc;
	size_t nr_inputs;
	struct metric_input inputs[GPMU_MAX_METRIC_INPUTS];
	size_t events[GPMU_MAX_METRIC_INPUTS];
};

struct gpmu_metrics {
	struct gpmu_events *events; /* NULL in the catalogue */
	struct gpmu_machine *machine;
	enum gpmu_table_arch arch;
	bool counted; /* the events are those of a saved run, so none can be appended */
	struct metric *list[GPMU_MAX_METRICS];
	size_t count;
	char **notes;
	size_t nr_notes;
};

/* list.c */
int gpmu_metric_add_note(struct gpmu_metrics *metrics, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* compile.c. A metric that this machine refuses is no failure: it has a refusal. */
const struct gpmu_table_metric *gpmu_metric_table_find(const char *name);
struct metric *gpmu_metric_from_table(const struct gpmu_metrics *metrics,
				      const struct gpmu_table_metric *row, uint32_t flags);
struct metric *gpmu_metric_from_text(const struct gpmu_metrics *metrics, const char *name,
				     const char *formula, uint32_t flags);
struct metric_input gpmu_metric_input(const struct gpmu_event *event, char *text);
void gpmu_metric_free(struct metric *metric);
/* A metric that only has a name, and the thread's last error as its refusal. */
struct metric *gpmu_metric_from_error(const char *name);

/* bind.c, for events that were counted already. gpmu_metric_bind() fails if they lack an input. */
const struct gpmu_event *gpmu_metric_find_counted(const struct gpmu_metrics *metrics,
						  const char *name);
int gpmu_metric_bind(const struct gpmu_metrics *metrics, struct metric *metric);
/* Takes one input from another event, if that counts the same. */
void gpmu_metric_rebind(const struct gpmu_metrics *metrics, struct metric *metric, size_t input,
			size_t event);

/* group.c. Appends the inputs of the metrics from @first on to the events, all or none. */
int gpmu_metric_add_inputs(struct gpmu_metrics *metrics, size_t first, uint32_t flags);

#endif
