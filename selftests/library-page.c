// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The inline read through the module's page: it agrees with the system call, and costs none.
 *
 * guest: graniterapids tier=enhanced VPMU_WIDTH=36
 */
#include <pthread.h>

#include "library.h"
#include "vm/model/control.h"
#include "vm/model/stats.h"

#ifdef __x86_64__
#define RDPMC_SWITCH "/sys/bus/event_source/devices/cpu/rdpmc"

/* In the model, the last two wrap 36 bits every 4.2 and 8.4 million instructions. */
#define EVENTS "{instructions,branches,r400004a3,r200001a3}:u"

FIXTURE(page)
{
	struct gpmu_counter *counter;
	uint64_t counts[4];
};

FIXTURE_SETUP(page)
{
	if (!emulated())
		SKIP(return, "it changes who may use RDPMC");
	ASSERT_TRUE(put(RDPMC_SWITCH, "2"));
	self->counter = gpmu_counter_open(EVENTS);
	MUST(self->counter && !gpmu_counter_read(self->counter, self->counts, 4));
}

FIXTURE_TEARDOWN(page)
{
	gpmu_counter_close(self->counter);
	if (emulated())
		put(RDPMC_SWITCH, "1");
}

/* The fewest instructions, in the given mode, that one of several reads takes. */
static uint64_t cost(struct gpmu_counter *counter, enum vpmu_stat mode)
{
	uint64_t least = UINT64_MAX, counts[4];

	for (int i = 0; i < 20; i++) {
		uint64_t start = vpmu_stat(mode), middle = vpmu_stat(mode), spent;

		gpmu_counter_read(counter, counts, 4);
		spent = vpmu_stat(mode) - middle - (middle - start);
		if (spent < least)
			least = spent;
	}
	return least;
}

/* Reads both ways. Returns the inline read's flags, or -1 if the two disagree. */
static int compare(struct gpmu_counter *counter, uint64_t *counts)
{
	const uint64_t before = counts[0];
	uint64_t slow[4];
	int flags = gpmu_counter_read(counter, counts, 4);

	if (gpmu_counter_fetch_slow(counter, slow, 4) || counts[0] < before)
		return -1;
	/*
	 * The second read takes about 2,300 instructions when a check is due. No event counts more
	 * than 16,385 for each.
	 */
	for (size_t i = 0; i < 4; i++)
		if (slow[i] < counts[i] || slow[i] - counts[i] > (i < 2 ? 4000 : 4000 * 16385))
			return -1;
	return flags;
}

TEST_F(page, needs_no_system_call)
{
	EXPECT_EQ(0U, cost(self->counter, ST_INSN_OS));
	EXPECT_LE(cost(self->counter, ST_INSN_USR), 64U);
	TH_LOG("%ju instructions", (uintmax_t)cost(self->counter, ST_INSN_USR));
}

/* The kernel's instructions in the cheapest of some empty regions. */
static uint64_t region_cost(void)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < 50; i++) {
		const uint64_t start = vpmu_stat(ST_INSN_OS);
		const int failed = gpmu_region_begin("empty") || gpmu_region_end("empty");
		const uint64_t spent = vpmu_stat(ST_INSN_OS) - start;

		if (!failed && spent < least)
			least = spent;
	}
	return least;
}

TEST_F(page, serves_regions_wherever_perf_event_would_allow_rdpmc)
{
	ASSERT_TRUE(put(RDPMC_SWITCH, "1"));
	MUST(!gpmu_region_setup("instructions:u,cycles:u", "/dev/null"));
	EXPECT_EQ(0U, region_cost());
	EXPECT_GT(cost(self->counter, ST_INSN_OS), 0U);
	ASSERT_TRUE(put(RDPMC_SWITCH, "0"));
	EXPECT_BETWEEN(region_cost(), 1, MILLION);
}

TEST_F(page, serves_a_counter_beside_regions)
{
	MUST(!gpmu_region_setup("instructions:u,cycles:u", "/dev/null"));
	EXPECT_EQ(0U, region_cost());
	EXPECT_EQ(0U, cost(self->counter, ST_INSN_OS));
}

TEST_F(page, falls_back_without_rdpmc)
{
	gpmu_counter_close(self->counter);
	ASSERT_TRUE(put(RDPMC_SWITCH, "1"));
	self->counter = gpmu_counter_open(EVENTS);
	MUST(self->counter);
	EXPECT_GT(cost(self->counter, ST_INSN_OS), 0U);
	EXPECT_EQ(0, compare(self->counter, self->counts));
}

/* Each RDPMC adds one to it even so. */
TEST_F(page, flags_a_counter_of_instructions_that_has_stopped)
{
	struct gpmu_counter *alone = gpmu_counter_open("instructions:u");
	int flags;

	MUST(alone && !gpmu_counter_read(alone, self->counts, 1));
	MUST(vpmu_set_room(0, 0));
	flags = gpmu_counter_read(alone, self->counts, 1);
	flags |= gpmu_counter_read(alone, self->counts, 1);
	vpmu_restore();
	EXPECT_EQ(GPMU_COUNT_DISTURBED, flags & GPMU_COUNT_DISTURBED);
	gpmu_counter_close(alone);
}

TEST_F(page, agrees_across_migration)
{
	for (int i = 0; i < 50; i++) {
		move_to(i % 2);
		retire(10000);
		ASSERT_EQ(0, compare(self->counter, self->counts));
	}
	EXPECT_EQ(0U, cost(self->counter, ST_INSN_OS));
}

TEST_F(page, agrees_across_wraps)
{
	for (int i = 0; i < 200; i++) {
		retire(100000);
		ASSERT_EQ(0, compare(self->counter, self->counts));
	}
	EXPECT_GT(self->counts[2], 1ULL << 38);
	EXPECT_BETWEEN(self->counts[2] / self->counts[0], 16380, 16384);
}

TEST_F(page, reports_a_pause_and_carries_on)
{
	struct gpmu_pause *pause = gpmu_pause_begin();

	MUST(pause);
	retire(MILLION);
	gpmu_pause_end(pause);
	/* A snapshot in between must not hide the gap. */
	gpmu_snapshot_free(gpmu_set_read(gpmu_counter_set(self->counter)));
	EXPECT_GT(gpmu_counter_read(self->counter, self->counts, 4), 0);
	for (int tries = 0; tries < 100 && gpmu_counter_read(self->counter, self->counts, 4);
	     tries++)
		usleep(10000);
	EXPECT_EQ(0, compare(self->counter, self->counts));
	EXPECT_EQ(0U, cost(self->counter, ST_INSN_OS));
}

/* An exact span has at most the instructions that ran from the start of one read to the next's end. */
TEST_F(page, never_steps_back_while_rotating)
{
	struct gpmu_counter *rival = gpmu_counter_open("{r2124,r2224,r2424,r2724}:u");
	uint64_t at_this_read = vpmu_tally(ST_INSN_USR).all;
	size_t exact = 0, flagged = 0;

	MUST(rival && gpmu_counter_read(self->counter, self->counts, 4) >= 0);
	for (int i = 0; i < 100000 && (exact < 200 || flagged < 200); i++) {
		const uint64_t before = self->counts[0], at_last_read = at_this_read;
		uint64_t most;
		int flags;

		retire(20000);
		at_this_read = vpmu_tally(ST_INSN_USR).all;
		flags = gpmu_counter_read(self->counter, self->counts, 4);
		most = vpmu_tally(ST_INSN_USR).all - at_last_read;
		ASSERT_GE(flags, 0);
		ASSERT_GE(self->counts[0], before);
		if (!flags)
			EXPECT_BETWEEN(self->counts[0] - before, 20000, most);
		exact += !flags;
		flagged += !!flags;
	}
	EXPECT_GE(exact, 200U);
	EXPECT_GE(flagged, 200U);
	gpmu_counter_close(rival);
}

static void *read_from_elsewhere(void *counter)
{
	uint64_t counts[4] = {};

	retire(MILLION);
	gpmu_counter_read(counter, counts, 4);
	return (void *)(uintptr_t)counts[0];
}

TEST_F(page, serves_only_its_own_thread)
{
	pthread_t thread;
	void *count;
	int status;

	pthread_create(&thread, NULL, read_from_elsewhere, self->counter);
	pthread_join(thread, &count);
	EXPECT_BETWEEN((uintptr_t)count, self->counts[0], self->counts[0] + MILLION / 2);
	EXPECT_EQ(0U, cost(self->counter, ST_INSN_OS));
	if (!fork())
		_exit(gpmu_counter_read(self->counter, self->counts, 4) >= 0);
	wait(&status);
	EXPECT_EQ(0, status);
}
#endif

TEST_HARNESS_MAIN
