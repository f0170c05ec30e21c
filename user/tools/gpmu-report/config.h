/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the command line asks for, and the parts of the tool. */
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

/* replay.c: shows one run as gpmu-read did, closes @saved, and returns the status. */
int replay(const struct config *config, struct gpmu_saved *saved);

/* verdict.c. Both are for free(). */
char *verdict_of(const struct loaded *loaded);
char *describe_job(const struct loaded *loaded);

/* tables.c. A table is for table_free(). That of a profile has no more than its @most largest. */
struct table table_of_totals(const struct gpmu_job *job);
struct table table_of_items(const struct loaded *loaded, size_t most);
/* What to say below that table, for free(). */
char *legend_of_items(const struct gpmu_job *job, size_t most);
/* Whether a quantity was asked for, and is not only a metric's input. */
bool is_named(const struct loaded *loaded, const struct gpmu_quantity *quantity);
void print_text(FILE *file, const struct config *config, const struct loaded *loaded);

/* records.c */
void print_records(FILE *file, const struct config *config, const struct loaded *loaded);

/* page.c */
void print_page(FILE *file, const struct loaded *loaded);

#endif
