// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * 95% intervals from samples. A row's share has Wilson's interval, with the continuity correction.
 * A figure of several rows moves each of them to the ends of its own interval, and adds the effects
 * in quadrature, which keeps the skew of a ratio.
 */
#include <math.h>

#include "metric/metric.h"

#define Z 1.959964

static const struct gpmu_estimate no_estimate = { NAN, NAN, NAN };

/* Where a share of @hits in @n may lie: @side is -1 for the lower end and 1 for the upper. */
static double wilson(double hits, double n, double side)
{
	hits += side / 2;
	if (hits <= 0 || hits >= n)
		return hits > 0;
	return (hits + Z * Z / 2 + side * Z * sqrt(hits * (n - hits) / n + Z * Z / 4)) /
	       (n + Z * Z);
}

/* The events that one sample stands for. The period may have differed between a row and the rest. */
static double sample_size(const struct gpmu_sampled *row, double share)
{
	const double mean = (double)row->all_count / (double)row->all_samples;

	if (!row->samples || row->samples >= row->all_samples)
		return mean;
	return fmax(mean, (1 - share) * (double)row->count / (double)row->samples +
				  share * ((double)row->all_count - (double)row->count) /
					  (double)(row->all_samples - row->samples));
}

struct gpmu_estimate gpmu_sampled_count(const struct gpmu_sampled *row)
{
	const double count = (double)row->count, all = (double)row->all_count;
	const double unsampled = fmax((double)row->total - all, 0);
	double size;

	if (row->count && !row->samples)
		return (struct gpmu_estimate){ count, count, count };
	if (!row->all_count || !row->all_samples)
		return (struct gpmu_estimate){ count, count, count + unsampled };
	size = sample_size(row, count / all);
	return (struct gpmu_estimate){
		.value = count,
		.low = all * wilson(count / size, all / size, -1),
		.high = all * wilson(count / size, all / size, 1) + unsampled,
	};
}

struct gpmu_estimate gpmu_sampled_share(const struct gpmu_sampled *row)
{
	const struct gpmu_estimate count = gpmu_sampled_count(row);
	const double percent = (double)row->total / 100;

	if (!row->total)
		return no_estimate;
	return (struct gpmu_estimate){ count.value / percent, count.low / percent,
				       count.high / percent };
}

/* Widens @figure by what it becomes, @a and @b, at the two ends of one input's interval. */
static void widen(struct gpmu_estimate *figure, double a, double b)
{
	const double value = figure->value;

	if (isnan(value) || !isfinite(a) || !isfinite(b)) {
		*figure = no_estimate;
		return;
	}
	figure->low = value - hypot(value - figure->low, fmax(value - fmin(a, b), 0));
	figure->high = value + hypot(figure->high - value, fmax(fmax(a, b) - value, 0));
}

static struct gpmu_estimate exactly(double value)
{
	return (struct gpmu_estimate){ value, value, value };
}

struct gpmu_estimate gpmu_sampled_ratio(const struct gpmu_sampled *above,
					const struct gpmu_sampled *below)
{
	const struct gpmu_estimate a = gpmu_sampled_count(above), b = gpmu_sampled_count(below);
	struct gpmu_estimate ratio;

	if (below->samples < GPMU_MIN_SAMPLES || !below->count)
		return no_estimate;
	ratio = exactly(a.value / b.value);
	widen(&ratio, a.low / b.value, a.high / b.value);
	widen(&ratio, a.value / b.low, a.value / b.high);
	if (ratio.low < 0)
		ratio.low = 0;
	return ratio;
}

struct gpmu_estimate gpmu_estimate_difference(const struct gpmu_estimate *before,
					      const struct gpmu_estimate *after)
{
	struct gpmu_estimate difference = exactly(after->value - before->value);

	widen(&difference, after->low - before->value, after->high - before->value);
	widen(&difference, after->value - before->low, after->value - before->high);
	return difference;
}

int gpmu_events_find_cycles(const struct gpmu_events *events)
{
	const uint64_t config = gpmu_basic_config(events->machine->arch, GPMU_FIXED_CYCLES);
	const struct gpmu_event *event;

	for (size_t i = 0; (event = gpmu_events_get(events, i)); i++)
		if (event->source == GPMU_SOURCE_CORE && !event->refusal && event->config == config)
			return (int)i;
	return -ENOENT;
}

/* A metric of one row, whose counts can be moved one at a time. */
struct trial {
	const struct gpmu_metrics *metrics;
	size_t index;
	const struct gpmu_sampled *row;
	double seconds, cpu_seconds;
	int cycles;
	size_t inputs[GPMU_MAX_METRIC_INPUTS + 1], nr_inputs;
	double counts[GPMU_MAX_LIST];
};

static double evaluate(const struct trial *trial)
{
	const int cycles = trial->cycles;
	const double share = cycles < 0 || !trial->row[cycles].total ?
				     NAN :
				     trial->counts[cycles] / (double)trial->row[cycles].total;

	return gpmu_metrics_compute(trial->metrics, trial->index, trial->counts,
				    share * trial->seconds, share * trial->cpu_seconds);
}

static void add_input(struct trial *trial, size_t event)
{
	for (size_t i = 0; i < trial->nr_inputs; i++)
		if (trial->inputs[i] == event)
			return;
	trial->inputs[trial->nr_inputs++] = event;
}

/* A rare event may be counted in a busy function, but it may not divide. */
static bool has_enough_samples(struct trial *trial)
{
	bool any = false;

	for (size_t i = 0; i < trial->nr_inputs; i++) {
		const struct gpmu_sampled *input = &trial->row[trial->inputs[i]];
		const bool enough = input->samples >= GPMU_MIN_SAMPLES;

		trial->counts[trial->inputs[i]] = enough ? (double)input->count : 0;
		any |= enough;
	}
	return any && !isnan(evaluate(trial));
}

struct gpmu_estimate gpmu_sampled_metric(const struct gpmu_metrics *metrics, size_t index,
					 const struct gpmu_sampled *row, double seconds,
					 double cpu_seconds)
{
	const struct gpmu_metric *metric = gpmu_metrics_get(metrics, index);
	struct gpmu_estimate figure;
	bool negative = false;
	struct trial trial;

	if (!metric || !metric->nr_events)
		return no_estimate;
	trial.metrics = metrics;
	trial.index = index;
	trial.row = row;
	trial.seconds = seconds;
	trial.cpu_seconds = cpu_seconds;
	trial.cycles = gpmu_events_find_cycles(metrics->events);
	trial.nr_inputs = 0;
	for (size_t i = 0; i < metric->nr_events; i++) {
		add_input(&trial, metric->events[i]);
		/* Cycles may be in the list twice, with the same samples. */
		if (trial.cycles >= 0 &&
		    gpmu_events_get(metrics->events, metric->events[i])->config ==
			    gpmu_events_get(metrics->events, trial.cycles)->config)
			trial.cycles = (int)metric->events[i];
	}
	if (trial.cycles >= 0)
		add_input(&trial, trial.cycles);
	if (!has_enough_samples(&trial))
		return no_estimate;

	for (size_t i = 0; i < trial.nr_inputs; i++)
		trial.counts[trial.inputs[i]] = (double)row[trial.inputs[i]].count;
	figure = exactly(evaluate(&trial));
	for (size_t i = 0; i < trial.nr_inputs; i++) {
		const struct gpmu_estimate input = gpmu_sampled_count(&row[trial.inputs[i]]);
		double *count = &trial.counts[trial.inputs[i]], a, b;

		*count = input.low;
		a = evaluate(&trial);
		*count = input.high;
		b = evaluate(&trial);
		*count = input.value;
		widen(&figure, a, b);
		negative |= a < 0 || b < 0;
	}
	if (figure.low < 0 && !negative)
		figure.low = 0;
	return figure;
}
