/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command line. */
#ifndef GPMU_EXPORT_SETTINGS_H
#define GPMU_EXPORT_SETTINGS_H

#include "options.h"
#include "threshold.h"

struct settings {
	struct options options;
	struct subjects subjects;
	enum gpmu_level by;
	const char *listen; /* NULL if there is no server */
	const char *textfile;
	uint64_t interval_ns;
	bool once;
	bool skip_refused;
	bool samples; /* a metric has a threshold */
};

/* Fills in every default, or dies. */
void settings_parse(struct settings *settings, int argc, char **argv);
void settings_free(struct settings *settings);

#endif
