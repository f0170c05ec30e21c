/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The contents of tables/, as tables/generate.awk compiles them for the
 * library. Every platform of both architectures is present. Tiers have the
 * values of enum gpmu_tier.
 */
#ifndef GPMU_TABLES_H
#define GPMU_TABLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum gpmu_table_arch {
	GPMU_TABLE_X86,
	GPMU_TABLE_ARM64,
	GPMU_TABLE_NR_ARCHES,
};

/* The bits of an encoding that a tier's filter looks at. */
#define GPMU_TABLE_CODE_MASK 0xffffU
#define GPMU_TABLE_ANY_COUNTER 0xffffffffU

enum gpmu_table_note {
	/* Not in Google's list, but it shares the code of an event that is. */
	GPMU_TABLE_UNLISTED = 1 << 0,
	/* A former name that still works; 'instead' is the current one. */
	GPMU_TABLE_DEPRECATED = 1 << 1,
	/* Made for PEBS sampling, which no guest has. It still counts. */
	GPMU_TABLE_PEBS = 1 << 2,
	/* Reference cycles: no rule covers them, and only a probe can tell. */
	GPMU_TABLE_PROBED = 1 << 3,
};

struct gpmu_table_event {
	const char *name; /* upper case */
	const char *description;
	/* The nearest event of a lower tier, or NULL. It may have one too. */
	const struct gpmu_table_event *instead;
	uint32_t config; /* x86: PERFEVTSEL layout; Arm: the event number */
	uint32_t counters; /* mask of the general counters that can count it */
	uint8_t tier;
	uint8_t notes; /* enum gpmu_table_note */
};

/* What the module allows, for judging a raw encoding as it would. */
struct gpmu_table_rule {
	uint16_t code;
	uint8_t tier;
	uint32_t counters;
};

struct gpmu_table_platform {
	const char *name; /* as the module reports it: "emeraldrapids" */
	const char *title; /* for people: "Intel Emerald Rapids" */
	enum gpmu_table_arch arch;
	/* Matches if (id & cpu_mask) == cpu_id. x86: family << 8 | model; Arm: MIDR. */
	uint32_t cpu_id, cpu_mask;
	/* By tier, the code whose counting shows it; 0 for no such tier. */
	uint16_t probe[4];
	const struct gpmu_table_event *events; /* sorted for strcmp() */
	size_t nr_events;
	const struct gpmu_table_rule *rules; /* sorted by code, unique */
	size_t nr_rules;
	/* What gpmu_table_generics[i] counts here, or NULL if nothing does. */
	const struct gpmu_table_event *const *generics;
};

/* One of perf's hardware or cache names, spelled as 'perf list' prints it. */
struct gpmu_table_generic {
	const char *name;
	const char *description;
	uint32_t perf_type; /* PERF_TYPE_HARDWARE or PERF_TYPE_HW_CACHE */
	uint32_t perf_config; /* synonyms have the same, the usual name first */
};

struct gpmu_table_metric {
	const char *name;
	const char *groups; /* separated by commas */
	const char *unit; /* "" for a plain ratio */
	const char *description;
	const char *formula[GPMU_TABLE_NR_ARCHES]; /* NULL where there is none */
};

/* An event that counts exactly what several others do together. */
struct gpmu_table_sum {
	const char *name;
	const char *parts; /* a formula */
};

/* What another tool calls an event. */
struct gpmu_table_synonym {
	const char *name;
	const char *event;
};

/* Names that perf knows, and that no tier counts. */
struct gpmu_table_refusal {
	const char *pattern; /* for fnmatch() */
	const char *cause; /* follows the name in a sentence; NULL if only the filter is in the way */
	bool on[GPMU_TABLE_NR_ARCHES];
};

/* The nearest event to names that a processor lacks. */
struct gpmu_table_counterpart {
	const char *pattern; /* for fnmatch() */
	const char *event[GPMU_TABLE_NR_ARCHES]; /* NULL where there is none */
};

/* A Compute Engine machine series that offers a PMU. */
struct gpmu_table_machine {
	const char *series; /* a machine type up to its first dash: "c4" */
	const char *platforms; /* names, separated by commas */
	uint8_t tier; /* the highest that any of its types offers */
	/*
	 * The types that offer ENHANCED, as fnmatch() patterns separated by
	 * commas; NULL if Google names none.
	 */
	const char *enhanced;
};

/* Most specific first; each architecture ends with a cpu_mask of 0. */
extern const struct gpmu_table_platform gpmu_table_platforms[];
extern const size_t gpmu_table_nr_platforms;

extern const struct gpmu_table_generic gpmu_table_generics[];
extern const size_t gpmu_table_nr_generics;

extern const struct gpmu_table_metric gpmu_table_metrics[];
extern const size_t gpmu_table_nr_metrics;

extern const struct gpmu_table_metric gpmu_table_perf_metrics[];
extern const size_t gpmu_table_nr_perf_metrics;

extern const struct gpmu_table_synonym gpmu_table_synonyms[];
extern const size_t gpmu_table_nr_synonyms;

extern const struct gpmu_table_refusal gpmu_table_refusals[];
extern const size_t gpmu_table_nr_refusals;

extern const struct gpmu_table_counterpart gpmu_table_counterparts[];
extern const size_t gpmu_table_nr_counterparts;

extern const struct gpmu_table_sum gpmu_table_sums[];
extern const size_t gpmu_table_nr_sums;

extern const struct gpmu_table_machine gpmu_table_machines[];
extern const size_t gpmu_table_nr_machines;

#endif
