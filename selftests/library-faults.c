// SPDX-License-Identifier: GPL-2.0-or-later
/* Sets and counters under faults, on each back end: a count is right or it is flagged. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "library.h"
#include "vm/model/control.h"

#define CPU1 "/sys/devices/system/cpu/cpu1/online"
/* An event that need not come with every piece of code. */
#ifdef __x86_64__
#define RARE "r2424"
#define RARE_CODE 0x2424
#else
#define RARE "r24"
#define RARE_CODE 0x24
#endif

FIXTURE(fault){};

FIXTURE_VARIANT(fault)
{
	const char *backend;
};

FIXTURE_VARIANT_ADD(fault, gpmu){ "gpmu" };
FIXTURE_VARIANT_ADD(fault, perf){ "perf" };

FIXTURE_SETUP(fault)
{
	if (!emulated())
		SKIP(return, "it needs the emulated PMU");
	setenv("GPMU_BACKEND", variant->backend, 1);
	move_to(0);
}

FIXTURE_TEARDOWN(fault)
{
	if (!emulated())
		return;
	vpmu_restore();
	put(CPU1, "1");
}

#define EXPECT_FLAGGED(flag, flags) EXPECT_EQ(flag, (uint32_t)(flags) & (flag))

/* Reads the set, and returns what one event has gained over all rows since @last. */
static struct gpmu_value step(struct gpmu_set *set, struct gpmu_snapshot **last, size_t event)
{
	struct gpmu_snapshot *now = gpmu_set_read(set), *diff = gpmu_snapshot_diff(*last, now);
	struct gpmu_snapshot *sum = gpmu_snapshot_aggregate(diff, GPMU_BY_ALL);
	struct gpmu_value value = *gpmu_snapshot_value(sum, 0, event);

	value.flags = gpmu_snapshot_get_flags(sum, 0, event);
	*last = now;
	return value;
}

#define EXPECT_EXACT(millions, step)                                                          \
	do {                                                                                  \
		const struct gpmu_value value = (step);                                       \
                                                                                              \
		EXPECT_EQ(0U, value.flags);                                                   \
		EXPECT_BETWEEN(value.count, (millions)*MILLION, (millions)*MILLION + 200000); \
	} while (0)

static struct gpmu_set *count_self(const char *events)
{
	struct gpmu_set *set = set_of(NULL, events, 0);

	return set && !gpmu_set_add_thread(set, 0, 0) && !gpmu_set_start(set) ? set : NULL;
}

TEST_F(fault, a_reset_is_flagged_and_counting_goes_on)
{
	struct gpmu_set *set = set_of(NULL, "instructions:u", 0);
	struct gpmu_snapshot *last = NULL;
	struct gpmu_value value;

	MUST(set && !gpmu_set_add_cpus(set, gpmu_cpus_parse("0")) && !gpmu_set_start(set));
	retire(MILLION);
	step(set, &last, 0);
	vpmu_reset(0);
	retire(MILLION);
	value = step(set, &last, 0);
	EXPECT_FLAGGED(GPMU_COUNT_DISTURBED, value.flags);
	EXPECT_LT(value.count, 2 * MILLION);
	retire(MILLION);
	EXPECT_EXACT(1, step(set, &last, 0));
}

/* The CPU is idle from the middle of the eviction on, so only a visit can find that. */
TEST(the_module_finds_a_brief_eviction_at_the_end_of_a_run)
{
	struct gpmu_snapshot *last = NULL;
	struct gpmu_set *set;
	cpu_set_t cpus;

	setenv("GPMU_BACKEND", "gpmu", true);
	move_to(1);
	set = count_self("instructions:u");
	MUST(set && vpmu_set_mediated(false));
	retire(MILLION);
	move_to(0);
	gpmu_set_stop(set);
	EXPECT_EXACT(1, step(set, &last, 0));

	move_to(1);
	gpmu_set_start(set);
	retire(MILLION);
	MUST(vpmu_set_room(0, 0) && vpmu_set_room(VPMU_ALL, VPMU_ALL));
	retire(MILLION);
	gpmu_set_stop(set);
	move_to(0);
	EXPECT_FLAGGED(GPMU_COUNT_DISTURBED, step(set, &last, 0).flags);
	MUST(!sched_getaffinity(0, sizeof(cpus), &cpus));
	EXPECT_TRUE(CPU_COUNT(&cpus) == 1 && CPU_ISSET(0, &cpus));
	vpmu_restore();
}

/* The span is long enough for any count of 32 bits. */
TEST_F(fault, a_zeroed_counter_adds_nothing_to_a_long_span)
{
	struct gpmu_set *set = set_of(NULL, "instructions:u", 0);
	struct gpmu_snapshot *last = NULL;
	struct gpmu_value value;

	MUST(set && !gpmu_set_add_cpus(set, gpmu_cpus_parse("0")) && !gpmu_set_start(set));
	retire(MILLION);
	step(set, &last, 0);
	usleep(100000);
	vpmu_zero(0);
	retire(MILLION / 2);
	value = step(set, &last, 0);
	EXPECT_FLAGGED(GPMU_COUNT_DISTURBED, value.flags);
	EXPECT_LT(value.raw, MILLION);
}

TEST_F(fault, a_true_zero_is_not_flagged)
{
	struct gpmu_set *set = count_self(RARE ":u,instructions:u");
	struct gpmu_snapshot *last = NULL;

	MUST(set);
	vpmu_deny(RARE_CODE);
	gpmu_set_stop(set);
	step(set, &last, 0);
	gpmu_set_start(set);
	retire(MILLION);
	gpmu_set_stop(set);
	EXPECT_EXACT(0, step(set, &last, 0));
	EXPECT_EXACT(1, step(set, &(struct gpmu_snapshot *){ NULL }, 1));
}

TEST_F(fault, frozen_and_slow_counters_are_flagged)
{
	for (int slow = 0; slow < 2; slow++) {
		struct gpmu_set *set = count_self(RARE ":u,branches:u,instructions:u");
		struct gpmu_snapshot *last = NULL;

		MUST(set);
		if (slow)
			vpmu_set_rate(1);
		else
			vpmu_set_room(0, VPMU_ALL);
		retire(MILLION);
		gpmu_set_stop(set);
		EXPECT_FLAGGED(GPMU_COUNT_DISTURBED, step(set, &last, 0).flags);
		vpmu_restore();
		gpmu_set_start(set);
		/* The module takes a moment to trust the counters again, and flags that time. */
		for (int tries = 0; tries < 300 && step(set, &last, 2).flags; tries++)
			usleep(10000);
		retire(MILLION);
		EXPECT_EXACT(1, step(set, &last, 2));
		gpmu_set_free(set);
	}
}

TEST(perf_flags_and_revives_a_cpus_counter_that_stays_stopped)
{
	struct gpmu_set *set = set_of(gpmu_machine_open(GPMU_BACKEND_PERF), "instructions:u", 0);
	struct gpmu_snapshot *last = NULL;

	if (!emulated())
		SKIP(return, "it needs the emulated PMU");
	MUST(set && !gpmu_set_add_cpus(set, gpmu_cpus_parse("1")) && !gpmu_set_start(set));
	move_to(1);
	retire(MILLION);
	/* More room does not thaw a counter. */
	vpmu_set_room(0, 0);
	vpmu_set_room(VPMU_ALL, VPMU_ALL);
	retire(MILLION);
	move_to(0);
	EXPECT_FLAGGED(GPMU_COUNT_DISTURBED, step(set, &last, 0).flags);
	EXPECT_EQ(0, sched_getcpu());
	move_to(1);
	retire(MILLION);
	EXPECT_EXACT(1, step(set, &last, 0));
}

TEST(perf_checks_the_callers_counter_before_a_stop)
{
	struct gpmu_set *set = set_of(gpmu_machine_open(GPMU_BACKEND_PERF), "instructions:u", 0);
	struct gpmu_value value;

	if (!emulated())
		SKIP(return, "it needs the emulated PMU");
	/* A switch would revive the counter. */
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	MUST(set && !gpmu_set_add_thread(set, 0, 0) && !gpmu_set_start(set));
	retire(MILLION);
	vpmu_set_room(0, 0);
	vpmu_set_room(VPMU_ALL, VPMU_ALL);
	retire(MILLION);
	gpmu_set_stop(set);
	value = value_of(set, 0, 0);
	EXPECT_TRUE(value.count >= 2 * MILLION || (value.flags & GPMU_COUNT_DISTURBED));
}

TEST(perf_revives_a_cpus_counter_of_any_event)
{
	struct gpmu_set *set = set_of(gpmu_machine_open(GPMU_BACKEND_PERF), RARE ":u", 0);
	struct gpmu_snapshot *last = NULL;

	if (!emulated())
		SKIP(return, "it needs the emulated PMU");
	move_to(0);
	MUST(set && !gpmu_set_add_cpus(set, gpmu_cpus_parse("1")) && !gpmu_set_start(set));
	vpmu_set_room(0, 0);
	vpmu_set_room(VPMU_ALL, VPMU_ALL);
	/* The first check may find what was counted before the eviction. */
	step(set, &last, 0);
	usleep(1000000);
	step(set, &last, 0);
	move_to(1);
	retire(MILLION);
	move_to(0);
	EXPECT_GE(step(set, &last, 0).count, MILLION / 65536 * RARE_CODE);
}

static pid_t keep_cpu_1_busy(void)
{
	const pid_t pid = fork();

	if (pid < 0)
		abort();
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (move_to(1);;)
		retire(MILLION);
}

/* A phase without the event, here that of an idle CPU, is no fault. */
TEST(perf_tells_an_evicted_counter_of_any_event_from_an_idle_one)
{
	struct gpmu_set *set = set_of(gpmu_machine_open(GPMU_BACKEND_PERF), RARE ":u", 0);
	struct gpmu_snapshot *last = NULL;
	uint32_t flags = 0;
	pid_t busy;

	if (!emulated())
		SKIP(return, "it needs the emulated PMU");
	move_to(0);
	MUST(set && !gpmu_set_add_cpus(set, gpmu_cpus_parse("1")) && !gpmu_set_start(set));
	busy = keep_cpu_1_busy();
	for (int i = 0; i < 5; i++) {
		usleep(110000);
		EXPECT_EQ(0U, step(set, &last, 0).flags);
		if (i == 0 || i == 3)
			kill(busy, i ? SIGCONT : SIGSTOP);
	}
	vpmu_set_room(0, 0);
	vpmu_set_room(VPMU_ALL, VPMU_ALL);
	for (int i = 0; i < 2; i++) {
		usleep(110000);
		flags |= step(set, &last, 0).flags;
	}
	EXPECT_FLAGGED(GPMU_COUNT_DISTURBED, flags);
	kill(busy, SIGKILL);
	waitpid(busy, NULL, 0);
}

#ifdef __x86_64__
/* Not on Arm, where a busy second is a billion emulated instructions. */
TEST(perf_finds_an_evicted_counter_of_any_event_in_a_run_that_is_read_once)
{
	struct gpmu_set *set = set_of(gpmu_machine_open(GPMU_BACKEND_PERF), RARE ":u", 0);
	struct pollfd follow = { .events = POLLIN };
	pid_t busy;

	if (!emulated())
		SKIP(return, "it needs the emulated PMU");
	move_to(0);
	MUST(set && !gpmu_set_add_cpus(set, gpmu_cpus_parse("1")) && !gpmu_set_start(set));
	follow.fd = gpmu_set_get_fd(set);
	busy = keep_cpu_1_busy();
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(1, poll(&follow, 1, 10000));
		EXPECT_EQ(0, gpmu_set_follow(set));
		if (!i)
			MUST(vpmu_set_room(0, 0) && vpmu_set_room(VPMU_ALL, VPMU_ALL));
	}
	kill(busy, SIGKILL);
	waitpid(busy, NULL, 0);
	gpmu_set_stop(set);
	EXPECT_FLAGGED(GPMU_COUNT_DISTURBED, value_of(set, 0, 0).flags);
}
#endif

TEST(perf_notices_a_shortage_between_two_reads)
{
	struct gpmu_set *set = set_of(gpmu_machine_open(GPMU_BACKEND_PERF), "instructions:u", 0);
	struct pollfd follow = { .events = POLLIN };
	struct gpmu_snapshot *last = NULL;

	if (!emulated())
		SKIP(return, "it needs the emulated PMU");
	MUST(set && !gpmu_set_add_thread(set, 0, 0) && !gpmu_set_start(set));
	follow.fd = gpmu_set_get_fd(set);
	retire(MILLION);
	vpmu_set_room(0, 0);
	retire(MILLION);
	EXPECT_EQ(1, poll(&follow, 1, 10000));
	EXPECT_EQ(0, gpmu_set_follow(set));
	vpmu_restore();
	retire(MILLION);
	EXPECT_FLAGGED(GPMU_COUNT_DISTURBED, step(set, &last, 0).flags);
}

static void stopped_counter(struct __test_metadata *_metadata)
{
	struct gpmu_counter *counter = gpmu_counter_open("branches:u,instructions:u");
	uint64_t before[2], after[2];

	MUST(counter && !gpmu_counter_read(counter, before, 2));
	EXPECT_EQ(0, gpmu_counter_check(counter));
	EXPECT_EQ(0, gpmu_counter_read(counter, before, 2));
	vpmu_set_room(0, VPMU_ALL);
	retire(MILLION);
	EXPECT_FLAGGED(GPMU_COUNT_DISTURBED, gpmu_counter_read(counter, before, 2) |
						     gpmu_counter_read(counter, before, 2));
	vpmu_restore();
	for (int tries = 0; tries < 300 && gpmu_counter_read(counter, before, 2); tries++)
		usleep(10000);
	retire(MILLION);
	EXPECT_EQ(0, gpmu_counter_read(counter, after, 2));
	EXPECT_BETWEEN(after[1] - before[1], MILLION, MILLION + 20000);
	gpmu_counter_close(counter);
}

TEST_F(fault, a_stopped_counter_is_flagged_by_the_next_read)
{
	stopped_counter(_metadata);
#ifdef __x86_64__
	ASSERT_TRUE(put("/sys/bus/event_source/devices/cpu/rdpmc", "2"));
	stopped_counter(_metadata);
	put("/sys/bus/event_source/devices/cpu/rdpmc", "1");
#endif
}

TEST_F(fault, a_cpu_that_worked_and_left_is_counted_or_flagged)
{
	struct gpmu_set *set = set_of(NULL, "instructions:u", 0);
	struct gpmu_snapshot *last = NULL;
	struct gpmu_value value;

	MUST(set && put(CPU1, "0") && !gpmu_set_add_cpus(set, NULL) && !gpmu_set_start(set));
	EXPECT_EQ(0U, step(set, &last, 0).flags);
	ASSERT_TRUE(put(CPU1, "1"));
	move_to(1);
	retire(10 * MILLION);
	move_to(0);
	ASSERT_TRUE(put(CPU1, "0"));
	value = step(set, &last, 0);
	EXPECT_TRUE(value.count >= 10 * MILLION || (value.flags & GPMU_COUNT_OFFLINE));
	EXPECT_EQ(0U, step(set, &last, 0).flags);
}

static struct gpmu_value count_command(const char *command)
{
	struct gpmu_set *set = set_of(NULL, "instructions:u", 0);
	int gate[2];
	pid_t pid;

	if (!set || pipe(gate))
		return (struct gpmu_value){};
	pid = fork();
	if (!pid) {
		if (read(gate[0], gate, 1) == 1)
			execlp("sh", "sh", "-c", command, NULL);
		_exit(1);
	}
	if (gpmu_set_add_process(set, pid, GPMU_ADD_COMMAND) || gpmu_set_start(set) ||
	    write(gate[1], "", 1) != 1)
		return (struct gpmu_value){};
	while (!waitpid(pid, NULL, WNOHANG)) {
		poll(&(struct pollfd){ gpmu_set_get_fd(set), POLLIN, 0 }, 1, 20);
		gpmu_set_follow(set);
	}
	return value_of(set, 0, 0);
}

TEST_F(fault, a_set_uid_child_is_counted_or_flagged)
{
	struct gpmu_value value;

	ASSERT_EQ(0,
		  system("cp \"$(which loop)\" /tmp/suid; chown 1 /tmp/suid; chmod 4755 /tmp/suid"));
	value = count_command("loop; loop; true");
	EXPECT_EQ(0U, value.flags);
	EXPECT_GT(value.count, 4 * MILLION);
	value = count_command("loop; /tmp/suid; true");
	EXPECT_EQ(value.count > 4 * MILLION ? 0 : GPMU_COUNT_MISSED, value.flags);
	unlink("/tmp/suid");
}

static void *sleep_forever(void *tid)
{
	__atomic_store_n((pid_t *)tid, gettid(), __ATOMIC_RELEASE);
	pause();
	return NULL;
}

TEST_F(fault, a_thread_named_twice_counts_once)
{
	struct gpmu_set *set = set_of(NULL, "instructions:u", 0);
	pthread_t thread;
	pid_t tid = 0;

	pthread_create(&thread, NULL, sleep_forever, &tid);
	while (!__atomic_load_n(&tid, __ATOMIC_ACQUIRE))
		usleep(1000);
	MUST(set && !gpmu_set_add_process(set, 0, 0));
	EXPECT_EQ(-EEXIST, gpmu_set_add_process(set, tid, 0));
	EXPECT_EQ(-EEXIST, gpmu_set_add_thread(set, tid, 0));
}

TEST_F(fault, a_cgroup_that_is_made_again_is_counted_again)
{
	struct gpmu_set *set = set_of(NULL, "instructions:u", 0);
	struct gpmu_snapshot *last = NULL;
	struct pollfd follow = { .events = POLLIN };

	MUST(set && !chdir(gpmu_cgroup_root()) && !gpmu_set_start(set));
	put("cgroup.subtree_control", "+pids");
	MUST(!mkdir("again", 0755) && !gpmu_set_add_cgroup(set, "again/", NULL));
	retire_in("again/cgroup.procs", MILLION);
	ASSERT_EQ(0, rmdir("again"));
	EXPECT_EQ(GPMU_COUNT_GONE, step(set, &last, 0).flags);
	EXPECT_STREQ("/again", gpmu_snapshot_get_target_name(last, 0));

	/* A read comes too late to see the new one's start. */
	ASSERT_EQ(0, mkdir("again", 0755));
	retire_in("again/cgroup.procs", MILLION);
	EXPECT_EQ(GPMU_COUNT_MISSED, step(set, &last, 0).flags);

	follow.fd = gpmu_set_get_fd(set);
	retire_in("again/cgroup.procs", 2 * MILLION);
	ASSERT_EQ(0, rmdir("again"));
	MUST(poll(&follow, 1, 10000) == 1 && !gpmu_set_follow(set));
	ASSERT_EQ(0, mkdir("again", 0755));
	MUST(poll(&follow, 1, 10000) == 1 && !gpmu_set_follow(set));
	EXPECT_EQ(0, poll(&follow, 1, 0));
	retire_in("again/cgroup.procs", 4 * MILLION);
	EXPECT_EXACT(6, step(set, &last, 0));
	EXPECT_BETWEEN(step(set, &(struct gpmu_snapshot *){ NULL }, 0).count, 7 * MILLION,
		       7 * MILLION + 200000);

	MUST(!gpmu_set_remove(set, 0) && gpmu_set_add_late_cgroup(set, "/brief", NULL) == 1);
	EXPECT_EQ(GPMU_COUNT_MISSED | GPMU_COUNT_GONE, step(set, &last, 0).flags);
	EXPECT_EQ(0, rmdir("again"));
}

static int nr_reads;

/* A whole read lies between any two changes. */
static void *remake_cgroup(void *done)
{
	move_to(1);
	for (int i = 0; i < 20; i++) {
		const int until = __atomic_load_n(&nr_reads, __ATOMIC_SEQ_CST) + 2;

		while (__atomic_load_n(&nr_reads, __ATOMIC_SEQ_CST) < until)
			usleep(1000);
		if (i % 2 ? mkdir("remade", 0755) : rmdir("remade"))
			abort();
	}
	__atomic_store_n((bool *)done, true, __ATOMIC_SEQ_CST);
	return NULL;
}

TEST_F(fault, a_cgroup_that_is_made_during_a_read_has_missed_nothing)
{
	struct gpmu_set *set = set_of(NULL, "instructions:u", 0);
	uint32_t flags = 0;
	pthread_t thread;
	bool done = false;

	MUST(set && !chdir(gpmu_cgroup_root()) && !mkdir("remade", 0755));
	MUST(!gpmu_set_add_cgroup(set, "remade", NULL) && !gpmu_set_start(set));
	MUST(gpmu_set_get_fd(set) >= 0 && !pthread_create(&thread, NULL, remake_cgroup, &done));
	while (!__atomic_load_n(&done, __ATOMIC_SEQ_CST)) {
		struct gpmu_snapshot *now = gpmu_set_read(set);

		MUST(now);
		flags |= gpmu_snapshot_get_flags(now, 0, 0);
		gpmu_snapshot_free(now);
		__atomic_add_fetch(&nr_reads, 1, __ATOMIC_SEQ_CST);
	}
	pthread_join(thread, NULL);
	EXPECT_EQ(0U, flags & GPMU_COUNT_MISSED);
	EXPECT_EQ(0, rmdir("remade"));
}

TEST(a_pause_is_flagged_and_not_estimated)
{
	struct gpmu_set *set = set_of(NULL, "instructions:u", 0);
	struct gpmu_pause *pause;
	struct gpmu_value value;

	move_to(0);
	MUST(set && !gpmu_set_add_thread(set, 0, 0) && !gpmu_set_start(set));
	retire(MILLION);
	pause = gpmu_pause_begin();
	MUST(pause);
	retire(20 * MILLION);
	gpmu_pause_end(pause);
	value = value_of(set, 0, 0);
	EXPECT_EQ(GPMU_COUNT_PAUSED | GPMU_COUNT_PARTIAL, value.flags);
	EXPECT_BETWEEN(value.count, MILLION, MILLION + 100000);
}

TEST_HARNESS_MAIN
