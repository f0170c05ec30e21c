// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which Compute Engine machine types offer which tier. */
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "internal.h"
#include "machine/tables.h"

#define LIST_SIZE 512

static const struct gpmu_table_machine *find_series(const char *name, size_t length)
{
	for (size_t i = 0; i < gpmu_table_nr_machines; i++) {
		const char *series = gpmu_table_machines[i].series;

		if (strlen(series) == length && !strncasecmp(series, name, length))
			return &gpmu_table_machines[i];
	}
	return NULL;
}

static bool offers(const struct gpmu_table_machine *series, const char *type, enum gpmu_tier tier)
{
	char patterns[LIST_SIZE], *rest = patterns;

	if (tier != GPMU_TIER_ENHANCED)
		return tier <= series->tier;
	snprintf(patterns, sizeof(patterns), "%s", series->enhanced ? series->enhanced : "");
	while (rest)
		if (!fnmatch(strsep(&rest, ","), type, FNM_CASEFOLD))
			return true;
	return false;
}

static void list_types(char *list, enum gpmu_tier tier)
{
	for (size_t i = 0; i < gpmu_table_nr_machines; i++) {
		const struct gpmu_table_machine *series = &gpmu_table_machines[i];
		char patterns[LIST_SIZE], *rest = patterns;

		if (tier != GPMU_TIER_ENHANCED && tier <= series->tier) {
			snprintf(patterns, sizeof(patterns), "%s-*", series->series);
			gpmu_list_append(list, LIST_SIZE, patterns);
		}
		if (tier != GPMU_TIER_ENHANCED || !series->enhanced)
			continue;
		snprintf(patterns, sizeof(patterns), "%s", series->enhanced);
		while (rest)
			gpmu_list_append(list, LIST_SIZE, strsep(&rest, ","));
	}
}

const char *gpmu_series_arch(const char *machine_type)
{
	const char *slash = strrchr(machine_type, '/');
	const char *type = slash ? slash + 1 : machine_type;
	const struct gpmu_table_machine *series = find_series(type, strcspn(type, "-"));

	for (size_t i = 0; series && i < gpmu_table_nr_platforms; i++)
		if (gpmu_list_has(series->platforms, gpmu_table_platforms[i].name))
			return gpmu_table_platforms[i].arch == GPMU_TABLE_X86 ? "x86" : "arm64";
	return NULL;
}

int gpmu_series_check(const char *machine_type, enum gpmu_tier tier)
{
	const char *slash = strrchr(machine_type, '/');
	const char *type = slash ? slash + 1 : machine_type;
	const size_t length = strcspn(type, "-");
	const struct gpmu_table_machine *series = find_series(type, length);
	char types[LIST_SIZE] = "";

	if (tier < GPMU_TIER_ARCHITECTURAL || tier > GPMU_TIER_ENHANCED)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "the tier must be architectural, standard or enhanced");
	list_types(types, tier);
	if (!length || !type[length] || !type[length + 1])
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "'%.64s' is not a whole machine type; use one of %s", type, types);
	if (!series)
		return gpmu_fail(GPMU_ERROR_UNSUPPORTED, EOPNOTSUPP,
				 "%.64s offers no PMU; for the %s tier, use one of %s", type,
				 gpmu_tier_name(tier), types);
	if (offers(series, type, tier))
		return 0;
	return gpmu_fail(GPMU_ERROR_TIER, EOPNOTSUPP,
			 "%.64s does not offer the %s tier; choose %s, or use one of %s", type,
			 gpmu_tier_name(tier),
			 gpmu_tier_name(series->tier < tier ? series->tier : tier - 1), types);
}
