// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Any name makes a label of printable UTF-8, from which that name can be had again.
 * seed: a"b\x2d�ff
 */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "label.h"
#include "message.h"
#include "text.h"

const char tool_name[] = "fuzz";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *name = strndup((const char *)data, size), *label = label_new("k", name);
	const char *at = label + strlen("k=\""), *expected = name;

	for (const char *next = label; *next; next += text_char_length(next))
		assert(text_char_length(next) && (uint8_t)*next >= ' ');
	while (*at != '"') {
		char byte = *at++;

		if (byte == '\\') {
			assert(strchr("\\\"n", *at));
			byte = *at == 'n' ? '\n' : *at;
			at++;
		} else if (!strncmp(at - 1, "\xef\xbf\xbd", 3)) {
			byte = (char)strtol((char[]){ at[2], at[3], '\0' }, NULL, 16);
			at += 4;
		}
		assert(byte == *expected);
		expected++;
	}
	assert(!at[1] && !*expected);
	free(label);
	free(name);
	return 0;
}
