// SPDX-License-Identifier: LGPL-2.1-or-later
/* A metric's value, from counts and clocks. */
#include <math.h>
#include <pthread.h>
#include <time.h>

#include "metric/formula.h"
#include "metric/metric.h"

#ifdef __x86_64__
#define CALIBRATION_NS 2000000
#define CALIBRATION_TRIES 8

static double tsc_hz;

/* Reads both clocks at one moment: that of the try which was interrupted least. */
static void read_clocks(uint64_t *ticks, struct timespec *time)
{
	uint64_t shortest = UINT64_MAX;

	for (int i = 0; i < CALIBRATION_TRIES; i++) {
		const uint64_t start = __builtin_ia32_rdtsc();
		struct timespec now;
		uint64_t span;

		clock_gettime(CLOCK_MONOTONIC_RAW, &now);
		span = __builtin_ia32_rdtsc() - start;
		if (span < shortest) {
			shortest = span;
			*ticks = start + span / 2;
			*time = now;
		}
	}
}

/* A guest's CPUID need not give the rate, and the kernel does not export it. */
static void calibrate(void)
{
	struct timespec rest = { .tv_nsec = CALIBRATION_NS }, start = { 0 }, end = { 0 };
	uint64_t first = 0, last = 0;

	read_clocks(&first, &start);
	while (nanosleep(&rest, &rest) && errno == EINTR)
		;
	read_clocks(&last, &end);
	tsc_hz = (double)(last - first) / ((double)(end.tv_sec - start.tv_sec) +
					   (double)(end.tv_nsec - start.tv_nsec) / 1e9);
}

double gpmu_metric_tsc_hz(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, calibrate);
	return tsc_hz;
}
#else
double gpmu_metric_tsc_hz(void)
{
	return 0;
}
#endif

/* The events' counts are in @inputs already. */
static double evaluate(const struct metric *metric, double *inputs, double seconds,
		       double cpu_seconds)
{
	inputs[METRIC_DURATION] = seconds;
	inputs[METRIC_CPU_TIME] = cpu_seconds;
	inputs[METRIC_TSC] = cpu_seconds * metric->tsc_hz;
	for (size_t i = 0; i < metric->nr_inputs; i++)
		inputs[METRIC_NR_CLOCKS + i] *= metric->inputs[i].scale;
	return gpmu_formula_evaluate(metric->formula, inputs);
}

static const struct metric *counted_metric(const struct gpmu_metrics *metrics, size_t index)
{
	if (index >= metrics->count || !metrics->list[index]->public.nr_events)
		return NULL;
	return metrics->list[index];
}

double gpmu_metrics_compute(const struct gpmu_metrics *metrics, size_t index, const double *counts,
			    double seconds, double cpu_seconds)
{
	const struct metric *metric = counted_metric(metrics, index);
	double inputs[METRIC_NR_CLOCKS + GPMU_MAX_METRIC_INPUTS];

	if (!metric)
		return NAN;
	for (size_t i = 0; i < metric->nr_inputs; i++)
		inputs[METRIC_NR_CLOCKS + i] = counts[metric->events[i]];
	return evaluate(metric, inputs, seconds, cpu_seconds);
}

double gpmu_metrics_value(const struct gpmu_metrics *metrics, size_t index,
			  const struct gpmu_snapshot *snapshot, size_t row, uint32_t *flags)
{
	const struct metric *metric = counted_metric(metrics, index);
	uint32_t seen = metric ? 0 : GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_NOT_SUPPORTED;
	double inputs[METRIC_NR_CLOCKS + GPMU_MAX_METRIC_INPUTS];
	uint64_t cpu_ns = 0;

	for (size_t i = 0; metric && i < metric->nr_inputs; i++) {
		const struct gpmu_value *value =
			gpmu_snapshot_value(snapshot, row, metric->events[i]);

		seen |= value ? value->flags : GPMU_COUNT_NOT_COUNTED;
		inputs[METRIC_NR_CLOCKS + i] = value ? (double)value->count : NAN;
		/* The longest, because an uncore event runs on one CPU of a socket. */
		if (value && value->enabled_ns > cpu_ns)
			cpu_ns = value->enabled_ns;
	}
	if (flags)
		*flags = seen;
	if (seen & GPMU_COUNT_NOT_COUNTED)
		return NAN;
	return evaluate(metric, inputs, (double)gpmu_snapshot_elapsed_ns(snapshot) / 1e9,
			(double)cpu_ns / 1e9);
}
