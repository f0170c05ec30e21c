// SPDX-License-Identifier: LGPL-2.1-or-later
/* The module's netlink messages, into structures. */
#include <stdlib.h>
#include <string.h>

#include <netlink/genl/genl.h>

#include "module/netlink.h"

static const struct nla_policy status_policy[GPMU_A_STATUS_MAX + 1] = {
	[GPMU_A_STATUS_FLAGS].type = NLA_U32,	   [GPMU_A_STATUS_TIER].type = NLA_U32,
	[GPMU_A_STATUS_TIER_FOUND].type = NLA_U32, [GPMU_A_STATUS_STATE].type = NLA_U32,
	[GPMU_A_STATUS_GENERAL].type = NLA_U32,	   [GPMU_A_STATUS_FIXED].type = NLA_U32,
	[GPMU_A_STATUS_WIDTH].type = NLA_U32,	   [GPMU_A_STATUS_SETS].type = NLA_U32,
	[GPMU_A_STATUS_SEQ].type = NLA_U64,	   [GPMU_A_STATUS_ALERT_RATE].type = NLA_U32,
	[GPMU_A_STATUS_PAUSED_BY].type = NLA_U32,  [GPMU_A_STATUS_HELD_GENERAL].type = NLA_U32,
	[GPMU_A_STATUS_HELD_FIXED].type = NLA_U32,
};

static const struct nla_policy set_policy[GPMU_A_SET_MAX + 1] = {
	[GPMU_A_SET_ID].type = NLA_U64,	     [GPMU_A_SET_PID].type = NLA_U32,
	[GPMU_A_SET_UID].type = NLA_U32,     [GPMU_A_SET_KIND].type = NLA_U32,
	[GPMU_A_SET_TARGETS].type = NLA_U32, [GPMU_A_SET_TASKS].type = NLA_U32,
};

static const struct nla_policy event_policy[GPMU_A_EVENT_MAX + 1] = {
	[GPMU_A_EVENT_CONFIG].type = NLA_U64,	 [GPMU_A_EVENT_FLAGS].type = NLA_U32,
	[GPMU_A_EVENT_TRIGGER].type = NLA_U32,	 [GPMU_A_EVENT_THRESHOLD].type = NLA_U64,
	[GPMU_A_EVENT_WINDOW_NS].type = NLA_U64, [GPMU_A_EVENT_CLEAR_BELOW].type = NLA_U64,
};

static const struct nla_policy alert_policy[GPMU_A_ALERT_MAX + 1] = {
	[GPMU_A_ALERT_SEQ].type = NLA_U64,	 [GPMU_A_ALERT_TIME_NS].type = NLA_U64,
	[GPMU_A_ALERT_SET].type = NLA_U64,	 [GPMU_A_ALERT_TARGET].type = NLA_U32,
	[GPMU_A_ALERT_INDEX].type = NLA_U32,	 [GPMU_A_ALERT_COUNT].type = NLA_U64,
	[GPMU_A_ALERT_CROSSINGS].type = NLA_U64, [GPMU_A_ALERT_TOTAL].type = NLA_U64,
	[GPMU_A_ALERT_CPU].type = NLA_U32,	 [GPMU_A_ALERT_PID].type = NLA_U32,
	[GPMU_A_ALERT_TID].type = NLA_U32,	 [GPMU_A_ALERT_CGROUP].type = NLA_U64,
	[GPMU_A_ALERT_IP].type = NLA_U64,
};

static int bad_message(void)
{
	return gpmu_fail(GPMU_ERROR_SYSTEM, EBADMSG, "the module sent a malformed netlink message");
}

/* An attribute that is absent reads as zero, or as the empty string. */
static uint32_t get_u32(const struct nlattr *attr)
{
	return attr ? nla_get_u32(attr) : 0;
}

static uint64_t get_u64(const struct nlattr *attr)
{
	return attr ? nla_get_u64(attr) : 0;
}

static void get_name(char name[GPMU_NAME_SIZE], const struct nlattr *attr)
{
	memset(name, 0, GPMU_NAME_SIZE);
	nla_memcpy(name, attr, GPMU_NAME_SIZE - 1);
}

static int decode_event(struct nlattr *nest, struct gpmu_ioc_event *event)
{
	struct nlattr *attrs[GPMU_A_EVENT_MAX + 1];

	if (!nest || nla_parse_nested(attrs, GPMU_A_EVENT_MAX, nest, event_policy) < 0)
		return bad_message();
	*event = (struct gpmu_ioc_event){
		.config = get_u64(attrs[GPMU_A_EVENT_CONFIG]),
		.flags = get_u32(attrs[GPMU_A_EVENT_FLAGS]),
		.trigger = get_u32(attrs[GPMU_A_EVENT_TRIGGER]),
		.threshold = get_u64(attrs[GPMU_A_EVENT_THRESHOLD]),
		.window_ns = get_u64(attrs[GPMU_A_EVENT_WINDOW_NS]),
		.clear_below = get_u64(attrs[GPMU_A_EVENT_CLEAR_BELOW]),
	};
	get_name(event->name, attrs[GPMU_A_EVENT_NAME]);
	return 0;
}

int gpmu_decode_alert(struct nlmsghdr *message, struct gpmu_alert *alert)
{
	struct nlattr *attrs[GPMU_A_ALERT_MAX + 1];

	if (genlmsg_parse(message, 0, attrs, GPMU_A_ALERT_MAX, alert_policy) < 0 ||
	    !get_u64(attrs[GPMU_A_ALERT_SEQ]))
		return bad_message();
	*alert = (struct gpmu_alert){
		.type = genlmsg_hdr(message)->cmd == GPMU_CMD_CLEAR ? GPMU_ALERT_CLEAR :
								      GPMU_ALERT_CROSSING,
		.flags = (attrs[GPMU_A_ALERT_PID] ? GPMU_ALERT_HAS_TASK : 0) |
			 (attrs[GPMU_A_ALERT_CGROUP] ? GPMU_ALERT_HAS_CGROUP : 0) |
			 (attrs[GPMU_A_ALERT_IP] ? GPMU_ALERT_HAS_IP : 0),
		.seq = get_u64(attrs[GPMU_A_ALERT_SEQ]),
		.time_ns = get_u64(attrs[GPMU_A_ALERT_TIME_NS]),
		.set = get_u64(attrs[GPMU_A_ALERT_SET]),
		.target = get_u32(attrs[GPMU_A_ALERT_TARGET]),
		.index = get_u32(attrs[GPMU_A_ALERT_INDEX]),
		.count = get_u64(attrs[GPMU_A_ALERT_COUNT]),
		.crossings = get_u64(attrs[GPMU_A_ALERT_CROSSINGS]),
		.total = get_u64(attrs[GPMU_A_ALERT_TOTAL]),
		.cgroup = get_u64(attrs[GPMU_A_ALERT_CGROUP]),
		.ip = get_u64(attrs[GPMU_A_ALERT_IP]),
		.cpu = attrs[GPMU_A_ALERT_CPU] ? nla_get_s32(attrs[GPMU_A_ALERT_CPU]) : -1,
		.pid = (int32_t)get_u32(attrs[GPMU_A_ALERT_PID]),
		.tid = (int32_t)get_u32(attrs[GPMU_A_ALERT_TID]),
	};
	get_name(alert->comm, attrs[GPMU_A_ALERT_COMM]);
	return decode_event(attrs[GPMU_A_ALERT_EVENT], &alert->event);
}

int gpmu_decode_status(struct nlmsghdr *message, struct gpmu_status *status, bool *has_seq)
{
	struct nlattr *attrs[GPMU_A_STATUS_MAX + 1];

	if (genlmsg_parse(message, 0, attrs, GPMU_A_STATUS_MAX, status_policy) < 0)
		return bad_message();
	*status = (struct gpmu_status){
		.flags = get_u32(attrs[GPMU_A_STATUS_FLAGS]),
		.tier = get_u32(attrs[GPMU_A_STATUS_TIER]),
		.tier_found = get_u32(attrs[GPMU_A_STATUS_TIER_FOUND]),
		.state = get_u32(attrs[GPMU_A_STATUS_STATE]),
		.general = get_u32(attrs[GPMU_A_STATUS_GENERAL]),
		.fixed = get_u32(attrs[GPMU_A_STATUS_FIXED]),
		.width = get_u32(attrs[GPMU_A_STATUS_WIDTH]),
		.nr_sets = get_u32(attrs[GPMU_A_STATUS_SETS]),
		.alert_rate = get_u32(attrs[GPMU_A_STATUS_ALERT_RATE]),
		.paused_by = (int32_t)get_u32(attrs[GPMU_A_STATUS_PAUSED_BY]),
		.seq = get_u64(attrs[GPMU_A_STATUS_SEQ]),
		.held_general = get_u32(attrs[GPMU_A_STATUS_HELD_GENERAL]),
		.held_fixed = get_u32(attrs[GPMU_A_STATUS_HELD_FIXED]),
	};
	get_name(status->version, attrs[GPMU_A_STATUS_VERSION]);
	get_name(status->platform, attrs[GPMU_A_STATUS_PLATFORM]);
	if (has_seq)
		*has_seq = attrs[GPMU_A_STATUS_SEQ];
	return 0;
}

static int decode_events(struct nlmsghdr *message, struct gpmu_holder *holder)
{
	struct nlattr *const head = nlmsg_attrdata(message, GENL_HDRLEN);
	const int length = nlmsg_attrlen(message, GENL_HDRLEN);
	struct gpmu_ioc_event *events;
	struct nlattr *attr;
	size_t nr = 0;
	int left;

	nla_for_each_attr(attr, head, length, left)
		nr += nla_type(attr) == GPMU_A_SET_EVENT;
	if (!nr)
		return 0;
	events = calloc(nr, sizeof(*events));
	if (!events)
		return gpmu_fail_memory();
	holder->events = events;
	nla_for_each_attr(attr, head, length, left) {
		if (nla_type(attr) == GPMU_A_SET_EVENT &&
		    decode_event(attr, &events[holder->nr_events++]))
			return gpmu_failure();
	}
	return 0;
}

int gpmu_decode_holder(struct nlmsghdr *message, struct gpmu_holder *holder)
{
	struct nlattr *attrs[GPMU_A_SET_MAX + 1], *cpus;
	int error;

	if (genlmsg_parse(message, 0, attrs, GPMU_A_SET_MAX, set_policy) < 0)
		return bad_message();
	*holder = (struct gpmu_holder){
		.id = get_u64(attrs[GPMU_A_SET_ID]),
		.pid = (int32_t)get_u32(attrs[GPMU_A_SET_PID]),
		.uid = get_u32(attrs[GPMU_A_SET_UID]),
		.running = attrs[GPMU_A_SET_RUNNING],
		.kind = get_u32(attrs[GPMU_A_SET_KIND]),
		.nr_targets = get_u32(attrs[GPMU_A_SET_TARGETS]),
		.nr_tasks = get_u32(attrs[GPMU_A_SET_TASKS]),
	};
	get_name(holder->comm, attrs[GPMU_A_SET_COMM]);
	cpus = attrs[GPMU_A_SET_CPUS];
	if (cpus) {
		holder->cpus = strndup(nla_data(cpus), nla_len(cpus));
		if (!holder->cpus)
			return gpmu_fail_memory();
	}
	error = decode_events(message, holder);
	if (error)
		gpmu_holder_release(holder);
	return error;
}

void gpmu_holder_release(struct gpmu_holder *holder)
{
	free((void *)holder->cpus);
	free((void *)holder->events);
}
