/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the series are about: the machine, each task or each cgroup, and the places within it. */
#ifndef GPMU_EXPORT_SOURCE_H
#define GPMU_EXPORT_SOURCE_H

#include "tally.h"
#include "target.h"

struct place {
	char *labels; /* all but the event's, each with a comma after it */
	struct tally *tally; /* NULL until it has had a row */
};

struct source {
	char *name; /* a cgroup's, a task's id, or "" */
	struct place *places; /* by CPU or socket; or just one */
	size_t nr_places;
	int target; /* its number in the set, or -1 while it is not counted */

	/* For a cgroup. */
	uint64_t id;
	uint64_t seen_ns;
	bool complained;
	bool joined; /* a running set, since the last read */
};

struct sources {
	const struct target *target;
	const struct child *child;
	enum gpmu_level by; /* CPU, SOCKET or MACHINE */

	struct source **items; /* in order of name */
	size_t nr;
	/* The set's targets, in order. A cgroup that was made again has two for one read. */
	struct link {
		int target;
		struct source *source;
	} * links;
	size_t nr_links;
	int32_t sockets[GPMU_MAX_CPUS]; /* 1 + a CPU's socket, or 0 if that is not known yet */
};

/* For struct monitor_plan, whose @data is the sources. */
int sources_add_targets(void *data, struct gpmu_set *set);
struct tally **sources_tally_of(void *data, const struct gpmu_row *row);

/* Before a read, starts to count new cgroups. After it, lets go of those that have gone. */
void sources_follow(struct sources *sources, struct gpmu_set *set);
void sources_prune(struct sources *sources, struct gpmu_set *set);

/* After a read: a cgroup that has just joined missed the read's span, and has no metrics over it. */
void sources_drop_partial_metrics(struct sources *sources, const struct gpmu_metrics *metrics);

void sources_free(struct sources *sources);

#endif
