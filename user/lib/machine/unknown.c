// SPDX-License-Identifier: LGPL-2.1-or-later
/* What to say of a name that a machine does not know: why it lacks it, and what is nearest. */
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "machine/machine.h"

/* FNM_CASEFOLD would follow the program's locale. */
static bool matches(const char *pattern, const char *name)
{
	char lower_pattern[GPMU_MAX_TEXT], lower_name[GPMU_MAX_TEXT];

	gpmu_lower_case(lower_pattern, sizeof(lower_pattern), pattern);
	gpmu_lower_case(lower_name, sizeof(lower_name), name);
	return !fnmatch(lower_pattern, lower_name, 0);
}

static const struct gpmu_table_refusal *find_refusal(enum gpmu_table_arch arch, const char *name)
{
	for (size_t i = 0; i < gpmu_table_nr_refusals; i++)
		if (gpmu_table_refusals[i].on[arch] &&
		    matches(gpmu_table_refusals[i].pattern, name))
			return &gpmu_table_refusals[i];
	return NULL;
}

/* A platform with a name whose first @length bytes are those of @name. */
static const struct gpmu_table_platform *platform_with(const char *name, size_t length)
{
	for (size_t i = 0; i < gpmu_table_nr_platforms; i++)
		for (size_t j = 0; j < gpmu_table_platforms[i].nr_events; j++)
			if (!strncasecmp_l(name, gpmu_table_platforms[i].events[j].name, length,
					   gpmu_c_locale()))
				return &gpmu_table_platforms[i];
	return NULL;
}

bool gpmu_is_event_family(const char *text)
{
	char family[GPMU_MAX_TEXT];

	snprintf(family, sizeof(family), "%.*s.", (int)strcspn(text, ".:"), text);
	return platform_with(family, strlen(family)) || find_refusal(GPMU_TABLE_X86, family);
}

const struct gpmu_name *gpmu_counterpart(struct gpmu_machine *machine, const char *name)
{
	const struct gpmu_table_counterpart *end =
		gpmu_table_counterparts + gpmu_table_nr_counterparts;
	const struct gpmu_table_counterpart *row;
	const struct gpmu_name *found = NULL;

	for (row = gpmu_table_counterparts; !found && row < end; row++)
		if (row->event[machine->arch] && matches(row->pattern, name))
			found = gpmu_catalog_lookup(machine, row->event[machine->arch]);
	/* The rows for Intel's names also serve backwards. */
	for (row = gpmu_table_counterparts; !found && row < end; row++)
		if (machine->arch == GPMU_TABLE_X86 && row->event[GPMU_TABLE_ARM64] &&
		    gpmu_same_name(row->event[GPMU_TABLE_ARM64], name))
			found = gpmu_catalog_lookup(machine, row->pattern);
	return found && found->row ? found : NULL;
}

static const char *advise(struct gpmu_machine *machine, const char *name, bool misspelt, char *text,
			  size_t size)
{
	const struct gpmu_name *counterpart = gpmu_counterpart(machine, name);
	const char *names[3];
	struct gpmu_suggestions near = { .names = names };

	if (counterpart) {
		snprintf(text, size, "the nearest here is %s", counterpart->entry.name);
		return text;
	}
	if (misspelt)
		near.count = gpmu_catalog_suggest(machine, name, names, ARRAY_SIZE(names));
	return gpmu_suggestions_advice(&near, text, size);
}

int gpmu_fail_unknown(struct gpmu_machine *machine, const char *text)
{
	const struct gpmu_table_platform *own = machine->platform;
	char buffer[GPMU_MAX_TEXT], words[GPMU_MESSAGE_SIZE / 2];
	const char *name = gpmu_respell(text, buffer, sizeof(buffer));
	const struct gpmu_table_platform *other = platform_with(name, strlen(name) + 1);
	const struct gpmu_table_refusal *refusal = find_refusal(machine->arch, name);
	const char *advice = advise(machine, name, !refusal, words, sizeof(words));

	if (!machine->builtin)
		return gpmu_fail_memory();
	if (other && !own && !gpmu_has_core_pmu())
		return gpmu_fail_no_pmu();
	if (refusal && refusal->cause)
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP, "%.200s %s; %s", text,
				 refusal->cause, advice);
	/* A table holds only what a tier counts, so perf may know a name from its neighbour. */
	if (own && own->cpu_mask && (refusal || (other && other->arch == own->arch)))
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "no PMU type counts %.200s on %s; %s", text, own->title, advice);
	if (other)
		return gpmu_fail(
			GPMU_ERROR_UNKNOWN, ENOENT,
			"unknown event '%.200s': %s has it, but this processor does not; %s", text,
			other->title, advice);
	return gpmu_fail(GPMU_ERROR_UNKNOWN, ENOENT, "unknown event '%.200s'; %s", text, advice);
}
