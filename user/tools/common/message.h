/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Messages and exit statuses. A message reads "tool: what is wrong; what to do", goes to standard
 * error in one write, and cannot harm a terminal whatever its arguments hold.
 */
#ifndef GPMU_TOOLS_MESSAGE_H
#define GPMU_TOOLS_MESSAGE_H

#include <stddef.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* As in env(1) and timeout(1), so that the statuses below 125 stay the command's own. */
enum exit_status {
	EXIT_REFUSED = 125, /* gpmu itself failed or refused */
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNALED = 128, /* plus the signal's number */
};

/* Each tool defines this, as in: const char tool_name[] = "gpmu-read"; */
extern const char tool_name[];

/* These take no final newline, and know %m. */
void message(const char *format, ...) PRINTF_LIKE(1, 2);
/* Exits with EXIT_REFUSED. */
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1, 2);
/* Likewise, and ends with a pointer to --help. */
_Noreturn void die_usage(const char *format, ...) PRINTF_LIKE(1, 2);
/* Likewise, with the library's last message. */
_Noreturn void die_gpmu(void);

/* These die when memory runs out. xgrow() makes room for element @nr of an array, and zeroes it. */
void *allocated(void *memory);
void *xcalloc(size_t nr, size_t size);
void *xgrow(void *array, size_t nr, size_t size);
char *xstrdup(const char *string);
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);

/* Appends an item to a string from malloc(), after @separator unless the string is still NULL. */
void list_append(char **list, const char *separator, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
