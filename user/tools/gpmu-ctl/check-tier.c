// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Is the tier what it seems? It was found with one event for each tier, and these are second
 * opinions: every event at or below it has to move, and those above it should not.
 */
#include <linux/perf_event.h>
#include <stdlib.h>

#include "check.h"

/* exercise() cannot help but cause these. A platform's table says which it has, and their tier. */
static const char *const witnesses[] = {
	"INST_RETIRED.ANY_P",
	"CPU_CLK_UNHALTED.THREAD_P",
	"BR_INST_RETIRED.ALL_BRANCHES",
	"BR_MISP_RETIRED.ALL_BRANCHES",
	"TOPDOWN.SLOTS_P",
	"UOPS_ISSUED.ANY",
	"UOPS_RETIRED.SLOTS",
	"BR_INST_RETIRED.COND",
	"MEM_INST_RETIRED.ALL_LOADS",
	"MEM_INST_RETIRED.ALL_STORES",
	"L1D.REPLACEMENT",
	"L2_RQSTS.MISS",
	"CYCLE_ACTIVITY.STALLS_TOTAL",
	"LONGEST_LAT_CACHE.MISS",
	"MEM_LOAD_RETIRED.L3_MISS",
	"OFFCORE_REQUESTS.ALL_REQUESTS",

	"INST_RETIRED",
	"CPU_CYCLES",
	"INST_SPEC",
	"BR_MIS_PRED",
	"L1D_CACHE",
	"L1D_CACHE_REFILL",
	"BR_RETIRED",
	"OP_RETIRED",
	"MEM_ACCESS",
	"LD_SPEC",
	"ST_SPEC",
	"L2D_CACHE",
};

struct seen {
	char *moved, *still; /* lists of names */
	int nr_moved, nr_still;
};

/* The library refuses what is above the tier, so those events go straight to perf_event. */
static bool observe(struct checker *checker, const struct gpmu_catalog_entry *event,
		    uint64_t *value)
{
	int error;

	if (event->tier <= checker->info->tier)
		return count_one(checker, event->name, exercise, value);
	error = perf_count(PERF_TYPE_RAW, event->config, exercise, value);
	return !error || report(checker, RESULT_SKIP, "above this instance's tier, and %s",
				perf_trouble(error));
}

static void try_witnesses(struct checker *checker, enum gpmu_tier tier, struct seen *seen)
{
	for (size_t i = 0; i < ARRAY_SIZE(witnesses); i++) {
		const struct gpmu_catalog_entry *event =
			gpmu_catalog_find(checker->machine, witnesses[i]);
		uint64_t value;

		if (!event || event->tier != tier)
			continue;
		if (!observe(checker, event, &value))
			return;
		list_append(value ? &seen->moved : &seen->still, ", ", "%s", event->name);
		++*(value ? &seen->nr_moved : &seen->nr_still);
	}
}

static void check_tier(struct checker *checker, enum gpmu_tier tier)
{
	const enum gpmu_tier found = checker->info->tier_found;
	const bool allowed = tier <= checker->info->tier || tier <= found;
	struct seen seen = { 0 };

	try_witnesses(checker, tier, &seen);
	if (!seen.moved && !seen.still)
		report(checker, RESULT_SKIP, "this platform has no such events to try");
	else if (allowed && seen.still)
		report(checker, RESULT_FAIL, "%s should count, but stayed at zero", seen.still);
	else if (allowed)
		report(checker, RESULT_PASS, "all %d events tried count", seen.nr_moved);
	else if (seen.nr_moved > seen.nr_still)
		report(checker, RESULT_FAIL,
		       "the tier reads as %s, yet %d of %d %s events count%s%s", tier_title(found),
		       seen.nr_moved, seen.nr_moved + seen.nr_still, tier_title(tier),
		       seen.still ? "; filtered: " : "", seen.still ? seen.still : "");
	else if (seen.moved)
		report(checker, RESULT_WARN, "above this instance's tier, yet these count: %s",
		       seen.moved);
	else
		report(checker, RESULT_PASS,
		       "above this instance's tier, and all %d events tried stay at zero",
		       seen.nr_still);
	free(seen.moved);
	free(seen.still);
}

void check_architectural(struct checker *checker)
{
	check_tier(checker, GPMU_TIER_ARCHITECTURAL);
}

void check_standard(struct checker *checker)
{
	check_tier(checker, GPMU_TIER_STANDARD);
}

void check_enhanced(struct checker *checker)
{
	check_tier(checker, GPMU_TIER_ENHANCED);
}
