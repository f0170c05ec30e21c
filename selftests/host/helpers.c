// SPDX-License-Identifier: GPL-2.0-or-later
/* The library's small calls: names, paths, tasks and CPUs. None needs a PMU. */
#include <errno.h>
#include <gpmu.h>
#include <sched.h>
#include <sys/utsname.h>
#include <time.h>

#include "harness.h"

TEST(names)
{
	struct gpmu_machine *machine = gpmu_machine_describe("axion", GPMU_TIER_STANDARD);
	const char *near[2];

	EXPECT_EQ(GPMU_BACKEND_PERF, gpmu_backend_parse("Perf"));
	EXPECT_EQ(-EINVAL, gpmu_backend_parse("per"));
	EXPECT_STREQ("ENHANCED", gpmu_tier_title(GPMU_TIER_ENHANCED));
	EXPECT_TRUE(gpmu_list_has("cache,tlb", "TLB"));
	EXPECT_FALSE(gpmu_list_has("cache,tlb", "cach"));
	ASSERT_EQ(2U, gpmu_catalog_suggest(machine, "l2d-cach", near, 2));
	EXPECT_STREQ("L2D_CACHE", near[0]);
}

TEST(machine_types)
{
	EXPECT_EQ(0, gpmu_series_check("zones/a/machineTypes/C4-standard-288", GPMU_TIER_ENHANCED));
	EXPECT_EQ(-EOPNOTSUPP, gpmu_series_check("c4-standard-8", GPMU_TIER_ENHANCED));
	EXPECT_STREQ("c4-standard-8 does not offer the enhanced tier", gpmu_error_get_cause());
	EXPECT_STREQ("arm64", gpmu_series_arch("c4a-standard-4"));
	EXPECT_STREQ("x86", gpmu_series_arch("c4-standard-4"));
	EXPECT_EQ(NULL, gpmu_series_arch("n2-standard-4"));
}

TEST(paths)
{
	struct utsname names;
	char expected[256];

	uname(&names);
	setenv("RANK", "%p", 1);
	snprintf(expected, sizeof(expected), "%s.%d.%%p.%%p.5%%", names.nodename, getpid());
	EXPECT_STREQ(expected, gpmu_path_expand("%h.%p.%q{RANK}.%%p.5%"));
	EXPECT_EQ(NULL, gpmu_path_expand("%q{NO_SUCH_VARIABLE}"));
	EXPECT_EQ(NULL, gpmu_path_expand("%qRANK"));
	EXPECT_EQ(NULL, gpmu_cgroup_get_path("../../../tmp"));
	EXPECT_EQ(NULL, gpmu_cgroup_get_path("cgroup.procs"));
}

TEST(tasks)
{
	const pid_t child = fork();
	char text[32];
	siginfo_t info;
	pid_t *tids;

	if (!child)
		_exit(0);
	ASSERT_EQ(1, gpmu_list_threads(getpid(), &tids));
	EXPECT_EQ(getpid(), tids[0]);
	EXPECT_FALSE(gpmu_task_has_ended(GPMU_KIND_PROCESS, getpid()));
	waitid(P_PID, child, &info, WEXITED | WNOWAIT);
	EXPECT_TRUE(gpmu_task_has_ended(GPMU_KIND_PROCESS, child));
	waitpid(child, NULL, 0);
	EXPECT_TRUE(gpmu_task_has_ended(GPMU_KIND_THREAD, child));
	EXPECT_EQ(-ESRCH, gpmu_list_threads(child, &tids));
	EXPECT_EQ(0, gpmu_read_text(text, sizeof(text), "/proc/sys/kernel/%s", "ostype"));
	EXPECT_STREQ("Linux", text);
}

TEST(cpus)
{
	struct gpmu_cpus *cpus = gpmu_cpus_new();
	const int here = sched_getcpu();
	struct gpmu_place place;

	EXPECT_EQ(0, gpmu_cpus_add(cpus, 70));
	EXPECT_EQ(-EINVAL, gpmu_cpus_add(cpus, GPMU_MAX_CPUS));
	EXPECT_EQ(70, gpmu_cpus_next(cpus, -1));
	EXPECT_TRUE(gpmu_cpus_has(gpmu_cpus_online(), here));
	EXPECT_GE(gpmu_cpus_count(gpmu_cpus_present()), gpmu_cpus_count(gpmu_cpus_online()));
	ASSERT_EQ(0, gpmu_cpu_place(here, &place));
	EXPECT_TRUE(place.cpu == here && place.socket >= 0 && place.core >= 0);
	EXPECT_EQ(-ENXIO, gpmu_cpu_place(GPMU_MAX_CPUS - 1, &place));
}

TEST(a_set_of_cpus_times_a_command)
{
	struct gpmu_set *set = gpmu_set_open_cpus("duration_time", "0");
	struct gpmu_events *events = gpmu_events_new(NULL);
	struct gpmu_snapshot *sum;
	int gate[2];
	pid_t child;

	ASSERT_NE(NULL, set);
	EXPECT_EQ(1U, gpmu_snapshot_nr_events(gpmu_set_read(set)));
	ASSERT_EQ(0, gpmu_events_add(events, "user_time,system_time", 0) || pipe(gate));
	child = fork();
	if (!child) {
		if (read(gate[0], gate, 1) != 1)
			_exit(1);
		while (clock() < CLOCKS_PER_SEC / 20)
			continue;
		_exit(0);
	}
	set = gpmu_set_new(events, 0);
	EXPECT_EQ(-EOPNOTSUPP, gpmu_set_add_cpus(set, NULL));
	gpmu_set_time_command(set, child);
	ASSERT_EQ(0, gpmu_set_add_cpus(set, NULL) || gpmu_set_start(set));
	ASSERT_EQ(1, write(gate[1], "", 1));
	waitpid(child, NULL, 0);
	sum = gpmu_snapshot_aggregate(gpmu_set_read(set), GPMU_BY_ALL);
	EXPECT_EQ(0U, gpmu_snapshot_get_flags(sum, 0, 0));
	EXPECT_EQ(1U,
		  (gpmu_snapshot_value(sum, 0, 0)->count + gpmu_snapshot_value(sum, 0, 1)->count) /
			  45000000);
}

TEST_HARNESS_MAIN
