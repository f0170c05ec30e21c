// SPDX-License-Identifier: LGPL-2.1-or-later
/* Names, numbers and lists in text. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "internal.h"

#define MAX_FOLDED 96

static locale_t c_locale;

/* Early, so that a statically linked program's own constructors can count. */
__attribute__((constructor(101))) static void make_c_locale(void)
{
	c_locale = newlocale(LC_ALL_MASK, "C", NULL);
}

locale_t gpmu_c_locale(void)
{
	return c_locale;
}

bool gpmu_same_name(const char *a, const char *b)
{
	return !strcasecmp_l(a, b, c_locale);
}

void gpmu_lower_case(char *to, size_t size, const char *from)
{
	while (*from && --size)
		*to++ = (char)tolower_l((unsigned char)*from++, c_locale);
	*to = '\0';
}

char *gpmu_trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(GPMU_SPACES, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, GPMU_SPACES);
}

bool gpmu_parse_number(const char *text, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*value = strtoull(text, &end, text[1] == 'x' || text[1] == 'X' ? 16 : 10);
	return !errno && !*end;
}

void gpmu_hide_controls(char *text)
{
	for (unsigned char *c = (unsigned char *)text; *c; c++) {
		/* U+0080 to U+009F, which are controls too. */
		if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
			c[0] = c[1] = '?';
		else if (*c < ' ' || *c == 0x7f)
			*c = '?';
	}
}

void gpmu_list_append(char *list, size_t size, const char *item)
{
	const size_t used = strlen(list);

	snprintf(list + used, size - used, "%s%s", used ? ", " : "", item);
}

bool gpmu_list_has(const char *list, const char *name)
{
	for (const char *at = list; *at; at += *at == ',') {
		const size_t length = strcspn(at, ",");

		if (strlen(name) == length && !strncasecmp_l(at, name, length, c_locale))
			return true;
		at += length;
	}
	return false;
}

/* Drops the differences of letter case and of punctuation, and returns the length. */
static size_t fold(char *folded, const char *name)
{
	gpmu_lower_case(folded, MAX_FOLDED + 1, name);
	for (char *at = folded; (at = strpbrk(at, "-.")); at++)
		*at = '_';
	return strlen(folded);
}

static size_t edit_distance(const char *a, const char *b, size_t length_b)
{
	size_t row[MAX_FOLDED + 1];

	for (size_t j = 0; j <= length_b; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length_b; j++) {
			size_t replace = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length_b];
}

/* Typing slips come first, then names that hold the text, then looser likenesses. */
static size_t unlikeness(const char *typed, const char *name)
{
	char wanted[MAX_FOLDED + 1], folded[MAX_FOLDED + 1];
	const size_t length = fold(wanted, typed);
	const size_t distance = edit_distance(wanted, folded, fold(folded, name));

	if (distance <= 2 && distance <= length / 3)
		return distance;
	if (length >= 3 && strstr(folded, wanted))
		return 2 + distance;
	return distance <= length / 3 ? MAX_FOLDED + distance : SIZE_MAX;
}

void gpmu_suggestions_offer(struct gpmu_suggestions *suggestions, const char *name)
{
	const size_t score = unlikeness(suggestions->wanted, name);
	const char **names = suggestions->names;
	size_t place = suggestions->count;

	if (score == SIZE_MAX)
		return;
	while (place && unlikeness(suggestions->wanted, names[place - 1]) > score)
		place--;
	if (place == suggestions->max)
		return;
	suggestions->count = MIN(suggestions->count + 1, suggestions->max);
	memmove(&names[place + 1], &names[place],
		(suggestions->count - place - 1) * sizeof(*names));
	names[place] = name;
}

const char *gpmu_suggestions_advice(const struct gpmu_suggestions *suggestions, char *text,
				    size_t size)
{
	const char **names = suggestions->names;
	const size_t count = suggestions->count;

	if (!count)
		return gpmu_remedy(GPMU_REMEDY_LIST);
	snprintf(text, size, "did you mean %s%s%s%s%s?", names[0], count > 2 ? ", " : "",
		 count > 2 ? names[1] : "", count > 1 ? " or " : "",
		 count > 1 ? names[count - 1] : "");
	return text;
}

/* @text follows a "%q". Returns what follows the closing brace, or NULL. */
static const char *expand_variable(FILE *path, const char *text, const char *pattern)
{
	const char *end = strchr(text, '}'), *value;
	char variable[NAME_MAX + 1];

	if (*text != '{' || !end || end == text + 1) {
		gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
			  "%.300s: %%q needs a variable; write it like %%q{PMI_RANK}", pattern);
		return NULL;
	}
	snprintf(variable, sizeof(variable), "%.*s", (int)(end - text - 1), text + 1);
	value = secure_getenv(variable);
	if (!value) {
		gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
			  "%.300s: %s is not set; export it, or use %%h and %%p", pattern,
			  variable);
		return NULL;
	}
	fputs(value, path);
	return end + 1;
}

char *gpmu_path_expand(const char *pattern)
{
	const char *at = pattern;
	struct utsname names;
	char *result = NULL;
	size_t size;
	FILE *path = open_memstream(&result, &size);

	while (path && at && *at) {
		/* perf takes any name as it is, so a lone % stands for itself. */
		if (*at != '%' || !at[1] || !strchr("hpq%", at[1])) {
			fputc(*at++, path);
			continue;
		}
		at += 2;
		if (at[-1] == 'h')
			fputs(uname(&names) ? "" : names.nodename, path);
		else if (at[-1] == 'p')
			fprintf(path, "%d", getpid());
		else if (at[-1] == 'q')
			at = expand_variable(path, at, pattern);
		else
			fputc('%', path);
	}
	if (!path || fclose(path))
		gpmu_fail_memory();
	else if (at)
		return result;
	free(result);
	return NULL;
}
