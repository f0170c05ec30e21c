// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * gpmu-profile with no PMU. It takes the tool's options and, in place of a command, steps that make
 * up samples of this very process, each for 1,000 events:
 *
 *	open FILE, close		load a library, and unload it
 *	hit SYMBOL N,N,...		that many samples of each event there. "self" is in the program,
 *					and a symbol to_NAME points to the place
 *	code NAME N,N,...		the same in generated code, named in a perf map unless NAME is -
 *	look N				have the maps read N times
 *	run COMMAND			in a shell
 *	damage FILE N			ask for names and lines in N damaged copies of a file
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "message.h"
#include "output.h"
#include "profile.h"

#define PERIOD 1000
#define REMAINDER 7

const char tool_name[] = "gpmu-profile";

static struct settings settings;
static struct profile profile;
static struct plan plan;
static struct placer *placer;
static void *library;

static void take(void *unused, const struct hit *hit, struct object *object, uint64_t place)
{
	if (hit->crossings)
		profile_add(&profile, hit, object, place);
}

static void add_hit(uint64_t ip, uint32_t event, uint64_t crossings)
{
	struct hit hit = { ip, now_ns(), crossings, event, getpid(), getpid(), "" };

	prctl(PR_GET_NAME, hit.comm);
	placer_add(placer, &hit);
	profile.totals[event].count += crossings;
}

/* The numbers are for the distinct events. */
static void hit_at(uintptr_t ip, char *numbers)
{
	for (uint32_t event = 0; event < plan.nr_events && *numbers; event++) {
		if (plan.original[event] != event)
			continue;
		for (long n = strtol(numbers, &numbers, 10); n > 0; n--)
			add_hit(ip, event, PERIOD);
		numbers += *numbers == ',';
	}
}

static uintptr_t generate(const char *name)
{
	char *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "a");
	/* A comma separates names that claim the same address. */
	for (char *names = xstrdup(name), *one; (one = strsep(&names, ",")) && *one != '-';)
		fprintf(map, "%p 40 %s\r\n", code, one);
	fclose(map);
	return (uintptr_t)code + 8;
}

static void damage(const char *path, long copies)
{
	static char good[1 << 20], bad[sizeof(good)];
	const ssize_t size = read(open(path, O_RDONLY), good, sizeof(good));
	long named = 0;

	for (long copy = 0; copy < copies; copy++) {
		struct object *object = object_new(OBJECT_ELF, path);

		memcpy(bad, good, size);
		/* The headers are at the start, and the symbols and lines near the end. */
		for (int i = 0; i < 24; i++)
			bad[i % 8 ? size - 1 - lrand48() % (size / 3) : lrand48() % 700] =
				lrand48();
		object->fd = memfd_create("damaged", 0);
		if (write(object->fd, bad, copy % 10 ? size : lrand48() % size) < 0)
			err(1, "write");
		fstat(object->fd, &object->status);
		for (ssize_t offset = 0; offset < size; offset += 16)
			named += !!object_describe(object, offset, true).function;
		object_release(object);
	}
	printf("%ld named\n", named);
}

static uintptr_t find(const char *name)
{
	void *symbol = strcmp(name, "self") ? dlsym(library, name) : (void *)find;

	if (!symbol)
		errx(1, "%s", dlerror());
	return strncmp(name, "to_", 3) ? (uintptr_t)symbol : *(uintptr_t *)symbol;
}

static char **step(char **word)
{
	if (!strcmp(*word, "close"))
		return dlclose(library) ? NULL : word + 1;
	if (!strcmp(*word, "open"))
		return (library = dlopen(word[1], RTLD_NOW)) ? word + 2 : NULL;
	if (!strcmp(*word, "run"))
		return system(word[1]) ? NULL : word + 2;
	if (!strcmp(*word, "look")) {
		/* An address in no mapping brings a look at once. */
		for (long n = strtol(word[1], NULL, 10); n > 0; n--) {
			add_hit(1, 0, 0);
			placer_update(placer);
		}
		return word + 2;
	}
	if (!strcmp(*word, "damage"))
		damage(word[1], strtol(word[2], NULL, 10));
	else if (!strcmp(*word, "code"))
		hit_at(generate(word[1]), word[2]);
	else
		hit_at(find(word[1]), word[2]);
	return word + 3;
}

static void make_plan(void)
{
	plan.events = gpmu_events_new(gpmu_machine_describe("emeraldrapids", GPMU_TIER_STANDARD));
	plan.metrics = gpmu_metrics_new(plan.events);
	if (gpmu_events_add(plan.events, "cycles,instructions", 0) < 0 ||
	    gpmu_metrics_add(plan.metrics, arguments_join(&settings.options.metrics) ?: "ipc", 0) <
		    0)
		die_gpmu();
	plan.nr_named = 2;
	plan.nr_events = gpmu_events_count(plan.events);
	plan.nr_metrics = gpmu_metrics_count(plan.metrics);
	plan.original = xcalloc(plan.nr_events, sizeof(*plan.original));
	profile_init(&profile, &plan, settings.by);
	profile.backend = GPMU_BACKEND_GPMU;
	profile.elapsed_ns = profile.cpu_ns = NSEC_PER_SEC;
	for (size_t i = 0; i < plan.nr_events; i++) {
		while (gpmu_events_get(plan.events, plan.original[i])->config !=
		       gpmu_events_get(plan.events, i)->config)
			plan.original[i]++;
		profile.totals[i] = (struct gpmu_value){ .count = REMAINDER,
							 .enabled_ns = NSEC_PER_SEC,
							 .running_ns = NSEC_PER_SEC };
	}
}

int main(int argc, char **argv)
{
	char map[32];

	settings_parse(&settings, argc, argv);
	make_plan();
	placer = placer_new(take, NULL);
	for (char **word = settings.options.target.command; *word;) {
		word = step(word);
		if (!word)
			errx(1, "a step failed: %s", dlerror());
	}
	placer_free(placer);
	snprintf(map, sizeof(map), "/tmp/perf-%d.map", getpid());
	unlink(map);
	for (size_t i = 0; i < plan.nr_events; i++)
		profile.totals[i].raw = profile.totals[i].count;
	profile_settle(&profile);
	if (settings.pprof) {
		FILE *file = output_open(settings.pprof, false);

		profile_write_pprof(&profile, file);
		output_close(file);
	}
	profile_show(&profile, &settings, stderr);
	return settings.save && !save_profile(save_open(&plan, &settings), &profile);
}
