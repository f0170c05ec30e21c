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
	struct following following;
	struct sink sink;
	int status;
};

static void print_results(struct runs *runs)
{
	char *target = target_retype(&runs->config.options.target);

	results_print(&runs->sink.results, target);
	free(target);
}

/* SIGKILL may come next, and would lose the counts. */
static void print_early_results(struct runs *runs, const struct run *run)
{
	const struct config *config = &runs->config;
	struct results *results = &runs->sink.results;

	run_summarize(run);
	if (!config->interval_ns || config->style.summary)
		report_early(&runs->report, results->summary, &results->timing,
			     config->output && !config->append && !config->interval_ns);
	results_clear(results);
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
		.sink = &runs->sink,
		.control = &runs->control,
		.following = &runs->following,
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
	run_record(&run, failed && number > 1);
	/* This comes before run_finish(), since the command may never end. */
	if (failed || !config->repeat || number == config->repeat)
		print_results(runs);

	status = run_finish(&run);
	if (!status && (run.threads.missed || runs->following.missed))
		status = EXIT_REFUSED;
	if (status)
		runs->status = status;
	if (run.child.stop_signal || (status && !run.timed_out) || runs->report.lost)
		return false;
	return run_hook(runs, "--post", config->post) && number != config->repeat;
}

static int count(struct runs *runs)
{
	struct config *config = &runs->config;
	bool good;

	control_open(&runs->control, config->control);
	plan_make(&runs->plan, config);
	config_settle_target(config, plan_needs_cpus(&runs->plan));
	runs->sink.results = (struct results){ .style = &config->style,
					       .events = runs->plan.events,
					       .nr_named = runs->plan.nr_named,
					       .metrics = runs->plan.metrics,
					       .report = &runs->report };
	results_check_columns(&runs->sink.results);
	if (config->options.target.open_ended)
		runs->following.follower =
			follow_new(&config->options.target, &runs->following.set, false);

	for (uint64_t number = 1; run_once(runs, number); number++)
		;
	print_results(runs);
	good = report_close(&runs->report) && !runs->sink.save_failed;
	if (gpmu_save_close(runs->sink.save)) {
		message("--save: %s", gpmu_error_message());
		good = false;
	}
	follow_free(runs->following.follower);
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
