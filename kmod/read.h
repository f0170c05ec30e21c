/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GPMU_READ_H
#define GPMU_READ_H

#include "set.h"

/* Under the set's mutex. */
long gpmu_read(struct gpmu_set *set, void __user *to, u32 capacity, u32 flags);

#endif /* GPMU_READ_H */
