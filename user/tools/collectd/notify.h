/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Alerts as collectd's notifications. */
#ifndef GPMU_COLLECTD_NOTIFY_H
#define GPMU_COLLECTD_NOTIFY_H

#include "settings.h"

#include "monitor.h"

/*
 * Tells of each threshold that is not in force, and starts a thread that passes on the set's alerts
 * as they come. NULL if the set has none, or after logging a failure. Stop it before the monitor.
 */
struct notifier *notifier_start(const struct cores *cores, const struct monitor *monitor);
void notifier_stop(struct notifier *notifier);

/* For the thresholds on metrics that monitor_evaluate() has just raised or cleared. */
void notify_metrics(const struct monitor *monitor);

/* A name that is fit for an identifier, which is also a file's name and a line's first word. */
void set_instance(char instance[DATA_MAX_NAME_LEN], const char *name);

#endif
