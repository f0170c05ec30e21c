// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <gpmu.h>

#include "message.h"
#include "output.h"
#include "stall.h"

const char *host_name(void)
{
	static struct utsname names;

	if (!names.sysname[0])
		uname(&names);
	return names.nodename;
}

/* Why a stream failed. By the time that it is flushed, errno may tell of something else. */
static int write_error;

struct stream {
	int fd;
	int error; /* of the first write that failed; no later one is tried */
};

static ssize_t write_stream(void *cookie, const char *data, size_t size)
{
	struct stream *stream = cookie;

	if (!stream->error && !stall_write(stream->fd, data, size))
		write_error = stream->error = errno;
	return stream->error ? 0 : (ssize_t)size;
}

static int close_stream(void *cookie)
{
	const int fd = ((struct stream *)cookie)->fd;

	free(cookie);
	return fd > STDERR_FILENO ? close(fd) : 0;
}

FILE *output_open_fd(int fd)
{
	const cookie_io_functions_t functions = { .write = write_stream, .close = close_stream };
	struct stream *stream;
	struct stat status;
	FILE *file;

	/* A regular file has no reader to wait for. */
	if (fd > STDERR_FILENO && !fstat(fd, &status) && S_ISREG(status.st_mode)) {
		file = fdopen(fd, "w");
		if (file)
			return file;
	}
	stream = xcalloc(1, sizeof(*stream));
	stream->fd = fd;
	return allocated(fopencookie(stream, "w", functions));
}

/* Returns a descriptor or a negative errno. The lock on the file lasts as long as the descriptor. */
static int open_file(struct gpmu_claim *claim, bool append)
{
	struct stat status;
	int fd;

	if (!append && (stat(claim->path, &status) || !S_ISFIFO(status.st_mode)))
		return gpmu_claim_empty(claim);
	fd = stall_open(claim->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_APPEND);
	return fd < 0 ? -errno : fd;
}

FILE *output_open(const char *pattern, bool append)
{
	struct gpmu_claim claim = { 0 };
	int fd;

	if (!strcmp(pattern, "-"))
		return output_open_fd(STDOUT_FILENO);
	claim.path = gpmu_path_expand(pattern);
	if (!claim.path)
		die("-o: %s", gpmu_error_message());
	fd = open_file(&claim, append);
	if (fd < 0)
		die("cannot write to '%s': %s", claim.path,
		    fd == -ETIMEDOUT ? "nobody reads it" : strerror(-fd));
	if (claim.moved)
		message("%s", gpmu_error_message());
	free(claim.path);
	return output_open_fd(fd);
}

static bool report_loss(void)
{
	static bool reported;
	const int error = write_error ?: errno;

	/* Whoever closes a pipe has had enough, and needs no telling. */
	if (!reported && error != EPIPE)
		message("cannot write the output: %s",
			error == ETIMEDOUT ? "its reader has stalled" : strerror(error));
	reported = true;
	return false;
}

bool output_flush(FILE *file)
{
	return (!fflush(file) && !ferror(file)) || report_loss();
}

bool output_close(FILE *file)
{
	const bool written = output_flush(file);

	return (file == stdout || !fclose(file) || report_loss()) && written;
}
