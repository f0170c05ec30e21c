/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's one-line files, in sysfs and /proc. Each path is a format, as for printf(). */
#ifndef GPMU_TOOLS_SYSFS_H
#define GPMU_TOOLS_SYSFS_H

#include <stdint.h>

#include "message.h"

/* The first line without its end, for free(); NULL if the file cannot be read. */
char *sysfs_line(const char *path, ...) PRINTF_LIKE(1, 2);

/* The decimal number with which the file starts, or else @missing. */
int64_t sysfs_number(int64_t missing, const char *path, ...) PRINTF_LIKE(2, 3);

#endif
