/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The emulated PMU's own tallies. Reading one works at any privilege and is not a PMU access.
 * Only an emulated guest has them: there, GPMU_EMULATED is set in the environment.
 */
#ifndef GPMU_VPMU_STATS_H
#define GPMU_VPMU_STATS_H

#include <stdint.h>

enum vpmu_stat {
	ST_RDMSR, /* on Arm, reads of any PMU register */
	ST_WRMSR, /* on Arm, writes to any PMU register */
	ST_RDPMC, /* 0 on Arm */
	ST_PMI, /* overflow interrupts */
	ST_INSN_OS,
	ST_INSN_USR,
	/* The rest are 0 on Arm. */
	ST_PMI_LOST, /* overflow interrupts that found LVTPC masked */
	ST_DENIED, /* selector writes that enabled a filtered event */
	ST_GP, /* PMU accesses that faulted */
};

struct vpmu_tally {
	uint64_t own; /* the calling vCPU's */
	uint64_t all; /* the sum over every vCPU */
};

#ifdef __x86_64__
static inline struct vpmu_tally vpmu_tally(enum vpmu_stat which)
{
	uint32_t a = 0x47504d55, b, c = which, d;

	__asm__ volatile("cpuid" : "+a"(a), "=b"(b), "+c"(c), "=d"(d));
	return (struct vpmu_tally){ (uint64_t)b << 32 | a, (uint64_t)d << 32 | c };
}
#else
#define VPMU_READ(n, t)                                                        \
	__asm__ volatile("mrs %0, s3_3_c11_c0_" #n "; mrs %1, s3_3_c11_c1_" #n \
			 : "=r"((t)->own), "=r"((t)->all))

static inline struct vpmu_tally vpmu_tally(enum vpmu_stat which)
{
	struct vpmu_tally tally = { 0, 0 };

	if (which == ST_RDMSR)
		VPMU_READ(0, &tally);
	else if (which == ST_WRMSR)
		VPMU_READ(1, &tally);
	else if (which == ST_PMI)
		VPMU_READ(3, &tally);
	else if (which == ST_INSN_OS)
		VPMU_READ(4, &tally);
	else if (which == ST_INSN_USR)
		VPMU_READ(5, &tally);
	return tally;
}
#endif

static inline uint64_t vpmu_stat(enum vpmu_stat which)
{
	return vpmu_tally(which).own;
}

#endif
