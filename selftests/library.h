/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the library's tests share. */
#ifndef GPMU_SELFTESTS_LIBRARY_H
#define GPMU_SELFTESTS_LIBRARY_H

#include <fcntl.h>
#include <gpmu.h>
#include <sched.h>

#include "harness.h"

#define MILLION 1000000UL

/* More than the counters hold at once, of the STANDARD tier. */
#ifdef __x86_64__
#define MANY_EVENTS "r3f24,r2124,r2224,r2424,r2724,r2824,rc124,rc224"
#else
#define MANY_EVENTS "r4,r14,r16,r17,r1b,r21,r23,r24"
#endif
#define NR_MANY_EVENTS 8

/* Asserts that library calls succeeded, and shows the message if they did not. */
#define MUST(condition) ASSERT_TRUE((bool)(condition)) TH_LOG("%s", gpmu_error_message())

#define EXPECT_BETWEEN(value, low, high)          \
	do {                                      \
		const uint64_t got = (value);     \
                                                  \
		EXPECT_GE(got, (uint64_t)(low));  \
		EXPECT_LE(got, (uint64_t)(high)); \
	} while (0)

static inline bool emulated(void)
{
	return getenv("GPMU_EMULATED") && *getenv("GPMU_EMULATED");
}

/* Retires this even number of instructions. */
static inline void retire(uint64_t instructions)
{
#ifdef __x86_64__
	__asm__ volatile("1: sub $2, %0; jnz 1b" : "+r"(instructions) : : "cc", "memory");
#else
	__asm__ volatile("1: subs %0, %0, #2; b.ne 1b" : "+r"(instructions) : : "cc", "memory");
#endif
}

static inline void move_to(int cpu)
{
	cpu_set_t cpus = {};

	CPU_SET(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static inline bool put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool written = write(fd, text, strlen(text)) > 0;

	close(fd);
	return written;
}

static inline void retire_in(const char *procs, uint64_t instructions)
{
	if (!fork()) {
		put(procs, "0");
		retire(instructions);
		_exit(0);
	}
	wait(NULL);
}

static inline struct gpmu_set *set_of(struct gpmu_machine *machine, const char *text,
				      uint32_t flags)
{
	struct gpmu_events *events = gpmu_events_new(machine);
	struct gpmu_set *set = NULL;

	if (gpmu_events_add(events, text, GPMU_EVENTS_SKIP_REFUSED) >= 0)
		set = gpmu_set_new(events, flags);
	gpmu_events_free(events);
	return set;
}

static inline struct gpmu_value value_of(struct gpmu_set *set, size_t row, size_t event)
{
	struct gpmu_snapshot *snapshot = gpmu_set_read(set);
	struct gpmu_value value = *gpmu_snapshot_value(snapshot, row, event);

	gpmu_snapshot_free(snapshot);
	return value;
}

#endif
