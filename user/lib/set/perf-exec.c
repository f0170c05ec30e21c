// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Notices the tasks that perf_event drops at an exec that changes their credentials.
 *
 * The kernel reports such a task as having exited. What tells that from a true exit is that the
 * record comes straight after the exec's, before the new program has been mapped.
 */
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "set/perf.h"

/* The share of the process's descriptors that this may take, beyond one thread's need. */
#define DESCRIPTOR_SHARE 4

static bool has_descriptors_to_spare(const struct gpmu_rings *rings)
{
	struct rlimit limit;

	return !rings->nr_writers || getrlimit(RLIMIT_NOFILE, &limit) ||
	       rings->nr_writers < limit.rlim_cur / DESCRIPTOR_SHARE;
}

void gpmu_exec_watch(struct gpmu_set *set, struct gpmu_target *target, pid_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.inherit = !!(target->flags & GPMU_ADD_DESCENDANTS),
		.inherit_thread = (target->flags & GPMU_ADD_DESCENDANTS) == GPMU_ADD_NEW_THREADS,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};
	int err;

	/* The module sees such tasks itself, and an exec of the caller's ends the set. */
	if (set->module ||
	    (target->perf->has_own_thread && !(target->flags & GPMU_ADD_NEW_PROCESSES)))
		return;
	if (!has_descriptors_to_spare(&set->perf->exec_rings)) {
		if (!target->perf->unwatched)
			gpmu_task_read_stat(target->info.kind, (pid_t)target->info.id,
					    &target->perf->stat);
		target->perf->unwatched = true;
		return;
	}
	err = gpmu_writers_open(set, &set->perf->exec_rings, &attr, target, tid, -1, target,
				&target->perf->exec_writers);
	target->perf->missed |= err && err != -ESRCH;
}

static void handle_record(struct gpmu_set *set, void *owner, const struct gpmu_record *record)
{
	struct gpmu_perf_target *perf = ((struct gpmu_target *)owner)->perf;
	size_t i = 0;

	while (i < perf->nr_in_exec && perf->in_exec[i] != record->tid)
		i++;
	if (i < perf->nr_in_exec) {
		perf->missed |= record->type == PERF_RECORD_EXIT;
		perf->in_exec[i] = perf->in_exec[--perf->nr_in_exec];
	}
	if (!record->exec)
		return;
	if (gpmu_grow(&perf->in_exec, &perf->max_in_exec, perf->nr_in_exec, sizeof(pid_t)))
		perf->missed = true;
	else
		perf->in_exec[perf->nr_in_exec++] = record->tid;
}

void gpmu_exec_follow(struct gpmu_set *set)
{
	struct gpmu_rings *rings = &set->perf->exec_rings;

	if (!rings->nr_writers)
		return;
	gpmu_rings_drain(set, rings, handle_record);
	/* Nothing says what the lost records were. */
	for (size_t i = 0; rings->lost && i < set->nr_targets; i++)
		if (set->targets[i]->perf && set->targets[i]->perf->exec_writers)
			set->targets[i]->perf->missed = true;
	rings->lost = false;
}

/* An exec moves the stack, and no child lives without a page fault. */
static bool may_have_run_a_program(const struct gpmu_target *target)
{
	const struct gpmu_task_stat *before = &target->perf->stat;
	const pid_t id = (pid_t)target->info.id;
	const bool children = target->flags & GPMU_ADD_NEW_PROCESSES;
	struct gpmu_task_stat now;

	/* First, so that a child which is reaped meanwhile shows in the next step. */
	if (children && gpmu_task_has_children(target->info.kind, id))
		return true;
	return gpmu_task_read_stat(target->info.kind, id, &now) &&
	       ((!now.ended && now.stack != before->stack) ||
		(children && now.reaped_faults != before->reaped_faults));
}

/* Where there were no descriptors to watch with, any exec may have been such a one. */
void gpmu_exec_check_unwatched(const struct gpmu_set *set)
{
	for (size_t i = 0; i < set->nr_targets; i++) {
		struct gpmu_perf_target *perf = set->targets[i]->perf;

		if (perf && perf->unwatched && !perf->missed)
			perf->missed = may_have_run_a_program(set->targets[i]);
	}
}

void gpmu_exec_release(struct gpmu_set *set, struct gpmu_target *target)
{
	gpmu_writers_close(set, &set->perf->exec_rings, &target->perf->exec_writers);
	free(target->perf->in_exec);
}

/*
 * Beside the module, perf_event counts only software events. It has dropped a task if the module
 * did, or if the module saw clearly more CPU time than @enabled_ns.
 */
bool gpmu_exec_dropped_beside_module(const struct gpmu_set *set, const struct gpmu_target *target,
				     uint64_t enabled_ns)
{
	const uint64_t slack_ns = 100000000;
	size_t i = 0;

	if (!set->module || !gpmu_target_is_task(target))
		return false;
	while (set->source_of[i] != &gpmu_module_source)
		i++;
	return (target->row_flags[0] & GPMU_ROW_PRIVILEGED_EXEC) ||
	       target->scalers[i].cell.value.enabled_ns > enabled_ns + enabled_ns / 4 + slack_ns;
}
