// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "action.h"
#include "child.h"
#include "message.h"
#include "record.h"

/* How often to look for the end of an action, with and without others waiting for its place. */
#define EAGER_NS (5 * NSEC_PER_MSEC)
#define LAZY_NS (200 * NSEC_PER_MSEC)
#define GRACE_NS (5 * NSEC_PER_SEC)

struct action {
	const char *command;
	json_t *record;
};

static struct {
	size_t at_once;
	sigset_t mask;
	struct rlimit files;

	pid_t running[MAX_ACTIONS];
	size_t nr_running;
	struct action waiting[MAX_ACTIONS]; /* a ring */
	size_t first, nr_waiting;

	uint64_t skipped, failed;
} actions;

void actions_init(size_t at_once)
{
	actions.at_once = at_once;
	sigprocmask(SIG_BLOCK, NULL, &actions.mask);
	getrlimit(RLIMIT_NOFILE, &actions.files);
}

/* A field that the record lacks is unset, so that the action cannot inherit a stale one. */
static void export_fields(const json_t *record)
{
	/* clang-format off */
	static const char *const keys[] = {
		"type", "seq", "time", "time_ns", "host", "name", "cpu", "pid", "tid", "comm",
		"cgroup", "target", "event", "metric", "trigger", "threshold", "window_ns", "count",
		"value", "crossings", "flags", "ip", "symbol", "set", "namespace", "pod",
		"container", "id",
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const json_t *value = json_object_get(record, keys[i]);
		char variable[32], *text = NULL;

		snprintf(variable, sizeof(variable), "GPMU_%s", keys[i]);
		for (char *c = variable; *c; c++)
			*c = (char)toupper((unsigned char)*c);
		if (value)
			text = record_plain(value);
		if (text ? setenv(variable, text, 1) : unsetenv(variable))
			_exit(EXIT_CANNOT_RUN);
		free(text);
	}
}

static _Noreturn void become(const struct action *action)
{
	const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	export_fields(action->record);
	/* The input is the measured command's, and the output holds nothing but records. */
	dup2(nothing, STDIN_FILENO);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	setrlimit(RLIMIT_NOFILE, &actions.files);
	sigprocmask(SIG_SETMASK, &actions.mask, NULL);
	execl("/bin/sh", "sh", "-c", action->command, NULL);
	_exit(EXIT_CANNOT_RUN);
}

static void start_waiting(void)
{
	while (actions.nr_waiting && actions.nr_running < actions.at_once) {
		struct action *action = &actions.waiting[actions.first];
		const pid_t pid = fork();

		if (!pid)
			become(action);
		if (pid > 0)
			actions.running[actions.nr_running++] = pid;
		else if (!actions.failed++)
			message("cannot start an action: %m");
		json_decref(action->record);
		actions.first = (actions.first + 1) % MAX_ACTIONS;
		actions.nr_waiting--;
	}
}

void actions_add(const char *command, json_t *record)
{
	struct action *action;

	if (actions.nr_waiting == MAX_ACTIONS) {
		if (!actions.skipped++)
			message("%d actions are waiting, so later ones are skipped; raise the threshold or --exec-max",
				MAX_ACTIONS);
		return;
	}
	action = &actions.waiting[(actions.first + actions.nr_waiting++) % MAX_ACTIONS];
	*action = (struct action){ command, json_incref(record) };
	start_waiting();
}

static void note_failure(int status)
{
	/* An action that always fails would otherwise flood the log. */
	static int last;

	actions.failed++;
	if (status != last && WIFSIGNALED(status))
		message("an action was killed by signal %d", WTERMSIG(status));
	else if (status != last)
		message("an action failed with status %d", WEXITSTATUS(status));
	last = status;
}

uint64_t actions_tend(void)
{
	for (size_t i = actions.nr_running; i--;) {
		int status = 0;

		if (!waitpid(actions.running[i], &status, WNOHANG))
			continue;
		actions.running[i] = actions.running[--actions.nr_running];
		if (status)
			note_failure(status);
	}
	start_waiting();
	if (!actions.nr_running)
		return NO_DEADLINE;
	return now_ns() + (actions.nr_waiting ? EAGER_NS : LAZY_NS);
}

void actions_finish(void)
{
	const uint64_t give_up_ns = now_ns() + GRACE_NS;

	while (actions_tend() != NO_DEADLINE && now_ns() < give_up_ns)
		usleep(EAGER_NS / NSEC_PER_USEC);
	actions.skipped += actions.nr_waiting;
	if (actions.skipped || actions.failed || actions.nr_running)
		message("actions: %" PRIu64 " skipped, %" PRIu64 " failed, %zu left running",
			actions.skipped, actions.failed, actions.nr_running);
}
