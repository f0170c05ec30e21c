// SPDX-License-Identifier: GPL-2.0-or-later
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include <gpmu.h>

#include "cgroup.h"
#include "container.h"
#include "message.h"
#include "text.h"

struct indexed {
	const char *path;
	size_t index;
};

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct indexed *)a)->path, ((const struct indexed *)b)->path);
}

/* Takes over @path. */
static int append(struct cgroups *list, const char *name, char *path)
{
	struct indexed *entry = xcalloc(1, sizeof(*entry)), **found;

	*entry = (struct indexed){ path, list->nr };
	found = allocated(tsearch(entry, &list->by_path, compare_paths));
	if (*found == entry) {
		list->items = xgrow(list->items, list->nr, sizeof(*list->items));
		list->items[list->nr++] = (struct cgroup){ xstrdup(name), path };
	} else {
		free(entry);
		free(path);
	}
	return (int)(*found)->index;
}

int cgroups_add(struct cgroups *list, const char *name)
{
	char *path = gpmu_cgroup_get_path(name);

	return path ? append(list, name, path) : -1;
}

bool cgroup_text_has_patterns(const char *text)
{
	return strpbrk(text, "{}[]()|*+?^$");
}

bool cgroup_patterns_parse(struct cgroup_patterns *patterns, const char *text)
{
	char *copy, *rest, why[128];
	const char *pattern;

	if (!cgroup_text_has_patterns(text))
		return false;
	for (rest = copy = xstrdup(text); (pattern = text_next_item(&rest)); patterns->nr++) {
		int error;

		patterns->items = xgrow(patterns->items, patterns->nr, sizeof(*patterns->items));
		/* An empty pattern is the root, as in perf. */
		error = regcomp(&patterns->items[patterns->nr], *pattern ? pattern : "^/$",
				REG_NOSUB);
		if (error) {
			regerror(error, &patterns->items[patterns->nr], why, sizeof(why));
			die("--for-each-cgroup: '%s' is not a regular expression: %s", pattern,
			    why);
		}
	}
	free(copy);
	return true;
}

bool cgroup_patterns_match(const struct cgroup_patterns *patterns, const char *name, bool *matched)
{
	bool any = patterns->containers && container_is_at(name);

	for (size_t i = 0; i < patterns->nr; i++) {
		if (regexec(&patterns->items[i], name, 0, NULL, 0))
			continue;
		any = true;
		if (matched)
			matched[i] = true;
	}
	return any;
}

void cgroup_patterns_free(struct cgroup_patterns *patterns)
{
	while (patterns->nr)
		regfree(&patterns->items[--patterns->nr]);
	free(patterns->items);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* In order of name, and each before those below it. */
static void add_matches(struct cgroups *list, const struct cgroup_patterns *patterns, bool *matched)
{
	char *const roots[] = { (char *)gpmu_cgroup_root(), NULL };
	FTS *walk =
		fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, compare_names);
	FTSENT *entry;

	if (!walk)
		die("cannot list %s: %m", roots[0]);
	while ((entry = fts_read(walk))) {
		const char *name = entry->fts_level ? entry->fts_path + strlen(roots[0]) + 1 : "/";

		if (entry->fts_info != FTS_D)
			continue;
		if (cgroup_patterns_match(patterns, name, matched))
			append(list, name, xstrdup(entry->fts_path));
		/* With two links it has no cgroup below it, only control files. */
		if (entry->fts_nlink == 2)
			fts_set(walk, entry, FTS_SKIP);
	}
	fts_close(walk);
}

void cgroups_match(struct cgroups *list, const char *text, bool strict)
{
	struct cgroup_patterns patterns = { 0 };
	char *copy = xstrdup(text), *rest = copy;
	bool *matched = NULL;
	const char *item;

	if (!gpmu_cgroup_root())
		die_gpmu();
	if (cgroup_patterns_parse(&patterns, text)) {
		matched = xcalloc(patterns.nr, sizeof(*matched));
		add_matches(list, &patterns, matched);
	}
	for (size_t i = 0; (item = text_next_item(&rest)); i++) {
		if (!matched && cgroups_add(list, *item ? item : "/") < 0 && strict)
			die_gpmu();
		if (matched && !matched[i] && strict)
			die("no cgroup under %s matches '%s'; patterns are written as for grep",
			    gpmu_cgroup_root(), item);
	}
	cgroup_patterns_free(&patterns);
	free(matched);
	free(copy);
}

void cgroups_match_containers(struct cgroups *list)
{
	if (!gpmu_cgroup_root())
		die_gpmu();
	add_matches(list, &(struct cgroup_patterns){ .containers = true }, NULL);
}

void cgroups_free(struct cgroups *list)
{
	for (size_t i = 0; i < list->nr; i++) {
		free(list->items[i].name);
		free(list->items[i].path);
	}
	tdestroy(list->by_path, free);
	free(list->items);
}
