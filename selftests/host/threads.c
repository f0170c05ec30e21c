// SPDX-License-Identifier: GPL-2.0-or-later
/* One set, and the shared machine, under several threads and fork(). The clocks need no PMU. */
#include <pthread.h>

#include "library.h"

#define ROUNDS 200

static void *churn(void *set)
{
	uint64_t last = 0;

	for (int i = 0; i < ROUNDS; i++) {
		int target = gpmu_set_add_thread(set, 0, 0);
		struct gpmu_snapshot *snapshot = gpmu_set_read(set);
		struct gpmu_counter *own = gpmu_counter_open("task-clock");
		uint64_t total = snapshot ? gpmu_snapshot_value(snapshot, 0, 1)->count : 0;

		if (target < 0 || !own || total <= last || gpmu_set_remove(set, target))
			return strdup(gpmu_error_message());
		last = total;
		gpmu_counter_close(own);
		gpmu_snapshot_free(snapshot);
	}
	return NULL;
}

TEST(a_set_is_shared_and_a_child_finds_no_lock_held)
{
	struct gpmu_counter *counter = gpmu_counter_open("task-clock,duration_time");
	pthread_t threads[4];
	int status;

	MUST(counter);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_create(&threads[i], NULL, churn, gpmu_counter_set(counter));
	for (int i = 0; i < 50; i++) {
		if (!fork()) {
			alarm(60);
			gpmu_counter_close(counter);
			_exit(!gpmu_counter_open("task-clock"));
		}
		wait(&status);
		EXPECT_EQ(0, status);
	}
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		void *failure;

		pthread_join(threads[i], &failure);
		EXPECT_EQ(NULL, failure) TH_LOG("%s", (char *)failure);
	}
	gpmu_counter_close(counter);
}

static void *fail_otherwise(void *unused)
{
	return gpmu_cpus_parse("x");
}

TEST(each_thread_has_its_own_error)
{
	pthread_t thread;

	gpmu_events_check(NULL, "task-clok");
	pthread_create(&thread, NULL, fail_otherwise, NULL);
	pthread_join(thread, NULL);
	EXPECT_EQ(GPMU_ERROR_UNKNOWN, gpmu_error_kind());
}

TEST_HARNESS_MAIN
