// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Ten thousand threads that are all alive, each with a region, under the usual limit of descriptors.
 *
 * suite: slow
 * guest: emeraldrapids
 * timeout: 900
 */
#include <pthread.h>
#include <semaphore.h>
#include <sys/resource.h>

#include "library.h"

#define NR_THREADS 10000
#define WORK 20000

static sem_t done;

static void *work_and_stay(void *unused)
{
	gpmu_region_begin("work");
	retire(WORK);
	gpmu_region_end("work");
	sem_post(&done);
	pause();
	return NULL;
}

FIXTURE(crowd){};

FIXTURE_SETUP(crowd)
{
}

FIXTURE_TEARDOWN(crowd)
{
}

TEST_F_TIMEOUT(crowd, all_are_counted_and_the_program_keeps_half_its_descriptors, 800)
{
	const struct rlimit limit = { 1024, 1024 };
	const struct gpmu_value *value;
	struct gpmu_regions *regions;
	pthread_attr_t small;
	pthread_t thread;

	MUST(!setrlimit(RLIMIT_NOFILE, &limit) &&
	     !gpmu_region_setup("instructions:u", "/dev/null"));
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	pthread_attr_setguardsize(&small, 0);
	sem_init(&done, 0, 0);
	for (int i = 0; i < NR_THREADS; i++) {
		ASSERT_EQ(0, pthread_create(&thread, &small, work_and_stay, NULL));
		sem_wait(&done);
	}
	EXPECT_BETWEEN(dup(0), 3, 512);
	regions = gpmu_regions_read();
	MUST(regions);
	value = gpmu_snapshot_value(gpmu_regions_get_snapshot(regions), 0, 0);
	EXPECT_EQ(NR_THREADS, (int)gpmu_regions_get(regions, 0)->nr_threads);
	/* Threads that share a set each pay for all its rows. */
	EXPECT_BETWEEN(value->count, NR_THREADS * WORK, NR_THREADS * (WORK + 8000));
	EXPECT_EQ(0U, value->flags);
}

TEST_HARNESS_MAIN
