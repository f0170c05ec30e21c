// SPDX-License-Identifier: LGPL-2.1-or-later
/* Opening perf events on a target: the perf back end's, and every set's software and uncore ones. */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "set/perf.h"

#define MAX_ATTACH_TRIES 3

/* The root cgroup is all that runs on a CPU, and the kernel keeps no proper times for it. */
static bool is_inner_cgroup(const struct gpmu_target *target)
{
	return target->kind == GPMU_KIND_CGROUP &&
	       (!faccessat(target->object, "cgroup.events", F_OK, 0) ||
		faccessat(target->object, "cgroup.controllers", F_OK, 0));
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
			       (gpmu_reads_groups(target) ? PERF_FORMAT_GROUP : 0),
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

void gpmu_slot_switch(const struct gpmu_set *set, const struct gpmu_slot *slot, bool on)
{
	for (size_t i = 0; i < set->nr_channels; i++)
		if (set->channels[i].leader == i && slot->ports[i].fd >= 0)
			ioctl(slot->ports[i].fd,
			      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* The kernel moves a masked event off a CPU that goes offline. Every other event dies there. */
void gpmu_slot_close(const struct gpmu_set *set, const struct gpmu_slot *slot)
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

int gpmu_slot_open(const struct gpmu_set *set, const struct gpmu_target *target,
		   struct gpmu_slot *slot, bool first)
{
	for (size_t i = 0; i < set->nr_channels; i++) {
		const struct gpmu_channel *channel = &set->channels[i];
		struct gpmu_cpus mask;
		int fd;

		if (channel->masked && first && gpmu_part_cpumask(channel->part, &mask) < 0)
			return gpmu_blame((int)channel->event);
		if (channel->masked && (!first || !gpmu_cpus_has(&mask, slot->cpu)))
			continue;
		if (channel->event == GPMU_TIMEKEEPER && !(target->flags & GPMU_ADD_DESCENDANTS))
			continue;
		fd = gpmu_channel_open(set, i, target, slot);
		if (fd < 0) {
			gpmu_slot_close(set, slot);
			return fail_open(-fd, channel, target);
		}
		slot->ports[i].fd = fd;
	}
	if (set->running && !(target->flags & GPMU_ADD_ON_EXEC))
		gpmu_slot_switch(set, slot, true);
	return 0;
}

static int reserve_slots(struct gpmu_target *target, size_t count)
{
	target->slots = calloc(count + 1, sizeof(*target->slots));
	return target->slots ? 0 : gpmu_fail_memory();
}

static int add_slot(const struct gpmu_set *set, struct gpmu_target *target, int cpu, pid_t tid)
{
	struct gpmu_slot *slot = &target->slots[target->nr_slots];

	*slot = (struct gpmu_slot){ .cpu = cpu, .tid = tid, .ports = gpmu_ports_new(set) };
	if (!slot->ports)
		return gpmu_fail_memory();
	target->nr_slots++;
	if (cpu >= 0) {
		slot->epoch = gpmu_cpu_epoch(cpu);
		if (!slot->epoch)
			return 0;
	}
	return gpmu_slot_open(set, target, slot, true);
}

/* Succeeds if any of them is still there. */
static int add_threads(const struct gpmu_set *set, struct gpmu_target *target, const pid_t *tids,
		       int count)
{
	bool found = false;

	if (reserve_slots(target, count))
		return gpmu_failure();
	for (int i = 0; i < count; i++) {
		int err = add_slot(set, target, -1, tids[i]);

		if (err && err != -ESRCH)
			return err;
		found |= !err;
	}
	return found ? 0 : gpmu_fail_target(ESRCH, target);
}

/* Whether the process has a thread that is not among @tids. */
static bool has_newcomer(pid_t pid, const pid_t *tids, int count)
{
	pid_t *now;
	const int nr_now = gpmu_list_threads(pid, &now);
	bool found = nr_now < 0 && nr_now != -ESRCH;

	for (int i = 0; i < nr_now && !found; i++)
		found = !bsearch(&now[i], tids, count, sizeof(*tids), gpmu_compare_pids);
	free(now);
	return found;
}

/*
 * A thread that is born meanwhile has inherited the events if its creator had them by then, and
 * nothing tells whether it did. So the whole process is opened anew.
 */
static int add_process(const struct gpmu_set *set, struct gpmu_target *target)
{
	for (int tries = 1;; tries++) {
		pid_t *tids;
		const int count = gpmu_list_threads(target->object, &tids);
		const int err = count < 0 ? gpmu_fail_target(-count, target) :
					    add_threads(set, target, tids, count);

		target->unsettled = !err && (target->flags & GPMU_ADD_NEW_THREADS) &&
				    has_newcomer(target->object, tids, count);
		free(tids);
		if (!target->unsettled || tries == MAX_ATTACH_TRIES)
			return err;
		gpmu_perf_remove(set, target);
	}
}

int gpmu_perf_add(const struct gpmu_set *set, struct gpmu_target *target)
{
	int err;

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
		return add_threads(set, target, &target->object, 1);
	err = reserve_slots(target, target->nr_cpus);
	for (size_t i = 0; !err && i < target->nr_cpus; i++)
		err = add_slot(set, target, target->cpus[i], -1);
	return err;
}

void gpmu_perf_remove(const struct gpmu_set *set, struct gpmu_target *target)
{
	for (size_t i = 0; i < target->nr_slots; i++)
		gpmu_ports_free(set, target->slots[i].ports);
	free(target->slots);
	target->slots = NULL;
	target->nr_slots = 0;
}
