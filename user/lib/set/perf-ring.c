// SPDX-License-Identifier: LGPL-2.1-or-later
/* perf_event's ring buffers. */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "set/perf.h"

#define SHARED_RING_SIZE (64 << 10)
#define OWN_RING_SIZE (16 << 10)
/* The kernel tells of a loss only with the next record that fits, so a ring this full has one. */
#define MIN_FREE 256

/* What ends every record but a sample, given the sample_type of open_writer(). */
struct trailer {
	uint32_t pid, tid;
	uint64_t time_ns;
	uint32_t cpu, reserved;
	uint64_t id;
};

union raw_record {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		uint64_t id, ip;
		uint32_t pid, tid;
		uint64_t time_ns;
		uint32_t cpu, reserved;
		uint64_t cgroup; /* if the record is that long */
	} sample;
	struct {
		struct perf_event_header header;
		uint32_t pid, parent_pid, tid, parent_tid;
	} task;
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		char comm[16];
	} comm;
};

static int compare_writers(const void *a, const void *b)
{
	return COMPARE(((const struct gpmu_writer *)a)->id, ((const struct gpmu_writer *)b)->id);
}

/* Rings are locked memory, of which a user has little, so a smaller one will do. */
static int map_ring(struct gpmu_set *set, struct gpmu_ring *ring, size_t size)
{
	const size_t page_size = getpagesize();

	for (size = MAX(size, page_size); size >= page_size; size /= 2) {
		void *page = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED,
				  ring->fd, 0);

		if (page != MAP_FAILED) {
			ring->page = page;
			ring->size = size;
			return gpmu_set_watch(set, ring->fd);
		}
	}
	return errno == EPERM ? -ENOMEM : -errno;
}

static void close_ring(const struct gpmu_set *set, struct gpmu_ring *ring)
{
	/* A child of fork() does not inherit the mapping. */
	if (ring->page && set->generation == gpmu_generation)
		munmap(ring->page, getpagesize() + ring->size);
	close(ring->fd);
	ring->page = NULL;
}

/* A CPU's ring belongs to an event that does nothing, so that it outlasts any one writer. */
static int open_shared_ring(struct gpmu_set *set, struct gpmu_rings *rings, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	struct gpmu_ring *ring;
	int err;

	if ((size_t)cpu >= rings->nr_cpus) {
		ring = reallocarray(rings->by_cpu, cpu + 1, sizeof(*ring));
		if (!ring)
			return -ENOMEM;
		memset(ring + rings->nr_cpus, 0, (cpu + 1 - rings->nr_cpus) * sizeof(*ring));
		rings->by_cpu = ring;
		rings->nr_cpus = cpu + 1;
	}
	ring = &rings->by_cpu[cpu];
	if (ring->page)
		return 0;
	ring->fd = gpmu_perf_open(&attr, 0, cpu, -1, 0);
	if (ring->fd < 0)
		return ring->fd;
	err = map_ring(set, ring, SHARED_RING_SIZE);
	if (err)
		close_ring(set, ring);
	return err;
}

static int connect_writer(struct gpmu_set *set, struct gpmu_rings *rings,
			  struct gpmu_writer *writer, int cpu)
{
	int err = cpu < 0 ? map_ring(set, &writer->own, OWN_RING_SIZE) :
			    open_shared_ring(set, rings, cpu);

	if (err)
		return err;
	if (ioctl(writer->own.fd, PERF_EVENT_IOC_ID, &writer->id) ||
	    (cpu >= 0 && ioctl(writer->own.fd, PERF_EVENT_IOC_SET_OUTPUT, rings->by_cpu[cpu].fd)))
		return -errno;
	return tsearch(writer, &rings->writers, compare_writers) ? 0 : -ENOMEM;
}

static int open_writer(struct gpmu_set *set, struct gpmu_rings *rings, struct perf_event_attr *attr,
		       const struct gpmu_target *target, pid_t tid, int cpu, void *owner,
		       struct gpmu_writer **list)
{
	struct gpmu_writer *writer = calloc(1, sizeof(*writer));
	int err;

	if (!writer)
		return -ENOMEM;
	attr->sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			     PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	writer->own.fd = gpmu_perf_open_at(attr, target, tid, cpu, -1);
	err = writer->own.fd < 0 ? writer->own.fd : connect_writer(set, rings, writer, cpu);
	if (err) {
		if (writer->own.fd >= 0)
			close_ring(set, &writer->own);
		free(writer);
		return err;
	}
	writer->owner = owner;
	writer->next = *list;
	*list = writer;
	rings->nr_writers++;
	if (writer->own.page)
		LIST_INSERT_HEAD(&rings->with_own, writer, link);
	return 0;
}

int gpmu_writers_open(struct gpmu_set *set, struct gpmu_rings *rings, struct perf_event_attr *attr,
		      const struct gpmu_target *target, pid_t tid, int cpu, void *owner,
		      struct gpmu_writer **list)
{
	struct gpmu_cpus present;
	int err;

	if (!attr->inherit)
		return open_writer(set, rings, attr, target, tid, cpu, owner, list);
	err = gpmu_cpus_read(&present, GPMU_SYSFS_CPU, "present");
	for (cpu = -1; !err && (cpu = gpmu_cpus_next(&present, cpu)) >= 0;)
		err = open_writer(set, rings, attr, target, tid, cpu, owner, list);
	return err;
}

void gpmu_writers_enable(const struct gpmu_writer *list, bool on)
{
	for (; list; list = list->next)
		ioctl(list->own.fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void gpmu_writers_close(const struct gpmu_set *set, struct gpmu_rings *rings,
			struct gpmu_writer **list)
{
	while (*list) {
		struct gpmu_writer *writer = *list;

		*list = writer->next;
		tdelete(writer, &rings->writers, compare_writers);
		rings->nr_writers--;
		if (writer->own.page)
			LIST_REMOVE(writer, link);
		close_ring(set, &writer->own);
		free(writer);
	}
}

static void copy_from_ring(void *to, const struct gpmu_ring *ring, uint64_t offset, size_t size)
{
	const char *data = (const char *)ring->page + getpagesize();
	const size_t start = offset % ring->size, first = MIN(size, ring->size - start);

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

/* Decodes the record at @offset, and returns its size. */
static size_t decode(const struct gpmu_ring *ring, uint64_t offset, struct gpmu_record *record)
{
	union raw_record raw = {};
	struct trailer trailer;

	copy_from_ring(&raw, ring, offset, sizeof(raw.header));
	copy_from_ring(&raw, ring, offset, MIN(raw.header.size, sizeof(raw)));
	*record = (struct gpmu_record){ .type = raw.header.type };
	if (record->type == PERF_RECORD_SAMPLE) {
		trailer = (struct trailer){ .pid = raw.sample.pid,
					    .tid = raw.sample.tid,
					    .time_ns = raw.sample.time_ns,
					    .cpu = raw.sample.cpu,
					    .id = raw.sample.id };
		record->ip = raw.sample.ip;
		record->cgroup = raw.sample.cgroup;
	} else {
		copy_from_ring(&trailer, ring, offset + raw.header.size - sizeof(trailer),
			       sizeof(trailer));
	}
	if (record->type == PERF_RECORD_FORK) {
		trailer.pid = raw.task.pid;
		trailer.tid = raw.task.tid;
	} else if (record->type == PERF_RECORD_COMM) {
		trailer.tid = raw.comm.tid;
		record->exec = raw.header.misc & PERF_RECORD_MISC_COMM_EXEC;
		memcpy(record->comm, raw.comm.comm, sizeof(record->comm) - 1);
	}
	record->id = trailer.id;
	record->time_ns = trailer.time_ns;
	record->pid = (pid_t)trailer.pid;
	record->tid = (pid_t)trailer.tid;
	record->cpu = (int)trailer.cpu;
	return raw.header.size;
}

static void take_records(struct gpmu_rings *rings, const struct gpmu_ring *ring)
{
	uint64_t head, tail;

	if (!ring->page)
		return;
	head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	tail = ring->page->data_tail;
	rings->lost |= head - tail > ring->size - MIN_FREE;
	while (tail < head) {
		struct gpmu_record record;

		tail += decode(ring, tail, &record);
		if (record.type == PERF_RECORD_LOST ||
		    gpmu_grow(&rings->records, &rings->max_records, rings->nr_records,
			      sizeof(record)))
			rings->lost = true;
		else
			rings->records[rings->nr_records++] = record;
	}
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct gpmu_record *)a)->time_ns,
		       ((const struct gpmu_record *)b)->time_ns);
}

/*
 * A task's records are spread over the rings of the CPUs that it ran on. Those from after the start
 * of this call wait for the next, since an earlier one may have gone to a ring that was read already.
 */
uint64_t gpmu_rings_drain(struct gpmu_set *set, struct gpmu_rings *rings,
			  void (*handle)(struct gpmu_set *set, void *owner,
					 const struct gpmu_record *record))
{
	const uint64_t start_ns = gpmu_now_ns();
	const struct gpmu_writer *own;
	size_t done = 0;

	for (size_t cpu = 0; cpu < rings->nr_cpus; cpu++)
		take_records(rings, &rings->by_cpu[cpu]);
	LIST_FOREACH(own, &rings->with_own, link)
		take_records(rings, &own->own);
	if (!rings->nr_records)
		return start_ns;
	qsort(rings->records, rings->nr_records, sizeof(*rings->records), compare_times);
	for (; done < rings->nr_records && rings->records[done].time_ns <= start_ns; done++) {
		const struct gpmu_writer key = { .id = rings->records[done].id };
		struct gpmu_writer **writer = tfind(&key, &rings->writers, compare_writers);

		if (writer)
			handle(set, (*writer)->owner, &rings->records[done]);
	}
	rings->nr_records -= done;
	memmove(rings->records, rings->records + done, rings->nr_records * sizeof(*rings->records));
	return start_ns;
}

void gpmu_rings_free(const struct gpmu_set *set, struct gpmu_rings *rings)
{
	for (size_t cpu = 0; cpu < rings->nr_cpus; cpu++)
		if (rings->by_cpu[cpu].page)
			close_ring(set, &rings->by_cpu[cpu]);
	free(rings->by_cpu);
	free(rings->records);
}
