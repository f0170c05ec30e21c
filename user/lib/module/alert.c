// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Streams of alerts, and what they lose.
 *
 * A gap in the sequence numbers shows a loss, but only once a later message arrives. So after an
 * overflow the stream empties its socket, asks the module for the last number that it used, and
 * empties the socket again: whatever is still missing up to that number is lost.
 */
#include <stdlib.h>

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "module/netlink.h"

/* About 2,000 alerts. Without CAP_NET_ADMIN, net.core.rmem_max is the limit. */
#define RECEIVE_BUFFER (1 << 20)
#define PURPOSE "listening to alerts"

struct gpmu_alerts {
	struct nl_sock *sock; /* NULL for a set on the perf back end, which has the alerts itself */
	int fd;
	struct gpmu_set *set; /* NULL for a listener */
	struct gpmu_family family; /* a listener's; .id is 0 while the module is away */
	uint64_t seq; /* the last that was returned, or reported as lost */
	uint64_t sent; /* the last that the module is known to have used */
	bool stale; /* ask the module once the socket is empty */
	bool overflowed; /* the socket was full, and the module has not said since what was lost */
	bool gone; /* report an unload once the socket is empty */
	bool held; /* @alert waits behind the report of a gap */
	struct gpmu_alert alert, notice;
	union {
		struct nlmsghdr header;
		char bytes[4096];
	} message;
};

static struct gpmu_alerts *alerts_new(struct gpmu_set *set)
{
	struct gpmu_alerts *alerts = calloc(1, sizeof(*alerts));
	const int size = RECEIVE_BUFFER;

	if (!alerts) {
		gpmu_fail_memory();
		return NULL;
	}
	alerts->set = set;
	alerts->sock = gpmu_netlink_open();
	if (!alerts->sock) {
		free(alerts);
		return NULL;
	}
	alerts->fd = nl_socket_get_fd(alerts->sock);
	if (setsockopt(gpmu_alerts_fd(alerts), SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(gpmu_alerts_fd(alerts), SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	return alerts;
}

struct gpmu_alerts *gpmu_alerts_open_owner(struct gpmu_set *set)
{
	return alerts_new(set);
}

struct gpmu_alerts *gpmu_alerts_open_local(struct gpmu_set *set, int fd)
{
	struct gpmu_alerts *alerts = gpmu_alloc(1, sizeof(*alerts));

	if (alerts) {
		alerts->set = set;
		alerts->fd = fd;
	}
	return alerts;
}

void gpmu_alerts_close(struct gpmu_alerts *alerts)
{
	if (!alerts)
		return;
	nl_socket_free(alerts->sock);
	free(alerts);
}

int gpmu_alerts_fd(const struct gpmu_alerts *alerts)
{
	return alerts->fd;
}

static int join(struct gpmu_alerts *alerts, int group)
{
	const int error = nl_socket_add_membership(alerts->sock, group);

	if (error == -NLE_PERM)
		return gpmu_fail(
			GPMU_ERROR_PERMISSION, EACCES,
			"listening to everybody's alerts needs CAP_SYS_ADMIN; run it as root, or set a threshold of your own");
	return error < 0 ? gpmu_netlink_fail(error) : 0;
}

static int parse_seq(struct nlmsghdr *reply, void *data)
{
	struct gpmu_status status;
	uint64_t *seq = data;
	bool has_seq;

	if (gpmu_decode_status(reply, &status, &has_seq))
		return gpmu_failure();
	if (!has_seq)
		return gpmu_fail(
			GPMU_ERROR_PERMISSION, EACCES,
			"everybody's alerts go to the initial network namespace only; listen on the host, or set a threshold of your own");
	*seq = status.seq;
	return 0;
}

/* Requests have a socket of their own, so that a full stream cannot lose their replies. */
static int read_group_seq(const struct gpmu_family *family, uint64_t *seq)
{
	struct nl_sock *sock = gpmu_netlink_open();
	int error;

	if (!sock)
		return gpmu_failure();
	error = gpmu_netlink_request(sock, family, GPMU_CMD_STATUS_GET, 0, parse_seq, seq);
	nl_socket_free(sock);
	return error;
}

/* Joins the group, and the controller's, which announces the module's next load. */
static int subscribe(struct gpmu_alerts *alerts, uint64_t *seq)
{
	struct nl_sock *sock = gpmu_netlink_open();
	struct gpmu_family family;
	int error, notify;

	if (!sock)
		return gpmu_failure();
	notify = genl_ctrl_resolve_grp(sock, "nlctrl", "notify");
	error = notify < 0 ? gpmu_netlink_fail(notify) : join(alerts, notify);
	if (!error)
		error = gpmu_netlink_resolve(sock, PURPOSE, &family);
	nl_socket_free(sock);
	if (!error)
		error = join(alerts, family.group);
	if (!error)
		error = read_group_seq(&family, seq);
	if (!error)
		alerts->family = family;
	return error;
}

struct gpmu_alerts *gpmu_alerts_listen(void)
{
	struct gpmu_alerts *alerts = alerts_new(NULL);

	/* Alerts from before the listener joined do not count as lost. */
	if (alerts && subscribe(alerts, &alerts->seq)) {
		gpmu_alerts_close(alerts);
		return NULL;
	}
	return alerts;
}

int gpmu_alerts_sync(struct gpmu_alerts *alerts)
{
	int error = 0;

	if (alerts->set)
		return gpmu_set_flush(alerts->set, NULL, &alerts->sent);
	if (alerts->family.id)
		error = read_group_seq(&alerts->family, &alerts->sent);
	if (error == -ENODEV) {
		alerts->gone = true;
		return 0;
	}
	if (!error)
		alerts->overflowed = false;
	return error;
}

static int notify(struct gpmu_alerts *alerts, enum gpmu_alert_type type,
		  const struct gpmu_alert **alert)
{
	alerts->notice = (struct gpmu_alert){ .type = type };
	*alert = &alerts->notice;
	return 1;
}

static int notify_loss(struct gpmu_alerts *alerts, uint64_t last, const struct gpmu_alert **alert)
{
	notify(alerts, GPMU_ALERT_LOST, alert);
	alerts->notice.lost = last - alerts->seq;
	alerts->seq = last;
	return 1;
}

/* Reads one message from the kernel, which sends each in a datagram of its own. */
static int read_message(struct gpmu_alerts *alerts)
{
	for (;;) {
		struct sockaddr_nl from = {};
		socklen_t size = sizeof(from);
		const ssize_t length = recvfrom(gpmu_alerts_fd(alerts), &alerts->message,
						sizeof(alerts->message), MSG_DONTWAIT,
						(struct sockaddr *)&from, &size);

		if (length >= 0) {
			if (!from.nl_pid && nlmsg_ok(&alerts->message.header, (int)length) &&
			    genlmsg_valid_hdr(&alerts->message.header, 0))
				return 1;
		} else if (errno == EAGAIN) {
			return 0;
		} else if (errno == ENOBUFS) {
			alerts->overflowed = true;
			alerts->stale = true;
		} else if (errno != EINTR) {
			return gpmu_fail(GPMU_ERROR_SYSTEM, errno, "cannot receive alerts: %m");
		}
	}
}

static int handle_message(struct gpmu_alerts *alerts)
{
	struct nlmsghdr *message = &alerts->message.header;
	struct gpmu_status status;

	if (!alerts->set && message->nlmsg_type != alerts->family.id) {
		/* Some netlink family came or went, which may be the module's. */
		alerts->stale = true;
		return 0;
	}
	switch (genlmsg_hdr(message)->cmd) {
	case GPMU_CMD_ALERT:
	case GPMU_CMD_CLEAR:
		if (gpmu_decode_alert(message, &alerts->alert))
			return gpmu_failure();
		if (alerts->set)
			alerts->alert.index =
				gpmu_set_alert_event(alerts->set, alerts->alert.index);
		alerts->held = true;
		break;
	case GPMU_CMD_UNLOAD:
		if (gpmu_decode_status(message, &status, NULL))
			return gpmu_failure();
		alerts->sent = status.seq;
		alerts->overflowed = false;
		alerts->gone = true;
		break;
	default:
		break;
	}
	return 0;
}

/* Takes one message, which need not be an alert. Returns 0 if there is none. */
static int receive(struct gpmu_alerts *alerts)
{
	int result;

	if (!alerts->sock) {
		result = gpmu_set_next_alert(alerts->set, &alerts->alert, &alerts->sent);
		alerts->held = result > 0;
		return result;
	}
	result = read_message(alerts);
	return result > 0 ? handle_message(alerts) ?: 1 : result;
}

static int release_held(struct gpmu_alerts *alerts, const struct gpmu_alert **alert)
{
	if (alerts->alert.seq - 1 > alerts->seq)
		return notify_loss(alerts, alerts->alert.seq - 1, alert);
	if (alerts->alert.seq > alerts->seq)
		alerts->seq = alerts->alert.seq;
	alerts->held = false;
	*alert = &alerts->alert;
	return 1;
}

static int notify_unload(struct gpmu_alerts *alerts, const struct gpmu_alert **alert)
{
	notify(alerts, GPMU_ALERT_UNLOAD, alert);
	alerts->notice.flags = alerts->overflowed ? GPMU_ALERT_MAYBE_LOST : 0;
	alerts->family.id = 0;
	alerts->gone = false;
	alerts->overflowed = false;
	/* The next load starts a new series, all of which this listener is owed. */
	alerts->seq = 0;
	alerts->sent = 0;
	return 1;
}

int gpmu_alerts_next(struct gpmu_alerts *alerts, const struct gpmu_alert **alert)
{
	int result;

	while (!alerts->held) {
		result = receive(alerts);
		if (result < 0)
			return result;
		if (result)
			continue;
		if (alerts->sent > alerts->seq)
			return notify_loss(alerts, alerts->sent, alert);
		if (alerts->gone)
			return notify_unload(alerts, alert);
		if (!alerts->stale)
			return 0;

		alerts->stale = false;
		if (!alerts->set && !alerts->family.id) {
			result = subscribe(alerts, &alerts->sent);
			if (!result)
				return notify(alerts, GPMU_ALERT_LOAD, alert);
			if (result != -ENODEV)
				return result;
		} else if (gpmu_alerts_sync(alerts)) {
			return gpmu_failure();
		} else if (alerts->gone) {
			/* The module may have been loaded again already. */
			alerts->stale = true;
		}
	}
	return release_held(alerts, alert);
}
