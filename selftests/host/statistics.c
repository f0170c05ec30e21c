// SPDX-License-Identifier: GPL-2.0-or-later
/* How often chance gives a finding, by seeded simulation. host/saved-peers has the check by SciPy. */
#include <gpmu.h>
#include <math.h>
#include <stdlib.h>

#include "harness.h"

#define TRIALS 2000
#define MAX_RUNS 30

enum noise {
	NOISE_EVEN,
	NOISE_LONG_TAIL,
	NOISE_TIES,
	NR_NOISES,
};

static double draw(enum noise noise)
{
	const double x = drand48();

	return 100 + (noise == NOISE_EVEN ? x : noise == NOISE_TIES ? floor(3 * x) : 0.1 / (1 - x));
}

/* The percentage of trials in which any gate fails. Each gate is on a quantity of its own. */
static double failures(enum noise noise, size_t runs, size_t nr_gates, double factor,
		       double percent)
{
	const size_t trials = TRIALS / nr_gates;
	size_t failed = 0;

	srand48(1);
	for (size_t trial = 0; trial < trials; trial++) {
		bool any = false;

		for (size_t gate = 0; gate < nr_gates; gate++) {
			double before[MAX_RUNS], after[MAX_RUNS];
			struct gpmu_comparison comparison;

			for (size_t i = 0; i < runs; i++) {
				before[i] = draw(noise);
				after[i] = factor * draw(noise);
			}
			gpmu_compare(before, runs, after, runs, &comparison);
			any |= gpmu_gate_judge(&comparison, true, percent, nr_gates) !=
			       GPMU_GATE_PASSED;
		}
		failed += any;
	}
	return 100.0 * (double)failed / (double)trials;
}

TEST(identical_programs_seldom_fail_even_a_gate_at_zero)
{
	static const size_t runs[] = { 4, 10, MAX_RUNS };

	for (enum noise noise = 0; noise < NR_NOISES; noise++)
		for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
			const double rate = failures(noise, runs[i], 1, 1, 0);

			TH_LOG("noise %d, %zu runs: %.2f%%", noise, runs[i], rate);
			EXPECT_TRUE(rate <= 5);
		}
}

TEST(many_gates_share_the_five_percent)
{
	const double rate = failures(NOISE_EVEN, 6, 8, 1, 0);

	TH_LOG("%.2f%%", rate);
	EXPECT_TRUE(rate <= 5);
}

TEST(a_real_change_fails_only_a_gate_below_it)
{
	EXPECT_TRUE(failures(NOISE_EVEN, 6, 1, 1.03, 2) == 100);
	EXPECT_TRUE(failures(NOISE_EVEN, 6, 1, 1.03, 4) == 0);
	EXPECT_EQ(4, gpmu_gate_min_runs(1));
}

#define FUNCTIONS 30
#define SAMPLES 5000
#define PERIOD 1000

/* The first functions are the busiest, and the very first gets @extra samples too. */
static void draw_profile(struct gpmu_estimate *counts, uint64_t extra)
{
	const uint64_t all = SAMPLES + extra;
	uint64_t hits[FUNCTIONS] = { extra };

	for (size_t i = 0; i < SAMPLES; i++)
		hits[(size_t)(FUNCTIONS * drand48() * drand48())]++;
	for (size_t i = 0; i < FUNCTIONS; i++)
		counts[i] = gpmu_sampled_count(&(struct gpmu_sampled){
			hits[i] * PERIOD, hits[i], all * PERIOD, all, all * PERIOD });
}

/* The percentage of trials in which any function is said to have changed. */
static double findings(uint64_t extra)
{
	size_t found = 0;

	srand48(1);
	for (size_t trial = 0; trial < TRIALS; trial++) {
		struct gpmu_estimate before[FUNCTIONS], after[FUNCTIONS];
		bool any = false;

		draw_profile(before, 0);
		draw_profile(after, extra);
		for (size_t i = 0; i < FUNCTIONS; i++) {
			struct gpmu_comparison comparison;

			gpmu_compare_estimates(&before[i], &after[i], &comparison);
			gpmu_comparison_discount(&comparison, FUNCTIONS);
			any |= comparison.finding != GPMU_FINDING_SAME;
		}
		found += any;
	}
	return 100.0 * (double)found / TRIALS;
}

TEST(identical_profiles_seldom_have_a_function_that_changed)
{
	const double same = findings(0), changed = findings(SAMPLES / 20);

	TH_LOG("identical: %.2f%%; with a change: %.2f%%", same, changed);
	EXPECT_TRUE(same <= 5);
	EXPECT_TRUE(changed >= 95);
}

TEST_HARNESS_MAIN
