/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_PROBES_H
#define GPMU_PROBES_H

int gpmu_probes_init(void);
void gpmu_probes_exit(void);
int gpmu_probes_get(void);
void gpmu_probes_put(void);

#endif /* GPMU_PROBES_H */
