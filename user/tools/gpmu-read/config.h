/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the command line asks for. */
#ifndef GPMU_READ_CONFIG_H
#define GPMU_READ_CONFIG_H

#include "options.h"
#include "print/results.h"

struct config {
	struct options options;
	struct style style;

	/* Whether events have cgroups of their own, and how many -e came before the first -G. */
	bool paired;
	size_t lists_before_cgroup;

	unsigned int detail;
	unsigned int topdown_level;
	bool skip_refused, null;

	uint64_t interval_ns, interval_count, timeout_ns, delay_ns; /* each is 0 for none */
	bool start_disabled;
	uint64_t repeat; /* 0 is for ever */
	const char *control, *pre, *post;
	bool sync;

	const char *output, *save;
	uint64_t log_fd; /* or 0 */
	bool append;

	bool list;
	struct arguments patterns; /* for --list */
};

/* Dies if the command line makes no sense. */
void config_parse(struct config *config, int argc, char **argv);

/*
 * Finishes config_parse() once the events are known. As in perf, a command only sets the duration
 * if the events can be counted on CPUs alone.
 */
void config_settle_target(struct config *config, bool needs_cpus);

/* Opens the file or descriptor that the counts go to, or dies. */
void config_open_report(const struct config *config, struct report *report);

/* Opens the file of --save, or dies. Without that option it returns NULL. */
struct gpmu_save *config_open_save(const struct config *config, const struct results *results);

void config_free(struct config *config);

#endif
