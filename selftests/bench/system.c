// SPDX-License-Identifier: GPL-2.0-or-later
/* What the benchmark asks of the machine, and puts back afterwards. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench.h"

#define CGROUP_TOP "/sys/fs/cgroup/gpmu-bench"
#define STACK_BYTES (256 * 1024)

void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot run on CPU %d", cpu);
}

static pid_t find_thread(const char *comm)
{
	glob_t found = { 0 };
	pid_t pid = 0;

	glob("/proc/[0-9]*/comm", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && !pid; i++) {
		FILE *file = fopen(found.gl_pathv[i], "re");
		char name[32];

		if (file && fscanf(file, "%31s", name) == 1 && !strcmp(name, comm))
			pid = atoi(found.gl_pathv[i] + strlen("/proc/"));
		if (file)
			fclose(file);
	}
	globfree(&found);
	if (!pid)
		errx(1, "there is no thread %s; is the module loaded?", comm);
	return pid;
}

void swap_delivery_cpus(cpu_set_t *cpus)
{
	const pid_t pid = find_thread("gpmu-alerts");
	const cpu_set_t wanted = *cpus;

	if (sched_getaffinity(pid, sizeof(*cpus), cpus) ||
	    sched_setaffinity(pid, sizeof(wanted), &wanted))
		err(1, "cannot move gpmu-alerts");
}

/* A switch in the fair class varies by thousands of instructions from run to run. */
void run_first(void)
{
	const struct sched_param lowest = { .sched_priority = 1 };

	if (sched_setscheduler(0, SCHED_FIFO, &lowest))
		err(1, "SCHED_FIFO");
}

pthread_t start_thread(void *(*run)(void *), void *arg)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	errno = pthread_create(&thread, &attr, run, arg);
	if (errno)
		err(1, "pthread_create");
	return thread;
}

/* Both sides keep their scheduler hooks for a moment after their last user has left. */
void settle(void)
{
	sleep(2);
}

int nr_cpus(void)
{
	return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

bool write_file(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY | O_CLOEXEC);
	const bool done = fd >= 0 && write(fd, text, strlen(text)) >= 0;

	if (fd >= 0)
		close(fd);
	return done;
}

uint64_t count_ipis(int first_cpu, int last_cpu)
{
	FILE *file = fopen("/proc/interrupts", "re");
	uint64_t sum = 0;
	char *line = NULL;
	size_t size;

	if (!file)
		err(1, "/proc/interrupts");
	while (getline(&line, &size, file) > 0) {
		char *at;

		if (!strstr(line, "Function call interrupts"))
			continue;
		at = line + strcspn(line, ":") + 1;
		for (int cpu = 0; cpu <= last_cpu; cpu++) {
			const uint64_t count = strtoull(at, &at, 10);

			sum += cpu >= first_cpu ? count : 0;
		}
	}
	free(line);
	fclose(file);
	return sum;
}

void override(struct setting *setting)
{
	FILE *file = fopen(setting->path, "re");

	if (!file || !fgets(setting->before, sizeof(setting->before), file) ||
	    !write_file(setting->path, setting->value))
		warn("cannot set %s", setting->path);
	if (file)
		fclose(file);
}

void restore(const struct setting *setting)
{
	if (setting->before[0] && !write_file(setting->path, setting->before))
		warn("cannot put %s back", setting->path);
}

static const char *cgroup_path(int index, const char *file)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), CGROUP_TOP "-%d/%s", index, file);
	return path;
}

void make_cgroups(int n)
{
	for (int i = 0; i < n; i++)
		if (mkdir(cgroup_path(i, ""), 0755) && errno != EEXIST)
			err(1, "%s", cgroup_path(i, ""));
}

/* Move a process, unless @pid is 0, into a cgroup. Returns a descriptor of that. */
int enter_cgroup(int index, pid_t pid)
{
	const int fd = open(cgroup_path(index, ""), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	if (fd < 0 || (pid && !write_file(cgroup_path(index, "cgroup.procs"), text)))
		err(1, "%s", cgroup_path(index, ""));
	return fd;
}

void remove_cgroups(void)
{
	int index = 0;

	while (!rmdir(cgroup_path(index, "")))
		index++;
}
