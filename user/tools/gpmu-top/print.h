/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A table as plain text, CSV or JSON, and over the ksysguardd protocol. */
#ifndef GPMU_TOP_PRINT_H
#define GPMU_TOP_PRINT_H

#include <stdio.h>

#include "table.h"

/* Each prints one interval. */
void print_plain(FILE *out, const struct table *table, bool first);
void print_csv(FILE *out, const struct table *table, bool first);
void print_json(FILE *out, const struct table *table, bool first);

/* Answers until "quit" or the end of input. refresh() comes before each value. */
bool sensor_serve(FILE *in, FILE *out, const struct table *table, bool (*refresh)(void *context),
		  void *context);

#endif
