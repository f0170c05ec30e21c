// SPDX-License-Identifier: GPL-2.0-or-later
/* The host freezes, slows, zeroes or resets counters while they count. */
#include "common/test.h"

SUITE_FOR_EACH_KIND(host);

static void use_host_events(void)
{
	machine_will_change(false);
	must(vpmu_set_mediated(false));
}

/* The host takes every counter for a moment. Its events stay off until something revives them. */
static void evict(void)
{
	must(vpmu_set_room(0, 0) && vpmu_set_room(VPMU_ALL, VPMU_ALL));
}

/* Checks that the set counts a run whole again, and that only the flag remembers. */
static void expect_revived(struct __test_metadata *_metadata, const struct set *set,
			   const struct gpmu_ioc_event *events, struct worker *worker)
{
	const struct row before = (sleep_ms(120), set_verified(set));
	const uint64_t ran = worker_run(worker, 100);
	const struct row after = set_verified(set);

	for (unsigned int i = 0; i < set->nr_events; i++) {
		const uint64_t count = after.value[i].count - before.value[i].count;

		EXPECT_EQ(GPMU_VALUE_DISTURBED, after.value[i].flags);
		EXPECT_EQ(before.value[i].disturbances, after.value[i].disturbances);
		if (events[i].flags & GPMU_EVENT_KERNEL) {
			EXPECT_GT(count, emulated_count(events[i].config, ran));
		} else {
			EXPECT_EVENT(events[i].config, ran, count);
		}
	}
}

/* Nobody asks for a check here: the CPU's own looks have to find it. */
static void evict_under(struct __test_metadata *_metadata, struct worker *worker,
			struct target target, struct gpmu_ioc_event event)
{
	struct set set;

	use_host_events();
	set = set_run(&event, 1, target);
	worker_begin_spinning(worker);
	worker_await(worker, 100);
	EXPECT_EQ(0, set_verified(&set).value[0].flags);
	/* A trial or an arming just after an eviction can revive the counter before it is missed. */
	for (int tries = 0; !set_sum(&set).value[0].flags; tries++) {
		const uint64_t until = now_ns() + 500 * MSEC;

		ASSERT_LT(tries, 20);
		evict();
		while (!set_sum(&set).value[0].flags && now_ns() < until)
			sleep_ms(20);
	}
	worker_halt(worker);
	expect_revived(_metadata, &set, &event, worker);
}

TEST_F(host, an_eviction_of_instructions_is_flagged_and_revived)
{
	evict_under(_metadata, WORKER, AROUND_WORKER, instructions);
}

/*
 * Evicts under a running worker, and with @check makes a checked read soon afterwards. The count may
 * go unflagged only if it is whole, as when the module was just about to make a trial.
 */
static void expect_flagged_or_whole(struct __test_metadata *_metadata, const struct set *set,
				    uint64_t config, struct worker *worker, bool check)
{
	const struct gpmu_ioc_value before = set_sum(set).value[0];
	struct gpmu_ioc_value after;
	uint64_t ran;

	worker_begin_spinning(worker);
	eventually(set_count(set, 0) > before.count);
	if (check) {
		set_verified(set);
		sleep_ms(120);
	}
	evict();
	if (check) {
		sleep_ms(20);
		set_verified(set);
	}
	for (const uint64_t until = now_ns() + 500 * MSEC;
	     set_sum(set).value[0].disturbances == before.disturbances && now_ns() < until;)
		sleep_ms(20);
	ran = emulated_count(config, worker_halt(worker));
	after = set_sum(set).value[0];
	if (after.disturbances == before.disturbances)
		EXPECT_GE(after.count - before.count, ran - ran / 100);
}

/* The first look makes a trial, and later so does a checked read. Each would revive the counter. */
static void evict_before_trials(struct __test_metadata *_metadata, struct worker *worker,
				struct target target, struct gpmu_ioc_event event)
{
	struct set set;

	use_host_events();
	set = set_run(&event, 1, target);
	for (int i = 0; i < 4; i++)
		expect_flagged_or_whole(_metadata, &set, event.config, worker, i > 0);
}

TEST_F(host, no_trial_hides_an_eviction_of_instructions)
{
	evict_before_trials(_metadata, WORKER, AROUND_WORKER, instructions);
}

TEST_F(host, no_trial_hides_an_eviction_of_a_frequent_event)
{
	struct gpmu_ioc_event event;

	pick(&event, 1, 0);
	evict_before_trials(_metadata, WORKER, AROUND_WORKER, event);
}

SUITE(counter);

static int look(const struct set *set, unsigned long cpu)
{
	return result(ioctl(set->fd, GPMU_IOC_LOOK, cpu));
}

TEST_F(counter, that_stands_still_is_shown_by_a_look)
{
	const struct set set = set_run(&instructions, 1, ON_THREAD(WORKER->pid));

	use_host_events();
	worker_run(WORKER, 1);
	EXPECT_EQ(-EBUSY, look(&set, WORK_CPU));
	set_stop(&set);
	eventually(look(&set, WORK_CPU) == 1);
	eventually((worker_run(WORKER, 1), look(&set, WORK_CPU) == 0));
	evict();
	worker_run(WORKER, 1);
	EXPECT_EQ(1, look(&set, WORK_CPU));
	EXPECT_EQ(0, look(&set, TEST_CPU));
	EXPECT_EQ(-ENXIO, look(&set, 1UL << 32));
}

/* KVM reprograms it at every exit, whoever runs. */
TEST_F(counter, of_kernel_instructions_is_off_while_its_task_stays_away)
{
	struct gpmu_ioc_event events[2] = { instructions, instructions };
	struct worker other = worker_new(WORK_CPU);
	struct row before, after;
	struct set set;
	uint64_t ran;

	events[1].flags |= GPMU_EVENT_KERNEL;
	set = set_run(events, 2, ON_THREAD(WORKER->pid));
	worker_run(WORKER, 10);
	worker_begin_spinning(&other);
	eventually((sleep_ms(20), enabled_counters(WORK_CPU) == (X86 ? 1 : 2)));
	worker_halt(&other);

	before = set_sum(&set);
	ran = worker_run(WORKER, 100);
	after = set_verified(&set);
	EXPECT_COUNT(ran, after.value[0].count - before.value[0].count);
	EXPECT_GT(after.value[1].count - before.value[1].count, ran);
	EXPECT_EQ(0, after.value[1].flags);
	EXPECT_ALWAYS_RAN(after, 1);
}

/* On x86 this one never stands still: KVM goes on counting the instructions that it emulates. */
TEST_F(counter, that_includes_kernel_mode_is_found_frozen)
{
	struct gpmu_ioc_event event = instructions;
	struct set set;

	use_host_events();
	event.flags |= GPMU_EVENT_KERNEL;
	set = set_run(&event, 1, ON_THREAD(WORKER->pid));
	worker_begin_spinning(WORKER);
	EXPECT_EQ(0, set_verified(&set).value[0].flags);
	must(vpmu_set_room(0, 0));
	eventually((sleep_ms(20), set_sum(&set).value[0].flags));
	must(vpmu_set_room(VPMU_ALL, VPMU_ALL));
	worker_halt(WORKER);
	expect_revived(_metadata, &set, &event, WORKER);
}

TEST_F(counter, of_any_frequent_event_is_found_evicted)
{
	struct gpmu_ioc_event event;

	pick(&event, 1, 0);
	evict_under(_metadata, WORKER, ON_THREAD(WORKER->pid), event);
}

/* Most looks come while the task is in the kernel, where a revived counter would show nothing. */
TEST_F(counter, of_a_task_that_makes_long_system_calls_is_found_evicted)
{
	static char noise[1 << 18];
	struct op *call = op_call(X86 ? 250 : 500, NULL, SYS_getrandom, (long)noise, sizeof(noise));
	struct gpmu_ioc_event event;
	struct set set;
	int found = 0;

	use_host_events();
	pick(&event, 1, 0);
	set = set_run(&event, 1, ON_THREAD(WORKER->pid));
	call->next = call;
	call->next_if_zero = call;
	worker_begin(WORKER, call);
	for (int i = 0; i < 8; i++) {
		const uint32_t before = (sleep_ms(60), set_sum(&set).value[0].disturbances);
		uint64_t frozen;

		evict();
		frozen = set_count(&set, 0);
		eventually((sleep_ms(20), set_count(&set, 0) > frozen));
		sleep_ms(50);
		found += set_sum(&set).value[0].disturbances != before;
	}
	/* An eviction just before a trial loses next to nothing, and goes unseen. */
	EXPECT_GE(found, 6);
}

/* The event ends with one phase of the worker's. The next begins after a sleep, and has it again. */
TEST_F(counter, of_an_event_that_comes_in_phases_is_not_flagged)
{
	struct gpmu_ioc_event event;
	struct set set;

	machine_will_change(false);
	pick(&event, 1, 0);
	set = set_run(&event, 1, ON_CPU(WORK_CPU));
	for (int quiet_ms = 40; quiet_ms <= 160; quiet_ms += 40) {
		const uint64_t before = set_count(&set, 0);

		worker_begin_spinning(WORKER);
		eventually(set_count(&set, 0) > before);
		must(vpmu_deny(event.config));
		set_verified(&set);
		sleep_ms(quiet_ms);
		worker_halt(WORKER);
		sleep_ms(60);
		set_verified(&set);
		must(vpmu_allow(event.config));
	}
	worker_run(WORKER, 100);
	EXPECT_EQ(0, set_verified(&set).value[0].flags);
}

TEST_F(counter, with_a_threshold_is_found_evicted)
{
	evict_under(_metadata, WORKER, ON_CPU(WORK_CPU), EVERY(1ULL << 40));
}

/* The run is far too short for the CPU to look. */
TEST_F(host, without_room_is_found_by_the_last_read)
{
	struct gpmu_ioc_event events[2] = { instructions };
	struct set set;
	struct row row;

	use_host_events();
	pick(events + 1, 1, 0);
	set = set_run(events, 2, AROUND_WORKER);
	worker_run(WORKER, 10);
	must(vpmu_set_room(0, 0));
	worker_run(WORKER, 10);
	set_stop(&set);
	sleep_ms(2);
	row = set_verified(&set);
	EXPECT_EQ(GPMU_VALUE_DISTURBED, row.value[0].flags);
	EXPECT_EQ(GPMU_VALUE_DISTURBED, row.value[1].flags);

	/* For as long as that lasts, the events are known not to run. */
	set_start(&set);
	worker_run(WORKER, 10);
	EXPECT_EQ(row.value[1].running_ns, set_sum(&set).value[1].running_ns);
	must(vpmu_set_room(VPMU_ALL, VPMU_ALL));
	expect_revived(_metadata, &set, events, WORKER);
}

TEST_F(counter, that_the_host_keeps_has_the_events_take_turns_on_the_rest)
{
	struct gpmu_ioc_event events[3];
	uint64_t ran, percent = 0;
	struct row before, after;
	struct set set;

	use_host_events();
	pick(events, 3, 0);
	must(vpmu_set_room(2, VPMU_ALL));
	set = set_run(events, 3, ON_THREAD(WORKER->pid));
	worker_run(WORKER, 10);
	before = set_verified(&set);
	EXPECT_EQ(GPMU_VALUE_DISTURBED,
		  before.value[0].flags | before.value[1].flags | before.value[2].flags);
	worker_begin_spinning(WORKER);
	for (int i = 0; i < 3; i++)
		eventually(set_sum(&set).value[i].count > before.value[i].count);
	ran = worker_halt(WORKER);
	after = set_sum(&set);
	/* However the turns fell, only two of the events counted at any moment. */
	for (int i = 0; i < 3; i++)
		percent += 100 * (after.value[i].count - before.value[i].count) /
			   emulated_count(events[i].config, ran);
	EXPECT_LE(percent, 200);
}

TEST_F(host, that_slows_the_counters_is_noticed)
{
	const struct set set = set_run(&instructions, 1, AROUND_WORKER);

	machine_will_change(false);
	worker_run(WORKER, 100);
	EXPECT_EQ(0, set_verified(&set).value[0].flags);
	must(vpmu_set_rate(50));
	worker_run(WORKER, 100);
	sleep_ms(110);
	EXPECT_EQ(GPMU_VALUE_DISTURBED, set_verified(&set).value[0].flags);
	must(vpmu_set_rate(100));
	expect_revived(_metadata, &set, &instructions, WORKER);
}

/* Nobody asks for a check, and the CPU's trial waits until it has seen the counter move. */
TEST_F(counter, of_a_frequent_event_is_found_slow)
{
	struct gpmu_ioc_event event;
	struct set set;

	machine_will_change(false);
	pick(&event, 1, 0);
	set = set_run(&event, 1, ON_THREAD(WORKER->pid));
	worker_begin_spinning(WORKER);
	sleep_ms(200);
	EXPECT_EQ(0, set_sum(&set).value[0].flags);
	must(vpmu_set_rate(50));
	eventually((sleep_ms(20), set_sum(&set).value[0].flags));
}

/* The worker causes none of this event, however busy it is, and the emulator does not count it. */
TEST_F(counter, of_an_event_that_never_occurs_is_an_unflagged_zero)
{
	struct gpmu_ioc_event events[2] = { instructions };
	const uint64_t until = now_ns() + 300 * MSEC;
	struct set set;
	struct row row;
	uint64_t ran;

	machine_will_change(false);
	pick(events + 1, 1, 0);
	must(vpmu_deny(events[1].config));
	set = set_run(events, 2, ON_THREAD(WORKER->pid));
	worker_begin_spinning(WORKER);
	for (int i = 0; now_ns() < until; i++) {
		sleep_ms(30);
		if (i % 4 == 3)
			set_verified(&set);
	}
	ran = worker_halt(WORKER);
	set_stop(&set);
	row = set_verified(&set);
	EXPECT_COUNT(ran, row.value[0].count);
	EXPECT_EQ(0, row.value[1].count);
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(0, row.value[i].flags);
		EXPECT_ALWAYS_RAN(row, i);
	}
}

/* Arming drops what others have counted, so the total stands still while they run user code. */
TEST_F(counter, of_a_threshold_whose_task_stays_in_the_kernel_is_not_flagged)
{
	static char noise[16 << 20];
	struct worker other = worker_new(WORK_CPU);
	const struct set set = set_run(&EVERY(1ULL << 40), 1, ON_THREAD(WORKER->pid));
	struct op *reads = WORKER->rest;
	uint64_t ran;

	for (int i = 0; i < 3; i++)
		reads = op_call(0, reads, SYS_getrandom, (long)noise,
				sizeof(noise) / (X86 ? 8 : 2));
	worker_begin_spinning(&other);
	ran = worker_play(WORKER, reads);
	worker_halt(&other);
	EXPECT_COUNT(ran, set_count(&set, 0));
	EXPECT_EQ(0, set_verified(&set).value[0].flags);
}

/* As a migration might. The count that was dropped is never replaced by an invented one. */
static void wipe_under(struct __test_metadata *_metadata, struct worker *worker,
		       bool (*wipe)(uint16_t cpu))
{
	struct gpmu_ioc_event events[4] = { instructions, USER(CYCLES), EVERY(1ULL << 30) };
	struct set set;
	struct row row;
	uint64_t ran;

	machine_will_change(false);
	pick(events + 3, 1, 0);
	set = set_run(events, 4, ON_CPU(WORK_CPU));
	ran = worker_run(worker, 100);
	must(wipe(WORK_CPU));
	ran += worker_run(worker, 100);
	row = set_verified(&set);
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(GPMU_VALUE_DISTURBED, row.value[i].flags);
		EXPECT_LE(row.value[i].count, emulated_count(events[i].config, ran));
	}
	expect_revived(_metadata, &set, events, worker);
}

TEST_F(counter, that_is_zeroed_is_flagged_and_mended)
{
	wipe_under(_metadata, WORKER, vpmu_zero);
}

TEST_F(counter, of_a_pmu_that_is_reset_is_flagged_and_mended)
{
	wipe_under(_metadata, WORKER, vpmu_reset);
}

TEST_HARNESS_MAIN
