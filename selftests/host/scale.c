// SPDX-License-Identifier: GPL-2.0-or-later
/* Scaling, differences and sums, on made-up samples. */
#include "snapshot/snapshot.h"

#include "harness.h"

#define MS 1000000ULL

struct stream {
	struct gpmu_sample sample;
	struct gpmu_tally tally;
};

/* Lets an interval pass, and returns its value. */
static struct gpmu_value step(struct stream *stream, uint64_t count, uint64_t enabled_ns,
			      uint64_t running_ns)
{
	const struct gpmu_cell before = stream->tally.cell;

	stream->sample.count += count;
	stream->sample.enabled_ns += enabled_ns;
	stream->sample.running_ns += running_ns;
	gpmu_tally_update(&stream->tally, &stream->sample, 1);
	return gpmu_cell_diff(&before, &stream->tally.cell, true).value;
}

#define EXPECT_VALUE(want_count, want_flags, value)           \
	do {                                                  \
		const struct gpmu_value got = (value);        \
                                                              \
		EXPECT_EQ((uint64_t)(want_count), got.count); \
		EXPECT_EQ((uint32_t)(want_flags), got.flags); \
	} while (0)

TEST(each_interval_is_scaled_by_itself)
{
	struct stream stream = {};

	EXPECT_VALUE(0, GPMU_COUNT_NOT_COUNTED, step(&stream, 0, 0, 0));
	EXPECT_VALUE(4000, GPMU_COUNT_SCALED, step(&stream, 1000, 4 * MS, MS));
	/* Scaling the totals would now give 1,030, less than before. */
	EXPECT_VALUE(0, 0, step(&stream, 0, 99 * MS, 99 * MS));
	EXPECT_VALUE((1ULL << 60) + 1, 0, step(&stream, (1ULL << 60) + 1, MS, MS));
	EXPECT_VALUE((1ULL << 60) + 4001, GPMU_COUNT_SCALED, stream.tally.cell.value);
}

TEST(pace_is_used_only_as_far_as_it_covers_the_interval)
{
	struct stream stream = { .sample = { .pace = 3000, .paced = 1000, .pace_ns = 2 * MS } };

	EXPECT_VALUE(300, GPMU_COUNT_SCALED, step(&stream, 100, 2 * MS, MS));
	stream.sample.pace += 3000;
	stream.sample.paced += 1000;
	stream.sample.pace_ns += MS;
	EXPECT_VALUE(200, GPMU_COUNT_SCALED, step(&stream, 100, 2 * MS, MS));
}

/* 1,000 events and 3,000 cycles in each of 900 ms of work; 100 ms were stolen during its turns. */
TEST(a_short_span_without_pace_does_not_let_steal_in)
{
	struct stream paused = { .sample = {
					 .pace = 2700000, .paced = 900000, .pace_ns = 1000 * MS } };
	struct stream alone = paused;

	/* By time, these would be 17% short. */
	EXPECT_LT(labs(901000 - (long)step(&paused, 300000, 1001 * MS, 400 * MS).count), 4000);
	EXPECT_LT(labs(901000 - (long)step(&alone, 301000, 1001 * MS, 401 * MS).count), 4000);
}

TEST(reads_faster_than_rotation_lose_nothing)
{
	struct stream stream = {};

	for (int turn = 0; turn < 10; turn++) {
		for (int i = 0; i < 3; i++)
			EXPECT_VALUE(0, GPMU_COUNT_NOT_COUNTED, step(&stream, 0, MS, 0));
		EXPECT_VALUE(100, 0, step(&stream, 100, MS, MS));
	}
	EXPECT_VALUE(4000, GPMU_COUNT_SCALED, stream.tally.cell.value);
}

TEST(a_pause_is_left_out_and_flagged)
{
	struct stream stream = {};

	step(&stream, 100, MS, MS);
	step(&stream, 0, 1000 * MS, 0);
	step(&stream, 0, 1000 * MS, 0);
	EXPECT_VALUE(100, 0, step(&stream, 100, MS, MS));
	EXPECT_VALUE(200, GPMU_COUNT_PARTIAL, stream.tally.cell.value);
}

TEST(a_disturbance_marks_its_own_interval)
{
	struct stream stream = { .sample.disturbances = 1 };

	EXPECT_VALUE(5, GPMU_COUNT_DISTURBED, step(&stream, 5, MS, MS));
	EXPECT_VALUE(5, 0, step(&stream, 5, MS, MS));
	EXPECT_VALUE(10, GPMU_COUNT_DISTURBED, stream.tally.cell.value);
}

TEST(a_total_never_steps_back_and_is_exact_unless_flagged)
{
	struct stream stream = {};

	srandom(1);
	for (int i = 0; i < 200000; i++) {
		uint64_t enabled_ns = random() % 4 ? random() >> random() % 31 : 0;
		uint64_t running_ns = random() % 2 ? enabled_ns : enabled_ns >> random() % 40;
		uint64_t count = running_ns * (random() % 1000);
		uint64_t total = stream.tally.cell.value.count;
		struct gpmu_value value = step(&stream, count, enabled_ns, running_ns);

		ASSERT_GE(stream.tally.cell.value.count, total);
		ASSERT_EQ(!running_ns || running_ns < enabled_ns, !!value.flags);
		if (!value.flags)
			ASSERT_EQ(count, value.count);
		if (i % 50 == 0)
			stream = (struct stream){};
	}
}

/* A row for each of @rows, which are { target, cpu, count, running_ns } of 10 ns enabled. */
static struct gpmu_snapshot *made_up(uint64_t serial, const int (*rows)[4], size_t nr_rows)
{
	struct gpmu_snapshot *snapshot = gpmu_snapshot_new(nr_rows, 1);

	snapshot->serial = serial;
	for (size_t i = 0; i < nr_rows; i++) {
		struct stream stream = {};

		step(&stream, rows[i][2], 10 * serial, rows[i][3]);
		snapshot->cells[i] = stream.tally.cell;
		snapshot->rows[i] = (struct gpmu_row){
			.target = rows[i][0],
			.place = { rows[i][1], -1, -1, -1, -1 },
			.nr_cpus = 1,
		};
	}
	return snapshot;
}

TEST(a_difference_follows_targets_that_come_and_go)
{
	static const int early[][4] = { { 0, 0, 1, 10 }, { 1, 0, 20, 10 }, { 1, 1, 300, 10 } };
	static const int late[][4] = { { 1, 0, 25, 20 }, { 1, 1, 307, 20 }, { 2, 0, 9, 20 } };
	struct gpmu_snapshot *before = made_up(1, early, 3), *after = made_up(2, late, 3);
	struct gpmu_snapshot *diff = gpmu_snapshot_diff(before, after);

	ASSERT_EQ(3U, gpmu_snapshot_nr_rows(diff));
	EXPECT_VALUE(5, 0, *gpmu_snapshot_value(diff, 0, 0));
	EXPECT_VALUE(7, 0, *gpmu_snapshot_value(diff, 1, 0));
	EXPECT_VALUE(9, 0, *gpmu_snapshot_value(diff, 2, 0));
	EXPECT_EQ(NULL, gpmu_snapshot_value(diff, 3, 0));
	EXPECT_EQ(NULL, gpmu_snapshot_diff(after, before));
	EXPECT_EQ(NULL, gpmu_snapshot_diff(before, gpmu_snapshot_aggregate(after, GPMU_BY_ALL)));
	before->set++;
	EXPECT_EQ(NULL, gpmu_snapshot_diff(before, after));
}

TEST(a_sum_says_when_a_cpu_is_missing_from_it)
{
	static const int rows[][4] = {
		{ 0, 0, 4, 10 }, { 0, 1, 5, 10 }, { 1, 0, 6, 10 },
		{ 1, 1, 0, 0 },	 { 2, 0, 0, 0 },  { 2, 1, 0, 0 },
	};
	struct gpmu_snapshot *sum = gpmu_snapshot_aggregate(made_up(1, rows, 6), GPMU_BY_MACHINE);

	ASSERT_EQ(3U, gpmu_snapshot_nr_rows(sum));
	EXPECT_EQ(2U, gpmu_snapshot_row(sum, 2)->nr_cpus);
	EXPECT_VALUE(9, 0, *gpmu_snapshot_value(sum, 0, 0));
	EXPECT_VALUE(6, GPMU_COUNT_PARTIAL, *gpmu_snapshot_value(sum, 1, 0));
	EXPECT_VALUE(0, GPMU_COUNT_NOT_COUNTED, *gpmu_snapshot_value(sum, 2, 0));
	EXPECT_VALUE(15, GPMU_COUNT_PARTIAL,
		     *gpmu_snapshot_value(gpmu_snapshot_aggregate(sum, GPMU_BY_ALL), 0, 0));
	EXPECT_EQ(NULL, gpmu_snapshot_aggregate(sum, GPMU_BY_SOCKET));

	sum = gpmu_snapshot_aggregate(made_up(1, rows, 0), GPMU_BY_ALL);
	EXPECT_VALUE(0, GPMU_COUNT_NOT_COUNTED, *gpmu_snapshot_value(sum, 0, 0));
}

TEST_HARNESS_MAIN
