/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What every file of the library shares. */
#ifndef GPMU_INTERNAL_H
#define GPMU_INTERNAL_H

#include <errno.h>
#include <locale.h>

#include <gpmu.h>

#pragma GCC visibility push(hidden)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define GPMU_MESSAGE_SIZE 1024

/* Records the thread's error, and returns -@code. The format may hold %m, for @code. */
int gpmu_fail(enum gpmu_error kind, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The same for a failed allocation. */
int gpmu_fail_memory(void);

/* The same for flags that this version does not know. */
int gpmu_fail_flags(uint32_t flags);

/* Says that the module is needed for @purpose, and is absent or closed to the user. */
int gpmu_fail_module(int code, const char *purpose);

/* The negative errno of the thread's last error, to pass on after a call that returned NULL. */
int gpmu_failure(void);

/* Names the event that caused the thread's last error, and returns as gpmu_failure(). */
int gpmu_blame(int event);

/* An error put aside while something else is tried. */
struct gpmu_saved_error {
	enum gpmu_error kind;
	int code;
	int event;
	char message[GPMU_MESSAGE_SIZE];
};

void gpmu_error_save(struct gpmu_saved_error *saved);
int gpmu_error_restore(const struct gpmu_saved_error *saved);

/* Replaces each control character, which a terminal might obey, with a question mark. */
void gpmu_defuse(char *text);

/* Reads a small file without its last newline. Returns 0 or a negative errno, and sets no error. */
int gpmu_read_text(char *text, size_t size, const char *path_format, ...)
	__attribute__((format(printf, 3, 4)));

/* A process's threads in rising order, for free(). Returns their number or a negative errno. */
int gpmu_list_threads(pid_t pid, pid_t **tids);
int gpmu_compare_pids(const void *a, const void *b);

/* Parses all of @text as a decimal or 0x number. */
bool gpmu_parse_number(const char *text, uint64_t *value);

/* For text that must not follow the program's locale. */
locale_t gpmu_c_locale(void);
bool gpmu_same_name(const char *a, const char *b);
void gpmu_lower_case(char *to, size_t size, const char *from);

uint64_t gpmu_now_ns(void);

/* Guards machines and cached topology. It is never held across fork(), and does not nest. */
void gpmu_lock(void);
void gpmu_unlock(void);

/* The place in the list of the event that an alert calls @index. */
size_t gpmu_set_alert_event(const struct gpmu_set *set, size_t index);

/* Grows in the child at each fork(), which tells an object that it was inherited. */
extern unsigned int gpmu_generation;

#pragma GCC visibility pop

#endif
