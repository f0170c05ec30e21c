// SPDX-License-Identifier: GPL-2.0-or-later
#include "message.h"
#include "scope.h"

/* A key has these fields below its target. Each holds a number plus one, so that -1 fits. */
enum {
	SOCKET_BITS = 16,
	DIE_BITS = 9,
	ID_BITS = 20, /* of a CPU, a core or a node */
};

const char *scope_name(enum scope scope)
{
	static const char *const names[] = {
		[SCOPE_ALL] = "",	   [SCOPE_CPU] = "cpu",	      [SCOPE_CORE] = "core",
		[SCOPE_DIE] = "die",	   [SCOPE_SOCKET] = "socket", [SCOPE_NODE] = "node",
		[SCOPE_THREAD] = "thread",
	};

	return names[scope];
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
	const int32_t id = scope == SCOPE_CPU  ? place->cpu :
			   scope == SCOPE_CORE ? place->core :
			   scope == SCOPE_NODE ? place->node :
						 0;
	int64_t key = push(target, in_socket ? place->socket : 0, SOCKET_BITS);

	/* A CPU that was never seen online belongs to no core or socket. */
	if (row->flags & GPMU_ROW_OFFLINE && (id < 0 || (in_socket && place->socket < 0)))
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
