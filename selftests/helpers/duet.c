// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * duet ROUNDS SPARSE DENSE [THREADS]: each round calls sparse() and then dense(), for so many turns.
 * A call retires 10 instructions for each turn in sparse(), 2 in dense(), and one more to return.
 * Of them, one in each turn is a branch, as is the return. With THREADS, that many new ones do it.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#define MAX_THREADS 64

#ifdef __x86_64__
#define TURN "dec %rdi; jnz 1b"
#else
#define TURN "subs x0, x0, #1; b.ne 1b"
#endif
#define FUNCTION(name, nops)                                                               \
	asm(".pushsection .text; .type " name ", %function; " name ": 1: .rept " nops "; " \
	    "nop; .endr; " TURN "; ret; .size " name ", . - " name "; .popsection")

FUNCTION("sparse", "8");
FUNCTION("dense", "0");
void sparse(uint64_t turns);
void dense(uint64_t turns);

static uint64_t rounds, sparse_turns, dense_turns;

static void *play(void *unused)
{
	for (uint64_t round = 0; round < rounds; round++) {
		sparse(sparse_turns);
		dense(dense_turns);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const unsigned long nr = argc > 4 ? strtoul(argv[4], NULL, 10) : 0;
	pthread_t threads[MAX_THREADS];

	if (argc < 4 || nr > MAX_THREADS)
		return EXIT_FAILURE;
	rounds = strtoull(argv[1], NULL, 10);
	sparse_turns = strtoull(argv[2], NULL, 10);
	dense_turns = strtoull(argv[3], NULL, 10);
	if (!nr)
		play(NULL);
	for (size_t i = 0; i < nr; i++)
		if (pthread_create(&threads[i], NULL, play, NULL))
			return EXIT_FAILURE;
	for (size_t i = 0; i < nr; i++)
		pthread_join(threads[i], NULL);
	return EXIT_SUCCESS;
}
