// SPDX-License-Identifier: GPL-2.0-or-later
/* The arithmetic of profiles and the choice of periods, by seeded simulation. */
#include <gpmu.h>
#include <math.h>
#include <stdlib.h>

#include "harness.h"
#include "pace.h"

#define TRIALS 1000
#define MS 1000000ULL

const char tool_name[] = "sampled";

/* Samples two rows, of which the first has a @share of the events. Periods differ up to ninefold. */
static void draw(double share, int samples, struct gpmu_sampled *rows, size_t step)
{
	struct gpmu_samples sums[4] = {};
	uint64_t total = 0;

	for (int i = 0; i < samples; i++) {
		const uint64_t events = 200 + lrand48() % 1600;

		gpmu_samples_add_one(&sums[drand48() < share ? 0 : step], events);
		total += events;
	}
	gpmu_samples_settle(sums, 2, step, total, rows);
}

static bool holds(struct gpmu_estimate estimate, double truth)
{
	return estimate.low <= truth && truth <= estimate.high;
}

TEST(a_share_is_held_95_times_in_100_and_not_always)
{
	static const double shares[] = { 0.002, 0.05, 0.5, 0.97 };

	srand48(1);
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
		int held = 0;

		for (int trial = 0; trial < TRIALS; trial++) {
			struct gpmu_sampled rows[3];

			draw(shares[i], 1000, rows, 1);
			held += holds(gpmu_sampled_share(rows), 100 * shares[i]);
		}
		EXPECT_GE(held, 935) TH_LOG("share %g", shares[i]);
		EXPECT_LE(held, 995) TH_LOG("share %g", shares[i]);
	}
}

FIXTURE(metric)
{
	struct gpmu_machine *machine;
	struct gpmu_events *events;
	struct gpmu_metrics *metrics;
};

FIXTURE_SETUP(metric)
{
	self->machine = gpmu_machine_describe("emeraldrapids", GPMU_TIER_STANDARD);
	self->events = gpmu_events_new(self->machine);
	self->metrics = gpmu_metrics_new(self->events);
	ASSERT_EQ(0, gpmu_metrics_add(self->metrics, "ipc,rate=instructions / duration_time", 0));
	ASSERT_EQ(2, gpmu_events_count(self->events));
	ASSERT_EQ(1, gpmu_events_find_cycles(self->events));
}

FIXTURE_TEARDOWN(metric)
{
	gpmu_metrics_free(self->metrics);
	gpmu_events_free(self->events);
	gpmu_machine_close(self->machine);
}

TEST_F(metric, a_ratio_is_held_95_times_in_100)
{
	int held = 0, same = 0;

	srand48(2);
	for (int trial = 0; trial < TRIALS; trial++) {
		struct gpmu_sampled rows[6];
		struct gpmu_estimate ipc, before = { 0 };

		for (int side = 0; side < 2; side++) {
			before = side ? ipc : before;
			draw(0.3, 500, &rows[0], 2);
			draw(0.1, 500, &rows[1], 2);
			ipc = gpmu_sampled_metric(self->metrics, 0, rows, 1, 1);
		}
		held += holds(ipc, 3.0 * rows[0].total / rows[1].total);
		same += holds(gpmu_estimate_difference(&before, &ipc), 0);
		ASSERT_LT(fabs(ipc.high - gpmu_sampled_ratio(&rows[0], &rows[1]).high), 1e-9);
	}
	EXPECT_GE(held, 935);
	EXPECT_LE(held, 990);
	EXPECT_GE(same, 935);
	EXPECT_LE(same, 990);
}

TEST_F(metric, few_samples_may_be_divided_and_may_not_divide)
{
	const struct gpmu_sampled many = { 250000, 250, 1000000, 1000, 1000000 };
	const struct gpmu_sampled few = { 19000, 19, 1000000, 1000, 1000000 };
	const struct gpmu_sampled good[] = { few, many }, bad[] = { many, few };

	EXPECT_TRUE(holds(gpmu_sampled_metric(self->metrics, 0, good, 1, 1), 0.076));
	EXPECT_TRUE(isnan(gpmu_sampled_metric(self->metrics, 0, bad, 1, 1).value));
	EXPECT_TRUE(isnan(gpmu_sampled_ratio(&many, &few).value));
	/* A quarter of the cycles is a quarter of the time. */
	EXPECT_EQ(38000, (int)gpmu_sampled_metric(self->metrics, 1, good, 2, 2).value);
}

TEST(rows_sum_to_the_total_and_allow_for_what_was_not_sampled)
{
	const struct gpmu_samples sums[] = { { 700, 700 }, { 200, 200 }, { 100, 0 } };
	struct gpmu_sampled rows[4];

	for (uint64_t total = 333; total < 3000; total += 667) {
		gpmu_samples_settle(sums, 3, 1, total, rows);
		EXPECT_EQ(total, rows[0].count + rows[1].count + rows[2].count + rows[3].count);
		EXPECT_LE(rows[3].count, total);
	}
	gpmu_samples_settle(sums, 3, 1, 2000, rows);
	EXPECT_EQ(700, rows[0].samples);
	EXPECT_TRUE(holds(gpmu_sampled_count(&rows[1]), 200 + 100 + 1000));
	EXPECT_EQ(100, (int)gpmu_sampled_count(&rows[2]).high);
}

struct load {
	int nr_cpus;
	uint64_t rate; /* on each CPU, while it is busy */
	int busy_ms; /* of each 100 */
	uint64_t least, most; /* samples in a second, once settled */
};

/* Runs for a second. The CPUs count their idle time too, as those of a target do. */
static uint64_t run_paced(struct pace *pace, const struct load *load, struct gpmu_value *total)
{
	uint64_t samples = 0, owed = 0;

	for (int ms = 1; ms <= 1000; ms++) {
		const uint64_t events = ms % 100 < load->busy_ms ? load->rate / 1000 : 0;
		const uint64_t now_ns = total->enabled_ns += MS;
		struct gpmu_alert alert = { .crossings = pace->period, .time_ns = now_ns };

		total->raw += load->nr_cpus * events;
		total->running_ns += load->nr_cpus * MS;
		for (owed += events; owed >= pace->period; owed -= pace->period)
			for (alert.cpu = 0; alert.cpu < load->nr_cpus; alert.cpu++, samples++)
				pace_take(pace, &alert);
		if (ms % 250)
			pace_react(pace, now_ns);
		else
			pace_review(pace, total, now_ns);
	}
	return samples;
}

/* Three events share 1,000 samples a second on a CPU, and 4,000 in all. */
TEST_F(metric, the_sample_rate_is_bounded)
{
	static const struct load loads[] = {
		{ 1, 100000, 100, 250, 420 },
		{ 1, 3000000000, 100, 250, 420 },
		{ 64, 3000000000, 100, 1000, 1700 },
		{ 1, 3000000000, 50, 100, 210 },
	};

	ASSERT_EQ(2, gpmu_events_add(self->events, "branches", 0));
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		struct gpmu_value total = {};
		struct gpmu_alert late = {};
		struct pace pace;
		uint64_t samples;

		pace_init(&pace, self->events, 2, GPMU_BACKEND_GPMU, 0);
		run_paced(&pace, &loads[i], &total);
		samples = run_paced(&pace, &loads[i], &total);
		EXPECT_GE(samples, loads[i].least);
		EXPECT_LE(samples, loads[i].most);
		late.crossings = 3 * pace.longest;
		EXPECT_FALSE(pace_take(&pace, &late));
		pace_free(&pace);
	}
}

TEST_HARNESS_MAIN
