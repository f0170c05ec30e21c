// SPDX-License-Identifier: LGPL-2.1-or-later
/* The names that a machine knows, and the nearest ones to a name that it does not. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "machine/machine.h"

static const struct software {
	const char *name;
	const char *description;
	uint8_t config;
	enum gpmu_source source;
	enum gpmu_clock clock;
} software[] = {
#define CLOCK(config, clock) (config), GPMU_SOURCE_CLOCK, GPMU_CLOCK_##clock
#define KERNEL(config) PERF_COUNT_SW_##config, GPMU_SOURCE_SOFTWARE, 0
	{ "task-clock", "CPU time of the target", CLOCK(PERF_COUNT_SW_TASK_CLOCK, CPU) },
	{ "cpu-clock", "Time on a CPU's own clock", CLOCK(PERF_COUNT_SW_CPU_CLOCK, CPU) },
	{ "duration_time", "Time that passed while counting", CLOCK(0, DURATION) },
	{ "user_time", "CPU time of a task in user mode", CLOCK(0, USER) },
	{ "system_time", "CPU time of a task in the kernel", CLOCK(0, SYSTEM) },
	{ "context-switches", "Switches from one task to another", KERNEL(CONTEXT_SWITCHES) },
	{ "cs", "Another name for context-switches", KERNEL(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "Moves of a task to another CPU", KERNEL(CPU_MIGRATIONS) },
	{ "migrations", "Another name for cpu-migrations", KERNEL(CPU_MIGRATIONS) },
	{ "page-faults", "Page faults of any kind", KERNEL(PAGE_FAULTS) },
	{ "faults", "Another name for page-faults", KERNEL(PAGE_FAULTS) },
	{ "minor-faults", "Page faults that needed no I/O", KERNEL(PAGE_FAULTS_MIN) },
	{ "major-faults", "Page faults that waited for I/O", KERNEL(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", "Unaligned accesses that the kernel fixed",
	  KERNEL(ALIGNMENT_FAULTS) },
	{ "emulation-faults", "Instructions that the kernel emulated", KERNEL(EMULATION_FAULTS) },
	{ "cgroup-switches", "Switches to a task of another cgroup", KERNEL(CGROUP_SWITCHES) },
	{ "dummy", "Counts nothing", KERNEL(DUMMY) },
};

/* The notes are the public flags. */
_Static_assert(GPMU_TABLE_UNLISTED == GPMU_CATALOG_UNLISTED, "");
_Static_assert(GPMU_TABLE_DEPRECATED == GPMU_CATALOG_DEPRECATED, "");
_Static_assert(GPMU_TABLE_PEBS == GPMU_CATALOG_PEBS, "");
_Static_assert(GPMU_TABLE_PROBED == GPMU_CATALOG_PROBED, "");

static void from_row(struct gpmu_name *name, const struct gpmu_table_event *row)
{
	name->row = row;
	name->entry = (struct gpmu_catalog_entry){
		.name = row->name,
		.description = row->description,
		.instead = row->instead ? row->instead->name : NULL,
		.config = row->config,
		.counters = row->counters,
		.flags = row->notes,
		.kind = GPMU_CATALOG_TABLE,
		.tier = row->tier,
	};
}

static void from_generic(struct gpmu_name *name, const struct gpmu_table_platform *platform,
			 size_t index)
{
	if (platform && platform->generics[index]) {
		from_row(name, platform->generics[index]);
		name->entry.alias_of = name->row->name;
		name->entry.flags &= GPMU_CATALOG_PROBED;
	} else if (platform) {
		name->entry.flags = GPMU_CATALOG_UNSUPPORTED;
	}
	name->generic = &gpmu_table_generics[index];
	name->entry.name = name->generic->name;
	name->entry.description = name->generic->description;
	name->entry.kind = GPMU_CATALOG_GENERIC;
}

static void from_software(struct gpmu_name *name, const struct software *event)
{
	name->source = event->source;
	name->clock = event->clock;
	name->entry.name = event->name;
	name->entry.description = event->description;
	name->entry.config = event->config;
	name->entry.kind = GPMU_CATALOG_SOFTWARE;
}

static void build(struct gpmu_machine *machine)
{
	const struct gpmu_table_platform *platform = machine->platform;
	size_t nr_rows = platform ? platform->nr_events : 0;
	size_t count = gpmu_table_nr_generics + ARRAY_SIZE(software) + nr_rows;
	struct gpmu_name *name = calloc(count, sizeof(*name));

	if (!name)
		return;
	machine->builtin = name;
	machine->nr_builtin = count;
	for (size_t i = 0; i < gpmu_table_nr_generics; i++)
		from_generic(name++, platform, i);
	for (size_t i = 0; i < ARRAY_SIZE(software); i++)
		from_software(name++, &software[i]);
	for (size_t i = 0; i < nr_rows; i++)
		from_row(name++, &platform->events[i]);
}

/* Call under gpmu_lock(). */
static const struct gpmu_name *name_at(struct gpmu_machine *machine, size_t index)
{
	if (!machine->builtin)
		build(machine);
	if (index < machine->nr_builtin)
		return &machine->builtin[index];
	index -= machine->nr_builtin;
	return index < machine->nr_loaded ? machine->loaded[index] : NULL;
}

/* Fills in what the platform's rules say of an encoding. */
void gpmu_catalog_classify(const struct gpmu_machine *machine, struct gpmu_catalog_entry *entry)
{
	const struct gpmu_table_rule *rule;

	entry->counters = GPMU_TABLE_ANY_COUNTER;
	if (!machine->platform)
		return;
	rule = gpmu_platform_rule(machine->platform, entry->config);
	if (rule) {
		entry->tier = rule->tier;
		entry->counters = rule->counters;
	} else if (machine->arch == GPMU_TABLE_X86 &&
		   (entry->config == GPMU_X86_REF_CYCLES || entry->config == 0x013c)) {
		entry->tier = GPMU_TIER_ARCHITECTURAL;
		entry->flags |= GPMU_CATALOG_PROBED;
	} else {
		entry->flags |= GPMU_CATALOG_UNSUPPORTED;
	}
}

const struct gpmu_name *gpmu_catalog_lookup(struct gpmu_machine *machine, const char *name)
{
	const struct gpmu_name *known;
	size_t i = 0;

	gpmu_lock();
	do {
		known = name_at(machine, i++);
	} while (known && !gpmu_same_name(known->entry.name, name));
	gpmu_unlock();
	return known;
}

const struct gpmu_catalog_entry *gpmu_catalog_get(struct gpmu_machine *machine, size_t index)
{
	const struct gpmu_name *name;

	machine = gpmu_machine_or_shared(machine);
	if (!machine)
		return NULL;
	gpmu_lock();
	name = name_at(machine, index);
	gpmu_unlock();
	return name ? &name->entry : NULL;
}

const struct gpmu_catalog_entry *gpmu_catalog_find(struct gpmu_machine *machine, const char *name)
{
	const struct gpmu_name *known;

	machine = gpmu_machine_or_shared(machine);
	if (!machine)
		return NULL;
	known = gpmu_catalog_lookup(machine, name);
	if (known)
		return &known->entry;
	gpmu_fail_unknown(machine, name);
	return NULL;
}

/* Lower is better: perf's commonest names, then Google's own, then the rest. */
static int preference(const struct gpmu_name *name)
{
	if (name->generic)
		return name->generic->perf_type == PERF_TYPE_HARDWARE &&
				       name->generic->perf_config <= PERF_COUNT_HW_INSTRUCTIONS ?
			       0 :
			       3;
	return name->entry.flags & (GPMU_CATALOG_UNLISTED | GPMU_CATALOG_DEPRECATED) ? 2 : 1;
}

const char *gpmu_catalog_name(struct gpmu_machine *machine, uint64_t config)
{
	const struct gpmu_name *name, *best = NULL;

	machine = gpmu_machine_or_shared(machine);
	if (!machine)
		return NULL;
	gpmu_lock();
	for (size_t i = 0; (name = name_at(machine, i)); i++)
		if (name->entry.tier != GPMU_TIER_OFF && name->entry.config == config &&
		    (!best || preference(name) < preference(best)))
			best = name;
	gpmu_unlock();
	return best ? best->entry.name : NULL;
}

#define MAX_FOLDED 96

/* Drops the differences of letter case and of punctuation, and returns the length. */
static size_t fold(char *folded, const char *name)
{
	size_t length = 0;

	for (; *name && length < MAX_FOLDED; name++)
		folded[length++] = (char)(strchr("-._", *name) ?
						  '_' :
						  tolower_l((unsigned char)*name, gpmu_c_locale()));
	folded[length] = '\0';
	return length;
}

static size_t edit_distance(const char *a, const char *b, size_t length_b)
{
	size_t row[MAX_FOLDED + 1];

	for (size_t j = 0; j <= length_b; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length_b; j++) {
			size_t replace = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length_b];
}

/* Slips of the finger come first, then names that hold the text, then looser likenesses. */
static size_t unlikeness(const char *wanted, const char *name)
{
	char folded[MAX_FOLDED + 1];
	size_t length = strlen(wanted);
	size_t distance = edit_distance(wanted, folded, fold(folded, name));

	if (distance <= 2 && distance <= length / 3)
		return distance;
	if (length >= 3 && strstr(folded, wanted))
		return 2 + distance;
	return distance <= length / 3 ? MAX_FOLDED + distance : SIZE_MAX;
}

size_t gpmu_catalog_suggest(struct gpmu_machine *machine, const char *name, const char **names,
			    size_t max)
{
	const struct gpmu_catalog_entry *entry;
	char wanted[MAX_FOLDED + 1];
	size_t count = 0;

	fold(wanted, name);
	for (size_t i = 0; (entry = gpmu_catalog_get(machine, i)); i++) {
		size_t score = unlikeness(wanted, entry->name), place = count;

		if (score == SIZE_MAX)
			continue;
		while (place && unlikeness(wanted, names[place - 1]) > score)
			place--;
		if (place == max)
			continue;
		count = MIN(count + 1, max);
		memmove(&names[place + 1], &names[place], (count - place - 1) * sizeof(*names));
		names[place] = entry->name;
	}
	return count;
}

/* A platform whose table has the name, for someone whose script came from another machine. */
static const struct gpmu_table_platform *platform_with(const char *name)
{
	for (size_t i = 0; i < gpmu_table_nr_platforms; i++)
		for (size_t j = 0; j < gpmu_table_platforms[i].nr_events; j++)
			if (gpmu_same_name(name, gpmu_table_platforms[i].events[j].name))
				return &gpmu_table_platforms[i];
	return NULL;
}

int gpmu_fail_unknown(struct gpmu_machine *machine, const char *name)
{
	const struct gpmu_table_platform *other = platform_with(name);
	char advice[GPMU_MESSAGE_SIZE / 2] = "see `gpmu-read --list`";
	const char *near[3];
	size_t count = gpmu_catalog_suggest(machine, name, near, ARRAY_SIZE(near));

	if (!machine->builtin)
		return gpmu_fail_memory();
	if (count)
		snprintf(advice, sizeof(advice), "did you mean %s%s%s%s%s?", near[0],
			 count > 2 ? ", " : "", count > 2 ? near[1] : "", count > 1 ? " or " : "",
			 count > 1 ? near[count - 1] : "");
	if (other && !machine->platform && !gpmu_has_core_pmu())
		return gpmu_fail_no_pmu();
	if (other)
		return gpmu_fail(GPMU_ERROR_UNKNOWN, ENOENT,
				 "unknown event '%s': %s has it, but this processor does not; %s",
				 name, other->title, advice);
	return gpmu_fail(GPMU_ERROR_UNKNOWN, ENOENT, "unknown event '%.200s'; %s", name, advice);
}
