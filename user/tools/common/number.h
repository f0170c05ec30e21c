/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Numbers as people type them, the same in every locale. Spaces around them and before a unit are
 * fine. The parse_ functions return 0, -EINVAL, or -ERANGE if the number is too large.
 */
#ifndef GPMU_TOOLS_NUMBER_H
#define GPMU_TOOLS_NUMBER_H

#include <stdint.h>

#define NO_DEADLINE UINT64_MAX

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

/* A whole number, exactly: 1500000, 1_500_000, 1.5M, 1500k, 1.5e6; k, M, G and T in any case. */
int parse_count(const char *text, uint64_t *count);

/*
 * 100ms, 1.5s, or a unit alone for one of it; ns, us, ms, s, m, h or d. A bare number is in units
 * of @bare_ns. At most INT64_MAX, so that adding it to the time cannot wrap.
 */
int parse_duration(const char *text, uint64_t bare_ns, uint64_t *ns);

/* A finite number with a decimal point, such as -0.5 or 2e9, and optionally k, M, G or T. */
int parse_real(const char *text, double *value);

/* CLOCK_MONOTONIC. */
uint64_t now_ns(void);

#endif
