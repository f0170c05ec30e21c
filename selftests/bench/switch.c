// SPDX-License-Identifier: GPL-2.0-or-later
/* Context switches. With one peer on the CPU, a sched_yield() switches out and back in. */
#include <err.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

/* The round trip before either side had hooked the scheduler. */
struct cost bare_switch;

static pid_t tids[MAX_TARGETS];
static sem_t started;
static bool done;

static void yield(void *arg)
{
	sched_yield();
}

static void *yield_until_done(void *arg)
{
	while (!__atomic_load_n(&done, __ATOMIC_RELAXED))
		sched_yield();
	return NULL;
}

static void *sleep_for_ever(void *tid)
{
	*(pid_t *)tid = gettid();
	sem_post(&started);
	for (;;)
		pause();
	return NULL;
}

/* Fills tids[] with the caller and then @n - 1 threads that sleep. */
static void gather_threads(int n)
{
	tids[0] = gettid();
	sem_init(&started, 0, 0);
	for (int i = 1; i < n; i++) {
		start_thread(sleep_for_ever, &tids[i]);
		sem_wait(&started);
	}
}

/* The peer sleeps until round_trip(), so that it keeps no kernel thread from the CPU. */
static pid_t fork_peer(void)
{
	const pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		raise(SIGSTOP);
		run_first();
		yield_until_done(NULL);
	}
	if (waitpid(pid, NULL, WUNTRACED) != pid)
		err(1, "waitpid");
	return pid;
}

static void run_last(void)
{
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
}

static struct cost round_trip(pid_t peer)
{
	struct cost cost;

	run_first();
	kill(peer, SIGCONT);
	while (sched_getscheduler(peer) != SCHED_FIFO)
		usleep(1000);
	cost = measure(&(struct job){ .run = yield });
	kill(peer, SIGSTOP);
	waitpid(peer, NULL, WUNTRACED);
	run_last();
	return cost;
}

static void count_threads(const struct side *side, int nr_events, const pid_t *first, int n)
{
	side->start(side->open(&(struct spec){ nr_events, .tids = first, .nr_targets = n }));
}

struct cost op_round_trip(const struct side *side, int n)
{
	return round_trip(fork_peer());
}

struct cost op_idle(const struct side *side, int n)
{
	settle();
	return cost_less(op_round_trip(side, n), bare_switch);
}

struct cost op_uncounted(const struct side *side, int nr_events)
{
	const pid_t peer = fork_peer();

	gather_threads(2);
	count_threads(side, nr_events, &tids[1], 1);
	return cost_less(round_trip(peer), bare_switch);
}

struct cost op_switch(const struct side *side, int nr_events)
{
	const pid_t peer = fork_peer();
	struct cost uncounted;

	gather_threads(2);
	count_threads(side, nr_events, &tids[1], 1);
	uncounted = round_trip(peer);
	count_threads(side, nr_events, &tids[0], 1);
	return cost_less(round_trip(peer), uncounted);
}

/* perf counts one event on this CPU throughout. */
struct cost op_beside_perf(const struct side *side, int nr_events)
{
	perf_side.start(perf_side.open(&(struct spec){ 1, .nr_targets = 1 }));
	return op_switch(side, nr_events);
}

static void nap(void *arg)
{
	usleep(100);
}

/* The CPU is idle while the thread is away. */
struct cost op_sleep(const struct side *side, int nr_events)
{
	const struct job job = { .run = nap };
	struct cost uncounted;

	gather_threads(2);
	run_first();
	count_threads(side, nr_events, &tids[1], 1);
	uncounted = measure(&job);
	count_threads(side, nr_events, &tids[0], 1);
	return cost_less(measure(&job), uncounted);
}

/* Setting the timer is an exit, which KVM must add to any counter of kernel-mode instructions. */
struct cost op_uncounted_sleep(const struct side *side, int after_ms)
{
	const struct job job = { .run = nap };
	const struct cost before = measure(&job);
	const pid_t peer = fork_peer();
	uint64_t until;

	side->start(
		side->open(&(struct spec){ 4, .tids = &peer, .nr_targets = 1, .kernel = true }));
	round_trip(peer);
	for (until = now_ns() + after_ms * 1000000ULL; now_ns() < until;)
		spin(100000);
	return cost_less(measure(&job), before);
}

static struct cost thread_round_trip(void)
{
	struct cost cost;
	pthread_t peer;

	run_first();
	peer = start_thread(yield_until_done, NULL);
	cost = measure(&(struct job){ .run = yield });
	__atomic_store_n(&done, true, __ATOMIC_RELAXED);
	pthread_join(peer, NULL);
	done = false;
	run_last();
	return cost;
}

/* The peer inherits the set, which lets perf swap the two contexts and leave the PMU alone. */
struct cost op_threads(const struct side *side, int nr_events)
{
	struct cost cost;

	gather_threads(2);
	count_threads(side, nr_events, &tids[1], 1);
	cost = thread_round_trip();
	side->start(side->open(
		&(struct spec){ nr_events, .tids = tids, .nr_targets = 1, .inherit = true }));
	cost = cost_less(thread_round_trip(), cost);
	for (enum figure i = 0; i < NR_FIGURES; i++)
		cost.of[i] /= 2;
	return cost;
}

struct cost op_sets(const struct side *side, int n)
{
	const pid_t peer = fork_peer();

	gather_threads(n);
	for (int i = 0; i < n; i++)
		count_threads(side, 4, &tids[i], 1);
	return cost_less(round_trip(peer), bare_switch);
}

struct cost op_sets_on_one(const struct side *side, int n)
{
	const pid_t peer = fork_peer();

	gather_threads(1);
	for (int i = 0; i < n; i++)
		count_threads(side, 4, tids, 1);
	return cost_less(round_trip(peer), bare_switch);
}

struct cost op_tasks(const struct side *side, int n)
{
	const pid_t peer = fork_peer();

	gather_threads(n);
	count_threads(side, 4, tids, n);
	return cost_less(round_trip(peer), bare_switch);
}

/* Each switch leaves one counted cgroup for another. */
struct cost op_cgroups(const struct side *side, int n)
{
	const pid_t peer = fork_peer();
	static int cgroups[MAX_TARGETS];
	struct cost uncounted;

	make_cgroups(n);
	cgroups[0] = enter_cgroup(0, peer);
	for (int i = 1; i < n; i++)
		cgroups[i] = enter_cgroup(i, i == n - 1 ? getpid() : 0);
	settle();
	uncounted = round_trip(peer);
	side->start(side->open(&(struct spec){ 4, .cgroups = cgroups, .nr_targets = n }));
	return cost_less(round_trip(peer), uncounted);
}
