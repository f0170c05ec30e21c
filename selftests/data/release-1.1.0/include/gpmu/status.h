/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The module's state, and the counter sets that exist. Part of <gpmu.h>.
 *
 * These ask by netlink, so they need no access to /dev/gpmu and take no counter. Without the
 * module they fail with GPMU_ERROR_NO_MODULE.
 */
#ifndef GPMU_STATUS_H
#define GPMU_STATUS_H

struct gpmu_status {
	char version[GPMU_NAME_SIZE]; /* the module's */
	char platform[GPMU_NAME_SIZE];
	uint32_t flags; /* GPMU_INFO_*; up to @width as in struct gpmu_ioc_info */
	enum gpmu_tier tier;
	enum gpmu_tier tier_found;
	enum gpmu_state state;
	uint32_t general;
	uint32_t fixed;
	uint32_t width;
	uint32_t nr_sets; /* of all users */
	uint32_t alert_rate; /* interrupts a second for each counter, before crossings coalesce */
	int32_t paused_by; /* a pausing process; 0 if there is none or the caller may not know */
	uint64_t seq; /* how many alerts and clears the listeners' series has had */
};

struct gpmu_status *gpmu_status_read(void);
void gpmu_status_free(struct gpmu_status *status);

/* A counter set of any process. */
struct gpmu_holder {
	uint64_t id; /* as gpmu_set_id() */
	int32_t pid; /* its creator; 0 if outside the caller's pid namespace */
	uint32_t uid;
	char comm[GPMU_NAME_SIZE]; /* its creator's name: any bytes, ending in NUL */
	bool running;
	uint32_t kind; /* enum gpmu_ioc_kind of its first target; 0 before it has one */
	uint32_t nr_targets;
	uint32_t nr_tasks; /* threads that it follows now */
	const char *cpus; /* such as "0-3,8" for CPUs and cgroups; otherwise NULL */
	const struct gpmu_ioc_event *events; /* an array; see gpmu_catalog_name() */
	size_t nr_events;
};

/* The caller's own sets, or everybody's with CAP_PERFMON or CAP_SYS_ADMIN. */
struct gpmu_holders *gpmu_holders_read(void);
void gpmu_holders_free(struct gpmu_holders *holders);
size_t gpmu_holders_count(const struct gpmu_holders *holders);

/* NULL past the end. */
const struct gpmu_holder *gpmu_holders_get(const struct gpmu_holders *holders, size_t index);

#endif
