/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_TRACEPOINTS_H
#define GPMU_TRACEPOINTS_H

int gpmu_tracepoints_init(void);
void gpmu_tracepoints_exit(void);
int gpmu_tracepoints_get(void);
void gpmu_tracepoints_put(void);

#endif /* GPMU_TRACEPOINTS_H */
