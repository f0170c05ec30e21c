// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "message.h"
#include "number.h"

enum {
	MAX_DETAIL = 3,
	MAX_TOPDOWN_LEVEL = 2
};

enum own_option {
	OPTION_APPEND = OPTION_OWN,
	OPTION_CONTROL,
	OPTION_HEADER,
	OPTION_INTERVAL_COUNT,
	OPTION_LIST,
	OPTION_LOG_FD,
	OPTION_METRIC_ONLY,
	OPTION_NO_BIG_NUM,
	OPTION_NO_CSV_SUMMARY,
	OPTION_NO_MERGE,
	OPTION_NO_SCALE,
	OPTION_PER_CORE,
	OPTION_PER_DIE,
	OPTION_PER_NODE,
	OPTION_PER_SOCKET,
	OPTION_PER_THREAD,
	OPTION_POST,
	OPTION_PRE,
	OPTION_SCALE,
	OPTION_SKIP_REFUSED,
	OPTION_STRICT,
	OPTION_SUMMARY,
	OPTION_TD_LEVEL,
	OPTION_TIMEOUT,
	OPTION_TOPDOWN,
};

static const struct option longs[] = {
	TARGET_OPTIONS,
	EVENT_OPTIONS,
	{ "append", no_argument, NULL, OPTION_APPEND },
	{ "big-num", no_argument, NULL, 'B' },
	{ "control", required_argument, NULL, OPTION_CONTROL },
	{ "delay", required_argument, NULL, 'D' },
	{ "detailed", no_argument, NULL, 'd' },
	{ "field-separator", required_argument, NULL, 'x' },
	{ "header", no_argument, NULL, OPTION_HEADER },
	{ "interval-count", required_argument, NULL, OPTION_INTERVAL_COUNT },
	{ "interval-print", required_argument, NULL, 'I' },
	{ "json-output", no_argument, NULL, 'j' },
	{ "list", no_argument, NULL, OPTION_LIST },
	{ "log-fd", required_argument, NULL, OPTION_LOG_FD },
	{ "metric-only", no_argument, NULL, OPTION_METRIC_ONLY },
	{ "no-aggr", no_argument, NULL, 'A' },
	{ "no-big-num", no_argument, NULL, OPTION_NO_BIG_NUM },
	{ "no-csv-summary", no_argument, NULL, OPTION_NO_CSV_SUMMARY },
	{ "no-merge", no_argument, NULL, OPTION_NO_MERGE },
	{ "no-scale", no_argument, NULL, OPTION_NO_SCALE },
	{ "output", required_argument, NULL, 'o' },
	{ "per-core", no_argument, NULL, OPTION_PER_CORE },
	{ "per-die", no_argument, NULL, OPTION_PER_DIE },
	{ "per-node", no_argument, NULL, OPTION_PER_NODE },
	{ "per-socket", no_argument, NULL, OPTION_PER_SOCKET },
	{ "per-thread", no_argument, NULL, OPTION_PER_THREAD },
	{ "post", required_argument, NULL, OPTION_POST },
	{ "pre", required_argument, NULL, OPTION_PRE },
	{ "repeat", required_argument, NULL, 'r' },
	{ "scale", no_argument, NULL, OPTION_SCALE },
	{ "skip-refused", no_argument, NULL, OPTION_SKIP_REFUSED },
	{ "strict", no_argument, NULL, OPTION_STRICT },
	{ "summary", no_argument, NULL, OPTION_SUMMARY },
	{ "sync", no_argument, NULL, 'S' },
	{ "td-level", required_argument, NULL, OPTION_TD_LEVEL },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "topdown", no_argument, NULL, OPTION_TOPDOWN },
	LAST_OPTIONS,
};

/* clang-format off */
static const char help[] =
	"usage: gpmu-read [OPTION...] [[--] COMMAND [ARGUMENT...]]\n"
	"       gpmu-read --list [PATTERN...]\n"
	"\n"
	"Counts hardware events, with perf stat's options and output. With no target and\n"
	"no command it counts every CPU for one second.\n"
	"\n"
	"What to count:\n"
	EVENT_HELP
	"  -d, --detailed              add cache and TLB events; repeat for more\n"
	"      --topdown               find the main bottleneck\n"
	"      --td-level N            top-down analysis to level 1 or 2\n"
	"      --skip-refused          show a refused event as <not supported>, and go on\n"
	"      --list                  list events and metrics, and the tier of each\n"
	"\n"
	"Where; beside one of these, a command only sets the duration:\n"
	TARGET_HELP
	"\n"
	"When; a time is in milliseconds, or has a unit as in 2s:\n"
	"  -I, --interval-print TIME   print the counts of each interval\n"
	"      --interval-count N      stop after N intervals\n"
	"      --summary               print the totals after the intervals\n"
	"      --timeout TIME          stop, and end the command, after this long\n"
	"  -D, --delay TIME            start counting late; -1 waits for --control\n"
	"      --control SPEC          take enable and disable from fd:N[,ACK] or\n"
	"                              fifo:PATH[,ACK]\n"
	"  -r, --repeat N              run N times and print the means; 0 is for ever\n"
	"      --pre, --post COMMAND   run a shell command before or after each run\n"
	"  -S, --sync                  call sync() before each run\n"
	"\n"
	"Output:\n"
	"  -A, --no-aggr               a line for each CPU\n"
	"      --per-core, --per-die, --per-socket, --per-node, --per-thread\n"
	"  -x, --field-separator SEP   CSV\n"
	"      --header                begin CSV with the names of the columns\n"
	"  -j, --json-output           a JSON object on each line\n"
	"      --metric-only           a column for each metric, and no counts\n"
	"      --no-merge              a line for each uncore PMU, not their sum\n"
	"      --no-scale              do not scale counts that shared a counter\n"
	"      --no-big-num            no separators between thousands\n"
	"  -o, --output FILE           %h is the host, %p the pid, %q{VAR} a variable\n"
	"      --append                add to the file\n"
	"      --log-fd N              write to this descriptor\n"
	"      --strict                exit with 125 unless every count is exact\n"
	LAST_HELP
	"\n"
	"Examples:\n"
	"  gpmu-read -- ./solver\n"
	"  gpmu-read --topdown -- ./solver\n"
	"  gpmu-read -a -I 1s -M ipc,cache --metric-only\n";
/* clang-format on */

const char *scope_name(enum scope scope)
{
	static const char *const names[] = {
		[SCOPE_ALL] = "",	   [SCOPE_CPU] = "cpu",	      [SCOPE_CORE] = "core",
		[SCOPE_DIE] = "die",	   [SCOPE_SOCKET] = "socket", [SCOPE_NODE] = "node",
		[SCOPE_THREAD] = "thread",
	};

	return names[scope];
}

static void take_delay(struct config *config, const char *text)
{
	double number;

	config->start_disabled = !parse_real(text, &number) && number < 0;
	config->delay_ns = config->start_disabled ? 0 :
						    duration_argument("-D", text, NSEC_PER_MSEC, 0);
}

/* As in perf, a time of 0 means that the option was not given. */
static uint64_t time_argument(const char *option, const char *text)
{
	if (!duration_argument(option, text, NSEC_PER_MSEC, 0))
		return 0;
	return duration_argument(option, text, NSEC_PER_MSEC, NSEC_PER_MSEC);
}

static bool take_timing(struct config *config, int option, const char *text)
{
	switch (option) {
	case 'I':
		config->interval_ns = time_argument("-I", text);
		break;
	case OPTION_INTERVAL_COUNT:
		config->interval_count = count_argument("--interval-count", text, 0, INT32_MAX);
		break;
	case OPTION_TIMEOUT:
		config->timeout_ns = time_argument("--timeout", text);
		break;
	case 'D':
		take_delay(config, text);
		break;
	case OPTION_CONTROL:
		config->control = text;
		break;
	case 'r':
		config->repeat = count_argument("-r", text, 0, INT32_MAX);
		break;
	case OPTION_PRE:
		config->pre = text;
		break;
	case OPTION_POST:
		config->post = text;
		break;
	case 'S':
		config->sync = true;
		break;
	default:
		return false;
	}
	return true;
}

static bool take_scope(struct config *config, int option)
{
	static const int options[] = {
		[SCOPE_CPU] = 'A',
		[SCOPE_CORE] = OPTION_PER_CORE,
		[SCOPE_DIE] = OPTION_PER_DIE,
		[SCOPE_SOCKET] = OPTION_PER_SOCKET,
		[SCOPE_NODE] = OPTION_PER_NODE,
		[SCOPE_THREAD] = OPTION_PER_THREAD,
	};

	for (enum scope scope = SCOPE_CPU; scope < ARRAY_SIZE(options); scope++) {
		if (option != options[scope])
			continue;
		if (config->scope != SCOPE_ALL && config->scope != scope)
			die_usage("a line cannot be for both a %s and a %s",
				  scope_name(config->scope), scope_name(scope));
		config->scope = scope;
		return true;
	}
	return false;
}

static bool take_output(struct config *config, int option, const char *text)
{
	switch (option) {
	case 'x':
		config->separator = strcmp(text, "\\t") ? text : "\t";
		break;
	case 'j':
		config->json = true;
		break;
	case OPTION_HEADER:
		config->header = true;
		break;
	case OPTION_METRIC_ONLY:
		config->metric_only = true;
		break;
	case OPTION_SUMMARY:
		config->summary = true;
		break;
	case OPTION_NO_CSV_SUMMARY:
		config->no_csv_summary = true;
		break;
	case OPTION_SCALE:
	case OPTION_NO_SCALE:
		config->no_scale = option == OPTION_NO_SCALE;
		break;
	case 'B':
	case OPTION_NO_BIG_NUM:
		config->no_big_num = option == OPTION_NO_BIG_NUM;
		break;
	case 'o':
		config->output = text;
		break;
	case OPTION_APPEND:
		config->append = true;
		break;
	case OPTION_LOG_FD:
		config->log_fd = (int)count_argument("--log-fd", text, 0, INT32_MAX);
		break;
	case OPTION_STRICT:
		config->strict = true;
		break;
	default:
		return take_scope(config, option);
	}
	return true;
}

static void take_subject(struct config *config, int option, const char *text)
{
	switch (option) {
	case 'd':
		config->detail += config->detail < MAX_DETAIL;
		break;
	case OPTION_TD_LEVEL:
		config->topdown_level =
			(unsigned int)count_argument("--td-level", text, 0, MAX_TOPDOWN_LEVEL);
		config->topdown = true;
		break;
	case OPTION_TOPDOWN:
		config->topdown = true;
		break;
	case OPTION_SKIP_REFUSED:
		config->options.event_flags |= GPMU_EVENTS_SKIP_REFUSED;
		break;
	case OPTION_NO_MERGE:
		config->options.event_flags |= GPMU_EVENTS_NO_MERGE;
		break;
	case OPTION_LIST:
		config->list = true;
		break;
	default:
		break;
	}
}

static void check_output(const struct config *config)
{
	if (config->separator && config->json)
		die_usage("-x and -j cannot be used together");
	if (config->separator && !*config->separator)
		die("-x: the separator is empty; give one, as in -x,");
	if (config->header && !config->separator)
		die("--header is for CSV; add -x,");
	if (config->output && config->log_fd >= 0)
		die_usage("-o and --log-fd cannot be used together");
}

static void check_target(const struct config *config)
{
	const struct target *target = &config->options.target;

	if (config->scope == SCOPE_THREAD &&
	    (target->kind == TARGET_COMMAND || target->kind == TARGET_CGROUPS || target->cpus))
		die("--per-thread counts threads that already run; give -p, -t, or -a alone");
	if (config->paired && (!config->options.events.nr || config->options.metrics.nr ||
			       config->topdown || config->detail))
		die("-G can pair cgroups only with the events of -e; try --for-each-cgroup");
}

static void check_timing(const struct config *config)
{
	if (config->interval_count && !config->interval_ns)
		die("--interval-count needs an interval; add -I, as in -I 1000");
	if (config->start_disabled && !config->control)
		die("-D -1 would count nothing; add --control, so that it can be enabled");
	if (config->repeat != 1 && !config->options.target.command && !config->timeout_ns &&
	    !config->interval_count)
		die("-r needs runs that end; give a command or --timeout");
}

void config_parse(struct config *config, int argc, char **argv)
{
	struct target *target = &config->options.target;
	int option;

	*config = (struct config){ .repeat = 1, .log_fd = -1, .topdown_level = 1 };
	while ((option = next_option(argc, argv, longs, help)) != -1) {
		if (option == 'G' && !target->cgroup_list)
			config->lists_before_cgroup = config->options.events.nr;
		if (!options_take(&config->options, option, optarg) &&
		    !take_timing(config, option, optarg) && !take_output(config, option, optarg))
			take_subject(config, option, optarg);
		/* With no command to come, options may follow the patterns. */
		while (config->list && optind < argc && argv[optind][0] != '-')
			arguments_add(&config->patterns, argv[optind++]);
	}
	check_output(config);
	if (config->list) {
		while (optind < argc)
			arguments_add(&config->patterns, argv[optind++]);
		return;
	}

	target_resolve(target, argv + optind);
	/* As in perf, `-e A -G NAME -e B` counts B everywhere. */
	config->paired = target->nr_pairs ||
			 (config->lists_before_cgroup &&
			  config->lists_before_cgroup < config->options.events.nr);
	if (target->by_default && !config->interval_ns && !config->timeout_ns)
		config->timeout_ns = NSEC_PER_SEC;
	if (config->topdown && !config->options.events.nr && !config->detail)
		config->metric_only = true;
	check_target(config);
	check_timing(config);
}

void config_settle_target(struct config *config, bool needs_cpus)
{
	struct target *target = &config->options.target;

	if (target->kind == TARGET_COMMAND && needs_cpus)
		target->kind = TARGET_CPUS;
	if (config->scope != SCOPE_ALL && config->scope != SCOPE_THREAD &&
	    target->kind != TARGET_CPUS && target->kind != TARGET_CGROUPS)
		die("tasks are not counted by %s; give -a or -C, or a cgroup with -G",
		    scope_name(config->scope));
}

void config_free(struct config *config)
{
	options_free(&config->options);
	free(config->patterns.items);
}
