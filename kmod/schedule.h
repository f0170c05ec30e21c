/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_SCHEDULE_H
#define GPMU_SCHEDULE_H

#include "cpu.h"

/* In a section. Call it again for as long as it leaves the CPU stale. */
void gpmu_schedule(struct gpmu_cpu *cpu);

#endif /* GPMU_SCHEDULE_H */
