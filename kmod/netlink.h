/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_NETLINK_H
#define GPMU_NETLINK_H

#include "alert.h"

int gpmu_netlink_init(void);
void gpmu_netlink_exit(void);
int gpmu_netlink_adopt(struct gpmu_set *set, int fd);

/* Neither waits for a listener. The first returns whether the owner's socket took the alert. */
bool gpmu_netlink_send_owner(const struct gpmu_set *set, const struct gpmu_alert *alert, u64 seq);
void gpmu_netlink_send_group(const struct gpmu_set *set, const struct gpmu_alert *alert, u64 seq);

#endif /* GPMU_NETLINK_H */
