// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A counter that has stopped, or that the host has slowed, looks to perf_event like a rare event.
 * Two checks tell them apart. An event that always advances is read twice. And the calling thread
 * counts a known loop, on as many counters as the set needs.
 */
#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

#include "set/perf.h"

/* While a set runs, its counters are checked no more often than this. */
#define CHECK_INTERVAL_NS 100000000

static bool always_advances(const struct gpmu_set *set, size_t channel)
{
	return gpmu_event_always_advances(set->events->machine,
					  &set->perf->channels[channel].item->event);
}

static void flag_and_restart(const struct gpmu_set *set, const struct gpmu_target *target,
			     struct gpmu_site *site, bool only_zeros)
{
	for (size_t i = 0; i < set->perf->nr_channels; i++) {
		struct gpmu_port *port = &site->ports[i];

		if (!gpmu_is_core_channel(&set->perf->channels[i]) ||
		    port->total.running_ns == port->checked.running_ns ||
		    (only_zeros && port->total.count != port->checked.count))
			continue;
		port->disturbances++;
		gpmu_site_restart(set, target, site, i);
	}
}

/* The caller runs on the site, or makes its CPU run the kernel, so those events must gain. */
static void read_twice(const struct gpmu_set *set, const struct gpmu_target *target,
		       struct gpmu_site *site)
{
	bool stopped = false;

	gpmu_site_read(set, target, site);
	for (size_t i = 0; i < set->perf->nr_channels; i++)
		site->ports[i].before = site->ports[i].total;
	gpmu_site_read(set, target, site);
	for (size_t i = 0; i < set->perf->nr_channels; i++) {
		const struct gpmu_port *port = &site->ports[i];

		/* One that is waiting for its turn may have had only a part of the time between. */
		if (!always_advances(set, i) || port->total.running_ns == port->before.running_ns ||
		    port->total.running_ns - port->before.running_ns !=
			    port->total.enabled_ns - port->before.enabled_ns)
			continue;
		stopped |= port->total.count == port->before.count;
		site->moves = true;
	}
	if (stopped)
		flag_and_restart(set, target, site, false);
}

static bool move_to(int cpu)
{
	struct gpmu_cpus one = {};

	gpmu_cpus_add(&one, cpu);
	return !sched_setaffinity(0, sizeof(one), (cpu_set_t *)one.words);
}

/* An event of user mode alone is sure to advance only where the caller runs, as in perf stat. */
void gpmu_perf_verify_cpus(struct gpmu_set *set)
{
	bool any = false, must_visit = false;
	struct gpmu_cpus home = {};

	for (size_t i = 0; i < set->perf->nr_channels; i++) {
		if (!always_advances(set, i))
			continue;
		any = true;
		must_visit |= !(set->perf->channels[i].item->event.flags & GPMU_EVENT_KERNEL);
	}
	if (!any || !set->nr_targets || set->targets[0]->info.kind != GPMU_KIND_CPUS ||
	    (must_visit && sched_getaffinity(0, sizeof(home), (cpu_set_t *)home.words)))
		return;
	for (size_t i = 0; i < set->nr_targets; i++)
		for_each_site(site, set->targets[i])
			if (site->epoch && (!must_visit || move_to(site->cpu)))
				read_twice(set, set->targets[i], site);
	if (must_visit)
		sched_setaffinity(0, sizeof(home), (cpu_set_t *)home.words);
}

/* Reads the caller's own events twice. Returns whether any of the set's may be on its counters. */
static bool verify_running(struct gpmu_set *set)
{
	bool shares = false;

	gpmu_perf_verify_cpus(set);
	for (size_t i = 0; i < set->nr_targets; i++) {
		const struct gpmu_target *target = set->targets[i];

		if (!target->perf)
			continue;
		shares |= target->nr_cpus || target->perf->has_own_thread;
		for_each_site(site, target)
			if (target->perf->has_own_thread && site->tid == gettid())
				read_twice(set, target, site);
	}
	return shares;
}

/*
 * Where the set holds counters on the caller's CPU, the loop takes a spare one. If that is frozen,
 * the host may have room for the set's counters and no more. So on a site whose counters were seen
 * to move, only the events that gained nothing are then in doubt.
 */
void gpmu_perf_verify(struct gpmu_set *set)
{
	struct gpmu_perf_set *perf = set->perf;
	const uint64_t now_ns = gpmu_now_ns();
	enum gpmu_health health;
	bool shares;

	if (set->running && now_ns - perf->checked_ns < CHECK_INTERVAL_NS)
		return;
	shares = set->running && verify_running(set);
	health = gpmu_perf_check(set->events->machine,
				 shares ? MIN(perf->nr_general, 1) : perf->nr_general,
				 !shares && perf->has_cycles);
	perf->checked_ns = health == GPMU_HEALTH_FROZEN || health == GPMU_HEALTH_SLOW ? 0 : now_ns;
	for (size_t i = 0; i < set->nr_targets; i++) {
		for_each_site(site, set->targets[i]) {
			if (!perf->checked_ns)
				flag_and_restart(set, set->targets[i], site,
						 shares && site->moves &&
							 health == GPMU_HEALTH_FROZEN);
			for (size_t j = 0; j < perf->nr_channels; j++)
				site->ports[j].checked = site->ports[j].total;
			site->moves = false;
		}
	}
}
