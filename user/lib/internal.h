/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What every file of the library shares. */
#ifndef GPMU_INTERNAL_H
#define GPMU_INTERNAL_H

#include <errno.h>

#include "gpmu.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Records the thread's error, and returns -@code. The format may hold %m, for @code. */
int gpmu_fail(enum gpmu_error kind, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The same for a failed allocation. */
int gpmu_fail_memory(void);

/* The negative errno of the thread's last error, to pass on after a call that returned NULL. */
int gpmu_failure(void);

/* Says that the module is needed for @purpose, and is absent or closed to the user. */
int gpmu_fail_module(int code, const char *purpose);

#endif
