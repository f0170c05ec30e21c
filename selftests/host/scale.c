// SPDX-License-Identifier: GPL-2.0-or-later
/* Scaling, on made-up samples. */
#include "set/scale.h"

#include "harness.h"

#define MS 1000000ULL

struct stream {
	struct gpmu_sample sample;
	struct gpmu_scaler scaler;
};

/* Lets an interval pass, and returns its value. */
static struct gpmu_value step(struct stream *stream, uint64_t count, uint64_t enabled_ns,
			      uint64_t running_ns)
{
	const struct gpmu_cell before = stream->scaler.cell;

	stream->sample.count += count;
	stream->sample.enabled_ns += enabled_ns;
	stream->sample.running_ns += running_ns;
	gpmu_scaler_update(&stream->scaler, &stream->sample, 1);
	return gpmu_cell_diff(&before, &stream->scaler.cell, true).value;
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
	EXPECT_VALUE((1ULL << 60) + 4001, GPMU_COUNT_SCALED, stream.scaler.cell.value);
}

TEST(cycles_are_used_only_as_far_as_they_cover_the_interval)
{
	struct stream stream = {
		.sample = { .enabled_cycles = 3000, .running_cycles = 1000, .cycles_ns = 2 * MS }
	};

	EXPECT_VALUE(300, GPMU_COUNT_SCALED, step(&stream, 100, 2 * MS, MS));
	stream.sample.enabled_cycles += 3000;
	stream.sample.running_cycles += 1000;
	stream.sample.cycles_ns += MS;
	EXPECT_VALUE(200, GPMU_COUNT_SCALED, step(&stream, 100, 2 * MS, MS));
}

/* 1,000 events and 3,000 cycles in each of 900 ms of work; 100 ms were stolen during its turns. */
TEST(a_short_span_without_cycles_does_not_let_steal_in)
{
	struct stream paused = { .sample = { .enabled_cycles = 2700000,
					     .running_cycles = 900000,
					     .cycles_ns = 1000 * MS } };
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
	EXPECT_VALUE(4000, GPMU_COUNT_SCALED, stream.scaler.cell.value);
}

TEST(a_long_gap_is_left_out_and_flagged)
{
	struct stream stream = {};

	step(&stream, 100, MS, MS);
	step(&stream, 0, 1000 * MS, 0);
	step(&stream, 0, 1000 * MS, 0);
	EXPECT_VALUE(100, 0, step(&stream, 100, MS, MS));
	EXPECT_VALUE(200, GPMU_COUNT_PARTIAL, stream.scaler.cell.value);
}

TEST(a_pause_is_not_estimated)
{
	struct stream stream = { .sample.paused_ms = UINT32_MAX - 100 };
	const uint32_t paused = GPMU_COUNT_PAUSED | GPMU_COUNT_PARTIAL;

	stream.scaler.paused_ms = stream.sample.paused_ms;
	stream.sample.paused_ms += 300;
	EXPECT_VALUE(100, paused, step(&stream, 100, 400 * MS + 999, 100 * MS));
	/* Nor is a short one made up for later. */
	stream.sample.paused_ms += 10;
	EXPECT_VALUE(0, GPMU_COUNT_PAUSED | GPMU_COUNT_NOT_COUNTED, step(&stream, 0, 10 * MS, 0));
	EXPECT_VALUE(100, 0, step(&stream, 100, MS, MS));
	EXPECT_VALUE(200, paused, stream.scaler.cell.value);
	/* Turns on a counter beside it still are. */
	stream.sample.paused_ms += 99;
	EXPECT_VALUE(200, paused | GPMU_COUNT_SCALED, step(&stream, 100, 300 * MS, 100 * MS));
}

TEST(a_disturbance_marks_its_own_interval)
{
	struct stream stream = { .sample.disturbances = 1 };

	EXPECT_VALUE(5, GPMU_COUNT_DISTURBED, step(&stream, 5, MS, MS));
	EXPECT_VALUE(5, 0, step(&stream, 5, MS, MS));
	EXPECT_VALUE(10, GPMU_COUNT_DISTURBED, stream.scaler.cell.value);
}

TEST(a_total_never_steps_back_and_is_exact_unless_flagged)
{
	struct stream stream = {};

	srandom(1);
	for (int i = 0; i < 200000; i++) {
		uint64_t enabled_ns = random() % 4 ? random() >> random() % 31 : 0;
		uint64_t running_ns = random() % 2 ? enabled_ns : enabled_ns >> random() % 40;
		uint64_t count = running_ns * (random() % 1000);
		uint64_t total = stream.scaler.cell.value.count;
		struct gpmu_value value = step(&stream, count, enabled_ns, running_ns);

		ASSERT_GE(stream.scaler.cell.value.count, total);
		ASSERT_EQ(!running_ns || running_ns < enabled_ns, !!value.flags);
		if (!value.flags)
			ASSERT_EQ(count, value.count);
		if (i % 50 == 0)
			stream = (struct stream){};
	}
}

TEST_HARNESS_MAIN
