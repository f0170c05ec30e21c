// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "child.h"
#include "message.h"
#include "stall.h"

/* Docker allows 10 seconds between SIGTERM and SIGKILL, Slurm and Kubernetes 30. */
#define GRACE_NS (5 * NSEC_PER_SEC)
#define LOOK_FOR_STOPS_MS 10

/* Not a letter: with standard error closed, the gate may have its number and get a refusal. */
enum {
	GO = 1
};

/* What the tool changes in itself, and the command gets back. */
static struct {
	sigset_t mask;
	struct sigaction on_child;
	struct rlimit files;
} caller;

static sigset_t taken;
static int signal_fd = -1;

/* For is_ending(). */
static struct child *running_child;
static bool stop_requested;
static uint64_t end_ns = NO_DEADLINE;

static bool is_ending(void);

static void watch_taken(sigset_t *old_mask)
{
	sigprocmask(SIG_BLOCK, &taken, old_mask);
	signal_fd = signalfd(signal_fd, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signal_fd < 0)
		die("cannot watch for signals: %m");
}

static void take_over(void)
{
	struct sigaction on_hangup;
	struct rlimit files;

	sigemptyset(&taken);
	sigaddset(&taken, SIGINT);
	sigaddset(&taken, SIGTERM);
	sigaddset(&taken, SIGQUIT);
	/* A blocked signal arrives even if it is ignored, which would undo nohup. */
	sigaction(SIGHUP, NULL, &on_hangup);
	if (on_hangup.sa_handler != SIG_IGN)
		sigaddset(&taken, SIGHUP);
	watch_taken(&caller.mask);
	stall_guard(is_ending);

	/* The perf back end takes a descriptor for each event on each CPU. */
	getrlimit(RLIMIT_NOFILE, &caller.files);
	files = (struct rlimit){ caller.files.rlim_max, caller.files.rlim_max };
	setrlimit(RLIMIT_NOFILE, &files);
}

static void take_over_for_command(void)
{
	static const int relayed[] = {
		SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF, SIGIO, SIGABRT, SIGXCPU, SIGPWR,
	};
	const struct sigaction by_default = { .sa_handler = SIG_DFL };

	for (size_t i = 0; i < ARRAY_SIZE(relayed); i++)
		sigaddset(&taken, relayed[i]);
	for (int realtime = SIGRTMIN; realtime <= SIGRTMAX; realtime++)
		sigaddset(&taken, realtime);
	sigaddset(&taken, SIGPIPE);
	sigaddset(&taken, SIGCHLD);
	/* Were SIGCHLD ignored, the command's status would be lost. */
	sigaction(SIGCHLD, &by_default, &caller.on_child);
	watch_taken(NULL);
}

static _Noreturn void become(char *const *argv, int gate)
{
	int error;
	char go;

	sigaction(SIGCHLD, &caller.on_child, NULL);
	setrlimit(RLIMIT_NOFILE, &caller.files);
	/* Signals stay blocked until then, so that the set is opened on a living process. */
	if (read(gate, &go, sizeof(go)) != sizeof(go) || go != GO)
		_exit(EXIT_REFUSED);
	sigprocmask(SIG_SETMASK, &caller.mask, NULL);

	execvp(argv[0], argv);
	error = errno;
	send(gate, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

void child_prepare(struct child *child, char *const *argv)
{
	int gate[2];

	*child = (struct child){ .gate = -1, .give_up_ns = NO_DEADLINE };
	if (signal_fd < 0)
		take_over();
	if (!argv || !argv[0])
		return;
	if (!sigismember(&taken, SIGCHLD))
		take_over_for_command();

	child->name = argv[0];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		die("cannot start %s: %m", child->name);
	child->pid = fork();
	if (child->pid < 0)
		die("cannot start %s: %m", child->name);
	if (!child->pid) {
		close(gate[0]);
		become(argv, gate[1]);
	}
	close(gate[1]);
	child->gate = gate[0];
	child->running = true;
	running_child = child;
}

static void close_gate(struct child *child)
{
	if (child->gate >= 0)
		close(child->gate);
	child->gate = -1;
}

static void reap(struct child *child, int options)
{
	struct rusage usage;
	int status;
	pid_t pid;

	if (!child->running)
		return;
	do {
		pid = wait4(child->on_stop ? -1 : child->pid, &status, options | __WALL, &usage);
		if (pid <= 0)
			return;
		if (WIFSTOPPED(status) && child->on_stop)
			child->on_stop(child->context, pid, status);
	} while (pid != child->pid || WIFSTOPPED(status));
	child->usage = usage;
	child->running = false;
	running_child = NULL;
	child->killed_by = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	child->status = child->killed_by ? EXIT_SIGNALED + child->killed_by : WEXITSTATUS(status);
}

bool child_start(struct child *child)
{
	struct pollfd gate = { .fd = child->gate, .events = POLLIN };
	int error = 0;

	if (child->gate < 0)
		return true;
	/* A successful exec closes the other end. */
	if (send(child->gate, &(char){ GO }, 1, MSG_NOSIGNAL) == 1) {
		/* A traced command may stop for a signal on its way there. */
		while (child->on_stop && !poll(&gate, 1, LOOK_FOR_STOPS_MS))
			reap(child, WNOHANG);
		TEMP_FAILURE_RETRY(recv(child->gate, &error, sizeof(error), MSG_WAITALL));
	}
	close_gate(child);
	if (!error)
		return true;

	reap(child, 0);
	message("cannot run '%s': %s", child->name,
		error == ENOENT && !strchr(child->name, '/') ? "command not found" :
							       strerror(error));
	return false;
}

static void relay(struct child *child, const struct signalfd_siginfo *info)
{
	const int number = (int)info->ssi_signo;
	const bool keyboard = number == SIGINT || number == SIGQUIT;

	if (keyboard || number == SIGTERM || number == SIGHUP) {
		child->stop_signal = number;
		stop_requested = true;
	}
	if (!child->running || number == SIGPIPE)
		return;
	if (number == SIGTERM && child->give_up_ns == NO_DEADLINE)
		child->give_up_ns = now_ns() + GRACE_NS;

	/* A terminal signals its whole foreground group, and a second ^C often means "abort". */
	if (keyboard && info->ssi_code == SI_KERNEL && getpgid(child->pid) == getpgrp())
		return;
	/* The command has signalled its own group, or its parent. */
	if ((pid_t)info->ssi_pid == child->pid)
		return;
	kill(child->pid, number);
}

static void handle_signals(struct child *child)
{
	struct signalfd_siginfo info;

	while (read(signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			reap(child, WNOHANG);
		else
			relay(child, &info);
	}
}

/* While output is stalled: passes signals on, and returns whether the tool should be ending. */
static bool is_ending(void)
{
	sigset_t pending;

	if (running_child)
		handle_signals(running_child);
	if (now_ns() >= end_ns)
		return true;
	if (running_child)
		return now_ns() >= running_child->give_up_ns;
	/* These stay pending, for child_wait() to find. */
	sigpending(&pending);
	return stop_requested || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGQUIT) || sigismember(&pending, SIGHUP);
}

void child_set_deadline(uint64_t deadline_ns)
{
	end_ns = deadline_ns;
}

/* Returns whether any of @fds is ready. */
static bool sleep_until(struct child *child, struct pollfd *fds, size_t nr_fds, uint64_t until_ns)
{
	const uint64_t now = now_ns(), ns = until_ns > now ? until_ns - now : 0;
	const struct timespec timeout = { (time_t)(ns / NSEC_PER_SEC), (long)(ns % NSEC_PER_SEC) };
	struct pollfd *all = xcalloc(nr_fds + 1, sizeof(*all));
	bool ready = false;

	for (size_t i = 0; i < nr_fds; i++)
		all[i] = (struct pollfd){ .fd = fds[i].fd, .events = fds[i].events };
	all[nr_fds] = (struct pollfd){ .fd = signal_fd, .events = POLLIN };
	if (ppoll(all, nr_fds + 1, until_ns == NO_DEADLINE ? NULL : &timeout, NULL) < 0 &&
	    errno != EINTR)
		die("cannot wait: %m");

	for (size_t i = 0; i < nr_fds; i++) {
		fds[i].revents = all[i].revents;
		ready |= fds[i].revents != 0;
	}
	if (all[nr_fds].revents)
		handle_signals(child);
	free(all);
	return ready;
}

static bool has_ended(const struct child *child)
{
	return child->pid ? !child->running : child->stop_signal;
}

enum wake child_wait(struct child *child, struct pollfd *fds, size_t nr_fds, uint64_t deadline_ns)
{
	while (!has_ended(child)) {
		const uint64_t grace_ns = child->grace_over ? NO_DEADLINE : child->give_up_ns;
		const bool ready = sleep_until(child, fds, nr_fds, MIN(deadline_ns, grace_ns));

		if (has_ended(child))
			break;
		if (now_ns() >= grace_ns) {
			child->grace_over = true;
			return WAKE_GRACE;
		}
		/* The deadline comes first, or a busy descriptor would put it off for ever. */
		if (now_ns() >= deadline_ns)
			return WAKE_DEADLINE;
		if (ready)
			return WAKE_FD;
	}
	return WAKE_END;
}

bool child_was_cut_short(const struct child *child)
{
	return child->killed_by || (child->stop_signal && (child->running || child->status));
}

void child_terminate(struct child *child)
{
	if (!child->running)
		return;
	kill(child->pid, SIGTERM);
	child->give_up_ns = now_ns() + GRACE_NS;
	child->grace_over = false;
	child_wait(child, NULL, 0, NO_DEADLINE);
}

int child_finish(struct child *child, int signal)
{
	close_gate(child);
	if (signal && child->running)
		kill(child->pid, signal);
	while (child->running)
		sleep_until(child, NULL, 0, NO_DEADLINE);
	return child->status;
}
