// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * switch-cost MILLIONS [PROCS PROCS]: for each line of input, prints what it costs to switch to a
 * peer process and back, in the columns of the benchmark's table. So that a tool which counts them
 * can be checked, the two then take turns, in which this process retires MILLIONS million
 * instructions and the peer half as many. They first join the cgroups of those cgroup.procs files.
 */
#include <err.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "bench/bench.h"

enum {
	INSTRUCTIONS_IN_A_TURN = 1000000
};

/* The two share a CPU and a real-time priority, so one runs only when the other yields. */
static struct shared {
	sem_t wake;
	enum {
		RESTING,
		YIELDING,
		WORKING
	} state;
} * shared;

static void yield(void *unused)
{
	sched_yield();
}

static void join(const char *procs)
{
	if (procs && !write_file(procs, "0"))
		err(1, "%s", procs);
}

static _Noreturn void be_the_peer(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		if (shared->state == RESTING)
			sem_wait(&shared->wake);
		if (shared->state == WORKING)
			spin(INSTRUCTIONS_IN_A_TURN / 2);
		sched_yield();
	}
}

static struct cost take_turns(unsigned long turns)
{
	struct cost cost;

	shared->state = YIELDING;
	sem_post(&shared->wake);
	cost = measure(&(struct job){ .run = yield });
	shared->state = WORKING;
	while (turns--) {
		spin(INSTRUCTIONS_IN_A_TURN);
		sched_yield();
	}
	shared->state = RESTING;
	sched_yield();
	return cost;
}

int main(int argc, char **argv)
{
	pid_t peer;

	if (argc != 2 && argc != 4)
		errx(2, "give a number of millions, and two cgroup.procs files or none");
	emulated = true;
	pin(HOME_CPU);
	run_first();
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (shared == MAP_FAILED || sem_init(&shared->wake, true, 0))
		err(1, "cannot share memory");
	peer = fork();
	if (peer < 0)
		err(1, "fork");
	join(argc == 4 ? argv[peer ? 2 : 3] : NULL);
	if (!peer)
		be_the_peer();
	/* The peer is to be asleep before the first measurement wakes it. */
	usleep(100000);
	while (getchar() == '\n') {
		const struct cost cost = take_turns(strtoul(argv[1], NULL, 10));

		for (enum figure i = 0; i < NR_FIGURES; i++)
			printf("%.0f%c", cost.of[i], i + 1 < NR_FIGURES ? ' ' : '\n');
		fflush(stdout);
	}
	return 0;
}
