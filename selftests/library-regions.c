// SPDX-License-Identifier: GPL-2.0-or-later
/* What regions count among threads, and how their report flags it, on each back end. */
#include <pthread.h>
#include <sys/resource.h>

#include "library.h"
#include "vm/model/control.h"

FIXTURE(regions){};

FIXTURE_VARIANT(regions)
{
	const char *backend;
};

FIXTURE_VARIANT_ADD(regions, gpmu){ "gpmu" };
FIXTURE_VARIANT_ADD(regions, perf){ "perf" };

FIXTURE_SETUP(regions)
{
	if (!emulated())
		SKIP(return, "it needs the emulated PMU");
	setenv("GPMU_BACKEND", variant->backend, 1);
	move_to(0);
}

FIXTURE_TEARDOWN(regions)
{
	if (emulated())
		vpmu_restore();
}

/* The regions' report, and the first count of the outermost region @name, over all threads. */
static const char *report(const char *name, uint64_t *sum)
{
	static char *text;
	static size_t size;
	FILE *stream = open_memstream(&text, &size);
	struct gpmu_regions *regions = gpmu_regions_read();
	const struct gpmu_region *region;

	gpmu_region_report(stream);
	fclose(stream);
	*sum = 0;
	for (size_t i = 0; (region = gpmu_regions_get(regions, i)); i++)
		if (region->thread < 0 && !strcmp(region->path, name))
			*sum = gpmu_snapshot_value(gpmu_regions_get_snapshot(regions), i, 0)->count;
	gpmu_regions_free(regions);
	return text;
}

TEST_F(regions, are_checked_before_a_report)
{
	uint64_t count;

	MUST(!gpmu_region_setup("branches:u", "/dev/null") && !gpmu_region_begin("last"));
	vpmu_set_room(0, VPMU_ALL);
	retire(MILLION);
	MUST(!gpmu_region_end("last"));
	EXPECT_NE(NULL, strstr(report("last", &count), "[disturbed]"));
}

static pthread_barrier_t barrier;

static void *work_in_a_pool(void *region)
{
	pthread_barrier_wait(&barrier);
	if (region)
		gpmu_region_begin(region);
	retire(10 * MILLION);
	if (region)
		gpmu_region_end(region);
	pthread_barrier_wait(&barrier);
	return NULL;
}

TEST_F(regions, see_the_whole_job_and_count_it_once)
{
	uint64_t loop, own;
	pthread_t threads[4];
	const char *text;

	MUST(!gpmu_region_setup("instructions:u", "/dev/null"));
	pthread_barrier_init(&barrier, NULL, 5);
	/* Two are there beforehand, and one of each two has a region of its own. */
	for (size_t i = 0; i < 4; i++) {
		if (i == 2)
			MUST(!gpmu_region_begin("loop"));
		pthread_create(&threads[i], NULL, work_in_a_pool, i % 2 ? "own" : NULL);
	}
	work_in_a_pool(NULL);
	pthread_join(threads[1], NULL);
	MUST(!gpmu_region_end("loop"));
	text = report("loop", &loop);
	EXPECT_EQ(NULL, strchr(text, '['))
	TH_LOG("%s", text);
	report("own", &own);
	EXPECT_BETWEEN(loop, 30 * MILLION, 30 * MILLION + 600000);
	EXPECT_BETWEEN(own, 20 * MILLION, 20 * MILLION + 20000);
}

static void *work_and_stay(void *unused)
{
	gpmu_region_begin("work");
	retire(100000);
	gpmu_region_end("work");
	pthread_barrier_wait(&barrier);
	pause();
	return NULL;
}

TEST_F(regions, leave_the_program_its_descriptors)
{
	const struct rlimit limit = { 160, 160 };
	const bool module = !strcmp(variant->backend, "gpmu");
	pthread_attr_t small;
	pthread_t thread;
	const char *text;
	uint64_t sum;

	MUST(!setrlimit(RLIMIT_NOFILE, &limit) &&
	     !gpmu_region_setup("instructions:u", "/dev/null"));
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	pthread_barrier_init(&barrier, NULL, 2);
	for (int i = 0; i < 170; i++) {
		ASSERT_EQ(0, pthread_create(&thread, &small, work_and_stay, NULL));
		pthread_barrier_wait(&barrier);
	}
	EXPECT_GE(dup(0), 0);
	text = report("work", &sum);
	/* On perf_event, two of the 80 descriptors count the whole process. */
	EXPECT_BETWEEN(sum, (module ? 170 : 78) * 100000, (module ? 170 : 78) * 110000);
	EXPECT_EQ(module, !strstr(text, "\nnot counted: 92 calls: the regions have half"));
	EXPECT_EQ(module, !strchr(text, '['));
}

TEST_HARNESS_MAIN
