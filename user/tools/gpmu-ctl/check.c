// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-ctl check: the list of checks, and the report. */
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "check.h"

static const char help[] =
	"usage: gpmu-ctl check [-j] [--tier TIER] [NAME...]\n\n"
	"Runs workloads of known length, and says whether the counters, the tier and the\n"
	"interrupts can be trusted. The exit status is 0 if so, and 1 if not.\n"
	"NAMEs, as the report prints them, select checks.\n\n"
	"  -j, --json                  one JSON object\n"
	"      --tier TIER             fail unless the instance has at least this tier\n" BACKEND_HELP
		LAST_HELP;

static const char *const results[] = { "pass", "skip", "warn", "fail" };

static check check_pmu;

static const struct line {
	const char *name;
	check *run;
	const char *arch; /* the only one that it applies to, or NULL */
} lines[] = {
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
	{ "perf", check_perf, NULL },
	{ "lease", check_lease, "arm64" },
	{ "lease-wrap", check_lease_wrap, "arm64" },
	{ "access", check_access, NULL },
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

/* Nothing here names the host or its users, so the report can be pasted in public. */
static json_t *describe(const struct checker *checker, bool json)
{
	char *product = read_line("/sys/class/dmi/id/product_name");
	const struct gpmu_machine_info *info = checker->info;
	struct gpmu_status *status = gpmu_status_read();
	struct utsname system;
	json_t *all;

	uname(&system);
	all = json_pack("{s:s,s:o,s:o,s:s,s:o,s:s,s:s,s:i,s:[]}", "version", gpmu_version(),
			"module", json_text(status ? status->version : NULL), "kernel",
			json_text(system.release), "arch", info->arch, "machine",
			json_text(product), "platform", info->platform, "tier",
			gpmu_tier_name(info->tier), "cpus", (int)checker->nr_cpus, "checks");
	if (!json) {
		printf("gpmu %s, module %s, Linux %s\n%s, tier %s, %zu CPU%s, ", gpmu_version(),
		       status ? status->version : "not loaded", system.release, info->title,
		       tier_title(info->tier), checker->nr_cpus, checker->nr_cpus == 1 ? "" : "s");
		text_print(stdout, product ? product : "unknown machine", 0);
		printf("\n\n");
	}
	gpmu_status_free(status);
	free(product);
	return all;
}

static uint32_t select_line(const char *name)
{
	char *names = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		if (!strcasecmp(name, lines[i].name))
			return 1U << i;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		list_add(&names, "%s", lines[i].name);
	die("no check is called '%s'; there are %s", name, names);
}

static void print_line(json_t *all, const char *name, const struct checker *checker, bool json)
{
	json_array_append_new(json_object_get(all, "checks"),
			      json_pack("{s:s,s:s,s:o}", "name", name, "result",
					results[checker->result], "detail",
					json_text(checker->detail)));
	if (json)
		return;
	printf("%s  %-18s  ", results[checker->result], name);
	text_print(stdout, checker->detail, 0);
	putchar('\n');
	fflush(stdout);
}

static void print_verdict(const struct checker *checker, char *const *names, bool selected,
			  bool trusted)
{
	struct gpmu_cpus *online = gpmu_cpus_online();
	const size_t nr_online = online ? gpmu_cpus_count(online) : 0;
	const bool confined = checker->nr_cpus < nr_online;

	gpmu_cpus_free(online);
	if (names[RESULT_FAIL])
		printf("\nNot to be trusted. Failed: %s.\n", names[RESULT_FAIL]);
	else if (!trusted)
		printf("\nNot proved.\n");
	else if (names[RESULT_SKIP] || selected || confined)
		printf("\nWhat was checked can be trusted.\n");
	else
		printf("\nEvery check was made, and the PMU can be trusted.\n");
	if (names[RESULT_WARN])
		printf("Read the warning of: %s.\n", names[RESULT_WARN]);
	if (names[RESULT_SKIP])
		printf("Not checked: %s.\n", names[RESULT_SKIP]);
	if (confined)
		printf("Only %zu of the %zu CPUs were open to this process; taskset can give it more.\n",
		       checker->nr_cpus, nr_online);
}

/* A skip spoils the verdict if the user named the check, or if it is the one that all rest on. */
static bool run_lines(struct checker *checker, uint32_t named, json_t *all, bool json)
{
	char *names[ARRAY_SIZE(results)] = { NULL };
	bool trusted = true;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		const struct line *line = &lines[i];
		const bool foreign = line->arch && strcmp(line->arch, checker->info->arch) != 0;

		checker->asked = named & 1U << i;
		if (i && !checker->asked && (named || foreign))
			continue;
		if (foreign)
			report(checker, RESULT_SKIP, "it applies only to %s", line->arch);
		else
			line->run(checker);
		print_line(all, line->name, checker, json);
		list_add(&names[checker->result], "%s", line->name);
		free(checker->detail);
		checker->detail = NULL;
		if (checker->result == RESULT_FAIL ||
		    (checker->result == RESULT_SKIP &&
		     (checker->asked || line->run == check_instructions)))
			trusted = false;
		if (!trusted && line->run == check_pmu)
			break;
	}
	if (!json)
		print_verdict(checker, names, named, trusted);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		free(names[i]);
	return trusted;
}

int run_check(int argc, char **argv)
{
	static const struct option longs[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "tier", required_argument, NULL, OPTION_OWN },
		BACKEND_OPTION,
		LAST_OPTIONS,
	};
	struct checker checker = { 0 };
	struct options options = { 0 };
	bool json = false, trusted;
	uint32_t named = 0;
	json_t *all;
	int option;

	while ((option = next_option(argc, argv, longs, help)) != -1) {
		if (option == OPTION_OWN)
			checker.expected = tier_argument(optarg);
		else
			json |= !options_take(&options, option, optarg);
	}
	for (int i = optind; i < argc; i++)
		named |= select_line(argv[i]);
	checker.machine = options_machine(&options);
	checker.info = gpmu_machine_get_info(checker.machine);
	if (!checker.info)
		die_gpmu();
	find_cpus(&checker);

	all = describe(&checker, json);
	trusted = run_lines(&checker, named, all, json);
	json_object_set_new(all, "trusted", json_boolean(trusted));
	if (json)
		json_print(all);
	else
		json_decref(all);
	gpmu_machine_close(checker.machine);
	free(checker.cpus);
	return trusted ? EXIT_SUCCESS : EXIT_FAILURE;
}
