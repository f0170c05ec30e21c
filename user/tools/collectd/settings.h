/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plugin's block of collectd.conf. */
#ifndef GPMU_COLLECTD_SETTINGS_H
#define GPMU_COLLECTD_SETTINGS_H

#include "collectd.h"
#include "plugin.h"

#include "cores.h"
#include "threshold.h"

/* Events, metrics and thresholds, and the CPUs on which they are counted. */
struct section {
	struct cores cores; /* with no group, each CPU is one */
	struct gpmu_cpus *cpus; /* those of its CPUs that the machine has, once counting starts */
	struct subjects subjects;
	bool has_hardware_events;
	bool wants_all; /* HardwareEvents "All" */
	struct subjects *batches; /* what that stands for, with as much in each as one set holds */
	size_t nr_batches;
};

/* Starts out as zeroes. */
struct settings {
	bool cache_events, kernel_events, software_events;
	bool split_pmus;
	enum gpmu_backend backend;
	const char **event_lists;
	size_t nr_event_lists;
	struct section *sections;
	size_t nr_sections;

	struct gpmu_machine *machine; /* has the names in the batches */
	char **strings; /* the texts that the other members point to */
	size_t nr_strings;
	bool out_of_memory;
};

/* Adds a block's options. Returns false after logging what is wrong. */
bool settings_take(struct settings *settings, const oconfig_item_t *block);

/* After the last block, adds the sets of events that are asked for. Returns as above. */
bool settings_finish(struct settings *settings);

void settings_free(struct settings *settings);

#endif
