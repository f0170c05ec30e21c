// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Event files: a file adds as many names as it says, or none, and any of them can be asked for.
 *
 * seeds: selftests/data/event-list.json
 * seed: [{"ArchStdEvent":"X"},{"EventName":"A","EventCode":"0x11"}]
 * seed: [{"EventName":"B","EventCode":"1","UMaskExt":"2","Unit":"software","Filter":"config1=3"}]
 */
#include <assert.h>
#include <gpmu.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct gpmu_machine *machine =
		gpmu_machine_describe(size % 4 ? "intel" : "pmuv3", GPMU_TIER_ARCHITECTURAL);
	const struct gpmu_catalog_entry *entry;
	int fd = memfd_create("events", 0), added, found = 0;
	char path[32];

	assert(write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	added = gpmu_machine_load_events(machine, path);
	for (size_t i = 0; (entry = gpmu_catalog_get(machine, i)); i++) {
		if (entry->kind != GPMU_CATALOG_FILE)
			continue;
		found++;
		gpmu_events_check(machine, entry->name);
	}
	assert(found == (added < 0 ? 0 : added));
	close(fd);
	gpmu_machine_close(machine);
	return 0;
}
