// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>

#include "gauge.h"
#include "message.h"
#include "whole.h"

struct gauge {
	const struct rule *rule;
	struct gpmu_metrics *metrics; /* the rule's; the gauge with @index 0 frees them */
	size_t index;
	struct bound_state state;
};

void gauges_add(struct gauges *gauges, const struct rule *rule, struct gpmu_events *events,
		uint32_t flags)
{
	struct gpmu_metrics *metrics = gpmu_metrics_new(events);
	const char *note;

	if (!metrics || gpmu_metrics_add(metrics, rule->subject, flags) < 0)
		die_gpmu();
	for (size_t i = 0; (note = gpmu_metrics_note(metrics, i)); i++)
		message("%s", note);
	for (size_t i = 0; i < gpmu_metrics_count(metrics); i++) {
		gauges->items = xgrow(gauges->items, gauges->nr, sizeof(*gauges->items));
		gauges->items[gauges->nr++] = (struct gauge){ rule, metrics, i, { 0 } };
	}
}

void gauges_judge(struct gauges *gauges, const struct gpmu_snapshot *sample, uint64_t span_ns,
		  const struct report *report)
{
	for (size_t i = 0; i < gauges->nr; i++) {
		struct gauge *gauge = &gauges->items[i];
		const struct rule *rule = gauge->rule;
		struct record record;
		uint32_t flags;
		double value =
			whole_metric(report->target, gauge->metrics, gauge->index, sample, &flags);

		if (flags & GPMU_COUNT_DISTURBED)
			value = NAN;
		if (!bound_judge(&rule->bound, &gauge->state, value, span_ns))
			continue;
		record_start(&record, gauge->state.raised ? "alert" : "clear");
		record_stamp(&record, gpmu_snapshot_time_ns(sample));
		if (*rule->threshold.name)
			record.values[FIELD_NAME] = rule->threshold.name;
		record.values[FIELD_METRIC] = gpmu_metrics_get(gauge->metrics, gauge->index)->name;
		record.values[FIELD_TRIGGER] = rule->bound.below ? "below" : "above";
		record_real(&record, FIELD_THRESHOLD, rule->bound.level);
		record_real(&record, FIELD_VALUE, value);
		fields_flags(&record, flags);
		report_change(report, &record, gauge->state.raised);
	}
}

void gauges_free(struct gauges *gauges)
{
	for (size_t i = 0; i < gauges->nr; i++)
		if (!gauges->items[i].index)
			gpmu_metrics_free(gauges->items[i].metrics);
	free(gauges->items);
}
