// SPDX-License-Identifier: GPL-2.0-or-later
/* Giving the counters up and taking them again: pause, hotplug and suspend. */
#include "common/test.h"

SUITE_FOR_EACH_KIND(gap);

TEST_F(gap, a_pause_is_time_not_running)
{
	const struct set set = set_run(&instructions, 1, AROUND_WORKER);
	const uint64_t ran = worker_run(WORKER, 100);
	const int pause = pause_counters();
	const struct row before = set_sum(&set);
	struct row during, after;

	EXPECT_EQ(GPMU_STATE_PAUSED, info().state);
	EXPECT_EQ(0, enabled_counters(WORK_CPU));
	perf_must_count(WORKER);
	during = set_sum(&set);
	EXPECT_COUNT(ran, during.value[0].count);
	EXPECT_GT(during.head.enabled_ns, before.head.enabled_ns);
	EXPECT_EQ(before.value[0].running_ns, during.value[0].running_ns);
	ASSERT_EQ(0, ioctl(pause, GPMU_IOC_RESUME, 0));
	must_count(&set, WORKER);
	after = set_sum(&set);
	EXPECT_EQ(0, after.value[0].flags);
	/* All the time that was missed is known to have been a pause. */
	EXPECT_EQ((after.head.enabled_ns - after.value[0].running_ns + MSEC - 1) / MSEC,
		  after.head.paused_ms);
	EXPECT_GT(after.head.paused_ms, 0);
}

TEST_F(gap, pauses_under_a_running_task_invent_nothing)
{
	const struct set set = set_run(&instructions, 1, AROUND_WORKER);
	uint64_t count;

	worker_begin_spinning(WORKER);
	for (int i = 0; i < 3; i++) {
		const int pause = pause_counters();

		count = set_count(&set, 0);
		worker_await(WORKER, 101);
		EXPECT_EQ(count, set_count(&set, 0));
		close(pause);
		eventually(info().state == GPMU_STATE_ACTIVE);
		worker_await(WORKER, 101);
		EXPECT_GE(set_count(&set, 0), count + 100 * LAP);
	}
	count = worker_halt(WORKER);
	EXPECT_LE(set_count(&set, 0), count - 300 * LAP);
}

TEST_F(gap, a_cpu_comes_back_without_a_spike)
{
	const struct set set = set_run(&instructions, 1, AROUND_WORKER);
	const uint64_t ran = worker_run(WORKER, 100);
	struct row offline, later;

	cpu_set_online(WORK_CPU, false);
	offline = set_sum(&set);
	sleep_ms(10);
	later = set_sum(&set);
	EXPECT_EQ(variant->kind == GPMU_KIND_THREAD ? 0 : GPMU_ROW_OFFLINE, later.head.flags);
	EXPECT_EQ(offline.head.enabled_ns, later.head.enabled_ns);
	cpu_set_online(WORK_CPU, true);
	pin(WORKER->pid, WORK_CPU);
	later = set_row(&set, GPMU_READ_SUM_CPUS | GPMU_READ_VERIFY, 0);
	EXPECT_COUNT(ran, later.value[0].count);
	EXPECT_EQ(0, later.head.flags | later.value[0].flags);
	must_count(&set, WORKER);
}

TEST_F(gap, a_cpu_that_was_offline_at_first_counts)
{
	const struct target target = AROUND_WORKER;
	struct set set;

	cpu_set_online(WORK_CPU, false);
	set = set_run(&instructions, 1, target);
	EXPECT_EQ(0, set_sum(&set).head.enabled_ns);
	cpu_set_online(WORK_CPU, true);
	pin(WORKER->pid, WORK_CPU);
	must_count(&set, WORKER);
}

SUITE(pause);

TEST_F(pause, a_task_is_exact_when_its_cpu_goes_from_under_it)
{
	const struct set sets[] = {
		set_run(&instructions, 1, ON_THREAD(WORKER->pid)),
		set_run(&instructions, 1, target_around(GPMU_KIND_CGROUP, WORKER->pid)),
	};
	uint64_t ran;

	worker_begin_spinning(WORKER);
	for (int i = 0; i < 2; i++) {
		worker_await(WORKER, 10);
		cpu_set_online(WORK_CPU, false);
		worker_await(WORKER, 10);
		cpu_set_online(WORK_CPU, true);
		pin(WORKER->pid, WORK_CPU);
	}
	ran = worker_halt(WORKER);
	for (int i = 0; i < 2; i++) {
		const struct row row = set_sum(&sets[i]);

		/* The counters may leave the CPU before the task does, but then the row says so. */
		EXPECT_LE(row.value[0].count, ran + (emulated ? 0 : ran / 100));
		if (row.value[0].running_ns == row.head.enabled_ns)
			EXPECT_COUNT(ran, row.value[0].count);
	}
	for (int i = 0; i < 2; i++)
		must_count(&sets[i], WORKER);
}

TEST_F(pause, a_cpu_that_comes_up_during_one_stays_lent)
{
	const struct set set = set_run(&instructions, 1, ON_CPU(WORK_CPU));
	int pause;

	cpu_set_online(WORK_CPU, false);
	pause = pause_counters();
	cpu_set_online(WORK_CPU, true);
	pin(WORKER->pid, WORK_CPU);
	EXPECT_EQ(0, enabled_counters(WORK_CPU));
	close(pause);
	must_count(&set, WORKER);
}

TEST_F(pause, lasts_until_the_last_holder_dies)
{
	struct set set = set_run(&instructions, 1, ON_THREAD(WORKER->pid)), refused;
	const int first = pause_counters(), second = pause_counters();
	struct worker holder = worker_new(WORK_CPU);

	EXPECT_EQ(-EBUSY, set_try_create(&refused, &instructions, 1, NO_SOCKET));
	EXPECT_EQ(GPMU_REASON_PAUSED, refused.refusal.reason);
	EXPECT_EQ(getpid(), refused.refusal.holder);

	/* One file holds one pause, however often it asks. */
	ioctl(second, GPMU_IOC_PAUSE, 0);
	ASSERT_EQ(0, ioctl(first, GPMU_IOC_RESUME, 0));
	ioctl(first, GPMU_IOC_RESUME, 0);
	close(first);
	close(second);
	EXPECT_EQ(GPMU_STATE_PAUSED, info().state);
	worker_kill(&holder);
	must_count(&set, WORKER);
}

TEST_F(pause, a_set_can_change_and_go_during_one)
{
	struct set set = set_create(&instructions, 1);
	const struct set leaves = set_run(&instructions, 1, ON_ALL_CPUS);
	int pause = pause_counters();

	set_add(&set, ON_FAMILY(WORKER->pid));
	set_start(&set);
	set_close(&leaves);
	worker_run(WORKER, 10);
	EXPECT_EQ(0, set_count(&set, 0) + enabled_counters(WORK_CPU));
	close(pause);
	must_count(&set, WORKER);

	pause = pause_counters();
	set_close(&set);
	close(pause);
	await_idle();
}

/* The thread that takes WORK_CPU offline, and so is the last to run there. */
static pid_t stopper(void)
{
	char path[32], name[32], wanted[32];

	snprintf(wanted, sizeof(wanted), "migration/%d\n", WORK_CPU);
	for (pid_t pid = 2;; pid++) {
		FILE *comm;

		must(pid < 100000);
		snprintf(path, sizeof(path), "/proc/%d/comm", pid);
		comm = fopen(path, "r");
		if (!comm)
			continue;
		must(fgets(name, sizeof(name), comm) && !fclose(comm));
		if (!strcmp(name, wanted))
			return pid;
	}
}

/* A tally that stayed there would gain the time offline, and could not be called off to be freed. */
TEST_F(pause, no_tally_stays_on_a_cpu_that_is_offline)
{
	struct target root = ON_CGROUP(cgroup_root());
	uint64_t online_ns = now_ns();
	struct set sets[2];

	root.cpus = 1 << WORK_CPU;
	sets[0] = set_run(&instructions, 1, root);
	sets[1] = set_run(&instructions, 1, ON_THREAD(stopper()));
	cpu_set_online(WORK_CPU, false);
	online_ns = now_ns() - online_ns;
	sleep_ms(500 + 2 * online_ns / MSEC);
	online_ns -= now_ns();
	cpu_set_online(WORK_CPU, true);
	for (int i = 0; i < 2; i++) {
		const uint64_t enabled_ns = set_sum(&sets[i]).head.enabled_ns;

		EXPECT_LT(enabled_ns, online_ns + now_ns());
	}
}

/* The last set of cgroups closes while a CPU whose every task it counts is going offline. */
TEST_F(pause, a_set_on_the_root_cgroup_closes_during_hotplug)
{
	const struct set other = set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	volatile bool *done = shared_alloc(sizeof(*done));
	const int root = cgroup_root();
	const pid_t pid = spawn();

	if (!pid) {
		for (int i = 0; i < 6; i++) {
			cpu_set_online(WORK_CPU, false);
			cpu_set_online(WORK_CPU, true);
		}
		*done = true;
		_exit(0);
	}
	while (!*done) {
		const struct set set = set_run(&instructions, 1, ON_CGROUP(root));

		usleep(200);
		set_close(&set);
	}
	ASSERT_EQ(0, reap(pid));
	pin(WORKER->pid, WORK_CPU);
	must_count(&other, WORKER);
}

/* The emulated Arm machine cannot suspend. */
#ifdef __x86_64__
TEST_F(pause, counts_and_alerts_go_on_after_a_suspend)
{
	const int socket = listener();
	struct account account = { 0 };
	struct worker on_boot_cpu = worker_new(TEST_CPU);
	const struct set sets[] = {
		set_run(&instructions, 1, ON_CPU(WORK_CPU)),
		set_watch(&EVERY(100003), 1, ON_THREAD(on_boot_cpu.pid), socket),
	};
	uint64_t ran;

	need(can_suspend());
	ran = worker_run(&on_boot_cpu, 110);
	suspend();
	pin(WORKER->pid, WORK_CPU);
	must_count(&sets[0], WORKER);
	set_flush(&sets[1], NULL);
	drain(socket, &account);
	account.alerts = 0;
	worker_begin_spinning(&on_boot_cpu);
	eventually((drain(socket, &account), account.alerts > 2));
	ran += worker_halt(&on_boot_cpu);
	EXPECT_EQ(0, settle(&sets[1], socket, &account));
	EXPECT_COUNT(ran, set_count(&sets[1], 0));
	EXPECT_EQ(ran / 100003, account.crossings[0]);
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(0, set_row(&sets[i], GPMU_READ_VERIFY, 0).value[0].flags);
}
#endif

TEST_HARNESS_MAIN
