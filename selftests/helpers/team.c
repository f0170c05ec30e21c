// SPDX-License-Identifier: GPL-2.0-or-later
/* team: regions around and within OpenMP loops, each of which retires a known number of instructions. */
#include <err.h>
#include <omp.h>
#include <pthread.h>

#include <gpmu.h>

#define MILLION 1000000UL

static void retire(uint64_t instructions)
{
#ifdef __x86_64__
	__asm__ volatile("1: sub $2, %0; jnz 1b" : "+r"(instructions) : : "cc", "memory");
#else
	__asm__ volatile("1: subs %0, %0, #2; b.ne 1b" : "+r"(instructions) : : "cc", "memory");
#endif
}

static void check(int result)
{
	if (result)
		errx(1, "%s", gpmu_error_message());
}

/* 8 million. */
static void *loop(void *region)
{
	if (region)
		check(gpmu_region_begin(region));
#pragma omp parallel for
	for (int i = 0; i < 8; i++)
		retire(MILLION);
	if (region)
		check(gpmu_region_end(region));
	return NULL;
}

/* 10 million, of which the last of four threads has 4. */
static void sweep(void)
{
#pragma omp parallel
	{
		check(gpmu_region_begin("sweep"));
#pragma omp for schedule(static)
		for (uint64_t i = 1; i <= 4; i++)
			retire(i * MILLION);
		check(gpmu_region_end("sweep"));
	}
}

int main(void)
{
	pthread_t thread;

	/* The pool is older than the first region. */
	loop(NULL);
	loop("before");

	check(gpmu_region_begin("solve"));
	sweep();
	loop(NULL);
	sweep();
	check(gpmu_region_end("solve"));

	/* By now the pool's threads have had regions of their own. */
	loop("after");
	pthread_create(&thread, NULL, loop, "elsewhere");
	pthread_join(thread, NULL);
	loop(NULL);
	return 0;
}
