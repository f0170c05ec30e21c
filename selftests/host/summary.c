// SPDX-License-Identifier: GPL-2.0-or-later
/* Means over runs and perf's ratios, on snapshots of a machine that is not this one. */
#include <math.h>
#include <string.h>

#include <gpmu.h>

#include "harness.h"

#define SECOND 1000000000ULL
#define EXPECT_CLOSE(want, got) EXPECT_GT(1e-9, fabs((double)(got) / (want)-1))

/* The events are instructions, cycles and task-clock. */
enum {
	NR_EVENTS = 3
};

FIXTURE(runs)
{
	struct gpmu_events *events;
	struct gpmu_metrics *metrics;
	struct gpmu_summary *summary;
};

FIXTURE_SETUP(runs)
{
	struct gpmu_machine *machine = gpmu_machine_describe("emeraldrapids", GPMU_TIER_STANDARD);

	self->events = gpmu_events_new(machine);
	gpmu_machine_close(machine);
	self->metrics = gpmu_metrics_new(self->events);
	ASSERT_EQ(0, gpmu_metrics_add(self->metrics, "twice=2 * instructions", 0));
	ASSERT_EQ(1, gpmu_events_add(self->events, "CPU-CYCLES,task-clock", 0));
	self->summary = gpmu_summary_new(self->events, NR_EVENTS, self->metrics);
}

FIXTURE_TEARDOWN(runs)
{
	gpmu_summary_free(self->summary);
	gpmu_metrics_free(self->metrics);
	gpmu_events_free(self->events);
}

static int64_t given_key(const struct gpmu_row *row, void *key)
{
	return *(int64_t *)key;
}

/* A run of four seconds, in one of which a cgroup ran for 2G cycles. */
static int add_run(struct gpmu_summary *summary, int64_t key, uint64_t instructions, uint32_t flags)
{
	const uint64_t running_ns = flags & GPMU_COUNT_NOT_COUNTED ? 0 : SECOND;
	const struct gpmu_value values[NR_EVENTS] = {
		{ instructions, instructions, SECOND, running_ns, 0, flags },
		{ 2 * SECOND, 2 * SECOND, SECOND, SECOND, 0, 0 },
		{ SECOND, SECOND, SECOND, SECOND, 0, 0 },
	};
	struct gpmu_snapshot *run =
		gpmu_snapshot_new(summary->events, GPMU_BACKEND_PERF, 4 * SECOND, 4 * SECOND);
	struct gpmu_snapshot *grouped;
	int err;

	gpmu_snapshot_add_target(run, 0, GPMU_KIND_CGROUP, 1, "/job");
	gpmu_snapshot_add_row(run, 0, NULL, 1, 0, values);
	grouped = gpmu_snapshot_group(run, given_key, &key);
	err = gpmu_summary_add(summary, grouped, NULL, NULL);
	gpmu_snapshot_free(grouped);
	gpmu_snapshot_free(run);
	return err;
}

TEST(the_mean_of_one_count_is_exact)
{
	struct gpmu_mean mean = { 0 };

	gpmu_mean_add(&mean, UINT64_MAX - 1);
	EXPECT_EQ(UINT64_MAX - 1, (uint64_t)mean.value);
	EXPECT_TRUE(mean.error == 0);
}

TEST_F(runs, rows_are_matched_by_key)
{
	const struct gpmu_summary_row *row;

	ASSERT_EQ(0, add_run(self->summary, 7, 10, 0));
	ASSERT_EQ(0, add_run(self->summary, 3, 1000, 0));
	ASSERT_EQ(0, add_run(self->summary, 7, 20, 0));
	ASSERT_EQ(0, add_run(self->summary, 7, 60, 0));
	ASSERT_EQ(2, self->summary->nr_rows);
	EXPECT_EQ(GPMU_BACKEND_PERF, self->summary->backend);
	EXPECT_CLOSE(1000, self->summary->rows[0].events[0].count.value);

	row = &self->summary->rows[1];
	EXPECT_STREQ("/job", row->name);
	EXPECT_CLOSE(30, row->events[0].count.value);
	EXPECT_CLOSE(sqrt(700.0 / 3), row->events[0].count.error);
	EXPECT_CLOSE(100 * sqrt(700.0 / 3) / 30, row->events[0].count.error_percent);
	EXPECT_CLOSE(60, row->metrics[0].count.value);
	EXPECT_EQ(0, row->events[0].flags | row->metrics[0].flags);
}

TEST_F(runs, a_run_with_no_count_is_not_a_zero)
{
	const struct gpmu_summary_row *row;

	ASSERT_EQ(0, add_run(self->summary, 0, 0, GPMU_COUNT_NOT_COUNTED));
	row = self->summary->rows;
	EXPECT_EQ(GPMU_COUNT_NOT_COUNTED, row->events[0].flags);
	EXPECT_EQ(0, row->events[0].count.nr + row->metrics[0].count.nr);

	ASSERT_EQ(0, add_run(self->summary, 0, 10, 0));
	row = self->summary->rows;
	EXPECT_CLOSE(10, row->events[0].count.value);
	EXPECT_CLOSE(50, row->events[0].running_percent);
	EXPECT_EQ(GPMU_COUNT_SCALED, row->events[0].flags);
	EXPECT_EQ(GPMU_COUNT_SCALED, row->metrics[0].flags);
}

TEST_F(runs, ratios_follow_the_rules_of_metrics)
{
	static const struct {
		const char *label;
		double value;
	} want[NR_EVENTS] = { { "insn per cycle", 1.5 }, { "GHz", 2 }, { "CPUs utilized", 0.25 } };
	struct gpmu_ratio ratios[GPMU_MAX_RATIOS];

	ASSERT_EQ(0, add_run(self->summary, 0, 3 * SECOND, GPMU_COUNT_MISSED));
	for (size_t i = 0; i < NR_EVENTS; i++) {
		ASSERT_EQ(1,
			  gpmu_summary_get_ratios(self->summary, self->summary->rows, i, ratios));
		EXPECT_STREQ(want[i].label, ratios->label);
		EXPECT_CLOSE(want[i].value, ratios->value);
		EXPECT_EQ(i ? 0 : GPMU_COUNT_MISSED, ratios->flags);
	}
	ASSERT_EQ(0, add_run(self->summary, 0, SECOND, GPMU_COUNT_DISTURBED));
	ASSERT_EQ(1, gpmu_summary_get_ratios(self->summary, self->summary->rows, 0, ratios));
	EXPECT_TRUE(isnan(ratios->value));
}

TEST_HARNESS_MAIN
