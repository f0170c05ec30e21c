// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which perf events a set needs, in which groups, and whether the kernel can count them. */
#include <stdlib.h>
#include <string.h>

#include "set/perf.h"

/* Tries a core event on the calling thread, beside the earlier ones of its group. */
static int try_channel(struct gpmu_set *set, size_t index, const struct gpmu_slot *slot)
{
	static const struct gpmu_target self = { .kind = GPMU_KIND_THREAD };
	const struct gpmu_event *event = &set->channels[index].item->event;
	const size_t leader = set->channels[index].leader;
	int fd = gpmu_channel_open(set, index, &self, slot);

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
	const struct gpmu_slot slot = { .cpu = -1, .ports = gpmu_ports_new(set) };
	size_t closed = 0;
	int err = 0;

	if (!slot.ports)
		return gpmu_fail_memory();
	for (size_t i = 0; !err && i < set->nr_channels; i++) {
		if (set->channels[i].item->event.source != GPMU_SOURCE_CORE)
			continue;
		while (closed < set->channels[i].leader)
			gpmu_port_close(&slot.ports[closed++]);
		if (try_channel(set, i, &slot))
			err = gpmu_blame((int)set->channels[i].event);
	}
	gpmu_ports_free(set, slot.ports);
	return err;
}

int gpmu_part_cpumask(const struct gpmu_part *part, struct gpmu_cpus *mask)
{
	char directory[sizeof(GPMU_SYSFS_PMUS) + sizeof(part->pmu)];
	int err;

	snprintf(directory, sizeof(directory), GPMU_SYSFS_PMUS "/%s", part->pmu);
	err = gpmu_cpus_read(mask, directory, "cpumask");
	if (err == -EMFILE || err == -ENFILE)
		return gpmu_fail_perf(-err, part->pmu);
	return err == -ENOENT ? 0 : err ?: 1;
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
 * Such a kernel fills the general counters from 0 up, and an event on a counter that it is not
 * wired to stays at zero. Events that have a fixed counter are placed last, so they do no harm.
 */
static int check_constraints(struct gpmu_set *set)
{
	size_t nr_general = 0;
	bool any = false;

	for (size_t i = 0; i < set->nr_channels; i++) {
		const struct gpmu_event *event = &set->channels[i].item->event;

		any |= is_constrained(&set->channels[i]);
		nr_general += event->source == GPMU_SOURCE_CORE && event->config != 0x00c0 &&
			      event->config != 0x003c && event->config != GPMU_X86_REF_CYCLES;
	}
	if (!any || !ignores_constraints())
		return 0;
	for (size_t i = 0; i < set->nr_channels; i++) {
		struct gpmu_channel *channel = &set->channels[i];
		const struct gpmu_event *event = &channel->item->event;
		const size_t safe = __builtin_ctzll(~(uint64_t)event->counters);

		if (!is_constrained(channel))
			continue;
		channel->doubtful = true;
		if (nr_general <= safe)
			continue;
		gpmu_fail(
			GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
			"this kernel's perf_event does not know which counters can count %s, and would show zero; use the gpmu module, or count at most %zu events besides cycles and instructions",
			event->name, safe);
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
	const size_t index = set->nr_channels++;

	set->channels[index] = (struct gpmu_channel){
		.event = GPMU_TIMEKEEPER,
		.item = &item,
		.part = &part,
		.leader = index,
	};
}

/* Whether a filter may hold the event at zero. A generic table's enhanced events were not all tried. */
static bool is_doubtful(const struct gpmu_machine *machine, const struct gpmu_item *item)
{
	return machine->platform && (item->unjudged || (!machine->platform->cpu_mask &&
							item->event.tier == GPMU_TIER_ENHANCED));
}

int gpmu_perf_plan(struct gpmu_set *set)
{
	size_t count = 0, leader = SIZE_MAX;
	struct gpmu_cpus mask;
	bool any_core = false;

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
			const int masked = item->event.source == GPMU_SOURCE_PMU ?
						   gpmu_part_cpumask(&item->parts[j], &mask) :
						   0;

			if (masked < 0)
				return gpmu_blame((int)i);
			any_core |= core;
			if (core && leader == SIZE_MAX)
				leader = index;
			set->channels[index] = (struct gpmu_channel){
				.event = i,
				.item = item,
				.part = &item->parts[j],
				.leader = core ? leader : index,
				.masked = masked,
				.doubtful = is_doubtful(set->events->machine, item),
			};
		}
	}
	if (!any_core)
		return 0;
	add_timekeeper(set);
	return try_core_channels(set) ?: check_constraints(set);
}
