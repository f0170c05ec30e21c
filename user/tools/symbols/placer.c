// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Without privilege, only /proc/PID/maps says what is at an address, and only what is there now.
 * So a hit goes to a library only if the looks before and after it both found that library, and
 * once the library has stayed for several more, since two can take turns at one address. The
 * program itself goes only with an exec, which changes the name that each hit carries. For it, one
 * look will do.
 */
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "message.h"
#include "number.h"
#include "placer.h"

#define STEADY_LOOKS 8 /* doubled for each library that came and went at the address */
#define MAX_DOUBLINGS 6
#define REST_FACTOR 20 /* routine looks take one part in this many of the time, */
#define MAX_REST_NS (100 * NSEC_PER_MSEC) /* but are at most this far apart */
#define SWEEP_EVERY_NS NSEC_PER_SEC

/* Where libraries went before they were steady. */
struct scar {
	uint64_t start, end;
	uint32_t times;
};

struct process {
	pid_t pid; /* first, as the key for tsearch() */
	struct maps maps;
	uint64_t looked_ns; /* when the last look began */
	struct object *generated;
	struct scar *scars;
	size_t nr_scars;
	struct hit *waiting;
	size_t nr_waiting;
	bool urgent; /* a hit lies in no mapping that is known */

	LIST_ENTRY(process) link;
};

struct placer {
	placed_function *placed;
	void *context;
	bool hasty; /* no hit may wait */
	struct object *kernel;
	void *by_pid;
	uint64_t rest_until_ns, sweep_ns;

	LIST_HEAD(, process) processes;
};

struct placer *placer_new(placed_function *placed, void *context)
{
	struct placer *placer = xcalloc(1, sizeof(*placer));

	placer->placed = placed;
	placer->context = context;
	placer->kernel = object_new(OBJECT_KERNEL, "[kernel]");
	return placer;
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

/* Only objects that have hits are opened, and that while their process is likely to be there. */
static void open_object(struct process *process, struct mapping *mapping)
{
	if (mapping->object)
		return;
	if (*mapping->path == '/') {
		mapping->object = object_of_file(process->maps.task, mapping);
	} else if (*mapping->path) {
		mapping->object = object_new(OBJECT_SPECIAL, mapping->path);
	} else {
		if (!process->generated)
			process->generated = object_new(OBJECT_GENERATED, "[generated]");
		mapping->object = object_hold(process->generated);
	}
}

static void place(const struct placer *placer, const struct hit *hit, const struct mapping *mapping)
{
	if (!mapping)
		placer->placed(placer->context, hit, NULL, 0);
	else
		placer->placed(placer->context, hit, mapping->object,
			       *mapping->path ? hit->ip - mapping->start + mapping->offset :
						hit->ip);
}

static void release_held(const struct placer *placer, struct mapping *mapping, bool believed)
{
	for (size_t i = 0; i < mapping->nr_held; i++)
		place(placer, &mapping->held[i], believed ? mapping : NULL);
	free(mapping->held);
	mapping->held = NULL;
	mapping->nr_held = 0;
}

static bool covers(const struct mapping *mapping, const struct hit *hit)
{
	return mapping && mapping->first_ns <= hit->time_ns && hit->time_ns <= mapping->last_ns;
}

/* Whether the waiting hits show no sign of another program than the one in @maps. */
static bool is_calm(const struct process *process, const struct maps *maps)
{
	for (size_t i = 0; i < process->nr_waiting; i++)
		if (process->waiting[i].tid == process->pid &&
		    strcmp(process->waiting[i].comm, maps->comm) != 0)
			return false;
	return true;
}

static struct mapping *find_lasting(const struct maps *maps, bool calm, const struct hit *hit)
{
	struct mapping *mapping = maps_find(maps, hit->ip);
	const bool same_program = !strcmp(hit->comm, maps->comm) || (calm && hit->tid != hit->pid);

	return mapping && mapping->lasting && same_program ? mapping : NULL;
}

/* Places the waiting hits by the process's maps and the @old ones, or has their mapping hold them. */
static void resolve(const struct placer *placer, struct process *process, const struct maps *old)
{
	const struct maps *maps = &process->maps;
	const bool calm = is_calm(process, maps), was_calm = is_calm(process, old);

	for (size_t i = 0; i < process->nr_waiting; i++) {
		const struct hit *hit = &process->waiting[i];
		struct mapping *mapping = maps_find(maps, hit->ip);

		if (!covers(mapping, hit))
			mapping = maps_find(old, hit->ip);
		if (!covers(mapping, hit)) {
			struct mapping *before = find_lasting(old, was_calm, hit);

			mapping = find_lasting(maps, calm, hit) ?: before;
			if (before && before->inode != mapping->inode)
				mapping = NULL;
		}
		if (mapping)
			open_object(process, mapping);
		if (!mapping || !mapping->looks_owed) {
			place(placer, hit, mapping);
		} else if (placer->hasty) {
			place(placer, hit, mapping->suspect ? NULL : mapping);
		} else {
			mapping->held = xgrow(mapping->held, mapping->nr_held, sizeof(*hit));
			mapping->held[mapping->nr_held++] = *hit;
		}
	}
	free(process->waiting);
	process->waiting = NULL;
	process->nr_waiting = 0;
	process->urgent = false;
}

static void add_scar(struct process *process, const struct mapping *mapping)
{
	size_t i = 0;

	while (i < process->nr_scars &&
	       (process->scars[i].start != mapping->start || process->scars[i].end != mapping->end))
		i++;
	if (i == process->nr_scars) {
		process->scars = xgrow(process->scars, i, sizeof(*process->scars));
		process->scars[process->nr_scars++] =
			(struct scar){ mapping->start, mapping->end, 0 };
	}
	process->scars[i].times += process->scars[i].times < MAX_DOUBLINGS;
}

static void judge_new(const struct process *process, struct mapping *mapping)
{
	uint32_t times = 0;

	for (size_t i = 0; i < process->nr_scars; i++)
		if (process->scars[i].start < mapping->end &&
		    mapping->start < process->scars[i].end)
			times += process->scars[i].times;
	mapping->suspect = times;
	mapping->looks_owed = mapping->lasting ? 0 : STEADY_LOOKS << MIN(times, MAX_DOUBLINGS);
}

/* Keeps what is known of each mapping that is still there. */
static void carry_over(struct process *process, const struct maps *old, uint64_t end_ns)
{
	const struct maps *maps = &process->maps;

	for (size_t i = 0; i < old->nr; i++) {
		const struct mapping *now = maps_find(maps, old->items[i]->start);

		if (old->items[i]->looks_owed && !(now && mappings_match(now, old->items[i])))
			add_scar(process, old->items[i]);
	}
	for (size_t i = 0; i < maps->nr; i++) {
		struct mapping *known = maps_find(old, maps->items[i]->start);

		if (known && mappings_match(known, maps->items[i])) {
			mapping_free(maps->items[i]);
			maps->items[i] = known;
			known->looks_owed -= !!known->looks_owed;
		} else {
			maps->items[i]->first_ns = end_ns;
			judge_new(process, maps->items[i]);
		}
		maps->items[i]->last_ns = process->looked_ns;
	}
}

/* Lets go of the @old mappings that the process no longer has. An exit or an exec takes them all. */
static void retire(const struct placer *placer, const struct process *process, struct maps *old)
{
	const bool ended = !process->maps.nr || strcmp(process->maps.comm, old->comm) != 0;

	for (size_t i = 0; i < old->nr; i++) {
		struct mapping *mapping = old->items[i];

		if (maps_find(&process->maps, mapping->start) != mapping) {
			release_held(placer, mapping, ended && !mapping->suspect);
			mapping_free(mapping);
		} else if (!mapping->looks_owed) {
			release_held(placer, mapping, true);
		}
	}
	free(old->items);
}

static void forget(struct placer *placer, struct process *process)
{
	struct maps old = process->maps;

	process->maps = (struct maps){ 0 };
	retire(placer, process, &old);
	tdelete(process, &placer->by_pid, compare_pids);
	LIST_REMOVE(process, link);
	object_release(process->generated);
	free(process->scars);
	free(process);
}

static void look(const struct placer *placer, struct process *process)
{
	struct maps old = process->maps;

	process->looked_ns = now_ns();
	maps_read(&process->maps, process->pid, process->waiting[process->nr_waiting - 1].tid);
	/* It has ended. More of its hits may be on their way, so its last maps stay until a sweep. */
	if (!process->maps.nr) {
		free(process->maps.items);
		process->maps = old;
		resolve(placer, process, &old);
		return;
	}
	carry_over(process, &old, now_ns());
	resolve(placer, process, &old);
	if (process->generated)
		object_find_perf_map(process->generated, process->pid);
	retire(placer, process, &old);
}

static bool is_in_kernel(const struct hit *hit)
{
	return (int64_t)hit->ip < 0;
}

void placer_add(struct placer *placer, const struct hit *hit)
{
	struct process **found = tfind(&hit->pid, &placer->by_pid, compare_pids), *process;
	const bool in_kernel = is_in_kernel(hit);

	if (in_kernel || hit->pid <= 0) {
		placer->placed(placer->context, hit, in_kernel ? placer->kernel : NULL, hit->ip);
		return;
	}
	process = found ? *found : xcalloc(1, sizeof(*process));
	if (!found) {
		process->pid = hit->pid;
		allocated(tsearch(process, &placer->by_pid, compare_pids));
		LIST_INSERT_HEAD(&placer->processes, process, link);
	}
	process->urgent |= !maps_find(&process->maps, hit->ip);
	process->waiting = xgrow(process->waiting, process->nr_waiting, sizeof(*hit));
	process->waiting[process->nr_waiting++] = *hit;
}

void placer_update(struct placer *placer)
{
	const uint64_t start_ns = now_ns();
	const bool due = start_ns >= placer->rest_until_ns, sweeps = start_ns >= placer->sweep_ns;
	uint64_t spent_ns = 0;

	for (struct process *process = LIST_FIRST(&placer->processes), *next; process;
	     process = next) {
		next = LIST_NEXT(process, link);
		if (!process->nr_waiting) {
			if (sweeps && start_ns > process->looked_ns + SWEEP_EVERY_NS &&
			    kill(process->pid, 0) && errno == ESRCH)
				forget(placer, process);
		} else if (process->urgent) {
			look(placer, process);
		} else if (due) {
			spent_ns -= now_ns();
			look(placer, process);
			spent_ns += now_ns();
		} else if (placer->hasty) {
			resolve(placer, process, &process->maps);
		}
	}
	if (due)
		placer->rest_until_ns = start_ns + MIN(REST_FACTOR * spent_ns, MAX_REST_NS);
	if (sweeps)
		placer->sweep_ns = start_ns + SWEEP_EVERY_NS;
}

void placer_free(struct placer *placer)
{
	placer->rest_until_ns = 0;
	placer_update(placer);
	for (struct process *process = LIST_FIRST(&placer->processes), *next; process;
	     process = next) {
		next = LIST_NEXT(process, link);
		forget(placer, process);
	}
	object_release(placer->kernel);
	free(placer);
}

struct hit hit_of_alert(const struct gpmu_alert *alert)
{
	struct hit hit = {
		.ip = alert->ip,
		.time_ns = alert->time_ns,
		.crossings = alert->crossings,
		.index = alert->index,
		.pid = alert->pid,
		.tid = alert->tid,
	};

	memcpy(hit.comm, alert->comm, strnlen(alert->comm, COMM_SIZE - 1));
	return hit;
}

static void name_hit(void *context, const struct hit *hit, struct object *object, uint64_t at)
{
	const struct source source = object ? object_describe(object, at, false) :
					      (struct source){ 0 };

	*(char **)context =
		source.function ? xasprintf("%s+0x%" PRIx64, source.function, source.offset) : NULL;
}

char *placer_name(const struct gpmu_alert *alert)
{
	const struct hit hit = hit_of_alert(alert);
	static struct placer *placer;
	static char *name;

	/* The kernel's names go out of date as modules come and go. */
	if (is_in_kernel(&hit))
		return NULL;
	if (!placer) {
		placer = placer_new(name_hit, &name);
		placer->hasty = true;
	}
	placer_add(placer, &hit);
	placer_update(placer);
	return name;
}
