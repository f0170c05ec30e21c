// SPDX-License-Identifier: LGPL-2.1-or-later
/* The other ways in which perf and libpfm write the names of the catalogue. */
#include <string.h>
#include <strings.h>

#include "machine/machine.h"

#define LIBPFM_CACHE "PERF_COUNT_HW_CACHE_"

/* A cache event is a cache, and then an operation and a result, each optional, in either order. */
static const char *const caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = "L1-dcache,l1-d,l1d,L1-data," LIBPFM_CACHE "L1D",
	[PERF_COUNT_HW_CACHE_L1I] = "L1-icache,l1-i,l1i,L1-instruction," LIBPFM_CACHE "L1I",
	[PERF_COUNT_HW_CACHE_LL] = "LLC,L2," LIBPFM_CACHE "LL",
	[PERF_COUNT_HW_CACHE_DTLB] = "dTLB,d-tlb,Data-TLB," LIBPFM_CACHE "DTLB",
	[PERF_COUNT_HW_CACHE_ITLB] = "iTLB,i-tlb,Instruction-TLB," LIBPFM_CACHE "ITLB",
	[PERF_COUNT_HW_CACHE_BPU] = "branch,branches,bpu,btb,bpc," LIBPFM_CACHE "BPU",
	[PERF_COUNT_HW_CACHE_NODE] = "node," LIBPFM_CACHE "NODE",
};

static const char *const operations[] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = "load,loads,read",
	[PERF_COUNT_HW_CACHE_OP_WRITE] = "store,stores,write",
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = "prefetch,prefetches,speculative-read,speculative-load",
};

static const char *const results[] = {
	[PERF_COUNT_HW_CACHE_RESULT_ACCESS] = "refs,Reference,ops,access",
	[PERF_COUNT_HW_CACHE_RESULT_MISS] = "misses,miss",
};

/* Moves @cursor past a word and its @separator, and returns the index of the word's list, or -1. */
static int take_word(const char **cursor, char separator, const char *const *lists, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		for (const char *word = lists[i]; *word; word += *word == ',') {
			const size_t length = strcspn(word, ",");
			const char *text = *cursor;

			if (!strncasecmp_l(text, word, length, gpmu_c_locale()) &&
			    (!text[length] || (text[length] == separator && text[length + 1]))) {
				*cursor += length + !!text[length];
				return (int)i;
			}
			word += length;
		}
	}
	return -1;
}

bool gpmu_is_cache_word(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(caches); i++)
		if (gpmu_list_has(caches[i], text))
			return true;
	return false;
}

static const char *cache_event(const char *text)
{
	const bool libpfm =
		!strncasecmp_l(text, LIBPFM_CACHE, strlen(LIBPFM_CACHE), gpmu_c_locale());
	const char separator = libpfm ? '.' : '-';
	int cache, operation, result;
	uint32_t config;

	/* To libpfm this is L1D.REPLACEMENT, and perf's l1d counts loads. */
	if (!strcmp(text, "L1D"))
		return NULL;
	cache = take_word(&text, separator, caches, ARRAY_SIZE(caches));
	operation = take_word(&text, separator, operations, ARRAY_SIZE(operations));
	result = take_word(&text, separator, results, ARRAY_SIZE(results));
	if (operation < 0)
		operation = take_word(&text, separator, operations, ARRAY_SIZE(operations));
	if (cache < 0 || *text)
		return NULL;
	config = cache | (operation < 0 ? PERF_COUNT_HW_CACHE_OP_READ : operation) << 8 |
		 (result < 0 ? PERF_COUNT_HW_CACHE_RESULT_ACCESS : result) << 16;
	for (size_t i = 0; i < gpmu_table_nr_generics; i++)
		if (gpmu_table_generics[i].perf_type == PERF_TYPE_HW_CACHE &&
		    gpmu_table_generics[i].perf_config == config)
			return gpmu_table_generics[i].name;
	return NULL;
}

/* libpfm writes PMU::EVENT:UMASK. A name means the same on any core, so the PMU is dropped. */
static void to_dots(const char *text, char *buffer, size_t size)
{
	const char *prefix_end = strstr(text, "::");

	snprintf(buffer, size, "%s", prefix_end ? prefix_end + 2 : text);
	for (char *colon = buffer; (colon = strchr(colon, ':'));)
		*colon = '.';
}

static const char *other_name(const char *name)
{
	for (size_t i = 0; i < gpmu_table_nr_synonyms; i++)
		if (gpmu_same_name(name, gpmu_table_synonyms[i].name))
			return gpmu_table_synonyms[i].event;
	return cache_event(name);
}

const char *gpmu_respell(const char *text, char *buffer, size_t size)
{
	to_dots(text, buffer, size);
	return other_name(buffer) ?: buffer;
}

const struct gpmu_name *gpmu_spelling_lookup(struct gpmu_machine *machine, const char *text)
{
	const struct gpmu_name *name = gpmu_catalog_lookup(machine, text);
	char dotted[GPMU_MAX_TEXT];
	const char *other;

	if (name)
		return name;
	to_dots(text, dotted, sizeof(dotted));
	name = gpmu_catalog_lookup(machine, dotted);
	other = name ? NULL : other_name(dotted);
	return other ? gpmu_catalog_lookup(machine, other) : name;
}
