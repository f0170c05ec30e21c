// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The exporter forgets old cgroups even if nobody scrapes it, or it cannot count yet.
 *
 * suite: routine
 * guest-routine: axion
 */
#include <sys/stat.h>

#include "harness.h"
#include "number.h"
#include "series.h"

#define CGROUP "/sys/fs/cgroup/churn"

const char tool_name[] = "export-churn";

static struct target target = {
	.cgroup_patterns = "^churn$",
	.kind = TARGET_CGROUPS,
	.open_ended = true,
};

static void ignore(int priority, const char *text)
{
}

static size_t nr_rows(const struct gpmu_totals *totals)
{
	return gpmu_snapshot_nr_rows(gpmu_totals_get_snapshot(totals));
}

TEST(without_a_scraper)
{
	struct subjects subjects = {};
	struct series series = {
		.target = &target,
		.by = GPMU_BY_MACHINE,
		.plan = { .subjects = &subjects, .interval_ns = NSEC_PER_SEC, .log = ignore },
	};
	struct followed *cgroup;

	ASSERT_TRUE(subjects_take(&subjects, 'M', "ipc") && subjects_resolve(&subjects, false));
	series_start(&series);
	ASSERT_EQ(0, mkdir(CGROUP, 0755));
	series_collect(&series);
	ASSERT_EQ(0, rmdir(CGROUP));
	series_collect(&series);
	series_collect(&series);
	ASSERT_TRUE(series.current);
	EXPECT_EQ(1U, nr_rows(series.monitor.totals));
	EXPECT_EQ(1U, nr_rows(series.monitor.window));

	cgroup = (struct followed *)follow_by_key(series.follower, 0);
	ASSERT_TRUE(cgroup && cgroup->gone_ns);
	cgroup->gone_ns -= 600 * NSEC_PER_SEC;
	series_collect(&series);
	EXPECT_EQ(0U, nr_rows(series.monitor.totals));
	EXPECT_EQ(0U, nr_rows(series.monitor.window));
}

TEST(without_a_set)
{
	struct gpmu_set *none = NULL;
	struct follower *follower = follow_new(&target, &none, false);

	ASSERT_EQ(0, mkdir(CGROUP, 0755));
	follow_prepare(follower);
	EXPECT_NE(NULL, follow_by_key(follower, 0));
	ASSERT_EQ(0, rmdir(CGROUP));
	follow_prepare(follower);
	EXPECT_EQ(NULL, follow_by_key(follower, 0));
}

TEST_HARNESS_MAIN
