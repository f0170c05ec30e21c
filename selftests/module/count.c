// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts and times of a hand-counted loop, on each kind of target. */
#include "common/test.h"
#include "vm/model/stats.h"

SUITE_FOR_EACH_KIND(count);

TEST_F(count, equals_the_hand_count_and_perf)
{
	uint64_t ran;
	const uint64_t by_perf = perf_count_run(WORKER, &ran);
	const struct set set = set_run(&instructions, 1, AROUND_WORKER);
	struct row row;

	ASSERT_EQ(ran, worker_run(WORKER, 100));
	row = set_sum(&set);
	EXPECT_COUNT(ran, row.value[0].count);
	EXPECT_COUNT(by_perf, row.value[0].count);
	EXPECT_EQ(0, row.head.flags | row.value[0].flags | row.value[0].disturbances);
	EXPECT_EQ(0, row.value[0].crossings);
	EXPECT_ALWAYS_RAN(row, 0);
}

TEST_F(count, fills_every_counter)
{
	struct gpmu_ioc_event events[32] = { USER(CYCLES), instructions };
	const unsigned int fixed = X86 ? 2 : 1, nr = fixed + nr_general();
	struct set set;
	struct row row;
	uint64_t ran;

	pick(events + 2, nr - 2, 0);
	set = set_run(events, nr, AROUND_WORKER);
	ran = worker_run(WORKER, 500);
	row = set_sum(&set);
	EXPECT_COUNT(ran, row.value[1].count);
	for (unsigned int i = 0; i < nr; i++) {
		EXPECT_EVENT(events[i].config, ran, row.value[i].count);
		EXPECT_ALWAYS_RAN(row, i);
	}
}

TEST_F(count, keeps_the_modes_apart)
{
	const struct gpmu_ioc_event events[] = {
		{ .config = INSTRUCTIONS, .flags = GPMU_EVENT_USER },
		{ .config = INSTRUCTIONS, .flags = GPMU_EVENT_KERNEL },
		{ .config = INSTRUCTIONS, .flags = GPMU_EVENT_USER | GPMU_EVENT_KERNEL },
	};
	const struct set set = set_run(events, 3, AROUND_WORKER);
	const uint64_t ran = worker_run(WORKER, 1000);
	const struct row row = set_sum(&set);

	EXPECT_COUNT(ran, row.value[0].count);
	EXPECT_GT(row.value[1].count, 1000);
	/* The kernel's counters are read one after the other. */
	EXPECT_NEAR(row.value[0].count + row.value[1].count, row.value[2].count, ran / 100);
}

TEST_F(count, only_between_start_and_stop)
{
	struct set set = set_create(&instructions, 1);
	uint64_t ran = 0, enabled_ns;

	set_add(&set, AROUND_WORKER);
	worker_run(WORKER, 10);
	EXPECT_EQ(0, set_count(&set, 0));
	EXPECT_EQ(0, set_sum(&set).head.enabled_ns);
	for (int i = 0; i < 5; i++) {
		set_start(&set);
		ran += worker_run(WORKER, 10 + i);
		set_start(&set);
		set_stop(&set);
		enabled_ns = set_sum(&set).head.enabled_ns;
		worker_run(WORKER, 7);
		set_stop(&set);
		EXPECT_COUNT(ran, set_count(&set, 0));
		EXPECT_EQ(enabled_ns, set_sum(&set).head.enabled_ns);
	}
}

TEST_F(count, starts_and_stops_under_a_running_task)
{
	const struct target target = AROUND_WORKER;
	struct set set = set_create(&instructions, 1);
	uint64_t count;

	worker_begin_spinning(WORKER);
	worker_await(WORKER, 10);
	set_add(&set, target);
	set_start(&set);
	worker_await(WORKER, 101);
	set_stop(&set);
	count = set_count(&set, 0);
	worker_await(WORKER, 10);
	EXPECT_GE(count, 100 * LAP);
	EXPECT_LE(count, worker_halt(WORKER) - 18 * LAP);
	EXPECT_EQ(count, set_count(&set, 0));
}

TEST_F(count, a_read_is_fresh_and_never_steps_back)
{
	const struct set set = set_run(&instructions, 1, AROUND_WORKER);
	struct row last = set_sum(&set);
	uint64_t ran;

	worker_begin_spinning(WORKER);
	for (int i = 0; i < 20; i++) {
		struct row row;
		uint64_t laps;

		worker_await(WORKER, 1);
		laps = WORKER->rest->laps_done;
		row = set_row(&set, GPMU_READ_SUM_CPUS | (i % 2 ? GPMU_READ_VERIFY : 0), 0);
		EXPECT_GE(row.value[0].count, laps * LAP);
		EXPECT_GT(row.head.enabled_ns, last.head.enabled_ns);
		EXPECT_EQ(0, row.value[0].flags);
		EXPECT_ALWAYS_RAN(row, 0);
		last = row;
	}
	ran = worker_halt(WORKER);
	EXPECT_COUNT(ran, set_count(&set, 0));
}

TEST_F(count, time_is_that_of_the_target)
{
	const struct target target = AROUND_WORKER;
	const uint64_t begin = now_ns();
	const struct set set = set_run(&instructions, 1, target);
	uint64_t enabled_ns;

	worker_run(WORKER, 100);
	sleep_ms(50);
	enabled_ns = set_sum(&set).head.enabled_ns;
	EXPECT_GT(enabled_ns, variant->kind == GPMU_KIND_CPUS ? 49 * MSEC : 0);
	EXPECT_LT(enabled_ns, now_ns() - begin - (variant->kind == GPMU_KIND_CPUS ? 0 : 40 * MSEC));
}

TEST_F(count, a_neighbour_shows_only_in_the_cpu)
{
	struct worker neighbour = worker_new(WORK_CPU);
	const struct set set = set_run(&instructions, 1, AROUND_WORKER);
	struct op *script = WORKER->rest;
	uint64_t ran, other;

	for (int i = 0; i < 10; i++)
		script = op_call(20, script, SYS_sched_yield, 0);
	worker_begin_spinning(&neighbour);
	ran = worker_play(WORKER, script);
	other = worker_halt(&neighbour);
	EXPECT_COUNT(ran + (variant->kind == GPMU_KIND_CPUS ? other : 0), set_count(&set, 0));
}

TEST_F(count, targets_come_and_go_while_it_runs)
{
	const struct target target = AROUND_WORKER;
	struct set set = set_create(&instructions, 1);

	set_start(&set);
	for (unsigned int i = 0; i < 3; i++) {
		uint64_t ran;

		EXPECT_EQ(0, set_nr_rows(&set, 0));
		worker_run(WORKER, 5);
		set_add(&set, target);
		ran = worker_run(WORKER, 20);
		EXPECT_EQ(i, set_sum(&set).head.target);
		EXPECT_COUNT(ran, set_count(&set, 0));
		ASSERT_EQ(0, ioctl(set.fd, GPMU_IOC_REMOVE, i));
		EXPECT_EQ(-ENOENT, result(ioctl(set.fd, GPMU_IOC_REMOVE, i)));
	}
}

TEST_F(count, a_switch_writes_no_register)
{
	struct gpmu_ioc_event events[4] = { instructions };
	struct vpmu_tally before;

	need(emulated);
	pick(events + 1, 3, 0);
	set_run(events, 4, AROUND_WORKER);
	worker_run(WORKER, 1);
	before = vpmu_tally(ST_WRMSR);
	worker_play(WORKER, op_naps(100, 1, WORKER->rest));
	/* A periodic fold may fall in between. */
	EXPECT_LT(vpmu_tally(ST_WRMSR).all - before.all, 50);
}

SUITE(cpus);

/*
 * x86's driver stops and starts the PMU to add a lease, and again to remove it. That of Linux 7.3
 * also loads the lease's counter.
 */
TEST_F(cpus, on_which_a_task_never_runs_are_hardly_touched)
{
	struct vpmu_tally before[2];
	struct set set;
	uint64_t ran;

	need(emulated);
	pin(WORKER->pid, TEST_CPU);
	before[0] = vpmu_tally(ST_RDMSR);
	before[1] = vpmu_tally(ST_WRMSR);
	set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	ran = worker_run(WORKER, 10);
	EXPECT_COUNT(ran, set_verified(&set).value[0].count);
	set_close(&set);
	for (int i = 0; i < 2; i++) {
		const struct vpmu_tally now = vpmu_tally(i ? ST_WRMSR : ST_RDMSR);

		EXPECT_LE(now.all - now.own - (before[i].all - before[i].own),
			  X86 && i ? 5 * (nr_cpus() - 1) : 0);
	}
}

TEST_F(cpus, rows_come_by_target_then_cpu)
{
	struct set set = set_create(&instructions, 1);
	uint64_t ran;

	set.nr_targets = 9;
	set_add(&set, ON_CPU(WORK_CPU));
	set.nr_targets = 4;
	set_add(&set, ON_ALL_CPUS);
	set_start(&set);
	ran = worker_run(WORKER, 100);
	set_stop(&set);

	ASSERT_EQ(nr_cpus() + 1, set_nr_rows(&set, 0));
	ASSERT_EQ(2, set_nr_rows(&set, GPMU_READ_SUM_CPUS));
	for (int i = 0; i <= nr_cpus(); i++) {
		const struct row row = set_row(&set, 0, i);

		EXPECT_EQ(i < nr_cpus() ? 4 : 9, row.head.target);
		EXPECT_EQ(i < nr_cpus() ? i : WORK_CPU, row.head.cpu);
		if (row.head.cpu == WORK_CPU)
			EXPECT_COUNT(ran, row.value[0].count);
	}
}

TEST_F(cpus, a_sum_adds_its_rows)
{
	const struct set set = set_run(&instructions, 1, ON_ALL_CPUS);
	uint64_t count = 0, enabled_ns = 0;
	struct row row;

	worker_run(WORKER, 100);
	set_stop(&set);
	for (int cpu = 0; cpu < nr_cpus(); cpu++) {
		row = set_row(&set, 0, cpu);
		count += row.value[0].count;
		enabled_ns += row.head.enabled_ns;
	}
	row = set_sum(&set);
	EXPECT_EQ(-1, row.head.cpu);
	EXPECT_EQ(count, row.value[0].count);
	EXPECT_EQ(enabled_ns, row.head.enabled_ns);
	EXPECT_ALWAYS_RAN(row, 0);
}

TEST_F(cpus, others_are_left_alone)
{
	const struct set set = set_run(&instructions, 1, ON_CPU(WORK_CPU));

	EXPECT_EQ(GPMU_STATE_ACTIVE, info().state);
	EXPECT_EQ(1, enabled_counters(WORK_CPU));
	EXPECT_EQ(0, enabled_counters(TEST_CPU));
	set_close(&set);
	EXPECT_EQ(GPMU_STATE_IDLE, info().state);
	EXPECT_EQ(0, enabled_counters(WORK_CPU));
}

TEST_HARNESS_MAIN
