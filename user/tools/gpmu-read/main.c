// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-read: perf stat for Compute Engine VMs. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "list.h"
#include "message.h"
#include "run.h"

const char tool_name[] = "gpmu-read";

/* What the runs have in common, and their results so far. */
struct runs {
	struct config config;
	struct plan plan;
	struct report report;
	struct control control;

	struct gpmu_summary *summary; /* NULL while there is nothing to print */
	struct gpmu_summary *overall; /* of the whole target, for --topdown */
	struct timing timing;
	int status;
};

static void add_results(struct runs *runs, const struct run *run)
{
	const struct config *config = &runs->config;

	if (!runs->summary) {
		runs->summary = plan_new_summary(&runs->plan);
		runs->overall = config->style.topdown ? plan_new_summary(&runs->plan) : NULL;
	}
	run_summarize(run, runs->summary, runs->overall);
	if (config->table) {
		const size_t nr = runs->timing.elapsed_ns.nr;

		runs->timing.each_ns = xgrow(runs->timing.each_ns, nr, sizeof(uint64_t));
		runs->timing.each_ns[nr] = run->elapsed_ns;
	}
	gpmu_mean_add(&runs->timing.elapsed_ns, run->elapsed_ns);
	runs->timing.usage = run->child.usage;
	runs->timing.has_usage = config->options.target.kind == TARGET_COMMAND &&
				 !config->style.repeated && !run->child.running;
}

static void clear_results(struct runs *runs)
{
	gpmu_summary_free(runs->summary);
	gpmu_summary_free(runs->overall);
	runs->summary = runs->overall = NULL;
	free(runs->timing.each_ns);
	runs->timing = (struct timing){ 0 };
}

static void print_results(struct runs *runs)
{
	const struct config *config = &runs->config;

	if (runs->summary && (!config->interval_ns || config->style.summary))
		report_totals(&runs->report, runs->summary, &runs->timing);
	if (runs->overall) {
		char *target = target_retype(&config->options.target);

		report_verdict(&runs->report, runs->overall, target);
		free(target);
	}
	clear_results(runs);
}

/* SIGKILL may come next, and would lose the counts. */
static void print_early_results(struct runs *runs, const struct run *run)
{
	const struct config *config = &runs->config;

	add_results(runs, run);
	if (!config->interval_ns || config->style.summary)
		report_early(&runs->report, runs->summary, &runs->timing,
			     config->output && !config->append && !config->interval_ns);
	clear_results(runs);
	message("%s has not ended on SIGTERM; these are its counts so far, and counting goes on",
		run->child.name);
}

/* Returns whether to go on. */
static bool run_hook(struct runs *runs, const char *option, const char *command)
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
		runs->status = status;
	}
	return !status && !child.stop_signal;
}

/* Like a shell, this keeps quiet about the signals that were meant. */
static void explain_end(const struct run *run)
{
	const struct child *child = &run->child;
	const int meant = child->stop_signal ?: run->timed_out ? SIGTERM : 0;

	if (child->killed_by && child->killed_by != meant && child->killed_by != SIGPIPE)
		message("%s: %s", child->name, strsignal(child->killed_by));
	if (child->running && run->timed_out)
		message("%s has not ended on SIGTERM; these are its counts until the timeout",
			child->name);
}

static void explain_omission(const struct runs *runs, const struct run *run, uint64_t number)
{
	const char *cause = run->child.stop_signal ? "was interrupted" : "failed";

	if (runs->config.repeat)
		message("run %" PRIu64 " of %" PRIu64 " %s, and is left out of the means", number,
			runs->config.repeat, cause);
	else if (!runs->config.interval_ns)
		message("run %" PRIu64 " %s, and is left out", number, cause);
}

/* Returns whether to go on. */
static bool run_once(struct runs *runs, uint64_t number)
{
	const struct config *config = &runs->config;
	struct run run = {
		.config = config,
		.plan = &runs->plan,
		.report = &runs->report,
		.control = &runs->control,
	};
	bool failed;
	int status;

	if (!run_hook(runs, "--pre", config->pre))
		return false;
	if (config->sync)
		sync();
	if (config->style.verbose && config->repeat != 1)
		message("run %" PRIu64, number);
	if (!run_start(&run)) {
		runs->status = run_finish(&run);
		return false;
	}
	/* A later run that outlives a SIGTERM will be left out, so it need not be counted on. */
	while (run_wait(&run) && number == 1)
		print_early_results(runs, &run);
	run_stop(&run);
	explain_end(&run);

	/* A run that did not do its work cannot be compared with those before it. */
	failed = run.child.stop_signal || (run.child.status && !run.timed_out);
	if (failed && number > 1)
		explain_omission(runs, &run, number);
	else
		add_results(runs, &run);
	/* This comes before run_finish(), since the command may never end. */
	if (failed || !config->repeat || number == config->repeat)
		print_results(runs);

	status = run_finish(&run);
	if (!status && run.threads.missed)
		status = EXIT_REFUSED;
	if (status)
		runs->status = status;
	if (run.child.stop_signal || (status && !run.timed_out) || runs->report.lost)
		return false;
	return run_hook(runs, "--post", config->post) && number != config->repeat;
}

static void check_columns(const struct plan *plan)
{
	struct gpmu_summary *empty = plan_new_summary(plan);
	struct figures columns = figures_columns(empty, NULL, false);

	if (!columns.nr)
		die("--metric-only has nothing to show for these events; add -M, as in -M ipc");
	figures_free(&columns);
	gpmu_summary_free(empty);
}

static int count(struct runs *runs)
{
	struct config *config = &runs->config;
	bool good;

	control_open(&runs->control, config->control);
	plan_make(&runs->plan, config);
	config_settle_target(config, plan_needs_cpus(&runs->plan));
	if (config->style.metric_only)
		check_columns(&runs->plan);

	for (uint64_t number = 1; run_once(runs, number); number++)
		;
	print_results(runs);
	good = report_close(&runs->report);
	plan_free(&runs->plan);
	return runs->status ?: good ? EXIT_SUCCESS : EXIT_REFUSED;
}

int main(int argc, char **argv)
{
	static struct runs runs;
	int status;

	config_parse(&runs.config, argc, argv);
	status = runs.config.list ? list_names(&runs.config) : count(&runs);
	config_free(&runs.config);
	return status;
}
