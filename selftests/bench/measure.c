// SPDX-License-Identifier: GPL-2.0-or-later
/* The ruler: the emulator's own tallies, or the clock on a real machine. */
#include <stdlib.h>
#include <time.h>

#include "../vm/model/stats.h"
#include "bench.h"

enum {
	EMULATED_RUNS = 101,
	MAX_RUNS = 2001,
};

bool emulated;

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

void spin(uint64_t instructions)
{
	uint64_t n = instructions / 2;

#ifdef __x86_64__
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(n) : : "cc");
#else
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(n) : : "cc");
#endif
}

static int compare(const void *a, const void *b)
{
	const double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* Leaves the values sorted. */
double median(double *values, int n)
{
	qsort(values, n, sizeof(*values), compare);
	return values[n / 2];
}

struct cost cost_less(struct cost a, struct cost b)
{
	struct cost less = { 0 };

	for (enum figure i = 0; i < NR_FIGURES; i++)
		less.of[i] = a.of[i] - b.of[i];
	return less;
}

static double tally(enum vpmu_stat which, enum scope scope)
{
	const struct vpmu_tally both = vpmu_tally(which);

	return (double)(scope == ALL_CPUS ? both.all : both.own);
}

static struct cost so_far(enum scope scope)
{
	if (!emulated)
		return (struct cost){ .of[WORK] = (double)now_ns() };
	return (struct cost){
		.of[READS] = tally(ST_RDMSR, scope) + tally(ST_RDPMC, scope),
		.of[WRITES] = tally(ST_WRMSR, scope),
		.of[EXITS] = tally(ST_EXITS, scope),
		.of[REPROGRAMMINGS] = tally(ST_REPROGRAMMINGS, scope),
		.of[HOST_EVENTS] = tally(ST_HOST_EVENTS, scope),
		.of[WORK] = tally(ST_INSN_OS, scope) + tally(ST_INSN_USR, scope),
	};
}

/* One copy of this code serves the job and the empty one, so that its own cost cancels. */
static __attribute__((noipa)) struct cost gross(const struct job *job)
{
	static double seen[NR_FIGURES][MAX_RUNS];
	const int runs = job->runs ? job->runs : emulated ? EMULATED_RUNS : MAX_RUNS;
	struct cost cost = { 0 };

	for (int i = 0; i < runs; i++) {
		if (job->between)
			job->between(job->arg);
		cost = so_far(job->scope);
		job->run(job->arg);
		cost = cost_less(so_far(job->scope), cost);
		for (enum figure figure = 0; figure < NR_FIGURES; figure++)
			seen[figure][i] = cost.of[figure];
	}
	for (enum figure figure = 0; figure < NR_FIGURES; figure++)
		cost.of[figure] = median(seen[figure], runs);
	if (job->least) {
		cost.of[EXITS] = seen[EXITS][0];
		cost.of[WORK] = seen[WORK][0];
	}
	return cost;
}

static void nothing(void *arg)
{
}

struct cost measure(const struct job *job)
{
	const struct cost ruler = gross(&(struct job){ .run = nothing, .scope = job->scope });

	return cost_less(gross(job), ruler);
}
