// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include <gpmu.h>

#include "number.h"
#include "output.h"
#include "fields.h"
#include "text.h"

enum form {
	FORM_TEXT,
	FORM_NUMBER,
	FORM_LIST, /* of our own words, separated by commas */
};

static const struct {
	const char *key;
	enum form form;
} fields[NR_FIELDS] = {
	[FIELD_TYPE] = { "type", FORM_TEXT },
	[FIELD_SEQ] = { "seq", FORM_NUMBER },
	[FIELD_TIME] = { "time", FORM_TEXT },
	[FIELD_TIME_NS] = { "time_ns", FORM_NUMBER },
	[FIELD_HOST] = { "host", FORM_TEXT },
	[FIELD_NAME] = { "name", FORM_TEXT },
	[FIELD_CPU] = { "cpu", FORM_NUMBER },
	[FIELD_PID] = { "pid", FORM_NUMBER },
	[FIELD_TID] = { "tid", FORM_NUMBER },
	[FIELD_COMM] = { "comm", FORM_TEXT },
	[FIELD_CGROUP] = { "cgroup", FORM_TEXT },
	[FIELD_TARGET] = { "target", FORM_TEXT },
	[FIELD_EVENT] = { "event", FORM_TEXT },
	[FIELD_METRIC] = { "metric", FORM_TEXT },
	[FIELD_TRIGGER] = { "trigger", FORM_TEXT },
	[FIELD_THRESHOLD] = { "threshold", FORM_NUMBER },
	[FIELD_WINDOW_NS] = { "window_ns", FORM_NUMBER },
	[FIELD_COUNT] = { "count", FORM_NUMBER },
	[FIELD_VALUE] = { "value", FORM_NUMBER },
	[FIELD_CROSSINGS] = { "crossings", FORM_NUMBER },
	[FIELD_DELIVERED] = { "delivered", FORM_NUMBER },
	[FIELD_LOST] = { "lost", FORM_NUMBER },
	[FIELD_ALERTS] = { "alerts", FORM_NUMBER },
	[FIELD_UNCOUNTED_NS] = { "uncounted_ns", FORM_NUMBER },
	[FIELD_FLAGS] = { "flags", FORM_LIST },
	[FIELD_IP] = { "ip", FORM_TEXT },
	[FIELD_SET] = { "set", FORM_NUMBER },
};

const char *field_key(enum field field)
{
	return fields[field].key;
}

void record_start(struct record *record, const char *type)
{
	memset(record->values, 0, sizeof(record->values));
	record->values[FIELD_TYPE] = type;
}

static char *own(struct record *record, enum field field)
{
	record->values[field] = record->room[field];
	return record->room[field];
}

void record_count(struct record *record, enum field field, uint64_t count)
{
	snprintf(own(record, field), sizeof(record->room[0]), "%" PRIu64, count);
}

void record_real(struct record *record, enum field field, double value)
{
	snprintf(own(record, field), sizeof(record->room[0]), "%.12g", value);
}

void record_address(struct record *record, uint64_t ip)
{
	snprintf(own(record, FIELD_IP), sizeof(record->room[0]), "0x%" PRIx64, ip);
}

void record_stamp(struct record *record, uint64_t time_ns)
{
	char *text = own(record, FIELD_TIME);
	struct timespec now;
	uint64_t wall_ns;
	time_t seconds;
	struct tm date;
	size_t length;

	clock_gettime(CLOCK_REALTIME, &now);
	wall_ns = (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec - now_ns() + time_ns;
	seconds = (time_t)(wall_ns / NSEC_PER_SEC);
	length = strftime(text, sizeof(record->room[0]), "%FT%T", gmtime_r(&seconds, &date));
	snprintf(text + length, sizeof(record->room[0]) - length, ".%06" PRIu64 "Z",
		 wall_ns % NSEC_PER_SEC / NSEC_PER_USEC);
	record_count(record, FIELD_TIME_NS, time_ns);
	record->values[FIELD_HOST] = host_name();
}

void fields_flags(struct record *record, uint32_t flags)
{
	size_t length = 0;

	for (uint32_t flag = 1; flag && length < sizeof(record->room[0]); flag <<= 1) {
		const char *name = gpmu_count_flag_name(flags & flag);

		if (name)
			length += (size_t)snprintf(own(record, FIELD_FLAGS) + length,
						   sizeof(record->room[0]) - length, "%s%s",
						   length ? "," : "", name);
	}
}

static void print_json_list(const char *words, FILE *file)
{
	fputs("[\"", file);
	for (; *words; words++) {
		if (*words == ',')
			fputs("\",\"", file);
		else
			fputc(*words, file);
	}
	fputs("\"]", file);
}

void fields_print_json(const struct record *record, FILE *file)
{
	for (enum field field = 0; field < NR_FIELDS; field++) {
		const char *value = record->values[field];

		if (!value)
			continue;
		fprintf(file, "%c\"%s\":", field == FIELD_TYPE ? '{' : ',', fields[field].key);
		if (fields[field].form == FORM_NUMBER)
			fputs(value, file);
		else if (fields[field].form == FORM_LIST)
			print_json_list(value, file);
		else
			text_print_json(file, value);
	}
	fputs("}\n", file);
}

/* Anything else is quoted, so that a task cannot pass its name off as more fields. */
static bool is_word(const char *text)
{
	for (const char *c = text; *c; c++)
		if (*c <= ' ' || *c > '~' || strchr("\"=\\", *c))
			return false;
	return *text;
}

void fields_print_text(const struct record *record, FILE *file)
{
	if (record->values[FIELD_TIME])
		fprintf(file, "%s ", record->values[FIELD_TIME]);
	fputs(record->values[FIELD_TYPE], file);
	for (enum field field = FIELD_NAME; field < NR_FIELDS; field++) {
		const char *value = record->values[field];

		if (!value)
			continue;
		fprintf(file, " %s=", fields[field].key);
		if (is_word(value))
			fputs(value, file);
		else
			text_print_json(file, value);
	}
	fputc('\n', file);
}
