// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * collectd's syntax for CPUs is not the kernel's: numbers may be octal or hexadecimal, a range may
 * run backwards, and brackets ask for a group for each CPU.
 */
#include "cores.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool __attribute__((format(printf, 2, 3))) fail(struct cores *cores, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(cores->error, sizeof(cores->error), format, args);
	va_end(args);
	return false;
}

static const char *skip_space(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

static bool parse_cpu(struct cores *cores, const char **text, uint32_t *cpu)
{
	const char *start = skip_space(*text);
	unsigned long long number;
	char *end;

	if (!*start)
		return fail(cores, "a CPU number is missing at the end");
	number = strtoull(start, &end, 0);
	if (!isdigit((unsigned char)*start) || isalnum((unsigned char)*end))
		return fail(cores, "\"%.32s\" does not start with a CPU number%s", start,
			    *start == '0' ? " (a leading 0 means octal)" : "");
	if (number >= CORES_MAX_CPUS)
		return fail(cores, "CPU %.*s is above the limit of %d", (int)(end - start), start,
			    CORES_MAX_CPUS - 1);
	*cpu = number;
	*text = skip_space(end);
	return true;
}

/* Marks the CPUs of a list, and stops at a closing bracket or the end. */
static bool parse_list(struct cores *cores, const char **text, bool *listed)
{
	const char *at = *text;
	bool any = false;

	for (;;) {
		uint32_t first = 0, last;

		at += strspn(at, ", \t\r\n");
		if (!*at || *at == ']')
			break;
		if (*at == '[')
			return fail(cores, "brackets must enclose a whole string");
		if (!parse_cpu(cores, &at, &first))
			return false;
		last = first;
		if (*at == '-') {
			at++;
			if (!parse_cpu(cores, &at, &last))
				return false;
		}
		if (*at && *at != ',' && *at != ']')
			return fail(cores, "a comma is missing before \"%.32s\"", at);
		if (first <= last)
			memset(listed + first, true, last - first + 1);
		else
			memset(listed + last, true, first - last + 1);
		any = true;
	}
	*text = at;
	return any || fail(cores, "it names no CPU");
}

static bool check_free(struct cores *cores, uint32_t cpu)
{
	const int group = cores_group_of(cores, cpu);

	return group < 0 ||
	       fail(cores, "CPU %u is already in group \"%s\", and groups cannot overlap", cpu,
		    cores->groups[group].name);
}

static bool add_group(struct cores *cores, const char *name)
{
	struct core_group *groups;

	if (strlen(name) >= CORES_NAME_SIZE)
		return fail(cores, "a group's name is limited to %d bytes; use ranges",
			    CORES_NAME_SIZE - 1);
	groups = reallocarray(cores->groups, cores->nr_groups + 1, sizeof(*groups));
	if (!groups)
		return fail(cores, "out of memory");
	cores->groups = groups;
	snprintf(groups[cores->nr_groups++].name, CORES_NAME_SIZE, "%s", name);
	return true;
}

bool cores_add_cpu(struct cores *cores, uint32_t cpu)
{
	char name[16];

	snprintf(name, sizeof(name), "%u", cpu);
	if (!check_free(cores, cpu) || !add_group(cores, name))
		return false;
	cores->member[cpu] = cores->nr_groups;
	return true;
}

bool cores_add(struct cores *cores, const char *text)
{
	bool listed[CORES_MAX_CPUS] = {};
	const char *at = skip_space(text);
	const bool separate = *at == '[';

	at += separate;
	if (!parse_list(cores, &at, listed))
		return false;
	if (separate != (*at == ']'))
		return fail(cores, "the %s bracket is missing", separate ? "closing" : "opening");
	if (separate && *skip_space(at + 1))
		return fail(cores, "brackets must enclose a whole string");

	for (uint32_t cpu = 0; cpu < CORES_MAX_CPUS; cpu++)
		if (listed[cpu] && !check_free(cores, cpu))
			return false;
	if (!separate && !add_group(cores, text))
		return false;
	for (uint32_t cpu = 0; cpu < CORES_MAX_CPUS; cpu++) {
		if (!listed[cpu])
			continue;
		if (!separate)
			cores->member[cpu] = cores->nr_groups;
		else if (!cores_add_cpu(cores, cpu))
			return false;
	}
	return true;
}

void cores_clear(struct cores *cores)
{
	free(cores->groups);
	memset(cores, 0, sizeof(*cores));
}
