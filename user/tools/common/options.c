// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "options.h"
#include "output.h"

static void list_letters(char *letters, const struct option *longs)
{
	char *end = stpcpy(letters, "+:");

	for (; longs->name; longs++) {
		if (longs->val <= 0 || longs->val > SCHAR_MAX || strchr(letters, longs->val))
			continue;
		*end++ = (char)longs->val;
		end = stpcpy(end, longs->has_arg == required_argument ? ":" : "");
	}
}

static _Noreturn void die_bad_option(const char *word, const struct option *longs)
{
	const int length = (int)strcspn(word, "=");
	const char *found = NULL;

	if (strncmp(word, "--", 2))
		die_usage("unknown option -%c", optopt);
	if (optopt)
		die_usage("%.*s takes no value", length, word);
	for (; longs->name; longs++) {
		if (strncmp(longs->name, word + 2, (size_t)length - 2))
			continue;
		if (found)
			die_usage("%.*s could be --%s or --%s", length, word, found, longs->name);
		found = longs->name;
	}
	die_usage("unknown option %.*s", length, word);
}

static _Noreturn void exit_after_printing(void)
{
	exit(output_flush(stdout) ? EXIT_SUCCESS : EXIT_REFUSED);
}

/*
 * The next file to be opened would take the number of a closed standard descriptor, and get its
 * output. A placeholder fails as the closed one would, and is closed again for the command.
 */
static void hold_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

static void word_remedies(void)
{
	static const char *const texts[GPMU_NR_REMEDIES] = {
		[GPMU_REMEDY_USE_PERF] = "use --backend perf",
		[GPMU_REMEDY_USE_MODULE] = "use --backend gpmu",
		[GPMU_REMEDY_COUNT_CPUS] = "count CPUs, with -a",
		[GPMU_REMEDY_LIST] = "see `gpmu-read --list`",
		[GPMU_REMEDY_STATUS] = "see `gpmu-ctl status`",
		[GPMU_REMEDY_TIER_STANDARD] = "see `gpmu-ctl enable --tier standard`",
		[GPMU_REMEDY_TIER_ENHANCED] = "see `gpmu-ctl enable --tier enhanced`",
	};

	for (enum gpmu_remedy remedy = 0; remedy < GPMU_NR_REMEDIES; remedy++)
		gpmu_remedy_set_text(remedy, texts[remedy]);
}

int next_option(int argc, char *const *argv, const struct option *longs, const char *help)
{
	const char *word = argv[optind ? optind : 1];
	char letters[2 * SCHAR_MAX + sizeof("+:")];
	int option;

	hold_closed_descriptors();
	word_remedies();
	list_letters(letters, longs);
	option = getopt_long(argc, argv, letters, longs, NULL);
	switch (option) {
	case 'h':
		fputs(help, stdout);
		exit_after_printing();
	case 'V':
		printf("%s %s\n", tool_name, gpmu_version());
		exit_after_printing();
	case ':':
		if (strncmp(word, "--", 2))
			die_usage("-%c needs a value", optopt);
		die_usage("%s needs a value", word);
	case '?':
		die_bad_option(word, longs);
	default:
		return option;
	}
}

uint64_t count_argument(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t count;
	const int err = parse_count(text, &count);

	if (err == -EINVAL)
		die("%s: '%s' is not a whole number; write it like %s", option, text,
		    max > INT32_MAX ? "5000, 5k, 2.5M or 1e6" : "3");
	if (err || count < min || count > max)
		die("%s: '%s' is out of range; give %" PRIu64 " to %" PRIu64, option, text, min,
		    max);
	return count;
}

uint64_t duration_argument(const char *option, const char *text, uint64_t bare_ns, uint64_t min_ns)
{
	uint64_t ns;
	const int err = parse_duration(text, bare_ns, &ns);

	if (err == -EINVAL)
		die("%s: '%s' is not a duration; write it like 100ms, 1.5s or 2m", option, text);
	if (err)
		die("%s: '%s' is too long; give less than 292 years", option, text);
	if (ns < min_ns)
		die("%s: '%s' is too short; give at least %gms", option, text,
		    (double)min_ns / NSEC_PER_MSEC);
	return ns;
}

void arguments_add(struct arguments *arguments, const char *text)
{
	arguments->items = xgrow(arguments->items, arguments->nr, sizeof(*arguments->items));
	arguments->items[arguments->nr++] = text;
}

int next_option_among(int argc, char *const *argv, const struct option *longs, const char *help,
		      struct arguments *operands)
{
	while (optind < argc && strcmp(argv[optind], "--") != 0) {
		const int option = next_option(argc, argv, longs, help);

		if (option != -1)
			return option;
		arguments_add(operands, argv[optind++]);
	}
	while (++optind < argc)
		arguments_add(operands, argv[optind]);
	return -1;
}

char *arguments_join(const struct arguments *arguments)
{
	char *list = NULL;

	for (size_t i = 0; i < arguments->nr; i++)
		list_append(&list, ",", "%s", arguments->items[i]);
	return list;
}

static void restrict_mode(struct options *options, uint32_t flag)
{
	const uint32_t both = GPMU_EVENTS_ALL_USER | GPMU_EVENTS_ALL_KERNEL;

	options->event_flags |= flag;
	if ((options->event_flags & both) == both)
		die_usage("--all-user and --all-kernel cannot be used together");
}

bool options_take(struct options *options, int option, const char *argument)
{
	struct target *target = &options->target;

	switch (option) {
	case 'a':
		target->all_cpus = true;
		break;
	case 'C':
		list_append(&target->cpu_list, ",", "%s", argument);
		break;
	case 'p':
		list_append(&target->pid_list, ",", "%s", argument);
		break;
	case 't':
		list_append(&target->tid_list, ",", "%s", argument);
		break;
	case 'G':
		list_append(&target->cgroup_list, ",", "%s", argument);
		break;
	case OPTION_FOR_EACH_CGROUP:
		list_append(&target->cgroup_patterns, ",", "%s", argument);
		break;
	case OPTION_CONTAINERS:
		target->containers = true;
		break;
	case 'i':
		target->no_inherit = true;
		break;
	case 'e':
		arguments_add(&options->events, argument);
		break;
	case 'M':
		arguments_add(&options->metrics, argument);
		break;
	case OPTION_EVENT_LIST:
		arguments_add(&options->event_lists, argument);
		break;
	case OPTION_ALL_USER:
		restrict_mode(options, GPMU_EVENTS_ALL_USER);
		break;
	case OPTION_ALL_KERNEL:
		restrict_mode(options, GPMU_EVENTS_ALL_KERNEL);
		break;
	case OPTION_BACKEND:
		options->backend = argument;
		break;
	default:
		return false;
	}
	return true;
}

enum gpmu_backend options_backend(const struct options *options)
{
	const char *name = options->backend ? options->backend : getenv("GPMU_BACKEND");
	int backend = GPMU_BACKEND_AUTO;

	if (options->backend || (name && *name))
		backend = gpmu_backend_parse(name);
	if (backend < 0)
		die("%s: %s", options->backend ? "--backend" : "GPMU_BACKEND",
		    gpmu_error_message());
	return backend;
}

struct gpmu_machine *options_machine(const struct options *options)
{
	struct gpmu_machine *machine = gpmu_machine_open(options_backend(options));

	if (!machine)
		die_gpmu();
	for (size_t i = 0; i < options->event_lists.nr; i++)
		if (gpmu_machine_load_events(machine, options->event_lists.items[i]) < 0)
			die_gpmu();
	return machine;
}

struct gpmu_events *options_events(const struct options *options, struct gpmu_machine *machine)
{
	struct gpmu_events *events = gpmu_events_new(machine);

	if (!events)
		die_gpmu();
	for (size_t i = 0; i < options->events.nr; i++)
		if (gpmu_events_add(events, options->events.items[i], options->event_flags) < 0)
			die_gpmu();
	return events;
}

void options_free(struct options *options)
{
	target_free(&options->target);
	free(options->events.items);
	free(options->metrics.items);
	free(options->event_lists.items);
}
