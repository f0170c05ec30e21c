// SPDX-License-Identifier: LGPL-2.1-or-later
/* The cluster and the caches of each CPU. */
#include <stdlib.h>

#include "cpu-list.h"

#define CPU_PATH GPMU_SYSFS_CPU "/cpu%d/"

/* Under gpmu_lock(). sysfs forgets all this while a CPU is offline. */
static struct gpmu_sharing sharings[GPMU_MAX_CPUS];
static struct gpmu_cpus known;

static int32_t first_number(const char *text)
{
	return *text ? (int32_t)strtol(text, NULL, 10) : -1;
}

/* Returns whether sysfs had anything to say. */
static bool read_sharing(int cpu, struct gpmu_sharing *sharing)
{
	char text[4096];
	int index;

	gpmu_read_text(text, sizeof(text), CPU_PATH "topology/cluster_id", cpu);
	sharing->cluster = first_number(text);
	for (index = 0;
	     !gpmu_read_text(text, sizeof(text), CPU_PATH "cache/index%d/level", cpu, index);
	     index++) {
		const int32_t level = first_number(text);

		if (level < 1 || level > GPMU_CACHE_LEVELS || sharing->caches[level - 1] >= 0)
			continue;
		gpmu_read_text(text, sizeof(text), CPU_PATH "cache/index%d/shared_cpu_list", cpu,
			       index);
		sharing->caches[level - 1] = first_number(text);
	}
	return index || sharing->cluster >= 0;
}

struct gpmu_sharing gpmu_cpu_get_sharing(int cpu)
{
	struct gpmu_sharing sharing = { -1, { -1, -1, -1, -1 } };

	if (cpu < 0 || cpu >= GPMU_MAX_CPUS)
		return sharing;
	gpmu_lock();
	if (gpmu_cpus_has(&known, cpu))
		sharing = sharings[cpu];
	else if (read_sharing(cpu, &sharing) && !gpmu_cpus_add(&known, cpu))
		sharings[cpu] = sharing;
	gpmu_unlock();
	return sharing;
}
