// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-ctl check: the list of checks, and running them. */
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static const char help[] =
	"usage: gpmu-ctl check [-j] [--tier TIER] [NAME...]\n\n"
	"Runs workloads of known length, and says whether the counters, the tier and the\n"
	"interrupts can be trusted. The exit status is 0 if so, and 1 if not.\n"
	"NAMEs, as the report prints them, select checks.\n\n"
	"  -j, --json                  one JSON object\n"
	"      --tier TIER             fail unless the instance has at least this tier\n" BACKEND_HELP
		LAST_HELP;

static check check_pmu;

static const struct entry {
	const char *name;
	check *run;
	const char *arch; /* the only one that it applies to, or NULL */
} checks[] = {
	{ "pmu", check_pmu, NULL },
	{ "instructions", check_instructions, NULL },
	{ "counters", check_counters, NULL },
	{ "fixed", check_fixed, NULL },
	{ "tier-architectural", check_architectural, NULL },
	{ "tier-standard", check_standard, NULL },
	{ "tier-enhanced", check_enhanced, "x86" },
	{ "wrap", check_wrap, NULL },
	{ "interrupt", check_interrupt, NULL },
	{ "rearm", check_rearm, NULL },
	{ "sleep", check_sleep, NULL },
	{ "rare", check_rare, NULL },
	{ "perf", check_perf, NULL },
	{ "lease", check_lease, NULL },
	{ "lease-wrap", check_lease_wrap, "arm64" },
	{ "access", check_access, NULL },
	{ "read-time", check_read_time, NULL },
	{ "switch-time", check_switch_time, NULL },
};

bool report(struct checker *checker, enum result result, const char *format, ...)
{
	va_list args;

	if (checker->detail)
		return false;
	checker->result = result;
	va_start(args, format);
	if (vasprintf(&checker->detail, format, args) < 0)
		die("out of memory");
	va_end(args);
	return false;
}

bool report_error(struct checker *checker)
{
	return report(checker, gpmu_error_kind() == GPMU_ERROR_BUSY ? RESULT_SKIP : RESULT_FAIL,
		      "%s", gpmu_error_message());
}

/* Settles on the back end that a set really gets, so that no later check falls back unnoticed. */
static void check_pmu(struct checker *checker)
{
	struct gpmu_set *set = NULL;
	struct gpmu_machine *settled;
	const char *note;

	if (!gpmu_machine_check(checker->machine))
		set = open_set(checker, "instructions", 1, 0, 0, 0);
	settled = set ? gpmu_machine_open(gpmu_set_backend(set)) : NULL;
	if (!settled) {
		report(checker, RESULT_FAIL, "%s", gpmu_error_message());
		gpmu_set_free(set);
		return;
	}
	checker->module = gpmu_set_backend(set) == GPMU_BACKEND_GPMU;
	note = gpmu_set_note(set);
	if (checker->info->tier_found < checker->expected)
		report(checker, RESULT_FAIL,
		       "the tier is %s, not %s; a change takes a restart of the instance",
		       tier_title(checker->info->tier_found), tier_title(checker->expected));
	if (note)
		report(checker, RESULT_PASS, "%s", note);
	else
		report(checker, RESULT_PASS, "counting through %s",
		       checker->module ? "the module" : "perf_event");
	gpmu_set_free(set);
	gpmu_machine_close(checker->machine);
	checker->machine = settled;
	checker->info = gpmu_machine_get_info(settled);
}

static void find_cpus(struct checker *checker)
{
	const size_t size = CPU_ALLOC_SIZE(GPMU_MAX_CPUS);
	cpu_set_t *allowed = xcalloc(1, size);

	if (sched_getaffinity(0, size, allowed))
		die("cannot tell which CPUs this process may use: %m");
	checker->cpus = xcalloc(CPU_COUNT_S(size, allowed), sizeof(*checker->cpus));
	for (int cpu = 0; cpu < GPMU_MAX_CPUS; cpu++)
		if (CPU_ISSET_S(cpu, size, allowed))
			checker->cpus[checker->nr_cpus++] = cpu;
	free(allowed);
}

/* Returns the check's bit, by its place in the list. */
static uint32_t select_check(const char *name)
{
	char *names = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (!strcasecmp(name, checks[i].name))
			return 1U << i;
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		list_append(&names, ", ", "%s", checks[i].name);
	die("no check is called '%s'; there are %s", name, names);
}

/* A skip spoils the verdict if the user named the check, or if all the others rest on it. */
static bool spoils_verdict(const struct checker *checker, const struct entry *entry)
{
	return checker->result == RESULT_FAIL ||
	       (checker->result == RESULT_SKIP &&
		(checker->asked || entry->run == check_instructions));
}

static void run_checks(struct checker *checker, uint32_t named, struct summary *summary)
{
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		const struct entry *entry = &checks[i];
		const bool applies = !entry->arch || !strcmp(entry->arch, checker->info->arch);

		checker->asked = named & 1U << i;
		if (entry->run != check_pmu && !checker->asked && (named || !applies))
			continue;
		if (applies)
			entry->run(checker);
		else
			report(checker, RESULT_SKIP, "it applies only to %s", entry->arch);
		summary_add(summary, entry->name, checker);
		free(checker->detail);
		checker->detail = NULL;
		summary->trusted &= !spoils_verdict(checker, entry);
		if (!summary->trusted && entry->run == check_pmu)
			break;
	}
}

int run_check(int argc, char **argv)
{
	static const struct option longs[] = {
		JSON_OPTION,
		{ "tier", required_argument, NULL, OPTION_OWN },
		BACKEND_OPTION,
		LAST_OPTIONS,
	};
	struct summary summary = { .trusted = true };
	struct checker checker = { 0 };
	struct options options = { 0 };
	uint32_t named = 0;
	int option;

	while ((option = next_option(argc, argv, longs, help)) != -1) {
		if (option == OPTION_OWN)
			checker.expected = tier_argument(optarg);
		else
			summary.json |= !options_take(&options, option, optarg);
	}
	for (int i = optind; i < argc; i++)
		named |= select_check(argv[i]);
	summary.selected = named;
	checker.machine = options_machine(&options);
	checker.info = gpmu_machine_get_info(checker.machine);
	if (!checker.info)
		die_gpmu();
	find_cpus(&checker);

	summary_begin(&summary, &checker);
	run_checks(&checker, named, &summary);
	summary_end(&summary, &checker);
	gpmu_machine_close(checker.machine);
	free(checker.cpus);
	return summary.trusted ? EXIT_SUCCESS : EXIT_FAILURE;
}
