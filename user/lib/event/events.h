/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef GPMU_PRIVATE_EVENTS_H
#define GPMU_PRIVATE_EVENTS_H

#include "machine/machine.h"

#define GPMU_MAX_LIST 4096 /* events of all kinds in one list */
#define GPMU_MAX_TERMS 32

#define GPMU_EVENT_MODES (GPMU_EVENT_USER | GPMU_EVENT_KERNEL)

/* An event as perf_event knows it, on one PMU. */
struct gpmu_part {
	char pmu[64]; /* for GPMU_SOURCE_PMU */
	uint32_t type;
	uint64_t config[3];
};

/* An event in a list. It owns its strings and its parts. */
struct gpmu_item {
	struct gpmu_event event;
	struct gpmu_part *parts;
	size_t nr_parts;
	bool unlisted; /* no table covers it: only perf_event takes it, and a zero proves nothing */
	char unit[32];
};

struct gpmu_events {
	uint32_t references;
	struct gpmu_machine *machine;
	struct gpmu_item **items;
	size_t count, capacity;

	/* Each is looked up when an event first needs it. */
	struct gpmu_facts facts;
	bool has_facts;
	enum gpmu_access perf_access;
	bool has_perf_access;
};

struct gpmu_term {
	const char *key;
	const char *value; /* NULL for a bare key */
};

/* One event as it was written. */
struct gpmu_syntax {
	char text[GPMU_MAX_TEXT]; /* all of it, without its group's modifiers */
	const char *name; /* the event, or before slashes perhaps a PMU */
	bool has_slashes;
	bool ends_in_modifiers; /* or in a slash, so that another needs no colon */
	struct gpmu_term terms[GPMU_MAX_TERMS];
	size_t nr_terms;
	uint32_t flags; /* GPMU_EVENT_*, with its group's */
	bool malformed; /* the thread's last error says how; then @name is not set */
	char storage[GPMU_MAX_TEXT];
};

typedef int gpmu_syntax_visitor(void *context, const struct gpmu_syntax *syntax);

/* parse.c: calls @visit for each event, and stops at the first that fails. */
int gpmu_parse_events(const char *text, gpmu_syntax_visitor *visit, void *context);
int gpmu_fail_modifier(const char *text);
/* Cuts up @text in place, and returns the number of terms. */
int gpmu_parse_terms(char *text, struct gpmu_term *terms);
/* A term's value, 1 if it is bare. */
int gpmu_term_number(const struct gpmu_term *term, uint64_t *value);
bool gpmu_parse_raw(const char *name, uint64_t *config);

/* resolve.c: fills in all of @item but its name and flags, if it may be counted. */
int gpmu_resolve(struct gpmu_events *events, const struct gpmu_syntax *syntax,
		 struct gpmu_item *item);

/* encode.c: the encoding that terms give a core event. The machine must have a platform. */
int gpmu_encode(struct gpmu_machine *machine, const struct gpmu_term *terms, size_t nr_terms,
		uint64_t *config);

/* tracepoint.c */
bool gpmu_is_tracepoint(struct gpmu_machine *machine, const char *text);
int gpmu_tracepoint_resolve(struct gpmu_events *events, const char *text, struct gpmu_item *item);
/* Calls @visit for each tracepoint that wildcards in @syntax match, or else for @syntax itself. */
int gpmu_tracepoints_expand(struct gpmu_machine *machine, const struct gpmu_syntax *syntax,
			    gpmu_syntax_visitor *visit, void *context);

/* allow.c */
const struct gpmu_facts *gpmu_events_facts(struct gpmu_events *events);
enum gpmu_access gpmu_events_perf_access(struct gpmu_events *events);
int gpmu_allow(struct gpmu_events *events, const struct gpmu_name *name, struct gpmu_item *item);

/* sysfs-pmu.c */
/* Whether a PMU other than the core's has an event of this name. */
bool gpmu_pmu_offers(const char *name);
/* Adds a part for each PMU that @pattern names, or if that is NULL, that offers the first term. */
int gpmu_pmu_resolve(const char *pattern, const struct gpmu_term *terms, size_t nr_terms,
		     struct gpmu_item *item);
/* Returns 1 and the CPUs that a PMU counts on, 0 if that is all of them, or an error. */
int gpmu_part_cpumask(const struct gpmu_part *part, struct gpmu_cpus *mask);

/* list.c */
/* Whether the event comes with any code at all that a task runs in user mode. */
bool gpmu_event_always_advances(const struct gpmu_machine *machine, const struct gpmu_event *event);
struct gpmu_ioc_event gpmu_event_to_ioc(const struct gpmu_event *event);
struct gpmu_events *gpmu_events_copy(const struct gpmu_events *events);
int gpmu_item_add_part(struct gpmu_item *item, const struct gpmu_part *part);

#endif
