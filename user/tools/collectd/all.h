/* SPDX-License-Identifier: GPL-2.0-or-later */
/* HardwareEvents "All". */
#ifndef GPMU_COLLECTD_ALL_H
#define GPMU_COLLECTD_ALL_H

#include "settings.h"

/*
 * Fills the section's batches with every event that the event lists name, or without any, that the
 * platform's table has. Those that the section has already are left out. False if memory runs out.
 */
bool all_expand(struct settings *settings, struct section *section);

#endif
