/* SPDX-License-Identifier: GPL-2.0-or-later */
/* gpmu-ctl status: the facts, which are gathered once and then printed as text or as JSON. */
#ifndef GPMU_CTL_STATUS_H
#define GPMU_CTL_STATUS_H

#include "ctl.h"

/* A word for JSON, and its meaning for people. */
struct term {
	const char *name, *text;
};

struct counters {
	int general; /* how many */
	uint32_t fixed; /* a mask by enum gpmu_fixed */
};

/* One reason why the module is not loaded. */
struct cause {
	const char *name;
	char *message;
};

/* A process with perf events open. The kernel does not say which of them are hardware events. */
struct perf_user {
	pid_t pid;
	char *comm;
	int nr_events;
};

struct status {
	struct gpmu_machine *machine;
	struct gpmu_machine_info info;
	struct term tier_source;
	char *problem; /* why hardware events cannot be counted, or NULL */
	struct counters counters; /* all zero if unknown */
	bool user_rdpmc, watchdog;
	struct perf_user *perf_users;
	size_t nr_perf_users;

	/* With the module. Without it @module is NULL. */
	struct gpmu_status *module;
	struct term state;
	struct counters held, left_for_perf;
	struct gpmu_holders *holders; /* the sets that the caller may see */
	size_t nr_holders;

	/* Without the module, the likeliest first. */
	struct cause *causes;
	size_t nr_causes;
};

/* status-causes.c */
void find_causes(struct status *status);

/* status-holders.c */
void find_perf_users(struct status *status);
/* The account's name, or NULL. It lasts until the next call. */
const char *holder_user(const struct gpmu_holder *holder);
/* The usual name of an event of a set, or else its raw form; for free(). */
char *holder_event_name(struct gpmu_machine *machine, const struct gpmu_ioc_event *event);
const char *trigger_name(enum gpmu_trigger trigger);

/* status-text.c and status-json.c */
void print_status_text(const struct status *status);
void print_status_json(const struct status *status);

#endif
