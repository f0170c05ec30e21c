/* SPDX-License-Identifier: GPL-2.0-or-later */
/* gpmu-ctl's commands, and what they share. */
#ifndef GPMU_CTL_H
#define GPMU_CTL_H

#include <gpmu.h>

#include "message.h"
#include "options.h"
#include "text.h"

/* What GPMU_INFO_PERF_UNCONSTRAINED means to the user. */
#define UNCONSTRAINED_TEXT                                                                       \
	"this kernel's perf does not know which counters this processor's events need. gpmu's "  \
	"counts are right, but while it counts, a raw event of perf's that needs counters 0 to " \
	"3 can read zero; run such a perf under `gpmu-ctl pause`, or use a newer kernel"

/* Each takes its own name as argv[0], and returns the exit status. */
int run_status(int argc, char **argv);
int run_check(int argc, char **argv);
int run_pause(int argc, char **argv);
int run_enable(int argc, char **argv);
int run_regs(int argc, char **argv);

void expect_no_arguments(int argc, char *const *argv);
enum gpmu_tier tier_argument(const char *text);

/* As Google spells it, such as "STANDARD"; or "off". */
const char *tier_title(enum gpmu_tier tier);

/* The event that a fixed counter counts; NULL past the last. */
const char *fixed_name(enum gpmu_fixed fixed);

#endif
