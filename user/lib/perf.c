// SPDX-License-Identifier: LGPL-2.1-or-later
/* The perf_event back end, and every set's software and uncore events. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "perf.h"

/* The root cgroup is all that runs on a CPU, and the kernel keeps no proper times for it. */
static bool is_inner_cgroup(const struct gpmu_target *target)
{
	return target->kind == GPMU_KIND_CGROUP &&
	       (!faccessat(target->object, "cgroup.events", F_OK, 0) ||
		faccessat(target->object, "cgroup.controllers", F_OK, 0));
}

/* A group is read at one instant, unless it is inherited: that read fails while a task forks. */
static bool reads_groups(const struct gpmu_target *target)
{
	return !(target->flags & GPMU_ADD_DESCENDANTS);
}

int gpmu_channel_open(const struct gpmu_set *set, size_t index, const struct gpmu_target *target,
		      const struct gpmu_slot *slot)
{
	const struct gpmu_channel *channel = &set->channels[index];
	const uint32_t flags = channel->item->event.flags;
	const bool leads = channel->leader == index, cgroup = is_inner_cgroup(target);
	struct perf_event_attr attr = {
		.type = channel->part->type,
		.config = channel->part->config[0],
		.config1 = channel->part->config[1],
		.config2 = channel->part->config[2],
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       (reads_groups(target) ? PERF_FORMAT_GROUP : 0),
		.disabled = leads,
		.pinned = leads && (flags & GPMU_EVENT_PINNED),
		.enable_on_exec = leads && (target->flags & GPMU_ADD_ON_EXEC),
		.inherit = !!(target->flags & GPMU_ADD_DESCENDANTS),
		.inherit_thread = (target->flags & GPMU_ADD_DESCENDANTS) == GPMU_ADD_NEW_THREADS,
		.exclude_user = !(flags & GPMU_EVENT_USER),
		.exclude_kernel = !(flags & GPMU_EVENT_KERNEL),
		.exclude_hv = (flags & GPMU_EVENT_MODES) != GPMU_EVENT_MODES,
	};

	return gpmu_perf_open(&attr, cgroup ? target->object : slot->tid, slot->cpu,
			      leads ? -1 : slot->ports[channel->leader].fd,
			      cgroup ? PERF_FLAG_PID_CGROUP : 0);
}

void gpmu_port_close(struct gpmu_port *port)
{
	if (port->fd >= 0)
		close(port->fd);
	port->fd = -1;
	port->last = (struct gpmu_reading){};
}

struct gpmu_port *gpmu_ports_new(const struct gpmu_set *set)
{
	struct gpmu_port *ports = calloc(set->nr_channels, sizeof(*ports));

	for (size_t i = 0; ports && i < set->nr_channels; i++)
		ports[i].fd = -1;
	return ports;
}

void gpmu_ports_free(const struct gpmu_set *set, struct gpmu_port *ports)
{
	for (size_t i = 0; i < set->nr_channels; i++)
		gpmu_port_close(&ports[i]);
	free(ports);
}

static void switch_slot(const struct gpmu_set *set, const struct gpmu_slot *slot, bool on)
{
	for (size_t i = 0; i < set->nr_channels; i++)
		if (set->channels[i].leader == i && slot->ports[i].fd >= 0)
			ioctl(slot->ports[i].fd,
			      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* The kernel moves a masked event off a CPU that goes offline. Every other event dies there. */
static void close_slot(const struct gpmu_set *set, const struct gpmu_slot *slot)
{
	for (size_t i = 0; i < set->nr_channels; i++)
		if (!set->channels[i].masked)
			gpmu_port_close(&slot->ports[i]);
}

static int fail_open(int code, const struct gpmu_channel *channel, const struct gpmu_target *target)
{
	char what[GPMU_MESSAGE_SIZE / 2];

	if (code == ESRCH || (code == ENOENT && gpmu_target_gone(target)))
		return gpmu_fail_target(code, target);
	if (target->kind == GPMU_KIND_CGROUP && (code == ENOENT || code == EBADF))
		return gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"perf_event cannot count %s; its controller must belong to cgroup v2, and on some kernels the root's cgroup.subtree_control must have been written",
			target->name);
	snprintf(what, sizeof(what), "%s on %s", channel->item->event.name, target->name);
	gpmu_fail_perf(code, what);
	return gpmu_blame(channel->event == GPMU_TIMEKEEPER ? -1 : (int)channel->event);
}

static int open_slot(const struct gpmu_set *set, const struct gpmu_target *target,
		     struct gpmu_slot *slot, bool first)
{
	struct gpmu_cpus mask;

	for (size_t i = 0; i < set->nr_channels; i++) {
		const struct gpmu_channel *channel = &set->channels[i];
		int fd;

		if (channel->masked && (!first || gpmu_part_cpumask(channel->part, &mask) ||
					!gpmu_cpus_has(&mask, slot->cpu)))
			continue;
		if (channel->event == GPMU_TIMEKEEPER && !(target->flags & GPMU_ADD_DESCENDANTS))
			continue;
		fd = gpmu_channel_open(set, i, target, slot);
		if (fd < 0) {
			close_slot(set, slot);
			return fail_open(-fd, channel, target);
		}
		slot->ports[i].fd = fd;
	}
	if (set->running && !(target->flags & GPMU_ADD_ON_EXEC))
		switch_slot(set, slot, true);
	return 0;
}

static int add_slot(const struct gpmu_set *set, struct gpmu_target *target, int cpu, pid_t tid)
{
	struct gpmu_slot *slot = reallocarray(target->slots, target->nr_slots + 1, sizeof(*slot));

	if (!slot)
		return gpmu_fail_memory();
	target->slots = slot;
	slot += target->nr_slots;
	*slot = (struct gpmu_slot){ .cpu = cpu, .tid = tid, .ports = gpmu_ports_new(set) };
	if (!slot->ports)
		return gpmu_fail_memory();
	target->nr_slots++;
	if (cpu >= 0) {
		slot->epoch = gpmu_cpu_epoch(cpu);
		if (!slot->epoch)
			return 0;
	}
	return open_slot(set, target, slot, true);
}

/* The threads are listed first: one that starts later inherits its creator's events. */
static int add_process(const struct gpmu_set *set, struct gpmu_target *target)
{
	struct dirent **entries = NULL;
	bool found = false;
	int count, err = 0;
	char path[32];
	uint64_t tid;

	snprintf(path, sizeof(path), "/proc/%d/task", target->object);
	count = scandir(path, &entries, NULL, NULL);
	if (count < 0)
		return gpmu_fail_target(errno == ENOENT ? ESRCH : errno, target);
	for (int i = 0; i < count; i++) {
		if (!err && gpmu_parse_number(entries[i]->d_name, &tid)) {
			err = add_slot(set, target, -1, (pid_t)tid);
			found |= !err;
			if (err == -ESRCH)
				err = 0;
		}
		free(entries[i]);
	}
	free(entries);
	return err || found ? err : gpmu_fail_target(ESRCH, target);
}

int gpmu_perf_add(const struct gpmu_set *set, struct gpmu_target *target)
{
	int err = 0;

	if (!set->nr_channels)
		return 0;
	for (size_t i = 0; target->kind != GPMU_KIND_CPUS && i < set->nr_channels; i++) {
		if (!set->channels[i].masked)
			continue;
		gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			  "%s counts for a whole core or socket, not for %s; count CPUs, with -a",
			  set->channels[i].item->event.name, target->name);
		return gpmu_blame((int)set->channels[i].event);
	}
	if (target->kind == GPMU_KIND_PROCESS)
		return add_process(set, target);
	if (target->kind == GPMU_KIND_THREAD)
		return add_slot(set, target, -1, target->object);
	for (size_t i = 0; !err && i < target->nr_cpus; i++)
		err = add_slot(set, target, target->cpus[i], -1);
	return err;
}

void gpmu_perf_remove(const struct gpmu_set *set, struct gpmu_target *target)
{
	for (size_t i = 0; i < target->nr_slots; i++)
		gpmu_ports_free(set, target->slots[i].ports);
	free(target->slots);
}

/* Events that an exec enables are never switched: what they count while stopped is dropped. */
static void fold_port(const struct gpmu_set *set, const struct gpmu_target *target,
		      struct gpmu_port *port, struct gpmu_reading now)
{
	if (set->running || !(target->flags & GPMU_ADD_ON_EXEC)) {
		port->total.count += now.count - port->last.count;
		port->total.enabled_ns += now.enabled_ns - port->last.enabled_ns;
		port->total.running_ns += now.running_ns - port->last.running_ns;
	}
	port->last = now;
}

/* Reads one channel, and those of its group that come with it. Returns whether all of them did. */
static bool fold_channel(const struct gpmu_set *set, const struct gpmu_target *target,
			 struct gpmu_slot *slot, size_t index)
{
	struct gpmu_port *port = &slot->ports[index];
	struct {
		struct gpmu_reading head; /* for a group, its count is the number of events */
		uint64_t counts[GPMU_MAX_EVENTS];
	} data;
	struct gpmu_reading now;
	size_t taken = 0;

	if (read(port->fd, &data, sizeof(data)) <= 0) {
		/* A pinned group found no counter, and stays off until it is enabled. */
		for (size_t i = index; i < set->nr_channels; i++)
			slot->ports[i].disturbances += i == index ||
						       set->channels[i].leader == index;
		if (set->running)
			ioctl(port->fd, PERF_EVENT_IOC_ENABLE, 0);
		return true;
	}
	now = data.head;
	slot->rotates |= now.running_ns < now.enabled_ns;
	if (!reads_groups(target)) {
		fold_port(set, target, port, now);
		return false;
	}
	for (size_t i = index; i < set->nr_channels && taken < data.head.count; i++) {
		if (i != index && set->channels[i].leader != index)
			continue;
		now.count = data.counts[taken++];
		fold_port(set, target, &slot->ports[i], now);
	}
	/* A group falls apart when its CPU goes offline or its thread ends. */
	return taken > 1;
}

static void fold_slot(const struct gpmu_set *set, const struct gpmu_target *target,
		      struct gpmu_slot *slot)
{
	size_t folded = SIZE_MAX; /* the last leader whose members came with it */

	for (size_t i = 0; i < set->nr_channels; i++) {
		if (slot->ports[i].fd < 0 || set->channels[i].leader == folded)
			continue;
		if (fold_channel(set, target, slot, i) &&
		    set->channels[i].item->event.source == GPMU_SOURCE_CORE)
			folded = i;
	}
}

/* Call before the set's own state changes. */
void gpmu_perf_switch(const struct gpmu_set *set, struct gpmu_target *target, bool on)
{
	for (size_t i = 0; i < target->nr_slots; i++) {
		if (target->flags & GPMU_ADD_ON_EXEC)
			fold_slot(set, target, &target->slots[i]);
		else
			switch_slot(set, &target->slots[i], on);
	}
}

/* Returns whether the slot's CPU is being counted. A failure is tried again at the next read. */
static bool follow_hotplug(const struct gpmu_set *set, const struct gpmu_target *target,
			   struct gpmu_slot *slot)
{
	uint64_t epoch = gpmu_cpu_epoch(slot->cpu);

	if (epoch != slot->epoch) {
		close_slot(set, slot);
		slot->epoch = epoch && !open_slot(set, target, slot, false) ? epoch : 0;
		/* Nothing counted from the CPU's return until now. */
		for (size_t i = 0; epoch && set->running && i < set->nr_channels; i++)
			slot->ports[i].disturbances += !set->channels[i].masked;
	}
	return slot->epoch;
}

/* The kernel drops the time that an inherited event was waiting for when its thread exits. */
static uint64_t enabled_ns(const struct gpmu_set *set, const struct gpmu_slot *slot, size_t index)
{
	const struct gpmu_event *event = &set->channels[index].item->event;
	const struct gpmu_reading *own = &slot->ports[index].total;
	const struct gpmu_reading *kept = &slot->ports[set->nr_channels - 1].total;

	if (event->source != GPMU_SOURCE_CORE || (event->flags & GPMU_EVENT_PINNED) ||
	    (!slot->rotates && own->running_ns))
		return own->enabled_ns;
	return MAX(own->enabled_ns, kept->enabled_ns);
}

/* Sums the channels of one event, from @first, over @nr_slots. Returns the next event's first. */
static size_t sum_event(const struct gpmu_set *set, const struct gpmu_slot *slots, size_t nr_slots,
			size_t first, struct gpmu_sample *sample)
{
	const struct gpmu_channel *channels = set->channels;
	bool present = false;
	size_t i;

	*sample = (struct gpmu_sample){};
	for (i = first; i < set->nr_channels && channels[i].event == channels[first].event; i++) {
		for (size_t j = 0; j < nr_slots; j++) {
			const struct gpmu_port *port = &slots[j].ports[i];

			sample->count += port->total.count;
			sample->enabled_ns += enabled_ns(set, &slots[j], i);
			sample->running_ns += port->total.running_ns;
			sample->disturbances += port->disturbances;
			present |= port->fd >= 0 || !channels[i].masked;
		}
	}
	if (!present)
		sample->flags = GPMU_COUNT_ABSENT;
	if (channels[first].doubtful && sample->running_ns && !sample->count)
		sample->flags = GPMU_COUNT_UNVERIFIED;
	return i;
}

void gpmu_perf_collect(const struct gpmu_set *set, struct gpmu_target *target)
{
	const size_t nr_slots = target->nr_slots / target->nr_rows;

	for (size_t row = 0; row < target->nr_rows; row++) {
		struct gpmu_tally *tallies = gpmu_target_tallies(set, target, row);
		struct gpmu_slot *slots = &target->slots[row * nr_slots];

		for (size_t i = 0; i < nr_slots; i++) {
			fold_slot(set, target, &slots[i]);
			if (slots[i].cpu >= 0 && !follow_hotplug(set, target, &slots[i]))
				target->row_flags[row] |= GPMU_ROW_OFFLINE;
		}
		for (size_t i = 0;
		     i < set->nr_channels && set->channels[i].event != GPMU_TIMEKEEPER;) {
			struct gpmu_tally *tally = &tallies[set->channels[i].event];
			struct gpmu_sample sample;

			i = sum_event(set, slots, nr_slots, i, &sample);
			gpmu_tally_update(tally, &sample, gpmu_target_row_cpus(target));
		}
	}
}
