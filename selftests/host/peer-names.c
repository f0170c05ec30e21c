// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The names that perf and libpfm have for events and metrics, against their own definitions.
 *
 * host-packages: libpfm4 python3
 * setup: /usr/bin/python3 -B data/libpfm-names.py >libpfm-names
 * setup: ln -sfn "$("$TOP/selftests/vm/get-source")/tools/perf/pmu-events/arch" pmu-events
 */
#include <glob.h>
#include <jansson.h>
#include <math.h>
#include <sys/stat.h>

#include "machine/machine.h"

#include "explain.h"

#define NEOVERSE "pmu-events/arm64/arm/neoverse-n2-v2"
#define ENCODING 0xff84ffffU

static struct gpmu_events *list_for(const char *platform)
{
	const bool arm = !strstr(platform, "rapids");

	return gpmu_events_new(gpmu_machine_describe(platform, strcmp(platform, "pmuv3") ?
								       GPMU_TIER_ENHANCED - arm :
								       GPMU_TIER_ARCHITECTURAL));
}

/* The event, which may be refused; NULL if --skip-refused would stop at it. */
static const struct gpmu_event *take(struct gpmu_events *events, const char *text)
{
	gpmu_events_truncate(events, 0);
	gpmu_events_add(events, text, GPMU_EVENTS_SKIP_REFUSED);
	return gpmu_events_get(events, 0);
}

/* Where libpfm 4.13 gives a fixed counter's code, or leaves out a counter mask that Intel has. */
static bool libpfm_differs(const char *name, uint64_t code)
{
	return (!(code & 0xff) && code != GPMU_X86_REF_CYCLES) || code == 0x1c0 ||
	       (!strncmp(name, "ARITH:I", 7) && code == 0x8b0);
}

TEST(libpfm)
{
	struct gpmu_events *events = list_for("emeraldrapids");
	FILE *file = fopen("libpfm-names", "r");
	char name[256], full[512], raw[32] = "r";
	size_t nr_equal = 0;

	ASSERT_NE(NULL, file);
	while (fscanf(file, "%255s %511s %30s", name, full, raw + 1) == 3) {
		const uint64_t code = strtoull(raw + 1, NULL, 16) & ENCODING;
		const char *const spellings[] = { name, full, raw };

		for (size_t i = 0; i < ARRAY_SIZE(spellings) && strcmp(name, "L1D") != 0; i++) {
			const struct gpmu_event *event = take(events, spellings[i]);

			EXPLAIN(EXPECT_NE(NULL, event), "%s", gpmu_error_message());
			if (!event || event->refusal || libpfm_differs(name, code))
				continue;
			EXPLAIN(EXPECT_EQ(code, event->config), "%s", spellings[i]);
			nr_equal++;
		}
	}
	fclose(file);
	EXPECT_GT(nr_equal, 3 * 220U);
}

static size_t check_known(struct __test_metadata *_metadata, const char *platform,
			  const char *pattern)
{
	struct gpmu_events *events = list_for(platform);
	size_t count = 0, index;
	glob_t files = {};
	json_t *entry;

	glob(pattern, 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		json_t *list = json_load_file(files.gl_pathv[i], 0, NULL);

		json_array_foreach(list, index, entry) {
			const char *name =
				json_string_value(json_object_get(entry, "EventName") ?:
							  json_object_get(entry, "ArchStdEvent"));

			if (!name || json_object_get(entry, "MetricExpr"))
				continue;
			EXPLAIN(EXPECT_NE(NULL, take(events, name)), "%s", gpmu_error_message());
			count++;
		}
		json_decref(list);
	}
	globfree(&files);
	return count;
}

TEST(each_of_perfs_events_counts_or_can_be_skipped)
{
	EXPECT_GT(check_known(_metadata, "emeraldrapids", "pmu-events/x86/emeraldrapids/*"), 1000U);
	EXPECT_GT(check_known(_metadata, "graniterapids", "pmu-events/x86/graniterapids/*"), 700U);
	EXPECT_GT(check_known(_metadata, "axion", NEOVERSE "/*"), 150U);
}

TEST(each_synonym_and_counterpart_leads_somewhere)
{
	struct gpmu_events *x86 = list_for("graniterapids"), *arm = list_for("axion");
	struct gpmu_machine *machine = gpmu_events_machine(x86);

	for (size_t i = 0; i < gpmu_table_nr_synonyms; i++) {
		const struct gpmu_table_synonym *row = &gpmu_table_synonyms[i];
		const struct gpmu_name *name = gpmu_catalog_lookup(machine, row->event);

		EXPLAIN(EXPECT_TRUE(name && name == gpmu_spelling_lookup(machine, row->name)), "%s",
			row->name);
	}
	for (size_t i = 0; i < gpmu_table_nr_counterparts; i++) {
		const struct gpmu_table_counterpart *row = &gpmu_table_counterparts[i];
		const struct gpmu_name *name =
			gpmu_counterpart(gpmu_events_machine(arm), row->pattern);

		/* No earlier pattern may hide a row. */
		if (row->event[GPMU_TABLE_ARM64] && !strchr(row->pattern, '*'))
			EXPECT_STREQ(row->event[GPMU_TABLE_ARM64], name ? name->entry.name : "");
	}
}

TEST(a_directory_loads_as_one_file)
{
	struct gpmu_events *events = list_for("emeraldrapids");
	struct gpmu_machine *machine = gpmu_events_machine(events);

	EXPECT_EQ(-EINVAL, gpmu_machine_load_events(machine, NEOVERSE));
	EXPECT_NE(NULL, strstr(gpmu_error_message(), "describes an Arm processor"));
	ASSERT_EQ(0, mkdir("mixed", 0700));
	ASSERT_EQ(0, symlink("../pmu-events/x86/emeraldrapids/uncore-cache.json", "mixed/a.json"));
	ASSERT_EQ(0, symlink("../pmu-events/arm64/common-and-microarch.json", "mixed/b.json"));
	EXPECT_EQ(-EINVAL, gpmu_machine_load_events(machine, "mixed"));
	EXPECT_NE(NULL, strstr(gpmu_error_message(), "mixed is for another processor"));
	EXPECT_EQ(NULL, gpmu_catalog_find(machine, "UNC_CHA_CLOCKTICKS"));

	EXPECT_GT(gpmu_machine_load_events(machine, "pmu-events/x86/emeraldrapids/"), 1000);
	EXPECT_NE(NULL, gpmu_catalog_find(machine, "UNC_CHA_CLOCKTICKS"));
	EXPECT_TRUE(gpmu_catalog_find(machine, "L2_RQSTS.MISS")->flags & GPMU_CATALOG_LOADED);
	EXPECT_NE(NULL,
		  strstr(take(events, "spr_unc_cha0::UNC_CHA_CLOCKTICKS")->refusal, "libpfm"));
}

TEST(arms_references_get_their_codes)
{
	static const char *const paths[] = { NEOVERSE, NEOVERSE "/ll_cache.json" };
	struct gpmu_events *events = list_for("pmuv3");
	FILE *file = fopen("alone.json", "w");

	for (size_t i = 0; i < 2 * ARRAY_SIZE(paths); i++) {
		struct gpmu_machine *machine =
			gpmu_events_machine(list_for(i % 2 ? "axion" : "pmuv3"));

		EXPLAIN(ASSERT_GT(gpmu_machine_load_events(machine, paths[i / 2]), 0), "%s",
			gpmu_error_message());
		EXPECT_EQ(0x36U, gpmu_catalog_find(machine, "ll_cache_rd")->config);
		EXPECT_EQ(NULL, gpmu_catalog_find(machine, "backend_bound"));
	}
	/* Without the architecture's files it has no code, and must not count code 0. */
	fputs("[{\"ArchStdEvent\": \"LL_CACHE_RD\"}]", file);
	fclose(file);
	EXPECT_EQ(1, gpmu_machine_load_events(gpmu_events_machine(events), "alone.json"));
	EXPECT_NE(NULL, strstr(take(events, "ll_cache_rd")->refusal, "common-and-microarch.json"));
}

static json_t *find_metric(const json_t *list, const char *name, size_t length)
{
	json_t *entry;
	size_t index;

	json_array_foreach(list, index, entry) {
		const char *own = json_string_value(json_object_get(entry, "MetricName"));

		if (strlen(own) == length && !strncmp(own, name, length))
			return entry;
	}
	return NULL;
}

/* Writes one of perf's formulas with events in place of the metrics in it. */
static void expand(FILE *out, const json_t *list, const json_t *metric)
{
	const char *text = json_string_value(json_object_get(metric, "MetricExpr"));

	/* No tier counts a core's distributed cycles, which are a sixth of its slots. */
	if (strstr(text, "CPU_CLK_UNHALTED.DISTRIBUTED"))
		text = "TOPDOWN.SLOTS / 6";
	fputc('(', out);
	while (*text) {
		const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_") ?: 1;
		const json_t *inner = find_metric(list, text, length);

		if (inner)
			expand(out, list, inner);
		else
			fwrite(text, 1, length, out);
		text += length;
	}
	fputc(')', out);
}

/* A unit mask counts the sum of its bits, as those of the floating-point events do. */
static double made_up_count(uint64_t config)
{
	double count = 1e6 * (double)((config & 0xff) + (config >> 24)) * !(config & 0xff00);

	for (int bit = 0; bit < 8; bit++)
		count +=
			(config >> (8 + bit) & 1) * 1e3 * (bit + 3) * (double)((config & 0xff) + 7);
	return count;
}

static double value_of(const char *platform, const char *text)
{
	struct gpmu_events *events = list_for(platform);
	struct gpmu_metrics *metrics = gpmu_metrics_new(events);
	double counts[GPMU_MAX_EVENTS];

	if (gpmu_metrics_add(metrics, text, 0) < 0)
		return NAN;
	for (size_t i = 0; i < gpmu_events_count(events); i++)
		counts[i] = made_up_count(gpmu_events_get(events, i)->config);
	return gpmu_metrics_compute(metrics, 0, counts, 2, 6);
}

TEST(perfs_metrics_have_perfs_values)
{
	json_t *list = json_load_file("pmu-events/x86/emeraldrapids/emr-metrics.json", 0, NULL);
	size_t nr_compared = 0;

	for (size_t i = 0; i < gpmu_table_nr_perf_metrics; i++) {
		const char *name = gpmu_table_perf_metrics[i].name;
		const json_t *theirs = find_metric(list, name, strlen(name));
		const char *scale = json_string_value(json_object_get(theirs, "ScaleUnit"));
		const double ours = value_of("graniterapids", name);
		char text[2048] = "";
		FILE *out;

		EXPLAIN(EXPECT_TRUE(ours > 0 || value_of("axion", name) > 0 ||
				    strstr(name, "llc_") || strstr(name, "prefetch_miss") ||
				    !strncmp(name, "cpu_", 4)),
			"%s: %s", name, gpmu_error_message());
		/* These two need the host's time-stamp counter. */
		if (!theirs || !strncmp(name, "cpu_", 4))
			continue;
		out = fmemopen(text, sizeof(text), "w");
		fprintf(out, "theirs=%d * ", scale ? atoi(scale) : 1);
		expand(out, list, theirs);
		fclose(out);
		EXPLAIN(EXPECT_TRUE(fabs(ours / value_of("graniterapids", text) - 1) < 1e-9),
			"%s is %g, and %s", name, ours, text);
		nr_compared++;
	}
	EXPECT_EQ(28U, nr_compared);
}

TEST(a_metric_keeps_perfs_name_and_a_group_becomes_ours)
{
	struct gpmu_metrics *metrics = gpmu_metrics_new(list_for("axion"));

	ASSERT_EQ(0, gpmu_metrics_add(metrics, "INSN_PER_CYCLE,DTLB_Effectiveness,TmaL1", 0));
	EXPECT_STREQ("insn_per_cycle", gpmu_metrics_get(metrics, 0)->name);
	EXPECT_GT(gpmu_metrics_find(metrics, "dtlb_mpki"), 0);
	EXPECT_GT(gpmu_metrics_find(metrics, "retiring"), 0);
}

TEST_HARNESS_MAIN
