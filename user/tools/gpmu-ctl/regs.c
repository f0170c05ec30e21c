// SPDX-License-Identifier: GPL-2.0-or-later
/* gpmu-ctl regs: the PMU's registers in words. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "ctl.h"
#include "record.h"

static const char help[] =
	"usage: gpmu-ctl regs [-C LIST] [-j]\n\n"
	"Shows the PMU's registers, decoded. It writes none of them.\n\n"
	"  -C, --cpu LIST              these CPUs; by default all that are online\n"
	"  -j, --json                  a JSON object for each register\n" LAST_HELP;

/* Each adds to a list what a register's value means. */
typedef void decoder(char **words, uint64_t value);

static bool bit(uint64_t value, unsigned int n)
{
	return value >> n & 1;
}

static void add_if(char **words, bool set, const char *word)
{
	if (set)
		list_append(words, ", ", "%s", word);
}

static void add_event(char **words, uint64_t config)
{
	const char *name = gpmu_catalog_name(NULL, config);

	if (name)
		list_append(words, ", ", "%s", name);
	else
		list_append(words, ", ", "r%" PRIx64, config);
}

static void decode_count(char **words, uint64_t value)
{
	list_append(words, ", ", "%" PRIu64, value);
}

static void decode_selector(char **words, uint64_t value)
{
	const uint64_t config = value & 0xff84ffff, cmask = value >> 24 & 0xff;

	add_if(words, !bit(value, 22), "off");
	if (!config)
		return;
	add_event(words, config);
	if (cmask)
		list_append(words, ", ", "cmask=%" PRIu64, cmask);
	add_if(words, bit(value, 23), "inv");
	add_if(words, bit(value, 18), "edge");
	add_if(words, bit(value, 16), "user");
	add_if(words, bit(value, 17), "kernel");
	add_if(words, bit(value, 20), "interrupt");
}

static void decode_fixed_control(char **words, uint64_t value)
{
	static const char *const modes[] = { NULL, "kernel", "user", "user kernel" };

	for (enum gpmu_fixed i = 0; fixed_name(i); i++, value >>= 4)
		if (modes[value & 3])
			list_append(words, ", ", "%s (%s%s)", fixed_name(i), modes[value & 3],
				    bit(value, 3) ? " interrupt" : "");
	add_if(words, !*words, "off");
}

static void add_numbers(char **words, const char *kind, uint32_t mask)
{
	struct gpmu_cpus *numbers = gpmu_cpus_new();
	char *text;

	for (int i = 0; numbers && i < 32; i++)
		if (bit(mask, i))
			gpmu_cpus_add(numbers, i);
	text = numbers ? gpmu_cpus_format(numbers) : NULL;
	if (!text)
		die_gpmu();
	if (mask)
		list_append(words, ", ", "%s %s", kind, text);
	free(text);
	gpmu_cpus_free(numbers);
}

static void decode_x86_counters(char **words, uint64_t value)
{
	add_numbers(words, "general", (uint32_t)value);
	add_numbers(words, "fixed", value >> 32 & 0xffff);
	add_if(words, !*words, "none");
}

static void decode_arm_control(char **words, uint64_t value)
{
	list_append(words, ", ", "%s, %" PRIu64 " event counters", bit(value, 0) ? "on" : "off",
		    value >> 11 & 31);
	add_if(words, bit(value, 6), "cycles overflow at 64 bits");
	add_if(words, bit(value, 7), "events overflow at 64 bits");
}

static void decode_arm_counters(char **words, uint64_t value)
{
	add_numbers(words, "general", value & INT32_MAX);
	add_if(words, bit(value, 31), "cycles");
	add_if(words, !*words, "none");
}

/* Bits 30 and 31 exclude a level, and bit 27 includes one. */
static void decode_arm_filter(char **words, uint64_t value)
{
	add_if(words, !bit(value, 30), "user");
	add_if(words, !bit(value, 31), "kernel");
	add_if(words, bit(value, 27), "EL2");
}

static void decode_arm_type(char **words, uint64_t value)
{
	add_event(words, value & 0xffff);
	decode_arm_filter(words, value);
}

static void decode_arm_events(char **words, uint64_t value)
{
	list_append(words, ", ", "%d common events", __builtin_popcountll(value));
}

static const struct {
	const char *pattern;
	decoder *decode;
} decoders[] = {
	{ "IA32_PERFEVTSEL*", decode_selector },
	{ "IA32_*PMC[0-9]*", decode_count },
	{ "IA32_FIXED_CTR[0-9]*", decode_count },
	{ "IA32_FIXED_CTR_CTRL", decode_fixed_control },
	{ "IA32_PERF_GLOBAL_*", decode_x86_counters },
	{ "PMCR_*", decode_arm_control },
	{ "PM?NTEN*", decode_arm_counters },
	{ "PMOVS*", decode_arm_counters },
	{ "PMCCFILTR_*", decode_arm_filter },
	{ "PMEVTYPER*", decode_arm_type },
	{ "PM*CNTR*", decode_count },
	{ "PMCEID*", decode_arm_events },
};

static void print_record(int cpu, const char *name, const char *value, const char *meaning)
{
	json_t *record = allocated(json_pack("{s:i,s:s,s:s,s:s}", "cpu", cpu, "name", name, "value",
					     value, "meaning", meaning));

	record_print_json(stdout, record);
	json_decref(record);
}

static void print_register(int cpu, const struct gpmu_ioc_reg *reg, bool json)
{
	char *words = NULL, hex[sizeof("0x") + 16];

	for (size_t i = 0; i < ARRAY_SIZE(decoders); i++) {
		if (!fnmatch(decoders[i].pattern, reg->name, 0)) {
			decoders[i].decode(&words, reg->value);
			break;
		}
	}
	snprintf(hex, sizeof(hex), "0x%016llx", reg->value);
	if (json)
		print_record(cpu, reg->name, hex, words ? words : "");
	else
		printf("CPU%-4d %-24s %s%s%s\n", cpu, reg->name, hex, words ? "  " : "",
		       words ? words : "");
	free(words);
}

int run_regs(int argc, char **argv)
{
	static const struct option longs[] = {
		{ "cpu", required_argument, NULL, 'C' },
		JSON_OPTION,
		LAST_OPTIONS,
	};
	struct options options = { 0 };
	struct gpmu_cpus *cpus;
	int option;
	bool json = false;

	while ((option = next_option(argc, argv, longs, help)) != -1)
		json |= !options_take(&options, option, optarg);
	expect_no_arguments(argc, argv);
	cpus = options.target.cpu_list ? gpmu_cpus_parse(options.target.cpu_list) :
					 gpmu_cpus_online();
	if (!cpus)
		die_gpmu();
	for (int cpu = gpmu_cpus_next(cpus, -1); cpu >= 0; cpu = gpmu_cpus_next(cpus, cpu)) {
		struct gpmu_ioc_reg regs[GPMU_MAX_REGS];
		const int nr = gpmu_regs_read(cpu, regs, ARRAY_SIZE(regs));

		if (nr < 0)
			die_gpmu();
		for (int i = 0; i < nr && i < GPMU_MAX_REGS; i++)
			print_register(cpu, &regs[i], json);
	}
	gpmu_cpus_free(cpus);
	options_free(&options);
	return 0;
}
