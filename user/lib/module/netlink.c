// SPDX-License-Identifier: LGPL-2.1-or-later
/* Sockets and requests, on libnl. */
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "module/netlink.h"

struct request {
	int (*parse)(struct nlmsghdr *reply, void *data);
	void *data;
	int error;
};

int gpmu_netlink_fail(int error)
{
	if (error == -NLE_NOMEM)
		return gpmu_fail_memory();
	return gpmu_fail(GPMU_ERROR_SYSTEM, EIO, "cannot talk to the module by netlink: %s",
			 nl_geterror(error));
}

struct nl_sock *gpmu_netlink_open(void)
{
	struct nl_sock *sock = nl_socket_alloc();

	if (!sock) {
		gpmu_fail_memory();
		return NULL;
	}
	/* libnl has no code of its own for EMFILE, and leaves errno as the system call set it. */
	errno = EIO;
	if (genl_connect(sock) < 0) {
		const int code = errno;

		nl_socket_free(sock);
		gpmu_fail(code == EMFILE ? GPMU_ERROR_LIMIT : GPMU_ERROR_SYSTEM, code,
			  "cannot open a netlink socket: %m");
		return NULL;
	}
	return sock;
}

int gpmu_netlink_resolve(struct nl_sock *sock, const char *purpose, struct gpmu_family *family)
{
	int found = genl_ctrl_resolve(sock, GPMU_FAMILY_NAME);

	family->id = found;
	if (found >= 0)
		found = genl_ctrl_resolve_grp(sock, GPMU_FAMILY_NAME, GPMU_MCGRP_ALERTS);
	family->group = found;
	if (found == -NLE_OBJ_NOTFOUND)
		return gpmu_fail_module(ENOENT, purpose);
	return found < 0 ? gpmu_netlink_fail(found) : 0;
}

static int on_reply(struct nl_msg *reply, void *data)
{
	struct request *request = data;

	if (!request->error)
		request->error = request->parse(nlmsg_hdr(reply), request->data);
	return NL_OK;
}

int gpmu_netlink_request(struct nl_sock *sock, const struct gpmu_family *family, uint8_t command,
			 int flags, int (*parse)(struct nlmsghdr *reply, void *data), void *data)
{
	struct request request = { .parse = parse, .data = data };
	int error;

	/* The reply is acknowledgement enough. */
	nl_socket_disable_auto_ack(sock);
	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &request);
	error = genl_send_simple(sock, family->id, command, GPMU_FAMILY_VERSION, flags);
	if (error >= 0)
		error = nl_recvmsgs_default(sock);
	if (error == -NLE_OBJ_NOTFOUND)
		return gpmu_fail(GPMU_ERROR_NO_MODULE, ENODEV, "the gpmu module was unloaded");
	return error < 0 ? gpmu_netlink_fail(error) : request.error;
}
