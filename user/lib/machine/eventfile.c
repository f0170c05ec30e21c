// SPDX-License-Identifier: LGPL-2.1-or-later
/* More names, from Intel's perfmon files and Linux's pmu-events files. */
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "event/events.h"

#define MAX_FILE_MIB 64

struct loader {
	struct gpmu_machine *machine;
	const char *path;
	char *text; /* the whole file */
	size_t size;
	const char *event; /* the one being read */
	size_t nr_named; /* entries with an EventName, up to that one */
	json_t *seen; /* a set of lower-case names */
	struct gpmu_name **names;
	size_t count;
};

enum field {
	CODE,
	UMASK,
	UMASK_EXT,
	CMASK,
	INVERT,
	EDGE,
	ANY_THREAD,
	MSR_INDEX,
	PORT_MASK,
	FC_MASK,
	NR_FIELDS,
};

static const struct {
	const char *key;
	const char *term; /* for an uncore PMU */
	uint64_t max;
} fields[NR_FIELDS] = {
	[CODE] = { "EventCode", "event", 0xffff },
	[UMASK] = { "UMask", "umask", UINT64_MAX },
	[UMASK_EXT] = { "UMaskExt", NULL, UINT32_MAX },
	[CMASK] = { "CounterMask", "thresh", 0xff },
	[INVERT] = { "Invert", "inv", 1 },
	[EDGE] = { "EdgeDetect", "edge", 1 },
	[ANY_THREAD] = { "AnyThread", NULL, 1 },
	[MSR_INDEX] = { "MSRIndex", NULL, UINT32_MAX },
	[PORT_MASK] = { "PortMask", "ch_mask", UINT32_MAX },
	[FC_MASK] = { "FCMask", "fc_mask", UINT32_MAX },
};

static const char *string_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* The line of the current entry's EventName. Jansson keeps no positions. */
static int entry_line(const struct loader *loader)
{
	static const char key[] = "\"EventName\"";
	size_t seen = 0;
	int line = 1;

	for (const char *c = loader->text; *c && seen < loader->nr_named; c++) {
		line += *c == '\n';
		seen += !strncmp(c, key, sizeof(key) - 1);
	}
	return line;
}

/* Numbers are usually strings. Of a list such as "0x2A, 0x2B", the first will do. */
static int read_field(const struct loader *loader, const json_t *object, enum field field,
		      uint64_t *number)
{
	const json_t *value = json_object_get(object, fields[field].key);
	char first[32] = "";
	bool valid;

	*number = json_integer_value(value);
	if (json_is_string(value)) {
		valid = sscanf(json_string_value(value), " %31[^, ]", first) != 1 ||
			gpmu_parse_number(first, number);
	} else {
		valid = !value || json_is_null(value) || json_is_integer(value);
	}
	if (valid && *number <= fields[field].max)
		return 0;
	return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
			 "%s, line %d: the %s of %s is not a number from 0 to %#" PRIx64,
			 loader->path, entry_line(loader), fields[field].key, loader->event,
			 fields[field].max);
}

static void encode_core(const struct gpmu_machine *machine, const uint64_t *values,
			struct gpmu_name *name)
{
	/* Intel's files give the fixed counters' events as code 0, with the counter in the umask. */
	static const uint16_t fixed[] = { 0, 0x00c0, 0x003c, GPMU_X86_REF_CYCLES, GPMU_X86_SLOTS };
	uint64_t *config = &name->entry.config;

	if (machine->arch == GPMU_TABLE_ARM64)
		*config = values[CODE];
	else if (machine->platform && !values[CODE] && values[UMASK] < ARRAY_SIZE(fixed))
		*config = fixed[values[UMASK]];
	else /* AMD's codes have twelve bits. */
		*config = (values[CODE] & 0xff) | values[CODE] >> 8 << 32 | values[UMASK] << 8 |
			  values[EDGE] << 18 | values[INVERT] << 23 | values[CMASK] << 24;

	if (values[MSR_INDEX])
		name->terms = "a filter register";
	else if (values[ANY_THREAD])
		name->terms = "the AnyThread bit";
	else if (values[UMASK_EXT] || values[UMASK] > 0xff)
		name->terms = "an extended unit mask";
	if (name->terms)
		name->entry.flags = GPMU_CATALOG_UNSUPPORTED;
	else
		gpmu_catalog_classify(machine, &name->entry);
}

static void name_pmu(char *pmu, size_t size, const char *unit)
{
	static const char *const renamed[][2] = {
		{ "cbo", "uncore_cbox" },   { "sbo", "uncore_sbox" }, { "qpi ll", "uncore_qpi" },
		{ "upi ll", "uncore_upi" }, { "l3pmc", "amd_l3" },    { "dfpmc", "amd_df" },
	};

	gpmu_lower_case(pmu, size, unit);
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (!strcmp(pmu, renamed[i][0]))
			snprintf(pmu, size, "%s", renamed[i][1]);
}

static void write_terms(char *terms, size_t size, const json_t *object, uint64_t *values)
{
	const char *filter = string_of(object, "Filter"), *counter = string_of(object, "Counter");
	int used = 0;

	/* An I/O event's extension repeats its port and function masks. */
	if (!values[PORT_MASK] && !values[FC_MASK])
		values[UMASK] |= values[UMASK_EXT] << 8;
	if (counter && gpmu_same_name(counter, "fixed")) {
		values[CODE] = 0xff;
		values[UMASK] = 0;
	}
	for (int i = 0; i < NR_FIELDS; i++)
		if (fields[i].term && (values[i] || i == CODE))
			used += snprintf(terms + used, size - used, "%s=%#" PRIx64 ",",
					 fields[i].term, values[i]);
	if (filter && strchr(filter, '='))
		snprintf(terms + used, size - used, "%s", filter);
}

/* Copies a name and its strings into one allocation. */
static int keep(struct loader *loader, const struct gpmu_name *model)
{
	const char *const from[] = { model->entry.name, model->entry.description, model->pmu,
				     model->terms };
	const char *to[ARRAY_SIZE(from)] = {};
	size_t size = sizeof(*model);
	struct gpmu_name *name;
	char *text;

	for (size_t i = 0; i < ARRAY_SIZE(from); i++)
		size += from[i] ? strlen(from[i]) + 1 : 0;
	name = malloc(size);
	if (!name)
		return gpmu_fail_memory();
	text = (char *)(name + 1);
	for (size_t i = 0; i < ARRAY_SIZE(from); i++) {
		if (!from[i])
			continue;
		gpmu_hide_controls(memcpy(text, from[i], strlen(from[i]) + 1));
		to[i] = text;
		text += strlen(text) + 1;
	}
	*name = *model;
	name->entry.name = to[0];
	name->entry.description = to[1];
	name->pmu = to[2];
	name->terms = to[3];
	loader->names[loader->count++] = name;
	return 0;
}

static bool is_new(struct loader *loader, const char *name)
{
	char lower[GPMU_MAX_TEXT];

	gpmu_lower_case(lower, sizeof(lower), name);
	if (json_object_get(loader->seen, lower))
		return false;
	json_object_set_new_nocheck(loader->seen, lower, json_true());
	return true;
}

static int load_event(struct loader *loader, const json_t *object)
{
	const char *unit = string_of(object, "Unit");
	struct gpmu_name name = {
		.entry.name = loader->event,
		.entry.description = string_of(object, "BriefDescription") ?: "",
		.entry.kind = GPMU_CATALOG_FILE,
	};
	char pmu[64], terms[GPMU_MAX_TEXT];
	uint64_t values[NR_FIELDS];

	for (int i = 0; i < NR_FIELDS; i++)
		if (read_field(loader, object, i, &values[i]))
			return gpmu_failure();
	if (!json_object_get(object, "EventCode") && !json_object_get(object, "UMask"))
		return 0;
	if (unit && *unit && !gpmu_is_core_pmu(unit)) {
		name_pmu(pmu, sizeof(pmu), unit);
		write_terms(terms, sizeof(terms), object, values);
		name.source = GPMU_SOURCE_PMU;
		name.pmu = pmu;
		name.terms = terms;
	} else if (loader->machine->arch == GPMU_TABLE_ARM64 && json_object_get(object, "UMask")) {
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "%s describes an x86 processor, and this one is Arm",
				 loader->path);
	} else {
		encode_core(loader->machine, values, &name);
	}
	return is_new(loader, loader->event) ? keep(loader, &name) : 0;
}

static int load_list(struct loader *loader, const json_t *list)
{
	const struct gpmu_catalog_entry *known;
	size_t nr_events = 0, i;
	const json_t *object;

	for (i = 0; (known = gpmu_catalog_get(loader->machine, i)); i++)
		is_new(loader, known->name);
	json_array_foreach(list, i, object) {
		/* This entry refers by name to an event that Arm's architecture defines. */
		nr_events += !!string_of(object, "ArchStdEvent");
		loader->nr_named += !!json_object_get(object, "EventName");
		loader->event = string_of(object, "EventName");
		if (!loader->event)
			continue;
		nr_events++;
		if (load_event(loader, object))
			return gpmu_failure();
	}
	if (!nr_events)
		return gpmu_fail(
			GPMU_ERROR_INVALID, EINVAL,
			"%s has no entry with an EventName; give an Intel perfmon or Linux pmu-events file of events",
			loader->path);
	return 0;
}

static int publish(struct loader *loader)
{
	struct gpmu_machine *machine = loader->machine;
	struct gpmu_name **all;

	gpmu_lock();
	all = reallocarray(machine->loaded, machine->nr_loaded + loader->count + 1,
			   sizeof(struct gpmu_name *));
	if (all) {
		machine->loaded = all;
		for (size_t i = 0; i < loader->count; i++)
			all[machine->nr_loaded++] = loader->names[i];
	}
	gpmu_unlock();
	return all ? 0 : gpmu_fail_memory();
}

static int read_file(struct loader *loader)
{
	FILE *file = fopen(loader->path, "re");
	size_t room = 0;
	int err = 0;

	if (!file)
		return gpmu_fail(GPMU_ERROR_SYSTEM, errno, "cannot open %s: %m", loader->path);
	/* It may be a pipe, whose size shows only at its end. */
	while (!err && loader->size == room) {
		char *text;

		if (room >> 20 >= MAX_FILE_MIB) {
			err = gpmu_fail(GPMU_ERROR_LIMIT, E2BIG, "%s is larger than %d MiB",
					loader->path, MAX_FILE_MIB);
			break;
		}
		room = room ? 2 * room : 1 << 16;
		text = realloc(loader->text, room + 1);
		if (!text) {
			err = gpmu_fail_memory();
			break;
		}
		loader->text = text;
		loader->size += fread(text + loader->size, 1, room - loader->size, file);
		text[loader->size] = '\0';
		if (ferror(file))
			err = gpmu_fail(GPMU_ERROR_SYSTEM, errno, "cannot read %s: %m",
					loader->path);
	}
	fclose(file);
	return err;
}

static int load_text(struct loader *loader)
{
	/* Jansson takes no byte order mark. */
	const size_t mark = loader->size >= 3 && !memcmp(loader->text, "\xef\xbb\xbf", 3) ? 3 : 0;
	json_error_t error;
	json_t *root = json_loadb(loader->text + mark, loader->size - mark, 0, &error);
	const json_t *list;
	int err;

	if (!root)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "%s, line %d: %s; it must be JSON in UTF-8", loader->path,
				 error.line, error.text);
	list = json_is_array(root) ? root : json_object_get(root, "Events");
	loader->seen = json_object();
	loader->names = calloc(json_array_size(list) + 1, sizeof(struct gpmu_name *));
	if (loader->seen && loader->names)
		err = load_list(loader, list) ?: publish(loader);
	else
		err = gpmu_fail_memory();
	while (err && loader->names && loader->count)
		free(loader->names[--loader->count]);
	free(loader->names);
	json_decref(loader->seen);
	json_decref(root);
	return err;
}

int gpmu_machine_load_events(struct gpmu_machine *machine, const char *path)
{
	struct loader loader = { .machine = gpmu_machine_or_shared(machine), .path = path };
	int err;

	if (!loader.machine)
		return gpmu_failure();
	err = read_file(&loader) ?: load_text(&loader);
	free(loader.text);
	return err ?: (int)loader.count;
}
