// SPDX-License-Identifier: LGPL-2.1-or-later
/* The events that are counted when none is named. */
#include "event/events.h"

/* In the order in which perf stat prints them. */
static const struct choice {
	const char *name;
	uint8_t detail; /* how many -d it takes */
	uint8_t rank; /* for a hardware event without -d: 1 is the last to give up its counter */
	bool kernel; /* it only ever happens there, so it would read 0 in user mode */
} choices[] = {
	{ "task-clock", 0, 0, false },
	{ "context-switches", 0, 0, true },
	{ "cpu-migrations", 0, 0, true },
	{ "page-faults", 0, 0, false },
	{ "cycles", 0, 2, false },
	{ "stalled-cycles-frontend", 0, 5, false },
	{ "stalled-cycles-backend", 0, 6, false },
	{ "instructions", 0, 1, false },
	{ "branches", 0, 3, false },
	{ "branch-misses", 0, 4, false },
	{ "L1-dcache-loads", 1, 0, false },
	{ "L1-dcache-load-misses", 1, 0, false },
	{ "LLC-loads", 1, 0, false },
	{ "LLC-load-misses", 1, 0, false },
	{ "L1-icache-loads", 2, 0, false },
	{ "L1-icache-load-misses", 2, 0, false },
	{ "dTLB-loads", 2, 0, false },
	{ "dTLB-load-misses", 2, 0, false },
	{ "iTLB-loads", 2, 0, false },
	{ "iTLB-load-misses", 2, 0, false },
	{ "L1-dcache-prefetches", 3, 0, false },
	{ "L1-dcache-prefetch-misses", 3, 0, false },
};

static int count_counters(const struct gpmu_machine *machine, const struct gpmu_machine_info *info)
{
	uint32_t useful = 1U << GPMU_FIXED_INSTRUCTIONS | 1U << GPMU_FIXED_CYCLES;
	int general = __builtin_popcount(info->general);

	/* Where the number is not known, take what every server of the kind has. */
	if (!general)
		general = machine->arch == GPMU_TABLE_ARM64 ? 6 : 4;
	return general + __builtin_popcount(info->fixed & useful);
}

static int add_choice(struct gpmu_events *events, const struct choice *choice, uint32_t flags)
{
	/* The absence of every hardware event is worth an error, or a line that says why. */
	bool essential = choice->rank && gpmu_events_facts(events)->problem.kind;
	int index = gpmu_events_add(events, choice->name,
				    essential ? flags : flags | GPMU_EVENTS_SKIP_REFUSED);
	const struct gpmu_event *event;

	if (index < 0)
		return index;
	event = gpmu_events_get(events, index);
	if ((event->refusal && !essential) ||
	    (choice->kernel && !(event->flags & GPMU_EVENT_KERNEL)))
		gpmu_events_truncate(events, index);
	return 0;
}

int gpmu_events_add_default(struct gpmu_events *events, unsigned int detail, uint32_t flags)
{
	int counters = count_counters(events->machine, &gpmu_events_facts(events)->info);
	const bool detail_only = flags & GPMU_EVENTS_DETAIL_ONLY;
	size_t first = events->count;

	flags &= ~GPMU_EVENTS_DETAIL_ONLY;
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		if (choices[i].detail > detail || choices[i].rank > counters ||
		    (detail_only && !choices[i].detail))
			continue;
		if (add_choice(events, &choices[i], flags)) {
			gpmu_events_truncate(events, first);
			return gpmu_failure();
		}
	}
	return (int)first;
}
