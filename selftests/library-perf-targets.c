// SPDX-License-Identifier: GPL-2.0-or-later
/* Adding targets that perf_event counts: in a race, in a shortage, and by the hundred. */
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "library.h"

#define PMUS "/sys/bus/event_source/devices"

static int gate[2];
static pthread_t threads[400];
static size_t nr_threads, nr_to_come;

/* Waits until the gate's writing end is closed, and then retires *@instructions. */
static void *wait_and_retire(void *instructions)
{
	char byte;

	if (!read(gate[0], &byte, 1) && instructions)
		retire(*(const uint64_t *)instructions);
	return NULL;
}

static void release_threads(void)
{
	close(gate[1]);
	while (nr_threads)
		pthread_join(threads[--nr_threads], NULL);
}

/* In place of the C library's: a thread is born just after the others have been listed. */
int scandir(const char *path, struct dirent ***entries, int (*filter)(const struct dirent *),
	    int (*compare)(const struct dirent **, const struct dirent **))
{
	static uint64_t instructions = MILLION;
	const int count = scandirat(AT_FDCWD, path, entries, filter, compare);

	if (nr_threads < nr_to_come && strstr(path, "/task"))
		pthread_create(&threads[nr_threads++], NULL, wait_and_retire, &instructions);
	return count;
}

static struct gpmu_value count_while_threads_come(size_t births)
{
	struct gpmu_set *set = set_of(gpmu_machine_open(GPMU_BACKEND_PERF), "instructions:u", 0);

	nr_to_come = births;
	if (!set || pipe(gate) || gpmu_set_add_process(set, 0, GPMU_ADD_DESCENDANTS) ||
	    gpmu_set_start(set))
		return (struct gpmu_value){};
	release_threads();
	return value_of(set, 0, 0);
}

TEST(a_thread_born_during_the_attach_is_counted_once)
{
	const struct gpmu_value value = count_while_threads_come(2);

	EXPECT_EQ(0U, value.flags);
	EXPECT_BETWEEN(value.count, 2 * MILLION, 2 * MILLION + 100000);
}

TEST(a_process_that_never_settles_is_flagged)
{
	EXPECT_EQ(GPMU_COUNT_MISSED, count_while_threads_come(ARRAY_SIZE(threads)).flags);
}

TEST(threads_too_many_to_watch_are_flagged_once_they_run_a_program)
{
	struct gpmu_set *set = set_of(gpmu_machine_open(GPMU_BACKEND_PERF), "instructions:u", 0);
	const struct rlimit limit = { 64, 64 };

	MUST(set && !pipe(gate) && !setrlimit(RLIMIT_NOFILE, &limit));
	while (nr_threads < 10)
		ASSERT_EQ(0, pthread_create(&threads[nr_threads++], NULL, wait_and_retire, NULL));
	MUST(!gpmu_set_add_process(set, 0, GPMU_ADD_DESCENDANTS) && !gpmu_set_start(set));
	EXPECT_EQ(0U, value_of(set, 0, 0).flags);
	ASSERT_EQ(0, system("true"));
	EXPECT_EQ(GPMU_COUNT_MISSED, value_of(set, 0, 0).flags);
	release_threads();
}

static bool create(const char *path, const char *text)
{
	return !mknod(path, S_IFREG | 0644, 0) && put(path, text);
}

TEST(no_socket_is_left_out_for_lack_of_descriptors)
{
	struct gpmu_set *set;
	struct rlimit limit;

	/* A PMU with a counter on each of two CPUs, which are really the kernel's cpu-clock. */
	ASSERT_EQ(0, unshare(CLONE_NEWNS) || mount("", "/", "", MS_REC | MS_PRIVATE, NULL) ||
			     mount("", PMUS, "tmpfs", 0, NULL) || mkdir(PMUS "/made", 0755));
	ASSERT_TRUE(create(PMUS "/made/type", "1") && create(PMUS "/made/cpumask", "0-1"));
	set = set_of(NULL, "made/config=0/", 0);
	MUST(set && !gpmu_set_add_cpus(set, NULL) && !gpmu_set_start(set));
	EXPECT_EQ(0U, value_of(set, 1, 0).flags);

	/* Room for one more. */
	limit.rlim_cur = limit.rlim_max = dup(0) + 1;
	ASSERT_EQ(0, close(limit.rlim_cur - 1) || setrlimit(RLIMIT_NOFILE, &limit));
	EXPECT_EQ(-EMFILE, gpmu_set_add_cpus(set, NULL));
	EXPECT_EQ(GPMU_ERROR_LIMIT, gpmu_error_kind());
}

TEST(a_tracepoint_counts)
{
	struct gpmu_set *set;

	ASSERT_EQ(0, unshare(CLONE_NEWNS) || mount("", "/", "", MS_REC | MS_PRIVATE, NULL));
	mount("", "/sys/kernel/tracing", "tracefs", 0, NULL);
	set = set_of(NULL, "sched:sched_process_fork", 0);
	MUST(set && !gpmu_set_add_thread(set, 0, 0) && !gpmu_set_start(set));
	for (int i = 0; i < 3; i++)
		if (!fork())
			_exit(0);
	EXPECT_EQ(0U, value_of(set, 0, 0).flags);
	EXPECT_EQ(3U, value_of(set, 0, 0).count);
}

TEST(the_last_thread_costs_about_what_the_first_did)
{
	struct gpmu_counter *counter = gpmu_counter_open("instructions:u");
	uint64_t least[2] = { UINT64_MAX, UINT64_MAX }, before, after;
	struct gpmu_set *set = set_of(NULL, "dummy", 0);
	struct dirent **entries;
	pthread_attr_t small;
	int count;

	MUST(counter && set && !pipe(gate));
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	while (nr_threads < ARRAY_SIZE(threads))
		ASSERT_EQ(0, pthread_create(&threads[nr_threads++], &small, wait_and_retire, NULL));
	/* The first two entries are dots. */
	count = scandir("/proc/self/task", &entries, NULL, NULL);
	for (int i = 2; i < count; i++) {
		const pid_t tid = (pid_t)strtol(entries[i]->d_name, NULL, 10);
		const bool late = i >= count - 20;

		gpmu_counter_read(counter, &before, 1);
		MUST(gpmu_set_add_thread(set, tid, 0) >= 0);
		gpmu_counter_read(counter, &after, 1);
		if (after - before < least[late])
			least[late] = after - before;
	}
	TH_LOG("%ju, then %ju instructions", (uintmax_t)least[0], (uintmax_t)least[1]);
	EXPECT_LT(least[1], least[0] * 3 / 2);
	release_threads();
}

TEST_HARNESS_MAIN
