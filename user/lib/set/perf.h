/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * perf_event as a source. A channel is one event on one PMU. A site is one of a target's CPUs or
 * threads, and has a port, with a descriptor, for each channel.
 */
#ifndef GPMU_PERF_H
#define GPMU_PERF_H

#include "set/perf-ring.h"

/* In place of an event: the last channel of a set with core events, which only keeps time. */
#define GPMU_TIMEKEEPER SIZE_MAX

/* The terms "long" and "rdpmc" of Arm's driver, in config1. */
#define GPMU_ARM_WIDE (1U << 0)
#define GPMU_ARM_USER_ACCESS (1U << 1)

struct gpmu_channel {
	size_t event;
	const struct gpmu_item *item;
	const struct gpmu_part *part;
	size_t leader; /* the channel that leads its group, which may be itself */
	uint64_t spacing; /* from gpmu_set_space_alerts(), made prime; or 0 */
	bool pinned; /* by a modifier, or by a threshold in its group */
	bool unverified; /* a filter or a wrong counter might keep it at zero */
	bool wide; /* Arm: it asks for a counter of 64 bits */
};

struct gpmu_perf_set {
	struct gpmu_channel *channels;
	size_t nr_channels;
	size_t nr_general; /* how many general counters the core events need to count at once */
	bool has_core, has_cycles;
	uint64_t checked_ns; /* when the counters were last seen to work */
	uint64_t revived_ns; /* when counters that stood still were last revived */
	int patrol_fd; /* the timer of gpmu_perf_patrol(), or -1 */
	uint64_t patrolled; /* the set's serial number when that timer last ran out */
	bool has_patrolled; /* the set was running then, so a read since is not its first */
	struct gpmu_rings exec_rings;
	struct gpmu_thresholds *thresholds; /* NULL if no event has one */
};

/* What read() gives. */
struct gpmu_reading {
	uint64_t count, enabled_ns, running_ns;
};

struct gpmu_port {
	int fd;
	uint32_t disturbances;
	bool lively; /* its event occurred between the last two checks */
	uint64_t crossings;
	struct gpmu_reading last; /* from this descriptor */
	struct gpmu_reading total; /* from every descriptor that the port has had */
	struct gpmu_reading checked; /* @total at the last check of the counters */
	struct gpmu_reading before; /* @total at the first of a check's two reads */
};

struct gpmu_site {
	int cpu; /* or -1 */
	pid_t tid;
	uint64_t epoch; /* the CPU's, when the ports were opened; 0 while they are closed */
	uint64_t activity; /* while they are closed: the CPU's, as gpmu_cpu_activity() gives it */
	uint32_t outages; /* how often the CPU may have run with its ports closed */
	bool moves; /* this check has read one of its events twice */
	bool rotates; /* one of its events has had to wait */
	struct gpmu_port *ports;
	struct gpmu_sampler *samplers;
};

struct gpmu_perf_target {
	bool missed; /* some task is not followed */
	bool has_own_thread; /* the caller's process is among the tasks */
	bool unwatched; /* some of its threads have no @exec_writers */
	struct gpmu_task_stat stat; /* from when that was found */
	struct gpmu_writer *exec_writers;
	pid_t *in_exec; /* tasks that have begun an exec, and not yet mapped their program */
	size_t nr_in_exec, max_in_exec;
	size_t nr_sites;
	struct gpmu_site sites[];
};

/* This declares @site. NOLINTBEGIN(bugprone-macro-parentheses) */
#define for_each_site(site, target)                                                  \
	for (struct gpmu_site *site = (target)->perf ? (target)->perf->sites : NULL; \
	     site && site < (target)->perf->sites + (target)->perf->nr_sites; site++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool gpmu_is_core_channel(const struct gpmu_channel *channel)
{
	return channel->item->event.source == GPMU_SOURCE_CORE;
}

/* A group is read at one instant, unless it is inherited: that read fails while a task forks. */
static inline bool gpmu_reads_groups(const struct gpmu_target *target)
{
	return !(target->flags & GPMU_ADD_DESCENDANTS);
}

/* source-perf.c */
struct perf_event_attr gpmu_channel_attr(const struct gpmu_channel *channel,
					 const struct gpmu_target *target);
int gpmu_perf_open_at(struct perf_event_attr *attr, const struct gpmu_target *target, pid_t tid,
		      int cpu, int leader);
int gpmu_channel_open(const struct gpmu_set *set, size_t index, const struct gpmu_target *target,
		      const struct gpmu_site *site);
struct gpmu_port *gpmu_ports_new(const struct gpmu_set *set);
void gpmu_ports_free(const struct gpmu_set *set, struct gpmu_port *ports);
void gpmu_port_close(struct gpmu_port *port);
int gpmu_site_open(struct gpmu_set *set, const struct gpmu_target *target, struct gpmu_site *site,
		   bool first);
void gpmu_site_close(const struct gpmu_set *set, const struct gpmu_site *site);
void gpmu_site_enable(const struct gpmu_set *set, const struct gpmu_site *site, bool on);

/* perf-plan.c */
int gpmu_perf_plan(struct gpmu_set *set);

/* perf-verify.c */
void gpmu_perf_verify(struct gpmu_set *set);
bool gpmu_perf_verify_running(struct gpmu_set *set); /* the part that needs the set to be running */
void gpmu_perf_start_patrol(struct gpmu_set *set);
void gpmu_perf_patrol(struct gpmu_set *set);

/* perf-read.c */
void gpmu_site_read(const struct gpmu_set *set, const struct gpmu_target *target,
		    struct gpmu_site *site);
void gpmu_site_restart(const struct gpmu_set *set, const struct gpmu_target *target,
		       const struct gpmu_site *site, size_t index);
int gpmu_perf_enable(struct gpmu_set *set, bool on);
int gpmu_perf_collect(struct gpmu_set *set, bool verify);

/* perf-exec.c */
void gpmu_exec_watch(struct gpmu_set *set, struct gpmu_target *target, pid_t tid);
void gpmu_exec_follow(struct gpmu_set *set);
void gpmu_exec_check_unwatched(const struct gpmu_set *set);
void gpmu_exec_release(struct gpmu_set *set, struct gpmu_target *target);
bool gpmu_exec_dropped_beside_module(const struct gpmu_set *set, const struct gpmu_target *target,
				     uint64_t enabled_ns);

/* perf-threshold.c. The calls on a set do nothing for one without thresholds. */
int gpmu_thresholds_open(struct gpmu_set *set);
void gpmu_thresholds_close(struct gpmu_set *set);
void gpmu_thresholds_enable(struct gpmu_set *set, bool on);
void gpmu_thresholds_follow(struct gpmu_set *set);
void gpmu_thresholds_correct(struct gpmu_set *set);
void gpmu_thresholds_remove(struct gpmu_set *set, struct gpmu_target *target);
int gpmu_thresholds_flush(struct gpmu_set *set, struct gpmu_ioc_delivery *deliveries,
			  uint64_t *seq);
int gpmu_thresholds_space(struct gpmu_set *set, size_t event, uint64_t spacing);
int gpmu_sampler_open(struct gpmu_set *set, const struct gpmu_target *target,
		      struct gpmu_site *site, size_t channel);
void gpmu_samplers_enable(const struct gpmu_site *site, bool on);
void gpmu_samplers_close(const struct gpmu_set *set, const struct gpmu_site *site);
void gpmu_samplers_free(const struct gpmu_set *set, struct gpmu_site *site);

/* alert-queue.c */
struct gpmu_alert_queue *gpmu_alert_queue_new(struct gpmu_set *set);
void gpmu_alert_queue_free(struct gpmu_alert_queue *queue);
int gpmu_alert_queue_fd(const struct gpmu_alert_queue *queue);
void gpmu_alert_queue_push(struct gpmu_alert_queue *queue, struct gpmu_alert *alert);
bool gpmu_alert_queue_pop(struct gpmu_alert_queue *queue, struct gpmu_alert *alert);
/* Stores each event's account unless @deliveries is NULL, and returns the last sequence number. */
uint64_t gpmu_alert_queue_account(const struct gpmu_alert_queue *queue,
				  struct gpmu_ioc_delivery *deliveries);
/* Makes the set's descriptor readable at @time_ns; 0 is never. */
void gpmu_alert_queue_wake_at(struct gpmu_alert_queue *queue, uint64_t time_ns);

#endif
