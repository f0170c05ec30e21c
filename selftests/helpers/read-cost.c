// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * read-cost EVENTS, or read-cost LIBPAPI EVENT EVENT EVENT EVENT: what it costs a thread to read
 * four counts of its own through libgpmu or through PAPI, in the columns of the benchmark's table.
 * The first event must be instructions in user mode. It fails if the counts are not right.
 */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include <gpmu.h>

#include "bench/bench.h"

enum {
	NR_EVENTS = 4,
	PAPI_7_0 = 7 << 24,
	PAPI_NO_SET = -1,
	KNOWN_INSTRUCTIONS = 10000000,
};

static uint64_t counts[NR_EVENTS];
static int papi_set = PAPI_NO_SET;
static int (*papi_read)(int set, uint64_t *values);

static void read_gpmu(void *counter)
{
	if (gpmu_counter_read(counter, counts, NR_EVENTS))
		errx(1, "a read was not exact");
}

static void read_papi(void *unused)
{
	if (papi_read(papi_set, counts))
		errx(1, "PAPI_read failed");
}

static struct job start_gpmu(const char *events)
{
	struct gpmu_counter *counter = gpmu_counter_open(events);

	if (!counter)
		errx(1, "%s", gpmu_error_message());
	return (struct job){ .run = read_gpmu, .arg = counter };
}

static void *find(const char *library, const char *name)
{
	void *handle = dlopen(library, RTLD_NOW), *function = handle ? dlsym(handle, name) : NULL;

	if (!function)
		errx(1, "%s", dlerror());
	return function;
}

static struct job start_papi(const char *library, char *const *events)
{
	int (*init)(int version) = find(library, "PAPI_library_init");
	int (*create)(int *set) = find(library, "PAPI_create_eventset");
	int (*add)(int set, const char *name) = find(library, "PAPI_add_named_event");
	int (*start)(int set) = find(library, "PAPI_start");

	papi_read = find(library, "PAPI_read");
	if (init(PAPI_7_0) != PAPI_7_0 || create(&papi_set))
		errx(1, "PAPI did not start");
	for (size_t i = 0; i < NR_EVENTS; i++)
		if (add(papi_set, events[i]))
			errx(1, "PAPI refused %s", events[i]);
	if (start(papi_set))
		errx(1, "PAPI_start failed");
	return (struct job){ .run = read_papi };
}

static void check_counts(const struct job *job)
{
	uint64_t before[NR_EVENTS], counted;

	job->run(job->arg);
	for (size_t i = 0; i < NR_EVENTS; i++)
		before[i] = counts[i];
	spin(KNOWN_INSTRUCTIONS);
	job->run(job->arg);
	for (size_t i = 0; i < NR_EVENTS; i++)
		if (counts[i] <= before[i])
			errx(1, "event %zu did not count", i + 1);
	counted = counts[0] - before[0];
	if (counted < KNOWN_INSTRUCTIONS || counted > KNOWN_INSTRUCTIONS + KNOWN_INSTRUCTIONS / 100)
		errx(1, "%d instructions were counted as %" PRIu64, KNOWN_INSTRUCTIONS, counted);
}

int main(int argc, char **argv)
{
	struct cost cost;
	struct job job;

	if (argc != 2 && argc != 2 + NR_EVENTS)
		errx(2, "give a list of four events, or PAPI's library and four events");
	emulated = true;
	job = argc == 2 ? start_gpmu(argv[1]) : start_papi(argv[1], argv + 2);
	cost = measure(&job);
	check_counts(&job);
	for (enum figure i = 0; i < NR_FIGURES; i++)
		printf("%.0f%c", cost.of[i], i + 1 < NR_FIGURES ? ' ' : '\n');
	return 0;
}
