/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --list: the events and metrics that this machine knows. */
#ifndef GPMU_READ_LIST_H
#define GPMU_READ_LIST_H

#include "config.h"

/* Returns the exit status. */
int list_names(const struct config *config);

#endif
