/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Running totals for some rows of a set: a CPU, a socket, a cgroup. They only ever grow. */
#ifndef GPMU_TOOLS_TALLY_H
#define GPMU_TOOLS_TALLY_H

#include <gpmu.h>

struct total {
	struct gpmu_value sum; /* since the start */
	struct gpmu_value step; /* in the latest collection */
	struct gpmu_value window; /* since the metrics were last worked out */
	uint64_t late; /* what that collection estimated for those before it, which had no counter */
	uint64_t stalled_ns; /* for how long it has had something to count, and no counter */
	bool countable; /* some row of the latest collection could have counted it */
};

struct tally {
	struct tally *next; /* among those of one collection */
	bool open; /* between tally_add() and tally_close() */
	uint64_t window_ns;
	double *metrics; /* over the last window; NAN where undefined */
	size_t nr_events;
	struct total totals[];
};

struct tally *tally_new(size_t nr_events, size_t nr_metrics);
void tally_free(struct tally *tally);

/* One row of a collection. */
struct reading {
	const struct gpmu_events *events;
	const struct gpmu_snapshot *before, *now, *step; /* two reads, and their difference */
	size_t row; /* in @now and @step */
	size_t old_row; /* the same in @before, which is NULL for a new row */
};

/* A collection adds each of its rows, and then closes. */
void tally_add(struct tally *tally, const struct reading *reading);
void tally_close(struct tally *tally, uint64_t span_ns);

/* Works out the metrics over what was added since the last call, and returns that span. */
uint64_t tally_update_metrics(struct tally *tally, const struct gpmu_metrics *metrics);

/* Whether it is the time that passed, which every row has and no sum adds up. */
bool event_is_duration(const struct gpmu_event *event);

/* False if to report the total now would pass off "not counted" as "nothing happened". */
bool total_is_current(const struct total *total);

#endif
