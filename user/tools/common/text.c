// SPDX-License-Identifier: GPL-2.0-or-later
#include <iconv.h>
#include <locale.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

#include "text.h"

enum {
	MAX_CHAR_BYTES = 4
};

/* Returns the character's bytes, or 0. mbrtowc() would make the output depend on the locale. */
static size_t decode(const char *text, wchar_t *code)
{
	size_t in_left = strnlen(text, MAX_CHAR_BYTES), out_left = sizeof(*code);
	char *in = (char *)text, *out = (char *)code;
	iconv_t utf8;

	*code = (uint8_t)*text;
	if (*code < 0x80)
		return 1;
	utf8 = iconv_open("WCHAR_T", "UTF-8");
	if ((intptr_t)utf8 == -1)
		return 0;
	iconv(utf8, &in, &in_left, &out, &out_left);
	iconv_close(utf8);
	return *code <= 0x10ffff ? (size_t)(in - text) : 0;
}

size_t text_char_length(const char *text)
{
	wchar_t code;

	return decode(text, &code);
}

/* C0, DEL and C1; the line separators; the embeddings, overrides and isolates. */
static bool is_control(wchar_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* Puts the safe form of the next character in @piece, and returns the bytes that it stands for. */
static size_t escape_one(char piece[MAX_CHAR_BYTES + 1], const char *text)
{
	wchar_t code;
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

/* wcwidth() knows characters beyond ASCII only in a UTF-8 locale. */
static int char_width(wchar_t code)
{
	static locale_t utf8;
	locale_t before;
	int width;

	if (code < 0x80)
		return 1;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	before = uselocale(utf8);
	width = wcwidth(code);
	uselocale(before);
	return width < 0 ? 1 : width;
}

int text_width(const char *text)
{
	int total = 0;

	while (*text) {
		wchar_t code;
		const size_t length = decode(text, &code);
		const bool escaped = !length || is_control(code);

		total += escaped ? (int)strlen("\\xff") : char_width(code);
		text += escaped ? 1 : length;
	}
	return total;
}

void text_print(FILE *file, const char *text, int width)
{
	const int used = width ? text_width(text) : 0;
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
