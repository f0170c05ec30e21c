/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the command line asks for. */
#ifndef GPMU_READ_CONFIG_H
#define GPMU_READ_CONFIG_H

#include "options.h"

/* What a line of output covers. */
enum scope {
	SCOPE_ALL,
	SCOPE_CPU,
	SCOPE_CORE,
	SCOPE_DIE,
	SCOPE_SOCKET,
	SCOPE_NODE,
	SCOPE_THREAD,
};

struct config {
	struct options options;

	/* Whether events have cgroups of their own, and how many -e came before the first -G. */
	bool paired;
	size_t lists_before_cgroup;

	unsigned int detail;
	bool topdown;
	unsigned int topdown_level;

	uint64_t interval_ns; /* 0 for none, like the next two */
	uint64_t interval_count;
	uint64_t timeout_ns;
	uint64_t delay_ns;
	bool start_disabled;
	uint64_t repeat; /* 0 is for ever */
	const char *control, *pre, *post;
	bool sync;

	enum scope scope;
	const char *separator; /* NULL unless it is CSV */
	bool json, header, metric_only, summary, no_csv_summary, no_scale, no_big_num, strict;
	const char *output;
	int log_fd; /* or -1 */
	bool append;

	bool list;
	struct arguments patterns; /* for --list */
};

/* Dies if the command line makes no sense. */
void config_parse(struct config *config, int argc, char **argv);

/*
 * The rest of that, once the events are known. As in perf, a command only sets the duration if
 * they can be counted on CPUs alone.
 */
void config_settle_target(struct config *config, bool needs_cpus);

void config_free(struct config *config);

/* "cpu", "core", ...: the heading of a line's label, and its key in JSON. */
const char *scope_name(enum scope scope);

/* Whether a line says how many CPUs it covers. */
static inline bool scope_sums_cpus(enum scope scope)
{
	return scope >= SCOPE_CORE && scope <= SCOPE_NODE;
}

#endif
