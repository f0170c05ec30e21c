// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's wrap arithmetic, against a counter that is simulated in 128 bits. */
#include "../../kmod/wrap.h"
#include "harness.h"
#include "module/common/random.h"

#define NR_STEPS 20000

/* Below @limit, and often at either end. */
static u64 random_step(u64 limit)
{
	const u64 any = ((u64)random() << 42 ^ (u64)random() << 21 ^ random()) % limit;

	return one_in(2) ? any >> below(64) : limit - 1 - (any >> below(64));
}

TEST(differences_add_up_to_the_true_count)
{
	for (u32 width = 32; width <= 64; width++) {
		const unsigned __int128 range = (unsigned __int128)1 << width;
		unsigned __int128 truth = 0, total = 0;
		u64 last = 0;

		srandom(width);
		for (int i = 0; i < NR_STEPS; i++) {
			u64 now;

			truth += random_step(gpmu_wrap_limit(width));
			now = truth % range;
			total += gpmu_wrap_delta(width, last, now);
			last = now;
		}
		EXPECT_TRUE(total == truth && truth > 100 * range);
	}
}

/* Between two folds, a counter gains at most an eighth of its range. */
TEST(a_recentred_counter_never_mistakes_zero_for_a_step)
{
	for (u32 width = 32; width <= 64; width++) {
		const u64 limit = gpmu_wrap_limit(width), centre = gpmu_wrap_centre(width);
		unsigned int moves = 0;
		u64 now = centre;

		srandom(width);
		for (int i = 0; i < NR_STEPS; i++) {
			now = (now + random_step(limit / 2)) & gpmu_wrap_mask(width);
			ASSERT_GE(gpmu_wrap_delta(width, now, 0), limit);
			ASSERT_GE(gpmu_wrap_delta(width, now, random_step(limit / 2)), limit);
			if (gpmu_wrap_strayed(width, centre, now)) {
				now = centre;
				moves++;
			}
		}
		EXPECT_GT(moves, 0);
		EXPECT_LT(moves, NR_STEPS / 2);
		EXPECT_TRUE(gpmu_wrap_strayed(width, centre, centre - 1));
	}
}

TEST(the_period_is_short_enough_for_the_fastest_event)
{
	/* One that goes round 48 bits in 25 minutes. */
	const double per_ns = (1ULL << 48) / (25 * 60e9);

	for (u32 width = 32; width <= 64; width++) {
		EXPECT_LT((u64)(gpmu_wrap_period_ns(width) * per_ns), gpmu_wrap_limit(width) / 2);
		EXPECT_GT(gpmu_wrap_period_ns(width), 500000);
	}
}

TEST_HARNESS_MAIN
