/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Cores option: groups of CPUs whose counts are summed. */
#ifndef GPMU_COLLECTD_CORES_H
#define GPMU_COLLECTD_CORES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	CORES_MAX_CPUS = 8192, /* the kernel's largest NR_CPUS */
	CORES_NAME_SIZE = 128, /* collectd's DATA_MAX_NAME_LEN */
};

struct core_group {
	char name[CORES_NAME_SIZE]; /* the plugin instance */
};

/* Starts zeroed. */
struct cores {
	struct core_group *groups;
	uint32_t nr_groups;
	uint16_t member[CORES_MAX_CPUS]; /* 1 + the index of a CPU's group, or 0 */
	char error[256];
};

/* Adds the groups that one string stands for. False leaves the cause in @cores->error. */
bool cores_add(struct cores *cores, const char *text);
/* Adds a group of one CPU, named by its number. */
bool cores_add_cpu(struct cores *cores, uint32_t cpu);
void cores_clear(struct cores *cores);

/* The index of @cpu's group, or -1. */
static inline int cores_group_of(const struct cores *cores, uint32_t cpu)
{
	return cpu < CORES_MAX_CPUS ? cores->member[cpu] - 1 : -1;
}

#endif
