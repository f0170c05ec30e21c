// SPDX-License-Identifier: LGPL-2.1-or-later
/* Memory, small files, time and fork(). */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
unsigned int gpmu_generation;

void gpmu_lock(void)
{
	pthread_mutex_lock(&lock);
}

void gpmu_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

static void enter_child(void)
{
	gpmu_generation++;
	gpmu_unlock();
}

/* Early, so that a statically linked program's own constructors can count. */
__attribute__((constructor(101))) static void initialize(void)
{
	pthread_atfork(gpmu_lock, gpmu_unlock, enter_child);
}

void *gpmu_alloc(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size);

	if (!memory)
		gpmu_fail_memory();
	return memory;
}

int gpmu_grow(void *pointer, size_t *capacity, size_t count, size_t size)
{
	void *array;

	if (count < *capacity)
		return 0;
	memcpy(&array, pointer, sizeof(array));
	array = reallocarray(array, 2 * count + 1, size);
	if (!array)
		return gpmu_fail_memory();
	memcpy(pointer, &array, sizeof(array));
	*capacity = 2 * count + 1;
	return 0;
}

int gpmu_read_text(char *text, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	ssize_t length;
	va_list args;
	int fd, err;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	text[0] = '\0';
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	length = read(fd, text, size - 1);
	err = length < 0 ? -errno : 0;
	close(fd);
	if (length > 0)
		text[length - (text[length - 1] == '\n')] = '\0';
	return err;
}

uint64_t gpmu_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

const char *gpmu_version(void)
{
	return GPMU_VERSION;
}
