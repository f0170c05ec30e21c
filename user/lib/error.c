// SPDX-License-Identifier: LGPL-2.1-or-later
/* Each thread's last error. */
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "internal.h"

static _Thread_local struct gpmu_saved_error last = { .event = -1 };

static const char *remedies[GPMU_NR_REMEDIES] = {
	[GPMU_REMEDY_USE_PERF] = "use the perf back end",
	[GPMU_REMEDY_USE_MODULE] = "use the gpmu back end",
	[GPMU_REMEDY_COUNT_CPUS] = "count whole CPUs",
	[GPMU_REMEDY_LIST] = "gpmu-read(1) lists what this machine counts",
	[GPMU_REMEDY_STATUS] = "gpmu-ctl(1) shows who has the counters",
	[GPMU_REMEDY_TIER_STANDARD] = "give the instance the STANDARD PMU type; see gpmu-ctl(1)",
	[GPMU_REMEDY_TIER_ENHANCED] = "give the instance the ENHANCED PMU type; see gpmu-ctl(1)",
};

void gpmu_remedy_set_text(enum gpmu_remedy remedy, const char *text)
{
	if ((size_t)remedy < GPMU_NR_REMEDIES && text)
		remedies[remedy] = text;
}

const char *gpmu_remedy(enum gpmu_remedy remedy)
{
	return remedies[remedy];
}

const char *gpmu_remedy_for_privilege(void)
{
	return geteuid() ?
		       "run as root" :
		       "give the process or its container CAP_PERFMON, outside any user namespace";
}

int gpmu_fail(enum gpmu_error kind, int code, const char *format, ...)
{
	/* An argument may be the last message. */
	struct gpmu_saved_error error = { .kind = kind, .code = code, .event = -1 };
	const char *advice = strstr(format, "; ");
	char cause_format[GPMU_MESSAGE_SIZE];
	va_list args;

	snprintf(cause_format, sizeof(cause_format), "%.*s",
		 (int)(advice ? (size_t)(advice - format) : strlen(format)), format);
	errno = code;
	va_start(args, format);
	vsnprintf(error.message, sizeof(error.message), cause_format, args);
	va_end(args);
	error.cause_length = strlen(error.message);

	errno = code;
	va_start(args, format);
	vsnprintf(error.message, sizeof(error.message), format, args);
	va_end(args);
	gpmu_hide_controls(error.message);
	return gpmu_error_restore(&error);
}

int gpmu_error_prefix(const char *format, ...)
{
	struct gpmu_saved_error error = last;
	va_list args;
	size_t length;

	va_start(args, format);
	vsnprintf(error.message, sizeof(error.message), format, args);
	va_end(args);
	gpmu_hide_controls(error.message);
	length = strlen(error.message);
	strncat(error.message, last.message, sizeof(error.message) - 1 - length);
	error.cause_length = MIN(length + last.cause_length, strlen(error.message));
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

int gpmu_fail_mixture(void)
{
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
			 "a set counts CPUs, tasks or cgroups, but no mixture of them");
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

const char *gpmu_error_get_cause(void)
{
	static _Thread_local char cause[GPMU_MESSAGE_SIZE];

	memcpy(cause, last.message, last.cause_length);
	cause[last.cause_length] = '\0';
	return cause;
}

const char *gpmu_error_get_advice(void)
{
	const char *rest = last.message + last.cause_length;

	return rest + strspn(rest, "; ");
}

int gpmu_error_event(void)
{
	return last.event;
}
