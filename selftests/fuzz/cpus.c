// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * CPU lists: what is parsed and formatted parses to the same list.
 *
 * seed: 0-3, 8,63-65,8191
 */
#include <assert.h>
#include <gpmu.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct gpmu_cpus *cpus = gpmu_cpus_parse(text);

	if (cpus) {
		char *formatted = gpmu_cpus_format(cpus);
		struct gpmu_cpus *again = gpmu_cpus_parse(formatted);

		assert(gpmu_cpus_count(cpus) == gpmu_cpus_count(again));
		for (int cpu = gpmu_cpus_next(cpus, -1); cpu >= 0; cpu = gpmu_cpus_next(cpus, cpu))
			assert(gpmu_cpus_has(again, cpu));
		gpmu_cpus_free(again);
		free(formatted);
	}
	gpmu_cpus_free(cpus);
	free(text);
	return 0;
}
