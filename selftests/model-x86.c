// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The emulated x86 PMU, register by register, through /dev/cpu/0/msr. Every other test trusts it.
 *
 * suite: routine
 * guest: emeraldrapids
 * module: unloaded
 */
#include <cpuid.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "harness.h"
#include "vm/model/control.h"
#include "vm/model/stats.h"

enum {
	PMC0 = 0xc1,
	EVTSEL0 = 0x186,
	FIXED0 = 0x309,
	CAPABILITIES = 0x345,
	FIXED_CTRL = 0x38d,
	STATUS = 0x38e,
	GLOBAL_CTRL = 0x38f,
	ACK = 0x390,
	WIDE_PMC0 = 0x4c1,
};

#define USER_ON 0x410000
#define KERNEL_ON 0x420000
#define ALL_ON 0xf000000ffULL
#define MASK 0xffffffffffffULL
#define RDPMC_SWITCH "/sys/bus/event_source/devices/cpu/rdpmc"

/* What @code adds to counter 0. The reads themselves add three user instructions. */
#define COUNT(code, memory)                                                  \
	({                                                                   \
		uint32_t before, after;                                      \
		asm volatile("xor %%ecx, %%ecx; rdpmc; mov %%eax, %0;" code  \
			     "; xor %%ecx, %%ecx; rdpmc; mov %%eax, %1"      \
			     : "=&r"(before), "=&r"(after)                   \
			     : "r"(memory)                                   \
			     : "rax", "rcx", "rdx", "rdi", "r11", "memory"); \
		after - before;                                              \
	})

static int msr;

static bool wr(uint32_t reg, uint64_t value)
{
	return pwrite(msr, &value, sizeof(value), reg) == sizeof(value);
}

static uint64_t rd(uint32_t reg)
{
	uint64_t value;

	return pread(msr, &value, sizeof(value), reg) == sizeof(value) ? value : UINT64_MAX;
}

static bool put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	return write(fd, text, strlen(text)) > 0 && !close(fd);
}

static void spin(uint32_t instructions)
{
	instructions /= 2;
	asm volatile("1: dec %0; jnz 1b" : "+r"(instructions));
}

/* A bitmap of the counters that move: general ones from bit 0, fixed ones from bit 8. */
static unsigned int moving(void)
{
	unsigned int map = 0;

	for (int i = 0; i < 12; i++) {
		uint32_t reg = i < 8 ? PMC0 + i : FIXED0 + i - 8;
		uint64_t before = rd(reg);

		spin(65536);
		map |= (rd(reg) != before) << i;
	}
	return map;
}

static unsigned int counters_for(uint32_t event)
{
	for (int i = 0; i < 8; i++)
		wr(EVTSEL0 + i, 0);
	for (int i = 0; i < 8; i++)
		wr(EVTSEL0 + i, USER_ON | event);
	return moving();
}

FIXTURE(pmu){};

FIXTURE_SETUP(pmu)
{
	cpu_set_t first = { { 1 } };

	ASSERT_EQ(0, sched_setaffinity(0, sizeof(first), &first));
	ASSERT_EQ(0, system("[ -e /dev/cpu/0/msr ] || insmod msr.ko allow_writes=on"));
	msr = open("/dev/cpu/0/msr", O_RDWR);
	ASSERT_TRUE(vpmu_set_mediated(false));
	ASSERT_TRUE(vpmu_reset(0));
	ASSERT_TRUE(wr(GLOBAL_CTRL, ALL_ON));
}

FIXTURE_TEARDOWN_PARENT(pmu)
{
	vpmu_restore();
	vpmu_reset(0);
	put(RDPMC_SWITCH, "1");
}

TEST_F(pmu, reserved_bits_and_absent_registers_fault)
{
	EXPECT_EQ(1U << 13, rd(CAPABILITIES));
	EXPECT_FALSE(wr(CAPABILITIES, 0));
	EXPECT_FALSE(wr(EVTSEL0, 1 << 21));
	EXPECT_FALSE(wr(EVTSEL0, 1ULL << 32));
	EXPECT_FALSE(wr(EVTSEL0 + 8, 0));
	EXPECT_FALSE(wr(FIXED_CTRL, 4));
	EXPECT_FALSE(wr(FIXED_CTRL, 0x10000));
	EXPECT_FALSE(wr(FIXED0 + 4, 0));
	EXPECT_FALSE(wr(STATUS, 0));
	EXPECT_FALSE(wr(GLOBAL_CTRL, 0x100));
	EXPECT_FALSE(wr(GLOBAL_CTRL, 16ULL << 32));
	EXPECT_FALSE(wr(ACK, 0x100));
	EXPECT_TRUE(wr(ACK, 3ULL << 62));
}

TEST_F(pmu, only_the_alias_takes_a_full_width_write)
{
	wr(PMC0, 0x180000000);
	EXPECT_EQ(0xffff80000000U, rd(PMC0));
	wr(WIDE_PMC0, 0x180000000);
	EXPECT_EQ(0x180000000U, rd(PMC0));
	EXPECT_FALSE(wr(WIDE_PMC0, MASK + 1));
}

TEST_F_SIGNAL(pmu, rdpmc_needs_permission, SIGSEGV)
{
	__builtin_ia32_rdpmc(0);
}

TEST_F(pmu, instructions_are_exact)
{
	char *fresh = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ASSERT_TRUE(put(RDPMC_SWITCH, "2"));
	wr(EVTSEL0, USER_ON | 0xc0);
	EXPECT_EQ(3U + 1, COUNT("nop", fresh));
	EXPECT_EQ(3U + 2, COUNT("pause; pause", fresh));
	EXPECT_EQ(3U + 2, COUNT("mov $110, %%eax; syscall", fresh));
	/* Across a page fault, a repeated instruction, and timer interrupts. */
	EXPECT_EQ(3U + 1, COUNT("movb $1, (%2)", fresh));
	EXPECT_EQ(3U + 3, COUNT("mov %2, %%rdi; mov $60000, %%ecx; rep stosb", fresh));
	EXPECT_EQ(3U + 18000001, COUNT("mov $9000000, %%ecx; 1: dec %%ecx; jnz 1b", fresh));

	wr(EVTSEL0, KERNEL_ON | 0xc0);
	EXPECT_LT(20U, COUNT("mov $110, %%eax; syscall", fresh));
	wr(GLOBAL_CTRL, 0);
	EXPECT_EQ(0U, COUNT("mov $110, %%eax; syscall", fresh));
}

TEST_F(pmu, a_rate_spells_the_encoding)
{
	ASSERT_TRUE(put(RDPMC_SWITCH, "2"));
	wr(PMC0, 0);
	wr(EVTSEL0, USER_ON | 0x060001ae);
	EXPECT_EQ(0x060001aeU, COUNT("mov $32766, %%ecx; 1: dec %%ecx; jnz 1b", NULL));
}

TEST_F(pmu, a_wrap_without_int_only_sets_the_status)
{
	uint64_t interrupts = vpmu_stat(ST_PMI);

	wr(WIDE_PMC0 + 1, MASK - 2);
	wr(EVTSEL0 + 1, USER_ON | 0xc0);
	EXPECT_EQ(2U, rd(STATUS));
	EXPECT_GT(100000U, rd(PMC0 + 1));
	EXPECT_EQ(interrupts, vpmu_stat(ST_PMI));
	wr(ACK, 2);
	EXPECT_EQ(0U, rd(STATUS));
}

TEST_F(pmu, accesses_are_tallied)
{
	uint64_t reads = vpmu_stat(ST_RDMSR), writes = vpmu_stat(ST_WRMSR);

	wr(EVTSEL0, rd(EVTSEL0));
	wr(EVTSEL0, 0);
	EXPECT_EQ(reads + 1, vpmu_stat(ST_RDMSR));
	EXPECT_EQ(writes + 2, vpmu_stat(ST_WRMSR));
}

TEST_F(pmu, events_count_only_where_wired_and_allowed)
{
	EXPECT_EQ(0xffU, counters_for(0x00c0));
	EXPECT_EQ(0xffU, counters_for(0x04a3));
	EXPECT_EQ(0x0fU, counters_for(0x05a3));
	EXPECT_EQ(0x0fU, counters_for(0x3f24));
	EXPECT_EQ(0x0fU, counters_for(0x81d0));
	EXPECT_EQ(0x01U, counters_for(0x04a4));
	EXPECT_EQ(0x01U, counters_for(0x01ce));
	EXPECT_EQ(0x00U, counters_for(0x412e));
}

TEST_F(pmu, without_wiring_the_host_chooses_among_its_own_counters)
{
	ASSERT_TRUE(vpmu_set_wiring(false));
	for (int i = 7; i >= 3; i--)
		wr(EVTSEL0 + i, USER_ON | 0x3f24);
	EXPECT_EQ(0xf0U, moving());
}

static uint32_t absent_events(void)
{
	uint32_t a, b, c, d;

	__cpuid_count(0xa, 0, a, b, c, d);
	return b;
}

TEST_F(pmu, the_filter_changes_under_running_counters)
{
	EXPECT_EQ(0x18U, absent_events());
	EXPECT_EQ(0x00U, counters_for(0x412e));
	ASSERT_TRUE(vpmu_set_tier(VPMU_TIER_ENHANCED));
	EXPECT_EQ(0x00U, absent_events());
	EXPECT_EQ(0xffU, moving());
	ASSERT_TRUE(vpmu_deny(0x412e));
	EXPECT_EQ(0x00U, moving());
	ASSERT_TRUE(vpmu_set_tier(VPMU_TIER_ARCHITECTURAL));
	EXPECT_EQ(0x00U, counters_for(0x3f24));
	ASSERT_TRUE(vpmu_restore());
	EXPECT_EQ(0x0fU, moving());
}

TEST_F(pmu, fixed_counters_follow_their_events)
{
	/* Emerald Rapids does not list reference cycles. */
	wr(FIXED_CTRL, 0x2222);
	EXPECT_EQ(0xb00U, moving());
	ASSERT_TRUE(vpmu_allow(0x13c));
	EXPECT_EQ(0xf00U, moving());
	ASSERT_TRUE(vpmu_allow_fixed(0x2));
	EXPECT_EQ(0x200U, moving());
}

TEST_F(pmu, an_eviction_lasts_until_the_control_changes)
{
	for (int i = 7; i >= 4; i--)
		wr(EVTSEL0 + i, USER_ON | 0xc4);
	ASSERT_TRUE(vpmu_set_room(2, VPMU_ALL));
	EXPECT_EQ(0xc0U, moving());
	ASSERT_TRUE(vpmu_set_room(VPMU_ALL, VPMU_ALL));
	wr(EVTSEL0 + 7, 0);
	wr(EVTSEL0 + 4, USER_ON | 0xc4);
	wr(PMC0 + 4, 0);
	EXPECT_EQ(0x40U, moving());
	wr(EVTSEL0 + 4, 0);
	wr(EVTSEL0 + 4, USER_ON | 0xc4);
	EXPECT_EQ(0x50U, moving());
	wr(GLOBAL_CTRL, 0);
	wr(GLOBAL_CTRL, ALL_ON);
	EXPECT_EQ(0x70U, moving());
}

TEST_F(pmu, instructions_and_cycles_take_a_fixed_counter_of_the_host_first)
{
	ASSERT_TRUE(vpmu_set_room(3, VPMU_ALL));
	EXPECT_EQ(0x07U, counters_for(0xc4));
	EXPECT_EQ(0x0fU, counters_for(0xc0));
	EXPECT_EQ(0x0fU, counters_for(0x3c));
	ASSERT_TRUE(vpmu_set_room(1, 0));
	EXPECT_EQ(0x00U, counters_for(0x412e));
	wr(FIXED_CTRL, 0x2022);
	EXPECT_EQ(0x100U, moving());
}

TEST_F(pmu, a_frozen_counter_counts_trapped_instructions)
{
	ASSERT_TRUE(put(RDPMC_SWITCH, "2"));
	ASSERT_TRUE(vpmu_set_room(0, 0));
	wr(EVTSEL0, USER_ON | 0xc0);
	EXPECT_EQ(1U, COUNT("nop; nop", NULL));
	EXPECT_EQ(2U, COUNT("nop; rdpmc", NULL));
	ASSERT_TRUE(vpmu_set_mediated(true));
	EXPECT_EQ(3U + 2, COUNT("nop; rdpmc", NULL));
}

/* With 1M instructions counted, write a counter to wrap 100,000 later. How late is the overflow? */
static uint64_t overflow_after_write(bool stop_first)
{
	wr(EVTSEL0, 0);
	wr(PMC0, 0);
	wr(ACK, 1);
	wr(EVTSEL0, USER_ON | 0xc0);
	spin(1000000);
	if (stop_first)
		wr(EVTSEL0, 0);
	wr(WIDE_PMC0, -100000 & MASK);
	wr(EVTSEL0, USER_ON | 0xc0);
	for (int i = 0; i < 1000 && !rd(STATUS); i++)
		spin(10000);
	return rd(PMC0);
}

TEST_F(pmu, writing_a_running_counter_delays_its_overflow)
{
	EXPECT_EQ(10U, overflow_after_write(false) / 100000);
	EXPECT_EQ(0U, overflow_after_write(true) / 100000);
	ASSERT_TRUE(vpmu_set_mediated(true));
	EXPECT_EQ(0U, overflow_after_write(false) / 100000);
}

/* Arm a counter for one event. What does it read when it overflows? */
static uint64_t overflow_of_one(void)
{
	wr(EVTSEL0, 0);
	wr(WIDE_PMC0, MASK);
	wr(ACK, 1);
	wr(EVTSEL0, USER_ON | 0x01);
	for (int i = 0; i < 1000 && !rd(STATUS); i++)
		spin(1000);
	return rd(PMC0);
}

TEST_F(pmu, a_period_is_at_least_two)
{
	ASSERT_TRUE(vpmu_allow(0x01));
	EXPECT_EQ(1U, overflow_of_one());
	ASSERT_TRUE(vpmu_set_mediated(true));
	EXPECT_EQ(0U, overflow_of_one());
}

TEST_F(pmu, a_write_keeps_the_fraction_of_an_event)
{
	uint64_t events = 0;

	ASSERT_TRUE(vpmu_allow(0x01));
	wr(EVTSEL0, USER_ON | 0x01);
	for (int i = 0; i < 21; i++) {
		spin(65536 / 2);
		events += rd(PMC0);
		wr(PMC0, 0);
	}
	EXPECT_EQ(10U, events);
}

TEST_F(pmu, a_migration_zeroes_or_resets_one_vcpu)
{
	wr(PMC0 + 1, 1000);
	wr(EVTSEL0, USER_ON | 0xc4);
	ASSERT_TRUE(vpmu_reset(1));
	EXPECT_EQ(1000U, rd(PMC0 + 1));
	ASSERT_TRUE(vpmu_zero(0));
	EXPECT_EQ(0U, rd(PMC0 + 1));
	EXPECT_EQ(0x01U, moving());
	ASSERT_TRUE(vpmu_reset(VPMU_ALL));
	EXPECT_EQ(0U, rd(EVTSEL0));
	EXPECT_EQ(0xffU, rd(GLOBAL_CTRL));
	EXPECT_FALSE(vpmu_zero(2));
}

TEST_F(pmu, work_in_the_host_is_tallied)
{
	const uint64_t created = vpmu_stat(ST_HOST_EVENTS), before = vpmu_stat(ST_REPROGRAMMINGS);
	uint64_t exits;

	wr(EVTSEL0, USER_ON | 0xc4);
	wr(EVTSEL0, USER_ON | 0xc4);
	wr(EVTSEL0, 0);
	wr(EVTSEL0, USER_ON | 0xc4);
	EXPECT_EQ(created + 1, vpmu_stat(ST_HOST_EVENTS));
	EXPECT_EQ(before + 3, vpmu_stat(ST_REPROGRAMMINGS));

	/* Each sleep sets the APIC's timer, and KVM must count that instruction. */
	wr(EVTSEL0, KERNEL_ON | 0xc0);
	EXPECT_EQ(created + 2, vpmu_stat(ST_HOST_EVENTS));
	exits = vpmu_stat(ST_EXITS);
	for (int i = 0; i < 10; i++)
		usleep(10000);
	EXPECT_LE(exits + 10, vpmu_stat(ST_EXITS));
	EXPECT_LE(before + 4 + 10, vpmu_stat(ST_REPROGRAMMINGS));
}

/* How many instructions after a second RDPMC does perf sample an overflow that came long before? */
static int64_t sampled_after(uint32_t delay)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.config = 0xc0,
		.sample_period = 1000000,
		.sample_type = PERF_SAMPLE_IP,
		.exclude_kernel = 1,
	};
	const int fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	uint64_t *ring = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	uint64_t nops, ip;

	if (ring == MAP_FAILED || !vpmu_place_nmi(2, delay))
		return -1;
	spin(1500000);
	asm volatile("xor %%ecx, %%ecx; lea 1f(%%rip), %0; rdpmc; rdpmc; 1: .fill 64, 1, 0x90"
		     : "=&r"(nops)
		     :
		     : "rax", "rcx", "rdx", "memory");
	ip = ring[512 + 1];
	munmap(ring, 8192);
	close(fd);
	return ip - nops;
}

TEST_F(pmu, an_nmi_lands_where_it_is_placed)
{
	static const uint32_t delays[] = { 0, 1, 2, 37 };

	ASSERT_TRUE(put(RDPMC_SWITCH, "2"));
	for (size_t i = 0; i < ARRAY_SIZE(delays); i++) {
		int64_t landed = -1;

		/* The instructions of a timer interrupt count too. */
		for (int try = 0; try < 20 && landed != delays[i]; try++)
			landed = sampled_after(delays[i]);
		EXPECT_EQ(delays[i], landed);
	}
}

TEST_F(pmu, suspend_resets_the_registers)
{
	wr(EVTSEL0, USER_ON | 0xc0);
	wr(FIXED_CTRL, 0x2);
	ASSERT_TRUE(put("/sys/class/rtc/rtc0/wakealarm", "+3"));
	ASSERT_TRUE(put("/sys/power/state", "mem"));
	EXPECT_EQ(0U, rd(EVTSEL0));
	EXPECT_EQ(0U, rd(FIXED_CTRL));
	EXPECT_EQ(0U, rd(FIXED0));
}

/* Debian's QEMU 7.2 leaks the ADD's operand into RFLAGS here, which crashes kernels. */
TEST(cmpxchg16b_keeps_the_flags)
{
	__int128 target = 0;
	uint64_t flags;

	asm volatile("sub $128, %%rsp; pushf; popf; add %2, %%rax; cmpxchg16b (%1);"
		     "pushf; pop %0; add $128, %%rsp"
		     : "=r"(flags)
		     : "r"(&target), "r"(0x7f000000UL)
		     : "rax", "rdx", "memory");
	EXPECT_EQ(0U, flags >> 24);
}

TEST_HARNESS_MAIN
