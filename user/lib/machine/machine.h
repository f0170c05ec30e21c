/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef GPMU_PRIVATE_MACHINE_H
#define GPMU_PRIVATE_MACHINE_H

#include <linux/perf_event.h>

#include "internal.h"
#include "machine/tables.h"

#define GPMU_SYSFS_PMUS "/sys/bus/event_source/devices"

/* perf's encodings for the fixed counters that have no event code. */
#define GPMU_X86_REF_CYCLES 0x0300
#define GPMU_X86_SLOTS 0x0400
/* The slots on a general counter. */
#define GPMU_X86_GENERAL_SLOTS 0x01a4

#define GPMU_MAX_TEXT 512 /* bytes in one event, with its terms */

/* The modes that the caller may count in. */
enum gpmu_access {
	GPMU_ACCESS_NONE,
	GPMU_ACCESS_USER,
	GPMU_ACCESS_KERNEL,
};

/* What a known loop showed of the counters. */
enum gpmu_health {
	GPMU_HEALTH_UNKNOWN, /* the loop got no counter */
	GPMU_HEALTH_GOOD,
	GPMU_HEALTH_FROZEN,
	GPMU_HEALTH_SLOW,
};

/* A name in the catalogue. It never changes or moves once it is there. */
struct gpmu_name {
	struct gpmu_catalog_entry entry;
	const struct gpmu_table_generic *generic;
	const struct gpmu_table_event *row;
	enum gpmu_source source;
	enum gpmu_event_kind kind;
	const char *pmu; /* an uncore event from a file: its PMU, and its terms */
	const char *terms; /* without a PMU, what the event needs and cannot have */
};

/* What one look at the machine found. */
struct gpmu_facts {
	struct gpmu_machine_info info;
	bool module; /* it can be opened, and the back end allows it */
	struct gpmu_saved_error problem; /* why nothing counts, while the tier is off */
};

struct gpmu_machine {
	uint32_t references;
	const struct gpmu_table_platform *platform; /* NULL for "other" */
	enum gpmu_table_arch arch;
	enum gpmu_backend backend;
	bool described;
	bool restored; /* then @tsc_hz is its rate, and not this machine's */
	double tsc_hz;
	uint32_t threads_per_core;

	/* The rest is under gpmu_lock(). */
	struct gpmu_machine_info info; /* as last handed out */
	struct gpmu_machine_info probed; /* through perf_event; its tier is off until that works */
	struct gpmu_name *builtin;
	size_t nr_builtin;
	struct gpmu_name **loaded;
	size_t nr_loaded, max_loaded;
	void *loaded_by_name; /* for tsearch() */
};

/* machine.c */
struct gpmu_machine *gpmu_machine_or_shared(struct gpmu_machine *machine);
void gpmu_machine_examine(struct gpmu_machine *machine, struct gpmu_facts *facts);

/* platform.c */
uint64_t gpmu_basic_config(enum gpmu_table_arch arch, enum gpmu_fixed what);
int gpmu_fixed_counter(enum gpmu_table_arch arch, uint64_t config); /* enum gpmu_fixed, or -1 */
double gpmu_measure_tsc_hz(void);
void gpmu_platform_detect(struct gpmu_machine *machine);
void gpmu_platform_counters(struct gpmu_machine_info *info);
const struct gpmu_table_rule *gpmu_platform_rule(const struct gpmu_table_platform *platform,
						 uint64_t config);
bool gpmu_is_core_pmu(const char *name);
bool gpmu_has_core_pmu(void);
int gpmu_fail_no_pmu(void);

/* perf-check.c: counts a known loop on @nr_general general counters, and on the fixed ones. */
enum gpmu_health gpmu_perf_check(const struct gpmu_machine *machine, size_t nr_general,
				 bool cycles);

/* tier-probe.c */
int gpmu_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int leader, uint32_t flags);
int gpmu_fail_perf(int code, const char *what);
int gpmu_perf_try(uint32_t type, uint64_t config, bool kernel);
int gpmu_perf_probe(const struct gpmu_machine *machine, struct gpmu_machine_info *info);
enum gpmu_access gpmu_perf_access(void);
bool gpmu_privileged(void);

/* catalog.c */
int gpmu_compare_names(const void *a, const void *b); /* of two struct gpmu_name */
const struct gpmu_name *gpmu_catalog_lookup(struct gpmu_machine *machine, const char *name);
void gpmu_catalog_classify(const struct gpmu_machine *machine, struct gpmu_catalog_entry *entry);

/* spelling.c */
/* As gpmu_catalog_lookup(), in any spelling that perf or libpfm has. */
const struct gpmu_name *gpmu_spelling_lookup(struct gpmu_machine *machine, const char *text);
/* Whether @text is a cache alone, such as "dTLB", which perf takes for its loads. */
bool gpmu_is_cache_word(const char *text);
/* The tables' name for @text as far as it can be told, which may be in @buffer. */
const char *gpmu_respell(const char *text, char *buffer, size_t size);

/* unknown.c */
int gpmu_fail_unknown(struct gpmu_machine *machine, const char *text);
/* The machine's nearest event to one that it lacks, or NULL. */
const struct gpmu_name *gpmu_counterpart(struct gpmu_machine *machine, const char *name);
/* Whether @text starts like some processor's event, up to a dot or a colon. */
bool gpmu_is_event_family(const char *text);

/* device.c. A @purpose completes "... needs the gpmu module". */
#define GPMU_MODULE_BACKEND "the gpmu back end"
int gpmu_device_open(const char *purpose);
int gpmu_device_info(struct gpmu_ioc_info *info);
int gpmu_device_try(uint64_t config);
int gpmu_fail_refusal(int code, const struct gpmu_ioc_refusal *refusal, const char *subject);

/* allow.c */
int gpmu_fail_tier(const char *name, const char *instead, enum gpmu_tier needed,
		   enum gpmu_tier tier);

#endif
