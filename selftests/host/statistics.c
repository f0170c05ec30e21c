// SPDX-License-Identifier: GPL-2.0-or-later
/* How often gates fail, by seeded simulation. host/saved-peers checks the figures against SciPy. */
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

TEST_HARNESS_MAIN
