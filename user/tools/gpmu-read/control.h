/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --control: perf's protocol by which a program turns counting on and off. */
#ifndef GPMU_READ_CONTROL_H
#define GPMU_READ_CONTROL_H

#include <stdbool.h>
#include <stddef.h>

enum request {
	REQUEST_NONE, /* nothing more has arrived */
	REQUEST_ENABLE,
	REQUEST_DISABLE,
	REQUEST_PING,
};

struct control {
	int fd, ack_fd; /* -1 for none, and once the other end has closed @fd */
	char word[64];
	size_t length;
};

/* @spec is fd:N[,N], fifo:PATH[,PATH], or NULL for no control. Dies if it cannot be used. */
void control_open(struct control *control, const char *spec);

/* Never waits. Call control_ack() once the request has taken effect. */
enum request control_next(struct control *control);
void control_ack(const struct control *control);

#endif
