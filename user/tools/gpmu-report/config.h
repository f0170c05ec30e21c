/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the command line asks for, and the three things that the tool does. */
#ifndef GPMU_REPORT_CONFIG_H
#define GPMU_REPORT_CONFIG_H

#include "print/load.h"
#include "print/quantity.h"
#include "print/report.h"

struct config {
	struct arguments paths, metrics;
	struct style style; /* what is to differ from how the run was shown */
	bool total, counts, per_rank;
	const char *run_option; /* one that applies only to a single run, if any was given */
	const char *output, *page;
};

/* replay.c: shows one run as gpmu-read did, and returns the status. */
int replay(const struct config *config);

/* ranks.c. The verdict and the description are for free(), and the table for table_free(). */
void ranks_print(FILE *file, const struct config *config, const struct loaded *loaded);
char *ranks_verdict(const struct loaded *loaded);
char *ranks_describe(const struct loaded *loaded);
struct table ranks_table(const struct gpmu_job *job);

/* page.c */
void page_print(FILE *file, const struct loaded *loaded);

#endif
