// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "settings.h"

#define DEFAULT_ROWS 20

const char *const by_names[NR_BYS] = { "function", "line", "object", "thread" };

enum {
	OPTION_BY = OPTION_OWN,
	OPTION_PPROF,
	OPTION_RERUN,
	OPTION_ROWS,
	OPTION_SAVE,
	OPTION_TIMEOUT,
	OPTION_TOPDOWN,
};

static const struct option longs[] = {
	TARGET_OPTIONS,
	EVENT_OPTIONS,
	STYLE_OPTIONS,
	{ "by", required_argument, NULL, OPTION_BY },
	{ "period", required_argument, NULL, 'c' },
	{ "pprof", required_argument, NULL, OPTION_PPROF },
	{ "rerun", no_argument, NULL, OPTION_RERUN },
	{ "rows", required_argument, NULL, OPTION_ROWS },
	{ "save", required_argument, NULL, OPTION_SAVE },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "topdown", no_argument, NULL, OPTION_TOPDOWN },
	LAST_OPTIONS,
};

/* clang-format off */
static const char help[] =
	"usage: gpmu-profile [OPTION...] [[--] COMMAND [ARGUMENT...]]\n"
	"\n"
	"Gives counts and metrics for each function, with 95% intervals. With no target\n"
	"and no command it samples every CPU for one second.\n"
	"\n"
	"What to sample (default: cycles, instructions and ipc):\n"
	EVENT_HELP
	"      --topdown               find each function's main bottleneck\n"
	"      --rerun                 run the command again for events that do not fit\n"
	"  -c, --period N              a sample for about every N events, at any rate\n"
	"\n"
	"Where; beside one of these, a command only sets the duration:\n"
	TARGET_HELP
	"      --timeout TIME          stop, and end the command, after this long\n"
	"\n"
	"Output:\n"
	"      --by WHAT               a row for each function, line, object or thread\n"
	"      --rows N                the table's largest N rows (default: 20); 0 is all\n"
	STYLE_HELP
	"      --pprof FILE            also write a profile for pprof\n"
	"      --save FILE             keep the rows for gpmu-report and gpmu-compare\n"
	"      --strict                exit with 125 unless every event's total is exact\n"
	LAST_HELP
	"\n"
	"Examples:\n"
	"  gpmu-profile --topdown -- ./solver\n"
	"  gpmu-profile -M branch_mpki --by line -- ./solver\n"
	"  gpmu-profile -p 1234 --timeout 10s --pprof server.pb.gz\n";
/* clang-format on */

static enum by parse_by(const char *text)
{
	for (enum by by = 0; by < NR_BYS; by++)
		if (!strcasecmp(text, by_names[by]))
			return by;
	die("--by: '%s' is unknown; give function, line, object or thread", text);
}

static void take_own(struct settings *settings, int option)
{
	settings->style.topdown |= option == OPTION_TOPDOWN;
	settings->rerun |= option == OPTION_RERUN;
	switch (option) {
	case 'c':
		settings->period = count_argument("-c", optarg, 1, GPMU_MAX_SPACING);
		break;
	case OPTION_BY:
		settings->by = parse_by(optarg);
		break;
	case OPTION_PPROF:
		settings->pprof = optarg;
		break;
	case OPTION_ROWS:
		settings->max_rows = count_argument("--rows", optarg, 0, INT32_MAX);
		break;
	case OPTION_SAVE:
		settings->save = optarg;
		break;
	case OPTION_TIMEOUT:
		settings->timeout_ns = duration_argument("--timeout", optarg, NSEC_PER_MSEC, 0);
		break;
	default:
		break;
	}
}

static void check_file(const char *option, const char *path, const char *other, const char *output)
{
	if (path &&
	    (!strcmp(path, "-") || !strcmp(path, other ?: "-") || !strcmp(path, output ?: "-")))
		die("%s needs a file of its own; give another name than '%s'", option, path);
}

void settings_parse(struct settings *settings, int argc, char **argv)
{
	struct target *target = &settings->options.target;
	int option;

	*settings = (struct settings){ .max_rows = DEFAULT_ROWS };
	while ((option = next_option(argc, argv, longs, help)) != -1)
		if (!options_take(&settings->options, option, optarg) &&
		    !style_take(&settings->style, &settings->output, option, optarg))
			take_own(settings, option);
	style_check_format(&settings->style);
	check_file("--save", settings->save, settings->pprof, settings->output);
	check_file("--pprof", settings->pprof, settings->save, settings->output);
	target_resolve(target, argv + optind);
	if (settings->rerun && !target->command)
		die("--rerun runs a command several times; give one after --");
	if (settings->rerun && settings->by == BY_THREAD)
		die("--rerun makes new threads in each run; leave it out, or --by thread");
	if (target->by_default && !settings->timeout_ns)
		settings->timeout_ns = NSEC_PER_SEC;
}
