// SPDX-License-Identifier: GPL-2.0-or-later
/* libgpmu's sets and counters, on each back end. */
#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <pthread.h>
#include <sys/stat.h>

#include "library.h"

FIXTURE(backend)
{
	struct gpmu_machine *machine;
};

FIXTURE_VARIANT(backend)
{
	enum gpmu_backend backend;
};

FIXTURE_VARIANT_ADD(backend, gpmu){ GPMU_BACKEND_GPMU };
FIXTURE_VARIANT_ADD(backend, perf){ GPMU_BACKEND_PERF };

FIXTURE_SETUP(backend)
{
	self->machine = gpmu_machine_open(variant->backend);
	MUST(self->machine);
}

FIXTURE_TEARDOWN(backend)
{
	gpmu_machine_close(self->machine);
}

static size_t count_descriptors(void)
{
	struct dirent **entries;

	return scandir("/proc/self/fd", &entries, NULL, NULL);
}

TEST_F(backend, finds_the_tier)
{
	const struct gpmu_machine_info *info = gpmu_machine_get_info(self->machine);

	EXPECT_EQ(0, gpmu_machine_check(self->machine));
	EXPECT_EQ(variant->backend, info->backend);
	EXPECT_EQ(variant->backend == GPMU_BACKEND_GPMU ? GPMU_TIER_SOURCE_MODULE :
							  GPMU_TIER_SOURCE_PERF,
		  info->source);
	if (!emulated())
		return;
	EXPECT_STREQ(getenv("GPMU_PLATFORM"), info->platform);
	EXPECT_STREQ(getenv("GPMU_TIER"), gpmu_tier_name(info->tier));
}

TEST_F(backend, counts_a_command_from_its_exec)
{
	struct gpmu_set *set =
		set_of(self->machine,
		       "task-clock,{r01fe,instructions:u,cycles},faults,duration_time", 0);
	struct gpmu_snapshot *snapshot;
	int gate[2];
	pid_t pid;

	MUST(set && !pipe(gate));
	EXPECT_EQ(variant->backend, gpmu_set_backend(set));
	EXPECT_EQ(NULL, gpmu_set_note(set));
	pid = fork();
	if (!pid) {
		if (read(gate[0], gate, 1) == 1)
			execlp("loop", "loop", NULL);
		_exit(1);
	}
	MUST(gpmu_set_add_process(set, pid, GPMU_ADD_COMMAND) == 0 && !gpmu_set_start(set));
	ASSERT_EQ(1, write(gate[1], "", 1));
	waitpid(pid, NULL, 0);

	snapshot = gpmu_set_read(set);
	EXPECT_EQ(GPMU_ROW_GONE, gpmu_snapshot_row(snapshot, 0)->flags);
	for (size_t i = 0; i < 6; i++) {
		const struct gpmu_value *value = gpmu_snapshot_value(snapshot, 0, i);

		EXPECT_EQ(i == 1 ? GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_NOT_SUPPORTED : 0,
			  value->flags);
		EXPECT_EQ(i != 1, value->count > 0);
	}
	EXPECT_BETWEEN(gpmu_snapshot_value(snapshot, 0, 2)->count, 2000004,
		       2000004 + (emulated() ? 0 : 1000));
	EXPECT_LE(gpmu_snapshot_value(snapshot, 0, 0)->count,
		  gpmu_snapshot_value(snapshot, 0, 5)->count);
	EXPECT_EQ(-ESRCH, gpmu_set_add_process(set_of(self->machine, "cycles", 0), pid, 0));
	EXPECT_EQ(GPMU_ERROR_TARGET, gpmu_error_kind());
}

TEST_F(backend, a_stop_keeps_the_total)
{
	struct gpmu_set *set = set_of(self->machine, "instructions:u", 0);

	MUST(set && gpmu_set_add_thread(set, 0, 0) == 0);
	EXPECT_EQ(-EEXIST, gpmu_set_add_thread(set, 0, 0));
	EXPECT_EQ(-EINVAL, gpmu_set_add_cpus(set, NULL));
	EXPECT_EQ(GPMU_COUNT_NOT_COUNTED, value_of(set, 0, 0).flags);
	for (int i = 0; i < 3; i++) {
		MUST(!gpmu_set_start(set) && !gpmu_set_start(set));
		retire(MILLION);
		MUST(!gpmu_set_stop(set) && !gpmu_set_stop(set));
		retire(MILLION);
	}
	EXPECT_BETWEEN(value_of(set, 0, 0).count, 3 * MILLION, 3 * MILLION + 10000);
}

static void *retire_a_million(void *unused)
{
	retire(MILLION);
	return NULL;
}

TEST_F(backend, follows_only_what_it_is_told_to)
{
	static const uint32_t flags[] = { 0, GPMU_ADD_NEW_THREADS, GPMU_ADD_DESCENDANTS };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		struct gpmu_set *set = set_of(self->machine, "instructions:u", 0);
		pthread_t thread;
		int ret;

		MUST(set);
		ret = gpmu_set_add_process(set, 0, flags[i]);
		/* perf_event has told threads from processes since Linux 5.13. */
		if (ret == -EOPNOTSUPP && i == 1 && variant->backend == GPMU_BACKEND_PERF)
			continue;
		MUST(!ret && !gpmu_set_start(set));
		pthread_create(&thread, NULL, retire_a_million, NULL);
		pthread_join(thread, NULL);
		if (!fork()) {
			retire(MILLION);
			_exit(0);
		}
		wait(NULL);
		EXPECT_BETWEEN(value_of(set, 0, 0).count, i * MILLION, i * MILLION + 100000);
		gpmu_set_free(set);
	}
}

TEST_F(backend, rows_by_cpu_add_up)
{
	const size_t before = count_descriptors();
	struct gpmu_set *set = set_of(self->machine, "instructions:u,cycles,duration_time", 0);
	struct gpmu_set *summed = set_of(self->machine, "instructions:u", GPMU_SET_SUM_CPUS);
	struct gpmu_snapshot *rows, *sum;

	MUST(set && summed && !gpmu_set_start(set) && !gpmu_set_start(summed));
	EXPECT_EQ(-ENXIO, gpmu_set_add_cpus(set, gpmu_cpus_parse("0,8000")));
	MUST(!gpmu_set_add_cpus(set, gpmu_cpus_parse("0-1")));
	MUST(!gpmu_set_add_cpus(summed, gpmu_cpus_parse("0-1")));
	if (variant->backend == GPMU_BACKEND_GPMU)
		EXPECT_EQ(before + 2, count_descriptors());
	for (int cpu = 0; cpu < 2; cpu++) {
		move_to(cpu);
		retire((cpu + 1) * 2 * MILLION);
	}
	rows = gpmu_set_read(set);
	sum = gpmu_snapshot_aggregate(rows, GPMU_BY_SOCKET);
	ASSERT_EQ(2U, gpmu_snapshot_nr_rows(rows));
	EXPECT_EQ(1, gpmu_snapshot_row(rows, 1)->place.cpu);
	for (size_t cpu = 0; cpu < 2; cpu++)
		EXPECT_BETWEEN(gpmu_snapshot_value(rows, cpu, 0)->count, (cpu + 1) * 2 * MILLION,
			       emulated() ? (cpu + 1) * 2 * MILLION + 500000 : UINT64_MAX);
	EXPECT_EQ(2U, gpmu_snapshot_row(sum, 0)->nr_cpus);
	EXPECT_EQ(gpmu_snapshot_value(rows, 0, 0)->count + gpmu_snapshot_value(rows, 1, 0)->count,
		  gpmu_snapshot_value(sum, 0, 0)->count);
	EXPECT_EQ(gpmu_snapshot_value(rows, 0, 2)->count, gpmu_snapshot_value(sum, 0, 2)->count);
	EXPECT_BETWEEN(value_of(summed, 0, 0).count, 6 * MILLION,
		       emulated() ? 7 * MILLION : UINT64_MAX);
	gpmu_set_free(set);
	gpmu_set_free(summed);
	EXPECT_EQ(before, count_descriptors());
}

TEST_F(backend, a_cpu_that_comes_back_counts_again)
{
	struct gpmu_set *set = set_of(self->machine, "{instructions:u,cs,cycles}", 0);
	struct gpmu_snapshot *before, *after, *diff;

	if (!emulated())
		SKIP(return, "it takes a CPU offline");
	MUST(set && !gpmu_set_add_cpus(set, NULL) && !gpmu_set_start(set));
	move_to(1);
	retire(MILLION);
	move_to(0);
	ASSERT_TRUE(put("/sys/devices/system/cpu/cpu1/online", "0"));
	before = gpmu_set_read(set);
	EXPECT_GE(gpmu_snapshot_value(before, 1, 0)->count, MILLION);
	EXPECT_GE(gpmu_snapshot_value(before, 1, 2)->count, MILLION / 8);
	after = gpmu_set_read(set);
	diff = gpmu_snapshot_diff(before, after);
	EXPECT_EQ(GPMU_ROW_OFFLINE, gpmu_snapshot_row(diff, 1)->flags);
	EXPECT_EQ(GPMU_COUNT_NOT_COUNTED, gpmu_snapshot_value(diff, 1, 0)->flags);
	ASSERT_TRUE(put("/sys/devices/system/cpu/cpu1/online", "1"));

	before = gpmu_set_read(set);
	EXPECT_GE(gpmu_snapshot_value(before, 1, 0)->count,
		  gpmu_snapshot_value(after, 1, 0)->count);
	move_to(1);
	retire(MILLION);
	move_to(0);
	diff = gpmu_snapshot_diff(before, gpmu_set_read(set));
	EXPECT_EQ(0U, gpmu_snapshot_row(diff, 1)->flags);
	EXPECT_EQ(0U, gpmu_snapshot_value(diff, 1, 0)->flags);
	EXPECT_BETWEEN(gpmu_snapshot_value(diff, 1, 0)->count, MILLION, MILLION + 100000);
	EXPECT_GT(gpmu_snapshot_value(diff, 1, 1)->count, 0U);
}

TEST_F(backend, cgroups_come_and_go)
{
	struct gpmu_set *set = set_of(self->machine, "instructions:u", GPMU_SET_SUM_CPUS);
	struct gpmu_snapshot *snapshot;

	if (!emulated())
		SKIP(return, "it makes cgroups");
	MUST(set && !chdir(gpmu_cgroup_root()) && !gpmu_set_start(set));
	put("cgroup.subtree_control", "+pids");
	ASSERT_EQ(0, mkdir("one", 0755) || mkdir("one/below", 0755) || mkdir("two", 0755));
	EXPECT_EQ(-ENOENT, gpmu_set_add_cgroup(set, "three", NULL));
	EXPECT_EQ(-ENOENT, gpmu_set_add_cgroup(set, "../../../tmp", NULL));
	EXPECT_EQ(0, gpmu_set_add_cgroup(set, "/one", NULL));
	EXPECT_EQ(1, gpmu_set_add_cgroup(set, "/sys/fs/cgroup/two", NULL));
	retire_in("one/below/cgroup.procs", MILLION);
	retire_in("two/cgroup.procs", 2 * MILLION);
	EXPECT_BETWEEN(value_of(set, 0, 0).count, MILLION, MILLION + 10000);

	EXPECT_EQ(0, gpmu_set_remove(set, 0));
	EXPECT_EQ(-ENOENT, gpmu_set_remove(set, 0));
	EXPECT_EQ(0, rmdir("one/below") || rmdir("one") || rmdir("two"));
	snapshot = gpmu_set_read(set);
	ASSERT_EQ(1U, gpmu_snapshot_nr_rows(snapshot));
	EXPECT_EQ(1, gpmu_snapshot_row(snapshot, 0)->target);
	EXPECT_BETWEEN(gpmu_snapshot_value(snapshot, 0, 0)->count, 2 * MILLION,
		       2 * MILLION + 10000);
}

TEST_F(backend, a_group_that_cannot_fit)
{
	struct gpmu_set *set;

	EXPECT_EQ(NULL, set_of(self->machine, "cs,{" MANY_EVENTS "}", 0));
	EXPECT_EQ(GPMU_ERROR_NO_ROOM, gpmu_error_kind());
	EXPECT_GE(gpmu_error_event(), 1);

	set = set_of(self->machine, "{" MANY_EVENTS "}:uW", 0);
	MUST(set && !gpmu_set_add_thread(set, 0, 0) && !gpmu_set_start(set));
	for (size_t i = 0; i < NR_MANY_EVENTS; i++) {
		struct gpmu_value value = {};

		for (int tries = 0; tries < 2000 && value.count == value.raw; tries++) {
			retire(MILLION);
			value = value_of(set, 0, i);
		}
		EXPECT_TRUE(value.flags & GPMU_COUNT_SCALED);
		EXPECT_GT(value.count, value.raw);
	}
}

static struct gpmu_counter *counter_of(struct gpmu_machine *machine, const char *text)
{
	struct gpmu_events *events = gpmu_events_new(machine);
	struct gpmu_counter *counter = NULL;

	if (gpmu_events_add(events, text, 0) >= 0)
		counter = gpmu_counter_new(events);
	gpmu_events_free(events);
	return counter;
}

static void *count_own_million(void *machine)
{
	struct gpmu_counter *counter = counter_of(machine, "instructions:u");
	uint64_t before = 0, after = 0;

	if (counter && !gpmu_counter_read(counter, &before, 1)) {
		retire(MILLION);
		gpmu_counter_fetch(counter, &after, 1);
	}
	gpmu_counter_close(counter);
	return (void *)(uintptr_t)(after - before);
}

TEST_F(backend, each_thread_counts_itself)
{
	pthread_t threads[8];
	void *count;

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_create(&threads[i], NULL, count_own_million, self->machine);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		pthread_join(threads[i], &count);
		EXPECT_BETWEEN((uintptr_t)count, MILLION, MILLION + 2000);
	}
}

TEST_F(backend, a_child_cannot_disturb_its_parent)
{
	struct gpmu_counter *counter = counter_of(self->machine, "instructions:u");
	uint64_t before, after[2];
	int status;

	MUST(counter && !gpmu_counter_read(counter, &before, 1));
	EXPECT_EQ(-EINVAL, gpmu_counter_read(counter, after, 2));
	if (!fork()) {
		bool refused = gpmu_counter_read(counter, after, 1) == -EINVAL &&
			       gpmu_set_stop(gpmu_counter_set(counter)) == -EINVAL;

		gpmu_counter_close(counter);
		_exit(!refused || (uintptr_t)count_own_million(self->machine) / MILLION != 1);
	}
	wait(&status);
	EXPECT_EQ(0, status);
	retire(MILLION);
	EXPECT_EQ(0, gpmu_counter_read(counter, after, 1));
	EXPECT_BETWEEN(after[0] - before, MILLION, MILLION + 100000);
}

TEST(a_region_among_many_costs_about_what_one_among_few_does)
{
	struct gpmu_counter *counter = gpmu_counter_open("instructions:u");
	uint64_t costs[2], before, after;
	char name[16];

	MUST(counter && !gpmu_region_setup("instructions:u", "/dev/null"));
	for (int i = 0; i < 300; i++) {
		snprintf(name, sizeof(name), "step %03d", i);
		MUST(!gpmu_region_begin(name) && !gpmu_region_end(name));
		gpmu_counter_read(counter, &before, 1);
		MUST(!gpmu_region_begin(name) && !gpmu_region_end(name));
		gpmu_counter_read(counter, &after, 1);
		costs[i >= 30] = after - before;
	}
	TH_LOG("%ju, then %ju instructions", (uintmax_t)costs[0], (uintmax_t)costs[1]);
	EXPECT_LT(costs[1], 2 * costs[0]);
}

TEST(a_user_who_may_not_count_still_learns_the_tier)
{
	const enum gpmu_tier tier =
		gpmu_machine_get_info(gpmu_machine_open(GPMU_BACKEND_GPMU))->tier;

	ASSERT_EQ(0, setgroups(0, NULL) || setgid(65534) || setuid(65534));
	EXPECT_EQ(tier, gpmu_machine_get_info(NULL)->tier);
}

TEST(auto_falls_back_while_the_module_is_paused)
{
	struct gpmu_pause *pause = gpmu_pause_begin();
	struct gpmu_set *set;

	MUST(pause);
	EXPECT_EQ(NULL, set_of(gpmu_machine_open(GPMU_BACKEND_GPMU), "cycles", 0));
	EXPECT_EQ(GPMU_ERROR_BUSY, gpmu_error_kind());
	set = set_of(NULL, "cycles", 0);
	MUST(set);
	EXPECT_EQ(GPMU_BACKEND_PERF, gpmu_set_backend(set));
	EXPECT_NE(NULL, strstr(gpmu_set_note(set), "paused"));
	gpmu_set_free(set);
	gpmu_pause_end(pause);
	set = set_of(NULL, "cycles", 0);
	MUST(set);
	EXPECT_EQ(GPMU_BACKEND_GPMU, gpmu_set_backend(set));
}

TEST_HARNESS_MAIN
