// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "config.h"
#include "message.h"
#include "number.h"
#include "output.h"
#include "print/style.h"
#include "print/view.h"

enum {
	MAX_DETAIL = 3,
	MAX_TOPDOWN_LEVEL = 2,
	NEGATED = 1 << 16, /* in the value of an option that takes another back */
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
	"  -n, --null                  no default events: only measure the time\n"
	"      --skip-refused          show a refused event as <not supported>, and go on\n"
	"      --list                  list events and metrics, and the tier of each\n"
	"\n"
	"Where; beside one of these, a command only sets the duration:\n"
	TARGET_HELP
	"\n"
	"When; a time is in milliseconds, or has a unit as in 2s:\n"
	"  -I, --interval-print TIME   print the counts of each interval\n"
	"      --interval-count N      stop after N intervals\n"
	"      --interval-clear        clear the terminal before each interval\n"
	"      --summary               print the totals after the intervals\n"
	"      --timeout TIME          stop, and end the command, after this long\n"
	"  -D, --delay TIME            start counting late; -1 waits for --control\n"
	"      --control SPEC          take enable and disable from fd:N[,ACK] or\n"
	"                              fifo:PATH[,ACK]\n"
	"  -r, --repeat N              run N times and print the means; 0 is for ever\n"
	"      --table                 with -r, also print the time of each run\n"
	"      --pre, --post COMMAND   run a shell command before or after each run\n"
	"  -S, --sync                  call sync() before each run\n"
	"\n"
	"Output:\n"
	"  -A, --no-aggr               a line for each CPU\n"
	"      --per-core, --per-die, --per-socket, --per-node, --per-thread,\n"
	"      --per-cluster, --per-cache[=L3]\n"
	STYLE_HELP
	"      --append                add to the file\n"
	"      --log-fd N              write to this descriptor\n"
	"      --metric-only           a column for each metric, and no counts\n"
	"      --no-merge              a line for each uncore PMU, not their sum\n"
	"      --no-scale              do not scale counts that shared a counter\n"
	"      --hide-zero-events      leave out the counts that are 0\n"
	"      --no-big-num            no separators between thousands\n"
	"      --save FILE             keep the run for gpmu-report and gpmu-compare\n"
	"  -v, --verbose               also print raw counts and times, and each run\n"
	"      --quiet                 print no counts, and no notes on them\n"
	"      --strict                exit with 125 unless every count is exact\n"
	LAST_HELP
	"\n"
	"Examples:\n"
	"  gpmu-read -- ./solver\n"
	"  gpmu-read --topdown -- ./solver\n"
	"  gpmu-read -a -I 1s -M ipc,cache --metric-only\n";
/* clang-format on */

static void take_delay(struct config *config, const char *text)
{
	double number;

	config->start_disabled = !parse_real(text, &number) && number < 0;
	config->delay_ns = config->start_disabled ? 0 :
						    duration_argument("-D", text, NSEC_PER_MSEC, 0);
}

static void take_topdown_level(struct config *config, const char *text)
{
	config->topdown_level =
		(unsigned int)count_argument("--td-level", text, 0, MAX_TOPDOWN_LEVEL);
	config->style.topdown = true;
}

static void take_cache_level(struct config *config, const char *text)
{
	config->style.cache_level = scope_parse_cache_level(text);
}

static void take_cpu_type(struct config *config, const char *text)
{
	if (strcasecmp(text, "core") != 0 && strcasecmp(text, "cpu") != 0 &&
	    strncasecmp(text, "armv", strlen("armv")) != 0)
		die("--cputype %s: every core of an instance is of one type; leave the option out",
		    text);
}

static void take_events(struct config *config, const char *text)
{
	arguments_add(&config->options.events, text);
}

static void ignore_value(struct config *config, const char *text)
{
}

/* One of the tool's own options. The members that are set say what it does, which may be nothing. */
struct own_option {
	const char *name;
	char letter;
	bool *set, *clear;
	unsigned int *increment;
	enum scope scope;
	const char *refusal; /* why perf's option does not work here, and what to use */
	bool optional; /* its value may be left out */
	/* These take a value. */
	const char **text;
	uint64_t *count, *time_ns;
	void (*take)(struct config *config, const char *text);
};

static void take_own(struct config *config, const struct own_option *option, const char *text)
{
	char *name = option->letter ? xasprintf("-%c", option->letter) :
				      xasprintf("--%s", option->name);

	if (option->refusal)
		die("--%s is not supported: %s", option->name, option->refusal);
	if (option->scope)
		scope_choose(&config->style.scope, option->scope);
	if (option->set || option->clear)
		*(option->set ?: option->clear) = option->set;
	if (option->increment)
		++*option->increment;
	if (option->text)
		*option->text = text;
	if (option->count)
		*option->count = count_argument(name, text, 0, INT32_MAX);
	/* As in perf, a time of 0 means that the option was not given. */
	if (option->time_ns)
		*option->time_ns =
			duration_argument(name, text, NSEC_PER_MSEC, 0) ?
				duration_argument(name, text, NSEC_PER_MSEC, NSEC_PER_MSEC) :
				0;
	if (option->take)
		option->take(config, text);
	free(name);
}

static void take_back_own(struct config *config, const struct own_option *option)
{
	if (option->set || option->clear)
		*(option->set ?: option->clear) = !option->set;
	if (option->increment)
		*option->increment = 0;
	if (option->scope && option->scope == config->style.scope)
		config->style.scope = SCOPE_ALL;
}

static void take_back_shared(struct options *options, struct style *style, int option)
{
	style->header &= option != OPTION_HEADER;
	style->json &= option != 'j';
	style->strict &= option != OPTION_STRICT;
	if (option == 'a')
		options->target.all_cpus = false;
	else if (option == 'i')
		options->target.no_inherit = false;
	else if (option == OPTION_ALL_USER)
		options->event_flags &= ~GPMU_EVENTS_ALL_USER;
	else if (option == OPTION_ALL_KERNEL)
		options->event_flags &= ~GPMU_EVENTS_ALL_KERNEL;
}

/* As in perf, --no-X takes --X back, and --X takes --no-X back. The name is for free(). */
static struct option negation_of(const struct option *option)
{
	const bool negative = !strncmp(option->name, "no-", strlen("no-"));

	return (struct option){ negative ? xstrdup(option->name + strlen("no-")) :
					   xasprintf("no-%s", option->name),
				no_argument, NULL, option->val | NEGATED };
}

static struct option long_option(const struct own_option *option, size_t index)
{
	struct option made = { option->name, no_argument, NULL,
			       option->letter ?: OPTION_OWN + (int)index };

	if (option->optional || option->refusal)
		made.has_arg = optional_argument;
	else if (option->text || option->count || option->time_ns || option->take)
		made.has_arg = required_argument;
	return made;
}

/* @own is NULL for an option that other tools share. */
static void take(struct config *config, const struct option *option, const struct own_option *own,
		 bool negated)
{
	if (negated && option->has_arg == required_argument)
		die("--no-%s is not supported: leave out --%s instead", option->name, option->name);
	if (option->val == 'G' && !config->options.target.cgroup_list)
		config->lists_before_cgroup = config->options.events.nr;
	if (negated && own)
		take_back_own(config, own);
	else if (negated)
		take_back_shared(&config->options, &config->style, option->val);
	else if (own)
		take_own(config, own, optarg);
	else if (!style_take(&config->style, &config->output, option->val, optarg))
		options_take(&config->options, option->val, optarg);
}

static void parse_options(struct config *config, int argc, char **argv)
{
	static const struct option shared[] = { TARGET_OPTIONS, EVENT_OPTIONS, STYLE_OPTIONS };
	static const struct option last[] = { LAST_OPTIONS };
	struct style *style = &config->style;
	const struct own_option own[] = {
		{ "append", .set = &config->append },
		{ "big-num", 'B', .clear = &style->no_big_num },
		{ "control", .text = &config->control },
		{ "delay", 'D', .take = take_delay },
		{ "detailed", 'd', .increment = &config->detail },
		{ "hide-zero-events", .set = &style->hide_zeroes },
		{ "interval-clear", .set = &style->interval_clear },
		{ "interval-count", .count = &config->interval_count },
		{ "interval-print", 'I', .time_ns = &config->interval_ns },
		{ "list", .set = &config->list },
		{ "log-fd", .count = &config->log_fd },
		{ "metric-only", .set = &style->metric_only },
		{ "no-aggr", 'A', .scope = SCOPE_CPU },
		{ "no-csv-summary", .set = &style->no_csv_summary },
		{ "no-merge", .set = &style->no_merge },
		{ "null", 'n', .set = &config->null },
		{ "per-cache", .scope = SCOPE_CACHE, .optional = true, .take = take_cache_level },
		{ "per-cluster", .scope = SCOPE_CLUSTER },
		{ "per-core", .scope = SCOPE_CORE },
		{ "per-die", .scope = SCOPE_DIE },
		{ "per-node", .scope = SCOPE_NODE },
		{ "per-socket", .scope = SCOPE_SOCKET },
		{ "per-thread", .scope = SCOPE_THREAD },
		{ "pfm-events", .take = take_events },
		{ "post", .text = &config->post },
		{ "pre", .text = &config->pre },
		{ "quiet", .set = &style->quiet },
		{ "repeat", 'r', .count = &config->repeat },
		{ "save", .text = &config->save },
		{ "scale", .clear = &style->no_scale },
		{ "skip-refused", .set = &config->skip_refused },
		{ "summary", .set = &style->summary },
		{ "sync", 'S', .set = &config->sync },
		{ "table", .set = &style->table },
		{ "td-level", .take = take_topdown_level },
		{ "timeout", .time_ns = &config->timeout_ns },
		{ "topdown", .set = &style->topdown },
		{ "verbose", 'v', .set = &style->verbose },

		/* These options of perf stat change nothing here. */
		{ "bpf-attr-map", .take = ignore_value },
		{ .name = "bpf-counters" },
		{ "cputype", .take = take_cpu_type },
		{ .name = "hybrid-merge" },
		{ .name = "metric-no-group" },
		{ .name = "metric-no-merge" },
		{ .name = "metric-no-threshold" },
		{ .name = "no-affinity" },
		{ .name = "percore-show-thread" },

		{ "bpf-prog", 'b', .refusal = "a BPF program is not a target here; use perf stat" },
		{ "filter", .refusal = "events are counted unfiltered; use perf stat" },
		{ "iostat",
		  .refusal = "a guest has no I/O counters; on bare metal use gpmu-top pcie" },
		{ "pmu-filter",
		  .refusal = "name the PMU in the event, as in uncore_imc_0/cas_count_read/" },
		{ "record-tpebs", .refusal = "a guest has no PEBS; leave the option out" },
		{ "smi-cost",
		  .refusal =
			  "a guest cannot see its host's SMIs; look at steal time, as in vmstat" },
		{ "tpebs-mode", .refusal = "a guest has no PEBS; leave the option out" },
		{ "transaction", 'T',
		  .refusal = "there are no TSX metrics; count events that --list shows, with -e" },
	};
	const size_t nr = ARRAY_SIZE(own) + ARRAY_SIZE(shared);
	/* The options, then the negation of each, and then the last ones. */
	struct option longs[2 * (ARRAY_SIZE(own) + ARRAY_SIZE(shared)) + ARRAY_SIZE(last)];
	int option;

	for (size_t i = 0; i < nr; i++) {
		longs[i] = i < ARRAY_SIZE(own) ? long_option(&own[i], i) :
						 shared[i - ARRAY_SIZE(own)];
		longs[nr + i] = negation_of(&longs[i]);
	}
	memcpy(&longs[2 * nr], last, sizeof(last));

	while ((option = next_option(argc, argv, longs, help)) != -1) {
		size_t i = 0;

		while (longs[i].val != (option & ~NEGATED))
			i++;
		take(config, &longs[i], i < ARRAY_SIZE(own) ? &own[i] : NULL, option & NEGATED);
		/* With no command to come, options may follow the patterns. */
		while (config->list && optind < argc && argv[optind][0] != '-')
			arguments_add(&config->patterns, argv[optind++]);
	}
	for (size_t i = 0; i < nr; i++)
		free((char *)longs[nr + i].name);
	config->detail = MIN(config->detail, MAX_DETAIL);
	config->options.event_flags |= (config->skip_refused ? GPMU_EVENTS_SKIP_REFUSED : 0) |
				       (style->no_merge ? GPMU_EVENTS_NO_MERGE : 0);
}

static void check_output(struct config *config)
{
	style_check_format(&config->style);
	if (config->save &&
	    (!strcmp(config->save, "-") || !strcmp(config->save, config->output ?: "-")))
		die("--save needs a file of its own; give one, as in --save run.gpmu");
	if (config->output && config->log_fd)
		die_usage("-o and --log-fd cannot be used together");
}

static void check_target(const struct config *config)
{
	const struct target *target = &config->options.target;

	if (config->style.scope == SCOPE_THREAD && (target->kind == TARGET_CGROUPS || target->cpus))
		die("--per-thread counts threads wherever they run; give a command, -p, -t, or -a alone");
	if (config->paired && (!config->options.events.nr || config->options.metrics.nr ||
			       config->style.topdown || config->detail))
		die("-G can pair cgroups only with the events of -e; try --for-each-cgroup");
}

static void check_timing(const struct config *config)
{
	if (config->interval_count && !config->interval_ns)
		die("--interval-count needs an interval; add -I, as in -I 1000");
	if (config->style.table &&
	    (config->repeat < 2 || config->style.separator || config->style.json))
		die("--table lists the runs in plain text; give -r, as in -r 5, and neither -x nor -j");
	if (config->start_disabled && !config->control)
		die("-D -1 would count nothing; add --control, so that it can be enabled");
	if (config->repeat != 1 && !config->options.target.command && !config->timeout_ns &&
	    !config->interval_count)
		die("-r needs runs that end; give a command or --timeout");
}

void config_parse(struct config *config, int argc, char **argv)
{
	struct target *target = &config->options.target;

	*config = (struct config){ .repeat = 1, .topdown_level = 1 };
	parse_options(config, argc, argv);
	check_output(config);
	if (config->list) {
		while (optind < argc)
			arguments_add(&config->patterns, argv[optind++]);
		return;
	}

	if (optind < argc && strcmp(argv[optind - 1], "--") != 0 &&
	    (!strcmp(argv[optind], "record") || !strcmp(argv[optind], "report")))
		die("perf stat's '%s' is not supported; use --save and gpmu-report, or put -- before a command of that name",
		    argv[optind]);
	target_resolve(target, argv + optind);
	/* As in perf, `-e A -G NAME -e B` counts B everywhere. */
	config->paired = target->nr_pairs ||
			 (config->lists_before_cgroup &&
			  config->lists_before_cgroup < config->options.events.nr);
	if (target->by_default && !config->interval_ns && !config->timeout_ns)
		config->timeout_ns = NSEC_PER_SEC;
	if (config->style.topdown && !config->options.events.nr && !config->detail)
		config->style.metric_only = true;
	/* Plain text always ends with the elapsed time, and perf's CSV and JSON never have it. */
	config->style.with_elapsed = config->repeat != 1 &&
				     (config->style.separator || config->style.json) &&
				     (config->options.metrics.nr || config->style.topdown);
	check_target(config);
	check_timing(config);
}

void config_settle_target(struct config *config, bool needs_cpus)
{
	struct target *target = &config->options.target;
	struct style *style = &config->style;

	if (target->kind == TARGET_COMMAND && needs_cpus)
		target->kind = TARGET_CPUS;
	if (style->scope != SCOPE_ALL && style->scope != SCOPE_THREAD &&
	    target->kind != TARGET_CPUS && target->kind != TARGET_CGROUPS)
		die("tasks are not counted by %s; give -a or -C, or a cgroup with -G",
		    scope_name(style->scope));

	scope_prepare(style->scope, style->cache_level);
	style->title = target_title(target);
	style->host = host_name();
	style->intervals = config->interval_ns;
	style->repeated = config->repeat > 1;
	style->cgroups = target->kind == TARGET_CGROUPS;
	style->cgroup_blocks = target->cgroup_patterns || target->containers;
	style->hide_zeroes |= style->scope == SCOPE_THREAD && target->kind == TARGET_CPUS;
}

static FILE *open_descriptor(int fd)
{
	const int mode = fcntl(fd, F_GETFL);

	if (mode < 0 || (mode & O_ACCMODE) == O_RDONLY)
		die("descriptor %d is not open for writing; redirect it, as in %d>FILE", fd, fd);
	return output_open_fd(fd);
}

void config_open_report(const struct config *config, struct report *report)
{
	const char *path = config->style.quiet ? "/dev/null" : config->output;
	const bool named = path && strcmp(path, "-") != 0;
	const bool to_stderr = config->options.target.command && !config->output;
	const int fd = (int)config->log_fd ?: to_stderr ? STDERR_FILENO : STDOUT_FILENO;
	const time_t now = time(NULL);
	struct stat status;
	FILE *file;

	if (config->style.interval_clear && (named || !isatty(fd)))
		die("--interval-clear needs the counts to go to a terminal; leave it out");
	file = named ? output_open(path, config->append) : open_descriptor(fd);
	report_open(report, &config->style, file,
		    config->append && !fstat(named ? fileno(file) : fd, &status) && status.st_size);
	if (named && !config->style.json && !config->style.header)
		fprintf(file, "# started on %s\n", ctime(&now));
}

struct gpmu_save *config_open_save(const struct config *config, const struct results *results)
{
	const struct target *target = &config->options.target;
	struct gpmu_saved_info info = {
		.events = results->events,
		.nr_named = results->nr_named,
		.command = (const char *const *)target->command,
		.title = config->style.title,
		.view = view_describe(&config->style),
		.interval_ns = config->interval_ns,
		.repeat = config->repeat,
		.has_cpus = target->kind == TARGET_CPUS || target->kind == TARGET_CGROUPS,
	};
	struct gpmu_save *save;
	char *retyped;

	if (!config->save)
		return NULL;
	info.target = retyped = target_retype(target);
	save = gpmu_save_open(config->save, &info, results->metrics);
	if (!save)
		die("--save: %s", gpmu_error_message());
	free(retyped);
	return save;
}

void config_free(struct config *config)
{
	options_free(&config->options);
	free(config->patterns.items);
	free(config->style.title);
}
