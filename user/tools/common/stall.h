/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Output whose reader has stalled, like a paused pager. A tool takes its signals by polling, so
 * without these calls a write that blocks would keep it from ever seeing one.
 */
#ifndef GPMU_TOOLS_STALL_H
#define GPMU_TOOLS_STALL_H

#include <stdbool.h>
#include <stddef.h>

/*
 * From now on, a call below that blocks runs @is_ending ten times a second. Once that has been
 * true for two seconds in which nothing was written, the call fails with ETIMEDOUT.
 */
void stall_guard(bool (*is_ending)(void));

/* Writes everything, or returns false with errno set. */
bool stall_write(int fd, const char *data, size_t size);

/* open(), which blocks on a FIFO that has no reader. */
int stall_open(const char *path, int flags);

#endif
