// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <gpmu.h>

#include "message.h"
#include "stall.h"
#include "text.h"

PRINTF_LIKE(2, 0) static void say(bool usage, const char *format, va_list args)
{
	static bool stalled;
	const int saved = errno;
	char text[2048], safe[TEXT_ESCAPED_SIZE(sizeof(text))], line[sizeof(safe) + 128];

	if (vsnprintf(text, sizeof(text), format, args) >= (int)sizeof(text))
		memcpy(text + sizeof(text) - sizeof("..."), "...", sizeof("..."));
	text_escape(safe, sizeof(safe), text);
	if (usage)
		snprintf(line, sizeof(line), "%s: %s; see `%s --help`\n", tool_name, safe,
			 tool_name);
	else
		snprintf(line, sizeof(line), "%s: %s\n", tool_name, safe);
	fflush(stderr);
	if (!stalled && !stall_write(STDERR_FILENO, line, strlen(line)))
		stalled = errno == ETIMEDOUT;
	errno = saved;
}

void message(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(false, format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(false, format, args);
	va_end(args);
	exit(EXIT_REFUSED);
}

void die_usage(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(true, format, args);
	va_end(args);
	exit(EXIT_REFUSED);
}

void die_gpmu(void)
{
	die("%s", gpmu_error_message());
}

void *allocated(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

void *xcalloc(size_t nr, size_t size)
{
	return allocated(calloc(nr ? nr : 1, size));
}

void *xgrow(void *array, size_t nr, size_t size)
{
	/* The capacity is the next power of two, so nobody has to keep it. */
	if (!(nr & (nr - 1)))
		array = allocated(reallocarray(array, nr ? 2 * nr : 1, size));
	memset((char *)array + nr * size, 0, size);
	return array;
}

char *xstrdup(const char *string)
{
	return allocated(strdup(string));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return allocated(text);
}

void list_append(char **list, const char *separator, const char *format, ...)
{
	char *item, *longer;
	va_list args;

	va_start(args, format);
	if (vasprintf(&item, format, args) < 0)
		die("out of memory");
	va_end(args);
	longer = xasprintf("%s%s%s", *list ?: "", *list ? separator : "", item);
	free(item);
	free(*list);
	*list = longer;
}
