// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The Cores option, a string to a line: it is refused with a reason, or every group has a CPU.
 * seed: [0x10-12, 010]
 * seed: 1, 2,,7-3
 */
#include <assert.h>

#include "../../user/tools/collectd/cores.c"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct cores cores;
	bool ok = true, used[CORES_MAX_CPUS] = {};
	char *text = strndup((const char *)data, size), *rest = text;

	while (ok && rest)
		ok = cores_add(&cores, strsep(&rest, "\n"));
	assert(ok == !*cores.error);
	for (uint32_t cpu = 0; cpu < CORES_MAX_CPUS; cpu++) {
		assert(cores.member[cpu] <= cores.nr_groups);
		if (cores.member[cpu])
			used[cores_group_of(&cores, cpu)] = true;
	}
	for (uint32_t i = 0; i < cores.nr_groups; i++)
		assert(used[i] && *cores.groups[i].name);
	cores_clear(&cores);
	free(text);
	return 0;
}
