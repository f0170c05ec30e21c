// SPDX-License-Identifier: LGPL-2.1-or-later
/* Where each CPU is, and where the cgroups are. */
#include <dirent.h>
#include <limits.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cpu-list.h"

/* Under gpmu_lock(). sysfs forgets an offline CPU's place, so it is kept once it is known. */
static struct gpmu_place places[GPMU_MAX_CPUS];
static struct gpmu_cpus placed;
static char cgroup_root[PATH_MAX];

/* A kernel that does not know a level leaves it out or says -1, and there is then one of it. */
static int32_t read_id(int cpu, const char *name)
{
	char text[32];
	uint64_t id;

	gpmu_read_text(text, sizeof(text), GPMU_SYSFS_CPU "/cpu%d/topology/%s", cpu, name);
	return gpmu_parse_number(text, &id) ? (int32_t)id : 0;
}

static int read_node(int cpu, int32_t *node)
{
	char path[sizeof(GPMU_SYSFS_CPU) + 16];
	const struct dirent *entry;
	uint64_t id = 0;
	DIR *dir;

	snprintf(path, sizeof(path), GPMU_SYSFS_CPU "/cpu%d", cpu);
	dir = opendir(path);
	if (!dir)
		return errno == ENOENT ?
			       gpmu_fail(GPMU_ERROR_TARGET, ENXIO, "there is no CPU %d", cpu) :
			       gpmu_fail(GPMU_ERROR_SYSTEM, errno, "cannot read %s: %m", path);
	while ((entry = readdir(dir)))
		if (!strncmp(entry->d_name, "node", 4) && gpmu_parse_number(entry->d_name + 4, &id))
			break;
	closedir(dir);
	*node = (int32_t)id;
	return 0;
}

uint64_t gpmu_cpu_epoch(int cpu)
{
	char path[sizeof(GPMU_SYSFS_CPU) + 32];
	struct stat status;

	/* The directory goes when the CPU does, and sysfs does not reuse its inode number. */
	snprintf(path, sizeof(path), GPMU_SYSFS_CPU "/cpu%d/topology", cpu);
	return stat(path, &status) ? 0 : status.st_ino;
}

/* The one file that counts something for every possible CPU. Each has a column, in order. */
static void sum_softirqs(uint64_t *table)
{
	FILE *file = fopen("/proc/softirqs", "re");
	struct gpmu_cpus columns = {};
	unsigned long long count;
	char name[16];
	int cpu;

	if (!file)
		return;
	while (fscanf(file, " CPU%d", &cpu) == 1)
		gpmu_cpus_add(&columns, cpu);
	while (fscanf(file, " %15[^:]:", name) == 1)
		for (cpu = gpmu_cpus_next(&columns, -1); cpu >= 0;
		     cpu = gpmu_cpus_next(&columns, cpu))
			table[cpu] += fscanf(file, "%llu", &count) == 1 ? count : 0;
	fclose(file);
}

uint64_t gpmu_cpu_activity(int cpu, uint64_t **table)
{
	if (!*table) {
		*table = calloc(GPMU_MAX_CPUS, sizeof(**table));
		if (!*table)
			return 0;
		sum_softirqs(*table);
	}
	return (*table)[cpu];
}

uint32_t gpmu_threads_per_core(void)
{
	struct gpmu_cpus siblings;

	if (gpmu_cpus_read(&siblings, GPMU_SYSFS_CPU "/cpu0/topology", "thread_siblings_list"))
		return 1;
	return gpmu_cpus_count(&siblings);
}

int gpmu_cpu_place(int cpu, struct gpmu_place *place)
{
	int err = 0;

	*place = (struct gpmu_place){ cpu, -1, -1, -1, -1 };
	gpmu_lock();
	if (gpmu_cpus_has(&placed, cpu)) {
		*place = places[cpu];
	} else {
		err = read_node(cpu, &place->node);
		if (!err && gpmu_cpu_epoch(cpu)) {
			place->core = read_id(cpu, "core_id");
			place->die = read_id(cpu, "die_id");
			place->socket = read_id(cpu, "physical_package_id");
			if (gpmu_cpu_epoch(cpu) && !gpmu_cpus_add(&placed, cpu))
				places[cpu] = *place;
		}
	}
	gpmu_unlock();
	return err;
}

static void find_cgroup_root(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char line[2 * PATH_MAX];
	struct mntent mount;

	if (!mounts)
		return;
	while (!cgroup_root[0] && getmntent_r(mounts, &mount, line, sizeof(line)))
		if (!strcmp(mount.mnt_type, "cgroup2"))
			snprintf(cgroup_root, sizeof(cgroup_root), "%s", mount.mnt_dir);
	endmntent(mounts);
}

const char *gpmu_cgroup_root(void)
{
	bool found;

	gpmu_lock();
	if (!cgroup_root[0])
		find_cgroup_root();
	found = cgroup_root[0];
	gpmu_unlock();
	if (found)
		return cgroup_root;
	gpmu_fail(GPMU_ERROR_TARGET, ENOENT,
		  "cgroup v2 is not mounted; run `mount -t cgroup2 none /sys/fs/cgroup` as root");
	return NULL;
}
