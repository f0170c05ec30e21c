/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lists of events, in perf's syntax. Part of <gpmu.h>. */
#ifndef GPMU_EVENT_H
#define GPMU_EVENT_H

struct gpmu_events *gpmu_events_new(struct gpmu_machine *machine);
void gpmu_events_free(struct gpmu_events *events);

#define GPMU_EVENTS_SKIP_REFUSED (1U << 0) /* keep a refused event, uncounted, with its reason */
#define GPMU_EVENTS_ALL_USER (1U << 1) /* user mode only, unless a modifier says otherwise */
#define GPMU_EVENTS_ALL_KERNEL (1U << 2) /* likewise for kernel mode */
#define GPMU_EVENTS_NO_MERGE (1U << 3) /* an event for each uncore PMU that matches, not a sum */

/*
 * Appends the events in @text, all or none, and returns the index of the first. @text is like
 *
 *	cycles,{L2_RQSTS.MISS,r3f24}:u,cpu/event=0x24,umask=0x3f,name=x/,uncore_imc/cas_count_read/
 *
 * The modifiers are u, k, D (pinned) and W (weak group). Without privilege an event gains ":u", in
 * its name too. An event that the tier or the platform does not count, or any hardware event with
 * the PMU off, is refused here. GPMU_EVENTS_SKIP_REFUSED does not excuse an unknown name.
 */
int gpmu_events_add(struct gpmu_events *events, const char *text, uint32_t flags);

/*
 * Appends perf stat's default events, less those that the tier refuses or that would not fit the
 * counters at once. @detail, from 0 to 3, adds those of perf's -d, -dd and -ddd, which may rotate.
 * With the PMU off it fails as gpmu_events_add() does.
 */
int gpmu_events_add_default(struct gpmu_events *events, unsigned int detail, uint32_t flags);

/* Forgets all but the first @count events. */
void gpmu_events_truncate(struct gpmu_events *events, size_t count);

/* 0 if gpmu_events_add() would take @text. */
int gpmu_events_check(struct gpmu_machine *machine, const char *text);

/*
 * Gives a core event a threshold, as in struct gpmu_ioc_event; @window_ns and @clear_below are for
 * GPMU_TRIGGER_ABOVE. Its alerts carry @label, or the event's name if that is NULL. Thresholds
 * need the module.
 */
int gpmu_events_set_threshold(struct gpmu_events *events, size_t index, enum gpmu_trigger trigger,
			      uint64_t threshold, uint64_t window_ns, uint64_t clear_below,
			      const char *label);

enum gpmu_source {
	GPMU_SOURCE_CORE, /* the processor's own counters */
	GPMU_SOURCE_SOFTWARE, /* the kernel's, such as page-faults */
	GPMU_SOURCE_CLOCK, /* task-clock, cpu-clock, duration_time, user_time, system_time */
	GPMU_SOURCE_PMU, /* another PMU in sysfs: uncore, power, cstate, msr */
};

struct gpmu_event {
	const char *name; /* to print: as it was typed, or from name= */
	const char *unit; /* of count * scale: "msec", "Joules", or "" */
	const char *pmu; /* for GPMU_SOURCE_PMU, as in sysfs; otherwise NULL */
	const char *refusal; /* why it is not counted (GPMU_EVENTS_SKIP_REFUSED), or NULL */
	const char *label; /* its threshold's, or NULL */
	double scale;
	uint64_t config;
	uint64_t threshold;
	uint64_t window_ns;
	uint64_t clear_below;
	uint32_t flags; /* GPMU_EVENT_USER, _KERNEL, _MEMBER, _PINNED and _WEAK */
	uint32_t counters; /* mask of the general counters that can count a core event */
	uint32_t pmu_type; /* the perf_event type of @pmu; of the first, if several are summed */
	enum gpmu_source source;
	enum gpmu_tier tier; /* the lowest that allows it */
	enum gpmu_trigger trigger;
};

size_t gpmu_events_count(const struct gpmu_events *events);
const struct gpmu_event *gpmu_events_get(const struct gpmu_events *events, size_t index);
struct gpmu_machine *gpmu_events_machine(const struct gpmu_events *events);

#endif
