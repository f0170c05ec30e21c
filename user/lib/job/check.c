// SPDX-License-Identifier: LGPL-2.1-or-later
/* Whether some files are the whole of one job, and notes on how they are not. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "job/job.h"

#define MAX_LISTED 8
/* The clocks of a job's hosts differ by less than this, and so do the starts of its ranks. */
#define SLACK_SECONDS 300
/* Two measurements of one time-stamp counter agree better than this. */
#define TSC_TOLERANCE 0.01

/* The first few of some ranks or files, for a note. */
struct listing {
	char text[GPMU_MESSAGE_SIZE];
	size_t count;
};

__attribute__((format(printf, 2, 3))) static void list(struct listing *listing, const char *format,
						       ...)
{
	char item[GPMU_MESSAGE_SIZE / MAX_LISTED - 8];
	va_list args;

	if (listing->count++ > MAX_LISTED)
		return;
	va_start(args, format);
	vsnprintf(item, sizeof(item), format, args);
	va_end(args);
	gpmu_list_append(listing->text, sizeof(listing->text),
			 listing->count > MAX_LISTED ? "and more" : item);
}

__attribute__((format(printf, 3, 4))) static int note(struct job *job, bool doubt,
						      const char *format, ...)
{
	struct gpmu_job *public = &job->public;
	va_list args;
	int length;

	if (gpmu_grow(&public->notes, &job->max_notes, public->nr_notes, sizeof(char *)))
		return gpmu_failure();
	va_start(args, format);
	length = vasprintf(&public->notes[public->nr_notes], format, args);
	va_end(args);
	if (length < 0)
		return gpmu_fail_memory();
	public->nr_notes++;
	public->doubtful |= doubt;
	return 0;
}

static bool same_event(const struct gpmu_event *a, const struct gpmu_event *b)
{
	return a && b && !strcmp(a->name, b->name) && a->scale == b->scale && a->kind == b->kind &&
	       !((a->flags ^ b->flags) & GPMU_EVENT_MODES);
}

int gpmu_job_check_file(struct job *job, const struct gpmu_saved_info *info)
{
	const struct gpmu_events *events = job->public.events;
	const struct gpmu_machine *first = events->machine, *own = info->events->machine;

	job->nr_ranks = MAX(job->nr_ranks, info->nr_ranks);
	if (!job->processor) {
		job->processor = strdup(info->processor);
		return job->processor ? 0 : gpmu_fail_memory();
	}
	if (strcmp(gpmu_job_item_noun(info), job->public.item_noun) != 0)
		return gpmu_fail(
			GPMU_ERROR_INVALID, EINVAL,
			"%.300s and %.300s are different kinds of saved run; give only the files of one job",
			job->public.members->path, info->path);
	for (size_t i = 0; i < MAX(events->count, info->events->count); i++) {
		const struct gpmu_event *a = gpmu_events_get(events, i);
		const struct gpmu_event *b = gpmu_events_get(info->events, i);

		if (!same_event(a, b))
			return gpmu_fail(
				GPMU_ERROR_INVALID, EINVAL,
				"%.300s counts other events or modes than %.300s: %.100s in place of %.100s; give only the files of one job",
				info->path, job->public.members->path, b ? b->name : "nothing",
				a ? a->name : "nothing");
	}
	if (own->arch != first->arch && gpmu_metrics_count(job->public.metrics))
		return gpmu_fail(
			GPMU_ERROR_INVALID, EINVAL,
			"%.300s and %.300s are from different architectures, whose metrics do not add up; compare them with gpmu-compare",
			job->public.members->path, info->path);
	if (job->flags & GPMU_JOB_INTERVALS && info->interval_ns != job->interval_ns) {
		job->flags &= ~GPMU_JOB_INTERVALS;
		if (note(job, false, "the intervals are left out, as those of %s and %s differ",
			 job->public.members->path, info->path))
			return gpmu_failure();
	}
	if (job->machines_differ ||
	    (!strcmp(info->processor, job->processor) && own->probed.tier == first->probed.tier &&
	     own->threads_per_core == first->threads_per_core &&
	     fabs(own->tsc_hz - first->tsc_hz) <= TSC_TOLERANCE * first->tsc_hz))
		return 0;
	job->machines_differ = true;
	return note(
		job, false,
		"the machines differ: %s is from %s with tier %s, and %s from %s with tier %s; metrics take the first one's clock rate and threads per core",
		job->public.members->path, job->processor, gpmu_tier_name(first->probed.tier),
		info->path, info->processor, gpmu_tier_name(own->probed.tier));
}

static void list_range(struct listing *listing, long long first, long long last)
{
	if (first == last)
		list(listing, "%lld", first);
	else if (first < last)
		list(listing, "%lld-%lld", first, last);
}

static int check_ranks(struct job *job)
{
	const struct gpmu_member *members = job->public.members;
	const size_t count = job->public.nr_members;
	struct listing missing = {}, repeated = {}, unranked = {};
	int64_t next = 0;
	int err = 0;

	for (size_t i = 0; i < count; i++) {
		if (i && members[i].rank < 0 && !strcmp(members[i].path, members[i - 1].path))
			return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "%.400s is given twice",
					 members[i].path);
		if (members[i].rank < 0)
			list(&unranked, "%s", members[i].path);
		else if (members[i].rank < next)
			list(&repeated, "%lld (%s and %s)", (long long)members[i].rank,
			     members[i - 1].path, members[i].path);
		list_range(&missing, next, members[i].rank - 1);
		next = members[i].rank + 1;
	}
	/* One rank may be looked at by itself. */
	if (count == 1 && !(job->flags & GPMU_JOB_WHOLE))
		return 0;
	if (unranked.count == count)
		return 0;
	list_range(&missing, next, job->nr_ranks - 1);
	job->marks |= missing.count ? GPMU_COUNT_PARTIAL : 0;
	if (missing.count)
		err = note(job, true, "missing ranks, which the sums lack: %s", missing.text);
	if (!err && repeated.count)
		err = note(job, true, "repeated ranks, which the sums have more than once: %s",
			   repeated.text);
	if (!err && unranked.count)
		err = note(job, true, "files with no rank, among others that have one: %s",
			   unranked.text);
	return err;
}

static int check_runs(struct job *job)
{
	struct listing incomplete = {}, failed = {}, fewer = {};
	int err = 0;

	for (size_t i = 0; i < job->public.nr_members; i++) {
		const struct gpmu_member *member = &job->public.members[i];

		job->marks |= member->nr_runs ? 0 : GPMU_COUNT_PARTIAL;
		if (member->incomplete)
			list(&incomplete, "%s%s", member->path,
			     member->nr_runs ? "" : " (no counts)");
		if (member->status)
			list(&failed, "%s (status %d)", member->path, member->status);
		if (member->nr_runs && member->nr_runs < job->runs.count)
			list(&fewer, "%s (%zu)", member->path, member->nr_runs);
	}
	if (incomplete.count)
		err = note(job, true, "incomplete files, whose job was killed or still runs: %s",
			   incomplete.text);
	if (!err && failed.count)
		err = note(job, true, "the command failed: %s", failed.text);
	if (!err && fewer.count)
		err = note(
			job, true,
			"the sums cover only the runs that every file has; these have fewer than %zu: %s",
			job->runs.count, fewer.text);
	return err;
}

/* A rank that was killed before it had counts leaves the file of an earlier job in place. */
static int check_times(struct job *job)
{
	const struct gpmu_member *members = job->public.members;
	const struct gpmu_member *first_to_end = members, *last_to_start = members;

	for (size_t i = 0; i < job->public.nr_members; i++) {
		if (members[i].nr_runs &&
		    (!first_to_end->nr_runs || members[i].ended < first_to_end->ended))
			first_to_end = &members[i];
		if (members[i].started > last_to_start->started)
			last_to_start = &members[i];
	}
	if (job->flags & GPMU_JOB_AS_RUNS ||
	    last_to_start->started - first_to_end->ended <= SLACK_SECONDS)
		return 0;
	return note(job, true, "%s had ended long before %s began, so it may be of an earlier job",
		    first_to_end->path, last_to_start->path);
}

int gpmu_job_check(struct job *job)
{
	return check_ranks(job) ?: check_runs(job) ?: check_times(job);
}
