// SPDX-License-Identifier: LGPL-2.1-or-later
/* The lines of a saved run that hold a region, or a row of a profile. */
#include <stdlib.h>
#include <string.h>

#include "saved/format.h"

/* A key whose number is 0 is left out. */
static json_t *encode_optional(uint64_t number)
{
	return number ? gpmu_json_from_u64(number) : NULL;
}

static int decode_optional(const json_t *json, const char *key, uint64_t *number)
{
	return json_object_get(json, key) ? gpmu_json_get_u64(json, key, number) : 0;
}

static json_t *encode_value(const struct gpmu_saved_value *value)
{
	return json_pack("{so, so*, so}", "count", gpmu_json_from_u64(value->count), "samples",
			 encode_optional(value->samples), "flags",
			 gpmu_json_from_count_flags(value->flags));
}

json_t *gpmu_item_encode(const struct gpmu_saved_item *item, size_t nr_events, uint64_t run)
{
	json_t *values = json_array();

	for (size_t i = 0; i < nr_events; i++)
		values = gpmu_json_append(values, encode_value(&item->values[i]));
	return json_pack("{ss, so, so, so, so*, sI, so*, so*, so*, so}", "type", "item", "run",
			 gpmu_json_from_u64(run), "name", gpmu_json_from_text(item->name), "object",
			 gpmu_json_from_text(item->object ?: ""), "depth",
			 encode_optional(item->depth), "thread", (json_int_t)item->thread, "calls",
			 encode_optional(item->calls), "elapsed_ns",
			 encode_optional(item->elapsed_ns), "cpu_ns", encode_optional(item->cpu_ns),
			 "values", values);
}

int gpmu_item_decode(json_t *json, size_t nr_events, struct gpmu_saved_item *item)
{
	struct gpmu_saved_value *values;
	const char *name, *object = "";
	int32_t thread, depth;
	json_t *array;

	*item = (struct gpmu_saved_item){};
	if (gpmu_json_unpack(json, "an item", "{ss, s?s}", "name", &name, "object", &object) ||
	    gpmu_json_get_id(json, "depth", INT32_MAX, &depth) ||
	    gpmu_json_get_id(json, "thread", INT32_MAX, &thread) ||
	    decode_optional(json, "calls", &item->calls) ||
	    decode_optional(json, "elapsed_ns", &item->elapsed_ns) ||
	    decode_optional(json, "cpu_ns", &item->cpu_ns) ||
	    gpmu_json_get_array(json, "values", false, &array))
		return gpmu_failure();
	if (json_array_size(array) != nr_events)
		return gpmu_fail_format("an item has %zu values for %zu events",
					json_array_size(array), nr_events);
	item->name = strdup(name);
	item->object = strdup(object);
	item->depth = depth < 0 ? 0 : (uint32_t)depth;
	item->thread = thread;
	item->values = values = calloc(nr_events, sizeof(*values));
	if (!item->name || !item->object || !values)
		return gpmu_fail_memory();
	for (size_t i = 0; i < nr_events; i++) {
		const json_t *value = json_array_get(array, i);

		if (gpmu_json_get_u64(value, "count", &values[i].count) ||
		    decode_optional(value, "samples", &values[i].samples) ||
		    gpmu_json_get_count_flags(value, &values[i].flags))
			return gpmu_failure();
	}
	return 0;
}

void gpmu_item_free(struct gpmu_saved_item *item)
{
	free((void *)item->name);
	free((void *)item->object);
	free((void *)item->values);
}
