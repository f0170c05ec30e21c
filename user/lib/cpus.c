// SPDX-License-Identifier: LGPL-2.1-or-later
/* Lists of CPUs. */
#include <ctype.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "cpu-list.h"

struct gpmu_cpus *gpmu_cpus_new(void)
{
	struct gpmu_cpus *cpus = calloc(1, sizeof(*cpus));

	if (!cpus)
		gpmu_fail_memory();
	return cpus;
}

void gpmu_cpus_free(struct gpmu_cpus *cpus)
{
	free(cpus);
}

int gpmu_cpus_add(struct gpmu_cpus *cpus, int cpu)
{
	if (cpu < 0 || cpu >= GPMU_MAX_CPUS)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "CPU %d is not between 0 and %d", cpu,
				 GPMU_MAX_CPUS - 1);
	cpus->words[cpu / 64] |= 1ULL << (cpu % 64);
	return 0;
}

bool gpmu_cpus_has(const struct gpmu_cpus *cpus, int cpu)
{
	return cpu >= 0 && cpu < GPMU_MAX_CPUS && (cpus->words[cpu / 64] >> (cpu % 64) & 1);
}

size_t gpmu_cpus_count(const struct gpmu_cpus *cpus)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(cpus->words); i++)
		if (cpus->words[i])
			count += __builtin_popcountll(cpus->words[i]);
	return count;
}

int gpmu_cpus_next(const struct gpmu_cpus *cpus, int cpu)
{
	if (cpu >= GPMU_MAX_CPUS)
		return -1;
	for (cpu = cpu < 0 ? 0 : cpu + 1; cpu < GPMU_MAX_CPUS; cpu = (cpu | 63) + 1) {
		uint64_t rest = cpus->words[cpu / 64] >> (cpu % 64);

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

static bool take_number(const char **text, unsigned long *number)
{
	char *end;

	*text = skip_spaces(*text);
	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoul(*text, &end, 10);
	*text = skip_spaces(end);
	return true;
}

static int parse(struct gpmu_cpus *cpus, const char *list)
{
	const char *text = list;

	for (;; text++) {
		unsigned long first, last;

		if (!take_number(&text, &first))
			break;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, &last))
				break;
		}
		if (first > last)
			return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
					 "the CPU range %lu-%lu runs backwards", first, last);
		if (last >= GPMU_MAX_CPUS)
			return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
					 "'%.200s' names a CPU above %d", list, GPMU_MAX_CPUS - 1);
		while (first <= last)
			gpmu_cpus_add(cpus, (int)first++);
		if (!*text)
			return 0;
		if (*text != ',')
			break;
	}
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
			 "'%.200s' is not a list of CPUs; write one like 0-3,8", list);
}

int gpmu_cpus_read(struct gpmu_cpus *cpus, const char *directory, const char *file)
{
	char list[4096];
	int err = gpmu_read_text(list, sizeof(list), "%s/%s", directory, file);

	memset(cpus, 0, sizeof(*cpus));
	if (err)
		return gpmu_fail(GPMU_ERROR_SYSTEM, -err, "cannot read %s/%s: %m", directory, file);
	return parse(cpus, list);
}

static struct gpmu_cpus *unless_failed(struct gpmu_cpus *cpus, int err)
{
	if (!err)
		return cpus;
	free(cpus);
	return NULL;
}

struct gpmu_cpus *gpmu_cpus_parse(const char *list)
{
	struct gpmu_cpus *cpus = gpmu_cpus_new();

	return cpus ? unless_failed(cpus, parse(cpus, list)) : NULL;
}

static struct gpmu_cpus *from_sysfs(const char *file)
{
	struct gpmu_cpus *cpus = gpmu_cpus_new();

	return cpus ? unless_failed(cpus, gpmu_cpus_read(cpus, GPMU_SYSFS_CPU, file)) : NULL;
}

struct gpmu_cpus *gpmu_cpus_online(void)
{
	return from_sysfs("online");
}

struct gpmu_cpus *gpmu_cpus_present(void)
{
	return from_sysfs("present");
}

char *gpmu_cpus_format(const struct gpmu_cpus *cpus)
{
	char *text = calloc(gpmu_cpus_count(cpus) + 1, sizeof("8191,"));
	char *end = text;

	if (!text) {
		gpmu_fail_memory();
		return NULL;
	}
	for (int cpu = gpmu_cpus_next(cpus, -1); cpu >= 0; cpu = gpmu_cpus_next(cpus, cpu)) {
		int first = cpu;

		while (gpmu_cpus_has(cpus, cpu + 1))
			cpu++;
		end += sprintf(end, end == text ? "%d" : ",%d", first);
		if (cpu > first)
			end += sprintf(end, "-%d", cpu);
	}
	return text;
}

static bool run_on(const struct gpmu_cpus *cpus)
{
	return !sched_setaffinity(0, sizeof(*cpus), (const cpu_set_t *)cpus->words);
}

static bool run_on_one(int cpu)
{
	struct gpmu_cpus one = {};

	return cpu >= 0 && !gpmu_cpus_add(&one, cpu) && run_on(&one);
}

bool gpmu_trip_go(struct gpmu_trip *trip, int cpu)
{
	if (!trip->begun) {
		if (sched_getaffinity(0, sizeof(trip->allowed), (cpu_set_t *)trip->allowed.words))
			return false;
		trip->home = sched_getcpu();
		trip->begun = true;
	}
	return run_on_one(cpu);
}

/* The thread goes back to its own CPU, where its caches and its memory are. */
void gpmu_trip_end(const struct gpmu_trip *trip)
{
	if (!trip->begun)
		return;
	run_on_one(trip->home);
	run_on(&trip->allowed);
}
