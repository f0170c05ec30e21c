/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The arithmetic of an x86 counter of @width bits; pure, so that host tests can build it.
 *
 * Others may zero a counter, and that must not pass for a step forward. So a free-running counter
 * starts half-way and is moved back there before it reaches the top quarter, from where zero would
 * be a plausible step away.
 */
#ifndef GPMU_WRAP_H
#define GPMU_WRAP_H

#include <linux/types.h>

static inline u64 gpmu_wrap_mask(u32 width)
{
	return ~0ULL >> (64 - width);
}

static inline u64 gpmu_wrap_centre(u32 width)
{
	return 1ULL << (width - 1);
}

/* No true difference between two reads is this large, given the period below. */
static inline u64 gpmu_wrap_limit(u32 width)
{
	return 1ULL << (width - 2);
}

/* A minute at 48 bits, in which the fastest occupancy event covers a 25th of the range. */
static inline u64 gpmu_wrap_period_ns(u32 width)
{
	return 60000000000ULL >> (width < 48 ? 48 - width : 0);
}

static inline u64 gpmu_wrap_delta(u32 width, u64 last, u64 now)
{
	return (now - last) & gpmu_wrap_mask(width);
}

/* Whether a counter that began at @start should begin again. */
static inline bool gpmu_wrap_strayed(u32 width, u64 start, u64 now)
{
	return now < start || now >= gpmu_wrap_centre(width) + gpmu_wrap_limit(width) / 2;
}

#endif /* GPMU_WRAP_H */
