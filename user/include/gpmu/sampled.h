/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What samples say of one row of a profile, such as a function. Part of <gpmu.h>, for gpmu's own
 * tools: it may change in any release. gpmu-profile(1) describes the methods. No call sets an error.
 */
#ifndef GPMU_SAMPLED_H
#define GPMU_SAMPLED_H

/* Nothing is divided by a count that rests on fewer samples. */
#define GPMU_MIN_SAMPLES 20

/* One event in one row. A row that has a count and no samples, such as [remainder], is exact. */
struct gpmu_sampled {
	uint64_t count, samples; /* the row's */
	uint64_t all_count, all_samples; /* the sums over the rows that have samples */
	uint64_t total; /* the event's count, which is the sum over every row */
};

/* Samples as they are gathered. Starts out as zeroes. With no @squares, no sample is behind it. */
struct gpmu_samples {
	uint64_t count; /* the events that they stand for */
	double squares; /* the sum of the square of each one's */
};

void gpmu_samples_add_one(struct gpmu_samples *sum, uint64_t events);
void gpmu_samples_add(struct gpmu_samples *sum, const struct gpmu_samples *more);

/*
 * Makes one event's @nr rows from their samples, and one more for the remainder, so that they sum
 * to @total. In both arrays an item comes @step after the one before. Where samples differ in size,
 * a row gets the number of equal ones that would be as precise.
 */
void gpmu_samples_settle(const struct gpmu_samples *sums, size_t nr, size_t step, uint64_t total,
			 struct gpmu_sampled *rows);

/* Adds another row of the same event to @sum, which starts out as zeroes. */
void gpmu_sampled_add(struct gpmu_sampled *sum, const struct gpmu_sampled *row);

/* The row's count. The upper end allows for all that no sample stands for being this row's. */
struct gpmu_estimate gpmu_sampled_count(const struct gpmu_sampled *row);

/* The same in percent of the total; all NAN if that is 0. */
struct gpmu_estimate gpmu_sampled_share(const struct gpmu_sampled *row);

/* The ratio of two counts that were sampled apart; all NAN if @below has too few samples. */
struct gpmu_estimate gpmu_sampled_ratio(const struct gpmu_sampled *above,
					const struct gpmu_sampled *below);

/*
 * A metric of the row; all NAN if it has too few samples. @row has an item for each event of the
 * metrics' list. @seconds and @cpu_seconds are the whole run's, as for gpmu_metrics_compute(). The
 * row gets the share of them that it has of the list's cycles, and without cycles it has no time.
 */
struct gpmu_estimate gpmu_sampled_metric(const struct gpmu_metrics *metrics, size_t index,
					 const struct gpmu_sampled *row, double seconds,
					 double cpu_seconds);

/* @after less @before, for any two independent estimates. They differ if its interval lacks 0. */
struct gpmu_estimate gpmu_estimate_difference(const struct gpmu_estimate *before,
					      const struct gpmu_estimate *after);

/* The index of the first event that counts core cycles, or -ENOENT. */
int gpmu_events_find_cycles(const struct gpmu_events *events);

#endif
