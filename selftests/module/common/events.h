/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Events to test with, from the text of tables/, and what the emulator makes of them. */
#ifndef COMMON_EVENTS_H
#define COMMON_EVENTS_H

#include <linux/gpmu.h>

#include "machine.h"

#define INSTRUCTIONS (X86 ? 0x00c0 : 0x0008)
#define CYCLES (X86 ? 0x003c : 0x0011)
#define X86_BRANCHES 0x00c4
#define X86_REF_CYCLES 0x0300
#define X86_SLOTS 0x0400

#define USER(code) ((struct gpmu_ioc_event){ .config = (code), .flags = GPMU_EVENT_USER })
#define EVERY(n)                                                 \
	((struct gpmu_ioc_event){ .config = INSTRUCTIONS,        \
				  .flags = GPMU_EVENT_USER,      \
				  .trigger = GPMU_TRIGGER_EVERY, \
				  .threshold = (n) })

/* The general counters that can count an event. */
enum wiring {
	ANY_COUNTER,
	LOW_COUNTERS,
	FIRST_COUNTER
};

struct table_row {
	char name[80];
	uint64_t config;
	enum gpmu_tier tier;
	enum wiring wiring;
	bool probed;
};

extern const char *const tier_names[];
extern const struct gpmu_ioc_event instructions;

/* The rows of this platform's table, ending with one that has no name. */
const struct table_row *table(void);
/* Fills @events with distinct user-mode events that the tier allows, from the @first such one. */
void pick_wired(struct gpmu_ioc_event *events, unsigned int nr, unsigned int first,
		enum wiring wiring);
/* The same for events that need a general counter, and can use any. */
void pick(struct gpmu_ioc_event *events, unsigned int nr, unsigned int first);
/* Makes one group of @events, with @flags on each. */
void group(struct gpmu_ioc_event *events, unsigned int nr, uint32_t flags);

/* What the emulator counts for @config while a worker runs @nr instructions. */
uint64_t emulated_count(uint64_t config, uint64_t nr);

#endif
