/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cgroups by name and by pattern, in the version 2 hierarchy. */
#ifndef GPMU_TOOLS_CGROUP_H
#define GPMU_TOOLS_CGROUP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cgroup {
	char *name; /* as typed; from a pattern, relative to the root, which is "/" */
	char *path; /* its directory */
	uint64_t id; /* as in alerts; a cgroup that is made again has a new one */
	bool nested; /* it lies below another of the list; see cgroups_mark_nested() */
};

struct cgroups {
	struct cgroup *items;
	size_t nr;
};

/*
 * Appends the cgroup @name, which is relative to the root or is a whole path below it, unless the
 * list has it. Returns its index, or -1 with errno set.
 */
int cgroups_add(struct cgroups *list, const char *name);

/*
 * Appends those that --for-each-cgroup's argument selects now. As in perf it is a list of names,
 * or, if it holds any of {}[]()|*+?^$, a list of basic regular expressions that may match any
 * part of a name. With @strict it dies unless each of them selects something; it always does if
 * one is malformed.
 */
void cgroups_match(struct cgroups *list, const char *patterns, bool strict);

/* Appends every cgroup, each before those below it. */
void cgroups_add_all(struct cgroups *list);

/* Finds those whose tasks another of the list counts too. */
void cgroups_mark_nested(struct cgroups *list);

/* Says why cgroups_add() failed. */
_Noreturn void die_no_cgroup(const char *name);

/* Leaves the list empty. */
void cgroups_free(struct cgroups *list);

#endif
