// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "message.h"
#include "number.h"
#include "pace.h"

/* Samples in a second: of one event on a CPU, of all events on a CPU, and in all. */
#define EVENT_HZ 500.0
#define CPU_HZ 1000.0
#define ALL_HZ 4000.0

/* A sample costs a few thousand instructions, so cycles and instructions get no shorter period. */
#define BUSY_PERIOD 1200000
/* Other events start low, since a period that is too long takes as long to show it. */
#define FIRST_PERIOD 1000
#define SHORTEST_PERIOD 100
/* Nothing but the kernel's throttle ends a storm of perf_event's interrupts. */
#define PERF_CAUTION 100

/* So many samples tell a rate, and are well within the burst that the module allows. */
#define STRETCH_SAMPLES 12

static double rate(uint64_t events, uint64_t ns)
{
	return ns ? (double)events * NSEC_PER_SEC / (double)ns : 0;
}

static bool is_busy(const struct gpmu_events *events, size_t index)
{
	static const char *const names[] = { "cycles", "instructions" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct gpmu_catalog_entry *entry =
			gpmu_catalog_find(gpmu_events_machine(events), names[i]);

		if (entry && entry->config == gpmu_events_get(events, index)->config)
			return true;
	}
	return false;
}

void pace_init(struct pace *pace, const struct gpmu_events *events, size_t index,
	       enum gpmu_backend backend, uint64_t fixed)
{
	const double nr_events = (double)gpmu_events_count(events);
	const bool perf = backend == GPMU_BACKEND_PERF, busy = is_busy(events, index);
	struct gpmu_status *status = perf ? NULL : gpmu_status_read();
	const uint64_t caution = perf ? PERF_CAUTION : 1;

	*pace = (struct pace){
		.period = fixed	       ?:
				  busy ? BUSY_PERIOD :
					 FIRST_PERIOD * caution,
		.shortest = busy ? BUSY_PERIOD : SHORTEST_PERIOD * caution,
		.fixed = fixed,
		/* With perf_event a change opens events again for every thread. */
		.slack = perf ? 2 : 1.25,
		.cpu_hz = fmin(CPU_HZ / nr_events,
			       status ? fmin(EVENT_HZ, status->alert_rate / 2.0) : EVENT_HZ),
		.all_hz = ALL_HZ / nr_events,
	};
	pace->longest = pace->period;
	gpmu_status_free(status);
}

bool pace_take(struct pace *pace, const struct gpmu_alert *alert)
{
	const size_t cpu = (size_t)MAX(alert->cpu, 0);
	struct stretch *stretch;

	while (pace->nr_cpus <= cpu)
		pace->stretches = xgrow(pace->stretches, pace->nr_cpus++, sizeof(*stretch));
	stretch = &pace->stretches[cpu];
	stretch->events += alert->crossings;
	pace->events += alert->crossings;
	if (!stretch->start_ns) {
		*stretch = (struct stretch){ .start_ns = alert->time_ns };
	} else if (stretch->events >= STRETCH_SAMPLES * pace->period &&
		   alert->time_ns > stretch->start_ns) {
		pace->peak =
			fmax(pace->peak, rate(stretch->events, alert->time_ns - stretch->start_ns));
		*stretch = (struct stretch){ .start_ns = alert->time_ns };
	}
	return alert->crossings <= 2 * pace->longest;
}

static void set_period(struct pace *pace, double period)
{
	if (pace->fixed)
		return;
	pace->period = MAX((uint64_t)fmin(period, GPMU_MAX_SPACING), pace->shortest);
	pace->longest = MAX(pace->longest, pace->period);
}

void pace_react(struct pace *pace, uint64_t time_ns)
{
	/* CPUs that work in step have their samples at one moment. */
	const uint64_t chance = (STRETCH_SAMPLES + pace->nr_cpus) * pace->period;
	const double wanted =
		fmax(pace->peak / pace->cpu_hz,
		     rate(MAX(pace->events, chance) - chance, time_ns - pace->since_ns) /
			     pace->all_hz);

	if (wanted > (double)pace->period * pace->slack)
		set_period(pace, wanted);
}

/* The period does not fall below the one that suited most events so far, since a lull may end. */
void pace_review(struct pace *pace, const struct gpmu_value *total, uint64_t time_ns)
{
	const uint64_t events = total->raw - pace->total.raw;
	const double on_a_cpu = rate(events, total->running_ns - pace->total.running_ns);
	double wanted = fmax(fmax(pace->peak, on_a_cpu) / pace->cpu_hz,
			     rate(events, time_ns - pace->since_ns) / pace->all_hz);

	pace->since_ns = time_ns;
	pace->total = *total;
	pace->events = 0;
	pace->peak = 0;
	if (!events)
		return;
	pace->log_sum += (double)events * log(fmax(wanted, 1));
	if (wanted <= (double)pace->period * pace->slack) {
		wanted = fmax(wanted, exp(pace->log_sum / (double)total->raw));
		if (wanted * pace->slack >= (double)pace->period)
			return;
	}
	set_period(pace, wanted);
}

void pace_free(struct pace *pace)
{
	free(pace->stretches);
}
