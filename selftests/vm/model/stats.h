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
	ST_PMI_LOST, /* x86: overflow interrupts that found LVTPC masked */
	ST_DENIED, /* x86: selector writes that enabled a filtered event */
	ST_GP, /* x86: PMU accesses that faulted */
	/*
	 * Times that KVM would leave the guest: PMU accesses, overflows, and on x86 CPUID and each
	 * APIC write but the end of an interrupt. On Arm, IPIs.
	 */
	ST_EXITS,
	ST_REPROGRAMMINGS, /* times that the host stopped or started a counter's event */
	ST_HOST_EVENTS, /* perf events that the host created */
	VPMU_STATS
};

#define VPMU_STATS_LEAF 0x47504d55

struct vpmu_tally {
	uint64_t own; /* the calling vCPU's */
	uint64_t all; /* the sum over every vCPU */
};

#ifdef __x86_64__
static inline struct vpmu_tally vpmu_tally(enum vpmu_stat which)
{
	uint32_t a = VPMU_STATS_LEAF, b, c = which, d;

	__asm__ volatile("cpuid" : "+a"(a), "=b"(b), "+c"(c), "=d"(d));
	return (struct vpmu_tally){ (uint64_t)b << 32 | a, (uint64_t)d << 32 | c };
}
#else
/* Tally n is in register n % 8 of group c0 or c2, and its sum in the next group. */
#define VPMU_READ(mine, sum, n, t)                                                            \
	__asm__ volatile("mrs %0, s3_3_c11_c" #mine "_" #n "; mrs %1, s3_3_c11_c" #sum "_" #n \
			 : "=r"((t)->own), "=r"((t)->all))

static inline struct vpmu_tally vpmu_tally(enum vpmu_stat which)
{
	struct vpmu_tally tally = { 0, 0 };

	if (which == ST_RDMSR)
		VPMU_READ(0, 1, 0, &tally);
	else if (which == ST_WRMSR)
		VPMU_READ(0, 1, 1, &tally);
	else if (which == ST_PMI)
		VPMU_READ(0, 1, 3, &tally);
	else if (which == ST_INSN_OS)
		VPMU_READ(0, 1, 4, &tally);
	else if (which == ST_INSN_USR)
		VPMU_READ(0, 1, 5, &tally);
	else if (which == ST_EXITS)
		VPMU_READ(2, 3, 1, &tally);
	else if (which == ST_REPROGRAMMINGS)
		VPMU_READ(2, 3, 2, &tally);
	else if (which == ST_HOST_EVENTS)
		VPMU_READ(2, 3, 3, &tally);
	return tally;
}
#endif

static inline uint64_t vpmu_stat(enum vpmu_stat which)
{
	return vpmu_tally(which).own;
}

#endif
