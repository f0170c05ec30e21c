// SPDX-License-Identifier: GPL-2.0-or-later
/* How each of a monitor's targets stands with each threshold. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "monitor.h"

static int64_t number_of(const struct gpmu_row *row, void *unused)
{
	return row->target;
}

static void forget_targets(struct monitor *monitor)
{
	const struct monitor_plan *plan = monitor->plan;
	size_t kept = 0;

	for (size_t i = 0; i < monitor->nr_targets; i++) {
		if (!plan->knows_target ||
		    plan->knows_target(monitor->targets[i].key, plan->targets))
			monitor->targets[kept++] = monitor->targets[i];
		else
			free(monitor->targets[i].standings);
	}
	monitor->nr_targets = kept;
}

/* Moves *@index on to the target with @key, and adds it if it is new. NULL if memory ran out. */
static struct monitor_target *seek_target(struct monitor *monitor, size_t *index, int64_t key)
{
	struct monitor_target *targets = monitor->targets;
	struct standing *standings;

	while (*index < monitor->nr_targets && targets[*index].key < key)
		++*index;
	if (*index < monitor->nr_targets && targets[*index].key == key)
		return &targets[*index];

	targets = reallocarray(targets, monitor->nr_targets + 1, sizeof(*targets));
	if (!targets)
		return NULL;
	monitor->targets = targets;
	standings = calloc(monitor->nr_thresholds, sizeof(*standings));
	if (!standings)
		return NULL;
	memmove(&targets[*index + 1], &targets[*index],
		(monitor->nr_targets++ - *index) * sizeof(*targets));
	targets[*index] = (struct monitor_target){ .key = key, .standings = standings };
	return &targets[*index];
}

/* Starts a round of flag() for the thresholds on metrics, or for those on events. */
static void unflag(struct monitor *monitor, bool metrics)
{
	for (size_t i = 0; i < monitor->nr_thresholds; i++) {
		struct monitor_threshold *threshold = &monitor->thresholds[i];

		if (threshold->subject->is_metric != metrics)
			continue;
		threshold->flags = 0;
		/* A cgroup that has come back is no longer gone. */
		threshold->flags_ever &= ~GPMU_COUNT_GONE;
	}
}

static void flag(struct monitor_threshold *threshold, struct standing *standing, uint32_t flags)
{
	threshold->flags |= flags;
	threshold->flags_ever |= flags;
	standing->flags = flags;
	standing->window_flags |= flags;
	standing->verdict.recent |= flags;
	standing->verdict.ever = (standing->verdict.ever & ~GPMU_COUNT_GONE) | flags;
}

static void add_crossings(struct monitor_threshold *threshold, struct standing *standing,
			  const struct gpmu_snapshot *step, size_t row)
{
	const struct gpmu_value *value = gpmu_snapshot_value(step, row, threshold->index);
	uint32_t flags = gpmu_snapshot_get_flags(step, row, threshold->index);

	standing->alerts += value->crossings;
	threshold->crossings += value->crossings;
	threshold->count += value->raw;
	/* A threshold sees no estimate, so a gap leaves it short. */
	flags &= ~(GPMU_COUNT_SCALED | GPMU_COUNT_NOT_COUNTED);
	if (value->running_ns < value->enabled_ns) {
		threshold->uncounted_ns += value->enabled_ns - value->running_ns;
		flags |= GPMU_COUNT_PARTIAL;
	}
	flag(threshold, standing, flags);
}

bool monitor_add_to_standings(struct monitor *monitor)
{
	const struct monitor_plan *plan = monitor->plan;
	struct gpmu_snapshot *step;
	const struct gpmu_row *row;
	bool ok, sampled = false;
	size_t index = 0;

	if (!monitor->nr_thresholds)
		return true;
	forget_targets(monitor);
	unflag(monitor, false);
	step = gpmu_snapshot_group(monitor->sampler.step, plan->target_of ?: number_of,
				   plan->targets);
	ok = step;
	for (size_t r = 0; ok && (row = gpmu_snapshot_row(step, r)); r++) {
		const struct monitor_target *target = seek_target(monitor, &index, row->key);

		ok = target;
		for (size_t i = 0; ok && i < monitor->nr_thresholds; i++)
			if (!monitor->thresholds[i].subject->is_metric &&
			    !monitor->thresholds[i].refusal)
				add_crossings(&monitor->thresholds[i], &target->standings[i], step,
					      r);
	}
	for (size_t i = 0; i < monitor->nr_thresholds; i++)
		sampled |= monitor->thresholds[i].subject->is_metric;
	ok = ok && (!sampled || !gpmu_totals_add(monitor->unevaluated, step));
	gpmu_snapshot_free(step);
	return ok;
}

static void evaluate_target(struct monitor *monitor, struct monitor_target *target,
			    const struct gpmu_snapshot *sample, uint64_t span_ns)
{
	const int row = gpmu_snapshot_find_key(sample, target->key);

	for (size_t i = 0; i < monitor->nr_thresholds; i++) {
		struct monitor_threshold *threshold = &monitor->thresholds[i];
		struct standing *standing = &target->standings[i];
		uint32_t flags;

		if (!threshold->subject->is_metric || threshold->refusal)
			continue;
		if (row < 0) {
			standing->changed = standing->state.raised;
			standing->state = (struct threshold_state){ 0 };
			standing->value = NAN;
			standing->flags = GPMU_COUNT_GONE;
			continue;
		}
		standing->value = gpmu_metrics_value(monitor->metrics, threshold->index, sample,
						     (size_t)row, &flags);
		standing->changed = threshold_evaluate(&threshold->subject->threshold,
						       &standing->state, standing->value, span_ns);
		flag(threshold, standing, flags);
		if (standing->changed && standing->state.raised) {
			standing->alerts++;
			target->raised_ns = now_ns();
		}
	}
}

void monitor_evaluate(struct monitor *monitor)
{
	const struct gpmu_snapshot *sample = gpmu_totals_get_snapshot(monitor->unevaluated);
	const uint64_t interval_ns = monitor->plan->interval_ns;
	uint64_t span_ns;

	if (!sample)
		return;
	/* Whole intervals, so that --for counts samples and not their jitter. */
	span_ns = gpmu_snapshot_elapsed_ns(sample);
	if (span_ns > interval_ns - interval_ns / 8)
		span_ns = (span_ns + interval_ns / 8) / interval_ns * interval_ns;
	unflag(monitor, true);
	for (size_t i = 0; i < monitor->nr_targets; i++)
		evaluate_target(monitor, &monitor->targets[i], sample, span_ns);
	gpmu_totals_clear(monitor->unevaluated);
}

void monitor_close_standings(struct monitor *monitor)
{
	for (size_t t = 0; t < monitor->nr_targets; t++) {
		for (size_t i = 0; i < monitor->nr_thresholds; i++) {
			struct standing *standing = &monitor->targets[t].standings[i];

			standing->verdict.recent = standing->window_flags | standing->flags;
			standing->window_flags = 0;
		}
	}
}

void monitor_free_standings(struct monitor *monitor)
{
	while (monitor->nr_targets)
		free(monitor->targets[--monitor->nr_targets].standings);
	free(monitor->targets);
}
