// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-top: what every CPU, socket, container or process is doing, on a screen or as text. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "message.h"
#include "number.h"
#include "options.h"
#include "output.h"
#include "print.h"
#include "screen.h"
#include "view.h"

#define MIN_DELAY_NS (10 * NSEC_PER_MSEC)
#define MAX_VIEWS 9

const char tool_name[] = "gpmu-top";

/* clang-format off */
static const char help[] =
	"Usage: gpmu-top [OPTION...] [VIEW] [DELAY] [-- COMMAND [ARGUMENT...]]\n"
	"Show what the CPUs are doing, every DELAY seconds or while COMMAND runs.\n"
	"\n"
	"Views:\n"
	"  core                        IPC, clock, cache misses, residency (the default)\n"
	"  topdown                     where the pipeline's slots go\n"
	"  memory                      memory bandwidth\n"
	"  numa                        local and remote memory, and socket links\n"
	"  pcie                        devices' traffic\n"
	"  power                       energy, C-states and temperature\n"
	"  containers, processes       who takes the cycles and misses the caches\n"
	"\n"
	"Output:\n"
	"  -b, --batch                 plain text; the default without a terminal\n"
	"      --csv                   a line for each CPU, socket and device\n"
	"  -j, --json                  an object on a line for each interval\n"
	"      --sensor                answer the ksysguardd protocol\n"
	"  -n, --count COUNT           stop after this many intervals\n"
	"  -o, --output FILE           write the text there\n"
	"      --strict                exit with 125 unless every count is exact\n"
	"\n"
	"Targets (the default is every CPU, with a command too):\n"
	TARGET_HELP
	"\n"
	BACKEND_HELP
	LAST_HELP;
/* clang-format on */

enum {
	OPTION_CSV = OPTION_OWN,
	OPTION_SENSOR,
};

struct top {
	struct options options;
	const struct view_def *view_def;
	int format; /* the option that chose it, or 0 */
	const char *output;
	bool strict;
	uint32_t flags; /* GPMU_COUNT_* of the intervals that were printed */
	uint64_t delay_ns; /* 0 if none was given */
	uint64_t count; /* 0 for ever */
	struct gpmu_machine *machine;
	struct child child;
	struct view view;
};

static void take_word(struct top *top, const char *word)
{
	if (!isalpha((unsigned char)*word) && !top->delay_ns) {
		top->delay_ns = duration_argument("DELAY", word, NSEC_PER_SEC, MIN_DELAY_NS);
		return;
	}
	for (const struct view_def *view_def = view_defs; view_def->name && !top->view_def;
	     view_def++)
		if (!strcasecmp(view_def->name, word)) {
			top->view_def = view_def;
			return;
		}
	die_usage(
		"unexpected '%s'; give one view (core, topdown, memory, numa, pcie, power, containers or processes) and one delay, and put -- before a command",
		word);
}

static void take_option(struct top *top, int option)
{
	if (option == 'n') {
		top->count = count_argument("-n", optarg, 1, UINT64_MAX);
	} else if (option == 'o') {
		top->output = optarg;
	} else if (option == OPTION_STRICT) {
		top->strict = true;
	} else if (!options_take(&top->options, option, optarg)) {
		/* As in "-b --csv", the other formats are batch formats too. */
		if (option != 'b' && top->format && top->format != 'b' && top->format != option)
			die_usage("only one of --csv, -j and --sensor can be used");
		if (option != 'b' || !top->format)
			top->format = option;
	}
}

static void parse(struct top *top, int argc, char **argv)
{
	static const struct option longs[] = {
		{ "batch", no_argument, NULL, 'b' },
		{ "csv", no_argument, NULL, OPTION_CSV },
		JSON_OPTION,
		{ "sensor", no_argument, NULL, OPTION_SENSOR },
		{ "count", required_argument, NULL, 'n' },
		OUTPUT_OPTION,
		STRICT_OPTION,
		TARGET_OPTIONS,
		BACKEND_OPTION,
		LAST_OPTIONS,
	};
	struct target *target = &top->options.target;

	/* Options may come after the view and the delay. */
	while (optind < argc && strcmp(argv[optind], "--") != 0) {
		const int option = next_option(argc, argv, longs, help);

		if (option == -1)
			take_word(top, argv[optind++]);
		else
			take_option(top, option);
	}
	target->all_cpus |= !target->pid_list && !target->tid_list;
	target_resolve(target, argv + optind + (optind < argc));
	if (target->nr_pairs)
		die_usage("-G takes one cgroup here; --for-each-cgroup sums several");
	if (top->format == OPTION_SENSOR &&
	    (target->command || top->count || top->output || top->strict))
		die_usage("--sensor takes no command, -n, -o or --strict");
	if (top->format == OPTION_SENSOR && top->view_def && top->view_def->members)
		die_usage("--sensor needs rows that stay, and so cannot show %s",
			  top->view_def->name);
	if (!top->view_def)
		top->view_def = top->format == OPTION_SENSOR ? &sensor_view_def : view_defs;
	if (!top->delay_ns && (!target->command || top->count))
		top->delay_ns = NSEC_PER_SEC;
}

static void open_or_refuse(struct top *top)
{
	const struct table *table = &top->view.table;

	view_open(&top->view, top->view_def, top->machine, &top->options.target);
	if (table->nr_columns)
		return;
	for (size_t i = 0; i < table->nr_notes; i++)
		message("%s", table->notes[i]);
	exit(EXIT_REFUSED);
}

static uint64_t next_deadline(const struct top *top)
{
	return sampler_deadline(top->view.start_ns, top->delay_ns, top->view.read_ns);
}

static void explain_flags(uint32_t flags, const char *prefix)
{
	char *text = table_explain(flags);

	if (text)
		message("%s%s", prefix, text);
	free(text);
}

static bool report(struct top *top, FILE *out, enum view_end end, bool first)
{
	const struct table *table = &top->view.table;

	if (view_read(&top->view, end)) {
		message("%s", gpmu_error_message());
		return false;
	}
	if (top->format == OPTION_CSV) {
		print_csv(out, table, first);
		/* The flagged column does not say why. */
		explain_flags(table_flags(table) & GPMU_COUNT_DOUBTFUL & ~top->flags, "");
	} else if (top->format == 'j') {
		print_json(out, table, first);
	} else {
		print_plain(out, table, first);
	}
	for (size_t i = 0; end != VIEW_EARLY && i < table->nr_rows; i++)
		top->flags |= table->rows[i].flags;
	return output_flush(out);
}

static int run_batch(struct top *top)
{
	const struct table *table = &top->view.table;
	uint64_t done = 0;
	bool good = true;
	enum wake wake;
	FILE *out;

	open_or_refuse(top);
	out = output_open(top->output ?: "-", false);
	for (size_t i = 0; top->format == OPTION_CSV && i < table->nr_notes; i++)
		message("%s", table->notes[i]);
	if (!child_start(&top->child))
		return child_finish(&top->child, 0);
	do {
		enum view_end end = VIEW_INTERVAL;

		wake = follow_wait(&top->options.target, &top->child, NULL, 0, next_deadline(top));
		if (wake == WAKE_GRACE && !top->delay_ns)
			end = VIEW_EARLY;
		else if (wake == WAKE_END && child_was_cut_short(&top->child))
			end = VIEW_CUT_SHORT;
		good = report(top, out, end, !done++);
	} while (good && wake != WAKE_END && done != top->count);

	/* The command runs to its end, with the counters given back. */
	view_close(&top->view);
	good &= output_close(out);
	if (top->strict && top->flags) {
		explain_flags(top->flags, "--strict: ");
		good = false;
	}
	return child_finish(&top->child, 0) ?: good ? EXIT_SUCCESS : EXIT_REFUSED;
}

/* Sensors that are asked for together get the figures of one interval. */
static bool refresh_sensors(void *context)
{
	struct top *top = context;
	const uint64_t age = now_ns() - top->view.read_ns, least = top->delay_ns / 2;

	if (age < least && top->view.table.seconds > 0)
		return true;
	if (age < least)
		nanosleep(&(struct timespec){ (time_t)((least - age) / NSEC_PER_SEC),
					      (long)((least - age) % NSEC_PER_SEC) },
			  NULL);
	return !view_read(&top->view, VIEW_INTERVAL);
}

static int run_sensor(struct top *top)
{
	struct rlimit files;

	/* The rest of child_prepare() is unwanted: signals must end a wait for input. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	open_or_refuse(top);
	if (!sensor_serve(stdin, stdout, &top->view.table, refresh_sensors, top))
		die_gpmu();
	return output_flush(stdout) ? 0 : EXIT_REFUSED;
}

/* Returns 0, or what the library did. */
static int interact(struct top *top, struct pollfd *fds)
{
	const struct target *target = &top->options.target;
	struct view *view = &top->view;
	uint64_t done = 0;
	int request = SCREEN_NOTHING, err = 0;

	while (!err && request != SCREEN_QUIT && (!top->count || done < top->count)) {
		screen_draw(&view->table);
		switch (follow_wait(target, &top->child, fds, SCREEN_NR_FDS, next_deadline(top))) {
		case WAKE_END:
		case WAKE_GRACE:
			return 0;
		case WAKE_DEADLINE:
			err = view_read(view, VIEW_INTERVAL);
			done++;
			break;
		case WAKE_FD:
			while ((request = screen_react(&view->table, fds)) >= SCREEN_VIEW) {
				view_close(view);
				view_open(view, &view_defs[request - SCREEN_VIEW], top->machine,
					  target);
			}
		}
	}
	return err;
}

static int run_screen(struct top *top)
{
	const char *names[MAX_VIEWS + 1] = { 0 };
	struct pollfd fds[SCREEN_NR_FDS];
	int err;

	for (size_t i = 0; i < MAX_VIEWS && view_defs[i].name; i++)
		names[i] = view_defs[i].name;
	open_or_refuse(top);
	if (!screen_open(names, fds))
		die("cannot draw on a terminal of type '%s'; set TERM, or use -b",
		    getenv("TERM") ?: "");
	err = interact(top, fds);
	screen_close();
	if (err)
		die_gpmu();
	/* The screen is gone, so leave the last interval behind. */
	if (top->count && top->view.table.nr_columns)
		print_plain(stdout, &top->view.table, true);
	return 0;
}

int main(int argc, char **argv)
{
	static struct top top;
	const struct target *target = &top.options.target;
	int status;

	parse(&top, argc, argv);
	top.machine = options_machine(&top.options);
	if (top.format != OPTION_SENSOR)
		child_prepare(&top.child, target->command);

	if (top.format == OPTION_SENSOR)
		status = run_sensor(&top);
	else if (top.format || top.output || top.strict || target->command ||
		 !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		status = run_batch(&top);
	else
		status = run_screen(&top);
	view_close(&top.view);
	gpmu_machine_close(top.machine);
	options_free(&top.options);
	return status;
}
