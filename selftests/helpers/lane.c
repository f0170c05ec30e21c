// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The workload of faults.sh, and the consumers that are part of the program which they count.
 *
 *	lane DIRECTORY CPU [pid PID | process | host | counter | region | snapshot TARGET]
 *
 * A lane runs on CPU, in the cgroup laneCPU. It takes orders from the FIFO DIRECTORY/CPU, one on a
 * line, and answers each with "ok" on DIRECTORY/replies. Its consumer is its parent, unless the
 * arguments name another. "process" is a parent that does not count the lane's children, and "host" a
 * program that has loaded lane.so. A consumer in the lane prints its count and its flags at the end.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <gpmu.h>

#include "vm/model/control.h"

#define EVENT "instructions:u"
#define LAP 6000000 /* instructions */
#define LOOPS_IN_A_LAP 3 /* runs of helpers/loop */
#define DWELL_MS 150

#define MSR_EVENTSEL0 0x186
#define MSR_FIXED_CTR_CTRL 0x38d
#define NR_SELECTORS 8

/* Any of the calls may be NULL. */
struct consumer {
	const char *name;
	bool own_thread_only;
	bool outside; /* it is another process */
	void (*start)(const char *target);
	void (*look)(void); /* before and after each lap */
	void (*interrupt)(void); /* what it does in place of getting SIGTERM */
	void (*finish)(void);
};

static const struct consumer *consumer;
static pid_t consumer_pid;
static const char *directory;
static char cgroup[32];
static int cpu;

static void print_result(uint64_t count, uint32_t flags)
{
	printf("%" PRIu64, count);
	for (uint32_t flag = 1; flag; flag <<= 1)
		if (flags & flag)
			printf(" %s", gpmu_count_flag_name(flag));
	putchar('\n');
}

static struct gpmu_counter *counter;
static uint64_t counter_total;
static uint32_t counter_flags;
static bool counter_failed;

/* It opens at the first lap, so that a fault can come before that. */
static void counter_look(void)
{
	int flags;

	if (!counter && !counter_failed)
		counter = gpmu_counter_open(EVENT);
	flags = counter ? gpmu_counter_read(counter, &counter_total, 1) : -1;
	if (flags >= 0)
		counter_flags |= flags;
	else if (!counter_failed)
		warnx("%s", gpmu_error_message());
	counter_failed |= flags < 0;
}

static void counter_finish(void)
{
	if (counter && gpmu_counter_check(counter) > 0)
		counter_flags |= GPMU_COUNT_DISTURBED;
	counter_look();
	if (counter_failed)
		puts("- error");
	else
		print_result(counter_total, counter_flags);
}

static void region_start(const char *target)
{
	if (gpmu_region_setup(EVENT, NULL))
		errx(1, "%s", gpmu_error_message());
}

/* Like most programs, the lane does not check these calls: the report has to tell of a failure. */
static void region_look(void)
{
	static unsigned int looks;

	if (!looks)
		gpmu_region_begin("work");
	if (looks++ % 2)
		gpmu_region_end("lap");
	else
		gpmu_region_begin("lap");
}

static void region_interrupt(void)
{
	gpmu_region_report(stderr);
}

static void region_finish(void)
{
	gpmu_region_end("work");
}

static struct gpmu_set *set;
static struct gpmu_snapshot *first;

static int add_target(const char *target)
{
	struct gpmu_cpus *cpus = gpmu_cpus_new();

	if (!strcmp(target, "command"))
		return gpmu_set_add_process(set, 0, GPMU_ADD_DESCENDANTS);
	if (!cpus || gpmu_cpus_add(cpus, cpu))
		return -1;
	return strcmp(target, "cgroup") ? gpmu_set_add_cpus(set, cpus) :
					  gpmu_set_add_cgroup(set, cgroup, cpus);
}

static void snapshot_start(const char *target)
{
	struct gpmu_events *events = gpmu_events_new(NULL);

	set = events && gpmu_events_add(events, EVENT, 0) >= 0 ? gpmu_set_new(events, 0) : NULL;
	first = set && add_target(target) >= 0 && !gpmu_set_start(set) ? gpmu_set_read(set) : NULL;
	if (!first)
		errx(1, "%s", gpmu_error_message());
}

static void snapshot_finish(void)
{
	struct gpmu_snapshot *last = gpmu_set_read(set);
	struct gpmu_snapshot *span = last ? gpmu_snapshot_diff(first, last) : NULL;
	struct gpmu_snapshot *sum = span ? gpmu_snapshot_aggregate(span, GPMU_BY_ALL) : NULL;

	if (sum) {
		print_result(gpmu_snapshot_value(sum, 0, 0)->count,
			     gpmu_snapshot_value(sum, 0, 0)->flags);
	} else {
		warnx("%s", gpmu_error_message());
		puts("- error");
	}
}

/* The program that loads lane.so sets this. */
void (*host_look)(void);

static void call_host(void)
{
	host_look();
}

static const struct consumer consumers[] = {
	{ "pid", .outside = true },
	{ "process", true, .outside = true },
	{ "host", true, .look = call_host },
	{ "counter", true, .look = counter_look, .finish = counter_finish },
	{ "region", true, .start = region_start, region_look, region_interrupt, region_finish },
	{ "snapshot", .start = snapshot_start, .finish = snapshot_finish },
};

static void spin(uint64_t instructions)
{
	uint64_t turns = instructions / 2;

#ifdef __x86_64__
	asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
}

/* Hotplug and suspend move a task, so each lap does this again. */
static void go_to_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "CPU %d", cpu);
}

static void look(void)
{
	if (consumer->look)
		consumer->look();
}

/* As a program that writes the registers itself does when it ends. */
static bool clear_controls(void)
{
#ifdef __aarch64__
	if (!vpmu_set_user_access(true))
		return false;
	asm volatile(".irp n, 0, 1, 2, 3, 4; msr pmevtyper\\n\\()_el0, xzr; .endr; isb");
	return true;
#else
	const uint64_t zero = 0;
	char path[32];
	bool done;
	int fd;

	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu);
	fd = open(path, O_WRONLY);
	done = pwrite(fd, &zero, sizeof(zero), MSR_FIXED_CTR_CTRL) > 0;
	for (int i = 0; i < NR_SELECTORS; i++)
		done &= pwrite(fd, &zero, sizeof(zero), MSR_EVENTSEL0 + i) > 0;
	return !close(fd) && done;
#endif
}

static bool strike(const char *fault)
{
	if (!strcmp(fault, "zero"))
		return vpmu_zero(cpu);
	if (!strcmp(fault, "reset"))
		return vpmu_reset(cpu);
	if (!strcmp(fault, "evict"))
		return vpmu_set_room(0, 0) && vpmu_set_room(VPMU_ALL, VPMU_ALL);
	return !strcmp(fault, "write") && clear_controls();
}

static void forbid_switches(bool forbid)
{
	const struct sched_param param = { .sched_priority = forbid };

	if (sched_setscheduler(0, forbid ? SCHED_FIFO : SCHED_OTHER, &param))
		err(1, "sched_setscheduler");
}

static off_t size_of(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		err(1, "%s", path);
	return status.st_size;
}

/* The time that the scheduler's ticks have found this thread in user mode. */
static long user_ms(void)
{
	const clockid_t virtual_clock_of_this_thread = -3;
	struct timespec time;

	if (clock_gettime(virtual_clock_of_this_thread, &time))
		err(1, "clock_gettime");
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/*
 * Goes on for as long as it takes to find a fault that leaves no trace once it is mended. That is a
 * few of the module's looks, or a few reads by a consumer that prints them to $LANE_REPORT.
 */
static void dwell(const char *fault)
{
	const char *report = getenv("LANE_REPORT");

	for (const long until = user_ms() + DWELL_MS; !strcmp(fault, "evict") && user_ms() < until;)
		spin(LAP / 10);
	for (int reads = 0; report && reads < 3; reads++)
		for (const off_t size = size_of(report); size_of(report) == size;)
			spin(LAP / 10);
}

static long nr_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/*
 * The fault comes half-way, while the counters of this task are on the PMU. It lasts until the lap's
 * end: at a switch perf_event would mend the counters, and leave no trace (docs/hardware.md). The
 * kernel's watchdog can still cause one, and then the fault comes again.
 */
static void faulty_half(const char *fault)
{
	long before;

	forbid_switches(true);
	do {
		before = nr_switches();
		if (!strike(fault))
			errx(1, "cannot cause the fault '%s'", fault);
		spin(LAP / 2);
	} while (consumer->look && nr_switches() != before);
	if (!consumer->look)
		dwell(fault);
}

static void lap(const char *fault)
{
	go_to_cpu();
	look();
	spin(LAP / 2);
	if (fault)
		faulty_half(fault);
	else
		spin(LAP / 2);
	look();
	if (fault)
		forbid_switches(false);
}

/* The consumer keeps the descriptors that it has, and can open no other. */
static void starve(void)
{
	char path[64];
	rlim_t fd = 0;

	do
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", consumer_pid, (int)fd);
	while (!faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) && ++fd);
	if (prlimit(consumer_pid, RLIMIT_NOFILE, &(struct rlimit){ fd, fd }, NULL))
		err(1, "prlimit");
}

/* A lap in children that run @program, which is a copy of helpers/loop. */
static void lap_in_children(const char *program)
{
	int status;

	if (consumer->own_thread_only)
		lap(NULL);
	for (int i = 0; i < LOOPS_IN_A_LAP; i++) {
		if (!fork()) {
			execl(program, program, NULL);
			_exit(127);
		}
		if (wait(&status) < 0 || status)
			errx(1, "%s failed", program);
	}
}

static void interrupt(void)
{
	if (consumer->interrupt)
		consumer->interrupt();
	else if (consumer_pid == getppid())
		kill(consumer_pid, SIGTERM);
}

static void obey(char *line)
{
	const char *order = strsep(&line, " ");

	if (!strcmp(order, "lap"))
		lap(line);
	else if (!strcmp(order, "lap-in-children"))
		lap_in_children(line);
	else if (!strcmp(order, "starve"))
		starve();
	else if (!strcmp(order, "interrupt"))
		interrupt();
	else
		errx(1, "there is no order '%s'", order);
}

static FILE *open_file(const char *folder, const char *name)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, "r+e");
	if (!file)
		err(1, "%s", path);
	setlinebuf(file);
	return file;
}

static void choose_consumer(int argc, char **argv)
{
	consumer = &consumers[0];
	for (size_t i = 0; argc && i < sizeof(consumers) / sizeof(consumers[0]); i++)
		if (!strcmp(argv[0], consumers[i].name))
			consumer = &consumers[i];
	if (!consumer->outside)
		consumer_pid = getpid();
	else
		consumer_pid = argc > 1 ? atoi(argv[1]) : getppid();
}

int main(int argc, char **argv)
{
	char line[PATH_MAX];
	FILE *orders, *replies;

	if (argc < 3)
		errx(2, "usage: lane DIRECTORY CPU [CONSUMER [ARGUMENT]]");
	directory = argv[1];
	cpu = atoi(argv[2]);
	snprintf(cgroup, sizeof(cgroup), "lane%d", cpu);
	choose_consumer(argc - 3, argv + 3);
	orders = open_file(directory, argv[2]);
	replies = open_file(directory, "replies");
	signal(SIGTERM, SIG_IGN);
	if (consumer->start)
		consumer->start(argv[4]);

	fprintf(replies, "ok %d %d\n", cpu, getpid());
	while (fgets(line, sizeof(line), orders) && strcmp(line, "end\n") != 0) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
		fputs("ok\n", replies);
	}
	if (consumer->finish)
		consumer->finish();
	return 0;
}
