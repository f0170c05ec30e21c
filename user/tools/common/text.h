/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The name of a task, a cgroup or an event may hold any byte. These keep it a name. */
#ifndef GPMU_TOOLS_TEXT_H
#define GPMU_TOOLS_TEXT_H

#include <stddef.h>
#include <stdio.h>

/* U+FFFD, which stands for a byte of broken UTF-8. */
#define TEXT_REPLACEMENT "\xef\xbf\xbd"

/* Room for what text_escape() makes of @length bytes. */
#define TEXT_ESCAPED_SIZE(length) (4 * (length) + 1)

/*
 * For a terminal or a log: control characters, changes of writing direction and broken UTF-8
 * become \xNN. The result is cut at a character if it does not fit. Returns @buffer.
 */
char *text_escape(char *buffer, size_t size, const char *text);

/* How many columns of a terminal the escaped text takes. */
int text_width(const char *text);

/* The escaped text onto a stream, padded like "%*s": to the right if @width is negative. */
void text_print(FILE *file, const char *text, int width);

/* The same as whole lines, each indented, and broken at spaces to fit in @width. */
void text_print_wrapped(FILE *file, const char *text, int indent, int width);

/* One word for a POSIX shell, in quotes if it needs them. */
void text_print_shell(FILE *file, const char *text);

/* A JSON string with its quotes: record_print_value() of record_text(). */
void text_print_json(FILE *file, const char *text);

/*
 * One CSV field, escaped as for a terminal so that a record stays one line. It is quoted as in
 * RFC 4180 if it holds @separator or a quote, and gains a leading apostrophe if a spreadsheet
 * would take it for a formula.
 */
void text_print_csv(FILE *file, const char *text, const char *separator);

/* Bytes in the UTF-8 character at @text, or 0 if it is broken. */
size_t text_char_length(const char *text);

/* strsep() at commas, without the spaces around each item. */
char *text_next_item(char **list);

#endif
