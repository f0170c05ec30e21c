// SPDX-License-Identifier: LGPL-2.1-or-later
/* The types that the lines of a saved run are made of. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "saved/format.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define MAX_CHARACTER 4

/* By GPMU_COUNT_* bit. */
static const char *const count_flags[] = {
	"not-counted", "not-supported", "absent",    "scaled", "partial", "disturbed", "unverified",
	"missed",      "paused",	"cut-short", "gone",   "offline", NULL,
};

#define ALL_COUNT_FLAGS                                                          \
	(GPMU_COUNT_NOT_COUNTED | GPMU_COUNT_NOT_SUPPORTED | GPMU_COUNT_ABSENT | \
	 GPMU_COUNT_SCALED | GPMU_COUNT_DOUBTFUL)
_Static_assert(ALL_COUNT_FLAGS == (1U << (ARRAY_SIZE(count_flags) - 1)) - 1,
	       "a flag with no word would be lost in saving");

/* Bytes in the character at @text, as Jansson judges it, or 0 if it is broken. */
static size_t character_length(const char *text)
{
	for (size_t length = 1; length <= strnlen(text, MAX_CHARACTER); length++) {
		json_t *trial = json_stringn(text, length);
		const bool valid = trial;

		json_decref(trial);
		if (valid)
			return length;
	}
	return 0;
}

json_t *gpmu_json_from_text(const char *text)
{
	json_t *string = json_string(text);
	char *repaired, *end;

	if (string || !text)
		return string;
	end = repaired = calloc(strlen(text) + 1, strlen(REPLACEMENT));
	while (repaired && *text) {
		const size_t length = character_length(text);

		end = length ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT);
		text += length ?: 1;
	}
	string = json_string(repaired);
	free(repaired);
	return string;
}

json_t *gpmu_json_append(json_t *array, json_t *item)
{
	if (!json_array_append_new(array, item))
		return array;
	json_decref(array);
	return NULL;
}

json_t *gpmu_json_from_texts(const char *const *texts)
{
	json_t *array = json_array();

	for (; texts && *texts; texts++)
		array = gpmu_json_append(array, gpmu_json_from_text(*texts));
	return array;
}

/* Jansson's integers are signed, like those of many other readers. */
json_t *gpmu_json_from_u64(uint64_t number)
{
	return number > INT64_MAX ? json_sprintf("%" PRIu64, number) :
				    json_integer((json_int_t)number);
}

json_t *gpmu_json_from_indices(const size_t *indices, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		array = gpmu_json_append(array, gpmu_json_from_u64(indices[i]));
	return array;
}

json_t *gpmu_json_from_flags(uint32_t flags, const char *const *words)
{
	json_t *array = json_array();

	for (size_t bit = 0; words[bit]; bit++)
		if (flags >> bit & 1)
			array = gpmu_json_append(array, json_string(words[bit]));
	return array;
}

int gpmu_fail_format(const char *format, ...)
{
	char cause[GPMU_MESSAGE_SIZE / 2];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "the file is damaged: %s; see gpmu-saved(5)",
			 cause);
}

int gpmu_json_unpack(json_t *json, const char *what, const char *format, ...)
{
	json_error_t error;
	va_list args;
	int err;

	if (!json)
		return gpmu_fail_format("%s is missing", what);
	va_start(args, format);
	err = json_vunpack_ex(json, &error, 0, format, args);
	va_end(args);
	return err ? gpmu_fail_format("in %s: %s", what, error.text) : 0;
}

int gpmu_json_get_u64(const json_t *object, const char *key, uint64_t *number)
{
	const json_t *value = json_object_get(object, key);

	*number = (uint64_t)json_integer_value(value);
	if (json_is_string(value) ? gpmu_parse_number(json_string_value(value), number) :
				    json_is_integer(value) && *number <= INT64_MAX)
		return 0;
	return gpmu_fail_format("\"%s\" is %s", key,
				value ? "not a whole number of 0 or more" : "missing");
}

int gpmu_json_get_id(const json_t *object, const char *key, int32_t max, int32_t *id)
{
	const json_t *value = json_object_get(object, key);
	const json_int_t number = value ? json_integer_value(value) : -1;

	*id = (int32_t)number;
	if (value && (!json_is_integer(value) || number < -1 || number > max))
		return gpmu_fail_format("\"%s\" is not a whole number from -1 to %d", key, max);
	return 0;
}

int gpmu_json_get_array(const json_t *object, const char *key, bool optional, json_t **array)
{
	*array = json_object_get(object, key);
	if (json_is_array(*array) || (optional && !*array))
		return 0;
	return gpmu_fail_format("\"%s\" is %s", key, *array ? "not an array" : "missing");
}

int gpmu_word_index(const char *word, const char *const *words, int missing)
{
	for (int i = 0; word && words[i]; i++)
		if (!strcmp(word, words[i]))
			return i;
	return missing;
}

int gpmu_json_get_flags(const json_t *object, const char *key, const char *const *words,
			uint32_t unknown, uint32_t *flags)
{
	json_t *array;

	*flags = 0;
	if (gpmu_json_get_array(object, key, true, &array))
		return gpmu_failure();
	for (size_t i = 0; i < json_array_size(array); i++) {
		const int bit =
			gpmu_word_index(json_string_value(json_array_get(array, i)), words, -1);

		*flags |= bit < 0 ? unknown : 1U << bit;
	}
	return 0;
}

json_t *gpmu_json_from_count_flags(uint32_t flags)
{
	return gpmu_json_from_flags(flags, count_flags);
}

/* A flag of a later release must not make a count look exact. */
int gpmu_json_get_count_flags(const json_t *object, uint32_t *flags)
{
	return gpmu_json_get_flags(object, "flags", count_flags, GPMU_COUNT_UNVERIFIED, flags);
}
