// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * burn THREADS MILLIONS [FIFO]: each of THREADS new threads retires MILLIONS million instructions.
 * With a FIFO they exist first, and begin once somebody has opened it for writing.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

enum {
	MAX_THREADS = 64,
	TURNS_PER_MILLION = 500000
};

static pthread_barrier_t gate;
static uint64_t millions;

static void *burn(void *unused)
{
	uint64_t turns = millions * TURNS_PER_MILLION;

	pthread_barrier_wait(&gate);
#ifdef __x86_64__
	asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
	return NULL;
}

int main(int argc, char **argv)
{
	const unsigned long nr = argc > 2 ? strtoul(argv[1], NULL, 10) : 0;
	pthread_t threads[MAX_THREADS];

	if (!nr || nr > MAX_THREADS)
		return EXIT_FAILURE;
	millions = strtoull(argv[2], NULL, 10);
	pthread_barrier_init(&gate, NULL, (unsigned int)nr + 1);
	for (size_t i = 0; i < nr; i++)
		if (pthread_create(&threads[i], NULL, burn, NULL))
			return EXIT_FAILURE;
	if (argc > 3 && open(argv[3], O_RDONLY) < 0)
		return EXIT_FAILURE;
	pthread_barrier_wait(&gate);
	for (size_t i = 0; i < nr; i++)
		pthread_join(threads[i], NULL);
	return EXIT_SUCCESS;
}
