// SPDX-License-Identifier: GPL-2.0-or-later
/* The times that come from /proc: exact while it can tell, and flagged when it cannot. */
#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>

#include "library.h"

#define BURN_NS (50 * MILLION)

FIXTURE(clocks)
{
	struct gpmu_set *set;
	int gate[2];
};

FIXTURE_SETUP(clocks)
{
	self->set = set_of(NULL, "user_time,system_time,duration_time", 0);
	MUST(self->set && !pipe(self->gate));
}

FIXTURE_TEARDOWN(clocks)
{
	gpmu_set_free(self->set);
}

/* A child that waits until the gate's writing end is closed, and then uses CPU time. */
static pid_t start_burner(const int *gate)
{
	struct timespec used = {};
	pid_t pid = fork();
	char byte;

	if (pid)
		return pid;
	close(gate[1]);
	if (read(gate[0], &byte, 1))
		_exit(1);
	while (!used.tv_sec && used.tv_nsec < (long)BURN_NS)
		clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	_exit(0);
}

/* Each of the two is rounded down to a tick. */
#define EXPECT_BURNT(set)                                                                      \
	do {                                                                                   \
		const struct gpmu_value user = value_of(set, 0, 0), sys = value_of(set, 0, 1); \
                                                                                               \
		EXPECT_EQ(0U, user.flags | sys.flags);                                         \
		EXPECT_GE(user.count + sys.count, BURN_NS - 20 * MILLION);                     \
	} while (0)

TEST_F(clocks, a_command_leaves_its_times_to_the_caller)
{
	const pid_t pid = start_burner(self->gate);

	MUST(!gpmu_set_add_process(self->set, pid, GPMU_ADD_COMMAND) && !gpmu_set_start(self->set));
	close(self->gate[1]);
	waitpid(pid, NULL, 0);
	EXPECT_BURNT(self->set);
}

TEST_F(clocks, a_task_that_was_read_at_its_end_stays_exact)
{
	const pid_t pid = start_burner(self->gate);
	siginfo_t info;

	MUST(!gpmu_set_add_process(self->set, pid, 0) && !gpmu_set_start(self->set));
	EXPECT_EQ(-EEXIST, gpmu_set_add_thread(self->set, pid, 0));
	close(self->gate[1]);
	waitid(P_PID, pid, &info, WEXITED | WNOWAIT);
	EXPECT_BURNT(self->set);
	waitpid(pid, NULL, 0);
	EXPECT_BURNT(self->set);
}

TEST_F(clocks, a_task_that_vanishes_between_reads_is_flagged)
{
	const pid_t pid = start_burner(self->gate);

	MUST(!gpmu_set_add_process(self->set, pid, 0) && !gpmu_set_start(self->set));
	close(self->gate[1]);
	waitpid(pid, NULL, 0);
	EXPECT_EQ(GPMU_COUNT_MISSED, value_of(self->set, 0, 0).flags);
	EXPECT_EQ(0U, value_of(self->set, 0, 2).flags);
}

TEST_F(clocks, a_task_that_ends_after_the_stop_loses_nothing)
{
	const pid_t pid = start_burner(self->gate);

	MUST(!gpmu_set_add_process(self->set, pid, 0) && !gpmu_set_start(self->set));
	MUST(!gpmu_set_stop(self->set));
	close(self->gate[1]);
	waitpid(pid, NULL, 0);
	EXPECT_EQ(0U, value_of(self->set, 0, 0).flags);
}

TEST_F(clocks, a_lack_of_descriptors_is_not_the_end_of_a_task)
{
	struct gpmu_snapshot *snapshot;

	MUST(!gpmu_set_add_process(self->set, 0, 0) && !gpmu_set_start(self->set));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){}));
	snapshot = gpmu_set_read(self->set);
	EXPECT_EQ(0U, gpmu_snapshot_row(snapshot, 0)->flags);
	EXPECT_EQ(GPMU_COUNT_MISSED, gpmu_snapshot_value(snapshot, 0, 0)->flags);
}

static void *read_with_a_child(void *fixture)
{
	FIXTURE_DATA(clocks) *self = fixture;
	const pid_t pid = start_burner(self->gate);
	struct gpmu_snapshot *snapshot = gpmu_set_read(self->set);

	close(self->gate[1]);
	waitpid(pid, NULL, 0);
	return snapshot;
}

TEST_F(clocks, any_threads_child_is_missed_until_it_is_reaped)
{
	struct gpmu_snapshot *diff;
	pthread_t thread;
	void *before;

	MUST(!gpmu_set_add_process(self->set, 0, GPMU_ADD_DESCENDANTS));
	MUST(!gpmu_set_start(self->set));
	pthread_create(&thread, NULL, read_with_a_child, self);
	pthread_join(thread, &before);
	EXPECT_EQ(GPMU_COUNT_MISSED, gpmu_snapshot_value(before, 0, 0)->flags);
	EXPECT_BURNT(self->set);
	/* This span gets all of the child's time, whenever that was spent. */
	diff = gpmu_snapshot_diff(before, gpmu_set_read(self->set));
	EXPECT_EQ(GPMU_COUNT_MISSED, gpmu_snapshot_value(diff, 0, 0)->flags);
}

TEST_HARNESS_MAIN
