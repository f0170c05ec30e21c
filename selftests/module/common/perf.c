// SPDX-License-Identifier: GPL-2.0-or-later
#include "events.h"
#include "perf.h"

struct perf_event_attr perf_attr(uint64_t config)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_RAW,
		.size = sizeof(struct perf_event_attr),
		.config = config,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

int perf_try_open(struct perf_event_attr attr, pid_t pid, int cpu)
{
	return result(syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC));
}

int perf_open(struct perf_event_attr attr, pid_t pid, int cpu)
{
	const int fd = perf_try_open(attr, pid, cpu);

	must(fd >= 0);
	return fd;
}

uint64_t perf_read(int fd)
{
	uint64_t count;

	must(read(fd, &count, sizeof(count)) == sizeof(count));
	return count;
}

uint64_t perf_count_run(struct worker *worker, uint64_t *ran)
{
	const int fd = perf_open(perf_attr(INSTRUCTIONS), worker->pid, -1);
	uint64_t count;

	*ran = worker_run(worker, 100);
	count = perf_read(fd);
	close(fd);
	return count;
}

void perf_must_count(struct worker *worker)
{
	uint64_t ran;
	const uint64_t count = perf_count_run(worker, &ran);

	if (emulated)
		must_equal(ran, count);
	must(count >= ran);
}
