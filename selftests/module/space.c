// SPDX-License-Identifier: GPL-2.0-or-later
/* Spaced alerts come at varying gaps around the spacing, and stand for every event up to the last. */
#include "common/test.h"

#define SPACING (400 * LAP)
#define NR_GAPS 12

SUITE_FOR_EACH_KIND(space);

static int space(const struct set *set, uint32_t event, uint64_t spacing)
{
	struct gpmu_ioc_space request = { sizeof(request), event, spacing };

	return ioctl(set->fd, GPMU_IOC_SPACE, &request) ? -errno : 0;
}

static uint64_t next_gap(const struct set *set, int socket, uint64_t *total)
{
	struct message alert;
	uint64_t gap;

	while (!receive(socket, &alert)) {
		sleep_ms(2);
		set_flush(set, NULL);
	}
	gap = attr_u64(alert.attr, GPMU_A_ALERT_CROSSINGS);
	*total += gap;
	must_equal(*total, attr_u64(alert.attr, GPMU_A_ALERT_COUNT));
	return gap;
}

TEST_F(space, gaps_vary_and_follow_the_spacing)
{
	const struct gpmu_ioc_event events[] = { EVERY(1), EVERY(1ULL << 50), instructions };
	const int socket = listener();
	uint64_t total = 0;
	struct set set;

	ASSERT_EQ(0, set_try_create(&set, events, ARRAY_SIZE(events), socket));
	for (uint32_t event = 1; event <= ARRAY_SIZE(events); event++)
		EXPECT_EQ(-EINVAL, space(&set, event, SPACING));
	EXPECT_EQ(-EINVAL, space(&set, 0, 0));
	EXPECT_EQ(-EINVAL, space(&set, 0, GPMU_MAX_SPACING + 1));
	ASSERT_EQ(0, space(&set, 0, SPACING));
	set_add(&set, AROUND_WORKER);
	set_start(&set);
	worker_begin_spinning(WORKER);
	EXPECT_LE(next_gap(&set, socket, &total), SPACING + 2 * LAP);

	for (uint64_t spacing = SPACING; spacing <= 4 * SPACING; spacing *= 4) {
		uint64_t least = UINT64_MAX, most = 0, gap;

		ASSERT_EQ(0, space(&set, 0, spacing));
		/* Those that were queued or drawn before the change are shorter than this. */
		do
			gap = next_gap(&set, socket, &total);
		while (gap < spacing * 45 / 100);
		for (int i = 0; i < NR_GAPS; i++) {
			gap = next_gap(&set, socket, &total);
			least = gap < least ? gap : least;
			most = gap > most ? gap : most;
		}
		EXPECT_GT(least, spacing * 45 / 100);
		EXPECT_LT(most, spacing * 155 / 100);
		EXPECT_GT(most - least, spacing / 5);
	}
}

/* Nothing flushes here. The samples are too few for a batch until the other alert has come. */
TEST_F(space, samples_hold_back_no_other_alert_and_come_in_batches)
{
	const struct gpmu_ioc_event events[] = { EVERY(1), EVERY(3 * SPACING) };
	const int socket = listener();
	struct message alert;
	struct set set;

	for (uint32_t nr = ARRAY_SIZE(events); nr; nr--) {
		ASSERT_EQ(0, set_try_create(&set, events, nr, socket));
		ASSERT_EQ(0, space(&set, 0, SPACING));
		set_add(&set, AROUND_WORKER);
		set_start(&set);
		if (nr > 1) {
			worker_run(WORKER, 3 * SPACING / LAP + 1);
			do
				alert = next_message(socket);
			while (!attr_u32(alert.attr, GPMU_A_ALERT_INDEX));
		} else {
			worker_run(WORKER, 24 * SPACING / LAP);
			alert = next_message(socket);
			EXPECT_EQ(set.id, attr_u64(alert.attr, GPMU_A_ALERT_SET));
		}
		set_close(&set);
		while (receive(socket, &alert))
			continue;
	}
}

TEST_HARNESS_MAIN
