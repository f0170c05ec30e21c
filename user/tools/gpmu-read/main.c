// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-read: perf stat for Compute Engine VMs. */
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "list.h"
#include "message.h"
#include "run.h"
#include "whole.h"

const char tool_name[] = "gpmu-read";

/* What the runs have in common, and their results so far. */
struct series {
	struct config config;
	struct plan plan;
	struct report report;
	struct control control;

	struct table table;
	struct timing timing;
	struct mean *overall; /* by metric, over the whole target; for --topdown */
	int status;
	bool output_lost;
};

static void add_overall(struct series *series, const struct gpmu_snapshot *totals)
{
	for (size_t i = 0; i < series->plan.nr_metrics; i++) {
		uint32_t flags;
		const double value = whole_metric(&series->config.options.target,
						  series->plan.metrics, i, totals, &flags);

		if (!isnan(value))
			mean_add(&series->overall[i], value);
	}
}

static void add_results(struct series *series, const struct run *run)
{
	const struct config *config = &series->config;

	for (size_t i = 0; i < series->plan.nr_parts; i++)
		table_add(&series->table, &series->plan.parts[i], run->totals[i], &run->threads);
	run_flag_unseen_tasks(run, &series->table);
	if (config->topdown)
		add_overall(series, run->totals[0]);
	mean_add(&series->timing.elapsed_ns, run->elapsed_ns);
	series->timing.usage = run->child.usage;
	series->timing.has_usage = config->options.target.kind == TARGET_COMMAND &&
				   config->repeat <= 1 && !run->child.running;
}

static void print_results(struct series *series)
{
	const struct config *config = &series->config;

	if (!series->timing.elapsed_ns.nr)
		return;
	if ((!config->interval_ns || config->summary) &&
	    !report_totals(&series->report, &series->table, &series->timing))
		series->output_lost = true;
	if (config->topdown && !report_verdict(&series->report, series->overall))
		series->output_lost = true;

	table_clear(&series->table);
	series->timing = (struct timing){ 0 };
	memset(series->overall, 0, series->plan.nr_metrics * sizeof(*series->overall));
}

/* Returns whether to go on. */
static bool run_hook(struct series *series, const char *option, const char *command)
{
	char *const argv[] = { "/bin/sh", "-c", (char *)command, NULL };
	struct child child;
	int status;

	if (!command)
		return true;
	child_prepare(&child, argv);
	child_start(&child);
	status = child_finish(&child, 0);
	if (status) {
		message("the %s command failed with status %d", option, status);
		series->status = status;
	}
	return !status && !child.stop_signal;
}

static void explain_end(const struct run *run)
{
	const struct child *child = &run->child;

	/* Like a shell, we keep quiet about the signals that were meant. */
	if (child->killed_by && child->killed_by != child->stop_signal &&
	    child->killed_by != SIGPIPE && !run_ended_as_asked(run))
		message("%s: %s", child->name, strsignal(child->killed_by));
	if (child->running && child->give_up_ns != NO_DEADLINE)
		message("%s has not ended on SIGTERM; these are its counts so far", child->name);
}

/* Returns whether to go on. */
static bool run_once(struct series *series, uint64_t number)
{
	const struct config *config = &series->config;
	struct run run = {
		.config = config,
		.plan = &series->plan,
		.report = &series->report,
		.control = &series->control,
	};
	bool failed;
	int status;

	if (!run_hook(series, "--pre", config->pre))
		return false;
	if (config->sync)
		sync();
	if (!run_count(&run)) {
		series->status = run_finish(&run);
		return false;
	}
	explain_end(&run);
	series->output_lost |= run.output_lost;

	/* A run that was cut short would spoil the means of those before it. */
	failed = run.child.stop_signal || (run.child.status && !run.timed_out);
	if (failed && series->timing.elapsed_ns.nr)
		message("run %" PRIu64 " of %" PRIu64 " %s, and is left out of the means", number,
			config->repeat, run.child.stop_signal ? "was interrupted" : "failed");
	else
		add_results(series, &run);
	/* Not after run_finish(), since the command may never end. */
	if (failed || !config->repeat || number == config->repeat)
		print_results(series);

	status = run_finish(&run);
	if (status)
		series->status = status;
	if (run.child.stop_signal || (status && !run.timed_out) || series->output_lost)
		return false;
	return run_hook(series, "--post", config->post) && number != config->repeat;
}

static int count(struct series *series)
{
	struct config *config = &series->config;
	bool good;

	control_open(&series->control, config->control);
	plan_make(&series->plan, config);
	config_settle_target(config, plan_needs_cpus(&series->plan));
	report_init(&series->report, config, &series->plan);
	series->table = (struct table){ .plan = &series->plan, .config = config };
	series->overall = xcalloc(series->plan.nr_metrics, sizeof(*series->overall));

	for (uint64_t number = 1; run_once(series, number); number++)
		;
	print_results(series);
	good = report_close(&series->report) && !series->output_lost;

	free(series->overall);
	plan_free(&series->plan);
	if (series->status)
		return series->status;
	return good ? EXIT_SUCCESS : EXIT_REFUSED;
}

int main(int argc, char **argv)
{
	static struct series series;
	int status;

	config_parse(&series.config, argc, argv);
	status = series.config.list ? list_names(&series.config) : count(&series);
	config_free(&series.config);
	return status;
}
