// SPDX-License-Identifier: LGPL-2.1-or-later
/* From perf_event's descriptors to a target's tallies. */
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "set/perf.h"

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
	if (!gpmu_reads_groups(target)) {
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
			gpmu_slot_switch(set, &target->slots[i], on);
	}
}

/* Returns whether the slot's CPU is being counted. A failure is tried again at the next read. */
static bool follow_hotplug(const struct gpmu_set *set, const struct gpmu_target *target,
			   struct gpmu_slot *slot)
{
	uint64_t epoch = gpmu_cpu_epoch(slot->cpu);

	if (epoch != slot->epoch) {
		gpmu_slot_close(set, slot);
		slot->epoch = epoch && !gpmu_slot_open(set, target, slot, false) ? epoch : 0;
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
			if (target->unsettled)
				sample.flags |= GPMU_COUNT_MISSED;
			gpmu_tally_update(tally, &sample, gpmu_target_row_cpus(target));
		}
	}
}
