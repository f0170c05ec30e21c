// SPDX-License-Identifier: GPL-2.0-or-later
/* Differences, sums, totals and metrics, on snapshots of a machine that is not this one. */
#include <math.h>

#include "snapshot/snapshot.h"

#include "harness.h"

#define SECOND 1000000000ULL
#define TSC_HZ 7e9

/* Instructions, and a row's running time in tenths of its enabled time. -1 for a row that slept. */
struct figure {
	int target, cpu;
	uint64_t count;
	int tenths;
	uint32_t flags;
};

#define FIGURES(...) \
	(const struct figure[]){ __VA_ARGS__ }, ARRAY_SIZE(((const struct figure[]){ __VA_ARGS__ }))

#define EXPECT_COUNT(want_count, want_flags, snapshot, row)                                      \
	do {                                                                                     \
		EXPECT_EQ((uint64_t)(want_count), gpmu_snapshot_value(snapshot, row, 0)->count); \
		EXPECT_EQ((uint32_t)(want_flags), gpmu_snapshot_get_flags(snapshot, row, 0));    \
	} while (0)

static const char *const cgroups[] = { "/a", "/a-b", "/a/b", "/a/b/c", NULL };

FIXTURE(saved)
{
	struct gpmu_events *events;
	struct gpmu_metrics *metrics;
};

FIXTURE_SETUP(saved)
{
	const struct gpmu_machine_info info = {
		.platform = "emeraldrapids",
		.arch = "x86",
		.tier = GPMU_TIER_STANDARD,
		.general = 0xff,
		.threads_per_core = 3,
	};
	struct gpmu_machine *machine = gpmu_machine_restore(&info, TSC_HZ);

	self->events = gpmu_events_new(machine);
	gpmu_machine_close(machine);
	self->metrics = gpmu_metrics_new(self->events);
	ASSERT_EQ(
		0,
		gpmu_metrics_add(
			self->metrics,
			"rate=instructions / duration_time,ratio=instructions / instructions,nominal=instructions * threads_per_core / tsc",
			0));
	ASSERT_EQ(1, gpmu_events_add(self->events, "duration_time", 0));
}

FIXTURE_TEARDOWN(saved)
{
	gpmu_events_free(self->events);
	gpmu_metrics_free(self->metrics);
}

/* CPUs 0 and 1 are in socket 5, and the others in socket 3. Without @names the targets are CPUs. */
static struct gpmu_snapshot *build(const struct gpmu_events *events, const char *const *names,
				   uint64_t seconds, const struct figure *figures, size_t count)
{
	const uint64_t ns = seconds * SECOND;
	struct gpmu_snapshot *snapshot = gpmu_snapshot_new(events, GPMU_BACKEND_PERF, ns, ns);

	for (int i = 0; names ? !!names[i] : i < 3; i++)
		gpmu_snapshot_add_target(snapshot, i, names ? GPMU_KIND_CGROUP : GPMU_KIND_CPUS,
					 100 + i, names ? names[i] : NULL);
	for (const struct figure *f = figures; f < figures + count; f++) {
		const struct gpmu_place place = { f->cpu, f->cpu, 0, f->cpu < 2 ? 5 : 3, 0 };
		const struct gpmu_value values[] = {
			{ f->count, f->count, f->tenths < 0 ? 0 : ns,
			  f->tenths < 0 ? 0 : ns * f->tenths / 10, 0,
			  f->flags | (f->tenths > 0 ? 0 : GPMU_COUNT_NOT_COUNTED) },
			{ ns, ns, ns, ns, 0, 0 },
		};

		gpmu_snapshot_add_row(snapshot, f->target, &place, 1, 0, values);
	}
	return snapshot;
}

TEST_F(saved, a_snapshot_describes_itself)
{
	struct gpmu_snapshot *snapshot =
		build(self->events, cgroups, 2, FIGURES({ 1, 0, 14e9, 10, 0 }, { 1, 2, 1, 10, 0 }));
	struct gpmu_snapshot *sockets = gpmu_snapshot_aggregate(snapshot, GPMU_BY_SOCKET);
	const struct gpmu_events *events = gpmu_snapshot_get_events(sockets);

	EXPECT_EQ(-EINVAL, gpmu_snapshot_add_target(snapshot, 9, GPMU_KIND_CGROUP, 1, "/late"));
	EXPECT_EQ(-EINVAL, gpmu_snapshot_add_row(snapshot, 0, NULL, 1, 0, NULL));
	gpmu_snapshot_free(snapshot);
	EXPECT_EQ(5, gpmu_snapshot_row(sockets, 1)->place.socket);
	EXPECT_EQ(3000, lround(1000 * gpmu_metrics_value(self->metrics, 2, sockets, 1, NULL)));
	EXPECT_EQ(GPMU_EVENT_KIND_DURATION, gpmu_events_get(events, 1)->kind);
	EXPECT_EQ(GPMU_TIER_STANDARD, gpmu_machine_get_info(gpmu_events_machine(events))->tier);
	EXPECT_TRUE(gpmu_machine_get_tsc_hz(gpmu_events_machine(events)) == TSC_HZ);
	EXPECT_EQ(GPMU_BACKEND_PERF, gpmu_snapshot_get_backend(sockets));
	EXPECT_EQ(GPMU_KIND_CGROUP, gpmu_snapshot_get_target_kind(sockets, 1));
	EXPECT_EQ(101U, gpmu_snapshot_get_target_id(sockets, 1));
	EXPECT_STREQ("/a-b", gpmu_snapshot_get_target_name(sockets, 1));
	EXPECT_EQ(NULL, gpmu_snapshot_get_target_name(sockets, 4));
	EXPECT_EQ(2 * SECOND, gpmu_snapshot_time_ns(sockets));
}

TEST_F(saved, a_difference_follows_targets_that_come_and_go)
{
	struct gpmu_snapshot *before =
		build(self->events, NULL, 1,
		      FIGURES({ 0, 0, 1, 10, 0 }, { 1, 0, 20, 10, 0 }, { 1, 1, 300, 10, 0 }));
	struct gpmu_snapshot *after =
		build(self->events, NULL, 2,
		      FIGURES({ 1, 0, 25, 10, 0 }, { 1, 1, 307, 10, 0 }, { 2, 0, 9, 10, 0 }));
	struct gpmu_snapshot *diff = gpmu_snapshot_diff(before, after);

	ASSERT_EQ(3U, gpmu_snapshot_nr_rows(diff));
	EXPECT_COUNT(5, 0, diff, 0);
	EXPECT_COUNT(7, 0, diff, 1);
	EXPECT_COUNT(9, 0, diff, 2);
	EXPECT_EQ(SECOND, gpmu_snapshot_row(diff, 0)->elapsed_ns);
	EXPECT_EQ(NULL, gpmu_snapshot_value(diff, 3, 0));
	EXPECT_EQ(NULL, gpmu_snapshot_diff(after, before));
	EXPECT_EQ(NULL, gpmu_snapshot_diff(before, gpmu_snapshot_aggregate(after, GPMU_BY_ALL)));

	gpmu_snapshot_mark_cut_short(after);
	EXPECT_COUNT(21, GPMU_COUNT_CUT_SHORT,
		     gpmu_snapshot_aggregate(gpmu_snapshot_diff(before, after), GPMU_BY_ALL), 0);
	before->origin++;
	EXPECT_EQ(NULL, gpmu_snapshot_diff(before, after));
}

TEST_F(saved, a_sum_says_when_a_cpu_is_missing_from_it)
{
	struct gpmu_snapshot *sum =
		gpmu_snapshot_aggregate(build(self->events, NULL, 1,
					      FIGURES({ 0, 0, 4, 10, 0 }, { 0, 1, 5, 10, 0 },
						      { 1, 0, 6, 10, 0 }, { 1, 1, 0, 0, 0 },
						      { 2, 0, 0, 0, 0 }, { 2, 1, 0, 0, 0 })),
					GPMU_BY_MACHINE);

	ASSERT_EQ(3U, gpmu_snapshot_nr_rows(sum));
	EXPECT_EQ(2U, gpmu_snapshot_row(sum, 2)->nr_cpus);
	EXPECT_COUNT(9, 0, sum, 0);
	EXPECT_COUNT(6, GPMU_COUNT_PARTIAL, sum, 1);
	EXPECT_COUNT(0, GPMU_COUNT_NOT_COUNTED, sum, 2);
	EXPECT_EQ(SECOND, gpmu_snapshot_value(sum, 0, 1)->count);
	EXPECT_COUNT(15, GPMU_COUNT_PARTIAL, gpmu_snapshot_aggregate(sum, GPMU_BY_ALL), 0);
	EXPECT_EQ(NULL, gpmu_snapshot_aggregate(sum, GPMU_BY_SOCKET));

	sum = gpmu_snapshot_aggregate(build(self->events, NULL, 1, NULL, 0), GPMU_BY_ALL);
	EXPECT_COUNT(0, GPMU_COUNT_NOT_COUNTED, sum, 0);
}

static int64_t key_from_table(const struct gpmu_row *row, void *keys)
{
	return ((const int64_t *)keys)[row->target];
}

TEST_F(saved, nested_cgroups_count_once_in_each_sum)
{
	struct gpmu_snapshot *snapshot =
		build(self->events, cgroups, 1,
		      FIGURES({ 0, 0, 1000, 10, 0 }, { 1, 0, 20000, 10, 0 }, { 2, 0, 100, 10, 0 },
			      { 3, 0, 10, 10, 0 }, { 3, 1, 1, 10, 0 }));
	struct gpmu_snapshot *sums;

	for (size_t i = 0; i < 4; i++)
		EXPECT_EQ(i < 2 ? 0 : GPMU_ROW_NESTED, gpmu_snapshot_row(snapshot, i)->flags);
	/* Only the deepest cgroup is counted on CPU 1. */
	EXPECT_COUNT(21001, 0, gpmu_snapshot_aggregate(snapshot, GPMU_BY_ALL), 0);
	EXPECT_COUNT(11, 0, gpmu_snapshot_aggregate(snapshot, GPMU_BY_MACHINE), 3);

	sums = gpmu_snapshot_group(snapshot, key_from_table, (int64_t[]){ 1LL << 40, -1, 7, 7 });
	ASSERT_EQ(2U, gpmu_snapshot_nr_rows(sums));
	EXPECT_COUNT(101, 0, sums, gpmu_snapshot_find_key(sums, 7));
	EXPECT_COUNT(1000, 0, sums, gpmu_snapshot_find_key(sums, 1LL << 40));
	EXPECT_EQ(-ENOENT, gpmu_snapshot_find_key(sums, 8));
	EXPECT_EQ(-1, gpmu_snapshot_row(sums, 0)->place.cpu);
	EXPECT_EQ(5, gpmu_snapshot_row(sums, 0)->place.socket);
	sums = gpmu_snapshot_group(snapshot, key_from_table, (int64_t[]){ 0, -1, 1, 0 });
	EXPECT_COUNT(1001, 0, sums, 0);

	snapshot = build(self->events, (const char *[]){ "/x", "/", "/", NULL }, 1,
			 FIGURES({ 0, 0, 1, 10, 0 }, { 1, 0, 50, 10, 0 }, { 2, 0, 50, 10, 0 }));
	EXPECT_COUNT(50, 0, gpmu_snapshot_aggregate(snapshot, GPMU_BY_ALL), 0);
}

TEST_F(saved, one_rule_for_sleeping_starved_and_disturbed_inputs)
{
	struct gpmu_snapshot *snapshot = build(self->events, cgroups, 2,
					       FIGURES({ 0, 0, 0, -1, 0 }, { 0, 1, 0, 0, 0 },
						       { 0, 2, 8, 10, GPMU_COUNT_DISTURBED },
						       { 0, 3, 8, 10, GPMU_COUNT_MISSED }));
	uint32_t flags;

	EXPECT_TRUE(gpmu_metrics_value(self->metrics, 0, snapshot, 0, &flags) == 0 && !flags);
	EXPECT_TRUE(isnan(gpmu_metrics_value(self->metrics, 1, snapshot, 0, &flags)) && !flags);
	EXPECT_TRUE(isnan(gpmu_metrics_value(self->metrics, 0, snapshot, 1, &flags)));
	EXPECT_EQ(GPMU_COUNT_NOT_COUNTED, flags);
	EXPECT_TRUE(isnan(gpmu_metrics_value(self->metrics, 0, snapshot, 2, &flags)));
	EXPECT_EQ(GPMU_COUNT_DISTURBED, flags);
	EXPECT_TRUE(gpmu_metrics_value(self->metrics, 0, snapshot, 3, &flags) == 4);
	EXPECT_EQ(GPMU_COUNT_MISSED, flags);

	/* A CPU does not sleep in that sense: it is offline. */
	snapshot = build(self->events, NULL, 2, FIGURES({ 0, 0, 0, -1, 0 }));
	EXPECT_TRUE(isnan(gpmu_metrics_value(self->metrics, 0, snapshot, 0, &flags)));
	EXPECT_EQ(GPMU_COUNT_NOT_COUNTED, flags);
}

static struct gpmu_snapshot *by_target(const struct gpmu_snapshot *snapshot)
{
	return gpmu_snapshot_group(snapshot, key_from_table, (int64_t[]){ 0, 1, 2, 3 });
}

TEST_F(saved, totals_keep_rows_that_come_and_go)
{
	struct gpmu_totals *totals = gpmu_totals_new();
	struct gpmu_snapshot *raw = build(self->events, cgroups, 1, FIGURES({ 0, 0, 1, 10, 0 }));
	const struct gpmu_snapshot *sum;

	EXPECT_EQ(NULL, gpmu_totals_get_snapshot(totals));
	ASSERT_EQ(0, gpmu_totals_add(totals,
				     by_target(build(self->events, cgroups, 1,
						     FIGURES({ 0, 0, 1, 10, 0 },
							     { 2, 0, 30, 10, GPMU_COUNT_GONE })))));
	ASSERT_EQ(0,
		  gpmu_totals_add(totals,
				  by_target(build(self->events, cgroups, 2,
						  FIGURES({ 1, 0, 8, 10, 0 },
							  { 2, 0, 3, 10, GPMU_COUNT_MISSED })))));
	EXPECT_EQ(-EINVAL, gpmu_totals_add(totals, raw));
	sum = gpmu_totals_get_snapshot(totals);
	EXPECT_COUNT(1, 0, sum, 0);
	EXPECT_COUNT(33, GPMU_COUNT_MISSED, sum, 2);
	EXPECT_EQ(3 * SECOND, gpmu_snapshot_elapsed_ns(sum));
	EXPECT_EQ(3 * SECOND, gpmu_snapshot_value(sum, 2, 1)->count);
	/* A rate is over the time for which its row was there. */
	EXPECT_TRUE(gpmu_metrics_value(self->metrics, 0, sum, 1, NULL) == 4);
	EXPECT_TRUE(gpmu_metrics_value(self->metrics, 0, sum, 2, NULL) == 11);

	gpmu_totals_remove(totals, 0);
	gpmu_totals_remove(totals, 2);
	sum = gpmu_totals_get_snapshot(totals);
	ASSERT_EQ(1U, gpmu_snapshot_nr_rows(sum));
	EXPECT_COUNT(8, 0, sum, 0);
	gpmu_totals_clear(totals);
	EXPECT_EQ(0, gpmu_totals_add(totals, raw));
	gpmu_totals_free(totals);
}

TEST_F(saved, totals_take_a_late_estimate_only_for_a_gap_that_they_have)
{
	struct gpmu_totals *all = gpmu_totals_new(), *window = gpmu_totals_new();
	struct gpmu_snapshot *counted = build(self->events, NULL, 1, FIGURES({ 0, 0, 10, 10, 0 }));

	gpmu_totals_add(all, counted);
	gpmu_totals_add(window, counted);
	EXPECT_TRUE(gpmu_totals_is_current(all, 0, 0));
	gpmu_totals_add(all, build(self->events, NULL, 1, FIGURES({ 0, 0, 0, 0, 0 })));
	EXPECT_COUNT(10, GPMU_COUNT_PARTIAL, gpmu_totals_get_snapshot(all), 0);
	EXPECT_FALSE(gpmu_totals_is_current(all, 0, 0));

	counted->cells[0].late_count = 10;
	counted->cells[0].late_ns = SECOND;
	gpmu_totals_add(all, counted);
	gpmu_totals_add(window, counted);
	EXPECT_COUNT(30, GPMU_COUNT_SCALED, gpmu_totals_get_snapshot(all), 0);
	EXPECT_COUNT(20, 0, gpmu_totals_get_snapshot(window), 0);
	EXPECT_TRUE(gpmu_totals_is_current(all, 0, 0));
	gpmu_totals_add(all, build(self->events, NULL, 1, FIGURES({ 0, 0, 0, -1, 0 })));
	EXPECT_FALSE(gpmu_totals_is_current(all, 0, 0));
}

TEST(every_flag_has_a_name_and_a_meaning)
{
	uint32_t flag = 1;

	for (; flag <= GPMU_COUNT_OFFLINE; flag <<= 1)
		EXPECT_TRUE(gpmu_count_flag_name(flag) && gpmu_count_flag_text(flag));
	EXPECT_EQ(NULL, gpmu_count_flag_name(flag));
	EXPECT_EQ(NULL, gpmu_count_flag_text(3));
	EXPECT_STREQ("cut-short", gpmu_count_flag_name(GPMU_COUNT_CUT_SHORT));
	EXPECT_STREQ("offline", gpmu_count_flag_name(GPMU_COUNT_OFFLINE));
}

TEST_HARNESS_MAIN
