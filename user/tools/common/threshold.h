/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Thresholds as people write them, each after its -e or -M. Nothing here exits. */
#ifndef GPMU_TOOLS_THRESHOLD_H
#define GPMU_TOOLS_THRESHOLD_H

#include <getopt.h>

#include <gpmu.h>

/* Far above a tool's own options. */
enum threshold_option {
	OPTION_EVERY = 0x200,
	OPTION_ONCE,
	OPTION_ABOVE,
	OPTION_BELOW,
	OPTION_CLEAR_BELOW,
	OPTION_FOR,
	OPTION_NAME,
};

/* clang-format off */
#define THRESHOLD_OPTIONS(once_argument)					\
	{ "every", required_argument, NULL, OPTION_EVERY },			\
	{ "once", once_argument, NULL, OPTION_ONCE },				\
	{ "above", required_argument, NULL, OPTION_ABOVE },			\
	{ "below", required_argument, NULL, OPTION_BELOW },			\
	{ "clear-below", required_argument, NULL, OPTION_CLEAR_BELOW },		\
	{ "for", required_argument, NULL, OPTION_FOR },				\
	{ "name", required_argument, NULL, OPTION_NAME }
/* clang-format on */

#define THRESHOLD_HELP                                                                      \
	"\nA threshold applies to each cgroup, container or task that is named.\n"          \
	"After -e, it counts on each of that one's CPUs or threads:\n"                      \
	"      --every N               alert at each multiple of N, such as 5M or 1e6\n"    \
	"      --once N                alert when the count first reaches N\n"              \
	"      --above N/PERIOD        alert when one period has N, such as 2M/100ms\n"     \
	"      --clear-below N         clear that after a period with fewer (default: N)\n" \
	"      --name LABEL            label the threshold's alerts\n"                      \
	"After -M, it samples their sum:\n"                                                 \
	"      --above X, --below X    alert when a sample is beyond X\n"                   \
	"      --for DURATION          only once every sample has been for that long\n"

struct threshold {
	int option; /* OPTION_EVERY, _ONCE, _ABOVE or _BELOW; 0 if there is no threshold */
	const char *name; /* or NULL */
	/* On an event. */
	enum gpmu_trigger trigger;
	uint64_t count, window_ns, clear_below;
	/* On a metric. */
	double level, clear_level;
	uint64_t for_ns;
};

/* Of a threshold on a metric. Starts out as zeroes. */
struct threshold_state {
	uint64_t beyond_ns; /* for how long every sample has been beyond the level */
	bool raised;
};

/* Takes a sample of @span_ns, which may be NAN. Returns whether it raised or cleared the alert. */
bool threshold_evaluate(const struct threshold *threshold, struct threshold_state *state,
			double value, uint64_t span_ns);

/* One -e or -M, with the options that follow it. */
struct subject {
	const char *text;
	bool is_metric;
	int severity; /* of its notifications in collectd */
	struct threshold threshold;
	/* As typed. What they mean depends on @is_metric, and the first -e or -M may come later. */
	const char *level, *clear_level, *duration;
};

/* Starts out as zeroes. It points to the texts that it is given. */
struct subjects {
	struct subject *items;
	size_t nr;
	char problem[512]; /* the first that was found, or "" */
};

/* Returns false if @option is not 'e', 'M' or a threshold's. */
bool subjects_take(struct subjects *subjects, int option, const char *argument);

/* Fills in the thresholds. With @required each subject needs one. False if there is a problem. */
bool subjects_resolve(struct subjects *subjects, bool required);

void subjects_free(struct subjects *subjects);

#endif
