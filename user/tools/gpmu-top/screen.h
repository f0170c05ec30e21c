/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A table on a terminal, with sorting, scrolling and a heat map. */
#ifndef GPMU_TOP_SCREEN_H
#define GPMU_TOP_SCREEN_H

#include <poll.h>

#include "table.h"

enum screen_request {
	SCREEN_NOTHING,
	SCREEN_QUIT,
	/* SCREEN_VIEW + n asks for the nth view. */
	SCREEN_VIEW,
};

#define SCREEN_NR_FDS 2

/* The views' names end with NULL. Stores what to wait on; false if the terminal is unknown. */
bool screen_open(const char *const *views, struct pollfd fds[SCREEN_NR_FDS]);
void screen_close(void);

void screen_draw(const struct table *table);

/* Acts on what poll() found: keys, a new size, or the terminal's end. Returns a request. */
int screen_react(const struct table *table, const struct pollfd fds[SCREEN_NR_FDS]);

#endif
