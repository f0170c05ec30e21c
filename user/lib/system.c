// SPDX-License-Identifier: LGPL-2.1-or-later
/* Small files, numbers, threads, time and fork(). */
#include <ctype.h>
#include <dirent.h>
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
static locale_t c_locale;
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
	c_locale = newlocale(LC_ALL_MASK, "C", NULL);
	pthread_atfork(gpmu_lock, gpmu_unlock, enter_child);
}

locale_t gpmu_c_locale(void)
{
	return c_locale;
}

bool gpmu_same_name(const char *a, const char *b)
{
	return !strcasecmp_l(a, b, c_locale);
}

void gpmu_lower_case(char *to, size_t size, const char *from)
{
	while (*from && --size)
		*to++ = (char)tolower_l((unsigned char)*from++, c_locale);
	*to = '\0';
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

int gpmu_compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

int gpmu_list_threads(pid_t pid, pid_t **tids)
{
	struct dirent **entries;
	int nr_entries, count = 0;
	char path[32];
	uint64_t tid;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	nr_entries = scandir(path, &entries, NULL, NULL);
	*tids = NULL;
	if (nr_entries < 0)
		return errno == ENOENT ? -ESRCH : -errno;
	*tids = calloc(nr_entries + 1, sizeof(**tids));
	for (int i = 0; i < nr_entries; i++) {
		if (*tids && gpmu_parse_number(entries[i]->d_name, &tid))
			(*tids)[count++] = (pid_t)tid;
		free(entries[i]);
	}
	free(entries);
	if (!*tids)
		return -ENOMEM;
	qsort(*tids, count, sizeof(**tids), gpmu_compare_pids);
	return count;
}

bool gpmu_parse_number(const char *text, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*value = strtoull(text, &end, text[1] == 'x' || text[1] == 'X' ? 16 : 10);
	return !errno && !*end;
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
