// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Processes that were given one name for their output, as the ranks of a job often are, must not
 * overwrite each other. A writer locks its file, and one that finds the file in use takes another name.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

#define SECOND 1000000000ULL
/* Processes on different hosts, or in different containers, may have the same id. */
#define MAX_NAMESAKES 100000

static uint64_t loaded_ns;

static uint64_t to_ns(struct timespec time)
{
	return time.tv_sec < 0 ? 0 : time.tv_sec * SECOND + time.tv_nsec;
}

static uint64_t time_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return to_ns(now);
}

__attribute__((constructor(101))) static void note_loading(void)
{
	loaded_ns = time_on(CLOCK_REALTIME);
}

/* The kernel knows the start only to a tick, and a program may load the library long after it. */
uint64_t gpmu_process_start_ns(void)
{
	const uint64_t up_ns = time_on(CLOCK_BOOTTIME);
	struct gpmu_task_stat stat;

	if (!gpmu_task_read_stat(GPMU_KIND_PROCESS, getpid(), &stat))
		return loaded_ns;
	return MIN(loaded_ns, time_on(CLOCK_REALTIME) - up_ns +
				      (stat.started + 1) * (SECOND / sysconf(_SC_CLK_TCK)));
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_in_use(const struct gpmu_claim *claim, int fd)
{
	struct stat opened, named;

	if (fstat(fd, &opened) || !S_ISREG(opened.st_mode))
		return false;
	/* Not every file system has locks. */
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return true;
	/* Whoever had the lock until now may have put a new file in this one's place. */
	if (stat(claim->path, &named) || !same_file(&opened, &named))
		return true;
	return claim->since_ns && named.st_size && to_ns(named.st_mtim) > claim->since_ns;
}

static int open_unless_in_use(struct gpmu_claim *claim, int flags)
{
	int fd = open(claim->path, flags | O_EXCL, 0666);

	claim->created = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(claim->path, flags, 0666);
	if (fd < 0)
		return -errno;
	if (!is_in_use(claim, fd))
		return fd;
	claim->created = false;
	close(fd);
	return -EBUSY;
}

int gpmu_claim_open(struct gpmu_claim *claim, int flags)
{
	char *wanted = claim->path;
	int fd;

	flags |= O_WRONLY | O_CREAT | O_CLOEXEC;
	fd = open_unless_in_use(claim, flags);
	claim->moved = false;
	for (int i = 1; fd == -EBUSY && !claim->stays && i <= MAX_NAMESAKES; i++) {
		char *other;

		if (asprintf(&other, i > 1 ? "%s.%d.%d" : "%s.%d", wanted, getpid(), i) < 0)
			break;
		if (claim->moved)
			free(claim->path);
		claim->path = other;
		claim->moved = true;
		fd = open_unless_in_use(claim, flags);
	}
	if (!claim->moved)
		return fd;
	gpmu_fail(
		GPMU_ERROR_BUSY, EBUSY,
		"writing to '%.400s', since another process uses '%.400s'; give each its own name, as in NAME.%%q{PMI_RANK}",
		claim->path, wanted);
	free(wanted);
	return fd;
}

/* To open /dev/stderr anew would empty the job's log, or fail if that is a socket. */
static int find_standard_stream(const char *path)
{
	struct stat named, stream;

	if (stat(path, &named) || !(S_ISREG(named.st_mode) || S_ISSOCK(named.st_mode)))
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &stream) && same_file(&named, &stream))
			return fd;
	return -1;
}

int gpmu_claim_empty(struct gpmu_claim *claim)
{
	int fd = find_standard_stream(claim->path), err;
	struct stat status;

	if (fd >= 0) {
		claim->moved = false;
		fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		return fd < 0 ? -errno : fd;
	}
	fd = gpmu_claim_open(claim, 0);
	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || !ftruncate(fd, 0))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

/* The kernel's own time for a write may be a tick early, and so seem older than another process. */
int gpmu_claim_close(struct gpmu_claim *claim, int fd)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };
	struct stat status;

	clock_gettime(CLOCK_REALTIME, &times[1]);
	if (!fstat(fd, &status) && S_ISREG(status.st_mode)) {
		futimens(fd, times);
		fstat(fd, &status);
		claim->since_ns = to_ns(status.st_mtim);
	}
	return close(fd) ? -errno : 0;
}
