// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Totals are exact across a counter's wrap, while nobody reads.
 *
 * guest-routine: graniterapids tier=enhanced VPMU_WIDTH=36
 * guest-routine: emeraldrapids tier=enhanced VPMU_SKID=3000 VPMU_FW_WRITE=0 VPMU_FIXED=4 VPMU_WIDTH=36
 * guest-routine: grace cpu-model=neoverse-n1,midr=0x410fd4f0
 */
#include "common/page.h"
#include "common/test.h"

/* The emulator counts 256 of these for an instruction. */
#define FAST (X86 ? INSTRUCTIONS | 1 << 24 : INSTRUCTIONS)

SUITE(narrow);

/* Enough for FAST to go round the counter once, and a little further. */
static uint64_t laps_to_wrap(void)
{
	const unsigned int width = info().width;

	need(emulated && width <= 36);
	return (1ULL << width) / emulated_count(FAST, LAP) / 16 * 17;
}

/*
 * A busy host can keep the emulator's timers waiting for longer than FAST takes to wrap, but not
 * across a sleep. No switch reads a counter for a set of CPUs.
 */
TEST_F(narrow, nobody_reads)
{
	const unsigned int naps = 64;
	struct op *script = op_naps(naps, laps_to_wrap() / naps, WORKER->rest);
	const uint64_t ran = op_cost(script);
	struct gpmu_ioc_event events[] = { USER(FAST), USER(CYCLES),
					   EVERY(emulated_count(FAST, ran) - 1000) };
	const int socket = listener();
	struct account account = { 0 };
	struct set set;
	struct row row;

	events[2].config = FAST;
	set = set_watch(events, 3, ON_CPU(WORK_CPU), socket);
	worker_play(WORKER, script);
	EXPECT_EQ(0, settle(&set, socket, &account));
	EXPECT_EQ(1, account.crossings[2]);
	row = set_sum(&set);
	for (int i = 0; i < 3; i++) {
		EXPECT_EVENT(events[i].config, ran, row.value[i].count);
		EXPECT_EQ(0, row.value[i].flags);
		EXPECT_ALWAYS_RAN(row, i);
	}
}

#ifdef __x86_64__
TEST_F(narrow, the_page_agrees)
{
	const struct gpmu_ioc_event events[] = { instructions, USER(FAST) };
	const volatile struct gpmu_page *page;
	uint64_t counts[2] = { 0 };
	struct set set;

	/* First, because this has the kernel zero the counters that perf last used. */
	set_knob(RDPMC, 2);
	set = set_run(events, 2, ON_THREAD(0));
	page = page_map(&set);
	set_sum(&set);
	/* Without full-width writes perf's driver reloads counters unseen, so there is no page. */
	if (getenv("VPMU_FW_WRITE")) {
		EXPECT_FALSE(page_read(page, counts));
		return;
	}
	for (uint64_t left = laps_to_wrap() / 100; left; left--) {
		spin(100);
		if (left % 10 == 0)
			usleep(100);
		eventually(page_read(page, counts));
		EXPECT_NEAR(emulated_count(FAST, counts[0]), counts[1], emulated_count(FAST, 100));
	}
	EXPECT_EQ(0, set_sum(&set).value[1].flags);
	EXPECT_NEAR(counts[0] + LAP, set_count(&set, 0), LAP);
}
#endif

TEST_HARNESS_MAIN
