/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that choose the output, and what -x, --header and -j do. */
#ifndef GPMU_PRINT_STYLE_H
#define GPMU_PRINT_STYLE_H

#include "options.h"
#include "record.h"
#include "report.h"

/* clang-format off */
#define STYLE_OPTIONS								\
	{ "field-separator", required_argument, NULL, 'x' },			\
	{ "header", no_argument, NULL, OPTION_HEADER },				\
	{ "json-output", no_argument, NULL, 'j' },				\
	OUTPUT_OPTION,								\
	STRICT_OPTION
/* clang-format on */

/* It lacks --strict, of which each tool says what it demands. */
#define STYLE_HELP                                                                \
	"  -x, --field-separator SEP   CSV\n"                                     \
	"      --header                begin CSV with the names of the columns\n" \
	"  -j, --json-output           a JSON object on each line\n"              \
	"  -o, --output FILE           %h is the host, %p the pid, %q{VAR} a variable\n"

/* Returns false unless @option is one of STYLE_OPTIONS. @output gets the file of -o. */
bool style_take(struct style *style, const char **output, int option, const char *argument);

/* Dies if those options contradict each other. It also makes a tab of the separator \t. */
void style_check_format(struct style *style);

/* A record that starts with the name, the kind and the unit of a quantity. */
json_t *quantity_record(const struct gpmu_quantity *quantity);

/* Prints a record as JSON or CSV, and frees it. The @first comes after CSV's header. */
void style_print_record(FILE *file, const struct style *style, bool first, json_t *record);

/* The last object of JSON. CSV has no place for a sentence, so there it is a message. */
void style_print_verdict(FILE *file, const struct style *style, const char *verdict,
			 char *const *notes, size_t nr_notes);

#endif
