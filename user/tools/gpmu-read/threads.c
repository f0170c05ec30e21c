// SPDX-License-Identifier: GPL-2.0-or-later
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "threads.h"

enum {
	COMM_SIZE = 64,
	COMM_LENGTH_AT_EXEC = 15
};

static void list_thread(struct threads *threads, pid_t tid)
{
	char path[32], comm[COMM_SIZE];
	struct thread *thread;
	size_t length = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/comm", tid);
	file = fopen(path, "re");
	if (file) {
		length = fread(comm, 1, sizeof(comm), file);
		fclose(file);
	}
	threads->items = xgrow(threads->items, threads->nr, sizeof(*threads->items));
	thread = &threads->items[threads->nr++];
	thread->tid = tid;
	snprintf(thread->label, sizeof(thread->label), "%.*s-%d", length ? (int)length - 1 : 0,
		 comm, tid);
}

/* Calls @list for each entry of @path that is a number. Returns false if there is no such folder. */
static bool for_each_id(const char *path, struct threads *threads,
			void (*list)(struct threads *threads, pid_t id))
{
	DIR *folder = opendir(path);
	const struct dirent *entry;

	if (!folder)
		return false;
	while ((entry = readdir(folder))) {
		const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0)
			list(threads, id);
	}
	closedir(folder);
	return true;
}

static void list_process(struct threads *threads, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	for_each_id(path, threads, list_thread);
}

static void list_all(struct threads *threads, const struct target *target)
{
	if (target->kind == TARGET_CPUS && !for_each_id("/proc", threads, list_process))
		die("cannot list the threads in /proc: %m");

	for (size_t i = 0; i < target->nr_ids; i++) {
		const size_t before = threads->nr;

		if (target->kind == TARGET_THREADS)
			list_thread(threads, target->ids[i]);
		else
			list_process(threads, target->ids[i]);
		if (threads->nr == before)
			die("there is no process %d; see `ps -e`", target->ids[i]);
	}
}

void threads_add(struct threads *threads, struct gpmu_set *set, const struct target *target,
		 const struct child *child)
{
	size_t added = 0;

	list_all(threads, target);
	for (size_t i = 0; i < threads->nr; i++) {
		struct thread thread = threads->items[i];

		if (gpmu_set_add_thread(set, thread.tid, target_task_flags(target)) < 0) {
			/* A thread that nobody named may have ended since it was listed. */
			if (gpmu_error_kind() == GPMU_ERROR_TARGET &&
			    target->kind != TARGET_THREADS)
				continue;
			die_gpmu();
		}
		/* The command still has our name. */
		if (thread.tid == child->pid)
			snprintf(thread.label, sizeof(thread.label), "%.*s-%d", COMM_LENGTH_AT_EXEC,
				 basename(child->name), thread.tid);
		threads->items[added++] = thread;
	}
	threads->nr = added;
	if (!added)
		die_gpmu();
}
