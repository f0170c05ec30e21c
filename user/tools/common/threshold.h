/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Thresholds as people write them: --every, --once, --above, --clear-below and --name. Bad input
 * does not exit, so that a plugin can use this: a failure is a message to free(), a success NULL.
 */
#ifndef GPMU_TOOLS_THRESHOLD_H
#define GPMU_TOOLS_THRESHOLD_H

#include <getopt.h>

#include <gpmu.h>

/* Far above a tool's own options. */
enum threshold_option {
	OPTION_EVERY = 0x200,
	OPTION_ONCE,
	OPTION_ABOVE,
	OPTION_CLEAR_BELOW,
	OPTION_NAME,
};

/* clang-format off */
#define THRESHOLD_OPTIONS							\
	{ "every", required_argument, NULL, OPTION_EVERY },			\
	{ "once", required_argument, NULL, OPTION_ONCE },			\
	{ "above", required_argument, NULL, OPTION_ABOVE },			\
	{ "clear-below", required_argument, NULL, OPTION_CLEAR_BELOW },		\
	{ "name", required_argument, NULL, OPTION_NAME }
/* clang-format on */

#define THRESHOLD_HELP                                                                      \
	"      --every N               alert at each multiple of N, such as 5M or 1e6\n"    \
	"      --once N                alert when the count first reaches N\n"              \
	"      --above N/PERIOD        alert when one period has N, such as 2M/100ms\n"     \
	"      --clear-below N         clear that after a period with fewer (default: N)\n" \
	"      --name LABEL            label the threshold's alerts\n"

/* Starts out as zeroes. */
struct threshold {
	enum gpmu_trigger trigger;
	uint64_t count, window_ns, clear_below;
	char name[GPMU_NAME_SIZE];
};

bool is_threshold_option(int option);

/* Takes one option. The message starts with the quoted @text, to follow the option's name. */
char *threshold_parse(struct threshold *threshold, enum threshold_option option, const char *text);

/* The option's name, such as "--every". */
const char *threshold_option_name(enum threshold_option option);

/*
 * gpmu_events_add() of @text, with the threshold, if there is one, on each of its events. A
 * failure leaves @events as it was.
 */
char *threshold_add_events(const struct threshold *threshold, struct gpmu_events *events,
			   const char *text, uint32_t flags);

#endif
