// SPDX-License-Identifier: GPL-2.0-or-later
/* More events or more readers than there are counters. */
#include "common/test.h"

#define MAX_COUNTERS 32

SUITE_FOR_EACH_KIND(rotate);

static bool all_ran_for(const struct set *set, uint64_t ns)
{
	const struct row row = set_sum(set);

	for (unsigned int i = 0; i < set->nr_events; i++)
		if (row.value[i].running_ns < ns)
			return false;
	return true;
}

/* Keeps the worker busy until each event has had a counter for @ns, and stops the set. */
static uint64_t run_until_all_ran(struct worker *worker, const struct set *set, uint64_t ns)
{
	uint64_t ran;

	worker_begin_spinning(worker);
	eventually((sleep_ms(10), all_ran_for(set, ns)));
	ran = worker_halt(worker);
	set_stop(set);
	return ran;
}

/* Counts @nr distinct events, and returns the worst estimate's error in parts per million. */
static uint64_t worst_error(struct worker *worker, struct target target, unsigned int nr)
{
	struct gpmu_ioc_event events[MAX_COUNTERS];
	uint64_t ran, worst = 0;
	struct set set;
	struct row row;

	pick(events, nr, 0);
	set = set_run(events, nr, target);
	worker_begin_spinning(worker);
	worker_await(worker, 25000);
	eventually(all_ran_for(&set, 20 * MSEC));
	ran = worker_halt(worker);
	row = set_sum(&set);
	for (unsigned int i = 0; i < nr; i++) {
		const int64_t want = emulated_count(events[i].config, ran);
		const uint64_t error = llabs((int64_t)scaled(&row, i) - want) * 1000000 / want;

		must(row.value[i].running_ns < row.head.enabled_ns);
		worst = error > worst ? error : worst;
	}
	return worst;
}

TEST_F(rotate, twenty_four_events_come_within_two_percent)
{
	uint64_t error;

	need(emulated);
	error = worst_error(WORKER, AROUND_WORKER, 24);
	TH_LOG("the worst is off by %.3f%%", error / 1e4);
	EXPECT_LE(error, 20000);
}

TEST_F(rotate, a_group_runs_together_and_a_pinned_event_always)
{
	struct gpmu_ioc_event events[14] = { instructions };
	struct set set;
	struct row row;
	uint64_t ran;

	events[0].flags |= GPMU_EVENT_PINNED;
	pick(events + 1, 13, 0);
	events[1].flags |= GPMU_EVENT_PINNED;
	for (int i = 2; i < 14; i += 3)
		group(events + i, 3, 0);
	set = set_run(events, 14, AROUND_WORKER);
	ran = run_until_all_ran(WORKER, &set, 8 * MSEC);
	row = set_sum(&set);
	EXPECT_COUNT(ran, row.value[0].count);
	EXPECT_EVENT(events[1].config, ran, row.value[1].count);
	EXPECT_ALWAYS_RAN(row, 0);
	EXPECT_ALWAYS_RAN(row, 1);
	for (int i = 2; i < 14; i++) {
		const int leader = i - (i - 2) % 3;

		EXPECT_LT(row.value[i].running_ns, row.head.enabled_ns);
		EXPECT_EQ(row.value[leader].running_ns, row.value[i].running_ns);
		EXPECT_EQ(row.value[leader].paced, row.value[i].paced);
		if (emulated)
			EXPECT_NEAR(row.value[leader].count * events[i].config /
					    events[leader].config,
				    row.value[i].count, 100);
	}
}

TEST_F(rotate, readers_of_different_events_get_equal_turns)
{
	const struct target target = AROUND_WORKER;
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event events[3][MAX_COUNTERS];
	uint64_t ran, seen = 0, least = UINT64_MAX, most = 0;
	struct set sets[3];

	for (int i = 0; i < 3; i++) {
		pick(events[i], nr, i * nr);
		group(events[i], nr, 0);
		sets[i] = set_run(events[i], nr, target);
	}
	worker_begin_spinning(WORKER);
	worker_await(WORKER, 25000);
	for (int i = 0; i < 3; i++)
		eventually(all_ran_for(&sets[i], 50 * MSEC));
	ran = worker_halt(WORKER);
	for (int i = 0; i < 3; i++) {
		const struct row row = set_sum(&sets[i]);

		least = row.value[0].running_ns < least ? row.value[0].running_ns : least;
		most = row.value[0].running_ns > most ? row.value[0].running_ns : most;
		seen += row.value[0].count * 65536 / events[i][0].config;
	}
	/* Each instruction ran in the turn of exactly one of them. */
	if (emulated)
		EXPECT_NEAR(ran, seen, ran / 10000);
	/* A busy host stretches some turns. */
	EXPECT_LT(most, 3 * least);
}

TEST_F(rotate, against_other_readers_is_paced_by_cycles)
{
	const struct target target = AROUND_WORKER;
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event events[2][MAX_COUNTERS];
	struct row before[2];
	struct set sets[2];
	uint64_t ran;

	for (int i = 0; i < 2; i++) {
		pick(events[i], nr, i * nr);
		group(events[i], nr, 0);
		sets[i] = set_run(events[i], nr, target);
	}
	worker_begin_spinning(WORKER);
	eventually(set_sum(&sets[0]).head.pace && set_sum(&sets[1]).head.pace);
	worker_halt(WORKER);
	for (int i = 0; i < 2; i++)
		before[i] = set_sum(&sets[i]);
	ran = worker_run(WORKER, 25000);
	for (int i = 0; i < 2; i++) {
		const struct row after = set_sum(&sets[i]);
		const double count = after.value[0].count - before[i].value[0].count;
		const uint64_t want = emulated_count(events[i][0].config, ran);

		EXPECT_EQ(after.head.enabled_ns - before[i].head.enabled_ns,
			  after.head.pace_ns - before[i].head.pace_ns);
		if (emulated)
			EXPECT_NEAR(want,
				    count * (after.head.pace - before[i].head.pace) /
					    (after.value[0].paced - before[i].value[0].paced),
				    want / 50);
	}
}

TEST_F(rotate, anothers_cycles_do_not_starve_a_full_group)
{
	const struct target target = AROUND_WORKER;
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event many[2 * MAX_COUNTERS], full[MAX_COUNTERS + 1] = { USER(CYCLES) };
	struct set set;

	/* These are paced by cycles in both modes, which cannot share the group's counter. */
	pick(many, 2 * nr, nr);
	many[0].flags |= GPMU_EVENT_KERNEL;
	set_run(many, 2 * nr, target);
	pick(full + 1, nr, 0);
	group(full, nr + 1, 0);
	set = set_run(full, nr + 1, target);
	run_until_all_ran(WORKER, &set, 8 * MSEC);
}

static void counts_without_turns(struct __test_metadata *_metadata, struct worker *worker,
				 const struct set *set, const struct gpmu_ioc_event *events)
{
	const struct row before = set_sum(set);
	const uint64_t ran = worker_run(worker, 3000);
	const struct row after = set_sum(set);

	EXPECT_EQ(before.head.pace_ns, after.head.pace_ns);
	for (unsigned int i = 0; i < set->nr_events; i++) {
		EXPECT_EQ(after.head.enabled_ns - before.head.enabled_ns,
			  after.value[i].running_ns - before.value[i].running_ns);
		EXPECT_EVENT(events[i].config, ran, after.value[i].count - before.value[i].count);
	}
}

TEST_F(rotate, ends_when_the_competitor_leaves)
{
	const struct target target = AROUND_WORKER;
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event events[2 * MAX_COUNTERS];
	struct set stays, leaves;

	pick(events, 2 * nr, 0);
	stays = set_run(events, nr, target);
	leaves = set_run(events + nr, nr, target);
	run_until_all_ran(WORKER, &leaves, 8 * MSEC);
	set_close(&leaves);
	counts_without_turns(_metadata, WORKER, &stays, events);
}

TEST_F(rotate, ends_when_the_competitor_stops)
{
	const struct target target = AROUND_WORKER;
	const unsigned int nr = nr_general() - GPMU_LEFT_FOR_PERF;
	struct gpmu_ioc_event events[2 * MAX_COUNTERS];
	struct set stays, stops;

	pick(events, 2 * nr, 0);
	stays = set_run(events, nr, target);
	stops = set_run(events + nr, nr, target);
	run_until_all_ran(WORKER, &stops, 8 * MSEC);
	counts_without_turns(_metadata, WORKER, &stays, events);
}

TEST_F(rotate, two_hundred_readers_of_four_events_never_do)
{
	const struct target target = AROUND_WORKER;
	struct gpmu_ioc_event events[4] = { instructions };
	struct set sets[200];
	uint64_t ran;

	pick(events + 1, 3, 0);
	for (int i = 0; i < 200; i++)
		sets[i] = set_run(events, 4, target);
	ran = worker_run(WORKER, 3000);
	EXPECT_EQ(4, enabled_counters(WORK_CPU));
	for (int i = 0; i < 200; i++) {
		const struct row row = set_sum(&sets[i]);

		EXPECT_COUNT(ran, row.value[0].count);
		EXPECT_EVENT(events[3].config, ran, row.value[3].count);
		for (int e = 0; e < 4; e++)
			EXPECT_ALWAYS_RAN(row, e);
	}
}

SUITE(fit);

TEST_F(fit, the_largest_set_gives_each_event_a_turn)
{
	static struct gpmu_ioc_event events[GPMU_MAX_EVENTS + 1];
	struct set set;
	struct row row;
	uint64_t ran;

	/* 64 events in each of three modes, and the first 64 again. */
	pick(events, 64, 0);
	for (int i = 64; i <= GPMU_MAX_EVENTS; i++) {
		events[i].config = events[i % 64].config;
		events[i].flags = 1 + i / 64 % 3;
	}
	EXPECT_EQ(-E2BIG, set_try_create(&set, events, GPMU_MAX_EVENTS + 1, NO_SOCKET));
	EXPECT_EQ(GPMU_REASON_MAX_EVENTS, set.refusal.reason);
	EXPECT_EQ(GPMU_MAX_EVENTS, set.refusal.limit);

	set = set_run(events, GPMU_MAX_EVENTS, ON_THREAD(WORKER->pid));
	ran = run_until_all_ran(WORKER, &set, 3 * MSEC);
	row = set_sum(&set);
	for (int i = 0; emulated && i < GPMU_MAX_EVENTS; i++) {
		const uint64_t want = emulated_count(events[i].config, ran);

		if (events[i].flags == GPMU_EVENT_USER)
			EXPECT_LT(row.value[i].count, want / 2);
	}
}

TEST_F(fit, copies_of_an_event_share_a_counter)
{
	struct gpmu_ioc_event events[40];
	struct set set;
	struct row row;

	pick(events, 1, 0);
	for (int i = 1; i < 40; i++)
		events[i] = events[0];
	group(events, 40, 0);
	set = set_run(events, 40, ON_CPU(WORK_CPU));
	worker_run(WORKER, 100);
	row = set_sum(&set);
	EXPECT_EQ(1, enabled_counters(WORK_CPU));
	EXPECT_EQ(row.value[0].count, row.value[39].count);
	EXPECT_ALWAYS_RAN(row, 39);
}

TEST_F(fit, a_group_that_is_too_big_is_refused_unless_weak)
{
	const unsigned int nr = nr_general() + 1;
	struct gpmu_ioc_event events[MAX_COUNTERS] = { USER(CYCLES) };
	struct set set;

	pick(events + 1, nr, 0);
	group(events + 1, nr, 0);
	EXPECT_EQ(-ENOSPC, set_try_create(&set, events, nr + 1, NO_SOCKET));
	EXPECT_EQ(GPMU_REASON_TOO_BIG, set.refusal.reason);
	EXPECT_GE(set.refusal.event, 1);

	group(events + 1, nr, GPMU_EVENT_WEAK);
	set = set_run(events, nr + 1, ON_THREAD(WORKER->pid));
	run_until_all_ran(WORKER, &set, 4 * MSEC);
}

TEST_F(fit, a_weak_group_that_fits_stays_whole)
{
	const unsigned int nr = nr_general() - GPMU_LEFT_FOR_PERF;
	struct gpmu_ioc_event events[2 * MAX_COUNTERS];
	struct set set;
	struct row row;

	pick(events, 2 * nr, 0);
	group(events, nr, GPMU_EVENT_WEAK);
	group(events + nr, nr, GPMU_EVENT_WEAK);
	set = set_run(events, 2 * nr, ON_THREAD(WORKER->pid));
	run_until_all_ran(WORKER, &set, 8 * MSEC);
	row = set_sum(&set);
	for (unsigned int i = 0; i < 2 * nr; i++)
		EXPECT_EQ(row.value[i / nr * nr].running_ns, row.value[i].running_ns);
}

TEST_F(fit, a_sets_pinned_events_have_to_leave_room)
{
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event events[MAX_COUNTERS];
	struct set set;

	pick(events, nr + 1, 0);
	for (unsigned int i = 0; i < nr; i++)
		events[i].flags |= GPMU_EVENT_PINNED;
	EXPECT_EQ(-ENOSPC, set_try_create(&set, events, nr + 1, NO_SOCKET));
	EXPECT_EQ(GPMU_REASON_TOO_BIG, set.refusal.reason);
	EXPECT_EQ(nr, set.refusal.event);
	EXPECT_EQ(0, set_try_create(&set, events, nr, NO_SOCKET));
}

/* Pins an event to each general counter of WORK_CPU. *@spare is one more. */
static struct set fill_work_cpu(struct gpmu_ioc_event *spare)
{
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event events[MAX_COUNTERS];

	pick(events, nr + 1, 0);
	*spare = events[nr];
	group(events, nr, GPMU_EVENT_PINNED);
	return set_run(events, nr, ON_CPU(WORK_CPU));
}

TEST_F(fit, no_room_names_the_cpu_and_the_holder)
{
	struct gpmu_ioc_event spare;
	const struct set holder = fill_work_cpu(&spare);
	struct set set;

	spare.flags |= GPMU_EVENT_PINNED;
	set = set_create(&spare, 1);
	EXPECT_EQ(-EBUSY, set_try_add(&set, ON_ALL_CPUS));
	EXPECT_EQ(GPMU_REASON_NO_ROOM, set.refusal.reason);
	EXPECT_EQ(0, set.refusal.event);
	EXPECT_EQ(WORK_CPU, set.refusal.cpu);
	EXPECT_EQ(getpid(), set.refusal.holder);
	EXPECT_EQ(0, set_try_add(&set, ON_CPU(TEST_CPU)));
	set_close(&holder);
	EXPECT_EQ(0, set_try_add(&set, ON_CPU(WORK_CPU)));
}

TEST_F(fit, a_task_that_migrates_to_a_full_cpu_is_not_running)
{
	struct gpmu_ioc_event spare;
	const struct set holder = fill_work_cpu(&spare);
	const struct set set = set_run(&spare, 1, ON_THREAD(WORKER->pid));
	struct row row;
	uint64_t ran;

	worker_run(WORKER, 2000);
	row = set_sum(&set);
	EXPECT_GT(row.head.enabled_ns, 0);
	EXPECT_EQ(0, row.value[0].running_ns | row.value[0].count);

	pin(WORKER->pid, TEST_CPU);
	ran = worker_run(WORKER, 100);
	row = set_sum(&set);
	EXPECT_GT(row.value[0].running_ns, 0);
	EXPECT_EVENT(spare.config, ran, row.value[0].count);
	row = set_sum(&holder);
	EXPECT_ALWAYS_RAN(row, 0);
}

#ifdef __x86_64__
/* The least constrained come first, so that a first fit takes the counters that the last need. */
static void pick_tight_fit(struct gpmu_ioc_event events[8])
{
	need(nr_general() == 8);
	pick(events, 4, 0);
	pick_wired(events + 4, 3, 0, LOW_COUNTERS);
	pick_wired(events + 7, 1, 0, FIRST_COUNTER);
}

TEST_F(fit, later_sets_push_earlier_ones_to_other_counters)
{
	struct gpmu_ioc_event events[8];
	uint64_t ran[8] = { 0 };
	struct set sets[8];

	pick_tight_fit(events);
	for (int i = 0; i < 8; i++) {
		uint64_t step;

		sets[i] = set_run(events + i, 1, ON_CPU(WORK_CPU));
		step = worker_run(WORKER, 100);
		for (int earlier = 0; earlier <= i; earlier++)
			ran[earlier] += step;
	}
	for (int i = 0; i < 8; i++) {
		const struct row row = set_sum(&sets[i]);

		EXPECT_EVENT(events[i].config, ran[i], row.value[0].count);
		EXPECT_ALWAYS_RAN(row, 0);
	}
}

TEST_F(fit, constraints_bound_a_group)
{
	struct gpmu_ioc_event events[8];
	struct set set;

	pick_tight_fit(events);
	group(events, 8, 0);
	EXPECT_EQ(0, set_try_create(&set, events, 8, NO_SOCKET));
	pick_wired(events, 5, 0, LOW_COUNTERS);
	group(events, 5, 0);
	EXPECT_EQ(-ENOSPC, set_try_create(&set, events, 5, NO_SOCKET));
	pick_wired(events, 2, 0, FIRST_COUNTER);
	group(events, 2, 0);
	EXPECT_EQ(-ENOSPC, set_try_create(&set, events, 2, NO_SOCKET));
}

TEST_F(fit, constrained_events_rotate_on_their_own_counters)
{
	struct gpmu_ioc_event events[10];
	struct set set;
	struct row row;
	uint64_t ran;

	pick_wired(events, 2, 0, FIRST_COUNTER);
	pick_wired(events + 2, 6, 0, LOW_COUNTERS);
	pick(events + 8, 2, 0);
	set = set_run(events, 10, ON_THREAD(WORKER->pid));
	ran = run_until_all_ran(WORKER, &set, 40 * MSEC);
	row = set_sum(&set);
	for (int i = 0; emulated && i < 10; i++) {
		const uint64_t want = emulated_count(events[i].config, ran);

		EXPECT_NEAR(want, scaled(&row, i), want / 10);
	}
	/* Nothing competes for the high counters. */
	EXPECT_ALWAYS_RAN(row, 8);
	EXPECT_ALWAYS_RAN(row, 9);
}
#endif

TEST_HARNESS_MAIN
