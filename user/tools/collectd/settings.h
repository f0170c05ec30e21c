/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plugin's block of collectd.conf. */
#ifndef GPMU_COLLECTD_SETTINGS_H
#define GPMU_COLLECTD_SETTINGS_H

#include "collectd.h"
#include "plugin.h"

#include "cores.h"
#include "rule.h"

/* Starts out as zeroes. */
struct settings {
	bool cache_events, kernel_events, software_events;
	bool split_pmus;
	enum gpmu_backend backend;
	const char **event_lists;
	size_t nr_event_lists;
	struct cores cores; /* no group stands for one for each CPU */
	struct rules rules;
	int *severities; /* for each rule, the NOTIF_* of its alerts */

	char **strings; /* those that the rest points to */
	size_t nr_strings;
};

/* Adds a block's options. Returns false after logging what is wrong. */
bool settings_take(struct settings *settings, const oconfig_item_t *block);

/* After the last block, adds the sets of events that are switched on. */
void settings_finish(struct settings *settings);

void settings_free(struct settings *settings);

#endif
