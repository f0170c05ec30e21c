/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A channel is one event on one PMU. A slot is one of a target's CPUs or threads, and has a port,
 * with a descriptor, for each channel.
 */
#ifndef GPMU_PERF_H
#define GPMU_PERF_H

#include "set/set.h"

/* In place of an event: the channel that follows any core events, and only keeps time. */
#define GPMU_TIMEKEEPER SIZE_MAX

struct gpmu_channel {
	size_t event;
	const struct gpmu_item *item;
	const struct gpmu_part *part;
	size_t leader; /* the channel that leads its group, which may be itself */
	bool masked; /* its PMU counts for a core or a socket, on the CPUs of its cpumask */
	bool doubtful; /* a filter or a wrong counter might keep it at zero */
};

/* What read() gives. */
struct gpmu_reading {
	uint64_t count, enabled_ns, running_ns;
};

struct gpmu_port {
	int fd;
	uint32_t disturbances;
	struct gpmu_reading last; /* from this descriptor */
	struct gpmu_reading total; /* from every descriptor that the port has had */
};

struct gpmu_slot {
	int cpu; /* or -1 */
	pid_t tid;
	uint64_t epoch; /* the CPU's, when the ports were opened */
	bool rotates; /* one of its events has had to wait */
	struct gpmu_port *ports;
};

/* A group is read at one instant, unless it is inherited: that read fails while a task forks. */
static inline bool gpmu_reads_groups(const struct gpmu_target *target)
{
	return !(target->flags & GPMU_ADD_DESCENDANTS);
}

/* perf.c */
int gpmu_channel_open(const struct gpmu_set *set, size_t index, const struct gpmu_target *target,
		      const struct gpmu_slot *slot);
struct gpmu_port *gpmu_ports_new(const struct gpmu_set *set);
void gpmu_ports_free(const struct gpmu_set *set, struct gpmu_port *ports);
void gpmu_port_close(struct gpmu_port *port);
int gpmu_slot_open(const struct gpmu_set *set, const struct gpmu_target *target,
		   struct gpmu_slot *slot, bool first);
void gpmu_slot_close(const struct gpmu_set *set, const struct gpmu_slot *slot);
void gpmu_slot_switch(const struct gpmu_set *set, const struct gpmu_slot *slot, bool on);

/* perf-plan.c: returns 1 and the CPUs that a PMU counts on, 0 if that is all of them, or an error. */
int gpmu_part_cpumask(const struct gpmu_part *part, struct gpmu_cpus *mask);

#endif
