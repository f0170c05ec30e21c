/* SPDX-License-Identifier: GPL-2.0-or-later */
/* gpmu-ctl check. Every check counts this thread in user mode, so none needs root. */
#ifndef GPMU_CTL_CHECK_H
#define GPMU_CTL_CHECK_H

#include "ctl.h"
#include "record.h"

#define LOOP_LENGTH UINT64_C(4000000) /* instructions */
/* The library's own instructions count too, and hardware adds one for each interrupt. */
#define TOLERANCE 0.001
#define NEVER (GPMU_MAX_THRESHOLD / 2) /* a threshold that only gets an event its own counter */
#define MAX_PERF_GROUP 3

/* In rising order of concern. */
enum result {
	RESULT_PASS,
	RESULT_SKIP, /* could not be tried, and so proves nothing */
	RESULT_WARN, /* counts can be trusted, but something is amiss */
	RESULT_FAIL,
	NR_RESULTS,
};

struct checker {
	struct gpmu_machine *machine;
	const struct gpmu_machine_info *info;
	bool module; /* the back end is the module */
	int *cpus; /* those that this process may run on */
	size_t nr_cpus;
	enum gpmu_tier expected; /* --tier, or off */
	bool asked; /* the current check was named, so it may take its time */

	/* What the current check found. */
	enum result result;
	char *detail;
};

/* Sets the current check's result, unless it has one. Both calls return false, for convenience. */
bool report(struct checker *checker, enum result result, const char *format, ...) PRINTF_LIKE(3, 4);
/* With the library's last message: a skip if others have the counters, and else a failure. */
bool report_error(struct checker *checker);

/* check-workload.c */
void spin(uint64_t instructions);
/* Loads, stores, branches and misses of every cache; the same instructions each time. */
void exercise(void);
/* Moves this thread there, or reports a skip. */
bool run_on(struct checker *checker, int cpu);
bool is_near(uint64_t count, uint64_t expected);
double percent_off(uint64_t count, uint64_t expected);

/*
 * A stopped set on this thread, of @nr pinned copies of @event, or NULL with the library's error.
 * The first @nr_armed have @threshold, and so a counter of their own.
 */
struct gpmu_set *open_set(struct checker *checker, const char *event, size_t nr, size_t nr_armed,
			  uint64_t threshold, uint32_t flags);
/* Stores the counts of one run of @work. Reports why, unless they are exact. */
bool count(struct checker *checker, struct gpmu_set *set, void (*work)(void), uint64_t *counts);
bool count_one(struct checker *checker, const char *event, void (*work)(void), uint64_t *result);
void known_loop(void);

typedef void check(struct checker *checker);

/* check-count.c */
struct known_event {
	const char *event;
	uint64_t in_loop; /* its count in known_loop() */
};

/* An event with a known count that only the general counters can count. */
const struct known_event *filler(const struct checker *checker);
/* A set of as many copies of it as can have a counter each, at once. Reports if none can. */
struct gpmu_set *fill_counters(struct checker *checker, size_t *nr, uint32_t flags);
check check_instructions, check_counters, check_fixed;

/* check-tier.c */
check check_architectural, check_standard, check_enhanced;

/* check-overflow.c */
check check_wrap, check_interrupt, check_rearm, check_sleep, check_rare;

/*
 * check-perf.c. The calls count this thread in user mode, and fail with a negative errno. With a
 * @leader of -1 an event starts a pinned, disabled group. perf_read() gives the leader's count.
 */
int perf_open(uint32_t type, uint64_t config, int leader);
int perf_read(int leader, uint64_t *count);
int perf_count(uint32_t type, uint64_t config, void (*work)(void), uint64_t *count);
/* That errno in words. */
const char *perf_trouble(int error);
check check_perf, check_lease, check_lease_wrap;

/* check-cost.c */
check check_access, check_read_time, check_switch_time;

/* check-summary.c. Text is printed as each check ends, and JSON at the end. */
struct summary {
	bool json;
	bool selected; /* the user named the checks */
	bool trusted;
	char *names[NR_RESULTS]; /* for each result, a list of the checks that had it, or NULL */
	json_t *record;
};

void summary_begin(struct summary *summary, const struct checker *checker);
void summary_add(struct summary *summary, const char *name, const struct checker *checker);
void summary_end(struct summary *summary, const struct checker *checker);

#endif
