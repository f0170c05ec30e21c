// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fts.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <gpmu.h>

#include "cgroup.h"
#include "message.h"
#include "text.h"

static void append(struct cgroups *list, const char *name, const char *path, uint64_t id)
{
	list->items = xgrow(list->items, list->nr, sizeof(*list->items));
	list->items[list->nr++] = (struct cgroup){ xstrdup(name), xstrdup(path), id, false };
}

static char *path_of(const char *root, const char *name)
{
	const size_t length = strlen(root);

	if (!strncmp(name, root, length) && (name[length] == '/' || !name[length]))
		return xstrdup(name);
	return xasprintf("%s/%s", root, name + strspn(name, "/"));
}

int cgroups_add(struct cgroups *list, const char *name)
{
	const char *root = gpmu_cgroup_root();
	struct stat status;
	size_t i = 0;
	char *path;
	int error;

	if (!root) {
		errno = ENOENT;
		return -1;
	}
	path = path_of(root, name);
	error = stat(path, &status) ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
	if (!error) {
		while (i < list->nr && list->items[i].id != status.st_ino)
			i++;
		if (i == list->nr)
			append(list, name, path, status.st_ino);
	}
	free(path);
	errno = error;
	return error ? -1 : (int)i;
}

static void require_root(void)
{
	if (!gpmu_cgroup_root())
		die_gpmu();
}

void die_no_cgroup(const char *name)
{
	const int error = errno;

	require_root();
	if (error != ENOENT && error != ENOTDIR)
		die("cannot open cgroup '%s': %s", name, strerror(error));
	die("there is no cgroup '%s' under %s; /proc/PID/cgroup names the one that a process is in",
	    name, gpmu_cgroup_root());
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

void cgroups_add_all(struct cgroups *list)
{
	char *const roots[] = { (char *)gpmu_cgroup_root(), NULL };
	FTSENT *entry;
	FTS *walk;

	if (!roots[0])
		return;
	walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, by_name);
	if (!walk)
		die("cannot list %s: %m", roots[0]);
	while ((entry = fts_read(walk))) {
		if (entry->fts_info != FTS_D)
			continue;
		append(list, entry->fts_level ? entry->fts_path + strlen(roots[0]) + 1 : "/",
		       entry->fts_path, entry->fts_ino);
		/* With no cgroup below it, it holds nothing but control files. */
		if (entry->fts_nlink == 2)
			fts_set(walk, entry, FTS_SKIP);
	}
	fts_close(walk);
}

/* Returns whether any matched. An empty pattern is the root, as in perf. */
static bool mark_matches(const struct cgroups *all, bool *marks, const char *pattern)
{
	bool any = false;
	regex_t regex;
	const int error = regcomp(&regex, *pattern ? pattern : "^/$", REG_NOSUB);

	if (error) {
		char why[128];

		regerror(error, &regex, why, sizeof(why));
		die("--for-each-cgroup: '%s' is not a regular expression: %s", pattern, why);
	}
	for (size_t i = 0; i < all->nr; i++)
		if (!regexec(&regex, all->items[i].name, 0, NULL, 0))
			marks[i] = any = true;
	regfree(&regex);
	return any;
}

static void add_matches(struct cgroups *list, char *patterns, bool strict)
{
	struct cgroups all = { 0 };
	const char *pattern;
	bool *marks;

	cgroups_add_all(&all);
	marks = xcalloc(all.nr, sizeof(*marks));
	while ((pattern = text_next_item(&patterns)))
		if (!mark_matches(&all, marks, pattern) && strict)
			die("no cgroup under %s matches '%s'; patterns are written as for grep",
			    gpmu_cgroup_root(), pattern);
	for (size_t i = 0; i < all.nr; i++)
		if (marks[i])
			append(list, all.items[i].name, all.items[i].path, all.items[i].id);
	free(marks);
	cgroups_free(&all);
}

void cgroups_match(struct cgroups *list, const char *patterns, bool strict)
{
	char *copy = xstrdup(patterns), *rest = copy;
	const char *name;

	require_root();
	if (strpbrk(patterns, "{}[]()|*+?^$")) {
		add_matches(list, copy, strict);
	} else {
		while ((name = text_next_item(&rest)))
			if (cgroups_add(list, *name ? name : "/") < 0 && strict)
				die_no_cgroup(name);
	}
	free(copy);
}

struct location {
	char *path; /* canonical, and with a final slash, so that it sorts just before those below */
	struct cgroup *cgroup;
};

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct location *)a)->path, ((const struct location *)b)->path);
}

void cgroups_mark_nested(struct cgroups *list)
{
	struct location *sorted = xcalloc(list->nr, sizeof(*sorted));

	for (size_t i = 0; i < list->nr; i++) {
		char *real = realpath(list->items[i].path, NULL);

		sorted[i].path = xasprintf("%s/", real ? real : list->items[i].path);
		sorted[i].cgroup = &list->items[i];
		free(real);
	}
	qsort(sorted, list->nr, sizeof(*sorted), by_path);
	for (size_t i = 1, outer = 0; i < list->nr; i++) {
		if (strncmp(sorted[i].path, sorted[outer].path, strlen(sorted[outer].path)))
			outer = i;
		sorted[i].cgroup->nested = outer != i;
	}
	for (size_t i = 0; i < list->nr; i++)
		free(sorted[i].path);
	free(sorted);
}

void cgroups_free(struct cgroups *list)
{
	for (size_t i = 0; i < list->nr; i++) {
		free(list->items[i].name);
		free(list->items[i].path);
	}
	free(list->items);
	*list = (struct cgroups){ 0 };
}
