// SPDX-License-Identifier: LGPL-2.1-or-later
/* The regions' report. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "region/region.h"

#define MIN_NAME_WIDTH 24
#define COUNT_WIDTH 15
/* A total that may be off by more than this part of it is flagged as an estimate. */
#define MARGIN_DIVISOR 100

static int column_width(size_t event)
{
	size_t length = strlen(gpmu_events_get(gpmu_regions.events, event)->name);

	return length > COUNT_WIDTH ? (int)length : COUNT_WIDTH;
}

static void write_name(FILE *stream, int indent, int width, const char *name)
{
	char safe[256];

	snprintf(safe, sizeof(safe), "%s", name);
	gpmu_hide_controls(safe);
	fprintf(stream, "%*s%*s", indent, "", width, safe);
}

static bool is_open(const struct region_thread *thread, const struct region *region)
{
	const struct region *open = thread->current;

	while (open && open != region)
		open = open->parent;
	return open;
}

static void write_region(FILE *stream, const struct region_thread *thread,
			 const struct region *region)
{
	const int indent = 2 * ((int)region->depth - 1);
	uint32_t flags = region->flags | thread->flags;

	write_name(stream, indent, indent < MIN_NAME_WIDTH ? indent - MIN_NAME_WIDTH : 0,
		   region->name);
	fprintf(stream, " %10" PRIu64 " %5" PRIu64 ".%06" PRIu64, region->calls,
		region->total_ns / 1000000000, region->total_ns % 1000000000 / 1000);
	for (size_t i = 0; i < gpmu_regions.nr_events; i++) {
		/* Within its margin, a total may have come out below zero. */
		const uint64_t total = region->totals[i] > INT64_MAX ? 0 : region->totals[i];

		fprintf(stream, " %*" PRIu64, column_width(i), total);
		if (region->margins[i] > total / MARGIN_DIVISOR || total != region->totals[i])
			flags |= GPMU_COUNT_SCALED;
	}
	for (uint32_t flag = 1; flag <= flags; flag <<= 1)
		if (flags & flag)
			fprintf(stream, " [%s]", gpmu_count_flag_name(flag));
	fputs(is_open(thread, region) ? " [not ended]\n" : "\n", stream);
	for (region = region->child; region; region = region->sibling)
		write_region(stream, thread, region);
}

static void write_thread(FILE *stream, struct region_thread *thread)
{
	fprintf(stream, "thread %d\n%-*s %10s %12s", thread->tid, MIN_NAME_WIDTH, "region", "calls",
		"seconds");
	for (size_t i = 0; i < gpmu_regions.nr_events; i++)
		write_name(stream, 1, column_width(i),
			   gpmu_events_get(gpmu_regions.events, i)->name);
	fputc('\n', stream);
	gpmu_region_verify(thread);
	pthread_mutex_lock(&thread->lock);
	for (const struct region *region = thread->root->child; region; region = region->sibling)
		write_region(stream, thread, region);
	pthread_mutex_unlock(&thread->lock);
}

int gpmu_region_report(FILE *stream)
{
	pthread_mutex_lock(&gpmu_regions.lock);
	for (struct region_thread *thread = gpmu_regions.threads; thread; thread = thread->next) {
		write_thread(stream, thread);
		if (thread->next || gpmu_regions.nr_lost)
			fputc('\n', stream);
	}
	if (gpmu_regions.nr_lost)
		fprintf(stream, "not counted: %" PRIu64 " call%s: %s\n", gpmu_regions.nr_lost,
			gpmu_regions.nr_lost > 1 ? "s" : "", gpmu_regions.loss.message);
	pthread_mutex_unlock(&gpmu_regions.lock);
	if (fflush(stream) || ferror(stream))
		return gpmu_fail(GPMU_ERROR_SYSTEM, errno ?: EIO, "cannot write the report: %m");
	return 0;
}

static int report_to_file(const char *pattern)
{
	const bool needs_pid = gpmu_regions.forked && !strstr(pattern, "%p");
	char *whole, *path;
	FILE *stream;
	int err;

	if (asprintf(&whole, "%s%s", pattern, needs_pid ? ".%p" : "") < 0)
		return gpmu_fail_memory();
	path = gpmu_path_expand(whole);
	free(whole);
	if (!path)
		return gpmu_error_prefix("cannot write the report to ");
	stream = fopen(path, "we");
	err = stream ? gpmu_region_report(stream) : -errno;
	if (stream && fclose(stream))
		err = -errno;
	if (err)
		gpmu_fail(GPMU_ERROR_SYSTEM, -err, "cannot write the report to %s: %m", path);
	free(path);
	return err;
}

void gpmu_region_report_at_exit(void)
{
	bool wanted;

	pthread_mutex_lock(&gpmu_regions.lock);
	wanted = gpmu_regions.threads || gpmu_regions.nr_lost;
	pthread_mutex_unlock(&gpmu_regions.lock);
	if (!wanted || (gpmu_regions.path && !report_to_file(gpmu_regions.path)))
		return;
	if (gpmu_regions.path)
		fprintf(stderr, "libgpmu: %s\n", gpmu_error_message());
	gpmu_region_report(stderr);
}
