// SPDX-License-Identifier: LGPL-2.1-or-later
/* The lines of a saved run that hold counts, and those that place their CPUs. */
#include <stdlib.h>
#include <string.h>

#include "saved/format.h"

/* By GPMU_ROW_* bit, enum gpmu_ioc_kind and cache level. */
static const char *const row_flags[] = { "offline", "gone", "missed", "privileged-exec", NULL };
static const char *const target_kinds[] = { "", "cpus", "thread", "process", "cgroup", NULL };
static const char *const cache_keys[GPMU_CACHE_LEVELS] = { "l1", "l2", "l3", "l4" };

int gpmu_saved_cpus_set(struct gpmu_saved_cpus *cpus, const struct gpmu_saved_cpu *cpu)
{
	const size_t number = (size_t)cpu->place.cpu;

	if (number >= cpus->count) {
		struct gpmu_saved_cpu *items =
			reallocarray(cpus->items, number + 1, sizeof(*items));

		if (!items)
			return gpmu_fail_memory();
		memset(&items[cpus->count], 0, (number + 1 - cpus->count) * sizeof(*items));
		*cpus = (struct gpmu_saved_cpus){ items, number + 1 };
	}
	if (!memcmp(&cpus->items[number], cpu, sizeof(*cpu)))
		return 0;
	cpus->items[number] = *cpu;
	return 1;
}

json_t *gpmu_cpu_encode(const struct gpmu_saved_cpu *cpu)
{
	const struct gpmu_place *place = &cpu->place;
	const int32_t *caches = cpu->sharing.caches;

	return json_pack("{ss, si, si, si, si, si, si, si, si, si, si}", "type", "cpu", "cpu",
			 place->cpu, "core", place->core, "die", place->die, "socket",
			 place->socket, "node", place->node, "cluster", cpu->sharing.cluster,
			 cache_keys[0], caches[0], cache_keys[1], caches[1], cache_keys[2],
			 caches[2], cache_keys[3], caches[3]);
}

int gpmu_cpu_decode(const json_t *json, struct gpmu_saved_cpus *cpus)
{
	struct gpmu_saved_cpu cpu = { .listed = true };
	int err = gpmu_json_get_id(json, "cpu", GPMU_MAX_CPUS - 1, &cpu.place.cpu)	 ?:
			  gpmu_json_get_id(json, "core", INT32_MAX, &cpu.place.core)	 ?:
			  gpmu_json_get_id(json, "die", INT32_MAX, &cpu.place.die)	 ?:
			  gpmu_json_get_id(json, "socket", INT32_MAX, &cpu.place.socket) ?:
			  gpmu_json_get_id(json, "node", INT32_MAX, &cpu.place.node)	 ?:
			  gpmu_json_get_id(json, "cluster", INT32_MAX, &cpu.sharing.cluster);

	for (size_t i = 0; !err && i < GPMU_CACHE_LEVELS; i++)
		err = gpmu_json_get_id(json, cache_keys[i], INT32_MAX, &cpu.sharing.caches[i]);
	if (!err && cpu.place.cpu < 0)
		return gpmu_fail_format("\"cpu\" is missing");
	return err || gpmu_saved_cpus_set(cpus, &cpu) < 0 ? gpmu_failure() : 0;
}

static json_t *encode_row(const struct gpmu_snapshot *snapshot, size_t index)
{
	const struct gpmu_row *row = &snapshot->rows[index];
	json_t *values = json_array();

	for (size_t i = 0; i < snapshot->nr_events; i++) {
		const struct gpmu_value *value = gpmu_snapshot_value(snapshot, index, i);

		values = gpmu_json_append(values,
					  json_pack("{so, so, so, so, so}", "count",
						    gpmu_json_from_u64(value->count), "raw",
						    gpmu_json_from_u64(value->raw), "enabled_ns",
						    gpmu_json_from_u64(value->enabled_ns),
						    "running_ns",
						    gpmu_json_from_u64(value->running_ns), "flags",
						    gpmu_json_from_count_flags(value->flags)));
	}
	return json_pack("{si, si, sI, so, so}", "target", row->target, "cpu", row->place.cpu,
			 "cpus", (json_int_t)row->nr_cpus, "flags",
			 gpmu_json_from_flags(row->flags, row_flags), "values", values);
}

static json_t *encode_target(const struct gpmu_saved_part *part,
			     const struct gpmu_target_info *target)
{
	return json_pack("{ss, so, so, so, sI}", "kind", target_kinds[target->kind], "id",
			 gpmu_json_from_u64(target->id), "name", gpmu_json_from_text(target->name),
			 "label", gpmu_json_from_text(part->labels[target->number]), "key",
			 (json_int_t)part->keys[target->number]);
}

static json_t *encode_part(const struct gpmu_saved_part *part)
{
	const struct gpmu_snapshot *snapshot = part->snapshot;
	const struct gpmu_description *description = snapshot->description;
	json_t *targets = json_array(), *rows = json_array(), *columns = json_array();

	for (size_t i = 0; i < description->nr_targets; i++) {
		/* A target that was removed keeps its place. */
		while (targets && json_array_size(targets) < (size_t)description->targets[i].number)
			targets = gpmu_json_append(targets, json_null());
		targets = gpmu_json_append(targets, encode_target(part, &description->targets[i]));
	}
	for (size_t i = 0; i < snapshot->nr_rows; i++)
		rows = gpmu_json_append(rows, encode_row(snapshot, i));
	for (size_t i = 0; i < snapshot->nr_events; i++)
		columns = gpmu_json_append(columns, gpmu_json_from_u64(
							    part->columns ? part->columns[i] : i));
	return json_pack("{ss, so, so, so, so}", "backend", gpmu_backend_name(description->backend),
			 "span_ns", gpmu_json_from_u64(snapshot->elapsed_ns), "events", columns,
			 "targets", targets, "rows", rows);
}

json_t *gpmu_reading_encode(const struct gpmu_saved_reading *reading, uint64_t run)
{
	const bool has_usage = reading->is_run && reading->has_usage;
	json_t *parts = json_array();

	for (size_t i = 0; i < reading->nr_parts; i++)
		parts = gpmu_json_append(parts, encode_part(&reading->parts[i]));
	return json_pack("{ss, so, so, so*, so*, so*, so*, so*, so}", "type",
			 reading->is_run ? "run" : "interval", "run", gpmu_json_from_u64(run),
			 "elapsed_ns", gpmu_json_from_u64(reading->elapsed_ns), "status",
			 reading->is_run ? json_integer(reading->status) : NULL, "omitted",
			 reading->omitted ? json_true() : NULL, "user_ns",
			 has_usage ? gpmu_json_from_u64(reading->user_ns) : NULL, "system_ns",
			 has_usage ? gpmu_json_from_u64(reading->system_ns) : NULL, "items",
			 reading->nr_items ? gpmu_json_from_u64(reading->nr_items) : NULL, "parts",
			 parts);
}

static int decode_value(const json_t *json, struct gpmu_value *value)
{
	if (gpmu_json_get_u64(json, "count", &value->count) ||
	    gpmu_json_get_u64(json, "raw", &value->raw) ||
	    gpmu_json_get_u64(json, "enabled_ns", &value->enabled_ns) ||
	    gpmu_json_get_u64(json, "running_ns", &value->running_ns) ||
	    gpmu_json_get_count_flags(json, &value->flags))
		return gpmu_failure();
	return 0;
}

/* @values is room for those of one row. */
static int decode_row(const json_t *json, const struct gpmu_saved_cpus *cpus,
		      struct gpmu_value *values, struct gpmu_snapshot *snapshot)
{
	int32_t target, cpu;
	uint64_t nr_cpus;
	uint32_t flags;
	json_t *array;

	if (gpmu_json_get_id(json, "target", INT32_MAX, &target) ||
	    gpmu_json_get_id(json, "cpu", GPMU_MAX_CPUS - 1, &cpu) ||
	    gpmu_json_get_u64(json, "cpus", &nr_cpus) ||
	    gpmu_json_get_flags(json, "flags", row_flags, 0, &flags) ||
	    gpmu_json_get_array(json, "values", false, &array))
		return gpmu_failure();
	if (json_array_size(array) != snapshot->nr_events)
		return gpmu_fail_format("a row has %zu values for %zu events",
					json_array_size(array), snapshot->nr_events);
	if (cpu >= 0 && ((size_t)cpu >= cpus->count || !cpus->items[cpu].listed))
		return gpmu_fail_format("no earlier line describes CPU %d", cpu);
	for (size_t i = 0; i < snapshot->nr_events; i++)
		if (decode_value(json_array_get(array, i), &values[i]))
			return gpmu_failure();
	if (gpmu_snapshot_add_row(snapshot, target, cpu < 0 ? NULL : &cpus->items[cpu].place,
				  (uint32_t)nr_cpus, flags, values) >= 0)
		return 0;
	if (gpmu_error_kind() != GPMU_ERROR_INVALID)
		return gpmu_failure();
	return gpmu_fail_format("a row is out of order, or of a target that is not listed");
}

static int decode_rows(const json_t *json, const struct gpmu_saved_cpus *cpus,
		       struct gpmu_snapshot *snapshot)
{
	struct gpmu_value *values = gpmu_alloc(snapshot->nr_events, sizeof(*values));
	json_t *array = NULL;
	int err = values ? gpmu_json_get_array(json, "rows", false, &array) : gpmu_failure();

	for (size_t i = 0; !err && i < json_array_size(array); i++)
		err = decode_row(json_array_get(array, i), cpus, values, snapshot);
	free(values);
	return err;
}

static int decode_targets(const json_t *json, struct gpmu_snapshot *snapshot,
			  struct gpmu_saved_part *part)
{
	const char **labels;
	int64_t *keys;
	json_t *array;

	if (gpmu_json_get_array(json, "targets", false, &array))
		return gpmu_failure();
	part->labels = labels = gpmu_alloc(json_array_size(array), sizeof(*labels));
	part->keys = keys = gpmu_alloc(json_array_size(array), sizeof(*keys));
	if (!labels || !keys)
		return gpmu_failure();
	for (size_t i = 0; i < json_array_size(array); i++) {
		json_t *target = json_array_get(array, i);
		const char *kind, *name;
		uint64_t id, key;

		if (json_is_null(target))
			continue;
		if (gpmu_json_unpack(target, "a target", "{ss, ss, ss}", "kind", &kind, "name",
				     &name, "label", &labels[i]) ||
		    gpmu_json_get_u64(target, "id", &id) || gpmu_json_get_u64(target, "key", &key))
			return gpmu_failure();
		if (key > INT32_MAX || !gpmu_word_index(kind, target_kinds, 0))
			return gpmu_fail_format("target %zu has an unknown kind or too high a key",
						i);
		keys[i] = (int64_t)key;
		if (gpmu_snapshot_add_target(snapshot, (int)i,
					     gpmu_word_index(kind, target_kinds, 0), id, name))
			return gpmu_failure();
	}
	return 0;
}

/* Fills @own with the part's events. @taken says, by event of the file, whether a part has it. */
static int decode_columns(const json_t *json, const struct gpmu_events *events, bool *taken,
			  struct gpmu_events *own, struct gpmu_saved_part *part)
{
	size_t *columns;
	json_t *array;

	if (gpmu_json_get_array(json, "events", false, &array))
		return gpmu_failure();
	part->columns = columns = gpmu_alloc(json_array_size(array), sizeof(*columns));
	for (size_t i = 0; columns && i < json_array_size(array); i++) {
		const json_t *item = json_array_get(array, i);

		columns[i] = (size_t)json_integer_value(item);
		if (!json_is_integer(item) || columns[i] >= events->count || taken[columns[i]] ||
		    (i && columns[i] < columns[i - 1]))
			return gpmu_fail_format(
				"a part's event is unknown, repeated or out of order");
		taken[columns[i]] = true;
		if (gpmu_events_append(own, events, columns[i], 1) < 0)
			return gpmu_failure();
	}
	if (columns && !own->count)
		return gpmu_fail_format("a part has no events");
	return columns ? 0 : gpmu_failure();
}

static int decode_part(json_t *json, const struct gpmu_events *events, bool *taken,
		       const struct gpmu_saved_cpus *cpus, struct gpmu_saved_part *part)
{
	struct gpmu_events *own = gpmu_events_new(events->machine);
	struct gpmu_snapshot *snapshot = NULL;
	const char *backend;
	uint64_t span_ns;

	if (own && !gpmu_json_unpack(json, "a part", "{ss}", "backend", &backend) &&
	    !gpmu_json_get_u64(json, "span_ns", &span_ns) &&
	    !decode_columns(json, events, taken, own, part))
		snapshot = gpmu_snapshot_new(own,
					     strcmp(backend, "gpmu") ? GPMU_BACKEND_PERF :
								       GPMU_BACKEND_GPMU,
					     0, span_ns);
	gpmu_events_free(own);
	part->snapshot = snapshot;
	if (!snapshot)
		return gpmu_failure();
	return decode_targets(json, snapshot, part) ?: decode_rows(json, cpus, snapshot);
}

int gpmu_reading_decode(json_t *json, const struct gpmu_saved_info *info,
			const struct gpmu_saved_cpus *cpus, struct gpmu_saved_reading *reading)
{
	const struct gpmu_events *events = info->events;
	bool taken[GPMU_MAX_LIST] = {};
	struct gpmu_saved_part *parts;
	const char *type;
	int omitted = 0;
	json_t *array;

	*reading = (struct gpmu_saved_reading){ .has_usage = json_object_get(json, "user_ns") };
	if (gpmu_json_unpack(json, "the line", "{ss, s?i, s?b}", "type", &type, "status",
			     &reading->status, "omitted", &omitted) ||
	    gpmu_json_get_u64(json, "elapsed_ns", &reading->elapsed_ns) ||
	    (reading->has_usage && (gpmu_json_get_u64(json, "user_ns", &reading->user_ns) ||
				    gpmu_json_get_u64(json, "system_ns", &reading->system_ns))) ||
	    gpmu_json_get_array(json, "parts", false, &array))
		return gpmu_failure();
	reading->is_run = !strcmp(type, "run");
	reading->omitted = omitted;
	reading->parts = parts = gpmu_alloc(json_array_size(array), sizeof(*parts));
	if (!parts)
		return gpmu_failure();
	reading->nr_parts = json_array_size(array);
	for (size_t i = 0; i < reading->nr_parts; i++)
		if (decode_part(json_array_get(array, i), events, taken, cpus, &parts[i]))
			return gpmu_failure();
	if (!reading->nr_parts && reading->is_run && info->kind != GPMU_SAVED_COUNTS)
		return 0;
	for (size_t i = 0; i < events->count; i++)
		if (!taken[i])
			return gpmu_fail_format("no part has event %zu", i);
	return 0;
}

void gpmu_reading_free(struct gpmu_saved_reading *reading)
{
	for (size_t i = 0; i < reading->nr_parts; i++) {
		const struct gpmu_saved_part *part = &reading->parts[i];

		gpmu_snapshot_free((struct gpmu_snapshot *)part->snapshot);
		free((void *)part->columns);
		free((void *)part->labels);
		free((void *)part->keys);
	}
	free((void *)reading->parts);
	*reading = (struct gpmu_saved_reading){};
}
