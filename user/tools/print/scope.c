// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "message.h"
#include "scope.h"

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

void scope_choose(enum scope *chosen, enum scope scope)
{
	if (*chosen && *chosen != scope)
		die_usage("a line cannot be for both a %s and a %s", scope_name(*chosen),
			  scope_name(scope));
	*chosen = scope;
}

int scope_parse_cache_level(const char *text)
{
	if (text && (strlen(text) != 2 || !strchr("Ll", text[0]) || !strchr("1234", text[1])))
		die("--per-cache: '%s' is not a level; give L1 to L4, or none for the last", text);
	return text ? text[1] - '0' : 0;
}

static const struct gpmu_saved *source; /* NULL for this machine */
static int wanted_level;
static bool has_cache; /* some CPU has one at that level */

/* An unknown id is -1. The first CPU that is @online must have the cache, and settles the level. */
static int32_t shared_id(enum scope scope, int cpu, bool online)
{
	const struct gpmu_sharing sharing = source ? gpmu_saved_get_sharing(source, cpu) :
						     gpmu_cpu_get_sharing(cpu);
	int32_t id;

	if (scope == SCOPE_CLUSTER)
		return sharing.cluster;
	for (int level = GPMU_CACHE_LEVELS; level && !wanted_level; level--)
		wanted_level = sharing.caches[level - 1] >= 0 ? level : 0;
	id = wanted_level ? sharing.caches[wanted_level - 1] : -1;
	has_cache |= id >= 0;
	if (online && !has_cache)
		die("--per-cache: the kernel lists no such cache; see `lscpu -C`, or use --per-socket");
	return id;
}

void scope_prepare(enum scope scope, int cache_level)
{
	struct gpmu_cpus *online;

	wanted_level = cache_level;
	if (scope != SCOPE_CLUSTER && scope != SCOPE_CACHE)
		return;
	online = gpmu_cpus_online();
	if (!online)
		die_gpmu();
	for (int cpu = -1; (cpu = gpmu_cpus_next(online, cpu)) >= 0;)
		shared_id(scope, cpu, true);
	gpmu_cpus_free(online);
}

void scope_prepare_saved(const struct gpmu_saved *saved, int cache_level)
{
	source = saved;
	wanted_level = cache_level;
}

static int32_t id_of(enum scope scope, const struct gpmu_row *row)
{
	const struct gpmu_place *place = &row->place;

	switch (scope) {
	case SCOPE_CPU:
		return place->cpu;
	case SCOPE_CORE:
		return place->core;
	case SCOPE_CLUSTER:
	case SCOPE_CACHE:
		return shared_id(scope, place->cpu, !(row->flags & GPMU_ROW_OFFLINE));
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
	const int32_t id = id_of(scope, row);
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
