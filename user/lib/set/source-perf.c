// SPDX-License-Identifier: LGPL-2.1-or-later
/* Opening perf events on a target: the perf back end's, and every set's software and uncore ones. */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "set/perf.h"

#define MAX_ATTACH_TRIES 3

struct perf_event_attr gpmu_channel_attr(const struct gpmu_channel *channel,
					 const struct gpmu_target *target)
{
	const uint32_t flags = channel->item->event.flags;

	return (struct perf_event_attr){
		.type = channel->part->type,
		.config = channel->part->config[0],
		.config1 = channel->part->config[1] | (channel->wide ? GPMU_ARM_WIDE : 0),
		.config2 = channel->part->config[2],
		.disabled = 1,
		.enable_on_exec = !!(target->flags & GPMU_ADD_ON_EXEC),
		.inherit = !!(target->flags & GPMU_ADD_DESCENDANTS),
		.inherit_thread = (target->flags & GPMU_ADD_DESCENDANTS) == GPMU_ADD_NEW_THREADS,
		.exclude_user = !(flags & GPMU_EVENT_USER),
		.exclude_kernel = !(flags & GPMU_EVENT_KERNEL),
		.exclude_hv = (flags & GPMU_EVENT_MODES) != GPMU_EVENT_MODES,
	};
}

/* The root cgroup is all that runs on a CPU, and the kernel keeps no proper times for it. */
static bool is_inner_cgroup(int fd)
{
	return !faccessat(fd, "cgroup.events", F_OK, 0) ||
	       faccessat(fd, "cgroup.controllers", F_OK, 0);
}

/* Returns a descriptor or a negative errno. */
int gpmu_perf_open_at(struct perf_event_attr *attr, const struct gpmu_target *target, pid_t tid,
		      int cpu, int leader)
{
	int cgroup, fd;

	if (!target->path)
		return gpmu_perf_open(attr, tid, cpu, leader, 0);
	cgroup = gpmu_cgroup_open(target);
	if (cgroup < 0)
		return cgroup;
	fd = is_inner_cgroup(cgroup) ?
		     gpmu_perf_open(attr, cgroup, cpu, leader, PERF_FLAG_PID_CGROUP) :
		     gpmu_perf_open(attr, -1, cpu, leader, 0);
	close(cgroup);
	return fd;
}

int gpmu_channel_open(const struct gpmu_set *set, size_t index, const struct gpmu_target *target,
		      const struct gpmu_site *site)
{
	const struct gpmu_channel *channel = &set->perf->channels[index];
	const bool leads = channel->leader == index;
	struct perf_event_attr attr = gpmu_channel_attr(channel, target);

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			   (gpmu_reads_groups(target) ? PERF_FORMAT_GROUP : 0);
	attr.pinned = leads && channel->pinned;
	if (!leads)
		attr.disabled = attr.enable_on_exec = 0;
	return gpmu_perf_open_at(&attr, target, site->tid, site->cpu,
				 leads ? -1 : site->ports[channel->leader].fd);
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
	struct gpmu_port *ports = gpmu_alloc(set->perf->nr_channels, sizeof(*ports));

	for (size_t i = 0; ports && i < set->perf->nr_channels; i++)
		ports[i].fd = -1;
	return ports;
}

void gpmu_ports_free(const struct gpmu_set *set, struct gpmu_port *ports)
{
	for (size_t i = 0; i < set->perf->nr_channels; i++)
		gpmu_port_close(&ports[i]);
	free(ports);
}

void gpmu_site_enable(const struct gpmu_set *set, const struct gpmu_site *site, bool on)
{
	/* A sampler runs only while its event counts, so that it never gets ahead of the count. */
	if (!on)
		gpmu_samplers_enable(site, false);
	for (size_t i = 0; i < set->perf->nr_channels; i++)
		if (set->perf->channels[i].leader == i && site->ports[i].fd >= 0)
			ioctl(site->ports[i].fd,
			      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	if (on)
		gpmu_samplers_enable(site, true);
}

/* The kernel moves a socket's event off a CPU that goes offline. Every other event dies there. */
void gpmu_site_close(const struct gpmu_set *set, const struct gpmu_site *site)
{
	for (size_t i = 0; i < set->perf->nr_channels; i++)
		if (!set->perf->channels[i].item->event.cpus_only)
			gpmu_port_close(&site->ports[i]);
	gpmu_samplers_close(set, site);
}

static int fail_open(int code, const struct gpmu_channel *channel, const struct gpmu_target *target)
{
	char what[GPMU_MESSAGE_SIZE / 2];

	if (code == ESRCH || (code == ENOENT && gpmu_target_gone(target)))
		return gpmu_fail_target(code, target);
	if (target->path && (code == ENOENT || code == EBADF))
		return gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"perf_event cannot count %s; its controller must belong to cgroup v2, and on some kernels the root's cgroup.subtree_control must have been written",
			target->title);
	snprintf(what, sizeof(what), "%s on %s", channel->item->event.name, target->title);
	gpmu_fail_perf(code, what);
	return gpmu_blame(channel->event == GPMU_TIMEKEEPER ? -1 : (int)channel->event);
}

int gpmu_site_open(struct gpmu_set *set, const struct gpmu_target *target, struct gpmu_site *site,
		   bool first)
{
	for (size_t i = 0; i < set->perf->nr_channels; i++) {
		const struct gpmu_channel *channel = &set->perf->channels[i];
		const bool masked = channel->item->event.cpus_only;
		struct gpmu_cpus mask;
		int ret;

		if (masked && first && gpmu_part_cpumask(channel->part, &mask) < 0)
			return gpmu_blame((int)channel->event);
		if (masked && (!first || !gpmu_cpus_has(&mask, site->cpu)))
			continue;
		if (channel->event == GPMU_TIMEKEEPER && !(target->flags & GPMU_ADD_DESCENDANTS))
			continue;
		ret = gpmu_channel_open(set, i, target, site);
		site->ports[i].fd = MAX(ret, -1);
		if (ret >= 0 && channel->item->event.trigger)
			ret = gpmu_sampler_open(set, target, site, i);
		if (ret < 0) {
			gpmu_site_close(set, site);
			return fail_open(-ret, channel, target);
		}
	}
	if (set->running && !(target->flags & GPMU_ADD_ON_EXEC))
		gpmu_site_enable(set, site, true);
	return 0;
}

static int reserve_sites(struct gpmu_target *target, size_t count)
{
	target->perf = gpmu_alloc(1, sizeof(*target->perf) + count * sizeof(struct gpmu_site));
	return target->perf ? 0 : gpmu_failure();
}

static int add_site(struct gpmu_set *set, struct gpmu_target *target, int cpu, pid_t tid)
{
	struct gpmu_site *site = &target->perf->sites[target->perf->nr_sites];

	*site = (struct gpmu_site){ .cpu = cpu, .tid = tid, .ports = gpmu_ports_new(set) };
	if (!site->ports)
		return gpmu_failure();
	target->perf->nr_sites++;
	if (cpu >= 0) {
		site->epoch = gpmu_cpu_epoch(cpu);
		if (!site->epoch)
			return 0;
	}
	return gpmu_site_open(set, target, site, true);
}

static void perf_release(struct gpmu_set *set, struct gpmu_target *target)
{
	if (!target->perf)
		return;
	for_each_site(site, target) {
		gpmu_samplers_free(set, site);
		gpmu_ports_free(set, site->ports);
	}
	gpmu_exec_release(set, target);
	free(target->perf);
	target->perf = NULL;
}

/* Succeeds if any of the threads is still there. */
static int add_threads(struct gpmu_set *set, struct gpmu_target *target, const pid_t *tids,
		       int count)
{
	bool found = false;

	if (reserve_sites(target, count))
		return gpmu_failure();
	target->perf->has_own_thread = target->process == getpid();
	for (int i = 0; i < count; i++) {
		int err = add_site(set, target, -1, tids[i]);

		if (err && err != -ESRCH)
			return err;
		if (!err)
			gpmu_exec_watch(set, target, tids[i]);
		found |= !err;
	}
	return found ? 0 : gpmu_fail_target(ESRCH, target);
}

/* Whether the process has a thread that is not among @tids. */
static bool has_new_thread(pid_t pid, const pid_t *tids, int count)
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
static int add_process(struct gpmu_set *set, struct gpmu_target *target)
{
	const pid_t pid = (pid_t)target->info.id;

	for (int tries = 1;; tries++) {
		pid_t *tids;
		const int count = gpmu_list_threads(pid, &tids);
		const int err = count < 0 ? gpmu_fail_target(-count, target) :
					    add_threads(set, target, tids, count);
		const bool changed = !err && (target->flags & GPMU_ADD_NEW_THREADS) &&
				     has_new_thread(pid, tids, count);

		free(tids);
		if (changed)
			target->perf->missed = true;
		if (!changed || tries == MAX_ATTACH_TRIES)
			return err;
		perf_release(set, target);
	}
}

static int add_cpus(struct gpmu_set *set, struct gpmu_target *target)
{
	uint64_t *activity = NULL;
	int err = reserve_sites(target, target->nr_cpus);

	for (size_t i = 0; !err && i < target->nr_cpus; i++) {
		err = add_site(set, target, target->cpus[i], -1);
		if (!err && !target->perf->sites[i].epoch)
			target->perf->sites[i].activity =
				gpmu_cpu_activity(target->cpus[i], &activity);
	}
	free(activity);
	return err;
}

static int perf_add(struct gpmu_set *set, struct gpmu_target *target)
{
	for (size_t i = 0; target->info.kind != GPMU_KIND_CPUS && i < set->perf->nr_channels; i++) {
		const struct gpmu_channel *channel = &set->perf->channels[i];

		if (!channel->item->event.cpus_only)
			continue;
		gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			  "%s counts for a whole core or socket, not for %s; %s",
			  channel->item->event.name, target->title,
			  gpmu_remedy(GPMU_REMEDY_COUNT_CPUS));
		return gpmu_blame((int)channel->event);
	}
	if (target->info.kind == GPMU_KIND_PROCESS)
		return add_process(set, target);
	if (target->info.kind == GPMU_KIND_THREAD)
		return add_threads(set, target, &(pid_t){ (pid_t)target->info.id }, 1);
	return add_cpus(set, target);
}

static void perf_close(struct gpmu_set *set)
{
	if (!set->perf)
		return;
	gpmu_thresholds_close(set);
	gpmu_rings_free(set, &set->perf->exec_rings);
	if (set->perf->patrol_fd >= 0)
		close(set->perf->patrol_fd);
	free(set->perf->channels);
	free(set->perf);
	set->perf = NULL;
}

static void perf_follow(struct gpmu_set *set)
{
	gpmu_exec_follow(set);
	gpmu_thresholds_follow(set);
	gpmu_perf_patrol(set);
}

const struct gpmu_source_ops gpmu_perf_source = {
	.open = gpmu_perf_plan,
	.close = perf_close,
	.add = perf_add,
	.remove = gpmu_thresholds_remove,
	.release = perf_release,
	.enable = gpmu_perf_enable,
	.collect = gpmu_perf_collect,
	.watch = gpmu_perf_start_patrol,
	.follow = perf_follow,
	.flush = gpmu_thresholds_flush,
	.space = gpmu_thresholds_space,
};
