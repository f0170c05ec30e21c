// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Prints everybody's alerts with libnl alone, until the module is unloaded. Run it as root.
 *
 *	cc subscribe.c $(pkg-config --cflags --libs libnl-genl-3.0)
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <linux/gpmu.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

static int check(int result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "subscribe: %s: %s\n", what, nl_geterror(result));
		exit(EXIT_FAILURE);
	}
	return result;
}

static int on_message(struct nl_msg *message, void *data)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	const uint8_t command = genlmsg_hdr(header)->cmd;
	struct nlattr *attrs[GPMU_A_ALERT_MAX + 1];
	uint64_t *last = data, seq;

	if (command == GPMU_CMD_UNLOAD)
		exit(EXIT_SUCCESS);
	if (command != GPMU_CMD_ALERT && command != GPMU_CMD_CLEAR)
		return NL_SKIP;
	check(genlmsg_parse(header, 0, attrs, GPMU_A_ALERT_MAX, NULL), "parse");

	seq = nla_get_u64(attrs[GPMU_A_ALERT_SEQ]);
	if (*last && seq != *last + 1)
		printf("lost %" PRIu64 "\n", seq - *last - 1);
	*last = seq;
	if (command == GPMU_CMD_ALERT)
		printf("pid %" PRIu32 " on CPU %" PRIu32 " reached %" PRIu64 "\n",
		       nla_get_u32(attrs[GPMU_A_ALERT_PID]), nla_get_u32(attrs[GPMU_A_ALERT_CPU]),
		       nla_get_u64(attrs[GPMU_A_ALERT_COUNT]));
	return NL_OK;
}

int main(void)
{
	struct nl_sock *sock = nl_socket_alloc();
	uint64_t last = 0;
	int group;

	setlinebuf(stdout);
	check(sock ? genl_connect(sock) : -NLE_NOMEM, "connect");
	group = check(genl_ctrl_resolve_grp(sock, GPMU_FAMILY_NAME, GPMU_MCGRP_ALERTS),
		      "find gpmu");
	check(nl_socket_add_membership(sock, group), "join");
	nl_socket_disable_seq_check(sock);
	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_message, &last);
	puts("listening");

	for (;;) {
		const int result = nl_recvmsgs_default(sock);

		/* This is how libnl reports a full socket. The next alert shows how many were lost. */
		if (result != -NLE_NOMEM)
			check(result, "receive");
	}
}
