/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's one-line files, and what they say of the processors. */
#ifndef GPMU_TOP_HOST_H
#define GPMU_TOP_HOST_H

#include <gpmu.h>

#define HOST_LINE_SIZE 256

/* The first line without its end, or "". */
const char *host_line(const char *path, char line[HOST_LINE_SIZE]);
/* NAN if it cannot be read. */
double host_number(const char *path);

/* What is not known is -1. */
struct gpmu_place host_locate(int cpu);

/* gpmu_cpus_online() or death. */
struct gpmu_cpus *host_online(void);

/* These go by the CPUs that are online. */
double host_threads_per_core(void);
int host_dies_per_socket(void);

#endif
