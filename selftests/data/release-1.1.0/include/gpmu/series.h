/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which Compute Engine machine types offer which tier. Part of <gpmu.h>. */
#ifndef GPMU_SERIES_H
#define GPMU_SERIES_H

/*
 * 0 if Google offers @tier on @machine_type, a name in any letter case or a URL that ends in one.
 * If not, the error names what would work. This asks a built-in table, and never the network.
 */
int gpmu_series_check(const char *machine_type, enum gpmu_tier tier);

#endif
