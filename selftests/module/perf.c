// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Counting beside perf and the NMI watchdog.
 *
 * guest: emeraldrapids
 * guest: axion
 * guest-routine: graniterapids tier=enhanced VPMU_WIDTH=36 -- -f perf
 */
#include <sys/mman.h>

#include "common/test.h"

#define MAX_COUNTERS 32
#define THRESHOLD 100003

SUITE(perf);

static void close_all(const int *fds, unsigned int nr)
{
	while (nr--)
		close(fds[nr]);
}

/* perf's core adds all its events again at each switch to or from a task of this cgroup. */
static int perf_on_cgroup(pid_t pid, int cpu)
{
	struct perf_event_attr attr = perf_attr(INSTRUCTIONS);
	const int cgroup = cgroup_make("perf");
	long fd;

	cgroup_enter(cgroup, pid);
	fd = syscall(SYS_perf_event_open, &attr, cgroup, cpu, -1, PERF_FLAG_PID_CGROUP);
	must(fd >= 0);
	return fd;
}

static void expect_exact(struct __test_metadata *_metadata, const struct set *set,
			 const struct gpmu_ioc_event *events, uint64_t ran)
{
	const struct row row = set_verified(set);

	for (unsigned int i = 0; i < set->nr_events; i++) {
		if (events[i].config == INSTRUCTIONS)
			EXPECT_COUNT(ran, row.value[i].count);
		EXPECT_EVENT(events[i].config, ran, row.value[i].count);
		EXPECT_EQ(0, row.value[i].flags);
		EXPECT_ALWAYS_RAN(row, i);
	}
}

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

TEST_F(perf, gets_its_interrupts_meanwhile_and_afterwards)
{
	const struct set set = set_run(&EVERY(THRESHOLD), 1, ON_CPU(WORK_CPU));
	const struct perf_event_mmap_page *ring;

	perf_keep_rate();
	ring = mmap(NULL, 2 * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
		    perf_sample(WORKER->pid, 200 * LAP), 0);
	ASSERT_NE(MAP_FAILED, ring);
	worker_run(WORKER, 1100);
	EXPECT_EQ(5 * sizeof(struct perf_event_header), ring->data_head);
	set_close(&set);
	worker_run(WORKER, 1000);
	EXPECT_EQ(10 * sizeof(struct perf_event_header), ring->data_head);
}

TEST_F(perf, both_are_exact_side_by_side)
{
	const struct gpmu_ioc_event events[] = { instructions, USER(CYCLES), EVERY(THRESHOLD) };
	const int socket = listener();
	const int before = perf_open(perf_attr(INSTRUCTIONS), WORKER->pid, -1);
	const struct set set = set_watch(events, 3, ON_THREAD(WORKER->pid), socket);
	const int after[] = { perf_open(perf_attr(CYCLES), WORKER->pid, -1),
			      perf_sample(WORKER->pid, 300007) };
	struct account account = { 0 };
	struct op *script = WORKER->rest;
	uint64_t ran;

	perf_keep_rate();
	for (int i = 0; i < 20; i++)
		script = op_migrate(30, i % 2, op_naps(2, 10, script));
	ran = worker_play(WORKER, script);
	EXPECT_EQ(0, settle(&set, socket, &account));
	EXPECT_COUNT(ran, perf_read(before));
	EXPECT_EVENT(CYCLES, ran, perf_read(after[0]));
	EXPECT_COUNT(ran, perf_read(after[1]));
	expect_exact(_metadata, &set, events, ran);
	EXPECT_EQ(set_sum(&set).value[2].count / THRESHOLD, account.crossings[2]);
}

TEST_F(perf, its_cgroup_events_disturb_no_threshold)
{
	const struct gpmu_ioc_event events[] = { EVERY(THRESHOLD), EVERY(70001), instructions };
	const int socket = listener(), fd = perf_on_cgroup(WORKER->pid, WORK_CPU);
	const struct set set = set_watch(events, 3, ON_THREAD(WORKER->pid), socket);
	struct account account = { 0 };
	uint64_t ran;

	/* This also has perf zero the counters that it lets go of. */
	if (X86)
		set_knob("/sys/bus/event_source/devices/cpu/rdpmc", 2);
	ran = worker_play(WORKER, op_naps(100, 5, WORKER->rest));
	EXPECT_EQ(0, settle(&set, socket, &account));
	expect_exact(_metadata, &set, events, ran);
	EXPECT_COUNT(ran, perf_read(fd));
	EXPECT_EQ(set_count(&set, 0) / THRESHOLD, account.crossings[0]);
}

TEST_F(perf, its_rotation_and_rescheduling_move_no_count)
{
	struct gpmu_ioc_event events[12] = { instructions };
	struct set set;

	pick(events + 1, 11, 0);
	if (X86)
		pick_wired(events + 1, 5, 0, LOW_COUNTERS);
	set = set_run(events, 2, ON_CPU(WORK_CPU));
	for (int i = 2; i < 12; i++)
		perf_open(perf_attr(events[i].config), -1, WORK_CPU);
	worker_begin_spinning(WORKER);
	for (int i = 0; i < 10; i++) {
		const int fd = perf_pin(INSTRUCTIONS, WORK_CPU, false);

		worker_await(WORKER, 500);
		close(fd);
	}
	expect_exact(_metadata, &set, events, worker_halt(WORKER));
}

/* Its flexible events, for the CPU and for a task that switches all the time, fill the PMU. */
TEST_F(perf, its_flexible_events_make_way)
{
	struct gpmu_ioc_event events[4] = { instructions, USER(CYCLES) }, theirs[10];
	struct worker other = worker_new(WORK_CPU);

	pick(events + 2, 2, 0);
	if (X86)
		pick_wired(events + 3, 1, 0, LOW_COUNTERS);
	pick(theirs, 10, 2);
	for (int i = 0; i < 10; i++) {
		perf_open(perf_attr(i < 8 ? theirs[i].config : events[i - 8].config), -1, WORK_CPU);
		perf_open(perf_attr(theirs[i].config), other.pid, -1);
	}
	worker_begin_dozing(&other);
	for (int i = 0; i < 10; i++) {
		struct set set;

		sleep_ms(10);
		set = set_run(events, 4, ON_THREAD(WORKER->pid));
		eventually(info().state == GPMU_STATE_ACTIVE);
		expect_exact(_metadata, &set, events, worker_run(WORKER, 100));
		set_close(&set);
	}
}

TEST_F(perf, its_older_pinned_events_take_no_counter_away)
{
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event events[2];
	int fds[MAX_COUNTERS];
	struct set set;

	pick(events, 2, 0);
	for (unsigned int i = 0; i < nr; i++)
		fds[i] = perf_pin(events[1].config, WORK_CPU, true);
	set = set_run(events, 1, ON_CPU(WORK_CPU));
	for (unsigned int i = 0; i < nr; i++)
		ASSERT_EQ(0, ioctl(fds[i], PERF_EVENT_IOC_ENABLE, 0));
	expect_exact(_metadata, &set, events, worker_run(WORKER, 1000));
	for (unsigned int i = 0; i < nr; i++)
		EXPECT_EQ(i < nr - 1, perf_always_ran(fds[i]));
}

TEST_F(perf, a_set_is_refused_or_waits_for_counters_that_it_has_pinned)
{
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event event;
	struct set refused, waiting;
	int fds[MAX_COUNTERS];

	pick(&event, 1, 0);
	for (unsigned int i = 0; i < nr; i++)
		fds[i] = perf_pin(event.config, WORK_CPU, false);
	refused = set_create(&event, 1);
	EXPECT_EQ(-EBUSY, set_try_add(&refused, ON_CPU(WORK_CPU)));
	EXPECT_EQ(GPMU_REASON_PERF, refused.refusal.reason);

	/* A task may yet move to a CPU that has room. */
	waiting = set_run(&event, 1, ON_THREAD(WORKER->pid));
	worker_run(WORKER, 10);
	EXPECT_EQ(GPMU_STATE_WAITING, info().state);
	EXPECT_EQ(0, set_sum(&waiting).value[0].running_ns);
	for (unsigned int i = 0; i < nr; i++)
		EXPECT_TRUE(perf_always_ran(fds[i]));

	/* Nothing but the module's own retry brings the counter. */
	close(fds[0]);
	eventually((worker_run(WORKER, 10), set_count(&waiting, 0)));
	EXPECT_EQ(GPMU_STATE_ACTIVE, info().state);
}

TEST_F(perf, the_tier_is_found_while_it_counts)
{
	const struct gpmu_ioc_info before = info();
	const int fds[] = { perf_pin(CYCLES, TEST_CPU, false),
			    perf_open(perf_attr(INSTRUCTIONS), WORKER->pid, -1) };
	struct gpmu_ioc_info after;
	uint64_t ran;

	module_reload("");
	after = info();
	EXPECT_EQ(before.tier_found, after.tier_found);
	EXPECT_EQ(before.flags, after.flags);
	EXPECT_EQ(before.general, after.general);
	EXPECT_TRUE(perf_always_ran(fds[0]));
	ran = worker_run(WORKER, 100);
	EXPECT_COUNT(ran, perf_read(fds[1]));
}

TEST_F(perf, its_throttle_never_stops_a_threshold)
{
	const int socket = listener();
	struct account account = { 0 };
	struct set set;

	/* One interrupt in a tick. */
	set_knob(SAMPLE_RATE, 1);
	set_knob(PARAMETER("alert_rate"), 10000);
	set = set_watch(&EVERY(200003), 1, ON_THREAD(WORKER->pid), socket);
	expect_exact(_metadata, &set, &instructions, worker_run(WORKER, 10000));
	EXPECT_EQ(0, settle(&set, socket, &account));
	EXPECT_EQ(set_count(&set, 0) / 200003, account.crossings[0]);
	if (emulated)
		EXPECT_GT(account.alerts, account.crossings[0] / 2);
}

SUITE(neighbour);

/* Returns how many of perf's pinned events on general counters run beside the sets. */
static unsigned int counters_left(void)
{
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event event;
	int fds[MAX_COUNTERS];
	unsigned int left = 0;

	pick(&event, 1, 0);
	for (unsigned int i = 0; i < nr; i++)
		fds[i] = perf_pin(event.config, WORK_CPU, false);
	for (unsigned int i = 0; i < nr; i++)
		left += perf_always_ran(fds[i]);
	close_all(fds, nr);
	must_equal(nr - left, attr_u32(get_status().attr, GPMU_A_STATUS_HELD_GENERAL));
	return left;
}

TEST_F(neighbour, takes_one_counter_for_each_distinct_event)
{
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event events[3];
	struct set first, second;

	pick(events, 3, 0);
	first = set_create(events, 2);
	EXPECT_EQ(nr, counters_left());
	set_add(&first, ON_THREAD(WORKER->pid));
	EXPECT_EQ(nr - 2, counters_left());
	second = set_run(events + 1, 2, ON_ALL_CPUS);
	EXPECT_EQ(nr - 3, counters_left());
	set_close(&first);
	EXPECT_EQ(nr - 2, counters_left());
	ASSERT_EQ(0, ioctl(second.fd, GPMU_IOC_REMOVE, 0));
	EXPECT_EQ(nr, counters_left());
}

TEST_F(neighbour, leaves_two_while_it_takes_turns)
{
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event events[2 * MAX_COUNTERS];
	struct set set;

	/* Weak groups give way, and one that is not weak gets what it needs. */
	pick(events, 2 * nr, 0);
	group(events, nr, GPMU_EVENT_WEAK);
	set = set_run(events, 2 * nr, ON_THREAD(WORKER->pid));
	EXPECT_EQ(GPMU_LEFT_FOR_PERF, counters_left());
	perf_must_count(WORKER);
	set_close(&set);

	pick(events, 2 * nr, 0);
	group(events, nr - 1, 0);
	set_run(events, 2 * nr, ON_THREAD(WORKER->pid));
	EXPECT_EQ(1, counters_left());
}

TEST_F(neighbour, sets_of_different_tasks_share_their_counters)
{
	const unsigned int nr = nr_general() - 1;
	struct gpmu_ioc_event events[3 * MAX_COUNTERS];

	pick(events, 3 * nr, 0);
	set_run(events, nr, ON_THREAD(WORKER->pid));
	set_run(events + nr, nr, ON_THREAD(0));
	EXPECT_EQ(1, counters_left());
	/* Now two of them have to take turns anyway. */
	set_run(events + 2 * nr, nr, ON_THREAD(0));
	EXPECT_EQ(GPMU_LEFT_FOR_PERF, counters_left());
}

TEST_F(neighbour, a_threshold_on_many_cgroups_takes_a_counter_for_each_level)
{
	const unsigned int nr = nr_general();
	struct gpmu_ioc_event event;
	struct set set;

	pick(&event, 1, 0);
	event.trigger = GPMU_TRIGGER_EVERY;
	event.threshold = THRESHOLD;
	set = set_create(&event, 1);
	for (char name[] = "a"; *name < 'k'; (*name)++)
		set_add(&set, ON_CGROUP(cgroup_make(name)));
	EXPECT_EQ(nr - 1, counters_left());
	set_add(&set, ON_CGROUP(cgroup_make("a/inner")));
	EXPECT_EQ(nr - 2, counters_left());
}

#ifdef __x86_64__
static bool unconstrained(void)
{
	return info().flags & GPMU_INFO_PERF_UNCONSTRAINED;
}

TEST_F(neighbour, leaves_the_fixed_counter_for_top_down)
{
	const struct gpmu_ioc_event events[] = { instructions, USER(CYCLES), USER(X86_SLOTS) };
	const struct set set = set_run(events, 3, ON_CPU(WORK_CPU));

	expect_exact(_metadata, &set, events, worker_run(WORKER, 100));
	EXPECT_EQ(1 << GPMU_FIXED_INSTRUCTIONS | 1 << GPMU_FIXED_CYCLES,
		  attr_u32(get_status().attr, GPMU_A_STATUS_HELD_FIXED));
	EXPECT_EQ(0, read_register(WORK_CPU, "IA32_FIXED_CTR_CTRL") >> 4 * GPMU_FIXED_SLOTS);
}

TEST_F(perf, whether_its_driver_knows_the_processor_is_reported)
{
	const char *kernel = getenv("GPMU_KERNEL");

	need(emulated);
	EXPECT_EQ(!strcmp(kernel, "5.10") ||
			  (!strcmp(kernel, "6.1") && !strcmp(info().platform, "graniterapids")),
		  unconstrained());
}

/* Its events want the low counters, and come and go. */
TEST_F(perf, its_moves_lose_nothing)
{
	struct gpmu_ioc_event events[5] = { instructions, USER(CYCLES) }, theirs[3];
	struct set set;
	int fds[3];

	pick(events + 2, 1, 0);
	pick_wired(events + 3, 1, 0, LOW_COUNTERS);
	pick_wired(theirs, 3, 1, LOW_COUNTERS);
	pick(events + 4, 1, 1);
	set = set_run(events, 5, ON_THREAD(WORKER->pid));
	worker_begin_spinning(WORKER);
	for (int i = 0; i < 10; i++) {
		for (int j = 0; j < 3; j++)
			fds[j] = perf_open(perf_attr(theirs[j].config), WORKER->pid, -1);
		worker_await(WORKER, 200);
		if (i % 2)
			set_sum(&set);
		/* A driver that knows no constraints may put them where they cannot count. */
		for (int j = 0; j < 3 && !unconstrained(); j++)
			EXPECT_GT(perf_read(fds[j]), 0);
		close_all(fds, 3);
		perf_reschedule(WORK_CPU);
		worker_await(WORKER, 200);
	}
	expect_exact(_metadata, &set, events, worker_halt(WORKER));
}

/* Two tasks' events need counter 0, so its lease changes events at each switch. */
TEST_F(perf, a_lease_that_changes_events_stays_on_a_counter_that_suits_them)
{
	struct gpmu_ioc_event events[2], theirs[3];
	struct worker workers[2];
	struct set sets[2];
	uint64_t ran[2];

	pick_wired(events, 2, 0, FIRST_COUNTER);
	pick_wired(theirs, 3, 0, LOW_COUNTERS);
	for (int i = 0; i < 2; i++) {
		workers[i] = worker_new(WORK_CPU);
		sets[i] = set_run(events + i, 1, ON_THREAD(workers[i].pid));
	}
	perf_on_cgroup(workers[0].pid, WORK_CPU);
	for (int i = 0; i < 3; i++)
		perf_open(perf_attr(theirs[i].config), workers[1].pid, -1);
	for (int i = 0; i < 2; i++)
		worker_begin(&workers[i], op_naps(50, 50, workers[i].rest));
	for (int i = 0; i < 2; i++)
		ran[i] = worker_finish(&workers[i]);
	for (int i = 0; i < 2; i++) {
		const struct row row = set_verified(&sets[i]);

		/* The emulator drops less than one event at each change. */
		if (emulated)
			EXPECT_NEAR(emulated_count(events[i].config, ran[i]), row.value[0].count,
				    200);
		EXPECT_EQ(0, row.value[0].flags);
		EXPECT_ALWAYS_RAN(row, 0);
	}
}

TEST_F(perf, the_nmi_watchdog_runs_whichever_came_first)
{
	const struct gpmu_ioc_event events[] = { instructions, USER(CYCLES), EVERY(THRESHOLD) };

	for (int watchdog_first = 0; watchdog_first < 2; watchdog_first++) {
		struct set set;
		uint64_t ran;

		set_knob(WATCHDOG, watchdog_first);
		set = set_watch(events, 3, ON_THREAD(WORKER->pid), listener());
		ran = worker_run(WORKER, 100);
		set_knob(WATCHDOG, 1);
		ran += worker_run(WORKER, 100);
		EXPECT_EQ(4, enabled_counters(WORK_CPU));
		set_knob(WATCHDOG, 0);
		ran += worker_run(WORKER, 100);
		expect_exact(_metadata, &set, events, ran);
		set_close(&set);
	}
}

SUITE(nmi);

/* perf's NMI loads every lease again. It lands at each place in a switch, a read and an arming. */
TEST_F(nmi, anywhere_in_a_section_spoils_no_count)
{
	const struct gpmu_ioc_event events[] = { EVERY(20 * LAP + 1), instructions };
	const int socket = listener();
	struct account account = { 0 };
	uint64_t interrupts;
	struct set set;
	struct row row;
	int placed = 0;

	machine_will_change(false);
	interrupts = vpmu_stat(ST_PMI);
	set_knob(PARAMETER("alert_rate"), 100000);
	set = set_watch(events, 2, ON_THREAD(0), socket);
	for (int access = 1; access <= 10; access++) {
		for (int delay = 0; delay < 60; delay += 1 + delay / 10, placed++) {
			must(vpmu_place_nmi(access, delay));
			spin(7);
			usleep(1);
			set_sum(&set);
		}
	}
	must(vpmu_place_nmi(0, 0));
	EXPECT_EQ(0, settle(&set, socket, &account));
	row = set_verified(&set);
	/* Not every place gets its interrupt: on a debug kernel, about half do. */
	EXPECT_GT(vpmu_stat(ST_PMI) - interrupts, placed / 4);
	EXPECT_EQ(row.value[1].count, row.value[0].count);
	EXPECT_EQ(row.value[0].count / events[0].threshold, account.crossings[0]);
	EXPECT_NEAR(placed * 8 * LAP, row.value[1].count, placed * LAP);
	EXPECT_EQ(0, row.value[0].flags | row.value[1].flags);
}

TEST_F(nmi, of_thresholds_in_kernel_mode_spoil_no_count)
{
	struct gpmu_ioc_event events[] = { EVERY(997), EVERY(7), EVERY(5003), instructions };
	struct set set;
	struct row row;
	uint64_t ran;

	events[0].flags = GPMU_EVENT_KERNEL;
	events[1].flags = GPMU_EVENT_KERNEL;
	set_knob(PARAMETER("alert_rate"), 200);
	set = set_watch(events, 4, ON_THREAD(WORKER->pid), listener());
	ran = worker_play(WORKER, op_naps(200, 1, WORKER->rest));
	row = set_verified(&set);
	EXPECT_COUNT(ran, row.value[2].count);
	EXPECT_COUNT(ran, row.value[3].count);
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(0, row.value[i].flags);
}

/* The worker crosses, and within the interrupt's skid has perf take the counter for its own event. */
TEST_F(nmi, that_a_move_swallows_still_gives_its_alert)
{
	static char zeros[1 << 20];
	struct op *busy =
		op_call(0, NULL, SYS_read, open("/dev/zero", O_RDONLY), (long)zeros, sizeof(zeros));

	busy->next = busy;
	for (int trigger = GPMU_TRIGGER_EVERY; trigger <= GPMU_TRIGGER_ONCE; trigger++) {
		/* 100 laps have 204,600 branches. */
		struct gpmu_ioc_event event = EVERY(204000), theirs;
		const int socket = listener();
		struct worker worker;
		struct set set;
		int fd;

		machine_will_change(false);
		must(vpmu_set_skid(20000));
		pick_wired(&theirs, 1, 0, FIRST_COUNTER);
		fd = perf_pin(theirs.config, WORK_CPU, true);
		worker = worker_new(WORK_CPU);
		event.config = X86_BRANCHES;
		event.trigger = trigger;
		set = set_watch(&event, 1, ON_CPU(WORK_CPU), socket);
		worker_play(&worker,
			    op_call(100, worker.rest, SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE));
		/* The CPU stays busy, with too few branches in user mode to cross again. */
		worker_begin(&worker, busy);
		EXPECT_EQ(1, attr_u64(next_message(socket).attr, GPMU_A_ALERT_TOTAL));
		worker_kill(&worker);
		EXPECT_EQ(0, set_verified(&set).value[0].flags);
		set_close(&set);
		close(fd);
	}
}
#endif

TEST_HARNESS_MAIN
