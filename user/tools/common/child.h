/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The measured command, and the signals that end a tool:
 *
 *	child_prepare(&child, argv);
 *	...open a set on child.pid, or die: the command has not run...
 *	child_start(&child);
 *	while (child_wait(&child, fds, nr, deadline) ...)
 *	return child_finish(&child, 0);
 *
 * All of it works without a command too, so that a tool needs one loop only.
 */
#ifndef GPMU_TOOLS_CHILD_H
#define GPMU_TOOLS_CHILD_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "number.h"

struct child {
	const char *name;
	pid_t pid; /* 0 without a command */
	int gate; /* it waits on this socket, and answers if exec fails */
	bool running;
	int status; /* once it has ended: its own, 126, 127, or 128 plus a signal */
	int killed_by; /* that signal, or 0 */
	struct rusage usage;
	int stop_signal; /* the last SIGINT, SIGTERM, SIGHUP or SIGQUIT that the tool got, or 0 */
	uint64_t give_up_ns; /* when its grace after a SIGTERM ends, or NO_DEADLINE */
	bool grace_over;
	/* Set by a caller that traces the command: gets the wait status of each task that stops. */
	void (*on_stop)(void *context, pid_t tid, int status);
	void *context;
};

enum wake {
	WAKE_END, /* time to print the results: see child_wait() */
	WAKE_GRACE, /* the command runs on after a SIGTERM, and SIGKILL may be next */
	WAKE_DEADLINE,
	WAKE_FD, /* see the revents */
};

/*
 * Takes over the signals, raises the limit on descriptors, and forks a process that waits to
 * become @argv with both as the caller had them. It never does if the tool exits first. @argv
 * may be NULL or empty. Call this before starting any thread.
 */
void child_prepare(struct child *child, char *const *argv);

/* Lets it exec. Returns false, after a message, if it could not; the status is then 126 or 127. */
bool child_start(struct child *child);

/*
 * Waits for @fds, or until now_ns() reaches @deadline_ns, and passes signals on to the command.
 * WAKE_END means that the command has ended, or that there is none and a signal says stop.
 * WAKE_GRACE comes once, five seconds after a SIGTERM: save what there is, flagged, and wait on.
 */
enum wake child_wait(struct child *child, struct pollfd *fds, size_t nr_fds, uint64_t deadline_ns);

/*
 * Whether a signal ended the command before its work was done, or is about to. One that takes a
 * SIGTERM in its own time and exits with 0 has done its work.
 */
bool child_was_cut_short(const struct child *child);

/* From @deadline_ns on, output whose reader has stalled is given up, as after a SIGTERM. */
void child_set_deadline(uint64_t deadline_ns);

/* Sends SIGTERM, and waits for the command for five seconds at most. */
void child_terminate(struct child *child);

/* Sends @signal, unless 0, waits for the command, and returns the tool's status: 0 without one. */
int child_finish(struct child *child, int signal);

#endif
