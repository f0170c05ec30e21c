// SPDX-License-Identifier: LGPL-2.1-or-later
/* LIKWID's markers, on gpmu's regions. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include <gpmu.h>

#include "likwid-marker.h"

void likwid_markerInit(void)
{
}

void likwid_markerThreadInit(void)
{
}

void likwid_markerNextGroup(void)
{
}

int likwid_markerRegisterRegion(const char *name)
{
	return name ? 0 : -EINVAL;
}

int likwid_markerStartRegion(const char *name)
{
	return gpmu_region_begin(name);
}

int likwid_markerStopRegion(const char *name)
{
	return gpmu_region_end_any(name);
}

int likwid_markerResetRegion(const char *name)
{
	return gpmu_region_reset(name);
}

/* The caller has no place for flags, so a count that may be wrong is NAN. */
static double count_of(const struct gpmu_snapshot *snapshot, size_t row, size_t event)
{
	const uint32_t flags = gpmu_snapshot_get_flags(snapshot, row, event);

	if (flags & ~(GPMU_COUNT_SCALED | GPMU_COUNT_CUT_SHORT))
		return NAN;
	return (double)gpmu_snapshot_value(snapshot, row, event)->count;
}

/* LIKWID knows a region by its name alone, so this sums it over the regions around it. */
void likwid_markerGetRegion(const char *name, int *nr_events, double *events, double *seconds,
			    int *calls)
{
	struct gpmu_regions *regions = gpmu_regions_read();
	const struct gpmu_snapshot *snapshot = regions ? gpmu_regions_get_snapshot(regions) : NULL;
	const int known = snapshot ? (int)gpmu_snapshot_nr_events(snapshot) : 0;
	const int room = nr_events && events && *nr_events > 0 ? *nr_events : 0;
	const int nr = room < known ? room : known;
	const struct gpmu_region *region;
	uint64_t elapsed_ns = 0, nr_calls = 0;
	const pid_t tid = gettid();
	bool found = false;

	for (int i = 0; i < nr; i++)
		events[i] = 0;
	for (size_t row = 0; snapshot && (region = gpmu_regions_get(regions, row)); row++) {
		if (region->thread != tid || !region->nr_threads || strcmp(region->name, name) != 0)
			continue;
		found = true;
		elapsed_ns += region->elapsed_ns;
		nr_calls += region->calls;
		for (int i = 0; i < nr; i++)
			events[i] += count_of(snapshot, row, (size_t)i);
	}
	gpmu_regions_free(regions);
	if (nr_events)
		*nr_events = found ? nr : 0;
	if (seconds)
		*seconds = (double)elapsed_ns / 1e9;
	if (calls)
		*calls = nr_calls < INT32_MAX ? (int)nr_calls : INT32_MAX;
}

int likwid_markerWriteFile(const char *path)
{
	return gpmu_region_report_to(path);
}

void likwid_markerClose(void)
{
	gpmu_region_flush();
}
