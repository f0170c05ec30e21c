// SPDX-License-Identifier: LGPL-2.1-or-later
/* Writing a saved run, so that neither a kill nor a full disk loses what the file had. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "saved/format.h"

struct gpmu_save {
	char *path;
	int fd;
	bool created; /* there was no such file */
	char *old; /* the real path of a file that is yet to be replaced, or NULL */
	char *real, *header; /* for gpmu_save_replace(); NULL unless the file is a regular one */
	bool has_readings, failed;
	uint64_t nr_runs;
	size_t nr_events;
	struct gpmu_saved_cpus cpus;
	/* Whole lines that are yet to be written. */
	char *text;
	size_t length, capacity;
};

static int64_t number_from_environment(const char *name)
{
	const char *text = secure_getenv(name);
	uint64_t number;

	return text && gpmu_parse_number(text, &number) && number <= INT32_MAX ? (int64_t)number :
										 -1;
}

/* The size of a job comes from the launcher that gave the rank, since launchers nest. */
void gpmu_find_rank(struct gpmu_saved_info *info)
{
	static const struct {
		const char *rank, *size;
	} launchers[] = {
		{ "PMI_RANK", "PMI_SIZE" },
		{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
		{ "PMIX_RANK", "SLURM_STEP_NUM_TASKS" },
		{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS" },
		{ "RANK", "WORLD_SIZE" },
	};
	/* torchrun may run inside any of the others, which then number only the hosts. */
	const size_t first = secure_getenv("TORCHELASTIC_RUN_ID") ? ARRAY_SIZE(launchers) - 1 : 0;

	info->rank = info->nr_ranks = -1;
	for (size_t i = first; info->rank < 0 && i < ARRAY_SIZE(launchers); i++) {
		info->rank = number_from_environment(launchers[i].rank);
		if (info->rank >= 0)
			info->nr_ranks = number_from_environment(launchers[i].size);
	}
}

/* Takes over @json. */
static int queue_line(struct gpmu_save *save, json_t *json)
{
	char *line = json ? json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII) : NULL;
	const int err =
		line ? gpmu_grow(&save->text, &save->capacity, save->length + strlen(line), 1) :
		       gpmu_fail_memory();

	if (line && !err) {
		save->length = (size_t)(stpcpy(save->text + save->length, line) - save->text);
		save->text[save->length++] = '\n';
	}
	free(line);
	json_decref(json);
	return err;
}

static int fail_write(const struct gpmu_save *save)
{
	return gpmu_fail(GPMU_ERROR_SYSTEM, errno, "cannot save to '%.400s': %m", save->path);
}

static int write_queue(struct gpmu_save *save, int fd)
{
	for (size_t done = 0; done < save->length;) {
		const ssize_t written = write(fd, save->text + done, save->length - done);

		if (written < 0 && errno != EINTR)
			return fail_write(save);
		done += written < 0 ? 0 : (size_t)written;
	}
	save->length = 0;
	return 0;
}

/* Makes a hidden file beside the old one. Its @name is for free(), even after a failure. */
static int open_beside(const struct gpmu_save *save, char **name)
{
	const int length = (int)(strrchr(save->old, '/') - save->old);
	int fd;

	if (asprintf(name, "%.*s/.gpmu.XXXXXX", length, save->old) < 0) {
		*name = NULL;
		return gpmu_fail_memory();
	}
	fd = mkostemp(*name, O_CLOEXEC);
	return fd < 0 ? fail_write(save) : fd;
}

/* The new file takes the name only once its first reading is on the disk. */
static int replace_old(struct gpmu_save *save)
{
	struct stat status;
	char *name;
	const int fd = open_beside(save, &name);
	int err = fd < 0 ? fd : write_queue(save, fd);

	if (!err) {
		flock(fd, LOCK_EX | LOCK_NB);
		if (fstat(save->fd, &status) || fchmod(fd, status.st_mode & ACCESSPERMS) ||
		    fsync(fd) || rename(name, save->old))
			err = fail_write(save);
	}
	if (!err) {
		close(save->fd);
		save->fd = fd;
		free(save->old);
		save->old = NULL;
	} else if (fd >= 0) {
		close(fd);
		unlink(name);
	}
	free(name);
	return err;
}

/* Better to learn now than after a long run that the directory takes no new file. */
static int prepare_to_replace(struct gpmu_save *save)
{
	char *name;
	int fd;

	save->old = realpath(save->path, NULL);
	if (!save->old)
		return fail_write(save);
	fd = open_beside(save, &name);
	if (fd >= 0) {
		close(fd);
		unlink(name);
	}
	free(name);
	return fd < 0 ? fd : 0;
}

static int open_file(struct gpmu_save *save, struct gpmu_claim *claim)
{
	struct stat status;
	int fd;

	/* A FIFO with no reader is refused, and not waited for. */
	fd = gpmu_claim_open(claim, O_NONBLOCK);
	save->path = claim->path;
	save->created = claim->created;
	if (fd == -EBUSY)
		return gpmu_fail(
			GPMU_ERROR_BUSY, EBUSY,
			"another process is saving to '%.400s'; give each its own file, as in run.%%q{PMI_RANK}.gpmu",
			save->path);
	if (fd < 0) {
		errno = -fd;
		return fail_write(save);
	}
	save->fd = fd;
	if (fcntl(save->fd, F_SETFL, 0) || fstat(save->fd, &status))
		return fail_write(save);
	if (!S_ISREG(status.st_mode))
		return write_queue(save, save->fd);
	save->real = realpath(save->path, NULL);
	save->header = strndup(save->text, save->length - 1);
	return status.st_size ? prepare_to_replace(save) : write_queue(save, save->fd);
}

/* A CPU may have gone offline by the first reading. */
static void remember_cpus(void)
{
	struct gpmu_cpus *online = gpmu_cpus_online();

	for (int cpu = -1; online && (cpu = gpmu_cpus_next(online, cpu)) >= 0;)
		gpmu_cpu_get_sharing(cpu);
	gpmu_cpus_free(online);
}

struct gpmu_save *gpmu_save_claim(struct gpmu_claim *claim, const struct gpmu_saved_info *info,
				  const struct gpmu_metrics *metrics)
{
	struct gpmu_save *save = gpmu_alloc(1, sizeof(*save));
	struct gpmu_saved_info whole = *info;
	struct utsname names = {};

	if (!save) {
		free(claim->path);
		return NULL;
	}
	uname(&names);
	whole.host = names.nodename;
	whole.kernel = names.release;
	whole.started = info->started ?: time(NULL);
	save->nr_events = info->events->count;
	whole.nr_cpus = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	gpmu_find_rank(&whole);
	if (info->has_cpus)
		remember_cpus();
	save->fd = -1;
	save->path = claim->path;
	if (!queue_line(save, gpmu_header_encode(&whole, metrics)) && !open_file(save, claim))
		return save;
	save->failed = true;
	gpmu_save_close(save);
	return NULL;
}

struct gpmu_save *gpmu_save_open(const char *pattern, const struct gpmu_saved_info *info,
				 const struct gpmu_metrics *metrics)
{
	struct gpmu_claim claim = { .path = gpmu_path_expand(pattern), .stays = true };

	return claim.path ? gpmu_save_claim(&claim, info, metrics) : NULL;
}

/* Describes each CPU that is new, or whose place has become known. */
static int queue_cpus(struct gpmu_save *save, const struct gpmu_snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->nr_rows; i++) {
		const struct gpmu_place *place = &snapshot->rows[i].place;
		const struct gpmu_saved_cpu cpu = { *place, gpmu_cpu_get_sharing(place->cpu),
						    true };
		const int changed = place->cpu < 0 ? 0 : gpmu_saved_cpus_set(&save->cpus, &cpu);

		if (changed < 0 || (changed && queue_line(save, gpmu_cpu_encode(&cpu))))
			return gpmu_failure();
	}
	return 0;
}

int gpmu_save_add(struct gpmu_save *save, const struct gpmu_saved_reading *reading)
{
	int err = 0;

	if (save->failed)
		return gpmu_fail(GPMU_ERROR_SYSTEM, EIO, "saving has failed before");
	for (size_t i = 0; !err && i < reading->nr_parts; i++)
		err = queue_cpus(save, reading->parts[i].snapshot);
	for (size_t i = 0; !err && i < reading->nr_items; i++)
		err = queue_line(save, gpmu_item_encode(&reading->items[i], save->nr_events,
							save->nr_runs + 1));
	err = err ?: queue_line(save, gpmu_reading_encode(reading, save->nr_runs + 1));
	err = err ?: save->old ? replace_old(save) : write_queue(save, save->fd);
	save->nr_runs += reading->is_run;
	save->has_readings |= !err;
	save->failed = err;
	return err;
}

static int write_end(struct gpmu_save *save)
{
	json_t *end =
		json_pack("{ss so}", "type", "end", "runs", gpmu_json_from_u64(save->nr_runs));

	return queue_line(save, end) ?: write_queue(save, save->fd);
}

bool gpmu_save_can_replace(const struct gpmu_save *save)
{
	return save->real && save->header;
}

int gpmu_save_replace(struct gpmu_save *save, const struct gpmu_saved_reading *run, bool complete)
{
	if (gpmu_save_can_replace(save)) {
		save->old = save->old ?: strdup(save->real);
		if (!save->old)
			return gpmu_fail_memory();
		/* The queue has held the header before, so it has the room. */
		save->length = (size_t)sprintf(save->text, "%s", save->header);
		save->text[save->length++] = '\n';
		save->nr_runs = 0;
		save->failed = false;
	}
	if (gpmu_save_add(save, run))
		return gpmu_failure();
	return complete ? write_end(save) : 0;
}

void gpmu_save_abandon(struct gpmu_save *save)
{
	if (!save)
		return;
	save->failed = true;
	save->created = false;
	gpmu_save_close(save);
}

int gpmu_save_close(struct gpmu_save *save)
{
	int err = 0;

	if (!save)
		return 0;
	if (save->has_readings && !save->failed)
		err = write_end(save);
	if (save->created && !save->has_readings)
		unlink(save->path);
	/* NFS may tell of a full disk only now. */
	if (save->fd >= 0 && close(save->fd) && !err && !save->failed)
		err = fail_write(save);
	free(save->cpus.items);
	free(save->text);
	free(save->old);
	free(save->real);
	free(save->header);
	free(save->path);
	free(save);
	return err;
}
