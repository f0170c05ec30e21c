/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --exec: shell commands that run for alerts, a few at a time, and never hold the watch up. */
#ifndef GPMU_WATCH_ACTION_H
#define GPMU_WATCH_ACTION_H

#include <stddef.h>
#include <stdint.h>

#include <jansson.h>

enum {
	DEFAULT_ACTIONS = 4,
	MAX_ACTIONS = 1024, /* at once, and as many again that wait */
};

/* Call it before child_prepare(), which changes what the actions should inherit. */
void actions_init(size_t at_once);

/* Runs @command now or when there is room, with the record in its environment. */
void actions_add(const char *command, json_t *record);

/* Collects those that have ended and starts others. Returns when to call it again. */
uint64_t actions_tend(void);

/* Gives the rest a few seconds, and says what did not run or failed. */
void actions_finish(void);

#endif
