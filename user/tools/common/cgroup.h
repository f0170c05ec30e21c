/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cgroups by name and by pattern, in the version 2 hierarchy. follow.h keeps up with them. */
#ifndef GPMU_TOOLS_CGROUP_H
#define GPMU_TOOLS_CGROUP_H

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>

struct cgroup {
	char *name; /* as typed; from a pattern, relative to the root, which is "/" */
	char *path; /* its directory */
};

/* Starts out as zeroes. */
struct cgroups {
	struct cgroup *items;
	size_t nr;
	void *by_path; /* a tsearch() tree */
};

/*
 * Appends the cgroup @name, which is relative to the root or is a whole path below it, unless the
 * list has it. Returns its index, or -1 with the library's error.
 */
int cgroups_add(struct cgroups *list, const char *name);

/* Appends those that --for-each-cgroup selects now. With @strict each item must select one. */
void cgroups_match(struct cgroups *list, const char *text, bool strict);

/* Appends the containers that there are now. */
void cgroups_match_containers(struct cgroups *list);

void cgroups_free(struct cgroups *list);

/* Starts out as zeroes. */
struct cgroup_patterns {
	regex_t *items;
	size_t nr;
	bool containers; /* every container matches */
};

/*
 * As in perf, --for-each-cgroup takes a list of names. If it holds any of {}[]()|*+?^$, it is a list
 * of basic regular expressions.
 */
bool cgroup_text_has_patterns(const char *text);

/* Returns false for a list of names. Dies if a pattern is malformed. */
bool cgroup_patterns_parse(struct cgroup_patterns *patterns, const char *text);

/* Whether any matches a part of @name. Unless NULL, @matched gets true for each that does. */
bool cgroup_patterns_match(const struct cgroup_patterns *patterns, const char *name, bool *matched);

void cgroup_patterns_free(struct cgroup_patterns *patterns);

#endif
