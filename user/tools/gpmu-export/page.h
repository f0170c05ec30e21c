/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The series, in version 0.0.4 of Prometheus's text format. */
#ifndef GPMU_EXPORT_PAGE_H
#define GPMU_EXPORT_PAGE_H

#include "series.h"

/*
 * If the last collection failed, it prints only the exporter's state. Everything has @more_flags
 * beside its own. The @last page does not wait for any container's name.
 */
void page_print(FILE *file, struct series *series, bool last, uint32_t more_flags);

#endif
