// SPDX-License-Identifier: GPL-2.0-or-later
/* -c: runs the commands in turn, so that what the machine does meanwhile affects them alike. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "compare.h"
#include "message.h"

static struct gpmu_metrics *choose_events(const struct config *config, struct gpmu_saved_info *info)
{
	const struct options *options = &config->options;
	struct gpmu_machine *machine = options_machine(options);
	struct gpmu_events *events = options_events(options, machine);
	struct gpmu_metrics *metrics = allocated(gpmu_metrics_new(events));
	char *list = arguments_join(&options->metrics);
	const char *note;

	gpmu_machine_close(machine);
	if (!list && !options->events.nr) {
		/* These fit the counters of every tier at once, so no count is an estimate. */
		if (gpmu_events_add(events, "task-clock", options->event_flags) < 0 ||
		    gpmu_metrics_add(metrics, "ipc", options->event_flags) < 0)
			die("%s; or compare times alone, with -e task-clock", gpmu_error_message());
	} else {
		info->nr_named = gpmu_events_count(events);
	}
	if (list && gpmu_metrics_add(metrics, list, options->event_flags) < 0)
		die_gpmu();
	for (size_t i = 0; (note = gpmu_metrics_note(metrics, i)); i++)
		message("%s", note);
	info->events = events;
	free(list);
	return metrics;
}

/* Every run starts alike, with no input to use up, and with its output kept out of ours. */
static void prepare_quietly(struct child *child, char *const *argv)
{
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (null < 0 || output < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0)
		die("cannot start a command: %m");
	child_prepare(child, argv);
	dup2(output, STDOUT_FILENO);
	close(output);
	close(null);
}

static void run_once(const struct side *side, bool counts)
{
	char *argv[] = { "/bin/sh", "-c", (char *)side->name, NULL };
	const struct target target = { .kind = TARGET_COMMAND, .command = argv };
	struct gpmu_saved_part part = { 0 };
	struct gpmu_saved_reading run = { .is_run = true, .parts = &part, .nr_parts = 1 };
	struct gpmu_snapshot *snapshot;
	struct gpmu_set *set;
	struct child child;
	uint64_t start_ns;

	prepare_quietly(&child, argv);
	set = target_open(&target, side->loaded.job->events, 0, &child);
	start_ns = now_ns();
	if (child_start(&child))
		while (target_wait(&target, &child, NULL, 0, NO_DEADLINE) != WAKE_END)
			;
	run.elapsed_ns = now_ns() - start_ns;
	part.snapshot = snapshot = gpmu_set_stop(set) ? NULL : gpmu_set_read(set);
	if (!snapshot)
		die_gpmu();
	set_free(set);
	child_finish(&child, 0);
	if (child.stop_signal) {
		message("interrupted; nothing is compared");
		exit(EXIT_SIGNALED + child.stop_signal);
	}
	if (child.status)
		die("'%s' failed with status %d, so its runs cannot be compared", side->name,
		    child.status);
	if (counts && gpmu_job_add_run(side->loaded.job, &run))
		die_gpmu();
	gpmu_snapshot_free(snapshot);
}

void prepare_commands(const struct config *config, struct side *sides)
{
	const size_t nr = config->commands.nr,
		     needed = gpmu_gate_min_runs(config->nr_gates * (nr - 1));
	struct gpmu_saved_info info = { 0 };
	struct gpmu_metrics *metrics = choose_events(config, &info);

	for (size_t i = 0; i < nr; i++) {
		sides[i].name = config->commands.items[i];
		sides[i].loaded.metrics = metrics;
		sides[i].loaded.job = allocated(gpmu_job_new(&info, metrics, 0));
	}
	/* A gate that could never be judged is refused before the runs, and not after them. */
	for (size_t i = 0; i < config->nr_gates; i++)
		if (!find_quantity(sides->loaded.job, config->gates[i].name))
			die("the gate's %s is not measured; add it with -e or -M",
			    config->gates[i].name);
	if (config->nr_gates && config->repeat < needed)
		die("too few runs to judge the gates; give -r %zu or more", needed);
}

void run_commands(const struct config *config, struct side *sides)
{
	const size_t nr = config->commands.nr;

	/* Every other round goes backwards, so that no command always follows the same one. */
	for (uint64_t round = 0; round < config->warmup + config->repeat; round++)
		for (size_t i = 0; i < nr; i++)
			run_once(&sides[round % 2 ? nr - 1 - i : i], round >= config->warmup);
	for (size_t i = 0; i < nr; i++)
		if (gpmu_job_finish(sides[i].loaded.job))
			die_gpmu();
}
