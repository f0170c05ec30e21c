// SPDX-License-Identifier: GPL-2.0-or-later
/* The built-in metrics on every platform and tier: values, refusals, groups and verdicts. */
#include <math.h>

#include "explain.h"
#include <gpmu.h>
#include "machine/tables.h"

struct bench {
	struct gpmu_machine *machine;
	struct gpmu_events *events;
	struct gpmu_metrics *metrics;
};

static struct bench describe(const char *platform, enum gpmu_tier tier)
{
	struct bench b = { .machine = gpmu_machine_describe(platform, tier) };

	b.events = gpmu_events_new(b.machine);
	b.metrics = gpmu_metrics_new(b.events);
	return b;
}

static void finish(struct bench *b)
{
	gpmu_metrics_free(b->metrics);
	gpmu_events_free(b->events);
	gpmu_machine_close(b->machine);
}

/* The figure beside a key in metric-values.tsv, or NAN. */
static double look_up(const char *arch, const char *key)
{
	FILE *file = fopen("data/metric-values.tsv", "r");
	char line[256], row_arch[16], row_key[64];
	double value = NAN, figure;

	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, "%15s %*s %63s %lf", row_arch, row_key, &figure) == 3 &&
		    !strcmp(row_arch, arch) && !strcmp(row_key, key))
			value = figure;
	if (file)
		fclose(file);
	return value;
}

static void made_up_counts(const struct bench *b, double *counts)
{
	for (size_t i = 0; i < gpmu_events_count(b->events); i++) {
		char key[16];

		snprintf(key, sizeof(key), "0x%04lx", gpmu_events_get(b->events, i)->config);
		counts[i] = look_up(gpmu_machine_get_info(b->machine)->arch, key);
	}
}

static size_t leader_of(const struct bench *b, size_t event)
{
	while (gpmu_events_get(b->events, event)->flags & GPMU_EVENT_MEMBER)
		event--;
	return event;
}

/* Tries every assignment of a group's events from @index on. Fixed counters are bits 32 and up. */
static bool can_assign(const struct bench *b, size_t leader, size_t index, uint64_t free)
{
	const struct gpmu_event *event = gpmu_events_get(b->events, index);
	const bool x86 = !strcmp(gpmu_machine_get_info(b->machine)->arch, "x86");
	uint64_t choice;

	if (!event || leader_of(b, index) != leader)
		return true;
	choice = event->counters;
	if (event->config == (x86 ? 0x3c : 0x11))
		choice |= 1ULL << 33;
	if (x86 && event->config == 0xc0)
		choice |= 1ULL << 32;
	if (x86 && event->config == 0x300)
		choice = 1ULL << 34;
	for (int bit = 0; bit < 35; bit++)
		if ((choice & free) >> bit & 1 &&
		    can_assign(b, leader, index + 1, free & ~(1ULL << bit)))
			return true;
	return false;
}

/* No choice of the events that Google allows fits these in eight counters. */
static bool too_big(const struct gpmu_machine_info *info, const char *name)
{
	if (!strcmp(name, "fp_vector_share"))
		return !strcmp(info->platform, "emeraldrapids");
	return !strcmp(info->arch, "x86") &&
	       (!strcmp(name, "gflops") || !strcmp(name, "fp_ops_per_cycle"));
}

static bool called_an_estimate(const struct bench *b, const char *name)
{
	const char *note;
	char word[80];

	snprintf(word, sizeof(word), "%s is an estimate", name);
	for (size_t i = 0; (note = gpmu_metrics_note(b->metrics, i)); i++)
		if (!strncmp(note, word, strlen(word)))
			return true;
	return false;
}

static void check_schedule(struct __test_metadata *_metadata, const struct bench *b)
{
	const struct gpmu_machine_info *info = gpmu_machine_get_info(b->machine);
	const uint64_t counters = strcmp(info->arch, "x86") ? 0x20000003f : 0x7000000ff;
	const struct gpmu_metric *metric;

	for (size_t i = 0; i < gpmu_events_count(b->events); i++) {
		EXPECT_LE(gpmu_events_get(b->events, i)->tier, info->tier);
		if (leader_of(b, i) == i)
			EXPECT_TRUE(can_assign(b, i, i, counters));
	}
	for (size_t m = 0; (metric = gpmu_metrics_get(b->metrics, m)); m++) {
		bool split = false;

		for (size_t i = 1; i < metric->nr_events; i++)
			split |= leader_of(b, metric->events[0]) != leader_of(b, metric->events[i]);
		EXPLAIN(EXPECT_EQ(too_big(info, metric->name), split), "%s", metric->name);
		/* The module also splits a group that would leave perf too little. */
		if (split || metric->nr_events + GPMU_LEFT_FOR_PERF <=
				     (size_t)__builtin_popcount(info->general))
			EXPLAIN(EXPECT_EQ(split, called_an_estimate(b, metric->name)), "%s",
				metric->name);
	}
}

/* Those that need the host's time-stamp counter are checked in a guest. */
static void check_values(struct __test_metadata *_metadata, const struct bench *b)
{
	const struct gpmu_metric *metric;
	double counts[GPMU_MAX_EVENTS];

	made_up_counts(b, counts);
	for (size_t m = 0; (metric = gpmu_metrics_get(b->metrics, m)); m++) {
		const double value = gpmu_metrics_compute(b->metrics, m, counts, 2, 6);
		const double expected =
			look_up(gpmu_machine_get_info(b->machine)->arch, metric->name);

		if (!strstr(metric->formula, "tsc"))
			EXPLAIN(EXPECT_TRUE(expected > 0 && fabs(value / expected - 1) < 1e-9),
				"%s is %.12g, not %.12g", metric->name, value, expected);
	}
}

FIXTURE(tier)
{
	struct bench b;
};

FIXTURE_VARIANT(tier)
{
	const char *platform;
	enum gpmu_tier tier;
	size_t nr_metrics;
};

#define ON(name, level, count)                    \
	FIXTURE_VARIANT_ADD(tier, name##_##level) \
	{                                         \
#name, GPMU_TIER_##level, count   \
	}
ON(emeraldrapids, ARCHITECTURAL, 12);
ON(emeraldrapids, STANDARD, 61);
ON(emeraldrapids, ENHANCED, 71);
ON(graniterapids, ARCHITECTURAL, 12);
ON(graniterapids, STANDARD, 61);
ON(graniterapids, ENHANCED, 71);
ON(intel, ARCHITECTURAL, 10);
ON(axion, ARCHITECTURAL, 11);
ON(axion, STANDARD, 56);
ON(grace, ARCHITECTURAL, 11);
ON(grace, STANDARD, 56);
ON(pmuv3, ARCHITECTURAL, 9);

FIXTURE_SETUP(tier)
{
	self->b = describe(variant->platform, variant->tier);
	ASSERT_NE(NULL, self->b.metrics);
}

FIXTURE_TEARDOWN(tier)
{
	finish(&self->b);
}

TEST_F(tier, each_metric_is_right_or_refused_by_name)
{
	size_t allowed = 0;

	for (size_t i = 0; i < gpmu_table_nr_metrics; i++) {
		struct bench b = describe(variant->platform, variant->tier);
		const char *name = gpmu_table_metrics[i].name;

		if (gpmu_metrics_add(b.metrics, name, 0) < 0) {
			EXPECT_TRUE(gpmu_error_kind() == GPMU_ERROR_TIER ||
				    gpmu_error_kind() == GPMU_ERROR_UNSUPPORTED);
			EXPLAIN(EXPECT_EQ(0, strncmp(gpmu_error_message(), name, strlen(name))),
				"%s", gpmu_error_message());
			EXPECT_EQ(0, gpmu_events_count(b.events));
		} else {
			allowed++;
			check_schedule(_metadata, &b);
			check_values(_metadata, &b);
		}
		finish(&b);
	}
	EXPECT_EQ(variant->nr_metrics, allowed);
}

static void add_all(struct __test_metadata *_metadata, struct bench *b)
{
	struct gpmu_metrics *catalog = gpmu_metrics_catalog(b->machine);
	const struct gpmu_metric *metric;
	char text[4096] = "ipc";

	for (size_t m = 0; (metric = gpmu_metrics_get(catalog, m)); m++)
		if (!metric->refusal)
			strcat(strcat(text, ","), metric->name);
	gpmu_metrics_free(catalog);
	ASSERT_EQ(0, gpmu_metrics_add(b->metrics, text, 0));
}

TEST_F(tier, all_at_once)
{
	add_all(_metadata, &self->b);
	EXPECT_EQ(variant->nr_metrics, gpmu_metrics_count(self->b.metrics));
	check_schedule(_metadata, &self->b);
	check_values(_metadata, &self->b);
}

TEST_F(tier, never_negative_or_infinite)
{
	static const double figures[] = { 0, 1, 1000, 1e9, 1.8e19 };
	double counts[GPMU_MAX_EVENTS];

	add_all(_metadata, &self->b);
	srand(1);
	for (int round = 0; round < 500; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
			counts[i] = round ? figures[rand() % ARRAY_SIZE(figures)] : 0;
		for (size_t m = 0; m < gpmu_metrics_count(self->b.metrics); m++) {
			const struct gpmu_metric *metric = gpmu_metrics_get(self->b.metrics, m);
			const double value =
				gpmu_metrics_compute(self->b.metrics, m, counts, round, round);

			EXPLAIN(ASSERT_TRUE(isnan(value) || (isfinite(value) && !signbit(value))),
				"%s is %g", metric->name, value);
			/* With nothing counted, only a plain count has a value. */
			if (!round && !strstr(metric->groups, "loads"))
				EXPECT_TRUE(isnan(value));
		}
	}
}

TEST_F(tier, top_down_counts_and_concludes)
{
	double counts[GPMU_MAX_EVENTS], values[GPMU_MAX_METRICS];
	const bool standard = variant->tier >= GPMU_TIER_STANDARD;
	struct bench *b = &self->b;
	char *sentence, *next;

	ASSERT_EQ(0, gpmu_metrics_add_topdown(b->metrics, 0, 0));
	EXPECT_EQ(standard, gpmu_metrics_find(b->metrics, "retiring") >= 0);
	EXPECT_EQ(standard, !gpmu_metrics_note(b->metrics, 0));
	check_schedule(_metadata, b);
	made_up_counts(b, counts);
	for (size_t m = 0; m < gpmu_metrics_count(b->metrics); m++)
		values[m] = gpmu_metrics_compute(b->metrics, m, counts, 2, 6);
	ASSERT_EQ(0, gpmu_metrics_verdict(b->metrics, values, "-a", &sentence, &next));
	EXPECT_EQ(NULL, strstr(sentence, "No verdict"));
	EXPECT_EQ(standard, !!strstr(sentence, "backend_bound"));
	free(sentence);
	free(next);
}

TEST(groups_leave_out_with_a_note)
{
	struct bench b = describe("emeraldrapids", GPMU_TIER_STANDARD);

	ASSERT_EQ(0, gpmu_metrics_add(b.metrics, " Cache , TMA_retiring", 0));
	EXPECT_STREQ(
		"left out of Cache, for want of the ENHANCED PMU type: l3_cache_mpki, l3_load_hit_ratio",
		gpmu_metrics_note(b.metrics, 0));
	EXPECT_EQ(NULL, gpmu_metrics_note(b.metrics, 1));
	EXPECT_EQ(-ENOENT, gpmu_metrics_find(b.metrics, "l3_cache_mpki"));
	EXPECT_EQ(6, gpmu_metrics_find(b.metrics, "retiring"));
	finish(&b);
}

TEST(refusals_change_nothing)
{
	struct bench b = describe("graniterapids", GPMU_TIER_STANDARD);
	double counts[1] = { 0 };

	EXPECT_EQ(-EOPNOTSUPP, gpmu_metrics_add(b.metrics, "cache,numa_locality", 0));
	EXPECT_STREQ(
		"numa_locality needs the ENHANCED PMU type, and this instance has STANDARD; give the instance the ENHANCED PMU type; see gpmu-ctl(1)",
		gpmu_error_message());
	EXPECT_EQ(-EOPNOTSUPP, gpmu_metrics_add(b.metrics, "numa", 0));
	EXPECT_EQ(GPMU_ERROR_TIER, gpmu_error_kind());
	EXPECT_EQ(-EOPNOTSUPP, gpmu_metrics_add(b.metrics, "sve", 0));
	EXPECT_EQ(GPMU_ERROR_UNSUPPORTED, gpmu_error_kind());
	EXPECT_EQ(-ENOENT, gpmu_metrics_add(b.metrics, "ipc,l2_cach_mpki", 0));
	EXPECT_NE(NULL, strstr(gpmu_error_message(), "did you mean l2_cache_mpki"));
	EXPECT_EQ(-EINVAL, gpmu_metrics_add_topdown(b.metrics, 3, 0));
	EXPECT_EQ(0, gpmu_metrics_count(b.metrics));
	EXPECT_EQ(NULL, gpmu_metrics_note(b.metrics, 0));

	ASSERT_EQ(0, gpmu_metrics_add(b.metrics, "numa_locality", GPMU_EVENTS_SKIP_REFUSED));
	EXPECT_NE(NULL, gpmu_metrics_get(b.metrics, 0)->refusal);
	EXPECT_TRUE(isnan(gpmu_metrics_compute(b.metrics, 0, counts, 1, 1)));
	EXPECT_EQ(0, gpmu_events_count(b.events));
	finish(&b);
}

TEST(metrics_share_their_events)
{
	struct bench b = describe("emeraldrapids", GPMU_TIER_STANDARD);

	ASSERT_EQ(0, gpmu_metrics_add(b.metrics, "topdownl1,ipc,cpi,ipc", 0));
	EXPECT_EQ(6, gpmu_metrics_count(b.metrics));
	EXPECT_EQ(7, gpmu_events_count(b.events));
	EXPECT_EQ(0, leader_of(&b, 6));
	finish(&b);
}

/* A C4A has five general counters, of which the module uses three while events take turns. */
TEST(groups_that_take_turns_leave_perf_its_counters)
{
	const struct gpmu_machine_info info = { .platform = "axion",
						.arch = "arm64",
						.tier = GPMU_TIER_STANDARD,
						.backend = GPMU_BACKEND_GPMU,
						.general = 0x1f,
						.fixed = 1U << GPMU_FIXED_CYCLES };
	struct bench b = { .machine = gpmu_machine_restore(&info, 0) };
	const struct gpmu_metric *metric;

	b.events = gpmu_events_new(b.machine);
	b.metrics = gpmu_metrics_new(b.events);
	ASSERT_EQ(0, gpmu_metrics_add(b.metrics, "topdownl1,cache", 0));
	for (size_t m = 0; (metric = gpmu_metrics_get(b.metrics, m)); m++) {
		const size_t leader = leader_of(&b, metric->events[0]);
		const bool too_many = !strcmp(metric->name, "bad_speculation");

		EXPLAIN(EXPECT_EQ(!too_many, can_assign(&b, leader, leader, 0x200000007)), "%s",
			metric->name);
		EXPECT_EQ(too_many, called_an_estimate(&b, metric->name));
		EXPECT_TRUE(gpmu_events_get(b.events, leader)->flags & GPMU_EVENT_WEAK);
	}
	finish(&b);
}

/* Values are in the order of tables/metrics.tsv, or of what stands in at ARCHITECTURAL. */
TEST(verdicts)
{
	static const struct {
		const char *platform;
		enum gpmu_tier tier;
		unsigned int level;
		double values[12];
		const char *sentence, *next;
	} cases[] = {
		/* clang-format off */
		{ "emeraldrapids", 2, 2, { 10, 6, 4, 5, 4, 1, 65, 50, 15, 20, 2, 18 },
		  "memory: memory_bound takes 50% of the slots, out of 65%", "gpmu-read -M stalls,memory,tlb -p 1" },
		{ "emeraldrapids", 2, 2, { 10, 6, 4, 5, 4, 1, 65, 15, 50, 20, 2, 18 },
		  "core_bound takes 50%", "gpmu-read -M stalls,flops -p 1" },
		{ "emeraldrapids", 2, 2, { 10, 6, 4, 45, 44, 1, 25, 15, 10, 20, 2, 18 },
		  "is mispredicted branches", "gpmu-read -M branch -p 1" },
		{ "emeraldrapids", 2, 2, { 50, 600, 0, 5, 4, 1, 25, 15, 10, 20, 2, 18 },
		  "frontend_bound takes 50% of the slots.", "gpmu-read -M frontend -p 1" },
		{ "emeraldrapids", 2, 1, { 50, 5, 25, 20 }, "frontend_bound", "gpmu-read --topdown --td-level 2 -p 1" },
		{ "emeraldrapids", 2, 1, { 10, 5, 15, 70 }, "No stall stands out: 70%", "gpmu-read -M flops,mix -p 1" },
		{ "emeraldrapids", 2, 1, { 10, NAN, 65, 20 }, "No verdict", NULL },
		{ "emeraldrapids", 2, 1, { 10, 0, 265, 20 }, "No verdict", NULL },
		{ "emeraldrapids", 1, 0, { 1, 17, 20 }, "about 30% of the cycles", "gpmu-read -M branch -p 1" },
		{ "emeraldrapids", 1, 0, { 1, 17, 2 }, "cannot tell", "gpmu-ctl enable --tier standard" },
		{ "intel", 1, 0, { 1, 2 }, "cannot tell", NULL },
		{ "axion", 2, 2, { 10, 5, 65, 20 }, "backend_bound takes 65%", "gpmu-read -M stalls,cache,tlb -p 1" },
		{ "axion", 1, 0, { 1, 10, 60, 1, 1 }, "probably waiting for data", "gpmu-ctl enable --tier standard" },
		/* clang-format on */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bench b = describe(cases[i].platform, cases[i].tier);
		char *sentence, *next;

		ASSERT_EQ(0, gpmu_metrics_add_topdown(b.metrics, cases[i].level, 0));
		ASSERT_EQ(0, gpmu_metrics_verdict(b.metrics, cases[i].values, "-p 1", &sentence,
						  &next));
		EXPLAIN(EXPECT_NE(NULL, strstr(sentence, cases[i].sentence)), "%s", sentence);
		EXPECT_STREQ(cases[i].next ?: "", next ?: "");
		free(sentence);
		free(next);
		finish(&b);
	}
}

TEST_HARNESS_MAIN
