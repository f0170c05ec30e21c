// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <gpmu.h>
#include <gpmu/json.h>

#include "message.h"
#include "number.h"
#include "record.h"
#include "text.h"

#define DUMP_FLAGS (JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

json_t *record_text(const char *text)
{
	return text ? allocated(gpmu_json_from_text(text)) : json_null();
}

json_t *record_number(double value)
{
	if (!isfinite(value))
		return json_null();
	if (value == trunc(value) && fabs(value) < 0x1p63)
		return allocated(json_integer((json_int_t)value));
	return allocated(json_real(value));
}

json_t *record_flags(uint32_t flags)
{
	json_t *names = allocated(json_array());

	for (uint32_t flag = 1; gpmu_count_flag_name(flag); flag <<= 1)
		if (flags & flag &&
		    json_array_append_new(names, json_string(gpmu_count_flag_name(flag))))
			die("out of memory");
	return names;
}

json_t *record_time(uint64_t time_ns, int decimals)
{
	char whole[32], fraction[16];
	struct timespec now;
	uint64_t wall_ns;
	time_t seconds;
	struct tm date;

	clock_gettime(CLOCK_REALTIME, &now);
	wall_ns = (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec - now_ns() + time_ns;
	seconds = (time_t)(wall_ns / NSEC_PER_SEC);
	strftime(whole, sizeof(whole), "%FT%T", gmtime_r(&seconds, &date));
	snprintf(fraction, sizeof(fraction), "%09" PRIu64, wall_ns % NSEC_PER_SEC);
	return allocated(json_sprintf("%s.%.*sZ", whole, decimals, fraction));
}

void record_set(json_t *record, const char *key, json_t *value)
{
	if (json_object_set_new(record, key, value))
		die("out of memory");
}

char *record_plain(const json_t *value)
{
	char *list = NULL;

	if (json_is_string(value))
		return xstrdup(json_string_value(value));
	if (json_is_boolean(value))
		return xstrdup(json_is_true(value) ? "1" : "0");
	if (!json_is_array(value) && !json_is_null(value))
		return allocated(json_dumps(value, DUMP_FLAGS));
	for (size_t i = 0; i < json_array_size(value); i++) {
		char *item = record_plain(json_array_get(value, i));

		list_append(&list, ",", "%s", item);
		free(item);
	}
	return list ?: xstrdup("");
}

void record_print_value(FILE *file, const json_t *value)
{
	char *text = allocated(json_dumps(value, DUMP_FLAGS)), *rest = text;

	/* DEL is the one control character that Jansson leaves as it is. */
	while (rest) {
		fputs(strsep(&rest, "\177"), file);
		fputs(rest ? "\\u007F" : "", file);
	}
	free(text);
}

void text_print_json(FILE *file, const char *text)
{
	json_t *string = record_text(text);

	record_print_value(file, string);
	json_decref(string);
}

void record_print_json(FILE *file, const json_t *record)
{
	record_print_value(file, record);
	fputc('\n', file);
}

/* Anything else is quoted, so that a task cannot pass its name off as more fields. */
static bool is_word(const char *text)
{
	for (const char *c = text; *c; c++)
		if (*c <= ' ' || *c > '~' || strchr("\"=\\", *c))
			return false;
	return *text;
}

void record_print_text(FILE *file, const json_t *record)
{
	const char *key, *before = "";
	json_t *value;

	json_object_foreach((json_t *)record, key, value) {
		char *plain = record_plain(value);

		fprintf(file, "%s%s=", before, key);
		if (is_word(plain))
			fputs(plain, file);
		else
			record_print_value(file, value);
		before = " ";
		free(plain);
	}
	fputc('\n', file);
}

static void print_csv(FILE *file, const json_t *record, const char *separator, bool keys)
{
	const char *key, *before = "";
	json_t *value;

	json_object_foreach((json_t *)record, key, value) {
		char *plain = keys ? xstrdup(key) : record_plain(value);

		fputs(before, file);
		/* The minus of a number is not the start of a formula. */
		if (!keys && json_is_number(value))
			fputs(plain, file);
		else
			text_print_csv(file, plain, separator);
		before = separator;
		free(plain);
	}
	fputc('\n', file);
}

void record_print_csv(FILE *file, const json_t *record, const char *separator)
{
	print_csv(file, record, separator, false);
}

void record_print_csv_keys(FILE *file, const json_t *record, const char *separator)
{
	print_csv(file, record, separator, true);
}
