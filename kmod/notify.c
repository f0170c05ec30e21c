// SPDX-License-Identifier: GPL-2.0-only
/* The netlink messages that carry alerts, to a set's owner and to the multicast group. */
#include <linux/net.h>

#include <net/genetlink.h>
#include <net/sock.h>

#include "compat.h"
#include "notify.h"

/* Enough for any alert. A small buffer lets many wait in a socket, which is charged its size. */
#define NOTIFY_SIZE 384

static const struct genl_family *notify_family __ro_after_init;

/*
 * nla_put() for a number, in a tenth of the instructions: an alert is little else. Both architectures
 * take unaligned words, so that netlink would add no padding either.
 */
static __always_inline int notify_put_number(struct sk_buff *skb, int type, const void *number,
					     size_t size)
{
	struct nlattr *attr;

	BUILD_BUG_ON(!IS_ENABLED(CONFIG_HAVE_EFFICIENT_UNALIGNED_ACCESS));
	if (skb_tailroom(skb) < nla_total_size(size))
		return -EMSGSIZE;
	attr = __skb_put(skb, nla_total_size(size));
	attr->nla_type = type;
	attr->nla_len = nla_attr_size(size);
	memcpy(nla_data(attr), number, size);
	return 0;
}

static __always_inline int notify_put_u32(struct sk_buff *skb, int type, u32 value)
{
	return notify_put_number(skb, type, &value, sizeof(value));
}

static __always_inline int notify_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return notify_put_number(skb, type, &value, sizeof(value));
}

static int notify_put_bytes(struct sk_buff *skb, int type, const char *text, size_t size)
{
	return nla_put(skb, type, strnlen(text, size), text);
}

static bool notify_put_trigger(struct sk_buff *skb, const struct gpmu_ioc_event *spec)
{
	if (notify_put_u32(skb, GPMU_A_EVENT_TRIGGER, spec->trigger) ||
	    notify_put_u64(skb, GPMU_A_EVENT_THRESHOLD, spec->threshold) ||
	    (*spec->name &&
	     notify_put_bytes(skb, GPMU_A_EVENT_NAME, spec->name, sizeof(spec->name))))
		return false;
	return spec->trigger != GPMU_TRIGGER_ABOVE ||
	       (!notify_put_u64(skb, GPMU_A_EVENT_WINDOW_NS, spec->window_ns) &&
		!notify_put_u64(skb, GPMU_A_EVENT_CLEAR_BELOW, spec->clear_below));
}

bool gpmu_notify_put_event(struct sk_buff *skb, int type, const struct gpmu_ioc_event *spec)
{
	struct nlattr *nest = nla_nest_start(skb, type);

	if (!nest || notify_put_u64(skb, GPMU_A_EVENT_CONFIG, spec->config) ||
	    notify_put_u32(skb, GPMU_A_EVENT_FLAGS, spec->flags) ||
	    (spec->trigger && !notify_put_trigger(skb, spec)))
		return false;
	nla_nest_end(skb, nest);
	return true;
}

static bool notify_put_task(struct sk_buff *skb, const struct gpmu_alert_task *task, bool owner)
{
	return !notify_put_u32(skb, GPMU_A_ALERT_PID, owner ? task->owner_pid : task->pid) &&
	       !notify_put_u32(skb, GPMU_A_ALERT_TID, owner ? task->owner_tid : task->tid) &&
	       !notify_put_bytes(skb, GPMU_A_ALERT_COMM, task->comm, sizeof(task->comm)) &&
	       !notify_put_u64(skb, GPMU_A_ALERT_CGROUP, task->cgroup);
}

static bool notify_put_alert(struct sk_buff *skb, const struct gpmu_ioc_event *spec,
			     const struct gpmu_alert *alert, u64 seq, bool owner)
{
	if (notify_put_u64(skb, GPMU_A_ALERT_SEQ, seq) ||
	    notify_put_u64(skb, GPMU_A_ALERT_TIME_NS, alert->time) ||
	    notify_put_u64(skb, GPMU_A_ALERT_SET, alert->set) ||
	    notify_put_u32(skb, GPMU_A_ALERT_TARGET, alert->target) ||
	    notify_put_u32(skb, GPMU_A_ALERT_INDEX, alert->index) ||
	    !gpmu_notify_put_event(skb, GPMU_A_ALERT_EVENT, spec) ||
	    notify_put_u64(skb, GPMU_A_ALERT_COUNT, alert->count) ||
	    (alert->cpu >= 0 && notify_put_u32(skb, GPMU_A_ALERT_CPU, alert->cpu)))
		return false;
	if (!alert->crossings)
		return alert->cpu >= 0 || notify_put_task(skb, &alert->task, owner);
	/* A socket can join the group's number before we load, unchecked: so no address there. */
	return !notify_put_u64(skb, GPMU_A_ALERT_CROSSINGS, alert->crossings) &&
	       !notify_put_u64(skb, GPMU_A_ALERT_TOTAL, alert->total) &&
	       notify_put_task(skb, &alert->task, owner) &&
	       !(owner && alert->ip && notify_put_u64(skb, GPMU_A_ALERT_IP, alert->ip));
}

static struct sk_buff *notify_build_alert(const struct gpmu_ioc_event *spec,
					  const struct gpmu_alert *alert, u64 seq, bool owner)
{
	struct sk_buff *skb = genlmsg_new(NOTIFY_SIZE, GFP_KERNEL);
	void *header;

	if (!skb)
		return NULL;
	header = genlmsg_put(skb, 0, 0, notify_family, 0,
			     alert->crossings ? GPMU_CMD_ALERT : GPMU_CMD_CLEAR);
	if (!header || !notify_put_alert(skb, spec, alert, seq, owner)) {
		nlmsg_free(skb);
		return NULL;
	}
	genlmsg_end(skb, header);
	return skb;
}

bool gpmu_notify_owner(const struct gpmu_owner *owner, const struct gpmu_ioc_event *spec,
		       const struct gpmu_alert *alert, u64 seq)
{
	struct sk_buff *skb = owner->socket ? notify_build_alert(spec, alert, seq, true) : NULL;

	return skb && !genlmsg_unicast(sock_net(owner->socket->sk), skb, owner->portid);
}

static bool notify_observed(void)
{
	return GPMU_CAN_MULTICAST && genl_has_listeners(notify_family, &init_net, 0);
}

/*
 * To the initial namespace alone, since joining is checked against the socket's user namespace.
 * With flags that allow blocking, netlink would yield to a listener that is behind.
 */
static void notify_multicast(struct sk_buff *skb)
{
	genlmsg_multicast(notify_family, skb, 0, 0, GFP_NOWAIT);
}

void gpmu_notify_group(const struct gpmu_ioc_event *spec, const struct gpmu_alert *alert, u64 seq)
{
	struct sk_buff *skb = notify_observed() ? notify_build_alert(spec, alert, seq, false) :
						  NULL;

	if (skb)
		notify_multicast(skb);
}

/* The set holds the socket open, so that its port cannot pass to somebody else. */
int gpmu_notify_adopt(struct gpmu_owner *owner, int fd)
{
	struct sockaddr_nl address = {};
	int err;

	owner->socket = sockfd_lookup(fd, &err);
	if (!owner->socket)
		return err;
	if (owner->socket->sk->sk_family != AF_NETLINK ||
	    owner->socket->sk->sk_protocol != NETLINK_GENERIC)
		return -EPROTOTYPE;
	kernel_getsockname(owner->socket, (struct sockaddr *)&address);
	owner->portid = address.nl_pid;
	return owner->portid ? 0 : -ENOTCONN;
}

void gpmu_notify_release(struct gpmu_owner *owner)
{
	if (owner->socket)
		sockfd_put(owner->socket);
}

/* Tell the group that the module is leaving, and that @seq was its last number. */
void gpmu_notify_unload(u64 seq)
{
	struct sk_buff *skb = notify_observed() ? genlmsg_new(NOTIFY_SIZE, GFP_KERNEL) : NULL;
	void *header = skb ? genlmsg_put(skb, 0, 0, notify_family, 0, GPMU_CMD_UNLOAD) : NULL;

	if (!header || notify_put_u64(skb, GPMU_A_STATUS_SEQ, seq)) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	notify_multicast(skb);
}

void __init gpmu_notify_init(const struct genl_family *family)
{
	notify_family = family;
}
