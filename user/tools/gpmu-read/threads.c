// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "message.h"
#include "threads.h"

enum {
	COMM_SIZE = 64,
	COMM_LENGTH_AT_EXEC = 15
};

static char *name_of(pid_t tid)
{
	char comm[COMM_SIZE];

	gpmu_read_text(comm, sizeof(comm), "/proc/%d/comm", tid);
	return xasprintf("%s-%d", comm, tid);
}

/* Returns false if the thread has ended, or the set counts it already. */
static bool add_thread(struct threads *threads, struct gpmu_set *set, pid_t tid, uint32_t flags)
{
	if (gpmu_set_add_thread(set, tid, flags) < 0) {
		if (gpmu_error_kind() == GPMU_ERROR_TARGET)
			return false;
		if (!threads->of_command || !threads->nr)
			die_gpmu();
		/* To exit while the command runs would lose the other threads' counts. */
		if (!threads->missed)
			message("thread %d, and maybe later ones, will have no line: %s", tid,
				gpmu_error_message());
		threads->missed = true;
		return false;
	}
	threads->tids = xgrow(threads->tids, threads->nr, sizeof(*threads->tids));
	threads->names = xgrow(threads->names, threads->nr, sizeof(*threads->names));
	threads->tids[threads->nr] = tid;
	threads->names[threads->nr++] = name_of(tid);
	return true;
}

/* Returns false if there is no such process. */
static bool add_process(struct threads *threads, struct gpmu_set *set, pid_t pid, uint32_t flags)
{
	pid_t *tids = NULL;
	const int nr = gpmu_list_threads(pid, &tids);

	if (nr < 0 && nr != -ESRCH && nr != -ENOENT)
		die("cannot list the threads of process %d: %s", pid, strerror(-nr));
	for (int i = 0; i < nr; i++)
		add_thread(threads, set, tids[i], flags);
	free(tids);
	return nr > 0;
}

static void add_machine(struct threads *threads, struct gpmu_set *set, uint32_t flags)
{
	glob_t found;

	if (glob("/proc/[1-9]*", GLOB_NOSORT, NULL, &found))
		die("cannot list the processes in /proc");
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_process(threads, set, (pid_t)strtol(basename(found.gl_pathv[i]), NULL, 10),
			    flags);
	globfree(&found);
}

static void update_name(struct threads *threads, pid_t tid)
{
	for (size_t i = threads->nr; i--;) {
		if (threads->tids[i] == tid) {
			free(threads->names[i]);
			threads->names[i] = name_of(tid);
			return;
		}
	}
}

/* Lets a traced task go on as though it were not traced. A new one has not yet run in user mode. */
static void resume(void *context, pid_t tid, int status)
{
	const int event = status >> 16, signal = WSTOPSIG(status);
	struct threads *threads = context;

	if (event == PTRACE_EVENT_STOP && threads->set)
		add_thread(threads, threads->set, tid, 0);
	if (event == PTRACE_EVENT_EXEC || event == PTRACE_EVENT_EXIT)
		update_name(threads, tid);
	/* Such a stop with another signal than SIGTRAP is job control's, and has to last. */
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
		ptrace(PTRACE_LISTEN, tid, 0L, 0L);
	else
		ptrace(PTRACE_CONT, tid, 0L, event ? 0L : (long)signal);
}

/* Counters that a task inherits have one total for all, so each new task needs a target in time. */
static void trace_command(struct threads *threads, struct child *child)
{
	const long events = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
			    PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;

	if (ptrace(PTRACE_SEIZE, child->pid, 0L, events))
		die("--per-thread: cannot trace the command: %m; start it first, and give -p");
	child->on_stop = resume;
	child->context = threads;
}

void threads_add(struct threads *threads, struct gpmu_set *set, const struct target *target,
		 struct child *child)
{
	const uint32_t flags = target_task_flags(target);

	threads->set = set;
	threads->of_command = target->kind == TARGET_COMMAND;
	if (threads->of_command)
		add_thread(threads, set, child->pid, GPMU_ADD_ON_EXEC);
	if (threads->of_command && !target->no_inherit)
		trace_command(threads, child);
	if (target->kind == TARGET_CPUS)
		add_machine(threads, set, flags);
	for (size_t i = 0; i < target->nr_ids; i++) {
		if (target->kind == TARGET_THREADS &&
		    !add_thread(threads, set, target->ids[i], flags))
			die_gpmu();
		if (target->kind == TARGET_PROCESSES &&
		    !add_process(threads, set, target->ids[i], flags))
			die("there is no process %d; see `ps -e`", target->ids[i]);
	}
	if (!threads->nr)
		die_gpmu();

	/* The command has the tool's name until its exec. */
	for (size_t i = 0; i < threads->nr; i++) {
		if (threads->tids[i] != child->pid)
			continue;
		free(threads->names[i]);
		threads->names[i] = xasprintf("%.*s-%d", COMM_LENGTH_AT_EXEC, basename(child->name),
					      child->pid);
	}
}

void threads_free(struct threads *threads)
{
	for (size_t i = 0; i < threads->nr; i++)
		free(threads->names[i]);
	free(threads->names);
	free(threads->tids);
}
