/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Named regions of a program, nested and for each thread, reported at exit. Part of <gpmu.h>. */
#ifndef GPMU_REGION_H
#define GPMU_REGION_H

/*
 * Optional, before the first region: the events to count and the file to report to. $GPMU_EVENTS
 * and $GPMU_REPORT take precedence. NULL means "instructions,cycles", and standard error.
 */
int gpmu_region_setup(const char *events, const char *path);

/* Regions nest, so an end names the thread's innermost region. Counts include inner regions. */
int gpmu_region_begin(const char *name);
int gpmu_region_end(const char *name);

/* Writes the report so far. */
int gpmu_region_report(FILE *stream);

#endif
