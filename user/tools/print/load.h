/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening saved runs and jobs. These calls die on a file that cannot be read. */
#ifndef GPMU_PRINT_LOAD_H
#define GPMU_PRINT_LOAD_H

#include "options.h"

/* A job, with what it needs to be kept. */
struct loaded {
	struct gpmu_saved *first; /* NULL if the job was not read from files */
	const struct gpmu_saved_info *info; /* the first file's */
	struct gpmu_metrics *metrics;
	struct gpmu_job *job;
};

/* What to read of a job. */
struct request {
	const struct arguments *metrics; /* those of -M; with none, the file's own, or else ipc */
	const struct arguments *wishes; /* more names to have as metrics if they can be; or NULL */
	uint32_t flags; /* GPMU_JOB_* */
	struct gpmu_saved *opened; /* the only file, if the caller has opened it; or NULL */
};

bool is_directory(const char *path);

/* Returns the metrics of -M, or with none the file's own. */
struct gpmu_metrics *load_metrics(const struct gpmu_saved *saved, const struct arguments *named);

/* A directory among @paths stands for its *.gpmu files, or with none for all that are not hidden. */
void load_job(struct loaded *loaded, const char *const *paths, size_t nr_paths,
	      const struct request *request);
void loaded_free(struct loaded *loaded);

/* output_open() that spares a saved run, as in `--html *.gpmu`. NULL is standard output. */
FILE *load_open_output(const char *option, const char *pattern);

#endif
