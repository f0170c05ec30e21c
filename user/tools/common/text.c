// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "text.h"

enum {
	MAX_CHAR_BYTES = 4
};

/* mbrtowc() would make the output depend on the locale. */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	size_t length;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;

	length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

size_t text_char_length(const char *text)
{
	uint32_t code;

	return decode(text, &code);
}

/* C0, DEL and C1; the line separators; the embeddings, overrides and isolates. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* Puts the safe form of the next character in @piece, and returns the bytes that it stands for. */
static size_t escape_one(char piece[MAX_CHAR_BYTES + 1], const char *text)
{
	uint32_t code;
	const size_t length = decode(text, &code);

	if (!length || is_control(code)) {
		snprintf(piece, MAX_CHAR_BYTES + 1, "\\x%02x", (uint8_t)*text);
		return 1;
	}
	memcpy(piece, text, length);
	piece[length] = '\0';
	return length;
}

char *text_escape(char *buffer, size_t size, const char *text)
{
	char piece[MAX_CHAR_BYTES + 1];
	char *end = buffer;

	*end = '\0';
	while (*text) {
		text += escape_one(piece, text);
		if (strlen(piece) >= size - (size_t)(end - buffer))
			break;
		end = stpcpy(end, piece);
	}
	return buffer;
}

static int columns(const char *text)
{
	char piece[MAX_CHAR_BYTES + 1];
	int total = 0;

	while (*text) {
		text += escape_one(piece, text);
		total += piece[0] == '\\' ? (int)strlen(piece) : 1;
	}
	return total;
}

void text_print(FILE *file, const char *text, int width)
{
	const int used = width ? columns(text) : 0;
	char piece[MAX_CHAR_BYTES + 1];

	if (width > used)
		fprintf(file, "%*s", width - used, "");
	while (*text) {
		text += escape_one(piece, text);
		fputs(piece, file);
	}
	if (-width > used)
		fprintf(file, "%*s", -width - used, "");
}

void text_print_wrapped(FILE *file, const char *text, int indent, int width)
{
	char piece[MAX_CHAR_BYTES + 1];
	int column = 0;

	for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
		const int length = (int)strcspn(text, " ");

		if (column && column + 1 + length > width) {
			fputc('\n', file);
			column = 0;
		}
		column += fprintf(file, "%*s", column ? 1 : indent, "") + length;
		while (*text && *text != ' ') {
			text += escape_one(piece, text);
			fputs(piece, file);
		}
	}
	fputc('\n', file);
}

void text_print_shell(FILE *file, const char *text)
{
	static const char plain[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789%+,-./:=@_";

	if (*text && !text[strspn(text, plain)]) {
		fputs(text, file);
		return;
	}
	fputc('\'', file);
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\''", file);
		else
			fputc(*text, file);
	}
	fputc('\'', file);
}

void text_print_json(FILE *file, const char *text)
{
	fputc('"', file);
	while (*text) {
		uint32_t code;
		const size_t length = decode(text, &code);

		if (!length)
			fputs("\\ufffd", file);
		else if (is_control(code))
			fprintf(file, "\\u%04x", code);
		else if (code == '"' || code == '\\')
			fprintf(file, "\\%c", *text);
		else
			fwrite(text, 1, length, file);
		text += length ? length : 1;
	}
	fputc('"', file);
}

void text_print_csv(FILE *file, const char *text, const char *separator)
{
	const bool quoted = strchr(text, '"') || (*separator && strstr(text, separator));
	char piece[MAX_CHAR_BYTES + 1];

	if (quoted)
		fputc('"', file);
	if (*text && strchr("=+-@", *text))
		fputc('\'', file);
	while (*text) {
		text += escape_one(piece, text);
		fputs(piece[0] == '"' ? "\"\"" : piece, file);
	}
	if (quoted)
		fputc('"', file);
}

char *text_next_item(char **list)
{
	static const char spaces[] = " \t\r\n";
	char *item = strsep(list, ","), *end;

	if (!item)
		return NULL;
	item += strspn(item, spaces);
	for (end = item + strlen(item); end > item && strchr(spaces, end[-1]); end--)
		end[-1] = '\0';
	return item;
}
