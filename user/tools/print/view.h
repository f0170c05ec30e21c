/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a run was shown, as the words that its saved file keeps. gpmu-saved(5) lists them. */
#ifndef GPMU_PRINT_VIEW_H
#define GPMU_PRINT_VIEW_H

#include "report.h"

/* The words end with NULL, and last until the next call. */
const char *const *view_describe(const struct style *style);

/* Adds what @words say to @style. A word of a later release is passed over. */
void view_apply(struct style *style, const char *const *words);

#endif
