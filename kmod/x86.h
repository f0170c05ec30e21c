/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of the x86 back end that is inline. Include pmu.h. */
#ifndef GPMU_X86_H
#define GPMU_X86_H

#include <linux/types.h>

#include <asm/asm.h>

/* If the hypervisor has taken the counter away, RDPMC faults and the result is impossibly large. */
static __always_inline u64 gpmu_pmu_read(u32 index)
{
	u64 low, high = U32_MAX;

	asm volatile("1: rdpmc\n2:\n" _ASM_EXTABLE(1b, 2b)
		     : "=a"(low), "+d"(high)
		     : "c"(index)
		     : "memory");
	return high << 32 | low;
}

#endif /* GPMU_X86_H */
