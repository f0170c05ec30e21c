// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-compare: did a change help? */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "compare.h"
#include "message.h"
#include "output.h"

const char tool_name[] = "gpmu-compare";

enum {
	DEFAULT_RUNS = 10,
	MAX_RUNS = 1000000,
	EXIT_GATE_FAILED = 1,
};

/* clang-format off */
static const char help[] =
	"usage: gpmu-compare [OPTION...] OLD NEW...\n"
	"       gpmu-compare [OPTION...] -c 'OLD COMMAND' -c 'NEW COMMAND'...\n"
	"\n"
	"Compares runs that gpmu-read -r N --save kept, or runs commands in turn. A\n"
	"directory stands for the ranks of one job. For the elapsed time, each event and\n"
	"each metric it gives the medians, the change, and whether that is significant.\n"
	"For regions and profiles it also says which region or function changed.\n"
	"\n"
	"Saved runs:\n"
	"      --as-runs               a directory's files of one rank are repeated runs\n"
	"\n"
	"Running commands:\n"
	"  -c, --command COMMAND       for sh -c; its standard output is discarded\n"
	"  -r, --repeat N              runs of each; 10 by default\n"
	"      --warmup N              runs of each to make first, and leave out\n"
	"\n"
	"What to count; saved runs take only -M:\n"
	EVENT_HELP
	"\n"
	"Gates; NAME is an event, a metric or elapsed:\n"
	"      --fail-above NAME=2%    exit with 1 on a significant rise of more\n"
	"      --fail-below NAME=2%    exit with 1 on a significant fall of more\n"
	"\n"
	"Output:\n"
	"      --markdown              for a pull request\n"
	"      --html PAGE             also write one page that needs no network\n"
	STYLE_HELP
	"      --strict                exit with 125 unless all is there, and exact\n"
	LAST_HELP
	"\n"
	"The status is 125 if a gate cannot be judged.\n"
	"\n"
	"Examples:\n"
	"  gpmu-compare -c ./old -c ./new\n"
	"  gpmu-compare --fail-above instructions:u=1% main.gpmu change.gpmu\n";
/* clang-format on */

enum {
	OPTION_WARMUP = OPTION_OWN,
	OPTION_AS_RUNS,
	OPTION_FAIL_ABOVE,
	OPTION_FAIL_BELOW,
	OPTION_MARKDOWN,
	OPTION_HTML,
};

static const struct option longs[] = {
	{ "command", required_argument, NULL, 'c' },
	{ "repeat", required_argument, NULL, 'r' },
	{ "warmup", required_argument, NULL, OPTION_WARMUP },
	{ "as-runs", no_argument, NULL, OPTION_AS_RUNS },
	{ "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
	{ "fail-below", required_argument, NULL, OPTION_FAIL_BELOW },
	{ "markdown", no_argument, NULL, OPTION_MARKDOWN },
	{ "html", required_argument, NULL, OPTION_HTML },
	STYLE_OPTIONS,
	EVENT_OPTIONS,
	LAST_OPTIONS,
};

/* An event's name may hold an equals sign, so the last one ends it. */
static void add_gate(struct config *config, const char *text, bool above)
{
	char *name = xstrdup(text + strspn(text, " ")), *number = strrchr(name, '=');
	char *sign = number ? strchr(number, '%') : NULL;
	double percent;

	if (sign)
		*sign++ = '\0';
	if (!sign || sign[strspn(sign, " ")] || number == name ||
	    parse_real(number + 1, &percent) || (above && percent < 0))
		die("--fail-%s: '%s' is not a name and a percentage; write it like elapsed=2%%",
		    above ? "above" : "below", text);
	while (number[-1] == ' ')
		number--;
	*number = '\0';
	config->gates = xgrow(config->gates, config->nr_gates, sizeof(*config->gates));
	/* A fall of 2% may be written as -2%. */
	config->gates[config->nr_gates++] = (struct gate){ name, MAX(percent, -percent), above };
}

static void take_option(struct config *config, int option)
{
	if (option == 'c')
		arguments_add(&config->commands, optarg);
	if (option == 'r')
		config->repeat = count_argument("-r", optarg, 1, MAX_RUNS);
	if (option == OPTION_WARMUP)
		config->warmup = count_argument("--warmup", optarg, 0, MAX_RUNS);
	if (option == OPTION_FAIL_ABOVE || option == OPTION_FAIL_BELOW)
		add_gate(config, optarg, option == OPTION_FAIL_ABOVE);
	config->page = option == OPTION_HTML ? optarg : config->page;
	config->as_runs |= option == OPTION_AS_RUNS;
	config->markdown |= option == OPTION_MARKDOWN;
}

static void parse(struct config *config, int argc, char **argv)
{
	const struct options *options = &config->options;
	int option;

	while ((option = next_option_among(argc, argv, longs, help, &config->paths)) != -1)
		if (!options_take(&config->options, option, optarg) &&
		    !style_take(&config->style, &config->output, option, optarg))
			take_option(config, option);
	style_check_format(&config->style);
	if (config->markdown && (config->style.separator || config->style.json))
		die_usage("--markdown cannot be used with -x or -j");
	if (config->paths.nr && config->commands.nr)
		die_usage("give either saved runs or commands, each in quotes after its own -c");
	if (config->paths.nr + config->commands.nr < 2)
		die_usage("give two saved runs, or two commands with -c");
	if (config->paths.nr &&
	    (config->repeat || config->warmup || options->events.nr || options->event_lists.nr ||
	     options->event_flags || options->backend))
		die_usage(
			"saved runs have been counted already, so of those options only -M applies");
	if (config->commands.nr && config->as_runs)
		die_usage("--as-runs is for saved runs");
	config->repeat = config->repeat ?: DEFAULT_RUNS;
}

static void load_sides(const struct config *config, struct side *sides)
{
	struct arguments names = { 0 };
	const struct request request = { .metrics = &config->options.metrics,
					 .wishes = &names,
					 .flags = config->as_runs ? GPMU_JOB_AS_RUNS : 0 };

	for (size_t i = 0; i < config->nr_gates; i++)
		arguments_add(&names, config->gates[i].name);
	for (size_t i = 0; i < config->paths.nr; i++) {
		sides[i].name = config->paths.items[i];
		load_job(&sides[i].loaded, &sides[i].name, 1, &request);
	}
	free(names.items);
}

static int status_of(const struct config *config, const struct pair *pairs, size_t nr_pairs)
{
	enum outcome worst = OUTCOME_PASSED;
	bool exact = true;

	for (const struct pair *pair = pairs; pair < pairs + nr_pairs; pair++) {
		for (size_t i = 0; i < pair->nr_gates; i++)
			worst = MAX(worst, pair->outcomes[i]);
		exact &= !pair_flags(pair);
		exact &= !pair->old->loaded.job->doubtful && !pair->new->loaded.job->doubtful;
	}
	if (config->style.strict && !exact)
		message("--strict: some counts are flagged, or some runs are not whole");
	if (worst == OUTCOME_FAILED)
		return EXIT_GATE_FAILED;
	return worst || (config->style.strict && !exact) ? EXIT_REFUSED : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	static struct config config;
	static struct side *sides;
	struct pair *pairs;
	size_t nr_pairs;
	bool written;
	FILE *file, *page;
	int status;

	parse(&config, argc, argv);
	nr_pairs = config.paths.nr + config.commands.nr - 1;
	sides = xcalloc(nr_pairs + 1, sizeof(*sides));
	pairs = xcalloc(nr_pairs, sizeof(*pairs));
	(config.commands.nr ? prepare_commands : load_sides)(&config, sides);
	/* A name that cannot be written is refused before the runs, and not after them. */
	page = config.page ? load_open_output("--html", config.page) : NULL;
	file = load_open_output("-o", config.output);
	if (config.commands.nr)
		run_commands(&config, sides);
	for (size_t i = 0; i < nr_pairs; i++) {
		pair_make(&pairs[i], &sides[0], &sides[i + 1]);
		judge_gates(&pairs[i], &config, nr_pairs);
	}
	show_pairs(file, &config, pairs, nr_pairs);
	written = output_close(file);
	if (page) {
		show_page(page, pairs, nr_pairs);
		written &= output_close(page);
	}
	status = status_of(&config, pairs, nr_pairs);
	for (size_t i = 0; i < nr_pairs; i++)
		pair_free(&pairs[i]);
	free(pairs);
	return status ?: written ? EXIT_SUCCESS : EXIT_REFUSED;
}
