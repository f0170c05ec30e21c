// SPDX-License-Identifier: GPL-2.0-or-later
/* Counting cgroup subtrees while their tasks move and the tree changes. */
#include <linux/sched.h>

#include "common/test.h"

SUITE(cgroup);

static struct set count_cgroups(const int *cgroups, unsigned int nr)
{
	struct set set = set_create(&instructions, 1);

	for (unsigned int i = 0; i < nr; i++)
		set_add(&set, ON_CGROUP(cgroups[i]));
	set_start(&set);
	return set;
}

TEST_F(cgroup, a_subtree_counts_in_each_ancestor)
{
	const char *const names[] = { "a", "a/b", "a/b/c", "a/sibling" };
	int cgroups[4];
	uint64_t ran[4];
	struct set set;

	for (int i = 0; i < 4; i++)
		cgroups[i] = cgroup_make(names[i]);
	set = count_cgroups(cgroups, 4);
	for (int i = 0; i < 4; i++) {
		cgroup_enter(cgroups[i], WORKER->pid);
		ran[i] = worker_run(WORKER, 10 << i);
	}
	cgroup_enter(cgroup_make("outside"), WORKER->pid);
	worker_run(WORKER, 10);
	EXPECT_COUNT(ran[0] + ran[1] + ran[2] + ran[3], set_count(&set, 0));
	EXPECT_COUNT(ran[1] + ran[2], set_count(&set, 1));
	EXPECT_COUNT(ran[2], set_count(&set, 2));
	EXPECT_COUNT(ran[3], set_count(&set, 3));
}

TEST_F(cgroup, a_deep_descendant_made_later_counts)
{
	char name[128] = "top";
	const struct set set = set_run(&instructions, 1, ON_CGROUP(cgroup_make(name)));
	uint64_t ran;
	int deepest;

	for (int depth = 0; depth < 40; depth++)
		deepest = cgroup_make(strcat(name, "/d"));
	cgroup_enter(deepest, WORKER->pid);
	ran = worker_run(WORKER, 10);
	EXPECT_COUNT(ran, set_count(&set, 0));
}

TEST_F(cgroup, the_root_is_everything)
{
	struct target target = ON_CGROUP(cgroup_root());
	struct set set;
	uint64_t ran;

	cgroup_enter(cgroup_make("a"), WORKER->pid);
	target.cpus = 1 << WORK_CPU;
	set = set_run(&instructions, 1, target);
	ran = worker_run(WORKER, 100);
	EXPECT_COUNT(ran, set_count(&set, 0));
}

TEST_F(cgroup, a_task_moves_itself)
{
	const int cgroups[] = { cgroup_make("a"), cgroup_make("b") };
	const int procs[] = { cgroup_procs(cgroups[0]), cgroup_procs(cgroups[1]) };
	struct worker worker = worker_new(WORK_CPU);
	const struct set set = count_cgroups(cgroups, 2);
	struct op *script = worker.rest;

	/* Each round is 10 laps in a, then 3 in b, and the worker ends in a. */
	for (int i = 0; i < 5; i++)
		script = op_enter(10, procs[1], op_enter(3, procs[0], script));
	cgroup_enter(cgroups[0], worker.pid);
	worker_play(&worker, script);
	EXPECT_COUNT(5 * (10 * LAP + OP) + OP, set_count(&set, 0));
	EXPECT_COUNT(5 * (3 * LAP + OP), set_count(&set, 1));
}

TEST_F(cgroup, a_running_task_is_moved)
{
	const int cgroups[] = { cgroup_make("top"), cgroup_make("top/a"), cgroup_make("top/b") };
	const struct set set = count_cgroups(cgroups, 3);
	uint64_t ran;

	cgroup_enter(cgroups[1], WORKER->pid);
	worker_begin_spinning(WORKER);
	for (int i = 0; i < 4; i++) {
		const unsigned int from = 1 + i % 2, to = 2 - i % 2;
		uint64_t left, entered;

		cgroup_enter(cgroups[to], WORKER->pid);
		left = set_count(&set, from);
		entered = set_count(&set, to);
		worker_await(WORKER, 21);
		EXPECT_EQ(left, set_count(&set, from));
		EXPECT_GE(set_count(&set, to), entered + 20 * LAP);
	}
	ran = worker_halt(WORKER);
	EXPECT_COUNT(ran, set_count(&set, 0));
	EXPECT_COUNT(ran, set_count(&set, 1) + set_count(&set, 2));
}

TEST_F(cgroup, tasks_fork_migrate_exec_and_exit_inside)
{
	const struct set set =
		set_run(&instructions, 1, target_around(GPMU_KIND_CGROUP, WORKER->pid));
	struct op *child = op_migrate(5, TEST_CPU, op_exec(5, LOOP));
	const uint64_t ran =
		worker_play(WORKER, op_fork(5, child, op_thread(5, op_exit(5), op_exit(5))));
	const uint64_t moved = op_cost(child->next);

	EXPECT_EQ(nr_cpus(), set_nr_rows(&set, 0));
	EXPECT_COUNT(moved, set_row(&set, 0, TEST_CPU).value[0].count);
	EXPECT_COUNT(ran - moved, set_row(&set, 0, WORK_CPU).value[0].count);
	EXPECT_EQ(0, set_sum(&set).head.flags);
}

TEST_F(cgroup, a_child_is_born_into_it)
{
	struct clone_args *args = shared_alloc(sizeof(*args));
	const int cgroup = cgroup_make("a");
	struct worker worker = worker_new(WORK_CPU);
	const struct set set = set_run(&instructions, 1, ON_CGROUP(cgroup));
	struct op *script = op_fork(5, op_exit(20), worker.rest);

	*args = (struct clone_args){ CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = cgroup };
	script->nr = SYS_clone3;
	script->arg[0] = (long)args;
	script->arg[1] = sizeof(*args);
	worker_play(&worker, script);
	EXPECT_COUNT(20 * LAP + OP, set_count(&set, 0));
}

TEST_F(cgroup, only_on_the_chosen_cpus)
{
	struct target target = target_around(GPMU_KIND_CGROUP, WORKER->pid);
	struct set set;

	target.cpus = 1 << WORK_CPU;
	set = set_run(&instructions, 1, target);
	worker_play(WORKER, op_migrate(10, TEST_CPU, op_spin(30, WORKER->rest)));
	EXPECT_EQ(1, set_nr_rows(&set, 0));
	EXPECT_COUNT(10 * LAP + OP, set_count(&set, 0));
}

TEST_F(cgroup, a_removed_one_keeps_its_total)
{
	const int cgroup = cgroup_make("a");
	struct set set = set_run(&instructions, 1, ON_CGROUP(cgroup));
	uint64_t ran;

	cgroup_enter(cgroup, WORKER->pid);
	ran = worker_run(WORKER, 10);
	cgroup_enter(cgroup_root(), WORKER->pid);
	EXPECT_EQ(0, set_sum(&set).head.flags);
	ASSERT_EQ(0, cgroup_try_remove("a"));
	EXPECT_EQ(GPMU_ROW_GONE, set_sum(&set).head.flags);
	EXPECT_GT(0, set_try_add(&set, ON_CGROUP(cgroup)));

	/* One of the same name is another cgroup. */
	close(cgroup);
	cgroup_enter(cgroup_make("a"), WORKER->pid);
	worker_run(WORKER, 10);
	EXPECT_COUNT(ran, set_count(&set, 0));
}

TEST_F(cgroup, sets_of_each_kind_overlap)
{
	const struct target cgroup = target_around(GPMU_KIND_CGROUP, WORKER->pid);
	const struct set sets[] = {
		set_run(&instructions, 1, cgroup),
		set_run(&instructions, 1, cgroup),
		set_run(&instructions, 1, ON_CPU(WORK_CPU)),
		set_run(&instructions, 1, ON_THREAD(WORKER->pid)),
	};
	uint64_t ran = 0;

	for (size_t first = 0; first < ARRAY_SIZE(sets); first++) {
		ran += worker_run(WORKER, 10);
		EXPECT_EQ(1, enabled_counters(WORK_CPU));
		for (size_t i = first; i < ARRAY_SIZE(sets); i++)
			EXPECT_COUNT(ran, set_count(&sets[i], 0));
		set_close(&sets[first]);
	}
}

TEST_F(cgroup, a_descriptor_of_anything_else_is_refused)
{
	struct set set = set_create(&instructions, 1);

	EXPECT_EQ(-EBADF, set_try_add(&set, ON_CGROUP(999)));
	EXPECT_EQ(-EBADF, set_try_add(&set, ON_CGROUP(open("/", O_RDONLY))));
	EXPECT_EQ(-EBADF, set_try_add(&set, ON_CGROUP(cgroup_procs(cgroup_make("a")))));
	EXPECT_EQ(0, set_nr_rows(&set, 0));
}

TEST_HARNESS_MAIN
