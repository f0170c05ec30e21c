/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a helper ends the test that called it. Each test has a process of its own. */
#ifndef COMMON_CHECK_H
#define COMMON_CHECK_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MSEC 1000000ULL
#define SEC (1000 * MSEC)

_Noreturn void fail_at(const char *file, int line, const char *what);
void equal_at(const char *file, int line, const char *what, long a, long b);
_Noreturn void skip_test(const char *why);
void wait_at(const char *file, int line, const char *what, uint64_t since);
uint64_t now_ns(void);
void sleep_ms(unsigned int ms);

#define must(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))

#define must_equal(a, b) equal_at(__FILE__, __LINE__, #a " == " #b, a, b)

/* For what a real instance may lack. The emulated guests are set up to have it all. */
#define need(condition) ((condition) ? (void)0 : skip_test("needs " #condition))

/* Waits for what has to happen. */
#define eventually(condition)                               \
	for (const uint64_t since = now_ns(); !(condition); \
	     wait_at(__FILE__, __LINE__, "never: " #condition, since))

/* A system call's result, with -errno for a failure. */
static inline long result(long ret)
{
	return ret < 0 ? -errno : ret;
}

#endif
