// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The emulated x86 PMU, register by register, through /dev/cpu/0/msr. Every other test trusts it.
 *
 * guest: emeraldrapids
 * guest: graniterapids tier=architectural VPMU_ROOM=3
 * module: unloaded
 */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "harness.h"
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
#define ALL_ON 0x7000000ffULL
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

/* A bitmap of the counters that move: general ones from bit 0, fixed ones from bit 8. */
static unsigned int moving(void)
{
	unsigned int map = 0;

	for (int i = 0; i < 11; i++) {
		uint32_t reg = i < 8 ? PMC0 + i : FIXED0 + i - 8;
		uint64_t before = rd(reg);

		for (volatile int spin = 0; spin < 65536; spin++)
			;
		map |= (rd(reg) != before) << i;
	}
	return map;
}

static unsigned int counters_for(uint32_t event)
{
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
	ASSERT_TRUE(wr(GLOBAL_CTRL, ALL_ON));
}

FIXTURE_TEARDOWN_PARENT(pmu)
{
	msr = open("/dev/cpu/0/msr", O_RDWR);
	for (int i = 0; i < 8; i++)
		wr(EVTSEL0 + i, 0);
	wr(FIXED_CTRL, 0);
	wr(ACK, ALL_ON);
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
	EXPECT_FALSE(wr(FIXED_CTRL, 0x1000));
	EXPECT_FALSE(wr(FIXED0 + 3, 0));
	EXPECT_FALSE(wr(STATUS, 0));
	EXPECT_FALSE(wr(GLOBAL_CTRL, 0x100));
	EXPECT_FALSE(wr(GLOBAL_CTRL, 8ULL << 32));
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
	wr(EVTSEL0, USER_ON | 0x060000c0);
	EXPECT_EQ(0x060000c0U, COUNT("mov $32766, %%ecx; 1: dec %%ecx; jnz 1b", NULL));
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
	if (getenv("VPMU_ROOM")) {
		/* This guest is ARCHITECTURAL. */
		EXPECT_EQ(0x07U, counters_for(0x00c0));
		EXPECT_EQ(0x00U, counters_for(0x3f24));
		return;
	}
	EXPECT_EQ(0xffU, counters_for(0x00c0));
	EXPECT_EQ(0xffU, counters_for(0x04a3));
	EXPECT_EQ(0x0fU, counters_for(0x05a3));
	EXPECT_EQ(0x0fU, counters_for(0x3f24));
	EXPECT_EQ(0x0fU, counters_for(0x81d0));
	EXPECT_EQ(0x01U, counters_for(0x04a4));
	EXPECT_EQ(0x01U, counters_for(0x01ce));
	EXPECT_EQ(0x00U, counters_for(0x412e));
}

TEST_F(pmu, fixed_counters_follow_their_events)
{
	/* Only Granite Rapids lists reference cycles. */
	bool reference = !strcmp(getenv("GPMU_PLATFORM"), "graniterapids");

	wr(FIXED_CTRL, 0x222);
	EXPECT_EQ(reference ? 0x700U : 0x300U, moving());
}

TEST_F(pmu, a_counter_without_room_freezes_until_there_is_some)
{
	bool crowded = getenv("VPMU_ROOM");

	for (int i = 7; i >= 4; i--)
		wr(EVTSEL0 + i, USER_ON | 0xc0);
	EXPECT_EQ(crowded ? 0xe0U : 0xf0U, moving());
	wr(EVTSEL0 + 7, 0);
	EXPECT_EQ(0x70U, moving());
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
