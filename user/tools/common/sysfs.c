// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gpmu.h>

#include "sysfs.h"

PRINTF_LIKE(1, 0) static char *read_line(const char *format, va_list args)
{
	char path[PATH_MAX], line[4096];

	vsnprintf(path, sizeof(path), format, args);
	if (gpmu_read_text(line, sizeof(line), "%s", path))
		return NULL;
	return allocated(strndup(line, strcspn(line, "\n")));
}

char *sysfs_line(const char *path, ...)
{
	va_list args;
	char *line;

	va_start(args, path);
	line = read_line(path, args);
	va_end(args);
	return line;
}

int64_t sysfs_number(int64_t missing, const char *path, ...)
{
	char *line, *end = NULL;
	int64_t number;
	va_list args;

	va_start(args, path);
	line = read_line(path, args);
	va_end(args);
	number = line ? strtoll(line, &end, 10) : 0;
	if (end == line)
		number = missing;
	free(line);
	return number;
}
