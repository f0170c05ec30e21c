/* SPDX-License-Identifier: GPL-2.0-only */
/* Between arm64.c, which knows the registers, and arm64-lease.c, which knows perf. */
#ifndef GPMU_ARM64_H
#define GPMU_ARM64_H

#include <asm/sysreg.h>

#include "pmu.h"

#define ARM_CYCLE_COUNTER 31 /* after the 31 event counters, as in PMCNTENSET */
#define ARM_EVENT_SW_INCR 0x00
#define ARM_EVENT_CYCLES 0x11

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

/* Inline for the context switch. */
static __always_inline u64 gpmu_arm_read_count(u32 counter)
{
	u64 value;

	ARM_SWITCH(counter, ARM_READ_COUNT, value = read_sysreg(pmccntr_el0));
	return value;
}

void gpmu_arm_write_count(u32 counter, u64 value);
void gpmu_arm_write_type(u32 counter, u64 type);
u64 gpmu_arm_read_type(u32 counter);
u64 gpmu_arm_type(u64 key);

int gpmu_lease_init(void);

#endif /* GPMU_ARM64_H */
