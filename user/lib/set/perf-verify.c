// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A counter that has stopped, or that the host has slowed, looks to perf_event like a rare event.
 * Three checks tell them apart. An event that always advances is read twice. The calling thread
 * counts a known loop, on as many counters as the set needs. And a CPU's counter whose event has
 * ceased is revived, and watched for a moment.
 */
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "set/perf.h"

/* While a set runs, its counters are checked no more often than this. */
#define CHECK_INTERVAL_NS 100000000
#define REVIVAL_INTERVAL_NS 1000000000
/* A revived counter had stopped if it has so many events so soon. A sleep could move the caller. */
#define PROBATION_EVENTS 4
#define PROBATION_NS 200000

/*
 * The seconds between patrols. A task's counters come back to life at each switch, so only a check
 * during a shortage finds it. A CPU's stay stopped until the next read, but for most events that
 * shows only between two reads, so the patrol is quick until the caller makes reads of its own.
 * And what a zeroed counter adds is an impossible count only while the span has less than about four
 * minutes of CPU time.
 */
#define PATROL_QUICK 1
#define PATROL_SLOW 60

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

static void read_before(const struct gpmu_set *set, const struct gpmu_target *target,
			struct gpmu_site *site)
{
	gpmu_site_read(set, target, site);
	for (size_t i = 0; i < set->perf->nr_channels; i++)
		site->ports[i].before = site->ports[i].total;
}

/* The caller runs on the site, or makes its CPU run the kernel, so those events must gain. */
static void read_twice(const struct gpmu_set *set, const struct gpmu_target *target,
		       struct gpmu_site *site)
{
	bool stopped = false;

	read_before(set, target, site);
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

/* An event of user mode alone is sure to advance only where the caller runs, as in perf stat. */
static void verify_cpus(struct gpmu_set *set)
{
	bool any = false, must_visit = false;
	struct gpmu_trip trip = {};

	for (size_t i = 0; i < set->perf->nr_channels; i++) {
		if (!always_advances(set, i))
			continue;
		any = true;
		must_visit |= !(set->perf->channels[i].item->event.flags & GPMU_EVENT_KERNEL);
	}
	if (!any || !set->nr_targets || set->targets[0]->info.kind != GPMU_KIND_CPUS)
		return;
	for (size_t i = 0; i < set->nr_targets; i++)
		for_each_site(site, set->targets[i])
			if (site->epoch && (!must_visit || gpmu_trip_go(&trip, site->cpu)))
				read_twice(set, set->targets[i], site);
	gpmu_trip_end(&trip);
}

/* Reads the caller's own events twice. Returns whether any of the set's may be on its counters. */
bool gpmu_perf_verify_running(struct gpmu_set *set)
{
	bool shares = false;

	verify_cpus(set);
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

static bool may_cease(const struct gpmu_set *set, size_t channel)
{
	return gpmu_is_core_channel(&set->perf->channels[channel]) &&
	       !always_advances(set, channel);
}

/* Whether an event that need not occur has had a counter since the last check, and gained nothing. */
static bool is_zero(const struct gpmu_set *set, const struct gpmu_site *site, size_t index)
{
	const struct gpmu_port *port = &site->ports[index];

	return may_cease(set, index) && port->total.count == port->checked.count &&
	       port->total.running_ns != port->checked.running_ns;
}

/*
 * A CPU's counter that has stopped stays so for good, and for most events its zero may be true.
 * perf_event programs the CPU's counters anew when it adds an event there, which unlike a restart
 * costs the others no count.
 */
static void revive_zeros(const struct gpmu_set *set, const struct gpmu_site *site)
{
	static const struct gpmu_target whole_cpu = { .info.kind = GPMU_KIND_CPUS };

	for (size_t i = 0; site->cpu >= 0 && i < set->perf->nr_channels; i++) {
		struct perf_event_attr attr;
		int fd;

		if (!is_zero(set, site, i))
			continue;
		attr = gpmu_channel_attr(&set->perf->channels[i], &whole_cpu);
		attr.disabled = 0;
		fd = gpmu_perf_open(&attr, -1, site->cpu, -1, 0);
		if (fd >= 0)
			close(fd);
		return;
	}
}

/* Leaves only the ports that have stalled as lively, and returns whether there is one. */
static bool find_stalled(const struct gpmu_set *set, const struct gpmu_site *site)
{
	bool any = false;

	for (size_t i = 0; i < set->perf->nr_channels; i++) {
		site->ports[i].lively &= is_zero(set, site, i);
		any |= site->ports[i].lively;
	}
	return any;
}

/*
 * An event that has ceased on a CPU, and comes back the moment that its counter is revived, had not
 * ceased. What the revival itself causes is left out. Returns whether it revived the site.
 */
static bool revive_stalled(const struct gpmu_set *set, const struct gpmu_target *target,
			   struct gpmu_site *site)
{
	if (target->info.kind != GPMU_KIND_CPUS || !find_stalled(set, site))
		return false;
	gpmu_site_read(set, target, site);
	if (!find_stalled(set, site))
		return false;
	revive_zeros(set, site);
	read_before(set, target, site);
	for (const uint64_t until = gpmu_now_ns() + PROBATION_NS; gpmu_now_ns() < until;)
		;
	gpmu_site_read(set, target, site);
	for (struct gpmu_port *port = site->ports; port < site->ports + set->perf->nr_channels;
	     port++)
		port->disturbances += port->lively &&
				      port->total.count - port->before.count >= PROBATION_EVENTS;
	return true;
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
	const bool revives = set->running && now_ns - perf->revived_ns >= REVIVAL_INTERVAL_NS;
	enum gpmu_health health;
	bool shares;

	if (set->running && now_ns - perf->checked_ns < CHECK_INTERVAL_NS)
		return;
	shares = set->running && gpmu_perf_verify_running(set);
	health = gpmu_perf_check(set->events->machine,
				 shares ? MIN(perf->nr_general, 1) : perf->nr_general,
				 !shares && perf->has_cycles);
	perf->checked_ns = health == GPMU_HEALTH_FROZEN || health == GPMU_HEALTH_SLOW ? 0 : now_ns;
	if (revives)
		perf->revived_ns = now_ns;
	for (size_t i = 0; i < set->nr_targets; i++) {
		for_each_site(site, set->targets[i]) {
			if (!perf->checked_ns)
				flag_and_restart(set, set->targets[i], site,
						 shares && site->moves &&
							 health == GPMU_HEALTH_FROZEN);
			else if (set->running && !revive_stalled(set, set->targets[i], site) &&
				 revives)
				revive_zeros(set, site);
			for (size_t j = 0; j < perf->nr_channels; j++) {
				struct gpmu_port *port = &site->ports[j];

				port->lively = port->total.count != port->checked.count;
				port->checked = port->total;
			}
			site->moves = false;
		}
	}
}

static int set_patrol(int fd, time_t seconds)
{
	const struct itimerspec period = { .it_interval.tv_sec = seconds,
					   .it_value.tv_sec = seconds };

	return timerfd_settime(fd, 0, &period, NULL);
}

static bool needs_quick_patrol(const struct gpmu_set *set)
{
	for (size_t i = 0; i < set->perf->nr_channels; i++)
		if (set->targets[0]->info.kind == GPMU_KIND_CPUS && may_cease(set, i))
			return true;
	return gpmu_target_is_task(set->targets[0]);
}

/* Without the timer, the set is checked only when it is read. */
void gpmu_perf_start_patrol(struct gpmu_set *set)
{
	int fd;

	if (set->perf->patrol_fd >= 0 || !set->perf->has_core || (set->flags & GPMU_SET_NO_VERIFY))
		return;
	fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (fd < 0)
		return;
	if (set_patrol(fd, needs_quick_patrol(set) ? PATROL_QUICK : PATROL_SLOW) ||
	    gpmu_set_watch(set, fd))
		close(fd);
	else
		set->perf->patrol_fd = fd;
}

/* Reads and checks a running set that nobody has read for a whole period. */
void gpmu_perf_patrol(struct gpmu_set *set)
{
	struct gpmu_perf_set *perf = set->perf;
	uint64_t periods;

	if (perf->patrol_fd < 0 || read(perf->patrol_fd, &periods, sizeof(periods)) < 0)
		return;
	if (set->running && set->serial == perf->patrolled)
		gpmu_set_collect(set, true);
	else if (set->running && perf->has_patrolled && set->nr_targets &&
		 !gpmu_target_is_task(set->targets[0]))
		set_patrol(perf->patrol_fd, PATROL_SLOW);
	perf->patrolled = set->serial;
	perf->has_patrolled = set->running;
}
