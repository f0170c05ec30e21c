// SPDX-License-Identifier: LGPL-2.1-or-later
/* Where the regions go: the report's file or standard error, and the saved run. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "region/region.h"

pthread_mutex_t gpmu_region_output_lock = PTHREAD_MUTEX_INITIALIZER;

/* A name that reports have gone to, and the file that it has come to stand for. */
struct report_file {
	struct report_file *next;
	struct gpmu_claim claim;
	char name[];
};

/* All under that lock. The last two are a table's number of changes. */
static struct report_file *report_files;
static struct gpmu_save *save;
static uint64_t reported, checkpointed;

/* This avoids stdio, whose lock the thread that SIGTERM has stopped may hold. */
static int write_all(int fd, const char *text)
{
	for (size_t left = strlen(text); left;) {
		const ssize_t written = write(fd, text, left);

		if (written < 0 && errno != EINTR)
			return -errno;
		text += written < 0 ? 0 : written;
		left -= written < 0 ? 0 : (size_t)written;
	}
	return 0;
}

static void complain(void)
{
	char line[GPMU_MESSAGE_SIZE + 16];

	snprintf(line, sizeof(line), "libgpmu: %s\n", gpmu_error_message());
	write_all(STDERR_FILENO, line);
}

/* Processes can share a device or a FIFO, and whatever /dev/stderr or /dev/fd/3 stands for. */
static bool is_shared(const char *path)
{
	struct stat status;

	return (!stat(path, &status) && !S_ISREG(status.st_mode)) ||
	       !strncmp(path, "/dev/std", strlen("/dev/std")) ||
	       !strncmp(path, "/dev/fd/", strlen("/dev/fd/"));
}

/* The file's name for free(). A child of fork() adds its id, unless @pattern has that. */
static char *expand(const char *pattern)
{
	const bool adds_id = gpmu_regions.forked && !strstr(pattern, "%p") && !is_shared(pattern);
	char *whole, *path;

	if (asprintf(&whole, "%s%s", pattern, adds_id ? ".%p" : "") < 0) {
		gpmu_fail_memory();
		return NULL;
	}
	path = gpmu_path_expand(whole);
	free(whole);
	return path;
}

/* The words of the process's command. Free each, and then the array. */
static char **read_command(void)
{
	FILE *file = fopen("/proc/self/cmdline", "re");
	size_t count = 0, capacity = 0;
	char **words = NULL;

	while (!gpmu_grow(&words, &capacity, count + 1, sizeof(*words))) {
		size_t size = 0;

		words[count] = words[count + 1] = NULL;
		if (!file || getdelim(&words[count], &size, '\0', file) < 0) {
			free(words[count]);
			words[count] = NULL;
			break;
		}
		count++;
	}
	if (file)
		fclose(file);
	return words;
}

/* At the first region, so that a name which will not do is known before the job has run. */
bool gpmu_region_output_open(void)
{
	struct gpmu_saved_info info = {
		.kind = GPMU_SAVED_REGIONS,
		.events = gpmu_regions.events,
		.nr_named = gpmu_regions.nr_named,
		.title = program_invocation_name,
		.target = "",
		.view = (const char *const[]){ NULL },
		.repeat = 1,
	};
	char **command = gpmu_regions.save_path ? read_command() : NULL;
	struct gpmu_claim claim = {};
	bool replaceable;

	if (!command)
		return false;
	info.command = (const char *const *)command;
	pthread_mutex_lock(&gpmu_region_output_lock);
	claim.path = expand(gpmu_regions.save_path);
	claim.since_ns = gpmu_process_start_ns();
	save = claim.path ? gpmu_save_claim(&claim, &info, gpmu_regions.metrics) : NULL;
	if (!save || claim.moved)
		complain();
	replaceable = save && gpmu_save_can_replace(save);
	pthread_mutex_unlock(&gpmu_region_output_lock);
	for (char **word = command; *word; word++)
		free(*word);
	free(command);
	return replaceable;
}

/* In the child of a fork(). */
void gpmu_region_output_forget(void)
{
	gpmu_save_abandon(save);
	save = NULL;
	report_files = NULL;
	reported = checkpointed = 0;
}

static int save_table(const struct gpmu_regions *table, bool complete)
{
	const struct gpmu_snapshot *snapshot = table->snapshot;
	const size_t nr = snapshot->nr_events;
	struct gpmu_saved_item *items = gpmu_alloc(table->nr_rows, sizeof(*items));
	struct gpmu_saved_value *values = gpmu_alloc(table->nr_rows * nr, sizeof(*values));
	const struct gpmu_saved_part totals = {
		.snapshot = table->process,
		.labels = (const char *const[]){ "" },
		.keys = (const int64_t[]){ 0 },
	};
	struct gpmu_saved_reading run = {
		.is_run = true,
		.elapsed_ns = snapshot->elapsed_ns,
		.parts = &totals,
		.nr_parts = !!table->process,
		.items = items,
	};
	int err;

	for (size_t row = 0; items && values && row < table->nr_rows; row++) {
		const struct gpmu_region *region = &table->rows[row];

		/* Readers take the imbalance of threads from their items. */
		if (region->thread >= 0 &&
		    (!region->nr_threads || table->rows[table->sum_of[row]].nr_threads < 2))
			continue;
		items[run.nr_items++] = (struct gpmu_saved_item){
			.name = region->path,
			.depth = region->depth,
			.thread = region->thread,
			.calls = region->calls,
			.elapsed_ns = region->elapsed_ns,
			.cpu_ns = region->cpu_ns,
			.values = &values[row * nr],
		};
		for (size_t i = 0; i < nr; i++)
			values[row * nr + i] = (struct gpmu_saved_value){
				.count = gpmu_snapshot_value(snapshot, row, i)->count,
				.flags = gpmu_snapshot_get_flags(snapshot, row, i),
			};
	}
	err = items && values ? gpmu_save_replace(save, &run, complete) : gpmu_failure();
	free(items);
	free(values);
	if (!gpmu_save_can_replace(save)) {
		gpmu_save_abandon(save);
		save = NULL;
	}
	return err;
}

static struct gpmu_claim *claim_of(const char *name)
{
	struct report_file *file;

	for (file = report_files; file; file = file->next)
		if (!strcmp(file->name, name))
			return &file->claim;
	file = gpmu_alloc(1, sizeof(*file) + strlen(name) + 1);
	if (file)
		file->claim.path = strdup(name);
	if (!file || !file->claim.path) {
		free(file);
		gpmu_fail_memory();
		return NULL;
	}
	memcpy(file->name, name, strlen(name));
	file->claim.since_ns = gpmu_process_start_ns();
	file->next = report_files;
	report_files = file;
	return &file->claim;
}

/* A rank that finished earlier holds no lock, but has written the file since this one started. */
static int report_to_file(const char *name, const char *text)
{
	struct gpmu_claim *claim = claim_of(name);
	int fd, err;

	if (!claim)
		return gpmu_failure();
	fd = gpmu_claim_empty(claim);
	if (fd >= 0 && claim->moved)
		complain();
	err = fd < 0 ? fd : write_all(fd, text);
	if (fd >= 0)
		err = gpmu_claim_close(claim, fd) ?: err;
	return err ? gpmu_fail(GPMU_ERROR_SYSTEM, -err, "cannot write the report to %s: %m",
			       claim->path) :
		     0;
}

static int report_to_pattern(const char *text)
{
	char *name = expand(gpmu_regions.path);
	const int err = name ? report_to_file(name, text) :
			       gpmu_error_prefix("cannot write the report to ");

	free(name);
	return err;
}

/* The report is written in one piece, so that those of several ranks do not mix. */
static int report_table(const struct gpmu_regions *table)
{
	char *text = gpmu_region_format(table);
	int err = text ? 0 : gpmu_failure();

	if (text && gpmu_regions.path)
		err = report_to_pattern(text);
	if (err)
		complain();
	if (text && (err || !gpmu_regions.path))
		write_all(STDERR_FILENO, text);
	free(text);
	return err;
}

static int output(struct gpmu_regions *table, enum region_occasion occasion)
{
	const bool complete = occasion != REGION_CHECKPOINT;
	const bool cut_short = !complete || occasion == REGION_SIGTERM;
	int err = 0;

	if (!table->any_open &&
	    (table->nr_changes == reported || (!complete && table->nr_changes == checkpointed)))
		return 0;
	*(complete ? &reported : &checkpointed) = table->nr_changes;
	if (table->snapshot && cut_short)
		gpmu_snapshot_mark_cut_short(table->snapshot);
	if (table->process && cut_short)
		gpmu_snapshot_mark_cut_short(table->process);
	if (table->snapshot && save)
		err = save_table(table, complete);
	if (!complete)
		return err;
	if (err)
		complain();
	return report_table(table) ?: err;
}

int gpmu_region_output(enum region_occasion occasion)
{
	struct gpmu_regions *table;
	int err, cancel;

	/* A thread that was cancelled in a write would keep the lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	pthread_mutex_lock(&gpmu_region_output_lock);
	table = gpmu_region_tabulate(occasion != REGION_CHECKPOINT);
	err = table ? output(table, occasion) : gpmu_failure();
	if (!table && occasion != REGION_CHECKPOINT)
		complain();
	/* No checkpoint may follow the last word. */
	if (occasion == REGION_EXIT) {
		gpmu_save_abandon(save);
		save = NULL;
	}
	pthread_mutex_unlock(&gpmu_region_output_lock);
	pthread_setcancelstate(cancel, NULL);
	gpmu_regions_free(table);
	return err;
}

int gpmu_region_flush(void)
{
	return gpmu_region_prepare() ?: gpmu_region_output(REGION_FLUSH);
}

int gpmu_region_report_to(const char *path)
{
	struct gpmu_regions *table = gpmu_regions_read();
	char *text = table ? gpmu_region_format(table) : NULL;
	int err, cancel;

	gpmu_regions_free(table);
	if (!text)
		return gpmu_failure();
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	pthread_mutex_lock(&gpmu_region_output_lock);
	err = path ? report_to_file(path, text) :
		     gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "the report needs a file's name");
	pthread_mutex_unlock(&gpmu_region_output_lock);
	pthread_setcancelstate(cancel, NULL);
	free(text);
	return err;
}
