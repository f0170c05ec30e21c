// SPDX-License-Identifier: LGPL-2.1-or-later
/* The module as a source: one descriptor for a set's core events, on all of its targets. */
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "module/netlink.h"
#include "set/set.h"

struct gpmu_module_set {
	int fd;
	uint16_t events[GPMU_MAX_EVENTS]; /* the index in the set's list of each core event */
	size_t nr_events;
	bool has_cpu_time; /* some event is the rows' enabled time */
	uint64_t verify_ns; /* gpmu_module_verify()'s */
	size_t nr_rows; /* of the targets that the module has */
	void *rows;
	size_t max_rows;
};

static int fail_refused(const struct gpmu_set *set, int code,
			const struct gpmu_ioc_refusal *refusal, const char *subject)
{
	int index = -1;

	if (refusal->event >= 0 && (size_t)refusal->event < set->module->nr_events) {
		index = set->module->events[refusal->event];
		subject = set->events->items[index]->event.name;
	}
	gpmu_fail_refusal(code, refusal, subject);
	return gpmu_blame(index);
}

/* Returns whether any event has a threshold. */
static bool describe_events(struct gpmu_set *set, struct gpmu_ioc_event *out)
{
	struct gpmu_module_set *module = set->module;
	bool threshold = false, has_leader = false;

	for (size_t i = 0; i < set->events->count; i++) {
		const struct gpmu_event *event = &set->events->items[i]->event;

		/* A group's first event may be one that the module does not count. */
		has_leader &= !!(event->flags & GPMU_EVENT_MEMBER);
		if (set->source_of[i] != &gpmu_module_source)
			continue;
		if (event->source != GPMU_SOURCE_CORE) {
			module->has_cpu_time = true;
			continue;
		}
		*out = gpmu_event_to_ioc(event);
		if (!has_leader)
			out->flags &= ~GPMU_EVENT_MEMBER;
		threshold |= event->trigger != GPMU_TRIGGER_NONE;
		has_leader = true;
		out++;
		module->events[module->nr_events++] = i;
	}
	return threshold;
}

static int create(struct gpmu_set *set, struct gpmu_ioc_event *events)
{
	const bool threshold = describe_events(set, events);
	struct gpmu_ioc_create request = {
		.size = sizeof(request),
		.events = (uintptr_t)events,
		.nr_events = set->module->nr_events,
		.refusal.event = -1,
	};

	set->module->fd = gpmu_device_open(GPMU_MODULE_BACKEND);
	if (set->module->fd < 0)
		return gpmu_failure();
	if (threshold) {
		set->alerts = gpmu_alerts_open_owner(set);
		if (!set->alerts)
			return gpmu_failure();
		request.flags |= GPMU_CREATE_ALERT_FD;
		request.alert_fd = gpmu_alerts_fd(set->alerts);
	}
	if (ioctl(set->module->fd, GPMU_IOC_CREATE, &request))
		return fail_refused(set, errno, &request.refusal, "these events");
	set->id = request.id;
	return 0;
}

static int module_open(struct gpmu_set *set)
{
	struct gpmu_ioc_event *events;
	int err;

	set->module = gpmu_alloc(1, sizeof(*set->module));
	if (!set->module)
		return gpmu_failure();
	set->module->fd = -1;
	events = gpmu_alloc(set->events->count, sizeof(*events));
	err = events ? create(set, events) : gpmu_failure();
	free(events);
	return err;
}

static void module_close(struct gpmu_set *set)
{
	if (!set->module)
		return;
	if (set->module->fd >= 0)
		close(set->module->fd);
	/* After fork(), another thread may have been in the middle of replacing the buffer. */
	if (set->generation == gpmu_generation)
		free(set->module->rows);
	free(set->module);
	set->module = NULL;
	set->id = 0;
}

static int module_add(struct gpmu_set *set, struct gpmu_target *target)
{
	struct gpmu_cpus cpus = {};
	struct gpmu_ioc_add request = {
		.size = sizeof(request),
		.flags = target->flags,
		.target = target->info.number,
		.kind = target->info.kind,
		.object = target->path ? gpmu_cgroup_open(target) : (pid_t)target->info.id,
		.nr_cpu_words = target->nr_cpus ? target->cpus[target->nr_cpus - 1] / 64 + 1 : 0,
		.cpus = target->nr_cpus ? (uintptr_t)cpus.words : 0,
		.refusal.event = -1,
	};
	int code;

	if (request.object < 0)
		return request.object;
	for (size_t i = 0; i < target->nr_cpus; i++)
		gpmu_cpus_add(&cpus, target->cpus[i]);
	code = ioctl(set->module->fd, GPMU_IOC_ADD, &request) ? errno : 0;
	if (target->path)
		close(request.object);
	if (code && request.refusal.reason == GPMU_REASON_NONE)
		return gpmu_fail_target(code, target);
	if (code)
		return fail_refused(set, code, &request.refusal, target->title);
	set->module->nr_rows += target->nr_rows;
	set->module->verify_ns = 0;
	return 0;
}

static void module_remove(struct gpmu_set *set, struct gpmu_target *target)
{
	ioctl(set->module->fd, GPMU_IOC_REMOVE, (unsigned long)target->info.number);
	set->module->nr_rows -= target->nr_rows;
}

static int fail_ioctl(int code)
{
	return gpmu_fail(GPMU_ERROR_SYSTEM, code, "the gpmu module failed a request: %m");
}

static int module_enable(struct gpmu_set *set, bool on)
{
	if (on)
		set->module->verify_ns = 0;
	return ioctl(set->module->fd, on ? GPMU_IOC_START : GPMU_IOC_STOP, 0) ? fail_ioctl(errno) :
										0;
}

static void take_row(const struct gpmu_set *set, const struct gpmu_ioc_row *row,
		     struct gpmu_scaler *scalers, size_t nr_cpus)
{
	const struct gpmu_module_set *module = set->module;
	const struct gpmu_ioc_value *value = (const struct gpmu_ioc_value *)(row + 1);
	const uint32_t missed =
		row->flags & (GPMU_ROW_MISSED | GPMU_ROW_PRIVILEGED_EXEC) ? GPMU_COUNT_MISSED : 0;
	struct gpmu_sample sample = {
		.enabled_ns = row->enabled_ns,
		.enabled_cycles = row->pace,
		.cycles_ns = row->pace_ns,
		.paused_ms = row->paused_ms,
	};

	for (size_t i = 0; i < module->nr_events; i++, value++) {
		sample.count = value->count;
		sample.running_ns = value->running_ns;
		sample.running_cycles = value->paced;
		sample.crossings = value->crossings;
		sample.disturbances = value->disturbances;
		sample.marks = missed;
		if (value->flags & GPMU_VALUE_UNVERIFIED)
			sample.marks |= GPMU_COUNT_UNVERIFIED;
		gpmu_scaler_update(&scalers[module->events[i]], &sample, nr_cpus);
	}
	if (!module->has_cpu_time)
		return;
	sample = (struct gpmu_sample){
		.count = row->enabled_ns,
		.enabled_ns = row->enabled_ns,
		.running_ns = row->enabled_ns,
		.marks = missed,
	};
	for (size_t i = 0; i < set->events->count; i++)
		if (set->source_of[i] &&
		    set->events->items[i]->event.kind == GPMU_EVENT_KIND_CPU_TIME)
			gpmu_scaler_update(&scalers[i], &sample, nr_cpus);
}

static int read_rows(const struct gpmu_set *set, size_t row_size, bool verify)
{
	const struct gpmu_module_set *module = set->module;
	struct gpmu_ioc_read request = {
		.size = sizeof(request),
		.flags = (set->flags & GPMU_SET_SUM_CPUS ? GPMU_READ_SUM_CPUS : 0) |
			 (verify ? GPMU_READ_VERIFY : 0),
		.rows = (uintptr_t)module->rows,
		.max_rows = module->nr_rows,
	};
	const size_t wanted = request.flags ? module->nr_rows : module->nr_rows * row_size;
	/* The C library's read() would let the thread be cancelled with the set locked. */
	const long got = request.flags ? ioctl(module->fd, GPMU_IOC_READ, &request) :
					 syscall(SYS_read, module->fd, module->rows, wanted);

	return (size_t)got == wanted ? 0 : fail_ioctl(got < 0 ? errno : EPROTO);
}

static int module_collect(struct gpmu_set *set, bool verify)
{
	struct gpmu_module_set *module = set->module;
	const size_t row_size = GPMU_ROW_SIZE(module->nr_events);
	const char *next;

	while (module->max_rows < module->nr_rows)
		if (gpmu_grow(&module->rows, &module->max_rows, module->max_rows, row_size))
			return gpmu_failure();
	if (verify)
		gpmu_module_verify(set, module->fd, &module->verify_ns);
	if (read_rows(set, row_size, verify))
		return gpmu_failure();
	next = module->rows;
	for (size_t i = 0; i < set->nr_targets; i++) {
		struct gpmu_target *target = set->targets[i];

		for (size_t j = 0; target->attached && j < target->nr_rows; j++, next += row_size) {
			const struct gpmu_ioc_row *row = (const struct gpmu_ioc_row *)next;

			target->row_flags[j] = row->flags;
			take_row(set, row, gpmu_target_scalers(set, target, j),
				 gpmu_target_row_cpus(target));
		}
	}
	return 0;
}

static int module_flush(struct gpmu_set *set, struct gpmu_ioc_delivery *deliveries, uint64_t *seq)
{
	struct gpmu_ioc_delivery all[GPMU_MAX_EVENTS] = {};
	struct gpmu_ioc_flush request = { .size = sizeof(request), .deliveries = (uintptr_t)all };

	if (ioctl(set->module->fd, GPMU_IOC_FLUSH, &request))
		return fail_ioctl(errno);
	*seq = request.seq;
	for (size_t i = 0; deliveries && i < set->module->nr_events; i++)
		deliveries[set->module->events[i]] = all[i];
	return 0;
}

static int module_space(struct gpmu_set *set, size_t event, uint64_t spacing)
{
	struct gpmu_ioc_space request = { .size = sizeof(request), .spacing = spacing };

	while (set->module->events[request.event] != event)
		request.event++;
	if (!ioctl(set->module->fd, GPMU_IOC_SPACE, &request))
		return 0;
	if (errno != ENOTTY)
		return fail_ioctl(errno);
	return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			 "the loaded gpmu module is too old to take samples; load the new one");
}

const struct gpmu_source_ops gpmu_module_source = {
	.open = module_open,
	.close = module_close,
	.add = module_add,
	.remove = module_remove,
	.enable = module_enable,
	.collect = module_collect,
	.flush = module_flush,
	.space = module_space,
};

size_t gpmu_set_alert_event(const struct gpmu_set *set, size_t index)
{
	return index < set->module->nr_events ? set->module->events[index] : index;
}

bool gpmu_module_counts_all(const struct gpmu_set *set)
{
	return set->module && set->module->nr_events == set->events->count &&
	       set->events->count <= GPMU_PAGE_COUNTERS;
}

bool gpmu_module_read_exact(const struct gpmu_set *set, uint64_t *counts, size_t nr,
			    uint64_t *enabled_ns)
{
	struct {
		struct gpmu_ioc_row row;
		struct gpmu_ioc_value values[GPMU_PAGE_COUNTERS];
	} got;
	uint64_t faults;

	if (set->generation != gpmu_generation || nr != set->module->nr_events ||
	    syscall(SYS_read, set->module->fd, &got, GPMU_ROW_SIZE(nr)) != (long)GPMU_ROW_SIZE(nr))
		return false;
	*enabled_ns = got.row.enabled_ns;
	faults = got.row.flags;
	for (size_t i = 0; i < nr; i++) {
		counts[i] = got.values[i].count;
		faults |= got.values[i].flags | (got.values[i].running_ns ^ got.row.enabled_ns);
	}
	return !faults;
}

void *gpmu_module_map_page(const struct gpmu_set *set, off_t offset)
{
	const bool rdpmc = set->events->machine->arch == GPMU_TABLE_X86;
	void *page;

	if (!gpmu_module_counts_all(set))
		return NULL;
	/* Without RDPMC the page serves only to make the read of a process cheaper. */
	if (!rdpmc && set->targets[0]->info.kind == GPMU_KIND_THREAD)
		return NULL;
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, set->module->fd, offset);
	return page == MAP_FAILED ? NULL : page;
}
