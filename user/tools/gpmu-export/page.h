/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The series, in version 0.0.4 of Prometheus's text format. */
#ifndef GPMU_EXPORT_PAGE_H
#define GPMU_EXPORT_PAGE_H

#include <stdio.h>

#include "monitor.h"
#include "source.h"

/*
 * Without @current, which is what monitor_collect() returned, it prints only the exporter's state.
 * Metrics cover the time since the last page, or are repeated unless that exceeds @min_window_ns.
 */
void page_print(FILE *file, const struct monitor *monitor, const struct sources *sources,
		bool current, uint64_t min_window_ns);

#endif
