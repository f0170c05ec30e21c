// SPDX-License-Identifier: GPL-2.0-or-later
#include "events.h"
#include "machine.h"
#include "perf.h"

struct perf_event_attr perf_attr(uint64_t config)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_RAW,
		.size = sizeof(struct perf_event_attr),
		.config = config,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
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

int perf_pin(uint64_t config, int cpu, bool disabled)
{
	struct perf_event_attr attr = perf_attr(config);

	attr.pinned = 1;
	attr.disabled = disabled;
	return perf_open(attr, -1, cpu);
}

int perf_sample(pid_t pid, uint64_t period)
{
	struct perf_event_attr attr = perf_attr(INSTRUCTIONS);

	attr.sample_period = period;
	return perf_open(attr, pid, -1);
}

void perf_keep_rate(void)
{
	set_knob(SAMPLE_RATE, 100000);
	set_knob("/proc/sys/kernel/perf_cpu_time_max_percent", 0);
}

void perf_reschedule(int cpu)
{
	close(perf_pin(INSTRUCTIONS, cpu, false));
}

uint64_t perf_read(int fd)
{
	uint64_t values[3];

	must(read(fd, values, sizeof(values)) == sizeof(values));
	return values[0];
}

/* A pinned event that has found no counter reads as the end of a file. */
bool perf_always_ran(int fd)
{
	uint64_t values[3];

	return read(fd, values, sizeof(values)) == sizeof(values) && values[1] == values[2];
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
