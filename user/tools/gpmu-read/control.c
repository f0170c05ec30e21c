// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control.h"
#include "message.h"
#include "options.h"
#include "text.h"

static int take_descriptor(const char *text, int wrong_mode)
{
	const int fd = (int)count_argument("--control", text, 0, INT32_MAX);
	const int mode = fcntl(fd, F_GETFL);

	if (mode < 0 || (mode & O_ACCMODE) == wrong_mode)
		die("--control: descriptor %d is not open for %s; open it, as in %d<>FIFO", fd,
		    wrong_mode == O_WRONLY ? "reading" : "writing", fd);
	return fd;
}

/* Open at both ends, it neither waits for a peer nor ends when one leaves. */
static int open_fifo(const char *path, int wrong_mode)
{
	const int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		die("--control: cannot open '%s': %m; make it with mkfifo", path);
	if (fstat(fd, &status) || !S_ISFIFO(status.st_mode))
		die("--control: '%s' is not a FIFO; make one with mkfifo", path);
	return fd;
}

void control_open(struct control *control, const char *spec)
{
	int (*open_end)(const char *text, int wrong_mode) = open_fifo;
	char *copy, *rest;

	*control = (struct control){ .fd = -1, .ack_fd = -1 };
	if (!spec)
		return;
	if (!strncasecmp(spec, "fd:", 3))
		open_end = take_descriptor;
	else if (strncasecmp(spec, "fifo:", 5))
		die("--control: cannot use '%s'; write fd:N[,ACK] or fifo:PATH[,ACK]", spec);

	copy = xstrdup(strchr(spec, ':') + 1);
	rest = copy;
	control->fd = open_end(text_next_item(&rest), O_WRONLY);
	if (rest && *rest)
		control->ack_fd = open_end(rest + strspn(rest, " "), O_RDONLY);
	free(copy);
}

static enum request look_up(struct control *control)
{
	static const struct {
		const char *word;
		enum request request;
	} words[] = {
		{ "enable", REQUEST_ENABLE },
		{ "disable", REQUEST_DISABLE },
		{ "ping", REQUEST_PING },
		/* perf stat acknowledges these, which are perf record's. */
		{ "stop", REQUEST_PING },
		{ "evlist", REQUEST_PING },
	};

	control->word[control->length] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(control->word, words[i].word)) {
			control->length = 0;
			return words[i].request;
		}
	}
	return REQUEST_NONE;
}

/* The descriptor may be shared with the caller, so it is not ours to make non-blocking. */
static bool read_byte(struct control *control, char *byte)
{
	struct pollfd ready = { .fd = control->fd, .events = POLLIN };
	ssize_t length;

	if (control->fd < 0 || poll(&ready, 1, 0) <= 0)
		return false;
	length = read(control->fd, byte, 1);
	if (!length || (length < 0 && errno != EAGAIN && errno != EINTR))
		control->fd = -1;
	return length > 0;
}

enum request control_next(struct control *control)
{
	char byte;

	/* A writer that never stops must not keep the caller from its clock. */
	for (size_t turn = 0; turn < 2 * sizeof(control->word); turn++) {
		enum request request;

		/* As in perf, the last word needs no newline. */
		if (!read_byte(control, &byte))
			return look_up(control);
		if (byte && byte != '\n') {
			if (!isspace((unsigned char)byte) &&
			    control->length + 1 < sizeof(control->word))
				control->word[control->length++] = byte;
			continue;
		}
		request = look_up(control);
		if (request != REQUEST_NONE)
			return request;
		if (control->length)
			message("--control: unknown command '%s'; send enable, disable or ping",
				control->word);
		control->length = 0;
	}
	return REQUEST_NONE;
}

void control_ack(const struct control *control)
{
	/* perf sends the NUL too, and programs read five bytes. */
	static const char ack[] = "ack\n";
	struct pollfd room = { .fd = control->ack_fd, .events = POLLOUT };

	/* If the pipe is full or broken, nobody is waiting for it. */
	if (control->ack_fd < 0 || poll(&room, 1, 0) <= 0 || room.revents != POLLOUT)
		return;
	if (write(control->ack_fd, ack, sizeof(ack)) < 0)
		message("--control: cannot acknowledge: %m");
}
