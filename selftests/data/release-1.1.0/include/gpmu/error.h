/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Why a call failed. Part of <gpmu.h>. */
#ifndef GPMU_ERROR_H
#define GPMU_ERROR_H

enum gpmu_error {
	GPMU_ERROR_NONE,
	GPMU_ERROR_SYSTEM, /* a system call or an allocation failed; see the errno */
	GPMU_ERROR_INVALID, /* EINVAL: bad syntax, a bad argument or a broken file */
	GPMU_ERROR_UNKNOWN, /* ENOENT: no such name; the message offers near matches */
	GPMU_ERROR_TIER, /* EOPNOTSUPP: the event needs a higher tier */
	GPMU_ERROR_UNSUPPORTED, /* EOPNOTSUPP: not on this platform, or not with this back end */
	GPMU_ERROR_NO_PMU, /* ENODEV: the PMU is off, or does not count */
	GPMU_ERROR_NO_MODULE, /* ENODEV: gpmu.ko is needed, and is not loaded */
	GPMU_ERROR_PERMISSION, /* EACCES */
	GPMU_ERROR_BUSY, /* EBUSY: perf, the NMI watchdog, a pause or pinned events are in the way */
	GPMU_ERROR_NO_ROOM, /* ENOSPC: a group can never fit the counters */
	GPMU_ERROR_LIMIT, /* E2BIG, EDQUOT or EMFILE: a stated limit */
	GPMU_ERROR_TARGET, /* ESRCH, ENOENT, ENXIO or EEXIST: no such target, or counted already */
};

/* These describe the calling thread's last failure, and mean nothing after a success. */
enum gpmu_error gpmu_error_kind(void);

/*
 * "what is wrong; what to do", on one line with no newline. Control characters in any text that
 * it quotes are replaced. It lasts until the thread's next call into the library.
 */
const char *gpmu_error_message(void);

/* The index of the event that made gpmu_set_new() or a gpmu_set_add_*() fail, or -1. */
int gpmu_error_event(void);

#endif
