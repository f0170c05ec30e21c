/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a line of output covers, as a key by which the library groups rows. */
#ifndef GPMU_PRINT_SCOPE_H
#define GPMU_PRINT_SCOPE_H

#include <gpmu.h>

enum scope {
	SCOPE_ALL,
	SCOPE_CPU,
	SCOPE_CORE,
	SCOPE_CLUSTER,
	SCOPE_CACHE,
	SCOPE_DIE,
	SCOPE_SOCKET,
	SCOPE_NODE,
	SCOPE_THREAD,
};

/* "cpu", "core", ...: the heading of a line's label, and its key in JSON. */
const char *scope_name(enum scope scope);

/* Whether a line says how many CPUs it covers. */
static inline bool scope_sums_cpus(enum scope scope)
{
	return scope >= SCOPE_CORE && scope <= SCOPE_NODE;
}

/* Takes an option that asks for @scope, and the value of --per-cache, which may be NULL; or dies. */
void scope_choose(enum scope *chosen, enum scope scope);
int scope_parse_cache_level(const char *text);

/* Looks up the CPUs' clusters, or their caches at @cache_level (0 for the last); or dies. */
void scope_prepare(enum scope scope, int cache_level);

/* In place of that: the CPUs are those of a saved run. */
void scope_prepare_saved(const struct gpmu_saved *saved, int cache_level);

/* The key of a row of CPUs or of a cgroup. Keys are in order of @target, and then of place. */
int64_t scope_key(enum scope scope, int target, const struct gpmu_row *row);

/* "CPU3", "S0-D0-C1", "make-4321", ..., or "", for free(). */
char *scope_label(enum scope scope, const struct gpmu_summary_row *row);

#endif
