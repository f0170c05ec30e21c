// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The tools' numbers and escaping. Jansson judges the JSON and the UTF-8.
 *
 * seed: 1_500.25e+3 k
 * seed: 18446744073709551615
 * seed: 0.5ms
 * seed: ="a,b" %h.%p.%q{HOME}.%%
 */
#include <assert.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "number.h"
#include "text.h"

const char tool_name[] = "fuzz";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_numbers(const char *text)
{
	uint64_t count, again, ns;
	double real;

	if (!parse_count(text, &count)) {
		char *plain = xasprintf("%" PRIu64, count);

		assert(!parse_count(plain, &again) && again == count);
		assert(!parse_real(text, &real) && fabs(real - (double)count) <= real * 1e-15);
		free(plain);
	}
	if (!parse_duration(text, NSEC_PER_MSEC, &ns))
		assert(ns <= INT64_MAX);
	if (!parse_real(text, &real))
		assert(isfinite(real));
}

static void check_harmless(const char *printed)
{
	json_t *utf8 = json_string(printed);

	assert(utf8);
	json_decref(utf8);
	for (; *printed; printed++)
		assert((uint8_t)*printed >= ' ' && *printed != 0x7f);
}

static void check_json(const char *text)
{
	json_t *original = json_string(text), *parsed;
	char *printed;
	size_t size;
	FILE *file = open_memstream(&printed, &size);

	text_print_json(file, text);
	fclose(file);
	check_harmless(printed);
	parsed = json_loads(printed, JSON_DECODE_ANY, NULL);
	assert(parsed && (!original || json_equal(parsed, original)));
	json_decref(parsed);
	json_decref(original);
	free(printed);
}

static void check_csv(const char *text)
{
	bool quoted = false;
	char *printed;
	size_t size;
	FILE *file = open_memstream(&printed, &size);

	text_print_csv(file, text, ",");
	fclose(file);
	check_harmless(printed);
	assert(!size || !strchr("=+-@", printed[*printed == '"']));
	for (size_t i = 0; i < size; i++) {
		quoted ^= printed[i] == '"';
		assert(quoted || printed[i] != ',');
	}
	assert(!quoted);
	free(printed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *rest = text;
	char cut[13];

	check_numbers(text);
	check_json(text);
	check_csv(text);
	check_harmless(text_escape(cut, sizeof(cut), text));
	while (text_next_item(&rest))
		;
	free(text);
	return 0;
}
