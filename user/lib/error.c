// SPDX-License-Identifier: LGPL-2.1-or-later
/* Each thread's last error. */
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

static _Thread_local struct gpmu_saved_error last = { .event = -1 };

void gpmu_defuse(char *text)
{
	for (unsigned char *c = (unsigned char *)text; *c; c++) {
		if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
			c[0] = c[1] = '?';
		else if (*c < ' ' || *c == 0x7f)
			*c = '?';
	}
}

int gpmu_fail(enum gpmu_error kind, int code, const char *format, ...)
{
	/* An argument may be the last message. */
	struct gpmu_saved_error error = { .kind = kind, .code = code, .event = -1 };
	va_list args;

	errno = code;
	va_start(args, format);
	vsnprintf(error.message, sizeof(error.message), format, args);
	va_end(args);
	gpmu_defuse(error.message);
	return gpmu_error_restore(&error);
}

int gpmu_fail_memory(void)
{
	return gpmu_fail(GPMU_ERROR_SYSTEM, ENOMEM, "out of memory");
}

int gpmu_fail_flags(uint32_t flags)
{
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "libgpmu %s does not take the flags %#x here",
			 GPMU_VERSION, flags);
}

int gpmu_fail_module(int code, const char *purpose)
{
	if (code == EACCES || code == EPERM)
		return gpmu_fail(GPMU_ERROR_PERMISSION, EACCES,
				 "no permission to open %s; run as root, or join the group gpmu",
				 GPMU_DEVICE);
	if (code != ENOENT && code != ENODEV && code != ENXIO)
		return gpmu_fail(code == EMFILE ? GPMU_ERROR_LIMIT : GPMU_ERROR_SYSTEM, code,
				 "cannot use %s: %m", GPMU_DEVICE);
	if (!access("/sys/module/gpmu/initstate", F_OK))
		return gpmu_fail(
			GPMU_ERROR_NO_MODULE, ENODEV,
			"the gpmu module is loaded, but %s is missing; in a container, pass that device in",
			GPMU_DEVICE);
	return gpmu_fail(
		GPMU_ERROR_NO_MODULE, ENODEV,
		"%s needs the gpmu module, which is not loaded; run `modprobe gpmu` as root",
		purpose);
}

int gpmu_failure(void)
{
	return -last.code;
}

int gpmu_blame(int event)
{
	last.event = event;
	return -last.code;
}

void gpmu_error_save(struct gpmu_saved_error *saved)
{
	*saved = last;
}

int gpmu_error_restore(const struct gpmu_saved_error *saved)
{
	last = *saved;
	errno = last.code;
	return -last.code;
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
