/* SPDX-License-Identifier: GPL-2.0-or-later */
/* gpmu-ctl's commands, and what they share. */
#ifndef GPMU_CTL_H
#define GPMU_CTL_H

#include <gpmu.h>
#include <jansson.h>

#include "message.h"
#include "options.h"
#include "text.h"

/* Each takes its own name as argv[0], and returns the exit status. */
int run_status(int argc, char **argv);
int run_check(int argc, char **argv);
int run_pause(int argc, char **argv);
int run_enable(int argc, char **argv);
int run_regs(int argc, char **argv);

void expect_no_arguments(int argc, char *const *argv);
enum gpmu_tier tier_argument(const char *text);

/* As Google spells it: "STANDARD". */
const char *tier_title(enum gpmu_tier tier);
const char *fixed_name(enum gpmu_fixed fixed);

/* The first line of a small file, for free(); NULL if there is none. */
char *read_line(const char *path);
/* The number that such a file holds, or -1. */
long read_number(const char *path);

/* Adds an item to a list for people. *@list starts as NULL, and is for free(). */
void list_add(char **list, const char *format, ...) PRINTF_LIKE(2, 3);

/* A JSON string for any bytes; null for NULL. */
json_t *json_text(const char *text);
/* Prints @value on one line, and releases it. */
void json_print(json_t *value);

/* status-module.c: an array of { "cause", "message" }, the likeliest first. */
json_t *why_not_loaded(const struct gpmu_machine_info *info);

/* status-holders.c: arrays of objects. */
json_t *module_holders(struct gpmu_machine *machine);
json_t *perf_holders(void);
void print_module_holder(const json_t *holder);

#endif
