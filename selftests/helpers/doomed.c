// SPDX-License-Identifier: GPL-2.0-or-later
/* doomed MODE: has regions, prints "ready", and then waits in the way that MODE names. */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gpmu.h>

static struct sigaction previous;
static volatile sig_atomic_t told;

static void note(int number)
{
	told = 1;
}

static void note_and_chain(int number)
{
	told = 1;
	if (previous.sa_handler != SIG_DFL)
		previous.sa_handler(number);
}

static void quit(int number)
{
	_exit(7);
}

static void *step(void *unused)
{
	if (gpmu_region_begin("step"))
		errx(1, "%s", gpmu_error_message());
	free(realloc(malloc(100), 100000));
	gpmu_region_end("step");
	return NULL;
}

static void *churn(void *unused)
{
	for (;;)
		step(NULL);
	return NULL;
}

static void ready(void)
{
	puts("ready");
	fflush(stdout);
}

static int check_child(void)
{
	int status;

	if (!fork()) {
		raise(SIGTERM);
		_exit(0);
	}
	wait(&status);
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM ? 7 : 1;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t thread;
	sigset_t term;
	int number;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	if (!strcmp(mode, "handles"))
		signal(SIGTERM, note);
	else if (!strcmp(mode, "quits"))
		signal(SIGTERM, quit);
	else if (!strcmp(mode, "ignores"))
		signal(SIGTERM, SIG_IGN);
	if (!strcmp(mode, "leaves-to-thread")) {
		pthread_create(&thread, NULL, step, NULL);
		pthread_exit(NULL);
	}
	gpmu_region_begin("job");
	step(NULL);

	if (!strcmp(mode, "leaves"))
		pthread_exit(NULL);
	if (!strcmp(mode, "forks"))
		return check_child();
	if (!strcmp(mode, "ignores"))
		return raise(SIGTERM) ?: signal(SIGTERM, SIG_DFL) == SIG_IGN ? 7 : 1;
	if (!strcmp(mode, "chains"))
		sigaction(SIGTERM, &(struct sigaction){ .sa_handler = note_and_chain }, &previous);
	if (!strcmp(mode, "sigwaits")) {
		pthread_sigmask(SIG_BLOCK, &term, NULL);
		ready();
		return sigwait(&term, &number) ?: 7;
	}
	if (!strcmp(mode, "churns")) {
		pthread_create(&thread, NULL, churn, NULL);
		ready();
		churn(NULL);
	}
	ready();
	if (!strcmp(mode, "sleeps"))
		return (int)sleep(600), puts("woke") < 0;
	while (!told)
		usleep(10000);
	return gpmu_region_end("job") ?: 7;
}
