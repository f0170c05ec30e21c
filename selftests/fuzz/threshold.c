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
#include "threshold.h"

const char tool_name[] = "fuzz";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct subject *subject)
{
	const struct threshold *threshold = &subject->threshold;

	assert(subject->text && (!threshold->name || strlen(threshold->name) < GPMU_NAME_SIZE));
	if (subject->is_metric) {
		assert(isfinite(threshold->level) && threshold->clear_level <= threshold->level);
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
	char *text = memcpy(xcalloc(size + 1, 1), data, size), *rest = text;
	struct subjects subjects = { 0 };
	const char *line;

	while ((line = strsep(&rest, "|")) && *line)
		subjects_take(&subjects, options[(uint8_t)*line % ARRAY_SIZE(options)], line + 1);
	subjects_resolve(&subjects, true);
	for (size_t i = 0; i < subjects.nr && !*subjects.problem; i++)
		check(&subjects.items[i]);
	subjects_free(&subjects);
	free(text);
	return 0;
}
