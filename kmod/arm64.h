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
#define ARM_EACH_COUNTER(f)                                                                        \
	f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14) f(15) f(16) \
		f(17) f(18) f(19) f(20) f(21) f(22) f(23) f(24) f(25) f(26) f(27) f(28) f(29) f(30)

#define ARM_READ_COUNT(n) \
	case n:           \
		return read_sysreg(pmevcntr##n##_el0);

/* Inline for the context switch. */
static __always_inline u64 gpmu_arm_read_count(u32 counter)
{
	switch (counter) {
		ARM_EACH_COUNTER(ARM_READ_COUNT)
	default:
		return read_sysreg(pmccntr_el0);
	}
}

void gpmu_arm_write_count(u32 counter, u64 value);
void gpmu_arm_write_type(u32 counter, u64 type);
u64 gpmu_arm_read_type(u32 counter);
u64 gpmu_arm_type(u64 key);

int gpmu_lease_init(void);

#endif /* GPMU_ARM64_H */
