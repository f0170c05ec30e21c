/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_NETLINK_H
#define GPMU_NETLINK_H

int gpmu_netlink_init(void);
void gpmu_netlink_exit(void);

#endif /* GPMU_NETLINK_H */
