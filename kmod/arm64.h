/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of the Arm back end that is inline. Include pmu.h. */
#ifndef GPMU_ARM64_H
#define GPMU_ARM64_H

#include <linux/bits.h>

#include <asm/sysreg.h>

#define ARM_CYCLE_COUNTER 31 /* after the 31 event counters, as in PMCNTENSET */

/*
 * The driver uses 32 bits of a 64-bit counter, and fills the rest with ones. We look at some of
 * those too, so that a counter that was zeroed stays below its last reading however far it runs.
 */
#define ARM_LONG_MASK GENMASK_ULL(47, 0)

/* The number in a register's name has to be a constant. PMSELR would cost a second trap. */
#define ARM_CASE(n, access) \
	case n:             \
		access(n);  \
		break

#define ARM_SWITCH(counter, access, cycles)   \
	do {                                  \
		switch (counter) {            \
			ARM_CASE(0, access);  \
			ARM_CASE(1, access);  \
			ARM_CASE(2, access);  \
			ARM_CASE(3, access);  \
			ARM_CASE(4, access);  \
			ARM_CASE(5, access);  \
			ARM_CASE(6, access);  \
			ARM_CASE(7, access);  \
			ARM_CASE(8, access);  \
			ARM_CASE(9, access);  \
			ARM_CASE(10, access); \
			ARM_CASE(11, access); \
			ARM_CASE(12, access); \
			ARM_CASE(13, access); \
			ARM_CASE(14, access); \
			ARM_CASE(15, access); \
			ARM_CASE(16, access); \
			ARM_CASE(17, access); \
			ARM_CASE(18, access); \
			ARM_CASE(19, access); \
			ARM_CASE(20, access); \
			ARM_CASE(21, access); \
			ARM_CASE(22, access); \
			ARM_CASE(23, access); \
			ARM_CASE(24, access); \
			ARM_CASE(25, access); \
			ARM_CASE(26, access); \
			ARM_CASE(27, access); \
			ARM_CASE(28, access); \
			ARM_CASE(29, access); \
			ARM_CASE(30, access); \
		default:                      \
			cycles;               \
		}                             \
	} while (0)

#define ARM_READ_COUNT(n) (value = read_sysreg(pmevcntr##n##_el0))

static __always_inline u64 gpmu_pmu_read(u32 index)
{
	u64 value;

	ARM_SWITCH(index, ARM_READ_COUNT, value = read_sysreg(pmccntr_el0));
	return value & ARM_LONG_MASK;
}

#endif /* GPMU_ARM64_H */
