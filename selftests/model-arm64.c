// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The emulated Arm PMU, register by register, from user mode. Every other test trusts it.
 *
 * suite: routine
 * guest: axion
 * module: unloaded
 */
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "harness.h"
#include "vm/model/control.h"
#include "vm/model/stats.h"

#define PMCR_E 0x01
#define PMCR_LP 0x80
#define CYCLE_COUNTER 0x80000000U
#define USER_ONLY 0x80000000U
#define INST_RETIRED 0x08
#define CPU_CYCLES 0x11
#define CHAIN 0x1e
#define BR_RETIRED 0x21

#define rd(reg)                                              \
	({                                                   \
		uint64_t value;                              \
		asm volatile("mrs %0, " #reg : "=r"(value)); \
		value;                                       \
	})
#define wr(reg, value) asm volatile("msr " #reg ", %0" : : "r"((uint64_t)(value)))

static void spin(uint64_t instructions)
{
	instructions /= 2;
	asm volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(instructions) : : "cc");
}

static void start(int counter, uint16_t event)
{
	wr(pmselr_el0, counter);
	wr(pmxevtyper_el0, USER_ONLY | event);
	wr(pmcntenset_el0, 1U << counter);
}

/* A bitmap of the counters that move. */
static uint32_t moving(void)
{
	uint32_t map = 0;

	for (int i = 0; i < 6; i++) {
		const int counter = i < 5 ? i : 31;
		uint64_t before;

		wr(pmselr_el0, counter);
		before = rd(pmxevcntr_el0);
		spin(65536);
		map |= (uint32_t)(rd(pmxevcntr_el0) != before) << counter;
	}
	return map;
}

FIXTURE(pmu){};

FIXTURE_SETUP(pmu)
{
	cpu_set_t first = { { 1 } };

	ASSERT_EQ(0, sched_setaffinity(0, sizeof(first), &first));
	ASSERT_TRUE(vpmu_set_mediated(false));
	ASSERT_TRUE(vpmu_set_user_access(true));
	ASSERT_TRUE(vpmu_reset(0));
	wr(pmcr_el0, PMCR_E);
}

FIXTURE_TEARDOWN_PARENT(pmu)
{
	/* Linux sets the counters' width only when a CPU comes online. */
	cpu_set_t first = { { 1 } };

	sched_setaffinity(0, sizeof(first), &first);
	vpmu_reset(0);
	vpmu_set_user_access(true);
	wr(pmcr_el0, PMCR_LP | 0x40);
	vpmu_restore();
}

TEST_F_SIGNAL(pmu, registers_need_permission, SIGILL)
{
	vpmu_set_user_access(false);
	rd(pmccntr_el0);
}

TEST_F_SIGNAL(pmu, a_sixth_counter_is_undefined, SIGILL)
{
	rd(pmevcntr5_el0);
}

TEST_F(pmu, a_bare_counter_write_blinds_user_mode)
{
	start(0, INST_RETIRED);
	start(31, 0);
	wr(pmevcntr1_el0, 0);
	EXPECT_EQ(CYCLE_COUNTER | 1, moving());

	wr(pmevcntr0_el0, 0);
	EXPECT_EQ(0U, moving());
	wr(pmcntenset_el0, 0);
	EXPECT_EQ(0U, moving());
	wr(pmcntenset_el0, 1);
	EXPECT_EQ(CYCLE_COUNTER | 1, moving());

	wr(pmccntr_el0, 0);
	EXPECT_EQ(0U, moving());
	wr(pmcr_el0, PMCR_E);
	EXPECT_EQ(CYCLE_COUNTER | 1, moving());

	wr(pmevcntr0_el0, 0);
	usleep(20000);
	EXPECT_EQ(CYCLE_COUNTER | 1, moving());

	ASSERT_TRUE(vpmu_set_mediated(true));
	wr(pmevcntr0_el0, 0);
	EXPECT_EQ(CYCLE_COUNTER | 1, moving());
}

TEST_F(pmu, an_eviction_lasts_until_the_counter_is_enabled)
{
	for (int i = 3; i >= 0; i--)
		start(i, INST_RETIRED);
	start(4, CPU_CYCLES);
	ASSERT_TRUE(vpmu_set_room(2, 1));
	EXPECT_EQ(0x1cU, moving());
	ASSERT_TRUE(vpmu_set_room(VPMU_ALL, VPMU_ALL));
	EXPECT_EQ(0x1cU, moving());
	wr(pmcntenset_el0, 1);
	EXPECT_EQ(0x1dU, moving());
}

TEST_F(pmu, a_migration_zeroes_or_resets_one_vcpu)
{
	wr(pmevcntr1_el0, 1000);
	start(0, INST_RETIRED);
	ASSERT_TRUE(vpmu_reset(1));
	EXPECT_EQ(1000U, rd(pmevcntr1_el0));
	ASSERT_TRUE(vpmu_zero(0));
	EXPECT_EQ(0U, rd(pmevcntr1_el0));
	EXPECT_EQ(1U, moving());
	ASSERT_TRUE(vpmu_reset(0));
	EXPECT_EQ(5U << 11, rd(pmcr_el0));
	EXPECT_EQ(0U, rd(pmcntenset_el0));
	EXPECT_EQ(0U, rd(pmevtyper0_el0));
}

TEST_F(pmu, an_overflow_is_at_32_bits_and_chains_unless_counters_are_long)
{
	start(1, CHAIN);
	wr(pmevcntr0_el0, UINT32_MAX - 1000);
	start(0, INST_RETIRED);
	EXPECT_EQ(0U, rd(pmovsset_el0));
	spin(2000);
	EXPECT_EQ(1U, rd(pmovsset_el0));
	EXPECT_EQ(1U, rd(pmevcntr1_el0));

	wr(pmovsclr_el0, 1);
	wr(pmcr_el0, PMCR_E | PMCR_LP);
	wr(pmevcntr0_el0, UINT32_MAX - 1000);
	start(0, INST_RETIRED);
	spin(2000);
	EXPECT_EQ(0U, rd(pmovsset_el0));
	EXPECT_EQ(1U, rd(pmevcntr0_el0) >> 32);
}

TEST_F(pmu, pmceid_follows_the_filter_and_hides_stall_slots)
{
	start(0, BR_RETIRED);
	EXPECT_EQ(0x00000002U, rd(pmceid1_el0) & 0xe0000002);
	EXPECT_EQ(1U, moving());
	ASSERT_TRUE(vpmu_set_tier(VPMU_TIER_ARCHITECTURAL));
	EXPECT_EQ(0x4048070119U, rd(pmceid0_el0));
	EXPECT_EQ(0x12000018U, rd(pmceid1_el0));
	EXPECT_EQ(0U, moving());
	EXPECT_FALSE(vpmu_set_tier(VPMU_TIER_ENHANCED));
}

TEST_F(pmu, work_in_the_host_is_tallied)
{
	uint64_t created, reprogrammings, exits;

	start(0, INST_RETIRED);
	created = vpmu_stat(ST_HOST_EVENTS);
	reprogrammings = vpmu_stat(ST_REPROGRAMMINGS);
	exits = vpmu_stat(ST_EXITS);
	wr(pmevcntr0_el0, rd(pmevcntr0_el0));
	wr(pmcntenclr_el0, 1);
	wr(pmcntenset_el0, 1);
	EXPECT_EQ(created + 1, vpmu_stat(ST_HOST_EVENTS));
	EXPECT_EQ(reprogrammings + 4, vpmu_stat(ST_REPROGRAMMINGS));
	EXPECT_EQ(exits + 4, vpmu_stat(ST_EXITS));
}

/*
 * The instructions that CPU 0 runs until perf handles an overflow after @period of them. The event
 * is the CPU's: with a task's, a switch would clear the overflow before its interrupt came.
 */
static int64_t handled_after(uint64_t period)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.config = INST_RETIRED,
		.sample_period = period,
		.disabled = 1,
	};
	const int fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	int64_t count = -1;

	/* The event stops at its first overflow. */
	if (!ioctl(fd, PERF_EVENT_IOC_REFRESH, 1)) {
		spin(3000000);
		if (read(fd, &count, sizeof(count)) != sizeof(count))
			count = -1;
	}
	close(fd);
	return count;
}

TEST(an_interrupt_is_late_by_its_skid)
{
	const int64_t period = 200000, handler = 100000;
	cpu_set_t first = { { 1 } };

	ASSERT_EQ(0, sched_setaffinity(0, sizeof(first), &first));
	for (int64_t skid = 1000000; skid >= 0; skid -= 500000) {
		int64_t count;

		ASSERT_TRUE(vpmu_set_skid(skid));
		count = handled_after(period);
		EXPECT_GE(count, period + skid);
		EXPECT_LE(count, period + skid + handler);
	}
	vpmu_restore();
}

TEST_HARNESS_MAIN
