/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The machine: its platform, tier and back end, and the events that it knows. Part of <gpmu.h>. */
#ifndef GPMU_MACHINE_H
#define GPMU_MACHINE_H

enum gpmu_backend {
	GPMU_BACKEND_AUTO, /* the module; perf_event if it is absent or cannot get the counters */
	GPMU_BACKEND_GPMU,
	GPMU_BACKEND_PERF,
	GPMU_BACKEND_PERF_FIRST, /* the same as GPMU_BACKEND_AUTO */
};

/* Names are lower case: "auto", "gpmu", "perf", "perf-first"; "off", "architectural", ... */
const char *gpmu_backend_name(enum gpmu_backend backend);
const char *gpmu_tier_name(enum gpmu_tier tier);

/*
 * Opening is cheap, holds no counter, and succeeds without a PMU, since software events need none.
 * Only GPMU_BACKEND_GPMU fails if the module cannot be used. A module that is loaded later is
 * noticed. Wherever a call takes a machine, NULL means one that the process shares, whose back end
 * is $GPMU_BACKEND or else "auto".
 */
struct gpmu_machine *gpmu_machine_open(enum gpmu_backend backend);

/*
 * A machine of any platform and tier, with all of its counters and no hardware behind it: it can
 * list, parse and refuse events, but not count. A NULL @platform is this machine's.
 */
struct gpmu_machine *gpmu_machine_describe(const char *platform, enum gpmu_tier tier);
void gpmu_machine_close(struct gpmu_machine *machine);

enum gpmu_tier_source {
	GPMU_TIER_SOURCE_UNKNOWN, /* nothing could count, so the tier reads as off */
	GPMU_TIER_SOURCE_NO_PMU, /* the processor or the kernel reports no PMU */
	GPMU_TIER_SOURCE_MODULE, /* the module counted */
	GPMU_TIER_SOURCE_PERF, /* the library counted, through perf_event */
	GPMU_TIER_SOURCE_PARAMETER, /* the module's tier= parameter */
	GPMU_TIER_SOURCE_GIVEN, /* gpmu_machine_describe() */
	GPMU_TIER_SOURCE_UNFILTERED, /* "other": no tiers apply, and the kernel judges each event */
};

struct gpmu_machine_info {
	const char *platform; /* "emeraldrapids", "axion", ...; "other" with no table at all */
	const char *title; /* "Intel Emerald Rapids" */
	const char *arch; /* "x86" or "arm64" */
	enum gpmu_tier tier; /* the one that is enforced */
	enum gpmu_tier tier_found; /* by counting; differs only with the tier= parameter */
	enum gpmu_tier tier_max; /* the highest that the platform has */
	enum gpmu_tier_source source;
	enum gpmu_backend backend; /* GPMU or PERF: the one that a new set tries first */
	uint32_t general; /* mask of the general counters; 0 if unknown */
	uint32_t fixed; /* mask by enum gpmu_fixed */
	uint32_t width; /* bits in a counter; 0 if unknown */
	bool ref_cycles; /* reference cycles count */
	uint32_t threads_per_core;
};

/* Finds the tier if that has not been done. It tries again at each call while it is unknown. */
const struct gpmu_machine_info *gpmu_machine_get_info(struct gpmu_machine *machine);

/* The rate of the time-stamp counter, or 0 if there is none. The first call takes 2 ms. */
double gpmu_machine_get_tsc_hz(struct gpmu_machine *machine);

/* 0 if hardware events can be counted. If not, the error names the cause and the remedy. */
int gpmu_machine_check(struct gpmu_machine *machine);

/*
 * Learns more names from an Intel perfmon or Linux pmu-events JSON file, or a directory of them,
 * and returns how many. Built-in names keep their meaning, and the tier still decides what counts.
 * A vendor's file for another processor is refused.
 */
int gpmu_machine_load_events(struct gpmu_machine *machine, const char *path);

enum gpmu_catalog_kind {
	GPMU_CATALOG_GENERIC, /* perf's hardware and cache names */
	GPMU_CATALOG_SOFTWARE,
	GPMU_CATALOG_TABLE, /* the platform's own */
	GPMU_CATALOG_FILE, /* from gpmu_machine_load_events() */
};

#define GPMU_CATALOG_UNLISTED (1U << 0) /* not in Google's list, but shares a listed code */
#define GPMU_CATALOG_DEPRECATED (1U << 1) /* a former name; @instead is the current one */
#define GPMU_CATALOG_PEBS (1U << 2) /* made for PEBS, which no guest has; it still counts */
#define GPMU_CATALOG_PROBED (1U << 3) /* reference cycles, which some instances lack */
#define GPMU_CATALOG_UNSUPPORTED (1U << 4) /* no tier of this platform counts it */
#define GPMU_CATALOG_LOADED (1U << 5) /* a loaded file names it, built in or not */

struct gpmu_catalog_entry {
	const char *name;
	const char *description;
	const char *instead; /* the nearest event of a lower tier, or NULL */
	const char *alias_of; /* the table event that a generic name counts, or NULL */
	uint64_t config;
	uint32_t counters; /* mask of the general counters that can count it */
	uint32_t flags; /* GPMU_CATALOG_* */
	enum gpmu_catalog_kind kind;
	enum gpmu_tier tier; /* the lowest that allows it; off if it needs none, or none does */
};

/* Every name that the machine knows, whatever its tier, by kind. NULL past the end. */
const struct gpmu_catalog_entry *gpmu_catalog_get(struct gpmu_machine *machine, size_t index);

/* By name in any letter case. The error offers near matches. */
const struct gpmu_catalog_entry *gpmu_catalog_find(struct gpmu_machine *machine, const char *name);

/* The usual name of a core event's encoding, or NULL. It sets no error. */
const char *gpmu_catalog_name(struct gpmu_machine *machine, uint64_t config);

/* Lends the module's counters to perf, until gpmu_pause_end() or the end of the process. */
struct gpmu_pause *gpmu_pause_begin(void);
void gpmu_pause_end(struct gpmu_pause *pause);

#endif
