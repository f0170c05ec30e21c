/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sampling the events of one pass. All of it dies on failure. */
#ifndef GPMU_PROFILE_RUN_H
#define GPMU_PROFILE_RUN_H

#include "pace.h"
#include "profile.h"

/* Starts out as zeroes and the first three. */
struct run {
	const struct settings *settings;
	const struct pass *pass;
	struct profile *profile;

	struct child child;
	struct gpmu_set *set;
	struct pace *paces; /* by the set's event */
	struct placer *placer;
	struct object *kernel; /* for samples whose address the kernel keeps to itself */
	uint64_t review_ns; /* between reviews of the periods; it starts short */
	bool timed_out;
};

/* Opens the counters. The command has not begun: call child_start() next. */
void run_open(struct run *run);

/* Samples until the end, adds it all to the profile, and closes the counters. */
void run_sample(struct run *run);

#endif
