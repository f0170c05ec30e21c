// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/param.h>

#include "message.h"
#include "scope.h"
#include "sysfs.h"

#define CPU_PATH "/sys/devices/system/cpu/cpu%d/"

/* A key has these fields below its target. Each holds a number plus one, so that -1 fits. */
enum {
	SOCKET_BITS = 16,
	DIE_BITS = 9,
	ID_BITS = 20, /* of a CPU, a core, a cluster, a cache or a node */
};

const char *scope_name(enum scope scope)
{
	static const char *const names[] = {
		[SCOPE_ALL] = "",	   [SCOPE_CPU] = "cpu",		[SCOPE_CORE] = "core",
		[SCOPE_DIE] = "die",	   [SCOPE_SOCKET] = "socket",	[SCOPE_NODE] = "node",
		[SCOPE_THREAD] = "thread", [SCOPE_CLUSTER] = "cluster", [SCOPE_CACHE] = "cache",
	};

	return names[scope];
}

static int wanted_level;

/* By CPU, the id of its cluster or cache plus one. sysfs forgets both while a CPU is offline. */
static int32_t known_ids[GPMU_MAX_CPUS];

/* 0 past the CPU's last cache. */
static int level_of_cache(int cpu, int index)
{
	return (int)sysfs_number(0, CPU_PATH "cache/index%d/level", cpu, index);
}

/* As in perf, a cache's id is the first CPU that shares it. An unknown id is -1. */
static int32_t shared_id(enum scope scope, int cpu)
{
	int64_t id = known_ids[cpu] - 1;

	if (id < 0 && scope == SCOPE_CLUSTER)
		id = sysfs_number(-1, CPU_PATH "topology/cluster_id", cpu);
	for (int i = 0; id < 0 && scope == SCOPE_CACHE && level_of_cache(cpu, i); i++)
		if (level_of_cache(cpu, i) == wanted_level)
			id = sysfs_number(-1, CPU_PATH "cache/index%d/shared_cpu_list", cpu, i);
	known_ids[cpu] = (int32_t)id + 1;
	return (int32_t)id;
}

void scope_prepare(enum scope scope, int cache_level)
{
	struct gpmu_cpus *online;
	int first;

	if (scope != SCOPE_CLUSTER && scope != SCOPE_CACHE)
		return;
	online = gpmu_cpus_online();
	if (!online)
		die_gpmu();
	first = gpmu_cpus_next(online, -1);
	wanted_level = cache_level;
	for (int i = 0; !cache_level && level_of_cache(first, i); i++)
		wanted_level = MAX(wanted_level, level_of_cache(first, i));
	for (int cpu = -1; (cpu = gpmu_cpus_next(online, cpu)) >= 0;)
		shared_id(scope, cpu);
	gpmu_cpus_free(online);
	if (scope == SCOPE_CACHE && shared_id(scope, first) < 0)
		die("--per-cache: the kernel lists no such cache; see `lscpu -C`, or use --per-socket");
}

static int32_t id_of(enum scope scope, const struct gpmu_place *place)
{
	switch (scope) {
	case SCOPE_CPU:
		return place->cpu;
	case SCOPE_CORE:
		return place->core;
	case SCOPE_CLUSTER:
	case SCOPE_CACHE:
		return shared_id(scope, place->cpu);
	case SCOPE_NODE:
		return place->node;
	default:
		return 0;
	}
}

static int64_t push(int64_t key, int32_t number, int bits)
{
	if (number >= (1 << bits) - 1 || key >> (63 - bits))
		die("cannot tell the lines apart: a target or a place has too high a number");
	return key << bits | (number + 1);
}

static int pop(int64_t *key, int bits)
{
	const int number = (int)(*key & ((1 << bits) - 1)) - 1;

	*key >>= bits;
	return number;
}

int64_t scope_key(enum scope scope, int target, const struct gpmu_row *row)
{
	const struct gpmu_place *place = &row->place;
	const bool in_socket = scope >= SCOPE_CORE && scope <= SCOPE_SOCKET;
	const int32_t id = id_of(scope, place);
	int64_t key = push(target, in_socket ? place->socket : 0, SOCKET_BITS);

	/* A CPU that was never seen online belongs to no core or socket. */
	if (row->flags & GPMU_ROW_OFFLINE && (in_socket ? place->socket : id) < 0)
		return -1;
	key = push(key, in_socket && scope != SCOPE_SOCKET ? place->die : 0, DIE_BITS);
	return push(key, id, ID_BITS);
}

char *scope_label(enum scope scope, const struct gpmu_summary_row *row)
{
	int64_t key = row->key;
	const int id = pop(&key, ID_BITS);
	const int die = pop(&key, DIE_BITS);
	const int socket = pop(&key, SOCKET_BITS);

	switch (scope) {
	case SCOPE_CPU:
		return xasprintf("CPU%d", id);
	case SCOPE_CORE:
		return xasprintf("S%d-D%d-C%d", socket, die, id);
	case SCOPE_CLUSTER:
		return xasprintf("S%d-D%d-CLS%d", socket, die, id);
	case SCOPE_CACHE:
		return xasprintf("S%d-D%d-L%d-ID%d", socket, die, wanted_level, id);
	case SCOPE_DIE:
		return xasprintf("S%d-D%d", socket, die);
	case SCOPE_SOCKET:
		return xasprintf("S%d", socket);
	case SCOPE_NODE:
		return xasprintf("N%d", id);
	default:
		return xstrdup(scope == SCOPE_THREAD ? row->name : "");
	}
}
