// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The events that need neither the module nor perf_event: duration_time, user_time, system_time,
 * and task-clock for someone who can use neither of those.
 */
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "set/set.h"

/* Indexed by enum gpmu_event_kind. */
struct gpmu_times {
	uint64_t ns[GPMU_EVENT_KIND_SYSTEM_TIME + 1];
};

struct gpmu_clocks {
	/* The task whose times these are; @id is 0 if there is none. */
	enum gpmu_ioc_kind kind;
	pid_t id;
	uint32_t flags; /* GPMU_ADD_* */
	struct gpmu_times last, total;
	struct gpmu_times reaped_before; /* the caller's children's, when the target was added */
	bool command; /* the caller will reap the task, and so get its times */
	bool ended; /* @last has all the time that the task ever took */
	bool lost; /* @total lacks a span that /proc could not tell of */
};

static struct gpmu_times times_of_reaped(void)
{
	struct gpmu_times times = {};
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	times.ns[GPMU_EVENT_KIND_USER_TIME] =
		usage.ru_utime.tv_sec * 1000000000ULL + usage.ru_utime.tv_usec * 1000ULL;
	times.ns[GPMU_EVENT_KIND_SYSTEM_TIME] =
		usage.ru_stime.tv_sec * 1000000000ULL + usage.ru_stime.tv_usec * 1000ULL;
	times.ns[GPMU_EVENT_KIND_CPU_TIME] =
		times.ns[GPMU_EVENT_KIND_USER_TIME] + times.ns[GPMU_EVENT_KIND_SYSTEM_TIME];
	return times;
}

static uint64_t own_cpu_time(const struct gpmu_clocks *clocks)
{
	struct timespec time;
	clockid_t clock;
	char text[80];

	if (clocks->kind == GPMU_KIND_PROCESS) {
		if (clock_getcpuclockid(clocks->id, &clock))
			return 0;
	} else if (clocks->id == gettid()) {
		clock = CLOCK_THREAD_CPUTIME_ID;
	} else {
		gpmu_read_text(text, sizeof(text), "/proc/%d/schedstat", clocks->id);
		return strtoull(text, NULL, 10);
	}
	return clock_gettime(clock, &time) ? 0 : time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* A clock that cannot be read gives 0, and its total then stays as it is. */
static struct gpmu_times task_times(const struct gpmu_set *set, struct gpmu_clocks *clocks)
{
	const uint64_t tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);
	struct gpmu_times times = {};
	struct gpmu_task_stat stat;
	uint64_t own_ns;

	if (clocks->ended)
		return times;
	/* First, so that a task which vanishes meanwhile fails the next step. */
	own_ns = own_cpu_time(clocks);
	if (gpmu_task_read_stat(clocks->kind, clocks->id, &stat)) {
		if (!(clocks->flags & GPMU_ADD_NEW_PROCESSES))
			stat.reaped_user = stat.reaped_system = 0;
		times.ns[GPMU_EVENT_KIND_USER_TIME] = (stat.user + stat.reaped_user) * tick_ns;
		times.ns[GPMU_EVENT_KIND_SYSTEM_TIME] =
			(stat.system + stat.reaped_system) * tick_ns;
		times.ns[GPMU_EVENT_KIND_CPU_TIME] =
			own_ns + (stat.reaped_user + stat.reaped_system) * tick_ns;
		clocks->command = (clocks->flags & GPMU_ADD_ON_EXEC) && stat.parent == getpid();
		clocks->ended = !clocks->command && stat.ended;
	} else if (!gpmu_task_is_reaped(clocks->id)) {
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
		if (set->source_of[i] == &gpmu_clock_source &&
		    set->events->items[i]->event.kind != GPMU_EVENT_KIND_DURATION)
			return (int)i;
	return -1;
}

static struct gpmu_times read_times(const struct gpmu_set *set, struct gpmu_target *target)
{
	struct gpmu_times times = {};

	if (target->clocks->id)
		times = task_times(set, target->clocks);
	times.ns[GPMU_EVENT_KIND_DURATION] = gpmu_set_elapsed(set);
	return times;
}

static int clock_add(struct gpmu_set *set, struct gpmu_target *target)
{
	const int index = find_task_clock(set);

	if (index >= 0 && !gpmu_target_is_task(target) &&
	    (!set->timed_command ||
	     set->events->items[index]->event.kind == GPMU_EVENT_KIND_CPU_TIME)) {
		if (set->events->items[index]->event.kind == GPMU_EVENT_KIND_CPU_TIME)
			gpmu_fail_perf(EACCES, target->title);
		else
			gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				  "%s is kept for commands, processes and threads, not for %s",
				  set->events->items[index]->event.name, target->title);
		return gpmu_blame(index);
	}
	if (gpmu_target_gone(target))
		return gpmu_fail_target(gpmu_target_is_task(target) ? ESRCH : ENOENT, target);
	target->clocks = gpmu_alloc(1, sizeof(*target->clocks));
	if (!target->clocks)
		return gpmu_failure();
	if (index >= 0 && gpmu_target_is_task(target))
		*target->clocks = (struct gpmu_clocks){ .kind = target->info.kind,
							.id = (pid_t)target->info.id,
							.flags = target->flags };
	else if (index >= 0 && !target->info.number)
		*target->clocks = (struct gpmu_clocks){ .kind = GPMU_KIND_PROCESS,
							.id = set->timed_command,
							.flags = GPMU_ADD_COMMAND };
	target->clocks->reaped_before = times_of_reaped();
	target->clocks->last = read_times(set, target);
	return 0;
}

static void update_totals(const struct gpmu_set *set, struct gpmu_target *target)
{
	const struct gpmu_times now = read_times(set, target);
	struct gpmu_clocks *clocks = target->clocks;

	for (size_t i = 0; i < ARRAY_SIZE(now.ns); i++) {
		if (now.ns[i] <= clocks->last.ns[i])
			continue;
		if (set->running || i == GPMU_EVENT_KIND_DURATION)
			clocks->total.ns[i] += now.ns[i] - clocks->last.ns[i];
		clocks->last.ns[i] = now.ns[i];
	}
}

static void collect_target(const struct gpmu_set *set, struct gpmu_target *target)
{
	const uint64_t *total = target->clocks->total.ns;
	bool missed;

	update_totals(set, target);
	/* A child's times show only once it has been reaped. */
	missed = target->clocks->lost ||
		 ((target->clocks->flags & GPMU_ADD_NEW_PROCESSES) &&
		  gpmu_task_has_children(target->clocks->kind, target->clocks->id));
	for (size_t i = 0; i < set->events->count; i++) {
		const enum gpmu_event_kind clock = set->events->items[i]->event.kind;
		struct gpmu_sample sample = {
			.count = total[clock],
			.enabled_ns = total[GPMU_EVENT_KIND_DURATION],
			.running_ns = total[GPMU_EVENT_KIND_DURATION],
		};

		if (set->source_of[i] != &gpmu_clock_source)
			continue;
		if (clock != GPMU_EVENT_KIND_DURATION && missed)
			sample.marks = GPMU_COUNT_MISSED;
		for (size_t row = 0; row < target->nr_rows; row++) {
			/* Beside CPUs or cgroups, the command's times are in the set's first row. */
			if (clock != GPMU_EVENT_KIND_DURATION && (row || !target->clocks->id))
				sample = (struct gpmu_sample){ .marks = GPMU_COUNT_ABSENT };
			gpmu_scaler_update(&gpmu_target_scalers(set, target, row)[i], &sample, 1);
		}
	}
}

static int clock_collect(struct gpmu_set *set, bool verify)
{
	for (size_t i = 0; i < set->nr_targets; i++)
		if (set->targets[i]->attached)
			collect_target(set, set->targets[i]);
	return 0;
}

static int clock_enable(struct gpmu_set *set, bool on)
{
	for (size_t i = 0; i < set->nr_targets; i++)
		if (set->targets[i]->attached)
			update_totals(set, set->targets[i]);
	return 0;
}

static void clock_release(struct gpmu_set *set, struct gpmu_target *target)
{
	free(target->clocks);
	target->clocks = NULL;
}

void gpmu_set_time_command(struct gpmu_set *set, pid_t pid)
{
	set->timed_command = pid;
}

const struct gpmu_source_ops gpmu_clock_source = {
	.add = clock_add,
	.release = clock_release,
	.enable = clock_enable,
	.collect = clock_collect,
};
