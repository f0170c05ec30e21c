// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-watch: alerts when an event or a metric passes a threshold, or listens to everybody's. */
#include <stdlib.h>
#include <unistd.h>

#include "action.h"
#include "output.h"
#include "watch.h"

const char tool_name[] = "gpmu-watch";

enum {
	OPTION_APPEND = OPTION_OWN,
	OPTION_EXEC,
	OPTION_EXEC_CLEAR,
	OPTION_EXEC_MAX,
};

static const struct option longs[] = {
	TARGET_OPTIONS,
	EVENT_OPTIONS,
	THRESHOLD_OPTIONS(required_argument),
	{ "interval", required_argument, NULL, 'I' },
	JSON_OPTION,
	OUTPUT_OPTION,
	{ "append", no_argument, NULL, OPTION_APPEND },
	{ "exec", required_argument, NULL, OPTION_EXEC },
	{ "exec-clear", required_argument, NULL, OPTION_EXEC_CLEAR },
	{ "exec-max", required_argument, NULL, OPTION_EXEC_MAX },
	LAST_OPTIONS,
};

/* clang-format off */
static const char help[] =
	"Usage: gpmu-watch -e EVENT THRESHOLD... [TARGET] [OPTION]... [-- COMMAND [ARG]...]\n"
	"       gpmu-watch -M METRIC THRESHOLD... [TARGET] [OPTION]... [-- COMMAND [ARG]...]\n"
	"       gpmu-watch [OPTION]...\n"
	"Alert when an event or a metric passes a threshold. With neither, print everybody's alerts.\n"
	"\nWhat to watch:\n"
	EVENT_HELP
	THRESHOLD_HELP
	"\nTargets (default: the command, or else every CPU):\n"
	TARGET_HELP
	"\nOptions:\n"
	"  -I, --interval TIME         sample the metrics this often (default: 1s)\n"
	"  -j, --json                  print a JSON object a line\n"
	"  -o, --output FILE           write there; with --append, at its end\n"
	"      --exec COMMAND          run it in sh for each alert, with $GPMU_EVENT, ...\n"
	"      --exec-clear COMMAND    the same for each clear\n"
	"      --exec-max N            how many of them may run at once (default: 4)\n"
	LAST_HELP
	"\nExamples:\n"
	"  gpmu-watch -e instructions --every 1G -- ./a.out\n"
	"  gpmu-watch -e branch-misses --above 5M/s -G system.slice -j\n"
	"  gpmu-watch -M ipc --below 0.5 --for 30s --containers\n";
/* clang-format on */

struct settings {
	struct options options;
	struct subjects subjects;
	struct report report;
	const char *output;
	bool append;
	uint64_t interval_ns;
	size_t exec_max;
};

static void take_action(const char **action, const char *option)
{
	if (*action)
		die("%s is given twice; one action serves every threshold, and $GPMU_NAME tells them apart",
		    option);
	*action = optarg;
}

static void take_own(struct settings *settings, int option)
{
	switch (option) {
	case 'I':
		settings->interval_ns =
			duration_argument("-I", optarg, NSEC_PER_MSEC, GPMU_MIN_WINDOW_NS);
		break;
	case 'j':
		settings->report.json = true;
		break;
	case 'o':
		settings->output = optarg;
		break;
	case OPTION_APPEND:
		settings->append = true;
		break;
	case OPTION_EXEC:
		take_action(&settings->report.on_alert, "--exec");
		break;
	case OPTION_EXEC_CLEAR:
		take_action(&settings->report.on_clear, "--exec-clear");
		break;
	default:
		settings->exec_max = count_argument("--exec-max", optarg, 1, MAX_ACTIONS);
		break;
	}
}

static void parse(struct settings *settings, int argc, char **argv)
{
	struct target *target = &settings->options.target;
	int option;

	while ((option = next_option(argc, argv, longs, help)) != -1)
		if (!subjects_take(&settings->subjects, option, optarg) &&
		    !options_take(&settings->options, option, optarg))
			take_own(settings, option);
	if (!subjects_resolve(&settings->subjects, true))
		die("%s", settings->subjects.problem);
	target_resolve(target, argv + optind);
	if (!settings->subjects.nr && !target->by_default && target->kind != TARGET_COMMAND)
		die("a listener gets everybody's alerts, so it takes no target; add -e EVENT and a threshold");
}

static struct gpmu_alerts *listen_to_all(const struct options *options)
{
	struct gpmu_alerts *alerts = gpmu_alerts_listen();

	if (!alerts)
		die_gpmu();
	if (!options->target.command && isatty(STDERR_FILENO))
		message("listening to everybody's alerts; --help shows how to set a threshold");
	return alerts;
}

/* Only the alerts of events name a task's cgroup. */
static bool needs_paths(const struct subjects *subjects)
{
	for (size_t i = 0; i < subjects->nr; i++)
		if (!subjects->items[i].is_metric)
			return true;
	return !subjects->nr;
}

int main(int argc, char **argv)
{
	struct settings settings = { .output = "-", .exec_max = DEFAULT_ACTIONS };
	const struct subjects *subjects = &settings.subjects;
	struct report *report = &settings.report;
	struct child child;
	struct watch watch = { .report = report, .child = &child };
	bool written;
	int status;

	parse(&settings, argc, argv);
	report->target = &settings.options.target;
	actions_init(settings.exec_max);
	child_prepare(&child, report->target->command);
	report->follower =
		follow_new(report->target, &watch.monitor.sampler.set, needs_paths(subjects));
	if (subjects->nr)
		watch_start(&watch, &settings.options, subjects, settings.interval_ns);
	else
		report->alerts = listen_to_all(&settings.options);
	/* Last, so that a refusal leaves an old file as it was. */
	report->file = output_open(settings.output, settings.append);
	if (!child_start(&child))
		return child.status;

	if (subjects->nr) {
		watch_run(&watch);
	} else {
		while (report_until(report, &child, NO_DEADLINE) != WAKE_END)
			continue;
		report_rest(report);
		gpmu_alerts_close(report->alerts);
	}
	written = output_close(report->file);
	actions_finish();
	status = child_finish(&child, 0);
	follow_free(report->follower);
	subjects_free(&settings.subjects);
	options_free(&settings.options);
	return status || written ? status : EXIT_REFUSED;
}
