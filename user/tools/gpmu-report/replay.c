// SPDX-License-Identifier: GPL-2.0-or-later
/* One saved run, through the code with which gpmu-read printed it. */
#include <stdlib.h>

#include "config.h"
#include "message.h"
#include "print/results.h"
#include "print/view.h"

/* The style that the run had, but for what the command line says. */
static struct style settle_style(const struct config *config, const struct gpmu_saved_info *info,
				 const struct gpmu_metrics *metrics)
{
	const struct style *asked = &config->style;
	struct style style = *asked;

	view_apply(&style, info->view);
	if (asked->scope != SCOPE_ALL || config->total) {
		style.scope = asked->scope;
		style.cache_level = asked->cache_level;
	}
	style.metric_only &= !config->counts;
	style.topdown &= !config->metrics.nr && gpmu_metrics_count(metrics);
	style.title = (char *)info->title;
	style.host = info->host;
	style.intervals = info->interval_ns && !config->total;
	style.repeated = info->repeat > 1;
	style.with_elapsed = info->repeat != 1 && (style.separator || style.json) &&
			     gpmu_metrics_count(metrics);
	return style;
}

static void check_places(const struct style *style, const struct gpmu_saved_reading *reading)
{
	const struct gpmu_row *row;

	if (style->scope == SCOPE_ALL || style->scope == SCOPE_THREAD)
		return;
	for (size_t part = 0; part < reading->nr_parts; part++)
		for (size_t i = 0; (row = gpmu_snapshot_row(reading->parts[part].snapshot, i)); i++)
			if (row->place.cpu < 0)
				die("this run was not counted by %s; save one of -a or -C, or of a cgroup with -A",
				    scope_name(style->scope));
}

static void take_run(struct results *results, const struct gpmu_saved_info *info,
		     const struct gpmu_saved_reading *run, size_t number)
{
	if (run->omitted)
		message("run %zu did not do its work, and is left out", number);
	else if (run->status)
		message("the command of run %zu failed with status %d", number, run->status);
	if (!run->omitted)
		results_add_run(results, run);
	if (!info->repeat)
		results_print(results, info->target);
}

int replay(const struct config *config, struct gpmu_saved *saved)
{
	const struct gpmu_saved_info *info = gpmu_saved_get_info(saved);
	const struct gpmu_saved_reading *reading;
	struct report report = { 0 };
	struct gpmu_metrics *metrics;
	struct results results;
	bool good, whole = true;
	struct style style;
	size_t nr_runs = 0;
	int result;

	metrics = load_metrics(saved, &config->metrics);
	style = settle_style(config, info, metrics);
	results = (struct results){ .style = &style,
				    .events = info->events,
				    .nr_named = info->nr_named,
				    .metrics = metrics,
				    .report = &report };
	results_check_columns(&results);
	scope_prepare_saved(saved, style.cache_level);
	while ((result = gpmu_saved_next(saved, &reading)) > 0) {
		check_places(&style, reading);
		if (!report.file)
			report_open(&report, &style, load_open_output("-o", config->output), false);
		if (reading->is_run)
			take_run(&results, info, reading, ++nr_runs);
		else if (style.intervals)
			results_print_interval(&results, reading);
		whole &= !reading->status && !reading->omitted;
	}
	if (result < 0)
		die_gpmu();
	if (!nr_runs)
		die("%s is incomplete: it was ended before it had any counts", info->path);
	results_print(&results, info->target);
	good = report_close(&report);
	if (!gpmu_saved_is_complete(saved))
		message("%s is incomplete: its job was killed or still runs, and this is what it has",
			info->path);
	good &= !style.strict || (whole && gpmu_saved_is_complete(saved));
	gpmu_metrics_free(metrics);
	gpmu_saved_close(saved);
	return good ? EXIT_SUCCESS : EXIT_REFUSED;
}
