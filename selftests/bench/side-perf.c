// SPDX-License-Identifier: GPL-2.0-or-later
/* The perf_event side, with the cheapest calls that its interface offers. */
#include <err.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

#define RING_BYTES (512 * 1024)

struct set {
	struct perf_event_mmap_page *page[MAX_EVENTS];
	int fd[MAX_EVENTS]; /* of the last target */
	uint64_t count[MAX_EVENTS];
	int nr_leaders;
	int leader[];
};

static void *map(int fd, size_t ring_bytes)
{
	void *page =
		mmap(NULL, getpagesize() + ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		err(1, "mmap of a perf event");
	return page;
}

static int open_event(const struct spec *spec, int target, int event, int leader)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.config = event_codes[event],
		.sample_period = spec->period,
		/* What an alert says too. */
		.sample_type = spec->period ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME :
					      0,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       (spec->group_size == 1 ? 0 : PERF_FORMAT_GROUP),
		.disabled = leader < 0,
		.inherit = spec->inherit,
		.exclude_kernel = !spec->kernel,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.wakeup_events = 1,
	};
	long fd;

	if (spec->tids)
		fd = syscall(SYS_perf_event_open, &attr, spec->tids[target], -1, leader, 0);
	else if (spec->cgroups)
		fd = syscall(SYS_perf_event_open, &attr, spec->cgroups[target], HOME_CPU, leader,
			     PERF_FLAG_PID_CGROUP);
	else
		fd = syscall(SYS_perf_event_open, &attr, -1, target, leader, 0);
	if (fd < 0)
		err(1, "perf_event_open");
	return (int)fd;
}

static void *set_open(const struct spec *spec)
{
	const int group_size = spec->group_size ? spec->group_size : spec->nr_events;
	struct set *set = calloc(1, sizeof(*set) + sizeof(int) * spec->nr_targets * MAX_EVENTS);

	if (!set)
		err(1, "calloc");
	for (int target = 0; target < spec->nr_targets; target++) {
		for (int i = 0; i < spec->nr_events; i++) {
			const int place = i % group_size;

			set->fd[i] = open_event(spec, target, i, place ? set->fd[i - place] : -1);
			if (!place)
				set->leader[set->nr_leaders++] = set->fd[i];
		}
	}
	if (spec->period)
		set->page[0] = map(set->fd[0], RING_BYTES);
	return set;
}

static void control(const struct set *set, unsigned long request)
{
	for (int i = 0; i < set->nr_leaders; i++)
		if (ioctl(set->leader[i], request, 0))
			err(1, "ioctl on a perf event");
}

static void set_start(void *set)
{
	control(set, PERF_EVENT_IOC_ENABLE);
}

static void set_stop(void *set)
{
	control(set, PERF_EVENT_IOC_DISABLE);
}

static void set_read(void *arg)
{
	const struct set *set = arg;
	uint64_t values[3 + MAX_EVENTS];

	for (int i = 0; i < set->nr_leaders; i++)
		if (read(set->leader[i], values, sizeof(values)) <= 0)
			err(1, "read of a perf event");
}

#ifdef __x86_64__
static void *open_mapped(void)
{
	const pid_t self = gettid();
	struct set *set =
		set_open(&(struct spec){ .nr_events = 4, .tids = &self, .nr_targets = 1 });

	for (int i = 0; i < 4; i++)
		set->page[i] = map(set->fd[i], 0);
	set_start(set);
	return set;
}

/* The sequence in linux/perf_event.h, without scaling by time. */
static void read_mapped(void *arg)
{
	struct set *set = arg;

	for (int i = 0; i < 4; i++) {
		const struct perf_event_mmap_page *page = set->page[i];
		uint32_t seq;

		do {
			uint32_t index, shift;
			uint64_t raw;

			seq = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
			index = page->index;
			shift = 64 - page->pmc_width;
			if (!page->cap_user_rdpmc || !index)
				errx(1, "perf does not allow RDPMC");
			raw = __builtin_ia32_rdpmc((int)index - 1);
			set->count[i] = page->offset + ((int64_t)(raw << shift) >> shift);
			__atomic_signal_fence(__ATOMIC_SEQ_CST);
		} while (page->lock != seq);
	}
}
#endif

static uint64_t ring_word(const struct perf_event_mmap_page *page, uint64_t offset)
{
	const uint64_t *ring = (const uint64_t *)page + page->data_offset / sizeof(*ring);

	return ring[offset % RING_BYTES / sizeof(*ring)];
}

static void receive(void *arg, struct received *got)
{
	const struct set *set = arg;
	struct perf_event_mmap_page *page = set->page[0];
	uint64_t head, tail = page->data_tail;
	struct pollfd ready = { .fd = set->fd[0], .events = POLLIN };

	if (poll(&ready, 1, -1) < 0)
		err(1, "poll of a perf event");
	head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	while (tail < head) {
		const union {
			uint64_t word;
			struct perf_event_header header;
		} first = { ring_word(page, tail) };

		if (first.header.type == PERF_RECORD_SAMPLE) {
			got->messages++;
			got->last_ns = ring_word(page, tail + 24);
		} else if (first.header.type == PERF_RECORD_LOST) {
			got->lost += ring_word(page, tail + 16);
		} else if (first.header.type == PERF_RECORD_THROTTLE) {
			got->lost++;
		}
		tail += first.header.size;
	}
	__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
}

static uint64_t lost(void *arg, const struct received *got)
{
	struct set *set = arg;

	/* The kernel reports a loss only ahead of the next record. */
	set_start(set);
	spin(4 * 1000 * 1000);
	set_stop(set);
	usleep(50 * 1000);
	return got->lost;
}

const struct side perf_side = {
	.name = "perf",
	.stat_command =
		(const char *const[]){ "perf", "stat", "-e", "instructions", "--", "true", NULL },
	.open = set_open,
	.start = set_start,
	.stop = set_stop,
	.read = set_read,
	.read_as_tool = set_read,
#ifdef __x86_64__
	.open_mapped = open_mapped,
	.read_mapped = read_mapped,
#endif
	.receive = receive,
	.lost = lost,
};
