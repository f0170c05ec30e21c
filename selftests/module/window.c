// SPDX-License-Identifier: GPL-2.0-or-later
/* GPMU_TRIGGER_ABOVE: an alert is raised by a busy window, and cleared by a quiet one. */
#include "common/test.h"

#define THRESHOLD (100 * LAP)
#define FOR_EVER GPMU_MAX_WINDOW_NS

SUITE_FOR_EACH_KIND(above);

static struct gpmu_ioc_event above(uint64_t window_ns, uint64_t clear_below)
{
	struct gpmu_ioc_event event = EVERY(THRESHOLD);

	event.trigger = GPMU_TRIGGER_ABOVE;
	event.window_ns = window_ns;
	event.clear_below = clear_below;
	return event;
}

TEST_F(above, is_raised_once_and_at_once)
{
	const struct gpmu_ioc_event event = above(FOR_EVER, 0);
	const int socket = listener();
	const struct set set = set_watch(&event, 1, AROUND_WORKER, socket);
	struct account account = { .seq = 1, .crossings = { 1 } };
	struct message alert;
	uint64_t ran = worker_run(WORKER, 90);

	EXPECT_EQ(0, set_flush(&set, NULL));
	worker_begin_spinning(WORKER);
	alert = next_message(socket);
	EXPECT_EQ(GPMU_CMD_ALERT, alert.cmd);
	EXPECT_EQ(1, attr_u64(alert.attr, GPMU_A_ALERT_CROSSINGS));
	EXPECT_NEAR(THRESHOLD + LAP, attr_u64(alert.attr, GPMU_A_ALERT_COUNT),
		    emulated ? LAP : THRESHOLD);
	worker_await(WORKER, 500);
	ran += worker_halt(WORKER);
	EXPECT_EQ(0, settle(&set, socket, &account));
	EXPECT_EQ(0, account.alerts);
	EXPECT_COUNT(ran, set_count(&set, 0));
}

TEST_F(above, windows_do_not_add_up)
{
	const struct gpmu_ioc_event event = above(10 * MSEC, 0);
	const struct set set = set_watch(&event, 1, AROUND_WORKER, listener());

	for (int i = 0; i < 5; i++) {
		worker_run(WORKER, 60);
		sleep_ms(30);
	}
	set_stop(&set);
	EXPECT_EQ(0, set_flush(&set, NULL));
	EXPECT_GT(set_count(&set, 0), 2 * THRESHOLD);
}

TEST_F(above, a_quiet_window_clears_it_for_the_next)
{
	const struct gpmu_ioc_event event = above(20 * MSEC, 0);
	const int socket = listener();
	const struct set set = set_watch(&event, 1, AROUND_WORKER, socket);
	const bool thread = variant->kind == GPMU_KIND_THREAD;
	struct message message;

	for (int round = 0; round < 3; round++) {
		uint64_t raised_ns;

		worker_begin_spinning(WORKER);
		message = next_message(socket);
		worker_halt(WORKER);
		set_flush(&set, NULL);
		/* A busy host can stall the worker for a window, which makes another pair. */
		do {
			ASSERT_EQ(GPMU_CMD_ALERT, message.cmd);
			raised_ns = attr_u64(message.attr, GPMU_A_ALERT_TIME_NS);
			message = next_message(socket);
			ASSERT_EQ(GPMU_CMD_CLEAR, message.cmd);
			EXPECT_GE(attr_u64(message.attr, GPMU_A_ALERT_TIME_NS),
				  raised_ns + 19 * MSEC);
			EXPECT_LT(attr_u64(message.attr, GPMU_A_ALERT_COUNT), THRESHOLD);
			EXPECT_EQ(set.id, attr_u64(message.attr, GPMU_A_ALERT_SET));
			EXPECT_FALSE(message.attr[GPMU_A_ALERT_CROSSINGS]);
			EXPECT_FALSE(message.attr[GPMU_A_ALERT_TOTAL]);
			EXPECT_FALSE(message.attr[GPMU_A_ALERT_IP]);
			EXPECT_EQ(thread, !message.attr[GPMU_A_ALERT_CPU]);
			EXPECT_EQ(thread, !!message.attr[GPMU_A_ALERT_COMM]);
			EXPECT_EQ(thread ? WORKER->pid : WORK_CPU,
				  attr_u32(message.attr,
					   thread ? GPMU_A_ALERT_TID : GPMU_A_ALERT_CPU));
		} while (receive(socket, &message));
	}
}

TEST_F(above, a_trickle_clears_only_what_it_is_below)
{
	const uint64_t window_ns = 100 * MSEC;
	const struct gpmu_ioc_event events[] = { above(window_ns, 0), above(window_ns, LAP / 2) };
	const struct target target = AROUND_WORKER;
	const int sockets[] = { listener(), listener() };
	struct account plain = { 0 }, sticky = { 0 };
	uint64_t last, longest_gap = 0;

	set_watch(events, 1, target, sockets[0]);
	set_watch(events + 1, 1, target, sockets[1]);
	worker_begin_spinning(WORKER);
	eventually((drain(sockets[0], &plain), drain(sockets[1], &sticky),
		    plain.alerts > plain.clears && sticky.alerts > sticky.clears));
	last = now_ns();
	worker_halt(WORKER);
	sticky.clears = 0;
	for (int after = 0; after < 12; after += plain.clears == plain.alerts) {
		const uint64_t begin = now_ns();

		worker_run(WORKER, 1);
		longest_gap = now_ns() - last > longest_gap ? now_ns() - last : longest_gap;
		last = begin;
		sleep_ms(10);
		drain(sockets[0], &plain);
	}
	drain(sockets[1], &sticky);
	/* A busy host can leave a window empty. */
	EXPECT_TRUE(!sticky.clears || longest_gap >= window_ns / 2);
	eventually((drain(sockets[1], &sticky), sticky.clears));
}

TEST_F(above, a_window_without_a_counter_does_not_clear_it)
{
	const struct gpmu_ioc_event event = above(300 * MSEC, 0);
	const int socket = listener();
	const struct set set = set_watch(&event, 1, AROUND_WORKER, socket);
	int pause;

	worker_begin_spinning(WORKER);
	EXPECT_EQ(GPMU_CMD_ALERT, next_message(socket).cmd);
	pause = pause_counters();
	worker_halt(WORKER);
	worker_begin_dozing(WORKER);
	sleep_ms(1000);
	EXPECT_EQ(1, set_flush(&set, NULL));
	worker_kill(WORKER);
	close(pause);
	EXPECT_EQ(GPMU_CMD_CLEAR, next_message(socket).cmd);
}

TEST_F(above, removing_the_target_or_closing_the_set_clears_it)
{
	const struct gpmu_ioc_event event = above(FOR_EVER, 0);
	const struct target target = AROUND_WORKER;

	for (int closing = 0; closing < 2; closing++) {
		const int socket = listener();
		const struct set set = set_watch(&event, 1, target, socket);
		struct account account = { 0 };

		worker_run(WORKER, 150);
		if (closing)
			set_close(&set);
		else
			ASSERT_EQ(0, ioctl(set.fd, GPMU_IOC_REMOVE, 0));
		drain(socket, &account);
		EXPECT_EQ(1, account.alerts);
		EXPECT_EQ(1, account.clears);
	}
}

SUITE(thread);

TEST_F(thread, an_exit_clears_it)
{
	const struct gpmu_ioc_event event = above(FOR_EVER, 0);
	const int socket = listener();
	const struct set set = set_watch(&event, 1, ON_FAMILY(WORKER->pid), socket);
	struct account account = { 0 };

	worker_play(WORKER, op_thread(0, op_exit(150), op_fork(0, op_exit(50), op_exit(150))));
	EXPECT_EQ(0, settle(&set, socket, &account));
	EXPECT_EQ(2, account.alerts);
	EXPECT_EQ(2, account.clears);
}

TEST_F(thread, a_window_follows_it_from_cpu_to_cpu)
{
	const struct gpmu_ioc_event event = above(FOR_EVER, 0);
	const int socket = listener();
	const struct set set = set_watch(&event, 1, ON_THREAD(WORKER->pid), socket);
	struct account account = { 0 };

	worker_play(WORKER, op_migrate(60, TEST_CPU, op_spin(60, WORKER->rest)));
	EXPECT_EQ(0, settle(&set, socket, &account));
	EXPECT_EQ(1, account.alerts);
}

TEST_HARNESS_MAIN
