// SPDX-License-Identifier: LGPL-2.1-or-later
/* The names that a machine knows. */
#include <ctype.h>
#include <search.h>
#include <stdlib.h>

#include "machine/machine.h"

static const struct software {
	const char *name;
	const char *description;
	uint8_t config;
	enum gpmu_source source;
	enum gpmu_event_kind kind;
} software[] = {
#define CLOCK(config, kind) (config), GPMU_SOURCE_CLOCK, GPMU_EVENT_KIND_##kind
#define KERNEL(config) PERF_COUNT_SW_##config, GPMU_SOURCE_SOFTWARE, 0
	{ "task-clock", "CPU time of the target", CLOCK(PERF_COUNT_SW_TASK_CLOCK, CPU_TIME) },
	{ "cpu-clock", "Time on a CPU's own clock", CLOCK(PERF_COUNT_SW_CPU_CLOCK, CPU_TIME) },
	{ "duration_time", "Time that passed while counting", CLOCK(0, DURATION) },
	{ "user_time", "CPU time of a task in user mode", CLOCK(0, USER_TIME) },
	{ "system_time", "CPU time of a task in the kernel", CLOCK(0, SYSTEM_TIME) },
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
	name->kind = event->kind;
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

static int capital(char letter)
{
	return toupper_l((unsigned char)letter, gpmu_c_locale());
}

/* In capitals, which is how the platforms' tables are sorted. */
int gpmu_compare_names(const void *a, const void *b)
{
	const char *left = ((const struct gpmu_name *)a)->entry.name;
	const char *right = ((const struct gpmu_name *)b)->entry.name;

	for (; *left && capital(*left) == capital(*right); left++)
		right++;
	return capital(*left) - capital(*right);
}

const struct gpmu_name *gpmu_catalog_lookup(struct gpmu_machine *machine, const char *name)
{
	const size_t nr_unsorted = gpmu_table_nr_generics + ARRAY_SIZE(software);
	const struct gpmu_name key = { .entry.name = name }, *known = NULL;
	struct gpmu_name **loaded;

	gpmu_lock();
	for (size_t i = 0; !known && i < nr_unsorted && name_at(machine, i); i++)
		if (gpmu_same_name(name_at(machine, i)->entry.name, name))
			known = name_at(machine, i);
	if (!known && machine->builtin)
		known = bsearch(&key, machine->builtin + nr_unsorted,
				machine->nr_builtin - nr_unsorted, sizeof(key), gpmu_compare_names);
	loaded = known ? NULL : tfind(&key, &machine->loaded_by_name, gpmu_compare_names);
	gpmu_unlock();
	return loaded ? *loaded : known;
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

size_t gpmu_catalog_suggest(struct gpmu_machine *machine, const char *name, const char **names,
			    size_t max)
{
	struct gpmu_suggestions near = { .wanted = name, .names = names, .max = max };
	const struct gpmu_catalog_entry *entry;

	for (size_t i = 0; (entry = gpmu_catalog_get(machine, i)); i++)
		gpmu_suggestions_offer(&near, entry->name);
	return near.count;
}
