// SPDX-License-Identifier: LGPL-2.1-or-later
/* From perf_event's descriptors to a target's scalers, with what perf_event does not check. */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "set/perf.h"

/*
 * The most that a core event can gain in a nanosecond. The architectural ones count at most a few
 * for each issue slot, and the others may add up a queue's length at each cycle.
 */
#define MAX_ARCHITECTURAL_RATE 64
#define MAX_RATE 512
/* perf_event takes the time and the count at slightly different moments. */
#define RATE_SLACK_NS 100000

/*
 * perf_event takes a counter that a suspend or a stranger has zeroed for one that has wrapped, and
 * does not notice one that has stopped. Whatever runs retires instructions in some mode.
 */
static bool is_impossible(const struct gpmu_set *set, size_t index, uint64_t count,
			  uint64_t running_ns)
{
	const struct gpmu_event *event = &set->perf->channels[index].item->event;
	const uint64_t rate = event->tier == GPMU_TIER_ARCHITECTURAL ? MAX_ARCHITECTURAL_RATE :
								       MAX_RATE;

	if (!count)
		return running_ns > RATE_SLACK_NS && (event->flags & GPMU_EVENT_KERNEL) &&
		       gpmu_event_always_advances(set->events->machine, event);
	return event->source == GPMU_SOURCE_CORE && count / rate > running_ns + RATE_SLACK_NS;
}

/* Events that an exec enables are never disabled: what they count while stopped is dropped. */
static bool is_enabled(const struct gpmu_set *set, const struct gpmu_target *target)
{
	return set->running || (target->flags & GPMU_ADD_ON_EXEC);
}

/* Adds what a port has gained to its total. Returns false if that had to be dropped. */
static bool take_reading(const struct gpmu_set *set, const struct gpmu_target *target,
			 struct gpmu_site *site, size_t index, struct gpmu_reading now)
{
	struct gpmu_port *port = &site->ports[index];
	const uint64_t count = now.count - port->last.count;
	const uint64_t running_ns = now.running_ns - port->last.running_ns;
	const bool sound = !is_impossible(set, index, count, running_ns);

	if (set->running || !(target->flags & GPMU_ADD_ON_EXEC)) {
		port->total.count += sound ? count : 0;
		port->total.enabled_ns += now.enabled_ns - port->last.enabled_ns;
		port->total.running_ns += running_ns;
		port->disturbances += !sound;
	}
	port->last = now;
	return sound;
}

/* Makes perf_event program the counters of a group anew. */
void gpmu_site_restart(const struct gpmu_set *set, const struct gpmu_target *target,
		       const struct gpmu_site *site, size_t index)
{
	const int fd = site->ports[set->perf->channels[index].leader].fd;

	if (!is_enabled(set, target))
		return;
	gpmu_samplers_enable(site, false);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	gpmu_samplers_enable(site, true);
}

/* Reads one channel, and those of its group that come with it. Returns whether all of them did. */
static bool read_channel(const struct gpmu_set *set, const struct gpmu_target *target,
			 struct gpmu_site *site, size_t index)
{
	const struct gpmu_perf_set *perf = set->perf;
	struct {
		struct gpmu_reading head; /* for a group, its count is the number of events */
		uint64_t counts[GPMU_MAX_EVENTS];
	} data;
	struct gpmu_reading now;
	bool sound = true;
	size_t taken = 0;

	if (read(site->ports[index].fd, &data, sizeof(data)) <= 0) {
		/* A pinned group found no counter, and stays off until it is enabled. */
		for (size_t i = index; i < perf->nr_channels; i++)
			site->ports[i].disturbances += i == index ||
						       perf->channels[i].leader == index;
		if (set->running)
			ioctl(site->ports[index].fd, PERF_EVENT_IOC_ENABLE, 0);
		return true;
	}
	now = data.head;
	site->rotates |= now.running_ns < now.enabled_ns;
	if (!gpmu_reads_groups(target))
		sound = take_reading(set, target, site, index, now);
	for (size_t i = index;
	     gpmu_reads_groups(target) && i < perf->nr_channels && taken < data.head.count; i++) {
		if (i != index && perf->channels[i].leader != index)
			continue;
		now.count = data.counts[taken++];
		sound &= take_reading(set, target, site, i, now);
	}
	if (!sound)
		gpmu_site_restart(set, target, site, index);
	/* A group falls apart when its CPU goes offline or its thread ends. */
	return taken > 1;
}

void gpmu_site_read(const struct gpmu_set *set, const struct gpmu_target *target,
		    struct gpmu_site *site)
{
	const struct gpmu_channel *channels = set->perf->channels;
	size_t done = SIZE_MAX; /* the last leader whose members came with it */

	for (size_t i = 0; i < set->perf->nr_channels; i++) {
		if (site->ports[i].fd < 0 || channels[i].leader == done)
			continue;
		if (read_channel(set, target, site, i) && gpmu_is_core_channel(&channels[i]))
			done = i;
	}
}

/*
 * perf_event's events die with their CPU, and nothing counts from the CPU's return until this opens
 * new ones. A failure to open them is tried again at the next call.
 */
static void follow_hotplug(struct gpmu_set *set, const struct gpmu_target *target,
			   struct gpmu_site *site, uint64_t **activity)
{
	const uint64_t epoch = gpmu_cpu_epoch(site->cpu);
	bool changed = epoch != site->epoch;

	if (changed) {
		gpmu_site_read(set, target, site);
		gpmu_thresholds_follow(set);
		gpmu_site_close(set, site);
		site->epoch = epoch && !gpmu_site_open(set, target, site, false) ? epoch : 0;
	}
	/* A CPU that is offline at both ends of a span may have been online in between. */
	if (!site->epoch) {
		const uint64_t now = gpmu_cpu_activity(site->cpu, activity);

		changed |= now != site->activity;
		site->activity = now;
	}
	site->outages += changed && set->running;
}

int gpmu_perf_enable(struct gpmu_set *set, bool on)
{
	uint64_t *activity = NULL;

	if (!on && !(set->flags & GPMU_SET_NO_VERIFY) && set->perf->has_core)
		gpmu_perf_verify_running(set);
	gpmu_thresholds_enable(set, on);
	for (size_t i = 0; i < set->nr_targets; i++) {
		const struct gpmu_target *target = set->targets[i];

		for_each_site(site, target) {
			if (on && site->cpu >= 0)
				follow_hotplug(set, target, site, &activity);
			if (target->flags & GPMU_ADD_ON_EXEC)
				gpmu_site_read(set, target, site);
			else
				gpmu_site_enable(set, site, on);
		}
	}
	/* The sites that this reopens must not stay enabled. */
	for (size_t i = 0; !on && i < set->nr_targets; i++) {
		for_each_site(site, set->targets[i]) {
			const uint64_t epoch = site->epoch;

			if (site->cpu >= 0)
				follow_hotplug(set, set->targets[i], site, &activity);
			if (site->epoch != epoch)
				gpmu_site_enable(set, site, false);
		}
	}
	free(activity);
	return 0;
}

/* The kernel drops the time that an inherited event was waiting for when its thread exits. */
static uint64_t enabled_ns(const struct gpmu_perf_set *perf, const struct gpmu_site *site,
			   size_t index)
{
	const struct gpmu_channel *channel = &perf->channels[index];
	const struct gpmu_reading *own = &site->ports[index].total;
	const struct gpmu_reading *kept = &site->ports[perf->nr_channels - 1].total;

	if (!gpmu_is_core_channel(channel) || perf->channels[channel->leader].pinned ||
	    (!site->rotates && own->running_ns))
		return own->enabled_ns;
	return MAX(own->enabled_ns, kept->enabled_ns);
}

/* Sums the channels of one event, from @first, over @nr_sites. Returns the next event's first. */
static size_t sum_event(const struct gpmu_perf_set *perf, const struct gpmu_site *sites,
			size_t nr_sites, size_t first, struct gpmu_sample *sample)
{
	const struct gpmu_channel *channels = perf->channels;
	const bool masked = channels[first].item->event.cpus_only;
	bool present = !masked;
	size_t i;

	*sample = (struct gpmu_sample){};
	for (i = first; i < perf->nr_channels && channels[i].event == channels[first].event; i++) {
		for (const struct gpmu_site *site = sites; site < sites + nr_sites; site++) {
			const struct gpmu_port *port = &site->ports[i];

			sample->count += port->total.count;
			sample->enabled_ns += enabled_ns(perf, site, i);
			sample->running_ns += port->total.running_ns;
			sample->disturbances += port->disturbances;
			sample->crossings += port->crossings;
			sample->outages += masked ? 0 : site->outages;
			present |= port->fd >= 0;
		}
	}
	if (!present)
		sample->marks = GPMU_COUNT_ABSENT;
	if (channels[first].unverified && sample->running_ns && !sample->count)
		sample->marks = GPMU_COUNT_UNVERIFIED;
	return i;
}

static void update_row(const struct gpmu_set *set, struct gpmu_target *target, size_t row)
{
	const struct gpmu_perf_set *perf = set->perf;
	const size_t nr_sites = target->perf->nr_sites / target->nr_rows;
	const struct gpmu_site *sites = &target->perf->sites[row * nr_sites];

	for (size_t i = 0; target->nr_cpus && i < nr_sites; i++)
		if (!sites[i].epoch)
			target->row_flags[row] |= GPMU_ROW_OFFLINE;
	for (size_t i = 0; i < perf->nr_channels && perf->channels[i].event != GPMU_TIMEKEEPER;) {
		const size_t event = perf->channels[i].event;
		struct gpmu_sample sample;

		i = sum_event(perf, sites, nr_sites, i, &sample);
		if (target->perf->missed ||
		    gpmu_exec_dropped_beside_module(set, target, sample.enabled_ns))
			sample.marks |= GPMU_COUNT_MISSED;
		gpmu_scaler_update(&gpmu_target_scalers(set, target, row)[event], &sample,
				   gpmu_target_row_cpus(target));
	}
}

int gpmu_perf_collect(struct gpmu_set *set, bool verify)
{
	uint64_t *activity = NULL;

	for (size_t i = 0; i < set->nr_targets; i++) {
		for_each_site(site, set->targets[i]) {
			gpmu_site_read(set, set->targets[i], site);
			if (site->cpu >= 0)
				follow_hotplug(set, set->targets[i], site, &activity);
		}
	}
	free(activity);
	if (verify && set->perf->has_core)
		gpmu_perf_verify(set);
	if (verify)
		gpmu_exec_check_unwatched(set);
	gpmu_exec_follow(set);
	gpmu_thresholds_follow(set);
	gpmu_thresholds_correct(set);
	for (size_t i = 0; i < set->nr_targets; i++)
		for (size_t row = 0; set->targets[i]->perf && row < set->targets[i]->nr_rows; row++)
			update_row(set, set->targets[i], row);
	return 0;
}
