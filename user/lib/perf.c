// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The perf_event back end, and every set's software and uncore events.
 *
 * A channel is one event on one PMU. A slot is one of a target's CPUs or threads, and has a port,
 * with a descriptor, for each channel.
 */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "set.h"

struct gpmu_channel {
	size_t event;
	const struct gpmu_item *item;
	const struct gpmu_part *part;
	size_t leader; /* the channel that leads its group, which may be itself */
	bool masked; /* its PMU counts for a core or a socket, on the CPUs of its cpumask */
};

/* What read() gives. */
struct reading {
	uint64_t count, enabled_ns, running_ns;
};

struct port {
	int fd;
	uint32_t disturbances;
	struct reading last; /* from this descriptor */
	struct reading total; /* from every descriptor that the port has had */
};

struct gpmu_slot {
	int cpu; /* or -1 */
	pid_t tid;
	uint64_t epoch; /* the CPU's, when the ports were opened */
	struct port *ports;
};

static int open_channel(const struct gpmu_set *set, size_t index, const struct gpmu_target *target,
			const struct gpmu_slot *slot)
{
	const struct gpmu_channel *channel = &set->channels[index];
	const uint32_t flags = channel->item->event.flags;
	const bool leads = channel->leader == index, cgroup = target->kind == GPMU_KIND_CGROUP;
	struct perf_event_attr attr = {
		.type = channel->part->type,
		.config = channel->part->config[0],
		.config1 = channel->part->config[1],
		.config2 = channel->part->config[2],
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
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

static void close_port(struct port *port)
{
	if (port->fd >= 0)
		close(port->fd);
	port->fd = -1;
	port->last = (struct reading){};
}

static struct port *new_ports(const struct gpmu_set *set)
{
	struct port *ports = calloc(set->nr_channels, sizeof(*ports));

	for (size_t i = 0; ports && i < set->nr_channels; i++)
		ports[i].fd = -1;
	return ports;
}

static void free_ports(const struct gpmu_set *set, struct port *ports)
{
	for (size_t i = 0; i < set->nr_channels; i++)
		close_port(&ports[i]);
	free(ports);
}

/* Tries a core event on the calling thread, beside the earlier ones of its group. */
static int try_channel(struct gpmu_set *set, size_t index, const struct gpmu_slot *slot)
{
	static const struct gpmu_target self = { .kind = GPMU_KIND_THREAD };
	const struct gpmu_event *event = &set->channels[index].item->event;
	const size_t leader = set->channels[index].leader;
	int fd = open_channel(set, index, &self, slot);

	if ((fd != -EINVAL && fd != -ENOSPC) || leader == index) {
		slot->ports[index].fd = fd;
		return fd < 0 ? gpmu_fail_perf(-fd, event->name) : 0;
	}
	if (!(event->flags & GPMU_EVENT_WEAK))
		return gpmu_fail_refusal(ENOSPC,
					 &(struct gpmu_ioc_refusal){ .reason =
									     GPMU_REASON_TOO_BIG },
					 event->name);
	for (size_t i = leader; i < set->nr_channels; i++)
		if (set->channels[i].leader == leader)
			set->channels[i].leader = i;
	return try_channel(set, index, slot);
}

/* Finds out now, while another back end can still be chosen, whether the counters can be had. */
static int try_core_channels(struct gpmu_set *set)
{
	const struct gpmu_slot slot = { .cpu = -1, .ports = new_ports(set) };
	size_t closed = 0;
	int err = 0;

	if (!slot.ports)
		return gpmu_fail_memory();
	for (size_t i = 0; !err && i < set->nr_channels; i++) {
		if (set->channels[i].item->event.source != GPMU_SOURCE_CORE)
			continue;
		while (closed < set->channels[i].leader)
			close_port(&slot.ports[closed++]);
		if (try_channel(set, i, &slot))
			err = gpmu_blame((int)set->channels[i].event);
	}
	free_ports(set, slot.ports);
	return err;
}

static int read_mask(const struct gpmu_part *part, struct gpmu_cpus *mask)
{
	char directory[sizeof(GPMU_SYSFS_PMUS) + sizeof(part->pmu)];

	snprintf(directory, sizeof(directory), GPMU_SYSFS_PMUS "/%s", part->pmu);
	return gpmu_cpus_read(mask, directory, "cpumask");
}

int gpmu_perf_plan(struct gpmu_set *set)
{
	size_t count = 0, leader = SIZE_MAX;
	struct gpmu_cpus mask;

	for (size_t i = 0; i < set->events->count; i++)
		count += set->feeds[i] == GPMU_FEED_PERF ? set->events->items[i]->nr_parts : 0;
	free(set->channels);
	set->channels = calloc(count + 1, sizeof(*set->channels));
	set->nr_channels = 0;
	if (!set->channels)
		return gpmu_fail_memory();

	for (size_t i = 0; i < set->events->count; i++) {
		const struct gpmu_item *item = set->events->items[i];
		const bool core = item->event.source == GPMU_SOURCE_CORE;

		if (!(item->event.flags & GPMU_EVENT_MEMBER))
			leader = SIZE_MAX;
		for (size_t j = 0; set->feeds[i] == GPMU_FEED_PERF && j < item->nr_parts; j++) {
			const size_t index = set->nr_channels++;

			if (core && leader == SIZE_MAX)
				leader = index;
			set->channels[index] = (struct gpmu_channel){
				.event = i,
				.item = item,
				.part = &item->parts[j],
				.leader = core ? leader : index,
				.masked = item->event.source == GPMU_SOURCE_PMU &&
					  !read_mask(&item->parts[j], &mask),
			};
		}
	}
	return count ? try_core_channels(set) : 0;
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
			close_port(&slot->ports[i]);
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
	return gpmu_blame((int)channel->event);
}

static int open_slot(const struct gpmu_set *set, const struct gpmu_target *target,
		     struct gpmu_slot *slot, bool first)
{
	struct gpmu_cpus mask;

	for (size_t i = 0; i < set->nr_channels; i++) {
		const struct gpmu_channel *channel = &set->channels[i];
		int fd;

		if (channel->masked &&
		    (!first || read_mask(channel->part, &mask) || !gpmu_cpus_has(&mask, slot->cpu)))
			continue;
		fd = open_channel(set, i, target, slot);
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
	*slot = (struct gpmu_slot){ .cpu = cpu, .tid = tid, .ports = new_ports(set) };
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
		free_ports(set, target->slots[i].ports);
	free(target->slots);
}

/* Events that an exec enables are never switched: what they count while stopped is dropped. */
static void fold_slot(const struct gpmu_set *set, const struct gpmu_target *target,
		      const struct gpmu_slot *slot)
{
	const bool keep = set->running || !(target->flags & GPMU_ADD_ON_EXEC);

	for (size_t i = 0; i < set->nr_channels; i++) {
		struct port *port = &slot->ports[i];
		struct reading now;

		if (port->fd < 0)
			continue;
		if (read(port->fd, &now, sizeof(now)) != sizeof(now)) {
			/* A pinned event found no counter, and stays off until it is enabled. */
			port->disturbances++;
			if (set->running)
				ioctl(port->fd, PERF_EVENT_IOC_ENABLE, 0);
			continue;
		}
		if (keep) {
			port->total.count += now.count - port->last.count;
			port->total.enabled_ns += now.enabled_ns - port->last.enabled_ns;
			port->total.running_ns += now.running_ns - port->last.running_ns;
		}
		port->last = now;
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
			const struct port *port = &slots[j].ports[i];

			sample->count += port->total.count;
			sample->enabled_ns += port->total.enabled_ns;
			sample->running_ns += port->total.running_ns;
			sample->disturbances += port->disturbances;
			present |= port->fd >= 0 || !channels[i].masked;
		}
	}
	if (!present)
		sample->flags = GPMU_COUNT_ABSENT;
	/* A filter that no table knows of would leave the event at zero. */
	if (channels[first].item->unjudged && set->events->machine->platform && !sample->count)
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
		for (size_t i = 0; i < set->nr_channels;) {
			struct gpmu_tally *tally = &tallies[set->channels[i].event];
			struct gpmu_sample sample;

			i = sum_event(set, slots, nr_slots, i, &sample);
			gpmu_tally_update(tally, &sample, gpmu_target_row_cpus(target));
		}
	}
}
