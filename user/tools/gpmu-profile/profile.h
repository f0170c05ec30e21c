/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the runs have found: samples by address, and in the end rows. Arrays are by the plan's event. */
#ifndef GPMU_PROFILE_PROFILE_H
#define GPMU_PROFILE_PROFILE_H

#include "plan.h"
#include "symbols/placer.h"

/* The samples at one address. */
struct spot {
	struct object *object; /* NULL if it cannot be placed */
	uint64_t place;
	pid_t pid, tid; /* 0 unless the rows are threads */
	char comm[COMM_SIZE];
	uint64_t named_ns; /* when the thread had that name */
	struct gpmu_samples samples[];
};

struct row {
	char *name; /* for a person: a function, FILE:LINE, an object or a thread */
	char *function; /* NULL unless the rows are functions or lines */
	const char *object; /* "" if there is none */
	const char *file; /* or NULL */
	int line;
	pid_t pid, tid;
	bool is_place; /* it is somewhere to look, and not a row such as [unknown] */
	struct gpmu_sampled *cells;
};

struct profile {
	const struct plan *plan;
	enum by by;
	struct spot **spots;
	size_t nr_spots;
	void *index; /* for tsearch(): the spots */
	struct gpmu_samples *lost;

	struct gpmu_value *totals; /* with the flags as a verdict */
	enum gpmu_backend backend;
	uint32_t nr_cpus;
	uint64_t elapsed_ns, cpu_ns; /* of the first run */
	int status; /* the command's */

	/* From profile_settle(): the largest first, and then [lost] and [remainder]. */
	struct row *rows;
	size_t nr_rows;
	struct gpmu_sampled *cells;
};

enum {
	NR_UNSAMPLED_ROWS = 2
};

/* profile.c */
void profile_init(struct profile *profile, const struct plan *plan, enum by by);
void profile_add(struct profile *profile, const struct hit *hit, struct object *object,
		 uint64_t place);
void profile_settle(struct profile *profile);
void profile_free(struct profile *profile);

/* A spot's function, or else its object and offset, or a name in brackets. For free(). */
char *spot_name(const struct spot *spot, const struct source *source);
struct source spot_describe(const struct spot *spot, bool with_line);

/* A metric of a row's @cells. Unless NULL, @flags gets those of its inputs. */
struct gpmu_estimate profile_metric(const struct profile *profile, size_t metric,
				    const struct gpmu_sampled *cells, uint32_t *flags);

/* show.c */
void profile_show(const struct profile *profile, const struct settings *settings, FILE *file);

/* finding.c: the main finding as a sentence, for free(). */
char *profile_finding(const struct profile *profile);

/* pprof.c */
void profile_write_pprof(const struct profile *profile, FILE *file);

/* save.c. The first dies on failure. The second closes the file, and fails after a message. */
struct gpmu_save *save_open(const struct plan *plan, const struct settings *settings);
bool save_profile(struct gpmu_save *save, const struct profile *profile);

#endif
