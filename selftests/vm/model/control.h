/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Changes the emulated hypervisor while the guest runs. The calls work at any privilege, and are
 * neither PMU accesses nor exits. Each returns false if the model refused its arguments.
 * Only an emulated guest has them: there, GPMU_EMULATED is set in the environment.
 *
 * A setting holds for every vCPU until vpmu_restore(), which the test runner calls between
 * programs. The helper `vpmu` offers the same to scripts.
 */
#ifndef GPMU_VPMU_CONTROL_H
#define GPMU_VPMU_CONTROL_H

#include <stdbool.h>
#include <stdint.h>

enum vpmu_request {
	VPMU_DO_RESTORE,
	VPMU_DO_RATE,
	VPMU_DO_ROOM,
	VPMU_DO_FILTER,
	VPMU_DO_FILTER_FIXED,
	VPMU_DO_TIER,
	VPMU_DO_INTERRUPTS,
	VPMU_DO_SKID,
	VPMU_DO_MEDIATED,
	VPMU_DO_WIRING,
	VPMU_DO_ZERO,
	VPMU_DO_RESET,
	VPMU_DO_NMI,
	VPMU_DO_USER_ACCESS,
};

enum vpmu_tier {
	VPMU_TIER_ARCHITECTURAL,
	VPMU_TIER_STANDARD,
	VPMU_TIER_ENHANCED, /* x86 only */
	VPMU_TIER_UNFILTERED,
};

#define VPMU_CONTROL_LEAF 0x47504d56
#define VPMU_ALL 0xffff /* as a room, no limit; as a vCPU, every one */

/* The model gets one word: the request in bits 48 and up, @a in bits 32 to 47, and @b below. */
static inline bool vpmu_request(enum vpmu_request request, uint16_t a, uint32_t b)
{
#ifdef __x86_64__
	uint32_t eax = VPMU_CONTROL_LEAF, high = (uint32_t)request << 16 | a;

	__asm__ volatile("cpuid" : "+a"(eax), "+d"(high), "+b"(b) : : "rcx", "memory");
	return eax == 1;
#else
	uint64_t word = (uint64_t)request << 48 | (uint64_t)a << 32 | b;

	__asm__ volatile("msr s3_3_c11_c4_0, %0; mrs %0, s3_3_c11_c4_0" : "+r"(word) : : "memory");
	return word == 1;
#endif
}

/* Every setting as the guest was booted with it. Frozen counters thaw. */
static inline bool vpmu_restore(void)
{
	return vpmu_request(VPMU_DO_RESTORE, 0, 0);
}

/* Counters see only this percentage of their events. Arm's cycle counter sees them all. */
static inline bool vpmu_set_rate(uint32_t percent)
{
	return vpmu_request(VPMU_DO_RATE, 0, percent);
}

/*
 * The host has only so many of its own counters for each vCPU. Arm's one fixed counter is the
 * cycle counter. Instructions (x86) and cycles take the host's fixed counter if it is free and a
 * general one if not, whichever counter the guest uses for them.
 *
 * The newest events that do not fit freeze. More room does not thaw one: on x86 its selector or
 * its bit in GLOBAL_CTRL must change, and on Arm it must be enabled or written.
 * A mediated PMU always has room.
 */
static inline bool vpmu_set_room(uint16_t general, uint16_t fixed)
{
	return vpmu_request(VPMU_DO_ROOM, general, fixed);
}

/* @event is umask << 8 | event on x86. A fixed counter follows its event. */
static inline bool vpmu_allow(uint16_t event)
{
	return vpmu_request(VPMU_DO_FILTER, event, true);
}

static inline bool vpmu_deny(uint16_t event)
{
	return vpmu_request(VPMU_DO_FILTER, event, false);
}

/* x86: exactly the fixed counters in this bitmap count, whatever events are allowed. */
static inline bool vpmu_allow_fixed(uint32_t bitmap)
{
	return vpmu_request(VPMU_DO_FILTER_FIXED, 0, bitmap);
}

/* Replaces the filter. CPUID and PMCEID follow, but perf read them at boot. */
static inline bool vpmu_set_tier(enum vpmu_tier tier)
{
	return vpmu_request(VPMU_DO_TIER, 0, tier);
}

/* Whether an overflow interrupts. */
static inline bool vpmu_set_interrupts(bool on)
{
	return vpmu_request(VPMU_DO_INTERRUPTS, 0, on);
}

/* An overflow's interrupt comes this many instructions late. */
static inline bool vpmu_set_skid(uint32_t instructions)
{
	return vpmu_request(VPMU_DO_SKID, 0, instructions);
}

/* Counters behave as hardware, and not as events in the host. */
static inline bool vpmu_set_mediated(bool on)
{
	return vpmu_request(VPMU_DO_MEDIATED, 0, on);
}

/* x86: if off, an event counts on any general counter, since the host chooses the real one. */
static inline bool vpmu_set_wiring(bool on)
{
	return vpmu_request(VPMU_DO_WIRING, 0, on);
}

/* Arm: user mode may use the PMU's registers, whatever PMUSERENR says. x86 has msr.ko for that. */
static inline bool vpmu_set_user_access(bool on)
{
	return vpmu_request(VPMU_DO_USER_ACCESS, 0, on);
}

/* The counters of vCPU @cpu become 0, and its controls stay. */
static inline bool vpmu_zero(uint16_t cpu)
{
	return vpmu_request(VPMU_DO_ZERO, cpu, 0);
}

/* Every PMU register of vCPU @cpu becomes as at power-on. */
static inline bool vpmu_reset(uint16_t cpu)
{
	return vpmu_request(VPMU_DO_RESET, cpu, 0);
}

/*
 * x86: raise the calling vCPU's overflow interrupt, once, exactly @instructions after its
 * @access'th PMU access from now (1 is the next; 0 cancels). Until then the interrupts of real
 * overflows are held back. If no counter has overflowed by then, each one that may interrupt gets
 * its status bit and keeps its value, so that perf's handler claims the NMI and reloads it. If none
 * may interrupt, nothing is raised. ST_PMI tells whether the interrupt came.
 */
static inline bool vpmu_place_nmi(uint16_t access, uint32_t instructions)
{
	return vpmu_request(VPMU_DO_NMI, access, instructions);
}

#endif
