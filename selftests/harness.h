/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's test harness, with the patience that emulation needs. */
#ifndef GPMU_HARNESS_H
#define GPMU_HARNESS_H

#include <kselftest_harness.h>

/* The program's own "timeout:" line is the limit that matters. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 3600

#endif
