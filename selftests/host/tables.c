// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The compiled tables, against two sources that owe them nothing: the emulator's filter, and the
 * event files of Linux's perf.
 *
 * files: selftests/vm/model/tiers.txt
 * setup: ln -s "$("$TOP/selftests/vm/get-source")/tools/perf/pmu-events/arch" pmu-events
 */
#include <glob.h>
#include <jansson.h>

#include "explain.h"
#include <gpmu.h>
#include "machine/tables.h"

static const struct gpmu_table_platform *platform_of(enum gpmu_table_arch arch, uint32_t id)
{
	const struct gpmu_table_platform *platform = gpmu_table_platforms;

	while (platform->arch != arch || (id & platform->cpu_mask) != platform->cpu_id)
		platform++;
	return platform;
}

TEST(processors_find_their_tables)
{
	EXPECT_STREQ("emeraldrapids", platform_of(GPMU_TABLE_X86, 0x6cf)->name);
	EXPECT_STREQ("graniterapids", platform_of(GPMU_TABLE_X86, 0x6ad)->name);
	EXPECT_STREQ("intel", platform_of(GPMU_TABLE_X86, 0x68f)->name);
	EXPECT_STREQ("grace", platform_of(GPMU_TABLE_ARM64, 0x410fd4f0)->name);
	EXPECT_STREQ("axion", platform_of(GPMU_TABLE_ARM64, 0x410fd4f1)->name);
	EXPECT_STREQ("neoverse-v2", platform_of(GPMU_TABLE_ARM64, 0x411fd4f2)->name);
	EXPECT_STREQ("pmuv3", platform_of(GPMU_TABLE_ARM64, 0x413fd0c1)->name);
}

FIXTURE(table)
{
	const struct gpmu_table_platform *platform;
};

FIXTURE_VARIANT(table)
{
	enum gpmu_table_arch arch;
	uint32_t id;
	const char *filter; /* its name in tiers.txt */
	const char *files;
	int listed[4]; /* Google's rows, by tier */
	int masked; /* those of them that need more than event and umask */
	int unknown; /* our rows that perf lacks */
};

/* clang-format off */
FIXTURE_VARIANT_ADD(table, emeraldrapids) {
	GPMU_TABLE_X86, 0x6cf, "emeraldrapids", "pmu-events/x86/emeraldrapids/*.json",
	{ 0, 5, 177, 29 }, 27, 2
};
FIXTURE_VARIANT_ADD(table, graniterapids) {
	GPMU_TABLE_X86, 0x6ad, "graniterapids", "pmu-events/x86/graniterapids/*.json",
	{ 0, 6, 201, 37 }, 32, 12
};
FIXTURE_VARIANT_ADD(table, axion) {
	GPMU_TABLE_ARM64, 0x410fd4f1, "neoverse-v2", "pmu-events/arm64/*.json",
	{ 0, 16, 115, 0 }, 0, 1
};
FIXTURE_VARIANT_ADD(table, grace) {
	GPMU_TABLE_ARM64, 0x410fd4f0, "neoverse-v2", "pmu-events/arm64/*.json",
	{ 0, 16, 115, 0 }, 0, 1
};
/* clang-format on */

FIXTURE_SETUP(table)
{
	self->platform = platform_of(variant->arch, variant->id);
}

FIXTURE_TEARDOWN(table)
{
}

TEST_F(table, has_googles_rows)
{
	int listed[4] = { 0 }, masked = 0;

	for (size_t e = 0; e < self->platform->nr_events; e++) {
		const struct gpmu_table_event *event = &self->platform->events[e];

		if (e)
			EXPECT_LT(strcmp(event[-1].name, event->name), 0);
		if (event->notes & (GPMU_TABLE_UNLISTED | GPMU_TABLE_PROBED))
			continue;
		listed[event->tier]++;
		masked += event->config > GPMU_TABLE_CODE_MASK;
	}
	for (int tier = 0; tier < 4; tier++)
		EXPECT_EQ(variant->listed[tier], listed[tier]);
	EXPECT_EQ(variant->masked, masked);
}

/* Fills in the tier of each code, and returns how many there are. */
static size_t read_filter(const char *name, uint8_t *tiers)
{
	FILE *file = fopen("selftests/vm/model/tiers.txt", "r");
	size_t count = 0;
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		const char *word = strtok(line, "\n ");
		int tier;

		if (!word || strcmp(word, name) != 0)
			continue;
		tier = gpmu_tier_parse(strtok(NULL, " "));
		for (; (word = strtok(NULL, "\n ")); count++)
			tiers[strtoul(word, NULL, 16)] = tier;
	}
	if (file)
		fclose(file);
	return count;
}

TEST_F(table, agrees_with_the_emulators_filter)
{
	const struct gpmu_table_platform *platform = self->platform;
	static uint8_t tiers[GPMU_TABLE_CODE_MASK + 1];

	ASSERT_EQ(platform->nr_rules, read_filter(variant->filter, tiers));
	for (size_t i = 0; i < platform->nr_rules; i++) {
		EXPECT_EQ(tiers[platform->rules[i].code], platform->rules[i].tier);
		if (i)
			EXPECT_LT(platform->rules[i - 1].code, platform->rules[i].code);
	}
	for (size_t e = 0; e < platform->nr_events; e++) {
		const struct gpmu_table_event *event = &platform->events[e];

		if (!(event->notes & GPMU_TABLE_PROBED))
			EXPECT_EQ(tiers[event->config & GPMU_TABLE_CODE_MASK], event->tier);
	}
	for (int tier = GPMU_TIER_ARCHITECTURAL; tier <= GPMU_TIER_ENHANCED; tier++)
		EXPECT_EQ(variant->listed[tier] ? tier : 0,
			  platform->probe[tier] ? tiers[platform->probe[tier]] : 0);
}

/* An object of every event in the files, by name. */
static json_t *load_events(const char *pattern)
{
	json_t *events = json_object();
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		json_t *list = strstr(found.gl_pathv[i], "uncore") ?
				       NULL :
				       json_load_file(found.gl_pathv[i], 0, NULL);

		for (size_t j = 0; j < json_array_size(list); j++) {
			json_t *event = json_array_get(list, j);

			json_object_set(events,
					json_string_value(json_object_get(event, "EventName")),
					event);
		}
		json_decref(list);
	}
	globfree(&found);
	return events;
}

static const char *text(const json_t *event, const char *key)
{
	return json_string_value(json_object_get(event, key)) ?: "";
}

static uint32_t number(const json_t *event, const char *key)
{
	return strtoul(text(event, key), NULL, 0);
}

TEST_F(table, agrees_with_perf)
{
	json_t *events = load_events(variant->files);
	int unknown = 0;

	for (size_t e = 0; e < self->platform->nr_events; e++) {
		const struct gpmu_table_event *event = &self->platform->events[e];
		const json_t *theirs = json_object_get(events, event->name);
		const char *counters = theirs ? text(theirs, "Counter") : "";

		if (!theirs) {
			unknown++;
			continue;
		}
		if (strstr(counters, "Fixed"))
			continue;
		EXPLAIN(EXPECT_EQ(number(theirs, "EventCode") | number(theirs, "UMask") << 8 |
					  number(theirs, "EdgeDetect") << 18 |
					  number(theirs, "Invert") << 23 |
					  number(theirs, "CounterMask") << 24,
				  event->config),
			"%s", event->name);
		EXPLAIN(EXPECT_EQ(!strcmp(counters, "0")       ? 0x1 :
				  !strcmp(counters, "0,1,2,3") ? 0xf :
								 GPMU_TABLE_ANY_COUNTER,
				  event->counters),
			"%s", event->name);
		EXPECT_EQ(0, number(theirs, "MSRIndex"));
		EXPLAIN(EXPECT_EQ(number(theirs, "Deprecated"),
				  !!(event->notes & GPMU_TABLE_DEPRECATED)),
			"%s", event->name);
		EXPECT_EQ(!!strstr(event->name, "_COST"), !!(event->notes & GPMU_TABLE_PEBS));
	}
	EXPECT_LE(unknown, variant->unknown);
	json_decref(events);
}

/* The encodings of Linux 6.12's glc_hw_cache_event_ids, armv8_pmuv3_perf_map and their like. */
TEST_F(table, generic_names_count_what_linux_does)
{
	static const struct {
		const char *name;
		uint32_t config[GPMU_TABLE_NR_ARCHES];
	} expected[] = {
		{ "cycles", { 0x3c, 0x11 } },
		{ "instructions", { 0xc0, 0x08 } },
		{ "cache-misses", { 0x412e, 0x03 } },
		{ "branches", { 0xc4, 0x21 } },
		{ "branch-misses", { 0xc5, 0x10 } },
		{ "bus-cycles", { 0x13c, 0x1d } },
		{ "ref-cycles", { 0x300, 0 } },
		{ "stalled-cycles-frontend", { 0, 0x23 } },
		{ "stalled-cycles-backend", { 0, 0x24 } },
		{ "L1-dcache-loads", { 0x81d0, 0x04 } },
		{ "L1-dcache-load-misses", { 0xe124, 0x03 } },
		{ "L1-dcache-stores", { 0x82d0, 0 } },
		{ "L1-icache-loads", { 0, 0x14 } },
		{ "L1-icache-load-misses", { 0xe424, 0x01 } },
		{ "dTLB-loads", { 0x81d0, 0x25 } },
		{ "dTLB-load-misses", { 0xe12, 0x05 } },
		{ "dTLB-stores", { 0x82d0, 0 } },
		{ "dTLB-store-misses", { 0xe13, 0 } },
		{ "iTLB-loads", { 0, 0x26 } },
		{ "iTLB-load-misses", { 0xe11, 0x02 } },
		{ "LLC-load-misses", { 0, 0 } },
	};

	for (size_t e = 0; e < ARRAY_SIZE(expected); e++) {
		const struct gpmu_table_event *event;
		size_t i = 0;

		while (i < gpmu_table_nr_generics &&
		       strcmp(gpmu_table_generics[i].name, expected[e].name) != 0)
			i++;
		ASSERT_LT(i, gpmu_table_nr_generics);
		event = self->platform->generics[i];
		EXPLAIN(EXPECT_EQ(expected[e].config[variant->arch], event ? event->config : 0),
			"%s", expected[e].name);
	}
}

TEST_HARNESS_MAIN
