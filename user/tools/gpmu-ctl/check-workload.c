// SPDX-License-Identifier: GPL-2.0-or-later
/* The workloads, and counting them through the library. */
#include <math.h>
#include <sched.h>
#include <stdlib.h>

#include "check.h"

#define LINE_BYTES 64
#define BUFFER_BYTES (8U << 20) /* four times the largest second-level cache */
#define STEPS 65536

#ifdef __x86_64__
void spin(uint64_t instructions)
{
	uint64_t turns = instructions / 2;

	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
}

static void evict(const volatile uint8_t *line)
{
	__asm__ volatile("clflush %0; mfence" : : "m"(*line) : "memory");
}
#else
void spin(uint64_t instructions)
{
	uint64_t turns = instructions / 2;

	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
}

/* No Arm tier counts beyond the second level, which the buffer outgrows. */
static void evict(const volatile uint8_t *line)
{
}
#endif

void known_loop(void)
{
	spin(LOOP_LENGTH);
}

void exercise(void)
{
	static volatile uint8_t buffer[BUFFER_BYTES];
	uint32_t random = 1;

	for (int step = 0; step < STEPS; step++) {
		volatile uint8_t *line;

		random ^= random << 13;
		random ^= random >> 17;
		random ^= random << 5;
		line = &buffer[random % BUFFER_BYTES & ~(LINE_BYTES - 1)];
		if (random >> 28 == 0)
			evict(line);
		*line = *line + 1;
		if (random >> 31)
			buffer[0] = buffer[1];
	}
}

bool run_on(struct checker *checker, int cpu)
{
	cpu_set_t set[GPMU_MAX_CPUS / CPU_SETSIZE];

	CPU_ZERO_S(sizeof(set), set);
	CPU_SET_S(cpu, sizeof(set), set);
	return !sched_setaffinity(0, sizeof(set), set) ||
	       report(checker, RESULT_SKIP, "cannot run on CPU %d: %m", cpu);
}

double percent_off(uint64_t count, uint64_t expected)
{
	return 100 * fabs((double)count - (double)expected) / (double)(expected ? expected : 1);
}

bool is_near(uint64_t count, uint64_t expected)
{
	return percent_off(count, expected) <= 100 * TOLERANCE;
}

static struct gpmu_events *make_events(struct checker *checker, const char *event, size_t nr,
				       size_t nr_armed, uint64_t threshold)
{
	struct gpmu_events *events = gpmu_events_new(checker->machine);
	char *text = xasprintf("%s:uD", event);

	for (size_t i = 0; events && i < nr; i++) {
		if (gpmu_events_add(events, text, 0) < 0 ||
		    (i < nr_armed &&
		     gpmu_events_set_threshold(events, i, GPMU_TRIGGER_EVERY, threshold, 0, 0,
					       "gpmu-ctl check"))) {
			gpmu_events_free(events);
			events = NULL;
		}
	}
	free(text);
	return events;
}

struct gpmu_set *open_set(struct checker *checker, const char *event, size_t nr, size_t nr_armed,
			  uint64_t threshold, uint32_t flags)
{
	struct gpmu_events *events = make_events(checker, event, nr, nr_armed, threshold);
	struct gpmu_set *set = events ? gpmu_set_new(events, flags) : NULL;

	gpmu_events_free(events);
	if (set && gpmu_set_add_thread(set, 0, 0) < 0) {
		gpmu_set_free(set);
		return NULL;
	}
	return set;
}

static bool take_counts(struct checker *checker, const struct gpmu_snapshot *total,
			const struct gpmu_snapshot *span, uint64_t *counts)
{
	for (size_t i = 0; i < gpmu_snapshot_nr_events(span); i++) {
		const struct gpmu_value *value = gpmu_snapshot_value(span, 0, i);
		/* A counter that failed in an earlier run may be out of use in this one. */
		const bool disturbed = gpmu_snapshot_value(total, 0, i)->flags &
				       GPMU_COUNT_DISTURBED;

		/* On perf_event, a pinned event that found no counter is disturbed and never ran. */
		if (disturbed && (checker->module || value->running_ns))
			return report(
				checker, RESULT_FAIL,
				"a counter on CPU %d leapt, stood still or was taken, so its count was dropped",
				sched_getcpu());
		if (value->flags & ~GPMU_COUNT_UNVERIFIED)
			return report(checker, RESULT_SKIP,
				      "others hold counters on CPU %d; see `gpmu-ctl status`",
				      sched_getcpu());
		counts[i] = value->raw;
	}
	return true;
}

bool count(struct checker *checker, struct gpmu_set *set, void (*work)(void), uint64_t *counts)
{
	struct gpmu_snapshot *before = gpmu_set_read(set), *after = NULL, *span = NULL;
	bool exact;

	if (before && !gpmu_set_start(set)) {
		work();
		after = gpmu_set_stop(set) ? NULL : gpmu_set_read(set);
	}
	if (after)
		span = gpmu_snapshot_diff(before, after);
	exact = span ? take_counts(checker, after, span, counts) : report_error(checker);
	gpmu_snapshot_free(span);
	gpmu_snapshot_free(after);
	gpmu_snapshot_free(before);
	return exact;
}

bool count_one(struct checker *checker, const char *event, void (*work)(void), uint64_t *result)
{
	struct gpmu_set *set = open_set(checker, event, 1, 0, 0, 0);
	const bool exact = set ? count(checker, set, work, result) : report_error(checker);

	gpmu_set_free(set);
	return exact;
}
