// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "ctl.h"

void expect_no_arguments(int argc, char *const *argv)
{
	if (optind < argc)
		die_usage("%s takes no argument such as '%s'", argv[0], argv[optind]);
}

enum gpmu_tier tier_argument(const char *text)
{
	const int tier = gpmu_tier_parse(text);

	if (tier <= GPMU_TIER_OFF)
		die("--tier takes architectural, standard or enhanced, not '%s'", text);
	return tier;
}

const char *tier_title(enum gpmu_tier tier)
{
	static const char *const titles[] = { "off", "ARCHITECTURAL", "STANDARD", "ENHANCED" };

	return tier < ARRAY_SIZE(titles) ? titles[tier] : "unknown";
}

const char *fixed_name(enum gpmu_fixed fixed)
{
	static const char *const names[] = { "instructions", "cycles", "ref-cycles", "slots" };

	return fixed < ARRAY_SIZE(names) ? names[fixed] : NULL;
}

char *read_line(const char *path)
{
	FILE *file = fopen(path, "re");
	char line[256];
	bool read;

	if (!file)
		return NULL;
	read = fgets(line, sizeof(line), file);
	fclose(file);
	return read ? xasprintf("%.*s", (int)strcspn(line, "\n"), line) : NULL;
}

long read_number(const char *path)
{
	char *line = read_line(path);
	const long number = line ? strtol(line, NULL, 10) : -1;

	free(line);
	return number;
}

void list_add(char **list, const char *format, ...)
{
	char *item, *longer;
	va_list args;
	int length;

	va_start(args, format);
	length = vasprintf(&item, format, args);
	va_end(args);
	if (length < 0)
		die("out of memory");
	longer = xasprintf("%s%s%s", *list ? *list : "", *list ? ", " : "", item);
	free(item);
	free(*list);
	*list = longer;
}

json_t *json_text(const char *text)
{
	char *quoted;
	json_t *value;
	FILE *stream;
	size_t size;

	if (!text)
		return json_null();
	stream = open_memstream(&quoted, &size);
	if (!stream)
		die("out of memory");
	text_print_json(stream, text);
	fclose(stream);
	value = json_loadb(quoted, size, JSON_DECODE_ANY, NULL);
	free(quoted);
	return value;
}

void json_print(json_t *value)
{
	if (!value)
		die("out of memory");
	json_dumpf(value, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(value);
}
