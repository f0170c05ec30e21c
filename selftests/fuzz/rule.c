// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Thresholds on the command line. Between bars stand a letter for the option, and its value.
 *
 * seed: ecycles|v1.5M|nhot|ebranches|a2e3/100ms|c1k
 * seed: o5G|einstructions|Mipc|b0.5|f30s|Mcpi|a2|c1.5
 */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "rule.h"

const char tool_name[] = "fuzz";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct rule *rule)
{
	const struct threshold *threshold = &rule->threshold;

	assert(rule->subject && memchr(threshold->name, '\0', sizeof(threshold->name)));
	if (rule->is_metric) {
		assert(isfinite(rule->bound.level) && rule->bound.clear_level <= rule->bound.level);
		return;
	}
	assert(threshold->trigger && threshold->count && threshold->count <= GPMU_MAX_THRESHOLD);
	if (threshold->trigger == GPMU_TRIGGER_ABOVE)
		assert(threshold->window_ns >= GPMU_MIN_WINDOW_NS &&
		       threshold->window_ns <= GPMU_MAX_WINDOW_NS);
	else
		assert(!threshold->window_ns);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const int options[] = {
		['e'] = 'e',
		['M'] = 'M',
		['v'] = OPTION_EVERY,
		['o'] = OPTION_ONCE,
		['a'] = OPTION_ABOVE,
		['b'] = OPTION_BELOW,
		['c'] = OPTION_CLEAR_BELOW,
		['f'] = OPTION_FOR,
		['n'] = OPTION_NAME,
	};
	char *text = memcpy(xcalloc(size + 1, 1), data, size), *rest = text, *problem;
	struct rules rules = { 0 };
	const char *line;

	while ((line = strsep(&rest, "|")) && *line)
		rules_take(&rules, options[(uint8_t)*line % ARRAY_SIZE(options)], line + 1);
	problem = rules_resolve(&rules);
	for (size_t i = 0; i < rules.nr && !problem; i++)
		check(&rules.items[i]);
	free(problem);
	rules_free(&rules);
	free(text);
	return 0;
}
