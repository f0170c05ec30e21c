// SPDX-License-Identifier: GPL-2.0-only
/* The generic-netlink family, and its requests for the status and the sets. */
#include <linux/module.h>

#include <net/genetlink.h>

#include "access.h"
#include "compat.h"
#include "netlink.h"
#include "set.h"

/* Enough for any set: every event, a threshold on each counter, and every other CPU in its list. */
#define FAMILY_SET_SIZE (256 + 32 * GPMU_MAX_EVENTS + 128 * GPMU_SLOTS + 3 * nr_cpu_ids)

static struct genl_family gpmu_family;

static bool family_privileged(const struct sk_buff *request)
{
	return netlink_capable(request, CAP_PERFMON) || netlink_capable(request, CAP_SYS_ADMIN);
}

static int family_put_group_seq(struct sk_buff *skb)
{
	return nla_put_u64_64bit(skb, GPMU_A_STATUS_SEQ, gpmu_alert_group_seq(), GPMU_A_STATUS_PAD);
}

static int family_status_get(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	struct gpmu_claim_status status;
	struct gpmu_ioc_info pmu = {};
	void *header;

	if (!skb)
		return -ENOMEM;
	gpmu_claim_describe(&pmu, &status);
	header = genlmsg_put_reply(skb, info, &gpmu_family, 0, GPMU_CMD_STATUS_GET);
	if (!header || nla_put_string(skb, GPMU_A_STATUS_PLATFORM, pmu.platform) ||
	    nla_put_u32(skb, GPMU_A_STATUS_FLAGS, pmu.flags) ||
	    nla_put_u32(skb, GPMU_A_STATUS_TIER, pmu.tier) ||
	    nla_put_u32(skb, GPMU_A_STATUS_TIER_FOUND, pmu.tier_found) ||
	    nla_put_u32(skb, GPMU_A_STATUS_STATE, pmu.state) ||
	    nla_put_u32(skb, GPMU_A_STATUS_GENERAL, pmu.general) ||
	    nla_put_u32(skb, GPMU_A_STATUS_FIXED, pmu.fixed) ||
	    nla_put_u32(skb, GPMU_A_STATUS_WIDTH, pmu.width) ||
	    nla_put_u32(skb, GPMU_A_STATUS_SETS, status.nr_sets) ||
	    (GPMU_CAN_MULTICAST && net_eq(genl_info_net(info), &init_net) &&
	     family_put_group_seq(skb)) ||
	    nla_put_u32(skb, GPMU_A_STATUS_ALERT_RATE, READ_ONCE(gpmu_alert_rate)) ||
	    (status.pauser && family_privileged(request) &&
	     nla_put_u32(skb, GPMU_A_STATUS_PAUSED_BY, status.pauser)) ||
	    nla_put_string(skb, GPMU_A_STATUS_VERSION, GPMU_VERSION) ||
	    nla_put_u32(skb, GPMU_A_STATUS_HELD_GENERAL, status.held_general) ||
	    nla_put_u32(skb, GPMU_A_STATUS_HELD_FIXED, status.held_fixed)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static bool family_put_cpus(struct sk_buff *skb, const struct cpumask *cpus)
{
	int size = snprintf(NULL, 0, "%*pbl", cpumask_pr_args(cpus)) + 1;
	struct nlattr *attr = nla_reserve(skb, GPMU_A_SET_CPUS, size);

	if (attr)
		snprintf(nla_data(attr), size, "%*pbl", cpumask_pr_args(cpus));
	return attr;
}

static bool family_put_set(struct sk_buff *skb, const struct gpmu_set *set)
{
	lockdep_assert_held(&gpmu_lock);
	if (nla_put_u64_64bit(skb, GPMU_A_SET_ID, set->id, GPMU_A_SET_PAD) ||
	    nla_put_u32(skb, GPMU_A_SET_PID, pid_vnr(set->creator)) ||
	    nla_put_u32(skb, GPMU_A_SET_UID, from_kuid_munged(current_user_ns(), set->user->uid)) ||
	    nla_put(skb, GPMU_A_SET_COMM, strnlen(set->comm, sizeof(set->comm)), set->comm) ||
	    (READ_ONCE(set->running) && nla_put_flag(skb, GPMU_A_SET_RUNNING)) ||
	    (set->targets.kind && nla_put_u32(skb, GPMU_A_SET_KIND, set->targets.kind)) ||
	    nla_put_u32(skb, GPMU_A_SET_TARGETS, set->targets.nr) ||
	    nla_put_u32(skb, GPMU_A_SET_TASKS, READ_ONCE(set->tasks.nr)) ||
	    (set->targets.scope != GPMU_SCOPE_TASK && !family_put_cpus(skb, set->claim.reach)))
		return false;
	for (u32 i = 0; i < set->events.nr; i++) {
		if (!gpmu_notify_put_event(skb, GPMU_A_SET_EVENT, &set->events.specs[i]))
			return false;
	}
	return true;
}

static int family_add_set(struct sk_buff *skb, const struct gpmu_set *set, u32 portid, u32 seq,
			  int flags)
{
	void *header = genlmsg_put(skb, portid, seq, &gpmu_family, flags, GPMU_CMD_SET_GET);

	if (!header || !family_put_set(skb, set)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

static bool family_owns(const struct sk_buff *request, const struct gpmu_set *set)
{
	return uid_eq(set->user->uid, NETLINK_CB(request).creds.uid);
}

static int family_set_get(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *id = info->attrs[GPMU_A_SET_ID];
	const struct gpmu_set *set;
	struct sk_buff *skb;
	int err = -ENOENT;

	if (!id) {
		GENL_SET_ERR_MSG(info, "give a set's id, or ask for a dump");
		return -EINVAL;
	}
	skb = genlmsg_new(FAMILY_SET_SIZE, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	mutex_lock(&gpmu_lock);
	list_for_each_entry(set, &gpmu_sets, claim.node) {
		if (set->id == nla_get_u64(id) &&
		    (family_owns(request, set) || family_privileged(request)))
			err = family_add_set(skb, set, info->snd_portid, info->snd_seq, 0);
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
	FAMILY_DUMP_LAST,
	FAMILY_DUMP_PRIVILEGED
};

static int family_set_dump_start(struct netlink_callback *cb)
{
	if (nlmsg_attrlen(cb->nlh, GENL_HDRLEN)) {
		NL_SET_ERR_MSG(cb->extack, "a dump takes no attribute");
		return -EINVAL;
	}
	cb->args[FAMILY_DUMP_PRIVILEGED] = family_privileged(cb->skb);
	cb->min_dump_alloc = FAMILY_SET_SIZE;
	return 0;
}

static int family_set_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct gpmu_set *set;
	int err = 0;

	mutex_lock(&gpmu_lock);
	list_for_each_entry(set, &gpmu_sets, claim.node) {
		if (set->id <= cb->args[FAMILY_DUMP_LAST] ||
		    !(cb->args[FAMILY_DUMP_PRIVILEGED] || family_owns(cb->skb, set)))
			continue;
		err = family_add_set(skb, set, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
				     NLM_F_MULTI);
		if (err)
			break;
		cb->args[FAMILY_DUMP_LAST] = set->id;
	}
	mutex_unlock(&gpmu_lock);
	return skb->len ?: err;
}

/* With no policy at all, older kernels would pass over any attribute. */
static const struct nla_policy family_status_policy[] = {
	[GPMU_A_STATUS_PAD] = { .type = NLA_REJECT },
};

static const struct nla_policy family_set_policy[] = {
	[GPMU_A_SET_ID] = { .type = NLA_U64 },
};

static const struct genl_ops family_ops[] = {
	{
		.cmd = GPMU_CMD_STATUS_GET,
		.doit = family_status_get,
		.policy = family_status_policy,
		.maxattr = ARRAY_SIZE(family_status_policy) - 1,
	},
	{
		.cmd = GPMU_CMD_SET_GET,
		.doit = family_set_get,
		.start = family_set_dump_start,
		.dumpit = family_set_dump,
		.policy = family_set_policy,
		.maxattr = ARRAY_SIZE(family_set_policy) - 1,
	},
};

static const struct genl_multicast_group family_groups[] = {
	{ .name = GPMU_MCGRP_ALERTS, GPMU_MCAST_PRIVILEGED },
};

static struct genl_family gpmu_family __ro_after_init = {
	.name = GPMU_FAMILY_NAME,
	.version = GPMU_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = family_ops,
	.n_ops = ARRAY_SIZE(family_ops),
	.mcgrps = family_groups,
	.n_mcgrps = ARRAY_SIZE(family_groups),
};

int __init gpmu_netlink_init(void)
{
	gpmu_notify_init(&gpmu_family);
	return genl_register_family(&gpmu_family);
}

void gpmu_netlink_exit(void)
{
	gpmu_notify_unload(gpmu_alert_group_seq());
	genl_unregister_family(&gpmu_family);
}
