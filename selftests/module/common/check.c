// SPDX-License-Identifier: GPL-2.0-or-later
#include <time.h>

#include "check.h"
#include "kselftest.h"

/* A busy host must never reach this. Emulated Arm time does not depend on the host. */
#ifdef __x86_64__
#define PATIENCE_NS (30 * SEC)
#else
#define PATIENCE_NS (5 * SEC)
#endif

void fail_at(const char *file, int line, const char *what)
{
	fprintf(stderr, "# %s:%d: %s (errno: %m)\n", file, line, what);
	_exit(KSFT_FAIL);
}

void equal_at(const char *file, int line, const char *what, long a, long b)
{
	if (a == b)
		return;
	fprintf(stderr, "# %s:%d: %s, but they are %ld and %ld\n", file, line, what, a, b);
	_exit(KSFT_FAIL);
}

void skip_test(const char *why)
{
	fprintf(stderr, "#      SKIP      %s\n", why);
	_exit(KSFT_SKIP);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SEC + now.tv_nsec;
}

void sleep_ms(unsigned int ms)
{
	usleep(ms * 1000);
}

void wait_at(const char *file, int line, const char *what, uint64_t since)
{
	if (now_ns() - since > PATIENCE_NS)
		fail_at(file, line, what);
	sleep_ms(2);
}
