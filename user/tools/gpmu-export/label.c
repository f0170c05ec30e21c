// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "label.h"
#include "message.h"
#include "text.h"

/*
 * A value must be UTF-8, so a byte that is not becomes U+FFFD and two hex digits; \xNN would not
 * do, because systemd puts that in the names of cgroups. Control characters go the same way, and
 * so does U+FFFD itself, lest two names make one series.
 */
#define MARK TEXT_REPLACEMENT

static bool needs_mark(const char *text, size_t length)
{
	const uint8_t *bytes = (const uint8_t *)text;

	return !length || iscntrl(bytes[0]) || (bytes[0] == 0xc2 && bytes[1] < 0xa0) ||
	       !strncmp(text, MARK, strlen(MARK));
}

char *label_new(const char *key, const char *value)
{
	char *label = xcalloc(1, strlen(key) + strlen(value) * strlen(MARK "ff") + sizeof("=\"\""));
	char *end = label + sprintf(label, "%s=\"", key);

	while (*value) {
		const size_t length = text_char_length(value);

		if (strchr("\\\"\n", *value)) {
			end += sprintf(end, "\\%c", *value == '\n' ? 'n' : *value);
			value++;
		} else if (needs_mark(value, length)) {
			end += sprintf(end, MARK "%02x", (uint8_t)*value++);
		} else {
			end = mempcpy(end, value, length);
			value += length;
		}
	}
	*end = '"';
	return label;
}
