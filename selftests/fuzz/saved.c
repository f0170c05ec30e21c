// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Saved runs: a file is refused with a cause, or else it can be summed and summarized.
 *
 * seeds: selftests/data/saved/1-arm-sockets.gpmu selftests/data/saved/1-x86-threads.gpmu
 * seeds: selftests/data/saved/1-killed.gpmu selftests/data/saved/1-regions.gpmu
 * seeds: selftests/data/saved/1-profile.gpmu
 */
#include <assert.h>
#include <gpmu.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int64_t key_of(const struct gpmu_row *row, void *part)
{
	return ((const struct gpmu_saved_part *)part)->keys[row->target];
}

static void summarize(struct gpmu_saved *saved)
{
	const struct gpmu_saved_info *info = gpmu_saved_get_info(saved);
	struct gpmu_summary *summary = gpmu_summary_new(info->events, info->nr_named, NULL);
	const struct gpmu_saved_reading *reading;

	while (gpmu_saved_next(saved, &reading) > 0)
		for (size_t i = 0; i < reading->nr_parts; i++) {
			const struct gpmu_saved_part *part = &reading->parts[i];
			struct gpmu_snapshot *sums =
				gpmu_snapshot_group(part->snapshot, key_of, (void *)part);

			assert(!gpmu_summary_add(summary, sums, part->labels, part->columns));
			gpmu_snapshot_free(sums);
		}
	gpmu_summary_free(summary);
}

static void measure(const struct gpmu_job *job)
{
	assert(job->nr_runs && job->quantities->members.maximum >= 0);
	for (size_t i = 0; i < job->nr_items * job->nr_quantities; i++) {
		const struct gpmu_job_item *item = &job->items[i / job->nr_quantities];

		assert(item->members[i % job->nr_quantities].highest < job->nr_members);
		for (size_t run = 0; run <= job->nr_runs; run++)
			gpmu_job_measure(job, item, i % job->nr_quantities, run);
	}
}

static void sum(struct gpmu_saved *saved)
{
	struct gpmu_metrics *metrics = gpmu_saved_new_metrics(saved, true);
	struct gpmu_job *job;

	if (!metrics)
		return;
	job = gpmu_job_new(gpmu_saved_get_info(saved), metrics,
			   GPMU_JOB_INTERVALS | GPMU_JOB_WHOLE);
	if (gpmu_job_add_file(job, saved) || gpmu_job_finish(job))
		assert(*gpmu_error_message());
	else
		measure(job);
	gpmu_job_free(job);
	gpmu_metrics_free(metrics);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int fd = memfd_create("saved", 0);
	char path[32];

	assert(write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	for (int pass = 0; pass < 2; pass++) {
		struct gpmu_saved *saved = gpmu_saved_open(path);

		if (saved)
			(pass ? sum : summarize)(saved);
		gpmu_saved_close(saved);
	}
	close(fd);
	return 0;
}
