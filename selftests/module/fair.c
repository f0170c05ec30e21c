// SPDX-License-Identifier: GPL-2.0-or-later
/* No user can starve root, or another user. */
#include "common/test.h"

#define MAX_COUNTERS 32

SUITE(fair);

/* A worker that belongs to a user, who has run @prepare on it and keeps what that made. */
static struct worker users_worker(void (*prepare)(void))
{
	struct op *rest = shared_alloc(sizeof(*rest));
	const pid_t pid = spawn();

	if (!pid) {
		pin(0, WORK_CPU);
		become(USER_UID, 0);
		prepare();
		worker_main(rest);
	}
	return worker_adopt(pid, rest);
}

static void pin_every_counter(void)
{
	struct gpmu_ioc_event events[MAX_COUNTERS];

	pick(events, nr_general(), 2);
	for (unsigned int i = 0; i < nr_general(); i++)
		events[i].flags |= GPMU_EVENT_PINNED;
	set_run(events, nr_general(), ON_THREAD(0));
}

TEST_F(fair, roots_events_go_before_a_users_older_pinned_ones)
{
	struct worker worker = users_worker(pin_every_counter);
	struct gpmu_ioc_event events[2];
	struct set sets[2];
	uint64_t ran;

	pick(events, 2, 0);
	events[0].trigger = GPMU_TRIGGER_EVERY;
	events[0].threshold = 1ULL << 40;
	sets[0] = set_run(events, 1, ON_CPU(WORK_CPU));
	sets[1] = set_run(events + 1, 1, ON_THREAD(worker.pid));
	ran = worker_run(&worker, 1000);
	for (int i = 0; i < 2; i++) {
		const struct row row = set_sum(&sets[i]);

		EXPECT_EVENT(events[i].config, ran, row.value[0].count);
		EXPECT_ALWAYS_RAN(row, 0);
	}
}

static void reach_the_limit_of_a_thread(void)
{
	static struct gpmu_ioc_event events[GPMU_MAX_EVENTS];
	struct set set;

	for (int i = 0; i < GPMU_MAX_EVENTS; i++)
		events[i] = instructions;
	for (int i = 0; i < GPMU_MAX_TASK_EVENTS / GPMU_MAX_EVENTS; i++)
		set_run(events, GPMU_MAX_EVENTS, ON_THREAD(0));
	set = set_create(events, 1);
	must_equal(-EDQUOT, set_try_add(&set, ON_THREAD(0)));
}

TEST_F(fair, root_counts_a_thread_that_its_user_has_filled)
{
	struct worker worker = users_worker(reach_the_limit_of_a_thread);
	const struct set set = set_run(&instructions, 1, ON_THREAD(worker.pid));

	must_count(&set, &worker);
}

TEST_F(fair, one_threshold_too_many_on_a_cgroup_is_refused)
{
	const struct target outer = ON_CGROUP(cgroup_make("outer"));
	struct gpmu_ioc_event event;
	struct set set;

	pick(&event, 1, 0);
	event.trigger = GPMU_TRIGGER_EVERY;
	event.threshold = 1000;
	for (unsigned int i = nr_general(); i--;)
		set_run(&event, 1, outer);
	set = set_create(&event, 1);
	EXPECT_EQ(-EBUSY, set_try_add(&set, ON_CGROUP(cgroup_make("outer/inner"))));
	EXPECT_EQ(GPMU_REASON_NO_ROOM, set.refusal.reason);
	EXPECT_EQ(0, set_try_add(&set, ON_CGROUP(cgroup_make("elsewhere"))));
}

static struct op *yields(unsigned int nr, struct op *next)
{
	while (nr--)
		next = op_call(1, next, SYS_sched_yield, 0);
	return next;
}

/* Each switch finds crossings. What the rate keeps back comes later, though the tasks then sleep. */
TEST_F(fair, the_rate_holds_for_tasks_that_switch_all_the_time)
{
	const int socket = listener(), rate = 20;
	struct worker other = worker_new(WORK_CPU);
	struct account account = { 0 };
	const uint64_t begin = now_ns();
	struct set set;
	uint64_t ran;

	set_knob(PARAMETER("alert_rate"), rate);
	set = set_watch(&EVERY(1), 1, ON_THREAD(WORKER->pid), socket);
	set_add(&set, ON_THREAD(other.pid));
	worker_begin(WORKER, op_naps(300, 1, yields(300, WORKER->rest)));
	worker_begin(&other, op_naps(300, 1, yields(300, other.rest)));
	ran = worker_finish(WORKER) + worker_finish(&other);
	eventually((drain(socket, &account), account.crossings[0] >= ran));
	EXPECT_LE(account.alerts, 40 + 2 * rate * (now_ns() - begin) / SEC);
	EXPECT_EQ(0, account.missed);
	EXPECT_COUNT(ran, account.crossings[0]);
}

static void watch_on_every_counter_but_one(void)
{
	for (unsigned int i = nr_general() - 1; i--;)
		set_run(&EVERY(1), 1, ON_THREAD(0));
}

TEST_F(fair, an_observer_hears_all_of_roots_alerts_through_a_users_flood)
{
	const int socket = observer(), rate = 100;
	const uint64_t begin = now_ns(); /* the user's flood starts with its first set */
	struct worker worker = (set_knob(PARAMETER("alert_rate"), rate),
				users_worker(watch_on_every_counter_but_one));
	const struct set set = set_run(&EVERY(100 * LAP), 1, ON_CPU(WORK_CPU));
	uint64_t roots = 0, users = 0;
	struct message alert;

	worker_play(&worker, op_naps(200, 10, worker.rest));
	set_stop(&set);
	set_flush(&set, NULL);
	while (receive(socket, &alert)) {
		if (attr_u64(alert.attr, GPMU_A_ALERT_SET) == set.id)
			roots += attr_u64(alert.attr, GPMU_A_ALERT_CROSSINGS);
		else
			users++;
	}
	EXPECT_EQ(set_sum(&set).value[0].crossings, roots);
	EXPECT_GE(roots, 20);
	EXPECT_GT(users, 0);
	EXPECT_LE(users, 40 + rate * (now_ns() - begin) / SEC);
}

TEST_HARNESS_MAIN
