// SPDX-License-Identifier: LGPL-2.1-or-later
/* The module's back end: one descriptor for a set's core events, on all of its targets. */
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "module/netlink.h"
#include "set/set.h"

static int fail_refused(const struct gpmu_set *set, int code,
			const struct gpmu_ioc_refusal *refusal, const char *subject)
{
	int index = -1;

	if (refusal->event >= 0 && (size_t)refusal->event < set->nr_module_events) {
		index = set->module_events[refusal->event];
		subject = set->events->items[index]->event.name;
	}
	gpmu_fail_refusal(code, refusal, subject);
	return gpmu_blame(index);
}

/* Returns whether any event has a threshold. */
static bool describe_events(struct gpmu_set *set, struct gpmu_ioc_event *out)
{
	bool threshold = false, led = false;

	set->nr_module_events = 0;
	for (size_t i = 0; i < set->events->count; i++) {
		const struct gpmu_event *event = &set->events->items[i]->event;

		/* A group's first event may be one that the module does not count. */
		led &= !!(event->flags & GPMU_EVENT_MEMBER);
		if (set->feeds[i] != GPMU_FEED_MODULE)
			continue;
		out->config = event->config;
		out->flags = led ? event->flags : event->flags & ~GPMU_EVENT_MEMBER;
		out->trigger = event->trigger;
		out->threshold = event->threshold;
		out->window_ns = event->window_ns;
		out->clear_below = event->clear_below;
		if (event->trigger) {
			strncpy(out->name, event->label ?: event->name, sizeof(out->name) - 1);
			threshold = true;
		}
		led = true;
		out++;
		set->module_events[set->nr_module_events++] = i;
	}
	return threshold;
}

static int ioctl_create(int fd, struct gpmu_ioc_create *request)
{
	const int result = ioctl(fd, GPMU_IOC_CREATE, request);

	if (!result || errno != EINVAL || !(request->flags & GPMU_CREATE_YIELD))
		return result;
	/* After an upgrade, version 1.0 of the module may still be loaded. */
	request->flags &= ~GPMU_CREATE_YIELD;
	return ioctl(fd, GPMU_IOC_CREATE, request);
}

static int create(struct gpmu_set *set, struct gpmu_ioc_event *events)
{
	const bool threshold = describe_events(set, events);
	struct gpmu_ioc_create request = {
		.size = sizeof(request),
		.flags = set->flags & GPMU_SET_YIELD ? GPMU_CREATE_YIELD : 0,
		.events = (uintptr_t)events,
		.nr_events = set->nr_module_events,
		.refusal.event = -1,
	};

	set->fd = gpmu_device_open(threshold ? "a threshold" : "--backend gpmu");
	if (set->fd < 0)
		return set->fd;
	if (threshold) {
		set->alerts = gpmu_alerts_open_owner(set);
		if (!set->alerts)
			return gpmu_failure();
		request.flags |= GPMU_CREATE_ALERT_FD;
		request.alert_fd = gpmu_alerts_fd(set->alerts);
	}
	if (ioctl_create(set->fd, &request))
		return fail_refused(set, errno, &request.refusal, "these events");
	set->id = request.id;
	return 0;
}

int gpmu_module_create(struct gpmu_set *set)
{
	struct gpmu_ioc_event *events = calloc(set->events->count, sizeof(*events));
	int err = events ? create(set, events) : gpmu_fail_memory();

	free(events);
	return err;
}

void gpmu_module_destroy(struct gpmu_set *set)
{
	if (set->fd >= 0)
		close(set->fd);
	if (set->alerts)
		gpmu_alerts_close(set->alerts);
	free(set->module_rows);
	set->fd = -1;
	set->id = 0;
	set->alerts = NULL;
	set->module_rows = NULL;
}

int gpmu_module_add(struct gpmu_set *set, const struct gpmu_target *target,
		    const struct gpmu_cpus *cpus)
{
	struct gpmu_ioc_add request = {
		.size = sizeof(request),
		.flags = target->flags,
		.target = target->id,
		.kind = target->kind,
		.object = target->object,
		.nr_cpu_words = cpus ? target->cpus[target->nr_cpus - 1] / 64 + 1 : 0,
		.cpus = cpus ? (uintptr_t)cpus->words : 0,
		.refusal.event = -1,
	};

	if (set->fd < 0 || !ioctl(set->fd, GPMU_IOC_ADD, &request))
		return 0;
	if (request.refusal.reason == GPMU_REASON_NONE)
		return gpmu_fail_target(errno, target);
	return fail_refused(set, errno, &request.refusal, target->name);
}

static int fail_ioctl(int code)
{
	return gpmu_fail(GPMU_ERROR_SYSTEM, code, "the gpmu module failed a request: %m");
}

int gpmu_module_command(const struct gpmu_set *set, unsigned long request, unsigned long argument)
{
	return set->fd >= 0 && ioctl(set->fd, request, argument) ? fail_ioctl(errno) : 0;
}

static void take_row(const struct gpmu_set *set, const struct gpmu_ioc_row *row,
		     struct gpmu_tally *tallies, size_t nr_cpus)
{
	const struct gpmu_ioc_value *value = (const struct gpmu_ioc_value *)(row + 1);
	const uint32_t missed =
		row->flags & (GPMU_ROW_MISSED | GPMU_ROW_PRIVILEGED_EXEC) ? GPMU_COUNT_MISSED : 0;
	struct gpmu_sample sample = {
		.enabled_ns = row->enabled_ns,
		.pace = row->pace,
		.pace_ns = row->pace_ns,
	};

	for (size_t i = 0; i < set->nr_module_events; i++, value++) {
		sample.count = value->count;
		sample.running_ns = value->running_ns;
		sample.paced = value->paced;
		sample.crossings = value->crossings;
		sample.disturbances = value->disturbances;
		sample.flags = missed;
		if (value->flags & GPMU_VALUE_UNVERIFIED)
			sample.flags |= GPMU_COUNT_UNVERIFIED;
		gpmu_tally_update(&tallies[set->module_events[i]], &sample, nr_cpus);
	}
	if (!(set->feeding & 1U << GPMU_FEED_MODULE_TIME))
		return;
	sample = (struct gpmu_sample){
		.count = row->enabled_ns,
		.enabled_ns = row->enabled_ns,
		.running_ns = row->enabled_ns,
		.flags = missed,
	};
	for (size_t i = 0; i < set->events->count; i++)
		if (set->feeds[i] == GPMU_FEED_MODULE_TIME)
			gpmu_tally_update(&tallies[i], &sample, nr_cpus);
}

/* Returns the set's number of rows, or -1. */
static int read_rows(const struct gpmu_set *set, size_t row_size)
{
	const ssize_t size = (ssize_t)(set->nr_rows * row_size);
	struct gpmu_ioc_read request = {
		.size = sizeof(request),
		.flags = (set->flags & GPMU_SET_SUM_CPUS ? GPMU_READ_SUM_CPUS : 0) |
			 (set->flags & GPMU_SET_NO_VERIFY ? 0 : GPMU_READ_VERIFY),
		.rows = (uintptr_t)set->module_rows,
		.max_rows = set->nr_rows,
	};

	/*
	 * A read is cheaper, but fails on an older module that is still loaded. The C library's
	 * would let the thread be cancelled with the set locked.
	 */
	if (!request.flags && syscall(SYS_read, set->fd, set->module_rows, size) == size)
		return (int)set->nr_rows;
	return ioctl(set->fd, GPMU_IOC_READ, &request);
}

int gpmu_module_collect(struct gpmu_set *set)
{
	const size_t row_size = GPMU_ROW_SIZE(set->nr_module_events);
	const char *next;
	int nr_rows;

	if (set->module_capacity < set->nr_rows) {
		void *rows = reallocarray(set->module_rows, set->nr_rows, row_size);

		if (!rows)
			return gpmu_fail_memory();
		set->module_rows = rows;
		set->module_capacity = set->nr_rows;
	}
	next = set->module_rows;
	nr_rows = read_rows(set, row_size);
	if (nr_rows < 0 || (size_t)nr_rows != set->nr_rows)
		return fail_ioctl(nr_rows < 0 ? errno : EPROTO);

	for (size_t i = 0; i < set->nr_targets; i++) {
		struct gpmu_target *target = set->targets[i];

		for (size_t j = 0; j < target->nr_rows; j++, next += row_size) {
			const struct gpmu_ioc_row *row = (const struct gpmu_ioc_row *)next;

			target->row_flags[j] = row->flags;
			take_row(set, row, gpmu_target_tallies(set, target, j),
				 gpmu_target_row_cpus(target));
		}
	}
	return 0;
}

uint64_t gpmu_set_id(const struct gpmu_set *set)
{
	return set->id;
}

struct gpmu_alerts *gpmu_set_alerts(const struct gpmu_set *set)
{
	return set->alerts;
}

size_t gpmu_set_alert_event(const struct gpmu_set *set, size_t index)
{
	return index < set->nr_module_events ? set->module_events[index] : index;
}

int gpmu_set_flush(struct gpmu_set *set, struct gpmu_ioc_delivery *deliveries, uint64_t *seq)
{
	struct gpmu_ioc_delivery all[GPMU_MAX_EVENTS] = {};
	struct gpmu_ioc_flush request = { .size = sizeof(request), .deliveries = (uintptr_t)all };
	int err = gpmu_set_lock(set);

	if (err)
		return err;
	err = gpmu_module_command(set, GPMU_IOC_FLUSH, (uintptr_t)&request);
	pthread_mutex_unlock(&set->lock);
	if (err)
		return err;
	if (seq)
		*seq = request.seq;
	if (!deliveries)
		return 0;
	memset(deliveries, 0, set->events->count * sizeof(*deliveries));
	for (size_t i = 0; set->fd >= 0 && i < set->nr_module_events; i++)
		deliveries[set->module_events[i]] = all[i];
	return 0;
}
