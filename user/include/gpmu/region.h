/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Named regions of a program, reported at exit. Part of <gpmu.h>; see gpmu_region_begin(3). */
#ifndef GPMU_REGION_H
#define GPMU_REGION_H

/*
 * Optional, before the first region: what to count, the file for the report, and one to save the
 * regions in. $GPMU_EVENTS, $GPMU_METRICS, $GPMU_REPORT and $GPMU_SAVE take precedence. Any may be
 * NULL. By default the regions count ipc and its inputs, and report to standard error.
 */
int gpmu_region_configure(const char *events, const char *metrics, const char *path,
			  const char *save);
int gpmu_region_setup(const char *events, const char *path);

/*
 * Regions nest, so an end names the thread's innermost region. Counts include inner regions, and
 * what other threads do outside regions of their own. Once two threads have been in regions of one
 * name at the same time, each counts only itself there.
 */
int gpmu_region_begin(const char *name);
int gpmu_region_end(const char *name);

/* Ends a region of the thread even if some that began after it are still open. */
int gpmu_region_end_any(const char *name);

/* The Nth call within an open region adds its counts so far to the row "read_N" below it. */
int gpmu_region_lap(const char *name);

/* Forgets the calling thread's ended calls of a region. */
int gpmu_region_reset(const char *name);

/* Writes the report so far. */
int gpmu_region_report(FILE *stream);

/* The same, to a file. If another process uses that name, this one adds its id to it. */
int gpmu_region_report_to(const char *path);

/* Reports and saves now, as at exit. The exit does so again only if there is more to tell. */
int gpmu_region_flush(void);

/* A region in one thread, or in all. */
struct gpmu_region {
	const char *name;
	const char *path; /* with the regions around it: "solve/sweep" */
	uint32_t depth; /* how many those are */
	pid_t thread; /* -1 for the sum over the threads */
	uint32_t nr_threads; /* that have been in it */
	bool open; /* a call has not ended; the counts include it, and are cut short */
	uint64_t calls; /* that have ended */
	uint64_t elapsed_ns, cpu_ns;
	/* The percentage by which the highest thread exceeds the mean; NAN without two threads. */
	double elapsed_imbalance;
	const double *imbalances; /* by event */
};

/* The regions so far. The sums come first, then each thread's rows; outer ones before inner ones. */
struct gpmu_regions *gpmu_regions_read(void);
void gpmu_regions_free(struct gpmu_regions *regions);
size_t gpmu_regions_count(const struct gpmu_regions *regions);
const struct gpmu_region *gpmu_regions_get(const struct gpmu_regions *regions, size_t index);

/* Row N of the snapshot has the counts of region N. Both are NULL before the first region. */
const struct gpmu_snapshot *gpmu_regions_get_snapshot(const struct gpmu_regions *regions);
const struct gpmu_metrics *gpmu_regions_get_metrics(const struct gpmu_regions *regions);

#endif
