// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reading a saved run, one line at a time. */
#include <stdlib.h>
#include <string.h>

#include "metric/metric.h"
#include "saved/format.h"

#define MAX_LINE_MIB 256
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct gpmu_saved {
	struct gpmu_saved_info info;
	json_t *header;
	struct gpmu_saved_cpus cpus;

	FILE *file;
	char *line;
	size_t length, capacity;
	size_t number; /* of that line */

	struct gpmu_saved_reading reading; /* the last one */
	json_t *json; /* what it points into */
	uint64_t nr_runs;
	bool complete;

	/* Those of the last reading, if that was a run, or else of the run to come. */
	struct gpmu_saved_item *items;
	size_t nr_items, max_items;

	/* By part, the sum of the intervals since the last run; or NULL. */
	struct gpmu_totals **totals;
	size_t nr_totals;
};

static int blame_line(const struct gpmu_saved *saved, size_t number)
{
	return gpmu_error_prefix("%.400s:%zu: ", saved->info.path, number);
}

static int fail_foreign(void)
{
	return gpmu_fail(
		GPMU_ERROR_INVALID, EINVAL,
		"this is not a saved run, or its first line is damaged; make one with `gpmu-read --save FILE`");
}

/* Reads a line with its end, if it has one. Returns 1, 0 at the end of the file, or an error. */
static int read_line(struct gpmu_saved *saved)
{
	int c = 0;

	saved->length = 0;
	saved->number++;
	while (c != '\n' && (c = getc_unlocked(saved->file)) != EOF) {
		if (!c && !saved->header)
			return fail_foreign();
		if (saved->length >> 20 >= MAX_LINE_MIB)
			return gpmu_fail(GPMU_ERROR_LIMIT, E2BIG, "the line is longer than %d MiB",
					 MAX_LINE_MIB);
		if (saved->length + 1 >= saved->capacity &&
		    gpmu_grow(&saved->line, &saved->capacity, saved->capacity, 1))
			return gpmu_failure();
		saved->line[saved->length++] = (char)c;
	}
	if (ferror(saved->file))
		return gpmu_fail(GPMU_ERROR_SYSTEM, errno, "%m");
	if (saved->length)
		saved->line[saved->length] = '\0';
	return saved->length > 0;
}

/* Parses the next line that is not blank, and returns as read_line() does. */
static int read_json(struct gpmu_saved *saved, json_t **json)
{
	json_error_t error;
	size_t skip;

	do {
		const int result = read_line(saved);

		if (result <= 0)
			return result;
		skip = strncmp(saved->line, BYTE_ORDER_MARK, 3) ? 0 : 3;
		skip += strspn(saved->line + skip, GPMU_SPACES);
	} while (skip == saved->length);
	*json = json_loadb(saved->line + skip, saved->length - skip, JSON_REJECT_DUPLICATES,
			   &error);
	if (*json)
		return 1;
	if (!saved->header)
		return fail_foreign();
	/* The writer was killed in the middle of its last line. */
	if (saved->line[saved->length - 1] != '\n' && !saved->complete)
		return 0;
	return gpmu_fail_format("%s", error.text);
}

static int read_header(struct gpmu_saved *saved)
{
	const int result = read_json(saved, &saved->header);
	const char *format = json_string_value(json_object_get(saved->header, "format"));

	if (result <= 0)
		return result ?: gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "the file is empty");
	if (!format || strcmp(format, "gpmu") != 0)
		return fail_foreign();
	return gpmu_header_decode(saved->header, &saved->info);
}

struct gpmu_saved *gpmu_saved_open(const char *path)
{
	struct gpmu_saved *saved = gpmu_alloc(1, sizeof(*saved) + strlen(path) + 1);

	if (!saved)
		return NULL;
	saved->info.path = memcpy(saved + 1, path, strlen(path));
	saved->file = fopen(path, "re");
	if (!saved->file)
		gpmu_fail(GPMU_ERROR_SYSTEM, errno, "cannot read '%.400s': %m", path);
	else if (read_header(saved))
		blame_line(saved, saved->number);
	else
		return saved;
	gpmu_saved_close(saved);
	return NULL;
}

static void forget_intervals(struct gpmu_saved *saved)
{
	while (saved->nr_totals)
		gpmu_totals_free(saved->totals[--saved->nr_totals]);
	free(saved->totals);
	saved->totals = NULL;
}

static void forget_items(struct gpmu_saved *saved)
{
	while (saved->nr_items)
		gpmu_item_free(&saved->items[--saved->nr_items]);
	saved->reading.nr_items = 0;
}

void gpmu_saved_close(struct gpmu_saved *saved)
{
	if (!saved)
		return;
	if (saved->file)
		fclose(saved->file);
	forget_intervals(saved);
	forget_items(saved);
	free(saved->items);
	gpmu_reading_free(&saved->reading);
	gpmu_header_free(&saved->info);
	json_decref(saved->json);
	json_decref(saved->header);
	free(saved->cpus.items);
	free(saved->line);
	free(saved);
}

/* Whether the @next interval has the events and the targets of the @last, so that they add up. */
static bool continues(const struct gpmu_saved_reading *last, const struct gpmu_saved_reading *next)
{
	for (size_t i = 0; last->nr_parts == next->nr_parts && i < last->nr_parts; i++) {
		const struct gpmu_snapshot *a = last->parts[i].snapshot,
					   *b = next->parts[i].snapshot;

		if (a->nr_events != b->nr_events ||
		    memcmp(last->parts[i].columns, next->parts[i].columns,
			   a->nr_events * sizeof(size_t)) != 0)
			return false;
		for (size_t t = 0; t < a->description->nr_targets; t++)
			if (!gpmu_description_find(b->description,
						   a->description->targets[t].number))
				return false;
	}
	return last->nr_parts == next->nr_parts;
}

static int add_interval(struct gpmu_saved *saved, const struct gpmu_saved_reading *interval)
{
	if (saved->totals && !continues(&saved->reading, interval))
		return gpmu_fail_format("the interval lacks events or targets of the one before");
	if (!saved->totals) {
		saved->totals = gpmu_alloc(interval->nr_parts, sizeof(struct gpmu_totals *));
		if (!saved->totals)
			return gpmu_failure();
		saved->nr_totals = interval->nr_parts;
	}
	for (size_t i = 0; i < interval->nr_parts; i++) {
		saved->totals[i] = saved->totals[i] ?: gpmu_totals_new();
		if (!saved->totals[i] ||
		    gpmu_totals_add(saved->totals[i], interval->parts[i].snapshot))
			return gpmu_failure();
	}
	return 0;
}

static int check_run(const struct gpmu_saved *saved, const json_t *json)
{
	uint64_t run;

	if (gpmu_json_get_u64(json, "run", &run))
		return gpmu_failure();
	if (run != saved->nr_runs + 1)
		return gpmu_fail_format("run %llu stands where run %llu should",
					(unsigned long long)run,
					(unsigned long long)saved->nr_runs + 1);
	return 0;
}

static int take_item(struct gpmu_saved *saved, json_t *json)
{
	if (check_run(saved, json) ||
	    gpmu_grow(&saved->items, &saved->max_items, saved->nr_items, sizeof(*saved->items)))
		return gpmu_failure();
	return gpmu_item_decode(json, saved->info.events->count, &saved->items[saved->nr_items++]);
}

static int attach_items(const struct gpmu_saved *saved, const json_t *json,
			struct gpmu_saved_reading *run)
{
	const json_int_t count = json_integer_value(json_object_get(json, "items"));

	if ((size_t)count != saved->nr_items)
		return gpmu_fail_format("the run has %zu of its %lld items", saved->nr_items,
					(long long)count);
	run->items = saved->items;
	run->nr_items = saved->nr_items;
	return 0;
}

static int take_reading(struct gpmu_saved *saved, json_t *json)
{
	struct gpmu_saved_reading reading;

	if (check_run(saved, json))
		return gpmu_failure();
	if (gpmu_reading_decode(json, &saved->info, &saved->cpus, &reading) ||
	    (reading.is_run ? attach_items(saved, json, &reading) :
			      add_interval(saved, &reading))) {
		gpmu_reading_free(&reading);
		return gpmu_failure();
	}
	if (reading.is_run) {
		forget_intervals(saved);
		saved->nr_runs++;
	}
	gpmu_reading_free(&saved->reading);
	json_decref(saved->json);
	saved->reading = reading;
	saved->json = json_incref(json);
	return 1;
}

static int take_end(struct gpmu_saved *saved, const json_t *json)
{
	uint64_t nr_runs;

	if (gpmu_json_get_u64(json, "runs", &nr_runs))
		return gpmu_failure();
	if (nr_runs != saved->nr_runs)
		return gpmu_fail_format("it has %llu of its %llu runs",
					(unsigned long long)saved->nr_runs,
					(unsigned long long)nr_runs);
	saved->complete = true;
	return 0;
}

/* Returns 1 if the line was a reading, 0 if not, or an error. */
static int take_line(struct gpmu_saved *saved, json_t *json)
{
	const char *type;

	if (saved->complete || json_object_get(json, "format"))
		return gpmu_fail_format(
			"it goes on after its end, as if two files had been joined");
	if (gpmu_json_unpack(json, "the line", "{ss}", "type", &type))
		return gpmu_failure();
	if (!strcmp(type, "run") || !strcmp(type, "interval"))
		return take_reading(saved, json);
	if (!strcmp(type, "item"))
		return take_item(saved, json);
	if (!strcmp(type, "cpu"))
		return gpmu_cpu_decode(json, &saved->cpus);
	/* Any other type is a later release's. */
	return strcmp(type, "end") ? 0 : take_end(saved, json);
}

/* Turns the last interval into the run that it was part of. */
static int make_up_run(struct gpmu_saved *saved)
{
	struct gpmu_saved_part *parts = (struct gpmu_saved_part *)saved->reading.parts;

	for (size_t i = 0; i < saved->nr_totals; i++) {
		struct gpmu_snapshot *sum =
			gpmu_snapshot_diff(NULL, gpmu_totals_get_snapshot(saved->totals[i]));

		if (!sum)
			return gpmu_failure();
		gpmu_snapshot_mark_cut_short(sum);
		gpmu_snapshot_free((struct gpmu_snapshot *)parts[i].snapshot);
		parts[i].snapshot = sum;
	}
	forget_intervals(saved);
	saved->reading.is_run = true;
	saved->reading.omitted = saved->nr_runs++ > 0;
	return 1;
}

int gpmu_saved_next(struct gpmu_saved *saved, const struct gpmu_saved_reading **reading)
{
	json_t *json = NULL;
	int result;

	*reading = &saved->reading;
	if (saved->reading.is_run)
		forget_items(saved);
	while ((result = read_json(saved, &json)) > 0) {
		result = take_line(saved, json);
		json_decref(json);
		if (result)
			break;
	}
	if (!result && saved->totals)
		result = make_up_run(saved);
	return result < 0 ? blame_line(saved, saved->number) : result;
}

const struct gpmu_saved_info *gpmu_saved_get_info(const struct gpmu_saved *saved)
{
	return &saved->info;
}

bool gpmu_saved_is_complete(const struct gpmu_saved *saved)
{
	return saved->complete;
}

struct gpmu_sharing gpmu_saved_get_sharing(const struct gpmu_saved *saved, int cpu)
{
	if ((size_t)cpu < saved->cpus.count && saved->cpus.items[cpu].listed)
		return saved->cpus.items[cpu].sharing;
	return gpmu_cpu_get_sharing(-1);
}

struct gpmu_metrics *gpmu_saved_new_metrics(const struct gpmu_saved *saved, bool with_own)
{
	struct gpmu_metrics *metrics = gpmu_metrics_new((struct gpmu_events *)saved->info.events);

	if (!metrics)
		return NULL;
	metrics->counted = true;
	if (!with_own || !gpmu_header_add_metrics(saved->header, metrics))
		return metrics;
	blame_line(saved, 1);
	gpmu_metrics_free(metrics);
	return NULL;
}
