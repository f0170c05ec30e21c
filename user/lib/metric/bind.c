// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds a metric's inputs among events that were counted already. */
#include <string.h>
#include <strings.h>

#include "metric/metric.h"

const struct gpmu_event *gpmu_metric_find_counted(const struct gpmu_metrics *metrics,
						  const char *name)
{
	const struct gpmu_event *event;

	for (size_t i = 0; (event = gpmu_events_get(metrics->events, i)); i++)
		if (!event->refusal && !strcasecmp(event->name, name))
			return event;
	return NULL;
}

/* An input that names no mode takes @modes. The clocks are the same in every mode. */
static bool matches(const struct metric_input *input, const struct gpmu_event *event,
		    uint32_t modes)
{
	if (event->refusal || event->source != input->source || event->kind != input->kind)
		return false;
	if (event->source == GPMU_SOURCE_PMU)
		return !strcasecmp(event->name, input->text);
	if (input->modes != GPMU_EVENT_MODES)
		modes = input->modes;
	return event->config == input->config &&
	       (event->source == GPMU_SOURCE_CLOCK || (event->flags & GPMU_EVENT_MODES) == modes);
}

/* Binds the inputs that the events from @first to before @end have. Returns the first other one. */
static size_t bind_within(const struct gpmu_events *events, struct metric *metric, uint32_t modes,
			  size_t first, size_t end)
{
	size_t lacking = metric->nr_inputs;

	for (size_t i = metric->nr_inputs; i--;) {
		size_t event = first;

		while (event < end &&
		       !matches(&metric->inputs[i], &events->items[event]->event, modes))
			event++;
		if (event < end)
			metric->events[i] = event;
		else
			lacking = i;
	}
	return lacking;
}

/* A ratio is best taken from one group, whose events were counted over the same moments. */
static void prefer_a_group(const struct gpmu_events *events, struct metric *metric, uint32_t modes)
{
	for (size_t first = 0, end = 1; first < events->count; first = end++) {
		struct metric trial = *metric;
		size_t i = 0;

		while (end < events->count && events->items[end]->event.flags & GPMU_EVENT_MEMBER)
			end++;
		bind_within(events, &trial, modes, first, end);
		while (i < trial.nr_inputs && (!trial.inputs[i].core ||
					       (trial.events[i] >= first && trial.events[i] < end)))
			i++;
		if (i == trial.nr_inputs) {
			memcpy(metric->events, trial.events, sizeof(trial.events));
			return;
		}
	}
}

int gpmu_metric_bind(const struct gpmu_metrics *metrics, struct metric *metric)
{
	/* All the inputs that name no mode get the same one. */
	static const uint32_t modes[] = { GPMU_EVENT_MODES, GPMU_EVENT_USER, GPMU_EVENT_KERNEL };
	const struct gpmu_events *events = metrics->events;
	size_t furthest = 0;

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		const size_t lacking = bind_within(events, metric, modes[i], 0, events->count);

		if (lacking == metric->nr_inputs) {
			prefer_a_group(events, metric, modes[i]);
			metric->public.nr_events = metric->nr_inputs;
			return 0;
		}
		if (lacking > furthest)
			furthest = lacking;
	}
	return gpmu_fail(
		GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
		"%s needs %s, which the run did not count, or not in the same modes as the rest; save a run that has the metric",
		metric->public.name, metric->inputs[furthest].text);
}

void gpmu_metric_rebind(const struct gpmu_metrics *metrics, struct metric *metric, size_t input,
			size_t event)
{
	const struct gpmu_event *wanted = gpmu_events_get(metrics->events, event);

	if (wanted && input < metric->public.nr_events &&
	    matches(&metric->inputs[input], wanted, wanted->flags & GPMU_EVENT_MODES))
		metric->events[input] = event;
}
