// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "label.h"
#include "message.h"
#include "number.h"
#include "source.h"

/* A cgroup that is back within this time, as when a service restarts, continues its totals. */
#define REMEMBER_NS (600 * NSEC_PER_SEC)

static struct source *add_source(struct sources *sources, const char *name)
{
	struct source *source = xcalloc(1, sizeof(*source));

	source->name = xstrdup(name);
	source->target = -1;
	sources->items = xgrow(sources->items, sources->nr, sizeof(struct source *));
	sources->items[sources->nr++] = source;
	return source;
}

static void free_source(struct source *source)
{
	for (size_t i = 0; i < source->nr_places; i++) {
		free(source->places[i].labels);
		tally_free(source->places[i].tally);
	}
	free(source->places);
	free(source->name);
	free(source);
}

static void link_source(struct sources *sources, struct source *source, int target)
{
	source->target = target;
	sources->links = xgrow(sources->links, sources->nr_links, sizeof(*sources->links));
	sources->links[sources->nr_links++] = (struct link){ target, source };
}

static int compare_name(const void *name, const void *item)
{
	return strcmp(name, (*(struct source *const *)item)->name);
}

static int compare_sources(const void *a, const void *b)
{
	return compare_name((*(struct source *const *)a)->name, b);
}

static int compare_link(const void *target, const void *link)
{
	return *(const int *)target - ((const struct link *)link)->target;
}

/* As in /proc/PID/cgroup, however it was typed. */
static char *canonical_name(const struct cgroup *cgroup)
{
	char *name = xasprintf("/%s", cgroup->path + strlen(gpmu_cgroup_root())), *end = name + 1;

	for (const char *at = end; *at; at++)
		if (*at != '/' || end[-1] != '/')
			*end++ = *at;
	end[end > name + 1 && end[-1] == '/' ? -1 : 0] = '\0';
	return name;
}

/* Returns false if it exists and cannot be counted; the library's error then says why. */
static bool follow_one(struct sources *sources, struct gpmu_set *set, struct source *source,
		       const struct cgroup *cgroup, bool first)
{
	int target;

	if (source->target >= 0 && source->id == cgroup->id)
		return true;
	source->target = -1;
	source->id = cgroup->id;
	target = gpmu_set_add_cgroup(set, cgroup->path, sources->target->cpus);
	if (target < 0)
		return gpmu_error_kind() == GPMU_ERROR_TARGET && access(cgroup->path, F_OK);
	link_source(sources, source, target);
	source->complained = false;
	source->joined = !first;
	return true;
}

static void find_cgroups(const struct target *target, struct cgroups *found)
{
	if (target->cgroup_patterns)
		cgroups_match(found, target->cgroup_patterns, false);
	else
		for (size_t i = 0; i < target->cgroups.nr; i++)
			cgroups_add(found, target->cgroups.items[i].path);
}

/* If the very first cgroup of a set is refused, all would be: that fails with the library's error. */
static int follow(struct sources *sources, struct gpmu_set *set, bool first)
{
	const size_t nr_known = sources->nr;
	const uint64_t now = now_ns();
	struct cgroups found = { 0 };
	int result = 0;

	find_cgroups(sources->target, &found);
	for (size_t i = 0; i < found.nr && !result; i++) {
		char *name = canonical_name(&found.items[i]);
		struct source **known = nr_known ? bsearch(name, sources->items, nr_known,
							   sizeof(struct source *), compare_name) :
						   NULL;
		struct source *source = known ? *known : add_source(sources, name);

		free(name);
		source->seen_ns = now;
		if (follow_one(sources, set, source, &found.items[i], first))
			continue;
		if (first && !sources->nr_links)
			result = -1;
		else if (!source->complained)
			message("leaving out the cgroup %s for now: %s", source->name,
				gpmu_error_message());
		source->complained = true;
	}
	cgroups_free(&found);

	for (size_t i = 0; i < nr_known; i++)
		if (sources->items[i]->seen_ns != now)
			sources->items[i]->target = -1;
	if (sources->nr > nr_known)
		qsort(sources->items, sources->nr, sizeof(struct source *), compare_sources);
	return result;
}

void sources_follow(struct sources *sources, struct gpmu_set *set)
{
	if (set && sources->target->kind == TARGET_CGROUPS)
		follow(sources, set, false);
}

void sources_prune(struct sources *sources, struct gpmu_set *set)
{
	const uint64_t now = now_ns();
	size_t kept = 0;

	if (!set || sources->target->kind != TARGET_CGROUPS)
		return;
	for (size_t i = 0; i < sources->nr_links; i++) {
		const struct link link = sources->links[i];

		if (link.source->target == link.target)
			sources->links[kept++] = link;
		else
			gpmu_set_remove(set, link.target);
	}
	sources->nr_links = kept;

	kept = 0;
	for (size_t i = 0; i < sources->nr; i++) {
		struct source *source = sources->items[i];

		if (source->target >= 0 || now - source->seen_ns < REMEMBER_NS)
			sources->items[kept++] = source;
		else
			free_source(source);
	}
	sources->nr = kept;
}

static void drop_metrics(struct tally *tally, const struct gpmu_metrics *metrics)
{
	tally_update_metrics(tally, metrics);
	for (size_t i = 0; i < gpmu_metrics_count(metrics); i++)
		tally->metrics[i] = NAN;
}

void sources_drop_partial_metrics(struct sources *sources, const struct gpmu_metrics *metrics)
{
	for (size_t s = 0; s < sources->nr; s++) {
		struct source *source = sources->items[s];

		for (size_t p = 0; source->joined && p < source->nr_places; p++)
			if (source->places[p].tally)
				drop_metrics(source->places[p].tally, metrics);
		source->joined = false;
	}
}

int sources_add_targets(void *data, struct gpmu_set *set)
{
	struct sources *sources = data;
	const struct target *target = sources->target;

	sources->nr_links = 0;
	for (size_t i = 0; i < sources->nr; i++)
		sources->items[i]->target = -1;
	if (target->kind == TARGET_CGROUPS)
		return follow(sources, set, true);

	for (size_t i = 0; i < (target->nr_ids ? target->nr_ids : 1); i++) {
		char name[16] = "";

		if (target->nr_ids)
			snprintf(name, sizeof(name), "%d", target->ids[i]);
		link_source(sources,
			    i < sources->nr ? sources->items[i] : add_source(sources, name),
			    (int)i);
	}
	return target_add(target, set, sources->child);
}

/* The index of a row's place, or -1 for a CPU that has never been seen online. */
static int place_of(struct sources *sources, const struct gpmu_row *row)
{
	const int cpu = row->place.cpu;
	struct gpmu_place place;

	if (sources->by != GPMU_BY_SOCKET)
		return sources->by == GPMU_BY_CPU ? cpu : 0;
	if (!sources->sockets[cpu] && !gpmu_cpu_place(cpu, &place))
		sources->sockets[cpu] = place.socket + 1;
	return sources->sockets[cpu] - 1;
}

static char *labels_of(const struct sources *sources, const struct source *source, int place)
{
	static const char *const keys[] = {
		[TARGET_PROCESSES] = "pid",
		[TARGET_THREADS] = "tid",
		[TARGET_CGROUPS] = "cgroup",
	};
	const char *key = keys[sources->target->kind];
	char *own = key ? label_new(key, source->name) : xstrdup(""), *labels;

	if (sources->by == GPMU_BY_MACHINE)
		labels = xasprintf("%s%s", own, key ? "," : "");
	else
		labels = xasprintf("%s%s%s=\"%d\",", own, key ? "," : "",
				   sources->by == GPMU_BY_CPU ? "cpu" : "socket", place);
	free(own);
	return labels;
}

struct tally **sources_tally_of(void *data, const struct gpmu_row *row)
{
	struct sources *sources = data;
	const struct link *link = bsearch(&row->target, sources->links, sources->nr_links,
					  sizeof(*link), compare_link);
	const int index = place_of(sources, row);
	struct source *source;
	struct place *place;

	if (!link || index < 0)
		return NULL;
	source = link->source;
	while (source->nr_places <= (size_t)index)
		source->places = xgrow(source->places, source->nr_places++, sizeof(*place));
	place = &source->places[index];
	if (!place->labels)
		place->labels = labels_of(sources, source, index);
	return &place->tally;
}

void sources_free(struct sources *sources)
{
	for (size_t i = 0; i < sources->nr; i++)
		free_source(sources->items[i]);
	free(sources->items);
	free(sources->links);
}
