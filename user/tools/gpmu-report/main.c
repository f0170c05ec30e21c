// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-report: shows a saved run again, or sums the ranks of a job. */
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "message.h"
#include "output.h"
#include "print/style.h"

const char tool_name[] = "gpmu-report";

/* clang-format off */
static const char help[] =
	"usage: gpmu-report [OPTION...] FILE\n"
	"       gpmu-report [OPTION...] FILE|DIRECTORY...\n"
	"\n"
	"Shows a run, a profile or regions that --save or GPMU_SAVE kept. Several files,\n"
	"or a directory, are the ranks or hosts of one job: it sums them, and names the\n"
	"slowest. It needs no PMU.\n"
	"\n"
	"  -M, --metrics LIST          any metrics whose inputs were counted\n"
	"      --html PAGE             write one page that needs no network\n"
	STYLE_HELP
	"      --strict                exit with 125 unless all is there, and exact\n"
	LAST_HELP
	"\n"
	"For a job:\n"
	"      --per-rank              each rank's own totals\n"
	"\n"
	"For one run of gpmu-read, in place of how it was first shown:\n"
	"  -A, --no-aggr               a line for each CPU\n"
	"      --per-core, --per-die, --per-socket, --per-node, --per-cluster,\n"
	"      --per-cache[=L3]\n"
	"      --total                 one sum of all CPUs or threads, with no intervals\n"
	"      --summary               print the totals after the intervals\n"
	"      --metric-only           a column for each metric, and no counts\n"
	"      --counts                the counts too, though it had --metric-only\n"
	"      --no-scale              do not scale counts that shared a counter\n"
	"      --no-big-num            no separators between thousands\n"
	"\n"
	"Examples:\n"
	"  gpmu-report -M cpi run.gpmu\n"
	"  mpiexec -n 64 gpmu-read --save 'job/%q{PMI_RANK}.gpmu' -- ./solver\n"
	"  gpmu-report job\n";
/* clang-format on */

/* Those from OPTION_TOTAL on apply to one run alone. */
enum {
	OPTION_HTML = OPTION_OWN,
	OPTION_PER_RANK,
	OPTION_TOTAL,
	OPTION_SUMMARY,
	OPTION_METRIC_ONLY,
	OPTION_COUNTS,
	OPTION_NO_SCALE,
	OPTION_NO_BIG_NUM,
	OPTION_SCOPE, /* plus an enum scope */
};

static const struct option longs[] = {
	{ "metrics", required_argument, NULL, 'M' },
	{ "html", required_argument, NULL, OPTION_HTML },
	STYLE_OPTIONS,
	{ "per-rank", no_argument, NULL, OPTION_PER_RANK },
	{ "total", no_argument, NULL, OPTION_TOTAL },
	{ "summary", no_argument, NULL, OPTION_SUMMARY },
	{ "metric-only", no_argument, NULL, OPTION_METRIC_ONLY },
	{ "counts", no_argument, NULL, OPTION_COUNTS },
	{ "no-scale", no_argument, NULL, OPTION_NO_SCALE },
	{ "no-big-num", no_argument, NULL, OPTION_NO_BIG_NUM },
	{ "no-aggr", no_argument, NULL, 'A' },
	{ "per-core", no_argument, NULL, OPTION_SCOPE + SCOPE_CORE },
	{ "per-cluster", no_argument, NULL, OPTION_SCOPE + SCOPE_CLUSTER },
	{ "per-cache", optional_argument, NULL, OPTION_SCOPE + SCOPE_CACHE },
	{ "per-die", no_argument, NULL, OPTION_SCOPE + SCOPE_DIE },
	{ "per-socket", no_argument, NULL, OPTION_SCOPE + SCOPE_SOCKET },
	{ "per-node", no_argument, NULL, OPTION_SCOPE + SCOPE_NODE },
	LAST_OPTIONS,
};

static void take_option(struct config *config, int option)
{
	struct style *style = &config->style;

	for (size_t i = 0; (option == 'A' || option >= OPTION_TOTAL) && longs[i].name; i++)
		if (longs[i].val == option)
			config->run_option = longs[i].name;
	if (option == 'A' || option > OPTION_SCOPE)
		scope_choose(&style->scope, option == 'A' ? SCOPE_CPU : option - OPTION_SCOPE);
	if (option == OPTION_SCOPE + SCOPE_CACHE)
		style->cache_level = scope_parse_cache_level(optarg);
	if (option == 'M')
		arguments_add(&config->metrics, optarg);
	config->page = option == OPTION_HTML ? optarg : config->page;
	style->summary |= option == OPTION_SUMMARY;
	style->metric_only |= option == OPTION_METRIC_ONLY;
	style->no_scale |= option == OPTION_NO_SCALE;
	style->no_big_num |= option == OPTION_NO_BIG_NUM;
	config->per_rank |= option == OPTION_PER_RANK;
	config->total |= option == OPTION_TOTAL;
	config->counts |= option == OPTION_COUNTS;
}

static void parse(struct config *config, int argc, char **argv)
{
	int option;

	while ((option = next_option_among(argc, argv, longs, help, &config->paths)) != -1)
		if (!style_take(&config->style, &config->output, option, optarg))
			take_option(config, option);
	style_check_format(&config->style);
	if (!config->paths.nr)
		die_usage("give a file that --save or GPMU_SAVE wrote");
	if (config->page &&
	    (config->output || config->style.separator || config->style.json || config->per_rank))
		die_usage("--html cannot be used with -o, -x, -j or --per-rank");
}

/* Says what keeps a job from passing --strict. The notes have said why it is doubtful. */
static bool is_exact(const struct gpmu_job *job)
{
	bool exact = !job->doubtful;
	uint32_t flags = 0;

	for (size_t i = 0; i < job->nr_totals; i++) {
		const struct gpmu_quantity *quantity = &job->quantities[i];

		if (quantity->total.flags)
			message("--strict: %s is flagged as %s", quantity->name,
				words_of_flags(quantity->total.flags).text);
		exact &= !quantity->total.flags;
	}
	for (size_t i = 0; i < job->nr_items; i++)
		flags |= job->items[i].flags;
	if (flags)
		message("--strict: some %ss are flagged as %s", job->item_noun,
			words_of_flags(flags).text);
	return exact && !flags;
}

static int show_job(const struct config *config, struct gpmu_saved *opened)
{
	const struct request request = { .metrics = &config->metrics,
					 .flags = config->page ? GPMU_JOB_INTERVALS : 0,
					 .opened = opened };
	struct loaded loaded;
	FILE *file;
	bool good;

	if (config->run_option)
		die("--%s is for one run of gpmu-read; give one such file, and neither --html nor --per-rank",
		    config->run_option);
	load_job(&loaded, config->paths.items, config->paths.nr, &request);
	file = load_open_output(config->page ? "--html" : "-o", config->page ?: config->output);
	if (config->page)
		print_page(file, &loaded);
	else if (config->style.json || config->style.separator)
		print_records(file, config, &loaded);
	else
		print_text(file, config, &loaded);
	good = output_close(file);
	for (size_t i = 0; i < loaded.job->nr_notes; i++)
		message("%s", loaded.job->notes[i]);
	good &= !config->style.strict || is_exact(loaded.job);
	loaded_free(&loaded);
	return good ? EXIT_SUCCESS : EXIT_REFUSED;
}

int main(int argc, char **argv)
{
	static struct config config;
	struct gpmu_saved *saved;

	parse(&config, argc, argv);
	if (config.paths.nr > 1 || config.page || config.per_rank ||
	    is_directory(config.paths.items[0]))
		return show_job(&config, NULL);
	/* It may be a pipe, which can be opened only once. */
	saved = gpmu_saved_open(config.paths.items[0]);
	if (!saved)
		die_gpmu();
	if (gpmu_saved_get_info(saved)->kind == GPMU_SAVED_COUNTS)
		return replay(&config, saved);
	return show_job(&config, saved);
}
