// SPDX-License-Identifier: GPL-2.0-or-later
/* Living with perf and the NMI watchdog. */
#include <sched.h>

#include "common/test.h"
#include "vm/model/stats.h"

SUITE(perf);

TEST_F(perf, counts_before_and_after)
{
	for (int i = 0; i < 3; i++) {
		struct set set;

		perf_must_count(WORKER);
		set = set_run(i ? &EVERY(1000) : &instructions, 1, ON_THREAD(WORKER->pid));
		must_count(&set, WORKER);
		set_close(&set);
	}
	perf_must_count(WORKER);
}

/* Samples of the worker, one for each @period instructions. Nobody reads them. */
static int perf_sample(pid_t pid, uint64_t period)
{
	struct perf_event_attr attr = perf_attr(INSTRUCTIONS);

	attr.sample_period = period;
	return perf_open(attr, pid, -1);
}

TEST_F(perf, still_gets_its_interrupts_afterwards)
{
	const struct set set = set_run(&EVERY(1000), 1, ON_CPU(WORK_CPU));
	const struct perf_event_mmap_page *ring;

	worker_run(WORKER, 100);
	set_close(&set);
	ring = mmap(NULL, 2 * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
		    perf_sample(WORKER->pid, 200 * LAP), 0);
	ASSERT_NE(MAP_FAILED, ring);
	worker_run(WORKER, 1100);
	EXPECT_EQ(5 * sizeof(struct perf_event_header), ring->data_head);
}

TEST_F(perf, software_events_disturb_nothing)
{
	const struct gpmu_ioc_event events[] = { instructions, USER(CYCLES) };
	const struct set set = set_run(events, 2, ON_THREAD(WORKER->pid));
	struct perf_event_attr attr = perf_attr(PERF_COUNT_SW_CONTEXT_SWITCHES);
	struct row row;
	uint64_t ran;
	int fd;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.exclude_kernel = 0;
	fd = perf_open(attr, WORKER->pid, -1);
	perf_open(attr, -1, WORK_CPU);
	ran = worker_play(WORKER, op_naps(20, 5, WORKER->rest));
	EXPECT_GT(perf_read(fd), 0);
	row = set_row(&set, GPMU_READ_VERIFY, 0);
	EXPECT_COUNT(ran, row.value[0].count);
	EXPECT_EQ(0, row.value[0].flags | row.value[1].flags);
}

#ifdef __x86_64__
TEST_F(perf, whoever_comes_second_is_refused)
{
	const int fd = perf_open(perf_attr(INSTRUCTIONS), WORKER->pid, -1);
	struct set set;
	uint64_t ran;

	EXPECT_EQ(-EBUSY, set_try_create(&set, &instructions, 1, NO_SOCKET));
	EXPECT_EQ(GPMU_REASON_PERF, set.refusal.reason);
	ran = worker_run(WORKER, 100);
	EXPECT_COUNT(ran, perf_read(fd));
	close(fd);

	set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	EXPECT_EQ(-EBUSY, perf_try_open(perf_attr(INSTRUCTIONS), WORKER->pid, -1));
	must_count(&set, WORKER);
}

TEST_F(perf, sets_wait_for_it_to_let_go)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	const int pause = pause_counters();
	const int fd = perf_open(perf_attr(INSTRUCTIONS), WORKER->pid, -1);
	struct set refused;
	uint64_t ran;

	close(pause);
	sleep_ms(250);
	EXPECT_EQ(GPMU_STATE_WAITING, info().state);
	EXPECT_EQ(-EBUSY, set_try_create(&refused, &instructions, 1, NO_SOCKET));
	ran = worker_run(WORKER, 100);
	EXPECT_COUNT(ran, perf_read(fd));
	EXPECT_EQ(0, set_sum(&set).value[0].running_ns);
	close(fd);

	/* Nothing but the module's own retry brings it back. */
	eventually((worker_run(WORKER, 1), set_count(&set, 0)));
	must_count(&set, WORKER);
}

TEST_F(perf, a_new_set_brings_the_waiting_ones_back_at_once)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	const int pause = pause_counters();
	const int fd = perf_open(perf_attr(INSTRUCTIONS), WORKER->pid, -1);
	uint64_t ran;

	close(pause);
	close(fd);
	set_create(&instructions, 1);
	ran = worker_run(WORKER, 100);
	EXPECT_COUNT(ran, set_count(&set, 0));
}

TEST_F(perf, the_tier_is_found_once_it_lets_go)
{
	const enum gpmu_tier tier = info().tier;
	const int fd = perf_open(perf_attr(INSTRUCTIONS), WORKER->pid, -1);
	struct set set;
	uint64_t ran;

	module_reload("");
	EXPECT_EQ(GPMU_TIER_OFF, info().tier_found);
	EXPECT_EQ(-EBUSY, set_try_create(&set, &instructions, 1, NO_SOCKET));
	ran = worker_run(WORKER, 100);
	EXPECT_COUNT(ran, perf_read(fd));
	close(fd);
	set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	EXPECT_EQ(tier, info().tier_found);
	must_count(&set, WORKER);
}

TEST_F(perf, the_nmi_watchdog_holds_the_counters)
{
	struct set set;

	need(!access(WATCHDOG, W_OK));
	set_knob(WATCHDOG, 1);
	EXPECT_EQ(-EBUSY, set_try_create(&set, &instructions, 1, NO_SOCKET));
	EXPECT_EQ(GPMU_REASON_PERF, set.refusal.reason);
	EXPECT_EQ(1, enabled_counters(WORK_CPU));
	set_knob(WATCHDOG, 0);

	/* Switched on under a set, it gets nothing. */
	set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	try_write(WATCHDOG, "1");
	must_count(&set, WORKER);
	EXPECT_EQ(0, set_row(&set, GPMU_READ_VERIFY, 0).value[0].flags);
}
#else
static int perf_pin(uint64_t config, bool disabled)
{
	struct perf_event_attr attr = perf_attr(config);

	attr.pinned = 1;
	attr.disabled = disabled;
	return perf_open(attr, -1, WORK_CPU);
}

TEST_F(perf, both_are_exact_side_by_side)
{
	const struct gpmu_ioc_event events[] = { instructions, USER(CYCLES), EVERY(100003) };
	const int socket = listener();
	const int before = perf_open(perf_attr(INSTRUCTIONS), WORKER->pid, -1);
	const struct set set = set_watch(events, 3, ON_THREAD(WORKER->pid), socket);
	const int after[] = { perf_open(perf_attr(CYCLES), WORKER->pid, -1),
			      perf_sample(WORKER->pid, 300007) };
	struct account account = { 0 };
	struct op *script = WORKER->rest;
	struct row row;
	uint64_t ran;

	for (int i = 0; i < 20; i++)
		script = op_migrate(30, i % 2, op_naps(2, 10, script));
	ran = worker_play(WORKER, script);
	EXPECT_EQ(0, settle(&set, socket, &account));
	row = set_row(&set, GPMU_READ_VERIFY, 0);
	EXPECT_COUNT(ran, perf_read(before));
	EXPECT_EVENT(CYCLES, ran, perf_read(after[0]));
	EXPECT_COUNT(ran, perf_read(after[1]));
	for (int i = 0; i < 3; i++) {
		EXPECT_EVENT(events[i].config, ran, row.value[i].count);
		EXPECT_EQ(0, row.value[i].flags);
		EXPECT_ALWAYS_RAN(row, i);
	}
	EXPECT_EQ(row.value[2].count / 100003, account.crossings[2]);
}

TEST_F(perf, its_rotation_and_rescheduling_move_no_count)
{
	struct gpmu_ioc_event events[10] = { instructions };
	struct set set;
	uint64_t ran;

	pick(events + 1, 9, 0);
	set = set_run(events, 2, ON_CPU(WORK_CPU));
	for (int i = 2; i < 10; i++)
		perf_open(perf_attr(events[i].config), -1, WORK_CPU);
	worker_begin_spinning(WORKER);
	for (int i = 0; i < 10; i++) {
		const int fd = perf_pin(INSTRUCTIONS, false);

		worker_await(WORKER, 500);
		close(fd);
	}
	ran = worker_halt(WORKER);
	EXPECT_COUNT(ran, set_count(&set, 0));
	EXPECT_EVENT(events[1].config, ran, set_sum(&set).value[1].count);
}

TEST_F(perf, an_evicted_lease_is_time_not_running)
{
	const unsigned int nr = nr_general();
	struct row row;
	struct set set;
	uint64_t ran;
	int fds[32];

	for (unsigned int i = 0; i < nr; i++)
		fds[i] = perf_pin(INSTRUCTIONS, true);
	set = set_run(&instructions, 1, ON_CPU(WORK_CPU));
	ran = worker_run(WORKER, 100);
	set_sum(&set);

	/* perf serves its pinned events in order of age. */
	for (unsigned int i = 0; i < nr; i++)
		ASSERT_EQ(0, ioctl(fds[i], PERF_EVENT_IOC_ENABLE, 0));
	worker_run(WORKER, 1000);
	row = set_sum(&set);
	EXPECT_COUNT(ran, row.value[0].count);
	EXPECT_GT(row.head.enabled_ns - row.value[0].running_ns, emulated ? 1000 * LAP : 0);
	for (unsigned int i = 0; i < nr; i++) {
		EXPECT_COUNT(1000 * LAP + OP, perf_read(fds[i]));
		close(fds[i]);
	}
	eventually((worker_run(WORKER, 1), set_count(&set, 0) > row.value[0].count));
	must_count(&set, WORKER);
}

TEST_F(perf, a_threshold_that_it_moved_out_of_reach_stops_interrupting)
{
	const struct sched_param urgent = { 1 }, normal = { 0 };
	const unsigned int nr = nr_general();
	struct worker other = worker_new(WORK_CPU);
	struct op *script = op_spin(100, other.rest);
	struct gpmu_ioc_event events[32], cycles[2];
	uint64_t too_many;
	struct set full;

	need(emulated);
	set_knob(PARAMETER("alert_rate"), 100000);
	pick(events, nr, 0);
	full = set_run(events, nr, ON_THREAD(other.pid));
	cycles[0] = EVERY(200003);
	cycles[0].config = CYCLES;
	cycles[0].flags |= GPMU_EVENT_KERNEL;
	cycles[1] = cycles[0];
	set_watch(cycles, 2, ON_THREAD(WORKER->pid), listener());

	/*
	 * One threshold is on a general lease, which is older than the cycle counter's. So when perf
	 * starts afresh it gives that one the cycle counter, where no other event can follow.
	 */
	worker_begin_spinning(WORKER);
	worker_await(WORKER, 1);
	close(perf_pin(INSTRUCTIONS, false));

	/* With both CPUs taken, the work that would release the lease has to wait. */
	must(!sched_setscheduler(other.pid, SCHED_FIFO, &urgent));
	must(!sched_setscheduler(0, SCHED_FIFO, &urgent));
	worker_begin(&other, script);
	too_many = vpmu_tally(ST_PMI).all + 100;
	while (__atomic_load_n(&script->laps_done, __ATOMIC_RELAXED) < script->laps &&
	       vpmu_tally(ST_PMI).all < too_many)
		continue;
	EXPECT_EQ(script->laps, script->laps_done);
	must(!sched_setscheduler(0, SCHED_OTHER, &normal));
	worker_finish(&other);
	worker_halt(WORKER);
	for (unsigned int i = 0; i < nr; i++)
		eventually((worker_run(&other, 1), set_sum(&full).value[i].running_ns));
}

TEST_F(perf, a_set_waits_for_counters_that_it_has_pinned)
{
	const unsigned int nr = nr_general();
	struct set set;
	int fds[32];

	for (unsigned int i = 0; i < nr; i++)
		fds[i] = perf_pin(INSTRUCTIONS, false);
	set = set_create(&instructions, 1);
	if (set_try_add(&set, ON_CPU(WORK_CPU))) {
		EXPECT_EQ(GPMU_REASON_PERF, set.refusal.reason);
		close(fds[0]);
		set_add(&set, ON_CPU(WORK_CPU));
		set_start(&set);
	} else {
		set_start(&set);
		worker_run(WORKER, 10);
		EXPECT_EQ(0, set_sum(&set).value[0].running_ns);
		close(fds[0]);
		eventually(set_sum(&set).value[0].running_ns);
	}
	must_count(&set, WORKER);
}

TEST_F(perf, its_throttle_never_stops_a_threshold)
{
	const int socket = listener();
	struct account account = { 0 };
	struct set set;
	struct row row;
	uint64_t ran;

	/* One interrupt in a tick. */
	set_knob("/proc/sys/kernel/perf_event_max_sample_rate", 1);
	set_knob(PARAMETER("alert_rate"), 10000);
	set = set_watch(&EVERY(200003), 1, ON_THREAD(WORKER->pid), socket);
	ran = worker_run(WORKER, 10000);
	EXPECT_EQ(0, settle(&set, socket, &account));
	row = set_sum(&set);
	EXPECT_COUNT(ran, row.value[0].count);
	EXPECT_ALWAYS_RAN(row, 0);
	EXPECT_EQ(row.value[0].count / 200003, account.crossings[0]);
	if (emulated)
		EXPECT_GT(account.alerts, account.crossings[0] / 2);
}
#endif

TEST_HARNESS_MAIN
