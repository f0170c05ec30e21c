// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "message.h"
#include "number.h"
#include "results.h"

static struct gpmu_summary *new_summary(const struct results *results)
{
	return allocated(gpmu_summary_new(results->events, results->nr_named, results->metrics));
}

void results_check_columns(const struct results *results)
{
	struct gpmu_summary *empty = new_summary(results);
	struct figures columns = figures_columns(empty, NULL, false);

	if (results->style->metric_only && !columns.nr)
		die("--metric-only has nothing to show for these events; add -M, as in -M ipc");
	figures_free(&columns);
	gpmu_summary_free(empty);
}

struct grouping {
	const struct style *style;
	const int64_t *keys;
};

static int64_t key_of(const struct gpmu_row *row, void *data)
{
	const struct grouping *grouping = data;
	const struct style *style = grouping->style;
	const int64_t key = grouping->keys[row->target];

	if (style->scope == SCOPE_THREAD)
		return key;
	return scope_key(style->scope, style->cgroups ? (int)key : 0, row);
}

static void add_sums(struct gpmu_summary *summary, const struct gpmu_saved_part *part,
		     struct gpmu_snapshot *sums)
{
	const bool whole = gpmu_snapshot_nr_events(part->snapshot) == summary->nr_events;

	if (!whole && summary->nr_metrics)
		die("a metric cannot be taken from events that -G paired with different cgroups");
	if (!sums || gpmu_summary_add(summary, sums, part->labels, whole ? NULL : part->columns))
		die_gpmu();
	gpmu_snapshot_free(sums);
}

/* Adds a row for each line of output. */
static void add_lines(const struct results *results, const struct gpmu_saved_reading *reading,
		      struct gpmu_summary *summary)
{
	for (size_t i = 0; i < reading->nr_parts; i++) {
		const struct gpmu_saved_part *part = &reading->parts[i];
		struct grouping grouping = { results->style, part->keys };

		add_sums(summary, part, gpmu_snapshot_group(part->snapshot, key_of, &grouping));
	}
}

void results_print_interval(const struct results *results,
			    const struct gpmu_saved_reading *interval)
{
	struct gpmu_summary *summary = new_summary(results);

	add_lines(results, interval, summary);
	report_interval(results->report, summary, interval->elapsed_ns);
	gpmu_summary_free(summary);
}

static struct timeval timeval_of(uint64_t ns)
{
	return (struct timeval){ (time_t)(ns / NSEC_PER_SEC),
				 (suseconds_t)(ns % NSEC_PER_SEC / NSEC_PER_USEC) };
}

void results_add_run(struct results *results, const struct gpmu_saved_reading *run)
{
	struct timing *timing = &results->timing;

	if (!results->summary) {
		results->summary = new_summary(results);
		results->overall = results->style->topdown ? new_summary(results) : NULL;
	}
	add_lines(results, run, results->summary);
	if (results->overall)
		add_sums(results->overall, run->parts,
			 gpmu_snapshot_aggregate(run->parts->snapshot, GPMU_BY_ALL));
	if (results->style->table) {
		timing->each_ns = xgrow(timing->each_ns, timing->elapsed_ns.nr, sizeof(uint64_t));
		timing->each_ns[timing->elapsed_ns.nr] = run->elapsed_ns;
	}
	gpmu_mean_add(&timing->elapsed_ns, run->elapsed_ns);
	timing->has_usage = run->has_usage && !results->style->repeated;
	timing->usage.ru_utime = timeval_of(run->user_ns);
	timing->usage.ru_stime = timeval_of(run->system_ns);
}

void results_clear(struct results *results)
{
	gpmu_summary_free(results->summary);
	gpmu_summary_free(results->overall);
	results->summary = results->overall = NULL;
	free(results->timing.each_ns);
	results->timing = (struct timing){ 0 };
}

void results_print(struct results *results, const char *target)
{
	if (results->summary && (!results->style->intervals || results->style->summary))
		report_totals(results->report, results->summary, &results->timing);
	if (results->overall)
		report_verdict(results->report, results->overall, target);
	results_clear(results);
}
