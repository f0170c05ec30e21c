/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The lines of a saved run, to and from JSON. gpmu-saved(5) is their specification: a key or a word
 * may be added, but none may ever go or change its meaning.
 *
 * The encoders return NULL when memory runs out, and leave the error to their caller.
 */
#ifndef GPMU_SAVED_FORMAT_H
#define GPMU_SAVED_FORMAT_H

#include <gpmu/json.h>

#include "snapshot/snapshot.h"

#pragma GCC visibility push(hidden)

#define GPMU_SAVED_VERSION 1

/* json.c. A list of words ends with NULL. */

json_t *gpmu_json_from_texts(const char *const *texts);
json_t *gpmu_json_from_u64(uint64_t number);
json_t *gpmu_json_from_indices(const size_t *indices, size_t count);
/* The words for the bits of @flags. */
json_t *gpmu_json_from_flags(uint32_t flags, const char *const *words);
/* Takes over @item. If either is NULL, or on failure, it frees both and returns NULL. */
json_t *gpmu_json_append(json_t *array, json_t *item);

int gpmu_fail_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* json_unpack(), with an error that names @what. */
int gpmu_json_unpack(json_t *json, const char *what, const char *format, ...);
int gpmu_json_get_u64(const json_t *object, const char *key, uint64_t *number);
/* A number from -1 to @max. It is -1 if the key is missing. */
int gpmu_json_get_id(const json_t *object, const char *key, int32_t max, int32_t *id);
/* An array, which may be missing if @optional. */
int gpmu_json_get_array(const json_t *object, const char *key, bool optional, json_t **array);
/* The index of @word, or else @missing. */
int gpmu_word_index(const char *word, const char *const *words, int missing);
/* An optional array of words, as bits. A word that is not among @words gives @unknown. */
int gpmu_json_get_flags(const json_t *object, const char *key, const char *const *words,
			uint32_t unknown, uint32_t *flags);
/* The same for GPMU_COUNT_*, whose key is "flags". */
json_t *gpmu_json_from_count_flags(uint32_t flags);
int gpmu_json_get_count_flags(const json_t *object, uint32_t *flags);

/* item.c. A decoded @item is for gpmu_item_free() even after a failure. */
json_t *gpmu_item_encode(const struct gpmu_saved_item *item, size_t nr_events, uint64_t run);
int gpmu_item_decode(json_t *json, size_t nr_events, struct gpmu_saved_item *item);
void gpmu_item_free(struct gpmu_saved_item *item);

/* header.c. A decoded @info points into @json, and is for gpmu_header_free() even after a failure. */
json_t *gpmu_header_encode(const struct gpmu_saved_info *info, const struct gpmu_metrics *metrics);
int gpmu_header_decode(json_t *json, struct gpmu_saved_info *info);
void gpmu_header_free(struct gpmu_saved_info *info);
int gpmu_header_add_metrics(const json_t *json, struct gpmu_metrics *metrics);

/* reading.c */

struct gpmu_saved_cpu {
	struct gpmu_place place;
	struct gpmu_sharing sharing;
	int32_t listed; /* a line has described it */
};

/* The CPUs as the lines so far describe them, by number. It starts out as zeroes. */
struct gpmu_saved_cpus {
	struct gpmu_saved_cpu *items;
	size_t count;
};

/* Returns 1 if that changed anything, 0 if not, or an error. */
int gpmu_saved_cpus_set(struct gpmu_saved_cpus *cpus, const struct gpmu_saved_cpu *cpu);
json_t *gpmu_cpu_encode(const struct gpmu_saved_cpu *cpu);
int gpmu_cpu_decode(const json_t *json, struct gpmu_saved_cpus *cpus);

/* A decoded @reading points into @json, and is for gpmu_reading_free() even after a failure. */
json_t *gpmu_reading_encode(const struct gpmu_saved_reading *reading, uint64_t run);
int gpmu_reading_decode(json_t *json, const struct gpmu_saved_info *info,
			const struct gpmu_saved_cpus *cpus, struct gpmu_saved_reading *reading);
void gpmu_reading_free(struct gpmu_saved_reading *reading);

#pragma GCC visibility pop

#endif
