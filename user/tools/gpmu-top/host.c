// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads sysfs for the columns that need more than counters. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "message.h"

const char *host_line(const char *path, char line[HOST_LINE_SIZE])
{
	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, HOST_LINE_SIZE, file))
		line[0] = '\0';
	if (file)
		fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

double host_number(const char *path)
{
	char line[HOST_LINE_SIZE], *end;
	const long long number = strtoll(host_line(path, line), &end, 10);

	return end == line ? NAN : (double)number;
}

struct gpmu_place host_locate(int cpu)
{
	struct gpmu_place at;

	return gpmu_cpu_place(cpu, &at) ? (struct gpmu_place){ cpu, -1, -1, -1, -1 } : at;
}

struct gpmu_cpus *host_online(void)
{
	struct gpmu_cpus *online = gpmu_cpus_online();

	if (!online)
		die_gpmu();
	return online;
}

static size_t count_siblings(int cpu)
{
	char *path = xasprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
	char line[HOST_LINE_SIZE];
	struct gpmu_cpus *siblings = gpmu_cpus_parse(host_line(path, line));
	const size_t count = siblings ? gpmu_cpus_count(siblings) : 0;

	gpmu_cpus_free(siblings);
	free(path);
	return count ?: 1;
}

double host_threads_per_core(void)
{
	struct gpmu_cpus *online = host_online();
	double threads = 0, cores = 0;

	for (int cpu = -1; (cpu = gpmu_cpus_next(online, cpu)) >= 0; threads++)
		cores += 1 / (double)count_siblings(cpu);
	gpmu_cpus_free(online);
	return threads ? threads / cores : 1;
}

/* A socket's dies have consecutive numbers, which some kernels do not start at 0. */
int host_dies_per_socket(void)
{
	struct gpmu_cpus *online = host_online();
	const struct gpmu_place first = host_locate(gpmu_cpus_next(online, -1));
	int last = first.die;

	for (int cpu = -1; (cpu = gpmu_cpus_next(online, cpu)) >= 0;) {
		const struct gpmu_place at = host_locate(cpu);

		if (at.socket == first.socket && at.die > last)
			last = at.die;
	}
	gpmu_cpus_free(online);
	return last - first.die + 1;
}
