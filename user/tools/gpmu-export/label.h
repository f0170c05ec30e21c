/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Label values in Prometheus's text format. */
#ifndef GPMU_EXPORT_LABEL_H
#define GPMU_EXPORT_LABEL_H

/* Returns key="value" for free(). Whatever bytes they hold, different values stay different. */
char *label_new(const char *key, const char *value);

#endif
