/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The options that the tools share, and the way from them to a running set:
 *
 *	static const struct option longs[] = { TARGET_OPTIONS, EVENT_OPTIONS, ..., LAST_OPTIONS };
 *
 *	while ((option = next_option(argc, argv, longs, help)) != -1)
 *		if (!options_take(&options, option, optarg))
 *			...the tool's own...
 *	target_resolve(&options.target, argv + optind);
 *	machine = options_machine(&options);
 *	events = options_events(&options, machine);
 *	child_prepare(&child, options.target.command);
 *	set = target_open(&options.target, events, 0, &child);
 *	child_start(&child);
 */
#ifndef GPMU_TOOLS_OPTIONS_H
#define GPMU_TOOLS_OPTIONS_H

#include <getopt.h>

#include "target.h"

enum shared_option {
	OPTION_FOR_EACH_CGROUP = 0x100,
	OPTION_CONTAINERS,
	OPTION_BACKEND,
	OPTION_EVENT_LIST,
	OPTION_ALL_USER,
	OPTION_ALL_KERNEL,
	OPTION_HEADER,
	OPTION_STRICT,
	OPTION_OWN, /* a tool numbers its options that have no letter from here */
};

/* clang-format off */
#define TARGET_OPTIONS								\
	{ "all-cpus", no_argument, NULL, 'a' },					\
	{ "cpu", required_argument, NULL, 'C' },				\
	{ "pid", required_argument, NULL, 'p' },				\
	{ "tid", required_argument, NULL, 't' },				\
	{ "cgroup", required_argument, NULL, 'G' },				\
	{ "for-each-cgroup", required_argument, NULL, OPTION_FOR_EACH_CGROUP },	\
	{ "containers", no_argument, NULL, OPTION_CONTAINERS },			\
	{ "no-inherit", no_argument, NULL, 'i' }

#define BACKEND_OPTION { "backend", required_argument, NULL, OPTION_BACKEND }

#define EVENT_OPTIONS								\
	{ "event", required_argument, NULL, 'e' },				\
	{ "metrics", required_argument, NULL, 'M' },				\
	{ "event-list", required_argument, NULL, OPTION_EVENT_LIST },		\
	{ "all-user", no_argument, NULL, OPTION_ALL_USER },			\
	{ "all-kernel", no_argument, NULL, OPTION_ALL_KERNEL },			\
	BACKEND_OPTION

/* For the tools that have no struct style, and so cannot use all of print/style.h's. */
#define JSON_OPTION { "json", no_argument, NULL, 'j' }
#define OUTPUT_OPTION { "output", required_argument, NULL, 'o' }
#define STRICT_OPTION { "strict", no_argument, NULL, OPTION_STRICT }

#define LAST_OPTIONS								\
	{ "help", no_argument, NULL, 'h' },					\
	{ "version", no_argument, NULL, 'V' },					\
	{ NULL, 0, NULL, 0 }
/* clang-format on */

#define TARGET_HELP                                                                \
	"  -a, --all-cpus              every CPU\n"                                \
	"  -C, --cpu LIST              these CPUs, such as 0-3,8\n"                \
	"  -p, --pid PID,...           running processes\n"                        \
	"  -t, --tid TID,...           running threads\n"                          \
	"  -G, --cgroup NAME           a cgroup and those below it\n"              \
	"      --for-each-cgroup LIST  each cgroup that a name or regex selects\n" \
	"      --containers            each container, by name\n"                  \
	"  -i, --no-inherit            leave out new threads and child processes\n"

#define BACKEND_HELP "      --backend NAME          auto, gpmu (the module) or perf\n"

#define EVENT_HELP                                                                      \
	"  -e, --event LIST            events in perf's syntax; see gpmu-read --list\n" \
	"  -M, --metrics LIST          metrics, groups of them, or NAME=FORMULA\n"      \
	"      --event-list FILE       more names, from a perfmon or pmu-events file\n" \
	"      --all-user              count in user mode only\n"                       \
	"      --all-kernel            count in kernel mode only\n" BACKEND_HELP

#define LAST_HELP                                        \
	"  -h, --help                  show this help\n" \
	"  -V, --version               show the version\n"

/*
 * getopt_long() with the short options taken from @longs, stopping at the first word that is not
 * an option. It prints @help or the version and exits, and dies on a bad option. Being
 * each tool's first call, it also gives the library's advice the tools' words.
 */
int next_option(int argc, char *const *argv, const struct option *longs, const char *help);

/* As in number.h. These die with a message that names @option. */
uint64_t count_argument(const char *option, const char *text, uint64_t min, uint64_t max);
uint64_t duration_argument(const char *option, const char *text, uint64_t bare_ns, uint64_t min_ns);

/* The arguments of an option that may be repeated, in order. */
struct arguments {
	const char **items;
	size_t nr;
};

void arguments_add(struct arguments *arguments, const char *text);

/* next_option() for a tool that takes no command: adds the words between options to @operands. */
int next_option_among(int argc, char *const *argv, const struct option *longs, const char *help,
		      struct arguments *operands);

/* All of them, with commas between, for free(); NULL if there is none. */
char *arguments_join(const struct arguments *arguments);

/* Starts out as zeroes. */
struct options {
	struct target target;
	struct arguments events, metrics, event_lists;
	uint32_t event_flags; /* GPMU_EVENTS_* */
	const char *backend;
};

/* Returns false unless @option is one of TARGET_OPTIONS or EVENT_OPTIONS. */
bool options_take(struct options *options, int option, const char *argument);

/* Returns the back end that --backend names, or else $GPMU_BACKEND. Dies if it is unknown. */
enum gpmu_backend options_backend(const struct options *options);

/* Opens the machine for options_backend() and loads each --event-list, or dies. */
struct gpmu_machine *options_machine(const struct options *options);

/* Returns the events of each -e, or dies. The caller adds the metrics. */
struct gpmu_events *options_events(const struct options *options, struct gpmu_machine *machine);

void options_free(struct options *options);

#endif
