// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <gpmu.h>

#include "elf-file.h"
#include "lists.h"
#include "maps.h"
#include "message.h"
#include "sysfs.h"

#define START_TIME_FIELD 22 /* of /proc/PID/stat */

static void *files; /* for tsearch() */

static int compare_files(const void *a, const void *b)
{
	const struct object *x = a, *y = b;

	if (x->inode != y->inode)
		return x->inode < y->inode ? -1 : 1;
	if (x->device != y->device)
		return x->device < y->device ? -1 : 1;
	return strcmp(x->path, y->path);
}

/* The path is the measured program's to choose, so no device or FIFO is ever opened. */
static int open_regular(int directory, const char *path, struct stat *status)
{
	const int handle = openat(directory, path, O_PATH | O_CLOEXEC);
	char name[32];
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(name, sizeof(name), "/proc/self/fd/%d", handle);
	if (!fstat(handle, status) && S_ISREG(status->st_mode))
		fd = open(name, O_RDONLY | O_CLOEXEC);
	close(handle);
	return fd;
}

/* overlayfs and btrfs show another device than the maps do, and may add high bits to the inode. */
static bool try_path(struct object *object, int directory, const char *path, bool same_device)
{
	object->fd = open_regular(directory, path, &object->status);
	if (object->fd >= 0 && ((uint32_t)object->status.st_ino != (uint32_t)object->inode ||
				(same_device && object->status.st_dev != object->device))) {
		close(object->fd);
		object->fd = -1;
	}
	return object->fd >= 0;
}

/* The last two ways lead to a file that has been deleted or replaced. */
static void open_file(struct object *object, pid_t task, const struct mapping *mapping)
{
	char path[80];

	if (try_path(object, AT_FDCWD, object->path, true))
		return;
	snprintf(path, sizeof(path), "/proc/%d/root", task);
	object->root = open(path, O_PATH | O_CLOEXEC);
	if (try_path(object, object->root, object->path + 1, false))
		return;
	if (mapping->lasting)
		snprintf(path, sizeof(path), "/proc/%d/exe", task);
	else
		snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task,
			 mapping->start, mapping->end);
	try_path(object, AT_FDCWD, path, false);
}

struct object *object_new(enum object_kind kind, const char *name)
{
	struct object *object = xcalloc(1, sizeof(*object));

	*object = (struct object){
		.kind = kind, .path = xstrdup(name), .references = 1, .fd = -1, .root = -1
	};
	return object;
}

struct object *object_of_file(pid_t task, const struct mapping *mapping)
{
	const struct object key = { .path = mapping->path,
				    .device = mapping->device,
				    .inode = mapping->inode };
	struct object **found = tfind(&key, &files, compare_files), *object;

	if (found)
		return object_hold(*found);
	object = object_new(OBJECT_ELF, key.path);
	object->device = key.device;
	object->inode = key.inode;
	allocated(tsearch(object, &files, compare_files));
	open_file(object, task, mapping);
	return object;
}

struct object *object_hold(struct object *object)
{
	object->references++;
	return object;
}

void object_release(struct object *object)
{
	if (!object || --object->references)
		return;
	if (object->kind == OBJECT_ELF)
		tdelete(object, &files, compare_files);
	symbols_clear(&object->symbols);
	elf_file_close(object->elf);
	if (object->fd >= 0)
		close(object->fd);
	if (object->root >= 0)
		close(object->root);
	free(object->path);
	free(object);
}

/* The id by which a process knows itself, which differs in a container. */
static long own_pid(pid_t pid)
{
	char status[8192], *line;

	gpmu_read_text(status, sizeof(status), "/proc/%d/status", pid);
	line = strstr(status, "\nNSpid:\t");
	if (!line)
		return pid;
	*strchrnul(line + 1, '\n') = '\0';
	return strtol(strrchr(line, '\t'), NULL, 10);
}

/* In seconds since 1970, and up to two early. */
static time_t start_time(pid_t pid)
{
	char *text = sysfs_line("/proc/%d/stat", pid);
	const char *field = text ? strrchr(text, ')') : NULL;
	struct timespec since_boot;
	time_t start = time(NULL);

	for (int i = 2; field && i < START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	clock_gettime(CLOCK_BOOTTIME, &since_boot);
	if (field)
		start += strtoll(field, NULL, 10) / sysconf(_SC_CLK_TCK) - since_boot.tv_sec - 1;
	free(text);
	return start;
}

/* A map that is older than the process, or another user's, is about other code. */
void object_find_perf_map(struct object *object, pid_t pid)
{
	struct stat process;
	char path[64];

	if (object->fd >= 0)
		return;
	snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%ld.map", pid, own_pid(pid));
	object->fd = open_regular(AT_FDCWD, path, &object->status);
	if (object->fd < 0)
		return;
	snprintf(path, sizeof(path), "/proc/%d", pid);
	if (!stat(path, &process) && object->status.st_mtime >= start_time(pid) &&
	    (!object->status.st_uid || object->status.st_uid == process.st_uid))
		return;
	close(object->fd);
	object->fd = -1;
}

static bool has_changed(const struct object *object, struct stat *now)
{
	return fstat(object->fd, now) || now->st_size != object->status.st_size ||
	       now->st_mtim.tv_sec != object->status.st_mtim.tv_sec ||
	       now->st_mtim.tv_nsec != object->status.st_mtim.tv_nsec;
}

/* Returns whether the object's names can be trusted. */
static bool load(struct object *object)
{
	const bool first = !object->loaded;
	struct stat now;

	if (object->kind != OBJECT_KERNEL && object->fd < 0)
		return false;
	object->loaded = true;
	if (object->kind == OBJECT_KERNEL) {
		if (first)
			list_kernel(&object->symbols);
		return true;
	}
	if (object->kind == OBJECT_GENERATED) {
		if (has_changed(object, &now) || first) {
			object->status = now;
			symbols_clear(&object->symbols);
			list_perf_map(&object->symbols, object->fd);
		}
		return true;
	}
	/* A file that was written over no longer has the code that ran. */
	if (has_changed(object, &now))
		return false;
	if (first)
		object->elf =
			elf_file_open(object->fd, object->root, object->path, &object->symbols);
	return object->elf;
}

struct source object_describe(struct object *object, uint64_t place, bool with_line)
{
	struct source source = { .address = place };
	struct symbol *symbol;

	if (!load(object) ||
	    (object->elf && !elf_file_address(object->elf, place, &source.address)))
		return source;
	symbol = symbols_find(&object->symbols, source.address);
	if (symbol) {
		if (object->elf && !symbol->decoded)
			elf_file_decode(object->elf, symbol);
		source.function = symbol->name;
		source.offset = source.address - symbol->start;
	}
	if (object->elf && with_line)
		source.file = elf_file_line(object->elf, source.address, &source.line);
	return source;
}
