// SPDX-License-Identifier: GPL-2.0-or-later
/* A timer interrupts the call. Polling first would not do: the command may fill the same pipe. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "number.h"
#include "stall.h"

#define LOOK_EVERY_MS 100
#define PATIENCE_NS (2 * NSEC_PER_SEC)

static bool (*tool_is_ending)(void);
static timer_t timer;

static void interrupt(int signal)
{
}

void stall_guard(bool (*is_ending)(void))
{
	/* SIGURG is ignored by default, so the command cannot tell that the tool has a handler. */
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG };
	sigset_t urgent;

	sigemptyset(&urgent);
	sigaddset(&urgent, SIGURG);
	sigaction(SIGURG, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	sigprocmask(SIG_UNBLOCK, &urgent, NULL);
	if (!timer_create(CLOCK_MONOTONIC, &event, &timer))
		tool_is_ending = is_ending;
}

static void set_timer(bool on)
{
	const struct timespec period = { .tv_nsec = on ? LOOK_EVERY_MS * NSEC_PER_MSEC : 0 };
	const int saved = errno;

	if (tool_is_ending)
		timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL);
	errno = saved;
}

/* After an interruption. @give_up_ns starts as 0. */
static bool keep_waiting(uint64_t *give_up_ns)
{
	if (tool_is_ending && tool_is_ending() && !*give_up_ns)
		*give_up_ns = now_ns() + PATIENCE_NS;
	errno = ETIMEDOUT;
	return !*give_up_ns || now_ns() < *give_up_ns;
}

bool stall_write(int fd, const char *data, size_t size)
{
	uint64_t give_up_ns = 0;

	set_timer(true);
	while (size) {
		const ssize_t written = write(fd, data, size);

		if (written >= 0) {
			data += written;
			size -= (size_t)written;
			give_up_ns = 0;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, LOOK_EVERY_MS);
		} else if (errno != EINTR) {
			break;
		}
		if (size && !keep_waiting(&give_up_ns))
			break;
	}
	set_timer(false);
	return !size;
}

int stall_open(const char *path, int flags)
{
	uint64_t give_up_ns = 0;
	int fd;

	set_timer(true);
	do
		fd = open(path, flags, 0666);
	while (fd < 0 && errno == EINTR && keep_waiting(&give_up_ns));
	set_timer(false);
	return fd;
}
