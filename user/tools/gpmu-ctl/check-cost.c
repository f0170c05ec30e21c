// SPDX-License-Identifier: GPL-2.0-or-later
/* What counting costs here: an access to a counter, a read, and a context switch. */
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "check.h"
#include "number.h"

#define READS 200
/* An access takes tens of cycles, and one that exits to the hypervisor some 3,000. */
#define TRAP_NS 300
#define BATCHES 10
#define BATCH_LENGTH 20

/* Every tier of both architectures has these. */
#define TIMED_EVENTS "instructions:u,cycles:u,branch-misses:u"
static const uint64_t timed_configs[MAX_PERF_GROUP] = {
	PERF_COUNT_HW_INSTRUCTIONS,
	PERF_COUNT_HW_CPU_CYCLES,
	PERF_COUNT_HW_BRANCH_MISSES,
};

/* The least time that a read of the set takes, or 0 after a report. Frees the set. */
static uint64_t time_read(struct checker *checker, struct gpmu_set *set)
{
	uint64_t least = set && !gpmu_set_start(set) ? UINT64_MAX : 0;

	for (int i = 0; least && i < READS; i++) {
		const uint64_t start = now_ns();
		struct gpmu_snapshot *snapshot = gpmu_set_read(set);
		const uint64_t taken = snapshot ? now_ns() - start : 0;

		gpmu_snapshot_free(snapshot);
		least = taken < least ? taken : least;
	}
	if (!least)
		report_error(checker);
	gpmu_set_free(set);
	return least;
}

/*
 * Two sets that differ only in their accesses. The module shares one counter among equal events.
 * perf_event takes a system call for each event, and a software one has the same without an access.
 */
void check_access(struct checker *checker)
{
	const size_t nr_shared = checker->module ? 1 : 0;
	size_t nr;
	const uint64_t many = time_read(checker, fill_counters(checker, &nr, GPMU_SET_NO_VERIFY));
	uint64_t few, each;

	if (many && nr < 2)
		report(checker, RESULT_SKIP, "it takes two free counters; see `gpmu-ctl status`");
	if (!many || nr < 2)
		return;
	few = time_read(checker,
			open_set(checker, checker->module ? filler(checker)->event : "page-faults",
				 nr, 0, 0, GPMU_SET_NO_VERIFY));
	each = many > few ? (many - few) / (nr - nr_shared) : 0;
	report(checker, RESULT_PASS,
	       "each counter adds %" PRIu64 " ns to a read of %" PRIu64 " ns, so it is %s", each,
	       few, each >= TRAP_NS ? "trapped" : "passed through");
}

/* The same events, counted on this thread by one side at a time. */
struct sides {
	struct gpmu_counter *gpmu;
	int perf[MAX_PERF_GROUP];
};

typedef void operation(struct sides *sides);

/* The mean of the fastest batch, which is the one that interrupts and the host disturbed least. */
static uint64_t time_operation(operation *run, struct sides *sides)
{
	uint64_t least = UINT64_MAX;

	for (int batch = 0; batch < BATCHES; batch++) {
		const uint64_t start = now_ns();
		uint64_t taken;

		for (int i = 0; i < BATCH_LENGTH; i++)
			run(sides);
		taken = now_ns() - start;
		least = taken < least ? taken : least;
	}
	return least / BATCH_LENGTH;
}

/* Returns 0 after a report. */
static uint64_t time_with_gpmu(struct checker *checker, operation *run)
{
	struct gpmu_events *events = gpmu_events_new(checker->machine);
	uint64_t counts[MAX_PERF_GROUP], time = 0;
	struct sides sides = { 0 };
	int flags = -1;

	if (events && gpmu_events_add(events, TIMED_EVENTS, 0) >= 0)
		sides.gpmu = gpmu_counter_new(events);
	if (sides.gpmu) {
		time = time_operation(run, &sides);
		flags = gpmu_counter_fetch_slow(sides.gpmu, counts, MAX_PERF_GROUP);
	}
	if (flags < 0)
		report_error(checker);
	else if (flags & ~GPMU_COUNT_UNVERIFIED)
		report(checker, RESULT_SKIP, "others hold counters; see `gpmu-ctl status`");
	gpmu_counter_close(sides.gpmu);
	gpmu_events_free(events);
	return checker->detail ? 0 : time;
}

/* Returns 0, or a negative errno. */
static int time_with_perf(operation *run, uint64_t *time)
{
	struct sides sides = { 0 };
	uint64_t count;
	size_t nr = 0;
	int fd = 0;

	while (nr < MAX_PERF_GROUP && fd >= 0) {
		fd = perf_open(PERF_TYPE_HARDWARE, timed_configs[nr], nr ? sides.perf[0] : -1);
		if (fd >= 0)
			sides.perf[nr++] = fd;
	}
	if (fd >= 0) {
		ioctl(sides.perf[0], PERF_EVENT_IOC_ENABLE, 0);
		*time = time_operation(run, &sides);
		fd = perf_read(sides.perf[0], &count);
	}
	while (nr)
		close(sides.perf[--nr]);
	return fd;
}

/* Reports "@what N ns with gpmu, and M ns with perf_event". */
static void compare(struct checker *checker, const char *what, operation *with_gpmu,
		    operation *with_perf)
{
	const uint64_t ours = time_with_gpmu(checker, with_gpmu);
	uint64_t theirs = 0;
	const int error = ours ? time_with_perf(with_perf, &theirs) : 0;

	if (error)
		report(checker, RESULT_SKIP, "%s %" PRIu64 " ns with gpmu; %s", what, ours,
		       perf_trouble(error));
	else if (ours)
		report(checker, RESULT_PASS,
		       "%s %" PRIu64 " ns with gpmu, and %" PRIu64 " ns with perf_event", what,
		       ours, theirs);
}

static void read_gpmu(struct sides *sides)
{
	uint64_t counts[MAX_PERF_GROUP];

	gpmu_counter_fetch_slow(sides->gpmu, counts, MAX_PERF_GROUP);
}

static void read_perf(struct sides *sides)
{
	uint64_t count;

	perf_read(sides->perf[0], &count);
}

void check_read_time(struct checker *checker)
{
	compare(checker, "reading 3 events by system call takes", read_gpmu, read_perf);
}

/* This thread and its partner take turns on one CPU. */
static sem_t our_turn, partner_turn;
static bool partner_ends;

static void wait_for_turn(sem_t *turn)
{
	while (sem_wait(turn))
		continue;
}

static void *partner(void *unused)
{
	for (wait_for_turn(&partner_turn); !partner_ends; wait_for_turn(&partner_turn))
		sem_post(&our_turn);
	return NULL;
}

static void switch_out_and_in(struct sides *sides)
{
	sem_post(&partner_turn);
	wait_for_turn(&our_turn);
}

void check_switch_time(struct checker *checker)
{
	char what[96];
	pthread_t thread;

	if (!run_on(checker, checker->cpus[0]))
		return;
	sem_init(&our_turn, 0, 0);
	sem_init(&partner_turn, 0, 0);
	errno = pthread_create(&thread, NULL, partner, NULL);
	if (errno) {
		report(checker, RESULT_SKIP, "cannot start a thread: %m");
		return;
	}
	snprintf(what, sizeof(what),
		 "a switch out and in takes %" PRIu64 " ns uncounted; counting 3 events,",
		 time_operation(switch_out_and_in, NULL));
	compare(checker, what, switch_out_and_in, switch_out_and_in);
	partner_ends = true;
	sem_post(&partner_turn);
	pthread_join(thread, NULL);
}
