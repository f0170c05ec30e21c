// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * sample-cost MILLIONS: spins for so many instructions, in short stretches, and prints four figures:
 * the PMU interrupts that it took, the instructions and the exits that one adds to its CPU, and the
 * instructions of all the other CPUs. Medians keep the timer's ticks out of the middle two.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "vm/model/stats.h"

#define STRETCH 20000
#define MAX_KEPT 4096

struct costs {
	uint64_t instructions[MAX_KEPT], exits[MAX_KEPT];
	size_t nr;
};

static int compare(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static int64_t median(uint64_t *values, size_t nr)
{
	qsort(values, nr, sizeof(*values), compare);
	return (int64_t)values[nr / 2];
}

static uint64_t elsewhere(void)
{
	const struct vpmu_tally kernel = vpmu_tally(ST_INSN_OS), user = vpmu_tally(ST_INSN_USR);

	return kernel.all - kernel.own + user.all - user.own;
}

int main(int argc, char **argv)
{
	static struct costs quiet, hit;
	uint64_t others, first;

	/* Whoever started this has come to rest by then. */
	usleep(100000);
	others = elsewhere();
	first = vpmu_stat(ST_PMI);
	for (uint64_t left = strtoull(argv[argc - 1], NULL, 10) * 1000000 / STRETCH; left; left--) {
		const uint64_t interrupts = vpmu_stat(ST_PMI), exits = vpmu_stat(ST_EXITS);
		const uint64_t kernel = vpmu_stat(ST_INSN_OS);
		uint64_t turns = STRETCH / 2, more, more_exits, taken;
		struct costs *costs;

#ifdef __x86_64__
		asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
		asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
		more = vpmu_stat(ST_INSN_OS) - kernel;
		more_exits = vpmu_stat(ST_EXITS) - exits;
		taken = vpmu_stat(ST_PMI) - interrupts;
		costs = taken ? &hit : &quiet;
		if (taken <= 1 && costs->nr < MAX_KEPT) {
			costs->instructions[costs->nr] = more;
			costs->exits[costs->nr++] = more_exits;
		}
	}
	printf("%" PRIu64 " %" PRId64 " %" PRId64 " %" PRIu64 "\n", vpmu_stat(ST_PMI) - first,
	       median(hit.instructions, hit.nr) - median(quiet.instructions, quiet.nr),
	       median(hit.exits, hit.nr) - median(quiet.exits, quiet.nr), elsewhere() - others);
	return 0;
}
