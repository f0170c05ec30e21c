/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One event's period, which follows its rate so that samples are many and their cost is bounded. */
#ifndef GPMU_PROFILE_PACE_H
#define GPMU_PROFILE_PACE_H

#include <gpmu.h>

/* The events of a few samples in a row on one CPU. */
struct stretch {
	uint64_t start_ns, events;
};

struct pace {
	uint64_t period;
	uint64_t longest; /* that it has been */
	uint64_t shortest; /* that it may be */
	bool fixed;
	double slack; /* by what factor it may be off before it changes */
	double cpu_hz, all_hz; /* the most samples in a second, on one CPU and on all */
	struct stretch *stretches; /* by CPU */
	size_t nr_cpus;

	/* Since the last review. */
	uint64_t since_ns; /* the caller sets this at the start */
	uint64_t events; /* in alerts */
	double peak; /* the highest rate of a stretch */

	/* At that review. */
	struct gpmu_value total;
	double log_sum; /* of the period that was wanted at each event */
};

/* For event @index of those that are sampled together. Unless @fixed is 0, that is the period. */
void pace_init(struct pace *pace, const struct gpmu_events *events, size_t index,
	       enum gpmu_backend backend, uint64_t fixed);

/* Takes note of an alert. Returns false if it stands for far more than a period, as no sample does. */
bool pace_take(struct pace *pace, const struct gpmu_alert *alert);

/* After some alerts: raises the period if they came too fast. */
void pace_react(struct pace *pace, uint64_t time_ns);

/* A few times a second: judges the period by the count, which also has what no alert told of. */
void pace_review(struct pace *pace, const struct gpmu_value *total, uint64_t time_ns);

void pace_free(struct pace *pace);

#endif
