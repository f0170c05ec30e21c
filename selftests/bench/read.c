// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading, starting and stopping, a whole tool, and what all that does to other CPUs. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define TRACE "/sys/kernel/tracing/instances/gpmu-bench"

struct user {
	const struct side *side;
	void *set;
};

static void *open_self(const struct side *side, int nr_events)
{
	const pid_t self = gettid();

	return side->open(&(struct spec){ nr_events, .tids = &self, .nr_targets = 1 });
}

struct cost op_read(const struct side *side, int nr_events)
{
	void *set = open_self(side, nr_events);

	side->start(set);
	return measure(&(struct job){ .run = side->read, .arg = set });
}

struct cost op_read_as_tool(const struct side *side, int nr_events)
{
	void *set = open_self(side, nr_events);

	side->start(set);
	return measure(&(struct job){ .run = side->read_as_tool, .arg = set });
}

static void wait_an_interval(void *arg)
{
	usleep(150 * 1000);
}

/* As an exporter reads a CPU, in both modes: so rarely that gpmu also makes a trial each time. */
struct cost op_read_rarely(const struct side *side, int nr_events)
{
	void *set = side->open(&(struct spec){ nr_events, .nr_targets = 1, .kernel = true });

	side->start(set);
	return measure(&(struct job){
		.run = side->read_as_tool,
		.between = wait_an_interval,
		.arg = set,
		.runs = 11,
	});
}

struct cost op_page(const struct side *side, int n)
{
	return measure(&(struct job){ .run = side->read_mapped, .arg = side->open_mapped() });
}

static void start_stop(void *arg)
{
	const struct user *user = arg;

	user->side->start(user->set);
	user->side->stop(user->set);
}

struct cost op_start_stop(const struct side *side, int nr_events)
{
	struct user user = { side, open_self(side, nr_events) };

	return measure(&(struct job){ .run = start_stop, .arg = &user });
}

struct many {
	const struct side *side;
	const struct spec *spec;
	int nr_sets;
	void *set[MAX_TARGETS];
};

static void open_all(void *arg)
{
	struct many *many = arg;

	for (int i = 0; i < many->nr_sets; i++) {
		many->set[i] = many->side->open(many->spec);
		many->side->start(many->set[i]);
	}
}

static void close_all(void *arg)
{
	const struct many *many = arg;

	for (int i = 0; i < many->nr_sets; i++)
		many->side->close(many->set[i]);
	/* Memory is freed after RCU, which only a long run would include otherwise. */
	usleep(50 * 1000);
}

static struct cost close_many(const struct side *side, int nr_sets, const struct spec *spec)
{
	struct many many = { .side = side, .spec = spec, .nr_sets = nr_sets };

	return measure(
		&(struct job){ .run = close_all, .between = open_all, .arg = &many, .runs = 5 });
}

struct cost op_close_on_thread(const struct side *side, int nr_sets)
{
	const pid_t self = gettid();

	return close_many(side, nr_sets, &(struct spec){ 2, .tids = &self, .nr_targets = 1 });
}

struct cost op_close_on_cpu(const struct side *side, int nr_sets)
{
	return close_many(side, nr_sets, &(struct spec){ 2, .nr_targets = 1 });
}

struct cost op_cpus(const struct side *side, int group_size)
{
	void *set = side->open(&(struct spec){ MAX_EVENTS, group_size, .nr_targets = MAX_CPUS });
	const struct job job = { .run = side->read, .arg = set, .scope = ALL_CPUS, .runs = 21 };
	struct cost cost;
	uint64_t ipis;

	side->start(set);
	ipis = count_ipis(0, MAX_CPUS - 1);
	cost = measure(&job);
	cost.ipis = (double)(count_ipis(0, MAX_CPUS - 1) - ipis) / job.runs;
	return cost;
}

static void run_tool(void *arg)
{
	char *const *argv = (char *const *)((const struct user *)arg)->side->stat_command;
	posix_spawn_file_actions_t quiet;
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	errno = posix_spawnp(&pid, argv[0], &quiet, NULL, argv, environ);
	if (errno)
		err(1, "%s", argv[0]);
	if (waitpid(pid, &status, 0) < 0 || status)
		errx(1, "%s failed", argv[0]);
	posix_spawn_file_actions_destroy(&quiet);
}

static void go_cold(void *arg)
{
	settle();
}

struct cost op_process(const struct side *side, int cold)
{
	struct user user = { .side = side };

	return measure(&(struct job){
		.run = run_tool,
		.between = cold ? go_cold : NULL,
		.arg = &user,
		.scope = ALL_CPUS,
		.runs = cold ? 3 : 7,
		.least = true,
	});
}

static void remove_trace(void)
{
	rmdir(TRACE);
}

static uint64_t traced_calls(int cpu)
{
	uint64_t calls = 0;
	char text[128];
	FILE *file;

	snprintf(text, sizeof(text), TRACE "/per_cpu/cpu%d/stats", cpu);
	file = fopen(text, "re");
	if (!file)
		err(1, "%s", text);
	while (fgets(text, sizeof(text), file))
		if (!strncmp(text, "entries:", 8) || !strncmp(text, "overrun:", 8))
			calls += strtoull(text + 8, NULL, 10);
	fclose(file);
	return calls;
}

/* For a second. Returns how many IPIs the other CPUs got meanwhile, from any source. */
static double wait_and_read(const struct side *side, void *set)
{
	const uint64_t before = count_ipis(HOME_CPU + 1, nr_cpus() - 1);

	for (int i = 0; i < 100; i++) {
		usleep(10 * 1000);
		if (set)
			side->read(set);
	}
	return (double)(count_ipis(HOME_CPU + 1, nr_cpus() - 1) - before);
}

/*
 * Count on one CPU, with eight events and a threshold, and let the function tracer say whether a
 * timer, a work item or an IPI runs the module on any other.
 */
struct cost op_unused(const struct side *side, int n)
{
	void *many = side->open(&(struct spec){ MAX_EVENTS, 1, .nr_targets = 1 });
	void *armed = side->open(&(struct spec){ 1, .nr_targets = 1, .period = 1ULL << 40 });
	struct cost cost = { 0 };

	/* Unhooking the scheduler after the row before runs on any CPU. */
	settle();
	atexit(remove_trace);
	if (mkdir(TRACE, 0700) || !write_file(TRACE "/buffer_size_kb", "64") ||
	    !write_file(TRACE "/set_ftrace_filter", ":mod:gpmu") ||
	    !write_file(TRACE "/current_tracer", "function"))
		err(1, "cannot trace the module in " TRACE);
	settle();
	cost.ipis_before = wait_and_read(side, NULL);
	side->start(many);
	side->start(armed);
	cost.ipis = wait_and_read(side, many);
	side->stop(many);
	side->stop(armed);
	if (!traced_calls(HOME_CPU))
		errx(1, "the tracer does not see the module");
	for (int cpu = HOME_CPU + 1; cpu < nr_cpus(); cpu++)
		cost.of[WORK] += (double)traced_calls(cpu);
	return cost;
}
