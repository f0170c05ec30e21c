// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Every crossing of a threshold is accounted for, and its counter counts what a plain twin does.
 *
 * guest: emeraldrapids
 * guest: axion
 * guest-routine: emeraldrapids tier=enhanced VPMU_SKID=3000 VPMU_FW_WRITE=0 VPMU_FIXED=4 VPMU_WIDTH=36
 */
#include "common/test.h"

#define THRESHOLD 100003

SUITE_FOR_EACH_KIND(every);

struct watch {
	struct set set;
	int socket;
	struct account account;
	uint64_t threshold;
};

/* Event 0 has the threshold, and event 1 is its twin. */
static struct watch watch_new(uint64_t threshold, struct target target)
{
	const struct gpmu_ioc_event events[] = { EVERY(threshold), instructions };
	struct watch watch = { .socket = listener(), .threshold = threshold };

	watch.set = set_watch(events, 2, target, watch.socket);
	return watch;
}

/* Returns the crossings that were lost. */
static uint64_t balance(struct watch *watch)
{
	const uint64_t lost = settle(&watch->set, watch->socket, &watch->account);

	for (int i = 0; i < set_nr_rows(&watch->set, 0); i++) {
		const struct row row = set_row(&watch->set, 0, i);

		must_equal(row.value[0].count / watch->threshold, row.value[0].crossings);
		must_equal(0, row.value[0].flags);
		if (emulated)
			must_equal(row.value[1].count, row.value[0].count);
	}
	return lost;
}

TEST_F(every, the_account_balances)
{
	struct watch watch = watch_new(THRESHOLD, AROUND_WORKER);
	uint64_t ran;

	/* The test before may have used up the counter's burst of interrupts. */
	sleep_ms(50);
	ran = worker_run(WORKER, 2500);
	EXPECT_EQ(0, balance(&watch));
	EXPECT_COUNT(ran, set_count(&watch.set, 0));
	EXPECT_GT(watch.account.alerts, 2);
}

TEST_F(every, an_interrupt_brings_it_at_the_threshold)
{
	const uint64_t threshold = 1000 * LAP;
	struct watch watch = watch_new(threshold, AROUND_WORKER);

	/* Nobody reads the set, and the worker never leaves its CPU. */
	worker_begin_spinning(WORKER);
	for (uint64_t total = 0; total < 3;) {
		const struct message alert = next_message(watch.socket);
		const uint64_t count = attr_u64(alert.attr, GPMU_A_ALERT_COUNT);

		total += attr_u64(alert.attr, GPMU_A_ALERT_CROSSINGS);
		EXPECT_EQ(total, attr_u64(alert.attr, GPMU_A_ALERT_TOTAL));
		EXPECT_EQ(total, count / threshold);
		if (emulated && total == 1)
			EXPECT_LT(count - threshold, 2 * LAP);
	}
}

TEST_F(every, the_last_instruction_can_cross)
{
	const uint64_t run = 10 * LAP + OP;
	const struct target target = AROUND_WORKER;
	struct watch reached = watch_new(run, target), missed = watch_new(run + 1, target);

	need(emulated);
	worker_run(WORKER, 10);
	EXPECT_EQ(0, balance(&reached) + balance(&missed));
	EXPECT_EQ(1, reached.account.alerts);
	EXPECT_EQ(0, missed.account.alerts);
}

TEST_F(every, with_a_task_that_sleeps_and_migrates_all_the_time)
{
	struct watch watch = watch_new(THRESHOLD / 10, AROUND_WORKER);
	struct op *script = WORKER->rest;
	uint64_t ran;

	for (int i = 0; i < 100; i++)
		script = op_migrate(i % 5, i % 2 ? TEST_CPU : WORK_CPU, op_naps(1, 1, script));
	ran = worker_play(WORKER, script);
	EXPECT_EQ(0, balance(&watch));
	EXPECT_GT(watch.account.crossings[0], 20);
	if (variant->kind != GPMU_KIND_CPUS)
		EXPECT_COUNT(ran, set_count(&watch.set, 0));
}

/* Each slice is a tenth of the threshold, so every crossing comes after the counter was armed anew. */
TEST_F(every, a_task_that_sleeps_gets_each_alert_from_an_interrupt)
{
	const uint64_t threshold = 100 * LAP;
	struct watch watch = watch_new(threshold, AROUND_WORKER);
	const uint64_t ran = worker_play(WORKER, op_naps(105, 10, WORKER->rest));
	struct message alert;

	set_flush(&watch.set, NULL);
	for (uint64_t total = 1; emulated && total <= 10; total++) {
		ASSERT_TRUE(receive(watch.socket, &alert));
		EXPECT_NEAR(total * threshold + LAP, attr_u64(alert.attr, GPMU_A_ALERT_COUNT), LAP);
	}
	EXPECT_COUNT(ran, set_count(&watch.set, 0));
	EXPECT_EQ(0, set_verified(&watch.set).value[0].flags);
}

TEST_F(every, across_stop_and_start)
{
	struct watch watch = watch_new(THRESHOLD, AROUND_WORKER);
	uint64_t ran = 0;

	for (int i = 0; i < 20; i++) {
		ran += worker_run(WORKER, 17);
		set_stop(&watch.set);
		worker_run(WORKER, 30);
		set_start(&watch.set);
	}
	EXPECT_EQ(0, balance(&watch));
	EXPECT_COUNT(ran, set_count(&watch.set, 0));
}

TEST_F(every, across_pause_and_hotplug)
{
	struct watch watch = watch_new(THRESHOLD, AROUND_WORKER);
	uint64_t ran = worker_run(WORKER, 110), alerts;
	const int pause = pause_counters();

	worker_run(WORKER, 100);
	close(pause);
	eventually(info().state == GPMU_STATE_ACTIVE);
	ran += worker_run(WORKER, 110);
	cpu_set_online(WORK_CPU, false);
	cpu_set_online(WORK_CPU, true);
	pin(WORKER->pid, WORK_CPU);

	/* The interrupt works again. */
	set_flush(&watch.set, NULL);
	drain(watch.socket, &watch.account);
	alerts = watch.account.alerts;
	worker_begin_spinning(WORKER);
	eventually((drain(watch.socket, &watch.account), watch.account.alerts > alerts + 2));
	ran += worker_halt(WORKER);
	EXPECT_EQ(0, balance(&watch));
	EXPECT_COUNT(ran, set_count(&watch.set, 0));
}

TEST_F(every, beside_events_that_rotate)
{
	const struct target target = AROUND_WORKER;
	struct gpmu_ioc_event others[16];
	struct watch watch;
	struct set rotating;
	uint64_t ran;

	pick(others, 16, 0);
	rotating = set_run(others, 16, target);
	watch = (struct watch){ .socket = listener() };
	watch.set = set_watch(&EVERY(THRESHOLD), 1, target, watch.socket);
	worker_begin_spinning(WORKER);
	for (int i = 0; i < 16; i++)
		eventually(set_sum(&rotating).value[i].running_ns > 8 * MSEC);
	ran = worker_halt(WORKER);
	EXPECT_EQ(0, settle(&watch.set, watch.socket, &watch.account));
	EXPECT_COUNT(ran, set_count(&watch.set, 0));
	EXPECT_EQ(set_count(&watch.set, 0) / THRESHOLD, watch.account.crossings[0]);
}

TEST_F(every, a_full_socket_loses_alerts_and_holds_up_nobody)
{
	const struct target target = AROUND_WORKER;
	struct watch slow = watch_new(THRESHOLD, target), fast = watch_new(THRESHOLD + 2, target);
	struct gpmu_ioc_delivery deliveries[2];

	/* Slowly enough for a debug kernel to empty the rings. */
	set_knob(PARAMETER("alert_rate"), 50);
	shrink(slow.socket);
	worker_begin_spinning(WORKER);
	eventually((set_flush(&slow.set, deliveries), deliveries[0].lost));

	/* Once it reads again, it sees the gap. */
	eventually((drain(slow.socket, &slow.account), slow.account.missed));
	worker_halt(WORKER);
	EXPECT_GT(balance(&slow), 0);
	EXPECT_EQ(0, balance(&fast));
}

TEST_F(every, once_is_once)
{
	struct gpmu_ioc_event events[] = { EVERY(THRESHOLD), EVERY(THRESHOLD), EVERY(1ULL << 62) };
	const int socket = listener();
	struct account account = { 0 };
	struct set set;
	uint64_t ran;

	events[0].trigger = GPMU_TRIGGER_ONCE;
	set = set_watch(events, 3, AROUND_WORKER, socket);
	ran = worker_run(WORKER, 300);
	set_stop(&set);
	set_start(&set);
	ran += worker_run(WORKER, 300);
	EXPECT_EQ(0, settle(&set, socket, &account));
	EXPECT_EQ(1, account.crossings[0]);
	EXPECT_EQ(set_sum(&set).value[1].count / THRESHOLD, account.crossings[1]);
	EXPECT_EQ(0, account.crossings[2]);
	for (int i = 0; i < 3; i++)
		EXPECT_COUNT(ran, set_sum(&set).value[i].count);
}

TEST_F(every, a_removed_target_stays_in_the_account)
{
	struct watch watch = watch_new(THRESHOLD, AROUND_WORKER);
	struct gpmu_ioc_delivery deliveries[2];
	const uint64_t ran = worker_run(WORKER, 500);

	ASSERT_EQ(0, ioctl(watch.set.fd, GPMU_IOC_REMOVE, 0));
	set_stop(&watch.set);
	set_flush(&watch.set, deliveries);
	drain(watch.socket, &watch.account);
	EXPECT_NEAR(ran / THRESHOLD, deliveries[0].delivered + deliveries[0].lost, !emulated);
	EXPECT_EQ(deliveries[0].delivered, watch.account.crossings[0]);
}

SUITE(alert);

TEST_F(alert, each_thread_has_its_own_threshold)
{
	const uint64_t threshold = 100 * LAP;
	struct watch watch = watch_new(threshold, ON_FAMILY(WORKER->pid));
	struct op *script = WORKER->rest;

	/* Five that stay below it, and five that cross it twice. */
	for (int i = 0; i < 5; i++)
		script = op_thread(0, op_exit(90), op_fork(0, op_exit(250), script));
	worker_play(WORKER, script);
	EXPECT_EQ(0, settle(&watch.set, watch.socket, &watch.account));
	EXPECT_EQ(10, watch.account.crossings[0]);
}

#ifdef __x86_64__
/* KVM loads a period of at least 2, so the one event wraps the counter with no overflow. */
TEST_F(alert, a_single_event_reaches_a_threshold_of_one)
{
	/* The emulator counts one of these in 153 instructions, and an op has 18. */
	struct gpmu_ioc_event event = EVERY(1);
	const int socket = listener();
	struct account account = { 0 };
	struct set set;
	struct row row;

	need(emulated);
	event.config = 0x01ae;
	set = set_watch(&event, 1, ON_THREAD(WORKER->pid), socket);
	for (int i = 0; i < 30; i++)
		worker_run(WORKER, 0);
	EXPECT_EQ(0, settle(&set, socket, &account));
	row = set_verified(&set);
	EXPECT_EQ(0, row.value[0].flags);
	EXPECT_NEAR(emulated_count(event.config, 30 * OP), row.value[0].count, 1);
	EXPECT_EQ(row.value[0].count, account.alerts);
}
#endif

TEST_F(alert, a_raised_rate_leaves_no_debt)
{
	struct watch watch = watch_new(THRESHOLD, ON_THREAD(WORKER->pid));

	/* At this rate the burst takes half a minute to pay for. */
	set_knob(PARAMETER("alert_rate"), 1);
	worker_run(WORKER, 5000);
	set_flush(&watch.set, NULL);
	drain(watch.socket, &watch.account);
	watch.account.alerts = 0;

	set_knob(PARAMETER("alert_rate"), 1000);
	worker_run(WORKER, 2500);
	EXPECT_EQ(0, balance(&watch));
	EXPECT_GT(watch.account.alerts, 15);
}

TEST_F(alert, every_instruction_on_every_cpu_is_no_storm)
{
	struct gpmu_ioc_event storm = EVERY(1);
	const long rate = read_number(PARAMETER("alert_rate"));
	const int socket = listener();
	const uint64_t interrupts = emulated ? vpmu_tally(ST_PMI).all : 0, begin = now_ns();
	struct account account = { 0 };
	uint64_t allowed;
	struct set set;

	/* Only emulated x86 time depends on the host. */
	alarm(X86 ? 120 : 5);
	storm.flags |= GPMU_EVENT_KERNEL;
	set = set_watch(&storm, 1, ON_ALL_CPUS, socket);
	worker_run(WORKER, 10000);
	sleep_ms(100);
	settle(&set, socket, &account);
	EXPECT_EQ(set_count(&set, 0), set_sum(&set).value[0].crossings);
	EXPECT_GT(set_count(&set, 0), 10000 * LAP);

	/* A short burst may exceed the rate. */
	allowed = nr_cpus() * (2 * rate * (now_ns() - begin) / SEC + 100);
	EXPECT_LE(account.alerts, allowed);
	if (emulated)
		EXPECT_LE(vpmu_tally(ST_PMI).all - interrupts, allowed);
}

/* The first counter overflows again on the way out of each of its interrupts. */
static void expect_progress(struct __test_metadata *_metadata, struct worker *worker)
{
	struct gpmu_ioc_event events[] = { EVERY(1), instructions };
	const int socket = listener();
	struct account account = { 0 };
	struct set set;
	uint64_t ran;

	alarm(X86 ? 120 : 10);
	perf_keep_rate();
	/* With a long skid, two overflows can share a status bit, and leave one NMI unexplained. */
	if (emulated) {
		machine_will_change(false);
		must(vpmu_set_skid(0));
	}
	events[0].flags = GPMU_EVENT_KERNEL;
	set = set_watch(events, 2, ON_THREAD(worker->pid), socket);
	ran = worker_run(worker, 3000);
	settle(&set, socket, &account);
	EXPECT_COUNT(ran, set_sum(&set).value[1].count);
	EXPECT_EQ(set_count(&set, 0), set_sum(&set).value[0].crossings);
	EXPECT_GT(account.alerts, 0);
}

TEST_F(alert, its_own_interrupts_lock_no_cpu_at_any_rate)
{
	set_knob(PARAMETER("alert_rate"), 1000000);
	expect_progress(_metadata, WORKER);
}

/* An emulated CPU loses its turn to a busy one at each overflow, for longer than the rate waits. */
TEST_F(alert, its_own_interrupts_lock_no_cpu_however_slow_they_are)
{
	struct worker rival = worker_new(TEST_CPU);

	worker_begin_spinning(&rival);
	expect_progress(_metadata, WORKER);
}

TEST_F(alert, the_rate_is_a_parameter)
{
	struct watch watch;
	uint64_t begin;

	set_knob(PARAMETER("alert_rate"), 50);
	EXPECT_EQ(50, attr_u32(get_status().attr, GPMU_A_STATUS_ALERT_RATE));
	EXPECT_EQ(-EINVAL, try_write(PARAMETER("alert_rate"), "0"));
	begin = now_ns();
	watch = watch_new(LAP, ON_THREAD(WORKER->pid));
	worker_begin_spinning(WORKER);
	sleep_ms(200);
	worker_halt(WORKER);
	EXPECT_EQ(0, balance(&watch));
	EXPECT_LE(watch.account.alerts, 2 * 50 * (now_ns() - begin) / SEC + 40);
}

TEST_F(alert, without_a_socket_every_crossing_is_lost)
{
	const struct set set = set_run(&EVERY(THRESHOLD), 1, ON_THREAD(WORKER->pid));
	struct gpmu_ioc_delivery delivery;

	worker_run(WORKER, 500);
	set_stop(&set);
	set_flush(&set, &delivery);
	EXPECT_EQ(0, delivery.delivered);
	EXPECT_EQ(set_count(&set, 0) / THRESHOLD, delivery.lost);
}

TEST_F(alert, thresholds_take_a_counter_each)
{
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event events[33];
	struct account account = { 0 };
	const int socket = listener();
	struct set set, late;
	struct row row;

	pick(events, 1, 0);
	for (unsigned int i = 0; i <= nr; i++) {
		events[i] = events[0];
		events[i].trigger = GPMU_TRIGGER_EVERY;
		/* So few crossings in all that one ring holds them. */
		events[i].threshold = emulated_count(events[0].config, 2000 * LAP) / 20 + 101 * i;
	}
	EXPECT_EQ(-ENOSPC, set_try_create(&set, events, nr + 1, socket));
	set = set_watch(events, nr, ON_CPU(WORK_CPU), socket);
	late = set_create(events, 1);
	EXPECT_EQ(-EBUSY, set_try_add(&late, ON_CPU(WORK_CPU)));
	EXPECT_EQ(GPMU_REASON_NO_ROOM, late.refusal.reason);

	worker_run(WORKER, 2000);
	EXPECT_EQ(0, settle(&set, socket, &account));
	row = set_sum(&set);
	for (unsigned int i = 0; i < nr; i++) {
		EXPECT_EQ(row.value[i].count / events[i].threshold, account.crossings[i]);
		if (emulated)
			EXPECT_NEAR(emulated_count(events[i].config, 2000 * LAP),
				    row.value[i].count, 1000);
	}
}

/* They all overflow with the same event, so that one interrupt finds them all. */
TEST_F(alert, equal_thresholds_on_every_counter_cross_together)
{
	const unsigned int nr = nr_general();
	const uint64_t config = X86 ? X86_BRANCHES : INSTRUCTIONS;
	struct gpmu_ioc_event events[32];

	for (unsigned int i = 0; i < nr; i++) {
		events[i] = EVERY(100000);
		events[i].config = config;
	}
	/* The second time, perf throttles each of them at each interrupt. */
	for (int round = 0; round < 2; round++) {
		struct worker worker = worker_new(WORK_CPU);
		const int socket = listener();
		const struct set set =
			set_watch(events, nr,
				  ON_TASK(GPMU_KIND_PROCESS, worker.pid, GPMU_ADD_ON_EXEC), socket);
		struct account account = { 0 };
		struct row row;

		set_knob(SAMPLE_RATE, round ? 1 : 100000);
		worker_play(&worker, op_exec(0, LOOP));
		EXPECT_EQ(0, settle(&set, socket, &account));
		row = set_verified(&set);
		for (unsigned int i = 0; i < nr; i++) {
			EXPECT_EQ(0, row.value[i].flags);
			EXPECT_EQ(X86 ? 10 : 20, account.crossings[i]);
		}
		set_close(&set);
	}
}

TEST_F(alert, closing_in_a_storm_leaves_nothing_armed)
{
	struct worker busy = worker_new(WORK_CPU);

	worker_begin_dozing(&busy);
	for (int i = 0; i < 10; i++) {
		const struct watch watch =
			watch_new(1 + i, i % 2 ? ON_ALL_CPUS : ON_FAMILY(busy.pid));

		sleep_ms(2);
		close(watch.socket);
		set_close(&watch.set);
	}
	await_idle();
	perf_must_count(WORKER);
}

TEST_HARNESS_MAIN
