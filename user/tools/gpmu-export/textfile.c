// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "message.h"
#include "textfile.h"

static int fill(int fd, const char *text, size_t size)
{
	const mode_t mask = umask(0);

	umask(mask);
	if (fchmod(fd, 0644 & ~mask))
		return errno;
	while (size) {
		const ssize_t written = write(fd, text, size);

		if (written < 0)
			return errno;
		text += written;
		size -= written;
	}
	return 0;
}

int textfile_write(const char *path, const char *text, size_t size)
{
	/* The collector reads only *.prom, so it never sees this name. */
	char *temporary = xasprintf("%s.XXXXXX", path);
	const int fd = mkostemp(temporary, O_CLOEXEC);
	int error = errno;

	if (fd >= 0) {
		error = fill(fd, text, size);
		if (close(fd) && !error)
			error = errno;
		if (!error && rename(temporary, path))
			error = errno;
		if (error)
			unlink(temporary);
	}
	free(temporary);
	return error;
}
