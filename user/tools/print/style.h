/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What -x, --header and -j do. */
#ifndef GPMU_PRINT_STYLE_H
#define GPMU_PRINT_STYLE_H

#include "record.h"
#include "report.h"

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
