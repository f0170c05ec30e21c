/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef GPMU_PRIVATE_RATIO_H
#define GPMU_PRIVATE_RATIO_H

#include "internal.h"

/* The part that an event plays in perf's ratios, for struct gpmu_summary. */
uint8_t gpmu_ratio_role(const struct gpmu_event *event);

#endif
