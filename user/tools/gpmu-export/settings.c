// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "http.h"
#include "message.h"
#include "number.h"
#include "settings.h"

/* Few enough to leave perf some counters everywhere. */
#define DEFAULT_EVENTS "cycles,instructions,branches,branch-misses"

enum {
	OPTION_BY = OPTION_OWN,
	OPTION_LISTEN,
	OPTION_TEXTFILE,
	OPTION_SKIP_REFUSED,
};

static const struct option longs[] = {
	TARGET_OPTIONS,
	EVENT_OPTIONS,
	{ "skip-refused", no_argument, NULL, OPTION_SKIP_REFUSED },
	{ "by", required_argument, NULL, OPTION_BY },
	{ "listen", required_argument, NULL, OPTION_LISTEN },
	{ "textfile", required_argument, NULL, OPTION_TEXTFILE },
	{ "interval", required_argument, NULL, 'I' },
	THRESHOLD_OPTIONS(optional_argument),
	LAST_OPTIONS,
};

/* clang-format off */
static const char help[] =
	"usage: gpmu-export [-e EVENTS] [-M METRICS] [TARGET] [--by LEVEL]\n"
	"                   [--listen ADDRESS:PORT | --textfile FILE] [--once] [-- COMMAND]\n"
	"\n"
	"Gives performance counters to Prometheus.\n"
	"\n"
	"What to count (default: " DEFAULT_EVENTS "):\n"
	EVENT_HELP
	"      --skip-refused          leave out what this machine cannot count\n"
	"\n"
	"Where (default: every CPU):\n"
	TARGET_HELP
	"\n"
	"Output:\n"
	"      --by LEVEL              cpu, socket or machine (the default for cgroups)\n"
	"      --listen ADDRESS:PORT   serve /metrics there (default: "
		HTTP_DEFAULT_ADDRESS ":" HTTP_DEFAULT_PORT ")\n"
	"      --textfile FILE         keep FILE up to date for node_exporter instead\n"
	"      --once                  count for one interval, print or write, and exit\n"
	"  -I, --interval TIME         between writes and samples (default: 10s; 1s with\n"
	"                              --once or a threshold on a metric)\n"
	THRESHOLD_HELP
	"\n"
	LAST_HELP;
/* clang-format on */

static enum gpmu_level parse_level(const char *text)
{
	if (!strcasecmp(text, "cpu"))
		return GPMU_BY_CPU;
	if (!strcasecmp(text, "socket"))
		return GPMU_BY_SOCKET;
	if (!strcasecmp(text, "machine"))
		return GPMU_BY_MACHINE;
	die("--by: there is no level '%s'; choose cpu, socket or machine%s", text,
	    strcasecmp(text, "cgroup") ?
		    "" :
		    ", and name cgroups with --for-each-cgroup or --containers");
}

static void choose_level(struct settings *settings, const char *text)
{
	const enum target_kind kind = settings->options.target.kind;

	if (!text) {
		settings->by = kind == TARGET_CPUS ? GPMU_BY_CPU : GPMU_BY_MACHINE;
		return;
	}
	settings->by = parse_level(text);
	if (settings->by != GPMU_BY_MACHINE && kind != TARGET_CPUS && kind != TARGET_CGROUPS)
		die("--by %s needs CPUs or cgroups; a task is counted wherever it runs", text);
}

static void choose_output(struct settings *settings)
{
	struct stat status;

	if (settings->listen && (settings->textfile || settings->once))
		die_usage("--listen cannot be used with %s",
			  settings->textfile ? "--textfile" : "--once");
	if (!settings->listen && !settings->textfile && !settings->once)
		settings->listen = HTTP_DEFAULT_ADDRESS ":" HTTP_DEFAULT_PORT;
	if (settings->textfile && !*settings->textfile)
		die("--textfile: the name is empty; give one such as gpmu.prom");
	if (settings->textfile && !lstat(settings->textfile, &status) && !S_ISREG(status.st_mode))
		die("--textfile: %s is not a regular file, and would be replaced; name one such as gpmu.prom",
		    settings->textfile);
	if (!settings->interval_ns)
		settings->interval_ns =
			(settings->once || settings->samples ? 1 : 10) * NSEC_PER_SEC;
}

static void resolve_subjects(struct settings *settings)
{
	struct subjects *subjects = &settings->subjects;

	if (!subjects->nr) {
		subjects_take(subjects, 'e', DEFAULT_EVENTS);
		settings->skip_refused = true;
	}
	if (!subjects_resolve(subjects, false))
		die("%s", subjects->problem);
	for (size_t i = 0; i < subjects->nr; i++)
		settings->samples |= subjects->items[i].is_metric && subjects->items[i].level;
}

void settings_parse(struct settings *settings, int argc, char **argv)
{
	const char *level = NULL;
	int option;

	*settings = (struct settings){ 0 };
	while ((option = next_option(argc, argv, longs, help)) != -1) {
		/* With a number it is gpmu-watch's threshold. */
		if (option == OPTION_ONCE && !optarg && argv[optind] &&
		    isdigit((unsigned char)*argv[optind]))
			optarg = argv[optind++];

		if (option == OPTION_ONCE && !optarg)
			settings->once = true;
		else if (option == OPTION_BY)
			level = optarg;
		else if (option == OPTION_LISTEN)
			settings->listen = optarg;
		else if (option == OPTION_TEXTFILE)
			settings->textfile = optarg;
		else if (option == OPTION_SKIP_REFUSED)
			settings->skip_refused = true;
		else if (option == 'I')
			settings->interval_ns =
				duration_argument("-I", optarg, NSEC_PER_MSEC, NSEC_PER_MSEC);
		else if (!subjects_take(&settings->subjects, option, optarg))
			options_take(&settings->options, option, optarg);
	}
	resolve_subjects(settings);
	choose_output(settings);
	settings->options.target.cgroups_may_appear = !settings->once;
	target_resolve(&settings->options.target, argv + optind);
	choose_level(settings, level);
}

void settings_free(struct settings *settings)
{
	subjects_free(&settings->subjects);
	options_free(&settings->options);
}
