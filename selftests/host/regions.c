// SPDX-License-Identifier: GPL-2.0-or-later
/* Named regions, with a clock that needs no PMU and no privilege. */
#include <errno.h>
#include <fcntl.h>
#include <gpmu.h>
#include <math.h>
#include <pthread.h>
#include <regex.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "harness.h"

#define EXPECT_MATCH(pattern, text)                                               \
	do {                                                                      \
		regex_t regex;                                                    \
                                                                                  \
		ASSERT_EQ(0, regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB)); \
		if (regexec(&regex, text, 0, NULL, 0))                            \
			EXPECT_STREQ(pattern, text);                              \
	} while (0)

static uint64_t cpu_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void *work(void *name)
{
	uint64_t end;

	gpmu_region_begin(name);
	end = cpu_time_ns() + 10000000;
	while (cpu_time_ns() < end)
		continue;
	gpmu_region_end(name);
	return NULL;
}

static char *report(void)
{
	static char *text;
	static size_t size;
	FILE *stream = open_memstream(&text, &size);

	gpmu_region_report(stream);
	fclose(stream);
	return text;
}

static uint64_t count_of(const char *text, const char *name)
{
	unsigned long long count = 0;

	text = strstr(text, name);
	return text && sscanf(text, "%*s %*u %*f %llu", &count) == 1 ? count : 0;
}

static char *take_file(const char *format, pid_t pid)
{
	char path[64], *text = "";
	FILE *file;

	snprintf(path, sizeof(path), format, pid);
	file = fopen(path, "r");
	if (file && fscanf(file, "%m[^~]", &text) == 1)
		unlink(path);
	return text;
}

TEST(nested_and_for_each_thread)
{
	pthread_t thread;
	char *text;

	ASSERT_EQ(0, gpmu_region_setup("task-clock", "/dev/null"));
	ASSERT_EQ(0, gpmu_region_begin("outer"));
	work("inner");
	work("inner");
	work("other");
	pthread_create(&thread, NULL, work, "a\033[2J\nb");
	pthread_join(thread, NULL);
	EXPECT_MATCH("\nouter +0 [^\n]*not ended", report());
	ASSERT_EQ(0, gpmu_region_end("outer"));

	text = report();
	EXPECT_MATCH("^thread [0-9]+\nregion +calls +seconds +task-clock[:u]*\n"
		     "outer +1 [0-9. ]+\n  inner +2 [0-9. ]+\n  other +1 [0-9. ]+\n\n"
		     "thread [0-9]+\nregion[^\n]*\na\\?\\[2J\\?b +1 [0-9. ]+\n\n"
		     "all threads\nregion[^\n]*\nouter +1 .*\n\\(outside\\) [-0-9 ]+\n$",
		     text);
	EXPECT_GE(count_of(text, "inner"), 19000000U);
	EXPECT_GE(count_of(text, "outer"), count_of(text, "inner") + count_of(text, "other"));
}

TEST(misuse_is_an_error_and_loses_nothing)
{
	int depth = 0;

	EXPECT_EQ(-ENOENT, gpmu_region_setup("task-clok", NULL));
	ASSERT_EQ(0, gpmu_region_setup("task-clock", "/dev/null"));
	EXPECT_EQ(-EINVAL, gpmu_region_end("a"));
	ASSERT_EQ(0, gpmu_region_begin("a"));
	EXPECT_EQ(-EINVAL, gpmu_region_end("b"));
	EXPECT_MATCH("the innermost is 'a'", gpmu_error_message());
	EXPECT_EQ(0, gpmu_region_end("a"));
	EXPECT_EQ(-EINVAL, gpmu_region_setup("task-clock", NULL));
	while (!gpmu_region_begin("deep"))
		depth++;
	EXPECT_EQ(256, depth);
	EXPECT_EQ(-ENOSPC, gpmu_region_report(fopen("/dev/full", "w")));
}

static pid_t in_child(char *name)
{
	pid_t pid = fork();

	if (!pid) {
		work(name);
		exit(0);
	}
	waitpid(pid, NULL, 0);
	return pid;
}

TEST(each_process_reports_its_own_at_exit)
{
	setenv("GPMU_EVENTS", "duration_time", 1);
	setenv("GPMU_REPORT", "regions-%p.txt", 1);
	EXPECT_MATCH("duration_time\nfirst +1 ", take_file("regions-%d.txt", in_child("first")));

	unsetenv("GPMU_REPORT");
	ASSERT_EQ(0, gpmu_region_setup("task-clock", "regions.txt"));
	ASSERT_EQ(0, gpmu_region_begin("parent"));
	EXPECT_MATCH("^[^\n]*\n[^\n]*duration_time\nchild +1 [0-9. ]+\n$",
		     take_file("regions.txt.%d", in_child("child")));
	EXPECT_EQ(0, gpmu_region_end("parent"));
}

TEST(a_process_replaces_its_own_report_and_no_other)
{
	FILE *file;

	ASSERT_EQ(0, gpmu_region_setup("task-clock", "/dev/null"));
	work("first");
	ASSERT_EQ(0, gpmu_region_report_to("own.txt"));
	work("second");
	ASSERT_EQ(0, gpmu_region_report_to("own.txt"));
	EXPECT_STREQ("", take_file("own.txt.%d", getpid()));

	work("third");
	work("third");
	file = fopen("own.txt", "w");
	fputs("theirs", file);
	fclose(file);
	ASSERT_EQ(0, gpmu_region_report_to("own.txt"));
	work("fourth");
	ASSERT_EQ(0, gpmu_region_report_to("own.txt"));
	EXPECT_STREQ("theirs", take_file("own.txt", 0));
	EXPECT_MATCH("fourth", take_file("own.txt.%d", getpid()));
	EXPECT_EQ(-ENOENT, gpmu_region_report_to("no/own.txt"));
}

TEST(a_child_shares_a_fifo)
{
	char text[1024] = "";
	int fd;

	ASSERT_EQ(0, mkfifo("fifo", 0600));
	fd = open("fifo", O_RDWR | O_NONBLOCK);
	ASSERT_EQ(0, gpmu_region_setup("task-clock", "fifo"));
	in_child("child");
	unlink("fifo");
	EXPECT_GT(read(fd, text, sizeof(text) - 1), 0);
	EXPECT_MATCH("\nchild +1 ", text);
}

/* The sum over the threads of the region at @path, whose first count goes to @value. */
static const struct gpmu_region *find(const char *path, struct gpmu_value *value)
{
	const struct gpmu_regions *regions = gpmu_regions_read();
	static const struct gpmu_region none;
	const struct gpmu_region *region;

	for (size_t i = 0; (region = gpmu_regions_get(regions, i)); i++) {
		if (region->thread >= 0 || strcmp(region->path, path))
			continue;
		if (value)
			*value = *gpmu_snapshot_value(gpmu_regions_get_snapshot(regions), i, 0);
		return region;
	}
	return &none;
}

TEST(overlapping_regions_stay_few)
{
	ASSERT_EQ(0, gpmu_region_setup("task-clock", "/dev/null"));
	ASSERT_EQ(0, gpmu_region_begin("a"));
	for (int i = 0; i < 1000; i++) {
		ASSERT_EQ(0, gpmu_region_begin("b") ?: gpmu_region_end_any("a"));
		ASSERT_EQ(0, gpmu_region_begin("a") ?: gpmu_region_end_any("b"));
	}
	EXPECT_EQ(-EINVAL, gpmu_region_end_any("b"));
	EXPECT_EQ(0, gpmu_region_end("a"));
	EXPECT_EQ(1001U, find("a", NULL)->calls);
	EXPECT_EQ(1000U, find("a/b", NULL)->calls);
	EXPECT_EQ(4U, gpmu_regions_count(gpmu_regions_read()));
}

static void *leave_open(void *name)
{
	gpmu_region_begin(name);
	return work("inner");
}

TEST(an_open_region_has_its_counts_so_far)
{
	struct gpmu_value value = {};
	pthread_t thread;

	ASSERT_EQ(0, gpmu_region_setup("task-clock", "/dev/null"));
	pthread_create(&thread, NULL, leave_open, "ended thread");
	pthread_join(thread, NULL);
	leave_open("this thread");
	for (size_t i = 0; i < 2; i++) {
		EXPECT_TRUE(find(i ? "this thread" : "ended thread", &value)->open);
		EXPECT_GE(value.count, 9000000U);
		EXPECT_EQ(GPMU_COUNT_CUT_SHORT, value.flags);
	}
}

/* Their time is not that of the slowest, or a rate would come out four times too high. */
TEST(threads_that_take_turns_add_up_their_time)
{
	uint64_t sum_ns = 0;
	pthread_t thread;

	ASSERT_EQ(0, gpmu_region_setup("task-clock", "/dev/null"));
	for (int i = 0; i < 4; i++) {
		pthread_create(&thread, NULL, work, "turn");
		pthread_join(thread, NULL);
	}
	EXPECT_EQ(4U, find("turn", NULL)->nr_threads);
	for (size_t row = 1; row <= 4; row++)
		sum_ns += gpmu_regions_get(gpmu_regions_read(), row)->elapsed_ns;
	EXPECT_EQ(sum_ns, find("turn", NULL)->elapsed_ns);
	EXPECT_FALSE(isnan(find("turn", NULL)->imbalances[0]));
}

TEST(bad_settings_are_named)
{
	setenv("GPMU_THREADS", "some", 1);
	EXPECT_EQ(-EINVAL, gpmu_region_setup("task-clock", "/dev/null"));
	EXPECT_MATCH("GPMU_THREADS is 'some'", gpmu_error_message());
	setenv("GPMU_THREADS", " This\r\n", 1);
	setenv("GPMU_METRICS", "ipk", 1);
	EXPECT_EQ(-ENOENT, gpmu_region_setup("task-clock", "/dev/null"));
	EXPECT_MATCH("'ipk'", gpmu_error_message());
	setenv("GPMU_METRICS", "twice=2 * task-clock", 1);
	EXPECT_EQ(0, gpmu_region_setup("task-clock", "/dev/null"));
	EXPECT_EQ(-EINVAL, gpmu_region_begin(NULL));
}

static void *visit(void *unused)
{
	return (void *)(intptr_t)(gpmu_region_begin("visit") ?: gpmu_region_end("visit"));
}

FIXTURE(crowd){};

FIXTURE_SETUP(crowd)
{
}

FIXTURE_TEARDOWN(crowd)
{
}

TEST_F_TIMEOUT(crowd, ten_thousand_threads_need_few_descriptors, 240)
{
	const struct rlimit limit = { 32, 32 };
	pthread_t thread;
	void *result;

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &limit));
	ASSERT_EQ(0, gpmu_region_setup("task-clock", "/dev/null"));
	for (int i = 0; i < 10000; i++) {
		pthread_create(&thread, NULL, visit, NULL);
		pthread_join(thread, &result);
		ASSERT_EQ(NULL, result);
	}
	EXPECT_EQ(10000U, find("visit", NULL)->nr_threads);
}

TEST_HARNESS_MAIN
