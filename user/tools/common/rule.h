/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each -e or -M, with the options that follow it. */
#ifndef GPMU_TOOLS_RULE_H
#define GPMU_TOOLS_RULE_H

#include "threshold.h"

/* A metric's threshold has these too. */
enum metric_option {
	OPTION_BELOW = OPTION_NAME + 1,
	OPTION_FOR,
};

/* Where a metric is not wanted. */
struct bound {
	bool below;
	double level;
	double clear_level;
	uint64_t for_ns;
};

/* Starts out as zeroes. */
struct bound_state {
	uint64_t beyond_ns; /* for how long every sample has been beyond the level */
	bool raised;
};

/* Takes a sample of @span_ns, which may be NAN. Returns whether it raised or cleared the alert. */
bool bound_judge(const struct bound *bound, struct bound_state *state, double value,
		 uint64_t span_ns);

struct rule {
	const char *subject; /* the argument of -e or -M */
	bool is_metric;
	struct threshold threshold; /* of a metric's, only the name */
	struct bound bound;

	/* What they mean depends on the subject, which may come after the first rule's. */
	struct setting {
		int option;
		const char *text;
	} * settings;
	size_t nr_settings;
};

struct rules {
	struct rule *items;
	size_t nr;
	bool optional; /* a rule may have no settings at all */
};

/* Returns false if @option is not part of a rule. */
bool rules_take(struct rules *rules, int option, const char *argument);

/* Fills in each threshold or bound, and returns NULL, or else a message to free(). */
char *rules_resolve(struct rules *rules);

void rules_free(struct rules *rules);

#endif
