/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One line of output. Text, JSON and an action's environment all have the same fields. */
#ifndef GPMU_WATCH_RECORD_H
#define GPMU_WATCH_RECORD_H

#include <stdint.h>
#include <stdio.h>

/* In the order in which they are printed. */
enum field {
	FIELD_TYPE,
	FIELD_SEQ,
	FIELD_TIME,
	FIELD_TIME_NS,
	FIELD_HOST,
	FIELD_NAME,
	FIELD_CPU,
	FIELD_PID,
	FIELD_TID,
	FIELD_COMM,
	FIELD_CGROUP,
	FIELD_TARGET,
	FIELD_EVENT,
	FIELD_METRIC,
	FIELD_TRIGGER,
	FIELD_THRESHOLD,
	FIELD_WINDOW_NS,
	FIELD_COUNT,
	FIELD_VALUE,
	FIELD_CROSSINGS,
	FIELD_DELIVERED,
	FIELD_LOST,
	FIELD_ALERTS,
	FIELD_UNCOUNTED_NS,
	FIELD_FLAGS,
	FIELD_IP,
	FIELD_SET,
	NR_FIELDS,
};

struct record {
	const char *values[NR_FIELDS]; /* NULL if absent */
	char room[NR_FIELDS][96]; /* for the values that are formatted here */
};

const char *field_key(enum field field);

void record_start(struct record *record, const char *type);
void record_count(struct record *record, enum field field, uint64_t count);
void record_real(struct record *record, enum field field, double value);
void record_address(struct record *record, uint64_t ip);

/* The host, and a time of CLOCK_MONOTONIC in both forms. */
void record_stamp(struct record *record, uint64_t time_ns);

/* GPMU_COUNT_* by name; absent if there is none. */
void fields_flags(struct record *record, uint32_t flags);

void fields_print_json(const struct record *record, FILE *file);
void fields_print_text(const struct record *record, FILE *file);

#endif
