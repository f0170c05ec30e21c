/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Records: named values that are printed on one line, as text, JSON or CSV. A record is a Jansson
 * object, whose keys keep their order. These calls die when memory runs out.
 */
#ifndef GPMU_TOOLS_RECORD_H
#define GPMU_TOOLS_RECORD_H

#include <stdint.h>
#include <stdio.h>

#include <jansson.h>

/* A string from any bytes: each one of broken UTF-8 becomes U+FFFD. NULL gives null. */
json_t *record_text(const char *text);

/* A whole number is printed as one, and NAN gives null. */
json_t *record_number(double value);

/* An array of the names of GPMU_COUNT_* flags. */
json_t *record_flags(uint32_t flags);

/* A time of CLOCK_MONOTONIC as RFC 3339 in UTC, with 1 to 9 @decimals. */
json_t *record_time(uint64_t time_ns, int decimals);

/* Sets a key, and takes over @value. */
void record_set(json_t *record, const char *key, json_t *value);

/*
 * A value as a shell or a spreadsheet wants it, for free(): a string as it is, null as "", a
 * boolean as 1 or 0, and an array as its items with commas between.
 */
char *record_plain(const json_t *value);

/* Any value as compact JSON in printable ASCII, with no newline. */
void record_print_value(FILE *file, const json_t *value);

/* Each of these prints a line. In JSON a record may hold other records. */
void record_print_json(FILE *file, const json_t *record);
/* key=value, with spaces between. A value that is not a plain word is written as a JSON string. */
void record_print_text(FILE *file, const json_t *record);
void record_print_csv(FILE *file, const json_t *record, const char *separator);
void record_print_csv_keys(FILE *file, const json_t *record, const char *separator);

#endif
