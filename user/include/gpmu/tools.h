/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What gpmu's own tools need, and few other programs do. Part of <gpmu.h>. */
#ifndef GPMU_TOOLS_H
#define GPMU_TOOLS_H

/* These take any letter case, and return the enum's value. */
int gpmu_backend_parse(const char *name);
int gpmu_tier_parse(const char *name);

/* Stores up to @max names that resemble @name, the closest first, and returns how many. */
size_t gpmu_catalog_suggest(struct gpmu_machine *machine, const char *name, const char **names,
			    size_t max);

/* Stores up to @max of a CPU's PMU registers, and returns how many it has. Needs the module. */
int gpmu_regs_read(int cpu, struct gpmu_ioc_reg *regs, size_t max);

/*
 * Appends perf stat's default events, less those that the tier refuses or that would not fit the
 * counters at once. @detail, from 0 to 3, adds those of perf's -d, -dd and -ddd, which may rotate.
 * With the PMU off it fails as gpmu_events_add() does.
 */
int gpmu_events_add_default(struct gpmu_events *events, unsigned int detail, uint32_t flags);
#define GPMU_EVENTS_DETAIL_ONLY (1U << 16) /* for that call: only what @detail adds */

/* 0 if gpmu_events_add() would take @text. */
int gpmu_events_check(struct gpmu_machine *machine, const char *text);

/* Every built-in metric that some tier of the platform gives, for listing only. */
struct gpmu_metrics *gpmu_metrics_catalog(struct gpmu_machine *machine);

/*
 * Names the main bottleneck, from @values: one for each metric of a list that has the top-down
 * ones. Stores a @sentence, and the command to run @next or NULL, both for free(). A command that
 * measures ends with @target, such as "-- ./a.out", which the caller has quoted for the shell.
 */
int gpmu_metrics_verdict(const struct gpmu_metrics *metrics, const double *values,
			 const char *target, char **sentence, char **next);

/*
 * 0 if Google offers @tier on @machine_type, a name in any letter case or a URL that ends in one.
 * If not, the error names what would work. This asks a built-in table, and never the network.
 */
int gpmu_series_check(const char *machine_type, enum gpmu_tier tier);

/* The rest has the symbol version GPMU_PRIVATE, and may change in any release. */

/* Remedies that each program offers in its own way. The library's own words name no option. */
enum gpmu_remedy {
	GPMU_REMEDY_USE_PERF, /* "use --backend perf" */
	GPMU_REMEDY_USE_MODULE, /* "use --backend gpmu" */
	GPMU_REMEDY_COUNT_CPUS, /* "count CPUs, with -a" */
	GPMU_REMEDY_LIST, /* "see `gpmu-read --list`" */
	GPMU_REMEDY_STATUS, /* "see `gpmu-ctl status`" */
	GPMU_REMEDY_TIER_STANDARD, /* "see `gpmu-ctl enable --tier standard`" */
	GPMU_REMEDY_TIER_ENHANCED, /* "see `gpmu-ctl enable --tier enhanced`" */
	GPMU_NR_REMEDIES,
};

/* Words a remedy in the process's later errors, refusals and notes. @text is not copied. */
void gpmu_remedy_set_text(enum gpmu_remedy remedy, const char *text);

/*
 * Keeps an event in its place but uncounted, for the reason in the thread's last error. After a set
 * has blamed an event (gpmu_error_event()), this lets the next set count the others.
 */
int gpmu_events_refuse(struct gpmu_events *events, size_t index);

/*
 * gpmu_set_add_cgroup() for a cgroup that was made after counting began. If it has run already, or
 * has gone again, its first span is flagged as missed. Its @path is relative to the root.
 */
int gpmu_set_add_late_cgroup(struct gpmu_set *set, const char *path, const struct gpmu_cpus *cpus);

/*
 * Lets a set of CPUs or cgroups count user_time and system_time, as those of the caller's child
 * @pid. They are in the first row. Call this before adding a target, and before the child's exec.
 */
void gpmu_set_time_command(struct gpmu_set *set, pid_t pid);

/*
 * Makes samples of the alerts of an event that has GPMU_TRIGGER_EVERY and a threshold of 1: they
 * come about @spacing events apart, and their crossings are the events that they stand for. Call
 * this before adding a target, and again at will once a command has begun. The module may keep
 * a few back until gpmu_alerts_sync().
 */
int gpmu_set_space_alerts(struct gpmu_set *set, size_t index, uint64_t spacing);

/* "x86" or "arm64" for a machine type of a series that offers a PMU; otherwise NULL. */
const char *gpmu_series_arch(const char *machine_type);

/* For saved runs: a machine as it once was, and an event of it. Neither can count. */
struct gpmu_machine *gpmu_machine_restore(const struct gpmu_machine_info *info, double tsc_hz);
int gpmu_events_restore(struct gpmu_events *events, const struct gpmu_event *event);

/* As Compute Engine spells a PMU type: "STANDARD"; "none" for GPMU_TIER_OFF. */
const char *gpmu_tier_title(enum gpmu_tier tier);

/* Whether a list such as a metric's groups, "a,b", has @name in any letter case. */
bool gpmu_list_has(const char *list, const char *name);

/* The directory of a cgroup that is named as for gpmu_set_add_cgroup(), for free(). */
char *gpmu_cgroup_get_path(const char *name);

/* A file's name with %h, %p, %q{VARIABLE} and %% replaced, for free(). */
char *gpmu_path_expand(const char *pattern);

/* A file for output, whose name other processes may have been given too. */
struct gpmu_claim {
	char *path; /* for free(); it gains the process's id if the file is in use */
	uint64_t since_ns; /* unless 0, so is a file that was written after this, by CLOCK_REALTIME */
	bool stays; /* fail with -EBUSY, and take no other name */
	bool moved; /* @path has changed, and gpmu_error_message() has a note for the user */
	bool created;
};

/* Opens, locks and empties the file. Returns a descriptor, or a negative errno and sets no error. */
int gpmu_claim_empty(struct gpmu_claim *claim);

/* The rest set no error. */

/* The process that has this thread, or @tid itself if there is no such thread. */
pid_t gpmu_process_of(pid_t tid);

/* Reads a small file without its last newline. Returns 0, or a negative errno and "". */
int gpmu_read_text(char *text, size_t size, const char *path_format, ...)
	__attribute__((format(printf, 3, 4)));

/* A process's threads in rising order, for free(). Returns their number or a negative errno. */
int gpmu_list_threads(pid_t pid, pid_t **tids);

/* Whether a GPMU_KIND_THREAD or GPMU_KIND_PROCESS has ended, reaped or not. */
bool gpmu_task_has_ended(enum gpmu_ioc_kind kind, pid_t id);

#endif
