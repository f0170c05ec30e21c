// SPDX-License-Identifier: GPL-2.0-only
/*
 * The module is one compilation unit, as the scheduler is, because the kernel's headers take far
 * longer to compile than any of these files. Each of them also compiles alone.
 *
 * They are listed from the lowest layer up. Each calls only those before it, and those in upcall.h.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

/* What knows nothing of counters. */
#include "assign.c"
#include "rate.c"
#include "ptrace.c"
#include "access.c"

/* The PMU. */
#ifdef CONFIG_X86_64
#include "x86.c"
#else
#include "arm64.c"
#endif
#include "bank.c"
#include "lease.c"
#include "trial.c"
#include "tier.c"
#include "event.c"

/* Sending alerts. */
#include "notify.c"
#include "alert.c"

/* One CPU. */
#include "cpu.c"
#include "page.c"
#include "threshold.c"
#include "tally.c"
#include "debt.c"
#include "probation.c"
#include "health.c"
#include "schedule.c"
#include "section.c"
#include "lookup.c"

/* One set's tallies. */
#include "row.c"
#include "settle.c"
#include "task.c"
#include "tracepoints.c"
#include "sync.c"
#include "sweep.c"

/* All the sets. */
#include "demand.c"
#include "claim.c"
#include "admit.c"
#include "target.c"
#include "set.c"
#include "read.c"

/* The interfaces. */
#include "device.c"
#include "netlink.c"
#include "main.c"
