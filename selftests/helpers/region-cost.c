// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * region-cost [LIBPAPI]: the emulated instructions and PMU accesses of an empty region, in the
 * median of many. They are gpmu's, or those of the high-level calls of that library.
 */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include <gpmu.h>

#include "vm/model/stats.h"

#define ROUNDS 201

static uint64_t instructions(void)
{
	return vpmu_stat(ST_INSN_OS) + vpmu_stat(ST_INSN_USR);
}

static uint64_t accesses(void)
{
	return vpmu_tally(ST_RDMSR).all + vpmu_tally(ST_WRMSR).all + vpmu_tally(ST_RDPMC).all;
}

static int compare(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static uint64_t median(int (*begin)(const char *), int (*end)(const char *),
		       uint64_t (*tally)(void))
{
	uint64_t costs[ROUNDS];

	for (size_t i = 0; i < ROUNDS; i++) {
		costs[i] = tally();
		if (begin("empty") || end("empty"))
			errx(1, "a region failed: %s", gpmu_error_message());
		costs[i] = tally() - costs[i];
	}
	qsort(costs, ROUNDS, sizeof(*costs), compare);
	return costs[ROUNDS / 2];
}

int main(int argc, char **argv)
{
	int (*begin)(const char *) = gpmu_region_begin, (*end)(const char *) = gpmu_region_end;

	if (argc > 1) {
		void *papi = dlopen(argv[1], RTLD_NOW);

		if (!papi)
			errx(1, "%s", dlerror());
		begin = dlsym(papi, "PAPI_hl_region_begin");
		end = dlsym(papi, "PAPI_hl_region_end");
	}
	printf("%" PRIu64, median(begin, end, instructions));
	printf(" %" PRIu64 "\n", median(begin, end, accesses));
	/* Neither library's report is wanted. */
	fflush(stdout);
	_exit(0);
}
