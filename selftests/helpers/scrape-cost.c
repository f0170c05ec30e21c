// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What one collection costs the whole emulated guest. Prints the instructions and PMU accesses of
 * the cheapest of N, since timers and the kernel's chores only add to them.
 *
 *	scrape-cost http PORT N		scrapes the loopback, each time on a new connection
 *	scrape-cost watch PID N		waits for a daemon, which is held to the same CPU, to collect
 */
#include <arpa/inet.h>
#include <dirent.h>
#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "vm/model/stats.h"

#define NAP_US 10000
#define MAX_NAPS 6000
#define QUIET_NAPS 3
#define MIN_ACCESSES 16 /* the smallest collection measured: four events on four CPUs */

struct cost {
	uint64_t instructions, accesses;
};

static struct cost so_far(void)
{
	return (struct cost){
		vpmu_tally(ST_INSN_OS).all + vpmu_tally(ST_INSN_USR).all,
		vpmu_tally(ST_RDMSR).all + vpmu_tally(ST_WRMSR).all + vpmu_tally(ST_RDPMC).all,
	};
}

static struct cost since(struct cost before)
{
	const struct cost now = so_far();

	return (struct cost){ now.instructions - before.instructions,
			      now.accesses - before.accesses };
}

static struct cost scrape(unsigned long port)
{
	static const char request[] = "GET /metrics HTTP/1.0\r\n\r\n";
	static char answer[1 << 20];
	const struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	const struct cost before = so_far();
	const int fd = socket(AF_INET, SOCK_STREAM, 0);
	size_t total = 0;
	struct cost cost;
	ssize_t size;

	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) ||
	    write(fd, request, strlen(request)) < 0)
		err(1, "port %lu", port);
	while ((size = read(fd, answer + total, sizeof(answer) - total)) > 0)
		total += size;
	if (size < 0 || total == sizeof(answer))
		errx(1, "the answer was cut short");
	close(fd);
	cost = since(before);
	if (!memmem(answer, total, "\ngpmu_up 1\n", strlen("\ngpmu_up 1\n")))
		errx(1, "the exporter is not counting: %.*s", (int)total, answer);
	return cost;
}

static void make_real_time(unsigned long pid)
{
	const struct sched_param priority = { .sched_priority = 1 };
	const struct dirent *entry;
	char path[64];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%lu/task", pid);
	tasks = opendir(path);
	if (!tasks)
		err(1, "%s", path);
	while ((entry = readdir(tasks))) {
		const pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid && sched_setscheduler(tid, SCHED_FIFO, &priority))
			err(1, "thread %d", tid);
	}
	closedir(tasks);
}

static uint64_t cpu_time(unsigned long pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid((pid_t)pid, &clock) || clock_gettime(clock, &time))
		errx(1, "process %lu has gone", pid);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* Adds a nap's cost to @sum if the daemon ran in it, and returns whether it did. */
static bool nap_beside(unsigned long pid, struct cost *sum)
{
	const uint64_t ran = cpu_time(pid);
	const struct cost before = so_far();
	struct cost cost;

	usleep(NAP_US);
	cost = since(before);
	if (cpu_time(pid) == ran)
		return false;
	sum->instructions += cost.instructions;
	sum->accesses += cost.accesses;
	return true;
}

/*
 * The daemon then outranks this process on their CPU. A collection still takes several naps if it
 * visits other CPUs, so it is all that lies between two quiet spells. The module also reads counters
 * by itself, though fewer, and the daemon also wakes idly.
 */
static struct cost watch(unsigned long pid)
{
	struct cost sum = {};
	bool began_quiet = false;
	int quiet = 0;

	make_real_time(pid);
	for (int nap = 0; nap < MAX_NAPS; nap++) {
		quiet = nap_beside(pid, &sum) ? 0 : quiet + 1;
		if (quiet < QUIET_NAPS)
			continue;
		if (began_quiet && sum.accesses >= MIN_ACCESSES)
			return sum;
		sum = (struct cost){};
		began_quiet = true;
	}
	errx(1, "process %lu reads no counter, or never rests", pid);
}

int main(int argc, char **argv)
{
	struct cost (*collect)(unsigned long argument) = NULL;
	struct cost least = { UINT64_MAX, UINT64_MAX };

	if (argc == 4)
		collect = !strcmp(argv[1], "http")  ? scrape :
			  !strcmp(argv[1], "watch") ? watch :
						      NULL;
	if (!collect)
		errx(2, "usage: scrape-cost http PORT N | watch PID N");
	for (unsigned long left = strtoul(argv[3], NULL, 10); left; left--) {
		const struct cost cost = collect(strtoul(argv[2], NULL, 10));

		if (cost.instructions < least.instructions)
			least = cost;
	}
	printf("%" PRIu64 " %" PRIu64 "\n", least.instructions, least.accesses);
	return 0;
}
