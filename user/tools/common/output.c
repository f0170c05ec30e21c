// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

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

/* @text follows a "%q". Returns what follows the closing brace, or NULL after a message. */
static const char *expand_variable(FILE *name, const char *text, const char *pattern)
{
	const char *end = strchr(text, '}');
	const char *value;
	char *variable;

	if (*text != '{' || !end || end == text + 1) {
		message("-o %s: %%q needs a variable; write it like %%q{PMI_RANK}", pattern);
		return NULL;
	}
	variable = xasprintf("%.*s", (int)(end - text - 1), text + 1);
	value = getenv(variable);
	if (value)
		fputs(value, name);
	else
		message("-o %s: %s is not set; export it, or use %%h and %%p", pattern, variable);
	free(variable);
	return value ? end + 1 : NULL;
}

char *output_expand(const char *pattern)
{
	const char *p = pattern;
	char *result;
	size_t size;
	FILE *name = open_memstream(&result, &size);

	if (!name)
		die("out of memory");
	while (p && *p) {
		/* perf takes any name as it is, so a lone % stands for itself. */
		if (*p != '%' || !p[1] || !strchr("hpq%", p[1])) {
			fputc(*p++, name);
			continue;
		}
		p += 2;
		if (p[-1] == 'h')
			fputs(host_name(), name);
		else if (p[-1] == 'p')
			fprintf(name, "%d", getpid());
		else if (p[-1] == 'q')
			p = expand_variable(name, p, pattern);
		else
			fputc('%', name);
	}
	if (fclose(name))
		die("out of memory");
	if (p)
		return result;
	free(result);
	return NULL;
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
	if (fd > STDERR_FILENO && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    (file = fdopen(fd, "w")))
		return file;
	stream = xcalloc(1, sizeof(*stream));
	stream->fd = fd;
	return allocated(fopencookie(stream, "w", functions));
}

FILE *output_open(const char *pattern, bool append)
{
	char *path;
	int fd;

	if (!strcmp(pattern, "-"))
		return output_open_fd(STDOUT_FILENO);
	path = output_expand(pattern);
	if (!path)
		exit(EXIT_REFUSED);
	fd = stall_open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (append ? O_APPEND : O_TRUNC));
	if (fd < 0)
		die("cannot write to '%s': %m", path);
	free(path);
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
