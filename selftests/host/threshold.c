// SPDX-License-Identifier: GPL-2.0-or-later
/* Thresholds as people write them, and when a metric's alert is raised and cleared. */
#include <math.h>

#include "harness.h"

#include "message.h"
#include "number.h"
#include "threshold.h"

/* The threshold that one option gives a subject, or zeroes if it is refused. */
static struct threshold parse(int kind, int option, const char *text)
{
	struct subjects subjects = { 0 };
	struct threshold threshold = { 0 };

	subjects_take(&subjects, kind, "x");
	subjects_take(&subjects, option, text);
	if (subjects_resolve(&subjects, true))
		threshold = subjects.items[0].threshold;
	subjects_free(&subjects);
	return threshold;
}

static struct threshold on_metric(int option, double level, double clear_level, uint64_t seconds)
{
	return (struct threshold){ .option = option,
				   .level = level,
				   .clear_level = clear_level,
				   .for_ns = seconds * NSEC_PER_SEC };
}

TEST(rates_in_ordinary_spellings)
{
	static const char *const spellings[] = {
		"1500000/s", "1.5M/1s", "1.5m/S", " 1500K / 1000 ms\r", "1.5e6/1", "1_500_000/sec",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		const struct threshold threshold = parse('e', OPTION_ABOVE, spellings[i]);

		EXPECT_EQ(GPMU_TRIGGER_ABOVE, threshold.trigger);
		EXPECT_EQ(1500000, threshold.count);
		EXPECT_EQ(NSEC_PER_SEC, threshold.window_ns);
	}
}

TEST(the_limits_themselves_are_allowed)
{
	const struct threshold largest = parse('e', OPTION_ABOVE, "4611686018427387904/24h");
	const struct threshold shortest = parse('e', OPTION_ABOVE, "1/10ms");

	EXPECT_EQ(GPMU_MAX_THRESHOLD, largest.count);
	EXPECT_EQ(GPMU_MAX_WINDOW_NS, largest.window_ns);
	EXPECT_EQ(GPMU_MIN_WINDOW_NS, shortest.window_ns);
}

/* A digit is a sample of one second, and ? one with no value. Gives A, C or . for each. */
static const char *evaluate(struct threshold threshold, const char *samples)
{
	static char changes[32];
	struct threshold_state state = { 0 };

	memset(changes, 0, sizeof(changes));
	for (size_t i = 0; samples[i]; i++) {
		const double value = samples[i] == '?' ? NAN : (double)(samples[i] - '0');
		const bool changed = threshold_evaluate(&threshold, &state, value, NSEC_PER_SEC);

		changes[i] = ".AC"[changed ? 2 - state.raised : 0];
	}
	return changes;
}

TEST(the_level_itself_is_not_beyond)
{
	EXPECT_STREQ(".A.CA", evaluate(on_metric(OPTION_ABOVE, 5, 5, 0), "56756"));
	EXPECT_STREQ(".A.CA", evaluate(on_metric(OPTION_BELOW, 5, 5, 0), "54354"));
}

TEST(an_interruption_starts_the_duration_again)
{
	const struct threshold threshold = on_metric(OPTION_BELOW, 5, 5, 3);

	EXPECT_STREQ(".....A.C..A", evaluate(threshold, "11911119111"));
	EXPECT_STREQ(".....A", evaluate(threshold, "11?111"));
}

TEST(no_value_changes_nothing)
{
	EXPECT_STREQ(".A..C.", evaluate(on_metric(OPTION_BELOW, 5, 5, 0), "?1??9?"));
	EXPECT_STREQ(".A..C.", evaluate(on_metric(OPTION_ABOVE, 5, 2, 0), "?9??1?"));
}

TEST(a_lower_level_clears)
{
	EXPECT_STREQ("A...C.A", evaluate(on_metric(OPTION_ABOVE, 5, 2, 0), "6462146"));
}

TEST_HARNESS_MAIN
