// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each user's limits, and work that grows no faster than the job.
 *
 * guest: emeraldrapids
 * guest: axion
 * guest-routine: emeraldrapids memory=2048 -- -t many_threads
 */
#include <sched.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "common/test.h"
#include "vm/model/stats.h"

SUITE(limit);

static const struct gpmu_ioc_event *many_events(void)
{
	static struct gpmu_ioc_event events[GPMU_MAX_EVENTS];

	for (int i = 0; i < GPMU_MAX_EVENTS; i++)
		events[i] = instructions;
	return events;
}

static int try_create_as(uid_t uid)
{
	const pid_t pid = spawn();
	struct set set;

	if (!pid) {
		become(uid, 0);
		_exit(-set_try_create(&set, &instructions, 1, NO_SOCKET));
	}
	return -reap(pid);
}

TEST_F(limit, sets_for_each_user)
{
	struct op *rest = shared_alloc(sizeof(*rest));
	struct worker holder;
	pid_t pid;

	set_knob(PARAMETER("max_sets"), 3);
	pid = spawn();
	if (!pid) {
		struct set set;

		become(USER_UID, 0);
		for (int i = 0; i < 3; i++)
			set_create(&instructions, 1);
		must_equal(-EDQUOT, set_try_create(&set, &instructions, 1, NO_SOCKET));
		must_equal(GPMU_REASON_MAX_SETS, set.refusal.reason);
		must_equal(3, set.refusal.limit);
		worker_main(rest);
	}
	holder = worker_adopt(pid, rest);
	EXPECT_EQ(-EDQUOT, try_create_as(USER_UID));
	EXPECT_EQ(0, try_create_as(OTHER_UID));
	worker_kill(&holder);
	EXPECT_EQ(0, try_create_as(USER_UID));
}

TEST_F(limit, tasks_are_refused_or_flagged_as_missed)
{
	struct worker workers[3];
	struct op *missed = op_exit(50);
	struct set set;
	uint64_t ran;

	set_knob(PARAMETER("max_tasks"), 2);
	become(USER_UID, 0);
	for (int i = 0; i < 3; i++)
		workers[i] = worker_new(WORK_CPU);
	set = set_run(&instructions, 1, ON_FAMILY(workers[0].pid));
	set_add(&set, ON_THREAD(workers[1].pid));
	EXPECT_EQ(-EDQUOT, set_try_add(&set, ON_THREAD(workers[2].pid)));
	EXPECT_EQ(GPMU_REASON_MAX_TASKS, set.refusal.reason);
	EXPECT_EQ(2, set.refusal.limit);

	ran = worker_play(&workers[0], op_fork(1, missed, workers[0].rest));
	EXPECT_COUNT(ran - op_cost(missed), set_count(&set, 0));
	EXPECT_EQ(GPMU_ROW_MISSED, set_sum(&set).head.flags);
	worker_kill(&workers[1]);
	eventually(!set_try_add(&set, ON_THREAD(workers[2].pid)));
}

/* Makes large sets until that is refused, closes them, and returns how many there were. */
static unsigned int fill_memory(void)
{
	struct set sets[100], *set = sets;
	int ret;

	while (!(ret = set_try_create(set, many_events(), GPMU_MAX_EVENTS, NO_SOCKET)))
		must(++set < sets + ARRAY_SIZE(sets));
	must_equal(-EDQUOT, ret);
	must_equal(GPMU_REASON_MAX_MEMORY, set->refusal.reason);
	must_equal(1, set->refusal.limit);
	for (struct set *at = sets; at < set; at++)
		set_close(at);
	return set - sets;
}

TEST_F(limit, memory_is_bounded_and_comes_back)
{
	struct worker worker;
	unsigned int fit;
	struct set set;

	set_knob(PARAMETER("max_memory_mib"), 1);
	become(USER_UID, 0);
	worker = worker_new(WORK_CPU);
	set_create(&instructions, 1);
	fit = fill_memory();
	EXPECT_GT(fit, 0);
	set = set_run(many_events(), GPMU_MAX_EVENTS, ON_FAMILY(worker.pid));
	for (int i = 0; i < 20; i++)
		worker_play(&worker, op_fork(0, op_exit(0), worker.rest));
	set_close(&set);
	eventually(fill_memory() == fit);
}

TEST_F(limit, memory_is_charged_to_the_callers_cgroup)
{
	const char *const current = "/sys/fs/cgroup/gpmu-test/memory.current";
	long before;

	need(!try_write("/sys/fs/cgroup/cgroup.subtree_control", "+memory"));
	cgroup_enter(cgroup_make("a"), getpid());
	many_events();
	before = read_number(current);
	for (int i = 0; i < 100; i++)
		set_create(many_events(), GPMU_MAX_EVENTS);
	EXPECT_GT(read_number(current) - before, 100 * GPMU_MAX_EVENTS * GPMU_NAME_SIZE / 2);
}

TEST_F(limit, events_that_follow_one_thread)
{
	struct set first = set_run(many_events(), GPMU_MAX_EVENTS, ON_THREAD(WORKER->pid));
	struct set last = set_create(&instructions, 1);

	for (int i = 1; i < GPMU_MAX_TASK_EVENTS / GPMU_MAX_EVENTS; i++)
		set_run(many_events(), GPMU_MAX_EVENTS, ON_THREAD(WORKER->pid));
	EXPECT_EQ(-EDQUOT, set_try_add(&last, ON_THREAD(WORKER->pid)));
	EXPECT_EQ(GPMU_REASON_MAX_TASK_EVENTS, last.refusal.reason);
	EXPECT_EQ(GPMU_MAX_TASK_EVENTS, last.refusal.limit);
	must_count(&first, WORKER);
	set_close(&first);
	EXPECT_EQ(0, set_try_add(&last, ON_THREAD(WORKER->pid)));
}

SUITE(scale);

/* Kernel instructions on every CPU, which unlike time do not depend on the host. */
static uint64_t work_done(void)
{
	return emulated ? vpmu_tally(ST_INSN_OS).all : 0;
}

/* The work of adding, starting, reading, stopping and closing @nr targets. */
static uint64_t use_targets(const struct target *targets, unsigned int nr, struct worker *worker)
{
	const uint64_t before = work_done();
	struct set set = set_create(&instructions, 1);
	uint64_t ran;

	for (unsigned int i = 0; i < nr; i++)
		set_add(&set, targets[i]);
	set_start(&set);
	ran = worker_run(worker, 10);
	set_stop(&set);
	must(set_count(&set, 0) >= ran && set_count(&set, nr - 1) < 2 * ran);
	set_close(&set);
	return work_done() - before;
}

TEST_F(scale, a_thousand_cgroups)
{
	static struct target targets[1000];
	const struct rlimit files = { 2000, 2000 };
	uint64_t few, many;
	char name[16];

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));
	for (int i = 0; i < 1000; i++) {
		snprintf(name, sizeof(name), "%d", i);
		targets[i] = ON_CGROUP(cgroup_make(name));
	}
	cgroup_enter(targets[0].object, WORKER->pid);
	set_run(&instructions, 1, targets[0]);
	few = use_targets(targets, 100, WORKER);
	many = use_targets(targets, 1000, WORKER);
	TH_LOG("%" PRIu64 " instructions for 100, %" PRIu64 " for 1,000", few, many);
	EXPECT_LE(many, 20 * few);
}

static struct worker worker_with_threads(unsigned int nr)
{
	struct worker worker = worker_new(WORK_CPU);
	struct op *script = worker.rest;

	/* A thread that would be joined, but is not. Its process stops, and it with it. */
	for (unsigned int i = 1; i < nr; i++) {
		script = op_thread(0, op_call(0, NULL, SYS_ppoll, 0), script);
		script->next = script->next->next;
	}
	worker_play(&worker, script);
	return worker;
}

static uint64_t follow_threads(unsigned int nr)
{
	struct worker worker = worker_with_threads(nr);
	uint64_t work = work_done();
	const struct set set = set_run(&instructions, 1, ON_FAMILY(worker.pid));

	set_sum(&set);
	set_stop(&set);
	must_equal(nr, attr_u32(get_set(set.id).attr, GPMU_A_SET_TASKS));
	set_close(&set);
	work = work_done() - work;
	worker_kill(&worker);
	return work;
}

TEST_F(scale, many_threads)
{
	const bool roomy = get_phys_pages() * getpagesize() > 1850L << 20;
	const unsigned int nr = roomy ? 10000 : 1000;
	uint64_t few, many;

	EXPECT_GE(read_number(PARAMETER("max_tasks")), 10000);
	set_run(&instructions, 1, ON_THREAD(WORKER->pid));
	few = follow_threads(nr / 10);
	many = follow_threads(nr);
	TH_LOG("%" PRIu64 " instructions for %u, %" PRIu64 " for %u", few, nr / 10, many, nr);
	EXPECT_LE(many, 20 * few);
}

TEST_HARNESS_MAIN
