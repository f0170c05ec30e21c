// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * By default x86 Linux allows RDPMC to a process for as long as that has a perf event mapped. So where
 * perf_event would let the process read counters that way, it may read the module's too.
 *
 * The event is never enabled. It belongs to a thread that ends at once, since even a disabled event
 * would cost PMU accesses at each switch of its thread.
 */
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine/machine.h"
#include "set/set.h"

/* Under gpmu_lock(). A child does not inherit the mapping. */
static bool asked, held;
static unsigned int generation;

static void *map_event(void *unused)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
	const int fd = gpmu_perf_open(&attr, 0, -1, -1, 0);

	if (fd < 0)
		return NULL;
	held = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED;
	close(fd);
	return NULL;
}

/* The thread takes none of the program's signals, and the caller cannot be cancelled meanwhile. */
static void run_thread(void)
{
	sigset_t all, theirs;
	pthread_t thread;
	int cancel, err;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &theirs);
	err = pthread_create(&thread, NULL, map_event, NULL);
	pthread_sigmask(SIG_SETMASK, &theirs, NULL);
	if (!err)
		pthread_join(thread, NULL);
	pthread_setcancelstate(cancel, NULL);
}

bool gpmu_rdpmc_hold(bool ask)
{
	bool result;

	gpmu_lock();
	if (generation != gpmu_generation)
		asked = held = false;
	generation = gpmu_generation;
	if (ask && !asked)
		run_thread();
	asked |= ask;
	result = held;
	gpmu_unlock();
	return result;
}
