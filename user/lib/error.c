// SPDX-License-Identifier: LGPL-2.1-or-later
/* Each thread's last error. */
#include <stdarg.h>
#include <string.h>

#include "internal.h"

static _Thread_local struct {
	enum gpmu_error kind;
	int code;
	int event;
	char message[1024];
} last = { .event = -1 };

int gpmu_fail(enum gpmu_error kind, int code, const char *format, ...)
{
	/* An argument may be the last message. */
	char message[sizeof(last.message)];
	va_list args;

	errno = code;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	strcpy(last.message, message);
	last.kind = kind;
	last.code = code;
	last.event = -1;
	errno = code;
	return -code;
}

int gpmu_fail_memory(void)
{
	return gpmu_fail(GPMU_ERROR_SYSTEM, ENOMEM, "out of memory");
}

int gpmu_failure(void)
{
	return -last.code;
}

int gpmu_fail_module(int code, const char *purpose)
{
	return gpmu_fail(GPMU_ERROR_NO_MODULE, ENODEV, "%s needs the gpmu module", purpose);
}

enum gpmu_error gpmu_error_kind(void)
{
	return last.kind;
}

const char *gpmu_error_message(void)
{
	return last.message;
}

int gpmu_error_event(void)
{
	return last.event;
}

const char *gpmu_version(void)
{
	return GPMU_VERSION;
}
