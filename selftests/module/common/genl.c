// SPDX-License-Identifier: GPL-2.0-or-later
#include <netlink/genl/ctrl.h>

#include "genl.h"

static int resolve(const char *group)
{
	struct nl_sock *sock = nl_socket_alloc();
	int id;

	must(sock && !genl_connect(sock));
	id = group ? genl_ctrl_resolve_grp(sock, GPMU_FAMILY_NAME, group) :
		     genl_ctrl_resolve(sock, GPMU_FAMILY_NAME);
	nl_socket_free(sock);
	return id;
}

int family_id(void)
{
	return resolve(NULL);
}

int listener(void)
{
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK };
	const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	const int room = 64 << 20, on = 1;

	must(fd >= 0 && !bind(fd, (const struct sockaddr *)&address, sizeof(address)));
	must(!setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)));
	must(!setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)));
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room));
	return fd;
}

int try_join_alerts(int socket)
{
	const int group = resolve(GPMU_MCGRP_ALERTS);

	must(group > 0);
	return result(
		setsockopt(socket, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)));
}

int observer(void)
{
	const int fd = listener();

	must(!try_join_alerts(fd));
	return fd;
}

void shrink(int socket)
{
	const int least = 0;

	must(!setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &least, sizeof(least)));
}

struct nl_msg *request(uint8_t cmd, int flags)
{
	struct nl_msg *msg = nlmsg_alloc();
	const int family = family_id();

	must(msg && family > 0);
	genlmsg_put(msg, 0, 1, family, 0, NLM_F_REQUEST | flags, cmd, GPMU_FAMILY_VERSION);
	return msg;
}

void send_request(int socket, struct nl_msg *msg)
{
	must(send(socket, nlmsg_hdr(msg), nlmsg_hdr(msg)->nlmsg_len, 0) > 0);
	nlmsg_free(msg);
}

static void parse(struct nlmsghdr *header, struct message *message)
{
	const struct nlattr *text;

	*message = (struct message){ .type = header->nlmsg_type, .header = header };
	if (message->type >= NLMSG_MIN_TYPE) {
		message->cmd = genlmsg_hdr(header)->cmd;
		must(!genlmsg_parse(header, 0, message->attr, MAX_ATTRIBUTE, NULL));
		return;
	}
	message->error = *(int *)nlmsg_data(header);
	if (message->type != NLMSG_ERROR)
		return;
	text = nlmsg_find_attr(header, sizeof(struct nlmsgerr), NLMSGERR_ATTR_MSG);
	message->error_text = text ? nla_data(text) : NULL;
}

bool receive(int socket, struct message *message)
{
	static _Alignas(8) char buffer[128 << 10];
	static struct nlmsghdr *at;
	static int left;

	if (left <= 0) {
		/* ENOBUFS reports a loss, which the sequence numbers show as well. */
		do {
			left = recv(socket, buffer, sizeof(buffer), MSG_DONTWAIT | MSG_TRUNC);
		} while (left < 0 && errno == ENOBUFS);
		if (left < 0 && errno == EAGAIN)
			return false;
		must(left <= (int)sizeof(buffer));
		at = (struct nlmsghdr *)buffer;
	}
	must(nlmsg_ok(at, left));
	parse(at, message);
	at = nlmsg_next(at, &left);
	return true;
}

struct message next_message(int socket)
{
	struct message message;

	eventually(receive(socket, &message));
	return message;
}

static struct message ask(struct nl_msg *msg)
{
	const int socket = listener();
	struct message reply;

	send_request(socket, msg);
	reply = next_message(socket);
	close(socket);
	return reply;
}

struct message get_status(void)
{
	return ask(request(GPMU_CMD_STATUS_GET, 0));
}

struct message get_set(uint64_t id)
{
	struct nl_msg *msg = request(GPMU_CMD_SET_GET, 0);

	nla_put_u64(msg, GPMU_A_SET_ID, id);
	return ask(msg);
}

uint32_t attr_u32(struct nlattr *const *attr, int type)
{
	must(attr[type] && nla_len(attr[type]) == sizeof(uint32_t));
	return nla_get_u32(attr[type]);
}

uint64_t attr_u64(struct nlattr *const *attr, int type)
{
	must(attr[type] && nla_len(attr[type]) == sizeof(uint64_t));
	return nla_get_u64(attr[type]);
}

bool attr_is(struct nlattr *const *attr, int type, const char *bytes)
{
	return attr[type] && !nla_memcmp(attr[type], bytes, strlen(bytes));
}

void drain(int socket, struct account *account)
{
	struct message message;

	while (receive(socket, &message)) {
		const uint64_t seq = attr_u64(message.attr, GPMU_A_ALERT_SEQ);
		const uint32_t index = attr_u32(message.attr, GPMU_A_ALERT_INDEX);

		must(seq > account->seq && index < GPMU_MAX_EVENTS);
		account->missed += seq - account->seq - 1;
		account->seq = seq;
		if (message.cmd == GPMU_CMD_CLEAR) {
			account->clears++;
			continue;
		}
		must(message.cmd == GPMU_CMD_ALERT);
		must(attr_u64(message.attr, GPMU_A_ALERT_CROSSINGS) > 0);
		account->crossings[index] += attr_u64(message.attr, GPMU_A_ALERT_CROSSINGS);
		account->alerts++;
	}
}

uint64_t settle(const struct set *set, int socket, struct account *account)
{
	struct gpmu_ioc_delivery deliveries[GPMU_MAX_EVENTS];
	uint64_t seq, lost = 0;
	struct row row;

	set_stop(set);
	seq = set_flush(set, deliveries);
	drain(socket, account);
	row = set_sum(set);
	for (unsigned int i = 0; i < set->nr_events; i++) {
		must_equal(row.value[i].crossings, deliveries[i].delivered + deliveries[i].lost);
		must_equal(deliveries[i].delivered, account->crossings[i]);
		lost += deliveries[i].lost;
	}
	/* The sequence numbers show a loss, and only a loss. A clear has a number and no crossing. */
	must(seq >= account->seq);
	if (lost || !set->clears)
		must_equal(lost > 0, account->missed + seq - account->seq > 0);
	return lost;
}
