// SPDX-License-Identifier: LGPL-2.1-or-later
/* What /proc says of threads and processes. Nothing here sets an error. */
#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

int gpmu_compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

int gpmu_list_threads(pid_t pid, pid_t **tids)
{
	struct dirent **entries;
	int nr_entries, count = 0;
	char path[32];
	uint64_t tid;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	nr_entries = scandir(path, &entries, NULL, NULL);
	*tids = NULL;
	if (nr_entries < 0)
		return errno == ENOENT ? -ESRCH : -errno;
	*tids = calloc(nr_entries + 1, sizeof(**tids));
	for (int i = 0; i < nr_entries; i++) {
		if (*tids && gpmu_parse_number(entries[i]->d_name, &tid))
			(*tids)[count++] = (pid_t)tid;
		free(entries[i]);
	}
	free(entries);
	if (!*tids)
		return -ENOMEM;
	qsort(*tids, count, sizeof(**tids), gpmu_compare_pids);
	return count;
}

pid_t gpmu_process_of(pid_t tid)
{
	char text[512];
	const char *line;

	gpmu_read_text(text, sizeof(text), "/proc/%d/status", tid);
	line = strstr(text, "\nTgid:");
	return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : tid;
}

bool gpmu_task_read_stat(enum gpmu_ioc_kind kind, pid_t id, struct gpmu_task_stat *stat)
{
	unsigned long long threads;
	char text[1024], state;
	const char *rest;

	gpmu_read_text(text, sizeof(text),
		       kind == GPMU_KIND_THREAD ? "/proc/%d/task/%d/stat" : "/proc/%d/stat", id,
		       id);
	/* The task's name, in parentheses, may hold anything. */
	rest = strrchr(text, ')');
	if (!rest ||
	    sscanf(rest,
		   ") %c %d %*s %*s %*s %*s %*s %*s %llu %*s %*s %llu %llu %llu %llu %*s %*s %llu %*s %llu %*s %*s %*s %*s %*s %llu",
		   &state, &stat->parent, &stat->reaped_faults, &stat->user, &stat->system,
		   &stat->reaped_user, &stat->reaped_system, &threads, &stat->started,
		   &stat->stack) != 10)
		return false;
	stat->ended = state == 'Z' && (kind == GPMU_KIND_THREAD || threads <= 1);
	return true;
}

static bool thread_has_children(pid_t tid)
{
	char text[16];

	gpmu_read_text(text, sizeof(text), "/proc/%d/task/%d/children", tid, tid);
	return text[0];
}

bool gpmu_task_has_children(enum gpmu_ioc_kind kind, pid_t id)
{
	pid_t *tids = NULL;
	bool found = false;
	int count;

	if (kind == GPMU_KIND_THREAD)
		return thread_has_children(id);
	count = gpmu_list_threads(id, &tids);
	for (int i = 0; tids && i < count && !found; i++)
		found = thread_has_children(tids[i]);
	free(tids);
	return found;
}

/* Not from /proc, which also fails for lack of a descriptor. */
bool gpmu_task_is_reaped(pid_t id)
{
	return kill(id, 0) && errno == ESRCH;
}

bool gpmu_task_has_ended(enum gpmu_ioc_kind kind, pid_t id)
{
	struct gpmu_task_stat stat;

	return gpmu_task_read_stat(kind, id, &stat) ? stat.ended : gpmu_task_is_reaped(id);
}
