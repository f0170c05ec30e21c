// SPDX-License-Identifier: LGPL-2.1-or-later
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

static void append(char *list, const char *item, const char *suffix)
{
	const size_t used = strlen(list);

	snprintf(list + used, LIST_SIZE - used, "%s%s%s", used ? ", " : "", item, suffix);
}

static void list_types(char *list, enum gpmu_tier tier)
{
	for (size_t i = 0; i < gpmu_table_nr_machines; i++) {
		const struct gpmu_table_machine *series = &gpmu_table_machines[i];
		char patterns[LIST_SIZE], *rest = patterns;

		if (tier != GPMU_TIER_ENHANCED && tier <= series->tier)
			append(list, series->series, "-*");
		if (tier != GPMU_TIER_ENHANCED || !series->enhanced)
			continue;
		snprintf(patterns, sizeof(patterns), "%s", series->enhanced);
		while (rest)
			append(list, strsep(&rest, ","), "");
	}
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
