// SPDX-License-Identifier: GPL-2.0-or-later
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
	return tier == GPMU_TIER_OFF ? "off" : gpmu_tier_title(tier);
}

const char *fixed_name(enum gpmu_fixed fixed)
{
	static const char *const names[] = { "instructions", "cycles", "ref-cycles", "slots" };

	return fixed < ARRAY_SIZE(names) ? names[fixed] : NULL;
}
