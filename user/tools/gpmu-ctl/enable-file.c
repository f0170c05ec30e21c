// SPDX-License-Identifier: GPL-2.0-or-later
/* enable --edit: the file is replaced whole, by a rename, or not at all. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "edit.h"
#include "enable.h"
#include "replace.h"

/* An instance's metadata, by far its largest part, may hold half a MiB. */
#define MAX_MIB 16
#define MAX_BYTES ((size_t)MAX_MIB << 20)

static char *read_all(FILE *file, const char *name, size_t *length)
{
	char *text = xcalloc(MAX_BYTES + 2, 1);

	*length = fread(text, 1, MAX_BYTES + 1, file);
	if (ferror(file))
		die("cannot read %s: %m", name);
	if (*length > MAX_BYTES)
		die("%s is larger than %d MiB, which no exported instance is", name, MAX_MIB);
	return text;
}

static FILE *open_regular(const char *path, struct stat *about)
{
	const int fd = open(path, O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (!file || fstat(fd, about))
		die("cannot edit %s: %m", path);
	if (!S_ISREG(about->st_mode))
		die("%s is not a regular file; --edit - reads standard input", path);
	return file;
}

/* A symbolic link stays, and its target changes. */
static void write_back(const char *path, const char *text, const struct stat *like)
{
	char *real = realpath(path, NULL);
	const int error = real ? replace_file(real, text, strlen(text), like) : errno;

	if (error)
		die("cannot write %s: %s; it is unchanged", path, strerror(error));
	free(real);
}

void edit_file(const char *path, enum gpmu_tier tier)
{
	const bool filter = !strcmp(path, "-");
	const char *name = filter ? "standard input" : path;
	struct edit edit = { .type = tier_title(tier) };
	struct stat about = { 0 };
	FILE *file = filter ? stdin : open_regular(path, &about);
	char *text = read_all(file, name, &edit.length);

	fclose(file);
	edit.text = text;
	edit_text(&edit);
	if (edit.error)
		die("%s: %s", name, edit.error);
	if (gpmu_series_check(edit.machine_type, tier))
		die("%s: %s", name, gpmu_error_message());

	if (filter) {
		fputs(edit.result, stdout);
	} else if (!strcmp(edit.result, text)) {
		message("%s already asks for %s", path, edit.type);
	} else {
		write_back(path, edit.result, &about);
		message("%s now asks for %s; the instance gets it when you apply the file, with a restart",
			path, edit.type);
	}
	edit_free(&edit);
	free(text);
}
