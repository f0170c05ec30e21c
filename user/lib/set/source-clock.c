// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The events that need neither the module nor perf_event: duration_time, user_time, system_time,
 * and task-clock for someone who can use neither of those.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "set/set.h"

/* From /proc/PID/stat. The times are in ticks. */
struct task_stat {
	char state;
	unsigned long long parent, user, system, reaped_user, reaped_system, threads;
};

static bool read_stat(const struct gpmu_target *target, struct task_stat *stat)
{
	char text[1024];
	const char *rest;

	gpmu_read_text(text, sizeof(text),
		       target->kind == GPMU_KIND_THREAD ? "/proc/%d/task/%d/stat" : "/proc/%d/stat",
		       target->object, target->object);
	/* The task's name, in parentheses, may hold anything. */
	rest = strrchr(text, ')');
	return rest &&
	       sscanf(rest,
		      ") %c %llu %*s %*s %*s %*s %*s %*s %*s %*s %*s %llu %llu %llu %llu %*s %*s %llu",
		      &stat->state, &stat->parent, &stat->user, &stat->system, &stat->reaped_user,
		      &stat->reaped_system, &stat->threads) == 7;
}

static bool has_ended(const struct gpmu_target *target, const struct task_stat *stat)
{
	return stat->state == 'Z' && (target->kind == GPMU_KIND_THREAD || stat->threads <= 1);
}

/* Not from /proc, which also fails for lack of a descriptor. */
static bool is_reaped(const struct gpmu_target *target)
{
	return kill(target->object, 0) && errno == ESRCH;
}

bool gpmu_target_gone(const struct gpmu_target *target)
{
	struct task_stat stat;

	if (target->kind == GPMU_KIND_CGROUP)
		return faccessat(target->object, "cgroup.procs", F_OK, 0);
	if (!gpmu_target_is_task(target))
		return false;
	return read_stat(target, &stat) ? has_ended(target, &stat) : is_reaped(target);
}

static struct gpmu_times times_of_reaped(void)
{
	struct gpmu_times times = {};
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	times.ns[GPMU_CLOCK_USER] =
		usage.ru_utime.tv_sec * 1000000000ULL + usage.ru_utime.tv_usec * 1000ULL;
	times.ns[GPMU_CLOCK_SYSTEM] =
		usage.ru_stime.tv_sec * 1000000000ULL + usage.ru_stime.tv_usec * 1000ULL;
	times.ns[GPMU_CLOCK_CPU] = times.ns[GPMU_CLOCK_USER] + times.ns[GPMU_CLOCK_SYSTEM];
	return times;
}

static uint64_t own_cpu_time(const struct gpmu_target *target)
{
	struct timespec time;
	clockid_t clock;
	char text[80];

	if (target->kind == GPMU_KIND_PROCESS) {
		if (clock_getcpuclockid(target->object, &clock))
			return 0;
	} else if (target->object == gettid()) {
		clock = CLOCK_THREAD_CPUTIME_ID;
	} else {
		gpmu_read_text(text, sizeof(text), "/proc/%d/schedstat", target->object);
		return strtoull(text, NULL, 10);
	}
	return clock_gettime(clock, &time) ? 0 : time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* A clock that cannot be read gives 0, and its total then stays as it is. */
static struct gpmu_times task_times(const struct gpmu_set *set, struct gpmu_target *target)
{
	const uint64_t tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);
	struct gpmu_clocks *clocks = &target->clocks;
	struct gpmu_times times = {};
	struct task_stat stat;
	uint64_t own_ns;

	if (clocks->ended)
		return times;
	/* First, so that a task which vanishes meanwhile fails the next step. */
	own_ns = own_cpu_time(target);
	if (read_stat(target, &stat)) {
		if (!(target->flags & GPMU_ADD_NEW_PROCESSES))
			stat.reaped_user = stat.reaped_system = 0;
		times.ns[GPMU_CLOCK_USER] = (stat.user + stat.reaped_user) * tick_ns;
		times.ns[GPMU_CLOCK_SYSTEM] = (stat.system + stat.reaped_system) * tick_ns;
		times.ns[GPMU_CLOCK_CPU] =
			own_ns + (stat.reaped_user + stat.reaped_system) * tick_ns;
		clocks->command = (target->flags & GPMU_ADD_ON_EXEC) &&
				  (pid_t)stat.parent == getpid();
		clocks->ended = !clocks->command && has_ended(target, &stat);
	} else if (!is_reaped(target)) {
		clocks->lost = true;
	} else if (clocks->command) {
		times = times_of_reaped();
		for (size_t i = 0; i < ARRAY_SIZE(times.ns); i++)
			times.ns[i] -= clocks->reaped_before.ns[i];
	} else {
		clocks->lost |= set->running;
		clocks->ended = true;
	}
	return times;
}

/* The first event that needs a task's times, or -1. */
static int find_task_clock(const struct gpmu_set *set)
{
	for (size_t i = 0; i < set->events->count; i++)
		if (set->feeds[i] == GPMU_FEED_CLOCK &&
		    set->events->items[i]->clock != GPMU_CLOCK_DURATION)
			return (int)i;
	return -1;
}

static struct gpmu_times read_times(const struct gpmu_set *set, struct gpmu_target *target)
{
	struct gpmu_times times = {};

	if (find_task_clock(set) >= 0)
		times = task_times(set, target);
	times.ns[GPMU_CLOCK_DURATION] = gpmu_set_elapsed(set);
	return times;
}

int gpmu_clock_add(const struct gpmu_set *set, struct gpmu_target *target)
{
	const int index = find_task_clock(set);

	if (!(set->feeding & 1U << GPMU_FEED_CLOCK))
		return 0;
	if (index >= 0 && !gpmu_target_is_task(target)) {
		if (set->events->items[index]->clock == GPMU_CLOCK_CPU)
			gpmu_fail_perf(EACCES, target->name);
		else
			gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				  "%s is kept for commands, processes and threads, not for %s",
				  set->events->items[index]->event.name, target->name);
		return gpmu_blame(index);
	}
	if (gpmu_target_gone(target))
		return gpmu_fail_target(gpmu_target_is_task(target) ? ESRCH : ENOENT, target);
	target->clocks.reaped_before = times_of_reaped();
	target->clocks.last = read_times(set, target);
	return 0;
}

/* Call before the set starts or stops. */
void gpmu_clock_fold(const struct gpmu_set *set, struct gpmu_target *target)
{
	const struct gpmu_times now = read_times(set, target);
	struct gpmu_clocks *clocks = &target->clocks;

	for (size_t i = 0; i < ARRAY_SIZE(now.ns); i++) {
		if (now.ns[i] <= clocks->last.ns[i])
			continue;
		if (set->running || i == GPMU_CLOCK_DURATION)
			clocks->total.ns[i] += now.ns[i] - clocks->last.ns[i];
		clocks->last.ns[i] = now.ns[i];
	}
}

static bool thread_has_children(pid_t tid)
{
	char text[16];

	gpmu_read_text(text, sizeof(text), "/proc/%d/task/%d/children", tid, tid);
	return text[0];
}

/* A child's times show only once it has been reaped. */
static bool has_children(const struct gpmu_target *target)
{
	pid_t *tids = NULL;
	bool found = false;
	int count;

	if (target->kind == GPMU_KIND_THREAD)
		return thread_has_children(target->object);
	count = gpmu_list_threads(target->object, &tids);
	for (int i = 0; i < count && !found; i++)
		found = thread_has_children(tids[i]);
	free(tids);
	return found;
}

void gpmu_clock_collect(const struct gpmu_set *set, struct gpmu_target *target)
{
	const uint64_t *total = target->clocks.total.ns;
	bool missed;

	gpmu_clock_fold(set, target);
	missed = target->clocks.lost || ((target->flags & GPMU_ADD_NEW_PROCESSES) &&
					 find_task_clock(set) >= 0 && has_children(target));
	for (size_t i = 0; i < set->events->count; i++) {
		const enum gpmu_clock clock = set->events->items[i]->clock;
		struct gpmu_sample sample = {
			.count = total[clock],
			.enabled_ns = total[GPMU_CLOCK_DURATION],
			.running_ns = total[GPMU_CLOCK_DURATION],
		};

		if (set->feeds[i] != GPMU_FEED_CLOCK)
			continue;
		if (clock != GPMU_CLOCK_DURATION && missed)
			sample.flags = GPMU_COUNT_MISSED;
		for (size_t row = 0; row < target->nr_rows; row++) {
			struct gpmu_tally *tally = &gpmu_target_tallies(set, target, row)[i];

			tally->cell.wall_clock = clock == GPMU_CLOCK_DURATION;
			gpmu_tally_update(tally, &sample, 1);
		}
	}
}
