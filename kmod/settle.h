/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_SETTLE_H
#define GPMU_SETTLE_H

#include "tally.h"

/* Under the set's mutex: */
void gpmu_settle_quiet(struct gpmu_tally *tally, u64 now);
u32 gpmu_settle_withheld(struct gpmu_tally *tally, u64 until, bool *more);
void gpmu_settle_all(struct gpmu_tally *tally);

#endif /* GPMU_SETTLE_H */
