// SPDX-License-Identifier: GPL-2.0-or-later
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "processes.h"

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

void process_rename(struct process *process)
{
	char comm[sizeof(process->comm)];

	if (!gpmu_read_text(comm, sizeof(comm), "/proc/%d/comm", process->pid))
		memcpy(process->comm, comm, sizeof(comm));
}

static void add(struct processes *all, struct gpmu_set *set, pid_t pid)
{
	struct process process = { .pid = pid };
	struct rlimit files;

	if (gpmu_task_has_ended(GPMU_KIND_PROCESS, pid))
		return;
	process_rename(&process);
	files = spare_descriptors();
	process.target = gpmu_set_add_process(set, pid, GPMU_ADD_NEW_THREADS);
	setrlimit(RLIMIT_NOFILE, &files);
	if (process.target >= 0) {
		all->items = xgrow(all->items, all->nr, sizeof(process));
		all->items[all->nr++] = process;
	} else if (gpmu_error_kind() != GPMU_ERROR_TARGET && !all->problem) {
		all->problem = xstrdup(gpmu_error_message());
	}
}

void processes_add(struct processes *all, struct gpmu_set *set, const struct target *target)
{
	const size_t nr_known = all->nr;
	pid_t *known = xcalloc(nr_known + 1, sizeof(*known));
	glob_t found = { 0 };

	for (size_t i = 0; i < nr_known; i++)
		known[i] = all->items[i].pid;
	qsort(known, nr_known, sizeof(*known), compare_pids);
	free(all->problem);
	all->problem = NULL;
	if (!target->nr_ids && glob("/proc/[1-9]*", GLOB_NOSORT, NULL, &found))
		all->problem = xstrdup("cannot list /proc");
	for (size_t i = 0; i < target->nr_ids + found.gl_pathc; i++) {
		const pid_t pid = i < target->nr_ids ?
					  target->ids[i] :
					  (pid_t)strtol(basename(found.gl_pathv[i]), NULL, 10);

		if (!bsearch(&pid, known, nr_known, sizeof(*known), compare_pids))
			add(all, set, pid);
	}
	globfree(&found);
	free(known);
}

void processes_prune(struct processes *all, struct gpmu_set *set, const struct gpmu_snapshot *step)
{
	size_t kept = 0;

	for (size_t i = 0; i < all->nr; i++)
		if (!(gpmu_snapshot_row(step, i)->flags & GPMU_ROW_GONE) ||
		    gpmu_set_remove(set, all->items[i].target))
			all->items[kept++] = all->items[i];
	all->nr = kept;
}

void processes_free(struct processes *all)
{
	free(all->items);
	free(all->problem);
}
