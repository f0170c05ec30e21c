// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "replace.h"
#include "stall.h"

static int fill(int fd, const char *data, size_t size, const struct stat *like)
{
	const mode_t mask = umask(0);
	mode_t mode = like ? like->st_mode & ACCESSPERMS : 0644 & ~mask;

	umask(mask);
	/* The file may hold secrets, so a different group does not get the old one's access. */
	if (like && fchown(fd, like->st_uid, like->st_gid) && fchown(fd, -1, like->st_gid))
		mode &= ~0070;
	return !stall_write(fd, data, size) || fchmod(fd, mode) || (like && fsync(fd)) ? errno : 0;
}

int replace_file(const char *path, const char *data, size_t size, const struct stat *like)
{
	const char *slash = strrchr(path, '/');
	char *copy =
		xasprintf("%.*s.%s.XXXXXX", slash ? (int)(slash + 1 - path) : 0, path, tool_name);
	/* A limit on the size of files is then an error like any other. */
	const sighandler_t on_too_large = signal(SIGXFSZ, SIG_IGN);
	sigset_t all, before;
	int fd, error;

	/* No signal that can wait leaves the copy behind. */
	sigfillset(&all);
	sigdelset(&all, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &all, &before);
	fd = mkostemp(copy, O_CLOEXEC);
	error = fd < 0 ? errno : fill(fd, data, size, like);
	if (fd >= 0 && close(fd) && !error)
		error = errno;
	if (!error && rename(copy, path))
		error = errno;
	if (fd >= 0 && error)
		unlink(copy);
	sigprocmask(SIG_SETMASK, &before, NULL);
	signal(SIGXFSZ, on_too_large);
	free(copy);
	return error;
}
