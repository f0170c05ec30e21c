// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The keeper is a thread that leaves the regions of a job which does not reach its exit.
 *
 * Where SIGTERM would kill the process at once, a handler has the keeper report, since a handler
 * may not allocate or lock. The keeper then lets the signal kill. A program that handles SIGTERM is
 * left alone, and may end in any way, so the keeper also saves from time to time.
 */
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "region/region.h"

#define SECOND 1000000000ULL
/* How long SIGTERM holds up a thread, which may have a lock that the keeper needs. */
#define HOLD_MS 2000
/* After this, SIGTERM kills even if the report is stuck. */
#define GRACE_SECONDS 10
/* The time between checkpoints is a tenth of the job's age, within these bounds. */
#define MIN_PERIOD_NS SECOND
#define MAX_PERIOD_NS (60 * SECOND)
/* Beyond them, it is this many times as long as the last one took. */
#define COST_FACTOR 100

/* These are fixed before the keeper starts. */
static pid_t keeper_process;
static sem_t bell, ready;
static timer_t watchdog;
static bool has_watchdog, saves;

static uint64_t deadline_ns; /* atomic; 0 until SIGTERM comes */

static void die(void)
{
	sigset_t term;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	signal(SIGTERM, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &term, NULL);
	raise(SIGTERM);
}

void gpmu_region_await_death(void)
{
	if (__atomic_load_n(&gpmu_regions.terminating, __ATOMIC_RELAXED))
		poll(NULL, 0, HOLD_MS);
}

static bool handler_is(void (*handler)(int))
{
	struct sigaction action;

	return !sigaction(SIGTERM, NULL, &action) && action.sa_handler == handler;
}

static void on_sigterm(int number)
{
	const struct region_thread *thread = pthread_getspecific(gpmu_regions.key);
	const struct itimerspec grace = { .it_value.tv_sec = GRACE_SECONDS };
	const uint64_t now_ns = gpmu_now_ns();
	const int their_errno = errno;
	uint64_t known_ns = 0;

	/* A later handler that calls the one before it would not have called SIG_DFL. */
	if (!handler_is(on_sigterm))
		return;
	if (getpid() != keeper_process)
		die();
	if (__atomic_compare_exchange_n(&deadline_ns, &known_ns, now_ns + GRACE_SECONDS * SECOND,
					false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
		__atomic_store_n(&gpmu_regions.terminating, true, __ATOMIC_RELAXED);
		if (has_watchdog)
			timer_settime(watchdog, 0, &grace, NULL);
		sem_post(&bell);
	} else if (now_ns >= known_ns) {
		die();
	}
	if (!thread || !thread->busy)
		gpmu_region_await_death();
	errno = their_errno;
}

/* A process whose main thread has left by pthread_exit() ends with its last thread. */
static bool is_last_thread(void)
{
	pid_t *tids;
	int count;

	if (!gpmu_task_has_ended(GPMU_KIND_THREAD, keeper_process))
		return false;
	count = gpmu_list_threads(keeper_process, &tids);
	free(tids);
	return count == 2;
}

static void claim(bool begins)
{
	pthread_mutex_lock(&gpmu_regions.lock);
	gpmu_region_claim_for_keeper(begins);
	pthread_mutex_unlock(&gpmu_regions.lock);
}

/* Returns when the next one is due. */
static uint64_t checkpoint(void)
{
	const uint64_t before_ns = gpmu_now_ns();
	const uint64_t period_ns = (before_ns - gpmu_regions.started_ns) / 10;
	uint64_t after_ns;

	claim(true);
	gpmu_region_output(REGION_CHECKPOINT);
	claim(false);
	after_ns = gpmu_now_ns();
	return after_ns + MAX(MIN(MAX(period_ns, MIN_PERIOD_NS), MAX_PERIOD_NS),
			      COST_FACTOR * (after_ns - before_ns));
}

static void wait_until(uint64_t time_ns)
{
	const struct timespec time = { (time_t)(time_ns / SECOND), (long)(time_ns % SECOND) };

	if (time_ns == UINT64_MAX)
		sem_wait(&bell);
	else
		sem_clockwait(&bell, CLOCK_MONOTONIC, &time);
}

static void *keep(void *unused)
{
	uint64_t due_ns = saves ? gpmu_now_ns() + MIN_PERIOD_NS : UINT64_MAX;

	if (saves) {
		pthread_mutex_lock(&gpmu_regions.lock);
		gpmu_region_count_keeper();
		pthread_mutex_unlock(&gpmu_regions.lock);
		sem_post(&ready);
	}
	for (;;) {
		/* The main thread rings when it ends, if it has regions. */
		const bool watch = !__atomic_load_n(&gpmu_regions.has_main, __ATOMIC_RELAXED);

		if (watch && is_last_thread())
			return NULL;
		wait_until(watch ? MIN(due_ns, gpmu_now_ns() + SECOND) : due_ns);
		if (__atomic_load_n(&gpmu_regions.terminating, __ATOMIC_RELAXED)) {
			gpmu_region_output(REGION_SIGTERM);
			die();
		}
		if (gpmu_now_ns() >= due_ns)
			due_ns = checkpoint();
	}
}

/* Without the keeper, which takes none of the program's signals, only the exit reports. */
static bool create_keeper(void)
{
	sigset_t all, theirs;
	pthread_t keeper;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &theirs);
	err = pthread_create(&keeper, NULL, keep, NULL);
	pthread_sigmask(SIG_SETMASK, &theirs, NULL);
	if (err)
		return false;
	pthread_setname_np(keeper, "gpmu-regions");
	pthread_detach(keeper);
	/* The first region would count the opening of the keeper's counter. */
	while (saves && sem_wait(&ready) && errno == EINTR)
		continue;
	return true;
}

void gpmu_region_keeper_start(void)
{
	const struct sigaction action = { .sa_handler = on_sigterm, .sa_flags = SA_RESTART };
	struct sigevent term = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM };
	/* SIG_DFL does not kill the first process of a container. */
	const bool kills = getpid() != 1 && handler_is(SIG_DFL);

	saves = gpmu_region_output_open();
	if (!kills && !saves)
		return;
	sem_init(&bell, 0, 0);
	sem_init(&ready, 0, 0);
	__atomic_store_n(&keeper_process, getpid(), __ATOMIC_RELEASE);
	if (!create_keeper() || !kills)
		return;
	has_watchdog = !timer_create(CLOCK_MONOTONIC, &term, &watchdog);
	if (handler_is(SIG_DFL))
		sigaction(SIGTERM, &action, NULL);
}

void gpmu_region_keeper_wake(void)
{
	if (__atomic_load_n(&keeper_process, __ATOMIC_ACQUIRE))
		sem_post(&bell);
}

/* In the child of a fork(). */
void gpmu_region_keeper_forget(void)
{
	if (handler_is(on_sigterm))
		signal(SIGTERM, SIG_DFL);
	keeper_process = 0;
	deadline_ns = 0;
	has_watchdog = false;
	gpmu_regions.terminating = false;
}
