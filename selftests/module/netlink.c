// SPDX-License-Identifier: GPL-2.0-or-later
/* What the family's messages say, and what it refuses. */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "common/test.h"

#define ODD_NAME "a\"b\n\033[2J\xff"

SUITE(netlink);

static void parse_event(struct nlattr *nest, struct nlattr **attr)
{
	must(nest && nest->nla_type & NLA_F_NESTED);
	must(!nla_parse_nested(attr, MAX_ATTRIBUTE, nest, NULL));
}

static struct message reply_to(struct nl_msg *msg)
{
	const int socket = listener();

	send_request(socket, msg);
	return next_message(socket);
}

TEST_F(netlink, status_is_what_the_ioctl_says)
{
	const struct set set = set_create(&instructions, 1);
	const struct gpmu_ioc_info pmu = info();
	struct message status = get_status();

	ASSERT_EQ(GPMU_CMD_STATUS_GET, status.cmd);
	EXPECT_EQ(GPMU_FAMILY_VERSION, genlmsg_hdr(status.header)->version);
	EXPECT_STREQ(pmu.platform, nla_get_string(status.attr[GPMU_A_STATUS_PLATFORM]));
	EXPECT_EQ(pmu.flags, attr_u32(status.attr, GPMU_A_STATUS_FLAGS));
	EXPECT_EQ(pmu.tier, attr_u32(status.attr, GPMU_A_STATUS_TIER));
	EXPECT_EQ(pmu.tier_found, attr_u32(status.attr, GPMU_A_STATUS_TIER_FOUND));
	EXPECT_EQ(GPMU_STATE_ACTIVE, attr_u32(status.attr, GPMU_A_STATUS_STATE));
	EXPECT_EQ(pmu.general, attr_u32(status.attr, GPMU_A_STATUS_GENERAL));
	EXPECT_EQ(pmu.fixed, attr_u32(status.attr, GPMU_A_STATUS_FIXED));
	EXPECT_EQ(pmu.width, attr_u32(status.attr, GPMU_A_STATUS_WIDTH));
	EXPECT_EQ(1, attr_u32(status.attr, GPMU_A_STATUS_SETS));
	EXPECT_EQ(1000, attr_u32(status.attr, GPMU_A_STATUS_ALERT_RATE));
	EXPECT_TRUE(isdigit(*nla_get_string(status.attr[GPMU_A_STATUS_VERSION])));
	EXPECT_FALSE(status.attr[GPMU_A_STATUS_PAUSED_BY]);

	set_close(&set);
	pause_counters();
	status = get_status();
	EXPECT_EQ(0, attr_u32(status.attr, GPMU_A_STATUS_SETS));
	EXPECT_EQ(getpid(), attr_u32(status.attr, GPMU_A_STATUS_PAUSED_BY));
}

TEST_F(netlink, a_set_names_its_holder_targets_and_events)
{
	struct gpmu_ioc_event events[] = { USER(CYCLES), EVERY(1ULL << 40) };
	struct nlattr *at, *event[MAX_ATTRIBUTE + 1];
	struct message reply;
	struct set set;
	int left, nr = 0;

	events[1].trigger = GPMU_TRIGGER_ABOVE;
	events[1].window_ns = SEC;
	events[1].clear_below = 7;
	strcpy(events[1].name, ODD_NAME);
	prctl(PR_SET_NAME, ODD_NAME);
	set = set_create(events, 2);
	reply = get_set(set.id);
	EXPECT_FALSE(reply.attr[GPMU_A_SET_KIND] || reply.attr[GPMU_A_SET_RUNNING]);

	set_add(&set, ON_CPU(WORK_CPU));
	set_add(&set, ON_CPU(TEST_CPU));
	set_start(&set);
	reply = get_set(set.id);
	ASSERT_EQ(GPMU_CMD_SET_GET, reply.cmd);
	EXPECT_EQ(set.id, attr_u64(reply.attr, GPMU_A_SET_ID));
	EXPECT_EQ(getpid(), attr_u32(reply.attr, GPMU_A_SET_PID));
	EXPECT_EQ(0, attr_u32(reply.attr, GPMU_A_SET_UID));
	EXPECT_TRUE(attr_is(reply.attr, GPMU_A_SET_COMM, ODD_NAME));
	EXPECT_TRUE(reply.attr[GPMU_A_SET_RUNNING]);
	EXPECT_EQ(GPMU_KIND_CPUS, attr_u32(reply.attr, GPMU_A_SET_KIND));
	EXPECT_EQ(2, attr_u32(reply.attr, GPMU_A_SET_TARGETS));
	EXPECT_STREQ("0-1", nla_get_string(reply.attr[GPMU_A_SET_CPUS]));
	nla_for_each_attr(at, nlmsg_attrdata(reply.header, GENL_HDRLEN),
			  nlmsg_attrlen(reply.header, GENL_HDRLEN), left) {
		if (nla_type(at) != GPMU_A_SET_EVENT)
			continue;
		parse_event(at, event);
		ASSERT_LT(nr, 2);
		EXPECT_EQ(events[nr].config, attr_u64(event, GPMU_A_EVENT_CONFIG));
		EXPECT_EQ(GPMU_EVENT_USER, attr_u32(event, GPMU_A_EVENT_FLAGS));
		if (nr++ == 0)
			EXPECT_FALSE(event[GPMU_A_EVENT_TRIGGER] || event[GPMU_A_EVENT_NAME]);
	}
	ASSERT_EQ(2, nr);
	EXPECT_EQ(GPMU_TRIGGER_ABOVE, attr_u32(event, GPMU_A_EVENT_TRIGGER));
	EXPECT_EQ(1ULL << 40, attr_u64(event, GPMU_A_EVENT_THRESHOLD));
	EXPECT_EQ(SEC, attr_u64(event, GPMU_A_EVENT_WINDOW_NS));
	EXPECT_EQ(7, attr_u64(event, GPMU_A_EVENT_CLEAR_BELOW));
	EXPECT_TRUE(attr_is(event, GPMU_A_EVENT_NAME, ODD_NAME));
}

static unsigned int nr_events_in(const struct message *message)
{
	unsigned int nr = 0;
	struct nlattr *at;
	int left;

	nla_for_each_attr(at, nlmsg_attrdata(message->header, GENL_HDRLEN),
			  nlmsg_attrlen(message->header, GENL_HDRLEN), left)
		nr += nla_type(at) == GPMU_A_SET_EVENT;
	return nr;
}

TEST_F(netlink, a_dump_has_every_set_however_large)
{
	static struct gpmu_ioc_event events[GPMU_MAX_EVENTS];
	const int socket = listener();
	struct message reply;
	struct set sets[100];
	unsigned int nr = 0;

	for (int i = 0; i < GPMU_MAX_EVENTS; i++) {
		events[i] = instructions;
		memset(events[i].name, 'x', GPMU_NAME_SIZE - 1);
	}
	for (int i = 0; i < 100; i++)
		sets[i] = set_create(events, i % 40 ? 3 : GPMU_MAX_EVENTS);
	reply = get_set(sets[0].id);
	EXPECT_EQ(GPMU_MAX_EVENTS, nr_events_in(&reply));

	send_request(socket, request(GPMU_CMD_SET_GET, NLM_F_DUMP));
	for (; (reply = next_message(socket)).type >= NLMSG_MIN_TYPE; nr++) {
		ASSERT_LT(nr, 100);
		EXPECT_EQ(sets[nr].id, attr_u64(reply.attr, GPMU_A_SET_ID));
		EXPECT_EQ(sets[nr].nr_events, nr_events_in(&reply));
	}
	EXPECT_EQ(NLMSG_DONE, reply.type);
	EXPECT_EQ(0, reply.error);
	EXPECT_EQ(100, nr);
}

TEST_F(netlink, a_bad_request_is_refused_in_words)
{
	const struct set set = set_create(&instructions, 1);
	struct message reply = get_set(set.id + 1);
	struct nl_msg *msg;

	EXPECT_EQ(-ENOENT, reply.error);
	EXPECT_TRUE(reply.error_text);
	EXPECT_EQ(-EINVAL, reply_to(request(GPMU_CMD_SET_GET, 0)).error);

	msg = request(GPMU_CMD_SET_GET, 0);
	nla_put_u32(msg, GPMU_A_SET_ID, set.id);
	reply = reply_to(msg);
	EXPECT_TRUE(reply.error && reply.error_text);

	for (int type = GPMU_A_SET_PID; type <= GPMU_A_SET_MAX + 1; type++) {
		msg = request(GPMU_CMD_SET_GET, 0);
		nla_put_u64(msg, GPMU_A_SET_ID, set.id);
		nla_put_u32(msg, type, 0);
		reply = reply_to(msg);
		EXPECT_TRUE(reply.error == -EINVAL && reply.error_text);
	}
	msg = request(GPMU_CMD_STATUS_GET, 0);
	nla_put_u32(msg, GPMU_A_STATUS_TIER, GPMU_TIER_ENHANCED);
	EXPECT_EQ(-EINVAL, reply_to(msg).error);
	for (int cmd = GPMU_CMD_ALERT; cmd <= GPMU_CMD_UNLOAD + 1; cmd++)
		EXPECT_EQ(-EOPNOTSUPP, reply_to(request(cmd, 0)).error);
}

TEST_F(netlink, an_alert_says_who_where_and_when)
{
	struct gpmu_ioc_event events[] = { USER(CYCLES), EVERY(100 * LAP) };
	const int cgroup = cgroup_make("a"), sockets[] = { listener(), observer() };
	const uint64_t group_seq = attr_u64(get_status().attr, GPMU_A_STATUS_SEQ), begin = now_ns();
	struct nlattr *event[MAX_ATTRIBUTE + 1];
	struct worker worker;
	struct stat directory;
	struct set set;

	prctl(PR_SET_NAME, ODD_NAME);
	worker = worker_new(WORK_CPU);
	cgroup_enter(cgroup, worker.pid);
	ASSERT_EQ(0, fstat(cgroup, &directory));
	strcpy(events[1].name, "label");
	ASSERT_EQ(0, set_try_create(&set, events, 2, sockets[0]));
	set.nr_targets = 42;
	set_add(&set, ON_FAMILY(worker.pid));
	set_start(&set);
	worker_play(&worker, op_thread(0, op_exit(150), worker.rest));

	for (int owner = 0; owner < 2; owner++) {
		const struct message alert = next_message(sockets[!owner]);

		ASSERT_EQ(GPMU_CMD_ALERT, alert.cmd);
		EXPECT_EQ(owner ? 1 : group_seq + 1, attr_u64(alert.attr, GPMU_A_ALERT_SEQ));
		EXPECT_GT(attr_u64(alert.attr, GPMU_A_ALERT_TIME_NS), begin);
		EXPECT_LT(attr_u64(alert.attr, GPMU_A_ALERT_TIME_NS), now_ns());
		EXPECT_EQ(set.id, attr_u64(alert.attr, GPMU_A_ALERT_SET));
		EXPECT_EQ(42, attr_u32(alert.attr, GPMU_A_ALERT_TARGET));
		EXPECT_EQ(1, attr_u32(alert.attr, GPMU_A_ALERT_INDEX));
		EXPECT_NEAR(101 * LAP, attr_u64(alert.attr, GPMU_A_ALERT_COUNT),
			    (emulated ? 1 : 50) * LAP);
		EXPECT_EQ(WORK_CPU, attr_u32(alert.attr, GPMU_A_ALERT_CPU));
		EXPECT_EQ(worker.pid, attr_u32(alert.attr, GPMU_A_ALERT_PID));
		EXPECT_NE(worker.pid, attr_u32(alert.attr, GPMU_A_ALERT_TID));
		EXPECT_TRUE(attr_is(alert.attr, GPMU_A_ALERT_COMM, ODD_NAME));
		EXPECT_EQ(directory.st_ino, attr_u64(alert.attr, GPMU_A_ALERT_CGROUP));
		ASSERT_EQ(owner, !!alert.attr[GPMU_A_ALERT_IP]);
		if (owner) {
			EXPECT_GE(attr_u64(alert.attr, GPMU_A_ALERT_IP), (uintptr_t)run_ops);
			EXPECT_LT(attr_u64(alert.attr, GPMU_A_ALERT_IP), (uintptr_t)run_ops_end);
		}
		parse_event(alert.attr[GPMU_A_ALERT_EVENT], event);
		EXPECT_EQ(INSTRUCTIONS, attr_u64(event, GPMU_A_EVENT_CONFIG));
		EXPECT_EQ(100 * LAP, attr_u64(event, GPMU_A_EVENT_THRESHOLD));
		EXPECT_TRUE(attr_is(event, GPMU_A_EVENT_NAME, "label"));
	}
}

TEST_F(netlink, each_observer_sees_its_own_loss)
{
	const int slow = observer(), fast = observer(), socket = listener();
	const uint64_t first = attr_u64(get_status().attr, GPMU_A_STATUS_SEQ);
	const struct set set = set_watch(&EVERY(10 * LAP), 1, ON_THREAD(WORKER->pid), socket);
	struct account owner = { 0 }, all = { .seq = first }, some = { .seq = first };

	shrink(slow);
	/* In steps, so that however slow this process is, the other sockets do not fill up. */
	eventually((worker_run(WORKER, 50), drain(socket, &owner), owner.alerts > 30));
	eventually((worker_run(WORKER, 50), drain(slow, &some), some.missed));
	EXPECT_EQ(0, settle(&set, socket, &owner));
	drain(fast, &all);
	EXPECT_EQ(0, all.missed);
	EXPECT_EQ(owner.crossings[0], all.crossings[0]);
	EXPECT_EQ(all.seq, attr_u64(get_status().attr, GPMU_A_STATUS_SEQ));
}

TEST_F(netlink, only_a_bound_generic_socket_takes_alerts)
{
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK };
	const int route = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	struct set set;

	ASSERT_EQ(0, bind(route, (const struct sockaddr *)&address, sizeof(address)));
	EXPECT_EQ(-EBADF, set_try_create(&set, &EVERY(1), 1, 999));
	EXPECT_EQ(-ENOTSOCK, set_try_create(&set, &EVERY(1), 1, device_open()));
	EXPECT_GT(0, set_try_create(&set, &EVERY(1), 1, route));
	EXPECT_GT(0, set_try_create(&set, &EVERY(1), 1, socket(AF_UNIX, SOCK_DGRAM, 0)));
	EXPECT_GT(0, set_try_create(&set, &EVERY(1), 1,
				    socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC)));
	EXPECT_EQ(GPMU_STATE_IDLE, info().state);
}

TEST_F(netlink, the_owners_port_is_not_free_until_the_set_goes)
{
	const int owner = listener(), heir = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	const struct set set = set_watch(&EVERY(LAP), 1, ON_THREAD(WORKER->pid), owner);
	struct sockaddr_nl address;
	socklen_t size = sizeof(address);

	ASSERT_EQ(0, getsockname(owner, (struct sockaddr *)&address, &size));
	close(owner);
	worker_run(WORKER, 10);
	EXPECT_EQ(-EADDRINUSE, result(bind(heir, (struct sockaddr *)&address, size)));
	set_close(&set);
	eventually(!bind(heir, (struct sockaddr *)&address, size));
}

TEST_HARNESS_MAIN
