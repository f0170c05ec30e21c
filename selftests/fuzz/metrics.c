// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Metric lists and formulas: any text is taken whole or refused, and no value is infinite.
 *
 * seed: ipc,Cache, tma_retiring,topdownl2,flops
 * seed: x=max(0,branch-misses-branches:u)/-(1.5e3*duration_time),y=x*x/cpu_time+ipc
 * seed: z = cpu@event=0x24,umask=0x3f@ / min(r3f24, page\-faults) , l2_cach_mpki
 */
#include <assert.h>
#include <gpmu.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct gpmu_machine *machine =
		gpmu_machine_describe(size & 1 ? "emeraldrapids" : "axion", GPMU_TIER_STANDARD);
	struct gpmu_events *events = gpmu_events_new(machine);
	struct gpmu_metrics *metrics = gpmu_metrics_new(events);
	char *text = strndup((const char *)data, size);
	double counts[GPMU_MAX_EVENTS];

	if (gpmu_metrics_add(metrics, text, size & 2 ? GPMU_EVENTS_SKIP_REFUSED : 0) < 0) {
		assert(!gpmu_metrics_count(metrics) && !gpmu_events_count(events));
		assert(*gpmu_error_message() && !strpbrk(gpmu_error_message(), "\033\r\n"));
	}
	for (size_t i = 0; i < gpmu_events_count(events); i++)
		counts[i] = data[i % size] % 4;
	for (size_t m = 0; m < gpmu_metrics_count(metrics); m++) {
		const struct gpmu_metric *metric = gpmu_metrics_get(metrics, m);

		assert(!metric->refusal == !!metric->nr_events);
		for (size_t i = 0; i < metric->nr_events; i++)
			assert(metric->events[i] < gpmu_events_count(events));
		assert(!isinf(gpmu_metrics_compute(metrics, m, counts, 1, 0)));
	}
	free(text);
	gpmu_metrics_free(metrics);
	gpmu_events_free(events);
	gpmu_machine_close(machine);
	return 0;
}
