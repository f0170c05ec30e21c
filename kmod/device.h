/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_DEVICE_H
#define GPMU_DEVICE_H

int gpmu_device_init(void);
void gpmu_device_exit(void);

#endif /* GPMU_DEVICE_H */
