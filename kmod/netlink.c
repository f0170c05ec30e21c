// SPDX-License-Identifier: GPL-2.0-only
/* The generic-netlink family: status, the sets, and the messages that carry alerts. */
#include <linux/module.h>
#include <linux/net.h>

#include <net/genetlink.h>
#include <net/sock.h>

#include "access.h"
#include "netlink.h"
#include "owner.h"
#include "watch.h"

/* Enough for any alert. A small buffer lets many wait in a socket, which is charged its size. */
#define ALERT_SIZE 384
/* Enough for any set: every event, a threshold on each counter, and every other CPU in its list. */
#define SET_SIZE (256 + 32 * GPMU_MAX_EVENTS + 128 * GPMU_SLOTS + 3 * nr_cpu_ids)

static struct genl_family family;

static int put_bytes(struct sk_buff *skb, int type, const char *text, size_t size)
{
	return nla_put(skb, type, strnlen(text, size), text);
}

static bool put_trigger(struct sk_buff *skb, const struct gpmu_ioc_event *spec)
{
	if (nla_put_u32(skb, GPMU_A_EVENT_TRIGGER, spec->trigger) ||
	    nla_put_u64_64bit(skb, GPMU_A_EVENT_THRESHOLD, spec->threshold, GPMU_A_EVENT_PAD) ||
	    (*spec->name && put_bytes(skb, GPMU_A_EVENT_NAME, spec->name, sizeof(spec->name))))
		return false;
	return spec->trigger != GPMU_TRIGGER_ABOVE ||
	       (!nla_put_u64_64bit(skb, GPMU_A_EVENT_WINDOW_NS, spec->window_ns,
				   GPMU_A_EVENT_PAD) &&
		!nla_put_u64_64bit(skb, GPMU_A_EVENT_CLEAR_BELOW, spec->clear_below,
				   GPMU_A_EVENT_PAD));
}

static bool put_event(struct sk_buff *skb, int type, const struct gpmu_ioc_event *spec)
{
	struct nlattr *nest = nla_nest_start(skb, type);

	if (!nest || nla_put_u64_64bit(skb, GPMU_A_EVENT_CONFIG, spec->config, GPMU_A_EVENT_PAD) ||
	    nla_put_u32(skb, GPMU_A_EVENT_FLAGS, spec->flags) ||
	    (spec->trigger && !put_trigger(skb, spec)))
		return false;
	nla_nest_end(skb, nest);
	return true;
}

static int put_alert_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, GPMU_A_ALERT_PAD);
}

static bool put_task(struct sk_buff *skb, const struct gpmu_alert_task *task, bool owner)
{
	return !nla_put_u32(skb, GPMU_A_ALERT_PID, owner ? task->owner_pid : task->pid) &&
	       !nla_put_u32(skb, GPMU_A_ALERT_TID, owner ? task->owner_tid : task->tid) &&
	       !put_bytes(skb, GPMU_A_ALERT_COMM, task->comm, sizeof(task->comm)) &&
	       !put_alert_u64(skb, GPMU_A_ALERT_CGROUP, task->cgroup);
}

static bool put_alert(struct sk_buff *skb, const struct gpmu_set *set,
		      const struct gpmu_alert *alert, u64 seq, bool owner)
{
	if (put_alert_u64(skb, GPMU_A_ALERT_SEQ, seq) ||
	    put_alert_u64(skb, GPMU_A_ALERT_TIME_NS, alert->time) ||
	    put_alert_u64(skb, GPMU_A_ALERT_SET, alert->set) ||
	    nla_put_u32(skb, GPMU_A_ALERT_TARGET, alert->target) ||
	    nla_put_u32(skb, GPMU_A_ALERT_INDEX, alert->index) ||
	    !put_event(skb, GPMU_A_ALERT_EVENT, &set->specs[alert->index]) ||
	    put_alert_u64(skb, GPMU_A_ALERT_COUNT, alert->count) ||
	    (alert->cpu >= 0 && nla_put_u32(skb, GPMU_A_ALERT_CPU, alert->cpu)))
		return false;
	if (!alert->crossings)
		return alert->cpu >= 0 || put_task(skb, &alert->task, owner);
	/* A socket can join the group's number before we load, unchecked: so no address there. */
	return !put_alert_u64(skb, GPMU_A_ALERT_CROSSINGS, alert->crossings) &&
	       !put_alert_u64(skb, GPMU_A_ALERT_TOTAL, alert->total) &&
	       put_task(skb, &alert->task, owner) &&
	       !(owner && alert->ip && put_alert_u64(skb, GPMU_A_ALERT_IP, alert->ip));
}

static struct sk_buff *build_alert(const struct gpmu_set *set, const struct gpmu_alert *alert,
				   u64 seq, bool owner)
{
	struct sk_buff *skb = genlmsg_new(ALERT_SIZE, GFP_KERNEL);
	void *header;

	if (!skb)
		return NULL;
	header = genlmsg_put(skb, 0, 0, &family, 0,
			     alert->crossings ? GPMU_CMD_ALERT : GPMU_CMD_CLEAR);
	if (!header || !put_alert(skb, set, alert, seq, owner)) {
		nlmsg_free(skb);
		return NULL;
	}
	genlmsg_end(skb, header);
	return skb;
}

bool gpmu_netlink_send_owner(const struct gpmu_set *set, const struct gpmu_alert *alert, u64 seq)
{
	struct sk_buff *skb = set->socket ? build_alert(set, alert, seq, true) : NULL;

	return skb && !genlmsg_unicast(sock_net(set->socket->sk), skb, set->portid);
}

static bool observed(void)
{
	return GPMU_CAN_MULTICAST && genl_has_listeners(&family, &init_net, 0);
}

/*
 * To the initial namespace alone, since joining is checked against the socket's user namespace.
 * With flags that allow blocking, netlink would yield to a listener that is behind.
 */
static void multicast(struct sk_buff *skb)
{
	genlmsg_multicast(&family, skb, 0, 0, GFP_NOWAIT);
}

void gpmu_netlink_send_group(const struct gpmu_set *set, const struct gpmu_alert *alert, u64 seq)
{
	struct sk_buff *skb = observed() ? build_alert(set, alert, seq, false) : NULL;

	if (skb)
		multicast(skb);
}

/* The set holds the socket open, so that its port cannot pass to somebody else. */
int gpmu_netlink_adopt(struct gpmu_set *set, int fd)
{
	struct sockaddr_nl address = {};
	int err;

	set->socket = sockfd_lookup(fd, &err);
	if (!set->socket)
		return err;
	if (set->socket->sk->sk_family != AF_NETLINK ||
	    set->socket->sk->sk_protocol != NETLINK_GENERIC)
		return -EPROTOTYPE;
	kernel_getsockname(set->socket, (struct sockaddr *)&address);
	set->portid = address.nl_pid;
	return set->portid ? 0 : -ENOTCONN;
}

static bool privileged(const struct sk_buff *request)
{
	return netlink_capable(request, CAP_PERFMON) || netlink_capable(request, CAP_SYS_ADMIN);
}

static int put_group_seq(struct sk_buff *skb)
{
	return nla_put_u64_64bit(skb, GPMU_A_STATUS_SEQ, gpmu_alert_group_seq(), GPMU_A_STATUS_PAD);
}

static int status_get(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	struct gpmu_ioc_info pmu = {};
	u32 nr_sets, pauser;
	void *header;

	if (!skb)
		return -ENOMEM;
	pauser = gpmu_owner_describe(&pmu, &nr_sets);
	header = genlmsg_put_reply(skb, info, &family, 0, GPMU_CMD_STATUS_GET);
	if (!header || nla_put_string(skb, GPMU_A_STATUS_PLATFORM, pmu.platform) ||
	    nla_put_u32(skb, GPMU_A_STATUS_FLAGS, pmu.flags) ||
	    nla_put_u32(skb, GPMU_A_STATUS_TIER, pmu.tier) ||
	    nla_put_u32(skb, GPMU_A_STATUS_TIER_FOUND, pmu.tier_found) ||
	    nla_put_u32(skb, GPMU_A_STATUS_STATE, pmu.state) ||
	    nla_put_u32(skb, GPMU_A_STATUS_GENERAL, pmu.general) ||
	    nla_put_u32(skb, GPMU_A_STATUS_FIXED, pmu.fixed) ||
	    nla_put_u32(skb, GPMU_A_STATUS_WIDTH, pmu.width) ||
	    nla_put_u32(skb, GPMU_A_STATUS_SETS, nr_sets) ||
	    (GPMU_CAN_MULTICAST && net_eq(genl_info_net(info), &init_net) && put_group_seq(skb)) ||
	    nla_put_u32(skb, GPMU_A_STATUS_ALERT_RATE, READ_ONCE(gpmu_alert_rate)) ||
	    (pauser && privileged(request) && nla_put_u32(skb, GPMU_A_STATUS_PAUSED_BY, pauser)) ||
	    nla_put_string(skb, GPMU_A_STATUS_VERSION, GPMU_VERSION)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static bool put_cpus(struct sk_buff *skb, const struct cpumask *cpus)
{
	int size = snprintf(NULL, 0, "%*pbl", cpumask_pr_args(cpus)) + 1;
	struct nlattr *attr = nla_reserve(skb, GPMU_A_SET_CPUS, size);

	if (attr)
		snprintf(nla_data(attr), size, "%*pbl", cpumask_pr_args(cpus));
	return attr;
}

static bool put_set(struct sk_buff *skb, const struct gpmu_set *set)
{
	if (nla_put_u64_64bit(skb, GPMU_A_SET_ID, set->id, GPMU_A_SET_PAD) ||
	    nla_put_u32(skb, GPMU_A_SET_PID, pid_vnr(set->creator)) ||
	    nla_put_u32(skb, GPMU_A_SET_UID, from_kuid_munged(current_user_ns(), set->user->uid)) ||
	    put_bytes(skb, GPMU_A_SET_COMM, set->comm, sizeof(set->comm)) ||
	    (READ_ONCE(set->running) && nla_put_flag(skb, GPMU_A_SET_RUNNING)) ||
	    (set->kind && nla_put_u32(skb, GPMU_A_SET_KIND, set->kind)) ||
	    nla_put_u32(skb, GPMU_A_SET_TARGETS, set->nr_targets) ||
	    nla_put_u32(skb, GPMU_A_SET_TASKS, READ_ONCE(set->nr_tasks)) ||
	    (set->scope != GPMU_SCOPE_TASK && !put_cpus(skb, set->reach)))
		return false;
	for (u32 i = 0; i < set->nr_events; i++) {
		if (!put_event(skb, GPMU_A_SET_EVENT, &set->specs[i]))
			return false;
	}
	return true;
}

static int add_set(struct sk_buff *skb, const struct gpmu_set *set, u32 portid, u32 seq, int flags)
{
	void *header = genlmsg_put(skb, portid, seq, &family, flags, GPMU_CMD_SET_GET);

	if (!header || !put_set(skb, set)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

static bool owns(const struct sk_buff *request, const struct gpmu_set *set)
{
	return uid_eq(set->user->uid, NETLINK_CB(request).creds.uid);
}

static int set_get(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *id = info->attrs[GPMU_A_SET_ID];
	const struct gpmu_set *set;
	struct sk_buff *skb;
	int err = -ENOENT;

	if (!id) {
		GENL_SET_ERR_MSG(info, "give a set's id, or ask for a dump");
		return -EINVAL;
	}
	skb = genlmsg_new(SET_SIZE, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	mutex_lock(&gpmu_lock);
	list_for_each_entry(set, &gpmu_sets, node) {
		if (set->id == nla_get_u64(id) && (owns(request, set) || privileged(request)))
			err = add_set(skb, set, info->snd_portid, info->snd_seq, 0);
	}
	mutex_unlock(&gpmu_lock);
	if (!err)
		return genlmsg_reply(skb, info);
	if (err == -ENOENT)
		NL_SET_ERR_MSG_ATTR(info->extack, id, "no such set, or it is another user's");
	nlmsg_free(skb);
	return err;
}

/* The dump's own state: the last id that it has passed, and whether it may show everybody's. */
enum {
	DUMP_LAST,
	DUMP_PRIVILEGED
};

static int set_dump_start(struct netlink_callback *cb)
{
	if (nlmsg_attrlen(cb->nlh, GENL_HDRLEN)) {
		NL_SET_ERR_MSG(cb->extack, "a dump takes no attribute");
		return -EINVAL;
	}
	cb->args[DUMP_PRIVILEGED] = privileged(cb->skb);
	cb->min_dump_alloc = SET_SIZE;
	return 0;
}

static int set_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct gpmu_set *set;
	int err = 0;

	mutex_lock(&gpmu_lock);
	list_for_each_entry(set, &gpmu_sets, node) {
		if (set->id <= cb->args[DUMP_LAST] ||
		    !(cb->args[DUMP_PRIVILEGED] || owns(cb->skb, set)))
			continue;
		err = add_set(skb, set, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
			      NLM_F_MULTI);
		if (err)
			break;
		cb->args[DUMP_LAST] = set->id;
	}
	mutex_unlock(&gpmu_lock);
	return skb->len ?: err;
}

/* With no policy at all, older kernels would pass over any attribute. */
static const struct nla_policy status_policy[] = {
	[GPMU_A_STATUS_PAD] = { .type = NLA_REJECT },
};

static const struct nla_policy set_policy[] = {
	[GPMU_A_SET_ID] = { .type = NLA_U64 },
};

static const struct genl_ops ops[] = {
	{
		.cmd = GPMU_CMD_STATUS_GET,
		.doit = status_get,
		.policy = status_policy,
		.maxattr = ARRAY_SIZE(status_policy) - 1,
	},
	{
		.cmd = GPMU_CMD_SET_GET,
		.doit = set_get,
		.start = set_dump_start,
		.dumpit = set_dump,
		.policy = set_policy,
		.maxattr = ARRAY_SIZE(set_policy) - 1,
	},
};

static const struct genl_multicast_group groups[] = {
	{ .name = GPMU_MCGRP_ALERTS, GPMU_MCAST_PRIVILEGED },
};

static struct genl_family family __ro_after_init = {
	.name = GPMU_FAMILY_NAME,
	.version = GPMU_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int __init gpmu_netlink_init(void)
{
	return genl_register_family(&family);
}

static void announce_unload(void)
{
	struct sk_buff *skb = genlmsg_new(ALERT_SIZE, GFP_KERNEL);
	void *header = skb ? genlmsg_put(skb, 0, 0, &family, 0, GPMU_CMD_UNLOAD) : NULL;

	if (!header || put_group_seq(skb)) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	multicast(skb);
}

void gpmu_netlink_exit(void)
{
	if (observed())
		announce_unload();
	genl_unregister_family(&family);
}
