// SPDX-License-Identifier: LGPL-2.1-or-later
/* A metric's value, from counts and clocks. */
#include <math.h>

#include "metric/formula.h"
#include "metric/metric.h"

/* The events' counts are in @inputs already. @machine is the one that counted them. */
static double evaluate(const struct metric *metric, struct gpmu_machine *machine, double *inputs,
		       double seconds, double cpu_seconds)
{
	const double tsc_hz = metric->needs_tsc ? gpmu_machine_get_tsc_hz(machine) : 0;

	inputs[METRIC_DURATION] = seconds;
	inputs[METRIC_CPU_TIME] = cpu_seconds;
	inputs[METRIC_TSC] = tsc_hz > 0 ? cpu_seconds * tsc_hz : NAN;
	inputs[METRIC_THREADS_PER_CORE] = machine->threads_per_core;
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
	return evaluate(metric, metrics->machine, inputs, seconds, cpu_seconds);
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

		seen |= gpmu_snapshot_get_flags(snapshot, row, metric->events[i]);
		inputs[METRIC_NR_CLOCKS + i] = value ? (double)value->count : NAN;
		/* The longest, because an uncore event runs on one CPU of a socket. */
		if (value && value->enabled_ns > cpu_ns)
			cpu_ns = value->enabled_ns;
	}
	if (flags)
		*flags = seen;
	if (seen & (GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_DISTURBED))
		return NAN;
	return evaluate(metric, snapshot->description->events->machine, inputs,
			(double)snapshot->rows[row].elapsed_ns / 1e9, (double)cpu_ns / 1e9);
}
