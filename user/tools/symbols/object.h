/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What holds code: an ELF file, a process's generated code, or the kernel. */
#ifndef GPMU_SYMBOLS_OBJECT_H
#define GPMU_SYMBOLS_OBJECT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "table.h"

struct mapping;

enum object_kind {
	OBJECT_ELF, /* a place in it is an offset in the file */
	OBJECT_GENERATED, /* in these two, it is an address */
	OBJECT_KERNEL,
	OBJECT_SPECIAL, /* such as [vdso], which has no names */
};

struct object {
	enum object_kind kind;
	char *path; /* as its process knows it, or a name in brackets */
	uint64_t device, inode; /* as in /proc/PID/maps */
	size_t references;
	int fd; /* the file or the perf map, or -1 */
	int root; /* the directory in which @path was found, or -1 if it was ours */
	struct stat status; /* of @fd, when it was opened or its names were read */
	bool loaded;
	struct symbol_table symbols;
	struct elf_file *elf;
};

/* The strings last until the next call on generated code, and otherwise as long as the object. */
struct source {
	const char *function; /* NULL if unknown */
	uint64_t offset; /* in the function */
	uint64_t address; /* as the object's own symbols count */
	const char *file; /* NULL if unknown or not asked for */
	int line;
};

/* Each of these returns a reference. @task is a thread that has the object mapped, or had. */
struct object *object_of_file(pid_t task, const struct mapping *mapping);
struct object *object_new(enum object_kind kind, const char *name);
struct object *object_hold(struct object *object);
void object_release(struct object *object);

/* For OBJECT_GENERATED: opens the process's /tmp/perf-PID.map, if it has one by now. */
void object_find_perf_map(struct object *object, pid_t pid);

struct source object_describe(struct object *object, uint64_t place, bool with_line);

#endif
