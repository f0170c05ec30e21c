// SPDX-License-Identifier: LGPL-2.1-or-later
/* More names, from Intel's perfmon files and Linux's pmu-events files. */
#include <dirent.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "event/events.h"

#define MAX_FILE_MIB 64
/* A file with this many core events is taken for a vendor's, and not for one written by hand. */
#define MIN_VENDOR_EVENTS 16
/* A table lacks few of its processor's countable events: at most one in this many. */
#define NEW_NAME_RARITY 10
/* Linux keeps Arm's architectural events this far above a processor's, as in arm/neoverse-n2-v2. */
#define STANDARD_DEPTH 2

struct loader {
	struct gpmu_machine *machine;
	const char *path; /* of the file that is being read */
	const char *event; /* the one being read */
	json_t *entries; /* those of every file that name an event */
	json_t *standard; /* Arm's architectural events, once an entry refers to one */
	char processor[200]; /* that a header names, or "" */
	struct gpmu_name **names;
	size_t count, capacity;
	/* The files' core events, against the platform's table. */
	size_t nr_core, nr_agreeing, nr_countable;
	bool disagreeing;
	bool has_periods; /* for sampling, as Intel gives them */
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
			 "%s: the %s of %s is not a number from 0 to %#" PRIx64, loader->path,
			 fields[field].key, loader->event, fields[field].max);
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
		name->terms = "a filter register, which guests do not have";
	else if (values[ANY_THREAD])
		name->terms = "the AnyThread bit, which guests do not have";
	else if (values[UMASK_EXT] || values[UMASK] > 0xff)
		name->terms = "an extended unit mask, which guests do not have";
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
	if (gpmu_grow(&loader->names, &loader->capacity, loader->count, sizeof(struct gpmu_name *)))
		return gpmu_failure();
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

static void compare_with_table(struct loader *loader, const struct gpmu_name *name, bool fixed)
{
	const struct gpmu_name *known = gpmu_catalog_lookup(loader->machine, name->entry.name);

	loader->nr_core++;
	if (!known || known->entry.kind != GPMU_CATALOG_TABLE)
		loader->nr_countable += name->entry.tier != GPMU_TIER_OFF;
	/* The tables give some fixed counters' events a general counter's encoding. */
	else if (fixed || known->entry.config == name->entry.config)
		loader->nr_agreeing++;
	else
		loader->disagreeing = true;
}

/*
 * Vendors reuse codes, so another processor's file would count the wrong events. No file says
 * reliably whose it is, but the right one agrees with the table and adds little that can be counted.
 */
static int check_processor(const struct loader *loader, const char *path)
{
	const struct gpmu_table_platform *platform = loader->machine->platform;
	const bool vendors = *loader->processor || loader->has_periods ||
			     loader->nr_core >= MIN_VENDOR_EVENTS;

	if (!platform || !platform->cpu_mask || !vendors ||
	    (!loader->disagreeing && loader->nr_countable * NEW_NAME_RARITY <= loader->nr_agreeing))
		return 0;
	return gpmu_fail(
		GPMU_ERROR_INVALID, EINVAL,
		"%s is for %s, and this is %s, where its codes mean other events; give this processor's file, or none, since the names that a guest can count are built in",
		path, *loader->processor ? loader->processor : "another processor",
		platform->title);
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
		compare_with_table(loader, &name, !values[CODE]);
		loader->has_periods |= !!json_object_get(object, "SampleAfterValue");
	}
	return keep(loader, &name);
}

struct reader {
	FILE *file;
	size_t size; /* read so far */
};

/* Jansson's callback. The file may be a pipe, whose size shows only at its end. */
static size_t read_more(void *buffer, size_t size, void *data)
{
	struct reader *reader = data;

	size = reader->size >> 20 < MAX_FILE_MIB ? fread(buffer, 1, size, reader->file) : 0;
	/* Jansson takes no byte order mark. */
	if (!reader->size && size >= 3 && !memcmp(buffer, "\xef\xbb\xbf", 3))
		memset(buffer, ' ', 3);
	reader->size += size;
	return size;
}

static json_t *read_json(const char *path)
{
	struct reader reader = { .file = fopen(path, "re") };
	json_error_t error;
	json_t *root;

	if (!reader.file) {
		gpmu_fail(GPMU_ERROR_SYSTEM, errno, "cannot open %s: %m", path);
		return NULL;
	}
	root = json_load_callback(read_more, &reader, 0, &error);
	if (!root && ferror(reader.file))
		gpmu_fail(GPMU_ERROR_SYSTEM, errno, "cannot read %s: %m", path);
	else if (!root && reader.size >> 20 >= MAX_FILE_MIB)
		gpmu_fail(GPMU_ERROR_LIMIT, E2BIG, "%s is larger than %d MiB", path, MAX_FILE_MIB);
	else if (!root)
		gpmu_fail(GPMU_ERROR_INVALID, EINVAL, "%s, line %d: %s; it must be JSON in UTF-8",
			  path, error.line, error.text);
	fclose(reader.file);
	return root;
}

/* Reads the files of Arm's architecture that lie beside the one being read, or above it. */
static int read_standard(struct loader *loader)
{
	static const char *const files[] = { "common-and-microarch.json", "recommended.json" };
	const char *slash = strrchr(loader->path, '/');
	const int length = slash ? (int)(slash + 1 - loader->path) : 0;
	char path[PATH_MAX];

	loader->standard = json_array();
	if (!loader->standard)
		return gpmu_fail_memory();
	for (size_t i = 0; i < (STANDARD_DEPTH + 1) * ARRAY_SIZE(files); i++) {
		const int up = (int)(i / ARRAY_SIZE(files) * strlen("../"));
		json_t *root;
		int err;

		snprintf(path, sizeof(path), "%.*s%.*s%s", length, loader->path, up, "../../",
			 files[i % ARRAY_SIZE(files)]);
		if (access(path, F_OK))
			continue;
		root = read_json(path);
		if (!root)
			return gpmu_failure();
		err = json_is_array(root) && json_array_extend(loader->standard, root);
		json_decref(root);
		if (err)
			return gpmu_fail_memory();
	}
	return 0;
}

/* An entry that only refers, by name, to an event that Arm's architecture defines. */
static int load_reference(struct loader *loader)
{
	const struct gpmu_name undefined = {
		.entry = { .name = loader->event,
			   .description = "",
			   .flags = GPMU_CATALOG_UNSUPPORTED,
			   .kind = GPMU_CATALOG_FILE },
		.terms =
			"its code from Linux's common-and-microarch.json or recommended.json, beside its own file or given before it",
	};
	const json_t *object;
	size_t i;

	if (loader->machine->arch != GPMU_TABLE_ARM64)
		return gpmu_fail(GPMU_ERROR_INVALID, EINVAL,
				 "%s describes an Arm processor, and this one is x86",
				 loader->path);
	if (gpmu_catalog_lookup(loader->machine, loader->event))
		return 0;
	if (!loader->standard && read_standard(loader))
		return gpmu_failure();
	json_array_foreach(loader->standard, i, object)
		if (gpmu_same_name(string_of(object, "EventName") ?: "", loader->event))
			return load_event(loader, object);
	return keep(loader, &undefined);
}

static const char *name_of(const json_t *object)
{
	return string_of(object, "EventName") ?: string_of(object, "ArchStdEvent");
}

static int load_file(struct loader *loader, const char *path)
{
	static const char title[] = "Events for ";
	json_t *root = read_json(path), *object;
	const json_t *list = json_is_array(root) ? root : json_object_get(root, "Events");
	const char *whose = strstr(string_of(json_object_get(root, "Header"), "Info") ?: "", title);
	int err = root ? 0 : gpmu_failure();

	loader->path = path;
	if (whose && !*loader->processor)
		snprintf(loader->processor, sizeof(loader->processor), "%s", whose + strlen(title));
	for (size_t i = 0; !err && (object = json_array_get(list, i)); i++) {
		loader->event = name_of(object);
		/* Arm's metrics refer to the architecture's in the same way. */
		if (!loader->event || json_object_get(object, "MetricExpr"))
			continue;
		if (json_array_append(loader->entries, object))
			err = gpmu_fail_memory();
		else if (string_of(object, "EventName"))
			err = load_event(loader, object);
		else
			err = load_reference(loader);
	}
	json_decref(root);
	return err;
}

static int is_json(const struct dirent *entry)
{
	const char *dot = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && dot && gpmu_same_name(dot, ".json");
}

static int load_directory(struct loader *loader, const char *directory)
{
	struct dirent **entries = NULL;
	const int count = scandir(directory, &entries, is_json, versionsort);
	int err = 0;

	if (count < 0)
		return gpmu_fail(GPMU_ERROR_SYSTEM, errno, "cannot read %s: %m", directory);
	for (int i = 0; i < count; i++) {
		char *path = NULL;

		if (!err && asprintf(&path, "%s/%s", directory, entries[i]->d_name) < 0) {
			err = gpmu_fail_memory();
		} else if (!err) {
			err = load_file(loader, path);
			free(path);
		}
		free(entries[i]);
	}
	free(entries);
	return err;
}

/* Takes over the name. One that the machine knows already keeps its meaning. */
static int publish_name(struct gpmu_machine *machine, struct gpmu_name *name)
{
	struct gpmu_name **found = NULL;
	bool added;

	if (gpmu_catalog_lookup(machine, name->entry.name)) {
		free(name);
		return 0;
	}
	gpmu_lock();
	if (!gpmu_grow(&machine->loaded, &machine->max_loaded, machine->nr_loaded,
		       sizeof(struct gpmu_name *)))
		found = tsearch(name, &machine->loaded_by_name, gpmu_compare_names);
	added = found && *found == name;
	if (added)
		machine->loaded[machine->nr_loaded++] = name;
	gpmu_unlock();
	if (!added)
		free(name);
	return found ? added : gpmu_fail_memory();
}

/* Returns how many names are new. */
static int publish(struct loader *loader)
{
	struct gpmu_machine *machine = loader->machine;
	const json_t *object;
	int count = 0;
	size_t index;

	for (index = 0; index < loader->count; index++) {
		const int added = publish_name(machine, loader->names[index]);

		loader->names[index] = NULL;
		if (added < 0)
			return added;
		count += added;
	}
	json_array_foreach(loader->entries, index, object) {
		struct gpmu_name *name =
			(struct gpmu_name *)gpmu_catalog_lookup(machine, name_of(object));

		if (name)
			__atomic_or_fetch(&name->entry.flags, GPMU_CATALOG_LOADED,
					  __ATOMIC_RELAXED);
	}
	return count;
}

static int load(struct loader *loader, const char *path)
{
	struct stat status;
	const bool directory = !stat(path, &status) && S_ISDIR(status.st_mode);

	if (directory ? load_directory(loader, path) : load_file(loader, path))
		return gpmu_failure();
	if (!json_array_size(loader->entries))
		return gpmu_fail(
			GPMU_ERROR_INVALID, EINVAL,
			"%s has no entry with an EventName; give an Intel perfmon or Linux pmu-events file of events, or the directory that holds them",
			path);
	return check_processor(loader, path) ?: publish(loader);
}

int gpmu_machine_load_events(struct gpmu_machine *machine, const char *path)
{
	struct loader loader = { .machine = gpmu_machine_or_shared(machine) };
	int ret;

	if (!loader.machine)
		return gpmu_failure();
	loader.entries = json_array();
	ret = loader.entries ? load(&loader, path) : gpmu_fail_memory();
	while (loader.count)
		free(loader.names[--loader.count]);
	free(loader.names);
	json_decref(loader.entries);
	json_decref(loader.standard);
	return ret;
}
