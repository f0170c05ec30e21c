// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "members.h"
#include "message.h"
#include "record.h"
#include "text.h"

static const char *const process_keys[] = { "pid", "comm", NULL };

const char *members_choose(struct members *members, struct table *table, enum members_kind kind,
			   const struct target *target)
{
	members->kind = kind;
	members->target = *target;
	members->machine = (struct target){ .kind = TARGET_CPUS, .cpus = target->cpus };
	if (kind == MEMBERS_PROCESSES) {
		table->title_heading = "    PID COMMAND";
		table->field_keys = process_keys;
		if (target->kind == TARGET_CGROUPS || target->kind == TARGET_THREADS ||
		    target->cpus)
			return "The processes view counts whole processes on every CPU; give no target, or -p.";
		if (!target->nr_ids)
			table_note(
				table,
				"A new process has a row from the next interval on. Until then only TOTAL has it.");
		return NULL;
	}
	if (target->nr_ids)
		return "The containers view has no row for a task; give no target, -C or cgroups.";
	if (target->kind == TARGET_CPUS) {
		members->target.kind = TARGET_CGROUPS;
		members->target.containers = members->target.open_ended = true;
	}
	table->title_heading = members->target.containers ? "CONTAINER" : "CGROUP";
	table->field_keys = members->target.containers ? container_keys : NULL;
	return NULL;
}

void members_plan(struct members *members, const struct column_def *def, int column)
{
	members->shares[column] = def->share_of;
	counters_plan(&members->counters, def, column, false);
}

int members_start(struct members *members, struct gpmu_machine *machine)
{
	struct counters *counters = &members->counters;

	if (!counters->nr_defs)
		return 0;
	if (counters_open(counters, machine, GPMU_SET_SUM_CPUS))
		return -1;
	if (members->kind == MEMBERS_PROCESSES)
		processes_add(&members->processes, counters->sampler.set, &members->target);
	else if (!gpmu_cgroup_root() || counters_follow(counters, &members->target))
		return -1;
	return gpmu_set_start(counters->sampler.set);
}

static void name_container(struct row *row, const struct followed *cgroup)
{
	row->title = follow_title(cgroup);
	row->fields = allocated(json_object());
	for (enum container_field i = 0; cgroup->container && i < NR_CONTAINER_FIELDS; i++)
		if (container_field(cgroup->container, i))
			record_set(row->fields, container_keys[i],
				   record_text(container_field(cgroup->container, i)));
}

static void name_process(struct row *row, struct process *process)
{
	process_rename(process);
	row->title = xasprintf("%7d %s", process->pid, process->comm);
	row->fields = allocated(
		json_pack("{s:i,s:o}", "pid", process->pid, "comm", record_text(process->comm)));
}

static bool has_slept(const struct gpmu_snapshot *step, size_t row)
{
	return !gpmu_snapshot_value(step, row, 0)->enabled_ns &&
	       !gpmu_snapshot_get_flags(step, row, 0);
}

int members_read(struct members *members, struct table *table, bool early)
{
	struct counters *counters = &members->counters;
	const bool processes = members->kind == MEMBERS_PROCESSES;
	struct gpmu_snapshot *step;
	const struct gpmu_row *from;

	if (!counters->sampler.set)
		return 0;
	step = counters_step(counters, early);
	if (!step)
		return -1;
	for (size_t i = 0; (from = gpmu_snapshot_row(step, i)); i++) {
		const struct row_place place = { processes ? SCOPE_PROCESS : SCOPE_CONTAINER, NULL,
						 from->target, -1 };

		if (!processes)
			name_container(counters_put(counters, table, step, i, place),
				       follow_by_target(counters->follower, from->target));
		else if (members->target.nr_ids || !has_slept(step, i))
			name_process(counters_put(counters, table, step, i, place),
				     &members->processes.items[i]);
	}
	if (early)
		gpmu_snapshot_free(step);
	return 0;
}

static int compare_members(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return table_compare(a, b, 0, false) ?: a->place.number - b->place.number;
}

/* Turns a column's counts into percentages of the total's, and names the highest. */
static void share_out(struct table *table, size_t column, const char *what)
{
	const size_t nr_members = table->nr_rows - 1;
	const struct cell whole = table->rows[nr_members].cells[column];
	const struct row *most = NULL;
	char title[TABLE_NOTE_SIZE];

	for (size_t i = 0; i <= nr_members; i++) {
		struct row *row = &table->rows[i];
		struct cell *cell = &row->cells[column];

		cell->value = whole.value > 0 ? 100 * cell->value / whole.value : NAN;
		cell->flags |= whole.flags;
		row->flags |= whole.flags;
		if (i < nr_members && cell->value > (most ? most->cells[column].value : 0))
			most = row;
	}
	if (most)
		list_append(&table->verdict, " ", "Most %s: %s, with %.1f%%.", what,
			    text_escape(title, sizeof(title),
					most->title + strspn(most->title, " ")),
			    most->cells[column].value);
}

/*
 * perf_event programs a member's counters anew at each switch, which leaves no trace of what befell
 * them. The total's counters are on the same CPUs, and are checked in more ways.
 */
static void share_disturbance(struct table *table)
{
	if (!(table->rows[table->nr_rows - 1].flags & GPMU_COUNT_DISTURBED))
		return;
	for (struct row *row = table->rows; row < table->rows + table->nr_rows - 1; row++) {
		row->flags |= GPMU_COUNT_DISTURBED;
		for (size_t i = 0; i < table->nr_columns; i++)
			row->cells[i].flags |= GPMU_COUNT_DISTURBED;
	}
}

void members_rank(const struct members *members, struct table *table)
{
	const struct follower *follower = members->counters.follower;
	const char *problem = members->processes.problem;

	if (!members->counters.sampler.set)
		return;
	free(table->verdict);
	table->verdict = NULL;
	if (gpmu_set_backend(members->counters.sampler.set) == GPMU_BACKEND_PERF)
		share_disturbance(table);
	for (size_t i = 0; i < table->nr_columns; i++)
		if (members->shares[i])
			share_out(table, i, members->shares[i]);
	qsort(table->rows, table->nr_rows - 1, sizeof(*table->rows), compare_members);

	if (problem || (follower && follow_nr_left_out(follower))) {
		table->rows[table->nr_rows - 1].flags |= GPMU_COUNT_MISSED;
		list_append(&table->verdict, " ", "Some have no row: %s.",
			    problem ?: "they could not be counted");
	} else if (table->nr_rows == 1 && members->target.containers) {
		table->verdict = xstrdup("No container is running.");
	}
}

void members_renew(struct members *members)
{
	const struct sampler *sampler = &members->counters.sampler;

	if (members->kind != MEMBERS_PROCESSES || !sampler->set)
		return;
	processes_prune(&members->processes, sampler->set, sampler->step);
	processes_add(&members->processes, sampler->set, &members->target);
}

void members_free(struct members *members)
{
	counters_free(&members->counters);
	processes_free(&members->processes);
	memset(members, 0, sizeof(*members));
}
