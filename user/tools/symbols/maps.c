// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <gpmu.h>

#include "maps.h"
#include "message.h"

/* A line is "START-END r-xp OFFSET MAJOR:MINOR INODE PATH". Returns NULL unless it is code. */
static struct mapping *parse(char *line, const char *program)
{
	char *rest = strchr(line, ' ');
	struct mapping *mapping;
	unsigned int major;

	if (!rest || strlen(rest) < strlen(" r-xp ") || rest[3] != 'x')
		return NULL;
	mapping = xcalloc(1, sizeof(*mapping));
	mapping->start = strtoull(line, &rest, 16);
	mapping->end = strtoull(rest + 1, &rest, 16);
	mapping->offset = strtoull(rest + strlen(" r-xp "), &rest, 16);
	major = (unsigned int)strtoul(rest, &rest, 16);
	mapping->device = makedev(major, (unsigned int)strtoul(rest + !!*rest, &rest, 16));
	mapping->inode = strtoull(rest, &rest, 10);
	rest += strspn(rest, " ");
	*strchrnul(rest, '\n') = '\0';
	/* Compilers at run time map their code in all these ways. */
	if (*rest == '/' ? !strncmp(rest, "/dev/zero", strlen("/dev/zero")) ||
				   (!strncmp(rest, "/memfd:", strlen("/memfd:")) &&
				    strcmp(rest, program) != 0) :
			   strcmp(rest, "[vdso]") != 0)
		*rest = '\0';
	mapping->path = xstrdup(rest);
	mapping->lasting = *rest != '/' || !strcmp(rest, program);
	return mapping;
}

static void read_task(struct maps *maps, pid_t task)
{
	char path[32], program[PATH_MAX] = "", *line = NULL;
	size_t size;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/exe", task);
	if (readlink(path, program, sizeof(program) - 1) < 0)
		return;
	snprintf(path, sizeof(path), "/proc/%d/maps", task);
	file = fopen(path, "re");
	if (!file)
		return;
	while (getline(&line, &size, file) > 0) {
		struct mapping *mapping = parse(line, program);

		/* A process that changes its maps meanwhile may have a line shown twice. */
		if (!mapping || (maps->nr && mapping->start < maps->items[maps->nr - 1]->end)) {
			mapping_free(mapping);
			continue;
		}
		maps->items = xgrow(maps->items, maps->nr, sizeof(struct mapping *));
		maps->items[maps->nr++] = mapping;
	}
	free(line);
	fclose(file);
	maps->task = task;
}

void maps_read(struct maps *maps, pid_t pid, pid_t tid)
{
	char before[2 * COMM_SIZE], after[2 * COMM_SIZE];

	*maps = (struct maps){ 0 };
	gpmu_read_text(before, sizeof(before), "/proc/%d/comm", pid);
	read_task(maps, pid);
	/* The first thread may have ended before the others. */
	if (!maps->nr && tid != pid)
		read_task(maps, tid);
	gpmu_read_text(after, sizeof(after), "/proc/%d/comm", pid);
	if (!strcmp(before, after)) {
		memcpy(maps->comm, after, strnlen(after, COMM_SIZE - 1));
		return;
	}
	while (maps->nr)
		mapping_free(maps->items[--maps->nr]);
}

static int compare_address(const void *key, const void *item)
{
	const struct mapping *mapping = *(struct mapping *const *)item;
	const uint64_t address = *(const uint64_t *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
	struct mapping *const *found = maps->nr ?
					       bsearch(&address, maps->items, maps->nr,
						       sizeof(struct mapping *), compare_address) :
					       NULL;

	return found ? *found : NULL;
}

bool mappings_match(const struct mapping *a, const struct mapping *b)
{
	return a->start == b->start && a->end == b->end && a->offset == b->offset &&
	       a->device == b->device && a->inode == b->inode;
}

void mapping_free(struct mapping *mapping)
{
	if (!mapping)
		return;
	object_release(mapping->object);
	free(mapping->held);
	free(mapping->path);
	free(mapping);
}
