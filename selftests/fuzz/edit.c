// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * gpmu-ctl enable --edit: any text is either refused, or edited to something that then stays.
 *
 * seeds: selftests/data/instance.yaml selftests/data/instance.json
 * seed: advancedMachineFeatures: {performanceMonitoringUnit: ENHANCED, a: [1]}
 * seed: {"kind": "compute#instance", "machineType": "c4-standard-8"}
 */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "edit.h"
#include "message.h"

const char tool_name[] = "fuzz";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = memcpy(xcalloc(size + 1, 1), data, size);
	struct edit first = { .text = text, .length = size, .type = "STANDARD" };

	edit_text(&first);
	assert(!first.result != !first.error);
	if (first.result) {
		struct edit again = { first.result, strlen(first.result), .type = first.type };

		assert(strstr(first.result, "STANDARD"));
		edit_text(&again);
		assert(again.result && !strcmp(again.result, first.result));
		edit_free(&again);
	}
	edit_free(&first);
	free(text);
	return 0;
}
