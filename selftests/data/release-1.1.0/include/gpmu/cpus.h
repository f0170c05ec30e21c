/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lists of CPUs, and where each CPU is. Part of <gpmu.h>. */
#ifndef GPMU_CPUS_H
#define GPMU_CPUS_H

#define GPMU_MAX_CPUS 8192

struct gpmu_cpus *gpmu_cpus_new(void); /* empty */
struct gpmu_cpus *gpmu_cpus_parse(const char *list); /* "0-3,8"; spaces are ignored */
struct gpmu_cpus *gpmu_cpus_online(void);
struct gpmu_cpus *gpmu_cpus_present(void); /* online or not */
void gpmu_cpus_free(struct gpmu_cpus *cpus);

int gpmu_cpus_add(struct gpmu_cpus *cpus, int cpu);
bool gpmu_cpus_has(const struct gpmu_cpus *cpus, int cpu);
size_t gpmu_cpus_count(const struct gpmu_cpus *cpus);

/* The lowest CPU above @cpu, or -1. Start with -1. */
int gpmu_cpus_next(const struct gpmu_cpus *cpus, int cpu);

/* The list as text, for free(). */
char *gpmu_cpus_format(const struct gpmu_cpus *cpus);

/* Each is -1 where it does not apply, or is unknown because the CPU has not been seen online. */
struct gpmu_place {
	int32_t cpu;
	int32_t core; /* unique within its die */
	int32_t die;
	int32_t socket;
	int32_t node;
};

int gpmu_cpu_place(int cpu, struct gpmu_place *place);

/* Where cgroup v2 is mounted; NULL if it is not. */
const char *gpmu_cgroup_root(void);

#endif
