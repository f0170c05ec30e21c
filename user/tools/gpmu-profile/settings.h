/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command line. */
#ifndef GPMU_PROFILE_SETTINGS_H
#define GPMU_PROFILE_SETTINGS_H

#include "options.h"
#include "print/style.h"

enum by {
	BY_FUNCTION,
	BY_LINE,
	BY_OBJECT,
	BY_THREAD,
	NR_BYS,
};

extern const char *const by_names[NR_BYS];

struct settings {
	struct options options;
	struct style style;
	enum by by;
	bool rerun;
	uint64_t period; /* 0 if it chooses itself */
	uint64_t timeout_ns; /* or 0 */
	uint64_t max_rows; /* of the table; 0 for all */
	const char *output, *pprof, *save;
};

/* Dies on a bad option. */
void settings_parse(struct settings *settings, int argc, char **argv);

#endif
