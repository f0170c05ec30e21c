// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which perf events a set needs, in which groups, and whether the kernel can count them. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "set/perf.h"

/* Tries a core event on the calling thread, beside the earlier ones of its group. */
static int try_channel(struct gpmu_set *set, size_t index, const struct gpmu_site *site)
{
	static const struct gpmu_target self = { .info.kind = GPMU_KIND_THREAD };
	const struct gpmu_event *event = &set->perf->channels[index].item->event;
	const size_t leader = set->perf->channels[index].leader;
	int fd = gpmu_channel_open(set, index, &self, site);

	if ((fd != -EINVAL && fd != -ENOSPC) || leader == index) {
		site->ports[index].fd = fd;
		return fd < 0 ? gpmu_fail_perf(-fd, event->name) : 0;
	}
	if (!(event->flags & GPMU_EVENT_WEAK))
		return gpmu_fail_refusal(ENOSPC,
					 &(struct gpmu_ioc_refusal){ .reason =
									     GPMU_REASON_TOO_BIG },
					 event->name);
	for (size_t i = leader; i < set->perf->nr_channels; i++)
		if (set->perf->channels[i].leader == leader)
			set->perf->channels[i].leader = i;
	return try_channel(set, index, site);
}

/* Finds out whether the kernel takes the core events, before there is a target to blame. */
static int try_core_channels(struct gpmu_set *set)
{
	const struct gpmu_site site = { .cpu = -1, .ports = gpmu_ports_new(set) };
	size_t closed = 0;
	int err = 0;

	if (!site.ports)
		return gpmu_failure();
	for (size_t i = 0; !err && i < set->perf->nr_channels; i++) {
		if (set->perf->channels[i].item->event.source != GPMU_SOURCE_CORE)
			continue;
		while (closed < set->perf->channels[i].leader)
			gpmu_port_close(&site.ports[closed++]);
		if (try_channel(set, i, &site))
			err = gpmu_blame((int)set->perf->channels[i].event);
	}
	gpmu_ports_free(set, site.ports);
	return err;
}

/* Each threshold keeps two counters for good, so all of them must fit at once, as a group would. */
static int try_thresholds(struct gpmu_set *set)
{
	static const struct gpmu_target self = { .info.kind = GPMU_KIND_THREAD };
	int fds[2 * GPMU_MAX_EVENTS], count = 0, err = 0;

	for (size_t i = 0; !err && i < 2 * set->perf->nr_channels; i++) {
		const struct gpmu_channel *channel = &set->perf->channels[i / 2];
		struct perf_event_attr attr = gpmu_channel_attr(channel, &self);
		int fd;

		if (!channel->item->event.trigger)
			continue;
		attr.disabled = !count;
		attr.sample_period = i % 2 ? channel->item->event.threshold + 1 : 0;
		fd = gpmu_perf_open(&attr, 0, -1, count ? fds[0] : -1, 0);
		if (fd >= 0) {
			fds[count++] = fd;
			continue;
		}
		if (fd == -EINVAL || fd == -ENOSPC)
			gpmu_fail(
				GPMU_ERROR_NO_ROOM, ENOSPC,
				"no counter is left for the threshold on %s, since perf_event takes two for each; set fewer thresholds",
				channel->item->event.name);
		else
			gpmu_fail_perf(-fd, channel->item->event.name);
		err = gpmu_blame((int)channel->event);
	}
	for (int i = count; i > 0; i--)
		close(fds[i - 1]);
	return err ?: count ? gpmu_thresholds_open(set) : 0;
}

/* Whether the kernel drives this PMU without knowing which events need which counters. */
static bool ignores_constraints(void)
{
	char driver[32];

	gpmu_read_text(driver, sizeof(driver), GPMU_SYSFS_PMUS "/cpu/caps/pmu_name");
	return !strncmp(driver, "generic", 7);
}

static bool is_constrained(const struct gpmu_channel *channel)
{
	const struct gpmu_event *event = &channel->item->event;

	return event->source == GPMU_SOURCE_CORE && event->counters &&
	       event->counters != GPMU_TABLE_ANY_COUNTER;
}

/*
 * A kernel that ignores the constraints fills the general counters from 0 up, and an event on a
 * counter that it is not wired to stays at zero. Events that have a fixed counter do no harm.
 */
static int check_constraints(struct gpmu_set *set)
{
	const size_t nr_general = set->perf->nr_general;
	bool any = false;

	for (size_t i = 0; i < set->perf->nr_channels; i++)
		any |= is_constrained(&set->perf->channels[i]);
	if (!any || !ignores_constraints())
		return 0;
	for (size_t i = 0; i < set->perf->nr_channels; i++) {
		struct gpmu_channel *channel = &set->perf->channels[i];
		const struct gpmu_event *event = &channel->item->event;
		const size_t safe = __builtin_ctzll(~(uint64_t)event->counters);

		if (!is_constrained(channel))
			continue;
		channel->unverified = true;
		if (nr_general <= safe)
			continue;
		gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"this kernel's perf_event does not know which counters can count %s, and would show zero; load the gpmu module and %s, or count at most %zu events besides cycles and instructions",
			event->name, gpmu_remedy(GPMU_REMEDY_USE_MODULE), safe);
		return gpmu_blame((int)channel->event);
	}
	return 0;
}

static void add_timekeeper(struct gpmu_set *set)
{
	static const struct gpmu_part part = { .type = PERF_TYPE_SOFTWARE,
					       .config = { PERF_COUNT_SW_DUMMY } };
	static const struct gpmu_item item = {
		.event = { .name = "time",
			   .flags = GPMU_EVENT_USER,
			   .source = GPMU_SOURCE_SOFTWARE },
	};
	const size_t index = set->perf->nr_channels++;

	set->perf->channels[index] = (struct gpmu_channel){
		.event = GPMU_TIMEKEEPER,
		.item = &item,
		.part = &part,
		.leader = index,
	};
}

/* Whether a filter may hold the event at zero. A generic table's enhanced events were not all tried. */
static bool is_unverified(const struct gpmu_machine *machine, const struct gpmu_item *item)
{
	return machine->platform && (item->unlisted || (!machine->platform->cpu_mask &&
							item->event.tier == GPMU_TIER_ENHANCED));
}

/*
 * perf_event takes a zeroed counter for one that has wrapped. With Arm's usual 32 bits that adds a
 * plausible count, and with 64 an impossible one. An older PMU would chain two counters for those 64
 * bits. A driver that offers user access tells the two apart, since it gives none to a chain.
 */
static bool has_wide_counters(const struct gpmu_machine *machine)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.config = gpmu_basic_config(machine->arch, GPMU_FIXED_INSTRUCTIONS),
		.config1 = GPMU_ARM_WIDE | GPMU_ARM_USER_ACCESS,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	glob_t found;
	int fd;

	if (machine->arch != GPMU_TABLE_ARM64 ||
	    glob(GPMU_SYSFS_PMUS "/arm*/format/rdpmc", GLOB_NOSORT, NULL, &found))
		return false;
	globfree(&found);
	fd = gpmu_perf_open(&attr, 0, -1, -1, 0);
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static void add_channels(struct gpmu_set *set, size_t event, size_t *leader)
{
	const struct gpmu_machine *machine = set->events->machine;
	const struct gpmu_item *item = set->events->items[event];
	const bool core = item->event.source == GPMU_SOURCE_CORE;
	const int fixed = gpmu_fixed_counter(machine->arch, item->event.config);
	struct gpmu_perf_set *perf = set->perf;

	for (size_t i = 0; i < item->nr_parts; i++) {
		const size_t index = perf->nr_channels++;

		if (core && *leader == SIZE_MAX)
			*leader = index;
		perf->channels[index] = (struct gpmu_channel){
			.event = event,
			.item = item,
			.part = &item->parts[i],
			.leader = core ? *leader : index,
			.unverified = is_unverified(machine, item),
		};
		perf->channels[perf->channels[index].leader].pinned |=
			item->event.trigger || (item->event.flags & GPMU_EVENT_PINNED);
	}
	perf->has_core |= core;
	perf->has_cycles |= core && fixed == GPMU_FIXED_CYCLES;
	perf->nr_general += (core && fixed < 0) + !!item->event.trigger;
}

int gpmu_perf_plan(struct gpmu_set *set)
{
	const struct gpmu_events *events = set->events;
	size_t count = 1, leader = SIZE_MAX;

	for (size_t i = 0; i < events->count; i++)
		count += events->items[i]->nr_parts;
	set->perf = gpmu_alloc(1, sizeof(*set->perf));
	if (!set->perf)
		return gpmu_failure();
	set->perf->patrol_fd = -1;
	set->perf->channels = gpmu_alloc(count, sizeof(*set->perf->channels));
	if (!set->perf->channels)
		return gpmu_failure();

	for (size_t i = 0; i < events->count; i++) {
		if (!(events->items[i]->event.flags & GPMU_EVENT_MEMBER))
			leader = SIZE_MAX;
		if (set->source_of[i] == &gpmu_perf_source)
			add_channels(set, i, &leader);
	}
	if (!set->perf->has_core)
		return 0;
	if (has_wide_counters(events->machine))
		for (size_t i = 0; i < set->perf->nr_channels; i++)
			set->perf->channels[i].wide = gpmu_is_core_channel(&set->perf->channels[i]);
	add_timekeeper(set);
	return try_core_channels(set) ?: check_constraints(set) ?: try_thresholds(set);
}
