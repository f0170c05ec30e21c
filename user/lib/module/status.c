// SPDX-License-Identifier: LGPL-2.1-or-later
/* The module's state and its sets. */
#include <stdlib.h>

#include <netlink/genl/genl.h>

#include "module/netlink.h"

struct gpmu_holders {
	struct gpmu_holder *items;
	size_t nr, room;
};

static int ask(const char *purpose, uint8_t command, int flags,
	       int (*parse)(struct nlmsghdr *reply, void *data), void *data)
{
	struct nl_sock *sock = gpmu_netlink_open();
	struct gpmu_family family;
	int error;

	if (!sock)
		return gpmu_failure();
	error = gpmu_netlink_resolve(sock, purpose, &family);
	if (!error)
		error = gpmu_netlink_request(sock, &family, command, flags, parse, data);
	nl_socket_free(sock);
	return error;
}

static int parse_status(struct nlmsghdr *reply, void *status)
{
	return gpmu_decode_status(reply, status, NULL);
}

struct gpmu_status *gpmu_status_read(void)
{
	struct gpmu_status *status = calloc(1, sizeof(*status));

	if (!status) {
		gpmu_fail_memory();
		return NULL;
	}
	if (ask("reading its status", GPMU_CMD_STATUS_GET, 0, parse_status, status)) {
		free(status);
		return NULL;
	}
	return status;
}

void gpmu_status_free(struct gpmu_status *status)
{
	free(status);
}

static int parse_holder(struct nlmsghdr *reply, void *data)
{
	struct gpmu_holders *holders = data;

	if (holders->nr == holders->room) {
		const size_t room = 2 * holders->room + 8;
		struct gpmu_holder *items = reallocarray(holders->items, room, sizeof(*items));

		if (!items)
			return gpmu_fail_memory();
		holders->items = items;
		holders->room = room;
	}
	if (gpmu_decode_holder(reply, &holders->items[holders->nr]))
		return gpmu_failure();
	holders->nr++;
	return 0;
}

struct gpmu_holders *gpmu_holders_read(void)
{
	struct gpmu_holders *holders = calloc(1, sizeof(*holders));

	if (!holders) {
		gpmu_fail_memory();
		return NULL;
	}
	if (ask("listing counter sets", GPMU_CMD_SET_GET, NLM_F_DUMP, parse_holder, holders)) {
		gpmu_holders_free(holders);
		return NULL;
	}
	return holders;
}

void gpmu_holders_free(struct gpmu_holders *holders)
{
	if (!holders)
		return;
	for (size_t i = 0; i < holders->nr; i++)
		gpmu_holder_release(&holders->items[i]);
	free(holders->items);
	free(holders);
}

size_t gpmu_holders_count(const struct gpmu_holders *holders)
{
	return holders->nr;
}

const struct gpmu_holder *gpmu_holders_get(const struct gpmu_holders *holders, size_t index)
{
	return index < holders->nr ? &holders->items[index] : NULL;
}
